"""Positively dependent rules."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from stulong import measures
from stulong.checks import Names, check_length, check_number, check_share, least_count
from stulong.counting.counts import known_rules
from stulong.counting.items import Items, Table, encode
from stulong.counting.itemsets import distinct, lengths, stack
from stulong.evidence.correction import Correction
from stulong.evidence.exact import log_fisher
from stulong.limits import check_room
from stulong.measures import RuleCounts
from stulong.mining.frames import rule_frame
from stulong.mining.frequent import frequent_items, frequent_itemsets
from stulong.mining.named import conditions, names_in, require
from stulong.mining.pairs import Pairs


class _Support(float):
    """A default, told apart from the same number passed in: it does not cut the itemsets or rules that a user gives."""


class _Length(int):
    """The same for a length."""


MIN_SUPPORT, MAX_LEN = _Support(0.01), _Length(2)


@dataclass(frozen=True)
class Shape:
    """Which items may stand on each side of a rule, and how many."""

    left: np.ndarray
    right: np.ndarray
    max_left: int
    max_right: int

    def fits(self, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each itemset, whether it may be an antecedent, and whether a consequent."""
        sizes = lengths(sides)
        left, right = ((allowed[sides] | (sides == 0)).all(axis=1) for allowed in (self.left, self.right))
        return left & (sizes <= self.max_left), right & (sizes <= self.max_right)

    def possible(self, items: Items, chosen: np.ndarray, max_len: int) -> int:
        """How many rules the chosen items could form, with A ⇒ B and B ⇒ A counted once.

        Infrequent ones count too: support selects on the very count that is tested.
        """

        def ways(left: np.ndarray, right: np.ndarray, max_left: int, max_right: int) -> int:
            table = np.zeros((min(max_left, max_len) + 1, min(max_right, max_len) + 1), object)  # by side lengths
            table[0, 0] = 1
            lefts, rights = (
                np.bincount(items.attribute[chosen[side[chosen]]], minlength=len(items.attributes)).tolist()
                for side in (left, right)
            )
            for on_left, on_right in zip(lefts, rights, strict=True):
                before = table.copy()
                table[1:] += on_left * before[:-1]
                table[:, 1:] += on_right * before[:, :-1]
            return sum(count for (i, j), count in np.ndenumerate(table) if i and j and i + j <= max_len)

        either, shorter = self.left & self.right, min(self.max_left, self.max_right)
        return ways(self.left, self.right, self.max_left, self.max_right) - ways(either, either, shorter, shorter) // 2


