"""One entry point for every table format."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from stulong.core.items import check_table
from stulong.errors import InputError, check_choice, option
from stulong.options import READING, Names, Options, as_list
from stulong.reading import formats
from stulong.reading.cells import Codes, Grid, codes_for
from stulong.reading.cleaning import tidy, typed_columns
from stulong.reading.decisions import FILE, Decisions
from stulong.reading.declared import (
    Labels,
    as_text,
    labels_in,
    standard_type,
    with_labels,
    without_codes,
    without_words,
)
from stulong.reading.delimited import OPENERS, read_delimited, text_and_encoding
from stulong.reading.header import distinct
from stulong.reading.margins import records, with_records_joined, without_previews
lazy from stulong.reading.arff import read_arff

FOR_FRAMES = {"missing", "text", "labels"}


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


def _options(given: Mapping[str, Any]) -> Options:
    """The options of reading, checked. An iterator becomes a list, as it would serve only the first column."""
    given = {name: list(value) if isinstance(value, Iterator) else value for name, value in given.items()}
    options = Options(**given)
    if options.no_header and options.header_rows:
        raise InputError(f"{option('no_header')} and {option('header_rows')} contradict each other. Give one.")
    return options


def _check_columns(options: Options, names: Collection[str]) -> None:
    """Refuse an option that names a column which is not there."""
    named, no_column = as_list(options.text), ("<", ">", *(f"{name}=" for name in names))
    for codes in (options.missing, options.not_missing):
        if isinstance(codes, Mapping):
            named += as_list(codes)
        else:
            own = [code for code in codes_for(codes, "") if "=" in code and not code.startswith(no_column)]
            named += [code.rpartition("=")[0] for code in own]
    for name in named:
        check_choice("column", name, names)


def _contents(path: Path, options: Options, decisions: Decisions) -> Grid | tuple[pd.DataFrame, Labels]:
    """Cells that have no types yet, or the table and labels of a format that declares them."""
    ending = path.suffix.lower()
    if ending in formats.SPREADSHEETS:
        return formats.read_sheet(path, options, decisions)
    if ending in formats.PACKAGES:
        return formats.read_package(path, options.encoding, decisions)
    if ending in {".parquet", ".pq"}:
        return formats.read_parquet(path), Labels()
    inner = Path(path.stem).suffix.lower() if ending in OPENERS else ending
    text, encoding = text_and_encoding(path, options.encoding)
    decisions.add(FILE, "encoding", encoding)
    if inner == ".arff":
        return read_arff(text), Labels()
    return read_delimited(text, options, decisions, spaces_separate=inner in {".txt", ".dat"})


def _with_labels_file(own: Labels, names: list[str], options: Options, decisions: Decisions) -> Labels:
    """A table's own labels, and over them those of the user's file."""
    if options.labels is None:
        return own
    with opening(options.labels) as path:
        grid = _contents(path, Options(header_rows=1, encoding=options.encoding), Decisions())
        if not isinstance(grid, Grid):
            raise InputError("A file of labels must be CSV or a spreadsheet.")
        columns = {
            name: tidy(cells).values.take(cells.codes).to_pylist()
            for name, cells in records(grid, Decisions())[0].items()
        }
        given = labels_in(columns, names, decisions)
    values = {name: own.values.get(name, {}) | codes for name, codes in given.values.items()}
    return Labels(own.variables | given.variables, own.values | values)


def _finished(table: pd.DataFrame, own: Labels, options: Options, decisions: Decisions) -> Reading:
    """With whole responses as rows, and labels in place of codes. A missing value may be named by its label too."""
    table = with_records_joined(without_previews(table, decisions), decisions)
    labels = _with_labels_file(own, list(table.columns), options, decisions)
    for name in table.columns:
        if name in labels.values:
            column = with_labels(table[name], labels.values[name], codes_for(options.not_missing, name), decisions)
            table[name] = without_codes(column, codes_for(options.missing, name), decisions)
    return Reading(table, decisions.frame(), {name: text for name, text in labels.variables.items() if name in table})


def _with_options(
    table: pd.DataFrame, options: Options, decisions: Decisions, blank_is_missing: bool = False
) -> pd.DataFrame:
    """A table with declared types, after `missing` and `text`."""
    _check_columns(options, table.columns)
    for name, dtype in table.dtypes.items():
        codes = codes_for(options.missing, name)
        if blank_is_missing and dtype.kind == "O":
            codes = [*codes, ""]
        if codes:
            table[name] = without_codes(table[name], codes, decisions)
        if name in as_list(options.text):
            table[name] = as_text(table[name])
        elif dtype.kind == "O":
            table[name] = without_words(table[name], decisions)
        elif dtype == "float16":  # much of pandas refuses it
            table[name] = standard_type(table[name])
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
    options = _options({name: value for name, value in locals().items() if name != "path"})
    decisions = Decisions()
    with opening(path) as file:
        contents = _contents(file, options, decisions)
        if isinstance(contents, Grid):
            cells, questions = records(contents, decisions)
            _check_columns(options, cells)
            columns, own = typed_columns(cells, contents, options, decisions), Labels(questions)
        else:
            table, own = contents
            table = table.set_axis(distinct([str(name).strip() for name in table.columns], decisions), axis=1)
            table = _with_options(table.reset_index(drop=True), options, decisions)
            columns = {name: standard_type(column) for name, column in table.items()}
        if (table := pd.DataFrame(columns)).empty:
            raise InputError("The file has a header and no rows. Add one row for each record.")
    return _finished(table, own, options, decisions)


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

    `missing` and `not_missing` take codes for all columns (`[99]`) or by column (`{"age": [99]}`).

    Parameters
    ----------
    """
    return read_file(**locals()).table


read_table.__doc__ = inspect.cleandoc(read_table.__doc__ or "") + "".join(
    f"\n{field.name}\n    {field.metadata['help']}" for field in fields(Options) if field.metadata["section"] == READING
)


def from_frame(table: pd.DataFrame, **given: Any) -> Reading:
    """A table in memory, with its names as text, after the options `missing`, `text` and `labels`.

    Its types are declared, so they stay, but blank text is missing. The other options of `read_table` are refused.
    """
    check_table(table)
    options, decisions = _options(given), Decisions()
    for name in options.changed.keys() & options.section(READING).keys() - FOR_FRAMES:
        raise InputError(f"{option(name)} is for reading a file, and this table is in memory. Leave it out.")
    named = table.set_axis([str(name) for name in table.columns], axis=1)
    return _finished(_with_options(named, options, decisions, blank_is_missing=True), Labels(), options, decisions)
