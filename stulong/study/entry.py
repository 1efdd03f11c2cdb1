"""From the raw Entry table to the paper's prepared table."""

from pathlib import Path

import numpy as np
import pandas as pd

from stulong.core.items import label
from stulong.errors import InputError
from stulong.study.codebook import Field, load_codebook
from stulong.study.raw import STAND_IN, entry_file, numeric_columns, read_raw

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
    raw = numeric_columns(raw, [*(name for field in codebook.values() for name in field.columns), *PLAUSIBLE], "Entry")
    raw = raw[codebook["Group"].decode("Group", raw).notna()]
    if raw.empty:
        raise InputError("No man in the Entry table is in group A, B or C. Check the column KONSKUP.")
    columns = {name: field.decode(name, raw) for name, field in codebook.items()}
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
