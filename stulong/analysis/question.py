"""From a table and the options to the rows, columns and roles that are searched."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from stulong.analysis.construction import Construction, correlation, share_told
from stulong.analysis.outcome import Target, event_or_number, time_to_event
from stulong.analysis.references import default_reference, matching_level
from stulong.analysis.rows import CHOSEN, Decision, rows_of
from stulong.analysis.timing import Timing, timing_of
from stulong.analysis.variables import Variables
from stulong.checks import Names, as_list
from stulong.counting.encoding import encode
from stulong.counting.items import Items
from stulong.design import Design
from stulong.errors import InputError, check_choice, listed, not_found, option
from stulong.limits import LEAST_PEOPLE
from stulong.mining.scoring import hold_out
from stulong.models.effects import Levels
from stulong.models.numeric import Numeric
from stulong.models.terms import normal_scores
from stulong.options import READING, Options
from stulong.preparing.binning import Bins, as_numbers
from stulong.preparing.preparation import Preparation, plan_preparation
from stulong.preparing.steps import SET_ASIDE, Categories
from stulong.reading.table import Reading, from_frame, read_file

GIVES_EVENT = 0.75  # the share of an event's entropy that a column removes, at which it all but gives the outcome
GIVES_NUMBER = 0.98  # the correlation at which it all but gives a number
LEARNING_SHARE = 0.3  # of the rows, for cut points that are learnt from the outcome


def read(table_or_path: pd.DataFrame | str | Path, options: Options) -> Reading:
    given = {name: value for name, value in options.section(READING).items() if name in options.changed}
    if isinstance(table_or_path, str | Path):
        return read_file(table_or_path, **given)
    return from_frame(table_or_path, **given)


def column_names(table: pd.DataFrame, names: Names) -> list[str]:
    """Column names as typed, one by one or with commas between them."""
    found = []
    for text in as_list(names):
        found += [text] if text in table else [name.strip() for name in text.split(",")]
    for name in found:
        if name not in table:
            raise not_found("column", name, table.columns)
    return found


def split_setting(table: pd.DataFrame, text: str) -> tuple[str, str | None]:
    """COLUMN or COLUMN=VALUE. The table's own names settle which equals sign is meant."""
    if text in table:
        return text, None
    name = max((name for name in table.columns if text.startswith(f"{name}=")), key=len, default=text.partition("=")[0])
    check_choice("column", name, table.columns)
    return name, text[len(name) + 1 :]


def _settings(table: pd.DataFrame, given: Mapping[str, Any] | Names) -> dict[str, Any]:
    """A value for each of some columns, from a mapping or from texts such as COLUMN=VALUE."""
    if not isinstance(given, Mapping):
        return {name: value or "" for name, value in (split_setting(table, text) for text in as_list(given))}
    for name in given:
        check_choice("column", str(name), table.columns)
    return {str(name): value for name, value in given.items()}


def _is_word(table: pd.DataFrame, names: Names, word: str) -> bool:
    """Whether an option holds only a word such as "all", and no column is called so."""
    return [text.lower() for text in as_list(names)] == [word] and as_list(names)[0] not in table


def _named_in(table: pd.DataFrame, names: Names) -> list[str]:
    """The columns that some attributes, or levels of them, come from. Those that are no column are passed over."""
    texts = (part for text in as_list(names) for part in ([text] if text in table else [text, *text.split(",")]))
    owners = (max(filter(str(text).strip().startswith, table.columns), key=len, default="") for text in texts)
    return list(dict.fromkeys(filter(None, owners)))


def _columns(
    raw: pd.DataFrame, options: Options, needed: list[str], overrides: Collection[str], spare: dict[str, str]
) -> tuple[pd.DataFrame, list[Decision]]:
    """The columns asked for, less those excluded and any unused part of a design, and with those that are needed."""
    asked = column_names(raw, options.columns)
    wanted = {*(asked or raw.columns)} - {*column_names(raw, options.exclude)} | {*needed}
    unasked = wanted - {*asked, *needed, *overrides}
    unused = {name: meaning for name, meaning in spare.items() if name in unasked}
    kept = [name for name in raw.columns if name in wanted and name not in unused]
    return raw[kept], [(name, SET_ASIDE, meaning) for name, meaning in unused.items()]


