"""From three splits to a sentence's parts. The test is symmetric, and a sentence is not."""

import re
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from stulong.core.measures import ratio
from stulong.counting.cells import Cells, counts_of
from stulong.counting.items import Items
from stulong.evidence.stratified import Pooled
from stulong.preparing.identifiers import words

ORDERS = np.array(list(permutations(range(3))))
# Names and values that only settle which way round a rule reads best.
_GIVEN = re.compile(
    r"\b(sex|gender|fe?male|age|agegroup|race|ethnic\w*|colou?r|black|n?white|hisp\w*|birthplace|native|educ\w*|"
    r"region|site|clinic|year|treat|treatment|trt|arm|rx|group)(\d|\b)"
)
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


def _sides(items: Items, roles: Roles, firsts: np.ndarray) -> tuple[Items, np.ndarray, np.ndarray]:
    """The item of each split, given by its first level, and that of its other side, or the same if it has no name."""
    present = items.shares[: len(items.names)] > 0
    names = {}
    for first in np.unique(firsts).tolist():
        place, level = items.attribute[first], items.span[first, 0]
        column, start = items.columns[place], items.starts[place]
        last = column.scale - 1 if level < column.scale and first != roles.value else level
        rest = [k for k in range(len(column.items)) if present[start + k] and not level <= k <= last]
        own = column.item(level, last)
        if first != roles.value and len(rest) == 1:
            names[first] = own, column.item(rest[0], rest[0]) or own
        else:
            names[first] = (
                own,
                column.item(0, level - 1) if first != roles.value and max(rest) < level < column.scale else own,
            )
    items = items.with_named({name for pair in names.values() for name in pair})
    numbers = np.zeros((2, len(present)), np.int32)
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
    """For each attribute, 1 if its name suggests a result, −1 if something given, such as sex or age, and else 0."""
    return np.array([bool(_RESULT.search(name)) - bool(_GIVEN.search(name)) for name in map(words, items.attributes)])


def _best_order(items: Items, roles: Roles, sets: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Of the permitted orders, the one whose consequent is most like a result, and then whose rule is the strongest.

    Of two attributes alike, the consequent is the two-valued one, or else the later.
    """
    strength = _strengths(totals)[:, ORDERS[:, 2]].astype(np.float32)  # so that ties stay ties
    consequents = sets[:, ORDERS[:, 1]]
    keys = consequents, items.sizes[consequents] == 2, strength, hints(items)[consequents], roles.permit(sets)
    return np.lexsort(keys, axis=1)[:, -1]


def worded(items: Items, roles: Roles, sets: np.ndarray, levels: np.ndarray) -> Cells:
    """Findings from sets of three attributes and the level at which each is split.

    Where both sides of a split have a name, the subgroup is the smaller, the consequent is the event, and the
    antecedent is the side that goes with it where the association is the stronger.
    """
    items, own, other = _sides(items, roles, items.starts[sets] + levels)
    totals = Cells(items, own[:, 1:2], own[:, 2:], own[:, :1]).totals  # its axes are in the order of the set
    choice = _best_order(items, roles, sets, totals.sum(axis=1))
    own, other = (np.take_along_axis(side, ORDERS[choice], axis=1) for side in (own, other))
    for place, (i, j, k) in enumerate(ORDERS):
        totals[choice == place] = totals[choice == place].transpose(0, 1, 2 + k, 2 + i, 2 + j)

    by_stratum, counts = counts_of(totals), counts_of(totals.sum(axis=1))
    yes = np.zeros(len(items.names), bool)
    for item in np.union1d(own[:, 1], other[:, 1]):
        yes[item] = is_yes(items.names[item])
    two_valued = items.sizes[items.attribute[own[:, 1]]] == 2
    commoner = 2 * counts.whole.b > counts.whole.n
    turn_b = (own[:, 1] != other[:, 1]) & two_valued & ~yes[own[:, 1]] & (yes[other[:, 1]] | commoner)
    inside, outside = (Pooled.of(part).odds_ratio.clip(1e-9, 1e9) for part in (by_stratum.inside, by_stratum.outside))
    negative = inside * outside < 1
    turned = np.column_stack([negative != turn_b, turn_b, 2 * counts.inside.n > counts.whole.n])
    a, b, z = np.where(turned, other, own).T[:, :, None]
    return Cells(items, a, b, z)
