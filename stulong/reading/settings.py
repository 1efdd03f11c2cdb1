"""The options of reading, and what they say about one column."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stulong.checks import Names, as_list, check_length
from stulong.columns import label
from stulong.errors import InputError, check_choice

Codes = Iterable[Any] | Mapping[str, Any] | str | float | None


def _listed(codes: Codes) -> list[Any]:
    if codes is None:
        return []
    return list(codes) if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]


def codes_for(codes: Codes, name: str) -> list[str]:
    """The codes that hold for one column, as text. In a list, "age=99" is for the column age only."""
    if isinstance(codes, Mapping):
        codes = {str(key): value for key, value in codes.items()}.get(name)
    return [label(code).removeprefix(f"{name}=").strip() for code in _listed(codes)]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`read_file` describes each."""

    missing: Codes = None
    not_missing: Codes = None
    text: Names = None
    labels: str | Path | None = None
    no_header: bool = False
    header_rows: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        check_choice("decimal mark", self.decimal or ".", ".,")
        check_length("header_rows", self.header_rows)
        if self.no_header and self.header_rows:
            raise InputError("no_header (--no-header) and header_rows (--header-rows) contradict each other. Give one.")
        for option in ("missing", "not_missing", "text"):  # an iterator would serve only the first column
            if not isinstance(value := getattr(self, option), Mapping):
                object.__setattr__(self, option, _listed(value))

    def check_columns(self, names: Iterable[str]) -> None:
        """Refuse an option that names a column which is not there."""
        names = list(names)
        named = as_list(self.text)
        for codes in (self.missing, self.not_missing):
            if isinstance(codes, Mapping):
                named += as_list(codes)
                continue
            for code in map(str, _listed(codes)):
                if "=" in code[1:] and not code.startswith(("<", ">", *(f"{name}=" for name in names))):
                    named.append(code.rpartition("=")[0])
        for name in named:
            check_choice("column", name, names)

    def keeps_text(self, name: str) -> bool:
        return name in as_list(self.text)
