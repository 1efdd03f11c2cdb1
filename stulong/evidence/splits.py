"""Each table's least p over its splits.

A split cuts an attribute in two: one value against the rest or, on a scale, at a cut point. Running sums give every
collapsed table in a few steps. An approximate statistic that errs on the high side screens them, and only those that
could matter are tested.
"""

import math
from itertools import product
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtri, ndtri_exp

from stulong.compiling import inner, kernel
from stulong.evidence.change import ROUGH, fit
from stulong.evidence.exact import log_ratio, log_zelen
from stulong.thresholds import LEAST_FITTED

ROWS_MORE, TIMES_MORE = 0.25, 1.15  # the screen's margins, on the difference from the fit and on the statistic


@kernel
def _accumulate(table: np.ndarray, ordered: np.ndarray) -> None:
    """Along the second axis, turn each level into its split's upper side, and the spare last level into the total."""
    last = table.shape[1] - 1
    for before in range(table.shape[0]):
        for after in range(table.shape[2]):
            total = table[before, last, after]
            for level in range(last - 1, -1, -1):
                own = table[before, level, after]
                for lane in range(len(own)):
                    value = own[lane]
                    total[lane] += value
                    own[lane] = total[lane] if ordered[lane] else value


def _running_sums(batches: list[np.ndarray], ordered: np.ndarray) -> np.ndarray:
    """For some batches of one shape, the total of every split's upper sides. Level −1 of an axis is everyone."""
    *shape, lanes = batches[0].shape
    sums = np.zeros((len(batches), *(size + 1 for size in shape), lanes))
    for own, batch in zip(sums, batches, strict=True):
        own[:-1, :-1, :-1] = batch
    for axis in range(3):
        _accumulate(sums.reshape(math.prod(sums.shape[: axis + 1]), shape[axis] + 1, -1, lanes), ordered[axis])
    return sums


