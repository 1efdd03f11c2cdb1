"""The two fits behind the search for modifiers: the outcome and the exposure, each on whatever foretells it.

A modifier can be faked only by what both fits miss. So each takes in terms for as long as its residuals call for
them: curves, steps, levels, and products of two columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stulong.design import Design, Sample
from stulong.models.binary import Binary
from stulong.models.contrasts import Candidate
from stulong.models.effects import Model
from stulong.models.fit import Fit, Outcome, Working, design_matrix, fit, records_of, weights_of

MOST_ROUNDS = 6
MOST_NEW_TERMS = 40  # in one round
MOST_FACTORS = 200  # the terms whose products are screened
EVENTS_PER_NOISE = 25  # the screen is lenient enough to let in about one useless term for so many events
FADES = 2.0  # the z² below which the ridge takes a term to 0
LEAST_PENALTY = 1e-3  # for rows of average weight: it only keeps an estimate finite


class Ridge(NamedTuple):
    """A penalised fit, and the column behind each of its terms, or None."""

    fitted: Fit
    penalty: np.ndarray
    owners: np.ndarray


class Offer(NamedTuple):
    """A term that the residuals call for."""

    excess: float  # its z², less what the best of as many useless terms would reach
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


@dataclass(frozen=True, eq=False)
class Pool:
    """The terms that either fit may take in."""

    candidates: list[Candidate]
    factors: np.ndarray  # by term and row
    records: np.ndarray

    def _of_columns(self, scores: np.ndarray, variances: np.ndarray) -> Iterator[Offer]:
        for name, cells, _, terms, *_ in self.candidates:
            score, variance = np.bincount(cells, scores, len(terms)), np.bincount(cells, variances, len(terms))
            centred = terms - variance @ terms / variance.sum()
            squares = (score @ centred) ** 2 / (variance @ centred**2 + 1e-9 * variance.sum())
            excess = squares - 2 * np.log(len(self.candidates) * np.arange(1, len(squares) + 1))
            yield from (Offer(excess[k], name, terms[:, k], cells) for k in np.flatnonzero(squares > FADES))

    def _of_products(self, scores: np.ndarray, variances: np.ndarray) -> Iterator[Offer]:
        factors, total = self.factors, variances.sum()
        score = (factors * (scores / np.sqrt(total)).astype(np.float32)) @ factors.T
        scaled = factors**2 * np.sqrt(variances / total).astype(np.float32)
        excess = np.tril(score**2 / (scaled @ scaled.T + 1e-9), -1) - 4 * np.log(max(len(factors), 1))
        for first, second in np.argwhere(excess > -2):
            yield Offer(excess[first, second], None, factors[first], slice(None), factors[second])

    def grow(self, outcome: Outcome, matrix: np.ndarray, owners: np.ndarray, sample: Sample) -> Ridge:
        """Fit some terms, and round by round the best of the pool."""
        weights, fixed = weights_of(sample, len(matrix)), matrix.shape[1]
        least = LEAST_PENALTY * weights.sum() / self.records.sum()
        noise = np.clip(outcome.events(self.records) / EVENTS_PER_NOISE, 1, 20)
        penalty = np.full(fixed, least)
        fitted = fit(outcome, matrix, sample, penalty=penalty)
        for done in range(MOST_ROUNDS):
            working = fitted.working
            unit = max(dispersion(working, self.records), 1e-12 * outcome.variance * least)
            scores, variances = weights * working.residuals, unit * weights * working.working_weights + 1e-300
            offers = [offer for offer in self._of_columns(scores, variances) if offer.excess > -2 * np.log(noise)]
            offers += self._of_products(scores, variances) if done else []
            offers = sorted(offers, key=lambda offer: -offer.excess)[:MOST_NEW_TERMS]
            if done and (not offers or offers[0].excess < 0):
                break
            if not offers:
                continue
            new = _standardised(np.array([each.table[each.cells] * each.times for each in offers], float), weights)
            matrix = np.vstack([fitted.matrix.T, new]).T
            information, start = working.information(matrix), np.append(fitted.coefficients, np.zeros(len(new)))
            target = information @ start + scores @ matrix
            penalty = _penalties(information, target, least + 1e-12 * information.diagonal(), unit, fixed)
            kept = (np.arange(len(penalty)) < fixed) | (penalty < 5 * information.diagonal())
            owners, penalty = np.append(owners, [offer.owner for offer in offers])[kept], penalty[kept]
            fitted = fit(outcome, matrix.T[kept].T, sample, start[kept], penalty)
        return Ridge(fitted, penalty, owners)


def _factors(model: Model, exposed: np.ndarray, candidates: list[Candidate]) -> np.ndarray:
    """The terms that may act in a product. Of too many, those that go most with the outcome or the exposure."""
    weights, adjusters = weights_of(model.sample, len(exposed)), model.adjusters
    others = adjusters.without(*(each.name for each in candidates)).matrix.T[: MOST_FACTORS // 2]
    residuals = model.outcome.at(np.zeros(len(exposed)), weights).residuals
    targets = _standardised(np.array([residuals / np.sqrt(model.outcome.variance), exposed]), weights) * weights
    ranked = []
    for each in candidates:
        sums = np.array([np.bincount(each.cells, own, len(each.factors)) for own in (*targets, weights)])
        strengths = ((sums[:2] @ each.factors) ** 2).sum(axis=0) / (sums[2] @ each.factors**2)
        ranked += [(-strength, term, each.cells) for strength, term in zip(strengths, each.factors.T, strict=True)]
    best = sorted(ranked, key=lambda each: each[0])[: MOST_FACTORS - len(others)]
    factors = np.array([*others, *(term.astype(np.float32)[cells] for *_, term, cells in best)], np.float32)
    return _standardised(factors.reshape(-1, len(exposed)), weights)


def fit_both(model: Model, exposed: np.ndarray, candidates: list[Candidate]) -> tuple[Ridge, np.ndarray]:
    """The outcome's fit, with one effect for all, and the exposure less what was to be expected.

    The exposure's fit weights each row by its information in the outcome's. An error in the outcome's fit then
    cancels between the arms on the scale of odds or hazards too.
    """
    outcome, sample, adjusters = model.outcome, model.sample, model.adjusters
    pool = Pool(candidates, _factors(model, exposed, candidates), records_of(sample, len(exposed)))
    owners = np.array([None, *adjusters.owners, None], object)
    matrix = design_matrix(outcome, adjusters.matrix, exposed)
    ridge = pool.grow(outcome, matrix, owners[int(not outcome.has_intercept) :], sample)
    working, exposure = ridge.fitted.working, Binary(exposed.astype(float))
    informed = Sample(Design(), working.weights * working.working_weights.clip(1e-12))
    propensity = pool.grow(exposure, design_matrix(exposure, adjusters.matrix), owners[:-1], informed)
    return ridge, propensity.fitted.working.residuals
