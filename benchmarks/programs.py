"""Rivals of `find_interactions` that are programs of their own: R and PLINK. Each is given its input as files."""

import math
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import best_time

THREADS = 2


def absent(rival: str) -> str | None:
    """The Debian package that a rival needs, if it is not installed."""
    if rival == "boost":
        return None if shutil.which("plink1.9") else "plink1.9"
    has_r = shutil.which("Rscript")
    if rival == "loglin":
        return None if has_r else "r-base-core"
    has_survey = has_r and subprocess.run(["Rscript", "-e", "library(survey)"], capture_output=True).returncode == 0
    return None if has_survey else "r-cran-survey"


def _codes(table: pd.DataFrame) -> pd.DataFrame:
    return table.apply(lambda column: column.cat.codes if column.dtype == "category" else column)


def with_r(script: str, table: pd.DataFrame, attributes: int, sample: int) -> float:
    """R's seconds for all sets of three of the first columns, scaled up from a sample. Reading is not timed."""
    rng = np.random.default_rng(0)
    sets = [1 + rng.choice(attributes, 3, replace=False) for _ in range(sample)]
    with TemporaryDirectory() as folder:
        _codes(table).to_csv(Path(folder, "table.csv"), index=False)
        pd.DataFrame(sets).to_csv(Path(folder, "sets.csv"), index=False)
        command = ["Rscript", str(Path(__file__).with_name(f"{script}.R")), "table.csv", "sets.csv"]
        return float(subprocess.check_output(command, cwd=folder)) * math.comb(attributes, 3)


def _write_plink(table: pd.DataFrame, outcome: str, stem: Path) -> None:
    """PLINK's binary files: two bits for each person at each variant, the variants' names, and the outcome."""
    variants = table.drop(columns=outcome)
    bits = np.array([0b00, 0b10, 0b11], np.uint8)  # 0b01 would be a missing genotype
    with stem.with_suffix(".bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for _, column in variants.items():
            fours = np.pad(bits[column.cat.codes], (0, -len(table) % 4)).reshape(-1, 4)
            file.write((fours @ np.array([1, 4, 16, 64], np.uint8)).tobytes())
    stem.with_suffix(".bim").write_text("".join(f"1 {name} 0 {k} A C\n" for k, name in enumerate(variants, 1)))
    stem.with_suffix(".fam").write_text(
        "".join(f"{k} {k} 0 0 1 {y + 1}\n" for k, y in enumerate(table[outcome].cat.codes, 1))
    )


def with_plink(table: pd.DataFrame, outcome: str) -> tuple[float, set[frozenset[str]]]:
    """The seconds of PLINK's whole process, and the pairs that it reports."""
    command = f"plink1.9 --bfile table --fast-epistasis boost --threads {THREADS} --memory 2000 --out found"
    with TemporaryDirectory() as folder:
        _write_plink(table, outcome, Path(folder, "table"))
        seconds, _ = best_time(lambda: subprocess.run(command.split(), cwd=folder, check=True, capture_output=True))
        found = pd.read_csv(Path(folder, "found.epi.cc"), sep=r"\s+")
    return seconds, set(map(frozenset, zip(found["SNP1"], found["SNP2"], strict=True)))
