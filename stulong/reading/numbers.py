"""Numbers as people type them: with a decimal point or comma, and with or without grouped thousands."""

import numpy as np
import pandas as pd

from stulong.errors import InputError


def _pattern(mark: str, group: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’\xa0\u202f]\d{{3}})+)"
    return rf"[-+−]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?".replace(r"\u202f", "\u202f")


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
CODE = r"0\d{2,}|\d{16,}"  # as a number, a postcode would lose its zero and a long identifier its last digits
NO_NUMBER = ["-", "–", "—", "--", "."]  # missing, in a column of numbers


def _fits(values: pd.Series) -> dict[str, pd.Series]:
    return {mark: values.str.fullmatch(pattern) for mark, pattern in PATTERNS.items()}


def marks_shown(values: pd.Series) -> set[str] | None:
    """The decimal marks that some value can only be read with. None if the values are not all numbers.

    >>> marks_shown(pd.Series(["1,234", "2,5"])), marks_shown(pd.Series(["1,234"])), marks_shown(pd.Series(["a"]))
    ({','}, set(), None)
    """
    values = values[~values.isin(NO_NUMBER)]
    for part in (values.iloc[:20], values):  # text is usually known at a glance
        fits = _fits(part)
        if part.empty or not (fits["."] | fits[","]).all() or part.str.fullmatch(CODE).any():
            return None
    return {mark for mark, other in (".,", ",.") if not fits[other].all()}


def to_numbers(name: str, values: pd.Series, marks: set[str], separator: str | None) -> np.ndarray:
    """The numbers of a column. `marks` settles values such as 1,234; failing that, the separator may."""
    fits = _fits(values)
    either = values[fits["."] & fits[","] & values.str.contains("[.,]")]
    mark = next(iter(marks)) if len(marks) == 1 else "," if separator == ";" else "."
    if len(marks) != 1 and len(doubtful := either[~either.str.contains(mark, regex=False)]):
        raise InputError(
            f"In column {name!r}, {doubtful.iloc[0]!r} could have a decimal mark or a thousands mark. "
            "Say which with decimal='.' or decimal=',' (--decimal)."
        )
    comma = fits[","] & ~fits["."] if mark == "." else fits[","]
    plain = values.mask(comma, values.str.replace(".", "").str.replace(",", ".")) if comma.any() else values
    plain = plain.str.replace("−", "-").str.replace(r"[^-+.\deE]", "", regex=True)
    return plain.mask(values.isin(NO_NUMBER)).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
