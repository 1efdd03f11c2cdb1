"""Figures of an exposure's effect on an outcome. They read in grey scale."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import ConnectionPatch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import Transform, offset_copy

from stulong.analysis.pipeline import Analysis
from stulong.errors import InputError, option
from stulong.mining.named import require
from stulong.models.effects import is_ratio
from stulong.options import Names
from stulong.report.drawing import BESIDE, NOTE, SERIES, axes, lettered, log_scale
from stulong.report.forest import Forest, frame_of, leading_measurement, only
from stulong.report.labels import Naming, cells, most_lines, plain
from stulong.report.provenance import source_note
from stulong.thresholds import LEAST_PEOPLE

SIZE, LETTER, ROW, GAP, MARKS = 8, 4.9, 12.5, 10, 150  # in points: type, a letter, a row, between columns, the marks
DASHES = ["-", "--", "-.", ":"]


def _width(texts: Iterable[str]) -> float:
    return LETTER * max((cells(line) for text in texts for line in text.splitlines()), default=0) + GAP


def _moved(ax: Axes, transform: Transform, x: float, y: float = 0) -> Transform:
    return offset_copy(transform, ax.get_figure(root=True), x, y, "points")


def _limits(figures: np.ndarray) -> tuple[float, float]:
    """On an additive scale: room for no effect, every estimate, and all intervals but the very wide."""
    estimates, lows, highs = figures.T
    reach = 1.2 * np.median(highs - lows)
    low = min(0, lows[0], estimates.min(), max(lows.min(), np.median(lows) - reach))
    high = max(0, highs[0], estimates.max(), min(highs.max(), np.median(highs) + reach))
    return low - 0.07 * (high - low), high + 0.07 * (high - low)


def _marks(ax: Axes, lines: pd.DataFrame, measure: str, limits: Sequence[float] | None) -> None:
    """A diamond overall, and in each subgroup a square that grows with its precision."""
    scale, back = (np.log, np.exp) if is_ratio(measure) else (np.positive, np.positive)
    figures = lines[["estimate", "low", "high"]].to_numpy(float) * (100 if measure == "risk difference" else 1)
    left, right = limits or back(_limits(scale(figures)) if len(lines) else [-1, 1])
    ax.set_xlim(left, right)
    if is_ratio(measure):
        log_scale(ax, "x")
    else:
        ax.locator_params("x", nbins=4)
    ax.axvline(float(is_ratio(measure)), color="black", linewidth=0.7)
    widths = (scale(figures[:, 2]) - scale(figures[:, 1])).clip(1e-300)
    for (estimate, low, high), y, kind, width in zip(figures, lines["y"], lines["kind"], widths, strict=True):
        if kind == "overall":
            ax.fill([low, estimate, high, estimate], y + np.array([0, 0.35, 0, -0.35]), color="black", linewidth=0.5)
            ax.axvline(estimate, color="0.45", linewidth=0.7, linestyle=":")
        else:
            ax.hlines(y, low, high, color="black", linewidth=0.8)
            ax.plot(estimate, y, "s", color="0.2", markersize=max(2, 6.5 * widths.min() / width))
        for is_cut, end, arrow in ((low < left, left, "<"), (high > right, right, ">")):
            if is_cut:
                ax.plot(end, y, arrow, color="black", markersize=3.5, clip_on=False)


def forest(
    effects: pd.DataFrame | Analysis,
    measure: str | None = None,
    exposure: str | None = None,
    level: object = None,
    columns: Names = None,
    limits: Sequence[float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A forest plot of one level of an exposure against its reference, overall and in subgroups.

    `effects` is an analysis or its `effects`. `measure`, `exposure` and `level` default to the first. `columns` chooses
    the subgroup columns, of which a wide table otherwise shows the leading ones. `limits` are the ends of the axis.
    """
    return draw_forest(Forest.of(effects, measure, exposure, level, columns), limits, ax)


