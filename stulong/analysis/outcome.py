"""Which kind of outcome a column is, and the values that the model takes from it."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from stulong.analysis.references import default_reference, is_absence, may_mean_no_event
from stulong.analysis.variables import Variables
from stulong.columns import categories
from stulong.core.items import label
from stulong.errors import DoubtError, InputError, option
from stulong.models.binary import Binary
from stulong.models.effects import Levels
from stulong.models.fit import Outcome
from stulong.models.incidence import last_time_shown
from stulong.models.numeric import Numeric
from stulong.models.survival import Survival
from stulong.preparing.binning import as_numbers
from stulong.preparing.order import arranged, ordered_run
from stulong.thresholds import HORIZON_QUANTILE, LEAST_TIMED


class Target(NamedTuple):
    """An outcome for the model, its name in a sentence, and anything that was assumed in making it."""

    outcome: Outcome
    name: str  # an item such as "died=yes" for an event, and else the column
    remark: str = ""


def _ask_event(levels: Levels) -> DoubtError:
    answers = {f"it is {text!r}": {"outcome": f"{levels.name}={text}"} for text in levels.labels}
    return DoubtError(f"Which value of {levels.name!r} is the event?", answers)


def _levels(variables: Variables, name: str, event: int | None) -> Levels:
    levels = variables.levels(name)
    if event is None and len(levels.labels) < 2 and name not in variables.measured:
        raise InputError(
            f"The outcome {name!r} has one value, or others of fewer than five people. Choose another, keep more "
            f"rows or, if that value is the event, add {option('outcome', '='.join([name, *levels.labels]))}."
        )
    return levels


def _censoring(levels: Levels, event: int | None, said: int | None) -> list[int]:
    """The levels that mean that no event was seen. Beside CNSR=0, all the others are reasons for censoring."""
    others = [place for place in range(len(levels.labels)) if place != event]
    absent = [place for place in others if is_absence(levels.labels[place])]
    is_reversed = may_mean_no_event(levels.name)
    if said is not None:
        return [said]
    if len(others) == 1:
        return others
    if not others or (is_reversed and event is not None and levels.labels[event] == "0"):
        return [*others, len(levels.labels)]
    if len(absent) == 1 and not is_reversed:
        return absent
    if event is None:
        raise _ask_event(levels)
    answers = {f"it is {levels.labels[k]!r}": {"reference": f"{levels.name}={levels.labels[k]}"} for k in others}
    raise DoubtError(f"Which value of {levels.name!r} means that no event was seen? The others compete.", answers)


def _times(column: pd.Series) -> np.ndarray:
    times, are_dates = as_numbers(column)
    faults = {
        "is a date": (column.notna().to_numpy() & are_dates, "Add a column of the time since entry, and name that."),
        "is not a number": (column.notna().to_numpy() & ~np.isfinite(times), "Correct them, or leave them empty."),
        "is negative": (times < 0, f"Correct them, or name the code with {option('missing')}."),
    }
    for fault, (rows, remedy) in faults.items():
        if rows.any():
            raise InputError(f"The time {column.name!r} {fault} in {rows.sum():,} of {len(rows):,} rows. {remedy}")
    return times


def _horizon(times: np.ndarray, variables: Variables, name: str, asked: float | None) -> float:
    """A round time at which many are still at risk, or the one that was asked for."""
    known = np.isfinite(times)
    last = last_time_shown(times[known], variables.items.sample.take(known))
    if not last > 0:
        raise InputError(f"Fewer than five people have a time above 0 in {name!r}. Name another column as the time.")
    if asked is not None and asked > last:
        raise InputError(f"Fewer than five people have a {name!r} of {asked:g} or more. Lower {option('horizon')}.")
    if asked is not None:
        return float(asked)
    some = times[variables.some_rows()]
    usual = min(np.quantile(np.append(some[some > 0], last), HORIZON_QUANTILE, method="lower"), last)
    step = 10.0 ** math.floor(math.log10(usual))
    return float(usual if usual == times[known].max() else f"{math.floor(usual / step) * step:.1g}")


def _codes_for_model(levels: Levels, raw: pd.Series) -> np.ndarray:
    """The levels, and one more for the answers that the report hides as too rare. Their rows still count."""
    return np.where((levels.codes < 0) & raw.notna().to_numpy(), len(levels.labels), levels.codes)


def time_to_event(
    variables: Variables,
    raw: pd.Series,
    event: int | None,
    censored: int | None,
    time: pd.Series,
    horizon: float | None,
) -> Target:
    """`event` and `censored` are the levels that the user named, if any."""
    name, sample = str(raw.name), variables.items.sample
    levels = _levels(variables, name, event)
    if name in variables.measured:
        raise InputError(
            f"With a time, the outcome must say who had the event, and {name!r} is a measurement. "
            f"Name another {option('outcome')}, or leave out {option('time')}."
        )
    unseen = _censoring(levels, event, censored)
    kinds = [place for place in range(len(levels.labels)) if place not in unseen]
    if event is None and len(kinds) > 1:
        raise _ask_event(Levels(name, levels.codes, [levels.labels[place] for place in kinds]))
    event = kinds[0] if event is None else event
    if event in unseen:
        raise InputError(f"The event of {name!r} cannot be its reference too. Change {option('reference')}.")
    codes, times = _codes_for_model(levels, raw), _times(time)
    values = np.select([codes < 0, codes == event, np.isin(codes, unseen)], [np.nan, 1, 0], 2)
    for who, rows in {"without the event": values == 0, "with the event": values == 1}.items():
        if np.isfinite(times).any() and np.isfinite(times[rows]).sum() < LEAST_TIMED * rows.sum():
            raise InputError(
                f"The time {time.name!r} is missing for most rows {who}, and the others would mislead. Give everyone "
                f"the time to the event or to the end of follow-up, or add {option('time', 'none')}."
            )
    outcome = Survival(values, times, _horizon(times, variables, str(time.name), horizon), sample.counts)
    competing = ", ".join(levels.labels[place] for place in kinds if place != event) or "rare ones"
    remark = f"Other events ({competing}) compete: they end follow-up, and risks allow for them."
    return Target(outcome, f"{name}={levels.labels[event]}", remark if (values == 2).any() else "")


def _score(raw: pd.Series, shown: list[str]) -> Target | None:
    """The answers of a scale as numbers, also those that the report hides as too rare. None unless there are three."""
    codes, values = categories(raw)
    labels = [label(value) for value in values]
    order, is_ordered = arranged(tuple(dict.fromkeys(labels)), getattr(raw.dtype, "ordered", raw.dtype.kind in "iuf"))
    scale = list(order[: ordered_run(order)]) if is_ordered else []
    if len(scale) < 3:
        return None
    scores, remark = pd.to_numeric(pd.Series(scale, scale), errors="coerce"), "Its values are taken as numbers."
    if not np.isfinite(scores).all():
        scores = pd.Series(range(1, len(scale) + 1), scale)
        remark = f"Its answers are scored in order: {', '.join(f'{x} is {scores[x]}' for x in scale if x in shown)}."
    return Target(Numeric(np.append(scores.reindex(labels).to_numpy(float), np.nan)[codes]), str(raw.name), remark)


def event_or_number(variables: Variables, raw: pd.Series, event: int | None, reference: int | None) -> Target | None:
    """None for dates, and for several levels in no order, unless one was named as the event."""
    levels = _levels(variables, name := str(raw.name), event)
    codes = _codes_for_model(levels, raw)
    if event is None and name in variables.measured:
        return None if name in variables.dates else Target(Numeric(variables.measured[name]), name)
    if event is None:
        if (score := _score(raw, levels.labels)) or len(levels.labels) != 2:
            return score
        event = 1 - (default_reference(levels.labels, np.ones(2), True) if reference is None else reference)
        codes = levels.codes
    return Target(Binary.of(codes, event), f"{name}={levels.labels[event]}")
