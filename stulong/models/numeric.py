"""A number, or an ordered score: least squares, with robust errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stulong.core.measures import ratio
from stulong.design import Sample
from stulong.models.fit import Outcome, Working, records_of, weights_of


@dataclass(frozen=True, eq=False)
class Numeric(Outcome):
    measures = ("mean difference",)
    is_robust = True

    @cached_property
    def variance(self) -> float:  # type: ignore[override]
        return float(np.nanvar(self.values)) or 1.0

    @cached_property
    def _centred(self) -> np.ndarray:
        """The intercept is then small, and costs the other coefficients no digits."""
        return self.values - np.nanmean(self.values)

    def events(self, weights: np.ndarray) -> float:
        return weights @ self.known

    def at(self, predictor: np.ndarray, weights: np.ndarray) -> Working:
        residuals = self._centred - predictor
        return Working(-(weights @ residuals**2) / 2, residuals, np.ones(len(weights)), weights)

    def describe(self, groups: np.ndarray, size: int, sample: Sample) -> dict[str, np.ndarray]:
        weights, n = weights_of(sample, len(groups)), np.bincount(groups, records_of(sample, len(groups)), size)
        totals = np.bincount(groups, weights, size)
        mean = ratio(np.bincount(groups, weights * self.values, size), totals)
        squares = ratio(np.bincount(groups, weights * (self.values - mean[groups]) ** 2, size), totals)
        return {"mean": mean, "sd": np.sqrt(squares * ratio(n, np.where(n > 1, n - 1, np.nan)))}
