"""The text in a file, compressed or not, and its cells, which have a separator between them."""

import bz2
import codecs
import csv
import gzip
import io
import logging
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from bs4 import UnicodeDammit
from pyarrow import compute
from pyarrow import csv as arrow_csv

from stulong.errors import InputError, listed, option
from stulong.limits import free_memory
from stulong.options import Options
from stulong.reading.cells import Cells, Grid
from stulong.reading.decisions import FILE, Decisions
from stulong.reading.header import FIRST_ROWS, find_header, usual_width

BYTES_PER_BYTE = 8  # peak memory while reading, for each byte of text
# Of two that fit alike, the earlier is less likely to be part of the values.
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
LEAST_FIT = 0.3  # the share of the first rows that a separator must cut alike
NOTHING = "\x1f"  # the separator of a file with one column
LINE_END = r"\r\n|\r|\n"


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files ({listed(names)}). Unpack the one you want.")
        return archive.open(names[0])


OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def _bytes(path: Path) -> bytes:
    most, data = free_memory() // BYTES_PER_BYTE, io.BytesIO()
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        while data.write(file.read(2**24)):
            if data.tell() > most:
                raise InputError(f"Only {most / 1e6:,.0f} MB of text fits in free memory. Use Parquet, or fewer rows.")
    return data.getvalue()


def text_and_encoding(path: Path, encoding: str | None) -> tuple[str, str]:
    """A file's text: as `encoding` or its byte-order mark says, else UTF-8, else Windows-1252."""
    if encoding:
        try:
            return _bytes(path).decode(encoding).removeprefix("\ufeff"), codecs.lookup(encoding).name
        except LookupError, UnicodeError:
            raise InputError(f"It cannot be read as {encoding!r}. Name another with {option('encoding')}.") from None
    logger, silence = logging.getLogger("bs4.dammit"), logging.Filter("nothing")  # it logs what we raise below
    logger.addFilter(silence)
    try:
        decoded = UnicodeDammit(_bytes(path), user_encodings=["utf-8", "windows-1252"])
    finally:
        logger.removeFilter(silence)
    text = decoded.unicode_markup or ""
    if "\0" in text[:10_000] or (text and decoded.contains_replacement_characters):
        raise InputError(
            "The file is not plain text. Give it its format's ending, such as .xlsx, "
            f"or name its encoding with {option('encoding')}."
        )
    return text, decoded.original_encoding or "utf-8"


def read_text(path: Path, encoding: str | None) -> str:
    """The text alone."""
    return text_and_encoding(path, encoding)[0]


def _first_rows(start: str, separator: str) -> tuple[list[list[str]], list[int], list[int]]:
    """The first rows of a text, and the character and the line at which each starts, and at which the next would."""
    source = io.StringIO(start, newline="")
    reader = csv.reader(iter(source.readline, ""), delimiter=separator, skipinitialspace=separator != "\t")
    rows, starts, lines = [], [0], [1]
    with suppress(csv.Error):  # a very long cell ends the look ahead
        for row in islice(reader, FIRST_ROWS):
            rows.append(row)
            starts.append(source.tell())
            lines.append(reader.line_num + 1)
    return rows, starts, lines


def _are_baskets(rows: list[list[str]]) -> bool:
    """Whether rows of many lengths each list different items, of which the same stand first and later."""
    if len(rows) < 5 or usual_width(rows)[1] > 0.8 * len(rows):
        return False
    baskets = [[item for cell in row if (item := cell.strip())] for row in rows]
    later = Counter(item for basket in baskets for item in basket[1:])
    shared = sum(basket[0] in later and len(set(basket)) == len(basket) for basket in baskets if basket)
    return shared > 0.6 * len(rows)


def _separator(start: str, choices: str) -> str:
    """The separator that cuts the most rows into the same number of cells."""
    cut = {separator: [row for row in _first_rows(start, separator)[0] if row] for separator in choices}

    def fit(separator: str) -> tuple[float, bool, int]:
        width, count = usual_width(cut[separator])
        return count / max(len(cut[separator]), 1), separator == "\t", width

    best = max(choices, key=fit)
    if _are_baskets(cut[best]):
        raise InputError(
            "The lines have different lengths and list the same items: this is the basket layout, with one basket on "
            "each line. Give each item a column, by the recipe for baskets in docs/preparing.md."
        )
    return best if fit(best)[0] >= LEAST_FIT else NOTHING


def _parse(body: str, separator: str, width: int) -> tuple[list[Cells], list[Any]]:
    """The columns, with an empty row added at the end, and the rows that have another number of cells."""
    names, ragged = [str(place) for place in range(width)], []

    def on_ragged(row: Any) -> str:
        ragged.append(row)
        return "skip"

    data = f"{body}\n{separator * (width - 1)}\n".encode()
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),  # threads lose row numbers
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if not len(table):
        return [], ragged
    return [Cells.of(column) for column in table.columns], ragged


