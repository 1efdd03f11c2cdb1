"""The cost of `stulong mine` as a user runs it: python -m benchmarks.wide [NHEFS | ROWSxCOLUMNS[:OUTCOME] ...]"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks import tables
from benchmarks.timing import heading, row
from stulong.bundled import DATA, ROOT

CASES = ["NHEFS", "2000x10", "2000x100", "5000x10", "5000x300", "5000x1000:q0"]
ROUNDS = 5  # for NHEFS


class Cost(NamedTuple):
    seconds: float
    processor: float
    memory: int
    written: int


def watch_memory(command: psutil.Process, samples: list[int], done: threading.Event) -> None:
    """Sample the resident bytes of the command and its kernel together."""
    while not done.wait(0.1):
        with suppress(psutil.Error):
            samples.append(sum(process.memory_info().rss for process in (command, *command.children())))


def mine(file: Path, *options: str, **variables: str) -> Cost:
    """The cost of the command, into a new folder. A failure ends the benchmark."""
    command = [sys.executable, "-m", "stulong", "mine", str(file), "--out", "report", *options]
    samples, done = [0], threading.Event()
    with TemporaryDirectory() as folder:
        start, before = time.perf_counter(), os.times()
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as process:
            threading.Thread(
                target=watch_memory, args=(psutil.Process(process.pid), samples, done), daemon=True
            ).start()
        seconds, after = time.perf_counter() - start, os.times()
        done.set()
        if process.returncode:
            sys.exit(f"stulong mine failed on {file.name}.")
        processor = after.children_user + after.children_system - before.children_user - before.children_system
        written = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    return Cost(seconds, processor, max(samples), written)


def show(name: str, cost: Cost) -> None:
    row(
        name,
        f"{cost.seconds:.2f} s",
        f"{cost.processor:.2f} s",
        f"{cost.memory / 1e6:,.0f} MB",
        f"{cost.written / 1e6:,.1f} MB",
    )


def first_and_later(folder: Path) -> None:
    """The best of some runs, which leaves out the first one's compiling; and a run that has to compile."""
    show("NHEFS", later := min(mine(DATA / "nhefs.csv") for _ in range(ROUNDS)))
    first = mine(DATA / "nhefs.csv", NUMBA_CACHE_DIR=str(folder / "empty cache"))
    show(f"NHEFS just after installing ({first.seconds / later.seconds:.1f}× as long)", first)


def seeded(case: str, folder: Path) -> None:
    size, _, outcome = case.partition(":")
    options = ["--outcome", outcome] if outcome else []
    table = tables.named(size)
    table.iloc[:, :10].to_csv(file := folder / f"{size}.csv", index=False)
    mine(file, *options)  # compiles the kernels
    table.to_csv(file, index=False)
    show(" ".join([f"{len(table):,} × {table.shape[1]:,}", *options]), mine(file, *options))


def main(cases: Sequence[str] = CASES) -> None:
    heading("`stulong mine` on", "Time", "Processor time", "Peak memory", "Written")
    with TemporaryDirectory() as folder:
        for case in cases:
            if case == "NHEFS":
                first_and_later(Path(folder))
            else:
                seeded(case, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
