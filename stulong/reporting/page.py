"""What a notebook shows and saves. Everything is shown as plain text too, so that nbval can compare it."""

import html
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from IPython.display import display

from stulong.evidence.exceptions import CHANGED
from stulong.findings.explanation import explain, headline
from stulong.findings.storing import write_results
from stulong.mining.redundancy import one_direction
from stulong.saving import write_whole
from stulong.show.tables import NO_MATH, present
from stulong.study.fingerprint import Source

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STAND_IN = "the stand-in (synthetic)"
BOX = "border-left:4px solid #E69F00;padding:.5em .9em;background:rgba(230,159,0,.12)"


def _show(text: str, markup: str, anchor: str | None = None) -> None:
    display({"text/plain": text, "text/html": markup}, raw=True, metadata={"table": anchor} if anchor else {})


class Page:
    """With `out_dir`, each named table is also saved as CSV and LaTeX, and each named figure as SVG and PNG."""

    def __init__(self, out_dir: str | Path | None = None) -> None:
        self.folder = Path(out_dir) if out_dir else None
        self.data = ""

    def source(self, name: str | Source, notice: str = "") -> None:
        """State where the data come from. Tables and figures that are saved after this say so too."""
        if isinstance(name, Source):
            notice, name = name.notice, name.kind
        self.data = STAND_IN if name == "the stand-in" else name
        markup = f"<b>Source: {html.escape(name)}.</b> {html.escape(notice)}"
        _show(f"Source: {name}. {notice}", f'<p class="source {NO_MATH}" style="{BOX}">{markup}</p>')

    def say(self, text: str) -> None:
        """A paragraph of plain text."""
        _show(text, f'<p class="{NO_MATH}">{html.escape(text)}</p>')

    def findings(self, found: pd.DataFrame, best: pd.DataFrame) -> None:
        """Say how many exceptions are significant and how many others passed, then explain the best."""
        once = one_direction(found)
        sure, others = once[once["significant"]], once[~once["significant"]]
        kinds = [f"{count:,} {kind}" for kind, count in sure["kind"].value_counts(sort=False).items() if count]
        size = {0: "No exception is", 1: "1 exception is"}.get(len(sure), f"{len(sure):,} exceptions are")
        text = f"{size} significant" + f" ({', '.join(kinds)})" * bool(kinds)
        text += f", among {found.attrs['candidates']:,} pairs of a rule and a subgroup."
        if len(others):
            text += f" {'Another ' * bool(kinds)}{len(others):,} passed the IM and DU thresholds but could be chance."
        if changed := others["kind"].isin(CHANGED).sum():
            text += f" In {changed:,} of those, the separate test of the odds ratio does show a change."
        if self.data == STAND_IN:
            text += " Whatever appears here is an artefact of how the synthetic rows were made."
        self.say(text)
        if lines := [(headline(row), explain(row)) for _, row in best.iterrows()]:
            markup = "".join(f"<li><b>{html.escape(head)}</b><br>{html.escape(rest)}</li>" for head, rest in lines)
            _show("\n".join(map(" ".join, lines)), f'<ol class="{NO_MATH}">{markup}</ol>')

    def table(
        self,
        frame: pd.DataFrame,
        name: str | None = None,
        caption: str = "",
        columns: Sequence[str] | None = None,
        most: int | None = 50,
        once: Collection[str] = (),
    ) -> None:
        """Show a table; see `stulong.present`. The CSV holds all its rows and columns."""
        shown = present(frame, columns, caption, most, once)
        _show(repr(shown), shown._repr_html_(), name)
        if self.folder and name:
            # The last digits of a p-value differ from one processor to another.
            floats = {
                column: values.map(lambda value: float(f"{value:.8g}"))
                for column, values in frame.select_dtypes(float).items()
            }
            write_results(
                frame.assign(**floats, **({"data": self.data} if self.data else {})),
                self.folder / "tables" / f"{name}.csv",
            )
            credited = present(frame, columns, f"{caption} Source: {self.data}." if self.data else caption, most, once)
            write_whole(self.folder / "latex" / f"{name}.tex", credited.to_latex().encode())

    def figure(self, ax: "Axes", name: str | None, description: str) -> None:
        """Show a figure. The description is its alternative text."""
        from matplotlib import pyplot

        from stulong.show.drawing import plain, png
        from stulong.show.svg import svg

        figure = ax.get_figure(root=True)
        assert figure
        if self.data:
            figure.supxlabel(plain(f"Source: {self.data}", 90, 1), x=0.99, ha="right", fontsize=7.5, color="dimgrey")
        picture = svg(figure, description)
        display({"image/svg+xml": picture, "text/plain": description}, raw=True)
        if self.folder and name:
            write_whole(self.folder / "figures" / f"{name}.svg", picture.encode())
            write_whole(self.folder / "figures" / f"{name}.png", png(figure, dpi=96))
        pyplot.close(figure)
