"""Rules and exceptions as users name them: a result frame, or tuples of items."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from stulong.columns import label
from stulong.counting.items import Items
from stulong.counting.itemsets import lengths, union
from stulong.errors import InputError

RULE = ("antecedents", "consequents")
EXCEPTION = (*RULE, "probe")
Named: TypeAlias = pd.DataFrame | Iterable[Sequence[Any]]


def conditions(side: Any) -> frozenset[Any]:
    """An item, a collection of items or an {attribute: value} mapping, as a set of items.

    >>> conditions({"Group": "A"}) == conditions("Group=A") == {"Group=A"}
    True
    """
    if isinstance(side, frozenset):
        return side
    if isinstance(side, Mapping):
        return frozenset(f"{attribute}={label(value)}" for attribute, value in side.items())
    if isinstance(side, str) and side.startswith("frozenset("):
        raise InputError("The conditions are text. Save results with stulong.write_results and load with read_results.")
    return frozenset(side) if isinstance(side, Iterable) and not isinstance(side, str) else frozenset([side])


def require(frame: pd.DataFrame, columns: Iterable[str]) -> None:
    """Refuse a frame that lacks a column."""
    if missing := [name for name in columns if name not in frame.columns]:
        raise InputError(f"The frame has no column {missing[0]!r}. Pass a result with all its columns.")


def parts_of(named: Named, columns: tuple[str, ...]) -> list[list[frozenset[Any]]]:
    """The antecedents, the consequents and perhaps the probes, each as a list of sets."""
    if isinstance(named, pd.DataFrame):
        require(named, columns)
        return [list(map(conditions, named[name].tolist())) for name in columns]
    rows = list(named)
    if any(isinstance(row, str) or not isinstance(row, Collection) or len(row) != len(columns) for row in rows):
        raise InputError(f"Give a result frame, or a list of ({', '.join(columns)}) tuples.")
    return [[conditions(row[place]) for row in rows] for place in range(len(columns))]


def names_in(*parts: Iterable[Collection[Any]]) -> set[str]:
    """Every item that is named."""
    return set(map(str, set().union(*chain(*parts))))


def numbered(items: Items, parts: list[list[frozenset[Any]]]) -> list[np.ndarray]:
    """The parts as lists of itemsets. Each part needs a condition, and no attribute may be used twice."""
    sets = [items.numbers(part) for part in parts]
    whole, sizes = union(*sets), [lengths(part) for part in sets]
    bad = ~items.mixed(whole) | (lengths(whole) < sum(sizes)) | (np.min(sizes, axis=0) == 0)
    if bad.any():
        shown = " | ".join(", ".join(sorted(map(str, part[bad.argmax()]))) for part in parts)
        raise InputError(f"{shown!r} has an empty side or uses an attribute twice. Give each side its own attributes.")
    return sets
