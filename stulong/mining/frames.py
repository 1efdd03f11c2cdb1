"""The columns of result frames."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from stulong import measures
from stulong.evidence.correction import Correction
from stulong.evidence.exceptions import DIRECTIONS, KINDS
from stulong.measures import ExceptionCounts, RuleCounts
from stulong.mining.named import EXCEPTION, RULE, require

RULE_COUNTS = ("n", "n_a", "n_b", "n_ab")
EXCEPTION_COUNTS = (*RULE_COUNTS, "n_z", "n_az", "n_bz", "n_abz")
KNOWN_COUNTS = tuple(f"known{name[1:]}" for name in EXCEPTION_COUNTS)


def _frame(names: Iterable[str], sets: Sequence[np.ndarray], columns: dict[str, Any]) -> pd.DataFrame:
    conditions = {name: pd.Series(part, dtype=object, copy=False) for name, part in zip(names, sets, strict=True)}
    return pd.DataFrame(conditions | columns, copy=False)


def rule_frame(
    sides: Sequence[np.ndarray], counts: RuleCounts, log_p: np.ndarray, q: np.ndarray, level: Correction
) -> pd.DataFrame:
    """Rules under mlxtend's column names, with their evidence and counts."""
    tests = {"p": np.exp(log_p), "q": q, "significant": q <= level.alpha, "log10_p": log_p / np.log(10)}
    return _frame(RULE, sides, measures.rule_measures(counts) | tests | dict(zip(RULE_COUNTS, counts, strict=True)))


def exception_frame(
    sides: Sequence[np.ndarray],
    counts: ExceptionCounts,
    known: ExceptionCounts,
    tests: dict[str, np.ndarray],
    sign: int,
) -> pd.DataFrame:
    """Exceptions with the paper's measures, from all rows, and their evidence, from the known rows."""
    columns: dict[str, Any] = {
        "im": measures.im(counts),
        "du": measures.du(counts, sign),
        "support": measures.ratio(counts.inside.ab, counts.whole.n),
        "expected_support": measures.expected_support(counts),
        "confidence_gap": measures.confidence_gap(counts),
        **{name: tests[name] for name in ("p", "q", "significant")},
        "kind": pd.Categorical.from_codes(tests["kind"], dtype=KINDS),
        "direction": pd.Categorical.from_codes(np.full(len(tests["p"]), int(sign < 0)), dtype=DIRECTIONS),
    }
    outside = known.outside
    for measure in (measures.confidence, measures.lift, measures.odds_ratio):
        columns |= {
            f"{measure.__name__}_inside": measure(known.inside),
            f"{measure.__name__}_outside": measure(outside),
        }
    columns |= {name: values for name, values in tests.items() if name not in columns}
    columns |= zip(EXCEPTION_COUNTS, (*counts.whole, *counts.inside), strict=True)
    columns |= zip(KNOWN_COUNTS, (count.copy() for count in (*known.whole, *known.inside)), strict=True)
    return _frame(EXCEPTION, sides, columns)


def rule_counts(frame: pd.DataFrame, names: Sequence[str] = RULE_COUNTS) -> RuleCounts:
    """The counts in a frame of rules."""
    require(frame, names)
    return RuleCounts(*(frame[name].to_numpy(np.int64) for name in names))


def exception_counts(frame: pd.DataFrame, names: Sequence[str] = EXCEPTION_COUNTS) -> ExceptionCounts:
    """The counts in a frame of exceptions: on all rows, or with `KNOWN_COUNTS` on the rows that the tests use."""
    return ExceptionCounts(rule_counts(frame, names[:4]), rule_counts(frame, names[4:]))
