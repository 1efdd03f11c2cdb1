"""The tests of an exception, and its kind. `sign` is 1 where a rule is weaker in the probe, and −1 where stronger."""

import numpy as np
import pandas as pd

from stulong.errors import check_choice
from stulong.evidence.correction import Correction
from stulong.evidence.exact import log_fisher, log_zelen
from stulong.measures import ExceptionCounts, RuleCounts

DIRECTIONS = pd.CategoricalDtype(["weaker", "stronger"])
KINDS = pd.CategoricalDtype(["reversed", "weaker", "stronger", "rarer", "commoner", "undetermined"])
CHANGED = ["reversed", "weaker", "stronger"]  # the kinds in which the association itself differs


def sign_of(direction: str) -> int:
    """1 for "weaker" and −1 for "stronger"."""
    check_choice("direction", direction, DIRECTIONS.categories)
    return 1 if direction == "weaker" else -1


def among_a(c: ExceptionCounts) -> RuleCounts:
    """Z against B, among the rows with A: whether the confidence of A ⇒ B moves inside Z."""
    return RuleCounts(c.whole.a, c.inside.a, c.whole.ab, c.inside.ab)


def among_b(c: ExceptionCounts) -> RuleCounts:
    """The same for B ⇒ A."""
    return RuleCounts(c.whole.b, c.inside.b, c.whole.ab, c.inside.ab)


def log_p_gap(c: ExceptionCounts, sign: int) -> np.ndarray:
    """The test that the confidence of A ⇒ B falls inside Z."""
    return log_fisher((among_a(c), sign))


def log_p_du(c: ExceptionCounts, sign: int) -> np.ndarray:
    """The test of DU > 0, which holds exactly when both confidences fall inside Z. The larger p-value tests both.

    >>> r46 = ExceptionCounts(*(RuleCounts(*np.array([c]).T) for c in ([1249, 149, 325, 56], [276, 19, 19, 1])))
    >>> np.exp(log_p_du(r46, 1)).round(4).tolist()
    [0.1286]
    """
    return log_fisher((among_a(c), sign), (among_b(c), sign))


def kind_tests(c: ExceptionCounts, sign: int) -> dict[str, np.ndarray]:
    """The p-value behind each kind.

    odds: the odds ratio is lower inside Z than outside. reversal: besides that, it is below 1 inside and above 1
    outside. sides: A and B are each rarer inside Z.
    """
    (n, a, b, _), (z, az, bz, _), outside = c.whole, c.inside, c.outside
    odds = log_zelen(c.inside, outside, sign)
    reversal = log_fisher((c.inside, sign), (outside, -sign), floor=odds)
    sides = log_fisher((RuleCounts(n, a, z, az), sign), (RuleCounts(n, b, z, bz), sign))
    return {"odds": np.exp(odds), "reversal": np.exp(reversal), "sides": np.exp(sides)}


def evidence(
    c: ExceptionCounts, log_p: np.ndarray, sign: int, level: Correction, candidates: int
) -> dict[str, np.ndarray]:
    """Every test, each corrected over all candidates, and the kind as a code of `KINDS`."""
    p = np.exp(log_p)
    columns = {"p": p, "q": level.q(p, candidates), "log10_p": log_p / np.log(10)}
    for name, values in kind_tests(c, sign).items():
        columns |= {f"p_{name}": values, f"q_{name}": level.q(values, candidates)}
    kinds = ["reversed", "weaker", "rarer"] if sign > 0 else ["reversed", "stronger", "commoner"]
    *codes, neither = KINDS.categories.get_indexer([*kinds, "undetermined"])
    shown = [columns[f"q_{name}"] <= level.alpha for name in ("reversal", "odds", "sides")]
    return columns | {"significant": columns["q"] <= level.alpha, "kind": np.select(shown, codes, neither)}
