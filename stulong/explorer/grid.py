"""A list of findings whose headings sort and whose rows select."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import pandas as pd
import traitlets
from markupsafe import Markup

from stulong.analysis.wording import headline
from stulong.explorer.listing import Order
from stulong.mining.named import parts_in
from stulong.report.html import GLOSSARY
from stulong.report.labels import Naming
from stulong.report.tables import notation, present

PAGE = 100  # rows sent to the browser at a time; sorting and searching cover all of them
_OF_INTERACTIONS = {"known_z": "Rows in the subgroup", "change": "Ratio of ORs", "q": "q"}
COLUMNS = {  # after the finding itself
    "headlines": _OF_INTERACTIONS,
    "interactions": _OF_INTERACTIONS,
    "rules": {"support": "Sup", "confidence": "Conf", "known_a": "of rows", "lift": "Lift", "q": "q"},
    "exceptions": {"im": "IM", "du": "DU", "q": "q", "kind": "Kind"},
}
MEANINGS = {name: term.meaning for name, term in GLOSSARY.items()} | {
    "known_z": "The rows in the subgroup whose answers are known.",
    "known_a": "The rows that meet the antecedent, and whose answers are known.",
    "change": "The rule's odds ratio in the subgroup, divided by that elsewhere. 1 means no change.",
}


def identity(row: pd.Series) -> str:
    """A finding's conditions, which stay the same from one search to the next."""
    return json.dumps({part: sorted(row[part]) for part in parts_in(row.to_frame().T)})


def identified(findings: pd.DataFrame, key: str) -> pd.DataFrame:
    """The finding with an identity, if it is there."""
    sides = json.loads(key)
    if tuple(sides) != parts_in(findings):
        return findings.iloc[:0]
    for part, conditions in sides.items():
        findings = findings[findings[part].isin([frozenset(conditions)])]
    return findings.head(1)


def _worded(rows: pd.DataFrame, say: Naming) -> list[str]:
    """Each finding as HTML, with what speaks against it."""
    texts = [headline(row, say) for _, row in rows.iterrows()] if "change" in rows else notation(rows, say)
    for place, row in enumerate(rows.filter(["explained_by", "by_construction", "significant"]).to_dict("records")):
        if pd.notna(row.get("explained_by")):
            texts[place] += f" <em>explained by {say([row['explained_by']])}</em>"
        if row.get("by_construction"):
            texts[place] += " <em>true by construction</em>"
        if not row["significant"]:
            texts[place] += " <em>could be chance</em>"
    return texts


class Grid(anywidget.AnyWidget):
    """The browser sends {"select": identity}, {"sort": column} or {"more": true}."""

    _esm = Path(__file__).with_name("grid.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("explorer.css").read_text(encoding="utf-8")
    content: Any = traitlets.Dict().tag(sync=True)
    marked = traitlets.Unicode().tag(sync=True)

    def __init__(self, receive: Callable[[dict[str, Any]], None]) -> None:
        super().__init__()
        self.receive = receive
        self.on_msg(lambda _, message, __: receive(message))

    def show(self, findings: pd.DataFrame, view: str, order: Order | None, say: Naming, most: int = PAGE) -> None:
        rows, columns = findings.head(most), COLUMNS[view]
        figures = present(rows[list(columns)], list(columns), most=None).text.map(Markup.escape).to_numpy().tolist()
        cells = zip(rows.iterrows(), _worded(rows, say), figures, strict=True)
        self.content = {
            "title": view[:-1].capitalize(),
            "columns": [[name, heading, MEANINGS[name]] for name, heading in columns.items()],
            "rows": [[identity(row), text, *map(str, own)] for (_, row), text, own in cells],
            "order": order and list(order),
            "left": len(findings) - len(rows),
        }
