"""Figures of rules."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from stulong.counting.items import Table, encode
from stulong.errors import InputError, check_choice
from stulong.findings.intervals import add_intervals
from stulong.measures import RuleCounts, lift
from stulong.mining.named import RULE, require
from stulong.mining.redundancy import one_direction
from stulong.show.drawing import BLUE, GREY, RED, SERIES, axes, condition_label, nothing, plain, rule_labels

MOST_POINTS = 20_000
MOST_VALUES = 25
LIGHT_TO_DARK = LinearSegmentedColormap.from_list("lift", ["#C9D6DF", "#56B4E9", BLUE, "#001A33"])


def rule_by_group(compared: pd.DataFrame, measure: str = "lift", ax: Axes | None = None) -> Axes:
    """A forest plot of the rules from `compare_groups`: "lift" or "confidence" in each group, with 95% intervals."""
    check_choice("measure", measure, ["lift", "confidence"])
    require(compared, [*RULE, "group"])
    rows = add_intervals(compared).assign(line=compared.groupby(list(RULE), sort=False).ngroup())
    first, groups = rows.drop_duplicates("line"), list(dict.fromkeys(rows["group"]))
    if len(groups) > 2 * len(SERIES):
        raise InputError(f"A forest plot holds {2 * len(SERIES)} groups, not {len(groups)}. Merge some, or pass fewer.")
    ax = axes(ax, 8.5, 1.3 + len(first) * max(0.5, 0.14 * len(groups)))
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
        ax.set_xscale("log")
        low, high = ax.get_xlim()
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low > 6 else (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)))
        ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_yticks(first["line"], rule_labels(first), fontsize=8.5)
    ax.set(ylim=(len(first) - 0.5, -0.5), xlabel=f"{measure.capitalize()}, with 95% interval")
    ax.legend(
        handles,
        [plain(group, 16, 2) for group in groups],
        title="Group",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )
    return ax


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


def lift_matrix(table: Table, rows: str, columns: str, ax: Axes | None = None) -> Axes:
    """The lift of each value of one attribute with each of another. Of many values, the 25 commonest are drawn."""
    import seaborn

    items, sides = encode(table, whole=[rows, columns]), []
    for name in (rows, columns):
        members = np.flatnonzero(items.allowed(name))[:, None]
        counts = items.count(members)
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_VALUES, np.count_nonzero(counts))])
        labels = [plain(items.names[item].removeprefix(f"{name}="), 18, 2) for item in members[kept, 0]]
        sides.append((members[kept], counts[kept], labels))
    (left, a, down), (right, b, across) = sides
    ax = axes(ax, 3.5 + 0.65 * len(b), 2 + 0.42 * len(a))
    if not len(a) or not len(b):
        return nothing(ax)
    lifts = lift(RuleCounts(np.array(items.n), a[:, None], b, items.cross(left, right).astype(np.int64)))
    bar = {"label": "Lift", "ticks": [-2, -1, 0, 1, 2], "format": lambda power, _: f"{2.0**power:g}"}
    shades = np.log2(np.clip(lifts, 0.25, 4))
    seaborn.heatmap(
        shades,
        vmin=-2,
        vmax=2,
        cmap=LIGHT_TO_DARK,
        annot=lifts,
        fmt=".2f",
        cbar_kws=bar,
        ax=ax,
        xticklabels=across,
        yticklabels=down,
    )
    ax.set_xticks(ax.get_xticks(), across, rotation=35, ha="right")
    ax.tick_params(axis="y", rotation=0)
    ax.set(ylabel=plain(rows, 30), xlabel=plain(columns))
    return ax


def rule_graph(rules: pd.DataFrame, most: int = 12, ax: Axes | None = None) -> Axes:
    """The rules of highest lift as arrows between conditions, each labelled with its lift."""
    import networkx

    strongest = one_direction(rules.nlargest(2 * most, "lift")).head(most)
    ax = axes(ax, 9, 6)
    if strongest.empty:
        return nothing(ax)
    graph = networkx.DiGraph(
        [(tuple(sorted(a)), tuple(sorted(b)), {"lift": value}) for a, b, value in strongest[[*RULE, "lift"]].to_numpy()]
    )
    # On a circle, labels stand outside and never cover each other; neighbours are placed side by side.
    order = list(networkx.dfs_preorder_nodes(graph.to_undirected()))
    places = networkx.circular_layout(order)
    widths = [1 + 2.5 * value / strongest["lift"].max() for *_, value in graph.edges(data="lift")]
    networkx.draw_networkx_nodes(graph, places, node_size=70, node_color=BLUE, ax=ax)
    bend = {"connectionstyle": "arc3,rad=0.25", "node_size": 120, "ax": ax}
    networkx.draw_networkx_edges(graph, places, width=widths, edge_color="0.45", arrowsize=14, **bend)
    lifts = {(a, b): f"{value:.1f}" for a, b, value in graph.edges(data="lift")}
    networkx.draw_networkx_edge_labels(
        graph, places, lifts, font_size=8, rotate=False, bbox={"color": "white", "pad": 0.5}, **bend
    )
    for node, (x, y) in places.items():
        align = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        ax.text(
            1.07 * x,
            (1.2 if align == "center" else 1.1) * y,
            condition_label(node, 34),
            ha=align,
            va="center",
            fontsize=8.5,
        )
    ax.set(xlim=(-2.1, 2.1), ylim=(-1.35, 1.35))
    ax.set_axis_off()
    return ax


def published_against_computed(comparison: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The rows of comparison.csv. A figure that agrees lies on the diagonal."""
    require(comparison, ["published", "computed", "status"])
    ax = axes(ax, 6, 4.4)
    ax.axline((0, 0), slope=1, color="0.8", linewidth=1, zorder=0)
    for status, colour, marker, size in (
        ("agrees", GREY, "o", 10),
        ("differs", BLUE, "^", 20),
        ("misprint", RED, "x", 42),
    ):
        if len(own := comparison[comparison["status"] == status]):
            ax.scatter(
                own["published"].astype(float),
                own["computed"],
                size,
                colour,
                marker=marker,
                label=f"{status} ({len(own)})",
            )
    ax.set(xlabel="Published", ylabel="Computed")
    ax.legend(frameon=False, loc="upper left")
    return ax
