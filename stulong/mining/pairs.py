"""Rules as arrays, between the search and the result frame, and the ways to cut itemsets into them."""

from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Self

import numpy as np

from stulong.core.measures import RuleCounts
from stulong.counting.cells import Cells
from stulong.counting.items import Items, distinct, lengths, stack, union
from stulong.limits import check_room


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

    def cuts(self, size: int) -> range:
        """The lengths that the shorter side of an itemset's rules may have."""
        shorter, longer = sorted((self.max_left, self.max_right))
        return range(max(1, size - longer), min(size // 2, shorter) + 1)

    def rules_from(self, size: int) -> float:
        """At most how many rules an itemset gives."""
        return 2.0 * sum(comb(size, cut) for cut in self.cuts(size))

    def possible(self, items: Items, chosen: np.ndarray, max_len: int) -> int:
        """How many rules the chosen items could form, with A ⇒ B and B ⇒ A counted once.

        Infrequent ones count too: support selects on the very count that is tested.
        """

        def ways(left: np.ndarray, right: np.ndarray, max_left: int, max_right: int) -> int:
            """Take the attributes in turn, each adding one of its items to the left, to the right or to neither."""
            by_lengths = np.zeros((min(max_left, max_len) + 1, min(max_right, max_len) + 1), object)
            by_lengths[0, 0] = 1
            lefts, rights = (
                np.bincount(items.attribute[chosen[side[chosen]]], minlength=len(items.attributes)).tolist()
                for side in (left, right)
            )
            for on_left, on_right in zip(lefts, rights, strict=True):
                before = by_lengths.copy()
                by_lengths[1:] += on_left * before[:-1]
                by_lengths[:, 1:] += on_right * before[:, :-1]
            return sum(count for (i, j), count in np.ndenumerate(by_lengths) if i and j and i + j <= max_len)

        either, shorter = self.left & self.right, min(self.max_left, self.max_right)
        both_ways = ways(either, either, shorter, shorter)
        return ways(self.left, self.right, self.max_left, self.max_right) - both_ways // 2


@dataclass(frozen=True)
class Pairs:
    """Rules, with A ⇒ B and B ⇒ A in one row, since they share every test."""

    sides: np.ndarray  # a list of itemsets
    a: np.ndarray  # places in `sides`
    b: np.ndarray
    counts: RuleCounts
    forward: np.ndarray  # whether A ⇒ B is a rule
    backward: np.ndarray

    def __len__(self) -> int:
        return len(self.a)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(
            self.sides, self.a[rows], self.b[rows], self.counts.take(rows), self.forward[rows], self.backward[rows]
        )

    def cells(self, items: Items) -> Cells:
        return Cells.of_rules(items, self.sides[self.a], self.sides[self.b], self.counts)

    def directed(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row of each rule, in an order of the rows, and whether the rule is that row's B ⇒ A."""
        flat = np.flatnonzero(np.column_stack([self.forward[order], self.backward[order]]))
        return order[flat >> 1], (flat & 1).astype(bool)

    def one_way(self) -> Self:
        """The same rules, each in a row of its own."""
        rows, turned = self.directed(np.arange(len(self)))
        a, b, every = self.a[rows], self.b[rows], np.ones(len(rows), bool)
        left, right = np.where(turned, b, a), np.where(turned, a, b)
        return replace(self, a=left, b=right, counts=self.counts.take(rows, turned), forward=every, backward=~every)

    @classmethod
    def given(cls, items: Items, a: np.ndarray, b: np.ndarray) -> Self:
        """Pair up rules that come in any order, perhaps repeated."""
        sides, place = distinct(stack(a, b))
        left, right = place[: len(a)], place[len(a) :]
        pairs, row = distinct(np.column_stack([np.minimum(left, right), np.maximum(left, right)]))
        forward, backward = np.zeros((2, len(pairs)), bool)
        forward[row[left < right]] = backward[row[left > right]] = True
        first, second, alone = pairs[:, 0], pairs[:, 1], items.count(sides)
        together = items.count(union(sides[first], sides[second]))
        counts = RuleCounts(np.full(len(pairs), items.n), alone[first], alone[second], together)
        return cls(sides, first, second, counts, forward, backward)

    @classmethod
    def cut_from(cls, items: Items, sets: np.ndarray, counts: np.ndarray, shape: Shape) -> Self:
        """Every way to cut each itemset in two that has the shape."""
        sizes = lengths(sets)
        check_room(sum(count * shape.rules_from(size) for size, count in enumerate(np.bincount(sizes))) / 2, "rules")
        none = np.zeros((0, 1), np.int32)
        lefts, rights, together = [none], [none], [counts[:0]]
        for size in range(2, sets.shape[1] + 1):
            block, block_counts = sets[sizes == size][:, -size:], counts[sizes == size]
            for cut in shape.cuts(size):
                for left in combinations(range(size), cut):
                    if 2 * cut < size or left[0] == 0:  # two halves would come twice
                        lefts.append(block[:, left])
                        rights.append(np.delete(block, left, axis=1))
                        together.append(block_counts)
        sides, place = distinct(stack(*lefts, *rights))
        a, b = np.split(place, 2)
        alone, (can_lead, can_follow) = items.count(sides), shape.fits(sides)
        found = RuleCounts(np.full(len(a), items.n), alone[a], alone[b], np.concatenate(together))
        return cls(sides, a, b, found, can_lead[a] & can_follow[b], can_lead[b] & can_follow[a])