def _listing(reading: Reading, decisions: list[Decision], plan: Preparation) -> pd.DataFrame:
    """Every decision, in the order that they were made. The plan would repeat those about the design."""
    planned = plan.decisions[~plan.decisions["column"].isin([CHOSEN, *(name for name, _, _ in decisions)])]
    parts = [reading.decisions, pd.DataFrame(decisions, columns=planned.columns), planned]
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def _check_size(raw: pd.DataFrame, design: Design) -> None:
    if raw.shape[1] < 2:
        raise InputError(f"The table has one column, {listed(raw.columns)}, and rules need two. Check the separator.")
    rows = design.analysed(raw) if len(raw) else np.zeros(0, bool)
    if (rows.sum() if design.count is None else np.asarray(design.weights(raw)).sum()) < LEAST_PEOPLE:
        raise InputError(f"The table has too few rows to analyse: a rule must cover at least {LEAST_PEOPLE}. Add rows.")


def _check_usable(plan: Preparation, design: Design, needed: list[str], fixed: list[str]) -> None:
    aside = {name: step.reason for name, step in plan.steps.items() if step.action == SET_ASIDE}
    for name in [*needed, *fixed]:
        if name in design.columns and (name in needed or name in {design.count, design.weight}):
            raise InputError(f"Column {name!r} describes the sample, so it cannot be mined too. Give its role as none.")
        if name in aside and name in needed:
            raise InputError(
                f"Column {name!r} was set aside ({aside[name]}), so there is nothing to compare. "
                f"Choose another, or more rows, or keep it with {option('set', f'{name}=keep')}."
            )
    if len(plan.origins) - len(design.columns) < 2:
        keeping = f", and {listed(aside)} had to be set aside. Keep one with {option('set', 'COLUMN=keep')}"
        raise InputError(f"Rules need two usable columns{keeping if aside else '. Add one'}.")


def _timing(raw: pd.DataFrame, design: Design, options: Options, named: list[str]) -> Timing:
    """The follow-up time and the later columns: those that the user names, and those that the table shows."""
    outcome, value = (None, None) if options.outcome is None else split_setting(raw, options.outcome)
    table = raw[design.analysed(raw)].drop(columns=design.columns)
    timing = timing_of(table, outcome if outcome in table else None, value, options.time, named)
    if timing.time is not None and (outcome is None or timing.time in {outcome, *named}):
        raise InputError(
            f"The time {timing.time!r} needs another column that says who had the event, and can have no other role. "
            f"Name that column with {option('outcome')}."
        )
    if timing.time is None and options.horizon is not None:
        raise InputError(f"A horizon needs a follow-up time. Name it with {option('time')}.")
    if _is_word(raw, options.later, "none"):
        return timing._replace(later={}, times=as_list(timing.time))
    said = [name for name in column_names(raw, options.later) if name not in {outcome, timing.time}]
    if both := [name for name in said if name in named]:
        raise InputError(f"Column {both[0]!r} is later, so it is no exposure, subgroup or adjuster. Give it one role.")
    return timing._replace(later=timing.later | dict.fromkeys(said, "as asked"))


