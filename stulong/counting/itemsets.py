"""Lists of itemsets as integer arrays.

Each row is one itemset: its item numbers in ascending order, padded on the left with 0, the item that every row has.
"""

import numpy as np
import pandas as pd


def widen(sets: np.ndarray, width: int) -> np.ndarray:
    """The same itemsets, padded to a width."""
    out = np.zeros((len(sets), width), np.int32)
    out[:, width - sets.shape[1] :] = sets
    return out


def stack(*lists: np.ndarray) -> np.ndarray:
    """One list after another."""
    width = max(sets.shape[1] for sets in lists)
    return np.concatenate([widen(sets, width) for sets in lists])


def union(*lists: np.ndarray) -> np.ndarray:
    """The union of the lists, row by row.

    >>> union(np.array([[0, 3], [1, 2]]), np.array([[3], [4]])).tolist()
    [[0, 0, 3], [1, 2, 4]]
    """
    sets = np.sort(np.hstack(lists), axis=1)
    repeated = (sets[:, :-1] == sets[:, 1:]) & (sets[:, 1:] > 0)
    if repeated.any():
        sets[:, :-1][repeated] = 0
        sets.sort(axis=1)
    return sets[:, -int(lengths(sets).max(initial=1)) :]


def lengths(sets: np.ndarray) -> np.ndarray:
    """How many conditions each itemset has."""
    return sum(((column > 0).astype(np.int8) for column in sets.T), np.zeros(len(sets), np.int8))


def distinct(sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different itemsets, shortest first and then in item order, and each given itemset's place among them.

    >>> [part.tolist() for part in distinct(np.array([[1, 2], [0, 5], [1, 2]]))]
    [[[0, 5], [1, 2]], [1, 0, 1]]
    """
    base = int(sets.max(initial=0)) + 1
    keys = np.zeros(len(sets), np.int64)
    for column in sets.T:
        if int(keys.max(initial=0)) >= 2**62 // base:
            keys = pd.factorize(keys, sort=True)[0]
        keys = keys * base + column
    place, kinds = pd.factorize(keys, sort=True)
    example = np.empty(len(kinds), np.int64)
    example[place] = np.arange(len(sets))
    return sets.take(example, axis=0), place
