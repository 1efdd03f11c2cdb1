"""Checking findings for confounding, with Mantel–Haenszel estimates and tests from statsmodels."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from statsmodels.stats.contingency_tables import StratifiedTable

from stulong.checks import Names, as_list
from stulong.columns import categories, check_table
from stulong.counting.bitsets import unpack
from stulong.counting.items import Items
from stulong.errors import InputError, check_choice
from stulong.evidence.exceptions import among_a, among_b, sign_of
from stulong.measures import ExceptionCounts, RuleCounts, excess, odds_ratio
from stulong.mining.named import EXCEPTION, RULE, require
from stulong.mining.scoring import direction_of, encode_named

Z95 = ndtri(0.975)


def _strata(table: pd.DataFrame, by: list[str]) -> np.ndarray:
    """Each row's stratum, or −1 where a confounder is missing."""
    if not by:
        raise InputError("Name at least one attribute to adjust for.")
    columns = {str(name): column for name, column in table.items()}
    for name in by:
        check_choice("column", name, columns)
    codes = pd.DataFrame({name: categories(columns[name])[0] for name in by})
    return np.where((codes >= 0).all(axis=1), codes.groupby(by).ngroup(), -1)


def _by_stratum(items: Items, strata: np.ndarray, a: np.ndarray, b: np.ndarray, within: np.ndarray) -> RuleCounts:
    """One finding's 2 × 2 table in each stratum, on the known rows that meet `within`."""

    def rows(members: np.ndarray) -> np.ndarray:
        return unpack(np.bitwise_and.reduce(items.bits[members]), items.n)

    kept = rows(np.concatenate([items.known[a], items.known[b], within])) & (strata >= 0)
    cell = 4 * strata[kept] + 2 * rows(a)[kept] + rows(b)[kept]
    neither, only_b, only_a, both = np.bincount(cell, minlength=4 * (strata.max() + 1)).reshape(-1, 4).T
    return RuleCounts(neither + only_a + only_b + both, only_a + both, only_b + both, both)


def _mantel_haenszel(c: RuleCounts, sign: int) -> tuple[float, float, float]:
    """The pooled odds ratio, the standard error of its log, and the one-sided p-value that it is below 1 (`sign` 1)."""
    c = c.take((c.a > 0) & (c.a < c.n) & (c.b > 0) & (c.b < c.n))  # the other strata hold no information
    if not len(c.n):
        return np.nan, np.nan, np.nan
    table = StratifiedTable(np.array(c.cells(), float).reshape(2, 2, -1))
    with np.errstate(divide="ignore", invalid="ignore"):
        shortfall = -sign * (excess(c) / c.n).sum()
        distance = np.sqrt(table.test_null_odds(correction=True).statistic)
        p = ndtr(-distance if shortfall > 0.5 else distance)
        return table.oddsratio_pooled, table.logodds_pooled_se, p


def _estimate(c: RuleCounts, suffix: str = "") -> tuple[dict[str, float], float]:
    """The crude and adjusted odds ratios, on the same rows, and the standard error of the log of the second."""
    pooled, error, _ = _mantel_haenszel(c, -1)
    spread = np.exp(Z95 * error) if 0 < pooled < np.inf else np.nan
    return {
        f"crude_odds_ratio{suffix}": odds_ratio(RuleCounts(*(count.sum(keepdims=True) for count in c)))[0],
        f"adjusted_odds_ratio{suffix}": pooled,
        f"adjusted_low{suffix}": pooled / spread,
        f"adjusted_high{suffix}": pooled * spread,
    }, error


def _rule(c: RuleCounts) -> dict[str, float]:
    return _estimate(c)[0] | {"adjusted_p": _mantel_haenszel(c, -1)[2]}


def _exception(c: ExceptionCounts, sign: int) -> dict[str, float]:
    (inside, error_in), (outside, error_out) = _estimate(c.inside, "_inside"), _estimate(c.outside, "_outside")
    with np.errstate(divide="ignore", invalid="ignore"):
        change = np.log(inside["adjusted_odds_ratio_inside"]) - np.log(outside["adjusted_odds_ratio_outside"])
        p_odds = ndtr(sign * change / np.hypot(error_in, error_out))
    p = np.max([_mantel_haenszel(among(c), sign)[2] for among in (among_a, among_b)])
    return inside | outside | {"adjusted_p": p, "adjusted_p_odds": p_odds}


def adjust(table: pd.DataFrame, findings: pd.DataFrame, by: Names) -> pd.DataFrame:
    """Chosen rules or exceptions, with estimates and tests stratified by the attributes `by`.

    A rule gets its Mantel–Haenszel odds ratio with a 95% interval, and the one-sided Cochran–Mantel–Haenszel p-value.
    An exception gets the odds ratios inside and outside the probe, `adjusted_p` (both confidences fall, within strata)
    and `adjusted_p_odds` (the odds ratio differs). None is corrected for the search. What the strata cannot inform,
    such as a rule about age adjusted for age, is NaN.
    """
    check_table(table)
    require(findings, RULE)
    items, sets = encode_named(table, findings, EXCEPTION if "probe" in findings else RULE)
    strata, sign = _strata(table, as_list(by)), sign_of(direction_of(findings))

    def adjusted(a: np.ndarray, b: np.ndarray, z: np.ndarray | None = None) -> dict[str, float]:
        if z is None:
            return _rule(_by_stratum(items, strata, a, b, a[:0]))
        return _exception(ExceptionCounts(*(_by_stratum(items, strata, a, b, w) for w in (items.known[z], z))), sign)

    names = list(adjusted(*np.zeros((len(sets), 1), np.int32)))
    added = pd.DataFrame([adjusted(*finding) for finding in zip(*sets, strict=True)], columns=names, dtype=float)
    return findings.assign(**{name: column.to_numpy() for name, column in added.items()})
