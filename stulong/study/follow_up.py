"""Each man's later outcomes, from the Contr, Letter and Death tables.

The meanings of these tables' columns are inferred from their Czech names. A man absent from Death is taken as alive.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stulong.core.items import label
from stulong.core.thresholds import check_number
from stulong.errors import InputError
from stulong.study.entry import (
    PLAUSIBLE,
    codebook_for,
    entry_file,
    lower_reading,
    numbers_in,
    numeric_columns,
    prepare_entry,
    read_raw,
    table_in,
)

NEEDED = {
    "Death": ["ICO", "ROKUMR", "MESUMR", "PRICUMR"],
    "Contr": ["ICO", "ROKVYS", "MESVYS", "HMOT", "SYST", "POCCIG", "CHLSTMG"],
    "Letter": ["ICO"],
}
DEATH_HORIZONS = (10, 15)
WINDOW_MONTHS = 18  # a visit this near the horizon counts
GUESSED_MONTHS = 6  # how far off a missing month, taken as mid-year, can be
FIRST_YEAR, LAST_YEAR = 75, 110  # since 1900
CIGARETTE_STEPS = (1, 5, 15, 21)  # where Entry's classes of smoking start
MOST_CIGARETTES = 98


def follow_up_files(entry: Path) -> dict[str, Path]:
    """Those of the three tables that are beside an Entry file."""
    return {name: file for name in NEEDED if (file := table_in(entry.parent, name))}


def has_follow_up(path: str | Path | None = None) -> bool:
    """Whether `load_follow_up` would find a table of outcomes beside the Entry file."""
    return bool(follow_up_files(entry_file(path)))


def _months(year: pd.Series, month: pd.Series) -> pd.Series:
    """Months since 1900. A missing or impossible month is taken as mid-year, and an impossible year is missing."""
    year = year.where(year >= 50, year + 100)
    return 12 * year.where(year.between(FIRST_YEAR, LAST_YEAR)) + month.where(month.between(1, 12), 6.5)


def _categorical(values: pd.Series, usual: list[str]) -> pd.Categorical:
    """The usual values in their order, then any codes."""
    return pd.Categorical(values, [*usual, *sorted(set(values.dropna()) - set(usual))])


def _codes(values: pd.Series) -> pd.Series:
    return values.map(lambda code: f"code {label(code)}", na_action="ignore").astype(object)


def _survival(start: pd.Series, after: pd.Series, unknown: np.ndarray) -> dict[str, Any]:
    """Whether each man died, and the years to that or to the last recorded death, when follow-up is taken to end."""
    after = after.mask(unknown)
    months = after.fillna((start + after).max() - start).mask(unknown)
    months = months.where(months >= -GUESSED_MONTHS).clip(lower=0.5)  # a death in the month of entry is at its middle
    died = after.notna().map({True: "yes", False: "no"}).where(months.notna())
    return {"Died": _categorical(died, ["no", "yes"]), "YearsFollowed": months.to_numpy() / 12}


def _deaths(start: pd.Series, death: pd.DataFrame, times: bool) -> dict[str, Any]:
    death = death.dropna(subset="ICO").drop_duplicates()
    if death["ICO"].duplicated().any():
        raise InputError("A man has two different rows in Death (column ICO). Keep the right one.")
    death = death.set_index("ICO")
    after = _months(death["ROKUMR"], death["MESUMR"]).reindex(start.index) - start
    unknown = start.index.isin(death.index) & ~(after >= -GUESSED_MONTHS)  # undated, or before entry
    outcomes = {}
    for years in DEATH_HORIZONS:
        died = (after <= 12 * years).map({True: "yes", False: "no"}).mask(unknown)
        outcomes[f"DiedIn{years}Years"] = _categorical(died, ["no", "yes"])
    cause = _codes(death["PRICUMR"].reindex(start.index)).where(died == "yes").mask(died == "no", "alive")
    outcomes[f"CauseIn{years}Years"] = _categorical(cause, ["alive"])
    return outcomes | _survival(start, after, unknown) if times else outcomes


def _at_horizon(
    visits: pd.DataFrame, column: str, start: pd.Series, years: float, low: float, high: float
) -> tuple[pd.Series, pd.Series]:
    """Each man's value at his visit nearest the horizon; or, if he has only values that cannot be real, that code."""
    away = (_months(visits["ROKVYS"], visits["MESVYS"]) - visits["ICO"].map(start) - 12 * years).rename("away")
    near = visits.assign(away=away, distance=away.abs(), is_code=~visits[column].between(low, high))
    near = near[(near["distance"] <= WINDOW_MONTHS) & near[column].notna()]
    value = near.sort_values(["is_code", "distance", "away", column]).drop_duplicates("ICO").set_index("ICO")[column]
    value = value.reindex(start.index)
    return value.where(value.between(low, high)), _codes(value.mask(value.between(low, high)))


