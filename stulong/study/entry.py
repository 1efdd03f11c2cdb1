"""From the study's raw tables to the paper's prepared table: codes by the codebook, measurements by Table 2."""

import os
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stulong.bundled import DATA
from stulong.core.items import label
from stulong.errors import InputError, check_choice, listed
lazy from stulong.reading.delimited import read_text
lazy from stulong.reading.table import read_table

STAND_IN = DATA / "entry_stand_in.csv"
REAL_FOLDER = Path("data", "real")
VARIABLE = "STULONG_DATA"
GROUPS = ("A", "B", "C")

# Table 2. Each class but the first starts at the number beside it; the lowest classes are open-ended.
CLASSES: dict[str, tuple[list[str], list[int]]] = {
    "Age": (["38-39", "40-44", "45-49", "≥50"], [40, 45, 50]),
    "BMI": (["underweight", "normal", "overweight", "obese", "morbidly obese"], [20, 25, 30, 40]),
    "Blood Pressure": (["normal", "normal/high", "high"], [1, 2]),
    "Skin Folds": (["8-20", "21-30", "31-40", ">40"], [21, 31, 41]),
    "Cholesterol": (["desirable", "bordering", "high"], [200, 240]),
    "Triglycerides": (["desirable", "bordering", "high", "very high"], [150, 201, 500]),
}
SYSTOLIC_STEPS, DIASTOLIC_STEPS = (130, 140), (85, 90)
DERIVATIONS = {
    "Age": "ROKVSTUP − ROKNAR",
    "BMI": "VAHA / (VYSKA / 100)²",
    "Blood Pressure": "lower of SYST1 and SYST2; lower of DIAST1 and DIAST2",
    "Skin Folds": "TRIC + SUBSC",
    "Cholesterol": "CHLST",
    "Triglycerides": "TRIGL",
}

# Wide enough for any living man, and narrow enough to catch metres, mmol/l and codes for missing.
PLAUSIBLE = {
    "ROKNAR": (0, 99, "years"),
    "ROKVSTUP": (0, 99, "years"),
    "VYSKA": (100, 250, "cm"),
    "VAHA": (25, 350, "kg"),
    **dict.fromkeys(["SYST1", "SYST2"], (40, 350, "mmHg")),
    **dict.fromkeys(["DIAST1", "DIAST2"], (20, 250, "mmHg")),
    **dict.fromkeys(["TRIC", "SUBSC"], (0, 150, "mm")),
    "CHLST": (30, 2000, "mg/dl"),
    "TRIGL": (10, 20000, "mg/dl"),
}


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


@dataclass(frozen=True)
class Field:
    """One coded attribute. data/codebook.toml explains the keys."""

    column: str
    codes: dict[int, str]
    not_stated: list[int] = field(default_factory=list)
    empty: str = ""
    empty_when: dict[str, list[int]] = field(default_factory=dict)
    empty_unless: dict[str, list[int]] = field(default_factory=dict)
    inferred: bool = False

    @property
    def columns(self) -> list[str]:
        return [self.column, *self.empty_when, *self.empty_unless]

    def decode(self, name: str, raw: pd.DataFrame) -> pd.Categorical:
        """The attribute's value for each man."""
        codes = raw[self.column]
        unknown = codes[codes.notna() & ~codes.isin([*self.codes, *self.not_stated])]
        if len(unknown):
            raise InputError(
                f"Column {self.column} has the unknown code {listed(map(label, sorted(unknown.unique())))} in "
                f"{len(unknown)} of its rows. Correct the file, or give the code a meaning under [{name}] in a "
                "codebook.toml beside it."
            )
        applies = codes.isna() & bool(self.empty)
        for other, wanted in self.empty_when.items():
            applies &= raw[other].isin(wanted)
        for other, unwanted in self.empty_unless.items():
            applies &= raw[other].notna() & ~raw[other].isin(unwanted)
        values = dict.fromkeys(filter(None, [self.empty, *self.codes.values()]))
        decoded = codes.mask(codes.isin(self.not_stated)).map(self.codes).astype(object)
        return pd.Categorical(decoded.mask(applies, self.empty), list(values))


def _field(name: str, keys: dict[str, Any]) -> Field:
    for key in keys:
        check_choice(f"key in [{name}] named", key, [known.name for known in fields(Field)])
    codes = {int(code): str(value) for code, value in keys["codes"].items()}
    conditions = {
        key: {column.upper(): list(map(int, wanted)) for column, wanted in keys.get(key, {}).items()}
        for key in ("empty_when", "empty_unless")
    }
    not_stated = list(map(int, keys.get("not_stated", [])))
    return Field(
        keys["column"].upper(),
        codes,
        not_stated,
        str(keys.get("empty", "")),
        **conditions,
        inferred=bool(keys.get("inferred")),
    )


