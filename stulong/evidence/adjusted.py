"""Findings with some columns held fixed, by logistic regression on those columns uncut.

A search has too many rules to fit each. So each attribute is fitted on the adjusters once, and a rule is tested by the
product of its two sides' residuals. Only the strongest rules, and the interactions that the counts pass, are fitted in
full.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from stulong.compiling import for_each
from stulong.core.measures import ratio
from stulong.counting.cells import Cells
from stulong.counting.items import Items, distinct, stack
from stulong.design import Sample
from stulong.evidence.association import RISK_COLUMNS
from stulong.evidence.change import Change
from stulong.evidence.variance import degrees_of_freedom, log_tail, log_tails
from stulong.limits import check_memory
from stulong.models.binary import Binary
from stulong.models.fit import Estimates, Fit, Merged, design_covariance, design_matrix, fit
from stulong.models.terms import indicators
from stulong.thresholds import MOST_FITTED_INTERACTIONS, MOST_FITTED_RULES, MOST_LOG_ODDS

BLOCK_CELLS = 2_000_000


def _adjusters(items: Items) -> np.ndarray:
    assert items.adjusters is not None
    return items.adjusters.matrix


def _merged(items: Items, sets: np.ndarray) -> tuple[Items, Merged]:
    """The table with one counted row for those that agree in the adjusters and in the attributes of some itemsets."""
    assert items.adjusters is not None
    codes = items.codes[np.setdiff1d(items.attribute[sets], -1)]
    merged = Merged.of(items.sample, items.adjusters.kinds, *codes, items.flags([items.adjusters_known]))
    if isinstance(rows := merged.rows, slice):
        return items, merged
    return replace(items.take(rows), sample=merged.sample), merged


def _logistic(items: Items, flags: np.ndarray, rows: np.ndarray, *further: np.ndarray) -> Fit:
    """Some flags, fitted among some rows on the adjusters and on further terms, which come last."""
    outcome = Binary(flags[rows].astype(float))
    matrix = design_matrix(outcome, *(terms.T.compress(rows, axis=-1).T for terms in (_adjusters(items), *further)))
    return fit(outcome, matrix, items.sample.take(rows))


def _chance(items: Items, flags: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Every row's chance of a flag, learnt from some rows."""
    if flags[rows].all() or not flags[rows].any():
        return np.full(items.rows, float(flags[rows].any()))
    intercept, *slopes = _logistic(items, flags, rows).coefficients
    return expit(intercept + _adjusters(items) @ np.array(slopes))


def residuals(items: Items, sets: np.ndarray) -> np.ndarray:
    """For each itemset and row, whether the row has it, less its chance given the adjusters; 0 where not known.

    An attribute's levels are fitted in turn, each against the later ones. One logistic curve could not follow a middle
    level, whose chance rises and then falls.
    """
    check_memory(4 * len(sets) * items.rows, f"Adjusting {len(sets):,} conditions")
    out, is_single = np.zeros((len(sets), items.rows), np.float32), ~sets[:, :-1].any(axis=1)
    owners = np.where(is_single, items.attribute[sets[:, -1]], len(items.columns) + np.arange(len(sets)))
    tasks = np.unique(owners).tolist()

    @np.errstate(all="ignore")  # where the adjusters give a value away, its fit has no end
    def work(task: int) -> None:
        own = np.flatnonzero(owners == tasks[task])
        few, merged = _merged(items, sets[own])
        known = few.flags([few.adjusters_known, *few.known[sets[own[0]]]])
        if tasks[task] < len(few.columns):
            spans, rows, left = few.span[sets[own, -1]], known, np.ones(few.rows)
            levels: list[np.ndarray] = []
            for level in range(int(spans.max()) + 1):
                flags = few.flags([few.starts[tasks[task]] + level])
                levels.append(left * _chance(few, flags, rows))
                rows, left = rows & ~flags, left - levels[-1]
            chances = [sum(levels[first : last + 1]) for first, last in spans]
        else:
            chances = [_chance(few, few.flags(sets[own[0]]), known)]
        for place, chance in zip(own, chances, strict=True):
            out[place] = ((few.flags(sets[place]) - chance) * known)[merged.kinds]

    for_each(work, range(len(tasks)), items.rows, "Adjusting")
    return out


class Partial(NamedTuple):
    """What the products of their sides' residuals say of rules."""

    excess: np.ndarray  # of A ∧ B over what the adjusters predict
    log_p: np.ndarray
    log_odds_ratio: np.ndarray
    error: np.ndarray

    def take(self, rows: np.ndarray | slice, turned: np.ndarray | None = None) -> Self:
        return type(self)(*(part[rows] for part in self))


