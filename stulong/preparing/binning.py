"""Cutting numbers and dates into labelled intervals.

Each method takes rising distinct values and their weights, and gives the values that start an interval. The cuts are
then rounded, so that they are easy to read and give away no one's value.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
lazy from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from stulong.columns import CODE_SHAPE, categories, numbers_in_text
from stulong.core.items import MOST_CODES, label
from stulong.core.thresholds import check_length
from stulong.errors import InputError, check_choice, option
from stulong.preparing.order import band
from stulong.preparing.tally import Tally
from stulong.thresholds import LEAST_INTERVAL_SHARE, LEAST_PEOPLE, MOST_AT_AN_END, MOST_CLASSES, MOST_MOVED

_SECONDS = 86400  # in a day
METHODS = {"frequency": "equal frequency", "width": "equal width", "cluster": "clustering", "entropy": "entropy"}
MOST_BINS = 100
_DAY = pd.Timedelta(days=1)
_EPOCH = pd.Timestamp("1970-01-01")


def by_frequency(values: np.ndarray, weights: np.ndarray, bins: int) -> np.ndarray:
    """Quantiles. A value that fills whole intervals, such as 0 in a column of gains, gets one to itself."""
    ends = np.cumsum(weights)
    places, times = np.unique(np.searchsorted(ends, np.arange(bins) * ends[-1] / bins, "right"), return_counts=True)
    piles = places[(times > 1) & (places < len(values) - 1)]
    return np.append(values[places], np.minimum(values[piles + 1], values[piles] + 1))


def by_width(values: np.ndarray, people: np.ndarray, bins: int) -> np.ndarray:
    """Equal steps over the range; or, if that leaves too few people at an end, over the range without its outliers."""
    first = int(np.searchsorted(np.cumsum(people), LEAST_PEOPLE))
    last = len(values) - 1 - int(np.searchsorted(np.cumsum(people[::-1]), LEAST_PEOPLE))
    cuts = _equal_steps(values, people, bins)
    if first < last and not values[first] < cuts[0] <= cuts[-1] <= values[last]:
        return _equal_steps(values[first : last + 1], people[first : last + 1], bins)
    return cuts


def _equal_steps(values: np.ndarray, people: np.ndarray, bins: int) -> np.ndarray:
    """The ends could be worked out from the cuts, so an end that few people have is rounded outwards."""
    unit = 10.0 ** (math.floor(math.log10(values[-1] - values[0])) - 1)
    low = math.floor(values[0] / unit) * unit if people[0] < LEAST_PEOPLE else values[0]
    high = math.ceil(values[-1] / unit) * unit if people[-1] < LEAST_PEOPLE else values[-1]
    return np.linspace(low, high, bins + 1)[1:-1]


def _splits(kind: Any, ranks: np.ndarray, target: np.ndarray, weights: np.ndarray, bins: int, share: float) -> Any:
    """The ranks that start a leaf of a decision tree, in which each leaf has at least a `share` of the weight."""
    least = min(share * (1 - 1e-12), 0.5)
    tree = kind(max_leaf_nodes=bins, min_weight_fraction_leaf=least, min_impurity_decrease=1e-13)
    nodes = tree.fit(ranks[:, None], target, weights).tree_
    return np.sort(nodes.threshold[nodes.feature == 0]).astype(int) + 1


def by_entropy(ranks: np.ndarray, classes: np.ndarray, weights: np.ndarray, bins: int, share: float) -> np.ndarray:
    """Among the rows' ranks, those at which a split says most about their classes."""
    return _splits(partial(DecisionTreeClassifier, criterion="entropy"), ranks, classes, weights, bins, share)


def by_clustering(values: np.ndarray, weights: np.ndarray, bins: int, share: float) -> np.ndarray:
    """k-means, started from the splits that remove most variance.

    scikit-learn's own allows no least share, and starts threads that can hang a forked process.
    """
    scaled = (values - values[0]) / np.ptp(values)
    starts = np.append(0, _splits(DecisionTreeRegressor, np.arange(len(values)), scaled, weights, bins, share))
    cuts = values[starts[1:]]
    for _ in range(100):
        centres = np.add.reduceat(weights * values, starts) / np.add.reduceat(weights, starts)
        halfway = (centres[1:] + centres[:-1]) / 2
        moved = np.append(0, np.searchsorted(values, halfway))
        if len(np.unique(moved)) < len(starts) or np.add.reduceat(weights, moved).min() < share * weights.sum():
            break
        settled, starts, cuts = (moved == starts).all(), moved, halfway
        if settled:
            break
    return cuts


