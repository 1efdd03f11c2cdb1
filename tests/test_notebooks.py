import os
import shutil
import subprocess
import sys

import nbformat
import pytest

from stulong import read_results
from stulong.bundled import NOTEBOOKS, ROOT


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_each_has_parameters_and_stored_outputs_that_name_their_source(path):
    notebook = nbformat.read(path, 4)
    assert notebook.metadata.kernelspec.name == "python3"
    parameters, first, *_ = (cell for cell in notebook.cells if cell.cell_type == "code")
    assert parameters.metadata.tags == ["parameters"]
    source = first.outputs[0].data["text/plain"]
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
    measures = tmp_path / "stulong" / "measures.py"
    formulas = measures.read_text(encoding="utf-8")
    measures.write_text(formulas.replace("(az * b - bz * a) <= 0", "(az * b - bz * a) > 0"), encoding="utf-8")  # DU
    changed = nbval()
    assert (changed.returncode, "Cell outputs differ" in changed.stdout) == (1, True)
