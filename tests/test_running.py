import logging
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import nbformat
import psutil
import pytest

from stulong import InputError
from stulong.workbook import kernels, running
from stulong.workbook.running import Job, run

PARAMETERS = 'outcome = None  # "column=value"\nsizes: list[int] = [\n    1,\n]'


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    """Writes a notebook of one cell after its parameters, and returns the job that runs it."""
    monkeypatch.setattr(running, "NOTEBOOKS", tmp_path)
    before = set(psutil.Process().children())

    def write(code, **parameters):
        cells = [nbformat.v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})]
        cells.append(nbformat.v4.new_code_cell(code))
        metadata = {"language_info": {"name": "python"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "small.ipynb")
        return Job("small", "small", parameters)

    yield write
    assert set(psutil.Process().children()) <= before


def test_a_notebook_gets_the_parameters_that_it_takes_and_nothing_else_changes(notebook, tmp_path, caplog):
    code = "import os; print(outcome, sizes, 'other' in dir(), os.listdir())"
    job = notebook(code, outcome='a="b"', sizes=[2], other=3)
    (done,) = run([job], tmp_path)
    assert done.cells[-1].outputs[0].text == "a=\"b\" [2] False ['small.ipynb']\n"
    assert logging.getLogger("papermill").level == logging.NOTSET
    assert not caplog.records


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import stulong; raise stulong.InputError('Two\\nlines.')", r"^Two lines\.$"),
        ("1 / 0", "^small.ipynb failed with ZeroDivisionError: division by zero$"),
        ("import os; os._exit(1)", "^The kernel of small.ipynb died"),
    ],
)
def test_a_failure_is_one_line(notebook, tmp_path, code, message):
    with pytest.raises(InputError, match=message):
        run([notebook(code)], tmp_path)


def test_a_kernel_that_cannot_start_is_one_line(notebook, tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "COMMAND", [kernels.COMMAND[0], "-c", "raise SystemExit(1)"])
    with pytest.raises(InputError, match="kernel did not start"):
        run([notebook("pass")], tmp_path)


@pytest.mark.parametrize(
    ("owner", "step"),
    [(ThreadPoolExecutor, "submit"), (kernels._Kernel, "start_kernel"), (kernels._Kernel, "client")],
)
def test_ctrl_c_as_the_first_kernel_starts_stops_every_job(notebook, tmp_path, monkeypatch, owner, step):
    job = notebook("import time; time.sleep(5); open('finished', 'w').close()")
    original, first = getattr(owner, step), threading.Lock()

    def interrupted(*arguments, **options):
        result = original(*arguments, **options)
        if first.acquire(blocking=False):
            signal.raise_signal(signal.SIGINT)  # to this thread, which need not be the main one
        return result

    monkeypatch.setattr(owner, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        run([job] * 3, tmp_path)
    assert not (tmp_path / "finished").exists()
