"""Cutting numbers and dates into labelled intervals."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from stulong.checks import check_length
from stulong.columns import categories, numbers_in_text
from stulong.errors import InputError, check_choice

METHODS = {"frequency": "equal frequency", "width": "equal width", "cluster": "clustering", "entropy": "entropy"}
MOST_BINS = 100
MOST_CLUSTERED = 20_000  # k-means sees this many quantiles of a longer column
_DAY = pd.Timedelta(days=1)
_EPOCH = pd.Timestamp("1970-01-01")


def as_numbers(column: pd.Series) -> tuple[np.ndarray, bool]:
    """A column's numbers, NaN where it has none, and whether they are dates, counted in days."""
    if types.is_timedelta64_dtype(column):
        return (column / _DAY).to_numpy(float), False
    if types.is_datetime64_any_dtype(column) or types.infer_dtype(column) in {"date", "datetime"}:
        return ((pd.to_datetime(column).dt.tz_localize(None) - _EPOCH) / _DAY).to_numpy(float), True
    if types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan), False
    codes, values = categories(column)
    return np.append(numbers_in_text(values), np.nan)[codes], False


@dataclass(frozen=True)
class Bins:
    """Cut points. Each starts an interval, and the outer intervals are open, so they also fit a second table.

    >>> Bins((30, 40, 41), whole=True).labels
    ['29 or less', '30–39', '40', '41 or more']
    >>> Bins((-2.5, 0)).labels
    ['under -2.5', '-2.5 to under 0', '0 or more']
    """

    cuts: tuple[float, ...]
    whole: bool = False  # the values are whole numbers or whole days
    dates: bool = False

    def _show(self, value: float) -> str:
        if self.dates:
            return str((_EPOCH + value * _DAY).round("s")).removesuffix(" 00:00:00")
        return np.format_float_positional(value + 0.0, trim="-") if 1e-6 < abs(value) < 1e15 else f"{value + 0.0:.12g}"

    def label(self, first: int, last: int) -> str:
        """The name of the intervals from `first` to `last` together."""
        low = self._show(self.cuts[first - 1]) if first else None
        if last == len(self.cuts):
            return "any" if low is None else f"{low} or {'later' if self.dates else 'more'}"
        if not self.whole:
            high = f"{'before' if self.dates else 'under'} {self._show(self.cuts[last])}"
            return high if low is None else f"{low} to {high}"
        high = self._show(self.cuts[last] - 1)
        if low is None:
            return f"{high} or {'earlier' if self.dates else 'less'}"
        return low if low == high else f"{low} to {high}" if "-" in low else f"{low}–{high}"

    @property
    def labels(self) -> list[str]:
        return [self.label(place, place) for place in range(len(self.cuts) + 1)]

    def apply(self, column: pd.Series) -> pd.Series:
        """The column as an ordered categorical. What is not a number is missing."""
        numbers, dates = as_numbers(column)
        if dates != self.dates and not np.isnan(numbers).all():
            raise InputError(
                f"Column {column.name!r} must hold {'dates' if self.dates else 'numbers'} to fit these bins."
            )
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(self.cuts, numbers, side="right"))
        return pd.Series(pd.Categorical.from_codes(codes, self.labels, ordered=True), column.index, name=column.name)


