"""The command. Its report is that of `Analysis.save`, which test_analysis_report.py tests."""

import os
import signal
import subprocess
import sys
from dataclasses import fields

import nbformat
import numpy as np
import pandas as pd
import pytest
from commands import STULONG, prose, snapshot, stulong
from oracle import two_strata

from stulong import Options, __version__, analyse, cli, read_results
from stulong.bundled import NOTEBOOKS
from stulong.errors import IN_COMMAND
from stulong.workbook import mine

ASKED = ["--outcome", "B=y", "--missing", "sex=99", "--set", "weight=70,90", "--group", "sex", "--alpha", "0.1"]
NAME = "Łódź é.2023"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A survey with one reversed rule, mined on a stream that cannot spell its name."""
    folder, rng = tmp_path_factory.mktemp("mine"), np.random.default_rng(0)
    table = two_strata((500, 200, 200, 40), (1500, 600, 600, 400)).sample(frac=1, random_state=0)
    table = table.assign(weight=rng.normal(80, 10, 2000).round(1), sex=rng.choice(["f", "m", "99"], 2000))
    table.to_csv(folder / f"{NAME}.csv", index=False, sep=";", decimal=",")
    (folder / "labels.csv").write_text("column,code,label\nB,,Fell ill\n")
    command = [*STULONG, "mine", folder / f"{NAME}.csv", "--labels", folder / "labels.csv", *ASKED]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.decode("cp1252").split() == ["Open", r"\u0141ód\u017a", f"é.2023-report{os.sep}index.html"]
    return folder


def test_the_command_writes_what_the_function_saves(folder, tmp_path):
    options = {"outcome": "B=y", "missing": ["sex=99"], "set": ["weight=70,90"], "group": "sex", "alpha": 0.1}
    analyse(folder / f"{NAME}.csv", labels=folder / "labels.csv", **options).save(tmp_path)
    written, saved = snapshot(folder / f"{NAME}-report"), snapshot(tmp_path)
    assert {str(name) for name in written if written[name] != saved.get(name)} == {
        "analysis.ipynb",
        ".stulong-files.json",
    }
    assert set(read_results(tmp_path / "rules.csv")["consequents"]) == {frozenset(["B=y"])}
    assert all(text in prose(tmp_path / "index.html") for text in ("Fell ill = y", "70 to under 90"))


def test_no_file_names_a_folder_of_the_users(folder):
    assert not any(folder.name.encode() in content for content in snapshot(folder / f"{NAME}-report").values())


def test_the_notebook_can_be_edited_and_run_again_from_its_folder(folder):
    out = folder / f"{NAME}-report"
    before, notebook = snapshot(out), nbformat.read(out / "analysis.ipynb", 4)
    nbformat.validate(notebook)
    (parameters,) = (cell for cell in notebook.cells if cell.metadata.get("tags"))
    parameters.source = parameters.source.replace("min_im = 0.3", "min_im = 0.99")
    nbformat.write(notebook, out / "edited.ipynb")
    assert len(read_results(out / "exceptions.csv"))
    subprocess.run([sys.executable, "-m", "papermill", "edited.ipynb", "edited.ipynb"], cwd=out, check=True)
    assert read_results(out / "exceptions.csv").empty
    assert all(text in prose(out / "index.html") for text in ("--min-im 0.99", "Fell ill = y"))
    assert snapshot(out).keys() - before.keys() == {(out / "edited.ipynb").relative_to(out)}
    assert before.keys() <= snapshot(out).keys()


def test_the_command_and_its_notebook_write_one_report_in_place_despite_a_start_up_file(tmp_path, elsewhere):
    two_strata((50, 20, 20, 4), (150, 60, 60, 40)).to_csv(tmp_path / "t.csv", index=False)
    assert stulong("mine", "t.csv", "--alpha", "0.1", cwd=tmp_path).returncode == 0
    before, notebook = snapshot(out := tmp_path / "t-report"), nbformat.read(out / "analysis.ipynb", 4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    (out / "index.html").unlink()
    notebook.cells.append(nbformat.v4.new_code_cell("assert wandered"))
    nbformat.write(notebook, ran := tmp_path / "ran.ipynb")
    subprocess.run([sys.executable, "-m", "papermill", ran, ran], cwd=out, check=True)
    assert snapshot(out) == before


def test_the_notebooks_parameters_are_the_options():
    notebook = nbformat.read(NOTEBOOKS / "13_your_table.ipynb", 4)
    (source,) = (cell.source for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    assert source == mine.parameters_cell({})
    given, names = {"path": 'a "b"\\\n.csv', "exclude": ["😀", "'"], "day_first": False, "alpha": 1e-9}, {}
    exec(mine.parameters_cell(given), names)
    assert Options.among(names).keys() == {option.name for option in fields(Options)}
    assert {"path": names["path"], **Options(**Options.among(names)).changed} == given


def test_each_flag_reaches_the_analysis_and_no_default_does(monkeypatch):
    calls = []
    monkeypatch.setattr(cli, "mine", lambda *arguments: calls.append(arguments))
    cli.main(["mine", "t.csv", "--no-day-first", "--keep-all", "--adjust", "a", "b", "--adjust", "c", "--max-len", "3"])
    assert calls[0][2] == {"day_first": False, "keep_all": True, "adjust": ["a", "b", "c"], "max_len": 3}


def test_help_the_version_and_bad_numbers_load_no_scientific_library():
    program = """
