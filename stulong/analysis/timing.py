"""The follow-up time of an outcome, and the columns that were recorded after the exposure.

A time is used where its name and its content agree. Where they leave a doubt, the user is asked.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from stulong.analysis.references import is_absence, matching_level
from stulong.columns import MOST_CODES, categories, label
from stulong.errors import DoubtError
from stulong.preparing.binning import as_numbers
from stulong.preparing.identifiers import words

MOST_EVENT_KINDS = 4  # values of a status column
SURELY_SHORTER = 3.0  # standard errors by which the times to events must be the shorter, where the name is no help
PILED_AT_THE_END = 0.5  # the share of those with no event who have the longest time, when a study ends on one day

_UNITS = r"(?:times?|days?|weeks?|months?|years?|yrs?|mos?|duration|tenure|len|length)"
# These match a name in lower case, without separators.
_FOLLOW_UP = re.compile(
    rf"{_UNITS}?(?:of)?(?:followup|fu|fup|fol|surv|survival|os|dfs|pfs|rfs|efs|dss|atrisk|event|censor\w*){_UNITS}|"
    rf"{_UNITS}(?:of)?(?:followup|fu|fup|fol|survived|survival|os|dfs|pfs|rfs|efs|atrisk)|followup|survival|tte|"
    rf"{_UNITS}(?:to|until)(?:event|death|censor\w*|failure|lastfollowup)|p(?:erson)?(?:time|years?|yrs?)|aval"
)
_ANY_TIME = re.compile(rf"{_UNITS}{{1,2}}\d?|[a-z]{{1,2}}time|t\d?|stop|exit")
_TIME_TO = re.compile(rf"(?:{_UNITS}|tt?)(?:to|until)?(?P<after>[a-z0-9]+)|(?P<before>[a-z0-9]+?)(?:{_UNITS})")
_EVENT = re.compile(
    r"\w*(?:status|events?|deaths?|dead|died|mortality|relapse|recur\w*|fail(?:ed|ure)?|churn)\d?|"
    r"\w{1,3}stat|cens\w*|cnsr|delta\d?|os|dfs|pfs|rfs"
)
_END = re.compile(r"(?:.* )?(?:end|exit|stop|last|death|died|censor\w*|follow ?up|discharge|adt)(?: .*)?")


class Timing(NamedTuple):
    """The outcome's follow-up time and the evidence for it; and the later columns, each with the reason."""

    time: str | None
    evidence: str
    later: dict[str, str]
    times: list[str]  # every follow-up time, of whichever event. None of them is mined.


def _squeezed(name: str) -> str:
    return words(name).replace(" ", "")


