"""The test of whether a rule itself changes inside the probe.

The full table of a finding's attributes is fitted with no three-way term, and then collapsed to 2 × 2 × 2. This order
keeps the pooling of an attribute's other values from passing for a change. The observed and the fitted table
have the same two-way margins, so they differ by one number. The fitted table's ratio of odds ratios, ψ, is what pooling
alone produces, and the change is the observed ratio over ψ.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr

from stulong.compiling import in_slices, kernel
from stulong.core.measures import ratio
from stulong.counting.cells import Cells
from stulong.counting.itemsets import distinct, widen
from stulong.counting.tables import Tabulator, batches, most_cells
from stulong.evidence import association
from stulong.evidence.exact import SIGNS, log_ratio, log_zelen
from stulong.evidence.loglinear import CLOSE, fit
from stulong.evidence.variance import Estimate, degrees_of_freedom, log_tails, standard_error

LEAST_FITTED = 0.5  # in each collapsed cell, or the split cannot be tested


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