def _products(sample: Sample, weights: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each two rows of residuals: their products' sum in each cell, their squares', and the variance by chance."""
    out, squared = np.zeros((9, len(left), len(right))), weights**2 if sample.design.is_survey else weights
    step = max(256, BLOCK_CELLS // max(len(left) + len(right), 1) // 8)
    for at in (slice(start, start + step) for start in range(0, len(weights), step)):
        a, b = ([(-side).clip(0), side.clip(0)] for side in (left[:, at].astype(float), right[:, at].astype(float)))
        for cell in range(4):
            out[cell] += (a[cell // 2] * weights[at]) @ b[cell % 2].T
            out[4 + cell] += (a[cell // 2] ** 2 * squared[at]) @ (b[cell % 2] ** 2).T
        a_variance, b_variance = ((below + above) * (1 - below - above) for below, above in (a, b))
        out[8] += (a_variance * squared[at]) @ b_variance.T
    return out


def _z(excess: np.ndarray, by_chance: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The excess in standard errors, from its variance by chance and as seen in the squares.

    With rare values, each variance alone makes one tail far too light. Where the second is the larger, the excess is
    taken as that of a Poisson count, whose variance grows with it, and gets that count's deviance less half a step.
    """
    growth = np.maximum(seen / by_chance - 1, 1e-4)
    variance = by_chance * growth**2 / 2 / ((1 + growth) * np.log1p(growth) - growth)
    step = np.minimum(growth * by_chance / np.abs(excess), np.abs(excess))
    return (excess - step / 2) / np.sqrt(variance)


def _partial(cells: Cells) -> Partial:
    items, sample = cells.items, cells.items.sample
    sets, place = distinct(stack(cells.a, cells.b))
    left, (a, b) = residuals(items, sets), np.split(place, 2)
    (lefts, i), (rights, j) = (np.unique(side, return_inverse=True) for side in (a, b))
    check_memory(100 * len(lefts) * len(rights) + 4 * (len(lefts) + len(rights)) * items.rows, "Adjusting these rules")
    sums = _products(sample, items.weights, left[lefts], left[rights])[:, i, j]
    (neither, only_b, only_a, both), squares, by_chance = sums[:4], sums[4:8], sums[8]
    excess, seen = both + neither - only_a - only_b, squares.sum(axis=0)
    rows = cells.unweighted.known.whole.n
    inflation = ratio(rows, (rows - 1 - _adjusters(items).shape[1]).clip(0))  # residuals are smaller than errors
    if sample.design.is_survey:
        positive = np.flatnonzero(excess > 0)
        for some in np.array_split(positive, 1 + len(positive) // int(np.clip(BLOCK_CELLS // items.rows, 1, 64))):
            between = design_covariance(sample, (left[a[some]] * left[b[some]]).T).diagonal()
            inflation[some] *= np.maximum(np.nan_to_num(ratio(between, seen[some])), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_p = log_tail(-_z(excess, by_chance, seen) / np.sqrt(inflation), degrees_of_freedom(cells))
        error = np.sqrt((squares / sums[:4] ** 2).sum(axis=0) * inflation)
        return Partial(excess, log_p, np.log(both * neither / (only_a * only_b)), error)


def partial(cells: Cells) -> Partial:
    """Each rule's one-sided test, and the odds ratio of its table with each row weighted by its two residuals."""
    return cells.once("partial", _partial)


def odds_ratios(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Each rule's adjusted log odds ratio and its error. The strongest are those of B fitted on A and the adjusters."""
    items, found = cells.items, partial(cells)
    values, errors = found.log_odds_ratio.copy(), found.error.copy()
    strongest = np.argsort(found.log_p.astype(np.float32), kind="stable")[:MOST_FITTED_RULES]
    strongest = strongest[np.isfinite(values[strongest])]

    @np.errstate(all="ignore")  # where the adjusters give a value away, its fit has no end
    def work(task: int) -> None:
        few, _ = _merged(items, parts := cells.parts[place := strongest[task]])
        a, b, _, known = map(few.flags, parts)
        fitted = _logistic(few, b, known, a)
        estimate = fitted.infer(fitted.of_terms(np.array([-1])))
        if abs(estimate.values[0]) < MOST_LOG_ODDS:
            values[place], errors[place] = estimate.values[0], estimate.errors[0]

    for_each(work, range(len(strongest)), cells.items.rows, "Fitting rules")
    return values, errors


def _within_sides(items: Items, side: np.ndarray, flags: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Terms for the levels of a side's attributes, centred within the side and within its rest."""
    levels = np.hstack([indicators(items.codes[place]) for place in items.attribute[side[side > 0]]])
    for own in (rows & flags, rows & ~flags):
        levels[own] -= np.average(levels[own], axis=0, weights=items.weights[own])
    return levels


def _interaction(items: Items, parts: np.ndarray, left: np.ndarray) -> tuple[Fit, Estimates]:
    """A fit whose last two terms are A inside and outside the probe, and the risks there with A and then without.

    An adjuster that goes with Z may itself change the rule. So A also has a product with what the adjusters predict of
    Z and of B, and Z likewise.
    """
    a, b, z, rows = map(items.flags, parts)
    chances = np.array([a, b, z]) - left.astype(float)
    chances[1] = logit(chances[1].clip(0.001, 0.999))
    of_a, of_b, of_z = chances - np.average(chances[:, rows], axis=1, weights=items.weights[rows])[:, None]

    def exposure(level: np.ndarray) -> np.ndarray:
        return (level * np.array([of_b, of_z, z, ~z])).T

    levels = (_within_sides(items, parts[side], flags, rows) for side, flags in ((0, a), (2, z)))
    fitted = _logistic(items, b, rows, *levels, np.transpose([of_a * of_z, z * of_a, z * of_b, z]), exposure(a))

    shared, slopes = fitted.matrix[:, :-4], fitted.coefficients[-4:]
    unexposed, products = shared @ fitted.coefficients[:-4], exposure(np.ones(items.rows))[rows]

    def risk(level: int, place: np.ndarray) -> Estimates:
        each, shares = expit(unexposed + level * products @ slopes), place[rows] / (items.weights @ (place & rows))
        mean, weighted = (shares * items.weights[rows]) @ each, shares * items.weights[rows] * each * (1 - each)
        gradient = np.append(weighted @ shared, level * weighted @ products)
        return Estimates(np.array([mean]), gradient[None], (shares * (each - mean))[:, None])

    four = [risk(level, place) for level in (1, 0) for place in (z, ~z)]
    return fitted, Estimates(
        *(np.concatenate(own, axis=axis) for own, axis in zip(zip(*four, strict=True), (0, 0, 1), strict=True))
    )


def _compared(fitted: Fit, risks: Estimates) -> tuple[np.ndarray, ...]:
    """The log odds ratios inside and outside and their difference; their errors; and the `RISK_COLUMNS`."""
    shares, against = risks.values, np.array([[1, 0, -1, 0], [0, 1, 0, -1]])
    values = np.concatenate([logit(shares), against @ np.log(shares), against @ shares])
    slopes = np.vstack([np.diag(1 / (shares * (1 - shares))), against / shares, against])
    compared = fitted.infer(Estimates(values, slopes @ risks.gradient, np.asarray(risks.by_row) @ slopes.T))
    contrasts, last = np.array([[1, 0], [0, 1], [1, -1]]), fitted.of_terms(np.array([-2, -1]))
    odds = fitted.infer(Estimates(contrasts @ last.values, contrasts @ last.gradient))
    ends, odds_ends = (np.column_stack([own.values, *own.interval()]) for own in (compared, odds))
    columns = np.vstack([expit(ends[:4]), np.exp(ends[4:6]), ends[6:], np.exp(odds_ends[:2])])
    by_place = np.concatenate([columns[0::2], columns[1::2]]).ravel()
    is_estimate = fitted.kept[-2:].all() and (np.abs(odds.values) < MOST_LOG_ODDS).all()
    return np.where(is_estimate, odds.values, np.nan), odds.errors, by_place


def adjusted_change(cells: Cells, crude: Change) -> Change:
    """Interactions by the model. Its p is raised to that of the counts, which is what allows for pooling."""
    testable = np.flatnonzero(np.isfinite(crude.size) & (cells.totals.min(axis=1) > 0))
    tested = testable[np.argsort(crude.log_p[testable], kind="stable")[:MOST_FITTED_INTERACTIONS]]
    sets, place = distinct(cells.parts[tested, :3].reshape(-1, cells.parts.shape[2]))
    left, risks = residuals(cells.items, sets), np.full((len(cells), len(RISK_COLUMNS)), np.nan)
    values, errors = np.full((2, len(cells), 3), np.nan)

    @np.errstate(all="ignore")  # where the adjusters give a value away, its fit has no end
    def work(task: int) -> None:
        few, merged = _merged(cells.items, parts := cells.parts[at := tested[task]])
        own = left[place[3 * task : 3 * task + 3]][:, merged.rows]
        values[at], errors[at], risks[at] = _compared(*_interaction(few, parts, own))

    for_each(work, range(len(tested)), cells.items.rows, "Fitting interactions")
    size, (inside, outside, change) = values[:, 2], (values / errors).T
    return crude._replace(
        log_p=np.where(size * crude.size > 0, np.maximum(log_tails(np.abs(change), crude.df), crude.log_p), 0),
        size=size,
        error=errors[:, 2],
        odds_inside=np.exp(values[:, 0]),
        odds_outside=np.exp(values[:, 1]),
        log_p_opposite=log_tail(np.maximum(-np.sign(size) * inside, np.sign(size) * outside), crude.df),
        weakens=(size < 0) == (inside + outside >= 0),
        risks=risks,
    )
