"""The folder of an analysis: its page, its results as CSV, its short tables as CSV and LaTeX, and its figures."""

import shutil
from pathlib import Path

import pandas as pd

from stulong.analysis.pipeline import Analysis
from stulong.report import page as report
from stulong.report.exhibits import Exhibits
from stulong.report.provenance import STAND_IN, bundled_source
from stulong.report.storing import steady, write_results
from stulong.report.tables import present
from stulong.saving import all_or_nothing, unedited, write_whole

RESULTS = ("effects", "modifiers", "interactions", "rules", "exceptions")
TABLES = {  # with their captions
    "headlines": "The leading interactions",
    "links": "The links between pairs of columns",
    "link_shares": "The leading links, level by level",
    "balance": "The sample by exposure",
    "curves": "The risk over time",
    "leading_rules": "The leading rules",
    "leading_exceptions": "The leading exceptions",
    "rules_by_group": "The leading rules in each group",
    "sample": "The sample",
    "decisions": "How the table was read and prepared",
}
NOTEBOOK = "analysis.ipynb"


def _write(analysis: Analysis, folder: Path) -> None:
    source, _ = bundled_source(analysis.reading.table) or (analysis.name, "")

    def write_csv(frame: pd.DataFrame, name: str) -> None:
        write_results(steady(frame).assign(data=source) if source == STAND_IN else steady(frame), folder / name)

    for name in RESULTS:
        write_csv(getattr(analysis, name), f"{name}.csv")
    for name, caption in TABLES.items():
        if (frame := getattr(analysis, name)) is not None:
            write_csv(frame, f"tables/{name}.csv")
            caption = f"{caption}. Source: {source}." if source else caption
            shown = present(frame, None, caption, once=["Rule"] if name == "rules_by_group" else [])
            write_whole(folder / "latex" / f"{name}.tex", shown.to_latex().encode())
    exhibits = Exhibits(analysis)
    for name, forest in exhibits.forests.items():
        write_csv(forest.rows, f"tables/{name}.csv")
        write_whole(folder / "latex" / f"{name}.tex", forest.to_latex().encode())
    for name, picture in exhibits.pictures.items():
        write_whole(folder / "figures" / f"{name}.svg", picture.svg.encode())
        write_whole(folder / "figures" / f"{name}.pdf", picture.pdf)
    write_whole(folder / "index.html", report.page(analysis, exhibits).encode())


def save(analysis: Analysis, folder: Path) -> Path:
    """Write them all or none, and return the page's path."""
    with all_or_nothing(folder, "mine") as draft:
        _write(analysis, draft)
        if NOTEBOOK in unedited(folder, "mine"):  # it may be what is running, and would be cleared as outdated
            shutil.copy2(folder / NOTEBOOK, draft)
    return folder / "index.html"
