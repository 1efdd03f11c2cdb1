"""Exact tests on 2 × 2 and 2 × 2 × 2 tables, as natural logarithms so that tiny p-values still rank.

SciPy's `hypergeom.cdf` gives the same numbers, but is too slow for a million tables of large counts.
"""

import math

import numpy as np
from scipy.special import log_ndtr

from stulong.compiling import in_slices, inner, kernel
from stulong.core.measures import RuleCounts

STEP = 4096  # tables for one thread at a time
SIGNS = np.array([-1.0, 1, 1, -1, 1, -1, -1, 1])  # of cell 4z + 2a + b, in the log ratio of odds ratios
LARGE = 1e6  # with every cell above this, the normal distribution serves
_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(4096)])


@inner
def _beyond(falling: tuple[float, ...], rising: tuple[float, ...], odds: float, most: float) -> float:
    """The total probability of the tables beyond this one, relative to its own; or, past `most`, part of it.

    With the margins fixed, each step takes one from every falling cell and adds one to every rising cell. A table's
    probability is proportional to oddsˢᵗᵉᵖˢ / ∏ cell!, so each term follows from the last. The terms have one peak.
    """
    total, term, step = 0.0, 1.0, 0.0
    while term > total * 1e-13 and total <= most:
        top, bottom, step = odds, 1.0, step + 1
        for k in range(len(falling)):
            top *= falling[k] - step + 1
            bottom *= rising[k] + step
        term *= top / bottom
        total += term
    return total


@inner
def _log_factorial(k: float) -> float:
    if k < len(_LOG_FACTORIALS):
        return _LOG_FACTORIALS[np.int64(k)]
    return (k + 0.5) * math.log(k) - k + 0.5 * math.log(2 * math.pi) + 1 / (12 * k)  # Stirling, exact to a float here


@kernel
def _fisher(cells: np.ndarray, enough: float, out: np.ndarray) -> None:
    """Raise each entry of `out` to the log of the lower tail, if that is higher."""
    for i in range(len(out)):
        w, x, y, z = cells[0, i], cells[1, i], cells[2, i], cells[3, i]
        if x == 0 or y == 0 or out[i] > enough:  # the first cell could not be larger, or the claim has failed
            out[i] = 0.0
            continue
        here = 0.0
        for margin in (w + x, y + z, w + y, x + z):
            here += _log_factorial(margin)
        for cell in (w, x, y, z, w + x + y + z):
            here -= _log_factorial(cell)
        if w * z > x * y:  # sum the tail that leads away from the peak
            out[i] = max(out[i], math.log1p(-math.exp(here) * _beyond((x, y), (w, z), 1.0, math.inf)))
            continue
        # The terms fall faster than a geometric series, whose sum is 1 + most, and log(1 + most) ≤ most.
        most = w * z / ((x + 1) * (y + 1) - w * z)
        if here + most > out[i]:
            beyond = _beyond((w, z), (x, y), 1.0, math.exp(enough - here))
            out[i] = max(out[i], min(0.0, here + math.log(1 + beyond)))


@kernel
def _zelen(cells: np.ndarray, psi: np.ndarray, below: np.ndarray, above: np.ndarray) -> None:
    for i in range(len(cells)):
        c = cells[i]
        plus, minus = (c[7], c[4], c[2], c[1]), (c[6], c[5], c[3], c[0])
        below[i], above[i] = _beyond(plus, minus, 1 / psi[i], math.inf), _beyond(minus, plus, psi[i], math.inf)


def log_ratio(cells: np.ndarray) -> np.ndarray:
    """The log of the odds ratio inside over that outside, from rows of eight cells."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(cells) @ SIGNS


def log_zelen(cells: np.ndarray, log_psi: np.ndarray) -> np.ndarray:
    """The two-sided mid-p of Zelen's test that the ratio of odds ratios is ψ."""
    rows = np.flatnonzero((cells < LARGE).any(axis=1))
    own, psi, (below, above) = cells[rows], np.exp(log_psi[rows]), np.empty((2, len(rows)))
    in_slices(lambda at: _zelen(own[at], psi[at], below[at], above[at]), len(rows), STEP // 4)
    log_p = np.zeros(len(cells))
    log_p[rows] = np.minimum(np.log1p(2 * np.minimum(below, above)) - np.log1p(below + above), 0)
    beyond = np.isinf(log_p) | (cells >= LARGE).all(axis=1)  # the reach of the sums
    filled = cells[beyond] + 0.5
    z = (log_ratio(filled) - log_psi[beyond]) / np.sqrt((1 / filled).sum(axis=1))
    log_p[beyond] = np.minimum(log_ndtr(-np.abs(z)) + np.log(2), np.maximum(log_p[beyond], -700))
    return log_p


def _cells(sign: int, counts: RuleCounts) -> np.ndarray:
    """A row for each cell of the tables. Swapping B with not-B turns an upper tail into a lower one."""
    cells = counts.cells()
    return np.array([cells[k] for k in ((0, 1, 2, 3) if sign > 0 else (1, 0, 3, 2))], float)


def log_fisher(*tests: tuple[RuleCounts, int], enough: float = np.inf) -> np.ndarray:
    """Fisher's test that A and B meet less often than chance would have it (sign 1) or more often (−1).

    Given several (counts, sign), it returns the largest, which tests that all of them hold. A log p above `enough`
    may be wrong, but stays above it.

    >>> np.exp(log_fisher((RuleCounts(*np.array([[4], [2], [2], [0]])), 1))).round(4).tolist()  # 1 in 6
    [0.1667]
    """
    out = np.full(len(tests[0][0].n), -np.inf)

    def work(part: slice) -> None:
        for counts, sign in tests:
            _fisher(_cells(sign, counts.take(part)), float(enough), out[part])

    in_slices(work, len(out), STEP)
    return out