@dataclass(frozen=True, eq=False)
class _Status:
    """A column of few values that could say whether an event was seen."""

    name: str
    events: np.ndarray  # 1, 0 or NaN

    @classmethod
    def of(cls, column: pd.Series, value: str | None = None) -> "_Status | None":
        codes, values = categories(column)
        labels = [label(each) for each in values]
        if not 2 <= len(labels) <= MOST_EVENT_KINDS or (value is not None and matching_level(value, labels) is None):
            return None
        absent = next((place for place, text in enumerate(labels) if is_absence(text)), 0)
        events = codes != absent if value is None else codes == matching_level(value, labels)
        return cls(str(column.name), np.where(codes < 0, np.nan, events))

    @property
    def is_named(self) -> bool:
        return bool(_EVENT.fullmatch(_squeezed(self.name)))

    def covers(self, times: np.ndarray) -> bool:
        """Whether most have a time, with the event or without. A month of death is known for the dead alone."""
        return all(2 * np.isfinite(times[self.events == had]).sum() > (self.events == had).sum() for had in (0, 1))

    def shorter(self, times: np.ndarray) -> float:
        """By how many standard errors the times of those with the event are the shorter, in the rank-sum test."""
        rows = np.flatnonzero(np.isfinite(times + self.events))[:: 1 + len(times) // 20_000]
        if len(rows) < 3 or not (self.events[rows].std() and times[rows].std()):
            return 0.0
        return float(-np.corrcoef(pd.Series(times[rows]).rank(), self.events[rows])[0, 1] * np.sqrt(len(rows)))

    def ends_together(self, times: np.ndarray) -> bool:
        """Whether most of those with no event share the longest time, and hardly any of those with one."""
        at_end = times == np.nanmax(times)
        censored, seen = at_end[self.events == 0], at_end[self.events == 1]
        return bool(len(censored) and len(seen) and censored.mean() >= PILED_AT_THE_END > 4 * seen.mean())

    def owns(self, name: str, times: np.ndarray) -> bool:
        """Whether a time is named for this event, as dtime is for death, and behaves as its time would."""
        named = _TIME_TO.fullmatch(_squeezed(name))
        stem = named and (named["after"] or named["before"])
        if not stem or not re.match(".*".join(stem), _squeezed(self.name)):
            return False
        return self.covers(times) and self.shorter(times) > (-SURELY_SHORTER if self.is_named else SURELY_SHORTER)


def _durations(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns that could be times: numbers of which most are above 0, and that are no calendar years."""
    found = {}
    for name, column in table.items():
        if column.dtype.kind in "iufm" and column.iloc[:5000].nunique() > MOST_EVENT_KINDS:
            times = as_numbers(column)[0]
            known = times[np.isfinite(times)]
            if len(known) and (known > 0).mean() > 0.5 and not 1900 <= known.min() <= known.max() <= 2100:
                found[str(name)] = times
    return found


def _end_dates(table: pd.DataFrame, times: list[np.ndarray]) -> list[str]:
    """The dates that are named as an end, or that are another date plus a follow-up time."""
    dates = {str(name): as_numbers(column)[0] for name, column in table.items() if column.dtype.kind == "M"}

    def is_sum(end: np.ndarray) -> bool:
        gaps = (pd.Series(end - start) for start in dates.values())
        return any(gap.std() > 0 and gap.corr(pd.Series(time)) > 0.99 for gap in gaps for time in times)

    return [name for name, days in dates.items() if _END.fullmatch(words(name)) or is_sum(days)]


def _ask(outcome: str, candidates: list[str]) -> DoubtError:
    answers = {f"it is {name!r}": {"time": name} for name in candidates[:4]} | {"there is none": {"time": "none"}}
    return DoubtError(f"The table seems to have a follow-up time for {outcome!r}, which changes every figure.", answers)


def _time_of(status: _Status, own: list[str], plain: list[str], free: Mapping[str, np.ndarray]) -> str | None:
    """Of the times named for an event, those plainly of follow-up, and any that no other event owns: its time."""
    vague = [name for name in free if _ANY_TIME.fullmatch(_squeezed(name))]
    named = own or [name for name in plain if name in free] or (vague if status.is_named else [])
    if len(named) == 1 and (own or status.is_named):
        times = free[named[0]]
        is_clear = (
            bool(own) or named[0] in plain or (len(np.unique(times)) > MOST_CODES and "time" in _squeezed(named[0]))
        )
        if is_clear and status.shorter(times) > -SURELY_SHORTER:
            return named[0]
    doubtful = [name for name in vague if status.shorter(free[name]) > SURELY_SHORTER]
    piled = [name for name, times in free.items() if status.ends_together(times)]
    if candidates := list(dict.fromkeys([*named, *doubtful, *piled])):
        raise _ask(status.name, candidates)
    return None


def timing_of(
    table: pd.DataFrame, outcome: str | None, value: str | None, time: str | None, named: Collection[str]
) -> Timing:
    """`time` is a column, "none", or None to look for it. The `named` columns keep the user's roles."""
    durations = _durations(table.drop(columns=[name for name in {outcome, *named} if name in table]))
    plain = [name for name in durations if _FOLLOW_UP.fullmatch(_squeezed(name))]
    plain = [name for name in plain if _squeezed(name) != "aval" or "cnsr" in map(_squeezed, table.columns)]
    timelike = {name: own for name, own in durations.items() if name in plain or _TIME_TO.fullmatch(_squeezed(name))}
    timelike |= {name: own for name, own in durations.items() if _ANY_TIME.fullmatch(_squeezed(name))}
    few = [
        name for name in table if timelike and name != outcome and table[name].iloc[:5000].nunique() <= MOST_EVENT_KINDS
    ]
    others = list(filter(None, (_Status.of(table[name]) for name in few)))
    owners = {name: [each.name for each in others if each.owns(name, own)] for name, own in timelike.items()}
    status = None if outcome is None else _Status.of(table[outcome], value)
    own = [name for name, times in timelike.items() if status and status.owns(name, times)]
    if not (status and status.is_named):  # a time that is named for no event belongs to the table's status column
        statuses = [each for each in others if each.is_named and not any(each.name in x for x in owners.values())]
        for name in (name for name in timelike if not owners[name] and name not in own):
            is_time = name in plain or _squeezed(name) in {"time", "stime"}
            owners[name] = [x.name for x in statuses if is_time and (name in plain or x.shorter(durations[name]) > 2)]

    evidence = "as asked"
    if time is None and status is not None:
        free = {name: times for name, times in durations.items() if name in own or not owners.get(name)}
        free = {name: times for name, times in free.items() if status.covers(times)}
        time, evidence = _time_of(status, own, plain, free), "by its name and its values"
    time = None if time is None or (time.lower() == "none" and time not in table) else time
    times = [name for name in durations if name in {time, *plain, *own} or owners.get(name)]
    if time is None and status is not None and status.is_named:
        times += [name for name in durations if _squeezed(name) == "time" and status.shorter(durations[name]) > 2]
    later = {name: "a follow-up time" for name in times if name != time}
    later |= {name: f"an event with its own time, {of}" for of, names in owners.items() for name in names if of != time}
    if times or (status is not None and status.is_named):
        later |= dict.fromkeys(_end_dates(table, [durations[name] for name in times]), "a date at the end of follow-up")
    later = {name: reason for name, reason in later.items() if name not in {outcome, *named}}
    return Timing(time, evidence, later, times)
