"""From cells as they were typed to columns of numbers, dates or categories."""

import re
import string
import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from stulong.columns import are_measurements, numbers_in_text
from stulong.core.items import MOST_CODES
from stulong.errors import InputError, listed, option
from stulong.numerals import Numerals, as_mask, matches
from stulong.options import Options, as_list
from stulong.reading.cells import AMONG_NUMBERS, MARKER, Cells, Grid, among, are_short_codes, codes_for
from stulong.reading.decisions import Decisions, counted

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
CODE = r"0\d{2,}|\d{16,}"  # as a number, a postcode would lose its zero and a long identifier its last digits
_WIDE_LETTERS = {ord(letter) + 0xFEE0: letter for letter in string.ascii_letters}
_WIDE_MARKS = str.maketrans("．，－＋／：％٫٬", ".,-+/:%.,")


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


def _keep_as_text(name: str) -> str:
    return f"{option('text', name)} keeps it as written"


def _plain_digits(text: str) -> str:
    """A number or date with ASCII digits, whatever their script. Words stay as they are."""
    if any(map(str.isalpha, text)):
        return text
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text).translate(_WIDE_MARKS)


def tidy(cells: Cells) -> Cells:
    """Without stray spaces and quotes, and with one spelling of each accent, letter and digit."""
    if not compute.any(compute.match_substring_regex(cells.values, r'^ | $|  |[^ -~]|^"')).as_py():
        return cells
    values = compute.replace_substring_regex(cells.values, "[\u200b\ufeff]", "")
    values = compute.utf8_trim_whitespace(compute.replace_substring_regex(values, "[ \t\xa0]+", " "))
    values = compute.replace_substring_regex(values, r'^"([^"]*)"$', r"\1")
    if not as_mask(compute.string_is_ascii(values)).all():
        # Arrow's own NFC takes accents apart in its older versions.
        texts = (unicodedata.normalize("NFC", text).translate(_WIDE_LETTERS) for text in values.to_pylist())
        values = pa.array(texts, values.type)
        if matches(values, r"(?s).*[^\P{Nd}0-9].*").any():
            values = pa.array(map(_plain_digits, values.to_pylist()), values.type)
    return replace(cells, values=values)


def _made_missing(name: str, cells: Cells, hits: np.ndarray, decisions: Decisions) -> Cells:
    if hits.any():
        for code, count in zip(cells.values.filter(hits).to_pylist(), cells.counts()[hits], strict=True):
            decisions.made_missing(name, repr(code), count if code else 0)
    return cells.without(hits)


def _na_as_value(columns: dict[str, Cells], na_is_missing: bool | None) -> set[str]:
    """The columns in which NA is a code like the others. There are none if the file also uses it for missing."""
    with_na = [name for name, cells in columns.items() if cells.values.index("NA").as_py() >= 0]
    among_codes = {name for name in with_na if are_short_codes(columns[name].values)}
    if na_is_missing is None:
        na_is_missing = len(among_codes) < len(with_na)
    return set() if na_is_missing else among_codes


def _without_markers(name: str, cells: Cells, na_is_value: bool, options: Options, decisions: Decisions) -> Cells:
    spared = among(cells.values, codes_for(options.not_missing, name))
    named = among(cells.values, codes_for(options.missing, name))
    na = as_mask(compute.equal(cells.values, "NA")) & ~spared & ~named
    if na_is_value and na.any():
        spared |= na
        decisions.add(name, "kept as a value", f"'NA' is like the other codes; {option('missing')} overrules this")
    elif na.any() and name not in as_list(options.text) and are_short_codes(cells.values):
        detail = f"the file uses it so; {option('not_missing', 'NA')} overrules this"
        decisions.add(name, "NA read as missing", detail)
    markers = matches(cells.values, "" if name in as_list(options.text) else f"|{MARKER}")
    return _made_missing(name, cells, (markers | named) & ~spared, decisions)


def _mostly_numbers(cells: Cells) -> Numerals | None:
    """The column's numerals, unless it holds mostly words, or codes that only look like numbers."""
    if not compute.any(compute.match_substring_regex(cells.values[:1000], r"\d")).as_py():
        return None
    numerals = Numerals.of(cells.values, cells.declared)
    if not numerals.found.all():
        words = ~numerals.found & ~matches(cells.values, AMONG_NUMBERS)
        if numerals.found.sum() <= words.sum():
            return None
    return None if (matches(cells.values, CODE) & ~cells.declared).any() else numerals


def decimal_mark(name: str, numerals: Numerals, marks: set[str], separator: str | None) -> str:
    """The mark to read a column with. `marks` settles values such as 1,234; failing that, the separator may."""
    if len(marks) == 1:
        return next(iter(marks))
    usual, other = ",." if separator == ";" else ".,"
    if len(doubtful := numerals.with_either(other)):
        raise InputError(
            f"In column {name!r}, {doubtful[0].as_py()!r} could have a decimal mark or a thousands mark. "
            f"Say which with {option('decimal', '.')} or {option('decimal', ',')}."
        )
    return usual