def draw_forest(table: Forest, limits: Sequence[float] | None = None, ax: Axes | None = None) -> Axes:
    """The marks are in the axes, and the columns of text stand on either side."""
    lines, headings = table.lines.copy(), [plain(text, 21) for text in table.headings]
    is_level = lines["kind"] == "level"
    lines["label"] = [plain(text, 26 if own else 46) for text, own in zip(lines["label"], is_level, strict=True)]
    heights = 0.2 + 0.8 * (lines["label"].str.count("\n") + 1)
    lines["y"] = (heights + 0.3 * ~is_level).cumsum() - heights / 2
    names = ["label", "exposed", "reference", "text", "p"]
    widths = [_width([heading, *lines[name]]) for name, heading in zip(names, headings, strict=True)]
    widths[0] = max(_width(["Subgroup", *lines["label"][is_level]]), _width(lines["label"]) - sum(widths[1:3])) + GAP
    left, right, bottom = sum(widths[:3]) + GAP, sum(widths[3:]), lines["y"].iloc[-1] + heights.iloc[-1]
    width, head = left + MARKS + right, 10 * most_lines(headings) + 8
    title, notes = plain(table.title, int(width / 6.2)), plain(" ".join(table.notes), int(width / 4.3))
    ax = axes(
        ax, (width + 8) / 72, (ROW * bottom + head + 12 * most_lines([title]) + 9.5 * most_lines([notes]) + 50) / 72
    )

    _marks(ax, lines.dropna(subset="low"), table.measure, limits)
    ax.set(ylim=(bottom, 0), yticks=[])
    ax.set_xlabel(table.estimated + ", log scale" * is_ratio(table.measure), size=SIZE)
    ax.tick_params(labelsize=SIZE)
    ax.spines["left"].set_visible(False)
    rows = ax.get_yaxis_transform()
    places = [(0, -left), (0, -widths[2] - GAP), (0, -GAP), (1, widths[3]), (1, right)]  # an edge, and points from it
    for name, heading, (edge, x) in zip(names, headings, places, strict=True):
        style: dict[str, Any] = {"size": SIZE, "ha": "left" if name == "label" else "right"}
        ax.text(edge, 0, heading, weight="bold", va="bottom", transform=_moved(ax, rows, x, 3), **style)
        for text, y, kind in lines.loc[lines[name] != "", [name, "y", "kind"]].to_numpy():
            weight = "bold" if name == "label" and kind != "level" else "normal"
            indent = GAP * (name == "label" and kind == "level")
            ax.text(edge, y, text, weight=weight, va="center", transform=_moved(ax, rows, x + indent), **style)
    for up in (0, head):
        ax.add_artist(ConnectionPatch((0, 0), (1, 0), _moved(ax, rows, -left, up), _moved(ax, rows, right, up), lw=0.8))
    ax.text(0, 0, title, size=9.5, weight="bold", va="bottom", transform=_moved(ax, rows, -left, head + 4))
    ax.text(0, 0, notes, va="top", transform=_moved(ax, ax.transAxes, -left, -34), **NOTE)
    return lettered(ax)


