"""Columns whose types a file or a DataFrame declares. Nothing in them is guessed."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from stulong.columns import categories, is_arrow_dictionary, numbers_in_text
from stulong.core.items import label
from stulong.reading.cells import among
from stulong.reading.cleaning import whole_if_possible
from stulong.reading.decisions import Decisions


def is_numeric(column: pd.Series) -> bool:
    return types.is_numeric_dtype(column) and not types.is_bool_dtype(column)


def _is_ordered(column: pd.Series) -> bool:
    return bool(getattr(column.dtype, "ordered", False))


def without_codes(column: pd.Series, codes: list[str], decisions: Decisions) -> pd.Series:
    """The column with the user's missing codes made missing."""
    if not codes:
        return column
    places, values = categories(column)
    if types.is_numeric_dtype(values) and not types.is_bool_dtype(values):
        hits = np.isin(numbers_in_text(values), numbers_in_text(pd.Index(codes)))
    else:
        hits = among(pa.array([label(value).strip() for value in values], pa.string()), codes)
    if not hits.any():
        return column
    for place in np.flatnonzero(hits):
        decisions.made_missing(str(column.name), repr(label(values[place])), int((places == place).sum()))
    if isinstance(column.dtype, pd.CategoricalDtype) or is_arrow_dictionary(column.dtype):
        kept = pd.Categorical.from_codes(places, values, _is_ordered(column)).remove_categories(values[hits])
        return pd.Series(kept.reorder_categories(values[~hits]), column.index, name=column.name)
    return column.mask(np.append(hits, False)[places])


def relabelled(column: pd.Series, places: np.ndarray, texts: list[str]) -> pd.Series:
    """A categorical with a text for each of the column's values, in their order. Equal texts become one category."""
    named = pd.Categorical(texts, pd.Index(list(dict.fromkeys(texts)), dtype="str"), _is_ordered(column))
    return pd.Series(named.take(places, allow_fill=True), column.index, name=column.name)


def as_text(column: pd.Series) -> pd.Series:
    """The column as a categorical of its values' spellings."""
    places, values = categories(column)
    return relabelled(column, places, [label(value) for value in values])


def without_words(column: pd.Series, decisions: Decisions) -> pd.Series:
    """Dates alone, if text stands among them, as when pandas reads a sheet with "not recorded" in it."""
    if column.dtype != object or types.infer_dtype(column) != "mixed":
        return column
    is_text = column.map(type).eq(str)
    dates = column.mask(is_text)
    if types.infer_dtype(dates) not in {"date", "datetime"} or dates.nunique() <= column[is_text].nunique():
        return column
    decisions.made_missing(str(column.name), "text that is no date", is_text.sum())
    return standard_type(dates)


def standard_type(column: pd.Series) -> Any:
    """A file's column in the type that the same values have when they come from any other format."""
    if column.dtype == object:
        kind = types.infer_dtype(column, skipna=True)
        if kind in {"integer", "floating", "mixed-integer-float", "decimal", "empty"}:
            column = pd.to_numeric(column)
        elif kind in {"date", "datetime", "datetime64"}:
            column = pd.to_datetime(column, utc=True)
        elif kind == "boolean":
            column = column.astype("boolean")
    if types.is_datetime64_any_dtype(column):
        return pd.to_datetime(column, utc=True).dt.tz_localize(None).dt.as_unit("us")
    if types.is_timedelta64_dtype(column) or (types.is_bool_dtype(column) and column.dtype != "category"):
        return column
    if not is_numeric(column):
        places, values = categories(column)
        if not types.is_string_dtype(values):
            return as_text(column)
        texts = pd.Categorical.from_codes(places, values.astype("str"), _is_ordered(column))
        return texts.set_categories(texts.categories.drop("")) if "" in values else texts
    if types.is_integer_dtype(column) and not column.hasnans:
        return column if column.dtype == "uint64" else column.astype("int64")
    places, values = categories(column)
    return whole_if_possible(np.append(values.to_numpy(float), np.nan)[places])
