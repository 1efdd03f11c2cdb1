"""Yes or no: logistic regression, with risks standardised over the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from stulong.core.measures import ratio
from stulong.design import Sample
from stulong.models.fit import Comparisons, Estimates, Fit, Outcome, Working, records_of, weights_of


@dataclass(frozen=True, eq=False)
class Binary(Outcome):
    """`values` are 1 for the event and 0 for none."""

    measures = ("risk ratio", "risk difference", "odds ratio")

    @classmethod
    def of(cls, codes: np.ndarray, event: int = 1) -> Self:
        """From each row's level, or −1 where it is unknown."""
        return cls(np.where(codes < 0, np.nan, codes == event))

    @cached_property
    def _against(self) -> np.ndarray:
        return 1 - 2 * self.values

    def events(self, weights: np.ndarray) -> float:
        return min(weights @ (self.values == 1), weights @ (self.values == 0))

    def at(self, predictor: np.ndarray, weights: np.ndarray) -> Working:
        odds_against = np.exp((predictor * self._against).clip(-60, 300))  # of what was seen
        right = 1 / (1 + odds_against)
        wrong = np.multiply(odds_against, right, out=odds_against)
        return Working(weights @ np.log(right), wrong * -self._against, np.maximum(right * wrong, 1e-30), weights)

    def describe(self, groups: np.ndarray, size: int, sample: Sample) -> dict[str, np.ndarray]:
        weights, records = weights_of(sample, len(groups)), records_of(sample, len(groups))
        risk = ratio(np.bincount(groups, weights * self.values, size), np.bincount(groups, weights, size))
        return {"events": np.bincount(groups, records * self.values, size), "risk": risk}

    def compare(self, fitted: Fit, comparisons: Comparisons) -> dict[str, Estimates]:
        """Each group's risk if all its rows had the level, against that if all had the reference."""
        terms, groups, group_of_row = comparisons
        unexposed = fitted.predictor - fitted.matrix[:, terms] @ fitted.coefficients[terms]
        inside = group_of_row[:, None] == groups
        shares = np.nan_to_num(ratio(inside, fitted.working.weights @ inside))

        def standardised(level: int) -> Estimates:
            risks = expit(unexposed[:, None] + level * fitted.coefficients[terms])
            weighted = shares * risks * fitted.working.weights[:, None]
            slopes, mean = weighted * (1 - risks), weighted.sum(axis=0)
            gradient = slopes.T @ fitted.matrix
            gradient[:, terms] = level * np.diag(slopes.sum(axis=0))
            return Estimates(mean, gradient, shares * (risks - mean))

        def log(risk: Estimates) -> Estimates:
            mean = risk.values.clip(1e-300)
            return Estimates(np.log(mean), risk.gradient / mean[:, None], np.asarray(risk.by_row) / mean)

        def gap(first: Estimates, second: Estimates) -> Estimates:
            return Estimates(*map(np.subtract, first, second, strict=True))  # type: ignore[arg-type]

        exposed, reference = standardised(1), standardised(0)
        return {
            "risk ratio": gap(log(exposed), log(reference)),
            "risk difference": gap(exposed, reference),
            "odds ratio": fitted.of_terms(terms),
        }
