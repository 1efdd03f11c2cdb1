"""Rows that are not records.

They are empty ones, repeats of the header, totals and notes at the foot, and the rows of survey tools' exports that are
no responses, or only parts of one.
"""

import re

import numpy as np
import pandas as pd
from pyarrow import compute

from stulong.core.items import label
from stulong.errors import InputError
from stulong.numerals import Numerals, is_number
from stulong.reading.cells import Cells, Grid
from stulong.reading.decisions import FILE, Decisions, counted
from stulong.reading.header import distinct, names_and_labels

LEAST_RECORDS = 5
MOST_NOTES = 10
# Qualtrics' response types that no respondent gave, as words and as codes.
_TRIAL = re.compile(r".*(?:Survey Preview|Survey Test|Spam).*|1|2|8|9|12|17|40")
_ARM = r"_arm_\d+$|\(Arm \d+.*"


def _first_values(cells: Cells) -> set[str]:
    return {text.strip() for text in cells.values[:20].to_pylist()} - {""}


def empty_rows(grid: Grid) -> np.ndarray:
    """The rows with no cell filled."""
    return _rows_equal(grid, [""] * len(grid.columns))


def _rows_equal(grid: Grid, row: list[str]) -> np.ndarray:
    equal = np.ones(len(grid.lines), bool)
    for cells, text in zip(grid.columns, row, strict=True):
        if not (equal := equal & cells.holds(text)).any():
            break
    return equal


def _header_repeats(grid: Grid, row: list[str]) -> np.ndarray:
    """Rows that equal one of the header's, if in some column that text is unlike any of the records' values.

    A person who ticked every box also equals the header.
    """
    equal = _rows_equal(grid, row)
    in_a_run = (equal[1:] & equal[:-1]).any()  # as sorted records are
    for cells, text in zip(grid.columns, row, strict=True) if equal.any() else ():
        others = _first_values(cells) - {text}
        is_unlike = not cells.holds(text)[~equal].any() and (not in_a_run or all(map(is_number, others)))
        if text and others and is_unlike:
            return equal
    return np.zeros_like(equal)


def _notes(columns: list[Cells], rows: np.ndarray) -> np.ndarray:
    """The last rows, if they hold only text in the first column, and it is set apart or worded as a note."""
    if len(columns) < 2:
        return rows[:0]
    start = len(rows)
    while start > max(LEAST_RECORDS, len(rows) - MOST_NOTES) and not any(c.at(rows[start - 1]) for c in columns[1:]):
        start -= 1
    first = columns[0]
    for place in range(start, len(rows)):
        text = first.at(rows[place])
        above = [first.at(row) for row in rows[max(start - 20, 0) : start]]
        is_worded = re.match(r"(?i)(?:sources?|notes?)\s*:|[*†©#]+ ?\w+ ", text)
        is_apart = rows[place] - rows[place - 1] > 1 or all(map(is_number, above))
        is_longer = len(text.split()) > 1 + max(len(other.split()) for other in above)
        if is_worded or (is_apart and is_longer):
            return rows[place:]
    return rows[:0]


def _adds_up(cells: Cells, rows: np.ndarray) -> bool:
    numerals = Numerals.of(compute.utf8_trim_whitespace(cells.values), cells.declared)
    readings = (numerals.numbers(mark)[cells.codes[rows]] for mark in ".,")
    return any(np.isclose(np.nansum(numbers[:-1]), numbers[-1]) for numbers in readings)


def _ends_with_total(columns: list[Cells], rows: np.ndarray) -> bool:
    """Whether the last row is the word "Total" and numbers, of which one is its column's sum."""
    if len(rows) <= LEAST_RECORDS:
        return False
    first, *rest = [cells for cells in columns if cells.at(rows[-1])] or columns[:1]
    word = first.at(rows[-1])
    if not rest or not re.fullmatch(r"(?i)(?:grand )?(?:totals?|sum):?", word):
        return False
    if first.holds(word).sum() > 1 or not all(is_number(cells.at(rows[-1])) for cells in rest):
        return False
    if not any(_adds_up(cells, rows) for cells in rest):
        raise InputError(f"The last row, {word!r}, looks like a total. Delete it, or move it up if it is not.")
    return True


def _record_rows(grid: Grid, columns: list[Cells], decisions: Decisions) -> np.ndarray:
    kept = np.ones(len(grid.lines), bool)

    def leave_out(rows: np.ndarray, reason: str) -> None:
        decisions.left_out(grid.lines[rows], reason)
        kept[rows] = False

    empty = empty_rows(grid)
    if len(columns) > 1 and empty.any() and all(len(_first_values(cells)) < 2 for cells in columns):
        decisions.add(FILE, "kept", "empty rows, as every column is a tick-box and nothing may be ticked")
    else:
        leave_out(empty, "empty")
    if kept[0] and all(re.fullmatch("[-–—=:]*", cells.at(0)) for cells in columns) and not empty[0]:
        leave_out(np.array([0]), "only dashes under the header")
    for row in grid.header:
        leave_out(_header_repeats(grid, row) & kept, "the header again")
    leave_out(_notes(columns, np.flatnonzero(kept)), "a note under the table")
    if _ends_with_total(columns, rows := np.flatnonzero(kept)):
        leave_out(rows[-1:], "a total of the rows above")
    return kept


