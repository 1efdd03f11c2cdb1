"""Conditions such as Age>=20, which choose the rows to analyse. They are parsed, never evaluated."""

import csv
import operator
import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from stulong.checks import Names, as_list
from stulong.columns import categories, check_table, label
from stulong.design import Design, Sample
from stulong.errors import InputError, not_found
from stulong.limits import LEAST_PEOPLE
from stulong.preparing.bands import band
from stulong.preparing.binning import as_numbers
from stulong.preparing.identifiers import is_identifier
from stulong.preparing.order import arranged, ordered_run
from stulong.preparing.tally import Tally

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≥": ">=", "≤": "<="}
_SIGN = re.compile(r"[<>!=]=|<>|[<>=≠≥≤]")
_TRUTHS = {"yes": "true", "1": "true", "no": "false", "0": "false"}
Unknown = Callable[[str], InputError]


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'`])([^"'`]*)\1$""", r"\2", text.strip())


def _matches(text: str, choices: list[str]) -> list[int]:
    """The places of the choices that read as the text, or failing that, do so in another letter case."""
    exact = [place for place, choice in enumerate(choices) if choice == text]
    return exact or [place for place, choice in enumerate(choices) if choice.strip().casefold() == text.casefold()]


def _parsed(condition: str, names: list[str]) -> tuple[int, str, str]:
    """The column's place, the sign and the value. A name may hold signs itself, so the longest that fits is taken."""
    signs = list(_SIGN.finditer(condition))
    if not signs:
        raise InputError(f"{condition!r} is no condition. Write one such as Age>=20, Sex=female or Region=North,South.")
    for sign in reversed(signs):
        if places := _matches(_unquoted(condition[: sign.start()]), names):
            if not (value := condition[sign.end() :].strip()):
                raise InputError(f"The condition {condition!r} has no value. Write one after the {sign[0]}.")
            return places[0], _SPELLINGS.get(sign[0], sign[0]), value
    raise not_found("column", _unquoted(condition[: signs[0].start()]), names)


def _limits(name: str, text: str, dates: bool) -> tuple[float, float]:
    """The first and last number that a value stands for: a date stands for its whole day, and 2024 for its year."""
    if not dates:
        found = band(text)
        if found is None or found.low != found.high or found.unit:
            raise InputError(f"Column {name!r} holds numbers, and {text!r} is none. Write one such as 20 or 2.5.")
        return found.low, found.high
    try:
        period = pd.Period(text) if re.match(r"\d{4}(-|$)", text) else None
    except ValueError:
        period = None
    if period is None:
        raise InputError(f"Column {name!r} holds dates, and {text!r} is none. Write one such as 2024-01-31.")
    start, following = as_numbers(pd.Series([period.start_time, (period + 1).start_time]))[0]
    return start, np.nextafter(following, -np.inf)


def _no_such_value(column: pd.Series, persons: np.ndarray | None, text: str) -> InputError:
    """The error for a mistyped value. It suggests only those that a report could show."""
    tally = Tally.of(column, Sample(Design(), persons=persons, rows=len(column)))
    shown = [] if is_identifier(tally) else np.array(tally.labels, object)[tally.people >= LEAST_PEOPLE].tolist()
    if shown:
        return not_found(f"{tally.name} value", text, shown)
    return InputError(f"There is no {tally.name} value {text!r}. Check it against the table.")


def _equal(name: str, values: pd.Index, text: str, unknown: Unknown) -> np.ndarray:
    """Which values are the one that is named, or among several with commas between them."""
    labels = [label(value) for value in values]
    is_text = values.inferred_type in {"string", "mixed", "mixed-integer", "boolean", "interval", "empty"}
    whole = is_text and _matches(_unquoted(text), labels)
    parts = [text] if whole else next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    meets = np.zeros(len(values), bool)
    for part in filter(None, map(_unquoted, parts)):
        if is_text:
            places = _matches(_TRUTHS.get(part.lower(), part) if values.inferred_type == "boolean" else part, labels)
            if not places:
                raise unknown(part)
            meets[places] = True
        else:
            numbers, dates = _numbers(values)
            low, high = _limits(name, part, dates)
            meets |= (numbers >= low) & (numbers <= high)
    return meets


def _numbers(values: pd.Index) -> tuple[np.ndarray, bool]:
    """As `as_numbers`, but a 32-bit 0.1 is the 0.1 that a user types."""
    return as_numbers(pd.Series(values.to_numpy().astype(str).astype(float) if values.dtype == "float32" else values))


def _compared(column: pd.Series, values: pd.Index, sign: str, text: str, unknown: Unknown) -> np.ndarray:
    """Which values are above or below a number, a date or an answer on a scale."""
    name, compare = str(column.name), _COMPARISONS[sign]
    lows, dates = _numbers(values)
    highs = lows = lows.copy()
    if values.inferred_type in {"string", "mixed", "mixed-integer", "interval"}:
        labels = [label(value) for value in values]
        scale, is_scale = arranged(tuple(labels), bool(getattr(column.dtype, "ordered", False)))
        ranks = {answer: rank for rank, answer in enumerate(scale[: ordered_run(scale)])}
        if is_scale and (places := _matches(text, list(ranks))):
            return compare(np.array([ranks.get(answer, np.nan) for answer in labels]), places[0])
        highs = lows.copy()
        for place, answer in enumerate(labels):
            if found := band(answer):
                lows[place], highs[place], dates = found.low, found.high, found.dates
        if is_scale and np.isnan(lows).all():
            raise unknown(text)
    if np.isnan(lows).all():
        raise InputError(f"Column {name!r} has no order for {sign} to go by. Name its values, as in {name}=a,b.")
    limit = _limits(name, text, dates)[sign in {">", "<="}]
    meets = compare(lows, limit)
    if (meets != compare(highs, limit)).any():
        raise InputError(f"{name}{sign}{text} cuts through one of the column's bands. Move it to an edge.")
    return meets


def rows_where(table: pd.DataFrame, conditions: Names, persons: np.ndarray | None = None) -> np.ndarray:
    """Whether each row meets every condition. A missing value meets none. `persons` says whose each row is.

    >>> people = pd.DataFrame({"Age": [15, 30, 45, None], "Region": ["North", "South", "East", "North"]})
    >>> rows_where(people, ["age >= 20", "Region=north,south"]).tolist()
    [False, True, False, False]
    """
    check_table(table)
    rows = np.ones(len(table), bool)
    for condition in as_list(conditions):
        place, sign, text = _parsed(condition, [str(name) for name in table.columns])
        column = table.iloc[:, place]
        codes, values = categories(column)
        unknown = partial(_no_such_value, column, persons)
        if sign in _COMPARISONS:
            meets = _compared(column, values, sign, _unquoted(text), unknown)
        else:
            meets = _equal(str(column.name), values, text, unknown) == (sign == "=")
        rows &= np.append(meets, False)[codes]
        if not rows.any():
            raise InputError(f"No row is left after the condition {condition!r}. Widen it, or leave it out.")
    return rows
