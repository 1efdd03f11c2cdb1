"""Confidence intervals for a rule's confidence and lift."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from stulong.checks import check_share
from stulong.errors import InputError
from stulong.measures import RuleCounts, lift, ratio
from stulong.mining.frames import rule_counts


def wilson(hits: np.ndarray, trials: np.ndarray, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval for each share; NaN where there are no trials."""
    from statsmodels.stats.proportion import proportion_confint  # slow to import

    low, high = proportion_confint(hits, np.maximum(trials, 1), alpha=1 - level, method="wilson")
    return np.where(trials > 0, low, np.nan), np.where(trials > 0, high, np.nan)


def _lift_interval(c: RuleCounts, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The delta method on log lift, with all four cells random. Undefined where no row meets the rule."""
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = ratio(1, c.ab) - ratio(1, c.a) - ratio(1, c.b) + ratio(2 * c.ab, c.a * c.b) - ratio(1, c.n)
        spread = np.where(c.ab > 0, np.exp(ndtri((1 + level) / 2) * np.sqrt(np.maximum(variance, 0))), np.nan)
    return lift(c) / spread, lift(c) * spread


def add_intervals(rules: pd.DataFrame, level: float = 0.95) -> pd.DataFrame:
    """Rules with `confidence_low`, `confidence_high`, `lift_low` and `lift_high`, uncorrected for the search.

    >>> rules = pd.DataFrame({"n": [1249], "n_a": [149], "n_b": [325], "n_ab": [56]})
    >>> add_intervals(rules).iloc[0, 4:].round(2).tolist()
    [0.3, 0.46, 1.19, 1.75]
    """
    check_share("level", level)
    if level == 1:
        raise InputError("level must be below 1. For 95%, write 0.95.")
    counts = rule_counts(rules)
    names = ("confidence_low", "confidence_high", "lift_low", "lift_high")
    bounds = (*wilson(counts.ab, counts.a, level), *_lift_interval(counts, level))
    return rules.assign(**dict(zip(names, bounds, strict=True)))
