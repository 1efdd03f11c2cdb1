"""Numbers such as 9, 77, 998, 99.9 and -1, by which surveys say "refused" or "don't know"."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stulong.columns import MOST_CODES, label
from stulong.limits import LEAST_PEOPLE

MOST_AT_AN_END = 9
_CODE = re.compile(r"[789]|-[1-9]|-?(([5-9])\2+|9+[5-9]|9{2,}\d|8+[89]|9{2,}\.9+)")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def far_off(labels: Sequence[str]) -> set[str]:
    """Among a few numbers, the codes that stand apart from the others.

    >>> sorted(far_off(["1", "2", "7", "9"])), far_off(["5", "6", "7", "9"])
    (['7', '9'], set())
    """
    numbers = sorted(filter(_NUMBER.fullmatch, labels), key=float)
    steps = [float(after) - float(before) for before, after in pairwise(numbers)]
    plain = [place for place, number in enumerate(numbers) if not _CODE.fullmatch(number)]
    if len(plain) < 2:
        return set()
    low, high = plain[0], plain[-1]
    apart = 3 * max(steps[low:high])
    while high < len(steps) and steps[high] < apart:
        high += 1
    while low > 0 and steps[low - 1] < apart:
        low -= 1
    return {*numbers[:low], *numbers[high + 1 :]}


def _shaped_as_codes(values: np.ndarray) -> int:
    """How many of the last values could be codes."""
    last = values[::-1][:MOST_AT_AN_END]
    return next((place for place, value in enumerate(last) if not _CODE.fullmatch(label(value))), len(last))


def _codes_at_end(values: np.ndarray, people: np.ndarray, spread: float) -> np.ndarray:
    """The last values, from the first code that is far from those before it or towers over them."""
    for place in range(max(len(values) - _shaped_as_codes(values), MOST_CODES // 2), len(values)):
        gap, step = abs(values[place] - values[place - 1]), abs(values[place - 1] - values[place - 6]) / 5
        pile = people[place:].max()
        is_far = gap > spread / 2 and gap > 3 * step if pile > 1 else gap > 2 * spread and abs(values[place]) > 900
        towers = pile >= LEAST_PEOPLE and pile > 3 * people[place - 5 : place].max()
        only_negatives = values[place] < 0 <= values[place - 1] and pile > 1
        if is_far or (gap > 2 * step and (towers or only_negatives)) or (towers and only_negatives):
            return values[place:]
    return values[:0]


def piled_codes(values: np.ndarray, people: np.ndarray) -> tuple[float, ...]:
    """Among a measurement's rising values, and given the people with each, the codes at either end.

    >>> piled_codes(np.array([-9.0, *range(18, 80), 999]), np.full(64, 3))
    (-9.0, 999.0)
    """
    inner = values[_shaped_as_codes(values[::-1]) : len(values) - _shaped_as_codes(values)]
    if len(inner) < 2:
        return ()
    high, low = (_codes_at_end(values[::way], people[::way], inner[-1] - inner[0]) for way in (1, -1))
    return tuple(sorted([*low[low < 0].tolist(), *high[high > 0].tolist()]))