def _splits(items: Items, sets: np.ndarray, counts: np.ndarray, shape: Shape) -> Pairs:
    """Every way to cut each itemset in two that is positively dependent and has the shape."""
    sizes = lengths(sets)
    shorter, longer = sorted((shape.max_left, shape.max_right))
    check_room(np.sum(2.0 ** sizes.astype(float)) if shorter > 1 else 2 * sizes.sum(dtype=float), "rules")
    none = np.zeros((0, 1), np.int32)
    lefts, rights, together = [none], [none], [counts[:0]]
    for size in range(2, min(sets.shape[1], shorter + longer) + 1):
        block, block_counts = sets[sizes == size][:, -size:], counts[sizes == size]
        for cut in range(max(1, size - longer), min(size // 2, shorter) + 1):
            for left in combinations(range(size), cut):
                if 2 * cut < size or left[0] == 0:
                    lefts.append(block[:, left])
                    rights.append(np.delete(block, left, axis=1))
                    together.append(block_counts)
    sides, place = distinct(stack(*lefts, *rights))
    a, b = np.split(place, 2)
    alone, (can_lead, can_follow) = items.count(sides), shape.fits(sides)
    found = RuleCounts(np.full(len(a), items.n), alone[a], alone[b], np.concatenate(together))
    pairs = Pairs(sides, a, b, found, can_lead[a] & can_follow[b], can_lead[b] & can_follow[a])
    return pairs.take(np.flatnonzero((measures.excess(found) > 0) & (pairs.forward | pairs.backward)))


def mine_pairs(
    items: Items,
    min_support: float,
    max_len: int | None,
    max_support: float = 1,
    antecedent_attributes: Names = None,
    consequent_attributes: Names = None,
    max_antecedent_len: int | None = None,
    max_consequent_len: int | None = None,
    mined: np.ndarray | None = None,
) -> tuple[Pairs, int]:
    """The positively dependent rules, and how many rules were possible."""
    check_share("max_support", max_support)
    check_length("max_len", max_len, 2)
    check_length("max_antecedent_len", max_antecedent_len)
    check_length("max_consequent_len", max_consequent_len)
    most = len(items.attributes)
    left, right = items.allowed(antecedent_attributes), items.allowed(consequent_attributes)
    shape = Shape(left, right, max_antecedent_len or most, max_consequent_len or most)
    longest = min(max_len or most, shape.max_left + shape.max_right)
    least = least_count(min_support, items.n)
    if mined is not None and isinstance(min_support, _Support):
        least = max(1, int(items.count(mined).min(initial=items.n)))
    chosen = frequent_items(items, left | right, least, max_support)
    if mined is None:
        sets = items.remember(frequent_itemsets, chosen, least, longest)
    else:
        usable = np.isin(np.arange(len(items.names)), [0, *chosen])
        sets = distinct(mined[usable[mined].all(axis=1) & items.mixed(mined) & (lengths(mined) <= longest)])[0]
    counts = items.count(sets)
    pairs = _splits(items, sets[counts >= least], counts[counts >= least], shape)
    return pairs, shape.possible(items, chosen, max_len or max(2, int(lengths(sets).max(initial=2))))


def find_rules(
    table: Table,
    min_support: float = MIN_SUPPORT,
    max_len: int | None = MAX_LEN,
    *,
    itemsets: pd.DataFrame | None = None,
    min_confidence: float = 0,
    min_lift: float = 1,
    max_support: float = 1,
    antecedent_attributes: Names = None,
    consequent_attributes: Names = None,
    max_antecedent_len: int | None = None,
    max_consequent_len: int | None = None,
    alpha: float = 0.05,
    correction: str = "bh",
) -> pd.DataFrame:
    """The positively dependent rules of a table, strongest evidence first.

    `max_len` limits the conditions on both sides together. `itemsets` takes a frame that mlxtend mined with
    `use_colnames=True`, also a filtered or maximal one; `min_support` and `max_len` then apply only if they are passed.
    `max_support` leaves out conditions that nearly every row meets. `p` is Fisher's one-sided test on the rows where
    the rule's attributes are known, and `q` corrects it for every rule that the frequent conditions could form.

    >>> table = pd.DataFrame({"Beer": ["much"] * 4 + ["little"] * 6, "Smokes": ["yes"] * 3 + ["no"] * 7})
    >>> [(*rule.antecedents, *rule.consequents, rule.n_ab) for rule in find_rules(table, min_confidence=1).itertuples()]
    [('Beer=little', 'Smokes=no', 6), ('Smokes=yes', 'Beer=much', 3)]
    """
    check_share("min_support", min_support)
    check_number("min_confidence", min_confidence, 0, 1)
    check_number("min_lift", min_lift, 0)
    level = Correction(alpha, correction)
    if itemsets is None:
        items, mined = encode(table, min_support), None
    else:
        require(itemsets, ["itemsets"])
        given = list(map(conditions, itemsets["itemsets"].tolist()))
        items = encode(table, min_support, names_in(given))
        mined = items.numbers(given)
        max_len = None if isinstance(max_len, _Length) else max_len
    sides = antecedent_attributes, consequent_attributes, max_antecedent_len, max_consequent_len
    pairs, possible = mine_pairs(items, min_support, max_len, max_support, *sides, mined)

    known = pairs.counts
    if items.known.any():
        known = known_rules(items, known, pairs.sides[pairs.a], pairs.sides[pairs.b])
    log_p = log_fisher((known, -1))
    q, lift = level.q(np.exp(log_p), possible), measures.lift(pairs.counts)
    rows, turned = pairs.directed(np.argsort(log_p, kind="stable"))
    if min_lift > 1 or min_confidence > 0:
        kept = (lift[rows] >= min_lift) & (measures.confidence(pairs.counts.take(rows, turned)) >= min_confidence)
        rows, turned = rows[kept], turned[kept]
    frame = rule_frame(
        pairs.side_names(items, rows, turned), pairs.counts.take(rows, turned), log_p[rows], q[rows], level
    )
    frame.attrs["candidates"] = possible
    return frame
