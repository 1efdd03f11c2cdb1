"""The options of the pipeline, declared once for the function, the command, the notebook and the explorer.

It imports no scientific library, so that the command's help and refusals are instant.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial, wraps
from pathlib import Path
from typing import Any, Protocol

from stulong import defaults
from stulong.core.thresholds import check_length, check_number, check_share
from stulong.errors import InputError, check_choice, not_found

Names = str | Iterable[str] | None
QUESTION, SAMPLE, THRESHOLDS, PREPARING, READING = "the question", "the sample", "thresholds", "preparing", "reading"


def as_list(names: Names) -> list[str]:
    """One name, several or none, as a list without repeats."""
    if names is None:
        return []
    return (
        list(dict.fromkeys(map(str, names)))
        if isinstance(names, Iterable) and not isinstance(names, str)
        else [str(names)]
    )


def _about(section: str, text: str, check: Callable[[str, Any], None] | None = None, **argument: Any) -> dict[str, Any]:
    """An option's place in the help, its meaning, its check, and what argparse needs to know."""
    return {"section": section, "help": text, "check": check, "argument": argument}


_name = partial(_about, metavar="NAME")
_names = partial(_about, metavar="NAME", nargs="+", action="extend")
_number = partial(_about, THRESHOLDS, metavar="X", type=float)
_whole = partial(_about, metavar="N", type=int)
_switch = partial(_about, action="store_true")
_at_most_1 = partial(check_number, high=1)
_at_least_2 = partial(check_length, least=2)


def _positive(name: str, value: object) -> None:
    if value is not None:
        check_number(name, value, low=0)
    if value == 0:
        raise InputError(f"The {name} must be above 0. Give a time within follow-up.")


def _option[T](default: T, about: dict[str, Any]) -> T:
    return field(default=default, metadata=about)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `stulong.analyse`, which are the flags of `stulong mine`."""

    columns: Names = _option(None, _names(QUESTION, "use only these columns"))
    exclude: Names = _option(None, _names(QUESTION, "leave these columns out"))
    outcome: str | None = _option(
        None, _about(QUESTION, "the column to explain, or the value of it that is the event", metavar="NAME[=VALUE]")
    )
    time: str | None = _option(None, _name(QUESTION, "the follow-up time to the outcome's event, or none"))
    horizon: float | None = _option(
        None, _about(QUESTION, "the follow-up time at which risks are stated", _positive, metavar="TIME", type=float)
    )
    exposures: Names = _option(
        None, _names(QUESTION, "the columns whose effect is asked for, or one level of each", metavar="NAME[=VALUE]")
    )
    reference: Mapping[str, Any] | Names = _option(
        None,
        _names(
            QUESTION,
            "the level that an exposure's others are set against, or the outcome's value for no event",
            metavar="NAME=VALUE",
        ),
    )
    subgroups: Names = _option(None, _names(QUESTION, "only these columns may define subgroups"))
    adjust: Names = _option(None, _names(QUESTION, "hold these columns fixed by regression, or all"))
    later: Names = _option(
        None, _names(QUESTION, "columns recorded after the exposure: never an exposure, subgroup or explanation")
    )
    where: Names = _option(
        None, _names(QUESTION, "keep the rows that meet each condition, such as Age>=20", metavar="CONDITION")
    )
    group: str | None = _option(None, _name(QUESTION, "compare the leading links across the values of this column"))

    count: str | None = _option(None, _name(SAMPLE, "the column that says how many records a row stands for, or none"))
    weight: str | None = _option(None, _name(SAMPLE, "the column of sampling weights, or none"))
    strata: str | None = _option(None, _name(SAMPLE, "the column of sampling strata, or none"))
    cluster: str | None = _option(None, _name(SAMPLE, "the column of sampling units or of repeated people, or none"))

    min_support: float = _option(
        defaults.MIN_SUPPORT, _number("the least share of rows for a rule and for an exception's subgroup", check_share)
    )
    max_support: float = _option(1.0, _number("leave out of rules the values that a larger share has", check_share))
    min_confidence: float = _option(0.0, _number("the least confidence of a rule", partial(_at_most_1, low=0)))
    min_lift: float = _option(1.0, _number("the least lift of a rule", partial(check_number, low=0)))
    min_im: float = _option(defaults.MIN_IM, _number("the least IM of an exception", _at_most_1))
    min_du: float = _option(defaults.MIN_DU, _number("the least DU of an exception", _at_most_1))
    alpha: float = _option(defaults.ALPHA, _number("the false discovery rate", check_share))
    max_len: int | None = _option(2, _whole(THRESHOLDS, "conditions in a rule", _at_least_2))
    max_probe_len: int | None = _option(1, _whole(THRESHOLDS, "conditions in an exception's subgroup", check_length))
    keep_redundant: bool = _option(
        False, _switch(THRESHOLDS, "keep both directions, and longer findings that add nothing")
    )
    keep_all: bool = _option(
        False, _switch(THRESHOLDS, "keep all that passes the thresholds, significant or not, and however many")
    )

    bins: int = _option(4, _whole(PREPARING, "intervals for a continuous column", _at_least_2))
    binning: str = _option(
        "frequency",
        _about(PREPARING, "how continuous columns are cut", choices=["frequency", "width", "cluster", "entropy"]),
    )
    set: Mapping[str, Any] | Names = _option(
        None,
        _about(
            PREPARING,
            "how to prepare a column: keep, drop, width:5, or cuts such as 30,50",
            metavar="NAME=CHOICE",
            action="append",
        ),
    )

    missing: Iterable[Any] | Mapping[str, Any] | str | float | None = _option(
        None, _names(READING, "further codes for a missing value", metavar="[NAME=]CODE")
    )
    not_missing: Names = _option(None, _names(READING, "codes such as NA that are values", metavar="[NAME=]CODE"))
    text: Names = _option(None, _names(READING, "columns to keep as text, exactly as they are written"))
    labels: str | Path | None = _option(None, _about(READING, "a file of labels for names and codes", metavar="FILE"))
    no_header: bool = _option(False, _switch(READING, "the first row is a record"))
    header_rows: int | None = _option(None, _whole(READING, "how many rows the header has", check_length))
    sheet: str | None = _option(None, _name(READING, "the sheet of a workbook"))
    decimal: str | None = _option(
        None, _about(READING, "the decimal mark, where the file does not show it", choices=[".", ","], metavar="MARK")
    )
    day_first: bool | None = _option(None, _about(READING, "whether 01/02/2024 is in February", action="either"))
    encoding: str | None = _option(
        None, _name(READING, "for text that is neither Unicode nor Western European, such as cp1250")
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if option.metadata["check"]:
                option.metadata["check"](option.name, value)
            if value is not None and "choices" in option.metadata["argument"]:
                check_choice(option.name, value, option.metadata["argument"]["choices"])

    def section(self, name: str) -> dict[str, Any]:
        """The options under one heading."""
        return {
            option.name: getattr(self, option.name) for option in fields(self) if option.metadata["section"] == name
        }

    @property
    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((option, getattr(self, option.name)) for option in fields(self))
        return {
            option.name: value
            for option, value in values
            if value is not option.default and not _same(value, option.default)
        }

    @classmethod
    def among(cls, names: Mapping[str, Any]) -> dict[str, Any]:
        """The options among a notebook's variables."""
        return {option.name: names[option.name] for option in fields(cls) if option.name in names}


