"""Ranges of adjacent intervals as items, so that a rule does not depend on where the cuts fell."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.columns import categories, refuse_continuous
from stulong.core.thresholds import check_share
from stulong.counting.encoding import as_frame, attribute_of, sampled
from stulong.counting.items import Attribute, Items
from stulong.design import Design
from stulong.errors import InputError, check_choice
from stulong.evidence.correction import Correction
from stulong.mining.redundancy import prune
from stulong.mining.rules import Wanted, shape_of, tested_rules
from stulong.options import Names
from stulong.preparing.binning import MOST_BINS
from stulong.preparing.deciding import Choice
from stulong.preparing.preparation import plan_preparation
from stulong.preparing.steps import Categories
from stulong.thresholds import RANGE_BINS

Ranges = Mapping[str, Choice]


def _with_runs(column: pd.Series, step: Categories, max_support: float, weights: np.ndarray | None) -> Attribute:
    """A column's intervals, and the runs of them that are narrow enough."""
    attribute = attribute_of(column)
    codes, values = categories(column)
    size = len(step.bins.labels) if step.bins else len(values)  # any text answers come after the intervals
    if size > MOST_BINS:
        raise InputError(f"Column {column.name!r} has {size} intervals, and ranges allow {MOST_BINS}. Use fewer bins.")
    below = np.bincount(codes + 1, weights, len(values) + 1).cumsum()
    runs = {}
    for first, last in combinations(range(size), 2):
        if last - first < size - 1 and (below[last + 1] - below[first]) / below[-1] <= max_support:
            text = step.bins.label(first, last) if step.bins else f"{values[first]} to {values[last]}"
            runs[f"{column.name}={text}"] = first, last
    return replace(attribute, ranges=runs)


def _encode(table: pd.DataFrame, ranges: Ranges, max_support: float, design: Design | None) -> Items:
    analysed, sample = sampled(table, design)
    check_share("max_range_support", max_support)
    for name in ranges:
        check_choice("column", name, analysed.columns)
    refuse_continuous(analysed.drop(columns=list(ranges)))
    used = table[[*ranges, *(design or Design()).columns]]
    steps = plan_preparation(used, ranges, bins=RANGE_BINS, min_share=0, design=design).steps if ranges else {}
    attributes = []
    for name, column in analysed.items():
        if name not in ranges:
            attributes.append(attribute_of(column, 2 / len(column)))
        elif isinstance(step := steps[str(name)], Categories) and step.ordered:
            attributes.append(_with_runs(step.apply(column), step, max_support, sample.weights))
        else:
            raise InputError(f"Column {name!r} has no order. Give it bins, or make it an ordered categorical.")
    return Items.of(attributes, sample)


def _wider(items: Items) -> dict[str, list[str]]:
    """For each interval and range, the ranges that hold it."""
    return {
        items.names[item]: [
            name
            for name, (first, last) in items.columns[items.attribute[item]].ranges.items()
            if name != items.names[item] and first <= items.span[item, 0] and items.span[item, 1] <= last
        ]
        for item in np.flatnonzero(items.mined)
    }


def with_ranges(table: pd.DataFrame, ranges: Ranges, max_range_support: float = 0.5) -> pd.DataFrame:
    """Like `one_hot`, with an item for each run of adjacent intervals in at most `max_range_support` of the rows.

    `ranges` says how to cut each such column, as the overrides of `prepare` do; "keep" uses its own ordered values.
    """
    return as_frame(_encode(table, ranges, max_range_support, None), table.index)


def find_range_rules(
    table: pd.DataFrame,
    ranges: Ranges,
    max_range_support: float = 0.5,
    min_gain: float = 0,
    *,
    min_support: float = defaults.MIN_SUPPORT,
    max_len: int | None = 2,
    min_confidence: float = 0,
    min_lift: float = 1,
    max_support: float = 1,
    antecedent_attributes: Names = None,
    consequent_attributes: Names = None,
    max_antecedent_len: int | None = None,
    max_consequent_len: int | None = None,
    known_rows: bool = False,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """`find_rules`, whose options it takes, over the items of `with_ranges`.

    A rule is left out unless it is more than `min_gain` stronger than every rule with a wider range.
    """
    wanted = Wanted(min_support, max_len, max_support, min_confidence, min_lift, known_rows)
    items = _encode(table, ranges, max_range_support, design)
    shape = shape_of(items, antecedent_attributes, consequent_attributes, max_antecedent_len, max_consequent_len)
    rules = tested_rules(items, wanted, shape, Correction(alpha, correction)).frame()
    return prune(rules, min_gain, _wider(items)).reset_index(drop=True)