def load_codebook(corrections: Path | None = None) -> dict[str, Field]:
    """The coded attributes. A file of corrections may replace keys, and add attributes."""
    sections = tomllib.loads((DATA / "codebook.toml").read_text(encoding="utf-8"))
    if corrections is None:
        return {name: _field(name, keys) for name, keys in sections.items()}
    try:
        for name, keys in tomllib.loads(read_text(corrections, None)).items():
            if not {"column", "codes"} <= set(keys):
                check_choice("attribute", name, sections)
            before = sections.get(name, {})
            # A code that now has a meaning is no longer "not stated", unless the user says that it is.
            unstated = [code for code in before.get("not_stated", []) if str(code) not in keys.get("codes", {})]
            sections[name] = before | {"not_stated": unstated} | keys
        return {name: _field(name, keys) for name, keys in sections.items()}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{corrections.name} cannot be used: {cause}. Compare it with the shipped codebook.") from None


def lower_reading(raw: pd.DataFrame, name: str) -> pd.Series:
    """The lower of a man's two SYST or DIAST readings, or his only one."""
    return raw[[f"{name}1", f"{name}2"]].min(axis=1)


def _measurements(raw: pd.DataFrame) -> dict[str, pd.Series]:
    """The number that each of Table 2's classes is cut from."""
    for name, (low, high, unit) in PLAUSIBLE.items():
        if len(odd := raw[name][(raw[name] < low) | (raw[name] > high)]):
            raise InputError(
                f"Column {name} holds {label(odd.iloc[0])}, outside {low} to {high} {unit}. "
                "Convert the unit, or empty the cell if it was not measured."
            )
    systolic, diastolic = lower_reading(raw, "SYST"), lower_reading(raw, "DIAST")
    level = np.maximum(
        np.digitize(systolic.fillna(0), SYSTOLIC_STEPS), np.digitize(diastolic.fillna(0), DIASTOLIC_STEPS)
    )
    return {
        "Age": (raw["ROKVSTUP"] - raw["ROKNAR"]) % 100,
        "BMI": 10_000 * raw["VAHA"] // raw["VYSKA"] ** 2,  # whole numbers throughout, so that exactly 25 is 25
        # One high reading is enough for "high"; the other classes need both pressures.
        "Blood Pressure": pd.Series(level, raw.index).where((systolic.notna() & diastolic.notna()) | (level == 2)),
        "Skin Folds": raw["TRIC"] + raw["SUBSC"],
        "Cholesterol": raw["CHLST"],
        "Triglycerides": raw["TRIGL"],
    }


def prepare_entry(raw: pd.DataFrame, codebook: dict[str, Field]) -> pd.DataFrame:
    """The men of groups A, B and C, under the raw table's index."""
    raw = numeric_columns(raw, [*(name for coded in codebook.values() for name in coded.columns), *PLAUSIBLE], "Entry")
    raw = raw[codebook["Group"].decode("Group", raw).notna()]
    if raw.empty:
        raise InputError("No man in the Entry table is in group A, B or C. Check the column KONSKUP.")
    columns = {name: coded.decode(name, raw) for name, coded in codebook.items()}
    for name, values in _measurements(raw).items():
        classes, starts = CLASSES[name]
        columns[name] = pd.cut(values, [-np.inf, *starts, np.inf], right=False, labels=classes).array
    return pd.DataFrame({name: columns[name] for name in dict.fromkeys(["Group", "Age", *columns])}, raw.index)


def corrections_for(file: Path, codebook: str | Path | None = None) -> Path | None:
    """The user's codebook: the one named, or a codebook.toml beside the Entry file."""
    beside = file.with_name("codebook.toml")
    return Path(codebook) if codebook else beside if beside.is_file() and file != STAND_IN else None


def codebook_for(file: Path, codebook: str | Path | None = None) -> dict[str, Field]:
    """The codebook that an Entry file is read with."""
    return load_codebook(corrections_for(file, codebook))


def load_entry(path: str | Path | None = None, codebook: str | Path | None = None) -> pd.DataFrame:
    """The paper's prepared table: one categorical for each attribute, one row for each man in group A, B or C.

    Without `path` it reads the real table if `stulong fetch` has saved it, and otherwise the synthetic stand-in.
    `codebook` is a TOML file that corrects the meaning of codes; a codebook.toml beside the file is used unasked.
    """
    file = entry_file(path)
    table = prepare_entry(read_raw(file), codebook_for(file, codebook)).reset_index(drop=True)
    if file == STAND_IN:
        table.attrs["source"] = "Synthetic stand-in for STULONG: nothing here is a finding about real men."
    return table


def men_of(table: pd.DataFrame, group: str) -> pd.DataFrame:
    """The rows of group "A", "B" or "C", or all of them for "total"."""
    if str(group).lower() == "total":
        return table
    if str(group).upper() not in GROUPS:
        raise InputError(f"There is no group {group!r}. Choose A, B, C or total.")
    return table[table["Group"] == group.upper()]
