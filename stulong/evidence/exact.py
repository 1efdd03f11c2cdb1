"""Exact one-sided tests on 2 × 2 tables, as natural logarithms so that Fisher's tiny p-values still rank.

SciPy's `hypergeom.cdf` gives the same numbers, but is too slow for a million tables of large counts.
"""

import math

import numpy as np
from numba import njit

from stulong.compiling import in_slices
from stulong.measures import RuleCounts

STEP = 4096  # tables for one thread at a time
_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(4096)])


@njit(nogil=True, cache=True, error_model="numpy")
def _beyond(falling: tuple[float, ...], rising: tuple[float, ...]) -> float:
    """The total probability of the tables beyond this one, relative to its own; infinite past a float's range.

    With the margins fixed, each step takes one from every falling cell and adds one to every rising cell. A table's
    probability is proportional to 1 / ∏ cell!, so each term follows from the last. The terms have a single peak.
    """
    total, term = 0.0, 1.0
    for step in range(int(min(falling))):
        top = bottom = 1.0
        for cell in falling:
            top *= cell - step
        for cell in rising:
            bottom *= cell + step + 1
        term *= top / bottom
        total += term
        if term <= total * 1e-13:
            break
    return total


@njit(nogil=True, cache=True, error_model="numpy")
def _log_factorial(k: float) -> float:
    if k < len(_LOG_FACTORIALS):
        return _LOG_FACTORIALS[int(k)]
    return (k + 0.5) * math.log(k) - k + 0.5 * math.log(2 * math.pi) + 1 / (12 * k)  # Stirling, exact to a float here


@njit(nogil=True, cache=True, error_model="numpy")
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
            out[i] = max(out[i], math.log1p(-math.exp(here) * _beyond((x, y), (w, z))))
            continue
        # The terms fall faster than a geometric series, whose sum is 1 + most, and log(1 + most) ≤ most.
        most = w * z / ((x + 1) * (y + 1) - w * z)
        if here + most > out[i]:
            out[i] = max(out[i], min(0.0, here + math.log(1 + _beyond((w, z), (x, y)))))


@njit(nogil=True, cache=True, error_model="numpy")
def _zelen(cells: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        c = cells[:, i]
        falling, rising = (c[0], c[3], c[5], c[6]), (c[1], c[2], c[4], c[7])
        out[i] = -math.log1p(_beyond(rising, falling) / (1 + _beyond(falling, rising)))  # −inf below 1e-308


def _cells(sign: int, *tables: RuleCounts) -> np.ndarray:
    """A row for each cell of the tables. Swapping B with not-B turns an upper tail into a lower one."""
    order = (0, 1, 2, 3) if sign > 0 else (1, 0, 3, 2)
    return np.array([cells[k] for cells in map(RuleCounts.cells, tables) for k in order], float)


def log_fisher(*tests: tuple[RuleCounts, int], floor: np.ndarray | None = None) -> np.ndarray:
    """Fisher's test that A and B meet less often than chance would have it (sign 1) or more often (−1).

    Given several (counts, sign), or a `floor`, it returns the largest, which tests that all of them hold.

    >>> np.exp(log_fisher((RuleCounts(*np.array([[4], [2], [2], [0]])), 1))).round(4).tolist()  # 1 in 6
    [0.1667]
    """
    out = np.full(len(tests[0][0].n), -np.inf) if floor is None else floor.copy()

    def work(part: slice) -> None:
        for counts, sign in tests:
            _fisher(_cells(sign, counts.take(part)), out[part])

    in_slices(work, len(out), STEP)
    return out


def log_zelen(inside: RuleCounts, outside: RuleCounts, sign: int) -> np.ndarray:
    """Zelen's test that the odds ratio is lower inside than outside (`sign` 1) or higher (−1)."""
    out = np.empty(len(inside.n))
    in_slices(lambda part: _zelen(_cells(sign, inside.take(part), outside.take(part)), out[part]), len(out), STEP)
    return out
