"""Every other feature, on a small and a large survey: python -m benchmarks.features [WORDS IN A NAME]"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat
from matplotlib.figure import Figure

import stulong
from benchmarks import tables
from benchmarks.timing import best_time, heading, row
from stulong import figures
from stulong.report.drawing import png

SIZES = (2_000, 100_000, 500_000)
MOST_IN_A_SHEET = 100_000  # writing the workbook takes minutes beyond this
Call = Callable[[], Any]
WRITERS: dict[str, Callable[[pd.DataFrame, str], Any]] = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "csv.gz": lambda table, path: table.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1}),
    "parquet": pd.DataFrame.to_parquet,
    "arff": stulong.write_arff,
    "dta": lambda table, path: table.to_stata(path, write_index=False),
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}
FIRST_CALL = "import stulong; stulong.find_exceptions(stulong.load_entry())"


def python(*arguments: object, **variables: str) -> None:
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)


def drawn(name: str, *arguments: Any) -> bytes:
    figure = Figure(figsize=(9, 5), layout="constrained")
    getattr(figures, name)(*arguments, ax=figure.add_subplot())
    return png(figure)


def moved(control: Any, *values: Any) -> Call:
    turn = count()
    return lambda: setattr(control, "value", values[next(turn) % len(values)])


def calls(rows: int, folder: Path) -> Iterator[tuple[str, Callable[[], Call | None]]]:
    """Each feature's name, and a function that sets up the call to time."""
    raw = tables.survey(rows)
    table = stulong.prepare(raw)
    rules, found = stulong.find_rules(table), stulong.find_exceptions(table)

    @cache
    def explorer(view: str) -> Any:
        opened = stulong.explore(raw, by="q0")
        opened.controls["view"].value = view
        return opened

    def saved(ending: str) -> str:
        if not (path := folder / f"{rows}.{ending}").exists():
            WRITERS[ending](raw, str(path))
        return str(path)

    def reading(ending: str) -> Call | None:
        return None if ending == "xlsx" and rows > MOST_IN_A_SHEET else partial(stulong.read_table, saved(ending))

    for ending in WRITERS:
        yield f"`read_table`, {ending}", partial(reading, ending)
    numeric, surveyed = table.assign(weight=raw["weight"]), raw.assign(unit=raw.index % 60)
    direct: dict[str, Call] = {
        "`prepare`": lambda: stulong.prepare(raw),
        "`prepare`, by entropy": lambda: stulong.prepare(raw, method="entropy", target="q0"),
        "`prepare`, by clustering": lambda: stulong.prepare(raw, method="cluster"),
        "`find_exceptions`, 5% missing": lambda: stulong.find_exceptions(table),
        "`find_interactions`, 5% missing": lambda: stulong.find_interactions(table),
        "`find_rules`, adjusted": lambda: stulong.find_rules(table.assign(age=raw["age"]), adjust="age"),
        "`find_interactions`, adjusted": lambda: stulong.find_interactions(table.assign(age=raw["age"]), adjust="age"),
        "`analyse`": lambda: stulong.analyse(raw),
        "`analyse`, adjusted": lambda: stulong.analyse(raw, adjust="age"),
        "`analyse`, weighted and clustered": lambda: stulong.analyse(surveyed, weight="income", cluster="unit"),
        "`find_confidence_exceptions`": lambda: stulong.find_confidence_exceptions(table),
        "`compare_groups`, every rule": lambda: stulong.compare_groups(table, rules, "q0"),
        "`confirm`, every exception": lambda: stulong.confirm(table, found),
        "`adjust`, 100 exceptions": lambda: stulong.adjust(table, found.head(100), "age"),
        "`find_quantitative_rules`": lambda: stulong.find_quantitative_rules(numeric, "weight"),
        "`find_range_rules`, 20 intervals": lambda: stulong.find_range_rules(numeric, {"weight": 20}),
        "`highlights`": lambda: stulong.highlights(table, found),
        "`write_results`": lambda: stulong.write_results(found, folder / "found.csv"),
        "`write_arff`": lambda: stulong.write_arff(table, folder / "table.arff"),
        "Figure: funnel": lambda: drawn("rule_across_probes", table, found, found),
        "Figure: heat map": lambda: drawn("exception_heat_map", table, found),
        "Figure: IM against DU": lambda: drawn("im_against_du", found),
        "Figure: graph": lambda: drawn("rule_graph", rules),
        "Explorer: opening": lambda: stulong.explore(raw, by="q0"),
    }
    for name, call in direct.items():
        yield name, partial(lambda call: call, call)
    yield "`prune`, rules of 3 conditions", lambda: partial(stulong.prune, stulong.find_rules(table, max_len=3))
    yield "Explorer: moving IM", lambda: moved(explorer("exceptions").controls["min_im"], 0.35, 0.3)
    yield (
        "Explorer: selecting a rule",
        lambda: partial(lambda own, turn: own.select(next(turn)), explorer("rules"), count()),
    )
    yield "`stulong mine`, csv", lambda: partial(python, "-m", "stulong", "mine", saved("csv"), "--out", folder / "out")


def main(words: str = "") -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        heading("Feature", *(f"{rows:,} rows" for rows in SIZES))
        for sizes in zip(*(calls(rows, folder) for rows in SIZES), strict=True):
            if words in (feature := sizes[0][0]):
                ready = (set_up() for _, set_up in sizes)
                row(feature, *(f"{best_time(call, 1.5, 4)[0]:.2f} s" if call else "–" for call in ready))
        heading("From a new process", "Time")
        for feature, call in {
            "`stulong --help`": lambda: python("-m", "stulong", "--help"),
            "First search of the stand-in": lambda: python("-c", FIRST_CALL),
            "The same just after installing": lambda: python(
                "-c", FIRST_CALL, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=name)
            ),
            "`stulong report`": lambda: python("-m", "stulong", "report", "--out", folder / "report"),
        }.items():
            if words in feature:
                row(feature, f"{best_time(call, 3, 3)[0]:.2f} s")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
