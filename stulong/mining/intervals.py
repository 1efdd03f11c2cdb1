"""Confidence intervals for a rule's confidence and lift."""

import numpy as np
import pandas as pd

from stulong.core.measures import RULE_COUNTS, RuleCounts, confidence, lift, ratio
from stulong.core.thresholds import check_share
from stulong.errors import InputError
from stulong.evidence.variance import effective_size, wilson
from stulong.mining.named import require
from stulong.models.fit import critical_value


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
