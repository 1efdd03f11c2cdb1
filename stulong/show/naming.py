"""Users' names and values inside our sentences: escaped, set apart, short, and with the file's own labels."""

from collections import Counter
from collections.abc import Iterable, Mapping

from markupsafe import Markup

from stulong.findings.explanation import spaced
from stulong.show.labels import shortened, words_of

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
