"""A finding's four risks as a picture, and a headline as a card. The browser draws them, so any text wraps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from stulong.analysis.wording import counts_by_place, explanation_of, has, headline, is_pooled, is_weighted
from stulong.evidence.variance import reach, wilson
from stulong.mining.named import EXCEPTION
from stulong.report.html import TEMPLATES
from stulong.report.labels import Naming
from stulong.report.tables import DASH, NO_MATH

PLACES = ("inside", "outside")
AXES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)  # where the picture's scale may end


@dataclass(frozen=True)
class Risk:
    """The share with the consequent in one group, its 95% interval, and the rows behind it."""

    share: float
    low: float
    high: float
    cases: int
    rows: int


def ratio_text(value: float) -> str:
    """
    >>> [ratio_text(value) for value in (0.0123, 1.5, 1234.5, np.inf, np.nan)]
    ['0.012', '1.50', '1,234', '∞', '–']
    """
    if not np.isfinite(value):
        return "∞" if value > 0 else DASH
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.2f}" if value >= 0.1 else np.format_float_positional(value, 2, fractional=False, trim="-")


def share_text(value: float) -> str:
    return DASH if np.isnan(value) else f"{value:.1%}"


def q_figure(value: float) -> str:
    return f"{value:.2g}" if value >= 0.001 else "<\N{NO-BREAK SPACE}0.001"


def q_text(value: float) -> str:
    return "\N{NO-BREAK SPACE}".join(["q", "=", q_figure(value)] if value >= 0.001 else ["q", q_figure(value)])


def _points(value: float) -> str:
    return DASH if np.isnan(value) else f"{100 * value:+z.1f}".replace("-", "−")


def _risk(row: pd.Series, column: str, cases: Any, rows: Any) -> Risk:
    """A frame has the risks wherever its counts could not give them."""
    if column in row and (has(row, column) or not rows):
        return Risk(row[column], row[f"{column}_low"], row[f"{column}_high"], int(cases), int(rows))
    share = np.array(cases / rows if rows else np.nan)
    low, high = wilson(share, np.array(float(rows)), reach(np.inf))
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


def _measures(row: pd.Series) -> dict[str, list[list[str]]]:
    """Each way to compare two risks: inside and outside, its value and the ends of its interval."""
    ways = {
        "Risk ratio": ("risk_ratio", ratio_text),
        "Risk difference, in points": ("risk_difference", _points),
        "Odds ratio": ("odds_ratio", ratio_text),
    }
    found = {
        title: [[text(row[f"{column}_{place}{end}"]) for end in ("", "_low", "_high")] for place in PLACES]
        for title, (column, text) in ways.items()
    }
    if is_pooled(row):
        stratified = [[ratio_text(row[f"stratified_odds_ratio_{place}"])] for place in PLACES]
        found["Odds ratio, within each level of the subgroup's column"] = stratified
    return found


def _values(row: pd.Series, say: Naming) -> dict[str, Any]:
    """What the picture shows."""
    risks = four_risks(row)
    highest = np.nanmax([0, *(end for pair in risks.values() for risk in pair for end in (risk.share, risk.high))])
    return {
        "row": row,
        "say": say,
        "risks": risks,
        "axis": next((end for end in AXES if end >= highest), 1.0),
        "is_weighted": is_weighted(row),
        "is_adjusted": has(row, "adjusted_for"),
        "share": share_text,
    }


def picture(row: pd.Series, say: Naming) -> Markup:
    """An interaction's or an exception's rule, inside and outside its subgroup, with and without its antecedent."""
    return Markup(TEMPLATES.get_template("risks.html").render(_values(row, say)))


def card(row: pd.Series, say: Naming) -> Markup:
    """An interaction in a sentence, a picture, three measures and a verdict."""
    named = [*(item for part in EXCEPTION for item in row[part])]
    if has(row, "explained_by"):
        named.append(row["explained_by"])
    return Markup(
        TEMPLATES.get_template("card.html").render(
            _values(row, say),
            sentence=Markup(headline(row, say)),
            measures=_measures(row),
            change=[ratio_text(row[f"change{end}"]) for end in ("", "_low", "_high")],
            is_tested=has(row, "change"),
            q=q_text(row["q"]),
            explanation=Markup(explanation_of(row, say)),
            key=say.key(named),
        )
    )


def styled(*parts: str) -> str:
    """Pictures, cards and other HTML with their style sheet, for Jupyter. A page includes risks.css once itself."""
    style = TEMPLATES.get_template("risks.css").render()
    return f'<div class="stulong {NO_MATH}"><style>{style}</style>{"".join(parts)}</div>'


def card_html(row: pd.Series, labels: Mapping[str, str] | None = None) -> str:
    """`card`, ready to be shown alone."""
    return styled(card(row, Naming(labels)))
