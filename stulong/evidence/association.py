"""Tests and estimates of one 2 × 2 view of a finding, by whichever method its rows call for.

Independent rows get Fisher's exact test, strata Mantel and Haenszel's, and a design Wald's on the log odds ratio.
`sign` is 1 for the claim that the two sides meet less often than chance would have it, and −1 for more often.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from stulong.core.measures import ExceptionCounts, RuleCounts, ratio
from stulong.counting.cells import Cells, counts_of
from stulong.evidence.exact import log_fisher
from stulong.evidence.stratified import Pooled, log_p_for_a_search
from stulong.evidence.variance import Estimate, error_of, log_tail, pooled_product, spread_of

View: TypeAlias = Callable[[ExceptionCounts], RuleCounts]
Claim: TypeAlias = tuple[View, int]
_EACH_CELL = counts_of(np.eye(8).reshape(8, 2, 2, 2))


def whole(c: ExceptionCounts) -> RuleCounts:
    return c.whole


def inside(c: ExceptionCounts) -> RuleCounts:
    return c.inside


def outside(c: ExceptionCounts) -> RuleCounts:
    return c.outside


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
    both, only_a, only_b, neither = masks(view).cells()
    alike, unlike = (pooled_product(totals, *pair, masks(view).n) for pair in ((both, neither), (only_a, only_b)))
    return (alike / unlike).log()


def odds(cells: Cells, view: View, totals: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The odds ratio, pooled over any strata, and the standard error of its log."""
    totals = cells.totals if totals is None else totals
    pooled = Pooled.of(view(counts_of(totals)))
    if cells.items.sample.design.is_survey:
        return pooled.odds_ratio, error_of(cells, _log_odds(totals, view))
    return pooled.odds_ratio, pooled.error


def _log_p_of_one(cells: Cells, view: View, sign: int) -> np.ndarray:
    if not cells.items.sample.design.is_survey:
        return log_p_for_a_search(view(counts_of(cells.totals)), sign)
    estimate = _log_odds(cells.totals, view)
    error, df = spread_of(cells, estimate)
    return log_tail(sign * estimate.value / error, df)


def log_p(cells: Cells, *claims: Claim) -> np.ndarray:
    """The largest of the claims' one-sided p-values, which tests that all of them hold."""
    if not cells.items.sample.design.is_survey and not cells.items.strata.names:
        return log_fisher(*((view(cells.known), sign) for view, sign in claims))
    parts = [np.max([_log_p_of_one(part, *claim) for claim in claims], axis=0) for part in cells.in_parts()]
    return np.concatenate(parts)


def least_log_p(cells: Cells, *claims: Claim) -> np.ndarray:
    """What `log_p` cannot be below, without a pass over the rows for each finding's variance.

    Under a design, no weights or clusters give a log odds ratio a variance below Σ 1 / rows.
    """
    if not cells.items.sample.design.is_survey:
        return log_p(cells, *claims)
    statistics = []
    for view, sign in claims:
        both, only_a, only_b, neither = view(cells.known).real().cells()
        variance = sum(ratio(1, rows) for rows in view(cells.unweighted.known).cells())
        with np.errstate(divide="ignore", invalid="ignore"):
            statistics.append(sign * np.log(both * neither / (only_a * only_b)) / np.sqrt(variance))
    return log_tail(np.max(statistics, axis=0), cells.items.df)
