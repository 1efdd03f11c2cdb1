"""A numeric target in each segment and in the rest: the other rows where the segment's attributes are known."""

import numpy as np

from stulong.compiling import in_slices, kernel
from stulong.core.measures import ratio
from stulong.counting.bitsets import intersect, popcount, unpack
from stulong.counting.items import Items
from stulong.counting.itemsets import distinct, union
from stulong.evidence.variance import between_clusters
from stulong.limits import progress


@kernel
def _moments(mask: np.ndarray, weights: np.ndarray, values: np.ndarray, by_word: np.ndarray) -> np.ndarray:
    """A mask's rows, their weight, and their weighted sum and sum of squares. Each word's weight is kept."""
    rows = everything = total = squares = 0.0
    for w in range(len(mask)):
        word, weight = mask[w], 0.0
        while word:
            rest = word & (word - np.uint64(1))
            row = 64 * w + popcount((word ^ rest) - np.uint64(1))
            weighted, word = weights[row] * values[row], rest
            rows, weight, total, squares = (
                rows + 1,
                weight + weights[row],
                total + weighted,
                squares + weighted * values[row],
            )
        by_word[w], everything = weight, everything + weight
    return np.array([rows, everything, total, squares])


@kernel
def _middle_rows(mask: np.ndarray, weights: np.ndarray, by_word: np.ndarray, half: float) -> tuple[int, int]:
    """The first row at which a mask's running weight reaches its half, and the first at which it passes it."""
    seen, reached = 0.0, -1
    for w in range(len(mask)):
        if seen + by_word[w] < half:
            seen += by_word[w]
            continue
        for bit in range(64):
            if mask[w] >> np.uint64(bit) & np.uint64(1):
                seen += weights[64 * w + bit]
                if reached < 0 and seen >= half:
                    reached = 64 * w + bit
                if seen > half:
                    return reached, 64 * w + bit
    return 0, 0


@kernel
def _describe(
    bits: np.ndarray, sets: np.ndarray, known: np.ndarray, weights: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """Fill the moments and the two middle rows of segments that share their known rows, and of their rests."""
    words = bits.shape[1]
    around, inside = np.empty(words, np.uint64), np.empty(words, np.uint64)
    around_by_word, by_word = np.empty(words), np.empty(words)
    intersect(bits, known, 0, words, around)
    whole = _moments(around, weights, values, around_by_word)
    for i in range(len(sets)):
        intersect(bits, sets[i], 0, words, inside)
        own = _moments(inside, weights, values, by_word)
        for side in range(2):
            for k in range(4):
                out[i, side, k] = whole[k] - own[k] if side else own[k]
            out[i, side, 4], out[i, side, 5] = _middle_rows(inside, weights, by_word, out[i, side, 1] / 2)
            for w in range(words):
                inside[w], by_word[w] = around[w] & ~inside[w], around_by_word[w] - by_word[w]


def describe(items: Items, sets: np.ndarray, values: np.ndarray) -> list[dict[str, np.ndarray]]:
    """Size, total weight, mean, median and standard deviation in each segment and its rest. `values` are sorted."""
    known, place = distinct(union(items.known[sets]))
    weights, out = items.weights, np.empty((len(sets), 2, 6))
    centre = np.average(values, weights=weights)
    centred, sharing = values - centre, np.split(np.argsort(place, kind="stable"), np.bincount(place).cumsum()[:-1])
    tasks = [rows[start : start + 64] for rows in sharing for start in range(0, len(rows), 64)]

    def work(at: slice) -> None:
        rows, part = tasks[at.start], np.empty((len(tasks[at.start]), 2, 6))
        _describe(items.bits, sets[rows], known[place[rows[0]]], weights, centred, part)
        out[rows] = part
        bar.update(len(rows))

    with progress("Describing segments", len(sets)) as bar:
        in_slices(work, len(tasks), 1)
    described = []
    for rows, weight, total, squares, low, high in out.transpose(1, 2, 0):
        n = rows if items.sample.design.count is None else weight
        variance = ratio(np.maximum(squares - ratio(total**2, weight), 0), weight) * ratio(
            n, np.where(n > 1, n - 1, np.nan)
        )
        median = np.where(n > 0, (values[low.astype(int)] + values[high.astype(int)]) / 2, np.nan)
        mean = centre + ratio(total, weight)
        described.append(
            {"n": n.astype(np.int64), "total": weight, "mean": mean, "median": median, "std": np.sqrt(variance)}
        )
    return described


def compare_means(items: Items, sets: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's difference from its rest, pooled over any strata as Mantel and Haenszel do, and its error."""
    sample, strata, out = items.sample, items.strata, np.full((2, len(sets)), np.nan)
    for i, members in enumerate(sets):
        inside, known = (
            unpack(np.bitwise_and.reduce(items.bits[each]), items.rows) for each in (members, items.known[members])
        )
        rows = np.flatnonzero(known & (strata.codes >= 0))
        group, weights = 2 * strata.codes[rows] + inside[rows], items.weights[rows]
        sizes, sums = (
            np.bincount(group, each, 2 * strata.size).reshape(-1, 2) for each in (weights, weights * values[rows])
        )
        shares = np.nan_to_num(ratio(sizes.prod(axis=1), sizes.sum(axis=1)))
        if not shares.any():
            continue
        means = np.nan_to_num(ratio(sums, sizes))
        signed = shares[:, None] / shares.sum() * [-1, 1]
        influence = (signed / np.where(sizes > 0, sizes, 1)).ravel()[group] * (values[rows] - means.ravel()[group])
        if sample.clusters is None or sample.stratum_of is None:
            variance = weights @ influence**2
        else:
            totals = np.bincount(sample.clusters[rows], weights * influence, len(sample.stratum_of))
            variance = max(between_clusters(totals, sample.stratum_of), ((weights * influence) ** 2).sum())
        out[:, i] = (signed * means).sum(), np.sqrt(variance)
    return out[0], out[1]
