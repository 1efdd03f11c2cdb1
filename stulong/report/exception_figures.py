"""Figures of exceptions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
lazy import seaborn

from stulong import defaults
from stulong.analysis.highlights import by_evidence
from stulong.analysis.wording import has
from stulong.core.search import EXCEPTION, RULE
from stulong.counting.encoding import encode
from stulong.counting.items import Table
from stulong.errors import InputError
from stulong.mining.exceptions import find_exceptions
from stulong.mining.named import as_frame, conditions, design_of, names_in, require
from stulong.mining.redundancy import one_direction
from stulong.mining.scoring import score_exceptions
from stulong.options import Names
from stulong.report.cards import four_risks
from stulong.report.drawing import (
    BESIDE,
    BLUE,
    GREY,
    LINE,
    MOST_POINTS,
    RED,
    SIGNIFICANT,
    any_script,
    axes,
    lettered,
    log_scale,
    nothing,
    rule_labels,
)
from stulong.report.labels import Naming, most_lines

type Row = pd.Series | pd.DataFrame
MOST_NAMED = 6
NEAR = (0.07, 0.06)  # shares of the axes' width and height, within which points share one label


def _first(finding: Row) -> pd.Series:
    if isinstance(finding, pd.DataFrame) and finding.empty:
        raise InputError("There is nothing to draw: the frame is empty. Lower min_im, min_du or min_support.")
    return finding.iloc[0] if isinstance(finding, pd.DataFrame) else finding


def observed_expected(exception: Row, ax: Axes | None = None) -> Axes:
    """The rows that meet both the rule and the probe, against the number expected.

    For an exception, that follows from their supports; for an interaction, from the three pairwise associations.
    """
    row = _first(exception)
    say = Naming.of(row.to_frame().T)
    a, b, z = (say.label(row[part], 50) for part in EXCEPTION)
    title = f"{a}\n⇒ {b}\nwhere {z}"
    ax = axes(ax, 6.5, 2 + LINE * most_lines([title]))
    if has(row, "expected"):
        values = [row["observed"], row["expected"]]
    else:
        values = [row["support"] * row["n"], row["expected_support"] * row["n"]]
    ax.barh([0, -1], values, 0.55, color=[RED, "0.8"], edgecolor="0.3")
    ax.set_yticks([0, -1], [f"Observed: {values[0]:,.1f}".removesuffix(".0"), f"Expected: {values[1]:,.1f}"], size=9)
    ax.set_title(title, fontsize=9.5, loc="left")
    ax.set_xlabel(f"Rows (IM {row['im']:.2f}, DU {row['du']:.2f})")
    return lettered(ax, say.stems())


def inside_outside(exception: Row, ax: Axes | None = None) -> Axes:
    """The share with the consequent in and outside the probe, with and without the antecedent, with intervals."""
    row = _first(exception)
    say = Naming.of(row.to_frame().T)
    a, b, z = (say.label(row[part], 34) for part in EXCEPTION)
    ax = axes(ax, 7.5, 2.2 + LINE * (most_lines([a]) + most_lines([b]) + 2 * most_lines([z])))
    risks = four_risks(row)
    for side, (colour, label) in enumerate(((RED, f"with {a}"), ("0.8", "without"))):
        own, places = [pair[side] for pair in risks.values()], np.array([0, 1]) + 0.36 * side - 0.18
        ax.barh(places, [risk.share for risk in own], 0.32, color=colour, edgecolor="0.3", label=label)
        ax.hlines(places, [risk.low for risk in own], [risk.high for risk in own], color="black", linewidth=1.5)
        for place, risk in zip(places, own, strict=True):
            if risk.rows:
                text = f"{risk.share:.0%} of {risk.rows:,}"
                ax.annotate(text, (risk.high, place), (5, 0), textcoords="offset points", va="center", fontsize=8.5)
    ax.set_yticks([0, 1], [z, "everyone else"], fontsize=9)
    ax.set(xlim=(0, ax.get_xlim()[1] * 1.2), ylim=(1.5, -0.5), xlabel=f"Share with {b}")
    ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1, ax.get_xlim()[1])])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=9)
    return lettered(ax, say.stems())


def _number(ax: Axes, points: np.ndarray) -> None:
    """Number the points from 1. Those that lie close together share a label."""
    ax.autoscale_view()
    places = (ax.transScale + ax.transLimits).transform(points)
    groups: dict[int, list[str]] = {}
    for k, place in enumerate(places):
        leader = next((other for other in groups if (abs(places[other] - place) < NEAR).all()), k)
        groups.setdefault(leader, []).append(str(k + 1))
    for leader, numbers in groups.items():
        ax.annotate(",".join(numbers), points[leader], (6, -4), textcoords="offset points", weight="bold", fontsize=9)


def rule_across_probes(
    table: Table,
    rule: Row | Sequence[Any],
    found: pd.DataFrame | None = None,
    min_support: float = defaults.MIN_SUPPORT,
    probe_attributes: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """A funnel plot: the rule's confidence in every subgroup, against the subgroup's size.

    `rule` is a row of a result, or (antecedents, consequents). Its exceptions in `found`, the result of a search, are
    marked and named; without `found`, the rule alone is searched.
    """
    a, b = map(conditions, _first(rule)[list(RULE)] if isinstance(rule, pd.Series | pd.DataFrame) else rule)
    if any(isinstance(given, pd.Series | pd.DataFrame) and design_of(as_frame(given)) for given in (rule, found)):
        raise InputError("The funnel's range of chance needs independent rows. Under a design, draw inside_outside.")
    options: dict[str, Any] = {"min_support": min_support, "probe_attributes": probe_attributes}
    every = find_exceptions(table, [(a, b)], -np.inf, -np.inf, **options).query("known_az > 0")
    if every.empty:
        return nothing(axes(ax), "No subgroup is large enough")
    found = find_exceptions(table, [(a, b)], **options) if found is None else found
    own = by_evidence(found[found["antecedents"].isin([a, b]) & found["consequents"].isin([a, b])])
    own = own[["probe", "significant"]].drop_duplicates("probe").merge(every.drop(columns="significant"), on="probe")
    named = own.head(MOST_NAMED)
    say = Naming.of(every)
    a_label, b_label, *probes = (say.label(side, 36) for side in (a, b, *named["probe"]))
    ax = axes(ax, 9, max(4, 2.2 + len(probes) * LINE * (0.5 + most_lines(probes))))

    best_known = every.loc[every["known_a"].idxmax()]
    usual = best_known["known_ab"] / best_known["known_a"]
    sizes = np.geomspace(max(1, every["known_az"].min() * 0.8), best_known["known_a"], 80)
    reach = 1.96 * np.sqrt(usual * (1 - usual) / sizes * (1 - sizes / sizes[-1]).clip(0))
    ax.fill_between(
        sizes, (usual - reach).clip(0), (usual + reach).clip(max=1), color="0.92", label="usual range of chance"
    )
    ax.axhline(usual, color="0.3", linestyle="--", linewidth=1, label=f"all rows: {usual:.0%}")
    ax.scatter(every["known_az"], every["confidence_inside"], 12, GREY, label="a subgroup")
    maybe: dict[str, Any] = {"marker": "o", "facecolors": "white", "edgecolors": BLUE, "s": 36}
    for sure, style, label in (
        (False, maybe, "passes IM and DU; could be chance"),
        (True, SIGNIFICANT, "significant exception"),
    ):
        if len(part := own[own["significant"] == sure]):
            ax.scatter(part["known_az"], part["confidence_inside"], label=label, **style)
    for number, probe in enumerate(probes, 1):
        ax.plot([], [], " ", label=f"{number}  {probe}")
    log_scale(ax, "x")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _number(ax, named[["known_az", "confidence_inside"]].to_numpy(float))
    ax.set_title(f"Share with {b_label}", fontsize=10, loc="left")
    ax.set_xlabel(f"Rows in the subgroup with {a_label}")
    ax.legend(**BESIDE)
    return lettered(ax, say.stems())


@any_script()  # seaborn lays the labels out before they have their font
def exception_heat_map(table: Table, found: pd.DataFrame, most: int = 12, ax: Axes | None = None) -> Axes:
    """DU for the leading rules of a search against its leading probes. A star marks a significant exception."""
    require(found, EXCEPTION)
    leading = one_direction(by_evidence(found).head(5000))
    rules = leading.drop_duplicates(list(RULE)).head(most)[list(RULE)]
    probes = leading.merge(rules).drop_duplicates("probe").head(most)["probe"].tolist()
    say = Naming.of(leading)
    down, across = rule_labels(rules, say), [say.label(probe, 30) for probe in probes]
    width, height = len(probes) * max(0.5, LINE * most_lines(across)), len(rules) * LINE * (0.7 + most_lines(down))
    ax = axes(ax, 5 + width, 2.7 + max(height, 1.5))
    if rules.empty:
        return nothing(ax)
    items = encode(table, named=names_in(rules["antecedents"], rules["consequents"], probes), design=design_of(found))
    owner = dict(zip(items.names, items.attribute, strict=True))
    cells = {
        (i, j): (a, b, z)
        for i, (a, b) in enumerate(rules.to_numpy())
        for j, z in enumerate(probes)
        if not {owner[item] for item in a | b} & {owner[item] for item in z}
    }
    starred = {(frozenset([a, b]), z) for a, b, z in found.loc[found["significant"], list(EXCEPTION)].to_numpy()}
    du, notes = np.full((len(rules), len(probes)), np.nan), np.full((len(rules), len(probes)), "", object)
    for (cell, (a, b, z)), value in zip(cells.items(), score_exceptions(items, cells.values())["du"], strict=True):
        du[cell], notes[cell] = value, f"{value:z.2f}"
        if (frozenset([a, b]), z) in starred:
            notes[cell] += "*"
    top = max(np.nanmax(du), 0.1)
    style = {
        "cmap": "Oranges",
        "annot_kws": {"size": 8},
        "linewidths": 0.5,
        "cbar_kws": {"label": "DU (* significant)"},
    }
    seaborn.heatmap(du, vmin=0, vmax=top, annot=notes, fmt="", ax=ax, **style)
    ax.set_yticks(np.arange(len(rules)) + 0.5, down, rotation=0, fontsize=8)
    ax.set_xticks(np.arange(len(probes)) + 0.5, across, rotation=90, fontsize=8)
    return lettered(ax, say.stems())


def im_against_du(
    found: pd.DataFrame, min_im: float = defaults.MIN_IM, min_du: float = defaults.MIN_DU, ax: Axes | None = None
) -> Axes:
    """Each exception's IM and DU, with the thresholds. Of very many, an evenly spaced selection is drawn."""
    require(found, ["im", "du", "significant"])
    ax, once = axes(ax), one_direction(found)
    sign = -1 if "direction" in once and len(once) and (once["direction"] == "stronger").all() else 1
    chance: dict[str, Any] = {"marker": "o", "color": GREY, "s": 7, "linewidths": 0}
    for sure, style, label in ((False, chance, "could be chance"), (True, SIGNIFICANT | {"s": 14}, "significant")):
        part = once[once["significant"] == sure]
        shown = part.iloc[:: 1 + len(part) // MOST_POINTS]
        ax.scatter(shown["im"], shown["du"], label=f"{label} ({len(part):,})", **style)
    ax.axvline(sign * min_im, color="0.2", linestyle="--", linewidth=1, label="thresholds")
    ax.axhline(sign * min_du, color="0.2", linestyle="--", linewidth=1)
    ax.set(xlabel="IM", ylabel="DU")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
    return ax
