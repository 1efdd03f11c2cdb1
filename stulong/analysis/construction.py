"""Links that hold by construction: one column restates, bounds or is computed from the other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice

import numpy as np
import pandas as pd
from scipy.special import xlogy

from stulong.analysis.variables import Variables
from stulong.models.terms import normal_scores
from stulong.preparing.order import bands
from stulong.thresholds import (
    FORMULA_CORRELATION,
    MOST_IN_FORMULA,
    MOSTLY_KNOWN,
    RESTATING_CORRELATION,
    RESTATING_SHARE,
    ROWS_PER_VALUE,
    RULED_OUT,
    RULED_OUT_OF_A_LEVEL,
    SURELY_EMPTY,
    TIED_CORRELATION,
)

PARTS_OF_A_DATE = {"year", "month", "day"}


def _entropy(codes: np.ndarray) -> float:
    totals = np.bincount(pd.factorize(codes)[0])
    return float(-xlogy(totals, totals / totals.sum()).sum())


def share_told(telling: np.ndarray, told: np.ndarray) -> float:
    """The share of one column's entropy that another removes, beyond what it does when shuffled. Both are codes.

    >>> round(share_told(np.arange(400) % 4, np.arange(400) % 2), 2)
    1.0
    """
    shuffled = np.random.default_rng(0).permutation(telling)
    joined = (each.astype(np.int64) * (told.max() + 2) + told for each in (telling, shuffled))
    left, by_chance = (_entropy(joint) - _entropy(telling) for joint in joined)
    return 1 - left / by_chance if by_chance - left > SURELY_EMPTY else 0.0


def correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Pearson's, on the rows where both are finite; 0 where they are too few or one does not vary."""
    known = np.isfinite(x) & np.isfinite(y)
    if known.sum() < 2 * SURELY_EMPTY or not (np.ptp(x[known]) and np.ptp(y[known])):
        return 0.0
    return float(np.corrcoef(x[known], y[known])[0, 1])


