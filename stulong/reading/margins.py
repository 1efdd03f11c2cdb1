"""Rows that are not records: units or questions under the header, and totals at the foot."""

import re

import numpy as np
import pandas as pd

from stulong.columns import label
from stulong.errors import InputError
from stulong.reading.cleaning import MISSING
from stulong.reading.header import is_number

MOST_HEADINGS = 2  # survey tools write each question's text and its internal name under the header
LEAST_RECORDS = 5


def _cells(column: pd.Series) -> list[str]:
    return ["" if code < 0 else label(column.dtype.categories[code]).strip() for code in column.array.codes]


def _filled(table: pd.DataFrame, row: int) -> dict[int, str]:
    """A row's cells that are not empty, by their places."""
    cells = (_cells(column.iloc[[row]])[0] for _, column in table.items())
    return {place: cell for place, cell in enumerate(cells) if cell}


def _only_in(table: pd.DataFrame, row: int, place: int) -> bool:
    """Whether no other row has a cell's value."""
    codes = table.iloc[:, place].array.codes
    return np.count_nonzero(codes == codes[row]) == 1


def _starts_with_heading(table: pd.DataFrame) -> bool:
    """Whether the first row holds no number and no value of another row, and has text above a column of numbers."""
    filled = _filled(table, 0)
    if any(is_number(cell) or cell.lower() in MISSING for cell in filled.values()):
        return False
    below = (list(filter(None, _cells(table.iloc[MOST_HEADINGS:50, place]))) for place in filled)
    above_numbers = [sum(map(is_number, cells)) > 0.8 * len(cells) for cells in below]
    is_questions = len(set(filled.values())) == table.shape[1] and sum(above_numbers) > 1
    is_units = bool(filled) and all(above_numbers)
    return (is_units or is_questions) and all(_only_in(table, 0, place) for place in filled)


def _adds_up(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column.cat.categories.astype(str).str.strip().str.replace(",", "."), errors="coerce")
    *others, last = np.append(numbers.to_numpy(float), np.nan)[column.array.codes]
    return bool(np.isclose(np.nansum(others), last))


def _ends_with_total(table: pd.DataFrame) -> bool:
    """Whether the last row is the word "Total" and numbers, of which one is its column's sum."""
    filled = _filled(table, -1)
    first, *rest = filled
    if not rest or not re.fullmatch(r"(?i)(?:grand )?(?:totals?|sum):?", filled[first]):
        return False
    if not _only_in(table, -1, first) or not all(is_number(filled[place].replace(" ", "")) for place in rest):
        return False
    if not any(_adds_up(table.iloc[:, place]) for place in rest):
        raise InputError(f"The last row, {filled[first]!r}, looks like a total. Delete it, or move it up if it is not.")
    return True


def records_only(table: pd.DataFrame) -> pd.DataFrame:
    """A table of categoricals without such rows."""
    for _ in range(MOST_HEADINGS):
        if len(table) > LEAST_RECORDS and _starts_with_heading(table):
            table = table.iloc[1:]
    return table.iloc[:-1] if len(table) > LEAST_RECORDS and _ends_with_total(table) else table
