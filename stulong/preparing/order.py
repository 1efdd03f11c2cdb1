"""The order of a column's categories. A scale comes first, and the answers that are off it follow.

The order may lie in the numbers of labels such as "25-34", "under $20,000", "65+" and those of `Bins`.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

from stulong.columns import CODE_SHAPE, is_non_answer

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
_SCALES = [
    "never, almost never, hardly ever, very rarely, rarely, seldom, a little of the time, occasionally, sometimes, "
    "some of the time, about half the time, fairly often, often, frequently, very often, very frequently, usually, "
    "most of the time, almost always, always, all of the time",
    "never, yearly, less than monthly, less than once a month, monthly, once a month, a few times a month, weekly, "
    "once a week, a few times a week, several times a week, most days, almost daily, daily, every day",
    "none, not at all, several, several days, more than half the days, most, nearly every day",
    "terrible, very poor, very bad, poor, bad, below average, fair, average, neutral, neither good nor bad, "
    "above average, good, very good, vgood, excellent",
    "none, very low, low, lower, lower middle, medium, middle, mid, moderate, normal, average, upper middle, high, "
    "upper, very high",
    "none, absent, minimal, very mild, mild, slight, light, moderate, moderately severe, marked, heavy, severe, "
    "very severe, extreme",
    "none, not at all, very little, a little, a little bit, slightly, some, somewhat, moderately, a moderate amount, "
    "quite a bit, a lot, very, very much, a great deal, extremely, completely",
    "much worse, worse, somewhat worse, same, the same, about the same, no change, somewhat better, better, "
    "much better",
    "very small, small, medium, large, very large",
    "underweight, normal, normal weight, healthy weight, overweight, obese",
]
_RANKS = [{word: rank for rank, word in enumerate(scale.split(", "))} for scale in _SCALES]
_DEGREES = {
    **{"not at all": -3, "not": -2, "not very": -1, "not too": -1, "not so": -1},
    **{"slightly": 1, "a little": 1, "somewhat": 2, "tend to": 2, "moderately": 3, "fairly": 4, "pretty": 4},
    **{"quite": 5, "mostly": 5, "": 6, "very": 7, "strongly": 7, "extremely": 8, "completely": 8, "totally": 8},
}
_DEGREE = "|".join(sorted(filter(None, _DEGREES), key=len, reverse=True))
_GRADED = re.compile(rf"(?:({_DEGREE}) )?(dis|un|in(?=[acefs]))?(\w+)(?: ({_DEGREE}))?")
_MIDDLE = re.compile(r"neutral|neither\b.*|undecided")
_NUMBERED = re.compile(r"(stage|grade|level|class|phase|wave|visit|day|week|month|year) ?(\d+|i{1,3}|iv|v)")
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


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


def _plain(label: str) -> str:
    return " ".join(re.sub(r"[_.,-]", " ", label).lower().split())


def _is_off_scale(label: str) -> bool:
    """Whether an answer, such as "Refused", has no place on any scale."""
    return is_non_answer(label) or bool(re.match(r"other\b|rare values", _plain(label)))


def _by_degree(words: list[str]) -> list[int] | None:
    """Degrees of one quality or of its opposite, such as "strongly disagree" and "somewhat agree"."""
    ranks, qualities = [], set()
    for word in words:
        if _MIDDLE.fullmatch(word):
            ranks.append(0)
        elif parts := _GRADED.fullmatch(word):
            qualities.add(parts[3])
            ranks.append(_DEGREES[parts[1] or parts[4] or ""] * (-1 if parts[2] else 1))
        else:
            return None
    return ranks if len(qualities) == 1 else None


def _ranks_of_words(labels: Sequence[str]) -> list[int] | None:
    """Each label's place on the answer scale that holds them all, or None.

    >>> _ranks_of_words(["Agree", "Strongly disagree", "Neutral"])
    [6, -7, 0]
    """
    words = [_plain(label) for label in labels]
    for ranks in _RANKS:
        if all(word in ranks for word in words):
            return [ranks[word] for word in words]
    numbered = [parts for word in words if (parts := _NUMBERED.fullmatch(word))]
    if len(numbered) == len(words) and len({parts[1] for parts in numbered}) == 1:
        return [_ROMAN.get(parts[2]) or int(parts[2]) for parts in numbered]
    return _by_degree(words)


def _far_off(labels: Sequence[str]) -> set[str]:
    """Among a few numbers, the codes that stand apart from the others.

    >>> sorted(_far_off(["1", "2", "7", "9"])), _far_off(["5", "6", "7", "9"])
    (['7', '9'], set())
    """
    numbers = sorted(filter(_NUMBER.fullmatch, labels), key=float)
    steps = [float(after) - float(before) for before, after in pairwise(numbers)]
    plain = [place for place, number in enumerate(numbers) if not CODE_SHAPE.fullmatch(number)]
    if len(plain) < 2:
        return set()
    low, high = plain[0], plain[-1]
    apart = 3 * max(steps[low:high])
    while high < len(steps) and steps[high] < apart:
        high += 1
    while low > 0 and steps[low - 1] < apart:
        low -= 1
    return {*numbers[:low], *numbers[high + 1 :]}


def _rising(found: Sequence[Band]) -> bool:
    """Whether each band starts where the one before ends, or later."""
    return all(low.high <= high.low and (low.low, low.high) < (high.low, high.high) for low, high in pairwise(found))


def _natural(label: str) -> list[str | int]:
    """A sorting key that puts "site 2" before "site 10"."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d{1,18})", label))]


