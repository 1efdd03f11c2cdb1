"""Positively dependent rules: the ways to cut itemsets into them, and their tests."""

from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Literal, Self

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.core import measures
from stulong.core.measures import RuleCounts
from stulong.core.thresholds import check_length, check_number, check_share
from stulong.counting.cells import Cells
from stulong.counting.encoding import encode
from stulong.counting.items import Items, Table, distinct, lengths, stack, union
from stulong.design import Design
from stulong.evidence import adjusted, association
from stulong.evidence.correction import Correction
from stulong.limits import check_room
from stulong.mining.frames import evidence, rule_frame
from stulong.mining.frequent import frequent_items, frequent_itemsets
from stulong.mining.named import conditions, names_in, require
from stulong.options import Names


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


@dataclass(frozen=True)
class Wanted:
    """What makes a pair of sides a rule. The names are those of `find_rules`."""

    min_support: float
    max_len: int | None
    max_support: float = 1
    min_confidence: float = 0
    min_lift: float = 1
    known_rows: bool = False
    least_rows: int = 0

    def __post_init__(self) -> None:
        check_share("min_support", self.min_support)
        check_share("max_support", self.max_support)
        check_length("max_len", self.max_len, 2)
        check_number("min_confidence", self.min_confidence, 0, 1)
        check_number("min_lift", self.min_lift, 0)


def shape_of(
    items: Items, left: Names = None, right: Names = None, max_left: int | None = None, max_right: int | None = None
) -> Shape:
    """The rules with some attributes, and at most so many conditions, on each side."""
    check_length("max_antecedent_len", max_left)
    check_length("max_consequent_len", max_right)
    most = len(items.attributes)
    return Shape(items.allowed(left), items.allowed(right), max_left or most, max_right or most)


def log_p_of_rules(cells: Cells) -> np.ndarray:
    """The one-sided test that A and B go together, beyond what any adjusters predict."""
    if cells.items.adjusted_for:
        return adjusted.partial(cells).log_p
    return association.log_p(cells, (association.whole, -1))


def mine_pairs(items: Items, wanted: Wanted, shape: Shape, given: np.ndarray | None = None) -> tuple[Pairs, Cells, int]:
    """The positively dependent rules, from the frequent itemsets or the given ones, and how many were possible."""
    longest = min(wanted.max_len or len(items.attributes), shape.max_left + shape.max_right)
    asked = items.count(np.unique(items.known)[:, None]) if wanted.known_rows else np.array([items.n])
    least = max(items.least(wanted.min_support, asked[asked > 0].min()), wanted.least_rows)
    chosen = frequent_items(items, shape.left | shape.right, least, wanted.max_support)
    if given is None:
        needed = min(shape.left, shape.right, key=np.count_nonzero)  # every rule has one of these
        sets = frequent_itemsets(items, chosen, least, longest, needed, shape.rules_from)
    else:
        usable = np.isin(np.arange(len(items.names)), [0, *chosen])
        sets = distinct(given[usable[given].all(axis=1) & items.mixed(given) & (lengths(given) <= longest)])[0]
    counts = items.count(sets)
    pairs = Pairs.cut_from(items, sets[counts >= least], counts[counts >= least], shape)
    pairs = pairs.take(np.flatnonzero(pairs.forward | pairs.backward))
    cells = pairs.cells(items)
    measured = cells.known.whole if wanted.known_rows else pairs.counts
    excess = adjusted.partial(cells).excess if items.adjusted_for else measures.excess(measured)
    rows = np.flatnonzero((excess > 0) & (measures.ratio(measured.ab, measured.n) >= wanted.min_support))
    possible = shape.possible(items, chosen, wanted.max_len or max(2, int(lengths(sets).max(initial=2))))
    return pairs.take(rows), cells.take(rows), possible


@dataclass(frozen=True)
class Rules:
    """The rules of a search, with their tests, before they are put in a frame."""

    pairs: Pairs
    cells: Cells
    tests: dict[str, np.ndarray]
    candidates: int
    known_rows: bool

    def frame(self, significant_only: bool = False, most: int | None = None) -> pd.DataFrame:
        """Both directions of each rule, strongest evidence first, or of the `most` strongest.

        `attrs["significant"]` counts all the significant ones. Here and in `most`, A ⇒ B and B ⇒ A count once.
        """
        is_rule = self.pairs.forward | self.pairs.backward
        is_significant = is_rule & self.tests["significant"]
        order = np.argsort(self.tests["log10_p"], kind="stable")
        rows, turned = self.pairs.directed(order[(is_significant if significant_only else is_rule)[order]][:most])
        tests = {name: values[rows] for name, values in self.tests.items()}
        frame = rule_frame(self.cells.take(rows, turned), tests, self.candidates, self.known_rows)
        frame.attrs["significant"] = int(is_significant.sum())
        return frame