def _heights(columns: list[Cells], ragged: list[Any], body: str) -> tuple[np.ndarray, np.ndarray]:
    """How many lines each row of the text takes, and which rows are in the columns."""
    regular = np.ones(len(ragged) + (len(columns[0].codes) if columns else 0), bool)
    regular[[row.number - 1 for row in ragged]] = False
    heights = np.ones(len(regular), np.int64)
    heights[~regular] += np.array([len(re.findall(LINE_END, row.text)) for row in ragged], np.int64)
    breaks_in_all = body.count("\n") + body.count("\r") - body.count("\r\n")
    if heights.sum() == breaks_in_all + 2:  # with the last line and the added one: no cell has a break
        return heights, regular
    for cells in columns:
        if (breaks := compute.count_substring_regex(cells.values, LINE_END).to_numpy()).any():
            heights[regular] += breaks[cells.codes]
    return heights, regular


def _swallows_rows(texts: list[str], starts: np.ndarray, heights: np.ndarray, separator: str, width: int) -> bool:
    """Whether the few rows that take several lines are all made of lines that are whole rows by themselves."""
    tall = np.flatnonzero(heights > 1)
    if width == 1 or not 0 < len(tall) <= len(heights) / 2:
        return False
    spanned = (text for row in tall for text in texts[starts[row] : starts[row] + heights[row]])
    return all(text.count(separator) == width - 1 for text in spanned)


def _body(body: str, first_line: int, separator: str, width: int, decisions: Decisions) -> tuple[list[Cells], Any]:
    """The columns, and the line of each row. A line with nothing on it is no row."""
    columns, ragged = _parse(body, separator, width)
    heights, regular = _heights(columns, ragged, body)
    starts = np.cumsum(heights) - heights
    lines = first_line + starts
    has_gaps = any(gap in f"\n{body[:1]}" or gap in body for gap in ("\n\n", "\n\r", "\r\r")) or not body
    texts = re.split(LINE_END, body) if has_gaps or heights.max() > 1 else []
    unclosed = not regular[-1] or any(cells.at(-1) for cells in columns)  # the added row was swallowed
    if unclosed or _swallows_rows(texts, starts, heights, separator, width):
        line = lines[-1] if unclosed else lines[heights.argmax()]
        raise InputError(f'A quote (") on line {line} is never closed on that line, and swallows rows. Remove it.')
    comments = []
    for row in ragged:
        line = lines[row.number - 1]
        if row.text.startswith("# "):
            comments.append(line)
        elif row.text.strip(f' \t"{separator}'):
            raise InputError(
                f"Line {line} has {row.actual_columns} cells where the others have {width}. "
                "Delete it if it is a note, or check its separators and quotes."
            )
    decisions.left_out(comments, "a comment")
    written = np.array([*map(bool, texts), False])[starts] if texts else np.arange(len(starts)) < len(starts) - 1
    return [cells.only(written[regular]) for cells in columns], lines[regular & written]


def _na_is_missing(text: str, header: str, separator: str) -> bool | None:
    """R quotes all text, so that its missing NA is bare and Namibia's is in quotes."""
    if not header.startswith('"') or "NA" not in text:
        return None
    if '"NA"' not in text:
        return True if header.rstrip().endswith('"') else None
    edge = rf"[{re.escape(separator)}\r\n]"
    return False if re.search(f"{edge}NA(?:{edge}|$)", text) else None


def read_delimited(text: str, options: Options, decisions: Decisions, spaces_separate: bool = False) -> Grid:
    """The header and the cells under it, exactly as they are written."""
    if text.lstrip()[:2] in {"[{", '{"', "{\n", "[\n", "{\r", "[\r", "<?", "<!"}:
        raise InputError("The file holds JSON, XML or HTML. Save the table as CSV, Excel or Parquet.")
    text = text.rstrip("\x1a\r\n")
    if hint := re.match(r'"?sep=(.)"?[ ,;\t]*(?=[\r\n])', text):  # Excel's first line
        text = text[hint.end() :]
    start = text[: 2**21]
    separator = hint[1] if hint else _separator(start, "".join(SEPARATORS))
    if separator == NOTHING and spaces_separate:
        separator = _separator(start, " ")
    named = {**SEPARATORS, " ": "space", NOTHING: "none: the file has one column"}
    decisions.add(FILE, "separator", named.get(separator, separator))
    rows, starts, lines = _first_rows(start, separator)
    header, end, width = find_header(rows, lines, options, decisions)
    columns, body_lines = _body(text[starts[end] :], lines[end], separator, width, decisions)
    quoting = _na_is_missing(text, text[starts[end - len(header)] : starts[end]], separator)
    return Grid(header, columns, body_lines, separator, quoting)
