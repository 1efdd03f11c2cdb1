"""An analysis as one page that needs no other file, and as the summary that Jupyter shows."""

from typing import Any

import jinja2
import pandas as pd
from bs4 import BeautifulSoup
from markupsafe import Markup

from stulong import __version__
from stulong.analysis import wording
from stulong.analysis.highlights import attributes_of
from stulong.analysis.pipeline import Analysis
from stulong.core.search import EXCEPTION
from stulong.models.fit import records_of
from stulong.options import as_list
from stulong.report import cards
from stulong.report.exhibits import Exhibits
from stulong.report.html import TEMPLATES, link_terms, render_page
from stulong.report.labels import Naming
from stulong.report.provenance import Extent, as_flags, bundled_source
from stulong.thresholds import LEAST_PEOPLE, MOST_HELD

MOST_LISTED = 40  # columns of the sample, and decisions. The files under tables/ have them all.
MOST_TOLD = 10  # exposures, and findings that do not lead
ROLES = ["count", "weight", "strata", "cluster", "person"]
ON_THE_FIRST_SCREEN = [*ROLES, "rows left out", "rows held out"]


def _rows(frame: pd.DataFrame | None) -> list[pd.Series]:
    return [] if frame is None else [row for _, row in frame.iterrows()]


def _grouped(frame: pd.DataFrame | None, *by: str) -> list[pd.DataFrame]:
    return [] if frame is None else [rows for _, rows in frame.groupby(list(by), sort=False, dropna=False)]


_TEMPLATES = TEMPLATES.overlay(
    undefined=jinja2.StrictUndefined,
    trim_blocks=False,  # a line break between two sentences is their space
)
_TEMPLATES.filters = TEMPLATES.filters | {"rows": _rows, "grouped": _grouped}


def _columns_shown(analysis: Analysis) -> list[str]:
    """The attributes that the page names, and as many others as there is room for."""
    asked = analysis.question
    named = {*asked.outcomes, *asked.adjusters, *asked.attributes(analysis.options.group)}
    if analysis.answer:
        named.update(analysis.answer.listed[:MOST_TOLD])
    for findings in (analysis.headlines, analysis.leading_rules, analysis.leading_exceptions):
        named.update(*findings.filter(EXCEPTION).stack())

    def is_named(attribute: str) -> bool:
        return attribute in named or any(item.startswith(f"{attribute}=") for item in named)

    return sorted(asked.plain.attributes, key=is_named, reverse=True)[:MOST_LISTED]


def _effects_told(analysis: Analysis) -> pd.DataFrame:
    """The whole sample's effects of the exposures that were named, or else of those with the most evidence."""
    whole = analysis.effects[analysis.effects["column"].isna()]
    return whole[whole["exposure"].isin(whole["exposure"].unique()[:MOST_TOLD])]


def _of_the_model(analysis: Analysis) -> dict[str, Any]:
    if (answer := analysis.answer) is None:
        return {"answer": None, "adjust": list(analysis.question.adjusters)}
    model, effects, groups = answer.model, analysis.effects, analysis.question.attributes(analysis.options.group)
    tests = effects[effects["column"].isin(groups) & (effects["measure"] == model.outcome.measures[0])]
    return {
        "answer": answer,
        "adjust": list(model.adjusters.known_by_column),
        "measures": model.outcome.measures,
        "effects": _effects_told(analysis),
        "rows_fitted": records_of(model.sample, len(model.known)) @ model.known,
        "costliest": answer.costliest(model) if model.is_adjusted else None,
        "modifiers": analysis.modifiers,
        "groups": groups,
        "group_tests": tests.dropna(subset="p_interaction").drop_duplicates(["exposure", "level", "column"]),
    }