import contextlib, sys
from stulong.cli import main
for arguments in (["--version"], ["mine", "--help"], ["mine", "t.csv", "--min-support", "10"]):
    with contextlib.suppress(SystemExit):
        main(arguments)
assert not {"numpy", "jupyter_client"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.startswith(f"stulong {__version__}\n")
    assert done.stderr == "stulong: --min-support must be at most 1, not 10. For 10%, write 0.1.\n"


def test_a_report_needs_no_slow_library(tmp_path):
    program = """
import sys
from stulong import bundled, cli
assert cli.main(["mine", str(bundled.DATA / "nhefs.csv"), "--group", "Sex"]) == 0
assert "matplotlib" not in sys.modules  # only an outcome's report has plots
assert cli.main(["mine", str(bundled.DATA / "nhefs.csv"), "--group", "Sex", "--outcome", "BMI"]) == 0
slow = {"statsmodels", "scipy.stats", "sklearn", "IPython", "jupyter_client", "nbformat"}
assert not slow & sys.modules.keys(), slow & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\n", [], "t.csv: The file has a header and no rows"),
        ("max_len,b\n1,2\n", ["--group", "max_lem"], "Did you mean 'max_len'"),
        ("a,b\n1,2\n", ["--no-header", "--header-rows", "2"], "--no-header and --header-rows contradict"),
        ("a,b\n1,2\n", ["--labels", "absent.csv"], "There is no file 'absent.csv'"),
        (None, [], "There is no file 't.csv'"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, content, options, message):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        (tmp_path / "t.csv").write_text(content, "utf-8")
    assert cli.main(["mine", "t.csv", *options]) == 2
    (line,) = filter(str.strip, capsys.readouterr().err.splitlines())
    assert message in line
    assert not IN_COMMAND.get()
    assert not (tmp_path / "t-report").exists()


def test_a_report_never_replaces_its_own_input(tmp_path):
    (tmp_path / "tables").mkdir()
    two_strata((50, 20, 20, 4), (150, 60, 60, 40)).to_csv(tmp_path / "tables" / "sample.csv", index=False)
    before = snapshot(tmp_path)
    done = stulong("mine", "tables/sample.csv", "--out", ".", cwd=tmp_path)
    assert (done.returncode, "its own input" in done.stderr, snapshot(tmp_path)) == (2, True, before)


def test_a_long_search_shows_progress_and_stops_on_ctrl_c(tmp_path):
    pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200_000, 60))).add_prefix("q").to_parquet(tmp_path / "t.pq")
    command = [*STULONG, "mine", "t.pq", "--max-len", "3", "--max-probe-len", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, encoding="utf-8") as process:
        assert any("Searching for" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert not (tmp_path / "t-report").exists()
