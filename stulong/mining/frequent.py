"""Frequent itemsets: mlxtend's apriori proposes them, and the table's own bitsets give every count.

On a long table apriori sees a sample of the rows (Toivonen, 1996). Counting its itemsets with each item on all rows
then shows any that the sample missed. A short table is its own sample.
"""

import math
import warnings
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import comb

from stulong.counting.bitsets import unpack
from stulong.counting.items import Items
from stulong.counting.itemsets import distinct, lengths, stack, union
from stulong.limits import MOST_ITEMSETS, check_count, check_room, progress

with warnings.catch_warnings():  # the import switches DeprecationWarning on for the whole process
    from mlxtend.frequent_patterns import apriori

SAMPLE_WORDS = 32  # 2,048 rows, in runs of 64 spread over the table
SURELY_FITS = 200_000  # itemsets
ONE_CALL = 100_000  # past this many itemsets, a call of apriori for each item is faster


def _sample(items: Items, chosen: np.ndarray) -> np.ndarray:
    """Rows by chosen items."""
    total = items.bits.shape[1]
    words = np.linspace(0, total - 1, min(total, SAMPLE_WORDS)).astype(int)
    present = unpack(items.bits[0, words], 64 * len(words))
    return unpack(items.bits[np.ix_(chosen, words)], len(present)).T[present]


def _estimate(items: Items, chosen: np.ndarray, sample: np.ndarray, least: int, max_len: int) -> float:
    """About how many itemsets are frequent, without listing them.

    Draw a row and k of its items. An itemset in c rows is drawn c times as often as one in a single row, so weighting
    each frequent draw by 1 / c gives an unbiased estimate. The draws decide only whether a search is refused.
    """
    sizes = sample.sum(axis=1)
    shuffled = np.argsort(np.random.default_rng(0).random(sample.shape) - sample, axis=1)  # a row's own items first
    total = float(len(chosen))
    for k in range(2, min(max_len, sizes.max(initial=0)) + 1):
        counts = items.count(np.sort(chosen[shuffled[sizes >= k, :k]], axis=1))
        total += (comb(sizes[sizes >= k], k) / counts)[counts >= least].sum() * items.n / len(sample)
        if total > 100 * MOST_ITEMSETS:
            break
    return total


def _propose(sample: np.ndarray, chosen: np.ndarray, support: float, max_len: int) -> np.ndarray:
    frame = pd.DataFrame(sample, copy=False)
    found = apriori(frame, min_support=support, max_len=max_len, low_memory=True)["itemsets"].to_numpy()
    sizes = np.fromiter(map(len, found), np.int64, len(found))
    sets = np.zeros((len(found), sizes.max(initial=1)), np.int32)
    sets[np.arange(sets.shape[1]) < sizes[:, None]] = chosen[np.fromiter(chain.from_iterable(found), np.int64)]
    return np.sort(sets, axis=1)


def _propose_by_item(sample: np.ndarray, chosen: np.ndarray, support: float, max_len: int) -> Iterator[np.ndarray]:
    """The same itemsets, by their first item. apriori's time grows with the square of a level's size."""
    with progress("Mining itemsets", sum(k ** min(max_len - 1, 5) for k in range(len(chosen)))) as bar:
        for place in range(len(chosen) - 1):
            later, rows = chosen[place + 1 :], sample[sample[:, place], place + 1 :]
            if len(rows) >= support * len(sample):
                rest = _propose(rows, later, support * len(sample) / len(rows), max_len - 1)
                yield union(rest, np.full((len(rest), 1), chosen[place]))
            bar.update(len(later) ** min(max_len - 1, 5))


def _add_missed(items: Items, found: np.ndarray, singles: np.ndarray, least: int, max_len: int) -> np.ndarray:
    """Add the frequent itemsets that the sample missed, until none is left."""
    fresh, step = found, max(1, 4_000_000 // len(singles))
    while len(fresh := fresh[lengths(fresh) < max_len]):
        grown = []
        for start in range(0, len(fresh), step):
            block = fresh[start : start + step]
            rows, added = np.nonzero((items.cross(block, singles) >= least) & (block[:, -1:] < singles.T))
            grown.append(union(block[rows], singles[added]))
        before = len(found)
        found, place = distinct(stack(found, *grown))
        fresh = np.delete(found, place[:before], axis=0)
    return found


def frequent_items(items: Items, allowed: np.ndarray, least: int, max_support: float = 1) -> np.ndarray:
    """The numbers of the allowed items that are in at least `least` rows and at most `max_support` of them."""
    chosen = np.flatnonzero(allowed).astype(np.int32)
    counts = items.count(chosen[:, None])
    return chosen[(counts >= least) & (counts / items.n <= max_support)]


def frequent_itemsets(items: Items, chosen: np.ndarray, least: int, max_len: int | None) -> np.ndarray:
    """Every itemset of the chosen frequent items that is in `least` rows or more and uses no attribute twice."""
    singles = chosen[:, None]
    max_len = min(max_len or len(chosen), len(set(items.attribute[chosen].tolist())))
    if max_len <= 1:
        return singles
    sample = _sample(items, chosen)
    expected: float = sum(math.comb(len(chosen), k) for k in range(1, min(max_len, 20) + 1))
    if expected > SURELY_FITS:
        expected = _estimate(items, chosen, sample, least, max_len)
        check_count(expected, MOST_ITEMSETS, "frequent itemsets")
        check_room(expected, "itemsets")
    # Half a row less, because mlxtend compares in floating point. A sample says little about what it saw only once
    # or twice, and would propose far more of that than is frequent.
    whole = len(sample) == items.n
    support = (least - 0.5) / items.n if whole else min(1, max(0.95 * least / items.n, 2.5 / len(sample)))
    search = sample, chosen, support, max_len
    found = distinct(stack(singles, *(_propose_by_item(*search) if expected > ONE_CALL else [_propose(*search)])))[0]
    found = found[items.count(found) >= least]
    if not whole:
        found = _add_missed(items, found, singles, least, max_len)
    return found[items.mixed(found)]
