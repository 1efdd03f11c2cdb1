"""The follow-up time of an outcome, and the columns that were recorded after the exposure.

Each column that could be a time is rated against each that could be an event. A time is used where its name and its
values agree, and where they leave a doubt the user is asked.
"""

import re
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from stulong.analysis.references import is_absence, matching_level, may_mean_no_event
from stulong.columns import categories
from stulong.core.items import MOST_CODES, label
from stulong.errors import DoubtError
from stulong.preparing.binning import as_numbers
from stulong.preparing.hints import words
from stulong.thresholds import MOST_AT_ZERO, MOST_EVENT_KINDS, PILED_AT_THE_END, SURELY_SHORTER, TIMES_LOOKED_AT

# These match a name in lower case, without separators.
_SPAN = r"(?:time|days|weeks|months|years|yrs|mos|durat(?:ion)?)"
_UNIT = rf"(?:{_SPAN}|hours|day|week|month|year|yr|mo|len|length)"
_ENDPOINT = r"(?:os|dfs|pfs|rfs|efs|dss|(?:overall|[a-z]+free)?survival|followup)"
_FOLLOW_UP = re.compile(
    rf"{_UNIT}?(?:of)?(?:{_ENDPOINT}|fup?|fol|surv|atrisk|event|censor[a-z]*)(?:in)?{_UNIT}{{1,2}}|{_ENDPOINT}|tte|"
    rf"{_UNIT}(?:of|to|until)?(?:last)?(?:{_ENDPOINT}|fup?|fol|followed|survived|atrisk|event|censor\w*){_UNIT}?|"
    r"p(?:erson)?years?|persontime"
)
_TIME = re.compile(rf"s?time(?:in)?{_UNIT}?")
_ANY_SPAN = re.compile(rf"{_SPAN}{{1,2}}\d?|t\d?|t?stop|exit")
_SPAN_OF_AN_EVENT = re.compile(r"hours|tenure|spell")  # these are too often something else, but beside a status
_TIME_OF = re.compile(rf"(?:{_SPAN}|tt?)(?P<to>to|until)?(?P<after>\w+)|(?P<before>\w+?){_SPAN}")
_ENTRY = re.compile(rf"t?start{_SPAN}?|entry{_SPAN}?|enter|t(?:ime)?0")
_EVENT = re.compile(
    r"(?!prior|prev|past|fam|hist)\w*(?:deaths?|dead|died|mortality|relapsed?|recur\w*|churn(?:ed)?)(?:by)?\d*|"
    r"(?:vital|fu|surv|survival|os|dfs|pfs|rfs|efs|dss|event|death)?(?:status|event)\d?|fustat|"
    r"fail(?:ed|ure)?|cens(?:or\w*)?|cnsr|delta\d?|os|dfs|pfs|rfs|alive|survived"
)
_STATUS_MARK = re.compile(r"^(?:d|delta|status|event)(?=.$)|(?:stat|status|event|flag| s)$")
_END = re.compile(r"(?:.* )?(?:end|exit|stop|last|death|died|censor\w*|follow ?up|fu|discharge|adt)(?: .*)?")


class Timing(NamedTuple):
    """The outcome's follow-up time and the evidence for it; and the later columns, each with the reason."""

    time: str | None
    evidence: str
    later: dict[str, str]
    times: list[str]  # every follow-up time, of whichever event. None of them is mined.


class Rating(IntEnum):
    """How surely a column is the time of an event. From LIKELY up, it is used without asking."""

    NONE = 0
    POSSIBLE = 1  # by its values, or a name such as days
    NAMESAKE = 2  # t1 beside d1
    LIKELY = 3  # time beside status
    PLAIN = 4  # futime beside status
    OWN = 5  # dtime beside death


def _squeezed(name: str) -> str:
    return words(name).replace(" ", "")


