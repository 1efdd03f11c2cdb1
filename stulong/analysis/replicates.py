"""Rows that repeat one fact: a state's tax rate, a person's visits with no id, one résumé sent to many firms.

The design names no such groups, so they are looked for in the columns. A finding's log odds ratio, or its ratio of
them, is a sum of what each row adds. Among independent rows, those of one group add unrelated amounts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from stulong.analysis.construction import Construction
from stulong.design import Sample
from stulong.evidence.variance import error_from
from stulong.models.fit import records_of, weights_of
from stulong.thresholds import (
    CLEAR_Z,
    LEAST_GROUPS,
    LEAST_REPEATING,
    LONG_TABLE,
    MOST_IN_GROUPING,
    REPLICATE_CORRELATION,
    ROWS_PER_VALUE,
)

FEW_VALUES = "it rests on a few groups of rows that share a value"
REPLICATES = "it rests on rows that repeat each other"


class Contrast(NamedTuple):
    """The highest-order log odds ratio of some splits: its size, its error under the design, and what each row adds."""

    size: float
    error: float
    rows: np.ndarray
    records: np.ndarray
    influence: np.ndarray  # of all of a row's records

    @classmethod
    def of(cls, sides: Sequence[np.ndarray], rows: np.ndarray, sample: Sample) -> Contrast:
        rows = np.flatnonzero(rows & (np.min(sides, axis=0) >= 0))
        cells = sum(side[rows].astype(np.intp) << place for place, side in enumerate(sides))
        weights = weights_of(sample := sample.take(rows), len(rows))
        totals = np.bincount(cells, weights, 2 ** len(sides)) + 0.5
        signs = (-1.0) ** np.bitwise_count(np.arange(len(totals)))
        size, influence = abs(float(signs @ np.log(totals))), (signs / totals)[cells]
        return cls(size, error_from(sample, influence), rows, records_of(sample, len(rows)), influence * weights)

    def of_some(self, most: int) -> Contrast:
        """With about so many of its rows."""
        some = np.random.default_rng(0).random(len(self.rows)) * len(self.rows) < most
        return self._replace(rows=self.rows[some], records=self.records[some], influence=self.influence[some])


class Grouping(NamedTuple):
    groups: np.ndarray
    error: float  # with the groups as clusters
    design_effect: float
    intraclass_correlation: float  # of what the records add

    @classmethod
    def of(cls, keys: np.ndarray, contrast: Contrast) -> Grouping:
        """With fewer than two others in the average record's group, a correlation would be noise, and counts as 0."""
        is_dense = keys.dtype.kind == "i" and keys.max() < len(keys)
        groups = keys if is_dense else pd.factorize(keys, use_na_sentinel=False)[0]
        sizes, totals = np.bincount(groups, contrast.records), np.bincount(groups, contrast.influence)
        variance, others = totals @ totals, sizes @ (sizes - 1) / sizes.sum()
        design_effect = variance / (contrast.influence @ (contrast.influence / contrast.records))
        return cls(groups, float(np.sqrt(variance)), design_effect, (design_effect - 1) / others if others >= 2 else 0)


def rests_on_few_values(construction: Construction, names: Sequence[str], contrast: Contrast) -> bool:
    """Whether a finding fails once the rows that share an exact value of one of its measurements are a cluster."""
    for name in construction.variables.measured.keys() & names:
        groups, error, design_effect, _ = Grouping.of(construction.variables.measured[name][contrast.rows], contrast)
        is_grouped = LEAST_GROUPS <= groups.max() + 1 <= contrast.records.sum() / ROWS_PER_VALUE
        if is_grouped and design_effect >= LEAST_REPEATING and contrast.size < CLEAR_Z * error:
            return True
    return False


def rests_on_replicates(construction: Construction, names: Sequence[str], contrast: Contrast) -> bool:
    """Whether rows that agree in other columns are near copies in an interaction too, and inflate its variance.

    Columns join the grouping one by one, for as long as they make the rows of a group more alike.
    """
    variables, others = construction.variables, construction.related(names, MOST_IN_GROUPING)
    rows = (contrast := contrast.of_some(LONG_TABLE)).rows
    keys = [variables.codes(name)[rows] + 1 for name in others]
    keys += [pd.factorize(variables.measured[name][rows])[0] + 1 for name in others if name in variables.measured]
    best = Grouping(np.zeros(len(rows), np.intp), 0, 1, 0)
    while keys:
        tried = [Grouping.of(best.groups * (int(key.max()) + 1) + key, contrast) for key in keys]
        place = int(np.argmax([each.intraclass_correlation for each in tried]))
        if tried[place].intraclass_correlation <= best.intraclass_correlation:
            break
        best, _ = tried[place], keys.pop(place)
        if best.intraclass_correlation >= REPLICATE_CORRELATION and best.design_effect >= LEAST_REPEATING:
            return True
    return False
