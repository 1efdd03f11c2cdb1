"""Findings as users name them: a result frame, or tuples of items. Only here are their kinds told apart."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from stulong.core.items import label
from stulong.core.search import EXCEPTION, RULE
from stulong.counting.items import Items, lengths, union
from stulong.design import Design
from stulong.errors import InputError

SEGMENT = ("segment",)
PARTS = {"lift": RULE, "known lift": RULE, "mean": SEGMENT} | dict.fromkeys(
    ["du", "confidence", "interaction"], EXCEPTION
)
type Named = pd.DataFrame | pd.Series | Iterable[Sequence[Any]]


def conditions(side: Any) -> frozenset[Any]:
    """An item, a collection of items or an {attribute: value} mapping, as a set of items. A missing cell has none.

    >>> conditions({"Group": "A"}) == conditions("Group=A") == {"Group=A"}
    True
    """
    if isinstance(side, frozenset):
        return side
    if isinstance(side, Mapping):
        return frozenset(f"{attribute}={label(value)}" for attribute, value in side.items())
    if isinstance(side, str) and side.startswith("frozenset("):
        raise InputError("The conditions are text. Save results with stulong.write_results and load with read_results.")
    if isinstance(side, Iterable) and not isinstance(side, str):
        return frozenset(side)
    return frozenset() if pd.isna(side) else frozenset([side])


def require(frame: pd.DataFrame, columns: Iterable[str]) -> None:
    """Refuse a frame that lacks a column."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Expected a result frame, not {type(frame).__name__}. Score tuples with stulong.confirm first."
        )
    if missing := [name for name in columns if name not in frame.columns]:
        raise InputError(f"The frame has no column {missing[0]!r}. Pass a result with all its columns.")


def as_frame(named: Named, columns: tuple[str, ...] | None = None) -> pd.DataFrame:
    """A frame, one row of a frame, or a list of tuples, as a frame. `columns` says what the tuples must hold."""
    if isinstance(named, pd.DataFrame):
        return named
    if isinstance(named, pd.Series):
        return named.to_frame().T.infer_objects()
    rows, sizes = list(named), {len(columns)} if columns else {2, 3}
    if any(isinstance(row, str) or not isinstance(row, Collection) or len(row) not in sizes for row in rows):
        raise InputError(f"Give a result frame, or a list of ({', '.join(columns or EXCEPTION)}) tuples.")
    columns = columns or EXCEPTION[: max(map(len, rows), default=2)]
    parts = [[*map(conditions, row), *[None] * (len(columns) - len(row))] for row in rows]
    return pd.DataFrame(parts, columns=list(columns), dtype=object)


def parts_in(frame: pd.DataFrame) -> tuple[str, ...]:
    """The columns that hold a frame's conditions."""
    found = tuple(name for name in (*EXCEPTION, *SEGMENT) if name in frame.columns)
    require(frame, SEGMENT if found == SEGMENT else RULE)
    return found


def tests_of(frame: pd.DataFrame, of_probes: str = "du") -> np.ndarray:
    """Each row's test. One that does not say, such as a tuple or mlxtend's, has the usual one for its parts."""
    tests = np.full(len(frame), "lift", object)
    for part, test in (("probe", of_probes), ("segment", "mean")):
        if part in frame.columns:
            tests[frame[part].notna()] = test
    if "test" in frame.columns:
        said = frame["test"].notna().to_numpy()
        tests[said] = frame["test"][said]
    if unknown := set(tests) - PARTS.keys():
        raise InputError(f"The frame's test column holds {min(map(str, unknown))!r}. Pass a result as it was made.")
    return tests


def usual_test(findings: pd.DataFrame) -> str:
    """The test that a frame's columns suggest, for when it has no rows to say."""
    marks = {"change": "interaction", "probe": "du", "segment": "mean"}
    return next((test for column, test in marks.items() if column in findings.columns), "lift")


def carried(frame: pd.DataFrame, column: str, otherwise: Any) -> list[Any]:
    """A column that records how results were made, with a default for the rows that do not say."""
    if column not in frame.columns:
        return [otherwise] * len(frame)
    return [otherwise if absent else value for value, absent in zip(frame[column], frame[column].isna(), strict=True)]


def design_of(frame: pd.DataFrame) -> Design | None:
    """The survey design that findings were made under, if any."""
    found = set(carried(frame, "design", frozenset()))
    if len(found) > 1:
        raise InputError("The findings were made under different designs. Pass them separately, or pass design=.")
    return Design(**dict(role.split("=", 1) for role in found.pop())) if any(found) else None


def parts_of(named: Named, columns: tuple[str, ...]) -> list[list[frozenset[Any]]]:
    """The antecedents, the consequents and perhaps the probes, each as a list of sets."""
    require(frame := as_frame(named, columns), columns)
    parts = (frame[name].tolist() for name in columns)
    return [part if set(map(type, part)) <= {frozenset} else list(map(conditions, part)) for part in parts]


def names_in(*parts: Iterable[Collection[Any]]) -> set[str]:
    """Every item that is named."""
    return set(map(str, set().union(*chain(*parts))))


def attributes_in(items: Items, findings: pd.DataFrame, columns: tuple[str, ...]) -> np.ndarray:
    """For each finding and each of its parts, the place of the attribute of the part's last condition."""
    parts = parts_of(findings, columns)
    items = items.with_named(names_in(*parts))
    return np.column_stack([items.attribute[items.numbers(part)[:, -1]] for part in parts])


def numbered(items: Items, parts: list[list[frozenset[Any]]]) -> list[np.ndarray]:
    """The parts as lists of itemsets. Each part needs a condition, and no attribute may be used twice."""
    sets = [items.numbers(part) for part in parts]
    whole, sizes = union(*sets), [lengths(part) for part in sets]
    bad = ~items.mixed(whole) | (lengths(whole) < sum(sizes)) | (np.min(sizes, axis=0) == 0)
    if bad.any():
        shown = " | ".join(", ".join(sorted(map(str, part[bad.argmax()]))) for part in parts)
        raise InputError(f"{shown!r} has an empty side or uses an attribute twice. Give each side its own attributes.")
    return sets
