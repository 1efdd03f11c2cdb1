"""The test of whether a rule itself changes inside the probe.

The full table of a finding's attributes gets a log-linear model with no three-way term, by iterative proportional
fitting, and is then collapsed to 2 × 2 × 2. This order keeps the pooling of an attribute's other values from passing
for a change. The observed and the fitted table have the same two-way margins, so they differ by one number. The fitted
table's ratio of odds ratios, ψ, is what pooling alone produces, and the change is the observed ratio over ψ.
"""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr

from stulong.compiling import in_slices, kernel
from stulong.core.measures import ratio
from stulong.counting.cells import Cells
from stulong.counting.items import distinct, widen
from stulong.counting.tables import Tabulator, batches, most_cells
from stulong.evidence import association
from stulong.evidence.exact import SIGNS, log_ratio, log_zelen
from stulong.evidence.variance import Estimate, degrees_of_freedom, log_tails, standard_error
from stulong.thresholds import LEAST_FITTED, UNSETTLED

FIRST_SWEEPS, MOST_SWEEPS = 8, 4096
MOST_WORK = 5_000_000  # sweeps times cells, for a large table


class Precision(NamedTuple):
    """When a fit ends. Some cells only creep towards 0, so after some sweeps it is enough that they are near."""

    step: float  # by which a sweep moves the margins, in squared standard errors
    distance: float  # that any cell has left to go, in standard errors
    sweeps: int


ROUGH, CLOSE = Precision(3e-5, 0.1, 32), Precision(1e-17, 0.05, 64)


@kernel
def _sweep(
    fitted: np.ndarray, margins: np.ndarray, runs: np.ndarray, most: int, least: float, state: np.ndarray
) -> None:
    """Scale to each margin in turn, whose cells `runs` gives as a range. A lane stops when its step is the `least`."""
    active, step, factor = state[0], state[1], state[2]
    for _ in range(most):
        for margin in range(len(runs)):
            cells, target = range(runs[margin, 0], runs[margin, 1], runs[margin, 2]), margins[margin]
            for cell in cells:
                own = fitted[cell]
                for lane in range(len(own)):
                    factor[lane] = own[lane] + (factor[lane] if cell > runs[margin, 0] else 1e-300)
            for lane in range(len(target)):
                quotient = target[lane] / factor[lane]
                step[lane] += (target[lane] - factor[lane]) * (quotient - 1)
                factor[lane] = quotient if active[lane] > 0 else 1.0
            for cell in cells:
                own = fitted[cell]
                for lane in range(len(own)):
                    own[lane] *= factor[lane]
        left = 0
        for lane in range(len(active)):
            active[lane] = active[lane] if step[lane] > least else 0.0
            step[lane], left = 0.0, left + (active[lane] > 0)
        if not left:
            return


@lru_cache(256)
def _runs(shape: tuple[int, ...]) -> np.ndarray:
    """For each cell of the three two-way margins, the first, the end and the stride of the cells that it sums."""
    cells, runs = np.arange(np.prod(shape)).reshape(shape), []
    for axis in (2, 0, 1):
        first, stride = cells.take(0, axis).ravel(), int(np.prod(shape[axis + 1 :]))
        runs.append(np.column_stack([first, first + stride * shape[axis], np.full(len(first), stride)]))
    return np.concatenate(runs)


