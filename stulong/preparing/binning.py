"""Cutting numbers and dates into labelled intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from stulong.columns import CODE_SHAPE, categories, numbers_in_text
from stulong.core.items import MOST_CODES, label
from stulong.core.thresholds import check_length
from stulong.errors import InputError, check_choice, option
from stulong.limits import LEAST_PEOPLE
from stulong.preparing import cutting
from stulong.preparing.bands import band
from stulong.preparing.tally import Tally

METHODS = {"frequency": "equal frequency", "width": "equal width", "cluster": "clustering", "entropy": "entropy"}
MOST_BINS = 100
LEAST_SHARE = 0.02  # of an interval that entropy or clustering splits off
MOST_CLASSES = 100  # entropy takes the rarer values of a target as one
MOST_AT_AN_END = 9  # codes such as 999 at one end of a measurement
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


def _edges(values: pd.Index) -> tuple[np.ndarray, np.ndarray, bool]:
    """The least and greatest number that each value allows, which differ for "89 or older"; and if they are dates."""
    numbers, dates = as_numbers(pd.Series(values))
    lows, highs = numbers.copy(), numbers.copy()
    for place in np.flatnonzero(np.isnan(numbers))[:1000]:
        if (found := band(str(values[place]))) and not found.dates and found.high - found.low == np.inf:
            lows[place], highs[place] = found.low, found.high
    return lows, highs, dates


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
    codes: tuple[float, ...] = ()  # numbers such as 999 that are no measurements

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

    def _places(self, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        first, last = (np.searchsorted(self.cuts, edges, side="right") for edges in (lows, highs))
        return np.where(np.isnan(lows) | (first != last) | np.isin(lows, self.codes), -1, first)

    def places(self, name: object, values: pd.Index) -> np.ndarray:
        """The interval of each of a column's distinct values, or -1 if it is a word or a code."""
        lows, highs, dates = _edges(values)
        if dates != self.dates and not np.isnan(lows).all():
            raise InputError(f"Column {name!r} must hold {'dates' if self.dates else 'numbers'} to fit these bins.")
        return self._places(lows, highs)

    def apply(self, column: pd.Series) -> pd.Series:
        """The column as an ordered categorical. What is not a measurement is missing."""
        codes, values = categories(column)
        codes = np.append(self.places(column.name, values), -1)[codes]
        return pd.Series(pd.Categorical.from_codes(codes, self.labels, ordered=True), column.index, name=column.name)


@dataclass(frozen=True)
class _Measurements:
    """A column's rising distinct numbers, without words and codes. `ranks` has each value's place among them, or -1."""

    values: np.ndarray
    weights: np.ndarray
    people: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, tally: Tally, numbers: np.ndarray) -> "_Measurements":
        finite = np.isfinite(numbers)
        ranks = np.full(len(numbers), -1)
        values, ranks[finite] = np.unique(numbers[finite], return_inverse=True)
        return cls(values, np.bincount(ranks[finite], tally.totals[finite]), tally.people_in(ranks, len(values)), ranks)


def _shaped_as_codes(values: np.ndarray) -> int:
    """How many of the last values could be codes."""
    last = values[::-1][:MOST_AT_AN_END]
    return next((place for place, value in enumerate(last) if not CODE_SHAPE.fullmatch(label(value))), len(last))


