"""What is done to one column, and how that is chosen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stulong.columns import MOST_CODES, are_measurements, categories, is_continuous, label
from stulong.errors import InputError
from stulong.preparing.binning import METHODS, Bins, as_numbers, fit_bins

OTHER = "Other"
Choice = str | int | Sequence[Any]
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uid|uuid|seqn|ico|mrn|ssn|key|index|zip|zipcode|postcode|phone)(?:$|[\W_]))|[a-z]I[Dd]$"
)


@dataclass(frozen=True)
class Step:
    """A decision and its reason. `values` are the categories that stay; the rest become "Other" if `merges`."""

    action: str  # "kept", "merged", "binned" or "set aside"
    reason: str
    values: tuple[str, ...] = ()
    merges: bool = False
    bins: Bins | None = None
    ordered: bool = False

    def apply(self, column: pd.Series) -> pd.Series:
        """The column as a categorical of text."""
        if self.bins is None:
            return self._as_categories(column)
        binned = self.bins.apply(column)
        words = binned.isna() & column.notna()  # answers such as "refused" among the numbers
        if not words.any() and not self.values:
            return binned
        answers = self._as_categories(column.where(words))
        names = list(dict.fromkeys([*self.bins.labels, *answers.cat.categories]))
        return binned.cat.set_categories(names).fillna(answers.cat.set_categories(names, ordered=True))

    def _as_categories(self, column: pd.Series) -> pd.Series:
        codes, values = categories(column)
        texts = pd.Index([label(value) for value in values], dtype="str")
        if self.merges:
            texts = texts.where(texts.isin(self.values), OTHER)
        names = pd.Index([*self.values, *texts[np.unique(codes[codes >= 0])]], dtype="str").unique()
        codes = np.append(names.get_indexer(texts), -1)[codes]
        return pd.Series(pd.Categorical.from_codes(codes, names, self.ordered), column.index, name=column.name)


def _counts(column: pd.Series) -> pd.Series:
    """The rows with each value that occurs, in the categories' order."""
    codes, values = categories(column)
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(values)), values)
    return counts[counts > 0]


def _names(counts: pd.Series) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(label, counts.index)))


def _kept(column: pd.Series, counts: pd.Series, reason: str) -> Step:
    ordered = pd.api.types.is_any_real_numeric_dtype(column) or bool(getattr(column.dtype, "ordered", False))
    return Step("kept", reason, _names(counts), ordered=ordered)


def binned(column: pd.Series, method: str | Sequence[Any], bins: int, target: pd.Series | None, least: int) -> Step:
    """Cut a column into intervals. Text answers in `least` rows or more stay beside them."""
    fitted = fit_bins(column, method, bins, target)
    words = _counts(column[np.isnan(as_numbers(column)[0])])
    how = f"by {METHODS[method]}" if isinstance(method, str) else "at the given points"
    beside = "; answers that are not numbers stay as categories" if len(words) else ""
    return Step("binned", f"{how}: {', '.join(fitted.labels)}{beside}", _names(words[words >= least]), True, fitted)


def _is_identifier(name: str, numbers: np.ndarray) -> bool:
    """Whole numbers that are named as identifiers, or are all different and either run in sequence or are long."""
    if not (numbers == np.round(numbers)).all():
        return False
    if _ID_NAME.search(name):
        return True
    low, high = numbers.min(), numbers.max()
    in_sequence = high - low < 2 * len(numbers) if len(numbers) > 100 else (np.diff(numbers) == 1).all()
    long = low >= 1e7 and len(str(int(low))) == len(str(int(high)))
    return bool(in_sequence or long) and len(pd.unique(numbers)) == len(numbers)


def decide(column: pd.Series, method: str, bins: int, target: pd.Series | None, least: int) -> Step:
    """The default for a column. A value in fewer than `least` rows is rare."""
    if not column.count():
        return Step("set aside", "empty")
    plain_numbers = is_continuous(column) and not np.isnan(as_numbers(column.dropna().iloc[:1])[0]).all()
    counts = pd.Series(dtype=int) if plain_numbers else _counts(column)
    if len(counts) == 1:
        return Step("set aside", "constant" + (" where it is not missing" if column.hasnans else ""))
    if plain_numbers or are_measurements(counts.index):
        numbers, dates = as_numbers(column)
        if not dates and _is_identifier(str(column.name), numbers[np.isfinite(numbers)]):
            return Step("set aside", "an identifier")
        step = binned(column, method, bins, target, least)
        return step if step.bins and step.bins.cuts else Step("set aside", "binning left a single interval")
    if pd.api.types.is_numeric_dtype(column):
        return _kept(column, counts, "true or false" if pd.api.types.is_bool_dtype(column) else f"{len(counts)} codes")
    common = counts[counts >= least]
    all_different = len(counts) == counts.sum() > 4
    if all_different or (len(counts) > MOST_CODES and common.sum() < counts.sum() / 4):
        return Step("set aside", f"an identifier or free text: {len(counts):,} different values")
    if len(counts) - len(common) < 2 or common.empty:
        return _kept(column, counts, f"{len(counts)} categories")
    rare = f"{len(counts) - len(common):,} values in fewer than {least:,} rows each became {OTHER!r}"
    return Step("merged", f"{len(common)} categories; {rare}", tuple(dict.fromkeys([*_names(common), OTHER])), True)


def chosen(column: pd.Series, choice: Choice, method: str, bins: int, target: pd.Series | None, least: int) -> Step:
    """The user's choice for a column: "keep", "drop", a method, a number of bins, "method:bins", or cut points."""
    if isinstance(choice, str):
        if choice == "drop":
            return Step("set aside", "as asked")
        if choice == "keep":
            return _kept(column, _counts(column), "as asked")
        name, _, number = choice.partition(":")
        if name in METHODS and (not number or number.isdigit()):
            return binned(column, name, int(number or bins), target, least)
        if not re.match(r"[-+.\d]", choice):
            raise InputError(
                f"{choice!r} is no choice for column {column.name!r}. Use keep, drop, {', '.join(METHODS)}, "
                "a method and a number such as width:5, or cut points such as 30,50."
            )
        choice = [cut.strip() for cut in choice.split(",") if cut.strip()]
    if isinstance(choice, int):
        return binned(column, method, choice, target, least)
    return binned(column, choice, bins, target, least)
