import json
import os
import signal
import sys
import threading
import time
from unittest.mock import Mock

import nbformat
import psutil
import pytest

from stulong import InputError
from stulong.workbook.running import Job, _execute, run


@pytest.fixture
def notebook(tmp_path):
    """Writes a notebook of one cell after its parameters, and returns the job that runs it."""

    def write(code, **parameters):
        cells = [nbformat.v4.new_code_cell("outcome = None", metadata={"tags": ["parameters"]})]
        cells.append(nbformat.v4.new_code_cell(code))
        metadata = {"language_info": {"name": "python"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "small.ipynb")
        return Job(tmp_path / "small.ipynb", "small", parameters)

    return write


def test_a_notebook_gets_its_parameters_and_none_of_the_users_set_up(notebook, tmp_path, monkeypatch, elsewhere):
    (foreign := tmp_path / "kernels" / "python3").mkdir(parents=True)
    (foreign / "kernel.json").write_text(json.dumps({"argv": ["absent"], "display_name": "", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    before = dict(os.environ)
    ((_, done),) = run([notebook("import sys; print(outcome, 'wandered' in dir(), sys.executable)", outcome='a="b"')])
    assert done.cells[-1].outputs[0].text == f'a="b" False {sys.executable}\n'
    assert dict(os.environ) == before


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import stulong; raise stulong.InputError('Two\\nlines.')", r"^Two lines\.$"),
        ("1 / 0", "^small.ipynb failed with ZeroDivisionError: division by zero$"),
        ("import os; os._exit(1)", "^The kernel of small.ipynb died"),
    ],
)
def test_a_failure_is_one_line(notebook, capfd, code, message):
    with pytest.raises(InputError, match=message):
        list(run([notebook(code)]))
    assert capfd.readouterr() == ("", "")


def test_a_kernel_that_cannot_start_is_one_line(notebook, tmp_path, monkeypatch):
    (tmp_path / "ipykernel_launcher.py").write_text("raise SystemExit(1)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match="kernel did not start"):
        list(run([notebook("pass")]))


def test_ctrl_c_stops_a_busy_kernel(notebook, tmp_path):
    job = notebook("import os, time; os.mkdir(f'{outcome}/{os.getpid()}.busy'); time.sleep(60)", outcome=str(tmp_path))
    kernels = []

    def interrupt():
        while not kernels:
            time.sleep(0.05)
            kernels.extend(psutil.Process(int(path.stem)) for path in tmp_path.glob("*.busy"))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        list(run([job] * 3))
    assert not psutil.wait_procs(kernels, timeout=10)[1]


def test_a_kernel_that_does_not_start_is_tried_once_more(tmp_path, monkeypatch):
    nbformat.write(notebook := nbformat.v4.new_notebook(), tmp_path / "empty.ipynb")
    job, failure = Job(tmp_path / "empty.ipynb", "empty"), RuntimeError("Kernel died before replying")
    monkeypatch.setattr("papermill.execute_notebook", Mock(side_effect=[failure, notebook, failure, failure]))
    assert _execute(job) == (job, notebook)
    with pytest.raises(InputError, match="did not start"):
        _execute(job)
