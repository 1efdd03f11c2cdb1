"""An executed notebook as one self-contained page."""

import re
from pathlib import Path
from typing import Any

import jinja2
import mistune
from nbformat import NotebookNode

from stulong.report.html import TEMPLATES, render_page

_TEMPLATES = TEMPLATES.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("stulong.workbook"), jinja2.PackageLoader("stulong.report")])
)
_TEMPLATES.filters["markdown"] = mistune.create_markdown(plugins=["table"])
BY_GROUP = ("03_rules", "05_exceptions")
LEFT_OUT = {"parameters", "injected-parameters", "notebook-only"}  # parameters may hold paths on the user's machine


def page_of(notebook: str, group: str = "total") -> str:
    """The name of a notebook's page."""
    name = "index" if notebook.startswith("00") else notebook[3:]
    return f"{name}_{group}" if notebook in BY_GROUP else name


def _links_to_pages(markup: str) -> str:
    """Links between notebooks, such as 06_audit.ipynb, as links between their pages."""
    return re.sub(r'(?<=<a href=")(\d\d_\w+)\.ipynb', lambda link: f"{page_of(link[1])}.html", markup)


def title_of(notebook: NotebookNode) -> str:
    return str(notebook.cells[0].source.splitlines()[0].lstrip("# "))


def write_template(name: str, path: Path, **values: Any) -> None:
    path.write_text(_TEMPLATES.get_template(name).render(values), encoding="utf-8", newline="\n")


def write_page(notebook: NotebookNode, path: Path, title: str, template: str = "page.html", **values: Any) -> None:
    """Write a notebook's prose and results, with its code behind a switch."""
    cells = [cell for cell in notebook.cells[1:] if not LEFT_OUT & set(cell.metadata.get("tags", []))]
    lead = notebook.cells[0].source.partition("\n")[2]
    values |= {"title": title, "lead": lead, "cells": cells, "is_index": path.name == "index.html"}
    page = _links_to_pages(render_page(_TEMPLATES.get_template(template), **values))
    path.write_text(page, encoding="utf-8", newline="\n")
