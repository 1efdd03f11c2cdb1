"""The cost of `stulong mine` as a user runs it: python -m benchmarks.wide [NHEFS | ROWSxCOLUMNS[:OUTCOME] ...]"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from shutil import unpack_archive
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks import tables
from benchmarks.timing import heading, row
from stulong.bundled import DATA, ROOT

CASES = ["NHEFS", "2000x10", "2000x100", "5000x10", "5000x300", "5000x1000:q0"]
RELEASED = "c06afe7"
ROUNDS = 5  # for NHEFS, where the two versions take turns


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


def mine(source: Path, file: Path, *options: str, **variables: str) -> Cost:
    """The cost of the command in a source tree, into a new folder. A failure ends the benchmark."""
    command = [sys.executable, "-m", "stulong", "mine", str(file), "--out", "report", *options]
    samples, done = [0], threading.Event()
    with TemporaryDirectory() as folder:
        start, before = time.perf_counter(), os.times()
        environment = os.environ | {"PYTHONPATH": str(source)} | variables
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


def released(folder: Path) -> Path | None:
    """The source of the released version, if git has it."""
    archive = folder / "released.tar"
    try:
        subprocess.run(["git", "archive", "--output", archive, RELEASED], cwd=ROOT, check=True, capture_output=True)
    except OSError, subprocess.CalledProcessError:
        return None
    unpack_archive(archive, folder / RELEASED)
    return folder / RELEASED


def beside_released(folder: Path) -> None:
    """The best of each version's runs, which leaves out the first one's compiling."""
    sources = list(filter(None, [ROOT, released(folder)]))
    rounds = [[mine(source, DATA / "nhefs.csv") for source in sources] for _ in range(ROUNDS)]
    now, *earlier = map(min, zip(*rounds, strict=True))
    show("NHEFS", now)
    first = mine(ROOT, DATA / "nhefs.csv", NUMBA_CACHE_DIR=str(folder / "empty cache"))
    show(f"NHEFS just after installing ({first.seconds / now.seconds:.1f}× as long)", first)
    if earlier:
        show(f"NHEFS at {RELEASED} ({earlier[0].seconds / now.seconds:.2f}× as long)", earlier[0])
    else:
        row(f"NHEFS at {RELEASED}", "skipped: git lacks that commit", "", "", "")


def seeded(case: str, folder: Path) -> None:
    size, _, outcome = case.partition(":")
    options = ["--outcome", outcome] if outcome else []
    table = tables.named(size)
    table.iloc[:, :10].to_csv(file := folder / f"{size}.csv", index=False)
    mine(ROOT, file, *options)  # compiles the kernels
    table.to_csv(file, index=False)
    show(" ".join([f"{len(table):,} × {table.shape[1]:,}", *options]), mine(ROOT, file, *options))


def main(cases: Sequence[str] = CASES) -> None:
    heading("`stulong mine` on", "Time", "Processor time", "Peak memory", "Written")
    with TemporaryDirectory() as folder:
        for case in cases:
            if case == "NHEFS":
                beside_released(Path(folder))
            else:
                seeded(case, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