def fit(observed: np.ndarray, precision: Precision) -> np.ndarray:
    """The fit of each table in a batch, or NaN where it does not settle.

    A lane stops by itself, so a table's fit does not depend on its neighbours. The slow ones go on alone, for as many
    sweeps again, and what they move by is about what they have left to go.
    """
    lanes, runs = observed.shape[3], _runs(observed.shape[:3])
    margins = np.concatenate([observed.sum(axis).reshape(-1, lanes) for axis in (2, 0, 1)])
    fitted, state = np.ones((observed.size // lanes, lanes)), np.ones((3, lanes))
    _sweep(fitted, margins, runs, FIRST_SWEEPS, precision.step, state)
    slow, sweeps, distance = np.flatnonzero(state[0]), FIRST_SWEEPS, np.zeros(lanes)
    while len(slow) and sweeps < np.clip(MOST_WORK // len(fitted), 32, MOST_SWEEPS):
        before, state = fitted.take(slow, axis=1), np.ones((3, len(slow)))
        _sweep(after := before.copy(), margins.take(slow, axis=1), runs, sweeps, precision.step, state)
        fitted[:, slow], sweeps = after, 2 * sweeps
        distance[slow] = state[0] * np.sqrt(((after - before) ** 2 / (after + 1)).max(axis=0))
        slow = slow[(state[0] > 0) & ((distance[slow] > precision.distance) | (sweeps < precision.sweeps))]
    fitted[:, distance > UNSETTLED] = np.nan
    return fitted.reshape(observed.shape)


class Collapsed(NamedTuple):
    fitted: np.ndarray  # by finding and cell; NaN where there is no fit
    by_level: np.ndarray  # outside and inside the probe, `mantel_haenszel` over the levels of its attribute
    predictable: np.ndarray  # the largest of Goodman and Kruskal's λ for one attribute given the other two


@kernel
def _sum_rule(batch: np.ndarray, lanes: np.ndarray, axes: np.ndarray, members: np.ndarray, out: np.ndarray) -> None:
    """Sum each finding's table by the level of its probe's axis and the cell 2a + b. `axes` are those of A, B and Z."""
    for f in range(len(lanes)):
        for i in range(batch.shape[0]):
            for j in range(batch.shape[1]):
                for k in range(batch.shape[2]):
                    at = (i, j, k)
                    cell = 2 * members[f, 0, at[axes[f, 0]]] + members[f, 1, at[axes[f, 1]]]
                    out[f, at[axes[f, 2]], cell] += batch[i, j, k, lanes[f]]


def _members(sizes: np.ndarray, spans: np.ndarray, length: int) -> np.ndarray:
    """For each side of each finding, whether each level of its axis meets the condition on every attribute there."""
    sizes, first, last = sizes[..., None], spans[..., :1], spans[..., 1:]
    levels = np.arange(length) // (sizes.cumprod(axis=2) // sizes) % sizes
    return np.ascontiguousarray(((first <= levels) & (levels <= last)).all(axis=2))


def _predictable(observed: np.ndarray) -> np.ndarray:
    shares, n = [], observed.sum(axis=(0, 1, 2))
    for axis in range(3):
        levels = observed.swapaxes(0, axis)
        blind, informed = levels.sum(axis=(1, 2)).max(axis=0), levels.max(axis=0).sum(axis=(0, 1))
        shares.append(np.nan_to_num(ratio(informed - blind, n - blind)))
    return np.max(shares, axis=0)


def _tables_of(owners: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, ...]:
    """The different tables, as sets and shapes; each finding's table; and the axes that its A, B and Z are there.

    Whatever the roles, a table's axes run from short to long, and tables of one shape are neighbours.
    """
    order = np.lexsort([owners[:, :, -1], lengths], axis=1)
    shapes, sets = np.take_along_axis(lengths, order, axis=1), np.take_along_axis(owners, order[:, :, None], axis=1)
    different, table_of = distinct(np.hstack([shapes, sets.reshape(len(sets), 3 * sets.shape[2]) + 1]))
    return different[:, 3:].reshape(-1, *sets.shape[1:]) - 1, different[:, :3], table_of, np.argsort(order, axis=1)


def collapse(cells: Cells) -> Collapsed:
    """Count and fit each different set of attributes once."""
    items, count, width = cells.items, len(cells), max(side.shape[1] for side in (cells.a, cells.b, cells.z))
    sides = np.stack([widen(side, width) for side in (cells.a, cells.b, cells.z)], axis=1)
    sides = np.take_along_axis(sides, np.argsort(items.attribute[sides], axis=2), axis=2)
    owners = items.attribute[sides]
    sizes = np.append(items.sizes, 1)[owners]
    pooled = np.array([*(column.pooled for column in items.columns), False])[owners].any(axis=(1, 2))
    usable = np.flatnonzero((sizes.prod(axis=(1, 2), dtype=float) <= most_cells(items)) & ~pooled)
    sets, shapes, table_of, axes = _tables_of(owners[usable], sizes[usable].prod(axis=2))
    tabulate = Tabulator(items, np.bincount(sets[sets >= 0], minlength=len(items.columns)))
    runs, by_table = list(batches(shapes)), np.argsort(table_of)
    starts = np.searchsorted(table_of[by_table], np.arange(len(sets) + 1))
    found = Collapsed(np.full((count, 8), np.nan), np.full((count, 2, 3), np.nan), np.zeros(count))

    def work(at: slice) -> None:
        run = runs[at.start]
        own, observed = by_table[starts[run.start] : starts[run.stop]], tabulate(sets[run])[0]
        rows, lanes, length = usable[own], table_of[own] - run.start, max(observed.shape[:3])
        members, sums = _members(sizes[rows], items.span[sides[rows]], length), np.zeros((2, len(own), length, 4))
        for batch, out in zip((observed, fit(observed, CLOSE)), sums, strict=True):
            _sum_rule(batch, lanes, axes[own], members, out)
        places = np.stack([~members[:, 2], members[:, 2]], axis=1).astype(float)  # the levels outside and inside
        found.fitted[rows] = (places @ sums[1]).reshape(-1, 8)
        found.by_level[rows] = np.stack(association.mantel_haenszel(places[..., None] * sums[0][:, None]), axis=2)
        found.predictable[rows] = _predictable(observed)[lanes]

    in_slices(work, len(runs), 1)
    return found


class Change(NamedTuple):
    """How a rule's odds ratio inside the probe differs from that outside, net of pooling."""

    log_p: np.ndarray  # two-sided
    size: np.ndarray  # the log of the ratio; NaN where it cannot be tested
    error: np.ndarray
    df: np.ndarray
    expected: np.ndarray  # the total of A ∧ B ∧ Z with no change
    odds_inside: np.ndarray  # within the levels of the probe's attribute
    odds_outside: np.ndarray
    log_p_opposite: np.ndarray  # that those two lie on opposite sides of 1
    predictable: np.ndarray
    weakens: np.ndarray  # whether the association is the weaker inside, be it positive or negative
    risks: np.ndarray  # a model's `RISK_COLUMNS`; without one, no columns

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(part[rows] for part in self))


def _log_p(cells: Cells, log_psi: np.ndarray) -> np.ndarray:
    """The two-sided test that the ratio of odds ratios is ψ: Zelen's or, under a design, Wald's."""
    if not cells.items.sample.design.is_survey:
        return log_zelen(cells.totals, log_psi)
    estimate = Estimate(log_ratio(cells.totals) - log_psi, ratio(SIGNS, cells.totals))
    error, df = standard_error(cells, estimate)
    return log_tails(np.abs(estimate.value) / error, df)


def _off_the_edge(observed: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """An empty cell makes the change infinite. It is then taken from a table half a row nearer to the fit."""
    distance = observed[:, 7] - fitted[:, 7]
    nearer = np.minimum(0.5, np.abs(distance) / 2) * np.sign(distance) * (observed == 0).any(axis=1)
    return observed - nearer[:, None] * SIGNS


def change_in(cells: Cells) -> Change:
    """Test each finding as named, by its counts."""
    fitted, by_level, predictable = collapse(cells)
    rows = np.flatnonzero(fitted.min(axis=1) >= LEAST_FITTED)
    log_psi, observed = log_ratio(fitted[rows]), _off_the_edge(cells.totals[rows], fitted[rows])
    log_p, size, error = np.zeros(len(cells)), *np.full((2, len(cells)), np.nan)
    df, tested = degrees_of_freedom(cells), cells.take(rows)
    log_p[rows], size[rows] = _log_p(tested, log_psi), log_ratio(observed) - log_psi
    slopes = SIGNS / observed
    if cells.items.sample.design.is_survey:
        slopes[tested.totals == 0] = np.nan
    error[rows] = standard_error(tested, Estimate(size[rows], slopes), totals=observed)[0]

    odds, excess, variance = by_level.T
    outside, inside = np.nan_to_num(ratio(excess, np.sqrt(variance)))
    opposite = log_ndtr(np.maximum(-np.sign(size) * inside, np.sign(size) * outside))
    weakens = (size < 0) == (inside + outside >= 0)  # the surer side says which way the rule goes
    places = odds[1], odds[0], np.nan_to_num(opposite)
    return Change(log_p, size, error, df, fitted[:, 7], *places, predictable, weakens, np.empty((len(cells), 0)))


def log_p_pooled(cells: Cells) -> np.ndarray:
    """The test that the two crude odds ratios are equal, which pooling alone can fail."""
    return _log_p(cells, np.zeros(len(cells)))


def log_p_reversal(cells: Cells, change: Change) -> np.ndarray:
    """The test that the odds ratios lie on opposite sides of 1, both as pooled and within the probe's levels."""
    out = change.log_p_opposite.copy()
    for sign in (1, -1):
        if len(rows := np.flatnonzero((sign * change.size < 0) & (out < 0))):
            claims = (association.inside, sign), (association.outside, -sign)
            out[rows] = np.maximum(out[rows], association.log_p(cells.take(rows), *claims))
    return out