def _changes(entry: pd.DataFrame, start: pd.Series, visits: pd.DataFrame, years: float) -> dict[str, pd.Categorical]:
    outcomes = {}
    for name, column, before, like, step in (
        ("WeightChange", "HMOT", entry["VAHA"], "VAHA", 3),
        ("SystolicChange", "SYST", lower_reading(entry, "SYST"), "SYST1", 10),
        ("CholesterolChange", "CHLSTMG", entry["CHLST"], "CHLST", 20),
    ):
        low, high, unit = PLAUSIBLE[like]
        value, codes = _at_horizon(visits, column, start, years, low, high)
        names = [f"down {step} {unit} or more", "steady", f"up {step} {unit} or more"]
        change = np.sign(value - before) * ((value - before).abs() >= step)
        outcomes[name] = _categorical(
            change.map(dict(zip((-1, 0, 1), names, strict=True))).astype(object).fillna(codes), names
        )
    cigarettes, codes = _at_horizon(visits, "POCCIG", start, years, 0, MOST_CIGARETTES)
    before = entry["KOURENI"].where(entry["KOURENI"].between(1, 5)) - 1  # cigars and pipes are not counted
    after = pd.Series(np.digitize(cigarettes, CIGARETTE_STEPS), start.index).where(cigarettes.notna())
    cases = {
        "still a non-smoker": (before == 0) & (after == 0),
        "started": (before == 0) & (after > 0),
        "stopped": (before > 0) & (after == 0),
        "fewer": after < before,
        "same": after == before,
        "more": after > before,
    }
    smoking = codes.case_when([(case, name) for name, case in cases.items()])
    return outcomes | {"SmokingChange": _categorical(smoking, list(cases))}


def load_follow_up(
    path: str | Path | None = None, codebook: str | Path | None = None, years: float = 5, *, times: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """The prepared Entry table joined to each man's outcomes, and the names of the outcome columns.

    The outcomes come from whichever of Contr, Letter and Death are beside the Entry file. Changes are measured at the
    visit nearest `years` after entry, and are missing for a man with no visit within 18 months of that.

    `times` adds `Died` and `YearsFollowed` to them, for `analyse(table, outcome="Died=yes", time="YearsFollowed")`.
    """
    check_number("years", years, 2, 30)
    file = entry_file(path)
    if not (files := follow_up_files(file)):
        raise InputError(f"There is no Contr, Letter or Death table beside {file.name}. Run stulong fetch to get them.")
    if times and "Death" not in files:
        raise InputError(f"There is no Death table beside {file.name} to give the times. Run stulong fetch to get it.")
    raw = read_raw(file)
    table = prepare_entry(raw, codebook_for(file, codebook))
    entry = numeric_columns(raw, ["ICO", "MESVSTUP", "KOURENI", *PLAUSIBLE], "Entry").loc[table.index].set_index("ICO")
    if entry.index.has_duplicates or entry.index.hasnans:
        raise InputError("Column ICO of Entry has an empty or repeated identifier. Give each man his own.")
    start, outcomes = _months(entry["ROKVSTUP"], entry["MESVSTUP"]), {}
    for name, later_file in files.items():
        later = read_raw(later_file)
        later = later.assign(**{month: numbers_in(later[month]) for month in ("MESUMR", "MESVYS") if month in later})
        later = numeric_columns(later, NEEDED[name], name)
        if not later["ICO"].isin(entry.index).any():
            raise InputError(f"No man in {later_file.name} is in {file.name} (column ICO). Use tables from one source.")
        if name == "Letter":
            answered = pd.Series(np.where(entry.index.isin(later["ICO"]), "yes", "no"))
            outcomes["AnsweredLetter"] = _categorical(answered, ["no", "yes"])
        else:
            outcomes |= _deaths(start, later, times) if name == "Death" else _changes(entry, start, later, years)
    return table.assign(**outcomes).reset_index(drop=True), list(outcomes)
