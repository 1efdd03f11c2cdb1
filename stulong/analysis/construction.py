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

RESTATING_SHARE = 0.6  # of one column's entropy that the other's values remove
RESTATING_CORRELATION = 0.8  # of normal scores
FORMULA_CORRELATION = 0.95  # partial, given the other columns, as they are or as logarithms
RULED_OUT = 0.05  # the share of rows that independence would put in combinations that all but never occur
RULED_OUT_OF_A_LEVEL = 0.5  # the same share, of any one level's rows
SURELY_EMPTY = 10  # rows that independence must expect of such a combination
ROWS_PER_VALUE = 10  # at which a measurement's exact values are groups, as a state's tax rate is
RESTATES = "one nearly restates the other"
MOST_IN_FORMULA = 40  # other columns that are tried as its parts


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
    others = others[:, np.isfinite(others[rows]).mean(axis=0) >= 0.9]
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
    _reasons: dict[tuple[str, str], str | None] = field(default_factory=dict)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.variables.some_rows()

    @cached_property
    def _numbers(self) -> pd.DataFrame:
        columns = {name: self.variables.numbers(name) for name in self.variables.items.attributes}
        return pd.DataFrame({name: own[self._rows] for name, own in columns.items() if own is not None}, dtype=float)

    @cached_property
    def _standardised(self) -> np.ndarray:
        return np.nan_to_num(((self._numbers - self._numbers.mean()) / self._numbers.std()).to_numpy(np.float32))

    def _finest(self, name: str) -> np.ndarray:
        """A measurement's exact values, if many share each; otherwise the levels."""
        if name in self.variables.measured:
            codes = pd.factorize(self._numbers[name])[0]
            if codes.max() < len(codes) / ROWS_PER_VALUE:
                return codes
        return self.variables.codes(name)[self._rows]

    def _holds_flag(self, count: str, flag: str) -> bool:
        """Whether a count is never 0 with one side of a flag, as when the flag is one of the things counted."""
        counts, flags = self._numbers[[count, flag]].dropna().to_numpy().T
        starts_at_0 = self.variables.levels(count).labels[0].split(" ")[0] == "0" or count in self.variables.measured
        if not starts_at_0 or len(self.variables.levels(flag).labels) != 2 or flag in self.variables.measured:
            return False
        return bool(len(counts)) and counts.min() == 0 and _rules_out((counts > 0).astype(int), flags.astype(int))

    def _in_formula(self, first: str, second: str) -> bool:
        pair = self._numbers.columns.get_indexer([first, second])
        related = np.abs(self._standardised[:, pair].T @ self._standardised).max(axis=0)
        others = [place for place in np.argsort(-related, kind="stable") if place not in pair]
        values = self._numbers.to_numpy()[:, [*pair, *others[: min(MOST_IN_FORMULA, len(self._rows) // 10)]]]
        with np.errstate(divide="ignore", invalid="ignore"):
            logarithms = np.where((values <= 0).any(axis=0), values, np.log(values))
        return any(_partial_correlation(x[:, :2], x[:, 2:]) >= FORMULA_CORRELATION for x in (values, logarithms))

    def parts_of(self, name: str) -> list[str]:
        """The attributes that a formula ties to one, those that go most closely with it first."""
        if name not in self._numbers:
            return []
        related = np.abs(self._standardised[:, self._numbers.columns.get_loc(name)] @ self._standardised)
        nearest = self._numbers.columns[np.argsort(-related, kind="stable")[:MOST_IN_FORMULA]]
        values = self._numbers[nearest].dropna(axis=1, thresh=int(0.9 * self._numbers[name].count())).dropna()
        if name not in values or len(values) < 2 * values.shape[1]:
            return []
        others = np.column_stack([np.ones(len(values)), values.drop(columns=name)])
        if correlation(others @ np.linalg.lstsq(others, values[name])[0], values[name].to_numpy()) < 0.99:
            return []
        return [other for other in nearest if other != name and self._in_formula(name, other)]

    def _reason(self, first: str, second: str) -> str | None:
        variables, pair = self.variables, (first, second)
        if variables.questions.get(first, first) == variables.questions.get(second, second):
            return "they are options of one question"
        if variables.dates.issuperset(pair):
            return "both are dates"
        x, y = (variables.codes(name)[self._rows] for name in pair)
        if not (known := (x >= 0) & (y >= 0)).any():
            return None
        x, y = x[known], y[known]
        if (
            max(share_told(self._finest(first)[known], y), share_told(self._finest(second)[known], x))
            >= RESTATING_SHARE
        ):
            return RESTATES
        if first in self._numbers and second in self._numbers:
            u, v = (self._numbers[name].to_numpy() for name in pair)
            if abs(correlation(normal_scores(u), normal_scores(v))) >= RESTATING_CORRELATION:
                return RESTATES
            if {*pair} <= variables.measured.keys() and (_never_exceeds(u, v) or _never_exceeds(v, u)):
                return "one bounds the other"
            if self._holds_flag(first, second) or self._holds_flag(second, first):
                return "one bounds the other"
            if self._in_formula(first, second):
                return "a formula ties them"
        return "one bounds the other" if _rules_out(x, y) else None

    def reason(self, names: Iterable[str]) -> str | None:
        """Why some two of the attributes must go together; None if no two must."""
        for pair in combinations(sorted(set(names), key=self.variables.place.__getitem__), 2):
            if pair not in self._reasons:
                self._reasons[pair] = self._reason(*pair)
            if self._reasons[pair]:
                return self._reasons[pair]
        return None

    def restates(self, first: str, second: str) -> bool:
        return self.reason([first, second]) == RESTATES
