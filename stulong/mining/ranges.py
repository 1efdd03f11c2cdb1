"""Ranges of adjacent intervals as items, so that a rule does not depend on where the cuts fell."""

from collections.abc import Mapping
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from stulong.checks import check_share
from stulong.columns import categories, check_table, refuse_continuous
from stulong.counting.bitsets import pack
from stulong.counting.items import Attribute, Items, column_items
from stulong.errors import InputError, check_choice
from stulong.mining.redundancy import prune
from stulong.mining.rules import find_rules
from stulong.preparing.binning import MOST_BINS
from stulong.preparing.deciding import Choice, Settings, chosen
from stulong.preparing.steps import Categories
from stulong.preparing.tally import Tally

Ranges = Mapping[str, Choice]


def _range_items(column: pd.Series, choice: Choice, max_support: float) -> tuple[Attribute, dict[str, list[str]]]:
    """A column's intervals and ranges, and for each the wider ones that hold it."""
    step = chosen(Tally.of(column), choice, Settings(bins=8))
    if not isinstance(step, Categories) or not step.ordered:
        raise InputError(f"Column {column.name!r} has no order. Give it bins, or make it an ordered categorical.")
    codes, values = categories(step.apply(column))
    size = len(step.bins.labels) if step.bins else len(values)  # any text answers come after the intervals
    if size > MOST_BINS:
        raise InputError(f"Column {column.name!r} has {size} intervals, and ranges allow {MOST_BINS}. Use fewer bins.")
    spans: dict[str, tuple[int, int]] = {}
    items = {}
    for first, last in [*combinations_with_replacement(range(size), 2), *((k, k) for k in range(size, len(values)))]:
        rows = (codes >= first) & (codes <= last)
        if first == last or (last - first < size - 1 and np.count_nonzero(rows) / len(rows) <= max_support):
            text = values[first]
            if first < last:
                text = step.bins.label(first, last) if step.bins else f"{text} to {values[last]}"
            spans[f"{column.name}={text}"], items[f"{column.name}={text}"] = (first, last), pack(rows)
    wider = {
        name: [other for other, (low, high) in spans.items() if other != name and low <= first and last <= high]
        for name, (first, last) in spans.items()
    }
    return Attribute(str(column.name), items, pack(codes >= 0) if codes.min() < 0 else None), wider


def _encode(table: pd.DataFrame, ranges: Ranges, max_support: float) -> tuple[Items, dict[str, list[str]]]:
    check_table(table)
    check_share("max_range_support", max_support)
    for name in ranges:
        check_choice("column", name, table.columns)
    refuse_continuous(table.drop(columns=list(ranges)))
    attributes = []
    wider: dict[str, list[str]] = {}
    for name, column in table.items():
        attribute, more = (
            _range_items(column, ranges[name], max_support) if name in ranges else (column_items(column, 2), {})
        )
        attributes.append(attribute)
        wider |= more
    return Items.of(len(table), attributes), wider


def with_ranges(table: pd.DataFrame, ranges: Ranges, max_range_support: float = 0.5) -> pd.DataFrame:
    """Like `one_hot`, with an item for each run of adjacent intervals in at most `max_range_support` of the rows.

    `ranges` says how to cut each such column, as the overrides of `prepare` do; "keep" uses its own ordered values.
    """
    return _encode(table, ranges, max_range_support)[0].frame().set_axis(table.index)


def find_range_rules(
    table: pd.DataFrame, ranges: Ranges, max_range_support: float = 0.5, min_gain: float = 0, **options: Any
) -> pd.DataFrame:
    """`find_rules` over the items of `with_ranges`. A rule is left out if one with a wider range is as strong."""
    items, wider = _encode(table, ranges, max_range_support)
    return prune(find_rules(items, **options), min_gain, wider).reset_index(drop=True)
