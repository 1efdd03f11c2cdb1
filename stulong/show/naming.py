"""Users' names and values inside our sentences: escaped, set apart, and with the file's own labels."""

from collections import Counter
from collections.abc import Iterable, Mapping

from markupsafe import Markup

from stulong.findings.explanation import spaced

LONGEST_LABEL = 50  # letters. A longer one would drown the sentence, and stands in a key below it.


class Naming:
    """A `say` for the sentences of `findings.explanation`, which gives HTML.

    >>> Naming({"sex": "Sex at birth"})(["sex=male", "pay=<5"])
    Markup('<b dir="auto">pay = &lt;5</b> and <b dir="auto">Sex at birth = male</b>')
    """

    def __init__(self, labels: Mapping[str, str] | None = None) -> None:
        self.labels = {name: text for name, text in (labels or {}).items() if text and text != name}
        uses = Counter([*self.labels.values(), *self.labels])
        self._short = {name for name, text in self.labels.items() if len(text) <= LONGEST_LABEL and uses[text] == 1}

    def _column(self, item: str) -> str | None:
        """The labelled column of a name, of a condition, or of one option of a multi-select column."""
        ends = [len(item), *(place for place in reversed(range(len(item))) if item[place] in "=:")]
        return next((item[:end] for end in ends if item[:end] in self.labels), None)

    def text(self, item: str) -> str:
        """One name or condition, as plain text."""
        column = self._column(item)
        if column is None:
            return spaced(item)
        rest = item.removeprefix(column).replace("=", " = ", 1)
        return (self.labels[column] if column in self._short else column) + rest

    def __call__(self, conditions: Iterable[str]) -> Markup:
        parts = (Markup('<b dir="auto">{}</b>').format(self.text(item)) for item in sorted(map(str, conditions)))
        return Markup(" and ").join(parts)

    def key(self, conditions: Iterable[str]) -> dict[str, str]:
        """The labels that did not replace their columns' names."""
        columns = (self._column(item) for item in sorted(map(str, conditions)))
        return {name: self.labels[name] for name in columns if name is not None and name not in self._short}
