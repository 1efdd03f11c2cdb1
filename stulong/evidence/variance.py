"""The variance of any smooth function of a finding's cells, by linearisation, and tests and intervals from it.

Under a design it is that of R's survey package, with one addition. A search lives in the far tail, where an estimate
from few clusters is now and then much too small, so it is never taken as less than it would be for independent rows.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr, stdtr

from stulong.compiling import in_slices, kernel
from stulong.core.measures import ratio
from stulong.counting.bitsets import lowest
from stulong.counting.cells import Cells, Room, mark_rows, room_for_rows
from stulong.design import Sample
from stulong.models.fit import critical_value, design_covariance, weights_of
from stulong.thresholds import FEW_PEOPLE, FEW_ROWS

ALL_CELLS = np.ones(8)
# The rows that an estimate can rest on: Z, A and B each false, true or either. As bits, one for each cell.
_DOMAINS = [
    int(np.einsum("z,a,b->zab", *sides).ravel() @ 2 ** np.arange(8))
    for sides in product([(1, 0), (0, 1), (1, 1)], repeat=3)
]
_MEETS = ((np.arange(256)[:, None] & _DOMAINS) > 0).astype(float)


@kernel
def _sum_clusters(
    bits: np.ndarray,
    parts: np.ndarray,
    room: Room,
    design: tuple[np.ndarray, ...],
    sums: np.ndarray,
    out: tuple[np.ndarray, ...],
) -> None:
    """Σ n / (n − 1) Σ (total − mean)² over the strata, for each two cells; powers of the weights; and the cells met.

    The rows are in the order of their clusters.
    A stratum's only cluster is measured from the mean of all, which is 0: R's `survey.lonely.psu = "adjust"`.
    """
    weights, first_rows, first_clusters = design
    of_cluster, of_stratum, running = sums[0], sums[1], sums[2]
    for i in range(len(parts)):
        mark_rows(bits, parts[i], room)
        covariance, of_rows, of_totals, patterns = out[0][i], out[1][i], out[2][i], out[3][i]
        for stratum in range(len(first_clusters) - 1):
            size, met_in_stratum = first_clusters[stratum + 1] - first_clusters[stratum], np.uint64(0)
            factor = size / (size - 1) if size > 1 else 1.0
            for cluster in range(first_clusters[stratum], first_clusters[stratum + 1]):
                met = np.uint64(0)
                for place in range(first_rows[cluster], first_rows[cluster + 1]):
                    cell, weight = room[1][place], weights[place]
                    own = np.uint32(4 * cell + (place & 3))  # neighbours add to sums of their own, and need not wait
                    square = weight * weight
                    of_rows[own] += complex(square, square * square)
                    running[own] += weight
                    met |= np.uint64(1) << cell
                met = left = met & np.uint64(255)
                patterns[met], met_in_stratum = patterns[met] + 1, met_in_stratum | met
                while left:
                    one, left = lowest(left)
                    total, others = 0.0, met & ~left
                    for turn in range(4 * one, 4 * one + 4):
                        total, running[turn] = total + running[turn], 0.0
                    of_cluster[one], of_stratum[one] = total, of_stratum[one] + total
                    of_totals[one, 0] += total**2
                    of_totals[one, 1] += total**4
                    while others:  # each two cells once, in the upper triangle
                        other, others = lowest(others)
                        covariance[other, one] += factor * total * of_cluster[other]
            patterns[met_in_stratum] -= 1
            for one in range(8):
                for other in range(one, 8 if size > 1 else 0):
                    covariance[one, other] -= of_stratum[one] * of_stratum[other] / (size - 1)
                of_stratum[one] = 0.0


class Sampling(NamedTuple):
    """What a design makes of each finding's cells. One pass over the rows then serves all its estimates."""

    covariance: np.ndarray
    powers: np.ndarray  # by cell: the sums of the second and fourth powers of the weights, and of the clusters' totals
    degrees: np.ndarray  # by domain: the clusters that it meets, less the strata

    @classmethod
    def of(cls, cells: Cells) -> Self:
        items, size = cells.items.by_cluster, len(cells)
        clusters, stratum_of = np.asarray(items.sample.clusters), np.asarray(items.sample.stratum_of)
        first_rows = np.searchsorted(clusters, np.arange(len(stratum_of) + 1)).astype(np.uint32)
        first_clusters = np.searchsorted(stratum_of, np.arange(stratum_of.max() + 2))
        design = items.weights, first_rows, first_clusters
        found = cls(np.zeros((size, 8, 8)), np.empty((size, 8, 4)), np.empty((size, len(_DOMAINS)), np.int32))

        def work(at: slice) -> None:
            parts, upper = cells.parts[at], found.covariance[at]
            of_rows, of_totals, patterns = (np.zeros((len(parts), *shape)) for shape in ((16, 4, 2), (8, 2), (256,)))
            out = upper, of_rows.reshape(len(parts), -1).view(complex), of_totals, patterns
            _sum_clusters(items.bits, parts, room_for_rows(items.bits), design, np.zeros((3, 64)), out)
            upper += np.triu(upper, 1).swapaxes(1, 2)
            found.powers[at] = np.concatenate([of_rows[:, :8].sum(axis=2), of_totals], axis=2)
            found.degrees[at] = patterns @ _MEETS

        in_slices(work, size, cells.step)
        return found

    def take(self, rows: np.ndarray | slice, turned: np.ndarray | None = None) -> Self:
        covariance, powers, degrees = (part[rows] for part in self)
        if turned is not None:
            cell, domain = (np.arange(side**3).reshape(side, side, side).swapaxes(1, 2).ravel() for side in (2, 3))
            covariance[turned] = covariance[turned][:, cell][:, :, cell]
            powers[turned], degrees[turned] = powers[turned][:, cell], degrees[turned][:, domain]
        return type(self)(covariance, powers, degrees)


