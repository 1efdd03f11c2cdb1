"""Figures of rules."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
lazy import seaborn

from stulong.core.measures import RuleCounts, lift
from stulong.core.search import RULE
from stulong.counting.encoding import encode
from stulong.counting.items import Table
from stulong.design import Design
from stulong.errors import InputError, check_choice
from stulong.mining.frames import add_intervals
from stulong.mining.named import require
from stulong.mining.redundancy import one_direction
from stulong.report.drawing import (
    BESIDE,
    BLUE,
    GREY,
    LINE,
    MOST_POINTS,
    RED,
    SERIES,
    any_script,
    axes,
    lettered,
    log_scale,
    nothing,
    rule_labels,
)
from stulong.report.labels import Naming, cells, most_lines, plain

MOST_VALUES = 25
STATUSES = {"agrees": (10, GREY, "o"), "differs": (20, BLUE, "^"), "misprint": (42, RED, "x")}
LIGHT_TO_DARK = LinearSegmentedColormap.from_list("lift", ["#C9D6DF", "#56B4E9", BLUE, "#001A33"])


def rule_by_group(compared: pd.DataFrame, measure: str = "lift", ax: Axes | None = None) -> Axes:
    """A forest plot of the rules from `compare_groups`: "lift" or "confidence" in each group, with 95% intervals."""
    check_choice("measure", measure, ["lift", "confidence"])
    require(compared, [*RULE, "group"])
    rows = add_intervals(compared).assign(line=compared.groupby(list(RULE), sort=False).ngroup())
    first, groups = rows.drop_duplicates("line"), list(dict.fromkeys(rows["group"]))
    if len(groups) > 2 * len(SERIES):
        raise InputError(f"A forest plot holds {2 * len(SERIES)} groups, not {len(groups)}. Merge some, or pass fewer.")
    say = Naming.of(first)
    labels, names = rule_labels(first, say), [plain(group, 18) for group in groups]
    height = len(first) * LINE * max(1 + most_lines(labels), len(groups))
    ax = axes(ax, 9, 1.3 + max(height, len(names) * 0.22 * most_lines(names)))
    if rows.empty:
        return nothing(ax)
    handles = []
    for place, group in enumerate(groups):
        own = rows[(rows["group"] == group) & (rows[measure] > 0 if measure == "lift" else rows[measure].notna())]
        y = own["line"] + 0.7 * ((place + 0.5) / len(groups) - 0.5)
        colour, marker = SERIES[place % len(SERIES)]
        ax.hlines(y, own[f"{measure}_low"], own[f"{measure}_high"], color=colour, linewidth=1.2)
        handles += ax.plot(
            own[measure], y, marker, color=colour, markersize=5, mfc=colour if place < len(SERIES) else "white"
        )
    for line in range(0, len(first), 2):
        ax.axhspan(line - 0.5, line + 0.5, color="0.95", zorder=0)
    if measure == "lift":
        ax.axvline(1, color="0.3", linestyle="--", linewidth=1)
        log_scale(ax, "x")
    ax.set_yticks(first["line"], labels, fontsize=8.5)
    ax.set(ylim=(len(first) - 0.5, -0.5), xlabel=f"{measure.capitalize()}, with 95% interval")
    ax.legend(handles, names, title="Group", **BESIDE)
    return lettered(ax, say.stems())


def rule_scatter(rules: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Support against confidence, darker for a higher lift. Of very many rules, an evenly spaced selection is drawn."""
    require(rules, ["support", "confidence", "lift"])
    ax = axes(ax)
    if rules.empty:
        return nothing(ax)
    shown = rules.iloc[:: -(-len(rules) // MOST_POINTS)].sort_values("lift", kind="stable")
    top = shown["lift"].quantile(0.99)
    dots = ax.scatter(
        shown["support"], shown["confidence"], c=shown["lift"], cmap=LIGHT_TO_DARK, vmax=top, s=14, linewidths=0
    )
    ax.figure.colorbar(dots, ax=ax, label="Lift", extend="max")
    ax.set(xlabel="Support", ylabel="Confidence", ylim=(0, 1.03))
    return ax


@any_script()  # seaborn lays the labels out before they have their font
def lift_matrix(table: Table, rows: str, columns: str, ax: Axes | None = None, *, design: Design | None = None) -> Axes:
    """The lift of each value of one attribute with each of another. Of many values, the 25 commonest are drawn."""
    items, sides = encode(table, whole=[rows, columns], design=design), []
    for name in (rows, columns):
        members = np.flatnonzero(items.allowed(name))[:, None]
        counts = items.count(members)
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_VALUES, np.count_nonzero(counts))])
        labels = [plain(items.names[item].removeprefix(f"{name}="), 18) for item in members[kept, 0]]
        sides.append((members[kept], counts[kept], labels))
    (left, a, down), (right, b, across) = sides
    upright = len(b) > 6 or any(cells(line) > 14 for label in across for line in label.splitlines())
    ax = axes(ax, 4 + (0.6 if upright else 1) * max(len(b), 4), (3 if upright else 1.5) + 0.42 * max(len(a), 4))
    if not len(a) or not len(b):
        return nothing(ax)
    lifts = lift(RuleCounts(np.array(items.n), a[:, None], b, items.cross(left, right)))
    bar = {"label": "Lift", "ticks": [-2, -1, 0, 1, 2], "format": lambda power, _: f"{2.0**power:g}"}
    shades = np.log2(np.clip(lifts, 0.25, 4))
    seaborn.heatmap(shades, vmin=-2, vmax=2, cmap=LIGHT_TO_DARK, annot=lifts, fmt=".2f", cbar_kws=bar, ax=ax)
    ax.set_xticks(np.arange(len(b)) + 0.5, across, rotation=90 if upright else 0, size=9)
    ax.set_yticks(np.arange(len(a)) + 0.5, down, rotation=0, size=9)
    say = Naming(columns=[rows, columns])
    ax.set(ylabel=say.label([rows], 26), xlabel=say.label([columns], 40))
    return lettered(ax, say.stems())