class _Status:
    """A column of few values that could say whether an event was seen."""

    def __init__(self, column: pd.Series, value: str | None = None) -> None:
        codes, values = categories(column)
        labels, self.name = [label(each) for each in values], str(column.name)
        plain = words(re.split(r"[(,\[]", self.name)[0])  # without a legend such as (1=yes)
        self.is_named = bool(_EVENT.fullmatch(plain.replace(" ", "")))
        self.stem = _STATUS_MARK.sub("", plain).strip()
        self.is_marked = self.stem != plain
        self.is_possible = 2 <= len(labels) <= (MOST_CODES if self.is_named else MOST_EVENT_KINDS)
        event = None if value is None else matching_level(value, labels)
        absent = next((place for place, text in enumerate(labels) if is_absence(text)), None)
        self.is_either_way = self.is_named and (absent is None or may_mean_no_event(self.name))
        self.events = np.where(codes < 0, np.nan, codes != (absent or 0) if event is None else codes == event)

    def covers(self, times: np.ndarray) -> bool:
        """Whether most have a time, with the event or without. A month of death is known for the dead alone."""
        return all(2 * np.isfinite(times[self.events == had]).sum() > (self.events == had).sum() for had in (0, 1))

    def shorter(self, times: np.ndarray) -> float:
        """By how many standard errors the times of those with the event are the shorter, in the rank-sum test."""
        rows = np.isfinite(times + self.events)
        if rows.sum() < 3 or not (self.events[rows].std() and times[rows].std()):
            return 0.0
        z = float(-np.corrcoef(pd.Series(times[rows]).rank(), self.events[rows])[0, 1] * np.sqrt(rows.sum()))
        return abs(z) if self.is_either_way else z

    def ends_together(self, times: np.ndarray) -> bool:
        """Whether most of those with no event share the longest time, and hardly any of those with one."""
        at_end = times == np.nanmax(times)
        return bool(at_end[self.events == 0].mean() >= PILED_AT_THE_END > 4 * at_end[self.events == 1].mean())

    def _as_namesake(self, name: str, times: np.ndarray) -> Rating:
        """A time that is named after the event. Its stem may be shortened, as in dtime or timestrk."""
        parts, stem = _TIME_OF.fullmatch(name), self.stem.replace(" ", "")
        own = (parts["after"] or parts["before"]) if parts else name * self.is_marked
        is_short = parts and " " not in self.stem and re.match(".*".join(own), stem)
        is_numbered = own.isdigit() and stem.endswith(own)
        if not own or not (stem in {own, name} or is_short or is_numbered):
            return Rating.NONE
        says_so = self.is_named or (own == stem and parts and (parts["to"] or (self.is_marked and "time" in name)))
        if says_so and self.shorter(times) > -SURELY_SHORTER:
            return Rating.OWN
        return Rating.NAMESAKE if says_so or self.shorter(times) > SURELY_SHORTER else Rating.NONE

    def rate(self, name: str, times: np.ndarray, *, by_values_too: bool = False) -> Rating:
        name = _squeezed(name)
        if not self.is_possible or not self.covers(times):
            return Rating.NONE
        namesake = self._as_namesake(name, times)
        if _FOLLOW_UP.fullmatch(name) or (name == "aval" and self.stem == "cnsr"):
            return max(namesake, Rating.PLAIN if self.is_named else Rating.POSSIBLE)
        is_vague = bool(_TIME.fullmatch(name) or _ANY_SPAN.fullmatch(name))
        is_vague |= self.is_named and bool(_SPAN_OF_AN_EVENT.fullmatch(name))
        if namesake or not (by_values_too or (is_vague and self.is_named)):
            return namesake
        is_measured = pd.Series(times).nunique() > MOST_CODES
        if is_vague and self.is_named and is_measured and (times == 0).mean() <= MOST_AT_ZERO:
            is_likely = _TIME.fullmatch(name) and self.shorter(times) > -SURELY_SHORTER
            return Rating.LIKELY if is_likely else Rating.POSSIBLE
        has_ended = (is_measured or re.search(_UNIT + "$", name)) and self.ends_together(times)
        return Rating.POSSIBLE if has_ended or (is_vague and self.shorter(times) > SURELY_SHORTER) else Rating.NONE


