"""The explorer's text and pictures, as HTML. The words are in panels.html."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from stulong.analysis import wording
from stulong.analysis.pipeline import Analysis
from stulong.explorer.elements import beside
from stulong.explorer.listing import keywords
from stulong.explorer.selection import Selection
from stulong.report import cards, page
from stulong.report.exhibits import Exhibits
from stulong.report.html import TEMPLATES
from stulong.report.labels import Naming
from stulong.report.provenance import Extent, bundled_source
from stulong.report.tables import present

MOST_EXCEPTIONS = 30  # of one rule
MACROS: Any = TEMPLATES.from_string(beside("panels.html"), {"cards": cards, "words": wording}).module


def _table(frame: pd.DataFrame, headings: dict[str, str], most: int | None = None) -> Markup:
    shown = frame.filter(list(headings)).rename(columns={name: text for name, text in headings.items() if text})
    return Markup(present(shown, list(shown), most=most)._repr_html_()) if len(frame) else Markup()


def about(analysis: Analysis, note: str | None) -> str:
    """The source, the sample, the options and the preparing decisions."""
    table = analysis.reading.table
    said = "Source: {}. {}".format(*found) if (found := bundled_source(table)) else table.attrs.get("source")
    sources = filter(None, [analysis.name and f"Source: {analysis.name}.", said, note])
    options = [text for text in keywords(analysis.options) if not text.startswith("labels=")]
    decisions = _table(analysis.decisions, dict.fromkeys(analysis.decisions.columns, ""))
    return cards.styled(
        MACROS.about(sources, Extent.of(analysis), analysis.design, options, decisions, Naming.of(analysis))
    )


def subgroup_table(analysis: Analysis) -> pd.DataFrame:
    """Each effect that has subgroups. A level keeps its column's name, or a spreadsheet would make 5-9 a date."""
    effects, say = analysis.effects, Naming.of(analysis)
    places = effects.groupby(["exposure", "level", "measure"], sort=False)
    effects = effects.assign(place=places.ngroup())[places["column"].transform("count") > 0]
    effects = effects.sort_values("place", kind="stable")

    def named(column: str, level: str) -> list[str]:
        return [say.text(item) for item in (effects[column] + "=" + effects[level]).fillna("Overall")]

    names = {"level": named("exposure", "level"), "reference": named("exposure", "reference")}
    counts = [f"{count}{arm}" for arm in ("", "_reference") for count in ("events", "mean", "n")]
    figures = effects.filter(["measure", "estimate", "low", "high", "p_interaction", *counts])
    table = pd.DataFrame(names | {"subgroup": named("column", "subgroup")}, effects.index)
    return table.assign(estimated=np.where(effects["crude"].notna(), "adjusted", "crude")).join(figures)


def as_text(table: pd.DataFrame) -> str:
    """Tab-separated text. A name that a spreadsheet could run as a formula gets an apostrophe in front."""
    safe = table.replace({r"\s+": " ", r"""^(?=\s*[=+\-@"＝＋－＠])""": "'"}, regex=True)
    return safe.to_csv(sep="\t", index=False, float_format="%.6g", lineterminator="\n") if len(table) else ""


def answer(analysis: Analysis) -> str:
    """The report's first screen and its figures, and the table of subgroups."""
    return page.summary(analysis) + cards.styled(MACROS.in_subgroups(Exhibits(analysis), subgroup_table(analysis)))


def _dots(subgroups: pd.DataFrame, marked: Any, say: Naming) -> dict[str, Any]:
    """Each subgroup's risk with the antecedent and without it. The marked one is drawn last."""
    dots = []
    for row in subgroups.to_dict("records"):
        exposed, unexposed = cards.four_risks(row)["inside"]
        size = 2 + 7 * np.sqrt(row["known_z"] / row["known"])
        name, is_marked = say(row["probe"]).striptags(), row["probe"] in marked
        dots.append({"name": name, "with": exposed, "without": unexposed, "size": size, "is_marked": is_marked})
    highest = max((dot[side].share for dot in dots for side in ("with", "without")), default=1)
    axis = next((end for end in cards.AXES if end >= highest), 1.0)
    return {"dots": sorted(dots, key=lambda dot: dot["is_marked"]), "axis": axis}


def detail(selection: Selection) -> str:
    """The finding that was clicked, what explains its rule, and where the rule changes."""
    if selection.row.empty:
        return ""
    say, is_interaction = Naming.of(selection.analysis), "change" in selection.row and "form" not in selection.row
    row = (selection.analysis.check(selection.row) if is_interaction else selection.row).iloc[0]
    if not selection.has_rule:
        return cards.styled(cards.card(row, say))
    shown = _dots(selection.subgroups, {row.get("probe")}, say)
    exceptions = selection.exceptions.assign(probe=[say(probe).striptags() for probe in selection.exceptions["probe"]])
    inside = {"probe": "Subgroup", "confidence_inside": "", "known_az": "of rows", "confidence_outside": ""}
    shown["exceptions"] = _table(exceptions, inside | {"im": "", "du": ""}, MOST_EXCEPTIONS)
    measures = {"group": "", "n": "Rows", "support": "", "confidence": "", "known_a": "of rows", "lift": ""}
    shown["groups"] = _table(selection.by_group, measures | {"odds_ratio": ""})
    return cards.styled(MACROS.detail(selection, row, shown, say))
