"""`find_interactions` beside R and PLINK: python -m benchmarks.interactions [RIVAL:ROWSxATTRIBUTES ...]"""

import math
import sys
from collections.abc import Sequence
from typing import Any

import pandas as pd
from numba import config

import stulong
from benchmarks import tables
from benchmarks.programs import THREADS, absent, with_plink, with_r
from benchmarks.timing import alone, best_time, heading, row

CASES = [
    "loglin:32000x30",
    "loglin:5000x100",
    "loglin:500000x30",
    "boost:100000x500",
    "boost:5000x3000",
    "svyglm:20000x30",
]
TABLES = {"loglin": tables.synthetic, "boost": tables.genotypes, "svyglm": tables.sampled}
OPTIONS: dict[str, dict[str, Any]] = {
    "loglin": {},
    "boost": {"outcome": "y"},
    "svyglm": {"design": stulong.Design(weight="w", strata="s", cluster="c")},
}
NAMES = {"loglin": "R `tabulate` and `loglin`", "boost": "PLINK `--fast-epistasis boost`", "svyglm": "R `svyglm`"}
SAMPLES = {"loglin": 1000, "svyglm": 20}  # sets that R is timed on


def attributes_of(found: pd.DataFrame) -> set[frozenset[str]]:
    """The three attributes of each significant finding."""
    sides = found.loc[found["q"] <= 0.05, ["antecedents", "consequents", "probe"]].to_numpy()
    return {frozenset(item.partition("=")[0] for side in finding for item in side) for finding in sides}


def ours(rival: str, table: pd.DataFrame) -> tuple[float, set[frozenset[str]]]:
    """Our time once the kernels are compiled, on as many threads as PLINK has."""
    config.NUMBA_NUM_THREADS = THREADS  # type: ignore[attr-defined]
    stulong.find_interactions(table, **OPTIONS[rival])
    seconds, found = best_time(lambda: stulong.find_interactions(table, **OPTIONS[rival]))
    return seconds, attributes_of(found)


def compare(rival: str, rows: int, attributes: int) -> None:
    table = TABLES[rival](rows, attributes)
    seconds, found = alone(ours, rival, table)
    if rival == "boost":
        theirs, pairs = with_plink(table, "y")
        for finder, hit in {"PLINK": tables.PLANTED in pairs, "stulong": tables.PLANTED | {"y"} in found}.items():
            if not hit:
                sys.exit(f"{finder} missed the interaction that was planted in {rows:,} × {attributes:,}.")
        how = "every pair; both find the planted one"
    else:
        theirs = with_r(rival, table, attributes, SAMPLES[rival])
        how = f"scaled up from {SAMPLES[rival]:,} to {math.comb(attributes, 3):,} sets"
    size = f"{rows:,} × {attributes:,}"
    row(size, f"{len(found):,}", f"{seconds:.3f} s", NAMES[rival], f"{theirs:,.2f} s ({theirs / seconds:,.1f}×)", how)


def main(cases: Sequence[str] = CASES) -> None:
    print(f"\nstulong and PLINK run on {THREADS} threads, and R on one.")
    lacking = {rival: package for rival in NAMES if (package := absent(rival))}
    for rival, package in lacking.items():
        print(f"{NAMES[rival]} is skipped. Install Debian's {package}.")
    heading("Table", "Significant sets", "stulong", "Rival", "Its time", "Timed on")
    for case in cases:
        rival, size = case.split(":")
        if rival not in lacking:
            compare(rival, *map(int, size.split("x")))


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
