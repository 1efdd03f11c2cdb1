"""`stulong report`: the paper's tables for every group, and the other articles, as pages."""

import re
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import jinja2
import mistune
from nbformat import NotebookNode

from stulong.bundled import NOTEBOOKS
from stulong.report.html import TEMPLATES, render_page
from stulong.saving import all_or_nothing
from stulong.study.entry import GROUPS, entry_file, load_entry
from stulong.study.fingerprint import source_of
from stulong.study.paper import TITLES
from stulong.workbook.running import Job, run

EVERY_GROUP = (*GROUPS, "total")
ARTICLES = (
    "00_overview",
    "01_data_preparation",
    "02_worked_examples",
    "03_rules",
    "04_groups_side_by_side",
    "05_exceptions",
    "06_audit",
    "07_evidence_for_table_7",
    "08_chance_and_power",
    "09_nhefs",
    "10_follow_up",
    "11_binning",
    "14_beyond_im_and_du",
    "15_survey_weights",
    "16_a_trial",
)
SLOWEST = "08_chance_and_power"  # started first, so that it does not run alone at the end
PINNED = ".stand-in-only"  # marks the repository's reports folder, which is committed
BY_GROUP = ("03_rules", "05_exceptions")
LEFT_OUT = {"parameters", "injected-parameters", "notebook-only"}  # parameters may hold paths on the user's machine
_TEMPLATES = TEMPLATES.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("stulong.workbook"), jinja2.PackageLoader("stulong.report")])
)
_TEMPLATES.filters["markdown"] = mistune.create_markdown(plugins=["table"])


def _page_of(notebook: str, group: str = "total") -> str:
    """The name of a notebook's page."""
    name = "index" if notebook.startswith("00") else notebook[3:]
    return f"{name}_{group}" if notebook in BY_GROUP else name


def _links_to_pages(markup: str) -> str:
    """Links between notebooks, such as 06_audit.ipynb, as links between their pages."""
    return re.sub(r'(?<=<a href=")(\d\d_\w+)\.ipynb', lambda link: f"{_page_of(link[1])}.html", markup)


def _write_page(notebook: NotebookNode, path: Path, title: str, template: str = "page.html", **values: Any) -> None:
    """Write a notebook's prose and results, with its code behind a switch."""
    cells = [cell for cell in notebook.cells[1:] if not LEFT_OUT & set(cell.metadata.get("tags", []))]
    lead = notebook.cells[0].source.partition("\n")[2]
    values |= {"title": title, "lead": lead, "cells": cells, "is_index": path.name == "index.html"}
    page = _links_to_pages(render_page(_TEMPLATES.get_template(template), **values))
    path.write_text(page, encoding="utf-8", newline="\n")


def _jobs(parameters: dict[str, Any]) -> list[Job]:
    jobs = []
    for name in ARTICLES:
        for own in [{"group": group} for group in EVERY_GROUP] if name in BY_GROUP else [{}]:
            jobs.append(Job(NOTEBOOKS / f"{name}.ipynb", _page_of(name, **own), parameters | own))
    return jobs


def _executed(jobs: list[Job]) -> list[NotebookNode]:
    done = {}
    with closing(run(sorted(jobs, key=lambda job: job.notebook.stem != SLOWEST))) as finishing:
        for job, notebook in finishing:
            done[job.page] = notebook
            print(f"[{len(done):2}/{len(jobs)}] {job.page}", file=sys.stderr)
    return [done[job.page] for job in jobs]


def _describe(job: Job, notebook: NotebookNode) -> dict[str, Any]:
    group = job.parameters.get("group")
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    tables = [name for output in outputs if (name := output.get("metadata", {}).get("table"))]
    title = notebook.cells[0].source.splitlines()[0].lstrip("# ")
    suffix = {None: "", "total": ": all groups"}.get(group, f": group {group}")
    return {"name": job.page, "title": title + suffix, "tables": tables}


def _grid(pages: list[dict[str, Any]]) -> dict[str, list[dict[str, str] | None]]:
    """Where each of the paper's tables is, for each group."""
    homes = {table: {"page": page["name"], "name": table} for page in pages for table in page["tables"]}
    columns = (*EVERY_GROUP, "side_by_side")
    return {
        f"{number}. {title}": [homes.get(f"table{number}_{group}") for group in columns]
        for number, title in TITLES.items()
    }


def report(entry: Path | None, out: Path, codebook: Path | None = None) -> Path:
    """Write the report, all or nothing, and return the path of its index."""
    file = entry_file(entry).resolve()
    load_entry(file, codebook)  # refuses a bad file before any kernel starts
    source = source_of(file, codebook)
    if (out / PINNED).exists() and (source.kind != "the stand-in" or source.corrected):
        out = out / "local"
    print(f"Source: {source.kind} ({file.name})", file=sys.stderr)
    with all_or_nothing(out, "report") as draft:
        jobs = _jobs({"entry_path": str(file), "codebook": codebook and str(codebook.resolve()), "out_dir": str(draft)})
        notebooks = _executed(jobs)
        index, *pages = described = list(map(_describe, jobs, notebooks, strict=True))
        for page, notebook in zip(pages, notebooks[1:], strict=True):
            _write_page(notebook, draft / f"{page['name']}.html", page["title"])
        contents = {"pages": pages, "grid": _grid(pages), "groups": [*EVERY_GROUP, "side by side"]}
        _write_page(notebooks[0], draft / "index.html", index["title"], "index.html", **contents)
        readme = _TEMPLATES.get_template("README.md").render(source=source, pages=described)
        (draft / "README.md").write_bytes(readme.encode())
    return out / "index.html"
