"""Dates as people type them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from stulong.errors import InputError, option
from stulong.numerals import matches
from stulong.reading.cells import AMONG_NUMBERS
from stulong.reading.decisions import Decisions

_DAY = r"\d\d?(?:st|nd|rd|th)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_TIME = r"(?:,?[ T]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?)?"
_WEEKDAY = r"(?:[A-Z][a-z]+,? )?"
YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
YEAR_LAST = rf"(?:\d\d?[-/]\d\d?[-/](?:\d\d)?\d\d|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d){_TIME}"
IN_WORDS = rf"{_WEEKDAY}(?:{_DAY}[-. ]*{_MONTH}[-, ]*(?:\d\d)?\d\d|{_MONTH} {_DAY},? \d{{4}}){_TIME}"
DATE = f"{YEAR_FIRST}|{YEAR_LAST}|{IN_WORDS}"
_SHORT_YEAR = re.compile(rf"^(\d\d?[-/.]\d\d?[-/.]|{_WEEKDAY}{_DAY}[-. ]*{_MONTH}[-, ]*)(\d\d)(?![\d:])")
LAST_YEAR = 2029  # as in Excel, a year of two digits is from 1930 to 2029


def is_date(text: str) -> bool:
    """Whether one text is spelled as a date."""
    return bool(re.fullmatch(DATE, text))


def are_dates(values: pa.Array) -> bool:
    """Whether most of a column's distinct values are spelled as dates."""
    if not any(map(is_date, values[:30].to_pylist())):
        return False
    return bool(matches(values, DATE).sum() > (~matches(values, f"{DATE}|{AMONG_NUMBERS}")).sum())


def _fields(values: pd.Series) -> pd.DataFrame:
    """The three numbers, and the time, of the values that end in a year."""
    found = values[values.str.fullmatch(YEAR_LAST)].str.extract(r"(\d+)\D+(\d+)\D+(\d+),?(.*)")
    return found.astype({0: int, 1: int})


def orders_shown(values: pa.Array) -> set[bool]:
    """True if some value can only have its day first, and False if some value can only have its month first."""
    fields = _fields(values.to_pandas())
    dotted = matches(values, r"\d\d?\..*").any()  # nobody writes the month first with dots
    seen = {True: (fields[0] > 12).any() or dotted, False: (fields[1] > 12).any()}
    return {day_first for day_first in seen if seen[day_first]}


def _with_century(found: re.Match[str]) -> str:
    return f"{found[1]}{LAST_YEAR - (LAST_YEAR - int(found[2])) % 100}"


def to_dates(name: str, written: pa.Array, orders: set[bool], decisions: Decisions) -> np.ndarray:
    """The dates of a column, in UTC where they have a zone. `orders` settles values such as 01/02/2024."""
    values = written.to_pandas()
    text = values.copy()
    other = ~matches(written, YEAR_FIRST)
    text[other] = values[other].str.replace(_SHORT_YEAR, _with_century, regex=True)
    if not text.equals(values):
        decisions.add(name, "century", f"a year of two digits is from {LAST_YEAR - 99} to {LAST_YEAR}")
    fields = _fields(text)
    if len(doubtful := fields[fields[0] != fields[1]]):
        if len(orders) != 1:
            raise InputError(
                f"In column {name!r}, {values[doubtful.index[0]]!r} could have its day or its month first. "
                f"Say which with {option('day_first', True)} or {option('day_first', False)}."
            )
        decisions.add(name, "date order", "day first" if True in orders else "month first")
    if len(fields):
        day, month = (fields[0], fields[1]) if True in orders else (fields[1], fields[0])
        text[fields.index] = fields[2] + "-" + month.astype(str) + "-" + day.astype(str) + fields[3]
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if dates.hasnans:
        dates = dates.fillna(pd.to_datetime(text[dates.isna()], format="mixed", errors="coerce", utc=True))
    if dates.hasnans:
        unfit = values[dates.isna()].iloc[0]
        raise InputError(f"In column {name!r}, {unfit!r} is no date. Correct it, or add {option('missing', unfit)}.")
    return dates.dt.tz_localize(None).to_numpy()