@dataclass(frozen=True)
class Estimate:
    """A value for each finding, and its derivative in the eight cells."""

    value: np.ndarray
    gradient: np.ndarray

    @classmethod
    def total(cls, totals: np.ndarray, cells: np.ndarray) -> Self:
        """The total of some cells, given as a mask."""
        return cls(totals @ cells, np.broadcast_to(cells, totals.shape))

    def __sub__(self, other: Self) -> Self:
        with np.errstate(invalid="ignore"):
            return type(self)(self.value - other.value, self.gradient - other.gradient)

    def __truediv__(self, other: Self) -> Self:
        value = ratio(self.value, other.value)
        with np.errstate(invalid="ignore"):
            return type(self)(value, ratio(self.gradient - value[:, None] * other.gradient, other.value[:, None]))

    def log(self) -> Self:
        with np.errstate(divide="ignore", invalid="ignore"):
            return type(self)(np.log(self.value), self.gradient / self.value[:, None])


def degrees_of_freedom(cells: Cells, domain: np.ndarray = ALL_CELLS) -> np.ndarray:
    """The clusters less the strata among each finding's known rows in some cells: R's `degf(subset(...))`."""
    if not cells.items.sample.design.is_survey:
        return np.full(len(cells), np.inf)
    return cells.once("sampling", Sampling.of).degrees[:, _DOMAINS.index(domain @ 2 ** np.arange(8))]


def standard_error(
    cells: Cells, estimate: Estimate, domain: np.ndarray = ALL_CELLS, totals: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The error of an estimate that rests on some cells, or NaN, and its degrees of freedom.

    `totals` may stand in for those of independent rows. Under a design, a variance that rests on a few weighted rows,
    or on a few of many repeated people, is often too small, so their number by Satterthwaite's rule caps the degrees.
    """
    sample, df = cells.items.sample, degrees_of_freedom(cells, domain)
    gradient = np.where((np.isfinite(estimate.value) & (df > 0))[:, None], estimate.gradient, np.nan)
    squares = gradient**2
    if not sample.design.is_survey:
        return np.sqrt((squares * (cells.totals if totals is None else totals)).sum(axis=1)), df
    covariance, powers, _ = cells.once("sampling", Sampling.of)
    between = np.einsum("ic,icd,id->i", gradient, covariance, gradient)
    error = np.sqrt(np.maximum(between, (squares * powers[:, :, 0]).sum(axis=1)))
    if sample.weights is not None:
        few, second, fourth = FEW_ROWS, powers[:, :, 0], powers[:, :, 1]
    elif sample.design.strata is None and cells.items.df > FEW_PEOPLE:
        few, second, fourth = FEW_PEOPLE, powers[:, :, 2], powers[:, :, 3]
    else:
        return error, df
    in_effect = ratio((squares * second).sum(axis=1) ** 2, (squares**2 * fourth).sum(axis=1))
    return error, np.where(in_effect < few, np.minimum(in_effect, df), df)


def error_from(sample: Sample, influence: np.ndarray) -> float:
    """The error of one estimate, from what each row adds to it."""
    weights = weights_of(sample, len(influence))
    if not sample.design.is_survey:
        return np.sqrt(weights @ influence**2)
    return np.sqrt(max(design_covariance(sample, influence[:, None]).item(), weights**2 @ influence**2))


def log_tail(t: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    """The log of the lower tail of Student's t; 0 where there is no statistic."""
    tail = stdtr(np.minimum(df, 1e15), t)
    with np.errstate(divide="ignore"):
        return np.nan_to_num(np.where(tail == 0, log_ndtr(t), np.log(tail)))  # past a float's range, it still ranks


def log_tails(t: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    """The two-sided p-value's log, for a statistic that is the higher the further from chance."""
    return np.minimum(log_tail(-t, df) + np.log(2), 0)


def ratio_interval(log_value: Any, error: Any, df: Any) -> tuple[np.ndarray, np.ndarray]:
    """The ends of a ratio's 95% interval, from its log and the error of that."""
    with np.errstate(invalid="ignore", over="ignore"):
        width = critical_value(df) * error
        return np.exp(log_value - width), np.exp(log_value + width)


def wilson(share: np.ndarray, size: np.ndarray, z: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval for a share of an effective number of rows; NaN where there are none.

    >>> np.round(wilson(np.array([56 / 149]), np.array([149]), 1.96), 2).ravel().tolist()
    [0.3, 0.46]
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        pull = z * z / size
        centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull * pull / 4)
        return np.clip((centre - half) / (1 + pull), 0, share), np.clip((centre + half) / (1 + pull), share, 1)


def effective_size(share: np.ndarray, error: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The number of independent rows that would give a share its error. At 0 or 1, the rows that it has."""
    return np.where((share > 0) & (share < 1), ratio(share * (1 - share), error**2), size)
