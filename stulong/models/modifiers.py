"""For whom does an effect differ? A search of many columns, with a p that allows for the whole search."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, log_ndtr, ndtri, ndtri_exp, stdtr

from stulong.design import Sample
from stulong.models.contrasts import Candidate, Contrast, candidate, with_people
from stulong.models.effects import Levels, Model, is_ratio
from stulong.models.fit import critical_value, fit, records_of, weights_of
from stulong.models.nuisance import Ridge, dispersion, fit_both
from stulong.models.numeric import Numeric
from stulong.models.terms import curve, curve_size, natural_spline
from stulong.thresholds import (
    CUT_HANDICAP,
    EVENTS_FOR_KNOTS,
    IN_FULL_BELOW,
    LEAST_INFORMATION,
    LEAST_LEFT,
    LEAST_PEOPLE,
    MOST_IN_FULL,
    PROGNOSTIC_CHI2,
    PROGNOSTIC_SHARE,
    REAL_CHANGE,
    SLIGHT_CHANGE,
    THRESHOLD_MARGIN,
)

POINTS = 40  # of a curve


class Modifiers(NamedTuple):
    """A row for each column that could be tested, the strongest first, and the p of "the effect does not vary"."""

    rows: list[dict[str, Any]]
    p: float


class Estimate(NamedTuple):
    change: float
    error: float
    df: float


class Best(NamedTuple):
    """A column's strongest contrast."""

    column: Candidate
    contrast: Contrast
    log_p: float  # allowing for the column's other contrasts
    tries: float  # how many independent tests those are worth
    estimate: Estimate  # one Newton step from no change
    trend_as_good: bool


