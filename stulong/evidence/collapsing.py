"""Each finding's observed and fitted 2 × 2 × 2 tables, from the full table of its attributes.

Fitting before collapsing is what keeps the pooling of an attribute's other values from passing for a change.
"""

from typing import NamedTuple

import numpy as np

from stulong.compiling import in_slices, kernel
from stulong.counting.cells import Cells
from stulong.counting.items import Items
from stulong.counting.itemsets import distinct
from stulong.counting.tables import Tables, Tabulator
from stulong.evidence.loglinear import fit
from stulong.evidence.stratified import TERMS, Pooled, add_stratum

MOST_CELLS = 2_000_000
CELLS_PER_ROW = 10
TABLES_PER_TASK = 256


class Collapsed(NamedTuple):
    observed: np.ndarray  # by finding, stratum and cell 4z + 2a + b
    fitted: np.ndarray  # NaN where there is no fit
    inside: Pooled  # over the strata and the levels of the probe's attribute
    outside: Pooled
    predictable: np.ndarray  # the largest of Goodman and Kruskal's λ for one attribute given the other two


@kernel
def _members(sizes: np.ndarray, spans: np.ndarray, length: int) -> np.ndarray:
    """For each level of an axis that joins some attributes, whether it meets the condition on every one."""
    met = np.ones(length, np.int64)
    for level in range(length):
        rest = level
        for k in range(len(sizes) - 1, -1, -1):
            if not spans[k, 0] <= rest % sizes[k] <= spans[k, 1]:
                met[level] = 0
            rest //= sizes[k]
    return met


@kernel
def _collapse(
    tables: Tables,
    fitted: np.ndarray,
    table_of: np.ndarray,
    axes: np.ndarray,
    sizes: np.ndarray,
    spans: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    observed, expected, sums = out
    four = np.zeros(4)
    for f in range(len(table_of)):
        shape, cell = tables.shapes[table_of[f]], tables.starts[table_of[f]]
        strides = (np.int64(shape[1]) * shape[2], np.int64(shape[2]), np.int64(1))
        in_a = _members(sizes[f, 0], spans[f, 0], shape[axes[f, 0]])
        in_b = _members(sizes[f, 1], spans[f, 1], shape[axes[f, 1]])
        in_z = _members(sizes[f, 2], spans[f, 2], shape[axes[f, 2]])
        step_a, step_b, step_z = strides[axes[f, 0]], strides[axes[f, 1]], strides[axes[f, 2]]
        for s in range(tables.strata):
            for z in range(len(in_z)):
                for k in range(4):
                    four[k] = 0
                for a in range(len(in_a)):
                    for b in range(len(in_b)):
                        place, k = cell + a * step_a + b * step_b + z * step_z, 2 * in_a[a] + in_b[b]
                        four[k] += tables.totals[place]
                        expected[f, s, 4 * in_z[z] + k] += fitted[place]
                for k in range(4):
                    observed[f, s, 4 * in_z[z] + k] += four[k]
                add_stratum(sums[f, in_z[z]], four[3], four[2], four[1], four[0])
            cell += strides[0] * shape[0]


@kernel
def _predictable(tables: Tables, out: np.ndarray) -> None:
    for t in range(len(out)):
        shape, start = tables.shapes[t], tables.starts[t]
        strides = (np.int64(shape[1]) * shape[2], np.int64(shape[2]), np.int64(1))
        for axis in range(3):
            first, second, margin, guessed = (axis + 1) % 3, (axis + 2) % 3, np.zeros(shape[axis]), 0.0
            for p in range(shape[first]):
                for q in range(shape[second]):
                    most = 0.0
                    for level in range(shape[axis]):
                        place, total = start + p * strides[first] + q * strides[second] + level * strides[axis], 0.0
                        for s in range(tables.strata):
                            total += tables.totals[place + s * strides[0] * shape[0]]
                        margin[level], most = margin[level] + total, max(most, total)
                    guessed += most
            if margin.sum() > margin.max():
                out[t] = max(out[t], (guessed - margin.max()) / (margin.sum() - margin.max()))


def most_cells(items: Items) -> int:
    """The largest table that is tested. One with many cells for each row is too sparse, and slow to fit."""
    return int(np.clip(CELLS_PER_ROW * items.n, 10_000, MOST_CELLS))


def collapse(cells: Cells) -> Collapsed:
    """Count and fit each different set of attributes once."""
    items, count, strata = cells.items, len(cells), cells.items.strata.size
    sides = np.take_along_axis(cells.sides, np.argsort(items.attribute[cells.sides], axis=2), axis=2)
    owners = items.attribute[sides]
    sizes = np.append(items.sizes, 1)[owners]
    lengths = sizes.prod(axis=2, dtype=float)
    pooled = np.array([*(column.pooled for column in items.columns), False])[owners].any(axis=(1, 2))
    usable = np.flatnonzero((lengths.prod(axis=1) * strata <= most_cells(items)) & ~pooled)

    # Whatever the roles, a table's axes run from short to long, and tables of one shape are neighbours.
    order = np.argsort(lengths * len(items.columns) + owners[:, :, -1], axis=1)[usable]
    keys = np.concatenate([lengths[usable, :, None], owners[usable] + 1], axis=2).astype(np.int32)
    keys = (
        np.take_along_axis(keys, order[:, :, None], axis=1).transpose(0, 2, 1).reshape(len(usable), 3 * keys.shape[2])
    )
    different, table_of = distinct(keys)
    sets = different[:, 3:].reshape(len(different), sides.shape[2], 3).transpose(0, 2, 1) - 1
    by_table = np.argsort(table_of, kind="stable")
    rows, table_of, axes = usable[by_table], table_of[by_table], np.argsort(order, axis=1)[by_table]

    observed, fitted, sums = (
        np.zeros((count, strata, 8)),
        np.full((count, strata, 8), np.nan),
        np.zeros((count, 2, TERMS)),
    )
    predictable = np.zeros(count)
    tabulate = Tabulator(items, np.bincount(sets[sets >= 0], minlength=len(items.columns)))

    def work(at: slice) -> None:
        own = slice(*np.searchsorted(table_of, [at.start, at.stop]))
        tables, mine, places = tabulate(sets[at]), rows[own], table_of[own] - at.start
        out = np.zeros((len(mine), strata, 8)), np.zeros((len(mine), strata, 8)), np.zeros((len(mine), 2, TERMS))
        _collapse(tables, fit(tables), places, axes[own], sizes[mine], items.span[sides[mine]], out)
        _predictable(tables, shares := np.zeros(len(tables.shapes)))
        observed[mine], fitted[mine], sums[mine], predictable[mine] = *out, shares[places]

    largest = int(different[:, :3].prod(axis=1).max(initial=1)) * strata
    in_slices(work, len(sets), int(np.clip(2 * MOST_CELLS // largest, 1, TABLES_PER_TASK)))
    return Collapsed(observed, fitted, Pooled.of_sums(sums[:, 1]), Pooled.of_sums(sums[:, 0]), predictable)
