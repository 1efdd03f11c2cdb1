"""Interactions that are true by arithmetic, as BMI's with height and weight is, or by a shared grouping."""

from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import xlogy

from stulong.core.measures import ratio
from stulong.counting.items import Items
from stulong.mining.named import EXCEPTION, attributes_in

PREDICTED = 0.98  # the R² with which two columns give the third
TOLD = 0.6  # the share of an attribute's entropy that a grouping leaves no doubt about
LEAST_ROWS, MOST_ROWS = 10, 3000


def _best_fit(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The largest R² of one column on the other two, for values by set, column and row."""
    known = np.isfinite(values).all(axis=1, keepdims=True)
    weights, values = known * weights, np.where(known, values, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred = values - (values * weights).sum(axis=2, keepdims=True) / weights.sum(axis=2, keepdims=True)
        products = (centred * weights) @ centred.transpose(0, 2, 1)
        spread = np.sqrt(products.diagonal(axis1=1, axis2=2))
        x, y, z = (products[:, i, j] / (spread[:, i] * spread[:, j]) for i, j in ((1, 2), (0, 2), (0, 1)))
    determinant = 1 + 2 * x * y * z - x * x - y * y - z * z
    fit = 1 - ratio(determinant, (1 - np.square([x, y, z])).max(axis=0))
    return np.where(known.sum(axis=(1, 2)) >= LEAST_ROWS, np.nan_to_num(fit), 0)


def _predicted(numbers: np.ndarray, weights: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """For each set of three rows of `numbers`, whether two of them give the third, as they are or as logarithms."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scales = numbers, np.where((numbers <= 0).any(axis=1, keepdims=True), np.nan, np.log(numbers))
    fits = [
        np.max([_best_fit(scale[part], weights) for scale in scales], axis=0)
        for part in np.array_split(sets, 1 + len(sets) // 100)
    ]
    return np.concatenate(fits) >= PREDICTED


def by_arithmetic(items: Items, raw: pd.DataFrame, found: pd.DataFrame) -> np.ndarray:
    """For each interaction, whether two of its columns give the third in the `raw` rows, before they were cut."""
    sets = attributes_in(items, found, EXCEPTION)
    numeric = np.array([name in raw and raw[name].dtype.kind in "iuf" for name in items.attributes])
    chosen, flagged = numeric[sets].all(axis=1), np.zeros(len(found), bool)
    if chosen.any():
        used, places = np.unique(sets[chosen], return_inverse=True)
        rows = slice(None, None, 1 + len(raw) // MOST_ROWS)
        numbers = raw.iloc[rows][[items.attributes[place] for place in used]].to_numpy(float, na_value=np.nan).T
        scales = np.array([items.columns[place].scale or items.sizes[place] for place in used])
        on_scale = (items.codes[used, rows] >= 0) & (items.codes[used, rows] < scales[:, None])
        flagged[chosen] = _predicted(np.where(on_scale, numbers, np.nan), items.weights[rows], places)
    return flagged


def _entropy(codes: np.ndarray, weights: np.ndarray) -> float:
    totals = np.bincount(np.unique(codes, return_inverse=True)[1], weights)
    return float(-xlogy(totals, totals / totals.sum()).sum())


def of_one_grouping(items: Items, raw: pd.DataFrame, found: pd.DataFrame) -> np.ndarray:
    """For each interaction, whether one column's exact values, each shared by many, all but give another attribute.

    A state's tax rate gives its region. Both then describe a few groups and not the people, who only repeat them.
    """

    @cache
    def tells(place: int, other: int) -> bool:
        if (name := items.attributes[place]) not in raw or raw[name].dtype.kind not in "iuf":
            return False
        groups, levels = pd.factorize(raw[name])[0], items.codes[other]
        known = (groups >= 0) & (levels >= 0)
        groups, levels, weights = groups[known], levels[known], items.weights[known]
        if not items.sizes[place] < groups.max() + 1 <= weights.sum() / LEAST_ROWS:
            return False
        left = _entropy(groups * items.sizes[other] + levels, weights) - _entropy(groups, weights)
        return left < (1 - TOLD) * _entropy(levels, weights)

    return np.array(
        [any(tells(*pair) for pair in permutations(own, 2)) for own in attributes_in(items, found, EXCEPTION).tolist()],
        bool,
    )
