"""A column as its distinct values and their totals. Every decision is made on these, so a count needs no expanding."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stulong.columns import categories, label
from stulong.design import Design
from stulong.limits import LEAST_PEOPLE

TEACHING_ROWS = 30  # a smaller table is an example to work by hand, and keeps every category


def distinct(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """As `categories`, and several times quicker on plain numbers."""
    if column.dtype not in (np.int64, np.int32, np.int16, np.int8, np.uint8, np.float64, np.bool_):
        return categories(column)
    codes, values = pd.factorize(column.to_numpy(), sort=True)
    return codes, pd.Index(values, copy=False)


def labels_of(values: pd.Index) -> list[str]:
    return [label(value) for value in (values.to_numpy() if values.dtype.kind == "f" else values.tolist())]


@dataclass(frozen=True)
class Sample:
    """What each of the rows to analyse stands for."""

    rows: int
    counts: np.ndarray | None = None
    weights: np.ndarray | None = None
    clusters: np.ndarray | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, design: Design, analysed: np.ndarray) -> "Sample":
        weights = design.weights(table)
        clusters = None if design.cluster is None else design.clusters(table)[1][analysed]
        rows = int(analysed.sum())
        if weights is None:
            return cls(rows, clusters=clusters)
        weights = weights[analysed]
        if design.count is not None:
            return cls(rows, weights, weights)
        scale_free = (weights / weights.max()).astype(np.float32).astype(float)  # the same bits at any scale
        return cls(rows, None, scale_free, clusters)

    @cached_property
    def records(self) -> float:
        return self.rows if self.counts is None else float(self.counts.sum())

    @cached_property
    def total(self) -> float:
        return self.rows if self.weights is None else float(self.weights.sum())

    @property
    def floor(self) -> int:
        """The fewest people that a category may describe."""
        return LEAST_PEOPLE if self.records >= TEACHING_ROWS else 1

    @property
    def too_few(self) -> str:
        return f"fewer than {LEAST_PEOPLE} {'people' if self.clusters is None else 'people or clusters'}"

    def people(self, groups: np.ndarray, size: int) -> np.ndarray:
        """The rows, records or distinct clusters in each group, given each row's group or -1."""
        if self.clusters is None:
            return _sums(groups, size, self.counts)
        pairs = pd.unique(self.clusters * (size + 1) + groups + 1)
        return np.bincount(pairs % (size + 1), minlength=size + 1)[1:]


def _sums(groups: np.ndarray, size: int, weights: np.ndarray | None) -> np.ndarray:
    return np.bincount(np.add(groups, 1, dtype=np.intp), weights, minlength=size + 1)[1:]


@dataclass(frozen=True)
class Tally:
    """The values that occur in a column, in their order, and each row's place among them or -1."""

    name: str
    codes: np.ndarray
    values: pd.Index
    sample: Sample
    declared: bool = False  # the column is a categorical
    ordered: bool = False

    @classmethod
    def of(cls, column: pd.Series, sample: Sample | None = None) -> "Tally":
        codes, values = distinct(column)
        declared = isinstance(column.dtype, pd.CategoricalDtype)
        if declared and not (seen := _sums(codes, len(values), None) > 0).all():
            codes, values = np.append(np.cumsum(seen) - 1, -1)[codes], values[seen]
        ordered = column.dtype.ordered if declared else values.dtype.kind in "iufmM"
        return cls(str(column.name), codes, values, sample or Sample(len(column)), declared, bool(ordered))

    @cached_property
    def labels(self) -> list[str]:
        return labels_of(self.values)

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "iufb"

    @property
    def is_text(self) -> bool:
        return self.values.inferred_type == "string"

    @cached_property
    def records(self) -> np.ndarray:
        """The rows with each value, or the records under a count."""
        return _sums(self.codes, len(self.values), self.sample.counts)

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight of each value."""
        weights = self.sample.weights
        return self.records if weights is self.sample.counts else _sums(self.codes, len(self.values), weights)

    @cached_property
    def people(self) -> np.ndarray:
        """The people with each value."""
        return self.records if self.sample.clusters is None else self.sample.people(self.codes, len(self.values))

    def people_in(self, groups: np.ndarray, size: int) -> np.ndarray:
        """The people in each group of values, given each value's group or -1."""
        if self.sample.clusters is None:
            return _sums(groups, size, self.records)
        return self.sample.people(np.append(groups, -1)[self.codes], size)

    def people_with(self, chosen: np.ndarray) -> float:
        """The people with any of the chosen values."""
        return self.people_in(np.where(chosen, 0, -1), 1)[0]

    @property
    def has_blanks(self) -> bool:
        return self.records.sum() < self.sample.records
