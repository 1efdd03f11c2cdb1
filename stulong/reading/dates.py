"""Dates as people type them."""

import pandas as pd

from stulong.errors import InputError

_DAY = r"\d\d?(?:st|nd|rd|th)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_TIME = r"(?:[ T]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[-+]\d\d:?\d\d))?)?"
YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
YEAR_LAST = rf"(?:\d\d?[-/]\d\d?[-/](?:\d\d)?\d\d|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d){_TIME}"
IN_WORDS = rf"(?:[A-Z][a-z]+,? )?(?:{_DAY}[-. ]*{_MONTH}[-, ]*(?:\d\d)?\d\d|{_MONTH} {_DAY},? \d{{4}}){_TIME}"


def are_dates(values: pd.Series) -> bool:
    """Whether every value is spelled as a date."""
    pattern = f"(?:{YEAR_FIRST}|{YEAR_LAST}|{IN_WORDS})"
    return len(values) > 0 and all(part.str.fullmatch(pattern).all() for part in (values.iloc[:20], values))


def _fields(values: pd.Series) -> pd.DataFrame:
    """The three numbers, and the time, of the values that end in a year."""
    found = values[values.str.fullmatch(YEAR_LAST)].str.extract(r"(\d+)\D+(\d+)\D+(\d+)(.*)")
    return found.astype({0: int, 1: int})


def orders_shown(values: pd.Series) -> set[bool]:
    """True if some value can only have its day first, and False if some value can only have its month first."""
    fields = _fields(values)
    dotted = values.str.match(r"\d\d?\.").any()  # nobody writes the month first with dots
    return {
        first for first, seen in ((True, (fields[0] > 12).any() or dotted), (False, (fields[1] > 12).any())) if seen
    }


def to_dates(name: str, values: pd.Series, orders: set[bool]) -> pd.Series:
    """The dates of a column, in UTC where they have a zone. `orders` settles values such as 01/02/2024."""
    fields = _fields(values)
    if len(orders) != 1 and len(doubtful := fields[fields[0] != fields[1]]):
        raise InputError(
            f"In column {name!r}, {values[doubtful.index[0]]!r} could have its day or its month first. "
            "Say which with day_first=True or False (--day-first or --no-day-first)."
        )
    text = values.copy()
    if len(fields):
        day, month = (fields[0], fields[1]) if True in orders else (fields[1], fields[0])
        # As in Excel, a two-digit year is from 1930 to 2029.
        year = fields[2].mask(fields[2].str.len() == 2, (fields[2] < "30").map({True: "20", False: "19"}) + fields[2])
        text[fields.index] = year + "-" + month.astype(str) + "-" + day.astype(str) + fields[3]
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if dates.hasnans:
        dates = dates.fillna(pd.to_datetime(text[dates.isna()], format="mixed", errors="coerce", utc=True))
    if dates.hasnans:
        raise InputError(
            f"In column {name!r}, {values[dates.isna()].iloc[0]!r} is no date. Correct it, or name it as missing."
        )
    return dates.dt.tz_localize(None)
