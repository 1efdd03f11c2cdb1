"""The counts behind given rules and exceptions, on all rows or on the rows where their attributes are known."""

import numpy as np

from stulong.counting.items import Items
from stulong.counting.itemsets import distinct, union
from stulong.measures import ExceptionCounts, RuleCounts


def _count(items: Items, *parts: np.ndarray) -> np.ndarray:
    """The rows that meet all the parts. An itemset that recurs is counted once."""
    sets, place = distinct(union(*parts))
    return items.count(sets)[place]


def count_rules(items: Items, a: np.ndarray, b: np.ndarray, *within: np.ndarray, known: bool = False) -> RuleCounts:
    """n, a, b and ab, among the rows that meet `within` and, if `known`, have a value for every attribute."""
    no_a, no_b = (items.known[a], items.known[b]) if known else (np.zeros_like(a), np.zeros_like(b))
    return RuleCounts(*(_count(items, x, y, *within) for x, y in ((no_a, no_b), (a, no_b), (no_a, b), (a, b))))


def count_exceptions(items: Items, a: np.ndarray, b: np.ndarray, z: np.ndarray) -> ExceptionCounts:
    """The eight counts on all rows, from which the paper's measures come."""
    return ExceptionCounts(count_rules(items, a, b), count_rules(items, a, b, z))


def _incomplete(items: Items, *parts: np.ndarray) -> np.ndarray:
    """The rows of a result that involve an attribute with missing values."""
    return np.flatnonzero(items.known[np.hstack(parts)].any(axis=1))


def _with_rows(counts: RuleCounts, rows: np.ndarray, new: RuleCounts) -> RuleCounts:
    patched = RuleCounts(*(count.copy() for count in counts))
    for count, part in zip(patched, new, strict=True):
        count[rows] = part
    return patched


def known_rules(items: Items, counts: RuleCounts, a: np.ndarray, b: np.ndarray) -> RuleCounts:
    """Rules' counts on the rows that their test uses."""
    if not len(rows := _incomplete(items, a, b)):
        return counts
    return _with_rows(counts, rows, count_rules(items, a[rows], b[rows], known=True))


def known_exceptions(
    items: Items, counts: ExceptionCounts, a: np.ndarray, b: np.ndarray, z: np.ndarray
) -> ExceptionCounts:
    """Exceptions' counts on the rows that their tests use."""
    if not len(rows := _incomplete(items, a, b, z)):
        return counts
    a, b, z = a[rows], b[rows], z[rows]
    return ExceptionCounts(
        _with_rows(counts.whole, rows, count_rules(items, a, b, items.known[z], known=True)),
        _with_rows(counts.inside, rows, count_rules(items, a, b, z, known=True)),
    )
