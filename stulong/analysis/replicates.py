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
from stulong.models.fit import weights_of
from stulong.thresholds import CLEAR_Z, LEAST_GROUPS, MOST_IN_GROUPING, REPLICATE_CORRELATION, ROWS_PER_VALUE

FEW_VALUES = "it rests on a few groups of rows that share a value"
REPLICATES = "it rests on rows that repeat each other"


class Grouping(NamedTuple):
    groups: np.ndarray
    intraclass_correlation: float  # of what the rows add
    design_effect: float

    @classmethod
    def of(cls, keys: np.ndarray, influence: np.ndarray) -> Grouping:
        """With fewer than two others in the average row's group, a correlation would be noise, and counts as 0."""
        groups = pd.factorize(keys, use_na_sentinel=False)[0]
        sizes, totals = np.bincount(groups), np.bincount(groups, influence)
        others, design_effect = sizes @ (sizes - 1) / len(groups), totals @ totals / (influence @ influence)
        return cls(groups, (design_effect - 1) / others if others >= 2 else 0, design_effect)


class Contrast(NamedTuple):
    """The highest-order log odds ratio of some splits, on some rows."""

    rows: np.ndarray
    influence: np.ndarray
    size: float
    error: float  # under the design

    @classmethod
    def of(cls, sides: Sequence[np.ndarray], rows: np.ndarray, sample: Sample) -> Contrast:
        rows = np.flatnonzero(rows & (np.min(sides, axis=0) >= 0))
        cells = sum(side[rows].astype(np.intp) << place for place, side in enumerate(sides))
        weights = weights_of(sample := sample.take(rows), len(rows))
        totals = np.bincount(cells, weights, 2 ** len(sides)) + 0.5
        signs = (-1.0) ** np.bitwise_count(np.arange(len(totals)))
        influence = (signs / totals)[cells]
        return cls(rows, influence * weights, abs(float(signs @ np.log(totals))), error_from(sample, influence))


def rests_on_few_values(construction: Construction, names: Sequence[str], contrast: Contrast) -> bool:
    """Whether a finding fails once the rows that share an exact value of one of its measurements are a cluster."""
    variables = construction.variables
    for name in variables.measured.keys() & names if variables.items.sample.counts is None else ():
        groups, _, design_effect = Grouping.of(variables.measured[name][contrast.rows], contrast.influence)
        is_grouped = LEAST_GROUPS <= groups.max() + 1 <= len(groups) / ROWS_PER_VALUE
        error = np.sqrt(design_effect * contrast.influence @ contrast.influence)
        if is_grouped and design_effect >= 2 and contrast.size < CLEAR_Z * error:
            return True
    return False


def rests_on_replicates(construction: Construction, names: Sequence[str], contrast: Contrast) -> bool:
    """Whether rows that agree in other columns are near copies in an interaction too, and double its variance.

    Columns join the grouping one by one, for as long as they make the rows of a group more alike.
    """
    variables = construction.variables
    others = construction.related(names, MOST_IN_GROUPING) if variables.items.sample.counts is None else []
    keys = [variables.codes(name)[contrast.rows] + 1 for name in others]
    keys += [pd.factorize(variables.measured[x][contrast.rows])[0] + 1 for x in others if x in variables.measured]
    best = Grouping(np.zeros(len(contrast.rows), np.intp), 0, 1)
    while keys:
        tried = [Grouping.of(best.groups * (int(key.max()) + 1) + key, contrast.influence) for key in keys]
        place = int(np.argmax([each.intraclass_correlation for each in tried]))
        if tried[place].intraclass_correlation <= best.intraclass_correlation:
            break
        best, _ = tried[place], keys.pop(place)
        if best.intraclass_correlation >= REPLICATE_CORRELATION and best.design_effect >= 2:
            return True
    return False
