"""Checking chosen findings for confounding, within the strata of other attributes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stulong.checks import Names, as_list
from stulong.core.measures import odds_ratio
from stulong.counting.cells import Cells, counts_of
from stulong.counting.encoding import encode_sample, sampled, without_measurements
from stulong.counting.sample import Strata
from stulong.design import Design
from stulong.errors import InputError
from stulong.evidence import association
from stulong.evidence.association import Claim, View
from stulong.evidence.change import change_in
from stulong.evidence.kinds import claims_of, sign_of
from stulong.evidence.stratified import Pooled
from stulong.mining.frames import with_interval
from stulong.mining.named import PARTS, Named, as_frame, design_of, names_in, parts_of, tests_of
from stulong.mining.quantitative import adjust_segments
from stulong.mining.scoring import Kind, by_kind, cells_of, in_order, usual_test


def _estimates(cells: Cells, view: View, suffix: str = "") -> dict[str, np.ndarray]:
    """The crude and adjusted odds ratios, on the same rows."""
    pooled, error = association.odds(cells, view)
    columns = {"crude_odds_ratio": odds_ratio(view(counts_of(cells.totals.sum(axis=1)))), "adjusted_odds_ratio": pooled}
    columns |= with_interval("adjusted", pooled, error, cells.items.df)
    return {name + suffix: values for name, values in columns.items()}


def _p(cells: Cells, *claims: Claim) -> np.ndarray:
    """The largest of the claims' p-values, or NaN where the strata cannot inform one."""
    log_p = np.max([Pooled.of(view(counts_of(cells.totals))).log_p(sign) for view, sign in claims], axis=0)
    if cells.items.sample.design.is_survey:
        log_p = np.where(np.isnan(log_p), np.nan, association.log_p(cells, *claims))
    return np.exp(log_p)


def _adjusted(cells: Cells, kind: Kind) -> pd.DataFrame:
    if len(PARTS[kind.test]) == 2:
        return pd.DataFrame(_estimates(cells, association.whole) | {"adjusted_p": _p(cells, (association.whole, -1))})
    change, sign = change_in(cells), sign_of(kind.direction or "weaker")
    p_odds = np.where(np.isnan(change.size), np.nan, np.exp(change.log_p))
    if kind.test == "interaction":
        p = np.where(sign * change.size > 0, 1, p_odds)
    else:
        p = _p(cells, *claims_of(kind.test, sign))
    columns = _estimates(cells, association.inside, "_inside") | _estimates(cells, association.outside, "_outside")
    return pd.DataFrame(columns | {"adjusted_change": np.exp(change.size), "adjusted_p": p, "adjusted_p_odds": p_odds})


def adjust(table: pd.DataFrame, findings: Named, by: Names, *, design: Design | None = None) -> pd.DataFrame:
    """Findings of any kind, with estimates and their own test repeated within the strata of the columns `by`.

    A rule gets its Mantel–Haenszel odds ratio with a 95% interval. An exception or an interaction gets those inside and
    outside the probe, `adjusted_change`, and `adjusted_p_odds` (the odds ratio differs). A quantitative rule gets
    `adjusted_difference`. `adjusted_p` is the finding's own test, not corrected for the search. A measurement in `by`
    is cut into tenths. What the strata cannot inform, such as a rule about age adjusted for age, is NaN.
    """
    frame, names = as_frame(findings), as_list(by)
    if not names:
        raise InputError("Name at least one attribute to adjust for.")
    design, parts, places = design or design_of(frame), [], []
    for kind, rows in by_kind(frame, tests_of(frame), usual_test(frame)):
        own, fixed = frame.iloc[rows], list(dict.fromkeys([*names, *sorted(kind.adjusted_for)]))
        places.append(rows)
        if kind.test == "mean":
            parts.append(adjust_segments(table, own, design, fixed))
            continue
        analysed, sample = sampled(table, design)
        strata = Strata.of(analysed, fixed, sample.weights)
        named = names_in(*parts_of(own, PARTS[kind.test]))
        items = replace(encode_sample(without_measurements(analysed), sample, named=named), strata=strata)
        cells = cells_of(items.with_named(named), own, kind.test)
        parts.append(pd.concat([_adjusted(part, kind) for part in cells.in_parts()]))
    added = in_order(parts, places, frame)
    return frame.copy().assign(**{name: column.to_numpy() for name, column in added.items()})
