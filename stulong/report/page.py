"""An analysis as one page that needs no other file, and as the summary that Jupyter shows."""

from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from bs4 import BeautifulSoup
from markupsafe import Markup

from stulong import __version__
from stulong.analysis import wording
from stulong.analysis.highlights import attributes_of
from stulong.analysis.screening import MOST_HELD
from stulong.checks import as_list
from stulong.limits import LEAST_PEOPLE
from stulong.models.fit import records_of
from stulong.report import cards
from stulong.report.html import TEMPLATES, link_terms, render_page
from stulong.report.labels import Naming
from stulong.report.provenance import Extent, as_flags, bundled_source

if TYPE_CHECKING:
    from stulong.analysis.pipeline import Analysis

MOST_LISTED = 40  # columns of the sample, and decisions. The files under tables/ have them all.
MOST_TOLD = 10  # exposures, and findings that do not lead
ON_THE_FIRST_SCREEN = ["count", "weight", "strata", "cluster", "person", "rows left out", "rows held out"]

_TEMPLATES = TEMPLATES.overlay(
    undefined=jinja2.StrictUndefined,
    trim_blocks=False,  # a line break between two sentences is their space
)


def _rows(frame: pd.DataFrame | None) -> list[pd.Series]:
    return [] if frame is None else [row for _, row in frame.iterrows()]


def _grouped(frame: pd.DataFrame | None, *by: str) -> list[list[pd.Series]]:
    return [] if frame is None else [_rows(rows) for _, rows in frame.groupby(list(by), sort=False, dropna=False)]


def _columns_shown(analysis: "Analysis") -> list[str]:
    """The attributes that the page names, and as many others as there is room for."""
    asked, named = analysis.question, {*analysis.question.outcomes}
    for frame in (analysis.headlines.filter(["antecedents", "consequents"]), analysis.leading_rules):
        named |= {
            name for row in frame.filter(["antecedents", "consequents"]).to_numpy() for side in row for name in side
        }
    named |= {name for names in attributes_of(asked.variables, analysis.leading_exceptions) for name in names}
    named |= {item for side in analysis.headlines["probe"] for item in side}
    named |= set(analysis.answer.listed[:MOST_TOLD] if analysis.answer else [])
    first = sorted(asked.plain.attributes, key=lambda x: not any(y == x or y.startswith(f"{x}=") for y in named))
    return first[:MOST_LISTED]


def _decisions(decisions: pd.DataFrame) -> list[dict[str, Any]]:
    """Those that the table of the sample does not show. Columns that were treated alike share a row."""
    is_plain = (decisions["decision"] == "kept") | (
        (decisions["decision"] == "binned") & ~decisions["detail"].str.contains("; ")
    )
    alike = decisions[~is_plain].groupby(["decision", "detail"], sort=False)["column"].agg(list)
    return alike.reset_index().to_dict("records")  # type: ignore[return-value]


def _effects_told(analysis: "Analysis") -> pd.DataFrame:
    """The whole sample's effects of the exposures that were named, or else of those with the most evidence."""
    whole = analysis.effects[analysis.effects["column"].isna()]
    return whole[whole["exposure"].isin(whole["exposure"].unique()[:MOST_TOLD])]


def _of_the_model(analysis: "Analysis") -> dict[str, Any]:
    if (answer := analysis.answer) is None:
        return {"answer": None, "adjust": list(analysis.question.adjusters)}
    model, told = answer.model, _effects_told(analysis)
    return {
        "answer": answer,
        "adjust": list(model.adjusters.known_by_column),
        "measures": model.outcome.measures,
        "effects": [_grouped(rows, "level") for _, rows in told.groupby("exposure", sort=False)],
        "exposures_tried": analysis.effects["exposure"].nunique(),
        "rows_fitted": records_of(model.sample, len(model.known)) @ model.known,
        "costliest": answer.costliest(model) if model.is_adjusted else None,
        "modifiers": analysis.modifiers,
    }


