"""The full table of each set of three attributes, on the rows where all three are known.

Tables come in batches: an array of three axes by lanes, with a table in each lane, padded with empty levels to one
shape. The processor's vector instructions then work on many tables at once. An axis may join several attributes, for a
side with several conditions.
"""

from collections.abc import Iterator

import numpy as np

from stulong.compiling import kernel
from stulong.counting.bitsets import popcount
from stulong.counting.items import Items
from stulong.thresholds import ALWAYS_TESTED, CELLS_PER_ROW, MOST_CELLS

WORDS = 1024  # of each bitset at a time, so that those of one table stay in the nearest cache
ROWS = 4096
CELLS_PER_PASS = 500  # bitsets count this many cells in the time of one pass over the rows
BATCH_CELLS = 100_000  # in all lanes together, unless one table has more


def most_cells(items: Items) -> int:
    """The largest table that is tested."""
    return int(np.clip(CELLS_PER_ROW * items.n, ALWAYS_TESTED, MOST_CELLS))


def batches(shapes: np.ndarray) -> Iterator[slice]:
    """Runs of tables that make a batch, given the lengths of their axes in an order that keeps like with like.

    A run also ends where much of it would be padding.
    """
    start = 0
    while start < len(shapes):
        own = shapes[start : start + 1 + BATCH_CELLS // int(shapes[start].prod())].T.astype(np.int64, order="C")
        padded = np.maximum.accumulate(own, axis=1).prod(axis=0) * np.arange(1, own.shape[1] + 1)
        fits = (padded <= BATCH_CELLS) & (padded <= 2 * own.prod(axis=0).cumsum() + BATCH_CELLS // 8)
        end = start + max(1, int(np.append(fits, False).argmin()))
        yield slice(start, end)
        start = end


@kernel
def _from_bits(
    bits: np.ndarray,
    levels: np.ndarray,
    sizes: np.ndarray,
    pair_row: np.ndarray,
    pairs: np.ndarray,
    sets: np.ndarray,
    out: np.ndarray,
) -> None:
    """Count with bitsets. `levels` has each attribute's items. A cell with item 0 may be among the `pairs`."""
    for lane in range(len(sets)):
        xs, ys, zs = levels[sets[lane, 0]], levels[sets[lane, 1]], levels[sets[lane, 2]]
        for low in range(0, bits.shape[1], WORDS):
            words = range(np.uint64(low), np.uint64(min(low + WORDS, bits.shape[1])))
            for i in range(sizes[sets[lane, 0]]):
                for j in range(sizes[sets[lane, 1]]):
                    for k in range(sizes[sets[lane, 2]]):
                        x, y, z = xs[i], ys[j], zs[k]
                        row, column = (pair_row[x], y | z) if y == 0 or z == 0 else (pair_row[y] if x == 0 else -1, z)
                        if row >= 0:
                            out[i, j, k, lane] = pairs[np.uint64(row), column]
                            continue
                        count = 0
                        for w in words:
                            count += popcount(bits[x, w] & bits[y, w] & bits[z, w])
                        out[i, j, k, lane] += count


@kernel
def _from_rows(
    codes: np.ndarray, weights: np.ndarray, sets: np.ndarray, strides: np.ndarray, cells: np.ndarray, out: np.ndarray
) -> None:
    """Add each row's weight and its square to its cell, numbered from 1. A row with a missing value goes to cell 0."""
    for low in range(0, len(weights), ROWS):
        own = weights[low : low + ROWS]
        for t in range(len(sets)):
            for row in range(len(own)):
                cells[row] = 1
            for k in range(sets.shape[1]):
                if sets[t, k] >= 0:
                    levels, stride = codes[sets[t, k], low:], strides[t, k]
                    for row in range(len(own)):
                        cells[row] = cells[row] + levels[row] * stride if (cells[row] > 0) & (levels[row] >= 0) else 0
            table = out[t]
            for row in range(len(own)):
                table[np.uint32(cells[row])] += complex(own[row], own[row] * own[row])  # two sums in one step


class Tabulator:
    """Counts tables of one encoded table. `uses` says how many each attribute will be in."""

    def __init__(self, items: Items, uses: np.ndarray) -> None:
        self.items, self.sizes = items, np.append(items.sizes, 1)
        self.by_bits = items.sample.weights is None and not items.sample.design.is_survey
        if not self.by_bits:
            return
        # Where an attribute is always known, its first level is counted as everyone, and follows by subtraction.
        self.complete = np.array([not column.incomplete for column in items.columns])
        self.levels = (items.starts[:, None] + np.arange(items.sizes.max())).astype(np.uint32)
        self.levels[self.complete, 0] = 0
        singles = np.arange(1 + items.sizes.sum())
        repaid = np.append(uses > len(uses), True)[items.attribute[singles]]
        self.pair_row = np.where(repaid, repaid.cumsum() - 1, -1)
        self.pairs = np.ascontiguousarray(items.cross(singles[repaid, None], singles[:, None]))

    def __call__(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A batch of totals, and one of squared weights. Sets are by axis and the attributes that it joins, or −1."""
        sizes, flat = self.sizes.take(sets), np.ascontiguousarray(sets.reshape(len(sets), -1), np.int32)
        shape = [int(sizes[:, axis].prod(axis=1).max()) for axis in range(3)]
        if self.by_bits and sets.shape[2] == 1 and np.prod(sizes[-1]) <= CELLS_PER_PASS:
            totals = np.zeros((*shape, len(sets)))
            _from_bits(self.items.bits, self.levels, self.items.sizes, self.pair_row, self.pairs, flat, totals)
            for axis in range(3):
                levels = totals.swapaxes(0, axis)
                levels[0] -= levels[1:].sum(axis=0) * self.complete[flat[:, axis]]
            return totals, totals
        strides = sizes.cumprod(axis=2) // sizes * np.array([[shape[1] * shape[2]], [shape[2]], [1]])
        strides = np.ascontiguousarray(strides.reshape(flat.shape), np.int32)
        sums = np.zeros((len(sets), 1 + np.prod(shape)), complex)
        _from_rows(self.items.codes, self.items.weights, flat, strides, np.empty(ROWS, np.int32), sums)
        batch = sums[:, 1:].T.reshape(*shape, len(sets))
        return batch.real.copy(), batch.imag.copy()
