"""The meaning of Entry's codes: the shipped codebook, with the user's corrections laid over it."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd

from stulong.bundled import DATA
from stulong.core.items import label
from stulong.errors import InputError, check_choice, listed


@dataclass(frozen=True)
class Field:
    """One coded attribute. data/codebook.toml explains the keys."""

    column: str
    codes: dict[int, str]
    not_stated: list[int] = field(default_factory=list)
    empty: str = ""
    empty_when: dict[str, list[int]] = field(default_factory=dict)
    empty_unless: dict[str, list[int]] = field(default_factory=dict)
    inferred: bool = False

    @property
    def columns(self) -> list[str]:
        return [self.column, *self.empty_when, *self.empty_unless]

    def decode(self, name: str, raw: pd.DataFrame) -> pd.Categorical:
        """The attribute's value for each man."""
        codes = raw[self.column]
        unknown = codes[codes.notna() & ~codes.isin([*self.codes, *self.not_stated])]
        if len(unknown):
            raise InputError(
                f"Column {self.column} has the unknown code {listed(map(label, sorted(unknown.unique())))} in "
                f"{len(unknown)} of its rows. Correct the file, or give the code a meaning under [{name}] in a "
                "codebook.toml beside it."
            )
        applies = codes.isna() & bool(self.empty)
        for other, wanted in self.empty_when.items():
            applies &= raw[other].isin(wanted)
        for other, unwanted in self.empty_unless.items():
            applies &= raw[other].notna() & ~raw[other].isin(unwanted)
        values = dict.fromkeys(filter(None, [self.empty, *self.codes.values()]))
        decoded = codes.mask(codes.isin(self.not_stated)).map(self.codes).astype(object)
        return pd.Categorical(decoded.mask(applies, self.empty), list(values))


def _field(name: str, keys: dict[str, Any]) -> Field:
    for key in keys:
        check_choice(f"key in [{name}] named", key, [known.name for known in fields(Field)])
    codes = {int(code): str(value) for code, value in keys["codes"].items()}
    conditions = {
        key: {column.upper(): list(map(int, wanted)) for column, wanted in keys.get(key, {}).items()}
        for key in ("empty_when", "empty_unless")
    }
    not_stated = list(map(int, keys.get("not_stated", [])))
    return Field(
        keys["column"].upper(),
        codes,
        not_stated,
        str(keys.get("empty", "")),
        **conditions,
        inferred=bool(keys.get("inferred")),
    )


def load_codebook(corrections: Path | None = None) -> dict[str, Field]:
    """The coded attributes. A file of corrections may replace keys, and add attributes."""
    sections = tomllib.loads((DATA / "codebook.toml").read_text(encoding="utf-8"))
    if corrections is None:
        return {name: _field(name, keys) for name, keys in sections.items()}
    from stulong.reading.text import read_text

    try:
        for name, keys in tomllib.loads(read_text(corrections, None)).items():
            if not {"column", "codes"} <= set(keys):
                check_choice("attribute", name, sections)
            before = sections.get(name, {})
            # A code that now has a meaning is no longer "not stated", unless the user says that it is.
            unstated = [code for code in before.get("not_stated", []) if str(code) not in keys.get("codes", {})]
            sections[name] = before | {"not_stated": unstated} | keys
        return {name: _field(name, keys) for name, keys in sections.items()}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{corrections.name} cannot be used: {cause}. Compare it with the shipped codebook.") from None