def rule_graph(rules: pd.DataFrame, most: int = 12, ax: Axes | None = None) -> Axes:
    """The rules of highest lift as arrows between conditions, each labelled with its lift."""
    strongest = one_direction(rules.nlargest(2 * most, "lift")).head(most)
    sides = list(dict.fromkeys(strongest[list(RULE)].to_numpy().ravel()))
    say = Naming.of(strongest)
    labels = [say.label(side, 50) for side in sides]
    ax = axes(ax, 7.5, 1 + len(sides) * LINE * (0.7 + most_lines(labels)))
    if strongest.empty:
        return nothing(ax)
    ax.plot(np.zeros(len(sides)), range(len(sides)), "o", color=BLUE)
    reaches = sorted({abs(sides.index(a) - sides.index(b)) for a, b in strongest[list(RULE)].to_numpy()})
    for a, b, value in strongest[[*RULE, "lift"]].to_numpy():
        # Arrows of one length turn in one lane, each at its own height, so that their labels never meet.
        start, end = sides.index(a), sides.index(b)
        lane = 1 + reaches.index(abs(start - end))
        bends = [(0.1, start), (4 * lane / 3, start), (4 * lane / 3, end), (0.1, end)]
        path = Path(bends, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])
        width = 0.7 + 1.5 * value / strongest["lift"].max()
        ax.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=11, color="0.45", linewidth=width))
        box = {"color": "white", "pad": 0.5}
        ax.text(lane, (start + end) / 2, f"{value:.1f}", ha="center", va="center", fontsize=8.5, bbox=box)
    ax.set_yticks(range(len(sides)), labels, fontsize=8.5)
    ax.set(xlim=(-0.15, max(len(reaches), 3) + 0.5), ylim=(len(sides) - 0.5, -0.5), xticks=[])
    ax.set_xlabel("Each arrow is a rule, with its lift")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return lettered(ax, say.stems())


def published_against_computed(comparison: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The rows of comparison.csv. A figure that agrees lies on the diagonal."""
    require(comparison, ["published", "computed", "status"])
    ax = axes(ax, 6, 4.4)
    ax.axline((0, 0), slope=1, color="0.8", linewidth=1, zorder=0)
    for status, (size, colour, marker) in STATUSES.items():
        if len(own := comparison[comparison["status"] == status]):
            label = f"{status} ({len(own)})"
            ax.scatter(own["published"].astype(float), own["computed"], size, colour, marker=marker, label=label)
    ax.set(xlabel="Published", ylabel="Computed")
    ax.legend(frameon=False, loc="upper left")
    return ax
