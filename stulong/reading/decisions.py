"""The record of what reading decided. It goes into reports, so it holds no record's values and no path."""

from collections.abc import Iterable
from itertools import groupby

import pandas as pd

from stulong.thresholds import LEAST_PEOPLE

FILE = ""  # in place of a column's name


def counted(count: int, thing: str) -> str:
    """A number of cells or rows. A small one would tell of as few people, and is not given."""
    return f"{count:,} {thing}s" if count >= LEAST_PEOPLE or not count else f"fewer than {LEAST_PEOPLE} {thing}s"


def _runs(numbers: list[int]) -> str:
    """Ascending numbers in short.

    >>> _runs([1, 2, 3, 7])
    '1–3, 7'
    """
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs)


class Decisions:
    """Decisions in the order in which they were made."""

    def __init__(self) -> None:
        self.made: list[tuple[str, str, str]] = []
        self.unit = "line"  # a spreadsheet has rows

    def add(self, column: str, decision: str, detail: str) -> None:
        self.made.append((column, decision, detail))

    def about_lines(self, decision: str, lines: Iterable[int], reason: str) -> None:
        if numbers := sorted(map(int, lines)):
            unit = self.unit if len(numbers) == 1 else f"{self.unit}s"
            self.add(FILE, decision, f"{unit} {_runs(numbers)}: {reason}")

    def left_out(self, lines: Iterable[int], reason: str) -> None:
        self.about_lines("left out", lines, reason)

    def made_missing(self, column: str, code: str, count: int) -> None:
        if count:
            self.add(column, "made missing", f"{code} in {counted(count, 'cell')}")

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.made, columns=["column", "decision", "detail"], dtype="str")
