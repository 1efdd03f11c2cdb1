"""A table as items, `Attribute=value`, each with the bitset of its rows; and lists of itemsets.

Such a list is an integer array. Each row is one itemset: its item numbers in ascending order, padded on the left with
0, the item that every row has.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from stulong.core.thresholds import least_count
from stulong.counting.bitsets import (
    WORDS_PER_TASK,
    cross_count,
    cross_weigh,
    narrowed_count,
    pack,
    stacked,
    unpack,
    weigh_pairs,
)
from stulong.design import Sample
from stulong.errors import InputError, check_choice, listed, not_found
from stulong.models.terms import Terms, terms
from stulong.options import Names, as_list
from stulong.preparing.order import span_label

EVERYONE = np.zeros((1, 1), np.int32)  # the list that holds only the empty itemset
LONG_ROWS = 2048  # on a shorter table, counting everything is faster than choosing what to count


def widen(sets: np.ndarray, width: int) -> np.ndarray:
    """The same itemsets, padded to a width."""
    out = np.zeros((len(sets), width), np.int32)
    out[:, width - sets.shape[1] :] = sets
    return out


def stack(*lists: np.ndarray) -> np.ndarray:
    """One list after another."""
    width = max(sets.shape[1] for sets in lists)
    return np.concatenate([widen(sets, width) for sets in lists])


def union(*lists: np.ndarray) -> np.ndarray:
    """The union of the lists, row by row.

    >>> union(np.array([[0, 3], [1, 2]]), np.array([[3], [4]])).tolist()
    [[0, 0, 3], [1, 2, 4]]
    """
    sets = np.sort(np.hstack(lists), axis=1)
    repeated = (sets[:, :-1] == sets[:, 1:]) & (sets[:, 1:] > 0)
    if repeated.any():
        sets[:, :-1][repeated] = 0
        sets.sort(axis=1)
    return sets[:, -int(lengths(sets).max(initial=1)) :]


def lengths(sets: np.ndarray) -> np.ndarray:
    """How many conditions each itemset has."""
    return sum(((column > 0).astype(np.int8) for column in sets.T), np.zeros(len(sets), np.int8))


def distinct(sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different itemsets, shortest first and then in item order, and each given itemset's place among them.

    >>> [part.tolist() for part in distinct(np.array([[1, 2], [0, 5], [1, 2]]))]
    [[[0, 5], [1, 2]], [1, 0, 1]]
    """
    base = int(sets.max(initial=0)) + 1
    keys = np.zeros(len(sets), np.int64)
    for column in sets.T:
        if int(keys.max(initial=0)) >= 2**62 // base:
            keys = pd.factorize(keys, sort=True)[0]
        keys = keys * base + column
    place, kinds = pd.factorize(keys, sort=True)
    example = np.empty(len(kinds), np.int64)
    example[place] = np.arange(len(sets))
    return sets.take(example, axis=0), place


@dataclass(frozen=True, eq=False)
class Attribute:
    """One column. Its levels share out the rows where it is known, and each item is a level or a run of them."""

    name: str
    items: list[str]  # for each level; "" for one that is no item, such as a basket's "not bought"
    levels: np.ndarray  # a bitset for each level
    incomplete: bool = False
    scale: int = 0  # how many of the first levels are in order
    ranges: dict[str, tuple[int, int]] = field(default_factory=dict)  # further items, by first and last level
    pooled: bool = False  # whether the last level holds many rare values

    def item(self, first: int, last: int) -> str:
        """The name of the levels from `first` to `last`."""
        if first == last:
            return self.items[first]
        labels = [item.removeprefix(f"{self.name}=") for item in self.items]
        return f"{self.name}={span_label(labels, first, last)}"

    @cached_property
    def cuts(self) -> dict[str, tuple[int, int]]:
        """The levels below and above each cut point, by name."""
        spans = [span for cut in range(1, self.scale) for span in ((0, cut - 1), (cut, self.scale - 1))]
        return {self.item(*span): span for span in spans}


