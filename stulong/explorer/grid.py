"""A sortable table widget with one selected row."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anywidget
import pandas as pd
import traitlets

from stulong.show.tables import present

MOST_ROWS = 100  # sent to the browser; sorting and searching cover all of them


class Grid(anywidget.AnyWidget):
    """Shows some columns of a frame, the first of which is text, and reports the index of a row that is clicked."""

    _esm = Path(__file__).with_name("grid.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("grid.css").read_text(encoding="utf-8")
    content: Any = traitlets.Dict().tag(sync=True)
    marked = traitlets.Int(-1).tag(sync=True)

    def __init__(self, columns: Sequence[str], on_select: Callable[[int], None]) -> None:
        super().__init__()
        self.columns, self.on_select = list(columns), on_select
        self.frame = self.visible = pd.DataFrame(columns=self.columns)
        self.sorted: int | None = None
        self.descending = False
        self.selected: int | None = None
        self.on_msg(lambda _, message, __: self.receive(message))

    def receive(self, message: dict[str, int]) -> None:
        """Act on a click: on a heading, {"sort": column}; on a row, {"select": place}."""
        if "sort" in message:
            column = message["sort"]
            self.descending = (
                not self.descending if column == self.sorted else column > 0 and self.columns[column] != "q"
            )
            self.sorted = column
            self.show(self.frame)
        elif 0 <= message["select"] < len(self.visible):
            self.on_select(self.visible.index[message["select"]])

    def show(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        if self.sorted is not None:
            frame = frame.sort_values(self.columns[self.sorted], ascending=not self.descending, kind="stable")
        self.visible = frame.head(MOST_ROWS)
        shown = present(self.visible[self.columns], most=None)
        self.content = {
            "headings": list(shown.text),
            "numeric": [heading in shown.numbers for heading in shown.text],
            "rows": shown.text.to_numpy().tolist(),
            "sorted": self.sorted,
            "descending": self.descending,
        }
        self.mark(self.selected)

    def mark(self, index: int | None) -> None:
        """Show a row as selected."""
        self.selected = index
        self.marked = int(self.visible.index.get_indexer([index])[0]) if index is not None else -1
