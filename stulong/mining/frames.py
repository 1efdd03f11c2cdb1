"""The columns of result frames.

Each row records its test and its number of candidates, since columns outlast filtering, `concat` and saving. Under a
design the measures are weighted, and the counts are of respondents.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stulong.core import measures
from stulong.core.measures import EXCEPTION_COUNTS, RULE_COUNTS, RuleCounts, confidence, lift, ratio
from stulong.core.thresholds import check_share
from stulong.counting.cells import Cells
from stulong.counting.items import Items
from stulong.errors import InputError
from stulong.evidence import adjusted, association
from stulong.evidence.change import Change
from stulong.evidence.correction import Correction
from stulong.evidence.kinds import DIRECTIONS, KINDS, TESTS, interaction_kinds
from stulong.evidence.variance import (
    Estimate,
    degrees_of_freedom,
    effective_size,
    ratio_interval,
    standard_error,
    wilson,
)
from stulong.mining.named import PARTS, require
from stulong.models.fit import critical_value
from stulong.thresholds import PREDICTABLE

KNOWN_COUNTS = tuple(f"known{name[1:]}" for name in EXCEPTION_COUNTS)


def result(
    items: Items, sets: dict[str, np.ndarray], columns: dict[str, Any], test: str, candidates: int, df: np.ndarray
) -> pd.DataFrame:
    """A frame of conditions, then of columns, then of how it was made."""
    size = len(next(iter(sets.values())))
    made: dict[str, Any] = {
        "test": pd.Categorical.from_codes(np.full(size, TESTS.categories.get_loc(test), np.int8), dtype=TESTS),
        "candidates": np.full(size, min(candidates, 2**63 - 1), np.int64),
    }
    if items.adjusted_for:
        made["adjusted_for"] = np.full(size, frozenset(items.adjusted_for), object)
    if items.sample.design.is_survey:
        roles = frozenset(f"{role}={name}" for role, name in items.sample.design.roles.items())
        made |= {"design": np.full(size, roles, object), "df": df.astype(np.int64)}
    conditions = {name: pd.Series(part, dtype=object, copy=False) for name, part in sets.items()}
    frame = pd.DataFrame(conditions | columns | made, copy=False)
    frame.attrs["candidates"] = candidates
    return frame


def evidence(log_p: np.ndarray, q: np.ndarray, correction: Correction) -> dict[str, np.ndarray]:
    return {"p": np.exp(log_p), "q": q, "significant": q <= correction.alpha, "log10_p": log_p / np.log(10)}


def _result(cells: Cells, columns: dict[str, Any], test: str, candidates: int) -> pd.DataFrame:
    sides = zip(PARTS[test], (cells.a, cells.b, cells.z), strict=False)
    sets = {name: cells.items.frozensets(side) for name, side in sides}
    return result(cells.items, sets, columns, test, candidates, degrees_of_freedom(cells))


def _rows(cells: Cells) -> dict[str, np.ndarray]:
    counts, known = cells.unweighted.counts, cells.unweighted.known
    columns = dict(zip(EXCEPTION_COUNTS, (*counts.whole, *counts.inside), strict=True))
    return columns | dict(zip(KNOWN_COUNTS, (count.copy() for count in (*known.whole, *known.inside)), strict=True))


def _design_errors(cells: Cells) -> dict[str, np.ndarray]:
    """What `add_intervals` needs under a design."""
    n, a, b, ab = (Estimate.total(cells.totals, mask) for mask in association.masks(association.whole))
    estimates = {"confidence_error": ab / a, "log_lift_error": ((ab / a) / (b / n)).log()}
    return {name: standard_error(cells, estimate)[0] for name, estimate in estimates.items()}


def rule_frame(cells: Cells, tests: dict[str, np.ndarray], candidates: int, known_rows: bool) -> pd.DataFrame:
    """Rules under mlxtend's column names, with their evidence and counts."""
    items, known = cells.items, cells.known.whole
    columns = measures.rule_measures(known if known_rows else cells.counts.whole) | tests
    columns |= {"known_confidence": measures.confidence(known), "known_lift": measures.lift(known)}
    columns["odds_ratio"] = measures.odds_ratio(known)
    if items.adjusted_for:
        log_odds, error = adjusted.odds_ratios(cells)
        low, high = ratio_interval(log_odds, error, degrees_of_freedom(cells))
        columns |= {"adjusted_odds_ratio": np.exp(log_odds), "adjusted_low": low, "adjusted_high": high}
    if items.sample.design.is_survey:
        columns |= _design_errors(cells if known_rows or cells.known is cells.counts else replace(cells, all_rows=True))
    rows = cells.unweighted
    columns |= zip(RULE_COUNTS, (rows.known if known_rows else rows.counts).whole, strict=True)
    columns |= zip(KNOWN_COUNTS, (count.copy() for count in rows.known.whole), strict=False)
    return _result(cells, columns, "known lift" if known_rows else "lift", candidates)


