"""From three splits to a sentence's parts. The test is symmetric, and a sentence is not."""

import re
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from stulong.core.measures import odds_ratio, ratio
from stulong.counting.cells import Cells, counts_of
from stulong.counting.items import Items
from stulong.preparing.hints import words
from stulong.thresholds import MANY_LEVELS

ORDERS = np.array(list(permutations(range(3))))
# Names and values that only settle which way round a rule reads best.
_FIXED = re.compile(
    r"\b(sex|gender|fe?male|age|agegroup|year|month|day|wave|race|"
    r"ethnic\w*|colou?r|black|n?white|hisp\w*|birthplace|native)(\d|\b)"
)
_GIVEN = re.compile(r"\b(educ\w*|region|site|clinic|treat|treatment|trt|arm|rx|group)(\d|\b)")
_RESULT = re.compile(r"\b(died|dead|death|surviv(ed|al)|mortality|outcome|event|relapse|admit(ted)?)(\d|\b)")
_YES = re.compile(r"=(yes|y|true|1|present|positive|dead|died)$", re.I)


@dataclass(frozen=True)
class Roles:
    """For each attribute, whether it may be the antecedent, consequent and probe. `value` is a named outcome."""

    allowed: np.ndarray  # by role and attribute
    value: int | None = None

    def permit(self, sets: np.ndarray) -> np.ndarray:
        """For each set of three attributes and each order of them, whether they may fill the roles in that order."""
        return self.allowed[np.arange(3), sets[:, ORDERS]].all(axis=2)


def _rest(items: Items, place: int, first: int, last: int) -> str | None:
    """The name of the levels that occur beside those from `first` to `last`, if they have one."""
    column, present = items.columns[place], items.shares[items.starts[place] :][: items.sizes[place]]
    rest = [level for level in np.flatnonzero(present).tolist() if not first <= level <= last]
    if len(rest) == 1:
        return column.items[rest[0]] or None
    if rest and rest[-1] < first < column.scale:
        return column.item(0, first - 1)
    return column.item(last + 1, column.scale - 1) if rest and last < rest[0] and rest[-1] < column.scale else None


def other_side(items: Items, name: str) -> str | None:
    """The item that the other known rows have, such as "Sex=female" for "Sex=male", or None if it has no one name.

    For an interaction's condition, pass `items.on_scale()`.
    """
    items = items.with_named([name])
    item = items.number[name]
    return _rest(items, items.attribute[item], *items.span[item])


def _sides(items: Items, roles: Roles, firsts: np.ndarray) -> tuple[Items, np.ndarray, np.ndarray]:
    """The item of each split, given by its first level, and that of its other side, or the same if it has no name."""
    names = {}
    for first in np.unique(firsts).tolist():
        place, level = items.attribute[first], items.span[first, 0]
        column = items.columns[place]
        last = column.scale - 1 if level < column.scale and first != roles.value else level
        own = column.item(level, last)
        names[first] = own, own if first == roles.value else _rest(items, place, level, last) or own
    items = items.with_named({name for pair in names.values() for name in pair})
    numbers = np.zeros((2, len(items.names)), np.int32)
    for first, pair in names.items():
        numbers[:, first] = [items.number[name] for name in pair]
    return items, numbers[0, firsts], numbers[1, firsts]


def _strengths(totals: np.ndarray) -> np.ndarray:
    """For each of the three axes, the chi-square of the other two, summed over its sides."""
    out = np.zeros((len(totals), 3))
    for axis in range(3):
        table = counts_of(np.moveaxis(totals, 1 + axis, 1))
        for n, a, b, ab in (table.inside, table.outside):
            out[:, axis] += np.nan_to_num(ratio(n * (n * ab - a * b) ** 2, a * b * (n - a) * (n - b)))
    return out


def is_yes(item: str) -> bool:
    """Whether an item says that something happened."""
    return bool(_YES.search(item))


def hints(items: Items) -> np.ndarray:
    """For each attribute, how much its name suggests a result: 1 for "died", −1 for "region", and −2 for "sex"."""
    kinds = ((1, _RESULT), (-2, _FIXED), (-1, _GIVEN))
    names = map(words, items.attributes)
    return np.array([next((hint for hint, kind in kinds if kind.search(name)), 0) for name in names])


def _best_order(items: Items, roles: Roles, sets: np.ndarray, totals: np.ndarray, hint: np.ndarray) -> np.ndarray:
    """The permitted order that reads best. Each preference settles only what those above it leave open."""
    consequents, probes = sets[:, ORDERS[:, 1]], sets[:, ORDERS[:, 2]]
    is_unordered = np.array([not column.scale for column in items.columns])
    preferences = [
        roles.permit(sets),
        hint[consequents] > -2,
        hint[consequents] > 0,
        np.where(is_unordered & (items.sizes >= MANY_LEVELS), items.sizes, 0)[probes],
        hint[consequents],
        _strengths(totals)[:, ORDERS[:, 2]].astype(np.float32),  # so that ties stay ties
        items.sizes[consequents] == 2,
        consequents,
    ]
    return np.lexsort(preferences[::-1], axis=1)[:, -1]


def worded(items: Items, roles: Roles, sets: np.ndarray, levels: np.ndarray, by_names: bool = True) -> Cells:
    """Findings from sets of three attributes and the level at which each is split.

    Where both sides of a split have a name, the subgroup is the smaller, the consequent is the event, and the
    antecedent is the side that goes with it where the association is the stronger.
    """
    items, own, other = _sides(items, roles, items.starts[sets] + levels)
    totals = Cells(items, own[:, 1:2], own[:, 2:], own[:, :1]).totals.reshape(-1, 2, 2, 2)  # in the order of the set
    choice = _best_order(items, roles, sets, totals, hints(items) * by_names)
    own, other = (np.take_along_axis(side, ORDERS[choice], axis=1) for side in (own, other))
    for place, (i, j, k) in enumerate(ORDERS):
        totals[choice == place] = totals[choice == place].transpose(0, 1 + k, 1 + i, 1 + j)

    counts, yes = counts_of(totals), np.zeros(len(items.names), bool)
    for item in np.union1d(own[:, 1], other[:, 1]):
        yes[item] = is_yes(items.names[item])
    two_valued = items.sizes[items.attribute[own[:, 1]]] == 2
    commoner = 2 * counts.whole.b > counts.whole.n
    turn_b = (own[:, 1] != other[:, 1]) & two_valued & ~yes[own[:, 1]] & (yes[other[:, 1]] | commoner)
    inside, outside = (odds_ratio(part).clip(1e-9, 1e9) for part in (counts.inside, counts.outside))
    negative = inside * outside < 1
    turned = np.column_stack([negative != turn_b, turn_b, 2 * counts.inside.n > counts.whole.n])
    a, b, z = np.where(turned, other, own).T[:, :, None]
    return Cells(items, a, b, z)
