"""The full table of each set of three attributes, on the rows where all three are known.

Tables differ in shape, so they lie end to end in one array, each by stratum and then by its three axes. An axis may
join several attributes, for a side with several conditions.
"""

from typing import NamedTuple

import numpy as np

from stulong.compiling import kernel
from stulong.counting.bitsets import popcount
from stulong.counting.items import Items

WORDS = 1024  # of each bitset at a time, so that those of one table stay in the nearest cache
ROWS = 4096
CELLS_PER_PASS = 500  # bitsets count this many cells in the time of one pass over the rows


class Tables(NamedTuple):
    totals: np.ndarray
    squares: np.ndarray  # of the weights, laid out alike; empty unless they were asked for
    starts: np.ndarray  # of each table, and the end of the last
    shapes: np.ndarray  # the lengths of each table's three axes
    strata: int


@kernel
def _fill_in(out: np.ndarray, start: int, before: int, size: int, after: int) -> None:
    """Turn the last level of one axis from everyone into those whom the other levels leave."""
    for outer in range(before):
        last = start + (outer * size + size - 1) * after
        for level in range(1, size):
            for inner in range(after):
                out[np.uint64(last + inner)] -= out[np.uint64(last - level * after + inner)]


@kernel
def _from_bits(
    bits: np.ndarray,
    attributes: np.ndarray,
    pair_row: np.ndarray,
    pairs: np.ndarray,
    sets: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Count with bitsets. `attributes` has each one's first item, its size, and the level that need not be counted.

    That level is first taken as everyone, so that its cells are counts of pairs, which may be at hand.
    """
    for t in range(len(sets)):
        x_start, x_size, x_free = attributes[sets[t, 0], 0], attributes[sets[t, 0], 1], attributes[sets[t, 0], 2]
        y_start, y_size, y_free = attributes[sets[t, 1], 0], attributes[sets[t, 1], 1], attributes[sets[t, 1], 2]
        z_start, z_size, z_free = attributes[sets[t, 2], 0], attributes[sets[t, 2], 1], attributes[sets[t, 2], 2]
        for low in range(0, bits.shape[1], WORDS):
            cell, high = np.uint64(starts[t]), min(low + WORDS, bits.shape[1])
            for i in range(x_size):
                x = np.uint64(0 if i == x_free else x_start + i)
                for j in range(y_size):
                    y = np.uint64(0 if j == y_free else y_start + j)
                    for k in range(z_size):
                        z = np.uint64(0 if k == z_free else z_start + k)
                        if z == 0:
                            row, column = pair_row[x], y
                        elif y == 0:
                            row, column = pair_row[x], z
                        else:
                            row, column = (pair_row[y] if x == 0 else -1), z
                        if row >= 0:
                            out[cell] = pairs[np.uint64(row), column]
                        else:
                            count = 0
                            for w in range(np.uint64(low), np.uint64(high)):
                                count += popcount(bits[x, w] & bits[y, w] & bits[z, w])
                            out[cell] += count
                        cell += np.uint64(1)
        if x_free >= 0:
            _fill_in(out, starts[t], 1, x_size, y_size * z_size)
        if y_free >= 0:
            _fill_in(out, starts[t], x_size, y_size, z_size)
        if z_free >= 0:
            _fill_in(out, starts[t], x_size * y_size, z_size, 1)


@kernel
def _from_rows(
    codes: np.ndarray,
    sizes: np.ndarray,
    strata: np.ndarray,
    weights: np.ndarray,
    sets: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each row's weights to its cell. A set is padded with −1."""
    cells = np.empty(ROWS, np.int32)
    for low in range(0, len(strata), ROWS):
        size = min(ROWS, len(strata) - low)
        for t in range(len(sets)):
            own = strata[low:]
            for row in range(size):
                cells[row] = own[row]
            for attribute in sets[t]:
                if attribute >= 0:
                    levels, width = codes[attribute, low:], sizes[attribute]
                    for row in range(size):
                        cells[row] = cells[row] * width + levels[row] if (cells[row] | levels[row]) >= 0 else -1
            for kind in range(len(weights)):
                table, added = out[kind, starts[t] :], weights[kind, low:]
                for row in range(size):
                    if cells[row] >= 0:
                        table[np.uint32(cells[row])] += added[row]


class Tabulator:
    """Counts tables of one encoded table. `uses` says how many each attribute will be in."""

    def __init__(self, items: Items, uses: np.ndarray, squares: bool = False) -> None:
        self.items, self.squares = items, squares
        self.by_bits = items.sample.weights is None and not items.strata.names and not squares
        if not self.by_bits:
            return
        complete = np.array([not column.incomplete for column in items.columns])
        self.attributes = np.column_stack([items.starts, items.sizes, np.where(complete, items.sizes - 1, -1)])
        levels = np.arange(1 + items.sizes.sum())
        repaid = np.append(uses > len(uses), True)[items.attribute[levels]]
        self.pair_row = np.where(repaid, repaid.cumsum() - 1, -1)
        self.pairs = np.ascontiguousarray(items.cross(levels[repaid, None], levels[:, None]))

    def __call__(self, sets: np.ndarray) -> Tables:
        """The tables of sets, given by set, axis and the attributes that the axis joins, padded with −1."""
        items = self.items
        shapes = np.append(items.sizes, np.int32(1))[sets]
        shapes = shapes[:, :, 0] if sets.shape[2] == 1 else shapes.prod(axis=2, dtype=np.int32)
        starts = np.zeros(len(sets) + 1, np.int64)
        np.cumsum(shapes[:, 0] * shapes[:, 1] * shapes[:, 2] * items.strata.size, out=starts[1:])
        out, flat = (
            np.zeros((1 + self.squares, starts[-1])),
            np.ascontiguousarray(sets.reshape(len(sets), -1), np.int32),
        )
        if self.by_bits and sets.shape[2] == 1 and starts[-1] <= CELLS_PER_PASS * len(sets):
            _from_bits(items.bits, self.attributes, self.pair_row, self.pairs, flat, starts, out[0])
        else:
            weights = np.array([items.weights, items.weights**2]) if self.squares else items.weights[None]
            _from_rows(items.codes, items.sizes, items.strata.codes, weights, flat, starts, out)
        return Tables(out[0], out[1:].ravel(), starts, np.ascontiguousarray(shapes), items.strata.size)
