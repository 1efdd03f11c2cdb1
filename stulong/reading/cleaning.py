"""From cells as they were typed to columns of numbers, dates or categories. The work is done once for each value."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from stulong.columns import are_measurements, categories, label
from stulong.errors import check_choice
from stulong.reading import dates, numbers

MISSING = ["", "?", "na", "n/a", "nan", "null", "\\n", "#n/a", "<na>", "#null!", "#div/0!", "#value!"]
Missing = Iterable[Any] | Mapping[str, Any] | str | float | None


def missing_codes(missing: Missing, name: str) -> list[str]:
    """The user's missing codes for one column, as lower-case text. In a list, "age=99" is for the column age only."""
    codes = missing.get(name) if isinstance(missing, Mapping) else missing
    if codes is None:
        return []
    listed = codes if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    return [label(code).removeprefix(f"{name}=").strip().lower() for code in listed]


def without_codes(column: pd.Series, codes: list[str]) -> pd.Series:
    """A numeric column with the codes that are numbers set to missing."""
    hit = column.isin(pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce").dropna()) if codes else None
    return column.mask(hit) if hit is not None and hit.any() else column


def _plain_digits(text: str) -> str:
    """A number or date with ASCII digits, whatever their script. Words stay as they are."""
    return text if any(map(str.isalpha, text)) else re.sub(r"\d", lambda digit: str(int(digit[0])), text)


@dataclass
class Cells:
    """A text column: each row's place among the distinct values, and those that are not missing, by place."""

    codes: np.ndarray
    values: pd.Series
    size: int
    keep_order: bool
    ordered: bool

    @classmethod
    def of(cls, column: pd.Series, missing: list[str], typed: bool) -> "Cells":
        codes, seen = categories(column)
        values = pd.Series(seen if types.is_string_dtype(seen) else [label(value) for value in seen], dtype="str")
        values = (
            values.str.replace(r"[ \t\xa0]+", " ", regex=True)
            .str.strip()
            .str.replace(r'^"([^"]*)"$', r"\1", regex=True)
        )
        if not values.str.isascii().all():
            values = values.str.normalize("NFC").map(_plain_digits)
        declared = typed and isinstance(column.dtype, pd.CategoricalDtype)
        wanted = ~values.str.lower().isin(MISSING + missing)
        if not declared:
            wanted &= np.bincount(codes[codes >= 0], minlength=len(values)) > 0
        return cls(codes, values[wanted], len(values), declared, declared and column.cat.ordered)

    def spread(self, converted: Any) -> pd.Series:
        """One converted value for each distinct one, back on the rows."""
        return pd.Series(pd.Series(converted, self.values.index).reindex(range(self.size + 1)).array.take(self.codes))

    def as_categories(self) -> pd.Series:
        """Spellings that differ only in letter case become the commonest one. Genotypes, such as Aa and AA, do not."""
        values = self.values
        key = values.str.lower()
        if key.duplicated().any():
            key = key.mask((key.str.len() == 2) & (key.str[0] == key.str[1]), values)
            rows = pd.Series(np.bincount(self.codes[self.codes >= 0], minlength=self.size))[values.index]
            spellings = pd.DataFrame({"key": key, "value": values, "rows": rows.groupby(values).transform("sum")})
            best = spellings.sort_values(["rows", "value"], ascending=False).drop_duplicates("key")
            values = key.map(best.set_index("key")["value"])
        if self.keep_order:
            return self.spread(pd.Categorical(values, values.unique(), self.ordered))
        if len(values) and key.isin(["true", "false"]).all():
            flags = self.spread((key == "true").astype("boolean"))
            return flags if flags.hasnans else flags.astype(bool)
        # As a categorical, measurements with a stray word among them would be mined value by value.
        return self.spread(values if are_measurements(pd.Index(values)) else pd.Categorical(values))


def _whole_if_possible(column: pd.Series) -> pd.Series:
    """int64 for whole numbers with none missing, else float64, whatever the file's format."""
    if types.is_integer_dtype(column) and not column.hasnans:
        return column.astype("int64") if column.dtype != "uint64" else column
    if column.dtype == "float32":  # 0.1 and not 0.10000000149
        codes, values = pd.factorize(column)
        column = pd.Series(np.append(values.to_numpy().astype(str).astype(float), np.nan)[codes])
    column = column.astype("float64")
    return column.astype("int64") if ((column == column.round()) & (column.abs() < 2**53)).all() else column


def _natural_type(column: pd.Series, typed: bool) -> pd.Series:
    """A column that holds only real numbers or real dates, as such."""
    boxed = isinstance(column.dtype, pd.CategoricalDtype) and not typed
    if isinstance(column.cat.categories.dtype, pd.StringDtype) if boxed else column.dtype != object:
        return column
    kind = types.infer_dtype(column.cat.remove_unused_categories().cat.categories if boxed else column, skipna=True)
    if kind in {"integer", "floating", "mixed-integer-float", "decimal"}:
        return pd.to_numeric(column.astype(object))
    return pd.to_datetime(column.astype(object)) if kind in {"date", "datetime", "datetime64"} else column


def clean(
    table: pd.DataFrame,
    typed: bool,
    separator: str | None,
    missing: Missing,
    decimal: str | None,
    day_first: bool | None,
) -> pd.DataFrame:
    """Give each column its type. In a `typed` format, a categorical stays one, in its declared order."""
    for name in missing if isinstance(missing, Mapping) else ():
        check_choice("column", name, table.columns)
    for code in map(str, missing) if isinstance(missing, list) else ():
        if "=" in code[1:] and not code.startswith(tuple(f"{name}=" for name in table.columns)):
            check_choice("column", code.rpartition("=")[0], table.columns)
    check_choice("decimal mark", decimal or ".", ".,")
    done: dict[str, pd.Series] = {}
    texts: dict[str, Cells] = {}
    for name, column in table.reset_index(drop=True).items():
        column = _natural_type(column, typed)
        if types.is_datetime64_any_dtype(column):
            done[name] = pd.to_datetime(column, utc=True).dt.tz_localize(None).dt.as_unit("us")
        elif types.is_numeric_dtype(column) or types.is_timedelta64_dtype(column):
            done[name] = column
        else:
            texts[name] = Cells.of(column, missing_codes(missing, name), typed)

    # A column that cannot show its own decimal mark or date order follows the file's other columns.
    free = {name: cells.values for name, cells in texts.items() if not cells.keep_order}
    marks = {name: shown for name, values in free.items() if (shown := numbers.marks_shown(values)) is not None}
    orders = {name: dates.orders_shown(values) for name, values in free.items() if dates.are_dates(values)}
    for name, cells in texts.items():
        if name in marks:
            mark = {decimal} if decimal else marks[name] or set().union(*marks.values())
            done[name] = cells.spread(numbers.to_numbers(name, cells.values, mark, separator))
        elif name in orders:
            order = {day_first} if day_first is not None else orders[name] or set().union(*orders.values())
            done[name] = cells.spread(dates.to_dates(name, cells.values, order))
        elif len(cells.values) or cells.keep_order:
            done[name] = cells.as_categories()
        else:
            done[name] = pd.Series(np.nan, range(len(table)))
    for name, column in done.items():
        if types.is_numeric_dtype(column) and not types.is_bool_dtype(column):
            done[name] = _whole_if_possible(without_codes(column, missing_codes(missing, name)))
    return pd.DataFrame({name: done[name] for name in table.columns})