def _usable(upper: np.ndarray, ordered: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """By level and lane, whether a split may start there and no other repeats it. `upper` is an axis's running sums."""
    present = upper[:-1] > 0
    present[:-1] &= ~ordered | (upper[:-2] > upper[1:-1])
    usable = present & is_open & (upper[:-1] < upper[-1])
    mirrored = (present.sum(axis=0, dtype=np.uint8) == 2) & (usable.sum(axis=0, dtype=np.uint8) == 2)
    first = np.ones(len(mirrored), bool)
    for level in usable:
        level[:], first = level & ~(first & mirrored), first & ~level
    return np.ascontiguousarray(usable)


@inner
def _cells(sums: np.ndarray, i: Any, j: Any, k: Any, lane: Any) -> tuple[Any, ...]:
    """The eight cells of the split at some levels, with the three axes as A, B and Z. It also takes arrays of them."""
    abz, all_ab, all_az, all_bz = sums[i, j, k, lane], sums[i, j, -1, lane], sums[i, -1, k, lane], sums[-1, j, k, lane]
    ab, az, bz = all_ab - abz, all_az - abz, all_bz - abz
    a, b, z = (
        sums[i, -1, -1, lane] - all_az - ab,
        sums[-1, j, -1, lane] - all_bz - ab,
        sums[-1, -1, k, lane] - all_az - bz,
    )
    return sums[-1, -1, -1, lane] - sums[-1, -1, k, lane] - a - b - ab, b, a, ab, z, bz, az, abz


@inner
def _term(x: float, y: float, moved: float) -> float:
    """Two cells' part in the deviance, over the square of what they move by, in Padé's approximation."""
    below_x, below_y = x * (x + moved / 2), y * (y + moved / 2)
    return ((x + moved / 6) * below_y + (y + moved / 6) * below_x) / (below_x * below_y)


@kernel
def _screen(
    observed: np.ndarray, fitted: np.ndarray, levels: np.ndarray, usable: tuple[np.ndarray, ...], out: np.ndarray
) -> None:
    """About the deviance of the splits at each three `levels`, or −1 where they cannot be tested."""
    for place in range(len(levels)):
        i, j, k = levels[place, 0], levels[place, 1], levels[place, 2]
        for lane in range(out.shape[1]):
            f = _cells(fitted, i, j, k, lane)
            moved = observed[i, j, k, lane] - f[7]
            moved += math.copysign(ROWS_MORE, moved)
            terms = _term(f[7], f[4], moved) + _term(f[2], f[1], moved)
            terms += _term(f[6], f[5], -moved) + _term(f[3], f[0], -moved)
            out[place, lane] = TIMES_MORE * moved * moved * abs(terms) if min(f) >= LEAST_FITTED else -1.0
        a, b, z, scores = usable[0][i], usable[1][j], usable[2][k], out[place]
        for lane in range(len(scores)):
            scores[lane] = scores[lane] if a[lane] & b[lane] & z[lane] else -1.0


class Splits:
    """The screened splits of a batch, by a rough fit. `ordered` is by axis and lane, and `is_open` by those and level.

    Under a design, `squares` are the totals of the squared weights.
    """

    def __init__(
        self, observed: np.ndarray, squares: np.ndarray | None, ordered: np.ndarray, is_open: np.ndarray
    ) -> None:
        self.sums = _running_sums([observed, fit(observed, ROUGH), *([] if squares is None else [squares])], ordered)
        margins = self.sums[0, :, -1, -1], self.sums[0, -1, :, -1], self.sums[0, -1, -1, :]
        usable = tuple(_usable(own, ordered[k], is_open[k].T[: len(own) - 1]) for k, own in enumerate(margins))
        used = (np.flatnonzero(own.any(axis=1)).tolist() or [0] for own in usable)
        self.levels = np.array(list(product(*used)))
        self.scores = np.empty((len(self.levels), observed.shape[3]))
        _screen(self.sums[0], self.sums[1], self.levels, usable, self.scores)
        self.tested = (self.scores >= 0).sum(axis=0, dtype=np.int32)
        if squares is not None:  # where the weights are small, a total stands for more rows
            lightest = np.divide(squares, observed, out=np.full(observed.shape, 1e300), where=observed > 0)
            self.scores /= lightest.min(axis=(0, 1, 2))

    def least_log_p(self, alpha: float) -> np.ndarray:
        """What the log of each table's least p, times its number of splits, is not below; NaN if p is above alpha."""
        top, out = self.scores.max(axis=0), np.full(len(self.tested), np.nan)
        needed = ndtri(alpha / 2 / np.arange(self.tested.max() + 1).clip(1)) ** 2
        lanes = np.flatnonzero(top >= needed[self.tested])
        out[lanes] = log_ndtr(-np.sqrt(top[lanes])) + np.log(2 * self.tested[lanes])
        return out

    def _log_p(self, places: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """Zelen's test. Under a design it is Wald's, with the least variance that clusters allow."""
        observed, fitted, *squares = (np.column_stack(_cells(own, *self.levels[places].T, lanes)) for own in self.sums)
        if not squares:
            return log_zelen(observed, log_ratio(fitted))
        with np.errstate(divide="ignore", invalid="ignore"):
            z = (log_ratio(observed) - log_ratio(fitted)) / np.sqrt((squares[0] / observed**2).sum(axis=1))
        return np.nan_to_num(log_ndtr(-np.abs(z)) + np.log(2))

    def best(self) -> np.ndarray:
        """For each table and axis, the first level of the upper side in the split with the least p."""
        lanes, log_p = np.flatnonzero(self.tested), np.full(self.scores.shape, np.inf)
        favourite = self.scores.argmax(axis=0)[lanes]  # its test rules out most of the others
        log_p[favourite, lanes] = self._log_p(favourite, lanes)
        to_beat = ndtri_exp(log_p.min(axis=0).clip(max=0) - np.log(2)) ** 2
        rivals = np.nonzero((self.scores >= to_beat) & np.isinf(log_p))
        log_p[rivals] = self._log_p(*rivals)
        return self.levels[log_p.argmin(axis=0)]
