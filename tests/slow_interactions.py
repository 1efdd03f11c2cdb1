"""The test of an interaction, plainly and slowly: no screen, no running sums, and no code shared with stulong."""

from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp

SIGNS = np.where(np.indices((2, 2, 2)).sum(axis=0) % 2, 1, -1)


def full_table(table, names):
    """Counts on the rows where all are known, without the values that none of those has."""
    known = table[list(names)].dropna()
    codes = [np.unique(known[name].cat.codes, return_inverse=True)[1] for name in names]
    counts = np.zeros([code.max(initial=0) + 1 for code in codes])
    np.add.at(counts, tuple(codes), 1)
    return counts


def fitted(counts):
    fit = np.ones_like(counts)
    for _ in range(3000):
        before = fit
        for axis in range(3):
            fit = fit * counts.sum(axis, keepdims=True) / np.maximum(fit.sum(axis, keepdims=True), 1e-300)
        if np.abs(fit - before).max() < 1e-9:
            break
    return fit


def splits(size, ordered):
    """Each as two rows of membership: the rest, and the split's side."""
    levels = np.arange(size)
    sides = [levels >= cut for cut in levels[1:]] if ordered or size == 2 else [levels == value for value in levels]
    return [np.array([~side, side], float) for side in sides]


def log_mid_p(observed, log_psi):
    steps = np.arange(-observed[SIGNS > 0].min(), observed[SIGNS < 0].min() + 1)
    weights = steps * log_psi - gammaln(observed.ravel() + np.outer(steps, SIGNS) + 1).sum(axis=1)
    tails = (logsumexp(weights, b=side + (steps == 0) / 2) for side in (steps < 0, steps > 0))
    return np.log(2) + min(tails) - logsumexp(weights)


def interactions(table):
    """For each set of three attributes, its log p, its testable splits, and the best one's difference and change."""
    rows = {}
    for names in combinations(table.columns, 3):
        counts = full_table(table, names)
        fit, tested = fitted(counts), []
        for three in product(
            *(splits(size, table[x].cat.ordered) for size, x in zip(counts.shape, names, strict=True))
        ):
            observed, expected = (np.einsum("ai,bj,ck,ijk->abc", *three, each) for each in (counts, fit))
            if expected.min() >= 0.5:
                log_psi = (SIGNS * np.log(expected)).sum()
                change = (SIGNS * np.log(observed)).sum() - log_psi if observed.min() else np.nan
                tested.append((log_mid_p(observed, log_psi), abs(observed - expected)[1, 1, 1], abs(change)))
        if tested:
            log_p, difference, change = min(tested, key=lambda each: each[0])
            rows[frozenset(names)] = min(log_p + np.log(len(tested)), 0), len(tested), difference, change
    return pd.DataFrame(rows.values(), list(rows), ["log_p", "splits", "difference", "change"])
