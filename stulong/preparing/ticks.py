"""Questions that allow several answers: a column for each tick-box, or a list of options in each cell."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stulong.preparing.identifiers import words
from stulong.preparing.tally import Tally

NO_YES = ("no", "yes")
MOST_EXAMINED = 3000  # distinct cells that show whether a column holds lists
_TICKS = {"1", "x", "y", "yes", "true", "on", "checked", "selected", "ticked", "mentioned", "✓", "✔", "☑"}
_NO_TICKS = {"0", "n", "no", "false", "none"}


@dataclass(frozen=True)
class Option:
    """An attribute that is "yes" where a cell has any of the `answers`."""

    name: str
    answers: frozenset[str]

    def ticked(self, cells: Sequence[Sequence[str]]) -> np.ndarray:
        return np.array([not self.answers.isdisjoint(cell) for cell in cells], bool)


def options_in(cell: str, separator: str | None) -> list[str]:
    """A cell's options. A separator inside brackets is part of an option.

    >>> options_in("Cat, Bird (parrot, finch)", ",")
    ['Cat', 'Bird (parrot, finch)']
    """
    if separator is None:
        return [cell]
    parts = re.split(rf"{re.escape(separator)}(?![^()]*\))", cell) if "(" in cell else cell.split(separator)
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def _recombine(cells: list[list[str]], separator: str) -> bool:
    """Whether cells are lists of varying length from one stock of options, and not phrases such as "Yes, daily"."""
    lists = [cell for cell in cells if len(cell) > 1]
    alone = {cell[0] for cell in cells if len(cell) == 1}
    uses = Counter(option for cell in cells for option in cell)
    if len({len(cell) for cell in cells}) < 2 or len(uses) >= len(cells) + (separator in ";|"):
        return False
    made_of_answers = [cell for cell in lists if alone.issuperset(cell)]
    if separator == " ":  # "north east" is one answer
        return any(len(cell) > 2 for cell in made_of_answers) and len(made_of_answers) > len(lists) / 2
    leaders, followers = {cell[0] for cell in lists}, {option for cell in lists for option in cell[1:]}
    return bool(made_of_answers) or len(leaders & followers) >= max(1, len(leaders) / 3)


def separator_of(tally: Tally) -> str | None:
    """What stands between the options in a column's cells, or None if they are no lists."""
    if not tally.is_text:
        return None
    texts = tally.values[np.argsort(-tally.records, kind="stable")[:MOST_EXAMINED]].tolist()
    marks = set("".join(texts))
    for separator in "\n;|, ":
        if separator in marks and _recombine([options_in(text, separator) for text in texts], separator):
            return separator
    return None


def is_tick(name: str, value: str, beside: Sequence[str]) -> bool:
    """Whether a column of one value and blanks is a tick-box. `beside` has the values of like columns next to it."""
    if value.lower() in _NO_TICKS:
        return False
    return says_no_more(name, value) or any(other != value and other.lower() not in _NO_TICKS for other in beside)


def says_no_more(name: str, value: str) -> bool:
    """Whether a tick-box's value is a mere tick, or repeats its name."""
    return value.lower() in _TICKS or f" {words(value)} " in f" {words(name)} "
