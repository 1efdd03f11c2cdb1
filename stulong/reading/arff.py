"""ARFF, the format that the paper's programs took, through liac-arff."""

import re
from pathlib import Path

import arff
import pandas as pd
from pandas.api import types

from stulong.columns import categories, check_table, label
from stulong.saving import write_whole

_TYPE = re.compile(
    r"""^([ \t]*@attribute\s+(?:'(?:\\.|[^'\\])*'|"[^"]*"|[^\s'"]+)\s+)(date|integer|real|numeric)\b.*""", re.I | re.M
)


def _plain_type(declared: re.Match[str]) -> str:
    """liac-arff knows neither dates nor ranges. As text, dates are read as in any other file."""
    return declared[1] + ("string" if declared[2].lower() == "date" else "real")


def read_arff(text: str) -> pd.DataFrame:
    """A table whose nominal attributes are categoricals in their declared order."""
    loaded = arff.loads(_TYPE.sub(_plain_type, text), encode_nominal=True)
    names = [re.sub(r"\\([\\'\"%])", r"\1", name) for name, _ in loaded["attributes"]]  # it leaves their escapes in
    table = pd.DataFrame(loaded["data"], columns=names)
    for name, (_, kind) in zip(names, loaded["attributes"], strict=True):
        if isinstance(kind, list):
            codes = table[name].astype(float).fillna(-1).astype(int).to_numpy()
            table[name] = pd.Categorical(kind, pd.Series(kind).dropna().unique()).take(codes, allow_fill=True)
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
        numeric = not texts or (types.is_numeric_dtype(column) and not types.is_bool_dtype(column))
        kind = "NUMERIC" if numeric else "{" + ",".join(dict.fromkeys(texts)) + "}"
        attributes.append(f"@ATTRIBUTE {_quoted(str(name))} {kind}")
        columns.append(pd.Series([*texts, "?"], dtype=object).to_numpy()[codes])
    lines = [f"@RELATION {_quoted(relation or Path(path).stem)}", "", *attributes, "", "@DATA"]
    write_whole(Path(path), "\n".join([*lines, *map(",".join, zip(*columns, strict=True)), ""]).encode())
