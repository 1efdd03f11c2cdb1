"""The words of common answer scales."""

import re
from collections.abc import Sequence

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
_OFF_SCALE = re.compile(
    r"other\b.*|rare values.*|refus.*|declined.*|(i )?(do not|don.?t|can.?t|cannot) (know|say|remember|choose).*|dk|"
    r"(i )?(prefer|rather) not.*|unknown|unsure|missing|skipped|n/?a|no (answer|opinion|response)|does not apply|"
    r"not (sure|known|applicable|stated|asked|answered|reported|recorded)|inapplicable"
)


def _plain(label: str) -> str:
    return " ".join(re.sub(r"[_.,-]", " ", label).lower().split())


def is_off_scale(label: str) -> bool:
    """Whether an answer, such as "Refused", has no place on any scale."""
    return bool(_OFF_SCALE.fullmatch(_plain(label)))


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


def ranks_of_words(labels: Sequence[str]) -> list[int] | None:
    """Each label's place on the answer scale that holds them all, or None.

    >>> ranks_of_words(["Agree", "Strongly disagree", "Neutral"])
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
