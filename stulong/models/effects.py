"""An exposure's effect on the outcome, in the whole sample and in subgroups. Each level is set against a reference."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from stulong.design import Sample
from stulong.models.fit import Comparisons, Fit, Inference, Merged, Outcome, design_matrix, fit, records_of
from stulong.models.terms import Terms
from stulong.thresholds import LEAST_PEOPLE, LEAST_UNCOPIED

Effect = dict[str, Any]  # one row of `analysis.effects`
UNSETTLED = "no estimate: an arm has no event, or only events, or the fit did not settle"
COPIED = "no estimate: the columns held fixed give the exposure"
WITHHELD = "counts withheld: they would give those of a smaller subgroup by subtraction"


class Levels(NamedTuple):
    """A column of categories: each row's level or −1, and the levels' names. An exposure's first is its reference."""

    name: str
    codes: np.ndarray
    labels: list[str]

    def take(self, rows: np.ndarray | slice) -> Levels:
        return Levels(self.name, self.codes[rows], self.labels)

    def against_reference(self, level: int) -> Levels:
        """One level and the reference. Rows with any other become missing."""
        codes = np.where(self.codes == level, 1, np.where(self.codes == 0, 0, -1))
        return Levels(self.name, codes, [self.labels[0], self.labels[level]])


@dataclass(frozen=True, eq=False)
class Model:
    """An outcome, how its rows were sampled, and the terms that are held fixed."""

    outcome: Outcome
    sample: Sample
    adjusters: Terms
    start: np.ndarray | None = None  # the adjusters' own coefficients, from which a larger model is a few steps

    @cached_property
    def known(self) -> np.ndarray:
        """The rows with an outcome and every adjuster."""
        return self.outcome.known & self.adjusters.known

    @property
    def is_adjusted(self) -> bool:
        return bool(self.adjusters.known_by_column)

    @cached_property
    def crude(self) -> Self:
        """The same with nothing held fixed."""
        return self.without(*self.adjusters.known_by_column)

    def warmed(self) -> Self:
        """With a `start`, which is worth having before many fits."""
        if not self.is_adjusted or not self.known.any():
            return self
        alone = self.take(self.known).fit()
        return replace(self, start=alone.coefficients) if np.abs(alone.next_step).max(initial=0) < 1e-3 else self

    def without(self, *names: str) -> Self:
        adjusters = self.adjusters.without(*names)
        return self if adjusters is self.adjusters else replace(self, adjusters=adjusters, start=None)

    def holding(self, *more: Terms) -> Self:
        """With further terms held fixed."""
        return replace(self, adjusters=self.adjusters.joined(*more))

    def take(self, rows: np.ndarray) -> Self:
        """The model on the rows of a mask. Under a design they are a subpopulation."""
        if rows.all():
            return self
        return type(self)(self.outcome.take(rows), self.sample.take(rows), self.adjusters.take(rows), self.start)

    def merged(self, *blocks: np.ndarray) -> tuple[Self, Merged]:
        """The model with one counted row for those that agree in it and in further blocks. All must be known."""
        merged = Merged.of(self.sample, *self.outcome.by_row.values(), self.adjusters.matrix, *blocks)
        if isinstance(rows := merged.rows, slice):
            return self, merged
        outcome = self.outcome.take(rows).counted(merged.sample.counts)
        return type(self)(outcome, merged.sample, self.adjusters.take(rows), self.start), merged

    def fit(self, *blocks: np.ndarray) -> Fit:
        """Fit the adjusters and then further terms. Every row must be known."""
        return fit(self.outcome, design_matrix(self.outcome, self.adjusters.matrix, *blocks), self.sample, self.start)


def is_ratio(measure: str) -> bool:
    return measure.endswith("ratio")


