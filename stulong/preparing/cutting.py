"""Where to cut, and how to round the cuts so that they are easy to read and give away no one's value.

Each method takes rising distinct values and their weights, and gives the values that start an interval.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from stulong.limits import LEAST_PEOPLE

_SECONDS = 86400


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
    from sklearn.tree import DecisionTreeClassifier

    return _splits(partial(DecisionTreeClassifier, criterion="entropy"), ranks, classes, weights, bins, share)


def by_clustering(values: np.ndarray, weights: np.ndarray, bins: int, share: float) -> np.ndarray:
    """k-means, started from the splits that remove most variance.

    scikit-learn's own allows no least share, and starts threads that can hang a forked process.
    """
    from sklearn.tree import DecisionTreeRegressor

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
    yield from (round(aim, finer) for finer in range(places, places + 12))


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
        slack = self._below[-1] / 100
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
        """Round each cut to a few digits of the narrower interval beside it, if that moves at most 1% of the weight."""
        low, high = self.values[[0, -1]]
        cuts = np.unique(np.ceil(cuts - 1e-9) if self.whole else cuts)
        cuts = cuts[(cuts > low) & (cuts <= high)]
        widths = [min(gaps) or gaps[0] for gaps in pairwise(np.diff([low, *cuts, high]))]
        return tuple(sorted({self._one(cut, width, digits) for cut, width in zip(cuts.tolist(), widths, strict=True)}))
