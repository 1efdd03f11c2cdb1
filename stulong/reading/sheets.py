"""Spreadsheets, through calamine."""

from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from stulong.columns import label
from stulong.errors import InputError, check_choice, listed, option
from stulong.options import Options
from stulong.reading.cells import Cells, Grid
from stulong.reading.decisions import FILE, Decisions, counted
from stulong.reading.header import FIRST_ROWS, find_header

SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def _spelled(cell: Any) -> str:
    return label(pd.Timestamp(cell) if isinstance(cell, datetime) else cell)


def _cells(column: list[Any]) -> Cells:
    places: dict[tuple[type, Any], int] = {}  # with the type, since True equals 1
    codes = np.array([places.setdefault((type(cell), cell), len(places)) for cell in column], np.int32)
    values = pa.array([_spelled(cell) for _, cell in places], pa.string())
    return Cells(codes, values, np.array([kind is not str for kind, _ in places], bool))


def _holds_table(sheet: Any) -> bool:
    return sum(len(row) - row.count("") > 1 for row in sheet.to_python(nrows=FIRST_ROWS)) > 1


def _choose(path: Path, name: str | None) -> Any:
    """The named sheet, or the only one that holds a table."""
    from python_calamine import CalamineWorkbook

    merged = path.suffix.lower() != ".ods"  # calamine does not know of them there
    with CalamineWorkbook.from_path(path) as book:
        if name is not None:
            check_choice("sheet", name, book.sheet_names)
        sheets = [
            book.get_sheet_by_name(one, load_merged_cells=merged) for one in ([name] if name else book.sheet_names)
        ]
    tables = [sheet for sheet in sheets if _holds_table(sheet)]
    if len(tables) > 1:
        names = listed(sheet.name for sheet in tables)
        raise InputError(f"The sheets {names} each hold a table. Choose one with {option('sheet', tables[0].name)}.")
    return tables[0] if tables else max(sheets, key=lambda sheet: sheet.height)


def _fill_merged(sheet: Any, rows: list[list[Any]], end: int, decisions: Decisions) -> None:
    """Under the header, give each row of a merged cell its value."""
    (top, left), filled = sheet.start, 0
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if end <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
                filled += 1
    if filled:
        decisions.add(FILE, "merged cells", f"{counted(filled, 'cell')} took the value of the merged cell above")


def read_sheet(path: Path, options: Options, decisions: Decisions) -> Grid:
    """The header and the cells under it."""
    sheet = _choose(path, options.sheet)
    decisions.unit = "row"
    decisions.add(FILE, "sheet", sheet.name)
    rows = sheet.to_python()
    lines = np.arange(len(rows)) + (sheet.start[0] + 1 if rows else 1)
    first_rows = [[_spelled(cell) for cell in row] for row in rows[:FIRST_ROWS]]
    header, end, width = find_header(first_rows, lines.tolist(), options, decisions)
    _fill_merged(sheet, rows, end, decisions)
    body = rows[end:]
    return Grid(header, [_cells([row[place] for row in body]) for place in range(width)], lines[end:])
