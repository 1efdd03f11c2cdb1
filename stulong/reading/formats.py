"""The formats that libraries read for us: spreadsheets, Parquet, and the files of statistics packages."""

import io
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyreadstat
lazy from pyarrow import parquet
lazy from python_calamine import CalamineWorkbook

from stulong.core.items import label
from stulong.errors import InputError, check_choice, listed, option
from stulong.limits import check_memory
from stulong.options import Options
from stulong.reading.cells import Cells, Grid
from stulong.reading.decisions import FILE, Decisions, counted
from stulong.reading.declared import Labels
from stulong.reading.header import FIRST_ROWS, find_header

SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PACKAGES = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".xpt": "xport", ".sas7bdat": "sas7bdat"}
_DAY = 86_400
# For each package: the day from which it counts, and its formats for dates, with the seconds in their unit.
_SPSS = "1582-10-14", {r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR": 1.0}
_STATA = "1960-01-01", {r"%-?t[cC]": 0.001, r"%-?t?d": _DAY}
_SAS = (
    "1960-01-01",
    {
        r"DATETIME|DATEAMPM|(?:[EB]|IS)8601D[TNZ]": 1.0,
        r"DATE|YYMM|MMDDYY|DDMMYY|MONYY|WEEKDAT|WORDDAT|(?:[EB]|IS)8601DA": _DAY,
    },
)
_CALENDARS: dict[str, Any] = {"sav": _SPSS, "por": _SPSS, "dta": _STATA, "xport": _SAS, "sas7bdat": _SAS}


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
    """A sheet's header and the cells under it."""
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


def read_parquet(path: Path) -> pd.DataFrame:
    """The table, with a named index as columns. A text is held once, however many rows have it."""
    about = parquet.read_metadata(path)
    stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    check_memory(24 * about.num_rows * about.num_columns + 4 * stored, "This table", "Save fewer rows or columns.")
    groups = map(about.row_group, range(about.num_row_groups))
    parts = [group.column(place) for group in groups for place in range(about.num_columns)]
    by_delta = {part.path_in_schema for part in parts if any("DELTA" in way for way in part.encodings)}
    kinds = (pa.string(), pa.large_string())
    fields = about.schema.to_arrow_schema()
    texts = [field.name for field in fields if field.type in kinds and field.name not in by_delta]
    table = pd.read_parquet(path, read_dictionary=texts)
    table = table.reset_index() if any(table.index.names) else table
    for name in table.columns.intersection(texts):
        values = table[name].astype("category")
        table[name] = values.cat.reorder_categories(values.cat.categories.sort_values())
    return table


def _as_dates(column: pd.Series, layout: str, package: str, decisions: Decisions) -> pd.Series:
    """Dates, if the column's format is for dates. pyreadstat would refuse the file for one that is out of range."""
    origin, units = _CALENDARS[package]
    unit = next((unit for pattern, unit in units.items() if re.match(pattern, layout)), None)
    if unit is None or column.dtype.kind not in "fi":
        return column
    days = np.array([origin, "0001-01-01", "10000-01-01"], "datetime64[s]").astype(np.int64)
    seconds = column.astype(float) * unit + days[0]
    possible = seconds.between(days[1], days[2], inclusive="left")
    decisions.made_missing(str(column.name), "an impossible date", int((column.notna() & ~possible).sum()))
    microseconds = (seconds.where(possible, 0) * 1e6).round().astype(np.int64)
    return microseconds.astype("datetime64[us]").where(possible)


def _without_declared_missing(column: pd.Series, about: Any, decisions: Decisions) -> pd.Series:
    """Without SPSS's missing values and ranges, and the missing values with a letter, such as .a, of Stata and SAS."""
    name = str(column.name)
    hits = {}
    for bounds in about.missing_ranges.get(name, []):
        codes = " to ".join(dict.fromkeys(repr(label(bounds[end])) for end in ("lo", "hi")))
        hits[codes] = column.between(bounds["lo"], bounds["hi"])
    letters = about.missing_user_values.get(name, [])
    hits |= {f"'.{letter}'": column == letter for letter in letters}
    for codes, hit in hits.items():
        decisions.made_missing(name, f"{codes}, as the file declares,", int(hit.sum()))
        column = column.mask(hit)
    return pd.to_numeric(column) if letters else column


def read_package(path: Path, encoding: str | None, decisions: Decisions) -> tuple[pd.DataFrame, Labels]:
    """The codes of a Stata, SPSS or SAS file, and its labels."""
    package = PACKAGES[path.suffix.lower()]
    options: dict[str, Any] = {"encoding": encoding} if encoding else {}
    if package in {"sav", "dta", "sas7bdat"}:
        options["user_missing"] = True  # so that they can be counted
    read = getattr(pyreadstat, f"read_{package}")
    table, about = read(io.BytesIO(path.read_bytes()), disable_datetime_conversion=True, **options)
    if used := encoding or about.file_encoding:
        decisions.add(FILE, "encoding", used.lower())
    columns = {}
    for name, column in table.items():
        column = _without_declared_missing(column, about, decisions)
        columns[name] = _as_dates(column, about.original_variable_types.get(name) or "", package, decisions)
    variables = {name: text.strip() for name, text in about.column_names_to_labels.items() if text and text != name}
    return pd.DataFrame(columns), Labels(variables, about.variable_value_labels)
