"""The widgets that have a script of their own: a list of findings, a picker of names, and a button that copies."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import pandas as pd
import traitlets
from markupsafe import Markup

from stulong.analysis.highlights import RANKED_LOWER
from stulong.analysis.wording import has, headline
from stulong.explorer.listing import Order
from stulong.mining.named import parts_in
from stulong.report.html import GLOSSARY
from stulong.report.labels import Naming
from stulong.report.tables import notation, present

FIGURES = {  # by the column that marks a kind of finding
    "form": {"change": "Change", "p": "p"},
    "change": {"known_z": "Rows in the subgroup", "change": "Change", "q": "q"},
    "probe": {"im": "IM", "du": "DU", "q": "q", "kind": "Kind"},
    "lift": {"support": "Sup", "confidence": "Conf", "known_a": "of rows", "lift": "Lift", "q": "q"},
}
MEANINGS = {name: term.meaning for name, term in GLOSSARY.items()} | {
    "known_z": "The rows in the subgroup whose answers are known.",
    "known_a": "The rows that meet the antecedent, and whose answers are known.",
    "change": "The odds or hazard ratio in the subgroup over that elsewhere; for a mean, their difference.",
    "p": "It allows for the whole search.",
}


def beside(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def identities(findings: pd.DataFrame) -> list[str]:
    """Each finding's conditions, which stay the same from one search to the next."""
    return [json.dumps(list(map(sorted, sides))) for sides in findings[list(parts_in(findings))].to_numpy()]


def identified(findings: pd.DataFrame, key: str) -> pd.DataFrame:
    """The finding with an identity, if it is there."""
    sides, parts = json.loads(key or "[]"), parts_in(findings)
    for part, conditions in zip(parts, sides, strict=False):
        findings = findings[findings[part].isin([frozenset(conditions)])]
    return findings.head(int(len(sides) == len(parts)))


def _tagged(text: str, row: pd.Series, say: Naming) -> str:
    """A finding as HTML, with what speaks against it."""
    if has(row, "explained_by"):
        text += f" <em>explained by {say([row['explained_by']])}</em>"
    elif has(row, "reason") and row["reason"] != RANKED_LOWER:
        text += f" <em>{Markup.escape(row['reason'])}</em>"
    return text if row["significant"] else f"{text} <em>could be chance</em>"


class Grid(anywidget.AnyWidget):
    """The browser sends {"select": identity}, {"sort": column} or {"more": true}."""

    _esm, _css = beside("grid.js"), beside("explorer.css")
    content: Any = traitlets.Dict().tag(sync=True)
    marked = traitlets.Unicode().tag(sync=True)

    def __init__(self, receive: Callable[[dict[str, Any]], None]) -> None:
        super().__init__()
        self.receive = receive
        self.on_msg(lambda _, message, __: receive(message))

    def show(self, rows: pd.DataFrame, left: int, view: str, order: Order | None, say: Naming) -> None:
        columns, each = next(own for mark, own in FIGURES.items() if mark in rows), [row for _, row in rows.iterrows()]
        texts = [headline(row, say) for row in each] if "change" in rows else notation(rows, say)
        figures = present(rows[list(columns)], list(columns), most=None).text.to_numpy()
        cells = zip(identities(rows), texts, each, figures, strict=True)
        self.content = {
            "title": view[:-1].capitalize(),
            "columns": [[name, heading, MEANINGS[name]] for name, heading in columns.items()],
            "rows": [[key, _tagged(text, row, say), *map(Markup.escape, own)] for key, text, row, own in cells],
            "order": order and list(order),
            "left": left,
        }


class Picker(anywidget.AnyWidget):
    """A box that narrows a long list as one types. `value` is one name or None or, with `several`, a list of names."""

    _esm = beside("picker.js")
    description = traitlets.Unicode().tag(sync=True)
    about = traitlets.Unicode().tag(sync=True)
    placeholder = traitlets.Unicode().tag(sync=True)
    several = traitlets.Bool(False).tag(sync=True)
    word = traitlets.Unicode().tag(sync=True)  # a choice such as "all", which stands alone
    choices: Any = traitlets.List().tag(sync=True)  # each name, what it is called on the screen, and any longer label
    value: Any = traitlets.Any(None).tag(sync=True)


class Copier(anywidget.AnyWidget):
    """A button that puts `text` on the clipboard. Without any, it is hidden."""

    _esm = beside("copier.js")
    text = traitlets.Unicode().tag(sync=True)
