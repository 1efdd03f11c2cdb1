"""Exact tests on 2 × 2 and 2 × 2 × 2 tables, as natural logarithms so that tiny p-values still rank.

SciPy's `hypergeom.cdf` gives the same numbers, but is too slow for a million tables of large counts.
"""

import math

import numpy as np

from stulong.compiling import in_slices, kernel
from stulong.core.measures import RuleCounts

STEP = 4096  # tables for one thread at a time
SIGNS = np.array([-1.0, 1, 1, -1, 1, -1, -1, 1])  # of cell 4z + 2a + b, in the log ratio of odds ratios
LARGE = 1e6  # with every cell above this, the normal distribution serves
_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(4096)])


@kernel
def _beyond(falling: tuple[float, ...], rising: tuple[float, ...], odds: float) -> tuple[float, float, float]:
    """The total probability of the tables beyond this one, relative to its own; infinite past a float's range.

    With the margins fixed, each step takes one from every falling cell and adds one to every rising cell. A table's
    probability is proportional to oddsˢᵗᵉᵖˢ / ∏ cell!, so each term follows from the last. The terms have a single
    peak. The same total follows with each term multiplied by its steps, and by their square.
    """
    total, first, second, term = 0.0, 0.0, 0.0, 1.0
    for step in range(int(min(falling))):
        top, bottom = odds, 1.0
        for cell in falling:
            top *= cell - step
        for cell in rising:
            bottom *= cell + step + 1
        term *= top / bottom
        total, first, second = total + term, first + term * (step + 1), second + term * (step + 1) ** 2
        if term <= total * 1e-13:
            break
    return total, first, second


@kernel
def _log_factorial(k: float) -> float:
    if k < len(_LOG_FACTORIALS):
        return _LOG_FACTORIALS[int(k)]
    return (k + 0.5) * math.log(k) - k + 0.5 * math.log(2 * math.pi) + 1 / (12 * k)  # Stirling, exact to a float here


@kernel
def _fisher(cells: np.ndarray, out: np.ndarray) -> None:
    """Raise each entry of `out` to the log of the lower tail, if that is higher."""
    for i in range(len(out)):
        w, x, y, z = cells[0, i], cells[1, i], cells[2, i], cells[3, i]
        if x == 0 or y == 0:  # the first cell could not be larger
            out[i] = 0.0
            continue
        here = 0.0
        for margin in (w + x, y + z, w + y, x + z):
            here += _log_factorial(margin)
        for cell in (w, x, y, z, w + x + y + z):
            here -= _log_factorial(cell)
        if w * z > x * y:  # sum the tail that leads away from the peak
            out[i] = max(out[i], math.log1p(-math.exp(here) * _beyond((x, y), (w, z), 1.0)[0]))
            continue
        # The terms fall faster than a geometric series, whose sum is 1 + most, and log(1 + most) ≤ most.
        most = w * z / ((x + 1) * (y + 1) - w * z)
        if here + most > out[i]:
            out[i] = max(out[i], min(0.0, here + math.log(1 + _beyond((w, z), (x, y), 1.0)[0])))


@kernel
def log_normal_tails(square: float) -> float:
    """The two-sided p-value of a squared z."""
    if square < 1200:
        return math.log(math.erfc(math.sqrt(max(square, 0) / 2)))
    return -square / 2 - math.log(math.pi * square / 2) / 2


@kernel
def log_ratio(cells: np.ndarray) -> float:
    """The log of the odds ratio inside over that outside."""
    return math.log((cells[7] / cells[6]) * (cells[4] / cells[5]) * (cells[2] / cells[3]) * (cells[1] / cells[0]))


@kernel
def _both_ways(c: np.ndarray, log_psi: float) -> tuple[tuple[float, float, float], tuple[float, float, float]]:
    plus, minus = (c[7], c[4], c[2], c[1]), (c[6], c[5], c[3], c[0])
    return _beyond(plus, minus, math.exp(-log_psi)), _beyond(minus, plus, math.exp(log_psi))


@kernel
def log_zelen(cells: np.ndarray, log_psi: float) -> float:
    """The two-sided mid-p of Zelen's test that the ratio of odds ratios is ψ."""
    most = 0.0
    if cells.min() < LARGE:
        (below, _, _), (above, _, _) = _both_ways(cells, log_psi)
        if math.isfinite(below + above):
            return min(0.0, math.log(1 + 2 * min(below, above)) - math.log1p(below + above))
        most = -700.0
    away, variance = -log_psi, 0.0
    for cell in range(8):
        away, variance = away + SIGNS[cell] * math.log(cells[cell] + 0.5), variance + 1 / (cells[cell] + 0.5)
    return min(most, log_normal_tails(away * away / variance))


@kernel
def conditional_deviance(cells: np.ndarray, log_psi: np.ndarray) -> float:
    """The likelihood-ratio statistic for one departure from each stratum's ψ, given every stratum's margins.

    It holds in the far tail of sparse strata, where a normal score does not. A stratum whose ψ is NaN is left out.
    """
    theta, start, best = 0.0, math.nan, -math.inf
    for _ in range(30):
        likelihood = score = information = 0.0
        for stratum in range(len(cells)):
            if not math.isnan(log_psi[stratum]):
                below, above = _both_ways(cells[stratum], log_psi[stratum] + theta)
                total = 1 + below[0] + above[0]
                mean = (above[1] - below[1]) / total
                likelihood, score = likelihood - math.log(total), score - mean
                information += (above[2] + below[2]) / total - mean * mean
        if not math.isfinite(likelihood + information):
            return math.inf
        start, best = likelihood if math.isnan(start) else start, max(best, likelihood)
        if information <= 0 or score * score < 1e-4 * information:
            break
        theta += min(max(score / information, -1.5), 1.5)
    return 2 * (best - start)


def _cells(sign: int, counts: RuleCounts) -> np.ndarray:
    """A row for each cell of the tables. Swapping B with not-B turns an upper tail into a lower one."""
    cells = counts.cells()
    return np.array([cells[k] for k in ((0, 1, 2, 3) if sign > 0 else (1, 0, 3, 2))], float)


def log_fisher(*tests: tuple[RuleCounts, int]) -> np.ndarray:
    """Fisher's test that A and B meet less often than chance would have it (sign 1) or more often (−1).

    Given several (counts, sign), it returns the largest, which tests that all of them hold.

    >>> np.exp(log_fisher((RuleCounts(*np.array([[4], [2], [2], [0]])), 1))).round(4).tolist()  # 1 in 6
    [0.1667]
    """
    out = np.full(len(tests[0][0].n), -np.inf)

    def work(part: slice) -> None:
        for counts, sign in tests:
            _fisher(_cells(sign, counts.take(part)), out[part])

    in_slices(work, len(out), STEP)
    return out
