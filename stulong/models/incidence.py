"""The risk of an event by a time: Aalen and Johansen's, which is one less Kaplan and Meier's if no event competes.

An `event` is 1 for the event, 2 for one that competes with it, and 0 for a censored time.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stulong.design import Sample
from stulong.models.fit import critical_value, design_covariance, records_of, weights_of
from stulong.thresholds import LEAST_PEOPLE

LEAST_STEPS = 100  # of a curve


class LifeTable(NamedTuple):
    """At each time that occurs: those at risk, the two hazards, the share free of any event before, and the risk."""

    times: np.ndarray
    place: np.ndarray  # of each row's time
    at_risk: np.ndarray
    hazard: np.ndarray
    any_hazard: np.ndarray
    free: np.ndarray
    risk: np.ndarray


def life_table(times: np.ndarray, events: np.ndarray, weights: np.ndarray) -> LifeTable:
    distinct, place = np.unique(times, return_inverse=True)
    at_risk = np.bincount(place, weights)[::-1].cumsum()[::-1]
    hazard, any_hazard = (np.bincount(place, weights * own) / at_risk for own in (events == 1, events > 0))
    free = np.append(1, np.cumprod(1 - any_hazard))[:-1]
    return LifeTable(distinct, place, at_risk, hazard, any_hazard, free, np.cumsum(free * hazard))


def last_time_shown(times: np.ndarray, sample: Sample) -> float:
    """The last time at which five people are still at risk. What follows it would describe fewer."""
    if sample.persons is not None:
        times = pd.Series(times).groupby(sample.persons).max().to_numpy()
    counts = sample.counts if sample.persons is None else None
    if (len(times) if counts is None else counts.sum()) < LEAST_PEOPLE:
        return -np.inf
    if counts is None:
        return float(np.partition(times, -LEAST_PEOPLE)[-LEAST_PEOPLE])
    order = np.argsort(-times)
    return float(times[order[np.searchsorted(counts[order].cumsum(), LEAST_PEOPLE)]])


def cumulative_incidence(times: np.ndarray, events: np.ndarray, sample: Sample, at: np.ndarray) -> np.ndarray:
    """The risk by each of some times; NaN where fewer than five people are left at risk.

    >>> from stulong.design import Design
    >>> times, events = np.arange(1.0, 11), np.array([1, 0, 1, 0, 0, 0, 0, 0, 0, 0])
    >>> cumulative_incidence(times, events, Sample(Design()), np.array([0, 1, 3, 7])).round(4).tolist()
    [0.0, 0.1, 0.2125, nan]
    """
    if not len(times):
        return np.full(len(at), np.nan)
    table = life_table(times, events, weights_of(sample, len(times)))
    risks = np.append(0, table.risk)[np.searchsorted(table.times, at, side="right")]
    return np.where(at <= last_time_shown(times, sample), risks, np.nan)


def risk_interval(times: np.ndarray, events: np.ndarray, sample: Sample, horizon: float) -> tuple[float, float]:
    """The 95% interval of the risk by a time, on the log-log scale. Without competing events, it is Greenwood's."""
    risk = cumulative_incidence(times, events, sample, np.array([horizon]))[0]
    if not 0 < risk < 1:
        return np.nan, np.nan
    weights = weights_of(sample, len(times))
    t = life_table(times, events, weights)
    counted = (t.times <= horizon) / t.at_risk
    gain = t.free * counted  # how the risk moves with one more event at each time
    loss = np.where(t.any_hazard < 1, (risk - t.risk) / (1 - t.any_hazard).clip(1e-300), 0) * counted
    expected = np.cumsum(gain * t.hazard - loss * t.any_hazard)
    influence = (events == 1) * gain[t.place] - (events > 0) * loss[t.place] - expected[t.place]
    variance, df = weights @ influence**2, sample.degrees(slice(None))
    if sample.design.is_survey:
        variance = design_covariance(sample, influence[:, None])[0, 0]
    spread = np.exp(critical_value(df) * np.sqrt(variance) / ((1 - risk) * -np.log1p(-risk)))
    return 1 - (1 - risk) ** (1 / spread), 1 - (1 - risk) ** spread


def curve(times: np.ndarray, events: np.ndarray, sample: Sample, longest: float, horizon: float) -> pd.DataFrame:
    """The risk and the number at risk at round times up to `longest`, for as long as five people are at risk.

    It is read off at even steps, so it gives no one's own time. The row of the horizon has the risk's interval.
    """
    step = 10.0 ** np.floor(np.log10(longest / LEAST_STEPS))
    step *= max(factor for factor in (1, 2, 5) if longest / (step * factor) >= LEAST_STEPS or factor == 1)
    at = np.unique(np.append(np.round(np.arange(0, longest + step / 2, step), 12), horizon))
    at = at[at <= last_time_shown(times, sample)]
    order = np.argsort(times)
    left = np.append(records_of(sample, len(times))[order][::-1].cumsum()[::-1], 0)
    low, high = np.where(at == horizon, np.array([risk_interval(times, events, sample, horizon)]).T, np.nan)
    columns = {"time": at, "risk": cumulative_incidence(times, events, sample, at), "low": low, "high": high}
    return pd.DataFrame(columns | {"at_risk": left[np.searchsorted(times[order], at)].astype(np.int64)})
