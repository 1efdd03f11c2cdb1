"""Result frames as CSV that is safe in a spreadsheet and reads back the same.

Conditions are JSON lists. Text that a spreadsheet would run as a formula, or that would read back as something else,
gets an apostrophe in front.
"""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import compute

from stulong.core.search import EXCEPTION
from stulong.errors import InputError
from stulong.evidence.kinds import DIRECTIONS, KINDS, TESTS
from stulong.numerals import Numerals, matches
from stulong.options import Options
from stulong.reading.cells import Cells
from stulong.reading.decisions import Decisions
from stulong.reading.declared import is_numeric
from stulong.reading.delimited import read_delimited, read_text
from stulong.reading.margins import empty_rows
from stulong.reading.table import opening
from stulong.saving import write_whole

SETS = {*EXCEPTION, "segment", "itemsets", "design", "adjusted_for"}
TEXTS = ["exposure", "level", "reference", "column", "subgroup", "measure", "outcome", "event", "first", "second"]
TEXTS += ["group", "target", "form", "explained_by", "changed_most_by", "note", "reason"]
TYPES = {"kind": KINDS, "direction": DIRECTIONS, "test": TESTS} | dict.fromkeys(TEXTS, "str")  # where cells cannot say
TYPES |= dict.fromkeys(["significant", "by_construction", "checked", "trend_as_good"], bool)
TYPES |= dict.fromkeys(["candidates", "splits", "df"], "int64")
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
    if is_numeric(column):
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


def _sets(name: str, cells: Cells) -> np.ndarray:
    try:
        sets = np.fromiter((frozenset(json.loads(text)) for text in cells.values.to_pylist()), object)
    except ValueError, TypeError:
        raise InputError(f"Column {name!r} does not hold lists. Write the file with write_results.") from None
    return cells.spread(sets, np.nan)


def _plain(name: str, cells: Cells, separator: str | None) -> Any:
    """Whole numbers, floats, true or false, or text. Text that looks like any of the others has its apostrophe."""
    values, complete = compute.utf8_trim_whitespace(cells.values), (cells.codes >= 0).all()
    is_whole = complete and matches(values, r"-?\d+").all()
    with suppress(pa.ArrowInvalid):
        numbers = values.cast(pa.int64() if is_whole else pa.float64()).to_numpy()
        return cells.spread(numbers, 0 if is_whole else np.nan)
    numerals = Numerals.of(values)  # a spreadsheet may have saved them in its own way
    numeric = numerals.found & (not numerals.units)  # 10% is text
    if numeric.all():
        mark, group = ",." if "," in numerals.marks_shown or (separator == ";" and not numerals.marks_shown) else ".,"
        if len(numerals.marks_shown) != 1 and len(numerals.with_either(group)):
            raise InputError(f"In column {name!r}, {group!r} could be a decimal mark. Save it without thousands marks.")
        return cells.spread(numerals.numbers(mark), np.nan)
    if matches(values, "(?i:true|false)").all():
        flags = matches(values, "(?i:true)")
        return cells.spread(flags, False) if complete else cells.spread(flags.astype(object), np.nan)
    if numeric.any() and not matches(values, "(?s)'.*").any():
        word = values.filter(~numeric)[0].as_py()
        raise InputError(f"Column {name!r} holds {word!r} among its numbers. Correct or empty it.")
    texts = compute.replace_substring_regex(cells.values, "^'", "")
    return pd.array(texts, "str").take(cells.codes, allow_fill=True)


def _column(name: str, cells: Cells, separator: str | None) -> pd.Series:
    cells, wanted = cells.without(matches(cells.values, " *")), TYPES.get(name)
    if name in SETS:
        return pd.Series(_sets(name, cells), dtype=object)
    if not len(cells.codes):
        return pd.Series(dtype=wanted or ("int64" if re.fullmatch(r"n(_\w+)?|known(_[abz]+)?", name) else float))
    column = pd.Series(_plain(name, cells, separator))
    if isinstance(wanted, pd.CategoricalDtype) and column.dropna().isin(wanted.categories).all():
        return column.astype(wanted)
    return column.astype("str") if wanted == "str" and column.isna().all() else column


def _strays(results: pd.DataFrame) -> np.ndarray:
    """The rows that someone has added to the findings: those without conditions, or a total under estimates."""
    conditions = results.filter(SETS)
    strays = conditions.isna().all(axis=1) & (not conditions.empty)
    if "measure" in results:
        strays |= results["measure"].isna() & results.iloc[:, 0].isin(["Total", "TOTAL", "Sum"])
    return strays.to_numpy()


def read_results(path: str | Path) -> pd.DataFrame:
    """Read back what `write_results` wrote, also after a spreadsheet has saved it again."""
    with opening(path) as file:
        grid = read_delimited(read_text(file, None), Options(header_rows=1), Decisions())
        names = [name.removeprefix("'") for name in grid.header[0]]
        if any(names.count(name) > 1 for name in names if name):
            raise InputError("The header does not name each column once. Give a file that write_results wrote.")
        rows, columns = ~empty_rows(grid), zip(names, grid.columns, strict=True)
        results = pd.DataFrame(
            {name: _column(name, cells.only(rows), grid.separator) for name, cells in columns if name}
        )
        if len(lines := grid.lines[rows][_strays(results)]):
            raise InputError(f"Line {lines[0]} has no conditions. Delete it if it is a total or a note.")
        return results


DIGITS = 8
EXACT_POWERS = 22  # of ten, in a float


def _rounded(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        decimals = DIGITS - 1 - np.floor(np.log10(np.abs(values)))
    is_usual = (decimals >= 0) & (decimals <= EXACT_POWERS)
    scale = 10 ** np.where(is_usual, decimals, 0)
    rounded = np.round(values * scale) / scale
    others = np.isfinite(decimals) & ~is_usual
    rounded[others] = [float(f"{value:.{DIGITS}g}") for value in values[others]]
    return rounded


def steady(frame: pd.DataFrame) -> pd.DataFrame:
    """Eight digits of each float. The others double a file's size, and differ from one processor to another.

    >>> steady(pd.DataFrame({"p": [1 / 3, -2e-40 / 3, 1e12 / 7, 0, np.inf, np.nan]}))["p"].tolist()
    [0.33333333, -6.6666667e-41, 142857140000.0, 0.0, inf, nan]
    """
    floats = frame.select_dtypes(float).items()
    return frame.assign(**{str(name): _rounded(column.to_numpy(float, na_value=np.nan)) for name, column in floats})
