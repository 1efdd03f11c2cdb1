"""Value labels in place of codes, and the small file that gives labels to a coded table."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from stulong.columns import MOST_CODES, categories, is_continuous, label, numbers_in_text
from stulong.errors import InputError, listed
from stulong.reading.decisions import FILE, Decisions, counted
from stulong.reading.declared import is_numeric, relabelled
from stulong.reading.markers import NON_ANSWER

HEADINGS = {"column": ("column", "variable", "name"), "code": ("code", "value"), "label": ("label",)}


@dataclass
class Labels:
    """By column name: its variable label, and the label of each code."""

    variables: dict[str, str] = field(default_factory=dict)
    values: dict[str, dict[Any, str]] = field(default_factory=dict)


def _holds_number(text: str) -> bool:
    """Whether a label is like "89 or older", and not like "99. No job"."""
    return bool(re.search(r"\d", re.sub(r"^-?\d+[.:)=]\s", "", text)))


def _only_words(name: str, numbers: np.ndarray, texts: list[str], decisions: Decisions) -> list[str]:
    """Of a measurement's labels, those that stand for no amount. The others give way to their numbers."""
    plain = numbers[[not text for text in texts]]
    inside = (np.nanmin(plain) < numbers) & (numbers < np.nanmax(plain))
    amounts = [
        text
        for text, is_inside in zip(texts, inside, strict=True)
        if text and (is_inside or _holds_number(text)) and not NON_ANSWER.search(text)
    ]
    if amounts:
        decisions.add(name, "kept as numbers", f"the codes with the labels {listed(amounts)}")
    return ["" if text in amounts else text for text in texts]


def with_labels(column: pd.Series, labels: Mapping[Any, str], decisions: Decisions) -> pd.Series:
    """A categorical of labels in the order of their codes. A measurement with a few labels keeps its numbers."""
    name, (places, values) = str(column.name), categories(column)
    spelled = [label(value) for value in values]
    codes = pd.Index([label(code) for code in labels], dtype="str")
    by_code = dict(zip(codes, labels.values(), strict=True))
    if is_numeric(column):
        by_code |= dict(zip(map(label, numbers_in_text(codes)), labels.values(), strict=True))
    by_code = {code.lower(): text for code, text in by_code.items()} | by_code
    texts = [by_code.get(code) or by_code.get(code.lower(), "") for code in spelled]
    if not any(texts):
        return column
    plain = [code for code, text in zip(spelled, texts, strict=True) if not text]
    is_measurement = len(plain) > MOST_CODES and is_continuous(column)
    if is_measurement:
        texts = _only_words(name, numbers_in_text(values), texts, decisions)
        if not any(texts):
            return column
    elif plain:
        decisions.add(name, "labelled in part", f"no label for {counted(len(plain), 'code')}")
    named = relabelled(column, places, [text or code for code, text in zip(spelled, texts, strict=True)])
    if is_measurement:
        return named.astype("str")
    if is_numeric(column) or named.cat.ordered:
        return named
    order = dict.fromkeys([*labels.values(), *named.cat.categories])  # codes that are words have no order of their own
    return named.cat.reorder_categories([text for text in order if text in named.cat.categories])


def labels_in(columns: Mapping[str, list[str]], names: Iterable[str], decisions: Decisions) -> Labels:
    """The labels that the cells of a labels file give to a table's columns."""
    given = {name.lower(): cells for name, cells in columns.items()}
    found = {role: next((given[word] for word in words if word in given), None) for role, words in HEADINGS.items()}
    if found["column"] is None or found["label"] is None:
        raise InputError("A file for labels= (--labels) needs the header column,code,label. See docs/reading.md.")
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
        raise InputError(f"It labels none of the table's columns, {listed(names, 4)}. Check labels= (--labels).")
    if absent:
        decisions.add(FILE, "labels not used", f"the table has no column {listed(absent)}")
    return labels
