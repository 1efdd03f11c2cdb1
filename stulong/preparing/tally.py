"""A column as its distinct values and their totals. Every decision is made on these, so a count needs no expanding."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stulong.columns import categories
from stulong.core.items import label
from stulong.design import Design, Sample, totals_by
from stulong.thresholds import LEAST_PEOPLE, TEACHING_ROWS


def without_design(rows: int) -> Sample:
    """The sample of a table that comes with no design."""
    return Sample(Design(), rows=rows, floor=1 if rows < TEACHING_ROWS else LEAST_PEOPLE)


def labels_of(values: pd.Index) -> list[str]:
    return [label(value) for value in (values.to_numpy() if values.dtype.kind == "f" else values.tolist())]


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
    def of(cls, column: pd.Series, sample: Sample | None = None) -> Tally:
        codes, values = categories(column)
        declared = isinstance(column.dtype, pd.CategoricalDtype)
        if declared and not (seen := totals_by(codes, len(values)) > 0).all():
            codes, values = np.append(np.cumsum(seen) - 1, -1)[codes], values[seen]
        ordered = column.dtype.ordered if declared else values.dtype.kind in "iufmM"
        sample = sample or without_design(len(column))
        return cls(str(column.name), codes, values, sample, declared, bool(ordered))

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
        return totals_by(self.codes, len(self.values), self.sample.counts)

    @cached_property
    def totals(self) -> np.ndarray:
        """The weight of each value."""
        weights = self.sample.weights
        return self.records if weights is self.sample.counts else totals_by(self.codes, len(self.values), weights)

    @cached_property
    def people(self) -> np.ndarray:
        """The people with each value."""
        return self.records if self.sample.persons is None else self.sample.people(self.codes, len(self.values))

    def people_in(self, groups: np.ndarray, size: int) -> np.ndarray:
        """The people in each group of values, given each value's group or -1."""
        if self.sample.persons is None:
            return totals_by(groups, size, self.records)
        return self.sample.people(np.append(groups, -1)[self.codes], size)

    @property
    def has_blanks(self) -> bool:
        return self.records.sum() < self.sample.records
