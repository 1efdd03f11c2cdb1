"""`stulong mine`: the whole method on the user's own file, and a notebook that they can go on from."""

import json
import os
from collections.abc import Mapping
from dataclasses import fields
from itertools import groupby
from pathlib import Path
from typing import Any

from stulong.analysis.pipeline import analyse
from stulong.bundled import NOTEBOOKS
from stulong.errors import InputError
from stulong.options import Options
from stulong.saving import MANIFEST, all_or_nothing, unedited

NOTEBOOK = NOTEBOOKS / "13_your_table.ipynb"
COMPRESSED = {".gz", ".bz2", ".xz", ".zip"}


def default_folder(file: Path) -> Path:
    """The file's name without its format's ending.

    >>> [str(default_folder(Path(name))) for name in ("data/survey.csv.gz", "wave.2023.csv", "wave.2024")]
    ['survey-report', 'wave.2023-report', 'wave.2024-report']
    """
    name = Path(file.stem if file.suffix.lower() in COMPRESSED else file.name)
    return Path(f"{name if name.suffix[1:].isdigit() else name.stem}-report")


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | list) else repr(value)


def parameters_cell(values: Mapping[str, Any]) -> str:
    """The notebook's parameters: its table, its folder, and every option with its value or else its default."""
    lines = [
        f"path = {_literal(values.get('path'))}  # your file; None means the NHEFS example",
        f"out_dir = {_literal(values.get('out_dir'))}  # a folder to save the report in",
    ]
    for section, options in groupby(fields(Options), lambda option: option.metadata["section"]):
        lines += ["", f"# {section.capitalize()}"]
        for option in options:
            value = _literal(values.get(option.name, option.default))
            lines.append(f"{option.name} = {value}  # {option.metadata['help']}")
    return "\n".join(lines)


def _seen_from(folder: Path, file: Path) -> str:
    """A file's path from the notebook's folder, so that it names none of the user's folders above both."""
    try:
        return Path(os.path.relpath(file.parent.resolve() / file.name, folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return file.name


def _check_inputs_stay(inputs: list[Path], draft: Path, out: Path) -> None:
    """Refuse to publish a draft that would replace or clear a file that it was made from."""
    names = {path.relative_to(draft).as_posix() for path in draft.rglob("*")} | unedited(out, "mine")
    for file in inputs:
        if any((out / name).exists() and file.samefile(out / name) for name in names):
            raise InputError(f"The report would replace {file.name}, its own input. Name another folder with --out.")


def _notebook(values: Mapping[str, Any]) -> bytes:
    """The shipped notebook with other parameters, and without its outputs."""
    notebook = json.loads(NOTEBOOK.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
        if "parameters" in cell["metadata"].get("tags", []):
            cell["source"] = parameters_cell(values).splitlines(keepends=True)
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n"


def mine(file: Path, out: Path, options: dict[str, Any]) -> Path:
    """Write the report and a notebook that reproduces it, all or nothing, and return the report's index."""
    named = {"path": file, "labels": options.get("labels")}
    inputs = {name: Path(path).expanduser() for name, path in named.items() if path is not None}
    with all_or_nothing(out, "mine") as draft:
        analyse(file, **options).save(draft)
        (draft / MANIFEST).unlink()  # the folder gets one that holds the notebook too
        paths = {name: _seen_from(out, path) for name, path in inputs.items()}
        (draft / "analysis.ipynb").write_bytes(_notebook(options | paths | {"out_dir": "."}))
        _check_inputs_stay(list(inputs.values()), draft, out)
    return out / "index.html"
