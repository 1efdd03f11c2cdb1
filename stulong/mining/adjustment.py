"""Chosen findings within the strata of other columns, as matched sets need, by Mantel and Haenszel's methods."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from stulong.columns import categories, is_continuous
from stulong.core.measures import ratio
from stulong.counting.encoding import columns_named, encode_sample, sampled, without_measurements
from stulong.design import Design, Sample
from stulong.errors import InputError
from stulong.evidence.association import mantel_haenszel
from stulong.evidence.variance import error_from, log_tail, log_tails, ratio_interval
from stulong.mining.named import (
    PARTS,
    Named,
    as_frame,
    carried,
    design_of,
    names_in,
    numbered,
    parts_of,
    tests_of,
    usual_test,
)
from stulong.mining.quantitative import target_of
from stulong.models.fit import critical_value, records_of, weights_of
from stulong.options import Names, as_list
from stulong.preparing.binning import as_numbers
from stulong.thresholds import FINE_BINS

_ODDS = ["crude_odds_ratio", "adjusted_odds_ratio", "adjusted_low", "adjusted_high", "informative_rows"]
_OF_PROBES = [f"{name}_{place}" for place in ("inside", "outside") for name in _ODDS]
COLUMNS = {  # by the number of a finding's parts
    1: ["adjusted_difference", "adjusted_low", "adjusted_high", "informative_rows", "adjusted_p"],
    2: [*_ODDS, "adjusted_p"],
    3: [*_OF_PROBES, "adjusted_change", "adjusted_p", "adjusted_p_odds"],
}


def _crossed(strata: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Strata divided by one more column; −1 where either is missing."""
    known = (strata >= 0) & (codes >= 0)
    joint = np.full(len(codes), -1)
    joint[known] = pd.factorize(strata[known] * (np.int64(codes.max()) + 1) + codes[known])[0]
    return joint


