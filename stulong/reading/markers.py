"""The ways of writing that a value is missing."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from pyarrow import compute

from stulong.numerals import as_mask, matches

_SHEET_ERROR = r"#¡?[A-ZÀ-Ž][A-ZÀ-Ž/0_]+[!?]|#(?i:n/a|n/d|nv|null!|div/0!|value!)|Err:5\d\d"
MARKER = rf"\?|NA|na|NaN|nan|NAN|(?i:n/a|null|\\n|<na>)|{_SHEET_ERROR}"  # Na is sodium, and Nan a name
AMONG_NUMBERS = r"[-–—.]|--|\.\.|Na|Nan"
NON_ANSWER = re.compile(
    r"(?i)\b(?:refus|declin|unknown|missing|unsure|skipped|withheld|don.?t know|do not know|prefer not|no answer"
    r"|not (?:sure|known|stated|applicable|available|asked|answered|recorded)|inapplicable|dk\b)"
)


def is_marker(text: str) -> bool:
    """Whether one text stands for a missing value or for no answer."""
    if re.fullmatch(f"{MARKER}|{AMONG_NUMBERS}", text):
        return True
    return bool(NON_ANSWER.match(text.lstrip("(["))) and not text.endswith("?")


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