def _round_dates(day: float, width: float) -> Iterator[float]:
    """Moments near a day that suit an interval of `width` days, the roundest first."""
    for unit, least_width in (("Y", 1500), ("M", 120), ("D", 2), ("h", 0.1), ("m", 0.002), ("s", 0)):
        if width >= least_width:
            start = np.datetime64(round(day * _SECONDS), "s").astype(f"M8[{unit}]")
            moments = (start + np.arange(-3, 5)).astype("M8[s]").astype(np.int64) / _SECONDS
            yield from sorted(moments.tolist(), key=lambda moment: abs(moment - day))


def _round_numbers(cut: float, aim: float, places: int, private: bool) -> Iterator[float]:
    """A cut at the usual number of places, and then ever finer. In between come others near a person's own value."""
    yield round(cut, places)
    if private:
        yield round(aim, places - 1)
        yield from (round(cut + steps * 10.0**-places, places) for steps in (-1, 1, -2, 2))
    for finer in range(places, places + 12):
        yield round(aim, finer)
        if finer > places:  # a pile at 2.3299999 must stay above its cut, and 2.33 would pass it
            yield round(round(aim, finer) - 10.0**-finer, finer)


@dataclass(frozen=True)
class Rounding:
    """Makes cuts readable. Where there is a choice, none is taken from a `private` value, which few people have."""

    values: np.ndarray
    weights: np.ndarray
    private: np.ndarray
    whole: bool
    dates: bool

    @cached_property
    def _below(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.weights))

    def _is_private(self, number: float) -> bool:
        place = min(int(np.searchsorted(self.values, number)), len(self.values) - 1)
        return bool(self.values[place] == number and self.private[place])

    def _near(self, tries: Iterator[float], place: int, slack: float) -> list[float]:
        """The tries that move no more than `slack` of the weight across the cut."""
        numbers = np.array([number for number in tries if not self.whole or number == round(number)])
        moved = np.abs(self._below[np.searchsorted(self.values, numbers)] - self._below[place])
        return numbers[moved <= slack].tolist()

    def _one(self, cut: float, width: float, digits: int) -> float:
        place, private = int(np.searchsorted(self.values, cut)), self._is_private(cut)
        aim = float(self.values[place - 1] + self.values[place] + self.whole) / 2 if private else cut
        slack = self._below[-1] * MOST_MOVED
        if self.dates:
            if private:  # it may be a birthday, so it may pass a neighbour or two
                slack = max(slack, self.weights[place - 1 : place + 1].sum())
            near = self._near(_round_dates(aim, width), place, slack)
            shown = (0, 1) if self.whole else (0,)  # the label before a cut ends on the day before
            discreet = [day for day in near if not any(self._is_private(day - back) for back in shown)]
        else:
            size = math.floor(math.log10(width))
            near = self._near(_round_numbers(cut, aim, digits - 1 - size, private), place, slack)
            is_telling = private and cut != round(cut, -size)  # a round number says nothing about anyone
            if not is_telling or (near and near[0] not in self.values[place - 1 : place + 1]):
                return [*near, cut][0]
            discreet = [number for number in near if not self._is_private(number)]
        return [*discreet, *near, cut][0]

    def readable(self, cuts: np.ndarray, digits: int) -> tuple[float, ...]:
        """Round each cut to a few digits of the narrower interval beside it, if that moves little of the weight."""
        low, high = self.values[[0, -1]]
        cuts = np.unique(np.ceil(cuts - 1e-9) if self.whole else cuts)
        cuts = cuts[(cuts > low) & (cuts <= high)]
        widths = [min(gaps) or gaps[0] for gaps in pairwise(np.diff([low, *cuts, high]))]
        return tuple(sorted({self._one(cut, width, digits) for cut, width in zip(cuts.tolist(), widths, strict=True)}))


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
    def of(cls, tally: Tally, numbers: np.ndarray) -> _Measurements:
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
    return measured.values[by_entropy(places, classes, cells.to_numpy(), bins, share)]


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
    share = max(LEAST_INTERVAL_SHARE, floor / measured.people.sum())
    if method == "entropy":
        cuts = _entropy_cuts(tally, measured, target, bins, share)
    elif method == "width":
        cuts = by_width(values, measured.people, bins)
    elif method == "cluster":
        cuts = by_clustering(values, weights, bins, share)
    else:
        cuts = by_frequency(values, weights, bins)
    may_tell = dates or method in {"frequency", "entropy"}  # these two cut at someone's own value
    rounding = Rounding(values, weights, (measured.people < LEAST_PEOPLE) & may_tell, whole, dates)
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
