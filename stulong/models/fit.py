"""One weighted Newton iteration for every kind of outcome, and the variance of what it estimates."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, fdtrc, ndtri, stdtr, stdtrit

from stulong.design import Design, Sample
from stulong.models.terms import alike
from stulong.thresholds import CROWDED

MOST_STEPS = 100
BLOCK = 2048  # rows, which stay in the cache
LONG = 60_000  # rows, past which a fit starts from that of a part of them
MERGED_ROWS = 10_000  # from which rows that are alike are fitted as one
SETTLED = 1e-12  # twice what a further step would add to the log likelihood, for each row
RUNAWAY = 0.01  # a step that an estimate still takes when the likelihood has stopped rising
ALIASED = 1e-9  # the share of a term that the earlier ones leave, below which it adds nothing


@dataclass(frozen=True, eq=False)
class Working:
    """The likelihood near one linear predictor. Residuals and working weights are for one record of each row."""

    log_likelihood: float
    residuals: np.ndarray
    working_weights: np.ndarray
    weights: np.ndarray

    def information(self, matrix: np.ndarray) -> np.ndarray:
        """Minus the second derivative of the log likelihood in the coefficients of some terms."""
        roots = np.sqrt(self.weights * self.working_weights)[:, None]
        blocks = (matrix[row : row + BLOCK] * roots[row : row + BLOCK] for row in range(0, len(matrix) or 1, BLOCK))
        return sum(block.T @ block for block in blocks)  # type: ignore[return-value]

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """What one record of each row adds to the first derivative."""
        return matrix * self.residuals[:, None]


class Estimates(NamedTuple):
    """Some estimates, with their derivatives in a fit's coefficients and, if they average over rows, in its rows."""

    values: np.ndarray
    gradient: np.ndarray  # by estimate and coefficient
    by_row: np.ndarray | None = None  # by row and estimate


class Comparisons(NamedTuple):
    """The terms of a fit that each set an exposure's level against its reference, and the group that each is for."""

    terms: np.ndarray
    groups: np.ndarray
    group_of_row: np.ndarray


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """What a model predicts. A new kind of outcome is one subclass, in a file of its own."""

    values: np.ndarray  # NaN where it is not known

    measures: ClassVar[tuple[str, ...]]  # the first is the one to tell; the last is that of the model's coefficients
    has_intercept: ClassVar[bool] = True
    is_robust: ClassVar[bool] = False  # whether independent rows get sandwich errors too

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def by_row(self) -> dict[str, np.ndarray]:
        own = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {name: value for name, value in own if isinstance(value, np.ndarray)}

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: value[rows] for name, value in self.by_row.items()})

    def counted(self, counts: np.ndarray | None) -> Self:
        """The outcome of rows that each stand for some records."""
        return self

    @property
    def variance(self) -> float:
        """The unit of the log likelihood, so that a fit settles alike in grams and in tonnes."""
        return 1.0

    @abstractmethod
    def events(self, weights: np.ndarray) -> float:
        """How much there is to learn from: the events, or what stands in for them."""

    @abstractmethod
    def at(self, predictor: np.ndarray, weights: np.ndarray) -> Working:
        """The likelihood near a linear predictor."""

    @abstractmethod
    def describe(self, groups: np.ndarray, size: int, sample: Sample) -> dict[str, np.ndarray]:
        """The crude figures of each group, given each row's."""

    def compare(self, fitted: Fit, comparisons: Comparisons) -> dict[str, Estimates]:
        """Each measure of some comparisons. A ratio is given as its log."""
        return {self.measures[-1]: fitted.of_terms(comparisons.terms)}


def weights_of(sample: Sample, rows: int) -> np.ndarray:
    """Each row's count or sampling weight, or else 1."""
    return np.ones(rows) if sample.weights is None else sample.weights


def records_of(sample: Sample, rows: int) -> np.ndarray:
    """How many records each row is."""
    return np.ones(rows) if sample.counts is None else sample.counts


def sums_by(groups: np.ndarray, size: int, matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sums of a matrix's rows in each group."""
    return sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), (size, len(groups))) @ matrix


def design_covariance(sample: Sample, influence: np.ndarray) -> np.ndarray:
    """The covariance of the weighted totals of some columns, as R's survey package has it."""
    assert sample.clusters is not None
    assert sample.stratum_of is not None
    strata = sample.stratum_of
    totals = sums_by(sample.clusters, len(strata), influence, weights_of(sample, len(influence)))
    sizes = np.bincount(strata)
    shares = np.where(sizes > 1, 1 / sizes.clip(1), 0)[strata]  # a stratum's only cluster is measured from 0
    deviations = (totals - sums_by(strata, len(sizes), totals, shares)[strata]) / np.sqrt(1 - shares)[:, None]
    return deviations.T @ deviations


