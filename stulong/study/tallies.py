"""The men with each value of the prepared Entry table, and the raw columns that the values come from."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from stulong.study.audit import implied_counts
from stulong.study.entry import CLASSES, DERIVATIONS, codebook_for, load_entry, men_of
from stulong.study.raw import entry_file

MISSING = "(missing)"


def _by_group(table: pd.DataFrame, attributes: Iterable[str]) -> pd.DataFrame:
    values = {name: table[name].cat.add_categories(MISSING).fillna(MISSING) for name in attributes}
    each = {name: pd.crosstab(column, table["Group"], dropna=False) for name, column in values.items()}
    counts = pd.concat(each, names=["attribute", "value"])
    counts.columns = list(counts.columns)
    counts = counts.assign(total=counts.sum(axis=1)).reset_index()
    return counts[(counts["total"] > 0) | (counts["value"] != MISSING)].reset_index(drop=True)


def class_counts(path: str | Path | None = None, codebook: str | Path | None = None) -> pd.DataFrame:
    """The paper's Table 2: each class of each measurement, where it starts, and its men in each group."""
    counts = _by_group(load_entry(path, codebook), CLASSES)
    starts = {
        (name, value): start
        for name, (values, cuts) in CLASSES.items()
        for value, start in zip(values[1:], cuts, strict=True)
        if name != "Blood Pressure"  # its classes come from two readings
    }
    keys = zip(counts["attribute"], counts["value"], strict=True)
    counts.insert(1, "derived from", counts["attribute"].map(DERIVATIONS))
    counts.insert(3, "starts at", pd.array([starts.get(key) for key in keys], dtype="Int64"))
    return counts


def code_counts(path: str | Path | None = None, codebook: str | Path | None = None) -> pd.DataFrame:
    """Each value of each coded attribute, its raw column, its men in each group, and whether it is `inferred`."""
    fields = codebook_for(entry_file(path), codebook)
    counts = _by_group(load_entry(path, codebook), [name for name in fields if name != "Group"])
    counts.insert(1, "raw column", [fields[name].column for name in counts["attribute"]])
    return counts.assign(inferred=[bool(fields[name].inferred) for name in counts["attribute"]])


def disagreements(path: str | Path | None = None, codebook: str | Path | None = None) -> pd.DataFrame:
    """The values whose count in a group is not the paper's, with the raw column and codes that they come from."""
    table, fields, rows = load_entry(path, codebook), codebook_for(entry_file(path), codebook), []
    for conditions, expected in implied_counts().items():
        values = dict(item.split("=", 1) for item in conditions)
        group = values.pop("Group", "total") if len(values) > 1 else "total"
        if len(values) != 1:
            continue
        ((name, value),) = values.items()
        found = int((men_of(table, group)[name] == value).sum())
        if found != expected:
            field = fields.get(name)
            codes = [str(code) for code, meaning in field.codes.items() if meaning == value] if field else []
            codes += ["empty"] if field and field.empty == value else []
            origin = f"{field.column} = {', '.join(codes) or 'no code'}" if field else DERIVATIONS[name]
            rows.append((name, value, group, expected, found, origin, bool(field and field.inferred)))
    columns = ["attribute", "value", "group", "men in the paper", "men here", "read from", "inferred"]
    return pd.DataFrame(rows, columns=columns).sort_values(columns[:3], ignore_index=True)
