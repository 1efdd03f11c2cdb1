"""Telling the real Entry table from the stand-in and from any other file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from stulong.bundled import DATA
from stulong.core.items import label
from stulong.errors import listed
from stulong.study.entry import STAND_IN, corrections_for, entry_file, numbers_in, read_raw

Fingerprint = dict[str, Any]
MEAN_TOLERANCE = 1e-6  # means are recorded to six decimals; one cell off by one moves a mean 700 times as far
CREDIT = (
    "The study was run at the 2nd Department of Medicine, 1st Faculty of Medicine of Charles University and Charles "
    "University Hospital, Prague, under Prof. F. Boudík with M. Tomečková and J. Bultas, and digitised by EuroMISE."
)


def real_fingerprint() -> Fingerprint:
    """The real table's row count, group sizes, and each column's mean and values."""
    return json.loads((DATA / "fingerprint.json").read_bytes())


def fingerprint_of(raw: pd.DataFrame) -> Fingerprint:
    """The same summary of any raw table. Identifiers are counted, not listed."""
    columns = {}
    for name, cells in raw.items():
        column = numbers_in(cells)
        values = sorted(column.dropna().unique().tolist())
        columns[name] = {
            "mean": column.mean() if column.count() == cells.count() else float("nan"),
            "empty_cells": cells.hasnans,
            "min": column.min(),
            "max": column.max(),
            "values": len(values) if name == "ICO" else values,
        }
        if column.count() < cells.count():
            columns[name]["values"] = "text"
    groups = numbers_in(raw["KONSKUP"]).value_counts().sort_index() if "KONSKUP" in raw else {}
    return {"rows": len(raw), "groups": {label(code): int(size) for code, size in groups.items()}, "columns": columns}


def _column_differences(found: dict[str, Any], expected: dict[str, Any]) -> list[str]:
    if found["values"] == "text":
        return ["holds text"]
    notes = []
    if not pd.isna(expected["mean"]) and not abs(found["mean"] - expected["mean"]) <= MEAN_TOLERANCE:
        notes.append(f"mean {found['mean']:.6f}, not {expected['mean']:.6f}")
    if found["empty_cells"] != expected["empty_cells"]:
        notes.append("has empty cells" if found["empty_cells"] else "has no empty cells")
    if isinstance(expected["values"], int):
        if any(found[key] != expected[key] for key in ("values", "min", "max")):
            notes.append("has other identifiers")
        return notes
    for verb, first, second in (("has", found, expected), ("lacks", expected, found)):
        if odd := sorted(set(first["values"]) - set(second["values"])):
            notes.append(f"{verb} the value {listed(map(label, odd), 3)}")
    return notes


def differences(raw: pd.DataFrame, expected: Fingerprint) -> list[str]:
    """One line for each way in which a table departs from a fingerprint. Further columns are ignored."""
    found = fingerprint_of(raw)
    lines = [f"{key}: {found[key]}, not {expected[key]}" for key in ("rows", "groups") if found[key] != expected[key]]
    for name, column in expected["columns"].items():
        notes = _column_differences(found["columns"][name], column) if name in raw else ["is missing"]
        lines += [f"{name}: {'; '.join(notes)}"] if notes else []
    return lines


@dataclass(frozen=True)
class Source:
    """Which data a result comes from."""

    kind: Literal["verified STULONG", "the stand-in", "another file"]
    name: str
    rows: int
    corrected: bool = False

    @property
    def notice(self) -> str:
        text = {
            "verified STULONG": f"{self.name} matches the fingerprint of the real Entry table. {CREDIT}",
            "the stand-in": "Its rows are synthetic, and were fitted to the counts that the paper prints. It is "
            "made from our own codebook, so it checks the counting and the formulas, and cannot check what a code "
            "means. It is not a replication, and nothing computed from it is a finding about real men.",
            "another file": f"{self.name} is not the real STULONG Entry table. Every computed value "
            "comes from it; stulong check names the columns that differ from the real table.",
        }[self.kind]
        if self.corrected:
            text += " Codes are read with your corrections to the codebook."
        return text


def _rows(raw: pd.DataFrame, names: pd.Index) -> list[int]:
    return sorted(pd.util.hash_pandas_object(raw.reindex(columns=names).apply(numbers_in), index=False))


def is_stand_in(table: pd.DataFrame) -> bool:
    """Whether a raw table has the stand-in's rows, in any order."""
    if "KONSKUP" not in table.columns.str.upper():
        return False
    stand_in = read_raw(STAND_IN)
    names = stand_in.columns
    return len(table) == len(stand_in) and _rows(table.rename(columns=str.upper), names) == _rows(stand_in, names)


def source_of(path: str | Path | None = None, codebook: str | Path | None = None) -> Source:
    """What `load_entry` would read. The content decides, so a renamed or converted stand-in is still the stand-in."""
    file = entry_file(path)
    raw, corrected = read_raw(file), corrections_for(file, codebook) is not None
    if is_stand_in(raw):
        return Source("the stand-in", file.name, len(raw), corrected)
    differs = differences(raw, real_fingerprint())
    return Source("another file" if differs else "verified STULONG", file.name, len(raw), corrected)
