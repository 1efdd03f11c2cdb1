"""Where to cut. Each method takes rising distinct values and their weights, and gives values that start an interval."""

import math
from collections.abc import Callable

import numpy as np

from stulong.limits import LEAST_PEOPLE

MOST_PLACES = 2000  # entropy and clustering try this many quantiles of a longer column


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


def blocks(weights: np.ndarray) -> np.ndarray:
    """A number for each value, which neighbours share only where there are too many values to try each."""
    if len(weights) <= MOST_PLACES:
        return np.arange(len(weights))
    before = np.cumsum(weights) - weights
    return np.unique(before * MOST_PLACES // weights.sum(), return_inverse=True)[1]


def _splits(
    sums: np.ndarray, weights: np.ndarray, bins: int, share: float, cost: Callable[..., np.ndarray]
) -> list[int]:
    """Split the blocks again and again where it saves most, leaving at least a `share` on either side."""
    sums = np.vstack([np.zeros(sums.shape[1]), np.cumsum(sums, axis=0)])
    weights = np.append(0, np.cumsum(weights))
    least = share * weights[-1] * (1 - 1e-12)

    def cost_of(start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        return cost(weights[stop] - weights[start], sums[stop] - sums[start]) / weights[-1]

    edges = np.array([0, len(weights) - 1])
    while len(edges) <= bins:
        places = np.setdiff1d(np.arange(len(weights)), edges)
        after = np.searchsorted(edges, places)
        start, stop = edges[after - 1], edges[after]
        allowed = np.minimum(weights[places] - weights[start], weights[stop] - weights[places]) >= least
        start, places, stop = start[allowed], places[allowed], stop[allowed]
        gains = cost_of(start, stop) - cost_of(start, places) - cost_of(places, stop)
        if not len(gains) or gains.max() < 1e-13:
            break
        edges = np.sort(np.append(edges, places[gains.argmax()]))
    return edges[1:-1].tolist()


def by_entropy(values: np.ndarray, block: np.ndarray, classes: np.ndarray, bins: int, share: float) -> np.ndarray:
    """The splits that say most about a target. `classes` has the weight of each of its classes in each block."""

    def entropy(weight: np.ndarray, sums: np.ndarray) -> np.ndarray:
        return -(sums * np.log(np.where(sums > 0, sums / weight[:, None], 1))).sum(axis=1)

    return (
        values[np.searchsorted(block, _splits(classes, classes.sum(axis=1), bins, share, entropy))]
        if classes.any()
        else values[:0]
    )


def by_clustering(values: np.ndarray, weights: np.ndarray, bins: int, share: float) -> np.ndarray:
    """k-means, started from the splits that remove most variance."""
    block, middle, spread = blocks(weights), np.average(values, weights=weights), np.ptp(values)
    scaled = (values - middle) / spread
    moments = weights * scaled
    sums = np.bincount(block, moments)[:, None]
    splits = _splits(sums, np.bincount(block, weights), bins, share, lambda weight, total: -(total[:, 0] ** 2) / weight)
    starts = np.searchsorted(block, [0, *splits])
    cuts = scaled[starts[1:]]
    for _ in range(100):
        centres = np.add.reduceat(moments, starts) / np.add.reduceat(weights, starts)
        halfway = (centres[1:] + centres[:-1]) / 2
        moved = np.append(0, np.searchsorted(scaled, halfway))
        if len(np.unique(moved)) < len(starts) or np.add.reduceat(weights, moved).min() < share * weights.sum():
            break
        settled, starts, cuts = (moved == starts).all(), moved, halfway
        if settled:
            break
    return cuts * spread + middle
