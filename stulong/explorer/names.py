"""Columns' names and labels, short enough for a list or a picker."""

from collections.abc import Iterable

from stulong.reading.table import Reading
from stulong.show.labels import fitted
from stulong.show.naming import LONGEST_LABEL, Naming


class BriefNaming(Naming):
    """Calls a column by its label, or else its name. A long one keeps its start and the part that differs."""

    def __init__(self, reading: Reading) -> None:
        self.full = {name: reading.labels.get(name) or name for name in reading.table.columns}
        long = {name: text for name, text in self.full.items() if len(text) > LONGEST_LABEL}
        short = (" ".join(text.replace(r"\$", "$").split()) for text in fitted(long.values(), LONGEST_LABEL - 2, 1))
        super().__init__(self.full | dict(zip(long, short, strict=True)))

    def key(self, conditions: Iterable[str]) -> dict[str, str]:
        """The full text behind each name that does not show it."""
        columns = filter(None, (self._column(item) for item in sorted(map(str, conditions))))
        return {self.text(name): self.full[name] for name in columns if self.text(name) != self.full[name]}
