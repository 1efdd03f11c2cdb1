"""Links that hold by construction: one column restates, bounds or is computed from the other."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import xlogy

from stulong.analysis.variables import Variables
from stulong.models.terms import normal_scores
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
)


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
    others = others / others.std(axis=0).clip(1e-300)
    left = pair - others @ np.linalg.lstsq(others.T @ others, others.T @ pair, rcond=1e-10)[0]
    if (left.var(axis=0) <= 1e-9 * pair.var(axis=0)).all():  # each belongs to a formula, perhaps not the same one
        return 0.0
    return abs(correlation(*left.T))


@dataclass(frozen=True, eq=False)
class Construction:
    """Says why two attributes must go together, if they must. It looks at a sample of the records."""

    variables: Variables
    _restating: dict[frozenset[str], bool] = field(default_factory=dict)
    _reasons: dict[tuple[str, str], str | None] = field(default_factory=dict)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.variables.some_rows()

    @cached_property
    def _numbers(self) -> dict[str, np.ndarray]:
        columns = ((name, self.variables.numbers(name, self._rows)) for name in self.variables.items.attributes)
        return {name: own for name, own in columns if own is not None}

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

    def _in_formula(self, first: str, second: str) -> bool:
        values = np.column_stack([self._numbers[name] for name in (first, second, *self._nearest(first, second))])
        is_positive, scales = ~np.any(values <= 0, axis=0, keepdims=True)[0], [values]
        if is_positive[:2].any():
            scales.append(np.log(values, out=values.copy(), where=is_positive))
        return any(_partial_correlation(x[:, :2], x[:, 2:]) >= FORMULA_CORRELATION for x in scales)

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

    def _holds_flag(self, count: str, flag: str) -> bool:
        """Whether a count is never 0 with one side of a flag, as when the flag is one of the things counted."""
        variables, counts, flags = self.variables, self._numbers[count], self._numbers[flag]
        is_flag = len(variables.levels(flag).labels) == 2 and flag not in variables.measured
        is_count = count in variables.measured or variables.levels(count).labels[0].split(" ")[0] == "0"
        known = np.isfinite(counts + flags)
        if not (is_flag and is_count and known.any() and counts[known].min() == 0):
            return False
        return _rules_out((counts[known] > 0).astype(int), flags[known].astype(int))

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

    def _bounds(self, first: str, second: str) -> bool:
        if first in self._numbers and second in self._numbers:
            u, v = self._numbers[first], self._numbers[second]
            if {first, second} <= self.variables.measured.keys() and (_never_exceeds(u, v) or _never_exceeds(v, u)):
                return True
            if self._holds_flag(first, second) or self._holds_flag(second, first):
                return True
        x, y = (self.variables.codes(name)[self._rows] for name in (first, second))
        known = (x >= 0) & (y >= 0)
        return bool(known.any()) and _rules_out(x[known], y[known])

    def _reason(self, first: str, second: str) -> str | None:
        questions = self.variables.questions
        if questions.get(first, first) == questions.get(second, second):
            return "they are options of one question"
        if self.variables.dates >= {first, second}:
            return "both are dates"
        if self.restates(first, second):
            return "one nearly restates the other"
        if self._bounds(first, second):
            return "one bounds the other"
        is_tied = {first, second} <= self._numbers.keys() and self._in_formula(first, second)
        return "a formula ties them" if is_tied else None

    def reason(self, names: Iterable[str]) -> str | None:
        """Why some two of the attributes must go together; None if no two must."""
        for pair in combinations(sorted(set(names), key=self.variables.place.__getitem__), 2):
            if pair not in self._reasons:
                self._reasons[pair] = self._reason(*pair)
            if self._reasons[pair]:
                return self._reasons[pair]
        return None
