"""Text files, compressed or not, and the tables in them."""

import bz2
import csv
import gzip
import io
import logging
import lzma
import re
import zipfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from bs4 import UnicodeDammit
from pyarrow import csv as arrow_csv

from stulong.errors import InputError, listed
from stulong.limits import free_memory
from stulong.reading.header import FIRST_ROWS, header_row, under_header, usual_width

BYTES_PER_BYTE = 8  # peak memory while reading, for each byte of text
SEPARATORS = "\t;|,"  # of two that fit alike, the earlier is less likely to be part of the values

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns of lost characters in an empty file too


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files ({listed(names)}). Unpack the one you want.")
        return archive.open(names[0])


OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def read_text(path: Path, encoding: str | None) -> str:
    """A file's text: as `encoding` or its byte-order mark says, else UTF-8, else Windows-1252."""
    most, data = free_memory() // BYTES_PER_BYTE, io.BytesIO()
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        while data.write(file.read(2**24)):
            if data.tell() > most:
                raise InputError(f"Only {most / 1e6:,.0f} MB of text fits in free memory. Use Parquet, or fewer rows.")
    if encoding:
        return data.getvalue().decode(encoding).removeprefix("\ufeff")
    decoded = UnicodeDammit(data.getvalue(), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text[:10_000] or (text and decoded.contains_replacement_characters):
        raise InputError(
            "The file is not plain text. Give it its format's ending, such as .xlsx, or name its encoding."
        )
    return text


def _first_rows(start: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows of a text, and where each ends."""
    source = io.StringIO(start, newline="")
    rows, ends = [], []
    for row in islice(
        csv.reader(iter(source.readline, ""), delimiter=separator, skipinitialspace=separator != "\t"), FIRST_ROWS
    ):
        rows.append(row)
        ends.append(source.tell())
    return rows, ends


def _separator(start: str, choices: str) -> str:
    """The separator that cuts the most rows into the same number of cells."""

    def fit(separator: str) -> tuple[float, bool, int]:
        try:
            rows = [row for row in _first_rows(start, separator)[0] if row]
        except csv.Error:
            return 0, False, 0
        width, count = usual_width(rows)
        return count / max(len(rows), 1), separator == "\t", width

    best = max(choices, key=fit)
    return best if fit(best)[0] >= 0.3 else "\x1f"  # one column: nothing separates


def read_cells(text: str, kind: pa.DataType, spaces_separate: bool = False) -> tuple[list[str], pa.Table, str]:
    """The header, the cells under it as a `kind` of text, and their separator. Empty rows are still there."""
    text = text.rstrip("\x1a")
    hint = re.match(r'"?sep=(.)"?[ ,;\t]*[\r\n]', text)  # Excel's first line
    skip = hint.end() if hint else 0
    start = text[skip : skip + 2**21]
    separator = hint[1] if hint else _separator(start, SEPARATORS)
    if separator == "\x1f" and spaces_separate:
        separator = _separator(start, " ")
    rows, ends = _first_rows(start, separator)
    top = header_row(rows)
    width = usual_width(rows[top + 1 :])[0] if any(len(row) > 1 for row in rows[top + 1 :]) else len(rows[top])
    body, names = text[skip + ends[top] :], [str(place) for place in range(width)]
    if not body.strip():
        return rows[top], pa.table([pa.array([], kind)] * len(rows[top]), rows[top]), separator
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(f' \t"{separator}') or row.text.startswith("# "):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        grid = arrow_csv.read_csv(
            pa.BufferReader(f"{body}\n{separator * (width - 1) or ' '}\n".encode()),  # an empty last row: see below
            arrow_csv.ReadOptions(column_names=names, block_size=2**23),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, kind)),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        found = re.search(rf"(?<![^\r\n]){re.escape(row.text[:200])}" + r"(?![^\r\n])" * (len(row.text) <= 200), text)
        line = len(text[: found.start() if found else 0].splitlines()) + 1
        raise InputError(
            f"Line {line} has {row.actual_columns} cells where the others have {width}: {row.text[:60]!r}. "
            "Delete it if it is a note, or check its separators and quotes."
        ) from None
    if any(column[-1].as_py().strip() for column in grid.columns):  # the empty row was swallowed
        raise InputError('A quote (") is opened and never closed. Close it, or remove it.')
    return rows[top], grid, separator


def read_delimited(text: str, spaces_separate: bool = False) -> tuple[pd.DataFrame, str]:
    """A table of text cells, as categoricals, and its separator."""
    header, grid, separator = read_cells(text, pa.dictionary(pa.int32(), pa.string()), spaces_separate)
    return under_header(header, grid.to_pandas()) if len(grid) else pd.DataFrame(columns=header), separator
