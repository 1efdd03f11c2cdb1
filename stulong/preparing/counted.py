"""Tables of counts, whose rows are the cells of a cross-classification."""

import math
import re

import numpy as np
import pandas as pd

from stulong.columns import MOST_CODES, categories
from stulong.preparing.identifiers import are_whole, is_row_names, names_people, words

_COUNT = re.compile(r"freq|frequency|counts?|n|(?:cell|row) count|(?:n|num|number)(?: of)? (?:people|persons|records)")


def _is_cross_table(cells: pd.DataFrame, counts: pd.Series) -> bool:
    """Whether each row is a cell of its own, in a cross-classification that is well filled or was tabulated."""
    columns = {name: categories(column) for name, column in cells.items()}
    codes = pd.DataFrame({name: codes for name, (codes, _) in columns.items()})
    if codes.empty or codes.duplicated().any() or any(names_people(name, columns[name][1]) for name in columns):
        return False
    levels = codes.nunique()
    if len(levels) > 1 and (levels == len(codes)).any():
        return False
    if len(codes) >= math.prod(levels.tolist()) / 2:
        return True
    has_measurements = (levels[cells.select_dtypes("number").columns] > MOST_CODES).any()
    if words(counts.name) == "freq":
        return counts.name == "Freq" or not has_measurements  # as R names it
    in_runs = any(np.count_nonzero(np.diff(codes.iloc[:, end])) < levels.iloc[end] for end in (0, -1))
    is_tabulated = (in_runs or counts.is_monotonic_decreasing) and counts[counts > 0].mode().min() == 1
    return is_tabulated and not has_measurements and words(counts.name) != "frequency"


def count_column(table: pd.DataFrame) -> str | None:
    """The column that plainly says how many records each row stands for, if there is one."""
    named = [name for name in table.columns if _COUNT.fullmatch(words(name))]
    named = [name for name in named if words(name) == "freq"] or named
    if len(named) != 1:
        return None
    counts = table[named[0]]
    if counts.hasnans or not are_whole(pd.Index(counts)) or counts.min() < 0 or counts.max() < 2:
        return None
    is_row_number = len(counts) > 2 and (counts.diff().iloc[1:] == 1).all()
    cells = table[[name for name in table.columns if name != named[0] and not is_row_names(name)]]
    return named[0] if not is_row_number and _is_cross_table(cells, counts) else None
