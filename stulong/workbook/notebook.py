"""What a notebook shows and saves. Everything is shown as plain text too, so that nbval can compare it."""

import html
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from IPython.display import display
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from stulong.analysis.wording import explain, headline
from stulong.mining.redundancy import one_direction
from stulong.report.cards import card_html
from stulong.report.provenance import STAND_IN
from stulong.report.storing import steady, write_results
from stulong.report.tables import NO_MATH, heading_of, present
from stulong.saving import write_whole
lazy from stulong.report.drawing import png
lazy from stulong.report.labels import plain
lazy from stulong.report.svg import svg
lazy from stulong.study.fingerprint import Source

BOX = "border-left:4px solid #E69F00;padding:.5em .9em;background:rgba(230,159,0,.12)"


def _show(text: str, markup: str, anchor: str | None = None) -> None:
    display({"text/plain": text, "text/html": markup}, raw=True, metadata={"table": anchor} if anchor else {})


class Page:
    """Shows a notebook's results, each with its source.

    With `out_dir`, each named table is also saved as CSV and LaTeX, and each named figure as SVG and PNG.
    """

    def __init__(self, out_dir: str | Path | None = None) -> None:
        self.folder = Path(out_dir) if out_dir else None
        self.data = ""

    def source(self, name: str | Source, notice: str = "") -> None:
        """State where the data come from. Tables and figures after this say so too."""
        if not isinstance(name, str):
            notice, name = name.notice, name.kind
        self.data = STAND_IN if name == "the stand-in" else name
        markup = f"<b>Source: {html.escape(name)}.</b> {html.escape(notice)}"
        _show(f"Source: {name}. {notice}", f'<p class="source {NO_MATH}" style="{BOX}">{markup}</p>')

    def say(self, text: str, see: tuple[str, str] | None = None) -> None:
        """A paragraph of plain text. `see` ends it with a link: its words, and the notebook that it leads to."""
        link = f' <a href="{html.escape(see[1])}">{html.escape(see[0])}</a>.' if see else ""
        _show(text, f'<p class="{NO_MATH}">{html.escape(text)}{link}</p>')

    def explain(self, findings: pd.DataFrame) -> None:
        """A numbered list of findings, each in plain words."""
        if lines := [explain(row) for _, row in findings.iterrows()]:
            items = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
            _show("\n".join(lines), f'<ol class="{NO_MATH}">{items}</ol>')

    def headlines(self, interactions: pd.DataFrame) -> None:
        """Each interaction as a card: its sentence, its four risks and their picture."""
        for _, row in interactions.iterrows():
            _show(f"{headline(row)} {explain(row)}", card_html(row))

    def findings(self, found: pd.DataFrame, best: pd.DataFrame) -> None:
        """Say how many exceptions are significant and how many others passed, then explain the best."""
        once = one_direction(found)
        significant = once[once["significant"]]
        text = {0: "No exception is", 1: "1 exception is"}.get(len(significant), f"{len(significant):,} exceptions are")
        text += f" significant, among {found.attrs['candidates']:,} pairs of a rule and a subgroup."
        by_kind = significant["kind"].value_counts(sort=False)
        if kinds := [f"{count:,} {kind}" for kind, count in by_kind.items() if count]:
            text += f" By kind: {', '.join(kinds)}."
        if others := len(once) - len(significant):
            text += f" {others:,} passed the IM and DU thresholds but could be chance."
        if self.data == STAND_IN:
            text += " Whatever appears here is an artefact of how the synthetic rows were made."
        self.say(text)
        self.explain(best)

    def table(
        self,
        frame: pd.DataFrame,
        name: str | None = None,
        caption: str = "",
        columns: Sequence[str] | None = None,
        most: int | None = 50,
        once: Collection[str] = (),
        notes: pd.DataFrame | None = None,
        link: str = "",
    ) -> None:
        """Show a table; see `stulong.present`. The CSV holds all its rows and columns.

        `notes` has the frame's rows and some of its columns. A cell with a note is marked, and leads to `link`.
        """
        if self.data:
            caption = f"{caption}. Source: {self.data}." if caption else f"Source: {self.data}."
        shown = present(frame, columns, caption, most, once)
        if notes is not None:
            cells = notes.head(len(shown.text)).reset_index(drop=True).rename(columns=heading_of)
            marks = {cell: note for cell, note in cells.filter(shown.text.columns).stack().dropna().items() if note}
            shown = replace(shown, marks=marks, link=link)
        _show(repr(shown), shown._repr_html_(), name)
        if self.folder and name:
            saved = steady(frame).assign(data=self.data) if self.data else steady(frame)
            write_results(saved, self.folder / "tables" / f"{name}.csv")
            write_whole(self.folder / "latex" / f"{name}.tex", shown.to_latex().encode())

    def figure(self, ax: Axes, name: str | None, description: str) -> None:
        """Show a figure. The description is its alternative text."""
        figure = ax.get_figure(root=True)
        assert figure
        if self.data:
            figure.supxlabel(plain(f"Source: {self.data}", 90), x=0.99, ha="right", fontsize=8, color="dimgrey")
        picture = svg(figure, description)
        display({"image/svg+xml": picture, "text/plain": description}, raw=True)
        if self.folder and name:
            write_whole(self.folder / "figures" / f"{name}.svg", picture.encode())
            write_whole(self.folder / "figures" / f"{name}.png", png(figure, dpi=96))
        pyplot.close(figure)
