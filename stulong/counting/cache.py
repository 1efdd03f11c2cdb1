"""An encoded table that remembers what it has counted, for searches that are repeated with other thresholds."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from stulong.counting.items import Items, Miner


class Store:
    """A value for each itemset, computed the first time that it is asked for."""

    def __init__(self, compute: Callable[[np.ndarray], np.ndarray], base: int) -> None:
        self.compute, self.base = compute, base
        self.keys = pd.Index([], dtype=np.int64)  # an itemset's numbers as the digits of one number
        self.values = compute(np.zeros((0, 1), np.int32))

    def __call__(self, sets: np.ndarray) -> np.ndarray:
        if self.base ** sets.shape[1] >= 2**63:
            return self.compute(sets)
        keys = sets @ self.base ** np.arange(sets.shape[1])[::-1]
        rows = self.keys.get_indexer(keys)
        if len(new := np.flatnonzero(rows < 0)):
            fresh, first, place = np.unique(keys[new], return_index=True, return_inverse=True)
            rows[new] = len(self.keys) + place
            values = np.concatenate([self.values, self.compute(sets[new[first]])])
            self.keys, self.values = self.keys.append(pd.Index(fresh)), values
        return self.values.take(rows, axis=0)


class RememberingItems(Items):
    """Counts each itemset once, and once with every item."""

    @cached_property
    def _alone(self) -> Store:
        return Store(super().count, len(self.bits))

    @cached_property
    def _with_each_item(self) -> Store:
        cross, singles = super().cross, np.arange(len(self.names))[:, None]
        return Store(lambda sets: cross(sets, singles), len(self.bits))

    @cached_property
    def _mined(self) -> list[tuple[np.ndarray, int, int, np.ndarray]]:
        return []

    def count(self, sets: np.ndarray) -> np.ndarray:
        return self._alone(sets)

    def cross(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self._with_each_item(left)[:, right[:, 0]] if right.shape[1] == 1 else super().cross(left, right)

    def remember(self, mine: Miner, chosen: np.ndarray, least: int, max_len: int) -> np.ndarray:
        for were_chosen, was_least, was_max_len, sets in self._mined:
            if least >= was_least and max_len == was_max_len and np.isin(chosen, were_chosen).all():
                return sets[np.isin(sets, [0, *chosen]).all(axis=1) & (self.count(sets) >= least)]
        self._mined.append((chosen, least, max_len, mine(self, chosen, least, max_len)))
        return self._mined[-1][-1]