def survival_curves(curves: pd.DataFrame | Analysis, exposure: str | None = None, ax: Axes | None = None) -> Axes:
    """The crude risk over time at each level of an exposure, by default the first, with the numbers at risk beneath.

    `curves` is an analysis or its `curves`. A curve and its numbers stop where fewer than five people are at risk.
    """
    remedy = f"Curves need an {option('outcome')}, its {option('time')}, and an exposure."
    rows = only(
        frame_of(curves, "curves", ["exposure", "level", "time", "risk", "at_risk"], remedy), "exposure", exposure
    )
    say = Naming.of(curves)
    sizes = rows.groupby("level", sort=False)["at_risk"].max()
    rows = rows[rows["level"].isin(sizes.nlargest(len(SERIES)).index)]
    levels = {plain(level, 20): own for level, own in rows.groupby("level", sort=False)}
    ax = axes(ax, 7, 4.2 + sum(most_lines([label]) for label in levels) * ROW / 72)
    end = rows["time"].max() or 1
    ticks = [tick for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= tick <= end]
    margin, down = _width([f"{rows['at_risk'].max():,.0f}"]) / 2 + GAP, 6.0

    def beneath(text: str, time: float, shift: float = 0, **style: Any) -> None:
        corner = ("data", ax.xaxis.label)
        style |= {"size": SIZE, "va": "top", "textcoords": "offset points", "annotation_clip": False}
        ax.annotate(text, (time, 0), (shift, -down), xycoords=corner, **style)

    beneath("At risk", 0, -margin, ha="right", weight="bold")
    down += ROW
    for (label, own), (colour, _), dashes in zip(levels.items(), SERIES, cycle(DASHES), strict=False):
        ax.step(own["time"], own["risk"], where="post", color=colour, linestyle=dashes, linewidth=1.4)
        beneath(label, 0, -margin, ha="right", weight="bold")
        for tick in ticks:
            for count in own.loc[np.isclose(own["time"], tick), "at_risk"][:1]:
                beneath(f"{count:,.0f}", tick, ha="center")
        down += ROW * most_lines([label])
    ax.legend(ax.lines[-len(levels) :], levels, title=plain(say.text(rows["exposure"].iloc[0]), 20), **BESIDE)
    time, risk = "Follow-up time", "Cumulative risk"
    if isinstance(curves, Analysis) and curves.answer:
        time += f" ({say.text(str(curves.question.timing.time))})"
        risk += f" of {say.text(curves.answer.target.name)}"
    ax.set(xlim=(0, end), ylim=(0, None), xticks=ticks, xlabel=plain(time, 70), ylabel=plain(risk, 36))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    notes = [f"Crude risks. A curve stops where fewer than {LEAST_PEOPLE} people are at risk.", *say.stems()]
    if len(levels) < len(sizes):
        notes.append(f"Shown are the largest {len(levels)} of {len(sizes):,} levels.")
    return lettered(ax, [*notes, *source_note(curves)], down)


def effect_along(along: pd.DataFrame | Analysis, ax: Axes | None = None) -> Axes:
    """An exposure's effect along the range of a measurement, with its 95% interval.

    `along` is a frame from `analysis.modification.along`, or an analysis, whose leading measurement is drawn.
    """
    rows = leading_measurement(along) if isinstance(along, Analysis) else along
    if rows is None or rows.empty:
        raise InputError("There is nothing to draw: no effect could be estimated along a measurement.")
    require(rows, ["value", "estimate", "low", "high", "exposure", "column", "measure"])
    return draw_along(rows, along, ax)


def draw_along(rows: pd.DataFrame, given: pd.DataFrame | Analysis, ax: Axes | None) -> Axes:
    """`given` has the labels and the source."""
    ax, say, row = axes(ax, 6.5, 3.6), Naming.of(given), rows.iloc[0]
    ax.fill_between(rows["value"], rows["low"], rows["high"], color="0.87", linewidth=0)
    ax.plot(rows["value"], rows["estimate"], color="black")
    ax.axhline(float(is_ratio(row["measure"])), color="0.3", linewidth=0.8, linestyle="--")
    if is_ratio(row["measure"]):
        ax.set_ylim(min(rows["low"].min(), 1) / 1.1, max(rows["high"].max(), 1) * 1.1)
        log_scale(ax, "y")
    level = say.text(f"{row['exposure']}={row['level']}")
    ax.set_title(plain(f"{level} against {row['reference']}", 70), size=10, loc="left")
    ax.set(xlabel=plain(say.text(row["column"]), 70), ylabel=row["measure"].capitalize(), xmargin=0)
    notes = ["The band is a 95% interval at each value. The extreme values are left out."]
    return lettered(ax, [*notes, *say.stems(), *source_note(given)])
