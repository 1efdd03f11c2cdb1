"""The two fits behind the search for modifiers: the outcome and the exposure, each on whatever foretells it.

Only what both fits miss can fake a modifier. So each takes in terms for as long as its residuals call for them:
curves, steps, levels, and products of two columns.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from stulong.design import Design, Sample
from stulong.models.binary import Binary
from stulong.models.contrasts import Candidate
from stulong.models.effects import Model
from stulong.models.fit import LONG, Fit, Outcome, Working, design_matrix, fit, records_of, weights_of
from stulong.models.survival import Survival
from stulong.thresholds import (
    FADES,
    HARMLESS,
    LEAST_PENALTY,
    MOST_FACTORS,
    MOST_NEW_PRODUCTS,
    MOST_NEW_TERMS,
    MOST_ROUNDS,
    MOST_TIMES,
    STEP_COST,
)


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


def _penalties(information: np.ndarray, target: np.ndarray, least: float, unit: float, fixed: int) -> np.ndarray:
    """For each term after the fixed ones, a penalty by empirical Bayes (MacKay's updates) in a quadratic likelihood."""
    floor, free = least + 1e-12 * information.diagonal(), np.arange(len(target)) >= fixed
    penalty = floor + free * information.diagonal() / 20
    for _ in range(10):
        inverse = np.linalg.inv(information + np.diag(penalty))
        learnt = (1 - penalty * inverse.diagonal()).clip(1e-12)
        wanted = FADES * unit * learnt / ((inverse @ target) ** 2).clip(1e-30 * unit)
        penalty = floor + free * np.minimum(wanted, 1e3 * information.diagonal())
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
        yield Offer(squares.max() - STEP_COST - cost, column.name, np.arange(size) <= squares.argmax(), column.cells)


def _factors(matrix: np.ndarray, owners: np.ndarray, columns: list[Candidate]) -> np.ndarray:
    """The columns' terms that are in a fit already, and then every column's factors, as far as there is room."""
    inside = [term for term, owner in zip(matrix.T, owners, strict=True) if owner is not None][-MOST_FACTORS // 2 :]
    columns = sorted(columns, key=lambda column: column.name not in owners)
    others = (factor.take(column.cells) for column in columns for factor in column.factors.T.astype(np.float32))
    return np.array([*islice(chain(inside, others), MOST_FACTORS)], np.float32)


def _of_products(factors: np.ndarray, scores: np.ndarray, variances: np.ndarray) -> Iterator[Offer]:
    """The best products of two factors."""
    total, factors = variances.sum(), _standardised(factors, variances)
    score = (factors * (scores / np.sqrt(total)).astype(np.float32)) @ factors.T
    some = slice(None, None, 1 + len(scores) // LONG)  # enough for the variances
    scaled = factors[:, some] ** 2 * np.sqrt(variances[some] / variances[some].sum()).astype(np.float32)
    excess = np.tril(score**2 / (scaled @ scaled.T + 1e-9), -1) - 4 * np.log(len(factors) + 1)
    best = np.unravel_index(np.argsort(-excess, axis=None)[:MOST_NEW_PRODUCTS], excess.shape)
    for first, second in zip(*best, strict=True):
        yield Offer(excess[first, second], None, factors[first], slice(None), factors[second])


def _grow(model: Model, columns: list[Candidate], records: np.ndarray, *further: np.ndarray) -> Ridge:
    """Fit the adjusters and further terms in full, and under a ridge those that the residuals call for."""
    outcome, sample, weights = model.outcome, model.sample, weights_of(model.sample, len(records))
    matrix = design_matrix(outcome, model.adjusters.matrix, *further)
    owners = np.array([*[None] * outcome.has_intercept, *model.adjusters.owners, *[None] * len(further)], object)
    fixed, least = len(owners), LEAST_PENALTY * weights.sum() / records.sum()
    cost, harmless = 2 * np.log(len(columns)), HARMLESS * np.sqrt(outcome.events(records))
    penalty = np.full(fixed, least)
    fitted = fit(outcome, matrix, sample, penalty=penalty)
    for done in range(MOST_ROUNDS):
        working = fitted.working
        unit = max(dispersion(working, records), 1e-12 * outcome.variance * least)
        scores, variances = weights * working.residuals, unit * weights * working.working_weights + 1e-300
        offers = [offer for column in columns for offer in _of_column(column, scores, variances, cost)]
        offers += _of_products(_factors(matrix, owners, columns), scores, variances) if done else []
        offers = sorted((each for each in offers if each.excess > 0), key=lambda each: -each.excess)[:MOST_NEW_TERMS]
        if done and (not offers or offers[0].excess < harmless):
            break
        new = np.array([each.table[each.cells] * each.times for each in offers], float).reshape(-1, len(records))
        matrix, start = np.vstack([matrix.T, _standardised(new, weights)]).T, np.pad(fitted.coefficients, (0, len(new)))
        information = working.information(matrix)
        penalty = _penalties(information, information @ start + scores @ matrix, least, unit, fixed)
        kept = (np.arange(len(penalty)) < fixed) | (penalty < 5 * information.diagonal())  # the rest have faded
        owners = np.array([*owners, *(each.owner for each in offers)], object)[kept]
        matrix, penalty = matrix.T[kept].T, penalty[kept]
        fitted = fit(outcome, matrix, sample, start[kept], penalty)
    return Ridge(fitted, penalty, owners)


def _coarse(outcome: Outcome) -> Outcome:
    """Tie neighbouring times where there are very many. It loses next to nothing, and halves the work."""
    if not isinstance(outcome, Survival):
        return outcome
    times = np.unique(outcome.times[outcome.values == 1])
    return replace(outcome, times=np.searchsorted(times[:: 1 + len(times) // MOST_TIMES], outcome.times, "right"))


def fit_both(model: Model, exposed: np.ndarray, columns: list[Candidate]) -> tuple[Ridge, np.ndarray]:
    """The outcome's fit, with one effect for all, and the exposure less what was to be expected.

    The exposure's fit weights each row by its information in the outcome's. An error in the outcome's fit then
    cancels between the arms on the scale of odds or hazards too.
    """
    records = records_of(model.sample, len(exposed))
    ridge = _grow(replace(model, outcome=_coarse(model.outcome)), columns, records, exposed)
    informed = Sample(Design(), ridge.fitted.working.weights * ridge.fitted.working.working_weights.clip(1e-12))
    propensity = _grow(Model(Binary(exposed.astype(float)), informed, model.adjusters), columns, records)
    return ridge, propensity.fitted.working.residuals
