"""Users' names in sentences and figures. No word is cut out: a grid's stem is said once, and the rest wraps."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Self
from unicodedata import east_asian_width

import pandas as pd
from markupsafe import Markup

from stulong.analysis.wording import spaced
lazy from stulong.analysis.pipeline import Analysis

# A stem long enough to be worth dropping, then a row of its grid. Qualtrics adds "Selected Choice" to a lone question.
GRID = re.compile(r"(?P<stem>.{30,}?)(?: \[(?P<inner>.+)\]|(?: [-–|]|:) (?!Selected Choice)(?P<rest>.+))")


def cells(text: str) -> int:
    """The width of a text, in which a Japanese letter counts twice."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def plain(text: object, width: int) -> str:
    """A figure's label: wrapped, and safe from matplotlib's reading of $…$ as mathematics."""
    lines = []
    for line in str(text).splitlines():
        line = "".join(letter if letter.isprintable() else " " for letter in line)
        letters = width // max(map(cells, line), default=1)
        lines += [line] if cells(line) <= width else textwrap.wrap(line, letters, break_on_hyphens=False)
    return "\n".join(lines).replace("$", r"\$")


def most_lines(labels: Iterable[str]) -> int:
    return max((label.count("\n") + 1 for label in labels), default=1)


class Naming:
    """A `say` for the sentences of `analysis.wording`, which gives HTML.

    A column is called by its label, unless it shares that with another; a row of a grid, without the grid's stem.

    >>> Naming({"sex": "Sex at birth"})(["sex=male", "pay=<5"])
    Markup('<b dir="auto">pay = &lt;5</b> and <b dir="auto">Sex at birth = male</b>')
    >>> say = Naming(columns=[f"How much do you agree with each of these? [{x}]" for x in ("I sleep", "I do not eat")])
    >>> say.text("How much do you agree with each of these? [I do not eat]=fully"), say.stems()
    ('I do not eat = fully', ['Under “How much do you agree with each of these?”: I do not eat.'])
    """

    def __init__(self, labels: Mapping[str, str] | None = None, columns: Iterable[str] = ()) -> None:
        self.labels = {name: text for name, text in (labels or {}).items() if text and text != name}
        names = dict.fromkeys([*columns, *self.labels])
        uses = Counter([*names, *self.labels.values()])
        self._called = {name: name for name in names} | {x: text for x, text in self.labels.items() if uses[text] == 1}
        self._stems = {name: text for name, text in self.labels.items() if uses[text] > 1}
        rows = {name: found for name, text in self._called.items() if (found := GRID.fullmatch(text))}
        sizes = Counter(row["stem"] for row in rows.values())
        uses.update(row["inner"] or row["rest"] for row in rows.values())
        for name, row in rows.items():
            if sizes[row["stem"]] > 1 and uses[own := row["inner"] or row["rest"]] == 1:
                self._called[name], self._stems[name] = own, row["stem"]
        self._unexplained: dict[str, None] = {}

    @classmethod
    def of(cls, given: Analysis | pd.DataFrame) -> Self:
        """For the columns of an analysis, or for those that a frame of results names."""
        if not isinstance(given, pd.DataFrame):
            labels, origins = given.reading.labels, given.question.origins.items()
            options = {
                x: labels[of] + x.removeprefix(of) for x, of in origins if of in labels and x.startswith(f"{of}:")
            }
            return cls(labels | options, [*given.reading.table.columns, *given.question.origins])
        names = given.filter(["exposure", "column", "outcome"]).stack().dropna()
        sides = given.filter(["antecedents", "consequents", "probe"]).stack().dropna()
        return cls(columns=(spaced(str(item)).partition(" = ")[0] for item in {*names}.union(*sides)))

    def _column(self, item: str) -> str | None:
        """The column of a name, of a condition, or of one option of a multi-select column."""
        ends = [len(item), *(place for place in reversed(range(len(item))) if item[place] in "=:")]
        return next((item[:end] for end in ends if item[:end] in self._called), None)

    def text(self, item: str) -> str:
        """One name or condition, as plain text."""
        column = self._column(item)
        if column is None:
            return spaced(item)
        self._unexplained[column] = None
        return self._called[column] + item.removeprefix(column).replace("=", " = ", 1)

    def __call__(self, conditions: Iterable[str]) -> Markup:
        parts = (Markup('<b dir="auto">{}</b>').format(self.text(item)) for item in sorted(map(str, conditions)))
        return Markup(" and ").join(parts)

    def label(self, conditions: Iterable[str], width: int) -> str:
        """Conditions as a figure's label, each on lines of its own."""
        return "\nand ".join(plain(self.text(item), width) for item in sorted(map(str, conditions)))

    def stems(self, conditions: Iterable[str] | None = None) -> list[str]:
        """A sentence for each stem that some conditions lack: by default, those said since it was last asked."""
        under: dict[str, list[str]] = {}
        for name in dict.fromkeys(
            self._unexplained if conditions is None else filter(None, map(self._column, conditions))
        ):
            self._unexplained.pop(name, None)
            if name in self._stems:
                under.setdefault(self._stems[name], []).append(self._called[name])
        return [f"Under “{stem}”: {'; '.join(rows).removesuffix('.')}." for stem, rows in under.items()]

    def key(self, conditions: Iterable[str]) -> dict[str, str]:
        """The whole label or name behind each that does not show it."""
        columns = map(self._column, sorted(map(str, conditions)))
        return {self._called[name]: self.labels.get(name, name) for name in columns if name and name in self._stems}
