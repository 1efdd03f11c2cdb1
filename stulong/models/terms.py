"""Columns as the terms of a regression. A measurement enters uncut, as a curve; any other column by its levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from stulong.columns import categories, is_continuous
from stulong.errors import InputError, option
from stulong.limits import check_memory
from stulong.preparing.binning import as_numbers
from stulong.thresholds import EVENTS_PER_TERM, MOST_CURVE_TERMS

MOST_TERMS = 2000
LEAST_LEFT_OF_A_TERM = 1e-5  # below this share of its size, what a term adds is rounding


def _scores_of(totals: np.ndarray) -> np.ndarray:
    """The normal score of each distinct value, given their weights in order."""
    return ndtri((totals.cumsum() - totals / 2) / totals.sum())


def normal_scores(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each value's mid-rank, as a quantile of the normal distribution. What is not finite stays NaN.

    >>> normal_scores(np.array([1.0, 10, 1000, np.nan])).round(2).tolist()
    [-0.97, 0.0, 0.97, nan]
    """
    codes, distinct = pd.factorize(np.where(np.isfinite(values), values, np.nan), sort=True)
    return np.append(_scores_of(np.bincount(codes + 1, weights, len(distinct) + 1)[1:]), np.nan)[codes]


def natural_spline(x: np.ndarray, knots: np.ndarray) -> list[np.ndarray]:
    """The terms of a cubic spline that is straight beyond its outer knots, less the straight line itself."""

    def cube(knot: float) -> np.ndarray:
        beyond = np.maximum(x - knot, 0)
        return beyond * beyond * beyond

    last = cube(knots[-1])
    bends = [(cube(knot) - last) / (knots[-1] - knot) for knot in knots[:-1]]
    return [bend - bends[-1] for bend in bends[:-1]]


