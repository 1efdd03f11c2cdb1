"""The test of whether a rule itself changes inside the probe.

The observed and the fitted 2 × 2 × 2 table have the same two-way margins, so they differ by one number. The fitted
table's ratio of odds ratios, ψ, is what pooling alone produces. The change is the observed ratio over ψ.
"""

import math
from typing import NamedTuple

import numpy as np

from stulong.compiling import in_slices, kernel
from stulong.counting.cells import Cells
from stulong.evidence import association
from stulong.evidence.collapsing import collapse
from stulong.evidence.exact import LARGE, SIGNS, STEP, conditional_deviance, log_normal_tails, log_ratio, log_zelen
from stulong.evidence.variance import Estimate, log_tails, spread_of

LEAST_FITTED = 0.5  # in each collapsed cell, or the split cannot be tested
EMPTY = 1e-9


@kernel
def shift(observed: np.ndarray, fitted: np.ndarray, gradient: np.ndarray) -> tuple[float, float, float, bool]:
    """The log change that, applied in every stratum, gives the observed total of A ∧ B ∧ Z.

    Its variance for independent rows and its deviance follow, and `gradient` is filled. Where a cell is empty, the
    change is infinite: it is then that of a total half a row nearer, and the last value is true.
    """
    moved, target, room, left = np.zeros(len(fitted)), 0.0, np.zeros(2), np.zeros(2)
    for s in range(len(fitted)):
        f, o = fitted[s], observed[s]
        if f.min() > EMPTY:
            target += observed[s, 7] - f[7]
            room[0], room[1] = room[0] + min(f[7], f[4], f[2], f[1]), room[1] + min(f[6], f[5], f[3], f[0])
            left[0], left[1] = left[0] + min(o[7], o[4], o[2], o[1]), left[1] + min(o[6], o[5], o[3], o[0])
        else:
            moved[s] = math.nan
    limit = room[np.int64(target > 0)]
    if limit == 0:
        return math.nan, math.nan, 0.0, True
    edge = left[np.int64(target > 0)] == 0 or abs(target) >= limit
    if edge:
        target = math.copysign(min(max(limit - 0.5, limit / 2), abs(target)), target)
    theta = information = deviance = 0.0
    own, variances = np.zeros(len(fitted)), np.zeros(len(fitted))
    for _ in range(100):  # Newton's method, on the common change and each stratum's share of the total together
        information, gap, deviance = 0.0, target, 0.0
        for s in range(len(fitted)):
            if not math.isnan(moved[s]):
                own[s] = spread = 0.0
                for c in range(8):
                    cell = fitted[s, c] + SIGNS[c] * moved[s]
                    growth, spread = math.log(cell / fitted[s, c]), spread + 1 / cell
                    own[s], deviance, gradient[s, c] = (
                        own[s] + SIGNS[c] * growth,
                        deviance + 2 * cell * growth,
                        SIGNS[c] / cell,
                    )
                variances[s] = 1 / spread
                information, gap = information + variances[s], gap + variances[s] * own[s] - moved[s]
        theta, largest = gap / information, 0.0
        for s in range(len(fitted)):
            if not math.isnan(moved[s]):
                f, step = fitted[s], variances[s] * (theta - own[s])
                down, up = min(f[7], f[4], f[2], f[1]) + moved[s], min(f[6], f[5], f[3], f[0]) - moved[s]
                moved[s] += min(max(step, -0.95 * down), 0.95 * up)
                largest = max(largest, abs(theta - own[s]) * math.sqrt(variances[s] / information))
        if largest < 1e-9:
            break
    for s in range(len(fitted)):
        for c in range(8):
            gradient[s, c] = 0.0 if math.isnan(moved[s]) else gradient[s, c] * variances[s] / information
    return theta, 1 / information, deviance, edge


@kernel
def log_p_exact(observed: np.ndarray, fitted: np.ndarray) -> float:
    """The two-sided p-value for independent rows: Zelen's test about ψ or, over strata, a likelihood ratio.

    Of the ratios with and without conditioning on the margins, the smaller holds where the strata are sparse.
    """
    if len(observed) == 1:
        return log_zelen(observed[0], log_ratio(fitted[0]))
    deviance = shift(observed, fitted, np.empty(fitted.shape))[2]
    if fitted.max() < LARGE:
        log_psi = np.empty(len(fitted))
        for s in range(len(fitted)):
            log_psi[s] = log_ratio(fitted[s]) if fitted[s].min() > EMPTY else math.nan
        deviance = min(deviance, conditional_deviance(observed, log_psi))
    return log_normal_tails(deviance)