def _by_frequency(values: np.ndarray, bins: int) -> np.ndarray:
    """Quantiles. A value that fills whole intervals, such as 0 in a column of gains, gets one to itself.

    scikit-learn's quantile strategy would merge that value with all those above it.
    """
    ordered = np.sort(values)
    edges, times = np.unique(ordered[np.arange(bins) * len(ordered) // bins], return_counts=True)
    above = np.searchsorted(ordered, edges[times > 1], side="right")
    above = above[above < len(ordered)]
    return np.append(edges, np.minimum(ordered[above], ordered[above - 1] + 1))


def _by_scikit_learn(values: np.ndarray, bins: int, strategy: str) -> np.ndarray:
    from sklearn.preprocessing import KBinsDiscretizer

    if len(values) > MOST_CLUSTERED:
        values = np.sort(values)[np.linspace(0, len(values) - 1, MOST_CLUSTERED).astype(int)]
    bins = min(bins, len(np.unique(values))) if strategy == "kmeans" else bins
    unit = 2.0 ** math.frexp(np.ptp(values))[1]  # it drops intervals narrower than 1e-8, whatever the scale
    with warnings.catch_warnings(action="ignore"):  # it warns when it drops an empty interval
        fitted = KBinsDiscretizer(bins, encode="ordinal", strategy=strategy, subsample=None).fit(values[:, None] / unit)
    return fitted.bin_edges_[0][1:-1] * unit


def _by_entropy(values: np.ndarray, bins: int, target: np.ndarray) -> np.ndarray:
    """The splits of a small decision tree. It sees ranks, since it would round the values to 32 bits."""
    from sklearn.tree import DecisionTreeClassifier

    seen, ranks = np.unique(values[target >= 0], return_inverse=True)
    if not len(seen):
        return seen
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=bins, min_samples_leaf=0.02, random_state=0)
    fitted = tree.fit(ranks[:, None], target[target >= 0]).tree_
    return seen[np.ceil(fitted.threshold[fitted.feature >= 0]).astype(int)]


def _readable(cuts: np.ndarray, values: np.ndarray, whole: bool, digits: int) -> np.ndarray:
    """Round each cut to a few digits of the narrower interval beside it, unless that moves over 1% of the rows."""
    ordered = np.sort(values)
    cuts = np.unique(np.ceil(cuts - 1e-9) if whole else cuts)
    cuts = cuts[(cuts > ordered[0]) & (cuts <= ordered[-1])]
    gaps = np.diff([ordered[0], *cuts, ordered[-1]])
    rounded = []
    for cut, below, above in zip(cuts.tolist(), gaps[:-1], gaps[1:], strict=True):
        first = digits - 1 - math.floor(math.log10(min(below, above) or below))
        tries = (round(cut, places) for places in range(first, first + 12))
        place, slack = np.searchsorted(ordered, cut), len(ordered) // 100
        rounded.append(next((near for near in tries if abs(np.searchsorted(ordered, near) - place) <= slack), cut))
    return np.unique(rounded)


def fit_bins(
    column: pd.Series, method: str | Sequence[Any] = "frequency", bins: int = 4, target: pd.Series | None = None
) -> Bins:
    """Choose up to `bins` intervals by "frequency", "width", "cluster" or "entropy" (on `target`), or at given cuts.

    >>> fit_bins(pd.Series(range(20, 60)), "width", 2).labels
    ['39 or less', '40 or more']
    """
    numbers, dates = as_numbers(column)
    finite = np.isfinite(numbers)
    if not finite.any():
        raise InputError(f"Column {column.name!r} has no numbers or dates to bin. Keep it as it is, or drop it.")
    values = numbers[finite]
    whole = bool((values == np.round(values)).all())
    if not isinstance(method, str):
        given = pd.Series(list(method))
        cuts = as_numbers(pd.to_datetime(given.astype(str), errors="coerce", format="ISO8601") if dates else given)[0]
        if not len(cuts) or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise InputError(f"The cut points for {column.name!r} must be rising {'dates' if dates else 'numbers'}.")
        return Bins(tuple(cuts.tolist()), whole and bool((cuts == np.round(cuts)).all()), dates)
    check_choice("binning method", method, METHODS)
    check_length("bins", bins, 2)
    if bins > MOST_BINS:
        raise InputError(f"bins must be at most {MOST_BINS}, not {bins}.")
    if values.min() == values.max():
        return Bins((), whole, dates)
    if method == "entropy":
        if target is None:
            raise InputError(f"Binning {column.name!r} by entropy needs a target. Name one with target= (--outcome).")
        cuts = _by_entropy(values, bins, categories(target)[0][finite])
    elif method == "frequency":
        cuts = _by_frequency(values, bins)
    else:
        cuts = _by_scikit_learn(values, bins, {"width": "uniform", "cluster": "kmeans"}[method])
    if dates and not whole and np.ptp(values) > 10 * bins:
        cuts = np.round(cuts)  # midnight
    return Bins(
        tuple(_readable(cuts, values, whole, digits=4 if dates or method == "width" else 2).tolist()), whole, dates
    )