@dataclass(frozen=True, eq=False)
class Items:
    """An encoded table. Item 0 is every row. Each attribute's levels follow, then masks of known rows and ranges."""

    columns: list[Attribute]
    sample: Sample
    bits: np.ndarray
    names: list[str]  # "" for an item that no user can name
    attribute: np.ndarray  # for each item, its place in `columns`; −1 for item 0 and the masks
    known: np.ndarray  # for each item, the item that marks where its attribute is known
    span: np.ndarray  # for each item, its first and last level
    mined: np.ndarray  # for each item, whether a search may use it
    adjusters: Terms | None = None  # the columns that are held fixed
    adjusters_known: int = 0  # the item that marks where they all are

    @classmethod
    def of(cls, columns: list[Attribute], sample: Sample) -> Self:
        """Number the levels of each attribute in turn."""
        sizes = np.array([len(column.items) for column in columns], np.int32)
        incomplete = np.array([column.incomplete for column in columns], bool)
        masks = [np.bitwise_or.reduce(column.levels, keepdims=True) for column in columns if column.incomplete]
        names = ["", *chain.from_iterable(column.items for column in columns), *[""] * len(masks)]
        if len(set(names)) < len(names) - names.count("") + 1:
            named = pd.Index(filter(None, names))
            raise InputError(f"Two values give the item {named[named.duplicated()][0]!r}. Rename a column or a value.")

        def for_each_item(of_levels: np.ndarray, otherwise: int) -> np.ndarray:
            return np.pad(of_levels.astype(np.int32), (1, len(masks)), constant_values=otherwise)

        level = for_each_item(np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes), 0)
        items = cls(
            columns,
            sample,
            stacked([pack(np.ones((1, sample.rows), bool)), *(column.levels for column in columns), *masks]),
            names,
            for_each_item(np.repeat(np.arange(len(columns)), sizes), -1),
            for_each_item(np.repeat(np.where(incomplete, sizes.sum() + incomplete.cumsum(), 0), sizes), 0),
            np.column_stack([level, level]),
            np.array(list(map(bool, names))),
        )
        ranges = [(name, place, span) for place, column in enumerate(columns) for name, span in column.ranges.items()]
        return items.with_spans(ranges, mined=True)

    @property
    def rows(self) -> int:
        return self.sample.rows

    @cached_property
    def n(self) -> Any:
        """How many records there are. Sampling weights have a mean of 1, so it is about the number of rows."""
        return self.count(EVERYONE)[0].item()

    @cached_property
    def weights(self) -> np.ndarray:
        """Each row's count or weight, or else 1."""
        return np.ones(self.rows) if self.sample.weights is None else self.sample.weights

    @cached_property
    def attributes(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each attribute's number of levels."""
        return np.array([len(column.items) for column in self.columns], np.int32)

    @cached_property
    def starts(self) -> np.ndarray:
        """Each attribute's first level, as an item."""
        return (1 + self.sizes.cumsum() - self.sizes).astype(np.int32)

    @cached_property
    def number(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names) if name}

    @cached_property
    def codes(self) -> np.ndarray:
        """Each attribute's level in each row, or −1."""
        codes = np.full((len(self.columns), self.rows), -1, np.int16)
        for own, start, size in zip(codes, self.starts, self.sizes, strict=True):
            for level in range(size):
                own += unpack(self.bits[start + level], self.rows) * np.int16(level + 1)
        return codes

    def flags(self, itemset: Any) -> np.ndarray:
        """For each row, whether it has every item of a set."""
        return unpack(np.bitwise_and.reduce(self.bits[itemset]), self.rows)

    def take(self, rows: np.ndarray) -> Self:
        """The table of some rows, by their numbers."""
        bits = stacked([pack(unpack(own, self.rows)[None, rows]) for own in self.bits])
        adjusters = self.adjusters and self.adjusters.take(rows)
        return replace(self, sample=self.sample.take(rows), bits=bits, adjusters=adjusters)

    @cached_property
    def by_cluster(self) -> Self:
        """The table with each cluster's rows together."""
        clusters = np.asarray(self.sample.clusters)
        return self if (np.diff(clusters) >= 0).all() else self.unadjusted.take(np.argsort(clusters, kind="stable"))

    @cached_property
    def df(self) -> float:
        """The whole table's degrees of freedom."""
        return self.sample.degrees(self.flags([0]))

    @cached_property
    def unweighted(self) -> Self:
        """The table in which each respondent counts once."""
        return self if self.sample.design.weight is None else replace(self, sample=replace(self.sample, weights=None))

    @cached_property
    def unadjusted(self) -> Self:
        """The table with nothing held fixed."""
        return self if self.adjusters is None else replace(self, adjusters=None, adjusters_known=0)

    @property
    def adjusted_for(self) -> tuple[str, ...]:
        """The columns that are held fixed."""
        return () if self.adjusters is None else tuple(self.adjusters.known_by_column)

    def holding(self, adjusters: pd.DataFrame) -> Self:
        """The table with some uncut columns held fixed. Attributes of the same names are then not mined."""
        if not adjusters.shape[1]:
            return self.unadjusted
        fixed = terms(adjusters, self.sample.weights, np.inf)  # curves however short the table: lines leave false rules
        if not fixed.known.any():
            raise InputError(f"No row has all of {listed(adjusters.columns)}. Hold fewer columns fixed.")
        if fixed.known.all():
            return replace(self, adjusters=fixed, adjusters_known=0)
        return replace(self._with_masks([pack(fixed.known)]), adjusters=fixed, adjusters_known=len(self.bits))

    def on_scale(self, needed: Iterable[int] = ()) -> Self:
        """The table in which an answer off its attribute's scale, such as "Refused", counts as missing.

        It is then on neither side of a cut. An attribute stays whole if such an answer of its own is a `needed` item.
        """
        scales = np.array([column.scale for column in self.columns])
        is_off = (self.attribute >= 0) & (self.span[:, 1] >= scales[self.attribute]) & (scales[self.attribute] > 1)
        places = np.setdiff1d(self.attribute[is_off], [self.attribute[item] for item in needed if is_off[item]])
        if not len(places):
            return self
        runs = (self.bits[self.starts[place] :][: scales[place]] for place in places)
        narrowed = self._with_masks([np.bitwise_or.reduce(run) for run in runs])
        columns = list(self.columns)
        for mask, place in enumerate(places, len(self.bits)):
            narrowed.bits[narrowed.attribute == place] &= narrowed.bits[mask]
            narrowed.known[narrowed.attribute == place] = mask
            columns[place] = replace(columns[place], incomplete=True)
        return replace(narrowed, columns=columns)

    def least(self, share: float, n: Any = None) -> float:
        """The least count that reaches a share of the table, or of `n`."""
        n = self.n if n is None else n
        return least_count(share, int(n)) if self.sample.design.weight is None else share * n * (1 - 1e-12)

    def cross(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The count of each itemset in `left` with each in `right`."""
        if self.sample.weights is not None:
            if left.shape[1] == right.shape[1] == 1 and self._repays_pairs(len(left) * len(right)):
                return self.pairs[np.ix_(left[:, 0], right[:, 0])]
            return cross_weigh(self.bits, left, right, self.sample.weights).astype(self.kind_of_count, copy=False)
        if self.rows < LONG_ROWS or len(left) * len(right) * self.bits.shape[1] < WORDS_PER_TASK:
            return cross_count(self.bits, left, right)
        return narrowed_count(self.bits, left, right, self.shares)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each item's share of the rows."""
        return self.count(np.arange(len(self.bits))[:, None]) / self.n

    @cached_property
    def pairs(self) -> np.ndarray:
        """The count of each item with each other."""
        if self.sample.weights is not None:
            return weigh_pairs(self.bits, self.sample.weights).astype(self.kind_of_count, copy=False)
        singles = np.arange(len(self.bits))[:, None]
        return cross_count(self.bits, singles, singles)

    def _repays_pairs(self, wanted: int) -> bool:
        """Whether so many pairs are wanted that all of them are counted faster, and only once."""
        return 16 * wanted > len(self.bits) ** 2

    @property
    def kind_of_count(self) -> type:
        """Whole numbers, but under sampling weights."""
        return np.int64 if self.sample.weights is None or self.sample.design.weight is None else np.float64

    def count(self, sets: np.ndarray) -> np.ndarray:
        """The count of each itemset."""
        if sets.shape[1] == 2 and self._repays_pairs(len(sets)):
            counts = self.pairs[sets[:, 0], sets[:, 1]]
        elif self.sample.weights is None:
            counts = cross_count(self.bits, sets, EVERYONE)[:, 0]
        else:
            counts = self.cross(sets, EVERYONE)[:, 0]
        return counts.astype(self.kind_of_count, copy=False)

    def within(self, rows: np.ndarray) -> Self:
        """The table of the rows that are flagged. Under a design it is a subpopulation."""
        return replace(self, bits=self.bits & pack(rows))

    def _with_items(self, bits: list[np.ndarray], names: Any, places: Any, spans: Any, mined: bool) -> Self:
        places = np.array(places, np.int32)
        return replace(
            self,
            bits=stacked([self.bits, np.array(bits)]),
            names=[*self.names, *names],
            attribute=np.append(self.attribute, places),
            known=np.append(self.known, self.known[np.where(places < 0, 0, self.starts[places])]),
            span=np.vstack([self.span, np.array(spans, np.int32)]),
            mined=np.append(self.mined, [mined] * len(names)),
        )

    def _with_masks(self, masks: list[np.ndarray]) -> Self:
        return self._with_items(masks, [""] * len(masks), [-1] * len(masks), [(0, 0)] * len(masks), False)

    def with_spans(self, spans: Sequence[tuple[str, int, tuple[int, int]]], mined: bool = False) -> Self:
        """Add items, each given by its name, its attribute's place, and its first and last level."""
        if not spans:
            return self
        runs = (self.bits[self.starts[place] :][first : last + 1] for _, place, (first, last) in spans)
        names, places, ends = zip(*spans, strict=True)
        return self._with_items([np.bitwise_or.reduce(run) for run in runs], names, places, ends, mined)

    def with_named(self, names: Collection[str], absent: bool = False) -> Self:
        """Add the named sides of cut points and, with `absent`, the values that a column could hold but does not."""
        spans, foreign = [], []
        places = {name: place for place, name in enumerate(self.attributes)}
        for name in sorted(set(names) - self.number.keys()):
            owners = [places[name[:end]] for end, char in enumerate(name) if char == "=" and name[:end] in places]
            if cut := [
                (name, place, self.columns[place].cuts[name]) for place in owners if name in self.columns[place].cuts
            ]:
                spans.append(cut[0])
            elif absent and owners:
                spans.append((name, owners[-1], (0, -1)))
            elif absent:
                foreign.append(name)
        if foreign:
            raise InputError(f"No column of this table could hold {listed(foreign)}. Prepare both tables alike.")
        return self.with_spans(spans)

    def among(self, attributes: Names) -> np.ndarray:
        """For each attribute, whether it is one of those named. None means all that are not held fixed."""
        free = set(self.attributes) - set(self.adjusted_for)
        names = free if attributes is None else set(as_list(attributes))
        for name in sorted(names - free):
            if name in {*self.adjusted_for, *self.sample.design.columns}:
                raise InputError(f"Column {name!r} is held fixed or describes the sample, so it cannot be mined too.")
            check_choice("attribute", name, self.attributes)
        return np.array([name in names for name in self.attributes], bool)

    def allowed(self, attributes: Names) -> np.ndarray:
        """For each item, whether a search on some attributes may use it."""
        return self.mined & np.append(self.among(attributes), False)[self.attribute]

    def mixed(self, sets: np.ndarray) -> np.ndarray:
        """For each itemset, whether its conditions are all on different attributes."""
        owners = self.attribute[sets].T
        clean = np.ones(len(sets), bool)
        for k, owner in enumerate(owners):
            for earlier in owners[:k]:
                clean &= (owner != earlier) | (owner < 0)
        return clean

    def numbers(self, conditions: Iterable[Collection[Any]]) -> np.ndarray:
        """Collections of item names as a list of itemsets."""
        conditions = list(conditions)
        sizes = np.fromiter(map(len, conditions), np.int64, len(conditions))
        codes, seen = pd.factorize(np.fromiter(chain.from_iterable(conditions), object, sizes.sum()))
        for name in seen:
            if str(name) not in self.number:
                if isinstance(name, int | np.integer):
                    raise InputError(f"The item {name} is a column number. Give mlxtend use_colnames=True.")
                raise not_found("item", name, self.number)
        width = int(sizes.max(initial=1))
        sets = np.zeros((len(conditions), width), np.int32)
        sets[np.arange(width) < sizes[:, None]] = np.array([self.number[str(name)] for name in seen], np.int32)[codes]
        return np.sort(sets, axis=1)

    def frozensets(self, sets: np.ndarray) -> np.ndarray:
        """Itemsets as frozensets of item names. Each is made once."""
        sets, places = distinct(sets)
        names, sizes, out = np.array(self.names, object), lengths(sets), np.full(len(sets), frozenset(), object)
        for size in range(1, sets.shape[1] + 1):
            rows = np.flatnonzero(sizes == size)
            members = zip(*(names[column[rows]] for column in sets.T[-size:]), strict=True)
            out[rows] = np.fromiter(map(frozenset, members), object, len(rows))
        return out[places]


type Table = pd.DataFrame | Items
