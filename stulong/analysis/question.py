"""From a table and the options to the rows, columns and roles that are searched."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from stulong.analysis.rows import CHOSEN, Decision, rows_of
from stulong.checks import Names, as_list
from stulong.columns import is_continuous
from stulong.counting.encoding import encode
from stulong.counting.items import Items
from stulong.counting.sample import FINE_BINS, Strata, fine_codes
from stulong.design import Design
from stulong.errors import InputError, check_choice, listed, not_found
from stulong.limits import LEAST_PEOPLE
from stulong.mining.scoring import hold_out
from stulong.options import READING, Options
from stulong.preparing.binning import Bins
from stulong.preparing.preparation import Preparation, plan_preparation
from stulong.preparing.steps import SET_ASIDE, Categories
from stulong.reading.table import Reading, from_frame, read_file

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


def _overrides(raw: pd.DataFrame, options: Options, fixed: list[str]) -> dict[str, Any]:
    """The user's choices, and finer intervals for the measurements that are held fixed."""
    if isinstance(options.set, Mapping):
        chosen = {str(name): choice for name, choice in options.set.items()}
    else:
        chosen = {name: choice or "" for name, choice in (split_setting(raw, text) for text in as_list(options.set))}
    for name in chosen:
        check_choice("column", name, raw.columns)
    return {name: f"frequency:{FINE_BINS}" for name in fixed if is_continuous(raw[name])} | chosen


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


def _check_usable(plan: Preparation, design: Design, needed: list[str]) -> None:
    aside = {name: step.reason for name, step in plan.steps.items() if step.action == SET_ASIDE}
    for name in needed:
        if name in design.columns:
            raise InputError(f"Column {name!r} describes the sample, so it cannot be mined too. Give its role as none.")
        if name in aside:
            raise InputError(f"Column {name!r} was set aside ({aside[name]}). Choose another, or keep it with --set.")
    if len(plan.origins) - len(design.columns) < 2:
        cause = f", and {listed(aside)} had to be set aside. Keep one with --set COLUMN=keep" if aside else ". Add one"
        raise InputError(f"Rules need two usable columns{cause}.")


@dataclass(frozen=True, eq=False)
class Question:
    """The prepared table with its design, and how it was made."""

    raw: pd.DataFrame  # the same rows, before preparing
    table: pd.DataFrame
    design: Design
    plan: Preparation
    decisions: pd.DataFrame
    fixed: list[str]  # the attributes that are held fixed

    @classmethod
    def of(cls, reading: Reading, options: Options) -> Self:
        raw, design, decisions, spare = rows_of(reading, options)
        outcome, value = split_setting(raw, options.outcome) if options.outcome is not None else (None, None)
        fixed = column_names(raw, options.adjust)
        needed = [*as_list(outcome), *column_names(raw, options.group), *fixed]
        in_roles = [*as_list(options.exposures), *as_list(options.subgroups)]
        named = column_names(raw, [name for name in in_roles if name in raw or "," in name])  # not a list's options
        overrides = _overrides(raw, options, fixed)
        raw, left_out = _columns(raw, options, [*needed, *named, *design.columns], overrides, spare)
        _check_size(raw, design)
        overrides = {name: choice for name, choice in overrides.items() if name in raw}

        learnt = raw
        if any(str(choice).startswith("entropy") for choice in (options.binning, *overrides.values())):
            raw, learnt = hold_out(raw, LEARNING_SHARE, design=design)
            detail = f"a random {LEARNING_SHARE:.0%} chose the cut points by entropy, and only the others are analysed"
            decisions.append(("", "rows held out", detail))
        kept: dict[str, list[str]] = {name: [] for name in named}
        if outcome and value:
            kept[outcome] = [value]
        plan = plan_preparation(
            learnt,
            overrides,
            method=options.binning,
            bins=options.bins,
            target=outcome,
            drop_restated=True,
            protect=needed,
            design=design,
            keep_values=kept,
        )
        _check_usable(plan, design, needed)
        attributes = [attribute for attribute, origin in plan.origins.items() if origin in fixed]
        return cls(raw, plan.apply(raw), design, plan, _listing(reading, decisions + left_out, plan), attributes)

    @cached_property
    def plain(self) -> Items:
        """Every attribute, with nothing held fixed."""
        return encode(self.table, 0, design=self.design)

    @cached_property
    def items(self) -> Items:
        """What is searched."""
        if not self.fixed:
            return self.plain
        return self.plain.holding(Strata.of(self.table[self.design.analysed(self.table)], self.fixed, None))

    @cached_property
    def analysed(self) -> pd.DataFrame:
        """The raw rows behind `items`."""
        rows = self.design.analysed(self.raw)
        return self.raw if rows.all() else self.raw[rows]

    @cached_property
    def origins(self) -> dict[str, str]:
        return self.plan.origins

    @cached_property
    def remainders(self) -> set[str]:
        """The items that pool a column's rare values, and so mean nothing in particular."""
        steps = self.plan.steps.items()
        return {f"{name}={step.rest}" for name, step in steps if isinstance(step, Categories) and step.rest}

    def bins(self, name: str) -> Bins | None:
        """The intervals of a column that was cut."""
        return step.bins if isinstance(step := self.plan.steps.get(name), Categories) else None

    def attributes(self, names: Names) -> list[str] | None:
        """The attributes that some names stand for: a multi-select column stands for all its options."""
        found = []
        for text in as_list(names):
            for name in [text] if text in self.raw or text in self.table else map(str.strip, text.split(",")):
                found += [x for x, origin in self.origins.items() if name in {x, origin}] or [self._refuse(name)]
        return found or None

    def _refuse(self, name: str) -> str:
        if name in self.plan.steps:
            raise InputError(f"Column {name!r} was set aside ({self.plan.steps[name].reason}). Choose another.")
        raise not_found("column", name, self.table.columns)

    def outcome(self, text: str | None) -> list[str] | None:
        """The outcome's attributes, or its one item, whatever the value's letter case."""
        if text is None:
            return None
        name, value = split_setting(self.raw, text)
        if value is None:
            return self.attributes(name)
        (attribute, *others) = self.attributes(name) or []
        values = [] if others else [str(label) for label in self.table[attribute].cat.categories]
        value = (
            value if value in values else next((v for v in values if v.casefold() == value.strip().casefold()), value)
        )
        check_choice(f"value of {name}", value, values)
        return [f"{attribute}={value}"]

    def levels(self, place: int) -> np.ndarray:
        """Each row's level of an attribute, in tenths if it is a measurement."""
        name = self.plain.attributes[place]
        codes = self.plain.codes[place]
        if self.bins(name) is None:
            return codes
        return np.where(codes < 0, -1, fine_codes(self.analysed[name], self.plain.sample.weights))