def _first_screen(analysis: "Analysis") -> dict[str, Any]:
    table, options, asked, links = analysis.reading.table, analysis.options, analysis.question, analysis.links
    say, decisions = Naming.of(analysis), analysis.decisions
    shares = {key: _rows(rows) for key, rows in analysis.link_shares.groupby(["exposure", "event"])}
    return _of_the_model(analysis) | {
        "analysis": analysis,
        "asked": asked,
        "options": options,
        "design": analysis.design,
        "extent": Extent.of(analysis),
        "source": bundled_source(table),
        "where": as_list(options.where),
        "exposures": asked.attributes(options.exposures),
        "subgroups": asked.attributes(options.subgroups),
        "guesses": _rows(decisions[decisions["decision"].isin(ON_THE_FIRST_SCREEN)]),
        "later": pd.Series(list(asked.later), list(asked.later.values()), object)
        .groupby(level=0, sort=False)
        .agg(list),
        "tested": analysis.tested.to_dict("index"),
        "headlines": _rows(analysis.headlines),
        "links": [(row, shares[row["exposure"], row["event"]]) for row in _rows(links[links["reason"].isna()])],
        "least_people": LEAST_PEOPLE,
        "most_held": None if options.keep_all else MOST_HELD,
        "say": say,
        "cards": cards,
        "words": wording,
        "has": wording.has,
        "told": lambda sentence, row: Markup(sentence(row, say)),
    }


def _not_leading(analysis: "Analysis") -> pd.DataFrame:
    """The significant changes that are no headline, each with its reason."""
    found, modifiers = analysis.interactions, analysis.modifiers
    if analysis.modification is None:
        return found[found["reason"].notna()]
    significant = modifiers[modifiers["significant"]]
    pairs = {frozenset(pair) for pair in significant[["exposure", "column"]].to_numpy()}
    sets = attributes_of(analysis.question.variables, found)
    others = found[[frozenset([names[0], names[2]]) not in pairs for names in sets]] if len(found) else found
    why = "counts show it, but the model's search for modifiers does not"
    behind = significant[significant["reason"].notna()]
    described = analysis.modification.described(behind.index[:MOST_TOLD]).assign(reason=behind["reason"])
    return pd.concat([described, others.assign(reason=why)], ignore_index=True)


def summary(analysis: "Analysis") -> str:
    """The report's first screen, with the terms that it uses folded away below it."""
    screen = _TEMPLATES.get_template("summary.html").render(_first_screen(analysis), is_alone=True)
    terms = link_terms(BeautifulSoup(screen, "html.parser"))
    return cards.styled(screen, _TEMPLATES.get_template("terms.html").render(terms=terms))


def plain_summary(analysis: "Analysis") -> str:
    """The same in a few lines of text."""
    lines = [f"Source: {found[0]}."] if (found := bundled_source(analysis.reading.table)) else []
    if analysis.answer:
        told = _effects_told(analysis)
        told = told[told["measure"] == analysis.answer.model.outcome.measures[0]]
        if not analysis.answer.is_asked:  # the surest level of each of the first three
            told = told.loc[told["p"].fillna(1).groupby(told["exposure"], sort=False).idxmin()[:3]]
        lines += map(wording.explain, _rows(told))
    if not analysis.question.timing.time:
        lines.append(
            f"Significant: {', '.join(f'{n:,} {name}' for name, n in analysis.tested['significant'].items())}."
        )
    lines += [f"{wording.headline(row)} {wording.explain(row)}" for row in _rows(analysis.headlines)]
    if analysis.headlines.empty:
        lines.append(
            "No change in a subgroup leads." if len(analysis.interactions) else "No rule clearly changes in a subgroup."
        )
    return "\n".join(lines)


def page(analysis: "Analysis") -> str:
    """The whole report. It links to no other file."""
    shown, behind, links = _columns_shown(analysis), _not_leading(analysis), analysis.links
    balance = analysis.balance
    balance = None if balance is None else balance[balance["column"].isin(shown)]
    return render_page(
        _TEMPLATES.get_template("report.html"),
        **_first_screen(analysis),
        is_alone=False,
        title=f"Findings in {analysis.name or 'your table'}",
        balances=[]
        if balance is None
        else [
            (rows["level"].unique(), _grouped(rows, "column", "value"))
            for _, rows in balance.groupby("exposure", sort=False)
        ],
        not_leading=(_rows(behind.head(MOST_TOLD)), len(behind)),
        other_links=_grouped(links[links["reason"].notna()].groupby("reason", sort=False).head(MOST_TOLD), "reason"),
        by_rule=_grouped(analysis.rules_by_group, "antecedents", "consequents"),
        exceptions=_rows(analysis.leading_exceptions),
        sample=_grouped(analysis.sample[analysis.sample["attribute"].isin(shown)], "attribute"),
        decisions=_decisions(analysis.decisions),
        most_listed=MOST_LISTED,
        flags=as_flags(analysis.options),
        version=__version__,
    )
