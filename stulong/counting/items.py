"""A table as items, `Attribute=value`, each with the bitset of its rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from stulong.checks import Names, as_list, least_count
from stulong.columns import categories, check_table, label, refuse_continuous
from stulong.counting import itemsets
from stulong.counting.bitsets import WORDS_PER_TASK, cross_count, pack, unpack
from stulong.counting.narrowing import narrowed_count
from stulong.errors import InputError, check_choice, listed, not_found
from stulong.limits import check_memory

EVERYONE = np.zeros((1, 1), np.int32)  # the list that holds only the empty itemset
Miner = Callable[["Items", np.ndarray, int, int], np.ndarray]
MANY_VALUES = 256  # in a column with more, only the values that a search can use are encoded


@dataclass(frozen=True)
class Attribute:
    """The items of one column, and the rows where its value is known (None for all of them)."""

    name: str
    items: dict[str, np.ndarray]
    known: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Items:
    """An encoded table. Item 0 is every row; the real items follow, and then the masks of known rows."""

    n: int
    names: list[str]
    attributes: list[str]
    attribute: np.ndarray  # for each item, its place in `attributes`; -1 for item 0
    known: np.ndarray  # for each item, the item that marks where its attribute is known
    bits: np.ndarray

    @classmethod
    def of(cls, n: int, attributes: Iterable[Attribute]) -> Self:
        """Number the items of each attribute in turn."""
        attributes = list(attributes)
        names = ["", *(name for attribute in attributes for name in attribute.items)]
        if (twice := pd.Index(names[1:]).duplicated()).any():
            raise InputError(f"Two values give the item {names[1 + twice.argmax()]!r}. Rename a column or a value.")
        bits = [pack(np.ones(n, bool)), *(rows for attribute in attributes for rows in attribute.items.values())]
        owner, known = [-1], [0]
        for place, attribute in enumerate(attributes):
            owner += [place] * len(attribute.items)
            known += [0 if attribute.known is None else len(bits)] * len(attribute.items)
            if attribute.known is not None:
                bits.append(attribute.known)
        columns = [attribute.name for attribute in attributes]
        return cls(n, names, columns, np.array(owner, np.int32), np.array(known, np.int32), np.array(bits))

    def cross(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The count of each itemset in `left` with each in `right`."""
        if len(left) * len(right) * self.bits.shape[1] < WORDS_PER_TASK:
            return cross_count(self.bits, left, right)
        if right.shape[1] > 1:
            return narrowed_count(self.bits, left, right, self.shares)
        # Where an attribute's values share out all the rows, the last one's count follows by subtraction.
        column = {item: place for place, item in enumerate(right[:, 0].tolist())}
        runs = [[column[item] for item in run] for run in self.partitions if column.keys() >= set(run)]
        counted = np.delete(np.arange(len(right)), [run[-1] for run in runs])
        part = narrowed_count(self.bits, left, np.vstack([right[counted], EVERYONE]), self.shares).T
        out = np.empty((len(right), len(left)), np.int32)
        out[counted] = part[:-1]
        for *others, last in runs:
            out[last] = part[-1] - out[others].sum(axis=0, dtype=np.int32)
        return out.T

    @cached_property
    def shares(self) -> np.ndarray:
        """Each item's share of the rows."""
        return self.count(np.arange(len(self.bits))[:, None]) / self.n

    @cached_property
    def partitions(self) -> list[list[int]]:
        """The items of each attribute for which every row has exactly one."""
        runs = (np.flatnonzero(self.attribute == place) for place in range(len(self.attributes)))
        counts = self.count(np.arange(len(self.names))[:, None])
        return [
            run.tolist()
            for run in runs
            if counts[run].sum() == self.n and np.array_equal(np.bitwise_or.reduce(self.bits[run]), self.bits[0])
        ]

    @cached_property
    def _pairs(self) -> np.ndarray:
        singles = np.arange(len(self.bits))[:, None]
        return cross_count(self.bits, singles, singles)

    def count(self, sets: np.ndarray) -> np.ndarray:
        """The count of each itemset."""
        if sets.shape[1] == 2 and 8 * len(sets) > len(self.bits) ** 2:  # all pairs are counted faster, and only once
            return self._pairs[sets[:, 0], sets[:, 1]].astype(np.int64)
        return cross_count(self.bits, sets, EVERYONE)[:, 0].astype(np.int64)

    def remember(self, mine: Miner, chosen: np.ndarray, least: int, max_len: int) -> np.ndarray:
        """The itemsets that `mine` finds. A subclass may keep them for the next search."""
        return mine(self, chosen, least, max_len)

    def within(self, item: int) -> Self:
        """The table of the rows that have an item."""
        bits = self.bits & self.bits[item]
        return replace(self, n=int(np.bitwise_count(bits[0]).sum()), bits=bits)

    def with_absent(self, names: Collection[str]) -> Self:
        """Add, with no rows, the named values that a column of this table could hold but does not."""
        absent = sorted(set(names) - set(self.names))
        prefixes = tuple(f"{attribute}=" for attribute in self.attributes)
        if foreign := [name for name in absent if not name.startswith(prefixes)]:
            raise InputError(f"No column of this table could hold {listed(foreign)}. Prepare both tables alike.")
        own = np.arange(len(absent), dtype=np.int32) + len(self.attributes)  # each stands as an attribute of its own
        known = np.where(self.known > 0, self.known + len(absent), 0)
        return replace(
            self,
            names=self.names + absent,
            attributes=self.attributes + absent,
            attribute=np.append(self.attribute, own),
            known=np.append(known, np.zeros_like(own)),
            bits=np.insert(self.bits, [len(self.names)] * len(absent), 0, axis=0),
        )

    def allowed(self, attributes: Names) -> np.ndarray:
        """For each item, whether it is on one of the attributes. None means all of them."""
        if attributes is None:
            return self.attribute >= 0
        for name in (names := as_list(attributes)):
            check_choice("attribute", name, self.attributes)
        return np.isin(self.attribute, [self.attributes.index(name) for name in names])

    def mixed(self, sets: np.ndarray) -> np.ndarray:
        """For each itemset, whether its conditions are all on different attributes."""
        owners = self.attribute[sets]  # an attribute's items are numbered in a run, so repeats are neighbours
        clean = np.ones(len(sets), bool)
        for k in range(1, sets.shape[1]):
            clean &= (owners[:, k] != owners[:, k - 1]) | (owners[:, k] < 0)
        return clean

    def numbers(self, conditions: Iterable[Collection[Any]]) -> np.ndarray:
        """Collections of item names as a list of itemsets."""
        conditions = list(conditions)
        sizes = np.fromiter(map(len, conditions), np.int64, len(conditions))
        codes, seen = pd.factorize(np.fromiter(chain.from_iterable(conditions), object, sizes.sum()))
        number = {name: place for place, name in enumerate(self.names) if place}
        for name in seen:
            if str(name) not in number:
                if isinstance(name, int | np.integer):
                    raise InputError(f"The item {name} is a column number. Mine with use_colnames=True.")
                raise not_found("item", name, number)
        width = int(sizes.max(initial=1))
        sets = np.zeros((len(conditions), width), np.int32)
        sets[np.arange(width) < sizes[:, None]] = np.array([number[str(name)] for name in seen], np.int32)[codes]
        return np.sort(sets, axis=1)

    def frozensets(self, sets: np.ndarray, places: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Itemsets, or those at some places in their list, as frozensets of item names. Each is made once."""
        names, sizes = np.array(self.names, object), itemsets.lengths(sets)
        wanted = np.zeros(len(sets), bool)
        wanted[places] = True
        out = np.full(len(sets), frozenset(), object)
        for size in range(1, sets.shape[1] + 1):
            rows = np.flatnonzero(wanted & (sizes == size))
            members = zip(*(names[column[rows]] for column in sets.T[-size:]), strict=True)
            out[rows] = np.fromiter(map(frozenset, members), object, len(rows))
        return out[places]

    def frame(self) -> pd.DataFrame:
        """The boolean frame of all items. Its `attrs` record each item's attribute."""
        check_memory(
            len(self.names) * self.n, f"A frame of {len(self.names) - 1:,} items", "Use stulong.prepare first."
        )
        flags = unpack(self.bits[1 : len(self.names)], self.n)
        frame = pd.DataFrame(flags.T, columns=self.names[1:], copy=False)
        owners = [self.attributes[place] for place in self.attribute[1:]]
        frame.attrs["attributes"] = dict(zip(self.names[1:], owners, strict=True))
        frame.attrs["incomplete"] = sorted({owner for owner, mask in zip(owners, self.known[1:], strict=True) if mask})
        return frame


Table: TypeAlias = pd.DataFrame | Items


def column_items(column: pd.Series, least: int = 0, named: Collection[str] = ()) -> Attribute:
    """One item for each value. In a column of very many values, only the named ones and those in `least` rows."""
    name = str(column.name)
    codes, values = categories(column)
    kept: Iterable[int] = range(len(values))
    if len(values) > MANY_VALUES:
        wanted = np.bincount(codes[codes >= 0], minlength=len(values)) >= least
        if named:
            wanted |= np.array([f"{name}={label(value)}" in named for value in values])
        kept = np.flatnonzero(wanted).tolist()
        check_memory(wanted.sum() * len(codes) / 4, f"The values of column {name!r}", "Use stulong.prepare first.")
    shown = values.tolist()
    items: dict[str, np.ndarray] = {}
    for code in kept:
        item, rows = f"{name}={label(shown[code])}", pack(codes == code)
        items[item] = items[item] | rows if item in items else rows  # 1 and "1" are one value
    return Attribute(name, items, pack(codes >= 0) if codes.min() < 0 else None)


def _encoded_items(frame: pd.DataFrame) -> Iterator[Attribute]:
    """The attributes of a boolean frame. A column that `one_hot` did not make is an attribute of its own."""
    owners: Mapping[str, str] = frame.attrs.get("attributes", {})
    incomplete = set(frame.attrs.get("incomplete", ()))
    plain = frame.copy(deep=False)
    plain.attrs = {}  # pandas would copy them for every column
    grouped: dict[str, dict[str, np.ndarray]] = {}
    for name, column in plain.items():
        grouped.setdefault(owners.get(str(name), str(name)), {})[str(name)] = pack(column.to_numpy(bool))
    for attribute, items in grouped.items():
        yield Attribute(
            attribute, items, np.bitwise_or.reduce(list(items.values())) if attribute in incomplete else None
        )


def _is_encoded(table: pd.DataFrame) -> bool:
    """Whether every cell is true or false."""
    return all(
        is_bool_dtype(dtype) and not isinstance(dtype, pd.CategoricalDtype) for dtype in table.dtypes
    ) and not any(table.iloc[:, place].hasnans for place, dtype in enumerate(table.dtypes) if dtype != np.bool_)


def _plain_items(table: pd.DataFrame, least: int, named: Collection[str], whole: Collection[str] = ()) -> Items:
    refuse_continuous(table)
    columns = [column for _, column in table.items()]
    return Items.of(
        len(table), (column_items(column, 1 if str(column.name) in whole else least, named) for column in columns)
    )


def encode(table: Table, min_support: float = 1, named: Collection[str] = (), whole: Collection[str] = ()) -> Items:
    """Encode a table for a search at `min_support` that also uses named items, and every value of `whole` columns."""
    if isinstance(table, Items):
        return table
    check_table(table)
    if _is_encoded(table):
        return Items.of(len(table), _encoded_items(table))
    return _plain_items(table, least_count(min_support, len(table)), named, whole)


def one_hot(table: pd.DataFrame) -> pd.DataFrame:
    """The boolean frame that mlxtend wants, with one column for each `Attribute=value`.

    A missing value is no item, and its row still counts. The frame's `attrs` record each item's attribute, so the
    other functions take it in place of the table.

    >>> one_hot(pd.DataFrame({"Smoking": ["no", "yes", None]}))
       Smoking=no  Smoking=yes
    0        True        False
    1       False         True
    2       False        False
    """
    check_table(table)
    if "attributes" in table.attrs and _is_encoded(table):
        return table.copy()
    frame = _plain_items(table, 1, ()).frame()
    frame.index = table.index
    return frame
