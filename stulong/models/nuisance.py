"""The two fits behind the search for modifiers: the outcome and the exposure, each on whatever foretells it.

A modifier can be faked only by what both fits miss. So each takes in terms for as long as its residuals call for
them: curves, steps, levels, and products of two columns.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from stulong.design import Design, Sample
from stulong.models.binary import Binary
from stulong.models.contrasts import Candidate
from stulong.models.effects import Model
from stulong.models.fit import Fit, Outcome, Working, design_matrix, fit, records_of, weights_of

MOST_ROUNDS = 6
MOST_NEW_TERMS, MOST_NEW_PRODUCTS = 30, 6  # in one round
MOST_FACTORS = 150  # the terms whose products are screened
EVENTS_PER_NOISE, MOST_NOISE = 25, 10  # the screen lets in about one useless term for so many events, up to so many
STEP_COST = 8.0  # the z² that the best of a column's many steps gains by chance
FADES = 2.0  # the z² below which the ridge takes a term to 0
LEAST_PENALTY = 1e-3  # for rows of average weight: it only keeps an estimate finite


class Ridge(NamedTuple):
    """A penalised fit, and the column behind each of its terms, or None."""

    fitted: Fit
    penalty: np.ndarray
    owners: np.ndarray


class Offer(NamedTuple):
    """A term that the residuals call for: `table[cells] * times`."""

    excess: float  # its z², less about what the best of as many useless terms would reach
    owner: str | None
    table: np.ndarray
    cells: np.ndarray | slice
    times: np.ndarray | float = 1.0


def dispersion(working: Working, records: np.ndarray) -> float:
    """The variance of a score, as a multiple of its information."""
    squares = (working.weights * working.residuals) ** 2 / records
    return max(squares.sum() / max(working.weights @ working.working_weights, 1e-300), 1e-300)


def _standardised(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """In place, for terms that are the rows of a matrix."""
    shares = (weights / weights.sum()).astype(terms.dtype)
    terms -= (terms @ shares)[:, None]
    terms /= np.sqrt(np.einsum("ij,ij,j->i", terms, terms, shares)).clip(1e-6)[:, None]
    return terms


def _penalties(information: np.ndarray, target: np.ndarray, least: np.ndarray, unit: float, fixed: int) -> np.ndarray:
    """A penalty for each term by empirical Bayes (MacKay's updates), in a likelihood taken as quadratic."""
    penalty, scale = least.copy(), information.diagonal()[fixed:] + least[fixed:]
    penalty[fixed:] += scale / 20
    for _ in range(10):
        inverse = np.linalg.inv(information + np.diag(penalty))
        learnt = (1 - penalty * inverse.diagonal()).clip(1e-12)
        wanted = FADES * unit * learnt / ((inverse @ target) ** 2).clip(1e-30 * unit)
        penalty[fixed:] = wanted[fixed:].clip(least[fixed:], 1e3 * scale)
    return penalty


def _of_column(column: Candidate, scores: np.ndarray, variances: np.ndarray, cost: float) -> Iterator[Offer]:
    """A column's terms, and the step that would add most to them."""
    cells, size = column.cells.astype(np.intp), len(column.terms)
    score, variance = np.bincount(cells, scores, size), np.bincount(cells, variances, size)
    terms, slack = column.terms - variance @ column.terms / variance.sum(), 1e-9 * variance.sum()
    squares = (score @ terms) ** 2 / (variance @ terms**2 + slack)
    for place in np.flatnonzero(squares > FADES):
        yield Offer(squares[place] - 2 * np.log(place + 1) - cost, column.name, terms[:, place], column.cells)
    if column.is_scale:
        basis = np.column_stack([np.ones(size), terms])
        inverse = np.linalg.inv((basis.T * variance) @ basis + slack * np.eye(basis.shape[1]))
        overlaps = (basis * variance[:, None]).cumsum(axis=0)
        left = (variance.cumsum() - ((overlaps @ inverse) * overlaps).sum(axis=1)).clip(100 * slack)
        squares = (score.cumsum() - overlaps @ (inverse @ (score @ basis))) ** 2 / left
        step = np.arange(size) <= squares.argmax()
        yield Offer(squares.max() - STEP_COST - cost, column.name, step, column.cells)


def _of_products(ridge: Ridge, columns: list[Candidate], scores: np.ndarray, variances: np.ndarray) -> Iterator[Offer]:
    """The best products among the columns' terms that are in a fit already, and the factors of all columns."""
    inside = [term for term, owner in zip(ridge.fitted.matrix.T, ridge.owners, strict=True) if owner is not None]
    owners = set(ridge.owners)
    columns = sorted(columns, key=lambda column: column.name not in owners)
    others = (factor.take(column.cells) for column in columns for factor in column.factors.T.astype(np.float32))
    factors = np.array([*islice(chain(inside[-MOST_FACTORS // 2 :], others), MOST_FACTORS)], np.float32)
    total, weights = variances.sum(), ridge.fitted.working.weights
    factors = _standardised(factors, weights)
    score = (factors * (scores / np.sqrt(total)).astype(np.float32)) @ factors.T
    scaled = factors**2 * np.sqrt(variances / total).astype(np.float32)
    squares = np.tril(score**2 / (scaled @ scaled.T + 1e-9), -1)
    best = np.unravel_index(np.argsort(-squares, axis=None)[:MOST_NEW_PRODUCTS], squares.shape)
    for first, second in zip(*best, strict=True):
        excess = squares[first, second] - 4 * np.log(len(factors) + 1)
        yield Offer(excess, None, factors[first], slice(None), factors[second])


def _grown(ridge: Ridge, columns: list[Candidate], records: np.ndarray) -> Ridge:
    """A fit with the terms that its residuals call for, round by round. Those that it began with stay unshrunk."""
    outcome, sample, weights = ridge.fitted.outcome, ridge.fitted.sample, ridge.fitted.working.weights
    fixed, least = len(ridge.penalty), ridge.penalty[0]
    bar = -2 * np.log(np.clip(outcome.events(records) / EVENTS_PER_NOISE, 1, MOST_NOISE))
    for done in range(MOST_ROUNDS):
        fitted, working = ridge.fitted, ridge.fitted.working
        unit = max(dispersion(working, records), 1e-12 * outcome.variance * least)
        scores, variances = weights * working.residuals, unit * weights * working.working_weights + 1e-300
        offers = [each for column in columns for each in _of_column(column, scores, variances, 2 * np.log(len(columns)))]
        offers += _of_products(ridge, columns, scores, variances) if done else []
        offers = sorted((each for each in offers if each.excess > bar), key=lambda each: -each.excess)[:MOST_NEW_TERMS]
        if done and (not offers or offers[0].excess < 0):
            break
        if offers:
            new = _standardised(np.array([each.table[each.cells] * each.times for each in offers], float), weights)
            matrix = np.vstack([fitted.matrix.T, new]).T
            information, start = working.information(matrix), np.append(fitted.coefficients, np.zeros(len(new)))
            target = information @ start + scores @ matrix
            penalty = _penalties(information, target, least + 1e-12 * information.diagonal(), unit, fixed)
            kept = (np.arange(len(penalty)) < fixed) | (penalty < 5 * information.diagonal())
            owners = np.append(ridge.owners, np.array([each.owner for each in offers], object))
            fitted = fit(outcome, matrix.T[kept].T, sample, start[kept], penalty[kept])
            ridge = Ridge(fitted, penalty[kept], owners[kept])
    return ridge


def fit_both(model: Model, exposed: np.ndarray, columns: list[Candidate]) -> tuple[Ridge, np.ndarray]:
    """The outcome's fit, with one effect for all, and the exposure less what was to be expected.

    The exposure's fit weights each row by its information in the outcome's. An error in the outcome's fit then
    cancels between the arms on the scale of odds or hazards too.
    """
    records = records_of(model.sample, len(exposed))

    def grow(outcome: Outcome, sample: Sample, *further: np.ndarray) -> Ridge:
        matrix = design_matrix(outcome, model.adjusters.matrix, *further)
        owners = np.array([*[None] * outcome.has_intercept, *model.adjusters.owners, *[None] * len(further)], object)
        penalty = np.full(len(owners), LEAST_PENALTY * weights_of(sample, len(matrix)).sum() / records.sum())
        return _grown(Ridge(fit(outcome, matrix, sample, penalty=penalty), penalty, owners), columns, records)

    ridge = grow(model.outcome, model.sample, exposed)
    working = ridge.fitted.working
    informed = Sample(Design(), working.weights * working.working_weights.clip(1e-12))
    return ridge, grow(Binary(exposed.astype(float)), informed).fitted.working.residuals