def _durations(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns that could be times: numbers of which most are above 0, and that are no calendar years."""
    found: dict[str, np.ndarray] = {}
    for name, column in table.items():
        if column.dtype.kind in "iufm" or (column.dtype.kind == "O" and re.search(_UNIT, _squeezed(str(name)))):
            times, are_dates = as_numbers(column)
            known = times[np.isfinite(times)]
            if not are_dates and len(pd.unique(known)) > MOST_EVENT_KINDS and (known > 0).mean() > 0.5:
                found |= {} if 1500 <= known.min() <= known.max() <= 2100 else {str(name): times}
    return found


def _owners(table: pd.DataFrame, durations: dict[str, np.ndarray]) -> dict[str, list[tuple[Rating, _Status]]]:
    """For each time whose name could tell, the columns that may be its event."""
    stems = {words(name).replace(" ", "")[:3] for name in table if _STATUS_MARK.search(words(name))}
    patterns = _FOLLOW_UP, _TIME, _TIME_OF
    hinted = [x for x in durations if _squeezed(x)[:3] in stems or any(p.fullmatch(_squeezed(x)) for p in patterns)]
    statuses = [_Status(table[x]) for x in table if hinted and table[x].iloc[:1000].nunique() <= MOST_EVENT_KINDS]
    rated = {name: [(each.rate(name, durations[name]), each) for each in statuses] for name in hinted}
    return {name: [pair for pair in own if pair[0] >= Rating.NAMESAKE] for name, own in rated.items()}


def _time_of(
    status: _Status, durations: dict[str, np.ndarray], owners: dict[str, list[tuple[Rating, _Status]]]
) -> str | None:
    """The one column that is best rated as the outcome's time, of those to which no other event has a better claim."""
    ratings = {}
    for name, times in durations.items():
        own = status.rate(name, times, by_values_too=True)
        rivals = [(rating, other) for rating, other in owners.get(name, []) if rating > own]
        if own and not any(x == Rating.OWN or other.shorter(times) > status.shorter(times) for x, other in rivals):
            ratings[name] = own
    ranked = sorted(ratings, key=ratings.__getitem__, reverse=True)
    best = [name for name in ranked if ratings[name] == ratings[ranked[0]]]
    if not best or (len(best) == 1 and ratings[best[0]] >= Rating.LIKELY):
        return next(iter(best), None)
    answers = {f"it is {name!r}": {"time": name} for name in ranked[:4]} | {"there is none": {"time": "none"}}
    raise DoubtError(
        f"The table seems to have a follow-up time for {status.name!r}, which changes every figure.", answers
    )


def _check_entry(table: pd.DataFrame, time: str) -> None:
    """The model follows everyone from time 0. With a later entry, its figures would be wrong."""
    for name in (name for name in table if name != time and _ENTRY.fullmatch(_squeezed(name))):
        (starts, are_dates), ends = as_numbers(table[name]), as_numbers(table[time])[0]
        if not are_dates and (starts > 0).any() and not (starts > ends).any():
            question = f"Follow-up to {time!r} seems to begin at {name!r}, and the model cannot allow for late entry."
            answers = {"all were followed from time 0": {"exclude": name}, "time is to be ignored": {"time": "none"}}
            raise DoubtError(question, answers)


def _end_dates(table: pd.DataFrame, times: list[np.ndarray]) -> list[str]:
    """The dates that are named as an end, or that are another date plus a follow-up time."""
    dates = {str(name): as_numbers(column)[0] for name, column in table.items() if column.dtype.kind == "M"}

    def is_sum(end: np.ndarray) -> bool:
        gaps = (pd.Series(end - start) for start in dates.values())
        return any(gap.std() > 0 and gap.corr(pd.Series(time)) > 0.99 for gap in gaps for time in times)

    return [name for name, days in dates.items() if _END.fullmatch(words(name)) or is_sum(days)]


def timing_of(
    table: pd.DataFrame, outcome: str | None, value: str | None, time: str | None, named: Collection[str]
) -> Timing:
    """`time` is a column, "none", or None to look for it. The `named` columns keep the user's roles."""
    table = table.sample(TIMES_LOOKED_AT, random_state=0) if len(table) > TIMES_LOOKED_AT else table
    others = table.drop(columns=[name for name in {outcome, *named} if name in table])
    status = None if outcome is None else _Status(table[outcome], value)
    durations = _durations(others)
    owners, evidence = _owners(others, durations), "as asked"
    if time is None and status is not None:
        time, evidence = _time_of(status, durations, owners), "by its name and its values"
    elif time not in table:
        time = None
    if time is not None and time in others:
        _check_entry(others, time)

    # One follow-up time in a table makes it likelier that a namesake is another.
    least = Rating.LIKELY if time is None else Rating.NAMESAKE
    events = {name: [each.name for rating, each in own if rating >= least] for name, own in owners.items()}
    times = [
        name
        for name, own in durations.items()
        if name == time
        or events.get(name)
        or (_FOLLOW_UP.fullmatch(_squeezed(name)) and re.search(_SPAN, _squeezed(name)))
        or (status is not None and status.rate(name, own) >= least)
    ]
    later = {name: "a follow-up time" for name in times if name != time}
    later |= {name: f"an event with its own time, {of}" for of, names in events.items() for name in names if of != time}
    if times or (status is not None and status.is_named):
        later |= dict.fromkeys(
            _end_dates(others, [durations[name] for name in times]), "a date at the end of follow-up"
        )
    return Timing(time, evidence, later, times)
