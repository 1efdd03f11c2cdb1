import ast
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

import stulong
from stulong import read_results, study
from stulong.bundled import NOTEBOOKS, ROOT

each_notebook = pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
PARTS = ("core", "study", "figures")
PUBLIC = {"stulong": stulong.__all__, **{f"stulong.{part}": getattr(stulong, part).__all__ for part in PARTS}}


def code_of(path):
    return "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")


def internals_in(code):
    """What code takes from the package, by import or by attribute, that is no public name."""
    used = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            used += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            used += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            home = f"stulong.{node.value.id}" if node.value.id in PARTS else node.value.id
            used.append(f"{home}.{node.attr}")
    parts = (name.rpartition(".") for name in used if name.startswith("stulong."))
    return {f"{home}.{name}" for home, _, name in parts if name not in PUBLIC.get(home, [])}


@each_notebook
def test_each_uses_only_public_names(path):
    assert internals_in(code_of(path)) == set()


@pytest.mark.parametrize(
    "code",
    ["import stulong.measures", "from stulong.report.tables import present", "study.raw.STAND_IN", "stulong.mining"],
)
def test_an_internal_name_is_noticed(code):
    assert internals_in(code)


def test_every_name_of_the_study_loads_and_is_documented():
    manual = (ROOT / "docs" / "workbook.md").read_text(encoding="utf-8")
    for name in study.__all__:
        assert getattr(study, name).__doc__
        assert f"`{name}" in manual


@each_notebook
def test_none_types_out_a_default_threshold(path):
    if path.stem == "13_your_table":
        pytest.skip("Its parameters are generated from the options.")
    assert not re.findall(r"^(?:min_support = 0.01|min_im = 0.30?|min_du = 0.05|alpha = 0.05)\b", code_of(path), re.M)


@each_notebook
def test_each_has_parameters_and_stored_outputs_that_name_their_source(path):
    notebook = nbformat.read(path, 4)
    assert notebook.metadata.kernelspec.name == "python3"
    parameters, first, *_ = (cell for cell in notebook.cells if cell.cell_type == "code")
    assert parameters.metadata.tags == ["parameters"]
    source = first.outputs[0].data["text/plain"]
    if path.stem == "13_your_table":  # an analysis names its source in its summary
        source = first.outputs[0].data["text/html"].partition("<strong>")[2]
    on_entry = "entry_path" in parameters.source and path.stem != "10_follow_up"
    assert source.startswith("Source: the stand-in." if on_entry else "Source: ")
    assert str(ROOT) not in path.read_text(encoding="utf-8")


def test_plain_papermill_takes_a_group(tmp_path):
    parameters = ["-p", "group", "C", "-p", "out_dir", "."]
    command = [sys.executable, "-m", "papermill", NOTEBOOKS / "03_rules.ipynb", "out.ipynb", *parameters]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert set(read_results(tmp_path / "tables" / "table6_C.csv")["n"]) == {114}


def test_nbval_fails_when_a_formula_changes(tmp_path):
    for name in ("stulong", "data"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(NOTEBOOKS / "02_worked_examples.ipynb", tmp_path)

    def nbval():
        command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "02_worked_examples.ipynb"]
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")

    assert nbval().returncode == 0
    measures = tmp_path / "stulong" / "core" / "measures.py"
    with measures.open("a", encoding="utf-8") as formulas:
        formulas.write("\nlift = confidence\n")
    changed = nbval()
    assert (changed.returncode, "Cell outputs differ" in changed.stdout) == (1, True)
