"""The `stulong` command. Each subcommand imports what it needs, so that help and usage errors are instant."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from stulong.bundled import DATA, NOTEBOOKS
from stulong.checks import check_length, check_number, check_share
from stulong.errors import InputError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def _report(entry: Path | None, out: Path, codebook: Path | None) -> int:
    from stulong.reporting.report import report

    print(f"Open {report(entry, out, codebook)}")
    return 0


def _mine(file: Path, out: Path | None, **options: Any) -> int:
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        flag = f"--{name.replace('_', '-')}"
        if name in {"min_support", "max_support", "alpha"}:
            check_share(flag, value)
        elif name in {"min_confidence", "min_im", "min_du"}:
            check_number(flag, value, high=1)
        elif name in {"max_len", "max_probe_len", "bins"}:
            check_length(flag, value, 1 if name == "max_probe_len" else 2)

    from stulong.reporting.mine import mine

    folder = Path(f"{file.name.partition('.')[0] or 'table'}-report")
    print(f"Open {mine(file, out or folder, given)}")
    return 0


def _fetch(url: str | None, out: Path | None, timeout: float) -> int:
    from stulong.study.fetch import PUBLIC_URL, fetch
    from stulong.study.fingerprint import source_of
    from stulong.study.raw import REAL_FOLDER, VARIABLE

    check_number("--timeout", timeout, 0.1, 86_400)
    folder = out or REAL_FOLDER
    rows = fetch(url or PUBLIC_URL, folder, timeout)
    print(f"Saved {', '.join(f'{table} ({count:,} rows)' for table, count in rows.items())} in {folder}.")
    source = source_of(folder / "Entry.csv")
    print(f"Source: {source.kind}. {source.notice}")
    if folder.resolve() != REAL_FOLDER.resolve():
        print(f"To use these tables without naming them, set {VARIABLE}={folder.resolve()}")
    return 0


def _check(file: Path) -> int:
    from stulong.study import fingerprint
    from stulong.study.raw import read_raw

    lines = fingerprint.differences(read_raw(file), fingerprint.real_fingerprint())
    if not lines:
        print(f"{file.name} is verified STULONG: its rows, groups, means and values match the real Entry table.")
        return 0
    print(
        f"{file.name} is {fingerprint.source_of(file).kind}, not the real Entry table. It differs in:",
        *lines,
        sep="\n  ",
    )
    return 1


def _notebooks(folder: Path) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    for source in sorted(NOTEBOOKS.glob("*.ipynb")):
        if (target := folder / source.name).exists():
            print(f"Kept your {target}")
        else:
            target.write_bytes(source.read_bytes())
    print(f"The notebooks are in {folder}. Open them with: jupyter lab {folder}")
    return 0


def _codebook() -> int:
    sys.stdout.buffer.write((DATA / "codebook.toml").read_bytes())
    return 0


def _mine_options(mine: argparse.ArgumentParser) -> None:
    mine.add_argument("file", type=Path, help="CSV, TSV, Excel, Parquet, ARFF, Stata, SPSS or SAS")
    mine.add_argument("--out", type=Path, metavar="DIR", help="default: NAME-report")
    add = mine.add_argument_group("the question").add_argument
    add("--columns", nargs="+", action="extend", metavar="NAME", help="use only these columns")
    add("--exclude", nargs="+", action="extend", metavar="NAME", help="leave these columns out")
    add("--group", metavar="NAME", help="set the leading rules side by side for each value of this column")
    add("--outcome", metavar="NAME[=VALUE]", help="only rules that lead to this column, or to one of its values")
    add = mine.add_argument_group("thresholds").add_argument
    for flag, default in (
        ("min-support", 0.01),
        ("max-support", 1),
        ("min-confidence", 0),
        ("min-im", 0.3),
        ("min-du", 0.05),
        ("alpha", 0.05),
    ):
        add(f"--{flag}", type=float, metavar="X", help=f"default: {default}")
    add("--max-len", type=int, metavar="N", help="conditions in a rule; default: 2")
    add("--max-probe-len", type=int, metavar="N", help="conditions in a subgroup; default: 1")
    add(
        "--keep-redundant",
        action="store_true",
        default=None,
        help="keep both directions, and longer findings that add nothing",
    )
    add = mine.add_argument_group("preparing").add_argument
    add("--bins", type=int, metavar="N", help="intervals for a continuous column; default: 4")
    add("--binning", choices=["frequency", "width", "cluster", "entropy"], help="default: frequency")
    add(
        "--set",
        dest="overrides",
        action="append",
        metavar="NAME=CHOICE",
        help="keep, drop, width:5, or cuts such as 30,50",
    )
    add = mine.add_argument_group("reading").add_argument
    add("--missing", nargs="+", action="extend", metavar="[NAME=]CODE", help="further codes for a missing value")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where the file does not show it")
    add("--day-first", action=argparse.BooleanOptionalAction, help="whether 01/02/2024 is in February")
    add("--encoding", metavar="NAME", help="for text that is neither Unicode nor Western European, such as cp1250")


def _parser() -> Parser:
    parser = Parser(prog="stulong", description="Strong association rules, and the subgroups where they break down.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Any, text: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=text, description=text)
        own.set_defaults(action=action)
        return own

    add = command("report", _report, "write the paper's tables and the other notebooks as pages").add_argument
    add("--entry", type=Path, metavar="FILE", help="an Entry table; default: the fetched one, or else the stand-in")
    add("--out", type=Path, default=Path("reports"), metavar="DIR", help="default: reports")
    add("--codebook", type=Path, metavar="FILE", help="corrections to the meaning of Entry's codes")
    _mine_options(command("mine", _mine, "find rules and exceptions in your own table"))
    add = command("fetch", _fetch, "download the real STULONG tables").add_argument
    add("--url", help="mysql://user:password@host:port/database; default: the CTU Prague repository")
    add("--out", type=Path, metavar="DIR", help="default: data/real")
    add("--timeout", type=float, default=30, metavar="SECONDS", help="how long to wait for the server; default: 30")
    command("check", _check, "exit with 0 only if a file is the real Entry table").add_argument("file", type=Path)
    add = command("notebooks", _notebooks, "copy the notebooks out, to edit them").add_argument
    add("folder", type=Path, nargs="?", default=Path("notebooks"), help="default: notebooks")
    command("codebook", _codebook, "print the meaning of Entry's codes, to correct it")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as on Ctrl-C
    try:
        return int(options.pop("action")(**options))
    except (InputError, OSError) as error:
        print(f"stulong: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("stulong: Stopped. Earlier files are as they were.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, before)
