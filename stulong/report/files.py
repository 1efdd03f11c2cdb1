"""The folder of an analysis: its page, its results as CSV, and its short tables as CSV and LaTeX."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from stulong.manifest import unedited
from stulong.report import page as report
from stulong.report.provenance import STAND_IN, bundled_source
from stulong.report.storing import steady, write_results
from stulong.report.tables import present
from stulong.saving import all_or_nothing

if TYPE_CHECKING:
    from stulong.analysis.pipeline import Analysis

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


def _write(analysis: "Analysis", folder: Path) -> None:
    source, _ = bundled_source(analysis.reading.table) or (analysis.name, "")

    def write_csv(frame: pd.DataFrame, name: str) -> None:
        write_results(steady(frame).assign(data=source) if source == STAND_IN else steady(frame), folder / name)

    for name in RESULTS:
        write_csv(getattr(analysis, name), f"{name}.csv")
    (folder / "latex").mkdir()
    for name, caption in TABLES.items():
        if (frame := getattr(analysis, name)) is not None:
            write_csv(frame, f"tables/{name}.csv")
            caption = f"{caption}. Source: {source}." if source else caption
            shown = present(frame, None, caption, once=["Rule"] if name == "rules_by_group" else [])
            (folder / "latex" / f"{name}.tex").write_bytes(shown.to_latex().encode())
    (folder / "index.html").write_bytes(report.page(analysis).encode())


def save(analysis: "Analysis", folder: Path) -> Path:
    """Write them all or none, and return the page's path."""
    with all_or_nothing(folder, "mine") as draft:
        _write(analysis, draft)
        if NOTEBOOK in unedited(folder, "mine"):  # it may be what is running, and would be cleared as outdated
            shutil.copy2(folder / NOTEBOOK, draft)
    return folder / "index.html"
