"""Users' text as labels of a figure: wrapped, and shortened so that labels which differ still do."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from unicodedata import east_asian_width

from markupsafe import Markup

from stulong.analysis.wording import spaced

WORD = re.compile(r"[^\s\u2e80-\uffff]{1,20}\s*|\S\s*")  # in a script without spaces, each letter is a word


def cells(text: str) -> int:
    """The width of a text, in which a Japanese letter counts twice."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def _wrapped(text: str, width: int) -> list[str]:
    widest_letter = max(map(cells, text), default=1)
    return [text] if cells(text) <= width else textwrap.wrap(text, width // widest_letter, break_on_hyphens=False)


def _with_gaps(words: list[str], kept: set[int]) -> str:
    return re.sub("(… )+", "… ", "".join(word if k in kept else "… " for k, word in enumerate(words))).strip()


def _parting(words: list[str], other: list[str]) -> int:
    """The place of the first word that the other text does not share, or else of the last word."""
    return next((k for k, word in enumerate(words) if other[k : k + 1] != [word]), len(words) - 1)


def words_of(text: object) -> list[str]:
    """The words of a text, each with the space after it."""
    printable = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return WORD.findall(" ".join(printable.split()))


def shortened(words: list[str], others: Iterable[list[str]], width: int, lines: int) -> str:
    """As many words as fit. A value comes first, then the words around where other texts part, then the start."""
    if len(_wrapped(whole := "".join(words), width)) <= lines:
        return whole
    value = words.index("= ") if "= " in words else len(words) - 1
    kept = {value, min(value + 1, len(words) - 1), *(_parting(words, other) for other in others)}
    anchors = list(kept)

    def distance(place: int) -> float:
        if place > value:
            return (place - value) / 2
        return min(2 * place + 1, *(place - at if place >= at else 3 * (at - place) for at in anchors))

    for place in sorted(range(len(words)), key=distance):
        if len(_wrapped(_with_gaps(words, kept | {place}), width)) > lines:
            break
        kept.add(place)
    return _with_gaps(words, kept)


def fitted(texts: Iterable[object], width: int, lines: int) -> list[str]:
    """Texts that stand in one figure, each wrapped, and safe from matplotlib's reading of $…$ as mathematics.

    >>> fitted([f"How often in the last year did you {act} with your friends?" for act in ("swim", "sing")], 30, 1)
    ['How … swim with your friends?', 'How … sing with your friends?']
    """
    words = [words_of(text) for text in texts]
    wrapped = ("\n".join(_wrapped(shortened(own, words, width, lines), width)) for own in words)
    return [label.replace("$", r"\$") for label in wrapped]


def plain(text: object, width: int = 46, lines: int = 3) -> str:
    """One text as a label."""
    return fitted([text], width, lines)[0]


def condition_labels(sides: Iterable[Collection[str]], width: int, lines: int = 2) -> list[str]:
    """The sets of conditions that stand in one figure. Each condition has up to `lines` lines of its own."""
    ordered = [sorted(map(str, side)) for side in sides]
    items = sorted({item for side in ordered for item in side})
    label_of = dict(zip(items, fitted(map(spaced, items), width, lines), strict=True))
    return ["\nand ".join(label_of[item] for item in side) for side in ordered]


def most_lines(labels: Iterable[str]) -> int:
    return max((label.count("\n") + 1 for label in labels), default=1)


LONGEST_LABEL = 50  # letters. A longer one would drown the sentence.


class Naming:
    """A `say` for the sentences of `findings.explanation`, which gives HTML.

    A column is called by its label, unless it shares that with another. A long one keeps the part that differs.

    >>> Naming({"sex": "Sex at birth"})(["sex=male", "pay=<5"])
    Markup('<b dir="auto">pay = &lt;5</b> and <b dir="auto">Sex at birth = male</b>')
    """

    def __init__(self, labels: Mapping[str, str] | None = None, columns: Iterable[str] = ()) -> None:
        self.labels = {name: text for name, text in (labels or {}).items() if text and text != name}
        names = dict.fromkeys([*columns, *self.labels])
        uses = Counter([*names, *self.labels.values()])
        self._called = {name: name for name in names} | {x: text for x, text in self.labels.items() if uses[text] == 1}
        self._long = {name: words_of(text) for name, text in self._called.items() if len(text) > LONGEST_LABEL}
        self._short: dict[str, str] = {}

    def _name(self, column: str) -> str:
        """Shortened on first use, since that compares it with every other long one."""
        if column in self._long and column not in self._short:
            self._short[column] = shortened(self._long[column], self._long.values(), LONGEST_LABEL, 1)
        return self._short.get(column, self._called[column])

    def _column(self, item: str) -> str | None:
        """The column of a name, of a condition, or of one option of a multi-select column."""
        ends = [len(item), *(place for place in reversed(range(len(item))) if item[place] in "=:")]
        return next((item[:end] for end in ends if item[:end] in self._called), None)

    def text(self, item: str) -> str:
        """One name or condition, as plain text."""
        column = self._column(item)
        if column is None:
            return spaced(item)
        return self._name(column) + item.removeprefix(column).replace("=", " = ", 1)

    def __call__(self, conditions: Iterable[str]) -> Markup:
        parts = (Markup('<b dir="auto">{}</b>').format(self.text(item)) for item in sorted(map(str, conditions)))
        return Markup(" and ").join(parts)

    def key(self, conditions: Iterable[str]) -> dict[str, str]:
        """The whole label or name behind each that does not show it."""
        columns = filter(None, (self._column(item) for item in sorted(map(str, conditions))))
        whole = {self._name(name): self.labels.get(name, name) for name in columns}
        return {shown: text for shown, text in whole.items() if shown != text}
