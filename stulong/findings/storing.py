"""Result frames as CSV that is safe in a spreadsheet and reads back the same.

Conditions are JSON lists. Text that a spreadsheet would run as a formula, or that would read back as something else,
gets an apostrophe in front.
"""

import json
import re
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import compute

from stulong.errors import InputError
from stulong.evidence.exceptions import DIRECTIONS, KINDS
from stulong.mining.named import EXCEPTION
from stulong.reading import numbers
from stulong.reading.text import read_cells, read_text
from stulong.saving import write_whole

SETS = {*EXCEPTION, "segment", "itemsets"}
TYPES = {"kind": KINDS, "direction": DIRECTIONS, "significant": bool, "group": "str", "target": "str"}
_NOT_PLAIN = re.compile(
    r"""\s*(?:[=+\-@'＝＋－＠]|[−\d.,][\d.,'’\s]*(?:e[-+]?\d+)?\s*$|(?:true|false|inf|infinity|nan|)\s*$)|[\t\r\n]""",
    re.I,
)


def _guarded(text: str) -> str:
    return f"'{text}" if _NOT_PLAIN.match(text) else text


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;|\t\r\n]', text) else text


def _cell(value: Any) -> str:
    if isinstance(value, frozenset | set):
        return _quoted(json.dumps(sorted(map(str, value)), ensure_ascii=False))
    return _quoted(_guarded(value) if isinstance(value, str) else str(value))


def _cells(column: pd.Series) -> pa.Array:
    """A column as the text of its cells. Arrow prints numbers ten times as fast as pandas."""
    if types.is_numeric_dtype(column) and not types.is_bool_dtype(column):
        text = compute.cast(pa.array(column, from_pandas=True), pa.large_string())
        if types.is_float_dtype(column):  # 1.0, so that it reads back as a float
            text = compute.if_else(
                compute.ascii_is_decimal(compute.ascii_ltrim(text, "-")), _join(text, "0", by="."), text
            )
    else:
        codes, values = pd.factorize(column)
        text = pa.array([_cell(value) for value in values], pa.large_string()).take(pa.array(codes, mask=codes < 0))
    return compute.fill_null(text, "")


def _join(*parts: Any, by: str) -> pa.Array:
    texts = (pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, by))
    return compute.binary_join_element_wise(*texts)


def write_results(results: pd.DataFrame, path: str | Path) -> None:
    """Write any result frame as CSV, without its index."""
    lines = [",".join(_cell(str(name)) for name in results.columns)]
    plain = results.copy(deep=False)
    plain.attrs = {}
    for start in range(0, len(plain), 100_000):
        lines += _join(
            *(_cells(column) for _, column in plain.iloc[start : start + 100_000].items()), by=","
        ).to_pylist()
    text = "\n".join([*lines, ""])
    write_whole(Path(path), text.encode("utf-8" if text.isascii() else "utf-8-sig"))  # Excel needs the mark


def _sets(column: pd.Series) -> pd.Series:
    codes, texts = pd.factorize(column, use_na_sentinel=False)
    try:
        return pd.Series(
            np.fromiter((frozenset(json.loads(text)) for text in texts), object, len(texts))[codes], dtype=object
        )
    except (ValueError, TypeError):
        raise InputError(f"Column {column.name!r} does not hold lists. Write the file with write_results.") from None


def _typed(name: str, texts: pd.Series, separator: str) -> pd.Series:
    """The first type that fits every cell. Arrow reads floats exactly, and its own guess would turn text into dates."""
    cells = pa.array(texts, from_pandas=True)
    for kind in (pa.int64(), pa.float64(), pa.bool_()):
        with suppress(pa.ArrowInvalid):
            cells[:1].cast(kind)  # a failure costs as much as the whole column
            return cells.cast(kind).to_pandas()
    values = texts.dropna().drop_duplicates()
    if (marks := numbers.marks_shown(values)) is not None:  # a spreadsheet has saved them in its own way
        return pd.Series(numbers.to_numbers(name, texts.fillna("-"), marks, separator))
    if (numeric := values.str.fullmatch(numbers.PATTERNS["."])).any() and not values.str.startswith("'").any():
        raise InputError(f"Column {name!r} holds {values[~numeric].iloc[0]!r} among its numbers. Correct or empty it.")
    return texts.str.removeprefix("'")


def _column(name: str, cells: pd.Series, separator: str) -> pd.Series:
    texts, wanted = cells.mask(empty) if (empty := cells == "").any() else cells, TYPES.get(name)
    if name in SETS:
        return _sets(texts)
    if texts.empty:
        return texts.astype(wanted or ("int64" if re.fullmatch(r"(n|known)(_\w+)?", name) else float))
    column = _typed(name, texts, separator)
    known = isinstance(wanted, pd.CategoricalDtype) and column.isin(wanted.categories).all()
    return column.astype(wanted) if known else column


def read_results(path: str | Path) -> pd.DataFrame:
    """Read back what `write_results` wrote, also after a spreadsheet has saved it again."""
    path = Path(path).expanduser()
    try:
        header, grid, separator = read_cells(read_text(path, None), pa.large_string())
        table = grid.filter(reduce(compute.or_, (compute.not_equal(cells, "") for cells in grid.columns))).to_pandas()
        names = [name.strip().removeprefix("'") for name in header]
        if len(names) != table.shape[1] or any(names.count(name) > 1 for name in names if name):
            raise InputError("The header does not name each column once. Give a file that write_results wrote.")
        columns = zip(names, table.items(), strict=True)
        return pd.DataFrame({name: _column(name, cells, separator) for name, (_, cells) in columns if name})
    except (OSError, InputError) as error:
        raise InputError(f"{path.name}: {error}") from None
