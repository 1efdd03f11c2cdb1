"""Rules as arrays, between the search and the result frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stulong.counting.items import Items
from stulong.counting.itemsets import distinct, stack, union
from stulong.measures import RuleCounts


@dataclass(frozen=True)
class Pairs:
    """Rules, with A ⇒ B and B ⇒ A in one row, since they share every test."""

    sides: np.ndarray  # a list of itemsets
    a: np.ndarray  # places in `sides`
    b: np.ndarray
    counts: RuleCounts
    forward: np.ndarray  # whether A ⇒ B is a rule
    backward: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(
            self.sides, self.a[rows], self.b[rows], self.counts.take(rows), self.forward[rows], self.backward[rows]
        )

    def directed(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row of each rule, in an order of the rows, and whether the rule is that row's B ⇒ A."""
        flat = np.flatnonzero(np.column_stack([self.forward[order], self.backward[order]]))
        return order[flat >> 1], (flat & 1).astype(bool)

    def one_way(self) -> Self:
        """The same rules, each in a row of its own."""
        rows, turned = self.directed(np.arange(len(self.a)))
        a, b, every = self.a[rows], self.b[rows], np.ones(len(rows), bool)
        left, right = np.where(turned, b, a), np.where(turned, a, b)
        return type(self)(self.sides, left, right, self.counts.take(rows, turned), every, ~every)

    def side_names(self, items: Items, rows: np.ndarray, turned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The antecedents and consequents of directed rules."""
        a, b = self.a[rows], self.b[rows]
        names = items.frozensets(self.sides, np.where(turned, [b, a], [a, b]))
        return names[0], names[1]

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