def _as_numbers(name: str, cells: Cells, numerals: Numerals, mark: str, options: Options, decisions: Decisions) -> Any:
    """Numbers. With words among them it stays text, in which the numbers have the one spelling that is not in doubt."""
    if len(numerals.units) > 1:
        raise InputError(f"Column {name!r} mixes {listed(sorted(numerals.units))}. Use one; or {_keep_as_text(name)}.")
    if numerals.units:
        decisions.add(name, "read as numbers", f"without the sign {listed(numerals.units)}")
    if len(numerals.with_either(",")) or len(numerals.with_either(".")) or "," in numerals.marks_shown:
        decisions.add(name, "decimal mark", "comma" if mark == "," else "point")
    numbers, missing = numerals.numbers(mark), np.zeros(len(cells.values), bool)
    if codes := codes_for(options.missing, name):
        missing |= np.isin(numbers, numbers_in_text(pd.Index(codes)))
    if not numerals.found.all():
        missing |= matches(cells.values, AMONG_NUMBERS) & ~among(cells.values, codes_for(options.not_missing, name))
    kept = _made_missing(name, cells, missing, decisions)
    if not numerals.found[~missing].all():
        plain = compute.coalesce(numerals.plain(mark), cells.values).filter(~missing)
        return _as_categories(name, replace(kept, values=plain), decisions)
    numbers = numbers[~missing]
    if len(kept.values.unique()) > len(pd.unique(numbers)):
        decisions.add(name, "merged", f"different spellings of the same number; {_keep_as_text(name)}")
    return whole_if_possible(kept.spread(numbers, np.nan))


def whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    """int64 for whole numbers with none missing, else float64, whatever the file's format."""
    is_whole = (np.abs(numbers) < 2**53).all() and (numbers == np.round(numbers)).all()
    return numbers.astype(np.int64) if is_whole else numbers


def _one_letter_case(name: str, cells: Cells, decisions: Decisions) -> Cells:
    """Spellings that differ only in letter case or a last full stop become the commonest one.

    The case tells values apart in genotypes, such as Aa and AA, and where a capital follows a small letter, as in mL.
    """
    lower = compute.replace_substring_regex(compute.utf8_lower(cells.values), r"(\pL)\.$", r"\1")
    if len(lower.unique()) == len(cells.values.unique()):
        return cells
    texts = pd.DataFrame({"key": lower.to_pandas(), "text": cells.values.to_pandas(), "rows": cells.counts()})
    matters = texts["text"].str.contains("[a-z][A-Z]") | texts["key"].astype(object).str.fullmatch(r"(?:(\w)\1)+")
    texts["key"] = texts["key"].mask(matters.groupby(texts["key"]).transform("any"), texts["text"])
    totals = texts.groupby(["key", "text"], as_index=False)["rows"].sum()
    best = totals.sort_values(["rows", "text"], ascending=False).drop_duplicates("key").set_index("key")["text"]
    chosen = texts["key"].map(best)
    if changed := texts["rows"][chosen != texts["text"]].sum():
        detail = f"{counted(changed, 'cell')} differed only in letter case or a full stop"
        decisions.add(name, "merged", f"{detail}; {_keep_as_text(name)}")
    return replace(cells, values=pa.array(chosen.to_numpy(object), pa.string()))


def _as_categories(name: str, cells: Cells, decisions: Decisions) -> Any:
    if not len(cells.values):
        return np.full(len(cells.codes), np.nan)
    if len(cells.values) <= MOST_CODES and {text.lower() for text in cells.values.to_pylist()} <= {"true", "false"}:
        flags, missing = cells.spread(among(cells.values, ["true"]), False), cells.codes < 0
        return pd.arrays.BooleanArray(flags, missing) if missing.any() else flags
    column = _one_letter_case(name, cells, decisions).categorical()
    # As a categorical, measurements with a stray word among them would be mined value by value.
    return pd.Series(column).astype("str") if are_measurements(column.categories) else column


def _could_be_lists(name: str, numerals: Numerals, options: Options) -> bool:
    """Whether a column lists ticked options by their numbers. If each list is also a number, the user must say."""
    if not numerals.could_be_lists:
        return False
    if options.decimal == "." or matches(numerals.texts, r"\d+,\d+,.*").any():
        return True
    if options.decimal is None:
        raise InputError(
            f"Column {name!r} could hold numbers with a decimal comma, or lists of ticked options such as 1,2. "
            f"Give {option('decimal', ',')} for numbers, or {option('text', name)} for lists."
        )
    return False


def typed_columns(columns: dict[str, Cells], grid: Grid, options: Options, decisions: Decisions) -> dict[str, Any]:
    """Give each column its type."""
    free = {name: tidy(cells) for name, cells in columns.items() if name not in as_list(options.text)}
    na_is_value = _na_as_value(free, grid.na_is_missing)
    columns = {
        name: _without_markers(name, cells, name in na_is_value, options, decisions)
        for name, cells in (columns | free).items()
    }
    numeric = {
        name: numerals
        for name in free
        if (numerals := _mostly_numbers(columns[name])) and not _could_be_lists(name, numerals, options)
    }
    dated = [name for name in free if name not in numeric and are_dates(columns[name].values)]

    # A column that cannot show its own decimal mark or date order follows the file's other columns.
    marks = {name: numerals.marks_likely() for name, numerals in numeric.items()}
    orders = {name: orders_shown(columns[name].values) for name in dated}
    file_marks, file_orders = set().union(*marks.values()), set().union(*orders.values())
    typed = {}
    for name, cells in columns.items():
        if name in numeric:
            shown = {options.decimal} if options.decimal else marks[name] or file_marks
            mark = decimal_mark(name, numeric[name], shown, grid.separator)
            typed[name] = _as_numbers(name, cells, numeric[name], mark, options, decisions)
        elif name in orders:
            order = orders[name] or file_orders if options.day_first is None else {options.day_first}
            cells = _made_missing(name, cells, matches(cells.values, AMONG_NUMBERS), decisions)
            words = ~matches(cells.values, DATE)
            decisions.made_missing(name, "text that is no date", cells.counts()[words].sum())
            cells = cells.without(words)
            typed[name] = cells.spread(to_dates(name, cells.values, order, decisions), "NaT")
        elif name in free:
            typed[name] = _as_categories(name, cells, decisions)
        else:
            typed[name] = cells.categorical()
    return typed