def _rules_out(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether some levels all but never occur together, as a young age does not with forty years of smoking."""
    seen = np.zeros((x.max() + 1, y.max() + 1))
    np.add.at(seen, (x, y), 1)
    margins = seen.sum(axis=1), seen.sum(axis=0)
    expected = np.outer(*margins) / len(x)
    absent = expected * ((expected >= SURELY_EMPTY) & (seen <= expected / 100))
    of_levels = np.concatenate([absent.sum(axis=1 - axis) / margins[axis].clip(1) for axis in (0, 1)])
    if seen.shape == (2, 2):  # one flag holds or excludes the other
        return bool(absent.any())
    return bool(absent.sum() >= RULED_OUT * len(x) or of_levels.max() >= RULED_OUT_OF_A_LEVEL)


def _never_exceeds(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether one number is never above the other, though it often would be if they were independent."""
    known = np.isfinite(x) & np.isfinite(y)
    expected = (x[known] > np.random.default_rng(0).permutation(y[known])).sum()
    return bool(
        expected >= max(SURELY_EMPTY, RULED_OUT * known.sum()) and (x[known] > y[known]).sum() <= expected / 100
    )


def _partial_correlation(pair: np.ndarray, others: np.ndarray) -> float:
    """That of two columns, given others that are nearly always known with them and that give neither by themselves."""
    rows = np.isfinite(pair).all(axis=1)
    if rows.sum() < 2 * SURELY_EMPTY:
        return 0.0
    others = others[:, np.isfinite(others[rows]).mean(axis=0) >= MOSTLY_KNOWN]
    rows &= np.isfinite(others).all(axis=1)
    if rows.sum() < 2 * SURELY_EMPTY + 2 * others.shape[1]:
        return 0.0
    pair, others = (part[rows] - part[rows].mean(axis=0) for part in (pair, others))
    others = others[:, np.ptp(others, axis=0) > 0]
    others = others / others.std(axis=0)
    left = pair - others @ np.linalg.lstsq(others.T @ others, others.T @ pair, rcond=1e-10)[0]
    if (left.var(axis=0) <= 1e-9 * pair.var(axis=0)).all():  # each belongs to a formula, perhaps not the same one
        return 0.0
    return abs(correlation(*left.T))


@dataclass(frozen=True, eq=False)
class Construction:
    """Says why two attributes must go together, if they must. It looks at a sample of the records."""

    variables: Variables
    _restating: dict[frozenset[str], bool] = field(default_factory=dict)
    _products: dict[str, bool] = field(default_factory=dict)
    _reasons: dict[tuple[str, str], str | None] = field(default_factory=dict)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.variables.some_rows()

    @cached_property
    def _amounts(self) -> dict[str, np.ndarray]:
        """The measurements, and the scales whose labels are numbers."""
        found = {name: values[self._rows] for name, values in self.variables.measured.items()}
        for name, codes, labels in map(self.variables.levels, self.variables.place.keys() - found.keys()):
            if (size := self.variables.scale(name)) and (edges := bands(labels[:size])):
                values = np.full(len(labels) + 1, np.nan)
                values[:size] = [one.low if np.isfinite(one.low) else one.high for one in edges]
                found |= {name: values[codes[self._rows]]} if np.isfinite(values[:size]).all() else {}
        return found

    @cached_property
    def _numbers(self) -> dict[str, np.ndarray]:
        """Those, and the places on any other scale or among two levels."""
        columns = ((name, self.variables.numbers(name, self._rows)) for name in self.variables.items.attributes)
        return {name: self._amounts.get(name, own) for name, own in columns if own is not None}

    @cached_property
    def _standardised(self) -> np.ndarray:
        numbers = pd.DataFrame(self._numbers)
        return np.nan_to_num(((numbers - numbers.mean()) / numbers.std()).to_numpy(np.float32))

    def _nearest(self, *names: str) -> list[str]:
        """The other numbers that go most closely with any of some, and so could be parts of their formula."""
        every = list(self._numbers)
        own = self._standardised[:, [every.index(name) for name in names]]
        order = np.argsort(-np.abs(own.T @ self._standardised).max(axis=0), kind="stable")
        return [every[place] for place in order if every[place] not in names][: min(MOST_IN_FORMULA, len(own) // 10)]

    def _in_formula(self, first: str, second: str, least: float = FORMULA_CORRELATION) -> bool:
        values = np.column_stack([self._numbers[name] for name in (first, second, *self._nearest(first, second))])
        is_positive, scales = ~np.any(values <= 0, axis=0, keepdims=True)[0], [values]
        if is_positive[:2].any():
            scales.append(np.log(values, out=values.copy(), where=is_positive))
        return any(_partial_correlation(x[:, :2], x[:, 2:]) >= least for x in scales)

    def parts_of(self, name: str) -> list[str]:
        """The attributes that a formula ties to one, those that go most closely with it first."""
        if name not in self._numbers:
            return []
        values = pd.DataFrame({other: self._numbers[other] for other in [name, *self._nearest(name)]})
        values = values.dropna(axis=1, thresh=int(MOSTLY_KNOWN * values[name].count())).dropna()
        if len(values) < 2 * values.shape[1]:
            return []
        others = np.column_stack([np.ones(len(values)), values.drop(columns=name)])
        fitted = others @ np.linalg.lstsq(others, values[name])[0]
        if correlation(fitted, values[name].to_numpy()) < FORMULA_CORRELATION:
            return []
        parts = [other for other in values.columns[1:] if self._in_formula(name, other)]
        return parts if len(parts) > 1 else []  # one alone is just a strong effect

    def _nested_zeros(self, first: str, second: str) -> bool:
        """Whether a count is never 0 with one side of a flag, or of another count's 0.

        The flag may be one of the things counted, or 0 may stand for "does not apply" in both.
        """
        u, v = self._numbers[first], self._numbers[second]
        known = np.isfinite(u + v)
        is_count = [name in self._amounts for name in (first, second)]
        is_flag = [len(self.variables.levels(name).labels) == 2 for name in (first, second)]
        if not (any(is_count) and np.logical_or(is_count, is_flag).all() and known.any()):
            return False
        u, v = u[known], v[known]
        return u.min() == v.min() == 0 and _rules_out((u > 0).astype(int), (v > 0).astype(int))

    def _tells(self, first: str, second: str) -> float:
        """How far one gives the other's level. A measurement does so by its exact values, if many share each."""
        telling, told = (self.variables.codes(name)[self._rows] for name in (first, second))
        known = (telling >= 0) & (told >= 0)
        if first in self.variables.measured:
            exact = pd.factorize(self._numbers[first])[0]
            telling = exact if exact.max() < len(exact) / ROWS_PER_VALUE else telling
        return share_told(telling[known], told[known]) if known.any() else 0

    def restates(self, first: str, second: str) -> bool:
        """Whether either all but gives the other."""
        if (pair := frozenset([first, second])) not in self._restating:
            scores = [normal_scores(self._numbers[name]) for name in (first, second) if name in self._numbers]
            is_close = len(scores) == 2 and abs(correlation(*scores)) >= RESTATING_CORRELATION
            told = max(self._tells(first, second), self._tells(second, first))
            self._restating[pair] = is_close or told >= RESTATING_SHARE
        return self._restating[pair]

    def related(self, names: Sequence[str], most: int, among: Iterable[str] | None = None) -> list[str]:
        """The other attributes that go most closely with some, are mostly known, and restate none of them."""
        variables = self.variables
        if not (others := [name for name in (variables.place if among is None else among) if name not in names]):
            return []
        ranked = (others[place] for place in np.argsort(-variables.closeness(names, others), kind="stable"))
        known = (name for name in ranked if (variables.codes(name)[self._rows] >= 0).mean() >= MOSTLY_KNOWN)
        return list(islice((x for x in known if not any(self.restates(x, name) for name in names)), most))

    def _is_product(self, name: str) -> bool:
        """Whether a column copies another on one side of a flag and is 0 on the other, as a regression's term does."""
        own = self._numbers.get(name, np.zeros(0))
        filled = np.flatnonzero(np.nan_to_num(own))
        if min(len(filled), (own == 0).sum()) < SURELY_EMPTY:
            return False
        others = [values for other, values in self._numbers.items() if other != name]
        copies, flags = ([x[own == 0] for x in others if (x[filled] == wanted).all()] for wanted in (own[filled], 1))
        return any(np.nansum(abs(copy)) > 0 == np.nansum(abs(copy * flag)) for copy in copies for flag in flags)

    def _bounds(self, first: str, second: str) -> bool:
        if first in self._numbers and second in self._numbers:
            u, v = self._numbers[first], self._numbers[second]
            if {first, second} <= self._amounts.keys() and (_never_exceeds(u, v) or _never_exceeds(v, u)):
                return True
            if self._nested_zeros(first, second):
                return True
        x, y = (self.variables.codes(name)[self._rows] for name in (first, second))
        known = (x >= 0) & (y >= 0)
        return bool(known.any()) and _rules_out(x[known], y[known])

    def _reason(self, first: str, second: str) -> str | None:
        questions = self.variables.questions
        if questions.get(first, first) == questions.get(second, second):
            return "they are options of one question"
        if all(name in self.variables.dates or name.lower() in PARTS_OF_A_DATE for name in (first, second)):
            return "both are dates"
        if self.restates(first, second):
            return "one nearly restates the other"
        if self._bounds(first, second):
            return "one bounds the other"
        is_tied = {first, second} <= self._numbers.keys() and self._in_formula(first, second, TIED_CORRELATION)
        return "a formula ties them" if is_tied else None

    def reason(self, names: Iterable[str]) -> str | None:
        """Why some two of the attributes must go together, or one merely repeats others; None if neither holds."""
        for name in (names := list(names)):
            if name not in self._products:
                self._products[name] = self._is_product(name)
            if self._products[name]:
                return "one is the product of two other columns"
        for pair in combinations(sorted(set(names), key=self.variables.place.__getitem__), 2):
            if pair not in self._reasons:
                self._reasons[pair] = self._reason(*pair)
            if self._reasons[pair]:
                return self._reasons[pair]
        return None
