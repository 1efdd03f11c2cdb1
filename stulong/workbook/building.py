"""`stulong report`: the paper's tables for every group, and the other articles, as pages."""

import sys
from itertools import count
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from stulong.saving import all_or_nothing
from stulong.study.entry import GROUPS, load_entry
from stulong.study.fingerprint import source_of
from stulong.study.paper import TITLES
from stulong.study.raw import entry_file
from stulong.workbook.pages import BY_GROUP, page_of, title_of, write_page, write_template
from stulong.workbook.running import Job, run

EVERY_GROUP = (*GROUPS, "total")
NOTEBOOKS = (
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
)
SLOWEST = "08_chance_and_power"  # started first, so that it does not run alone at the end
PINNED = ".stand-in-only"  # marks the repository's reports folder, which is committed


def _jobs(parameters: dict[str, Any]) -> list[Job]:
    jobs = []
    for notebook in NOTEBOOKS:
        if notebook in BY_GROUP:
            jobs += [Job(notebook, page_of(notebook, group), parameters | {"group": group}) for group in EVERY_GROUP]
        else:
            jobs.append(Job(notebook, page_of(notebook), parameters))
    return jobs


def _describe(job: Job, notebook: NotebookNode) -> dict[str, Any]:
    group = job.parameters.get("group")
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    tables = [name for output in outputs if (name := output.get("metadata", {}).get("table"))]
    suffix = {None: "", "total": ": all groups"}.get(group, f": group {group}")
    return {"name": job.page, "title": title_of(notebook) + suffix, "tables": tables}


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
    jobs = _jobs({"entry_path": str(file), "codebook": codebook and str(codebook.resolve()), "out_dir": "."})
    order, finished = sorted(jobs, key=lambda job: job.notebook != SLOWEST), count(1)
    with all_or_nothing(out, "report") as draft:
        done = run(order, draft, lambda job: print(f"[{next(finished):2}/{len(jobs)}] {job.page}", file=sys.stderr))
        notebooks = [done[order.index(job)] for job in jobs]
        index, *pages = described = list(map(_describe, jobs, notebooks))
        for page, notebook in zip(pages, notebooks[1:], strict=True):
            write_page(notebook, draft / f"{page['name']}.html", page["title"])
        contents = {"pages": pages, "grid": _grid(pages), "groups": [*EVERY_GROUP, "side by side"]}
        write_page(notebooks[0], draft / "index.html", index["title"], "index.html", **contents)
        write_template("README.md", draft / "README.md", source=source, pages=described)
    return out / "index.html"
