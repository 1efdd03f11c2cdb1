"""What the figures share. Meaning is carried by shape and lightness as well as by Okabe and Ito's colours."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text

from stulong.report.labels import cells, condition_labels

BLUE, ORANGE, RED, GREEN, GREY = "#0072B2", "#E69F00", "#A33F00", "#009E73", "#A0A0A0"
SERIES = list(zip([BLUE, ORANGE, "black", GREEN, "#CC79A7", "#56B4E9", RED, GREY], "os^DvPX*", strict=True))
SIGNIFICANT: dict[str, Any] = {"marker": "D", "color": RED, "s": 36, "zorder": 3}
MOST_POINTS = 3000  # of one sort, in one figure
LINE = 0.15  # inches that a line of a label takes
EAST_ASIAN_FONTS = ["Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei", "Malgun Gothic"]


def axes(ax: Axes | None, width: float = 7.5, height: float = 4.2) -> Axes:
    """The given axes, or new ones, without the top and right lines."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def lettered(ax: Axes) -> Axes:
    """The finished axes. Japanese, Chinese and Korean labels get an installed font that has their letters."""
    installed = set(get_font_names())
    for text in ax.findobj(Text):
        if cells(text.get_text()) > len(text.get_text()):
            text.set_fontfamily([*text.get_fontfamily(), *(name for name in EAST_ASIAN_FONTS if name in installed)])
    return ax


def rule_labels(rules: pd.DataFrame, width: int = 44) -> list[str]:
    """Each rule with its two sides on lines of their own."""
    sides = condition_labels([*rules["antecedents"], *rules["consequents"]], width)
    names = [f"{name}  " for name in rules["id"]] if "id" in rules else [""] * len(rules)
    return [f"{name}{a}\n⇒ {b}" for name, a, b in zip(names, sides[: len(rules)], sides[len(rules) :], strict=True)]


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