def _on_one_scale(labels: list[str]) -> list[str] | None:
    """The labels from low to high, if they hold numbers or are the answers of a common scale."""
    if found := bands(labels):
        pairs = sorted(zip(found, labels, strict=True), key=lambda pair: (pair[0].low, pair[0].high))
        return [label for _, label in pairs] if _rising([one for one, _ in pairs]) else None
    ranks = _ranks_of_words(labels) if len(labels) > 2 else None
    if ranks is None or len(set(ranks)) < len(ranks):
        return None
    return [label for _, label in sorted(zip(ranks, labels, strict=True))]


@lru_cache(maxsize=256)
def arranged(labels: tuple[str, ...], ordered: bool = False) -> tuple[tuple[str, ...], bool]:
    """The labels in their order, and whether it is a scale. Labels that are `ordered` already stay in theirs.

    >>> arranged(("65+", "Refused", "18-64", "under 18"))
    (('under 18', '18-64', '65+', 'Refused'), True)
    """
    off = _far_off(labels) | set(filter(_is_off_scale, labels))
    on = [label for label in labels if label not in off]
    scale = on if ordered else _on_one_scale(on) if len(on) > 1 else None
    if scale is not None:
        return (*scale, *(label for label in labels if label in off)), True
    is_alphabetical = list(labels) == sorted(labels)  # any other order was declared
    return tuple(sorted(labels, key=_natural)) if is_alphabetical else labels, False


@lru_cache(maxsize=256)
def _scale(labels: tuple[str, ...]) -> tuple[int, list[Band] | None]:
    """The length of the leading scale, and its bands if they can be joined by their edges."""
    off = _far_off(labels)
    run = len(labels)
    while run and (labels[run - 1] in off or _is_off_scale(labels[run - 1])):
        run -= 1
    for place, label in enumerate(labels[1:run], 1):
        if (one := band(label)) and one.high == math.inf and _rising(bands(labels[: place + 1]) or [one, one]):
            run = place + 1
            break
    found = bands(labels[:run])
    if not found or not _rising(found) or not all(one.start or one.end for one in found):
        return run, None
    return run, found if len({one.unit.lower().removesuffix("s") for one in found} - {""}) <= 1 else None


def ordered_run(labels: Sequence[str]) -> int:
    """How many leading categories of an ordered categorical form its scale.

    >>> ordered_run(["1", "2", "3", "999"]), ordered_run(["under 5", "5 or more", "lots"])
    (3, 2)
    """
    return _scale(tuple(map(str, labels)))[0]


def _joined(first: Band, last: Band, from_bottom: bool, to_top: bool) -> str | None:
    """Two bands and all between them, worded as `Bins` words its intervals."""
    under, less, more = ("before", "earlier", "later") if first.dates else ("under", "less", "more")
    unit = f" {last.unit or first.unit}".rstrip()
    if from_bottom and to_top:
        return "any"
    if from_bottom and last.start.startswith(tuple("$€£¥")) and last.end[0].isdigit():  # as in $5,000-9,999
        last = replace(last, end=last.start[0] + last.end)
    if to_top:
        return f"{first.start}{unit} or {more}" if first.start else None
    if from_bottom:
        return f"{under} {last.end}{unit}" if last.short else f"{last.end}{unit} or {less}"
    if last.short:
        return f"{first.start} to {under} {last.end}{unit}"
    return f"{first.start}{' to ' if '-' in first.start else '–'}{last.end}{unit}"


def span_label(labels: Sequence[str], first: int, last: int) -> str:
    """A name for the categories from `first` to `last` together. No other span or category has it.

    >>> span_label(["under 25", "25 to under 44", "44 or more"], 1, 2), span_label(["1", "2", "3", "4"], 2, 3)
    ('25 or more', '3 or more')
    >>> span_label(["Excellent", "Good", "Fair", "Poor"], 2, 3)
    'Fair or Poor'
    """
    labels = tuple(map(str, labels))
    if first == last:
        return labels[first]
    run, found = _scale(labels)
    name = None
    # An open end such as ">16" may share its edge with "16": it starts or ends no span but its own.
    edges = [[one.start for one in found[:-1]], [one.end for one in found[1:]]] if found else []
    if found and last < run and all(len(set(own)) == len(own) for own in edges):
        # With codes off the scale, "3 or more" would seem to take them in.
        all_codes = run == len(labels) and all(one.low == one.high for one in found)
        from_bottom = found[first].low == -math.inf or (all_codes and first == 0)
        to_top = found[last].high == math.inf or (all_codes and last == run - 1)
        name = _joined(found[first], found[last], from_bottom, to_top)
    if name is None:
        ends = [f"({end})" if re.search(r" (to|or) ", end) else end for end in (labels[first], labels[last])]
        name = (" or " if last == first + 1 else " to ").join(ends)
    while name in labels:
        name += " (together)"
    return name
