"""What the explorer lists, and the code that gives the same."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from stulong.analysis.pipeline import Analysis
from stulong.checks import as_list
from stulong.columns import label

VIEWS = ("headlines", "interactions", "rules", "exceptions")
WIDE = 60  # columns, past which no search of the whole table is started that the user did not ask for


class Order(NamedTuple):
    column: str
    ascending: bool


def is_wide(analysis: Analysis) -> bool:
    return analysis.table.shape[1] > WIDE


def _refined(analysis: Analysis, options: Mapping[str, Any]) -> Analysis:
    """With nothing to change it is the same object, with all that it has found."""
    changes = {name: value for name, value in options.items() if value != getattr(analysis.options, name)}
    return analysis.refine(**changes) if changes else analysis


def _literal(value: Any) -> str:
    """An option's value as Python that needs no import."""
    if isinstance(value, str | Path):
        return repr(str(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(own)}" for key, own in value.items()) + "}"
    if isinstance(value, Iterable):
        return f"[{', '.join(map(_literal, value))}]"
    return repr(value.item() if isinstance(value, np.generic) else value)


def conditions_of_groups(analysis: Analysis, by: str | None) -> dict[str, list[str]]:
    """For each value of a column that has enough people, the conditions that choose its rows."""
    step = analysis.question.plan.steps.get(by or "")
    found = {value: [f"{by}={value}"] for value in getattr(step, "values", ())}
    if (bins := getattr(step, "bins", None)) and not bins.dates:
        starts, ends = ([[f"{by}{sign}{label(cut)}"] for cut in bins.cuts] for sign in (">=", "<"))
        no_code = [f"{by}!={label(code)}" for code in bins.codes]
        edges = zip(bins.labels, [[], *starts], [*ends, []], strict=True)
        found |= {name: start + end + no_code for name, start, end in edges}
    values = analysis.sample["value"][analysis.sample["attribute"] == by] if found else []
    return {value: found[value] for value in values if value in found}


@dataclass(frozen=True)
class Listing:
    """One state of the screen. Each of its lists is found when it is first asked for."""

    all_groups: Analysis  # before one group's rows are chosen
    analysis: Analysis
    paper: Analysis  # its `keep_all` is that of the IM and DU view
    view: str = VIEWS[0]
    words: str = ""
    by: str | None = None
    orders: Mapping[str, Order] = field(default_factory=dict)

    def asking(self, options: Mapping[str, Any], group: list[str], every_exception: bool) -> Self:
        """The state with other options. `group` holds the conditions that choose one group's rows."""
        analysis = all_groups = _refined(self.all_groups, options)
        if group:
            analysis = _refined(self.analysis, {**options, "where": as_list(options["where"]) + group, "group": None})
        _ = analysis.question  # prepared here, so that the IM and DU view shares it
        paper = _refined(self.paper if analysis is self.analysis else analysis, {"keep_all": every_exception})
        return replace(self, all_groups=all_groups, analysis=analysis, paper=paper)

    def found(self, view: str) -> pd.DataFrame:
        """A view's findings, before the search box."""
        return getattr(self.paper if view == "exceptions" else self.analysis, view)

    def listed(self, view: str) -> pd.DataFrame:
        frame = self.analysis.matching(self.found(view), self.words)
        if order := self.orders.get(view):
            return frame.sort_values(order.column, ascending=order.ascending, kind="stable")
        return frame

    @property
    def code(self) -> str:
        options = self.analysis.options
        arguments = ["table", *(f"{name}={_literal(value)}" for name, value in options.changed.items())]
        lines = [f"analysis = stulong.analyse({', '.join(arguments)})"]
        for view in VIEWS:
            frame = f"analysis.{view}"
            if view == "exceptions" and self.paper.options.keep_all != options.keep_all:
                frame = f"analysis.refine(keep_all={self.paper.options.keep_all}).{view}"
            if self.words:
                frame = f"analysis.matching({frame}, {self.words!r})"
            if order := self.orders.get(view):
                frame += f".sort_values({order.column!r}, ascending={order.ascending}, kind='stable')"
            lines.append(f"{view} = {frame}")
        return "\n".join(lines)