def records(grid: Grid, decisions: Decisions) -> tuple[dict[str, Cells], dict[str, str]]:
    """The records' cells and the labels, by column name. A column with neither a name nor a value is dropped."""
    values = [_first_values(cells) for cells in grid.columns]
    if not any(values):
        raise InputError("The file has a header and no rows. Add one row for each record.")
    names, labels = names_and_labels(grid.header, values)
    used = [place for place, seen in enumerate(values) if seen or names[place]]
    rows = _record_rows(grid, [grid.columns[place] for place in used], decisions)
    places = dict(zip(distinct([names[k] or f"column {k + 1}" for k in used], decisions), used, strict=True))
    columns = {name: grid.columns[place].only(rows) for name, place in places.items()}
    return columns, {name: labels[place] for name, place in places.items() if labels[place] not in ("", name)}


def _named(table: pd.DataFrame, pattern: str) -> str | None:
    """The first column whose name, in lower case and without separators, fits a pattern."""
    return next((name for name in table.columns if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower()))), None)


def without_previews(table: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """A Qualtrics export without its previews, tests and spam, unless it holds nothing else."""
    status, channel = _named(table, "status|responsetype"), _named(table, "distributionchannel")
    if status is None or _named(table, "responseid") is None:
        return table
    types = table[status].astype(object).map(label)
    if not (channel and _named(table, "recordeddate")):  # any table can have a status of 1
        types = types.mask(types.str.isdigit(), "")
    trials = types.isin([kind for kind in types.unique() if _TRIAL.fullmatch(kind)])
    if trials.all():
        decisions.add(FILE, "previews kept", "every response is a preview, a test or spam")
    elif trials.any():
        decisions.add(FILE, "left out", f"{counted(trials.sum(), 'row')} that {status} marks as preview, test or spam")
        return table[~trials].reset_index(drop=True)
    return table


def with_records_joined(table: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """A REDCap export in which what was asked once stands on every row of its record, or of its event.

    REDCap gives a row to each event and to each repeat of a form, and leaves the other forms' fields blank in it.
    """
    events, repeats = _named(table, "(?:redcap)?eventname"), _named(table, "(?:redcap)?repeatinstance")
    own = [name for name in (events, _named(table, "(?:redcap)?repeatinstrument"), repeats) if name]
    if not (repeats or (events and _named(table, "redcapeventname|recordid"))):
        return table
    whole = (name for name in table.columns if name not in own and not table[name].hasnans)
    key = next((name for name in whole if not table[name].is_unique and not table.duplicated([name, *own]).any()), None)
    if key is None:
        return table
    table = table.reset_index(drop=True)
    record, event = table[key], table[events].astype("str").fillna("") if events else pd.Series("", table.index)
    is_repeat = table[repeats].notna() if repeats else pd.Series(False, table.index)
    filled = table.drop(columns=[key, *own]).notna()
    # A field that each row of a record repeats, such as the site, says nothing of what a row is for.
    everywhere = table[filled.columns[filled.all()]].groupby(record, observed=True).nunique().max()
    filled = filled.loc[:, filled.any()].drop(columns=everywhere.index[everywhere == 1])
    unrepeated = filled.columns[~filled[is_repeat].any()]
    occasion = event.str.replace(_ARM, "", regex=True)
    once = [name for name in unrepeated if occasion[filled[name]].nunique() == 1]
    joined = table.copy()
    for names, keys in ((unrepeated, [record, event]), (once, [record])):
        if len(names):
            joined[names] = joined[names].fillna(table[names].groupby(keys, observed=True).transform("first"))
    if joined.count().equals(table.count()):
        return table

    has_repeats = is_repeat.groupby([record, event], observed=True).transform("any")
    holds_more = filled.drop(columns=unrepeated).any(axis=1) | (filled.drop(columns=once).any(axis=1) & ~has_repeats)
    needed = is_repeat | holds_more
    needed |= ~needed.groupby(record, observed=True).transform("any") & ~record.duplicated()
    detail = f"fields that were asked once stand on each row of their {key}, or of their event"
    decisions.add(FILE, "records joined", f"{detail}; {counted((~needed).sum(), 'row')} with nothing else went")
    return joined[needed].reset_index(drop=True)
