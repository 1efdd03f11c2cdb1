"""What the figures share. Meaning is carried by shape and lightness as well as by Okabe and Ito's colours."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stulong.findings.explanation import in_words
from stulong.show.tables import notation

BLUE, ORANGE, RED, GREEN, GREY = "#0072B2", "#E69F00", "#A33F00", "#009E73", "#A0A0A0"
SERIES = list(zip([BLUE, ORANGE, "black", GREEN, "#CC79A7", "#56B4E9", RED, GREY], "os^DvPX*", strict=True))
SIGNIFICANT: dict[str, Any] = {"marker": "D", "color": RED, "s": 36, "zorder": 3}


def axes(ax: Axes | None, width: float = 7.5, height: float = 4.2) -> Axes:
    """The given axes, or new ones, without the top and right lines."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: object, width: int = 46, lines: int = 3) -> str:
    """Users' text, wrapped, cut if very long, and safe from matplotlib's reading of $…$ as mathematics."""
    wrapped = textwrap.wrap(" ".join(str(text).split()), width) or [""]
    if len(wrapped) > lines:  # the end is where an item's value is
        wrapped = [*wrapped[: lines - 1], "…" + " ".join(wrapped[lines - 1 :])[1 - width :]]
    return "\n".join(wrapped).replace("$", r"\$")


def condition_label(conditions: Iterable[str], width: int = 30, lines: int = 2) -> str:
    return plain(in_words(conditions), width, lines)


def rule_labels(rules: pd.DataFrame, width: int = 44) -> list[str]:
    """Each rule with its two sides on lines of their own."""
    sides = notation(rules[["antecedents", "consequents"]], lambda side: condition_label(side, width) + "\0")
    names = [f"{name}  " for name in rules["id"]] if "id" in rules else [""] * len(rules)
    return [name + text.replace("\0 ", "\n").rstrip("\0") for name, text in zip(names, sides, strict=True)]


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