def _strata(columns: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Each row's combination of values. A measurement is cut into tenths, and its text answers are one more."""
    strata = np.zeros(len(columns), np.int64)
    for _, column in columns.items():
        if is_continuous(column):
            finite, shares = np.isfinite(numbers := as_numbers(column)[0]), np.arange(1, FINE_BINS) / FINE_BINS
            cuts = np.quantile(numbers[finite], shares, weights=weights[finite], method="inverted_cdf")
            codes = np.where(column.isna(), -1, np.where(finite, np.searchsorted(cuts, numbers), FINE_BINS))
        else:
            codes = categories(column)[0]
        strata = _crossed(strata, codes)
    return strata


class Pooled(NamedTuple):
    """One odds ratio over the strata."""

    columns: list[Any]  # those of `_ODDS`
    log_value: float
    influence: np.ndarray
    error: float
    p: Mapping[int, Any]  # that it is below 1, for sign 1, and above, for −1


def _pooled(sample: Sample, strata: np.ndarray, a: np.ndarray, b: np.ndarray, rows: np.ndarray) -> Pooled:
    """The error is Robins, Breslow and Greenland's and the test Cochran–Mantel–Haenszel's, or both are the design's."""
    cell = np.where(rows & (strata >= 0), 4 * (strata + 1) + 2 * a + b, 0)  # a first stratum takes the other rows
    tables = np.bincount(cell, weights_of(sample, len(cell)), 4 * (strata.max() + 2)).reshape(-1, 4)
    tables[0] = 0
    odds, excess, variance = mantel_haenszel(tables)
    (neither, only_b, only_a, both), n = tables.T, tables.sum(axis=1).clip(1e-100)
    alike, unlike, share = both * neither / n, only_a * only_b / n, (both + neither) / n
    informs = (alike + unlike > 0)[cell // 4]
    alike, unlike = alike / alike.sum(), unlike / unlike.sum()
    totals = np.array([both @ (neither / n), only_a @ (only_b / n)])[[0, 1, 1, 0]]
    slopes = (tables[:, ::-1] * [1, -1, -1, 1] / totals - (alike - unlike)[:, None]) / n[:, None]
    influence, df = slopes.ravel()[cell], sample.degrees(informs)
    if sample.design.is_survey:
        error = error_from(sample, influence)
        p = {sign: np.exp(log_tail(sign * np.log(odds) / error, df)) for sign in (1, -1)}
    else:
        error = np.sqrt((alike + unlike) @ (share / totals[0] + (1 - share) / totals[1]) / 2)
        p = {sign: ndtr((sign * excess + 0.5) / np.sqrt(variance)) for sign in (1, -1)}
    crude, used = mantel_haenszel(tables.sum(axis=0)[None])[0], int(records_of(sample, len(cell)) @ informs)
    columns = [crude, odds, *ratio_interval(np.log(odds), error, df), used]
    return Pooled(columns, float(np.log(odds)), influence, error, p if used else {1: np.nan, -1: np.nan})


def _of_probe(
    sample: Sample, strata: np.ndarray, finer: np.ndarray, flags: list[np.ndarray], test: str, sign: int
) -> list[Any]:
    """The change is taken within `finer` strata, which also part the levels of the probe's attributes."""
    a, b, z, rows = flags
    inside, outside = (_pooled(sample, finer, a, b, rows & place) for place in (z, ~z))
    change, error = inside.log_value - outside.log_value, np.hypot(inside.error, outside.error)
    if sample.design.is_survey:
        error = error_from(sample, inside.influence - outside.influence)
    p_odds = np.exp(log_tails(abs(change) / error, sample.degrees(rows))) if np.isfinite(change) else np.nan
    if test == "interaction":
        p = 1.0 if sign * change > 0 else p_odds
    else:  # the confidence of A ⇒ B moves inside the probe and, for DU, that of B ⇒ A too
        sides = [(a, b), (b, a)][: 1 + (test == "du")]
        p = np.max([_pooled(sample, strata, z, then, rows & given).p[sign] for given, then in sides])
    return [*inside.columns, *outside.columns, np.exp(change), p, p_odds]


def _of_mean(sample: Sample, strata: np.ndarray, inside: np.ndarray, values: np.ndarray, claim: Any) -> list[Any]:
    """A segment's difference from its rest. `claim` is the difference to exceed, and the one that was found."""
    rows = np.isfinite(values) & (strata >= 0)
    group, values = np.where(rows, 2 * (strata + 1) + inside, 0), np.nan_to_num(values)
    weights = weights_of(sample, len(rows)) * rows
    sizes, sums = (
        np.bincount(group, each, 2 * (strata.max() + 2)).reshape(-1, 2) for each in (weights, weights * values)
    )
    shares, means = np.nan_to_num(ratio(sizes.prod(axis=1), sizes.sum(axis=1))), np.nan_to_num(ratio(sums, sizes))
    signed, informs = shares[:, None] / shares.sum() * [-1, 1], (shares > 0)[group // 2]
    influence = (signed / np.where(sizes > 0, sizes, 1)).ravel()[group] * (values - means.ravel()[group])
    difference, error, df, (delta, found) = (
        (signed * means).sum(),
        error_from(sample, influence),
        sample.degrees(informs),
        claim,
    )
    p = 1.0 if found * difference < 0 else np.exp(log_tails((abs(difference) - delta) / error, df))
    width, used = critical_value(df) * error, int(records_of(sample, len(rows)) @ informs)
    return [difference, difference - width, difference + width, used, p if used else np.nan]


def adjust(table: pd.DataFrame, findings: Named, by: Names, *, design: Design | None = None) -> pd.DataFrame:
    """Findings of any kind, with estimates and their own test repeated within the strata of the columns `by`.

    A rule gets its Mantel–Haenszel odds ratio with a 95% interval. An exception or an interaction gets those inside and
    outside the probe, `adjusted_change`, and `adjusted_p_odds` (the odds ratio differs). A quantitative rule gets
    `adjusted_difference`. `adjusted_p` is the finding's own test, not corrected for the search. A measurement in `by`
    is cut into tenths.

    `informative_rows` counts the rows behind each estimate: those of the strata in which both sides vary. With several
    columns they can be few, and the `adjust` option of the searches, a regression, is then better. What no row informs,
    such as a rule about age adjusted for age, is NaN.
    """
    frame, names = as_frame(findings), as_list(by)
    if not names:
        raise InputError("Name at least one attribute to adjust for.")
    analysed, sample = sampled(table, design or design_of(frame))
    tests, held = tests_of(frame), carried(frame, "adjusted_for", frozenset())
    parts = [parts_of(frame.iloc[[place]], PARTS[test]) for place, test in enumerate(tests)]
    named, weights = names_in(*(part for own in parts for part in own)), weights_of(sample, len(analysed))
    items = encode_sample(without_measurements(analysed), sample, named=named).with_named(named)
    strata_of = {own: _strata(columns_named(analysed, [*names, *own]), weights) for own in set(held)}
    signs = [-1 if direction == "stronger" else 1 for direction in carried(frame, "direction", None)]
    claims = list(zip(carried(frame, "delta", 0), carried(frame, "difference", 0), strict=True))

    def adjusted(place: int) -> list[Any]:
        sets, strata = [own[0] for own in numbered(items, parts[place])], strata_of[held[place]]
        flags = [items.flags(own) for own in (*sets, items.known[np.concatenate(sets)])]
        if len(sets) == 1:
            values = np.where(flags[1], target_of(analysed, frame["target"].iloc[place]), np.nan)
            return _of_mean(sample, strata, flags[0], values, claims[place])
        if len(sets) == 2:
            pooled = _pooled(sample, strata, *flags)
            return [*pooled.columns, pooled.p[-1]]
        finer = strata
        for item in sets[2]:
            finer = _crossed(finer, items.codes[items.attribute[item]])
        return _of_probe(sample, strata, finer, flags, tests[place], signs[place])

    with np.errstate(divide="ignore", invalid="ignore"):
        rows = [dict(zip(COLUMNS[len(own)], adjusted(k), strict=True)) for k, own in enumerate(parts)]
    added = pd.DataFrame(rows, columns=None if rows else COLUMNS[len(PARTS[usual_test(frame)])], dtype=float)
    return pd.concat([frame.drop(columns=added.columns, errors="ignore"), added.set_axis(frame.index)], axis=1)
