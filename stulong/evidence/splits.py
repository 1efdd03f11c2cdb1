"""Each table's least p over its splits.

A split cuts an attribute in two: one value against the rest or, on a scale, at a cut point. Running sums give every
collapsed table in a few steps. An approximate statistic that errs on the high side screens them, lane by lane, and only
those that could matter get the exact test.
"""

import math

import numpy as np

from stulong.compiling import kernel
from stulong.counting.tables import Tables
from stulong.evidence.change import EMPTY, LEAST_FITTED, log_p_exact, shift
from stulong.evidence.exact import log_normal_tails
from stulong.evidence.loglinear import ROUGH, Shape, fit_lanes, move, next_batch

ROWS_MORE, TIMES_MORE = 0.25, 1.15  # the screen's margins, on the difference from the fit and on the statistic


@kernel(fastmath=True)
def _any(flags: np.ndarray) -> bool:
    total = 0.0
    for lane in range(len(flags)):
        total += flags[lane]
    return total > 0


@kernel
def _accumulate(table: np.ndarray, shape: Shape, joins: np.ndarray) -> None:
    """Turn each level into its split's upper side, and the spare last level of each axis into the total."""
    strides, lanes = (shape[1] * shape[2], shape[2], 1), table.shape[1]
    for axis in range(3):
        first, second, stride, last = (axis + 1) % 3, (axis + 2) % 3, strides[axis], shape[axis] - 1
        for level in range(last - 1, -1, -1):
            joined = _any(joins[axis, level])
            for p in range(shape[first] - (first > axis)):
                for q in range(shape[second] - (second > axis)):
                    base = p * strides[first] + q * strides[second]
                    cell, total = np.uint64(base + level * stride), np.uint64(base + last * stride)
                    for lane in range(lanes):
                        table[total, lane] += table[cell, lane]
                    if joined:
                        for lane in range(lanes):
                            table[cell, lane] += joins[axis, level, lane] * table[cell + np.uint64(stride), lane]


@kernel
def _usable(
    table: np.ndarray, shape: Shape, sets: np.ndarray, joins: np.ndarray, scales: np.ndarray, open_levels: np.ndarray
) -> np.ndarray:
    """Whether each level of each axis starts a split that may be used and that no other repeats."""
    strides, lanes = (shape[1] * shape[2], shape[2], 1), table.shape[1]
    usable, everyone = np.zeros(joins.shape), len(table) - 1
    for axis in range(3):
        last = shape[axis] - 1
        for lane in range(lanes):
            attribute, seen, kept, latest = sets[lane, axis], 0, 0, 0
            for level in range(last):
                cell = everyone - (last - level) * strides[axis]
                if table[cell, lane] > joins[axis, level, lane] * table[cell + strides[axis], lane]:
                    if open_levels[attribute, level] and (seen or level >= scales[attribute]):
                        usable[axis, level, lane], kept = 1, kept + 1
                        if kept == 1:
                            latest = level
                    seen += 1
            if seen == 2 and kept == 2:  # each is the other's mirror image
                usable[axis, latest, lane] = 0
    return usable


@kernel
def _corners(shape: Shape, i: int, j: int, k: int) -> tuple[int, ...]:
    """Where the running sums of a split are: n, b, a, ab, z, bz, az and abz, with the three axes as A, B and Z."""
    a, b, z = (shape[0] - 1 - i) * shape[1] * shape[2], (shape[1] - 1 - j) * shape[2], shape[2] - 1 - k
    n = shape[0] * shape[1] * shape[2] - 1
    return n, n - b, n - a, n - a - b, n - z, n - b - z, n - a - z, n - a - b - z


@kernel(forceinline=True)
def _eight(table: np.ndarray, at: tuple[int, ...], lane: int) -> tuple[float, ...]:
    """A split's cells, in the order 4z + 2a + b."""
    abz, ab = table[at[7], lane], table[at[3], lane] - table[at[7], lane]
    az, bz = table[at[6], lane] - abz, table[at[5], lane] - abz
    a, b = table[at[2], lane] - table[at[6], lane] - ab, table[at[1], lane] - table[at[5], lane] - ab
    z = table[at[4], lane] - table[at[6], lane] - bz
    return table[at[0], lane] - table[at[4], lane] - a - b - ab, b, a, ab, z, bz, az, abz


@kernel(forceinline=True)
def _term(x: float, y: float, moved: float) -> float:
    """Two cells' part in the deviance, over the square of what they move by, in Padé's approximation."""
    below_x, below_y = x * (x + moved / 2), y * (y + moved / 2)
    return ((x + moved / 6) * below_y + (y + moved / 6) * below_x) / (below_x * below_y)