@kernel
def _test_each(observed: np.ndarray, fitted: np.ndarray, exact: bool, gradients: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i, 0], out[i, 1], _, out[i, 2] = shift(observed[i], fitted[i], gradients[i])
        if exact:
            out[i, 3] = log_p_exact(observed[i], fitted[i])


@kernel
def _zelen_each(cells: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = log_zelen(cells[i], 0.0)


class Change(NamedTuple):
    """How a rule's odds ratio inside the probe differs from that outside, net of pooling."""

    log_p: np.ndarray  # two-sided
    size: np.ndarray  # the log of the ratio; NaN where it cannot be tested
    error: np.ndarray
    observed: np.ndarray  # the total of A ∧ B ∧ Z
    expected: np.ndarray
    odds_inside: np.ndarray  # within the levels of the probe's attribute
    odds_outside: np.ndarray
    log_p_opposite: np.ndarray  # that those two lie on opposite sides of 1
    predictable: np.ndarray
    weakens: np.ndarray  # whether the association is the weaker inside, be it positive or negative


def _of_part(cells: Cells, tested: bool) -> Change:
    tables, survey = collapse(cells), cells.items.sample.design.is_survey
    rows = np.flatnonzero(tables.fitted.sum(axis=1).min(axis=1, initial=np.inf) >= LEAST_FITTED)
    observed, fitted = tables.observed[rows], tables.fitted[rows]
    gradient, out = np.zeros(fitted.shape), np.zeros((len(rows), 4))
    in_slices(
        lambda at: _test_each(observed[at], fitted[at], tested and not survey, gradient[at], out[at]), len(rows), 256
    )
    log_p, size, error = np.zeros(len(cells)), *np.full((2, len(cells)), np.nan)
    size[rows], error[rows], log_p[rows] = out[:, 0], np.sqrt(out[:, 1]), out[:, 3]
    if tested and survey:
        error[rows], log_p[rows] = _wald(cells.take(rows), Estimate(np.where(out[:, 2], np.nan, out[:, 0]), gradient))
    sign = np.where(size < 0, 1, -1)
    opposite = np.nan_to_num(np.maximum(tables.inside.log_p(sign, 0), tables.outside.log_p(-sign, 0)))
    totals = tables.observed[:, :, 7].sum(axis=1), tables.fitted[:, :, 7].sum(axis=1)
    odds = tables.inside.odds_ratio, tables.outside.odds_ratio
    weakens = (size < 0) == (tables.inside.z + tables.outside.z >= 0)  # the surer side says which way the rule goes
    return Change(log_p, size, error, *totals, *odds, opposite, tables.predictable, weakens)


def _wald(cells: Cells, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """The design's standard error, and its two-sided test."""
    error, df = spread_of(cells, estimate)
    return error, log_tails(np.abs(estimate.value) / error, df)


def change_in(cells: Cells, tested: bool = True) -> Change:
    """Test each finding as named. If not `tested`, p is 1 and the error is that of independent rows."""
    parts = [_of_part(part, tested) for part in cells.in_parts()]
    return Change(*map(np.concatenate, zip(*parts, strict=True)))


def log_p_pooled(cells: Cells) -> np.ndarray:
    """The two-sided test that the two crude odds ratios are equal, which pooling alone can fail."""
    totals, out = cells.totals.reshape(len(cells), 8), np.empty(len(cells))
    if not cells.items.sample.design.is_survey:
        in_slices(lambda at: _zelen_each(totals[at], out[at]), len(out), STEP // 4)
        return out
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = Estimate(np.log(totals) @ SIGNS, (SIGNS / totals)[:, None])
    return _wald(cells, estimate)[1]


def log_p_reversal(cells: Cells, change: Change) -> np.ndarray:
    """The test that the odds ratios lie on opposite sides of 1, both as pooled and within the probe's levels."""
    out = change.log_p_opposite.copy()
    for sign in (1, -1):
        if len(rows := np.flatnonzero((sign * change.size < 0) & (out < 0))):
            claims = (association.inside, sign), (association.outside, -sign)
            out[rows] = np.maximum(out[rows], association.log_p(cells.take(rows), *claims))
    return out
