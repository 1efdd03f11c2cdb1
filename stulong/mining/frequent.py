"""Frequent itemsets. mlxtend's apriori mines a table of a cohort's size, and our own counts a long or weighted one."""

import math
import warnings
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import comb

from stulong.counting.bitsets import cross_count, unpack
from stulong.counting.items import EVERYONE, Items, distinct, stack, union
from stulong.limits import MOST_ITEMSETS, check_count, check_room, progress

COHORT_ROWS = 10_000  # past this, apriori takes longer than all the rest of a search
ONE_CALL = 100_000  # past this many itemsets, a call of apriori for each item is faster
SURELY_FITS = 200_000  # itemsets
GLANCE_WORDS = 32  # 2,048 rows, from which the size of a search is estimated


def _flags(items: Items, chosen: np.ndarray, words: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Rows by chosen items."""
    bits = items.bits[[0, *chosen]][:, words]
    flags = unpack(bits, 64 * bits.shape[1])
    return flags[1:].T[flags[0]]


def _apriori(flags: np.ndarray, chosen: np.ndarray, least: float, max_len: int) -> np.ndarray:
    """mlxtend's itemsets, in our numbers. It compares in floating point, so it is asked for half a row less."""
    with warnings.catch_warnings():  # the import switches DeprecationWarning on for the whole process
        from mlxtend.frequent_patterns import apriori

    frame = pd.DataFrame(flags, copy=False)
    found = apriori(frame, (least - 0.5) / len(flags), max_len=max_len, low_memory=True)["itemsets"].to_numpy()
    sizes = np.fromiter(map(len, found), np.int64, len(found))
    sets = np.zeros((len(found), sizes.max(initial=1)), np.int32)
    sets[np.arange(sets.shape[1]) < sizes[:, None]] = chosen[np.fromiter(chain.from_iterable(found), np.int64)]
    return np.sort(sets, axis=1)


def _apriori_by_item(
    flags: np.ndarray, chosen: np.ndarray, leaders: int, least: float, max_len: int
) -> Iterator[np.ndarray]:
    """The itemsets of each leading item and later ones. apriori's time grows with the square of a level's size."""
    work = [(len(chosen) - place) ** min(max_len - 1, 5) for place in range(min(leaders, len(chosen) - 1))]
    with progress("Mining itemsets", sum(work)) as bar:
        for place, done in enumerate(work):
            rest = _apriori(flags[flags[:, place], place + 1 :], chosen[place + 1 :], least, max_len - 1)
            yield union(rest, np.full((len(rest), 1), chosen[place]))
            bar.update(done)


def _by_counting(items: Items, chosen: np.ndarray, leaders: int, least: float, max_len: int) -> Iterator[np.ndarray]:
    """The same itemsets, level by level: each is counted with every later item."""
    places, step = np.arange(leaders)[:, None], max(1, 4_000_000 // len(chosen))
    while len(places) and places.shape[1] < max_len:
        grown = []
        for block in np.split(places, range(step, len(places), step)):
            later = np.arange(block[:, -1].min() + 1, len(chosen))
            frequent = items.cross(chosen[block], chosen[later, None]) >= least
            rows, added = np.nonzero(frequent & (block[:, -1:] < later))
            grown.append(np.column_stack([block[rows], later[added]]))
        places = np.vstack(grown)
        places = places[items.mixed(chosen[places])]
        yield np.sort(chosen[places], axis=1)


def _estimate(items: Items, chosen: np.ndarray, leaders: int, least: float, max_len: int) -> dict[int, float]:
    """About how many itemsets of each length are frequent, without listing them.

    Draw a row and k of its items. An itemset in c rows is drawn c times as often as one in a single row, so weighting
    each frequent draw by 1 / c gives an unbiased estimate. The draws decide only whether a search is refused.
    """
    words = items.bits.shape[1]
    sample = _flags(items, chosen, np.linspace(0, words - 1, min(words, GLANCE_WORDS)).astype(int))
    sizes, rows = sample.sum(axis=1), int(np.bitwise_count(items.bits[0]).sum())
    shuffled = np.argsort(np.random.default_rng(0).random(sample.shape) - sample, axis=1)  # a row's own items first
    found = {1: float(len(chosen))}
    for k in range(2, min(max_len, sizes.max(initial=0)) + 1):
        places = shuffled[sizes >= k, :k]
        drawn = np.sort(chosen[places], axis=1)
        wanted = (items.count(drawn) >= least) & (places < leaders).any(axis=1)
        each = comb(sizes[sizes >= k], k) / cross_count(items.bits, drawn, EVERYONE)[:, 0]
        found[k] = each[wanted].sum() * rows / len(sample)
        if found[k] > 100 * MOST_ITEMSETS:
            break
    return found


def frequent_items(items: Items, allowed: np.ndarray, least: float, max_support: float = 1) -> np.ndarray:
    """The numbers of the allowed items that are in at least `least` rows and at most `max_support` of them."""
    chosen = np.flatnonzero(allowed).astype(np.int32)
    counts = items.count(chosen[:, None])
    return chosen[(counts >= least) & (counts / items.n <= max_support)]


def frequent_itemsets(
    items: Items,
    chosen: np.ndarray,
    least: float,
    max_len: int | None,
    needed: np.ndarray | None = None,
    rules_from: Callable[[int], float] = lambda size: 0,
) -> np.ndarray:
    """Every itemset of the chosen frequent items that is in `least` rows or more and uses no attribute twice.

    With `needed`, a mask of items, only the itemsets that have one of those. `rules_from` says how many rules an
    itemset of some size will give, so that too many are refused before any is mined.
    """
    max_len = min(max_len or len(chosen), len(set(items.attribute[chosen].tolist())))
    if max_len <= 1:
        return chosen[:, None]
    leading = np.ones(len(chosen), bool) if needed is None else needed[chosen]
    chosen, leaders = chosen[np.argsort(~leading, kind="stable")], int(leading.sum())
    lengths = range(1, min(max_len, 20) + 1)
    expected: float = sum(math.comb(len(chosen), k) - math.comb(len(chosen) - leaders, k) for k in lengths)
    if expected > SURELY_FITS:
        by_length = _estimate(items, chosen, leaders, least, max_len)
        check_count(expected := sum(by_length.values()), MOST_ITEMSETS, "frequent itemsets")
        check_room(expected, "itemsets")
        check_room(sum(count * rules_from(size) for size, count in by_length.items()), "rules")

    if items.sample.weights is not None or items.n > COHORT_ROWS:
        found = stack(chosen[:leaders, None], *_by_counting(items, chosen, leaders, least, max_len))
    elif leaders == len(chosen) and (expected <= ONE_CALL or max_len == 2):
        found = _apriori(_flags(items, chosen), chosen, least, max_len)
    else:
        found = stack(chosen[:leaders, None], *_apriori_by_item(_flags(items, chosen), chosen, leaders, least, max_len))
    return distinct(found[items.mixed(found)])[0]
