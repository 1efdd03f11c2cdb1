"""The variance of any smooth function of a finding's cells, by linearisation, and tests and intervals from it.

Under a design it is that of R's survey package, with one addition. A search lives in the far tail, where an estimate
from few clusters is now and then much too small, so it is never taken as less than it would be for independent rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtri, stdtr, stdtrit

from stulong.compiling import in_slices, kernel
from stulong.core.measures import ratio
from stulong.counting.cells import LEFT_OUT, Cells, cell_of_each_row

FEW_ROWS, FEW_PEOPLE = 100, 200


@kernel
def between_clusters(totals: np.ndarray, stratum_of: np.ndarray) -> float:
    """Σ n / (n − 1) Σ (total − mean)² over the strata.

    A stratum's only cluster is measured from the mean of all, which is 0: R's `survey.lonely.psu = "adjust"`.
    """
    variance, start = 0.0, 0
    while start < len(totals):
        end, total, squares = start, 0.0, 0.0
        while end < len(totals) and stratum_of[end] == stratum_of[start]:
            total, squares, end = total + totals[end], squares + totals[end] ** 2, end + 1
        n, start = end - start, end
        variance += squares if n == 1 else (n * squares - total * total) / (n - 1)
    return variance


@kernel
def _by_design(
    bits: np.ndarray,
    sides: np.ndarray,
    among: np.ndarray,
    strata: np.ndarray,
    design: tuple[np.ndarray, np.ndarray, np.ndarray],
    gradients: np.ndarray,
    of_people: bool,
    out: np.ndarray,
) -> None:
    """Fill each finding's variance, and the number of rows, or of people, that it rests on in effect."""
    weights, clusters, stratum_of = design
    slopes = np.zeros((gradients.shape[1] + 1) * 2 * LEFT_OUT)  # 0 for a row that is left out or has no stratum
    for i in range(len(sides)):
        cells = cell_of_each_row(bits, sides[i], among[i])
        for stratum in range(gradients.shape[1]):
            for cell in range(8):
                slopes[16 * (stratum + 1) + cell] = gradients[i, stratum, cell]
        totals, floor, fourth = np.zeros(len(stratum_of)), 0.0, 0.0
        for row in range(len(strata)):
            influence = weights[row] * slopes[np.uint64(16 * (strata[row] + 1) + cells[row])]
            totals[np.uint64(clusters[row])] += influence
            floor, fourth = floor + influence**2, fourth + influence**4
        out[i, 0], squares = max(between_clusters(totals, stratum_of), floor), floor
        if of_people:
            squares = fourth = 0.0
            for total in totals:
                squares, fourth = squares + total**2, fourth + total**4
        out[i, 1] = squares * squares / fourth


@dataclass(frozen=True)
class Estimate:
    """A value for each finding, and its derivative in each stratum's eight cells."""

    value: np.ndarray
    gradient: np.ndarray

    def __sub__(self, other: Self) -> Self:
        with np.errstate(invalid="ignore"):
            return type(self)(self.value - other.value, self.gradient - other.gradient)

    def __truediv__(self, other: Self) -> Self:
        value = ratio(self.value, other.value)
        with np.errstate(invalid="ignore"):
            gradient = ratio(self.gradient - value[:, None, None] * other.gradient, other.value[:, None, None])
        return type(self)(value, gradient)

    def log(self) -> Self:
        with np.errstate(divide="ignore", invalid="ignore"):
            return type(self)(np.log(self.value), self.gradient / self.value[:, None, None])


def total(totals: np.ndarray, cells: np.ndarray) -> Estimate:
    """The total of some cells, given as a mask, over the strata."""
    flat = totals.reshape(*totals.shape[:2], 8)
    return Estimate((flat @ cells).sum(axis=1), np.broadcast_to(cells, flat.shape))


def pooled_product(totals: np.ndarray, first: np.ndarray, second: np.ndarray, whole: np.ndarray) -> Estimate:
    """Σ x·y / n over the strata, of which every Mantel–Haenszel estimate is made. Each is a mask of cells."""
    flat = totals.reshape(*totals.shape[:2], 8)
    x, y, n = ((flat @ mask)[..., None] for mask in (first, second, whole))
    n = np.where(n > 0, n, 1)
    return Estimate((x * y / n).sum(axis=(1, 2)), (first * y + second * x - whole * (x * y / n)) / n)


def spread_of(cells: Cells, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Under a design, the standard error and its test's degrees of freedom; NaN where the estimate is not finite.

    A variance that rests on a few weighted rows, or on a few of many repeated people, is often too small. Where they
    are few in effect, by Satterthwaite's rule, their number caps the degrees of freedom.
    """
    items, usable, out = cells.items, np.flatnonzero(np.isfinite(estimate.value)), np.full((len(cells), 2), np.nan)
    sides, among, gradients = cells.sides[usable], cells.among[usable], np.ascontiguousarray(estimate.gradient[usable])
    design, found = (items.weights, items.sample.clusters, items.sample.stratum_of), np.empty((len(usable), 2))

    weighted = items.sample.weights is not None
    of_people = not weighted and items.sample.design.strata is None and items.df > FEW_PEOPLE

    def work(at: slice) -> None:
        _by_design(items.bits, sides[at], among[at], items.strata.codes, design, gradients[at], of_people, found[at])

    in_slices(work, len(usable), cells.step)
    out[usable] = found
    few = out[:, 1] < (FEW_PEOPLE if of_people else FEW_ROWS if weighted else 0)
    return np.sqrt(out[:, 0]), np.where(few, np.minimum(out[:, 1], items.df), items.df)


def error_of(cells: Cells, estimate: Estimate, totals: np.ndarray | None = None) -> np.ndarray:
    """The standard error; NaN where the estimate is not finite. `totals` may stand in for those of independent rows."""
    if cells.items.sample.design.is_survey:
        return spread_of(cells, estimate)[0]
    gradient = np.where(np.isfinite(estimate.value)[:, None, None], estimate.gradient, np.nan)
    counts = (cells.totals if totals is None else totals).reshape(gradient.shape)
    return np.sqrt(np.einsum("isc,isc,isc->i", gradient, gradient, counts))


def log_tail(t: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    """The log of the lower tail of Student's t; 0 where there is no statistic."""
    tail = stdtr(np.minimum(df, 1e15), t)
    with np.errstate(divide="ignore"):
        return np.nan_to_num(np.where(tail > 0, np.log(tail), log_ndtr(t)))  # past a float's range, it still ranks


def log_tails(t: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    """The two-sided p-value's log, for a statistic that is the higher the further from chance."""
    return np.minimum(log_tail(-t, df) + np.log(2), 0)


def reach(df: float | np.ndarray, level: float = 0.95) -> np.ndarray:
    """How many standard errors an interval reaches to each side."""
    return np.where(np.isfinite(df), stdtrit(np.minimum(df, 1e9), (1 + level) / 2), ndtri((1 + level) / 2))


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
