"""The explorer's text and pictures, as HTML. The words are in panels.html."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from stulong.analysis.wording import explain, explanation_of, headline
from stulong.explorer.listing import Listing
from stulong.explorer.selection import Selection
from stulong.mining.named import parts_in
from stulong.report import cards as risks
from stulong.report.html import TEMPLATES
from stulong.report.labels import Naming
from stulong.report.tables import present

MOST_CHANGES = 5  # of one rule
MOST_EXCEPTIONS = 30
_MACROS: Any = TEMPLATES.from_string(Path(__file__).with_name("panels.html").read_text(encoding="utf-8")).module


def _table(frame: pd.DataFrame, headings: dict[str, str], most: int | None = None) -> Markup:
    shown = frame.filter(list(headings)).rename(columns={name: text for name, text in headings.items() if text})
    return Markup(present(shown, list(shown), most=most)._repr_html_()) if len(frame) else Markup()


def about(listing: Listing, sources: list[str], say: Naming) -> str:
    """The source, the sample, the filters and the preparing decisions."""
    analysis = listing.analysis
    items, design = analysis.question.plain, analysis.design
    roles = {role: name for role, name in design.roles.items() if role != "subpopulation"}
    sizes = {"rows": int(items.unweighted.n), "columns": len(items.attributes), "df": items.df}
    filters = {
        name.replace("_", " "): value if isinstance(value, str | int | float) else ", ".join(map(str, value))
        for name, value in analysis.options.changed.items()
        if value is not None and name not in {"labels", *roles}
    }
    decisions = Markup(present(analysis.decisions, most=None)._repr_html_())
    return risks.styled(_MACROS.about(sources, sizes, roles, design.is_survey, filters, decisions, say))


def summary(listing: Listing, listed: pd.DataFrame) -> str:
    """How much the open view lists, and what its rows are."""
    found = listing.found(listing.view)
    keeps_all = (listing.paper if listing.view == "exceptions" else listing.analysis).options.keep_all
    counts = {"listed": len(listed), "found": len(found), "significant": int(listed["significant"].sum())}
    return _MACROS.summary(listing.view, counts, listing.words, keeps_all)


def _dots(subgroups: pd.DataFrame, marked: Any, say: Naming) -> dict[str, Any]:
    """Each subgroup's risk with the antecedent and without it. The marked one is drawn last."""
    dots = []
    for row in subgroups.to_dict("records"):
        exposed, unexposed = risks.four_risks(row)["inside"]
        size = 2 + 7 * np.sqrt(row["known_z"] / row["known"])
        name, is_marked = say(row["probe"]).striptags(), row["probe"] in marked
        dots.append({"name": name, "with": exposed, "without": unexposed, "size": size, "is_marked": is_marked})
    highest = max((dot[side].share for dot in dots for side in ("with", "without")), default=1)
    axis = next((end for end in risks.AXES if end >= highest), 1.0)
    return {"dots": sorted(dots, key=lambda dot: dot["is_marked"]), "axis": axis}


def _cards(selection: Selection, changes: pd.DataFrame, say: Naming) -> dict[str, Any]:
    rows = [row for _, row in selection.analysis.check(changes.head(MOST_CHANGES)).iterrows()] if len(changes) else []
    return {"count": len(changes), "cards": [(Markup(headline(row, say)), risks.card(row, say)) for row in rows]}


def detail(selection: Selection, say: Naming) -> str:
    """The finding that was clicked, what explains its rule, and where the rule changes."""
    view, row, rule = selection.listing.view, selection.finding.iloc[0], selection.rule
    shown: dict[str, Any] = {"view": view, "row": row, "by": selection.listing.by, "share": risks.share_text}
    if "change" in row:
        shown["card"] = risks.card(row, say)
    else:
        shown["sentence"] = Markup(explain(row.drop("explained_by", errors="ignore"), say))
        shown["key"] = say.key(item for part in parts_in(selection.row) for item in row[part])
    if view == "exceptions":
        shown["picture"] = risks.picture(row, say)
    if len(rule):
        shown["rule"], shown["explanation"] = rule.iloc[0], Markup(explanation_of(rule.iloc[0], say))
    is_sure = selection.changes["in_whole_search"]
    shown["sure"], shown["leads"] = (_cards(selection, selection.changes[rows], say) for rows in (is_sure, ~is_sure))
    shown["tried"], shown["has_whole_search"] = selection.tried.attrs["candidates"], selection.has_whole_search
    shown |= _dots(selection.subgroups, {row.get("probe")}, say)

    exceptions = selection.exceptions
    exceptions = exceptions.assign(probe=[say(probe).striptags() for probe in exceptions["probe"]])
    inside = {"probe": "Subgroup", "confidence_inside": "", "known_az": "of rows", "confidence_outside": ""}
    shown["exceptions"] = _table(exceptions, inside | {"im": "", "du": ""}, MOST_EXCEPTIONS)
    shown["passing"] = len(exceptions)
    measures = {"group": "", "n": "Rows", "support": "", "confidence": "", "known_a": "of rows", "lift": ""}
    shown["groups"] = _table(selection.by_group, measures)
    return risks.styled(_MACROS.detail(shown, say))


def code(text: str) -> str:
    return _MACROS.code(text)


def status(text: str) -> str:
    """A message in place of the summary, while the screen is out of date."""
    return _MACROS.status(text)
