"""Corrections for testing many candidates.

statsmodels' `multipletests` gives the same numbers, but needs a p-value for every candidate, of which there may be
billions. Here the candidates that were not tested count as p = 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma

from stulong.core.thresholds import check_share
from stulong.defaults import ALPHA
from stulong.errors import check_choice

CORRECTIONS = ("bh", "by", "holm", "bonferroni")


@dataclass(frozen=True)
class Correction:
    """A significance level, and Benjamini–Hochberg, Benjamini–Yekutieli, Holm or Bonferroni."""

    alpha: float = ALPHA
    method: str = "bh"

    def __post_init__(self) -> None:
        check_share("alpha", self.alpha)
        check_choice("correction", self.method, CORRECTIONS)

    def q(self, p: np.ndarray, candidates: int) -> np.ndarray:
        """Adjusted p-values.

        >>> Correction().q(np.array([0.01, 0.001]), candidates=10).tolist()
        [0.05, 0.01]
        """
        m = float(max(candidates, len(p)))
        small = np.flatnonzero(p * (m - len(p) + 1 if self.method == "holm" else m) <= len(p))  # the others end at 1
        order = small[np.argsort(p[small])]
        ordered, rank = p[order], np.arange(1, len(order) + 1)
        if self.method == "bonferroni":
            adjusted = ordered * m
        elif self.method == "holm":
            adjusted = np.maximum.accumulate(ordered * (m - rank + 1))
        else:
            harmonic = digamma(m + 1) + np.euler_gamma if self.method == "by" else 1
            adjusted = np.minimum.accumulate((ordered * m * harmonic / rank)[::-1])[::-1]
        q = np.ones(len(p))
        q[order] = np.minimum(adjusted, 1)
        return q