def tested_rules(
    items: Items, wanted: Wanted, shape: Shape, correction: Correction, given: np.ndarray | None = None
) -> Rules:
    """Mine and test. The thresholds of confidence and lift apply last, so they do not move q."""
    pairs, cells, candidates = mine_pairs(items, wanted, shape, given)
    log_p = log_p_of_rules(cells)
    tests = evidence(log_p, correction.q(np.exp(log_p), candidates), correction)
    counts = cells.known.whole if wanted.known_rows else pairs.counts
    strong = (measures.lift(counts) >= wanted.min_lift) | (wanted.min_lift <= 1)
    forward, backward = (strong & (counts.ab / side >= wanted.min_confidence) for side in (counts.a, counts.b))
    pairs = replace(pairs, forward=pairs.forward & forward, backward=pairs.backward & backward)
    return Rules(pairs, cells, tests, candidates, wanted.known_rows)


def find_rules(
    table: Table,
    min_support: float | Literal["auto"] = "auto",
    max_len: int | Literal["auto"] | None = "auto",
    *,
    itemsets: pd.DataFrame | None = None,
    min_confidence: float = 0,
    min_lift: float = 1,
    max_support: float = 1,
    antecedent_attributes: Names = None,
    consequent_attributes: Names = None,
    max_antecedent_len: int | None = None,
    max_consequent_len: int | None = None,
    known_rows: bool = False,
    adjust: Names = None,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """The positively dependent rules of a table, strongest evidence first.

    `p` is Fisher's one-sided test on the rows where the rule's attributes are known, and `q` corrects it for every rule
    that the frequent conditions could form.

    Parameters
    ----------
    table
        A table of categories, or a frame from `one_hot`.
    min_support, max_len
        The least share of rows, and the most conditions on both sides together (None for any number). "auto" is 0.01
        and 2, or with `itemsets`, whatever those have.
    itemsets
        A frame that mlxtend mined with `use_colnames=True`, also a filtered or maximal one.
    min_confidence, min_lift
        Further thresholds.
    max_support
        Leave out conditions that a larger share of rows meets.
    antecedent_attributes, consequent_attributes, max_antecedent_len, max_consequent_len
        The attributes, and the number of conditions, that each side may have.
    known_rows
        Compute every measure and threshold on the rows where the rule's attributes are known. Otherwise rows with a
        missing value stay in the denominators, as in the paper and in mlxtend.
    adjust
        Columns to hold fixed by regression, with measurements uncut. Dependence and `p` are then net of them, and
        `adjusted_odds_ratio` is added. Rows where one is missing are not known.
    design
        The table's counts, weights, strata and clusters.
    alpha, correction
        The level for `significant`, and "bh", "by", "holm" or "bonferroni".

    Examples
    --------
    >>> table = pd.DataFrame({"Beer": ["much"] * 4 + ["little"] * 6, "Smokes": ["yes"] * 3 + ["no"] * 7})
    >>> [(*rule.antecedents, *rule.consequents, rule.n_ab) for rule in find_rules(table, min_confidence=1).itertuples()]
    [('Beer=little', 'Smokes=no', 6), ('Smokes=yes', 'Beer=much', 3)]
    """
    support = defaults.MIN_SUPPORT if min_support == "auto" else min_support
    length = (2 if itemsets is None else None) if max_len == "auto" else max_len
    wanted = Wanted(support, length, max_support, min_confidence, min_lift, known_rows)
    level, mined = Correction(alpha, correction), []
    if itemsets is not None:
        require(itemsets, ["itemsets"])
        mined = list(map(conditions, itemsets["itemsets"].tolist()))
    items = encode(table, support, names_in(mined), design=design, adjust=adjust)
    given = None if itemsets is None else items.numbers(mined)
    if given is not None and min_support == "auto":
        counts = items.count(given)
        wanted = replace(wanted, min_support=counts[counts > 0].min(initial=items.n) / items.n)
    shape = shape_of(items, antecedent_attributes, consequent_attributes, max_antecedent_len, max_consequent_len)
    return tested_rules(items, wanted, shape, level, given).frame()
