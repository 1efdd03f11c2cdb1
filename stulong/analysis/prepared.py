"""From a table and the options to the rows and columns that are analysed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from stulong.analysis.construction import Construction
from stulong.analysis.rows import CHOSEN, Decision, rows_of
from stulong.analysis.timing import Timing, timing_of
from stulong.analysis.variables import Variables
from stulong.counting.encoding import encode
from stulong.counting.items import Items
from stulong.design import Design
from stulong.errors import InputError, check_choice, listed, not_found, option
from stulong.mining.scoring import hold_out
from stulong.options import READING, Names, Options, as_list
from stulong.preparing.binning import Bins, as_numbers
from stulong.preparing.preparation import Preparation, plan_preparation
from stulong.preparing.steps import SET_ASIDE, Categories
from stulong.reading.table import Reading, from_frame, read_file
from stulong.thresholds import LEARNING_SHARE, LEAST_PEOPLE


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


def settings_of(table: pd.DataFrame, given: Mapping[str, Any] | Names) -> dict[str, Any]:
    """A value for each of some columns, from a mapping or from texts such as COLUMN=VALUE."""
    if not isinstance(given, Mapping):
        return {name: value or "" for name, value in (split_setting(table, text) for text in as_list(given))}
    for name in given:
        check_choice("column", str(name), table.columns)
    return {str(name): value for name, value in given.items()}


def is_word(table: pd.DataFrame, names: Names, word: str) -> bool:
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
                "Choose another, or keep more rows."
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
    if is_word(raw, options.later, "none"):
        return timing._replace(later={}, times=as_list(timing.time))
    said = [name for name in column_names(raw, options.later) if name not in {outcome, timing.time}]
    if both := [name for name in said if name in named]:
        raise InputError(f"Column {both[0]!r} is later, so it is no exposure, subgroup or adjuster. Give it one role.")
    return timing._replace(later=timing.later | dict.fromkeys(said, "as asked"))


@dataclass(frozen=True, eq=False)
class Prepared:
    """The prepared table with its design, and how it was made."""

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
        fixed = [] if is_word(raw, options.adjust, "all") else column_names(raw, options.adjust)
        time = [] if is_word(raw, options.time, "none") else column_names(raw, options.time)
        exposures, group = _named_in(raw, options.exposures), column_names(raw, options.group)
        named = [*exposures, *_named_in(raw, options.subgroups), *group, *fixed]
        later = [] if is_word(raw, options.later, "none") else column_names(raw, options.later)
        overrides = settings_of(raw, options.set)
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

    @cached_property
    def plain(self) -> Items:
        """Every attribute, with nothing held fixed."""
        return encode(self.table, 0, design=self.design)

    @cached_property
    def analysed(self) -> pd.DataFrame:
        """The raw rows behind `plain`."""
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
        steps = self.plan.steps.items()
        merged = frozenset(f"{name}={step.rest}" for name, step in steps if isinstance(step, Categories) and step.rest)
        return Variables(self.plain, measured, frozenset(dates), self.plan.questions, merged)

    @cached_property
    def construction(self) -> Construction:
        return Construction(self.variables)

    def bins(self, name: str) -> Bins | None:
        """The intervals of a column that was cut."""
        return step.bins if isinstance(step := self.plan.steps.get(name), Categories) else None
