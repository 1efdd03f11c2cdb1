"""The `stulong` command. What the subcommands need loads on first use, so that help and usage errors are instant."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from dataclasses import fields
from itertools import groupby
from pathlib import Path
from typing import Any, NoReturn

from stulong import __version__
from stulong.bundled import DATA, NOTEBOOKS
from stulong.core.thresholds import check_number
from stulong.errors import IN_COMMAND, InputError
from stulong.options import Options, flag
lazy from stulong.study import fingerprint
lazy from stulong.study.entry import REAL_FOLDER, VARIABLE, read_raw
lazy from stulong.study.fetch import PUBLIC_URL, fetch
lazy from stulong.study.fingerprint import source_of
lazy from stulong.workbook.building import report
lazy from stulong.workbook.mine import default_folder, mine


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def _report(entry: Path | None, out: Path, codebook: Path | None) -> int:
    print(f"Open {report(entry, out, codebook)}")
    return 0


def _mine(file: Path, out: Path | None, **given: Any) -> int:
    Options(**given)  # refuses a bad number before the libraries load
    print(f"Open {mine(file, out or default_folder(file), given)}")
    return 0


def _fetch(url: str | None, out: Path | None, timeout: float) -> int:
    check_number("timeout", timeout, 0.1, 86_400)
    folder = out or REAL_FOLDER
    rows = fetch(url or PUBLIC_URL, folder, timeout)
    print(f"Saved {', '.join(f'{table} ({count:,} rows)' for table, count in rows.items())} in {folder}.")
    source = source_of(folder / "Entry.csv")
    print(f"Source: {source.kind}. {source.notice}")
    if folder.resolve() != REAL_FOLDER.resolve():
        print(f"To use these tables without naming them, set {VARIABLE}={folder.resolve()}")
    return 0


def _check(file: Path) -> int:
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
    for section, options in groupby(fields(Options), lambda option: option.metadata["section"]):
        group = mine.add_argument_group(section)
        for option in options:
            argument, text = dict(option.metadata["argument"]), option.metadata["help"]
            if argument.get("action") == "either":
                argument["action"] = argparse.BooleanOptionalAction
            if option.default is not None and not isinstance(option.default, bool):
                text += f"; default: {option.default}"
            group.add_argument(flag(option.name), default=argparse.SUPPRESS, help=text.replace("%", "%%"), **argument)


def _parser() -> Parser:
    parser = Parser(prog="stulong", description="Strong association rules, and the subgroups where they break down.")
    parser.add_argument("--version", action="version", version=f"stulong {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Any, text: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=text, description=text)
        own.set_defaults(action=action)
        return own

    add = command("report", _report, "write the paper's tables and the other notebooks as pages").add_argument
    add("--entry", type=Path, metavar="FILE", help="an Entry table; default: the fetched one, or else the stand-in")
    add("--out", type=Path, default=Path("reports"), metavar="DIR", help="default: reports")
    add("--codebook", type=Path, metavar="FILE", help="corrections to the meaning of Entry's codes")
    _mine_options(command("mine", _mine, "find the rules in your own table, and the subgroups where they change"))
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
    if isinstance(sys.stdout, io.TextIOWrapper):  # as standard error does, for a path that the stream cannot spell
        sys.stdout.reconfigure(errors="backslashreplace")
    options = vars(_parser().parse_args(arguments))
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as on Ctrl-C
    in_command = IN_COMMAND.set(True)
    try:
        return int(options.pop("action")(**options))
    except (InputError, OSError) as error:
        print(f"stulong: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("stulong: The memory ran out. Raise --min-support, or choose fewer columns.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("stulong: Stopped. Earlier files are as they were.", file=sys.stderr)
        return 130
    finally:
        IN_COMMAND.reset(in_command)
        signal.signal(signal.SIGTERM, before)
