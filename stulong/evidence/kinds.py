"""The tests of an exception, and its kind. `sign` is 1 where a rule is weaker in the probe, and −1 where stronger."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stulong.core.measures import odds_ratio
from stulong.counting.cells import Cells
from stulong.errors import check_choice
from stulong.evidence import association
from stulong.evidence.association import Claim, a_by_probe, among_a, among_b, b_by_probe
from stulong.evidence.change import Change, change_in, log_p_pooled, log_p_reversal
from stulong.evidence.correction import Correction
from stulong.thresholds import REVERSAL_LEVEL

# What a result's `p` tests. "known lift" is "lift" with every measure on the rows where the attributes are known.
TESTS = pd.CategoricalDtype(["lift", "known lift", "du", "confidence", "interaction", "mean"])
DIRECTIONS = pd.CategoricalDtype(["weaker", "stronger"])
KINDS = pd.CategoricalDtype(["reversed", "weaker", "stronger", "rarer", "commoner", "undetermined"])
REVERSED, WEAKER, STRONGER, RARER, COMMONER, UNDETERMINED = range(6)
CHANGED = ["reversed", "weaker", "stronger"]  # the kinds in which the association itself differs


def sign_of(direction: str) -> int:
    """1 for "weaker" and −1 for "stronger"."""
    check_choice("direction", direction, DIRECTIONS.categories)
    return 1 if direction == "weaker" else -1


def claims_of(test: str, sign: int) -> Sequence[Claim]:
    """DU > 0 holds exactly when both confidences fall inside Z. A confidence exception claims only the first."""
    return [(among_a, sign), (among_b, sign)] if test == "du" else [(among_a, sign)]


def exception_kinds(cells: Cells, sign: int, correction: Correction, candidates: int) -> dict[str, np.ndarray]:
    """The kind as a code of `KINDS`, and the tests behind it, each corrected over all candidates.

    odds: the odds ratios inside and outside Z differ, both as they stand and net of pooling. reversal: besides that,
    they lie on opposite sides of 1. sides: A and B are each rarer inside Z.
    """
    odds, reversal, weakens = log_p_pooled(cells), np.zeros(len(cells)), np.ones(len(cells), bool)
    rows = np.flatnonzero(correction.q(np.exp(odds), candidates) <= correction.alpha)  # the others have failed already
    differing, pooled = cells.take(rows), odds[rows]
    odds[odds <= np.log(correction.alpha)] = 0  # unless it is tested further, as pooling alone may have made it small
    change = change_in(differing)
    lower = odds_ratio(differing.known.inside) < odds_ratio(differing.known.outside)
    odds[rows] = np.where(lower == (change.size < 0), np.maximum(pooled, change.log_p), 0)
    reversal[rows], weakens[rows] = np.maximum(odds[rows], log_p_reversal(differing, change)), change.weakens
    sides = association.log_p(cells, (a_by_probe, sign), (b_by_probe, sign))

    columns: dict[str, np.ndarray] = {}
    shown = {}
    for name, values in {"odds": np.exp(odds), "reversal": np.exp(reversal), "sides": np.exp(sides)}.items():
        columns |= {f"p_{name}": values, f"q_{name}": correction.q(values, candidates)}
        shown[name] = columns[f"q_{name}"] <= correction.alpha
    kind = np.select(
        [shown["reversal"], shown["odds"] & weakens, shown["odds"], shown["sides"]],
        [REVERSED, WEAKER, STRONGER, RARER if sign > 0 else COMMONER],
        UNDETERMINED,
    )
    return columns | {"kind": kind}


def interaction_kinds(cells: Cells, change: Change, significant: np.ndarray, alpha: float) -> np.ndarray:
    """Codes of `KINDS`. The search picked these splits, so a reversal needs each side's test at a stricter level."""
    reverses = log_p_reversal(cells, change) <= np.log(alpha * REVERSAL_LEVEL)
    return np.select([~significant, reverses, change.weakens], [UNDETERMINED, REVERSED, WEAKER], STRONGER)
