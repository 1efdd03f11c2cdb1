"""The order of a column's categories. A scale comes first, and the answers that are off it follow."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from stulong.preparing.bands import Band, band, bands
from stulong.preparing.codes import far_off
from stulong.preparing.scales import is_off_scale, ranks_of_words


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
    ranks = ranks_of_words(labels) if len(labels) > 2 else None
    if ranks is None or len(set(ranks)) < len(ranks):
        return None
    return [label for _, label in sorted(zip(ranks, labels, strict=True))]


@lru_cache(maxsize=256)
def arranged(labels: tuple[str, ...], ordered: bool = False) -> tuple[tuple[str, ...], bool]:
    """The labels in their order, and whether it is a scale. Labels that are `ordered` already stay in theirs.

    >>> arranged(("65+", "Refused", "18-64", "under 18"))
    (('under 18', '18-64', '65+', 'Refused'), True)
    """
    off = far_off(labels) | set(filter(is_off_scale, labels))
    on = [label for label in labels if label not in off]
    scale = on if ordered else _on_one_scale(on) if len(on) > 1 else None
    if scale is not None:
        return (*scale, *(label for label in labels if label in off)), True
    is_alphabetical = list(labels) == sorted(labels)  # any other order was declared
    return tuple(sorted(labels, key=_natural)) if is_alphabetical else labels, False


@lru_cache(maxsize=256)
def _scale(labels: tuple[str, ...]) -> tuple[int, list[Band] | None]:
    """The length of the leading scale, and its bands if they can be joined by their edges."""
    off = far_off(labels)
    run = len(labels)
    while run and (labels[run - 1] in off or is_off_scale(labels[run - 1])):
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
    if found and last < run and all(low.start != high.start and low.end != high.end for low, high in pairwise(found)):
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