@kernel
def _screen(observed: np.ndarray, fitted: np.ndarray, shape: Shape, usable: np.ndarray) -> tuple[np.ndarray, ...]:
    """About the deviance of each split, or −1 where it cannot be tested; the highest; and how many can be."""
    lanes = observed.shape[1]
    scores, top, tested = np.full(observed.shape, -1.0), np.full(lanes, -1.0), np.zeros(lanes)
    row, used = np.empty(lanes), np.zeros(usable.shape[:2], np.bool_)
    for axis in range(3):
        for level in range(shape[axis] - 1):
            used[axis, level] = _any(usable[axis, level])
    for i in range(shape[0] - 1):
        for j in range(shape[1] - 1):
            for k in range(shape[2] - 1):
                if not (used[0, i] and used[1, j] and used[2, k]):
                    continue
                at = _corners(shape, i, j, k)
                for lane in range(lanes):
                    f = _eight(fitted, at, lane)
                    moved = observed[at[7], lane] - f[7]
                    moved += math.copysign(ROWS_MORE, moved)
                    terms = _term(f[7], f[4], moved) + _term(f[2], f[1], moved)
                    terms += _term(f[6], f[5], -moved) + _term(f[3], f[0], -moved)
                    least = min(min(min(f[0], f[1]), min(f[2], f[3])), min(min(f[4], f[5]), min(f[6], f[7])))
                    row[lane] = TIMES_MORE * moved * moved * abs(terms) if least >= LEAST_FITTED else -1.0
                for lane in range(lanes):
                    row[lane] = row[lane] if usable[0, i, lane] * usable[1, j, lane] * usable[2, k, lane] > 0 else -1.0
                for lane in range(lanes):
                    scores[at[7], lane] = row[lane]
                    top[lane], tested[lane] = max(top[lane], row[lane]), tested[lane] + (row[lane] >= 0)
    return scores, top, tested


@kernel
def _log_p(sums: np.ndarray, at: tuple[int, ...], lane: int, needed: float, cells: np.ndarray) -> float:
    """One split's p-value, or 0 if it cannot be below `needed`. Under a design, it is that of the variance's floor."""
    survey, strata = len(sums) == 3, sums.shape[1]
    moved = variance = 0.0
    for s in range(strata):
        for kind in range(len(sums)):
            for c, value in enumerate(_eight(sums[kind, s], at, lane)):
                cells[kind, s, c] = value
        spread, weight = 0.0, math.inf if survey else 1.0
        for c in range(8):
            spread += 1 / max(cells[1, s, c], EMPTY)
            if survey and cells[0, s, c] > 0:
                weight = min(weight, cells[2, s, c] / cells[0, s, c])
        if spread < 1 / EMPTY:
            moved, variance = moved + cells[0, s, 7] - cells[1, s, 7], variance + weight / spread
    if not variance > 0 or log_normal_tails(2 * (abs(moved) + ROWS_MORE) ** 2 / variance) > needed:  # twice Pearson's
        return 0.0
    if not survey:
        return log_p_exact(cells[0], cells[1])
    theta, _, _, edge = shift(cells[0], cells[1], cells[3])
    floor = 0.0
    for s in range(strata):
        for c in range(8):
            floor += cells[3, s, c] ** 2 * cells[2, s, c]
    return 0.0 if edge else log_normal_tails(theta * theta / floor)


@kernel
def _over_strata(sums: np.ndarray) -> np.ndarray:
    if len(sums) == 1:
        return sums[0]
    pooled = np.zeros(sums[0].shape)
    for s in range(len(sums)):
        for cell in range(len(pooled)):
            for lane in range(pooled.shape[1]):
                pooled[cell, lane] += sums[s, cell, lane]
    return pooled


@kernel
def best_splits(
    tables: Tables, sets: np.ndarray, scales: np.ndarray, open_levels: np.ndarray, log_alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each table, the log of its least p times its number of testable splits; then its levels and that number.

    A table whose p would be above alpha gets NaN, unless alpha is 1. The fit is rough, so p is not yet final.
    """
    log_p, found = np.full(len(sets), np.nan), np.zeros((len(sets), 4), np.int32)
    kinds, strata, first = 3 if len(tables.squares) else 2, tables.strata, 0
    screens, cells = kinds == 2 and strata == 1, np.zeros((4, strata, 8))
    while first < len(sets):
        lanes, inner = next_batch(tables.shapes, first, strata)
        shape, own = (inner[0] + 1, inner[1] + 1, inner[2] + 1), sets[first : first + lanes]
        joins = np.zeros((3, max(shape), lanes))  # whether a level's upper side takes in the next level
        for lane in range(lanes):
            for axis in range(3):
                for level in range(scales[own[lane, axis]] - 1):
                    joins[axis, level, lane] = 1
        sums = np.zeros((kinds, strata, shape[0] * shape[1] * shape[2], lanes))  # observed, fitted and squared weights
        for s in range(strata):
            move(tables.totals, tables, first, s, shape, sums[0, s], False)
            fit_lanes(sums[0, s], inner, shape, ROUGH, sums[1, s])
            if kinds == 3:
                move(tables.squares, tables, first, s, shape, sums[2, s], False)
            for kind in range(kinds):
                _accumulate(sums[kind, s], shape, joins)
        observed, fitted = _over_strata(sums[0]), _over_strata(sums[1])
        scores, top, tested = _screen(
            observed, fitted, shape, _usable(observed, shape, own, joins, scales, open_levels)
        )
        for lane in range(lanes):
            if not tested[lane]:
                continue
            needed = log_alpha - math.log(tested[lane]) if log_alpha < 0 else 1.0
            if screens and log_normal_tails(top[lane]) > needed:
                continue
            for turn in range(2):  # the screen's favourite first, which rules out most of the others
                for cell in range(len(scores)):
                    score = scores[cell, lane]
                    if score < 0 or (score == top[lane]) == turn or (screens and log_normal_tails(score) > needed):
                        continue
                    i, j, k = cell // (shape[1] * shape[2]), cell // shape[2] % shape[1], cell % shape[2]
                    p = _log_p(sums, _corners(shape, i, j, k), lane, needed, cells)
                    if p < needed:
                        needed, log_p[first + lane] = p, min(p + math.log(tested[lane]), 0)
                        best = found[first + lane]
                        best[0], best[1], best[2], best[3] = i, j, k, tested[lane]
        first += lanes
    return log_p, found
