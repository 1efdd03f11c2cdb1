"""Value labels in place of codes, and the small file that gives labels to a coded table."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from stulong.columns import MOST_CODES, categories, label, numbers_in_text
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


def _describes_amount(text: str) -> bool:
    """Whether a label is like "89 or older", and not like "99. Refused"."""
    return bool(re.search(r"\d", re.sub(r"^-?\d+[.:)=]\s", "", text))) and not NON_ANSWER.search(text)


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
    if len(plain) <= MOST_CODES or not is_numeric(column):
        if plain:
            decisions.add(name, "labelled in part", f"no label for {counted(len(plain), 'code')}")
        return relabelled(column, places, [text or code for code, text in zip(spelled, texts, strict=True)])
    low, high = float(plain[0]), float(plain[-1])
    words = [
        "" if _describes_amount(text) or (low < value < high and not NON_ANSWER.search(text)) else text
        for value, text in zip(values, texts, strict=True)
    ]
    if amounts := [text for text, word in zip(texts, words, strict=True) if text and not word]:
        decisions.add(name, "kept as numbers", f"the codes with the labels {listed(amounts)}")
    if not any(words):
        return column
    return relabelled(column, places, [word or code for code, word in zip(spelled, words, strict=True)]).astype("str")


def labels_in(columns: Mapping[str, np.ndarray], names: Iterable[str], decisions: Decisions) -> Labels:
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
    if absent and not labels.variables and not labels.values:
        raise InputError(f"The table has none of its columns, {listed(absent, 4)}. Check labels= (--labels).")
    if absent:
        decisions.add(FILE, "labels not used", f"the table has no column {listed(absent)}")
    return labels
