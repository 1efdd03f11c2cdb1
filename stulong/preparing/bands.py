"""The numbers in labels such as "25-34", "under $20,000", "65+" and those of `Bins`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

_DATE = r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)?"
_EDGE = rf"{_DATE}|-?[$€£¥]? ?-?(?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)*(?:e[-+]\d+)?k?(?: ?[%€])?"
_UNIT = r"[^\W\d]+(?:[ /][^\W\d]+)*?"
_BAND = re.compile(
    r"(?:aged? )?"
    r"(?:(?P<under>under|below|before|(?:less|fewer|younger) than|<)|(?P<up_to>up to|at most|<=|≤)"
    r"|(?P<over>over|above|after|more|(?:more|greater|older) than|>)|(?P<from>at least|>=|≥))? ?"
    rf"(?P<low>{_EDGE})(?: ?(?:[-–—]|to|(?P<short>to (?:under|before|less than|<))) ?(?P<high>{_EDGE}))?"
    rf"(?: ?(?P<unit>{_UNIT}))??"
    r"(?: ?(?:(?P<or_more>\+|plus|(?:or|and|&) (?:more|over|above|older|later|higher|greater|up))"
    rf"|(?P<or_less>(?:or|and|&) (?:less|fewer|under|below|younger|earlier|lower)))(?: (?P<late_unit>{_UNIT}))?)?",
    re.IGNORECASE,
)
_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 365 / 12, "year": 365}
_GROUPED_BY_DOTS = re.compile(r"(?<![\d.])[1-9]\d{0,2}(?:\.\d{3})+(?![\d.])")


@dataclass(frozen=True)
class Band:
    """The least and greatest number that a label allows, and its edges as they are written. An open end has none."""

    low: float
    high: float
    start: str = ""
    end: str = ""
    short: bool = False  # the end itself is left out
    unit: str = ""

    @property
    def dates(self) -> bool:
        return bool(re.fullmatch(_DATE, self.start or self.end))


def _number(edge: str, dots_group: bool) -> float:
    if re.fullmatch(_DATE, edge):
        return (datetime.fromisoformat(edge) - datetime(1970, 1, 1)).total_seconds() / 86400
    digits = re.sub(r"[$€£¥%, kK]", "", edge)
    return float(digits.replace(".", "") if dots_group else digits) * (1000 if "k" in edge.lower() else 1)


def band(label: str, dots_group: bool = False) -> Band | None:
    """What a label says, or None if it is no number or range.

    >>> band("$10,000 to $19,999").high, band("65+").low, band("Type 2")
    (19999.0, 65.0, None)
    """
    spaced = re.sub(r"(?<=\d)_(?=\d)", "-", label).replace("_", " ").strip()  # as in 12_18 and 30_plus
    parts = _BAND.fullmatch(spaced) if len(label) < 80 else None
    if parts is None:
        return None
    start, end = parts["low"].strip(), (parts["high"] or parts["low"]).strip()
    try:
        low, high = _number(start, dots_group), _number(end, dots_group)
    except ValueError:
        return None
    if end[-1] in "kK" and low * 1000 < high:  # 10-20k
        low, start = low * 1000, start + end[-1]
    short = bool(parts["under"] or parts["short"])
    unit = parts["unit"] or parts["late_unit"] or ""
    found = Band(low, math.nextafter(high, -math.inf) if short else high, start, end, short, unit)
    if parts["under"] or parts["up_to"] or parts["or_less"]:
        return replace(found, low=-math.inf, start="")
    if parts["over"] or parts["from"] or parts["or_more"]:
        return replace(found, low=math.nextafter(low, math.inf) if parts["over"] else low, high=math.inf, end="")
    return found if found.low <= found.high else None


def bands(labels: Sequence[str]) -> list[Band] | None:
    """Every label's band on one scale, or None if there is no such scale. Spans of time are counted in days."""
    text = " ".join(labels)
    dots_group = bool(re.search(r"€|\d ?[-–] ?\d", text)) and not re.search(r"\d\.\d", _GROUPED_BY_DOTS.sub("", text))
    found = []
    for label in labels:
        one = Band(-math.inf, -math.inf) if label.lower() in {"none", "never"} else band(label, dots_group)
        if one is None:
            return None
        found.append(one)
    units = [re.sub(r"s\b", "", one.unit.lower()) for one in found]
    if len(set(units) - {""}) <= 1:
        return found
    if not set(units) - {""} <= _DAYS.keys():
        return None
    days = [_DAYS.get(unit, 1) for unit in units]
    return [replace(one, low=one.low * day, high=one.high * day) for one, day in zip(found, days, strict=True)]
