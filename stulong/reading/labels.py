"""Value labels in place of codes, and the small file that gives labels to a coded table."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from stulong.columns import CODE_SHAPE, categories, is_continuous, is_non_answer, numbers_in_text
from stulong.core.items import MOST_CODES, label
from stulong.errors import InputError, listed, option
from stulong.reading.decisions import FILE, Decisions
from stulong.reading.declared import is_numeric, relabelled

HEADINGS = {"column": ("column", "variable", "name"), "code": ("code", "value"), "label": ("label",)}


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
