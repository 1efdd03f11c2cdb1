"""Mantel–Haenszel estimates and tests over 2 × 2 tables, for many findings at once.

statsmodels' `StratifiedTable` gives the same numbers, one finding at a time.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr

from stulong.compiling import kernel
from stulong.core.measures import RuleCounts, ratio
from stulong.evidence.exact import conditional_deviance

TERMS = 7
FAR_TAIL = np.log(0.01)
SPARSE = 1000  # a variance below which the far tail may not be normal


@kernel
def add_stratum(sums: np.ndarray, both: float, only_a: float, only_b: float, neither: float) -> None:
    """Add one table's terms. One in which A or B does not vary holds no information."""
    n, alike, unlike = both + only_a + only_b + neither, both * neither, only_a * only_b
    if alike + unlike > 0:
        share = (both + neither) / n
        sums[0] += alike / n
        sums[1] += unlike / n
        sums[2] += share * alike / n
        sums[3] += (share * unlike + (1 - share) * alike) / n
        sums[4] += (1 - share) * unlike / n
        sums[5] += (alike - unlike) / n
        sums[6] += (both + only_a) * (only_b + neither) * (both + only_b) * (only_a + neither) / (n * n * max(n - 1, 1))


@kernel
def _add_all(cells: np.ndarray, sums: np.ndarray) -> None:
    for i in range(cells.shape[1]):
        for s in range(cells.shape[2]):
            add_stratum(sums[i], cells[0, i, s], cells[1, i, s], cells[2, i, s], cells[3, i, s])


class Pooled(NamedTuple):
    """The common odds ratio, the standard error of its log, and the excess of A ∧ B over chance with its variance."""

    odds_ratio: np.ndarray
    error: np.ndarray
    excess: np.ndarray
    variance: np.ndarray

    @classmethod
    def of_sums(cls, sums: np.ndarray) -> Self:
        """The error is that of Robins, Breslow and Greenland."""
        alike, unlike, first, mixed, second, excess, variance = sums.T
        spread = ratio(first, alike**2) + ratio(mixed, alike * unlike) + ratio(second, unlike**2)
        return cls(ratio(alike, unlike), np.sqrt(spread / 2), excess, variance)

    @classmethod
    def of(cls, counts: RuleCounts) -> Self:
        """From counts by finding and stratum."""
        sums = np.zeros((len(counts.n), TERMS))
        _add_all(np.array(counts.cells(), float), sums)
        return cls.of_sums(sums)

    @property
    def z(self) -> np.ndarray:
        """The excess in standard errors; 0 where the strata hold no information."""
        return np.nan_to_num(ratio(self.excess, np.sqrt(self.variance)))

    def log_p(self, sign: int | np.ndarray, continuity: float = 0.5) -> np.ndarray:
        """The Cochran–Mantel–Haenszel test that the odds ratio is below 1 (`sign` 1) or above it (−1)."""
        z = ratio(sign * self.excess + continuity, np.sqrt(self.variance))
        return np.where(self.variance > 0, log_ndtr(z), np.nan)


def log_p_for_a_search(counts: RuleCounts, sign: int) -> np.ndarray:
    """The Cochran–Mantel–Haenszel p-value, or the conditional likelihood ratio's where that is larger.

    A search lives in the far tail, where the first alone is much too small for rare values.
    """
    pooled = Pooled.of(counts)
    log_p = np.nan_to_num(pooled.log_p(sign))
    rows = np.flatnonzero((log_p < FAR_TAIL) & (pooled.variance < SPARSE))
    inside = np.stack(counts.take(rows).cells()[::-1], axis=-1).astype(float)
    cells = np.concatenate(
        [np.full_like(inside, 1e15), inside], axis=-1
    )  # against an endless table with no association
    deviance = [conditional_deviance(own, np.zeros(len(own))) for own in cells]
    log_p[rows] = np.maximum(log_p[rows], log_ndtr(-np.sqrt(deviance)))
    return log_p
