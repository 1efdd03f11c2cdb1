"""Where an analysis comes from: its data, its sample and its options, as a report states them."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import pandas as pd

from stulong.options import Options, as_list, flag
from stulong.study import nhefs
from stulong.study.fingerprint import Source, is_stand_in
lazy from stulong.analysis.pipeline import Analysis

STAND_IN = "the stand-in (synthetic)"
_nhefs = cache(nhefs.load_nhefs)


def bundled_source(table: pd.DataFrame) -> tuple[str, str] | None:
    """The name and the notice of a table that we ship. The content decides, and `load_entry` marks what it prepares."""
    if "stand-in" in str(table.attrs.get("source")) or is_stand_in(table):
        return STAND_IN, Source("the stand-in", "", len(table)).notice
    if set(nhefs.LATER) <= set(table.columns) and table.equals(_nhefs()):
        return "NHEFS", nhefs.CREDIT
    return None


def source_note(given: pd.DataFrame | Analysis) -> list[str]:
    """What a figure says if it shows the stand-in. A saved result has the column `data` for that."""
    if isinstance(given, pd.DataFrame):
        is_synthetic = "data" in given and (given["data"] == STAND_IN).any()
    else:
        is_synthetic = STAND_IN in (bundled_source(given.reading.table) or ())
    return [f"Source: {STAND_IN}."] if is_synthetic else []


@dataclass(frozen=True)
class Extent:
    """How much was analysed. Under a count, rows are the records that they stand for."""

    rows: int
    rows_read: int
    columns: int
    clusters: int = 0
    strata: int = 0
    df: int = 0

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        items, design, read = analysis.question.plain, analysis.design, analysis.reading.table
        rows_read = len(read) if design.count is None else pd.to_numeric(read[design.count], errors="coerce").sum()
        columns = {analysis.question.origins[name] for name in items.attributes}
        units = (*items.sample.units(slice(None)), int(items.df)) if design.is_survey else ()
        return cls(int(items.unweighted.n), int(rows_read), len(columns), *units)


def _arguments(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield flag(name if value else f"no_{name}")
    elif name == "labels":  # its folder may name a person or a project
        yield from (flag(name), Path(value).name)
    elif isinstance(value, Mapping):
        for column, choice in value.items():
            for part in [",".join(as_list(choice))] if name == "set" else as_list(choice):
                yield from (flag(name), f"{column}={part}")
    elif name == "horizon":
        yield from (flag(name), f"{value:g}")
    elif name == "set":
        yield from (word for setting in as_list(value) for word in (flag(name), setting))
    elif value is None:  # a length without a limit, which only the function takes
        yield f"{name}=None"
    elif words := as_list(value):
        yield from (flag(name), *words)


def as_flags(options: Options) -> str:
    """The options that differ from their defaults, as they would be typed.

    >>> as_flags(Options(alpha=0.2, exclude=["Age", "Blood group"], set={"BMI": [25, 30]}, labels="data/codes.csv"))
    "--exclude Age 'Blood group' --alpha 0.2 --set BMI=25,30 --labels codes.csv"
    """
    return shlex.join(word for name, value in options.changed.items() for word in _arguments(name, value))
