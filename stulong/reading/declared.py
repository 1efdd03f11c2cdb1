"""What a file, a DataFrame or a file of labels declares: the columns' types, and labels in place of codes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from stulong.columns import CODE_SHAPE, categories, is_arrow_dictionary, is_continuous, is_non_answer, numbers_in_text
from stulong.core.items import MOST_CODES, label
from stulong.errors import InputError, listed, option
from stulong.reading.cells import among
from stulong.reading.cleaning import whole_if_possible
from stulong.reading.decisions import FILE, Decisions

HEADINGS = {"column": ("column", "variable", "name"), "code": ("code", "value"), "label": ("label",)}


def is_numeric(column: pd.Series) -> bool:
    return types.is_numeric_dtype(column) and not types.is_bool_dtype(column)


def _is_ordered(column: pd.Series) -> bool:
    return bool(getattr(column.dtype, "ordered", False))


def without_codes(column: pd.Series, codes: list[str], decisions: Decisions) -> pd.Series:
    """The column with the user's missing codes made missing."""
    is_text = isinstance(column.dtype, pd.StringDtype)  # looking is far quicker than sorting a column of ids
    if not codes or (is_text and not among(pa.array(column.str.strip().dropna().unique(), pa.string()), codes).any()):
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


@dataclass
class Labels:
    """By column name: its variable label, and the label of each code."""

    variables: dict[str, str] = field(default_factory=dict)
    values: dict[str, dict[Any, str]] = field(default_factory=dict)


def _stand_apart(numbers: np.ndarray, texts: list[str]) -> np.ndarray:
    """Which of a measurement's values are no amounts. 99 for "No job" is none, and 0 for "No pain" is one."""
    plain = numbers[[not text for text in texts]]
    apart = (numbers > np.nanmax(plain) + 1) | ((numbers < 0) & (np.nanmin(plain) >= 0))
    for place in np.flatnonzero(apart):
        is_amount = re.search(r"\d", re.sub(r"^-?\d+[.:)=]\s", "", texts[place]))  # as in "89 or older"
        apart[place] = bool(CODE_SHAPE.fullmatch(label(numbers[place]))) and not is_amount
    return apart


def _is_measured(column: pd.Series, texts: list[str]) -> bool:
    """Whether labels only annotate a column's numbers: a few of many, a single one, or the ends of a scale."""
    answers = [text for text in texts if not (text and is_non_answer(text))]
    plain, labelled = answers.count(""), len(answers) - answers.count("")
    if plain > MOST_CODES:
        return is_continuous(column)
    return is_numeric(column) and plain > max(labelled, 2) and (labelled < 2 or bool(answers[0] and answers[-1]))


def _as_measurement(column: pd.Series, texts: list[str], spared: np.ndarray, decisions: Decisions) -> pd.Series:
    """The numbers, without the codes for no answer. Only a code for another kind of answer gives way to its label."""
    name, (places, values) = str(column.name), categories(column)
    unanswered = np.array([bool(text) and is_non_answer(text) for text in texts])
    apart = np.where(unanswered, spared, _stand_apart(numbers_in_text(values), texts))
    unanswered &= ~spared
    decisions.made_missing(name, "codes that are labelled as no answer", np.append(unanswered, False)[places].sum())
    if any(compress(texts, ~unanswered & ~apart)):
        decisions.add(name, "kept as numbers", "its labels name only some of its values")
    if apart.any():
        shown = [text if is_apart else label(value) for value, text, is_apart in zip(values, texts, apart, strict=True)]
        column = relabelled(column, places, shown).astype("str")
    return column.mask(np.append(unanswered, False)[places])


def with_labels(
    column: pd.Series, labels: Mapping[Any, str], not_missing: list[str], decisions: Decisions
) -> pd.Series:
    """A categorical of labels in the order of their codes. A measurement with a few labels keeps its numbers."""
    places, values = categories(column)
    spelled = [label(value) for value in values]
    codes = pd.Index([label(code) for code in labels], dtype="str")
    by_code = dict(zip(codes, labels.values(), strict=True))
    if is_numeric(column):
        by_code |= dict(zip(map(label, numbers_in_text(codes)), labels.values(), strict=True))
    by_code = {code.lower(): text for code, text in by_code.items()} | by_code
    texts = [by_code.get(code) or by_code.get(code.lower(), "") for code in spelled]
    if not any(texts):
        return column
    if _is_measured(column, texts):
        return _as_measurement(column, texts, np.isin(spelled, not_missing) | np.isin(texts, not_missing), decisions)
    if not all(texts):
        decisions.add(str(column.name), "labelled in part", "codes with no label stay as they are")
    named = relabelled(column, places, [text or code for code, text in zip(spelled, texts, strict=True)])
    if is_numeric(column) or named.cat.ordered:
        return named
    order = dict.fromkeys([*labels.values(), *named.cat.categories])  # codes that are words have no order of their own
    return named.cat.reorder_categories([text for text in order if text in named.cat.categories])


def labels_in(columns: Mapping[str, list[str]], names: Iterable[str], decisions: Decisions) -> Labels:
    """The labels that the cells of a labels file give to a table's columns."""
    given = {name.lower(): cells for name, cells in columns.items()}
    found = {role: next((given[word] for word in words if word in given), None) for role, words in HEADINGS.items()}
    if found["column"] is None or found["label"] is None:
        raise InputError("A file of labels needs the header column,code,label. See docs/reading.md.")
    codes = [""] * len(found["label"]) if found["code"] is None else found["code"]
    names = list(names)
    known = {name.lower(): name for name in names} | {name: name for name in names}
    labels, absent, written = Labels(), {}, ""
    for cell, code, text in zip(found["column"], codes, found["label"], strict=True):
        written = cell or written  # a name need not be repeated on the rows of its codes
        if (name := known.get(written) or known.get(written.lower())) is None:
            absent[written] = True
        elif text:
            target, key = (labels.values.setdefault(name, {}), code) if code else (labels.variables, name)
            if target.setdefault(key, text) != text:
                what = f"Code {code!r} of column {name!r}" if code else f"Column {name!r}"
                raise InputError(f"{what} has two labels, {target[key]!r} and {text!r}. Keep one.")
    if not labels.variables and not labels.values:
        raise InputError(f"It labels none of the table's columns, {listed(names, 4)}. Check {option('labels')}.")
    if absent:
        decisions.add(FILE, "labels not used", f"the table has no column {listed(absent)}")
    return labels
