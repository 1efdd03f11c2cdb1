"""The ways of writing that a value is missing, and the codes that the user adds or spares."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from stulong.columns import is_non_answer, label
from stulong.numerals import as_mask, matches

_SHEET_ERROR = r"#¡?[A-ZÀ-Ž][A-ZÀ-Ž/0_]+[!?]|#(?i:n/a|n/d|nv|null!|div/0!|value!)|Err:5\d\d"
MARKER = rf"\?|NA|na|NaN|nan|NAN|(?i:n/a|null|\\n|<na>)|{_SHEET_ERROR}"  # Na is sodium, and Nan a name
AMONG_NUMBERS = r"[-–—.]|--|\.\.|Na|Nan"
Codes = Iterable[Any] | Mapping[str, Any] | str | float | None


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
