"""What the explorer lists, and the code that gives the same."""

import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from stulong.analysis.pipeline import Analysis, started
from stulong.core.search import RULE
from stulong.options import Options, as_list
from stulong.report.provenance import bundled_source
from stulong.study.entry import load_entry
from stulong.study.nhefs import load_nhefs

LISTS = ("headlines", "interactions", "rules", "exceptions")
FRAMES: tuple[str, ...] = ("effects", "modifiers", *LISTS)
WIDE = 60  # columns, past which a click on a rule searches for that rule alone
VERY_WIDE = 150  # columns, past which a search of them all takes seconds, and so waits to be asked for
MOST_RULES = 1000  # the strongest, whose exceptions are listed on such a table
SCRIPT = """import pandas
import stulong

analysis = {call}
content = pandas.util.hash_pandas_object(analysis.reading.table).sum()
assert content == {content}, "This is not the table that was explored."
"""


class Order(NamedTuple):
    column: str
    ascending: bool


def is_wide(analysis: Analysis, most: int = WIDE) -> bool:
    return len(as_list(analysis.options.columns) or analysis.reading.table.columns) > most


def is_slow(analysis: Analysis) -> bool:
    return is_wide(analysis, VERY_WIDE) and not (analysis.options.outcome or as_list(analysis.options.exposures))


def _refined(analysis: Analysis, options: Mapping[str, Any]) -> Analysis:
    """With nothing to change it is the same object, with all that it has found."""
    changes = {name: value for name, value in options.items() if value != getattr(analysis.options, name)}
    return analysis.refine(**changes) if changes else analysis


@dataclass(frozen=True)
class Listing:
    """One state of the screen. Each of its lists is found when it is first asked for."""

    all_groups: Analysis  # before one group's rows are chosen
    analysis: Analysis
    paper: Analysis  # its `keep_all` is that of the IM and DU view
    view: str = LISTS[0]
    words: str = ""
    by: str | None = None
    every_rule: bool = False
    orders: Mapping[str, Order] = field(default_factory=dict)
    checks: dict[Any, pd.DataFrame] = field(default_factory=dict, compare=False)  # of rules; no threshold alters them

    def asking(self, options: Mapping[str, Any], group: list[str], every_exception: bool) -> Self:
        """The state with other options. `group` holds any condition that chooses one group's rows."""
        analysis = all_groups = _refined(self.all_groups, options)
        if group:
            analysis = _refined(self.analysis, {**options, "where": as_list(options["where"]) + group, "group": None})
        _ = analysis.question.target  # prepared here, so that the IM and DU view shares it
        paper = _refined(self.paper if analysis is self.analysis else analysis, {"keep_all": every_exception})
        checks = self.checks if self.checks and analysis.question is self.analysis.question else {}
        return replace(self, all_groups=all_groups, analysis=analysis, paper=paper, checks=checks)

    @property
    def is_by_pair(self) -> bool:
        """Whether each pair of columns is listed once, by its best rule."""
        options = self.analysis.options
        return not (self.every_rule or options.keep_all or options.keep_redundant or options.max_len != 2)

    @property
    def is_partial(self) -> bool:
        """Whether only the strongest rules are searched for exceptions. Those of all can run to millions."""
        return is_slow(self.analysis) and not (self.every_rule or self.analysis.options.keep_all)

    def found(self, view: str) -> pd.DataFrame:
        """A frame, before the search box."""
        if view == "rules" and self.is_by_pair:
            return self.analysis.rules.loc[self.analysis.links.index]
        if view == "exceptions" and self.is_partial:
            return self.analysis.exceptions_to(self.analysis.rules.head(MOST_RULES), self.paper.options.keep_all)
        return getattr(self.paper if view == "exceptions" else self.analysis, view)

    def listed(self, view: str) -> pd.DataFrame:
        frame = self.analysis.matching(self.found(view), self.words if view in LISTS else "")
        if order := self.orders.get(view):
            return frame.sort_values(order.column, ascending=order.ascending, kind="stable")
        return frame

    def checked(self, rules: pd.DataFrame) -> pd.DataFrame:
        """Rules with the column that changes each most. That takes several fits, so it is done once for a rule."""
        keys = list(map(tuple, rules[list(RULE)].to_numpy()))
        for key in set(keys) - self.checks.keys():
            self.checks[key] = self.analysis.check(pd.DataFrame([key], columns=list(RULE)))
        return rules.assign(**pd.concat(map(self.checks.get, keys)).set_axis(rules.index)) if keys else rules

    def statement(self, view: str) -> str:
        """Python that gives a frame from `analysis`."""
        frame, keep_all = f"analysis.{view}", self.paper.options.keep_all
        if view == "rules" and self.is_by_pair:
            frame += ".loc[analysis.links.index]"
        elif view == "exceptions" and self.is_partial:
            frame = f"analysis.exceptions_to(analysis.rules.head({MOST_RULES}), keep_all={keep_all})"
        elif view == "exceptions" and keep_all != self.analysis.options.keep_all:
            frame = f"analysis.refine(keep_all={keep_all}).{view}"
        if self.words and view in LISTS:
            frame = f"analysis.matching({frame}, {self.words!r})"
        if order := self.orders.get(view):
            frame += f".sort_values({order.column!r}, ascending={order.ascending}, kind='stable')"
        return f"{view} = {frame}"


def _literal(value: Any) -> str:
    """An option's value as Python that needs no import."""
    if isinstance(value, str | Path):
        return repr(str(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(own)}" for key, own in value.items()) + "}"
    if isinstance(value, Iterable):
        return f"[{', '.join(map(_literal, value))}]"
    return repr(value.item() if isinstance(value, np.generic) else value)


def keywords(options: Options) -> list[str]:
    return [f"{name}={_literal(value)}" for name, value in options.changed.items()]


def _content(analysis: Analysis) -> int:
    return int(pd.util.hash_pandas_object(analysis.reading.table).sum())


def _variable(value: object) -> str | None:
    """The name that the code which called `explore` has for an object."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    caller = next(frame for frame in frames if not frame.f_globals.get("__name__", "").startswith("stulong."))
    names = {**caller.f_globals, **caller.f_locals}
    return next((name for name, own in names.items() if own is value and name[0].isalpha()), None)


class Script:
    """Python that reaches the same table, or stops: by its path, its loader, or the caller's name for it."""

    def __init__(self, given: object, analysis: Analysis) -> None:
        self._content, name = _content(analysis), _variable(given)
        source = bundled_source(analysis.reading.table)
        load = source and (load_nhefs if source[0] == "NHEFS" else load_entry)
        if isinstance(given, str | Path):
            self._table = _literal(given)
        elif load and _content(started(load(), Options())) == self._content:
            self._table = f"stulong.{load.__name__}()"
        else:
            self._table = name or (repr(analysis.name) if analysis.name else "name_your_table_here")
        self._is_read = isinstance(given, Analysis) and self._table == name

    def of(self, listing: Listing) -> str:
        options = keywords(listing.analysis.options)
        call = f"stulong.analyse({', '.join([self._table, *options])})"
        if self._is_read:
            call = f"stulong.Analysis({self._table}.reading, stulong.Options({', '.join(options)}))"
        return SCRIPT.format(call=call, content=self._content) + "\n".join(map(listing.statement, FRAMES))
