"""Conditions such as Age>=20, which choose the rows to analyse. They are parsed, never evaluated."""

import csv
import operator
import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from stulong.columns import categories
from stulong.core.items import MOST_CODES, check_table, label
from stulong.design import Design, Sample
from stulong.errors import InputError, not_found
from stulong.options import Names, as_list
from stulong.preparing.binning import as_numbers, fit_bins
from stulong.preparing.identifiers import is_identifier
from stulong.preparing.order import arranged, band, ordered_run, span_label
from stulong.preparing.tally import Tally, labels_of
from stulong.thresholds import LEAST_PEOPLE

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≥": ">=", "≤": "<="}
_SIGN = re.compile(r"[<>!=]=|<>|[<>=≠≥≤]")
_TRUTHS = {"yes": "true", "1": "true", "no": "false", "0": "false"}
_TEXTS = {"string", "mixed", "mixed-integer", "interval", "empty"}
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
    raise not_found("column", _unquoted(condition[: signs[0].start()]), dict.fromkeys(names))


def by_name(condition: str, labels: Mapping[str, str]) -> str:
    """A condition that may be on a column's label, as one on its name. `labels` has what each column is called.

    >>> by_name("age at entry >= 20", {"q1": "Age at entry"})
    'q1>=20'
    """
    place, sign, text = _parsed(condition, [*labels, *labels.values()])
    return condition if place < len(labels) else f"{list(labels)[place - len(labels)]}{sign}{text}"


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


def _edges(values: pd.Index) -> tuple[np.ndarray, np.ndarray, bool]:
    """The least and greatest number that each value allows, which differ for a band; and whether they are dates."""
    typed = values.to_numpy().astype(str).astype(float) if values.dtype == "float32" else values  # 0.1, as it is typed
    numbers, dates = as_numbers(pd.Series(typed))
    lows, highs = numbers.copy(), numbers.copy()
    for place, value in enumerate(values if values.inferred_type in _TEXTS else []):
        if found := band(label(value)):
            lows[place], highs[place], dates = found.low, found.high, found.dates
    return lows, highs, dates


def _scale(column: pd.Series, labels: list[str]) -> tuple[str, ...]:
    """The answers that have an order, in it."""
    order, is_scale = arranged(tuple(labels), bool(getattr(column.dtype, "ordered", False)))
    return order[: ordered_run(order)] if is_scale else ()


def _cuts_through(condition: str) -> InputError:
    return InputError(f"{condition} cuts through one of the column's bands. Move it to an edge.")


def _within(column: pd.Series, values: pd.Index, text: str) -> np.ndarray | None:
    """Which values lie in an interval such as "33–43" or "65 or more". A code such as 999 lies in none."""
    found = None if text.startswith(("<", ">")) else band(text)  # Age=>20 is a slip for Age>=20
    if found is None or found.low == found.high:
        return None
    lows, highs, dates = _edges(values)
    if found.dates != dates or np.isnan(lows).all() or (found.unit and values.inferred_type not in _TEXTS):
        return None
    last = _limits(str(column.name), found.end, dates)[1] if dates and found.end and not found.short else found.high
    meets = (lows >= found.low) & (highs <= last)
    if (meets != (highs >= found.low) & (lows <= last)).any():
        raise _cuts_through(f"{column.name}={text}")
    return meets & ~np.isin(lows, fit_bins(column).codes) if (lows == highs).any() else meets


def _on_span(column: pd.Series, labels: list[str], text: str) -> np.ndarray | None:
    """Which values lie on a part of a scale such as "Fair or Poor"."""
    scale = _scale(column, labels) if len(labels) <= MOST_CODES else ()
    spans = list(combinations(range(len(scale)), 2))
    for place in _matches(text, [span_label(scale, *span) for span in spans]):
        return np.isin(labels, scale[spans[place][0] : spans[place][1] + 1])
    return None


def _named(column: pd.Series, values: pd.Index, text: str) -> np.ndarray | None:
    """Which values a text names, if it is an answer or a label that a report gives to several."""
    labels, kind = labels_of(values), values.inferred_type
    answer = _TRUTHS.get(text.lower(), text) if kind == "boolean" else text
    if kind in {*_TEXTS, "boolean"} and (places := _matches(answer, labels)):
        return np.isin(np.arange(len(values)), places)
    on_span = _on_span(column, labels, text)
    return _within(column, values, text) if on_span is None else on_span


def _equal(column: pd.Series, values: pd.Index, text: str, unknown: Unknown) -> np.ndarray:
    """Which values are the one that is named, or among several with commas between them."""
    if (whole := _named(column, values, _unquoted(text))) is not None:
        return whole
    meets = np.zeros(len(values), bool)
    for part in filter(None, map(_unquoted, next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True)))):
        if (named := _named(column, values, part)) is not None:
            meets |= named
        elif values.inferred_type in {*_TEXTS, "boolean"}:
            raise unknown(part)
        else:
            numbers, _, dates = _edges(values)
            low, high = _limits(str(column.name), part, dates)
            meets |= (numbers >= low) & (numbers <= high)
    return meets


def _compared(column: pd.Series, values: pd.Index, sign: str, text: str, unknown: Unknown) -> np.ndarray:
    """Which values are above or below a number, a date or an answer on a scale."""
    name, compare = str(column.name), _COMPARISONS[sign]
    lows, highs, dates = _edges(values)
    if values.inferred_type in _TEXTS:
        labels = [label(value) for value in values]
        ranks = {answer: rank for rank, answer in enumerate(_scale(column, labels))}
        if places := _matches(text, list(ranks)):
            return compare(np.array([ranks.get(answer, np.nan) for answer in labels]), places[0])
        if ranks and np.isnan(lows).all():
            raise unknown(text)
    if np.isnan(lows).all():
        raise InputError(f"Column {name!r} has no order for {sign} to go by. Name its values, as in {name}=a,b.")
    limit = _limits(name, text, dates)[sign in {">", "<="}]
    meets = compare(lows, limit)
    if (meets != compare(highs, limit)).any():
        raise _cuts_through(f"{name}{sign}{text}")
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
            meets = _equal(column, values, text, unknown) == (sign == "=")
        rows &= np.append(meets, False)[codes]
        if not rows.any():
            raise InputError(f"No row is left after the condition {condition!r}. Widen it, or leave it out.")
    return rows
