"""One entry point for every table format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from stulong.errors import InputError, listed
from stulong.reading import formats
from stulong.reading.arff import read_arff
from stulong.reading.cleaning import Missing, clean
from stulong.reading.margins import records_only
from stulong.reading.text import OPENERS, read_delimited, read_text


@dataclass(frozen=True)
class Reading:
    """A table, what was decided in reading it, and each column's variable label or question, where it has one."""

    table: pd.DataFrame
    decisions: pd.DataFrame
    labels: dict[str, str]


def _reading(table: pd.DataFrame) -> Reading:
    return Reading(table, pd.DataFrame(columns=["column", "decision", "detail"], dtype="str"), {})


def read_file(path: str | Path, **options: Any) -> Reading:
    """As `read_table`, with the decisions and the labels."""
    known = ("missing", "sheet", "decimal", "day_first", "encoding")
    return _reading(read_table(path, **{name: options.get(name) for name in known}))


def from_frame(table: pd.DataFrame, **options: Any) -> Reading:
    """A table in memory, with its names as text."""
    return _reading(table.rename(columns=str))


def _raw(
    path: Path, missing: Missing, sheet: str | None, encoding: str | None
) -> tuple[pd.DataFrame, bool, str | None]:
    """The cells, whether the format declares its types, and the separator if it has one."""
    ending = path.suffix.lower()
    if ending in formats.SPREADSHEETS:
        return formats.read_sheet(path, sheet), False, None
    if ending in formats.LABELLED:
        return formats.read_labelled(path, missing, encoding), True, None
    if ending in {".parquet", ".pq"}:
        return formats.read_parquet(path), True, None
    inner = Path(path.stem).suffix.lower() if ending in OPENERS else ending
    text = read_text(path, encoding)
    if inner == ".arff":
        return read_arff(text), True, None
    if text.lstrip()[:2] in {"[{", '{"', "{\n", "[\n", "<?", "<!"}:
        raise InputError("The file holds JSON, XML or HTML. Save the table as CSV, Excel or Parquet.")
    table, separator = read_delimited(text, spaces_separate=inner in {".txt", ".dat"})
    return table, False, separator


def read_table(
    path: str | Path,
    *,
    missing: Missing = None,
    sheet: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read CSV or TSV (also compressed), Excel, Parquet, ARFF, Stata, SPSS or SAS, by the file's ending.

    Columns come back as numbers, dates, true/false or categoricals; measurements with words among them stay text.
    `missing` names further missing codes, for all columns (`[99]`) or by column (`{"age": [99]}`). The other options
    are needed only when a message asks for them, except `encoding` for text that is neither Unicode nor Western
    European.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the name and the folder.")
    try:
        table, typed, separator = _raw(path, missing, sheet, encoding)
        table = table if typed else records_only(table)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            f"{path.name} cannot be read: {cause}. Check that it is whole and has the right ending."
        ) from error
    table.columns = pd.Index([str(name).strip() for name in table.columns])
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()].unique()
        raise InputError(f"{path.name}: The column name {listed(twice)} is used twice. Rename one.")
    if table.empty:
        raise InputError(f"{path.name}: The file has a header and no rows. Add one row for each record.")
    return clean(table, typed, separator, missing, decimal, day_first)
