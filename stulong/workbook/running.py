"""Running notebooks with papermill, side by side, so that they can be stopped."""

import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
import psutil
from nbformat import NotebookNode
lazy import papermill
lazy from ipykernel.kernelspec import write_kernel_spec
lazy from nbclient.exceptions import DeadKernelError

from stulong.errors import InputError

MOST_KERNELS = 6
START_SECONDS = 600  # on a slow disk a kernel may take minutes to start


@dataclass(frozen=True)
class Job:
    """A notebook, the name of its page, and its parameters."""

    notebook: Path
    page: str
    parameters: dict[str, Any] = field(default_factory=dict)


def _start_worker(home: str) -> None:
    """Give a worker's kernels a Jupyter home of their own, so that none of the user's start-up files runs in them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command hears Ctrl-C, and stops its workers
    for stream in (1, 2):  # failures reach the command as exceptions
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os.environ.update(JUPYTER_PATH=home, IPYTHONDIR=home, PYTHONSTARTUP="")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the kernels already fill the cores
    tempfile.tempdir = home


def _execute(job: Job, may_retry: bool = True) -> tuple[Job, NotebookNode]:
    name, notebook = job.notebook.name, nbformat.read(job.notebook, as_version=4)
    try:
        done = papermill.execute_notebook(
            notebook,
            None,
            job.parameters,
            progress_bar=False,
            kernel_name="python3",
            start_timeout=START_SECONDS,
            cwd=tempfile.tempdir,
        )
    except papermill.PapermillExecutionError as error:
        cause = " ".join(error.evalue.split())
        if error.ename != "InputError":
            cause = f"{name} failed with {error.ename}: {cause}"
        raise InputError(cause) from None
    except DeadKernelError:
        raise InputError(f"The kernel of {name} died, perhaps for lack of memory. Close other programs.") from None
    except RuntimeError:
        if may_retry:  # kernels that start together can pick the same port
            return _execute(job, may_retry=False)
        raise InputError(f"Jupyter's kernel did not start. To see why, run: {sys.executable} -m ipykernel") from None
    return job, _tidy(done)


def _tidy(notebook: NotebookNode) -> NotebookNode:
    """Remove what differs from run to run: timings, paths, widget states and progress bars."""
    notebook.metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
    }
    for cell in notebook.cells:
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for output in cell.outputs:
                output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    return notebook


def run(jobs: Sequence[Job]) -> Generator[tuple[Job, NotebookNode]]:
    """Each job with its executed notebook, as it finishes. The first failure, or Ctrl-C, stops them all.

    They work in a temporary folder, so the paths among their parameters must be absolute.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        write_kernel_spec(Path(home, "kernels", "python3"))  # the user's "python3" may belong to another environment
        others, size = set(multiprocessing.active_children()), min(len(jobs), os.cpu_count() or 1, MOST_KERNELS)
        pool = multiprocessing.get_context("spawn").Pool(size, _start_worker, [home])
        try:
            yield from pool.imap_unordered(_execute, jobs)
        finally:
            workers = set(multiprocessing.active_children()) - others
            kernels = [kernel for worker in workers for kernel in psutil.Process(worker.pid).children()]
            pool.terminate()
            for kernel in kernels:
                with suppress(psutil.NoSuchProcess):
                    kernel.kill()