def curve(values: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Up to `size` terms for a measurement: its raw value, and a spline in its normal scores. 0 where it is unknown.

    Each is what it adds to a constant and to those before it. Beside a pile of zeros they would else be nearly
    collinear, and a fit would creep.
    """
    codes, distinct = pd.factorize(np.where(np.isfinite(values), values, np.nan), sort=True)
    if len(distinct) < 2:
        return np.zeros((len(values), 0))
    totals = np.bincount(codes + 1, weights)[1:]
    parts = [(distinct - distinct[0]) / (distinct[-1] - distinct[0])]
    if size > 1:
        scores = _scores_of(totals)
        knots = np.unique(ndtri(np.linspace(0.05, 0.95, size)).clip(scores[0], scores[-1]))
        parts += [scores, *natural_spline(scores, knots)]
    shares, basis = totals / totals.sum(), np.ones((1, len(totals)))
    for part in parts:
        left = part - (basis @ (shares * part)) @ basis
        if (spread := np.sqrt(shares @ left**2)) > LEAST_LEFT_OF_A_TERM * np.sqrt(shares @ part**2):
            basis = np.vstack([basis, left / spread])
    return np.pad(basis[1:], ((0, 0), (0, 1))).take(codes, axis=1).T


def indicators(codes: np.ndarray) -> np.ndarray:
    """A term for each level that occurs, but the commonest."""
    sizes = np.bincount(codes[codes >= 0], minlength=1)
    levels = np.setdiff1d(np.flatnonzero(sizes), sizes.argmax())
    return (levels[:, None] == codes).T.astype(float)


def curve_size(records: float, measurements: int = 1, room: float = np.inf) -> int:
    """The terms of each measurement: more on a longer table, and fewer where there is room for few in all."""
    wanted = np.clip(round(records**0.2), 3, MOST_CURVE_TERMS)
    return int(np.clip(room / max(measurements, 1), 1, wanted))


def alike(*blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row of each kind, and every row's kind. Rows of a kind agree in all of some blocks of numbers.

    Where nearly all rows differ, each is a kind of its own.

    >>> [part.tolist() for part in alike(np.array([5.0, 7, 5, 5]), np.array([[0, 1], [0, 1], [0, 1], [1, 0]]))]
    [[2, 1, 3], [0, 1, 0, 2]]
    """
    columns = [column for block in blocks for column in np.atleast_2d(block.T)]
    keys, every = np.zeros(len(blocks[0])), np.arange(len(blocks[0]))
    for column, share in zip(columns, np.random.default_rng(0).uniform(1, 2, len(columns)), strict=True):
        keys += share * column
    kinds, different = pd.factorize(keys, use_na_sentinel=False)
    rows = np.zeros(len(different), int)
    rows[kinds] = every
    is_exact = ((column[rows].take(kinds) == column).all() for column in columns)  # sums may meet by rounding
    return (rows, kinds) if len(rows) < 0.8 * len(every) and all(is_exact) else (every, every)


@dataclass(frozen=True, eq=False)
class Terms:
    """A matrix with a row for each of the table's, the column behind each term, and where each column is known."""

    matrix: np.ndarray
    owners: np.ndarray
    known_by_column: dict[str, np.ndarray]

    @property
    def known(self) -> np.ndarray:
        """The rows in which every column is known."""
        return np.logical_and.reduce([np.ones(len(self.matrix), bool), *self.known_by_column.values()])

    @cached_property
    def kinds(self) -> np.ndarray:
        return alike(self.matrix)[1]

    def take(self, rows: np.ndarray) -> Self:
        known = {name: own[rows] for name, own in self.known_by_column.items()}
        places = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(self.matrix.T.take(places, axis=1).T, self.owners, known)

    def joined(self, *more: Terms) -> Self:
        parts: list[Terms] = [self, *more]
        matrix, owners = np.vstack([x.matrix.T for x in parts]).T, np.concatenate([x.owners for x in parts])
        return type(self)(matrix, owners, {**x.known_by_column for x in parts})

    @classmethod
    def of(cls, name: str, *vectors: np.ndarray) -> Self:
        """Terms that are already numbers, and are known in every row."""
        matrix = np.vstack([each.T for each in vectors], dtype=float).T
        return cls(matrix, np.full(matrix.shape[1], name, object), {name: np.ones(len(matrix), bool)})

    def without(self, *names: str) -> Self:
        if self.known_by_column.keys().isdisjoint(names):
            return self
        kept = ~np.isin(self.owners, names)
        known = {name: rows for name, rows in self.known_by_column.items() if name not in names}
        return type(self)(self.matrix[:, kept], self.owners[kept], known)


def terms(columns: pd.DataFrame, weights: np.ndarray | None = None, events: float | None = None) -> Terms:
    """The terms of some columns, with no intercept. `events` is how much there is to learn from; by default, the rows.

    Text among a measurement's numbers, such as "does not apply", is a level beside the curve.

    >>> terms(pd.DataFrame({"sex": ["f", "m"] * 50, "age": range(100)})).owners.tolist()
    ['sex', 'age', 'age', 'age']
    """
    records = len(columns) if weights is None else weights.sum()
    numbers = {name: as_numbers(column)[0] for name, column in columns.items() if is_continuous(column)}
    codes = {name: categories(column)[0] for name, column in columns.items() if name not in numbers}
    levels = {name: max(len(pd.unique(own[own >= 0])) - 1, 0) for name, own in codes.items()}
    room = (records if events is None else events) / EVENTS_PER_TERM - sum(levels.values())
    size = curve_size(records, len(numbers), min(room, MOST_TERMS / 2))
    count = sum(levels.values()) + size * len(numbers)
    if count > MOST_TERMS:
        largest = f", {max(levels.values()):,} of them for {max(levels, key=levels.__getitem__)!r}" if levels else ""
        raise InputError(
            f"The columns held fixed make {count:,} terms{largest}, and the limit is {MOST_TERMS:,}. "
            f"Take some out of {option('adjust')}, or merge their values. For matched sets, use stulong.adjust."
        )
    check_memory(32 * count * len(columns), f"A model of {count:,} terms", "Adjust for fewer columns.")

    blocks, known = [np.zeros((len(columns), 0))], {}
    for name, column in columns.items():
        known[str(name)] = column.notna().to_numpy()
        if name in numbers:
            off_scale = known[str(name)] & ~np.isfinite(numbers[name])
            blocks.append(np.hstack([curve(numbers[name], size, weights), indicators(off_scale.astype(int))]))
        else:
            blocks.append(indicators(codes[name]))
    owners = np.repeat(np.array(list(known), object), [block.shape[1] for block in blocks[1:]])
    return Terms(np.vstack([block.T for block in blocks]).T, owners, known)
