"""A finding's four risks as a picture, and a headline as a card. The browser draws them, so any text wraps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from stulong.analysis.wording import (
    DASH,
    PLACES,
    change_of,
    counts_by_place,
    effects_by_place,
    explanation_of,
    has,
    headline,
    is_pooled,
    is_weighted,
    measure_text,
    p_text,
    ratio_text,
    remarks_on,
    with_interval,
)
from stulong.core.search import EXCEPTION
from stulong.evidence.variance import wilson
from stulong.models.fit import critical_value
from stulong.report.html import TEMPLATES
from stulong.report.labels import Naming
from stulong.report.tables import NO_MATH

MEASURES = ("risk ratio", "risk difference", "odds ratio", "mean difference", "hazard ratio")
AXES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)  # where the picture's scale may end


@dataclass(frozen=True)
class Risk:
    """The share with the consequent in one group, its 95% interval, and the rows behind it."""

    share: float
    low: float
    high: float
    cases: int
    rows: int


def share_text(value: float) -> str:
    return DASH if np.isnan(value) else f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"


def p_figure(value: float) -> str:
    """A p for a table."""
    return DASH if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.{3 if value < 0.1 else 2}f}"


def _risk(row: pd.Series, column: str, cases: Any, rows: Any) -> Risk:
    """A frame has the risks wherever its counts could not give them."""
    if column in row and (has(row, column) or not rows):
        return Risk(row[column], row[f"{column}_low"], row[f"{column}_high"], int(cases), int(rows))
    share = np.array(cases / rows if rows else np.nan)
    low, high = wilson(share, np.array(float(rows)), critical_value(np.inf))
    return Risk(float(share), float(low), float(high), int(cases), int(rows))


def four_risks(row: pd.Series) -> dict[str, tuple[Risk, Risk]]:
    """Inside and outside the subgroup, the risk with the antecedent and the risk without it."""
    return {
        place: (
            _risk(row, f"risk_exposed_{place}", c.ab, c.a),
            _risk(row, f"risk_unexposed_{place}", c.b - c.ab, c.n - c.a),
        )
        for place, c in counts_by_place(row).items()
    }


def title_of(measure: str) -> str:
    return measure.capitalize() + ", in points" * (measure == "risk difference")


def _measures(row: pd.Series) -> dict[str, list[list[str]]]:
    """Each way to compare two groups: inside and outside the subgroup, its value and the ends of its interval."""
    found = {
        title_of(measure): [
            [measure_text(measure, row.get(f"{stem}_{place}{end}", np.nan)) for end in ("", "_low", "_high")]
            for place in PLACES
        ]
        for measure in MEASURES
        if f"{(stem := measure.replace(' ', '_'))}_inside" in row
    }
    if is_pooled(row):
        stratified = [[ratio_text(row[f"stratified_odds_ratio_{place}"])] for place in PLACES]
        found["Odds ratio, within each level of the subgroup's column"] = stratified
    return found


def picture(row: pd.Series, say: Naming) -> Markup:
    """An interaction's or an exception's rule, inside and outside its subgroup, with and without its antecedent."""
    risks = four_risks(row)
    highest = np.nanmax([0, *(end for pair in risks.values() for risk in pair for end in (risk.share, risk.high))])
    axis = next((end for end in AXES if end >= highest), 1.0)
    kind = {"is_weighted": is_weighted(row), "is_adjusted": has(row, "adjusted_for")}
    template = TEMPLATES.get_template("risks.html")
    return Markup(template.render(kind, row=row, say=say, risks=risks, axis=axis, share=share_text))


def card(row: pd.Series, say: Naming) -> Markup:
    """An interaction or a modifier in a sentence, its measures, a verdict and, for an event, a picture."""
    named = [item for part in EXCEPTION for item in row[part]]
    shrunk = [row[f"shrunk{end}"] for end in ("", "_low", "_high")] if has(row, "shrunk") else None
    return Markup(
        TEMPLATES.get_template("card.html").render(
            row=row,
            say=say,
            picture=picture(row, say) if has(row, "known_az") else "",
            sentence=Markup(headline(row, say)),
            measures=_measures(row),
            compared=effects_by_place(row)[0],
            change=change_of(row) if has(row, "change") else "",
            shrunk=shrunk and with_interval(row["measure"], *shrunk),
            test=p_text(row["p"]) if has(row, "form") else p_text(row["q"], "q"),
            remarks=remarks_on(row) if row["significant"] else [],
            explanation=Markup(explanation_of(row, say)) if has(row, "explained_by") else "",
            stems=say.stems(named),
        )
    )


def styled(*parts: str) -> str:
    """Pictures, cards and other HTML with their style sheet, for Jupyter. A page includes risks.css once itself."""
    style = TEMPLATES.get_template("risks.css").render()
    return f'<div class="stulong {NO_MATH}"><style>{style}</style>{"".join(parts)}</div>'


def card_html(row: pd.Series, labels: Mapping[str, str] | None = None) -> str:
    """`card`, ready to be shown alone."""
    return styled(card(row, Naming(labels)))
