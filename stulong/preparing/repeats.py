"""Tables whose rows are not one for each person: people with several rows, and rows that count several people."""

import math
import re

import numpy as np
import pandas as pd

from stulong.columns import MOST_CODES, categories
from stulong.limits import LEAST_PEOPLE
from stulong.preparing.identifiers import are_whole, could_be_keys, is_named_as_key, is_row_names, names_people, words

_COUNT = re.compile(r"freq|frequency|counts?|n|(?:cell|row) count|(?:n|num|number)(?: of)? (?:people|persons|records)")
_TRAIT = re.compile(r"sex|gender|female|male|dob|(?:date|year) of birth|birth ?(?:date|year)")
LEAST_KEYS = 20  # with fewer values, a column's content cannot show that they are people
MOST_COMPARED = 40  # columns that are tried as keys, and against each key


def _is_cross_table(cells: pd.DataFrame, counts: pd.Series) -> bool:
    """Whether each row is a cell of its own, in a cross-classification that is well filled or was tabulated."""
    if cells.empty or cells.duplicated().any():
        return False
    levels = cells.nunique(dropna=False)
    if len(levels) > 1 and (levels == len(cells)).any():
        return False
    if len(cells) >= math.prod(levels.tolist()) / 2:
        return True
    numeric = cells.columns.isin(cells.select_dtypes("number").columns)
    measured = (levels[numeric] > MOST_CODES).sum()
    name = words(counts.name)
    if name == "freq":
        return measured <= 1
    runs = [(np.diff(pd.factorize(cells.iloc[:, end])[0]) != 0).sum() + 1 == levels.iloc[end] for end in (0, -1)]
    is_sorted = any(runs) or counts.is_monotonic_decreasing
    return name != "frequency" and not measured and is_sorted and counts[counts > 0].mode().min() == 1


def count_column(table: pd.DataFrame) -> str | None:
    """The column that plainly says how many records each row stands for, if there is one."""
    named = [name for name in table.columns if _COUNT.fullmatch(words(name))]
    if len(named) != 1:
        return None
    counts = table[named[0]]
    if counts.hasnans or not are_whole(pd.Index(counts)) or counts.min() < 0 or counts.max() < 2:
        return None
    others = [name for name in table.columns if name != named[0] and not is_row_names(name)]
    cells = pd.DataFrame({name: categories(table[name])[0] for name in others}).astype("category")
    numeric = {name: int for name in others if pd.api.types.is_any_real_numeric_dtype(table[name])}
    is_row_number = len(counts) > 2 and (counts.diff().iloc[1:] == 1).all()
    return named[0] if not is_row_number and _is_cross_table(cells.astype(numeric), counts) else None


def _traits(key: np.ndarray, others: dict[str, np.ndarray]) -> list[str]:
    """The columns that differ between the key's values and never within one, and are no mere recoding of it."""
    rows = np.flatnonzero(key >= 0)
    rows = rows[np.argsort(key[rows], kind="stable")]
    same = np.diff(key[rows]) == 0
    found = []
    for name, codes in others.items():
        ordered = codes[rows]
        known = (ordered[1:] >= 0) & (ordered[:-1] >= 0)
        changes = np.diff(ordered) != 0
        within, between = changes[known & same], changes[known & ~same]
        if min(len(within), len(between)) < LEAST_KEYS / 2 or between.sum() < LEAST_PEOPLE:
            continue
        is_recoding = between.sum() < len(np.unique(ordered))  # as an age group is of an age
        if within.mean() <= between.mean() / 50 and not is_recoding:
            found.append(name)
    return found


def person_column(table: pd.DataFrame) -> str | None:
    """The column that identifies people who have several rows, by its name or by its content, if there is one."""
    named = [name for name in table.columns if is_named_as_key(name) or names_people(name, pd.RangeIndex(100))]
    names = [name for name in dict.fromkeys([*named, *table.columns[:MOST_COMPARED]]) if not is_row_names(name)]
    columns = {name: categories(table[name]) for name in names[: 2 * MOST_COMPARED]}
    found = {}
    for name, (key, values) in columns.items():
        sizes = np.bincount(key[key >= 0])
        values, sizes = values[np.flatnonzero(sizes)], sizes[sizes > 0]
        if len(sizes) < LEAST_PEOPLE or sizes[sizes > 1].sum() < len(table) / 20 or not could_be_keys(values):
            continue
        is_even = sizes.max() <= 3 * np.median(sizes)
        is_complete = sizes.sum() == len(table)
        is_label = re.search(r"name", words(name))  # two people may share one
        if names_people(name, values, LEAST_PEOPLE) and not is_label and (is_even or len(sizes) >= LEAST_KEYS):
            found[name] = (True, is_complete, len(sizes))
        elif len(sizes) >= LEAST_KEYS and (is_complete or name in named) and sizes.mean() <= 50:
            traits = _traits(key, {other: codes for other, (codes, _) in columns.items() if other != name})
            is_personal = any(_TRAIT.fullmatch(words(trait)) for trait in traits)
            if len(traits) + is_personal + is_even + (name in named) >= 3:
                found[name] = (False, is_complete, len(sizes))
    return max(found, key=lambda name: found[name], default=None)
