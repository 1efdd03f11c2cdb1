"""The study's raw tables: where they are, and reading them as numbers."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from stulong.bundled import DATA
from stulong.errors import InputError, listed

STAND_IN = DATA / "entry_stand_in.csv"
REAL_FOLDER = Path("data", "real")
VARIABLE = "STULONG_DATA"


def table_in(folder: Path, name: str) -> Path | None:
    """The file of a table, such as Entry.csv or entry.arff, in a folder."""
    found = sorted(path for path in folder.glob("*.*") if path.name.lower().partition(".")[0] == name.lower())
    found = [path for path in found if ".kept-" not in path.name]
    if len(found) > 1:
        raise InputError(
            f"{listed(path.name for path in found)} could each be the {name} table. Keep one of them there."
        )
    return found[0] if found else None


def entry_file(path: str | Path | None = None) -> Path:
    """The Entry file: `path`, then $STULONG_DATA, then data/real here or in a parent folder, then the stand-in."""
    if path:
        return Path(path).expanduser()
    setting = os.environ.get(VARIABLE)
    if setting == "stand-in":
        return STAND_IN
    if setting:
        if found := table_in(Path(setting).expanduser(), "Entry"):
            return found
        raise InputError(
            f"{VARIABLE} names {setting!r}, which has no Entry file. Unset it, or run stulong fetch --out there."
        )
    folders = [*(parent / REAL_FOLDER for parent in (Path.cwd(), *Path.cwd().parents)), DATA / "real"]
    return next(filter(None, (table_in(folder, "Entry") for folder in folders)), STAND_IN)


def read_raw(path: Path) -> pd.DataFrame:
    """A raw table with upper-case column names and two-digit years."""
    if path == STAND_IN:  # our own file needs none of the reader's decisions
        return pd.read_csv(path)
    from stulong.reading.table import read_table

    raw = read_table(path).rename(columns=str.upper)
    if raw.columns.has_duplicates:
        raise InputError(f"{path.name} has the column {raw.columns[raw.columns.duplicated()][0]} twice. Remove one.")
    for name in raw.columns[raw.columns.str.startswith("ROK")]:
        if not (years := numbers_in(raw[name])).isna().gt(raw[name].isna()).any():
            raw[name] = years.where(years < 1900, years % 100)
    return raw


def numbers_in(column: pd.Series) -> pd.Series:
    """A column as floats. What is not a number is missing."""
    return pd.to_numeric(column.astype(object), errors="coerce").astype(float)


def numeric_columns(raw: pd.DataFrame, names: Iterable[str], table: str) -> pd.DataFrame:
    """The named columns as floats. Each must be there, and hold only numbers."""
    names = list(dict.fromkeys(names))
    if absent := [name for name in names if name not in raw]:
        raise InputError(
            f"The {table} table has no column {listed(absent)}. Use the raw table, with its Czech column names."
        )
    numbers = pd.DataFrame({name: numbers_in(raw[name]) for name in names})
    for name in names:
        if len(text := raw[name][numbers[name].isna() & raw[name].notna()]):
            raise InputError(
                f"Column {name} of {table} holds {listed(text.unique(), 3)}, which is no number. Correct or empty it."
            )
    return numbers
