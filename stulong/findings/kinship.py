"""How far attributes restate each other."""

import numpy as np
from scipy.special import xlogy

from stulong.counting.items import Items
from stulong.measures import ratio


def kinship(items: Items, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each pair from two lists of attributes, their mutual information over the smaller entropy: 0 to 1."""
    left, right = (
        np.concatenate([np.arange(items.starts[place], items.starts[place] + items.sizes[place]) for place in places])
        for places in (rows, columns)
    )
    tops, sides = (items.sizes[places].cumsum() - items.sizes[places] for places in (rows, columns))
    joint = items.cross(left[:, None], right[:, None]).astype(float)
    by_left, by_right = np.add.reduceat(joint, sides, axis=1), np.add.reduceat(joint, tops, axis=0)
    n = np.add.reduceat(by_left, tops, axis=0)
    of_left = xlogy(n, n) - np.add.reduceat(xlogy(by_left, by_left), tops, axis=0)
    of_right = xlogy(n, n) - np.add.reduceat(xlogy(by_right, by_right), sides, axis=1)
    of_both = xlogy(n, n) - np.add.reduceat(np.add.reduceat(xlogy(joint, joint), tops, axis=0), sides, axis=1)
    least = np.minimum(of_left, of_right)
    return np.where(least > 1e-9 * n, ratio(of_left + of_right - of_both, least), 0)
