"""Time to an event: Cox's model, with Efron's handling of tied times. Other kinds of event end follow-up."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stulong.design import Sample
from stulong.models.fit import Outcome, Working, records_of, sums_by
from stulong.models.incidence import cumulative_incidence

MOST_TIES = 1000  # of Efron's steps at one time. More events than this share them, which a count can call for.


class Ties(NamedTuple):
    """Efron's steps: at each time with d events, the shares 0, 1/d, 2/d … of them that have left the risk set."""

    time: np.ndarray  # of each step, as a place among the times of events
    gone: np.ndarray
    steps: np.ndarray  # at each time


def _from_the_end(totals: np.ndarray) -> np.ndarray:
    return totals[::-1].cumsum(axis=0)[::-1]


@dataclass(frozen=True, eq=False)
class RiskSets(Working):
    """The partial likelihood, in which each term is centred among those at risk. The residuals are martingale's."""

    last: np.ndarray  # for each row, how many times of events it was at risk for
    is_event: np.ndarray
    hazards: np.ndarray  # relative ones
    event_weights: np.ndarray  # at each time
    first_order: np.ndarray  # at each time, Σ weight · goneᵏ / at risk over its steps, for k = 0 and 1
    second_order: np.ndarray  # the same over the square of those at risk, for k = 0, 1 and 2

    def _totals(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each time, the terms' totals among those at risk and among the events, weighted by hazard."""
        times = len(self.event_weights)
        totals = sums_by(self.last + self.is_event * times, 2 * times + 1, matrix, self.weights * self.hazards)
        return _from_the_end(totals[1 : times + 1] + totals[times + 1 :]), totals[times + 1 :]

    def information(self, matrix: np.ndarray) -> np.ndarray:
        (at_risk, events), (plain, mixed, gone) = self._totals(matrix), self.second_order[:, :, None]
        tied, scaled = gone[:, 0] > 0, at_risk * np.sqrt(plain)
        cross = (at_risk[tied] * mixed[tied]).T @ events[tied]
        between = scaled.T @ scaled - cross - cross.T + (events[tied] * gone[tied]).T @ events[tied]
        whole = super().information(matrix)
        is_constant = np.isclose(whole.diagonal(), between.diagonal(), rtol=1e-10, atol=0)
        return (whole - between) * np.outer(~is_constant, ~is_constant)

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        (at_risk, events), (plain, mixed, gone) = self._totals(matrix), self.second_order[:, :, None]
        means = (self.first_order[0, :, None] * at_risk - self.first_order[1, :, None] * events) / self.event_weights[
            :, None
        ]
        expected = np.vstack([np.zeros(matrix.shape[1]), (plain * at_risk - mixed * events).cumsum(axis=0)])
        scores = super().scores(matrix) + self.hazards[:, None] * expected[self.last]
        own = self.last[self.is_event] - 1
        scores[self.is_event] -= means[own] + self.hazards[self.is_event, None] * (mixed * at_risk - gone * events)[own]
        return scores


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """`values` are 1 for the event, 0 for a censored time, and 2 for an event that competes with it."""

    times: np.ndarray
    horizon: float = np.nan  # the time at which risks are stated
    counts: np.ndarray | None = None  # the records in each row, which tie with each other

    measures = ("hazard ratio",)
    has_intercept = False

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values) & ~np.isnan(self.times)

    def counted(self, counts: np.ndarray | None) -> Self:
        return replace(self, counts=counts)

    @cached_property
    def _is_event(self) -> np.ndarray:
        return self.values == 1

    @cached_property
    def _last(self) -> np.ndarray:
        codes, times = pd.factorize(self.times, sort=True)
        return (np.bincount(codes[self._is_event], minlength=len(times)) > 0).cumsum()[codes]

    @cached_property
    def _ties(self) -> Ties:
        counts = None if self.counts is None else self.counts[self._is_event]
        events = np.bincount(self._last[self._is_event] - 1, counts)
        most = MOST_TIES if counts is not None else np.inf
        steps = np.minimum(events, most).astype(int)
        time = np.repeat(np.arange(len(steps)), steps)
        step = np.arange(len(time)) - (steps.cumsum() - steps)[time]
        return Ties(time, ((step + 0.5) * (events / steps)[time] - 0.5) / events[time], steps)

    def events(self, weights: np.ndarray) -> float:
        return weights @ (self._is_event & self.known)

    def at(self, predictor: np.ndarray, weights: np.ndarray) -> RiskSets:
        (time, gone, steps), last, is_event = self._ties, self._last, self._is_event
        centred = (predictor - predictor.max()).clip(-300)
        hazards, size = np.exp(centred), len(steps) + 1
        weighted, of_events = weights * hazards, weights * is_event
        at_risk = _from_the_end(np.bincount(last, weighted, size)[1:])
        event_weights = np.bincount(last, of_events, size)[1:]
        left = at_risk[time] - gone * np.bincount(last, weighted * is_event, size)[1:][time]
        masses = (event_weights / steps)[time]

        def over_steps(*terms: np.ndarray) -> np.ndarray:
            return np.array([np.add.reduceat(each, steps.cumsum() - steps) for each in terms], float)

        once = masses / left
        twice = once / left
        first, second = over_steps(once, once * gone), over_steps(twice, twice * gone, twice * gone * gone)
        expected = hazards * (np.append(0, first[0].cumsum())[last] - is_event * np.append(0, first[1])[last])
        log_likelihood = of_events @ centred - masses @ np.log(left)
        return RiskSets(
            log_likelihood,
            is_event - expected,
            expected,
            weights,
            last,
            is_event,
            hazards,
            event_weights,
            first,
            second,
        )

    def describe(self, groups: np.ndarray, size: int, sample: Sample) -> dict[str, np.ndarray]:
        records, horizon = records_of(sample, len(groups)), np.array([self.horizon])
        rows = (np.flatnonzero(groups == group) for group in range(size))
        risks = [cumulative_incidence(self.times[own], self.values[own], sample.take(own), horizon) for own in rows]
        return {
            "events": np.bincount(groups, records * self._is_event, size),
            "person_time": np.bincount(groups, records * self.times, size),
            "risk": np.array([risk[0] for risk in risks]),
        }
