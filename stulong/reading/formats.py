"""Spreadsheets, Parquet, and the files of statistics packages."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from stulong.columns import label
from stulong.errors import InputError, check_choice, listed
from stulong.limits import check_memory
from stulong.reading.cleaning import Missing, missing_codes, without_codes
from stulong.reading.header import FIRST_ROWS, header_row, under_header

SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
LABELLED = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".xpt": "xport", ".sas7bdat": "sas7bdat"}


def read_sheet(path: Path, sheet: str | None) -> pd.DataFrame:
    """The named sheet, or the only one that holds a table, with each column as a categorical."""
    with pd.ExcelFile(path, engine="calamine") as book:
        if sheet is not None:
            check_choice("sheet", sheet, book.sheet_names)
        names = [sheet] if sheet else None
        grids = pd.read_excel(book, names, header=None, dtype=object, keep_default_na=False, na_values=[""])
    tables = [name for name, grid in grids.items() if (grid.count(axis=1) > 1).sum() > 1]
    if len(tables) > 1:
        raise InputError(f"The sheets {listed(tables)} each hold a table. Choose one with sheet= (--sheet).")
    grid = grids[tables[0]] if tables else max(grids.values(), key=len)
    rows = [["" if pd.isna(cell) else label(cell) for cell in row] for row in grid.iloc[:FIRST_ROWS].to_numpy()]
    top = header_row(rows)
    return under_header(rows[top], grid.iloc[top + 1 :].astype("category"))


def read_parquet(path: Path) -> pd.DataFrame:
    """The table, with a named index as columns."""
    from pyarrow import parquet

    shape = parquet.read_metadata(path)
    check_memory(24 * shape.num_rows * shape.num_columns, "This table", "Save fewer rows or columns.")
    table = pd.read_parquet(path)
    return table.reset_index() if any(table.index.names) else table


def read_labelled(path: Path, missing: Missing, encoding: str | None) -> pd.DataFrame:
    """A Stata, SPSS or SAS file. A column with value labels is a categorical, in the order of its codes."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{LABELLED[path.suffix.lower()]}")
    table, about = read(io.BytesIO(path.read_bytes()), **({"encoding": encoding} if encoding else {}))
    for name, labels in about.variable_value_labels.items():
        codes, values = pd.factorize(without_codes(table[name], missing_codes(missing, name)), sort=True)
        if any(value in labels for value in values):
            texts = [labels.get(value) or label(value) for value in values]
            table[name] = pd.Categorical(texts, pd.unique(np.array(texts, object))).take(codes, allow_fill=True)
    return table