def _dummies(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return (levels[:, None] == codes).T


class Compared(NamedTuple):
    """Some comparisons from one fit."""

    by_measure: dict[str, Inference]
    p_unsettled: np.ndarray  # for those that have no estimate
    notes: list[str | None]
    fitted: Fit  # on merged rows
    kinds: np.ndarray | slice  # each row's place among those


def compare(model: Model, exposed: np.ndarray, groups: np.ndarray | None = None, measure: str = "") -> Compared:
    """The effect of each column of `exposed`: in the whole sample or, with `groups`, each in the group of its place.

    A difference has no more degrees of freedom than its smaller arm: skewed or binary values need that. If only the
    model's own `measure` is wanted, the others are not worked out.
    """
    model, merged = model.merged(exposed, *([] if groups is None else [groups]))
    exposed, groups = exposed[merged.rows], None if groups is None else groups[merged.rows]
    size, rows, own_scale = exposed.shape[1], len(exposed), model.outcome.measures[-1]
    mains = np.zeros((rows, 0)) if groups is None else _dummies(groups, np.arange(1, size))
    fitted = model.fit(mains, exposed)
    terms = np.arange(fitted.matrix.shape[1] - size, fitted.matrix.shape[1])
    places = (np.zeros(size, int), np.zeros(rows, int)) if groups is None else (np.arange(size), groups)
    if measure == own_scale:
        estimates = {measure: fitted.of_terms(terms)}
    else:
        estimates = model.outcome.compare(fitted, Comparisons(terms, *places))
    found = {measure: fitted.infer(own) for measure, own in estimates.items()}
    if fitted.is_crowded:
        found[own_scale] = fitted.uncrowded(found[own_scale], terms)
    lacking = np.isnan(found[own_scale].errors)
    records = records_of(model.sample, rows)
    unexposed = np.bincount(places[1], records * ~exposed.any(axis=1), size)[places[0]]
    smaller_arm = np.minimum(records @ exposed, unexposed)
    for measure, own in found.items():
        has_none = lacking & (is_ratio(measure) | ~fitted.kept[terms])
        found[measure] = own._replace(
            values=np.where(has_none, np.nan, own.values),
            covariance=np.where(np.outer(~lacking, ~lacking), own.covariance, 0),
            df=own.df if is_ratio(measure) else np.minimum(own.df, (smaller_arm - 1).clip(1)),
        )
    p = np.full(size, np.nan)
    for place in np.flatnonzero(lacking & fitted.kept[terms] & fitted.is_model_based):
        p[place] = fitted.score_test(np.delete(fitted.matrix, terms[place], axis=1))
    why = np.where(fitted.kept[terms] | (not model.is_adjusted) | (groups is not None), UNSETTLED, COPIED)
    return Compared(found, p, np.where(lacking, why, None).tolist(), fitted, merged.kinds)  # type: ignore[call-overload]


def figures_of(compared: Compared, measure: str) -> np.ndarray:
    """For each comparison, its estimate, the ends of its interval, and its p."""
    inference = compared.by_measure[measure]
    with np.errstate(over="ignore"):
        ends = [np.exp(each) if is_ratio(measure) else each for each in (inference.values, *inference.interval())]
    return np.column_stack([*ends, np.where(np.isnan(inference.p), compared.p_unsettled, inference.p)])


def describe(model: Model, arms: np.ndarray, size: int) -> list[dict[str, float]]:
    """The crude figures of each arm, given each row's."""
    figures = {"n": np.bincount(arms, records_of(model.sample, len(arms)), size)}
    figures |= model.outcome.describe(arms, size, model.sample)
    return [dict(zip(figures, own, strict=True)) for own in zip(*figures.values(), strict=True)]


def _effect(exposure: Levels, level: int, measure: str, figures: np.ndarray, crude: np.ndarray | None) -> Effect:
    effect = {"exposure": exposure.name, "level": exposure.labels[level], "reference": exposure.labels[0]}
    effect |= {"measure": measure, **dict(zip(("estimate", "low", "high", "p"), figures, strict=True))}
    return effect if crude is None else effect | dict(zip(("crude", "crude_low", "crude_high"), crude, strict=False))


def _arms(exposed: dict[str, float], reference: dict[str, float]) -> Effect:
    return exposed | {f"{name}_reference": value for name, value in reference.items()}


def effects_of(model: Model, exposure: Levels) -> list[Effect]:
    """A row for each level and measure. A level of under five people is left out, with its rows.

    `p_exposure` tests all the levels at once, and `statistic` ranks exposures whose p is too small for a float.
    """
    model = model.without(exposure.name)
    codes = np.where(model.known, exposure.codes, -1)
    shown = np.flatnonzero(model.sample.people(codes, len(exposure.labels)) >= LEAST_PEOPLE)
    if len(shown) < 2 or shown[0] != 0:
        return []
    rows, levels = np.isin(codes, shown), shown[1:]
    model, codes = model.take(rows), codes[rows]
    compared = compare(model, _dummies(codes, levels))
    crude = compare(model.crude, _dummies(codes, levels)) if model.is_adjusted else None
    described = describe(model, codes, len(exposure.labels))
    statistic, p = compared.by_measure[model.outcome.measures[-1]].wald()
    if not np.isnan(compared.p_unsettled).all():
        p = compared.fitted.score_test(compared.fitted.matrix[:, : -len(levels)])
    figures = {name: (figures_of(compared, name), crude and figures_of(crude, name)) for name in model.outcome.measures}
    return [
        _effect(exposure, level, measure, own[place], None if unadjusted is None else unadjusted[place])
        | _arms(described[level], described[0])
        | {"p_exposure": p, "statistic": statistic, "note": compared.notes[place]}
        for place, level in enumerate(levels)
        for measure, (own, unadjusted) in figures.items()
    ]


def _crude_by_group(model: Model, exposed: np.ndarray, groups: np.ndarray, joint: Compared | None) -> dict[str, Any]:
    """Each subgroup's figures as its own rows give them. With an intercept for each, one fit gives just those."""
    size, measures = groups.max() + 1, model.outcome.measures
    if model.outcome.has_intercept:
        parts = [joint or compare(model, _dummies(groups, np.arange(size)) & exposed[:, None], groups)]
    else:
        parts = [compare(model.take(groups == k), exposed[groups == k, None]) for k in range(size)]
    return {measure: np.vstack([figures_of(part, measure) for part in parts]) for measure in measures}


def subgroup_effects(model: Model, exposure: Levels, subgroup: Levels) -> Iterator[Effect]:
    """For an exposure of two levels, a row for each subgroup and measure, with the test that the subgroups differ.

    A subgroup with under five people in either arm is left out.
    """
    model = model.without(exposure.name)
    known = model.known & (exposure.codes >= 0) & (subgroup.codes >= 0)
    cells = np.where(known, 2 * subgroup.codes.astype(np.int64) + exposure.codes, -1)
    people = model.sample.people(cells, 2 * len(subgroup.labels)).reshape(-1, 2)
    is_shown = people.min(axis=1) >= LEAST_PEOPLE
    if not is_shown.any():
        return
    rows, shown, hidden = known & is_shown[subgroup.codes], np.flatnonzero(is_shown), people[~is_shown].sum(axis=0)
    withheld = people[shown].sum(axis=1).argmin() if ((hidden > 0) & (hidden < LEAST_PEOPLE)).any() else None
    model, exposed = model.take(rows), exposure.codes[rows] == 1
    groups = (is_shown.cumsum() - 1)[subgroup.codes[rows]]

    joint = compare(model, _dummies(groups, np.arange(len(shown))) & exposed[:, None], groups)
    crude = _crude_by_group(model.crude, exposed, groups, None if model.is_adjusted else joint)
    p_interaction = {measure: own.differences().wald()[1] for measure, own in joint.by_measure.items()}
    if not np.isnan(joint.p_unsettled).all():
        others, effects = np.hsplit(joint.fitted.matrix, [-len(shown)])
        p_interaction[model.outcome.measures[-1]] = joint.fitted.score_test(np.c_[others, effects.sum(axis=1)])
    figures = {measure: figures_of(joint, measure) for measure in crude} if model.is_adjusted else crude
    described = describe(model, 2 * groups + exposed, 2 * len(shown))
    for place, level in enumerate(shown):
        counts = {"note": WITHHELD} if place == withheld else _arms(described[2 * place + 1], described[2 * place])
        named = {"column": subgroup.name, "subgroup": subgroup.labels[level], "note": joint.notes[place]}
        for measure, own in figures.items():
            effect = _effect(exposure, 1, measure, own[place], crude[measure][place] if model.is_adjusted else None)
            yield effect | named | counts | {"p_interaction": p_interaction[measure]}


def copying(model: Model, values: np.ndarray) -> list[str]:
    """The adjusters each of which all but gives one of some columns of numbers by itself, where those are known."""
    rows = np.flatnonzero(model.known & np.isfinite(values).all(axis=1))
    rows = rows[:: 1 + len(rows) // 20_000]
    found, terms, centred = [], model.adjusters.take(rows), values[rows] - values[rows].mean(axis=0)
    for name in terms.known_by_column:
        own = np.column_stack([np.ones(len(rows)), terms.matrix[:, terms.owners == name]])
        left = centred - own @ np.linalg.lstsq(own.T @ own, own.T @ centred)[0]
        if ((left**2).sum(axis=0) < LEAST_UNCOPIED * (centred**2).sum(axis=0)).any():
            found.append(name)
    return found
