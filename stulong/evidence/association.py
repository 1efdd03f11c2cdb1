"""Tests and estimates of one 2 × 2 view of a finding, by whichever method its rows call for.

Independent rows get Fisher's exact test, and a design Wald's on the log odds ratio. Weighted rows without clusters get
the better of Wald's and of Fisher's on their effective counts.
`sign` is 1 for the claim that the two sides meet less often than chance would have it, and −1 for more often.
"""

from collections.abc import Callable
from operator import attrgetter

import numpy as np

from stulong.core.measures import ExceptionCounts, RuleCounts, odds_ratio, ratio
from stulong.counting.cells import Cells, counts_of
from stulong.evidence.exact import log_fisher
from stulong.evidence.variance import (
    Estimate,
    degrees_of_freedom,
    effective_size,
    log_tail,
    ratio_interval,
    standard_error,
    wilson,
)
from stulong.models.fit import critical_value

type View = Callable[[ExceptionCounts], RuleCounts]
type Claim = tuple[View, int]
whole, inside, outside = map(attrgetter, ["whole", "inside", "outside"])  # the plainest views
_EACH_CELL = counts_of(np.eye(8).reshape(8, 2, 2, 2))
_RISKS = ("risk_exposed", "risk_unexposed", "risk_ratio", "risk_difference", "odds_ratio")
RISK_COLUMNS = [
    f"{name}_{place}{end}" for place in ("inside", "outside") for name in _RISKS for end in ("", "_low", "_high")
]


def among_a(c: ExceptionCounts) -> RuleCounts:
    """Z against B, among the rows with A: whether the confidence of A ⇒ B moves inside Z."""
    return RuleCounts(c.whole.a, c.inside.a, c.whole.ab, c.inside.ab)


def among_b(c: ExceptionCounts) -> RuleCounts:
    """The same for B ⇒ A."""
    return RuleCounts(c.whole.b, c.inside.b, c.whole.ab, c.inside.ab)


def a_by_probe(c: ExceptionCounts) -> RuleCounts:
    return RuleCounts(c.whole.n, c.whole.a, c.inside.n, c.inside.a)


def b_by_probe(c: ExceptionCounts) -> RuleCounts:
    return RuleCounts(c.whole.n, c.whole.b, c.inside.n, c.inside.b)


def masks(view: View) -> RuleCounts:
    """A view's n, a, b and ab, each as a mask of the eight cells."""
    return view(_EACH_CELL)


def _log_odds(totals: np.ndarray, view: View) -> Estimate:
    both, only_a, only_b, neither = (Estimate.total(totals, mask) for mask in masks(view).cells())
    return (both / only_a).log() - (only_b / neither).log()


def _wald(cells: Cells, view: View, sign: int) -> np.ndarray:
    estimate = _log_odds(cells.totals, view)
    error, df = standard_error(cells, estimate, masks(view).n)
    return log_tail(sign * estimate.value / error, df)


def _least_wald(cells: Cells, view: View, sign: int) -> np.ndarray:
    """No weights or clusters give a log odds ratio a variance below Σ 1 / rows."""
    variance = sum(ratio(1, rows) for rows in view(cells.unweighted.known).cells())
    with np.errstate(divide="ignore", invalid="ignore"):
        return log_tail(sign * np.log(odds_ratio(view(cells.known))) / np.sqrt(variance), cells.items.df)


def _effective_counts(cells: Cells) -> ExceptionCounts:
    """Weighted totals as whole rows, each as heavy as those of the heaviest cell, times Kish's design effect."""
    heaviest = np.nan_to_num(ratio(cells.totals, cells.unweighted.totals)).max(axis=1, keepdims=True, initial=1e-9)
    return counts_of(np.round(cells.totals / heaviest / np.mean(cells.items.weights**2)).reshape(-1, 2, 2, 2))


def log_p(cells: Cells, *claims: Claim, screen: float | None = None) -> np.ndarray:
    """The largest of the claims' one-sided p-values, which tests that all of them hold.

    To `screen` at some log p is faster. What is above it is then inexact, and under a design all may be too low.
    """
    if not cells.items.sample.design.is_survey:
        return log_fisher(*((view(cells.known), sign) for view, sign in claims), enough=screen or np.inf)
    found = np.max([(_wald if screen is None else _least_wald)(cells, *claim) for claim in claims], axis=0)
    if cells.items.sample.design.cluster is not None:
        return found
    counts = _effective_counts(cells)  # Wald's test is weak in small cells, so slight weights would cost much
    return np.minimum(found, log_fisher(*((view(counts), sign) for view, sign in claims), enough=screen or np.inf))


def mantel_haenszel(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The common odds ratio of tables by stratum and cell 2a + b; the excess of A ∧ B over chance; and its variance."""
    neither, only_b, only_a, both = np.moveaxis(tables, -1, 0)
    n = np.maximum(neither + only_b + only_a + both, 1e-100)
    alike, unlike = (both * neither / n).sum(axis=-1), (only_a * only_b / n).sum(axis=-1)
    margins = (both + only_a) * (only_b + neither) * (both + only_b) * (only_a + neither)
    return ratio(alike, unlike), alike - unlike, (margins / (n * n * np.maximum(n - 1, 1))).sum(axis=-1)


def _risks_in(cells: Cells, view: View) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each of `_RISKS` with the two ends of its 95% interval."""
    m, found = masks(view), []

    def risks_from(totals: np.ndarray) -> list[Estimate]:
        shares = (m.ab, m.a), (m.b - m.ab, m.n - m.a)
        return [Estimate.total(totals, part) / Estimate.total(totals, rows) for part, rows in shares]

    exposed, unexposed = risks_from(cells.totals)
    for risk, rows in ((exposed, m.a), (unexposed, m.n - m.a)):
        size = effective_size(risk.value, standard_error(cells, risk, rows)[0], cells.totals @ rows)
        found.append((risk.value, *wilson(risk.value, size, critical_value(degrees_of_freedom(cells, rows)))))

    # An empty cell leaves no error. For independent rows, half a row in each cell then gives the interval.
    is_empty = ((cells.totals == 0) @ m.n > 0) & (not cells.items.sample.design.is_survey)
    filled = cells.totals + 0.5 * is_empty[:, None]
    first, second = risks_from(filled)
    for value, estimate, is_ratio in (
        ((exposed / unexposed).value, (first / second).log(), True),
        ((exposed - unexposed).value, first - second, False),
        (odds_ratio(view(cells.known)), _log_odds(filled, view), True),
    ):
        error, df = standard_error(cells, estimate, m.n, filled)[0], degrees_of_freedom(cells, m.n)
        width = critical_value(df) * error
        low, high = ratio_interval(estimate.value, error, df) if is_ratio else estimate.value + [[-1], [1]] * width
        found.append((value, np.minimum(low, value), np.maximum(high, value)))
    return found


def risks(cells: Cells) -> np.ndarray:
    """The `RISK_COLUMNS`: the risk of B with and without A, inside and outside the probe, and three comparisons."""
    by_place = np.array([_risks_in(cells, view) for view in (inside, outside)])
    return by_place.reshape(len(RISK_COLUMNS), len(cells)).T