def unaliased(products: np.ndarray) -> np.ndarray:
    """For each term, whether it adds anything to those before it, given the matrix of their products."""
    factor, kept = np.zeros_like(products), np.zeros(len(products), bool)
    for term in range(len(products)):
        left = products[term:, term] - factor[term:, :term] @ factor[term, :term]
        if left[0] > ALIASED * products[term, term] > 0:
            factor[term:, term], kept[term] = left / np.sqrt(left[0]), True
    return kept


def _inverse(information: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The inverse over the kept terms, and 0 for the others and for any that has run so far away as to say nothing."""
    kept = kept & (information.diagonal() > 1e-100)
    inner = information[np.ix_(kept, kept)]
    spread = np.sqrt(inner.diagonal())
    scale, inverse = np.outer(spread, spread), np.zeros_like(information)
    inverse[np.ix_(kept, kept)] = np.linalg.inv(inner / scale + 1e-13 * np.eye(len(inner))) / scale
    return inverse


def critical_value(df: float | np.ndarray, level: float = 0.95) -> np.ndarray:
    """How many standard errors an interval reaches to each side."""
    return np.where(np.isinf(df), ndtri((1 + level) / 2), stdtrit(np.minimum(df, 1e9), (1 + level) / 2))


class Inference(NamedTuple):
    """Estimates on the model's scale, their covariance and their degrees of freedom. NaN where there is no estimate."""

    values: np.ndarray
    covariance: np.ndarray
    df: np.ndarray
    design_df: float = np.inf  # clusters less strata, from which the whole covariance is estimated

    @property
    def errors(self) -> np.ndarray:
        variances = self.covariance.diagonal()
        return np.sqrt(np.where((variances > 0) & np.isfinite(self.values), variances, np.nan))

    @property
    def p(self) -> np.ndarray:
        """Two-sided."""
        return 2 * stdtr(np.minimum(self.df, 1e15), -np.abs(self.values / self.errors))

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        reach = critical_value(self.df, level) * self.errors
        return self.values - reach, self.values + reach

    def _estimated(self) -> Inference:
        own = np.flatnonzero(np.isfinite(self.errors * np.minimum(self.df, 1)))
        return Inference(self.values[own], self.covariance[np.ix_(own, own)], self.df[own], self.design_df)

    def differences(self) -> Inference:
        """Each estimate that there is, less the most precise of them."""
        values, covariance, df, design_df = self._estimated()
        order = np.argsort(covariance.diagonal())
        contrasts = np.eye(len(order))[order[1:]] - np.eye(len(order))[order[:1]]
        df = np.minimum(df[order[1:]], df[order[:1]])
        return Inference(contrasts @ values, contrasts @ covariance @ contrasts.T, df, design_df)

    def wald(self) -> tuple[float, float]:
        """The statistic and p of the test that all the estimates are 0, under a design by Korn and Graubard's F.

        Each t is first brought to the design's degrees of freedom, so that one small arm does not weaken the others.
        """
        own = self._estimated()
        size, t, df = len(own.values), own.values / own.errors, own.design_df
        if not 0 < size <= df:
            return np.nan, np.nan
        has_tail = (own.df < df) & (own.p > 1e-100)
        t = np.where(has_tail, -np.sign(t) * stdtrit(min(df, 1e9), own.p.clip(1e-100) / 2), t)
        correlation = own.covariance / np.outer(own.errors, own.errors)
        statistic = float(t @ np.linalg.pinv(correlation, 1e-10, hermitian=True) @ t)
        if np.isinf(df):
            return statistic, float(chdtrc(size, statistic))
        return statistic, float(fdtrc(size, df - size + 1, statistic * (df - size + 1) / (size * df)))


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model. The coefficient of a term that adds nothing to the earlier ones is 0, and is not `kept`."""

    outcome: Outcome
    matrix: np.ndarray
    sample: Sample
    coefficients: np.ndarray
    kept: np.ndarray
    working: Working
    inverse: np.ndarray  # of the information
    next_step: np.ndarray  # far from 0 for a coefficient on its way to infinity, as that of an arm with no event is

    @property
    def is_model_based(self) -> bool:
        """Whether the likelihood is taken at its word, so that the information is the variance of the scores."""
        return not (self.sample.design.is_survey or self.outcome.is_robust)

    @cached_property
    def predictor(self) -> np.ndarray:
        return self.matrix @ self.coefficients

    @cached_property
    def leverages(self) -> np.ndarray:
        """How far each row's fitted value follows one of its own records."""
        matrix, working = self.matrix, self.working
        if not self.outcome.has_intercept:
            masses = working.weights * working.working_weights
            matrix = matrix - masses @ matrix / masses.sum()
        return np.einsum("ij,ij->i", matrix @ self.inverse, matrix) * working.working_weights

    @cached_property
    def _events(self) -> float:
        return self.outcome.events(records_of(self.sample, len(self.matrix)))

    @property
    def is_crowded(self) -> bool:
        """Whether there are so many terms for the events that an odds or hazard ratio is noticeably too far from 1."""
        return not self.outcome.is_robust and self.kept.sum() > max(CROWDED, 2 * np.sqrt(self._events))

    def of_terms(self, places: np.ndarray) -> Estimates:
        """Some coefficients."""
        return Estimates(self.coefficients[places], np.eye(len(self.coefficients))[places])

    def _bias(self, term: int) -> float:
        """A coefficient's bias to first order: Firth's term, and one for information that depends on the outcome."""
        working, reach = self.working, self.matrix @ self.inverse[term]
        length = 1e-5 / np.abs(reach).max(initial=1e-100)
        before, after = (self.outcome.at(self.predictor + x * reach, working.weights) for x in (0, length))
        growth = np.log(after.working_weights.clip(1e-300) / before.working_weights.clip(1e-300)) / length
        return float(-(working.weights * self.leverages) @ (growth * (0.5 + working.residuals)))

    def uncrowded(self, inference: Inference, terms: np.ndarray) -> Inference:
        """Some coefficients less their bias. Cox's variance must also allow for the events that the terms use up."""
        used = 0 if self.outcome.has_intercept else min(self.kept.sum() / self._events, 0.9)
        values = inference.values - [self._bias(term) for term in terms]
        return inference._replace(values=values, covariance=inference.covariance / (1 - used))

    def score_test(self, smaller: np.ndarray) -> float:
        """The p of these terms against fewer. It needs no finite estimate, but does need independent rows."""
        null = fit(self.outcome, smaller, self.sample)
        working, df = null.working, self.kept.sum() - null.kept.sum()
        if df <= 0 or not self.is_model_based:
            return np.nan
        scores = (working.weights * working.residuals) @ self.matrix
        return float(chdtrc(df, max(scores @ _inverse(working.information(self.matrix), self.kept) @ scores, 0)))

    @np.errstate(invalid="ignore", divide="ignore")
    def infer(self, estimates: Estimates) -> Inference:
        """Under a design, its variance. Otherwise the model's or, for a robust outcome, the sandwich HC2.

        A sandwich has Satterthwaite's degrees of freedom: few, if an estimate rests on a few of the rows or clusters.
        """
        values, gradient, by_row = estimates
        runs_away = np.abs(gradient @ self.next_step) > RUNAWAY
        values = np.where(runs_away | ~gradient[:, self.kept].any(axis=1), np.nan, values)
        directions, weights = self.inverse @ gradient.T, self.working.weights
        if self.is_model_based:
            over_rows = 0 if by_row is None else (by_row.T * weights) @ by_row
            return Inference(values, gradient @ directions + over_rows, np.full(len(values), np.inf))
        reach = self.matrix @ directions
        influence = self.working.scores(reach) + (0 if by_row is None else by_row)
        if self.sample.clusters is None or not self.sample.design.is_survey:
            squares = reach * reach
            df = np.minimum((weights @ squares) ** 2 / (weights @ squares**2), weights.sum() - self.kept.sum())
            return Inference(values, (influence.T * (weights / (1 - self.leverages).clip(1e-6))) @ influence, df)
        masses, (clusters, strata) = weights * self.working.working_weights, self.sample.units(slice(None))
        squares = (reach if self.outcome.has_intercept else reach - masses @ reach / masses.sum()) ** 2
        shares = sums_by(self.sample.clusters, self.sample.clusters.max() + 1, squares, weights * masses)
        df = (shares.sum(axis=0) ** 2 / (shares**2).sum(axis=0) - 1) * (1 - strata / clusters)
        covariance = design_covariance(self.sample, influence)
        return Inference(values, covariance, np.where(df > 0.5, df, np.nan), clusters - strata)


def design_matrix(outcome: Outcome, *blocks: np.ndarray) -> np.ndarray:
    """An intercept, if the outcome has one, and then blocks of terms."""
    parts = [np.ones((len(outcome.values), int(outcome.has_intercept))), *(np.atleast_2d(x.T).T for x in blocks)]
    shape = len(parts[0]), sum(part.shape[1] for part in parts)
    by_rows = shape[1] > 12 and not outcome.has_intercept  # risk sets add up whole rows
    return np.concatenate(parts, axis=1, out=np.empty(shape, order="C" if by_rows else "F"))


class Merged(NamedTuple):
    """Each different row once, with a count. A fit of those equals that of all the rows."""

    rows: np.ndarray | slice  # one of each kind
    kinds: np.ndarray | slice  # for every row, its place among those
    sample: Sample

    @classmethod
    def of(cls, sample: Sample, *blocks: np.ndarray) -> Merged:
        """Rows are alike if they agree in some blocks of numbers. Nothing is merged where that would gain little."""
        whole, size = cls(slice(None), slice(None), sample), len(blocks[0])
        if size < MERGED_ROWS or sample.design.is_survey:
            return whole
        if len(alike(*(block[::11] for block in blocks))[0]) >= size / 11:
            return whole
        rows, kinds = alike(*blocks)
        return cls(rows, kinds, Sample(Design(count=""), np.bincount(kinds, sample.weights) * 1.0, rows=len(rows)))


def _quick_start(outcome: Outcome, matrix: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """The coefficients from some of the rows."""
    some = np.arange(0, len(matrix), 11)
    rough = fit(outcome.take(some), matrix[some], Sample(Design(), weights[some]))
    return rough.coefficients if np.abs(rough.next_step).max() < RUNAWAY else None


def fit(
    outcome: Outcome,
    matrix: np.ndarray,
    sample: Sample,
    start: np.ndarray | None = None,
    penalty: np.ndarray | None = None,
) -> Fit:
    """Maximise the likelihood, on rows that are all known, less a ridge of Σ penalty · coefficient² / 2.

    `start` gives the first coefficients, or some of them. The information is by far the dearest part of a step, so
    it is worked out again only when the steps slow down.

    >>> from stulong.models.binary import Binary
    >>> ill, exposed = Binary(np.array([1.0, 1, 0, 1, 0, 0])), np.array([1, 1, 1, 0, 0, 0])
    >>> np.exp(fit(ill, design_matrix(ill, exposed), Sample(Design())).coefficients).round(6).tolist()
    [0.5, 4.0]
    """
    weights, coefficients = weights_of(sample, len(matrix)), np.zeros(matrix.shape[1])
    if start is None and penalty is None and len(matrix) > LONG and not outcome.is_robust:
        start = _quick_start(outcome, matrix, weights)
    if start is not None:
        coefficients[: len(start)] = start
    working = outcome.at(matrix @ coefficients, weights)
    ridge = np.zeros(len(coefficients)) if penalty is None else penalty

    def height(at: Working, coefficients: np.ndarray) -> float:
        return at.log_likelihood - ridge @ coefficients**2 / 2

    information = working.information(matrix) + np.diag(ridge)
    kept = unaliased(information)
    if coefficients[~kept].any():
        return fit(outcome, matrix, sample, 0 * coefficients, penalty)
    inverse, is_fresh, before = _inverse(information, kept), True, np.inf
    for _ in range(MOST_STEPS):
        gradient = (weights * working.residuals) @ matrix - ridge * coefficients
        step = inverse @ gradient
        gain = gradient @ step
        is_settled = not gain > SETTLED * outcome.variance * weights.sum()
        if is_settled and is_fresh:
            break
        if not is_fresh and (is_settled or gain > before / 20):
            inverse, is_fresh = _inverse(working.information(matrix) + np.diag(ridge), kept), True
            continue
        floor = height(working, coefficients) - 1e-12 * abs(working.log_likelihood)
        for length in 0.5 ** np.arange(30):
            tried = outcome.at(matrix @ (coefficients + length * step), weights)
            if height(tried, coefficients + length * step) >= floor:
                coefficients, working = coefficients + length * step, tried
                break
        else:
            break
        is_fresh, before = outcome.is_robust, gain  # least squares has one information, whatever the coefficients
    last = step / np.sqrt(outcome.variance)
    coefficients = coefficients + step if np.abs(last).max(initial=0) < RUNAWAY else coefficients
    return Fit(outcome, matrix, sample, coefficients, kept, working, inverse, last)
