"""The rows that an analysis takes, and how they were sampled."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from stulong.checks import as_list
from stulong.design import Design
from stulong.options import SAMPLE, Options
from stulong.preparing.roles import design_like, recognise_design
from stulong.preparing.where import rows_where
from stulong.reading.table import Reading

CHOSEN = "(chosen by where)"  # the column that marks a design's subpopulation
Decision = tuple[str, str, str]  # a column, what was done with it, and why


class Rows(NamedTuple):
    table: pd.DataFrame
    design: Design
    decisions: list[Decision]
    spare: dict[str, str]  # the columns that belong to a design and are not used, and what each is


def _rows(raw: pd.DataFrame, options: Options) -> tuple[pd.DataFrame, Design, list[Decision]]:
    """The table and its design, after `where`. Under a survey design the other rows stay, as they define it."""
    said = options.section(SAMPLE)
    design, decisions = recognise_design(raw, **said)
    if not as_list(options.where):
        return raw, design, list(decisions.itertuples(index=False, name=None))
    rows = rows_where(raw, options.where)
    if design.weight or design.strata or (design.cluster and raw[design.cluster][rows].duplicated().any()):
        raw, design = raw.assign(**{CHOSEN: rows}), replace(design, subpopulation=CHOSEN)
    elif design.cluster:  # each has one row left
        raw, design, decisions = raw[rows].drop(columns=design.cluster), Design(), decisions.iloc[:0]
    else:
        raw = raw[rows]
    kept = ("", "rows chosen", f"those with {' and '.join(as_list(options.where))}")
    return raw, design, [kept, *decisions.itertuples(index=False, name=None)]


def rows_of(reading: Reading, options: Options) -> Rows:
    """The rows to analyse, with their design."""
    table, design, decisions = _rows(reading.table, options)
    return Rows(table, design, decisions, design_like(table))
