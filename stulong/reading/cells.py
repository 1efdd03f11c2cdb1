"""The cells of a text file or a sheet before they have types, and the ways of writing that one is missing.

Work on cells is done once for each distinct value.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from stulong.columns import is_non_answer
from stulong.core.items import label
from stulong.numerals import as_mask, matches

_SHEET_ERROR = r"#¡?[A-ZÀ-Ž][A-ZÀ-Ž/0_]+[!?]|#(?i:n/a|n/d|nv|null!|div/0!|value!)|Err:5\d\d"
MARKER = rf"\?|NA|na|NaN|nan|NAN|(?i:n/a|null|\\n|<na>)|{_SHEET_ERROR}"  # Na is sodium, and Nan a name
AMONG_NUMBERS = r"[-–—.]|--|\.\.|Na|Nan"
Codes = Iterable[Any] | Mapping[str, Any] | str | float | None


@dataclass(frozen=True)
class Cells:
    """A column: each row's place among the values, or -1 once it is missing."""

    codes: np.ndarray
    values: pa.Array
    declared: np.ndarray  # the values that a sheet holds as numbers or dates, and that we have spelled

    @classmethod
    def of(cls, texts: pa.ChunkedArray) -> Cells:
        parts = texts.dictionary_encode().chunks  # they share one dictionary
        values = parts[-1].dictionary
        return cls(np.concatenate([part.indices.to_numpy() for part in parts]), values, np.zeros(len(values), bool))

    def counts(self) -> np.ndarray:
        """The rows with each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, per_value: np.ndarray, missing: object) -> np.ndarray:
        """One result for each value, back on the rows."""
        return np.append(per_value, np.array(missing, per_value.dtype))[self.codes]

    def holds(self, text: str) -> np.ndarray:
        """The rows that hold a text, whatever spaces surround it."""
        return self.spread(as_mask(compute.equal(compute.utf8_trim_whitespace(self.values), text)), False)

    def at(self, row: int) -> str:
        return self.values[self.codes[row]].as_py().strip()

    def without(self, unwanted: np.ndarray) -> Cells:
        """With some values made missing."""
        if not unwanted.any():
            return self
        places = np.where(unwanted, -1, np.cumsum(~unwanted) - 1).astype(np.int32)
        return Cells(self.spread(places, -1), self.values.filter(~unwanted), self.declared[~unwanted])

    def only(self, rows: np.ndarray) -> Cells:
        """Some rows, and only their values."""
        if rows.all():
            return self
        kept = replace(self, codes=self.codes[rows])
        return kept.without(kept.counts() == 0)

    def categorical(self) -> pd.Categorical:
        """With the values in alphabetical order."""
        names = self.values.unique().sort()
        codes = self.spread(compute.index_in(self.values, names).to_numpy(), -1)
        return pd.Categorical.from_codes(codes, pd.Index(pd.array(names, "str")), validate=False)


@dataclass(frozen=True)
class Grid:
    """What stands under a header."""

    header: list[list[str]]  # its rows, each as wide as the columns
    columns: list[Cells]
    lines: np.ndarray  # where each row starts in the file
    separator: str | None = None
    na_is_missing: bool | None = None  # what the file's quotes say of NA, if anything


def is_marker(text: str) -> bool:
    """Whether one text stands for a missing value or for no answer."""
    return bool(re.fullmatch(f"{MARKER}|{AMONG_NUMBERS}", text)) or (is_non_answer(text) and not text.endswith("?"))


def codes_for(codes: Codes, name: str) -> list[str]:
    """The codes that hold for one column, as text. In a list, "age=99" is for the column age only."""
    if isinstance(codes, Mapping):
        codes = {str(key): value for key, value in codes.items()}.get(name)
    if not isinstance(codes, Iterable) or isinstance(codes, str):
        codes = [] if codes is None else [codes]
    return [label(code).removeprefix(f"{name}=").strip() for code in codes]


def among(texts: pa.Array, codes: Iterable[str]) -> np.ndarray:
    """Which texts are one of the user's codes, in any letter case but sodium's."""
    if not (codes := list(codes)):
        return np.zeros(len(texts), bool)
    found = as_mask(compute.is_in(compute.utf8_lower(texts), pa.array([code.lower() for code in codes], texts.type)))
    return found if "Na" in codes else found & ~as_mask(compute.equal(texts, "Na"))


def are_short_codes(texts: pa.Array) -> bool:
    """Whether a column's values are codes such as ZA, EU and APAC, among which NA could be one."""
    codes = texts.filter(~matches(texts, f"|{MARKER}"))
    return bool(matches(codes, "[A-Z]{2}").any() and matches(codes, "[A-Z]{2,5}").all()) and not (
        matches(codes, "YES|OUI").any()
    )