class Scores:
    """What each row says of a change in the effect: the centred exposure, times the outcome's residual."""

    def __init__(self, ridge: Ridge, centred: np.ndarray) -> None:
        fitted, working = ridge.fitted, ridge.fitted.working
        records = records_of(fitted.sample, len(centred))
        self.is_model_based = fitted.is_model_based
        self.scores = working.weights * centred * working.residuals
        self.information = working.weights * (centred**2 * working.working_weights).clip(1e-12)
        self.squares, self.expected = self.scores**2 / records, self.information * working.weights / records
        self.fourths = self.squares**2 / records
        self.clusters, self.units, total = None, records.sum(), self.squares.sum()
        if fitted.sample.design.cluster is not None:
            self.clusters = np.unique(np.asarray(fitted.sample.clusters), return_inverse=True)[1]
            self.units = self.clusters.max() + 1
            total = min(total, (np.bincount(self.clusters, self.scores) ** 2).sum())
        if not self.is_model_based:
            self.expected *= total / self.expected.sum()

    def _test(self, bins: np.ndarray, contrasts: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each contrast's score, its variance, and the normal |z| that has its p.

        A third of the sandwich and two thirds of the model's variance make a skewed score follow the likelihood
        ratio, which rare events need. Where the model's variance is not to be trusted, the sandwich alone must agree.
        """
        size = contrasts.shape[1]
        scores = contrasts @ np.bincount(bins, self.scores, size)
        if self.clusters is None:
            sandwich = contrasts**2 @ np.bincount(bins, self.squares, size) + 1e-150
        else:
            totals = np.bincount(self.clusters * size + bins, self.scores, self.units * size).reshape(-1, size)
            sandwich = ((contrasts @ (totals.T @ totals)) * contrasts).sum(axis=1).clip(1e-150)
        blend = (2 * contrasts**2 @ expected + sandwich) / 3
        variances = blend if self.is_model_based else np.maximum(blend, sandwich)
        if self.clusters is None:  # Edgeworth's term: a sum of few scores, over its own spread, has light tails
            z = np.abs(scores) / np.sqrt(variances)
            fourths = contrasts**4 @ np.bincount(bins, self.fourths, size) / np.maximum(blend, sandwich) ** 2
            return scores, variances, z + fourths * np.clip(z**3 - 3 * z, 0, 100) / 12
        t = np.sqrt((self.units - 1) * scores**2 / (self.units * sandwich - scores**2).clip(1e-9 * sandwich))
        return scores, variances, np.minimum(np.abs(scores) / np.sqrt(blend), -ndtri(stdtr(self.units - 1, -t)))

    def best(self, column: Candidate) -> Best:
        """Test each contrast of a column, centred among the rows where the column is known."""
        bins, values = column.bins, np.array([each.values for each in column.contrasts], float)
        information, expected = (
            np.bincount(bins, own, values.shape[1] + 1) for own in (self.information, self.expected)
        )
        means = values @ information[:-1] / information[:-1].sum()
        contrasts = np.column_stack([values - means[:, None], np.zeros(len(values))])
        totals, variances, z = self._test(bins, contrasts, expected)

        is_trend = np.array([each.form == "trend" for each in column.contrasts])
        handicaps = CUT_HANDICAP * (is_trend.any() & ~is_trend)
        place = (z**2 - handicaps).argmax()
        bars = np.sqrt((z[place] ** 2 - handicaps[place] + handicaps).clip(0))
        log_p = _log_chance_of_any(contrasts * np.sqrt(expected), bars)
        tries = np.exp(log_p - np.log(2) - log_ndtr(-z[place]))
        slope = contrasts[place] ** 2 @ information
        as_good = bool((z[is_trend] ** 2 > z[place] ** 2 - THRESHOLD_MARGIN).any())
        estimate = Estimate(totals[place] / slope, np.sqrt(variances[place]) / slope, min(self.units - 1, 1e6))
        return Best(column, column.contrasts[place], log_p, tries, estimate, as_good)


@cache
def _draws(tests: int, bins: int) -> tuple[np.ndarray, np.ndarray]:
    generator, size = np.random.default_rng(0), tests * -(-400 // tests)
    return generator.standard_normal((size, bins)), np.log(generator.random(size))


def _log_chance_of_any(loadings: np.ndarray, bars: np.ndarray) -> float:
    """The log of the chance that any of some correlated |z| passes its bar. Each z loads on independent normals.

    It is Bonferroni's sum, with each term divided by the number that pass along with it. Seeded draws in which that
    term does pass give the number, so that a small chance is as exact as a large one.
    """
    loadings = loadings / np.linalg.norm(loadings, axis=1, keepdims=True).clip(1e-300)
    normals, log_uniforms = _draws(*loadings.shape)
    z, forced, tails = normals @ loadings.T, np.arange(len(normals)) % len(bars), log_ndtr(-bars)
    shifts = -ndtri_exp(tails[forced] + log_uniforms) - z[np.arange(len(z)), forced]
    passing = (np.abs(z + shifts[:, None] * (loadings @ loadings.T)[forced]) >= bars).sum(axis=1).clip(1)
    return min(tails.max() + np.log(2 * len(bars) * np.mean(np.exp(tails - tails.max())[forced] / passing)), 0)


def _shares(ridge: Ridge, names: list[str]) -> np.ndarray:
    """Each column's share of the chance of a false alarm. A modifier mostly foretells the outcome too.

    That evidence is independent of the contrasts, which are centred, so that using it leaves p valid.
    """
    fitted, evidence = ridge.fitted, np.zeros(len(names))
    unit = dispersion(fitted.working, records_of(fitted.sample, len(fitted.matrix)))
    for place, name in enumerate(names):
        if (own := (ridge.owners == name) & fitted.kept).any():
            coefficients = fitted.coefficients[own]
            evidence[place] = coefficients @ np.linalg.pinv(fitted.inverse[np.ix_(own, own)]) @ coefficients / unit
            evidence[place] -= own.sum() - 1
    chances = expit((evidence - PROGNOSTIC_CHI2) / 2)
    return (1 - PROGNOSTIC_SHARE) / len(names) + PROGNOSTIC_SHARE * chances / chances.sum()


def _in_full(ridge: Ridge, exposed: np.ndarray, centred: np.ndarray, best: Best) -> Estimate:
    """The change from a fit that has it, if that settles. The propensity is in it, in case the other terms err."""
    null, bins = ridge.fitted, best.column.bins
    values, missing = np.append(best.contrast.values, 0.0)[bins], bins == len(best.contrast.values)
    added = [values, (exposed - centred) * values, exposed - centred, exposed * values]
    added = [missing, exposed * missing, *added] if missing.any() else added
    penalty = np.append(ridge.penalty, np.zeros(len(added)))
    penalty[-3:-1] = null.working.weights @ null.working.working_weights / 1e4  # they may barely vary
    fitted = fit(null.outcome, np.vstack([null.matrix.T, *added]).T, null.sample, null.coefficients, penalty)
    inference = fitted.infer(fitted.of_terms(np.array([-1])))
    estimate = Estimate(inference.values[0], inference.errors[0], min(inference.df[0], 1e6))
    return estimate if np.isfinite(estimate).all() else best.estimate


def shrink(t: float, df: float, odds: float) -> np.ndarray:
    """The posterior mean of a change and its interval, in standard errors, given the prior odds that it is real.

    The interval also holds the one that would apply were it known to be real: weak evidence rules nothing out.

    >>> shrink(2.5, 1000, 0.005).round(1).tolist(), shrink(8, 1000, 0.005).round(1).tolist()
    ([0.5, -0.4, 4.1], [7.8, 5.8, 9.8])
    """
    grid = t + np.linspace(-15, 15, 601)
    likelihood = (1 + (grid - t) ** 2 / df) ** (-(df + 1) / 2)
    real = likelihood * odds * REAL_CHANGE / (np.pi * (REAL_CHANGE**2 + grid**2))
    either = real + likelihood * np.exp(-((grid / SLIGHT_CHANGE) ** 2) / 2) / (SLIGHT_CHANGE * np.sqrt(2 * np.pi))
    ends = [np.interp([0.025, 0.975], (each.cumsum() - each / 2) / each.sum(), grid) for each in (real, either)]
    return np.array([either @ grid / either.sum(), np.min(ends), np.max(ends)])


def _copies(column: Candidate, flags: np.ndarray, weights: np.ndarray) -> bool:
    """Whether a column all but gives a yes or no. Held fixed, it would leave nothing to compare."""
    cells = np.bincount(2 * column.bins + flags, weights, 2 * len(column.bin_of_cell)).reshape(-1, 2)
    totals, ones = cells.sum(axis=1), cells[:, 1]
    return ones @ (1 - ones / totals.clip(1e-300)) < LEAST_LEFT * ones.sum() * (1 - ones.sum() / totals.sum())


def _on_its_scale(model: Model, figures: np.ndarray) -> np.ndarray:
    return np.exp(figures) if is_ratio(model.outcome.measures[-1]) else figures


@np.errstate(over="ignore", invalid="ignore")  # in a fit that runs away
def search_modifiers(
    model: Model, exposure: Levels, candidates: pd.DataFrame, shared: dict[Any, Any] | None = None
) -> Modifiers:
    """For each column, the level, cut or trend along which the effect of an exposure of two levels changes most.

    Searches of one table may be given one `shared`, in which they keep the columns that they have worked out.
    """
    rows, nothing = model.known & (exposure.codes >= 0), Modifiers([], np.nan)
    model, exposed = model.take(rows), exposure.codes[rows] == 1
    outcome, sample, weights = model.outcome, model.sample, weights_of(model.sample, len(exposed))
    if sample.people(exposed, 2).min() < LEAST_PEOPLE or not np.ptp(outcome.at(0 * weights, weights).residuals):
        return nothing
    flags = [exposed] if isinstance(outcome, Numeric) else [exposed, outcome.values == 1]
    made = ({} if shared is None else shared).setdefault(np.packbits(rows).tobytes(), {})
    for name in (name for name in candidates if name not in made):
        made[name] = candidate(candidates[name] if rows.all() else candidates[name][rows], sample)
    every = (with_people(made[name], exposed, sample) for name in candidates if made[name])
    columns = [column for column in every if not any(_copies(column, own, weights) for own in flags)]
    if not any(column.contrasts for column in columns):
        return nothing
    ridge, centred = fit_both(model, exposed, columns)
    scores = Scores(ridge, centred)
    if not scores.information.sum() > LEAST_INFORMATION * weights.sum() / records_of(sample, len(exposed)).sum():
        return nothing
    bests = [scores.best(column) for column in columns if column.contrasts]
    shares, log_ps = _shares(ridge, [best.column.name for best in bests]), np.array([best.log_p for best in bests])
    ps = -np.expm1(np.log1p(-np.exp(log_ps).clip(max=1 - 1e-16)) / shares)  # Šidák's, with weights

    found: list[dict[str, Any]] = []
    for place in np.lexsort([log_ps - np.log(shares), ps]):
        best, share, p = bests[place], shares[place], ps[place]
        is_leading = not found or (p < IN_FULL_BELOW and len(found) < MOST_IN_FULL)
        change, error, df = _in_full(ridge, exposed, centred, best) if is_leading else best.estimate
        raw = change + error * critical_value(df) * np.array([0, -1, 1])
        shrunk = error * shrink(change / error, df, share / best.tries)
        inside = np.full(len(rows), -1, np.int8)
        inside[rows] = np.append(best.contrast.inside, -1)[best.column.bins]
        form, level, cut, is_upper, *_ = best.contrast
        row = {"column": best.column.name, "form": form, "level": level, "cut": cut, "inside": inside}
        row |= {"is_upper": is_upper, "p": float(p), "trend_as_good": best.trend_as_good}
        for name, figures in {"change": raw, "shrunk": shrunk}.items():
            row |= zip((name, f"{name}_low", f"{name}_high"), _on_its_scale(model, figures).tolist(), strict=True)
        found.append(row)
    return Modifiers(found, found[0]["p"])


def _fifth_lowest(values: np.ndarray, sample: Sample) -> float:
    """The lowest value that has five people at or below it."""
    order = np.argsort(values, kind="stable")
    new = records_of(sample, len(values))[order]
    if sample.persons is not None:
        new = ~pd.Index(sample.persons[order]).duplicated()
    return np.append(values[order], np.inf)[np.searchsorted(new.cumsum(), LEAST_PEOPLE)]


@np.errstate(over="ignore", invalid="ignore")
def effect_along(model: Model, exposure: Levels, values: np.ndarray) -> pd.DataFrame:
    """An exposure's effect as a natural spline in a measurement. It has no rows where there is no estimate."""
    rows = model.known & (exposure.codes >= 0) & np.isfinite(values)
    model, exposed, values = model.take(rows), exposure.codes[rows] == 1, values[rows]
    sample, weights, names = model.sample, weights_of(model.sample, len(values)), ["value", "estimate", "low", "high"]
    if sample.people(exposed, 2).min() < LEAST_PEOPLE:
        return pd.DataFrame(columns=names, dtype=float)
    low, high = np.quantile(values, [0.025, 0.975], weights=weights, method="inverted_cdf")
    low, high = max(low, _fifth_lowest(values, sample)), min(high, -_fifth_lowest(-values, sample))
    if low >= high:
        return pd.DataFrame(columns=names, dtype=float)
    events = model.outcome.events(records_of(sample, len(values)))
    scaled = (values.clip(low, high) - low) / (high - low)
    shares = np.linspace(0.1, 0.9, 2 + np.searchsorted(EVENTS_FOR_KNOTS, events))
    knots = np.unique(np.quantile(scaled, shares, weights=weights, method="inverted_cdf"))

    def basis(x: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(x)), x, *(natural_spline(x, knots) if len(knots) > 2 else [])])

    terms, grid = basis(scaled), basis(np.linspace(0, 1, POINTS))
    own = curve(values, curve_size(sample.records or len(values), room=events / 10), sample.weights)
    fitted = model.fit(own, terms[:, 1:], terms * exposed[:, None])
    slopes = fitted.infer(fitted.of_terms(np.arange(-terms.shape[1], 0)))
    estimates, errors = grid @ slopes.values, np.sqrt(((grid @ slopes.covariance) * grid).sum(axis=1))
    figures = estimates + np.outer([0, -1, 1], errors * critical_value(slopes.df.min()))
    return pd.DataFrame(np.c_[np.linspace(low, high, POINTS), _on_its_scale(model, figures).T], columns=names).dropna()
