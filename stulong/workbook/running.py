"""Running notebooks with papermill, side by side, so that they can be stopped.

A kernel takes about as long to start as papermill to load, so papermill is imported once the first kernel is launched.
"""

import ast
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_client import KernelManager

from stulong.bundled import NOTEBOOKS
from stulong.errors import InputError
from stulong.workbook.kernels import KernelDidNotStart, Kernels

if TYPE_CHECKING:
    from nbformat import NotebookNode

MOST_KERNELS = 6
BAR = {"desc": "Running the notebook", "delay": 5, "leave": False, "disable": None}  # on a terminal only
_IMPORTING = threading.Lock()  # two threads that import one package may each see half of it


@dataclass(frozen=True)
class Job:
    """A shipped notebook, the name of its page, and its parameters. Those that it does not take are not passed."""

    notebook: str
    page: str
    parameters: dict[str, Any] = field(default_factory=dict)


def parameters_of(notebook: "NotebookNode") -> set[str]:
    """The names that the parameters cell assigns. `papermill.inspect_notebook` misses a line with a second "="."""
    (declared,) = (cell.source for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    names = (node for node in ast.walk(ast.parse(declared)) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _execute(job: Job, kernel: KernelManager, progress: bool) -> "NotebookNode":
    with _IMPORTING:
        import nbformat
        import papermill
        from nbclient.exceptions import DeadKernelError

    path = NOTEBOOKS / f"{job.notebook}.ipynb"
    notebook = nbformat.read(path, as_version=4)
    taken = parameters_of(notebook)
    try:
        done = papermill.execute_notebook(
            notebook,
            None,
            {name: value for name, value in job.parameters.items() if name in taken},
            kernel_name="python3",
            progress_bar=BAR if progress else False,
            stderr_file=sys.stderr if progress else None,
            km=kernel,
        )
    except papermill.PapermillExecutionError as error:
        cause = " ".join(error.evalue.split())
        if error.ename == "MemoryError":
            raise InputError("The memory ran out. Raise min_support, or choose fewer columns.") from None
        raise InputError(
            cause if error.ename == "InputError" else f"{path.name} failed with {error.ename}: {cause}"
        ) from None
    except DeadKernelError:
        raise InputError(
            f"The kernel of {path.name} died, perhaps for lack of memory. Choose a smaller search."
        ) from None
    except KernelDidNotStart:
        raise InputError(f"Jupyter's kernel did not start. To see why, run: {sys.executable} -m ipykernel") from None
    return tidy(done)


def tidy(notebook: "NotebookNode") -> "NotebookNode":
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


@contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def run(jobs: Sequence[Job], folder: Path, on_done: Callable[[Job], None] | None = None) -> list["NotebookNode"]:
    """Run the jobs side by side, working in `folder`. The first failure, or Ctrl-C, stops them all."""
    kernels = Kernels()

    def work(job: Job) -> "NotebookNode":
        with kernels.started(folder) as kernel:
            return _execute(job, kernel, progress=len(jobs) == 1)

    pool = ThreadPoolExecutor(min(len(jobs), os.cpu_count() or 1, MOST_KERNELS))
    with _silenced(logging.getLogger("papermill")), pool:  # papermill's failures reach us as exceptions
        try:
            futures = {pool.submit(work, job): job for job in jobs}
            waiting = set(futures)
            while waiting:
                # Without a timeout, a Ctrl-C that the system hands to another thread would not wake this one.
                finished, waiting = wait(waiting, timeout=0.2, return_when=FIRST_COMPLETED)
                for future in finished:
                    future.result()
                    if on_done:
                        on_done(futures[future])
        finally:
            kernels.stop()
    return [future.result() for future in futures]
