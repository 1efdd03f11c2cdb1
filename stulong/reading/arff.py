"""ARFF, the format that the paper's programs took, through liac-arff."""

import re
from pathlib import Path

import arff
import pandas as pd

from stulong.columns import categories
from stulong.core.items import check_table, label
from stulong.errors import InputError
from stulong.reading.cleaning import LAST_YEAR
from stulong.reading.declared import is_numeric
from stulong.saving import write_whole

_QUOTED = r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
_TYPE = re.compile(rf"^( *@attribute +(?:{_QUOTED}|[^\s'\"]+)) +(date|integer|real|numeric)\b(.*)", re.I | re.M)
_ISO = "yyyy-MM-dd'T'HH:mm:ss"  # Weka's default
_JAVA_FIELDS = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j", "EEEE": "%A"}
_JAVA_FIELDS |= {"E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z"}


def _outside_quotes(pattern: str, replacement: str, text: str) -> str:
    return re.sub(f"({_QUOTED})|{pattern}", lambda found: found[1] or replacement, text)


def _in_plain_form(text: str) -> str:
    """Without the comments after a line, and the tabs or spaces between values, that liac-arff does not know."""
    text = re.sub(r"\r\n?", "\n", text)
    text = _outside_quotes("%.*", "", text) if "%" in text else text
    text = _outside_quotes("\t", " ", text) if "\t" in text else text
    head, *data = re.split(r"(?im)^ *@data\b", text, maxsplit=1)
    lines = [
        _outside_quotes(r"(?<=[^ ,]) +(?=[^ ,{])", ",", line) if " " in line and "{" not in line.lstrip()[:1] else line
        for line in "".join(data).split("\n")
    ]
    return head + "@data" + "\n".join(lines) if data else head


def _strptime_layout(java: str) -> str:
    """A Java date format as Python's.

    >>> _strptime_layout("dd/MM/yy 'at' HH:mm")
    '%d/%m/%y at %H:%M'
    """

    def translated(part: re.Match[str]) -> str:
        return part[1] or _JAVA_FIELDS.get(part[0]) or _JAVA_FIELDS.get(part[0][0], "%Z")

    return re.sub(r"'([^']+)'|([A-Za-z])\2*", translated, java)


def _as_dates(texts: pd.Series, declared: str) -> pd.Series:
    java = declared[1:-1].replace("\\'", "'") if declared.startswith(("'", '"')) else declared or _ISO
    layout = "ISO8601" if java == _ISO else _strptime_layout(java)
    dates = pd.to_datetime(texts, format=layout, errors="coerce", utc=True)
    if len(unfit := texts[dates.isna() & texts.notna()]):
        raise InputError(f"In column {texts.name!r}, {unfit.iloc[0]!r} does not fit the format {java!r}. Correct one.")
    if "%y" in layout:
        return dates.mask(dates.dt.year > LAST_YEAR, dates - pd.DateOffset(years=100))
    return dates


def read_arff(text: str) -> pd.DataFrame:
    """A table whose nominal attributes are categoricals in their declared order."""
    text, date_formats = _in_plain_form(text), {}

    def plain_type(declared: re.Match[str]) -> str:
        """liac-arff knows neither dates nor ranges."""
        if declared[2].lower() != "date":
            return f"{declared[1]} real"
        date_formats[len(re.findall(r"(?im)^ *@attribute", text[: declared.start()]))] = declared[3].strip()
        return f"{declared[1]} string"

    try:
        loaded = arff.loads(_TYPE.sub(plain_type, text), encode_nominal=True)
    except (arff.BadDataFormat, arff.BadLayout) as error:  # their own messages quote the whole record
        raise InputError(f"Line {error.line} cannot be read as ARFF. Check its values, commas and quotes.") from None
    names = [re.sub(r"\\([\\'\"%])", r"\1", name) for name, _ in loaded["attributes"]]  # it leaves their escapes in
    table = pd.DataFrame(loaded["data"], columns=names)
    for place, (name, (_, kind)) in enumerate(zip(names, loaded["attributes"], strict=True)):
        if isinstance(kind, list):
            codes = table[name].astype(float).fillna(-1).astype(int).to_numpy()
            table[name] = pd.Categorical(kind, pd.Series(kind).dropna().unique()).take(codes, allow_fill=True)
        elif place in date_formats:
            table[name] = _as_dates(table[name], date_formats[place])
    return table


def _quoted(text: str) -> str:
    """liac-arff's own writer leaves braces and "?" bare, and does not escape names."""
    return f"'{text}'" if (encoded := arff.encode_string(text)) == text and re.search(r"[{}?]|^$", text) else encoded


def write_arff(table: pd.DataFrame, path: str | Path, relation: str | None = None) -> None:
    """Write a table as ARFF. Numbers are numeric attributes, and everything else is nominal."""
    check_table(table)
    attributes, columns = [], []
    for name, column in table.items():
        codes, values = categories(column)
        texts = [_quoted(label(value)) for value in values]
        numeric = not texts or is_numeric(column)
        kind = "NUMERIC" if numeric else "{" + ",".join(dict.fromkeys(texts)) + "}"
        attributes.append(f"@ATTRIBUTE {_quoted(str(name))} {kind}")
        columns.append(pd.Series([*texts, "?"], dtype=object).to_numpy()[codes])
    lines = [f"@RELATION {_quoted(relation or Path(path).stem)}", "", *attributes, "", "@DATA"]
    write_whole(Path(path), "\n".join([*lines, *map(",".join, zip(*columns, strict=True)), ""]).encode())