def _direction(stronger: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(stronger.astype(np.int8), dtype=DIRECTIONS)


def exception_frame(cells: Cells, tests: dict[str, np.ndarray], test: str, sign: int, candidates: int) -> pd.DataFrame:
    """Exceptions with the paper's measures, from all rows, and their evidence, from the known rows."""
    counts, known = cells.counts, cells.known
    columns: dict[str, Any] = {
        **measures.exception_measures(counts, sign),
        "confidence_gap": measures.confidence_gap(counts),
        **{name: tests[name] for name in ("p", "q", "significant")},
        "kind": pd.Categorical.from_codes(tests["kind"], dtype=KINDS),
        "direction": _direction(np.full(len(cells), sign < 0)),
    }
    places = {"inside": known.inside, "outside": known.outside}
    for measure in (measures.confidence, measures.lift, measures.odds_ratio):
        columns |= {f"{measure.__name__}_{place}": measure(own) for place, own in places.items()}
    columns |= {name: values for name, values in tests.items() if name not in columns}
    if cells.items.sample.design.is_survey:  # the counts cannot give these
        columns |= {f"converse_{place}": measures.ratio(own.ab, own.b) for place, own in places.items()}
        risks = zip(association.RISK_COLUMNS, association.risks(cells).T, strict=True)
        columns |= {name: values for name, values in risks if "exposed" in name}
    return _result(cells, columns | _rows(cells), test, candidates)


def interaction_frame(
    cells: Cells, change: Change, tests: dict[str, np.ndarray], alpha: float, candidates: int
) -> pd.DataFrame:
    """Interactions with their change, their four risks, and the paper's measures."""
    low, high = ratio_interval(change.size, change.error, change.df)
    risks = change.risks if cells.items.adjusted_for else association.risks(cells)
    columns: dict[str, Any] = {
        "kind": pd.Categorical.from_codes(interaction_kinds(cells, change, tests["significant"], alpha), dtype=KINDS),
        "direction": _direction(change.size > 0),
        **tests,
        "observed": cells.totals[:, 7],
        "expected": change.expected,
        "change": np.exp(change.size),
        "change_low": low,
        "change_high": high,
        "im": measures.im(cells.counts),
        "du": measures.rounded_du(cells.counts),
        **dict(zip(association.RISK_COLUMNS, risks.T, strict=True)),
        "stratified_odds_ratio_inside": change.odds_inside,
        "stratified_odds_ratio_outside": change.odds_outside,
        "by_construction": change.predictable >= PREDICTABLE,
    }
    return _result(cells, columns | _rows(cells), "interaction", candidates)


def add_intervals(rules: pd.DataFrame, level: float = 0.95) -> pd.DataFrame:
    """Rules with `confidence_low`, `confidence_high`, `lift_low` and `lift_high`, uncorrected for the search.

    The first is Wilson's interval, and the second the delta method's on log lift. Rules that were made under a design
    get that design's.

    >>> rules = pd.DataFrame({"n": [1249], "n_a": [149], "n_b": [325], "n_ab": [56]})
    >>> add_intervals(rules).iloc[0, 4:].round(2).tolist()
    [0.3, 0.46, 1.19, 1.75]
    """
    check_share("level", level)
    if level == 1:
        raise InputError("level must be below 1. For 95%, write 0.95.")
    require(rules, RULE_COUNTS)
    n, a, b, ab = counts = RuleCounts.of(rules).real()
    with np.errstate(invalid="ignore"):
        variance = ratio(1, ab) - ratio(1, a) - ratio(1, b) + ratio(2 * ab, a * b) - ratio(1, n)
    share, size, centre = confidence(counts), a, lift(counts)
    error = np.where(ab > 0, np.sqrt(variance.clip(0)), np.nan)
    df = np.full(len(rules), np.inf)
    if "df" in rules.columns:
        if "log_lift_error" not in rules.columns:
            raise InputError("Under a design, intervals need a frame of rules. Score these with stulong.score_rules.")
        designed = rules["df"].notna().to_numpy()
        share, centre, error, df = (
            np.where(designed, rules[name], plain)
            for name, plain in {"confidence": share, "lift": centre, "log_lift_error": error, "df": df}.items()
        )
        size = np.where(designed, effective_size(share, rules["confidence_error"].to_numpy(), a), a)
    low, high = wilson(share, size, z := critical_value(df, level))
    spread = np.exp(z * error)
    return rules.assign(confidence_low=low, confidence_high=high, lift_low=centre / spread, lift_high=centre * spread)
