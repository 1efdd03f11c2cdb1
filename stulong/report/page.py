"""An analysis as one page that needs no other file, and as the summary that Jupyter shows."""

from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from bs4 import BeautifulSoup
from markupsafe import Markup

from stulong import __version__
from stulong.analysis.highlights import by_evidence
from stulong.analysis.question import column_names
from stulong.analysis.wording import explanation_of, headline
from stulong.checks import as_list
from stulong.limits import LEAST_PEOPLE
from stulong.mining.named import names_in, parts_in, parts_of
from stulong.report import cards as risks
from stulong.report.html import TEMPLATES, link_terms, render_page
from stulong.report.labels import Naming
from stulong.report.provenance import Extent, as_flags, bundled_source

if TYPE_CHECKING:
    from stulong.analysis.pipeline import Analysis

MOST_LISTED = 40  # columns of the sample, and decisions. The files under tables/ have them all.
MOST_SEGMENTS = 10

_TEMPLATES = TEMPLATES.overlay(
    undefined=jinja2.StrictUndefined,
    trim_blocks=False,  # a line break between two sentences is their space
)


def _rows(frame: pd.DataFrame | None) -> list[pd.Series]:
    return [] if frame is None else [row for _, row in frame.iterrows()]


def _leading_items(analysis: "Analysis") -> set[str]:
    leading = (analysis.headlines, analysis.leading_rules, analysis.leading_exceptions)
    return names_in(*(part for frame in leading for part in parts_of(frame, parts_in(frame))))


def _sample(analysis: "Analysis") -> dict[str, pd.DataFrame]:
    """The values of the attributes that the page names, and of as many others as there is room for."""
    attributes, items = analysis.question.plain.attributes, _leading_items(analysis)
    named_first = sorted(attributes, key=lambda name: not any(item.startswith(f"{name}=") for item in items))
    shown = analysis.sample[analysis.sample["attribute"].isin(named_first[:MOST_LISTED])]
    return dict(list(shown.groupby("attribute", sort=False)))  # type: ignore[arg-type]


def _decisions(decisions: pd.DataFrame) -> list[dict[str, Any]]:
    """Those that the table of the sample does not show. Columns that were treated alike share a row."""
    is_plain = (decisions["decision"] == "kept") | (
        (decisions["decision"] == "binned") & ~decisions["detail"].str.contains("; ")
    )
    alike = decisions[~is_plain].groupby(["decision", "detail"], sort=False)["column"].agg(list)
    return alike.reset_index().to_dict("records")  # type: ignore[return-value]


def _by_rule(compared: pd.DataFrame | None) -> list[list[pd.Series]]:
    if compared is None:
        return []
    return [_rows(rows) for _, rows in compared.groupby(["antecedents", "consequents"], sort=False)]


def _first_screen(analysis: "Analysis") -> dict[str, Any]:
    table, options, tested = analysis.reading.table, analysis.options, analysis.tested
    say = Naming(analysis.reading.labels, table.columns)
    return {
        "analysis": analysis,
        "options": options,
        "design": analysis.design,
        "extent": Extent.of(analysis),
        "source": bundled_source(table),
        "where": as_list(options.where),
        "adjust": column_names(table, options.adjust),
        "exposures": analysis.question.attributes(options.exposures),
        "subgroups": analysis.question.attributes(options.subgroups),
        "tested": tested.to_dict("index"),
        "headlines": _rows(analysis.headlines),
        "rules": _rows(analysis.leading_rules),
        "least_people": LEAST_PEOPLE,
        "say": say,
        "risks": risks,
        "headline": lambda row: Markup(headline(row, say)),
        "explanation": lambda row: Markup(explanation_of(row, say)),
    }


def summary(analysis: "Analysis") -> str:
    """The report's first screen, with the terms that it uses folded away below it."""
    screen = _TEMPLATES.get_template("summary.html").render(_first_screen(analysis), is_alone=True)
    terms = link_terms(BeautifulSoup(screen, "html.parser"))
    return risks.styled(screen, _TEMPLATES.get_template("terms.html").render(terms=terms))


def page(analysis: "Analysis") -> str:
    """The whole report. It links to no other file."""
    segments = analysis.segments
    return render_page(
        _TEMPLATES.get_template("report.html"),
        **_first_screen(analysis),
        is_alone=False,
        title=f"Findings in {analysis.name or 'your table'}",
        by_rule=_by_rule(analysis.rules_by_group),
        segments=None if segments is None else _rows(by_evidence(segments).head(MOST_SEGMENTS)),
        exceptions=_rows(analysis.leading_exceptions),
        sample=_sample(analysis),
        decisions=_decisions(analysis.decisions),
        most_listed=MOST_LISTED,
        flags=as_flags(analysis.options),
        version=__version__,
    )
