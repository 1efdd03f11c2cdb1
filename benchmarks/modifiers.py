"""python -m benchmarks.modifiers [PART ...]: the search for modifiers beside its rivals, on seeded tables.

The parts are power, alarms, coverage and speed. R's methods need partykit, grf and coin, and are left out without.
"""

import shutil
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import trials
from benchmarks.timing import heading, row
from benchmarks.trials import KINDS, SHAPES, TRAPS, Trial
from stulong.models.fit import design_matrix, fit
from stulong.models.modifiers import search_modifiers

TABLES = 200  # for each cell of a table
SHARE_FOR = {"grf": 0.3}  # a slow rival gets only the first so many of them
Maker = Callable[[np.random.Generator], Trial]
Found = tuple[float, str, float]  # the p of "the effect varies", the first column, and the seconds of CPU


def drawn(name: str, makers: Sequence[Maker], size: int = TABLES) -> Iterator[Trial]:
    """Tables from each maker in turn, the same for every method."""
    return (makers[k % len(makers)](np.random.default_rng([k, zlib.crc32(name.encode())])) for k in range(size))


def ours(trial: Trial, *adjusters: str) -> Found:
    model, start = trial.model(*adjusters), time.process_time()
    found = search_modifiers(model, trial.exposure, trial.columns)
    return found.p, found.rows[0]["column"] if found.rows else "", time.process_time() - start


def bonferroni(trial: Trial) -> Found:
    """Wald's test of each column's product with the exposure, in a model with a straight line for every column."""
    blocks = {name: pd.get_dummies(trial.columns[[name]], drop_first=True).to_numpy(float) for name in trial.columns}
    mains, sample, p = np.hstack([*blocks.values(), trial.exposed[:, None]]), trial.model().sample, {}
    start = fit(trial.outcome, design_matrix(trial.outcome, mains), sample).coefficients
    for name, block in blocks.items():
        fitted = fit(trial.outcome, design_matrix(trial.outcome, mains, block * trial.exposed[:, None]), sample, start)
        p[name] = np.nan_to_num(fitted.infer(fitted.of_terms(np.arange(-block.shape[1], 0))).wald()[1], nan=1)
    return min(p.values()) * len(p), min(p, key=p.__getitem__), np.nan


def with_r(method: str, tables: list[Trial]) -> list[Found]:
    with TemporaryDirectory() as folder:
        for place, trial in enumerate(tables):
            first = pd.DataFrame({"y": trial.outcome.values, "exposed": trial.exposed.astype(int)})
            first.join(trial.columns).to_csv(Path(folder, str(place)), index=False)
        kind = type(tables[0].outcome).__name__.lower()
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), kind, method, *map(str, range(len(tables)))]
        lines = subprocess.check_output(command, cwd=folder, text=True).splitlines()
    return [(float(p.replace("NA", "nan")), column, float(seconds)) for p, column, seconds in map(str.split, lines)]


def has_r() -> bool:
    check = ["Rscript", "-e", "library(partykit); library(grf); library(coin)"]
    return bool(shutil.which("Rscript")) and subprocess.run(check, capture_output=True).returncode == 0


def _rate(method: str, name: str, makers: Sequence[Maker]) -> str:
    """Per cent significant: with a right column first, if there is one."""
    tables = list(drawn(name, makers, round(TABLES * SHARE_FOR.get(method, 1))))
    in_python = {"stulong": ours, "Bonferroni": bonferroni}.get(method)
    found = with_r(method, tables) if in_python is None else map(in_python, tables)  # type: ignore[call-overload]
    hits = [
        p < 0.05 and (column in trial.modifiers or not trial.modifiers)
        for (p, column, _), trial in zip(found, tables, strict=True)
    ]
    return f"{100 * np.mean(hits):.0f}"


def planted(kind: str, **options: float) -> list[Maker]:
    make: Callable[..., Trial] = trials.planted
    return [partial(make, kind=kind, rows=rows, shape=shape, **options) for rows in (500, 2000) for shape in SHAPES]


def power(*methods: str) -> None:
    methods = methods or ("stulong", "Bonferroni", *(["glmtree", "coin", "grf"] if has_r() else []))
    cases = {f"Planted, {kind}": planted(kind) for kind in KINDS}
    cases["Planted with no effect of its own, binary"] = planted("binary", share=0.5)
    for kind in KINDS[:2]:
        cases[f"benchtm, {kind}"] = [partial(trials.like_benchtm, kind=kind, scenario=k, z=4.25) for k in range(4)]
    for trap in ("randomised", "confounded"):
        cases[f"None, {trap}, binary"] = [partial(trials.trapped, kind="binary", rows=1000, trap=trap)]
    heading("Significant, and a right column first (%)", *methods)
    for name, makers in cases.items():
        can = [method in {"stulong", "Bonferroni"} or "time" not in name for method in methods]
        row(name, *(_rate(method, name, makers) if own else "" for method, own in zip(methods, can, strict=True)))


def alarms(*kinds: str) -> None:
    kinds = kinds or KINDS
    cases = {trap: [partial(trials.trapped, rows=rows, trap=trap) for rows in (500, 3000)] for trap in TRAPS}
    cases["by site"] = [partial(trials.by_site, rows=rows) for rows in (500, 3000)]
    cases["60 rows"] = [partial(trials.trapped, rows=60, trap="confounded")]
    for clusters in (12, 30, 300):
        cases[f"{clusters} clusters"] = [partial(trials.surveyed, rows=1500, clusters=clusters)]
    cases["30 clusters, exposed as wholes"] = [partial(trials.surveyed, rows=1500, clusters=30, by_cluster=True)]
    heading("False alarms (%)", *kinds)
    for name, makers in cases.items():
        row(name, *(_rate("stulong", name + kind, [partial(make, kind=kind) for make in makers]) for kind in kinds))
    costs = [partial(trials.skewed, rows=rows) for rows in (500, 3000)]
    row("skewed costs", *(_rate("stulong", "costs", costs) if kind == "numeric" else "" for kind in kinds))


def coverage() -> None:
    heading("The first row's interval covers the truth (%)", "raw", "shrunk", "raw, if significant", "shrunk, if so")
    for z in (0, 2, 4, 6):
        makers = [maker for kind in KINDS for maker in planted(kind, z=z)]
        raw, shrunk, significant = np.array([trials.covers(trial) for trial in drawn(f"z {z}", makers, 240)]).T
        rates = (f"{own.mean():.0%} of {len(own)}" for own in (raw, shrunk, raw[significant], shrunk[significant]))
        row(f"A planted z of {z}", *rates)


def speed() -> None:
    heading("Seconds of CPU", "stulong", "glmtree", "grf")
    tables = list(drawn("speed", planted("binary")[4:], 12))
    rivals = [with_r("whole_glmtree", tables), with_r("whole_grf", tables[:2])] if has_r() else []
    row("2,000 × 24", *(f"{np.mean([each[2] for each in own]):.3f}" for own in ([*map(ours, tables)], *rivals)))
    for kind, rows, size in [("time", 100_000, 24), ("binary", 5000, 300), ("binary", 5000, 1000)]:
        trial = trials.trapped(np.random.default_rng(0), kind, rows, "confounded", size)
        row(f"{rows:,} × {size:,}, {kind}, 5 adjusters", f"{ours(trial, *trial.columns.columns[:5])[2]:.2f}", "", "")


def main() -> None:
    speed()


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {"power": power, "alarms": alarms, "coverage": coverage, "speed": speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
