"""One entry point for every table format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from stulong.checks import Names
from stulong.columns import check_table
from stulong.errors import InputError, check_choice
from stulong.reading import formats
from stulong.reading.cells import Grid
from stulong.reading.cleaning import tidy, typed_columns
from stulong.reading.decisions import FILE, Decisions
from stulong.reading.declared import as_text, standard_type, without_codes
from stulong.reading.delimited import read_delimited
from stulong.reading.labels import Labels, labels_in, with_labels
from stulong.reading.margins import records
from stulong.reading.names import distinct
from stulong.reading.settings import Codes, Settings, codes_for
from stulong.reading.sheets import SPREADSHEETS, read_sheet
from stulong.reading.text import OPENERS, text_and_encoding

FOR_FRAMES = ("missing", "text", "labels")


@dataclass(frozen=True)
class Reading:
    """A table, what was decided in reading it, and each column's variable label or question, where it has one.

    `decisions` has the columns `column`, `decision` and `detail`. Its column is "" for the file as a whole.
    """

    table: pd.DataFrame
    decisions: pd.DataFrame
    labels: dict[str, str]


@contextmanager
def opening(path: str | Path) -> Iterator[Path]:
    """Whatever goes wrong with a file becomes one line that names it."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the name and the folder.")
    try:
        yield path
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            f"{path.name} cannot be read: {cause}. Check that it is whole and has the right ending."
        ) from error


def _contents(path: Path, settings: Settings, decisions: Decisions) -> Grid | tuple[pd.DataFrame, Labels]:
    """Cells that have no types yet, or the table and labels of a format that declares them."""
    ending = path.suffix.lower()
    if ending in SPREADSHEETS:
        return read_sheet(path, settings, decisions)
    if ending in formats.PACKAGES:
        return formats.read_package(path, settings.encoding, decisions)
    if ending in {".parquet", ".pq"}:
        return formats.read_parquet(path), Labels()
    inner = Path(path.stem).suffix.lower() if ending in OPENERS else ending
    text, encoding = text_and_encoding(path, settings.encoding)
    decisions.add(FILE, "encoding", encoding)
    if inner == ".arff":
        from stulong.reading.arff import read_arff

        return read_arff(text), Labels()
    return read_delimited(text, settings, decisions, spaces_separate=inner in {".txt", ".dat"})


def _with_labels_file(own: Labels, names: list[str], settings: Settings, decisions: Decisions) -> Labels:
    """A table's own labels, and over them those of the user's file."""
    if settings.labels is None:
        return own
    with opening(settings.labels) as path:
        grid = _contents(path, Settings(header_rows=1, encoding=settings.encoding), Decisions())
        if not isinstance(grid, Grid):
            raise InputError("A file for labels= (--labels) must be CSV or a spreadsheet.")
        columns = {
            name: tidy(cells).values.take(cells.codes).to_pylist()
            for name, cells in records(grid, Decisions())[0].items()
        }
        given = labels_in(columns, names, decisions)
    values = {name: own.values.get(name, {}) | codes for name, codes in given.values.items()}
    return Labels(own.variables | given.variables, own.values | values)


def _finished(table: pd.DataFrame, own: Labels, settings: Settings, decisions: Decisions) -> Reading:
    """With labels in place of codes. The user may name a missing value by its label too."""
    labels = _with_labels_file(own, list(table.columns), settings, decisions)
    for name in table.columns:
        if name in labels.values:
            column = with_labels(table[name], labels.values[name], decisions)
            table[name] = without_codes(column, codes_for(settings.missing, name), decisions)
    return Reading(table, decisions.frame(), {name: text for name, text in labels.variables.items() if name in table})


def _with_options(
    table: pd.DataFrame, settings: Settings, decisions: Decisions, blank_is_missing: bool = False
) -> pd.DataFrame:
    """A table with declared types, after `missing` and `text`."""
    settings.check_columns(table.columns)
    for name, dtype in table.dtypes.items():
        codes = codes_for(settings.missing, name)
        if blank_is_missing and dtype.kind == "O":
            codes = [*codes, ""]
        if codes:
            table[name] = without_codes(table[name], codes, decisions)
        if settings.keeps_text(name):
            table[name] = as_text(table[name])
    return table


def read_file(
    path: str | Path,
    *,
    missing: Codes = None,
    not_missing: Codes = None,
    text: Names = None,
    labels: str | Path | None = None,
    no_header: bool = False,
    header_rows: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> Reading:
    """As `read_table`, but with the decisions that were made and the variable labels beside the table."""
    settings = Settings(**{name: value for name, value in locals().items() if name != "path"})
    decisions = Decisions()
    with opening(path) as file:
        contents = _contents(file, settings, decisions)
        if isinstance(contents, Grid):
            cells, questions = records(contents, decisions)
            settings.check_columns(cells)
            columns, own = typed_columns(cells, contents, settings, decisions), Labels(questions)
        else:
            table, own = contents
            table = table.set_axis(distinct([str(name).strip() for name in table.columns], decisions), axis=1)
            table = _with_options(table.reset_index(drop=True), settings, decisions)
            columns = {name: standard_type(column) for name, column in table.items()}
        if (table := pd.DataFrame(columns)).empty:
            raise InputError("The file has a header and no rows. Add one row for each record.")
    return _finished(table, own, settings, decisions)


def read_table(
    path: str | Path,
    *,
    missing: Codes = None,
    not_missing: Codes = None,
    text: Names = None,
    labels: str | Path | None = None,
    no_header: bool = False,
    header_rows: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read CSV or TSV (also compressed), Excel, Parquet, ARFF, Stata, SPSS or SAS, by the file's ending.

    Columns come back as numbers, dates, true/false or categoricals; measurements with words among them stay text.

    Parameters
    ----------
    missing
        Further codes for a missing value, for all columns (`[99]`) or by column (`{"age": [99]}`).
    not_missing
        Codes such as "NA" that are values, in the same forms.
    text
        Columns to keep as text, exactly as they are written.
    labels
        A CSV file or spreadsheet with the header column,code,label. A row with no code labels the column itself.
    no_header
        The first row is a record.
    header_rows
        How many rows the header has.
    sheet
        The sheet of a workbook.
    decimal
        The decimal mark, "." or ",", where the file does not show it.
    day_first
        Whether 01/02/2024 is in February.
    encoding
        For text that is neither Unicode nor Western European, such as "cp1250".
    """
    return read_file(**locals()).table


def from_frame(table: pd.DataFrame, **options: Any) -> Reading:
    """A table in memory, with its names as text, after the options `missing`, `text` and `labels`.

    Its types are declared, so nothing else changes, but that blank text is missing.
    The other options of `read_table` are refused.
    """
    check_table(table)
    for name, value in options.items():
        check_choice("option", name, (option.name for option in fields(Settings)))
        if name not in FOR_FRAMES and value != getattr(Settings, name):
            flag = name.replace("_", "-")
            raise InputError(f"{name} (--{flag}) is for reading a file, and this table is in memory. Leave it out.")
    settings, decisions = Settings(**options), Decisions()
    named = table.set_axis([str(name) for name in table.columns], axis=1)
    return _finished(_with_options(named, settings, decisions, blank_is_missing=True), Labels(), settings, decisions)
