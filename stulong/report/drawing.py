"""What the figures share. Meaning is carried by shape and lightness as well as by Okabe and Ito's colours."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
lazy from matplotlib import pyplot

from stulong.report.labels import Naming, cells, plain

BLUE, ORANGE, RED, GREEN, GREY = "#0072B2", "#E69F00", "#A33F00", "#009E73", "#A0A0A0"
SERIES = list(zip([BLUE, ORANGE, "black", GREEN, "#CC79A7", "#56B4E9", RED, GREY], "os^DvPX*", strict=True))
SIGNIFICANT: dict[str, Any] = {"marker": "D", "color": RED, "s": 36, "zorder": 3}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": 9}  # a legend
NOTE: dict[str, Any] = {"size": 7.6, "color": "0.25"}
MOST_POINTS = 3000  # of one sort, in one figure
LINE = 0.15  # inches that a line of a label takes
EAST_ASIAN_FONTS = ["Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei", "Malgun Gothic"]


class _Sheet(Figure):
    """A figure that takes the size which its drawing asks for."""


def sheet() -> Axes:
    """Axes to give as `ax=`, which pyplot knows nothing of."""
    return _Sheet(layout="constrained").add_subplot()


def axes(ax: Axes | None, width: float = 7.5, height: float = 4.2) -> Axes:
    """The given axes, or new ones, without the top and right lines."""
    if ax is None:
        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    elif isinstance(ax.figure, _Sheet):
        ax.figure.set_size_inches(width, height)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def log_scale(ax: Axes, side: str) -> None:
    """Make the axis "x" or "y" logarithmic, with a few round numbers between its limits."""
    ax.set(**{f"{side}scale": "log"})
    axis = ax.xaxis if side == "x" else ax.yaxis
    low, high = axis.get_view_interval()
    subs = (1,) if high / low > 200 else (1, 2, 5) if high / low > 10 else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=subs) if high / low > 3 else MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_locator(NullLocator())


def lettered(ax: Axes, notes: Iterable[str] = (), below: float = 0) -> Axes:
    """The finished axes, with notes some points below. East Asian labels get a font that has their letters."""
    if note := plain(" ".join(notes), 80):
        corner = ("axes fraction", ax.xaxis.label)
        ax.annotate(note, (0, 0), (0, -6 - below), xycoords=corner, textcoords="offset points", va="top", **NOTE)
    installed = set(get_font_names())
    for text in ax.findobj(Text):
        if cells(text.get_text()) > len(text.get_text()):
            text.set_fontfamily([*text.get_fontfamily(), *(name for name in EAST_ASIAN_FONTS if name in installed)])
    return ax


def rule_labels(rules: pd.DataFrame, say: Naming) -> list[str]:
    """Each rule with its two sides on lines of their own."""
    names = [f"{name}  " for name in rules["id"]] if "id" in rules else [""] * len(rules)
    sides = zip(names, rules["antecedents"], rules["consequents"], strict=True)
    return [f"{name}{say.label(a, 44)}\n⇒ {say.label(b, 44)}" for name, a, b in sides]


def nothing(ax: Axes, text: str = "Nothing to show") -> Axes:
    """Say that there is nothing to draw."""
    ax.text(0.5, 0.5, text, ha="center", va="center", color="dimgrey", transform=ax.transAxes)
    ax.set_axis_off()
    return ax


@contextmanager
def any_script() -> Iterator[None]:
    """Lay a figure out without a warning for each letter that matplotlib's own font lacks."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def png(figure: Figure, dpi: int = 110) -> bytes:
    """A figure's picture."""
    buffer = io.BytesIO()
    with any_script():
        figure.savefig(buffer, format="png", dpi=dpi, metadata={"Software": None})
    return buffer.getvalue()
