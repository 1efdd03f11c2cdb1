"""How far attributes restate or bound each other, for each pair from two lists of them."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from stulong.core.measures import ratio
from stulong.counting.items import Items

SURELY_EMPTY = 10  # rows that independence would put in a cell that has none


class _Crossed(NamedTuple):
    """Each pair's table, as blocks of one matrix."""

    joint: np.ndarray
    tops: np.ndarray  # where each block starts
    sides: np.ndarray

    def down(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.tops, axis=0)

    def across(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.sides, axis=1)


def _crossed(items: Items, rows: np.ndarray, columns: np.ndarray) -> _Crossed:
    left, right = (
        np.concatenate([items.starts[place] + np.arange(items.sizes[place]) for place in places])
        for places in (rows, columns)
    )
    starts = (items.sizes[places].cumsum() - items.sizes[places] for places in (rows, columns))
    return _Crossed(items.cross(left[:, None], right[:, None]).astype(float), *starts)


def kinship(items: Items, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Their mutual information over the smaller entropy: 0 to 1."""
    t = _crossed(items, rows, columns)
    by_left, by_right = t.across(t.joint), t.down(t.joint)
    n = t.down(by_left)
    of_left = xlogy(n, n) - t.down(xlogy(by_left, by_left))
    of_right = xlogy(n, n) - t.across(xlogy(by_right, by_right))
    of_both = xlogy(n, n) - t.across(t.down(xlogy(t.joint, t.joint)))
    least = np.minimum(of_left, of_right)
    return np.where(least > 1e-9 * n, ratio(of_left + of_right - of_both, least), 0)


def ruled_out(items: Items, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The share of rows that independence would put in combinations that never occur."""
    t = _crossed(items, rows, columns)
    by_left, by_right = t.across(t.joint), t.down(t.joint)
    n, heights, widths = t.down(by_left), items.sizes[rows], items.sizes[columns]
    expected = ratio(by_left.repeat(widths, 1) * by_right.repeat(heights, 0), n.repeat(widths, 1).repeat(heights, 0))
    return np.nan_to_num(ratio(t.across(t.down(np.where((t.joint == 0) & (expected >= SURELY_EMPTY), expected, 0))), n))
