"""Finding the header among a file's first rows."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from stulong.errors import InputError, listed

FIRST_ROWS = 200


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells, above one if any row has that, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(1, 0))


def header_row(rows: Sequence[Sequence[str]]) -> int:
    """The place of the first row that fills most columns. What stands above it is a title.

    >>> header_row([["Survey", "", ""], ["Made:", "2024"], [], ["age", "sex", "town"], ["40", "m", ""]])
    3
    """
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    if not any(filled):
        raise InputError("The file is empty. It needs a header, and one row for each record.")
    full = usual_width(rows)[0]
    width = len(set().union(*(places for places, row in zip(filled, rows, strict=True) if len(row) == full)))
    wide = [k for k, places in enumerate(filled) if len(places) > width / 2 and not _is_comment(rows[k])]
    if not wide:
        return next(k for k, places in enumerate(filled) if places)
    for k in wide:  # a title with a separator in it, or a "label, value" line, ends early and is followed by a full row
        later = next((j for j in wide if j > k), None)
        short = max(filled[k]) < width - 1 and len(filled[k]) <= 2
        if not (short and later is not None and len(filled[later]) == width and not any(map(is_number, rows[later]))):
            return k
    return wide[0]


def _is_comment(row: Sequence[str]) -> bool:
    return row[0].startswith("#") and len(row[0].split()) > 1 and not row[0].lower().startswith("# of ")


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return cell.strip().lstrip("+-").replace(".", "").replace(",", "").isdigit()


def under_header(header: Sequence[str], body: pd.DataFrame) -> pd.DataFrame:
    """Name a grid's columns, and drop its empty rows, repeats of the header, and empty columns with no name."""
    cells = [*header, *[""] * (body.shape[1] - len(header))]
    names = [" ".join(cell.split()) for cell in cells]
    if any(names[body.shape[1] :]):
        raise InputError(
            f"The header has {len(names)} cells and the rows have {body.shape[1]}. Give each row all its cells."
        )
    blank, repeat, kept = pd.Series(True, body.index), pd.Series(True, body.index), {}
    for place, (_, column) in enumerate(body.items()):
        empty = column.isna() | _where(column, "")
        blank &= empty
        repeat &= empty if not names[place] else _where(column, cells[place].strip())
        if names[place] or not empty.all():
            kept[place] = names[place] or f"column {place + 1}"
    if len(kept) > 2 and sum(is_number(name) for name in kept.values()) == len(kept):
        raise InputError(
            f"The first row, {listed(kept.values(), 4)}, holds only numbers. Add a header of column names."
        )
    return body.loc[~blank & ~repeat].iloc[:, list(kept)].set_axis(list(kept.values()), axis=1).reset_index(drop=True)


def _where(column: pd.Series, text: str) -> pd.Series:
    """The cells of a categorical that hold a text, whatever spaces surround it."""
    values = column.cat.categories
    if not pd.api.types.is_string_dtype(values):
        values = values.astype(str)
    return column.cat.codes.isin((values.str.strip() == text).nonzero()[0])
