"""The column that changes an estimate most. That does not make it the cause: it may lie on the path."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from stulong.analysis.construction import Construction
from stulong.core.measures import ratio
from stulong.mining.orienting import hints
from stulong.models.effects import Compared, Model, compare, figures_of
from stulong.models.terms import Terms, terms
from stulong.thresholds import (
    EXPLAINING_ATTENUATION,
    LEAST_KNOWN,
    LEAST_PEOPLE,
    LONG_TABLE,
    MAX_SE_INFLATION,
    MOST_FITTED,
    SURELY_MOVED,
)

SCREENED_CELLS = 3_000_000  # rows times candidates
EXPLANATION = (
    "explained_by",
    "changed_most_by",
    "crude_estimate",
    "stratified_estimate",
    "stratified_low",
    "stratified_high",
)


@dataclass(frozen=True, eq=False)
class Confounders:
    """Screens the `candidates` by counting, and fits the likeliest few, uncut."""

    construction: Construction
    candidates: list[str]

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.construction.variables.some_rows(np.clip(SCREENED_CELLS // len(self.candidates), 3000, 50_000))

    @cached_property
    def _levels(self) -> tuple[sparse.csc_array, np.ndarray]:
        """Which rows have each level of each candidate, missing included, and where each candidate's levels start."""
        codes = np.array(
            [self.construction.variables.codes(name)[self._rows] + 1 for name in self.candidates], np.int32
        )
        sizes = codes.max(axis=1) + 1
        places = (codes + (sizes.cumsum() - sizes)[:, None]).T.ravel()
        ends = np.arange(0, len(places) + 1, len(codes))
        return sparse.csc_array(
            (np.ones(len(places)), places, ends), (sizes.sum(), len(self._rows))
        ), sizes.cumsum() - sizes

    def _screened(self, known: np.ndarray, term: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """How far each candidate would move a term's coefficient in least squares, up to a common factor."""
        vectors = np.zeros((len(known), 3))
        vectors[known] = np.column_stack([np.ones(len(term)), term - term.mean(), residuals - residuals.mean()])
        (membership, starts), vectors = self._levels, vectors[self._rows]
        totals = membership @ vectors
        is_known = totals[starts, 0] <= (1 - LEAST_KNOWN) * vectors[:, 0].sum()
        totals[starts] = 0
        n, of_term, of_residuals = totals.T
        shared, taken = (np.add.reduceat(of_term * each / n.clip(1), starts) for each in (of_residuals, of_term))
        return is_known * np.nan_to_num(np.abs(ratio(shared, (vectors[:, 1] ** 2).sum() - taken)), posinf=0)

    @cached_property
    def _hints(self) -> dict[str, int]:
        items = self.construction.variables.items
        return dict(zip(items.attributes, hints(items).clip(-1).tolist(), strict=True))

    def _could_follow(self, own: Collection[str]) -> np.ndarray:
        """The candidates whose names say that they come after a link: a result, or anything after sex and age."""
        latest = min(0, max(self._hints.get(name, 0) for name in own))
        return np.array([self._hints[name] > latest for name in self.candidates])

    def _likeliest(self, scores: np.ndarray, own: Sequence[str], is_product: bool, most: int) -> list[str]:
        order = np.argsort(-scores, kind="stable")[: min(10 * MOST_FITTED, np.count_nonzero(scores >= 0))]
        ranked = [self.candidates[place] for place in order]
        uncopied = own if is_product else own[-1:]  # a copy of the exposure shows in its standard error
        usable = (x for x in ranked if x not in own and not any(self.construction.restates(x, y) for y in uncopied))
        return [name for name, _ in zip(usable, range(most), strict=False)]

    def _with(
        self, name: str, model: Model, term: np.ndarray, known: np.ndarray, sides: list[np.ndarray]
    ) -> Model | None:
        """The model with a candidate held fixed, if enough of its rows know that."""
        weights = model.sample.weights
        own = terms(self.construction.variables.frame([name], known), weights)
        if sides:
            own = own.joined(Terms.of("", *(own.matrix * side[:, None] for side in sides)))
        people = model.sample.people(np.where(own.known, term, -1), 2)
        return model.holding(own) if own.known.mean() >= LEAST_KNOWN and people.min() >= LEAST_PEOPLE else None

    def explanation(
        self,
        model: Model,
        term: np.ndarray,
        own: Sequence[str],
        measure: str,
        sides: Collection[np.ndarray] = (),
        most: int = MOST_FITTED,
    ) -> dict[str, Any]:
        """The columns of `EXPLANATION` for a term of 1, 0 and −1 (unknown). Both figures are from the same rows.

        `own` are the finding's attributes, the outcome last. A candidate may modify each of a product's `sides`.
        """
        known = model.known & (term >= 0)
        if not set(self.candidates) - set(own) or not known.any():
            return {}
        model, term, sides = model.take(known), term[known], [side[known] for side in sides]
        model = model.holding(Terms.of("", *sides)) if sides else model
        whole = compare(model, term[:, None], measure=measure)
        if sides:
            scores = self.construction.variables.closeness(own, self.candidates)
        else:
            scores = self._screened(known, term, whole.fitted.working.residuals[whole.kinds])
            scores[self._could_follow(own)] = -1

        def estimate(compared: Compared) -> tuple[float, float]:
            return compared.by_measure[measure].values[0], compared.by_measure[measure].errors[0]

        found = {}
        for name in self._likeliest(scores, own, bool(sides), most if len(known) < LONG_TABLE else 1):
            if (held := self._with(name, model, term, known, sides)) is None:
                continue
            adjusted = compare(held.take(rows := held.known), term[rows, None], measure=measure)
            crude = whole if rows.all() else compare(model.take(rows), term[rows, None], measure=measure)
            (before, first_error), (after, error) = estimate(crude), estimate(adjusted)
            if not (error < MAX_SE_INFLATION * first_error and before * estimate(whole)[0] > 0):
                continue
            has_moved = abs(before - after) > SURELY_MOVED * np.sqrt(max(error**2 - first_error**2, 0))
            explains = has_moved and abs(before) > 2 * first_error and after / before <= 1 - EXPLAINING_ATTENUATION
            figures = figures_of(crude, measure)[0, 0], *figures_of(adjusted, measure)[0, :3]
            rank = explains, 1 - after / before if explains else abs(after - before)
            found[rank] = dict(zip(EXPLANATION, (name if explains else None, name, *figures), strict=True))
        return found[max(found)] if found else {}