def _codes_at_end(values: np.ndarray, people: np.ndarray, spread: float) -> np.ndarray:
    """The last values, from the first code that is far from those before it or towers over them."""
    for place in range(max(len(values) - _shaped_as_codes(values), MOST_CODES // 2), len(values)):
        gap, step = abs(values[place] - values[place - 1]), abs(values[place - 1] - values[place - 6]) / 5
        pile = people[place:].max()
        is_far = gap > spread / 2 and gap > 3 * step if pile > 1 else gap > 2 * spread and abs(values[place]) > 900
        towers = pile >= LEAST_PEOPLE and pile > 3 * people[place - 5 : place].max()
        only_negatives = values[place] < 0 <= values[place - 1] and pile > 1
        if is_far or (gap > 2 * step and (towers or only_negatives)) or (towers and only_negatives):
            return values[place:]
    return values[:0]


def _piled_codes(values: np.ndarray, people: np.ndarray) -> tuple[float, ...]:
    """Among a measurement's rising values, and given the people with each, the codes at either end.

    >>> _piled_codes(np.array([-9.0, *range(18, 80), 999]), np.full(64, 3))
    (-9.0, 999.0)
    """
    inner = values[_shaped_as_codes(values[::-1]) : len(values) - _shaped_as_codes(values)]
    if len(inner) < 2:
        return ()
    high, low = (_codes_at_end(values[::way], people[::way], inner[-1] - inner[0]) for way in (1, -1))
    return tuple(sorted([*low[low < 0].tolist(), *high[high > 0].tolist()]))


def _given_cuts(name: str, given: Sequence[Any], dates: bool) -> np.ndarray:
    points = pd.Series(list(given))
    cuts = as_numbers(pd.to_datetime(points.astype(str), errors="coerce", format="ISO8601") if dates else points)[0]
    if not len(cuts) or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
        raise InputError(f"The cut points for {name!r} must be rising {'dates' if dates else 'numbers'}.")
    return cuts


def _entropy_cuts(
    tally: Tally, measured: _Measurements, target: np.ndarray | None, bins: int, share: float
) -> np.ndarray:
    if target is None:
        raise InputError(f"Binning {tally.name!r} by entropy needs a target. Name an outcome, or choose another way.")
    ranks = np.append(measured.ranks, -1)[tally.codes]
    known = (ranks >= 0) & (target >= 0)
    if not known.any():
        return measured.values[:0]
    weights = np.ones(known.sum()) if tally.sample.weights is None else tally.sample.weights[known]
    commonest = np.argsort(np.argsort(-np.bincount(target[known], weights), kind="stable"))
    cells = pd.Series(weights).groupby([ranks[known], np.minimum(commonest[target[known]], MOST_CLASSES)]).sum()
    places, classes = (cells.index.get_level_values(level).to_numpy() for level in (0, 1))
    return measured.values[cutting.by_entropy(places, classes, cells.to_numpy(), bins, share)]


def _without_small(fitted: Bins, tally: Tally, edges: list[np.ndarray], floor: int, keep_empty: bool) -> Bins:
    """Join each interval of too few people to its smaller neighbour."""
    while fitted.cuts:
        people = tally.people_in(fitted._places(*edges), len(fitted.cuts) + 1)
        small = np.flatnonzero((people < floor) & ((people > 0) | (not keep_empty)))
        if not len(small):
            break
        place = small[people[small].argmin()]
        before, after = np.concatenate([[np.inf], people, [np.inf]])[[place, place + 2]]
        fitted = replace(fitted, cuts=tuple(np.delete(fitted.cuts, place - (before < after)).tolist()))
    return fitted


def bins_for(tally: Tally, method: str | Sequence[Any], bins: int, target: np.ndarray | None, floor: int) -> Bins:
    """`fit_bins` on a tally, with intervals of `floor` people or more. `target` has each row's class, or -1."""
    *edges, dates = _edges(tally.values)
    numbers = np.where(np.isinf(edges[0]), edges[1], edges[0])
    measured = _Measurements.of(tally, numbers)
    if not len(measured.values):
        raise InputError(f"Column {tally.name!r} has no numbers or dates to bin. Keep it as it is, or drop it.")
    codes = () if dates else _piled_codes(measured.values, measured.people)
    if codes:
        measured = _Measurements.of(tally, np.where(np.isin(numbers, codes), np.nan, numbers))
    values, weights = measured.values, measured.weights
    exact = numbers[(edges[0] == edges[1]) & (measured.ranks >= 0)]
    whole = bool((exact == np.round(exact)).all())
    if not isinstance(method, str):
        cuts = _given_cuts(tally.name, method, dates)
        return Bins(tuple(cuts.tolist()), whole and bool((cuts == np.round(cuts)).all()), dates, codes)
    check_choice("binning method", method, METHODS)
    check_length("bins", bins, 2)
    if bins > MOST_BINS:
        raise InputError(f"{option('bins')} must be at most {MOST_BINS}, not {bins}.")
    if len(values) == 1:
        return Bins((), whole, dates, codes)
    share = max(LEAST_SHARE, floor / measured.people.sum())
    if method == "entropy":
        cuts = _entropy_cuts(tally, measured, target, bins, share)
    elif method == "width":
        cuts = cutting.by_width(values, measured.people, bins)
    elif method == "cluster":
        cuts = cutting.by_clustering(values, weights, bins, share)
    else:
        cuts = cutting.by_frequency(values, weights, bins)
    may_tell = dates or method in {"frequency", "entropy"}  # these two cut at someone's own value
    rounding = cutting.Rounding(values, weights, (measured.people < LEAST_PEOPLE) & may_tell, whole, dates)
    rounded = rounding.readable(cuts, digits=4 if method == "width" else 2)
    return _without_small(Bins(rounded, whole, dates, codes), tally, edges, floor, keep_empty=method == "width")


def fit_bins(
    column: pd.Series, method: str | Sequence[Any] = "frequency", bins: int = 4, target: pd.Series | None = None
) -> Bins:
    """Choose up to `bins` intervals by "frequency", "width", "cluster" or "entropy" (on `target`), or at given cuts.

    >>> fit_bins(pd.Series(range(20, 60)), "width", 2).labels
    ['39 or less', '40 or more']
    """
    tally = Tally.of(column)
    return bins_for(tally, method, bins, None if target is None else categories(target)[0], tally.sample.floor)
