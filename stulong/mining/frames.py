"""The columns of result frames.

Each row records its test and its number of candidates, since columns outlast filtering, `concat` and saving. Under a
design the measures are weighted, and the counts are of respondents.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stulong.core import measures
from stulong.core.measures import ExceptionCounts, RuleCounts
from stulong.counting.cells import Cells
from stulong.counting.items import Items
from stulong.counting.itemsets import distinct
from stulong.evidence import association
from stulong.evidence.change import Change
from stulong.evidence.correction import Correction
from stulong.evidence.kinds import DIRECTIONS, KINDS, TESTS, interaction_kinds
from stulong.evidence.risks import risks
from stulong.evidence.variance import error_of, reach, total
from stulong.mining.named import EXCEPTION, RULE, require

RULE_COUNTS = ("n", "n_a", "n_b", "n_ab")
EXCEPTION_COUNTS = (*RULE_COUNTS, "n_z", "n_az", "n_bz", "n_abz")
KNOWN_COUNTS = tuple(f"known{name[1:]}" for name in EXCEPTION_COUNTS)
PREDICTABLE = 0.95  # the λ at which two attributes all but fix the third


def result(
    items: Items, sets: dict[str, np.ndarray], columns: dict[str, Any], test: str, candidates: int
) -> pd.DataFrame:
    """A frame of conditions, then of columns, then of how it was made."""
    size = len(next(iter(sets.values())))
    made: dict[str, Any] = {
        "test": pd.Categorical.from_codes(np.full(size, TESTS.categories.get_loc(test), np.int8), dtype=TESTS),
        "candidates": np.full(size, min(candidates, 2**63 - 1), np.int64),
    }
    if items.strata.names:
        made["adjusted_for"] = np.full(size, frozenset(items.strata.names), object)
    if items.sample.design.is_survey:
        roles = frozenset(f"{role}={name}" for role, name in items.sample.design.roles.items())
        made |= {"design": np.full(size, roles, object), "df": np.full(size, items.df, np.int64)}
    conditions = {name: pd.Series(part, dtype=object, copy=False) for name, part in sets.items()}
    frame = pd.DataFrame(conditions | columns | made, copy=False)
    frame.attrs["candidates"] = candidates
    return frame


def evidence(log_p: np.ndarray, q: np.ndarray, correction: Correction) -> dict[str, np.ndarray]:
    return {"p": np.exp(log_p), "q": q, "significant": q <= correction.alpha, "log10_p": log_p / np.log(10)}


def _conditions(cells: Cells, names: Sequence[str]) -> dict[str, np.ndarray]:
    sides = zip(names, (cells.a, cells.b, cells.z), strict=False)
    return {name: cells.items.frozensets(*distinct(side)) for name, side in sides}


def _rows(cells: Cells) -> dict[str, np.ndarray]:
    counts, known = cells.unweighted.counts, cells.unweighted.known
    columns = dict(zip(EXCEPTION_COUNTS, (*counts.whole, *counts.inside), strict=True))
    return columns | dict(zip(KNOWN_COUNTS, (count.copy() for count in (*known.whole, *known.inside)), strict=True))


def with_interval(name: str, value: np.ndarray, error: np.ndarray, df: float) -> dict[str, np.ndarray]:
    """The ends of a ratio's 95% interval, from the error of its log."""
    with np.errstate(invalid="ignore", over="ignore"):
        spread = np.exp(reach(df) * error)
        return {f"{name}_low": value / spread, f"{name}_high": value * spread}


def _design_errors(cells: Cells) -> dict[str, np.ndarray]:
    """What `add_intervals` needs under a design."""
    n, a, b, ab = (total(cells.totals, mask) for mask in association.masks(association.whole))
    return {"confidence_error": error_of(cells, ab / a), "log_lift_error": error_of(cells, ((ab / a) / (b / n)).log())}


def rule_frame(cells: Cells, tests: dict[str, np.ndarray], candidates: int, known_rows: bool) -> pd.DataFrame:
    """Rules under mlxtend's column names, with their evidence and counts."""
    items, known = cells.items, cells.known.whole
    columns = measures.rule_measures(known if known_rows else cells.counts.whole) | tests
    columns |= {"known_confidence": measures.confidence(known), "known_lift": measures.lift(known)}
    columns["odds_ratio"] = measures.odds_ratio(known)
    if items.strata.names:
        parts = [association.odds(part, association.whole) for part in cells.in_parts()]
        odds, error = map(np.concatenate, zip(*parts, strict=True))
        columns |= {"adjusted_odds_ratio": odds} | with_interval("adjusted", odds, error, items.df)
    if items.sample.design.is_survey:
        columns |= _design_errors(replace(cells, items=items.unadjusted, all_rows=not known_rows))
    rows = cells.unweighted
    columns |= zip(RULE_COUNTS, (rows.known if known_rows else rows.counts).whole, strict=True)
    columns |= zip(KNOWN_COUNTS, (count.copy() for count in rows.known.whole), strict=False)
    return result(items, _conditions(cells, RULE), columns, "known lift" if known_rows else "lift", candidates)


def _direction(stronger: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(stronger.astype(np.int8), dtype=DIRECTIONS)


def exception_frame(cells: Cells, tests: dict[str, np.ndarray], test: str, sign: int, candidates: int) -> pd.DataFrame:
    """Exceptions with the paper's measures, from all rows, and their evidence, from the known rows."""
    counts, known = cells.counts, cells.known
    columns: dict[str, Any] = {
        "im": measures.im(counts),
        "du": measures.rounded_du(counts, sign),
        "support": measures.ratio(counts.inside.ab, counts.whole.n),
        "expected_support": measures.expected_support(counts),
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
        columns |= risks(cells, compared=False)
    return result(cells.items, _conditions(cells, EXCEPTION), columns | _rows(cells), test, candidates)


def interaction_frame(
    cells: Cells, change: Change, tests: dict[str, np.ndarray], alpha: float, candidates: int
) -> pd.DataFrame:
    """Interactions with their change, their four risks, and the paper's measures."""
    size = np.exp(change.size)
    columns: dict[str, Any] = {
        "kind": pd.Categorical.from_codes(interaction_kinds(cells, change, tests["significant"], alpha), dtype=KINDS),
        "direction": _direction(change.size > 0),
        **tests,
        "observed": change.observed,
        "expected": change.expected,
        "change": size,
        **with_interval("change", size, change.error, cells.items.df),
        "im": measures.im(cells.counts),
        "du": measures.rounded_du(cells.counts),
        **risks(cells),
        "stratified_odds_ratio_inside": change.odds_inside,
        "stratified_odds_ratio_outside": change.odds_outside,
        "by_construction": change.predictable >= PREDICTABLE,
    }
    return result(cells.items, _conditions(cells, EXCEPTION), columns | _rows(cells), "interaction", candidates)


def rule_counts(frame: pd.DataFrame, names: Sequence[str] = RULE_COUNTS) -> RuleCounts:
    """The counts in a frame of rules."""
    require(frame, names)
    return RuleCounts(*(frame[name].to_numpy(np.int64) for name in names))


def exception_counts(frame: pd.DataFrame, names: Sequence[str] = EXCEPTION_COUNTS) -> ExceptionCounts:
    """The counts in a frame of exceptions: on all rows, or with `KNOWN_COUNTS` on the rows that the tests use."""
    return ExceptionCounts(rule_counts(frame, names[:4]), rule_counts(frame, names[4:]))