def _first_screen(analysis: Analysis) -> dict[str, Any]:
    options, asked, links, decisions = analysis.options, analysis.question, analysis.links, analysis.decisions
    say = Naming.of(analysis)
    shares = {key: _rows(rows) for key, rows in analysis.link_shares.groupby(["exposure", "event"])}
    return _of_the_model(analysis) | {
        "analysis": analysis,
        "asked": asked,
        "options": options,
        "design": analysis.design,
        "extent": Extent.of(analysis),
        "source": bundled_source(analysis.reading.table),
        "where": as_list(options.where),
        "exposures": asked.attributes(options.exposures),
        "subgroups": asked.attributes(options.subgroups),
        "guesses": decisions[decisions["decision"].isin(ON_THE_FIRST_SCREEN)],
        "later": decisions[decisions["decision"] == "later"],
        "tested": analysis.tested.to_dict("index"),
        "headlines": _rows(analysis.headlines),
        "links": [(row, shares[row["exposure"], row["event"]]) for row in _rows(links[links["reason"].isna()])],
        "least_people": LEAST_PEOPLE,
        "most_held": None if options.keep_all else MOST_HELD,
        "roles": ROLES,
        "say": say,
        "cards": cards,
        "words": wording,
        "has": wording.has,
        "told": lambda sentence, row: Markup(sentence(row, say)),
    }


def _not_leading(analysis: Analysis) -> pd.DataFrame:
    """The significant changes that are no headline, each with its reason."""
    found, modifiers = analysis.interactions, analysis.modifiers
    if analysis.modification is None:
        return found[found["reason"].notna()]
    significant = modifiers[modifiers["significant"]]
    behind = significant["reason"].dropna()
    described = analysis.modification.described(behind.index[:MOST_TOLD]).assign(reason=behind)
    confirmed = [set(pair) for pair in significant[["exposure", "column"]].to_numpy()]
    sets = attributes_of(analysis.question.variables, found)
    unconfirmed = found.loc[[{names[0], names[2]} not in confirmed for names in sets]]
    why = "counts show it, but the model's search for modifiers does not"
    return pd.concat([described, unconfirmed.assign(reason=why)], ignore_index=True)


def summary(analysis: Analysis) -> str:
    """The report's first screen, with the terms that it uses folded away below it."""
    screen = _TEMPLATES.get_template("summary.html").render(_first_screen(analysis), is_alone=True)
    terms = link_terms(BeautifulSoup(screen, "html.parser"))
    return cards.styled(screen, _TEMPLATES.get_template("terms.html").render(terms=terms))


def plain_summary(analysis: Analysis) -> str:
    """The same in a few lines of text."""
    lines = [f"Source: {found[0]}."] if (found := bundled_source(analysis.reading.table)) else []
    if analysis.answer:
        told = _effects_told(analysis).drop_duplicates(["exposure", "level"])
        if not analysis.answer.is_asked:  # the surest level of each of the first three
            told = told.sort_values("p", kind="stable").drop_duplicates("exposure").sort_index().head(3)
        lines += map(wording.explain, _rows(told))
    if not analysis.question.timing.time:
        counts = (f"{count:,} {name}" for name, count in analysis.tested["significant"].items())
        lines.append(f"Significant: {', '.join(counts)}.")
    lines += [f"{wording.headline(row)} {wording.explain(row)}" for row in _rows(analysis.headlines)]
    if analysis.headlines.empty:
        some_change = len(analysis.interactions) or analysis.modifiers["significant"].any()
        lines.append("No change in a subgroup leads." if some_change else "No link clearly changes in a subgroup.")
    return "\n".join(lines)


def page(analysis: Analysis, exhibits: Exhibits | None = None) -> str:
    """The whole report. It links to no other file."""
    shown, balance, decisions = _columns_shown(analysis), analysis.balance, analysis.decisions
    kind, detail = decisions["decision"], decisions["detail"]
    is_in_the_sample = (kind == "kept") | ((kind == "binned") & ~detail.str.contains("; "))
    return render_page(
        _TEMPLATES.get_template("report.html"),
        **_first_screen(analysis),
        is_alone=False,
        title=f"Findings in {analysis.name or 'your table'}",
        exhibits=exhibits or Exhibits(analysis),
        balance=None if balance is None else balance[balance["column"].isin(shown)],
        not_leading=_not_leading(analysis),
        sample=analysis.sample[analysis.sample["attribute"].isin(shown)],
        with_rare_answers=decisions.loc[(kind == "made missing") & detail.str.contains("count as missing"), "column"],
        decisions=decisions[~is_in_the_sample],
        most_listed=MOST_LISTED,
        most_told=MOST_TOLD,
        flags=as_flags(analysis.options),
        version=__version__,
    )
