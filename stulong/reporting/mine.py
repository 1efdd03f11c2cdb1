"""`stulong mine`: the whole method on the user's own file."""

from pathlib import Path
from typing import Any

import nbformat

from stulong.errors import InputError
from stulong.reporting.html import write_page
from stulong.reporting.running import Job, run
from stulong.saving import all_or_nothing

NOTEBOOK = "13_your_table"


def mine(file: Path, out: Path, options: dict[str, Any]) -> Path:
    """Run the notebook with `options` as its parameters, write the report all or nothing, and return its index."""
    if not file.is_file():
        raise InputError(f"There is no file {str(file)!r}. Check the name and the folder.")
    if file.resolve() in {(out / name).resolve() for name in ("rules.csv", "exceptions.csv")}:
        raise InputError(f"The report would replace {file.name}, its own input. Name another folder with --out.")
    with all_or_nothing(out, "mine") as draft:
        (notebook,) = run([Job(NOTEBOOK, "index", {"path": str(file.resolve()), "out_dir": ".", **options})], draft)
        write_page(notebook, draft / "index.html", f"Rules and exceptions in {file.name}", "mine.html")
        nbformat.write(nbformat.from_dict(notebook), draft / "analysis.ipynb")
    return out / "index.html"