def _same(value: object, default: object) -> bool:
    return isinstance(value, str | int | float) and value == default


def flag(name: str) -> str:
    """An option as the command spells it."""
    return f"--{name.replace('_', '-')}"


class OnTable[**P, R](Protocol):
    """A function of a table and the options, as editors and type checkers see it."""

    def __call__(self, table_or_path: Any, *_: P.args, **options: P.kwargs) -> R: ...


def taking_options[**P, S](declared: Callable[P, Options]) -> Callable[[Callable[[Any, Options], S]], OnTable[P, S]]:
    """Let a function of a table and an `Options` take each option as a keyword, shown in its signature and help."""

    def decorate(function: Callable[[Any, Options], S]) -> OnTable[P, S]:
        @wraps(function)
        def with_keywords(table_or_path: Any, *arguments: P.args, **options: P.kwargs) -> S:
            return function(table_or_path, declared(*arguments, **options))

        return showing_options(with_keywords)

    return decorate


def showing_options[S](function: Callable[..., S]) -> Callable[..., S]:
    """Put each option in the signature and help of a function that takes `**options`, and refuse any other."""
    own = inspect.signature(function)
    others = [parameter for parameter in own.parameters.values() if parameter.name != "options"]
    shown = own.replace(parameters=[*others, *inspect.signature(Options).parameters.values()])

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> S:
        if unknown := keywords.keys() - shown.parameters.keys():
            raise not_found("option", min(unknown), [option.name for option in fields(Options)])
        return function(*arguments, **keywords)

    checked.__signature__ = shown  # type: ignore[attr-defined]
    checked.__doc__ = (inspect.getdoc(function) or "").replace("{options}", _explained())
    return checked


def _explained() -> str:
    texts = ((option.name, option.metadata["help"]) for option in fields(Options))
    return "\n".join(f"{name}\n    {text[0].upper()}{text[1:]}." for name, text in texts)