@dataclass(frozen=True, eq=False)
class Question:
    """The prepared table with its design, how it was made, and the role of each attribute."""

    options: Options
    raw: pd.DataFrame  # the same rows, before preparing
    table: pd.DataFrame
    design: Design
    plan: Preparation
    timing: Timing
    decisions: pd.DataFrame

    @classmethod
    def of(cls, reading: Reading, options: Options) -> Self:
        raw, design, decisions, spare = rows_of(reading, options)
        outcome, value = (None, None) if options.outcome is None else split_setting(raw, options.outcome)
        fixed = [] if _is_word(raw, options.adjust, "all") else column_names(raw, options.adjust)
        time = [] if _is_word(raw, options.time, "none") else column_names(raw, options.time)
        exposures, group = _named_in(raw, options.exposures), column_names(raw, options.group)
        named = [*exposures, *_named_in(raw, options.subgroups), *group, *fixed]
        later = [] if _is_word(raw, options.later, "none") else column_names(raw, options.later)
        overrides = _settings(raw, options.set)
        wanted = [*as_list(outcome), *time, *named, *design.columns]
        kept, left_out = _columns(raw, options, wanted, overrides, spare)
        _check_size(kept, design)
        timing = _timing(raw[list(dict.fromkeys([*kept.columns, *later]))], design, options, named)
        raw = kept
        if timing.time is not None:
            decisions.append((timing.time, "follow-up time", timing.evidence))
        unmined = [name for name in {*timing.times, *time} if name in raw]
        overrides = {name: choice for name, choice in overrides.items() if name in raw and name not in unmined}

        learnt = raw
        if any(str(choice).startswith("entropy") for choice in (options.binning, *overrides.values())):
            raw, learnt = hold_out(raw, LEARNING_SHARE, design=design)
            detail = f"a random {LEARNING_SHARE:.0%} chose the cut points by entropy, and only the others are analysed"
            decisions.append(("", "rows held out", detail))
        needed = [*as_list(outcome), *group]
        plan = plan_preparation(
            learnt.drop(columns=unmined),
            overrides,
            method=options.binning,
            bins=options.bins,
            target=outcome,
            drop_restated=True,
            protect=[*needed, *exposures, *fixed],
            design=design,
            keep_values={name: [] for name in named} | ({outcome: [value]} if outcome and value else {}),
        )
        _check_usable(plan, design, needed, fixed)
        return cls(options, raw, plan.apply(raw), design, plan, timing, _listing(reading, decisions + left_out, plan))

    # The table

    @cached_property
    def plain(self) -> Items:
        """Every attribute, with nothing held fixed."""
        return encode(self.table, 0, design=self.design)

    @cached_property
    def items(self) -> Items:
        """What is searched."""
        return self.plain.holding(self.adjusters) if self.adjusters.shape[1] and not self.is_mutual else self.plain

    @cached_property
    def analysed(self) -> pd.DataFrame:
        """The raw rows behind `items`."""
        rows = self.design.analysed(self.raw)
        return (self.raw if rows.all() else self.raw[rows]).reset_index(drop=True)

    @cached_property
    def origins(self) -> dict[str, str]:
        return self.plan.origins

    @cached_property
    def variables(self) -> Variables:
        measured, dates = {}, set()
        for place, name in enumerate(self.plain.attributes):
            if bins := self.bins(name):  # a code such as 999 is no measurement
                on_scale = (self.plain.codes[place] >= 0) & (self.plain.codes[place] <= len(bins.cuts))
                numbers = as_numbers(self.analysed[name])[0]
                measured[name] = np.where(on_scale & np.isfinite(numbers), numbers, np.nan)
                dates |= {name} if bins.dates else set()
        return Variables(self.plain, measured, frozenset(dates), self.plan.questions)

    @cached_property
    def construction(self) -> Construction:
        return Construction(self.variables)

    @cached_property
    def remainders(self) -> set[str]:
        """The items that pool a column's rare values, and so mean nothing in particular."""
        steps = self.plan.steps.items()
        return {f"{name}={step.rest}" for name, step in steps if isinstance(step, Categories) and step.rest}

    def bins(self, name: str) -> Bins | None:
        """The intervals of a column that was cut."""
        return step.bins if isinstance(step := self.plan.steps.get(name), Categories) else None

    # What the user names

    def attributes(self, names: Names) -> list[str]:
        """The attributes that some names stand for: a multi-select column stands for all its options."""
        return list(self._levels_named(names))

    def _levels_named(self, names: Names) -> dict[str, list[str]]:
        """The attributes that some names stand for, each with any levels that were named with it."""
        found: dict[str, list[str]] = {}
        known = pd.DataFrame(columns=list(dict.fromkeys([*self.raw.columns, *self.table.columns])))
        for text in as_list(names):
            is_one = text in known or any(text.startswith(f"{name}=") for name in known.columns)
            for name, value in (split_setting(known, part.strip()) for part in ([text] if is_one else text.split(","))):
                own = [x for x in self.plain.attributes if name in {x, self.origins[x]}]
                if not own:
                    why = self.plan.steps[name].reason if name in self.plan.steps else "a follow-up time"
                    raise InputError(f"Column {name!r} was set aside ({why}). Choose another.")
                for attribute in own:
                    found.setdefault(attribute, []).extend(as_list(value))
        return found

    def _level(self, name: str, value: object) -> int:
        labels = self.variables.levels(name).labels
        if (place := matching_level(value, labels)) is None:
            raise not_found(f"value of {name} with {LEAST_PEOPLE} people or more, called", value, labels)
        return place

    def reference(self, name: str) -> int | None:
        """The level that the user made a column's reference."""
        said = _settings(self.table, self.options.reference)
        return self._level(name, said[name]) if name in said else None

    # Roles

    @cached_property
    def outcomes(self) -> list[str]:
        """The outcome's attribute, or one for each option of a multi-select column."""
        return self.attributes(self.options.outcome)

    @cached_property
    def event(self) -> int | None:
        """The level of the outcome that was named."""
        values = [value for own in self._levels_named(self.options.outcome).values() for value in own]
        if values and len(self.outcomes) > 1:
            raise InputError(f"People can give several answers to {self.options.outcome!r}. Name the column alone.")
        return self._level(self.outcomes[0], values[0]) if values else None

    @cached_property
    def target(self) -> Target | None:
        """The outcome as a model takes it, if there is one that it can take."""
        if len(self.outcomes) != 1:
            return None
        name = self.outcomes[0]
        is_plain = isinstance(self.plan.steps.get(name), Categories)
        raw = self.analysed[name] if is_plain else self.variables.frame([name])[name]  # else one option of a question
        given = self.variables, raw, self.event, self.reference(name)
        if self.timing.time is None:
            return event_or_number(*given)
        return time_to_event(*given, self.analysed[self.timing.time], self.options.horizon)

    def _gives_outcome(self, name: str, rows: np.ndarray) -> bool:
        assert self.target is not None
        values, numbers = self.target.outcome.values[rows], self.variables.numbers(name)
        if isinstance(self.target.outcome, Numeric) and name in self.variables.measured:
            return abs(correlation(normal_scores(np.asarray(numbers)[rows]), normal_scores(values))) >= GIVES_NUMBER
        codes, told = self.variables.codes(name)[rows], self.variables.codes(self.outcomes[0])[rows]
        if (
            name in self.variables.measured
        ):  # in twenty parts. Whether it is missing may tell too, as a cause of death does
            codes = np.nan_to_num(pd.Series(np.asarray(numbers)[rows]).rank(pct=True) * 20, nan=-1).astype(int)
        is_event = not isinstance(self.target.outcome, Numeric)
        return share_told(codes, (values == 1).astype(int) if is_event else told) >= GIVES_EVENT

    @cached_property
    def later(self) -> dict[str, str]:
        """The columns that were recorded after the exposure, each with the reason. One that has a role is not."""
        found, o = dict(self.timing.later), self.options
        if self.target is not None and not _is_word(self.raw, o.later, "none"):
            named = {*self.outcomes, *self.attributes([*as_list(o.exposures), *as_list(o.subgroups)]), *self._fixed}
            rows = self.variables.some_rows()
            if len(rows := rows[self.target.outcome.known[rows]]):
                others = [name for name in self.plain.attributes if name not in {*named, o.group, *found}]
                found |= {name: "it all but gives the outcome" for name in others if self._gives_outcome(name, rows)}
                parts = self.construction.parts_of(self.outcomes[0]) if isinstance(self.target.outcome, Numeric) else []
                parts = parts[:1] if len(parts) == 2 else parts  # of a change, the weaker part is its baseline
                found |= {name: "the outcome is computed from it" for name in parts if name in others}
        return found

    @cached_property
    def earlier(self) -> list[str]:
        """The attributes that may be an exposure, a subgroup or an explanation."""
        names = (name for name in self.plain.attributes if name not in self.outcomes)
        return [name for name in names if self.later.keys().isdisjoint([name, self.origins[name]])]

    @cached_property
    def _fixed(self) -> list[str]:
        return [] if _is_word(self.raw, self.options.adjust, "all") else column_names(self.raw, self.options.adjust)

    @property
    def is_mutual(self) -> bool:
        """Whether each exposure is adjusted for all the others, as "all" means when none is named."""
        return _is_word(self.raw, self.options.adjust, "all") and not as_list(self.options.exposures)

    @cached_property
    def adjusters(self) -> pd.DataFrame:
        """The columns that are held fixed, uncut and unmerged, on the rows that are analysed."""
        names, exposures = self._fixed, self.attributes(self.options.exposures)
        if _is_word(self.raw, self.options.adjust, "all"):
            if self.target is None:
                raise InputError(f"To adjust for all columns, name one event or number with {option('outcome')}.")
            names = [name for name in self.earlier if name not in exposures]
        if both := [name for name in names if name in self.outcomes or [name] == exposures]:
            raise InputError(f"Column {both[0]!r} is held fixed, so it cannot be the exposure or the outcome too.")
        columns: dict[str, Any] = {}
        for name in names:
            own = [x for x in self.plain.attributes if name in {x, self.origins[x]}]
            if own and not isinstance(self.plan.steps.get(name), Categories):  # the options of a question
                columns |= dict(self.variables.frame(own).items())
            elif name in self.variables.measured and self.analysed[name].dtype.kind in "iufMm":
                columns[name] = self.variables.measured[name]
            else:  # numbers that were not cut are codes, such as those of sites
                columns[name] = (
                    self.analysed[name] if own and self.bins(name) else self.analysed[name].astype("category")
                )
        return pd.DataFrame(columns, self.analysed.index, copy=False)

    @cached_property
    def exposures(self) -> list[str]:
        if named := self.attributes(self.options.exposures):
            if both := set(named) & set(self.outcomes):
                raise InputError(f"Column {min(both)!r} is the outcome, so it is no exposure. Name another.")
            return named
        return [name for name in self.earlier if self.is_mutual or name not in self.adjusters]

    @cached_property
    def subgroups(self) -> list[str]:
        """`group` comes first."""
        named = self.attributes(self.options.subgroups) or self.earlier
        return [x for x in dict.fromkeys([*self.attributes(self.options.group), *named]) if x not in self.outcomes]

    def levels_asked(self, name: str) -> list[int]:
        """The levels of an exposure that were named, as in treatment=Drug."""
        named = self._levels_named(self.options.exposures) if as_list(self.options.exposures) else {}
        return [self._level(name, value) for value in named.get(name, [])]

    def exposure(self, name: str, known: np.ndarray) -> Levels:
        """An attribute with its reference first. The default is chosen among levels with enough `known` rows."""
        _, codes, labels = self.variables.levels(name)
        if (reference := self.reference(name)) is None:
            people = self.plain.sample.people(np.where(known, codes, -1), len(labels))
            people[self.levels_asked(name)] = 0
            people[[f"{name}={text}" in self.remainders for text in labels]] = 0
            is_ordered = self.variables.scale(name) > 0 or name in self.variables.measured
            reference = default_reference(labels, people * (people >= LEAST_PEOPLE), is_ordered)
        order = [reference, *(place for place in range(len(labels)) if place != reference)]
        return Levels(name, np.append(np.argsort(order), -1)[codes], [labels[place] for place in order])
