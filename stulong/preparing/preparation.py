"""A whole table made ready to mine, by a plan that can be read, changed and used again."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from stulong.checks import Names, as_list, check_number, least_count
from stulong.columns import check_table
from stulong.errors import InputError, check_choice, listed
from stulong.preparing.binning import METHODS
from stulong.preparing.steps import Choice, Step, chosen, decide


@dataclass(frozen=True)
class Preparation:
    """One step for each column of the table that it was planned on."""

    steps: dict[str, Step]

    @property
    def decisions(self) -> pd.DataFrame:
        """What happens to each column, and why."""
        rows = [(name, step.action, step.reason) for name, step in self.steps.items()]
        return pd.DataFrame(rows, columns=["column", "decision", "detail"])

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of categoricals, with the same cut points and categories as the table that was planned on."""
        check_table(table)
        columns = {str(name): column for name, column in table.items()}
        used = {name: step for name, step in self.steps.items() if step.action != "set aside"}
        if absent := [name for name in used if name not in columns]:
            raise InputError(f"The table has no column {listed(absent)}. Add it, or plan the preparation without it.")
        return pd.DataFrame({name: step.apply(columns[name]).array for name, step in used.items()}, table.index)


def _restated(columns: dict[str, pd.Series], steps: dict[str, Step], protected: set[str]) -> dict[str, Step]:
    """Columns whose values match another's one to one. What stays is protected, or has words, or comes first."""
    first: dict[bytes, str] = {}
    found = {}
    for name in sorted(steps, key=lambda name: (name not in protected, pd.api.types.is_numeric_dtype(columns[name]))):
        if steps[name].action == "set aside":
            continue
        codes, values = pd.factorize(columns[name])  # numbered as they first appear, so twins get the same codes
        if len(values) <= len(codes) / 5:
            twin = first.setdefault(hashlib.sha256(codes).digest(), name)
            if twin != name and name not in protected:
                found[name] = Step("set aside", f"restates {twin}")
    return found


def plan_preparation(
    table: pd.DataFrame,
    overrides: Mapping[str, Choice] | None = None,
    *,
    method: str = "frequency",
    bins: int = 4,
    target: str | None = None,
    min_share: float = 0.01,
    drop_restated: bool = False,
    protect: Names = None,
) -> Preparation:
    """Decide what to do with each column.

    Continuous columns and dates are cut into `bins` intervals by `method`; "entropy" needs a `target` column. Values in
    less than `min_share` of the rows are merged into "Other". Identifiers, free text and constants are set aside, and
    with `drop_restated` so is a column that matches another one to one, unless it is in `protect`.

    `overrides` maps a column to "keep", "drop", a method, a number of bins, "method:bins", or a list of cut points.
    """
    check_table(table)
    check_choice("binning method", method, METHODS)
    check_number("min_share", min_share, 0, 1)
    columns = {str(name): column.rename(str(name)) for name, column in table.items()}
    overrides = {str(name): choice for name, choice in (overrides or {}).items()}
    protected = {*overrides, *as_list(target), *as_list(protect)}
    for name in sorted(protected):
        check_choice("column", name, columns)
    least = max(2, least_count(min_share, len(table))) if min_share else 1

    def step_for(name: str, how: str, classes: pd.Series | None) -> Step:
        if name in overrides:
            return chosen(columns[name], overrides[name], how, bins, classes, least)
        return decide(columns[name], how, bins, classes, least)

    steps, classes = {}, None
    if target is not None:
        steps[target] = step_for(target, "frequency" if method == "entropy" else method, None)
        classes = steps[target].apply(columns[target]) if steps[target].bins else columns[target]
    steps = {name: steps.get(name) or step_for(name, method, classes) for name in columns}
    return Preparation(steps | _restated(columns, steps, protected) if drop_restated else steps)


def prepare(table: pd.DataFrame, overrides: Mapping[str, Choice] | None = None, **options: Any) -> pd.DataFrame:
    """Make any table ready to mine. The arguments are those of `plan_preparation`, which also tells what it decided.

    >>> people = pd.DataFrame({"id": range(40), "age": [*range(20, 60, 2)] * 2, "town": "Brno"})
    >>> prepare(people, {"age": [30, 50]}).value_counts(sort=False).to_dict()
    {('29 or less',): 10, ('30–49',): 20, ('50 or more',): 10}
    """
    return plan_preparation(table, overrides, **options).apply(table)
