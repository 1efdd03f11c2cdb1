"""The attributes of an encoded table as a model takes them: measurements uncut, and the others by their levels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import xlogy

from stulong.columns import is_non_answer
from stulong.core.measures import ratio
from stulong.counting.bitsets import unpack
from stulong.counting.items import Items
from stulong.models.effects import Levels
from stulong.models.fit import records_of
from stulong.thresholds import LEAST_SHARING_A_CODE, LOOKED_AT


@dataclass(frozen=True, eq=False)
class Variables:
    """`measured` has the numbers behind each attribute that was cut, and `questions` those that are options of one."""

    items: Items
    measured: Mapping[str, np.ndarray] = field(default_factory=dict)
    dates: frozenset[str] = frozenset()
    questions: Mapping[str, str] = field(default_factory=dict)
    merged: frozenset[str] = frozenset()  # the items that pool a column's rare values

    @cached_property
    def vague(self) -> frozenset[str]:
        """The items that mean nothing in particular: merged values, and non-answers beside two answers or more.

        DK may be Denmark and NK a kind of cell, so such a short label counts only where several columns have it.
        """
        found, labels = set(self.merged), {name: self.levels(name).labels for name in self.items.attributes}
        uses = Counter(chain.from_iterable(labels.values()))
        shared = {text for text, count in uses.items() if count >= LEAST_SHARING_A_CODE}
        clear = {text for text in uses if is_non_answer(text) and (len(text) > 3 or text in shared)}
        clear |= {text for text in shared if text.lower() in {"nk", "unk"}}  # "not known", though never by itself
        for name, own in labels.items():
            found |= {f"{name}={text}" for text in clear.intersection(own) if len(set(own) - clear) > 1}
        return frozenset(found)

    @cached_property
    def _is_meant(self) -> np.ndarray:
        return np.array([name not in self.vague for name in self.items.names])

    def meant(self, name: str) -> Levels:
        """An attribute's levels, with those that are vague or off its scale as missing."""
        _, codes, labels = self.levels(name)
        places = np.arange(len(labels))
        is_kept = self._is_meant[self.items.starts[self.place[name]] + places] & (places < (self.scale(name) or np.inf))
        return Levels(name, np.append(np.where(is_kept, places, -1), -1).astype(codes.dtype)[codes], labels)

    @cached_property
    def place(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.items.attributes)}

    def codes(self, name: str) -> np.ndarray:
        """Each row's level, or −1."""
        return self.items.codes[self.place[name]]

    def scale(self, name: str) -> int:
        """How many of an attribute's first levels are in order."""
        return self.items.columns[self.place[name]].scale

    def levels(self, name: str) -> Levels:
        labels = [item.removeprefix(f"{name}=") for item in self.items.columns[self.place[name]].items]
        return Levels(name, self.codes(name), labels)

    def numbers(self, name: str, rows: np.ndarray | slice = slice(None)) -> np.ndarray | None:
        """The measurement, or the place on a scale or among two levels. None if the levels have no order."""
        if name in self.measured:
            return self.measured[name][rows]
        size, codes = self.items.sizes[self.place[name]], self.codes(name)[rows]
        on_scale = self.scale(name) or (2 if size == 2 else 0)
        return np.where((codes >= 0) & (codes < on_scale), codes, np.nan) if on_scale else None

    def frame(self, names: Iterable[str], rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
        """Floats for a measurement, and otherwise a categorical. A scale leaves out the answers that are off it."""
        columns: dict[str, object] = {}
        for name in names:
            if name in self.measured:
                columns[name] = self.measured[name][rows]
                continue
            _, codes, labels = self.levels(name).take(rows)
            size = self.scale(name) or len(labels)
            codes = np.where(codes < size, codes, -1)
            columns[name] = pd.Categorical.from_codes(codes, labels[:size], ordered=self.scale(name) > 0)
        return pd.DataFrame(columns, pd.RangeIndex(len(np.arange(self.items.rows)[rows])), copy=False)

    def condition(self, names: Iterable[str], on_scale: bool = False) -> tuple[list[str], np.ndarray]:
        """The attributes of some items, and for each row 1 if it meets them all, 0 if not, and −1 if one is unknown.

        With `on_scale`, an answer such as "Refused" is unknown too.
        """
        items = self.items.with_named(names := sorted(names))
        numbers = [items.number[name] for name in names]
        items = items.on_scale(numbers) if on_scale else items
        met, known = (unpack(np.bitwise_and.reduce(items.bits[x]), items.rows) for x in (numbers, items.known[numbers]))
        return [items.attributes[place] for place in items.attribute[numbers]], np.where(known, met, -1)

    def some_rows(self, most: float = LOOKED_AT) -> np.ndarray:
        """The rows of up to `most` records, drawn evenly. A row that stands for several may come several times."""
        ends = records_of(self.items.sample, self.items.rows).cumsum()
        if ends[-1] <= most:
            return np.searchsorted(ends, np.arange(ends[-1]), side="right")
        # Each is drawn from a stretch of its own, as a fixed step could keep time with a table's visits.
        return np.searchsorted(ends, (np.arange(most) + np.random.default_rng(0).random(int(most))) * ends[-1] / most)

    def information(self, rows: Iterable[str], columns: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """For each pair of attributes, its rows times its mutual information, and the same of its smaller entropy.

        Vague items are left out, as those who skip one question skip the next.
        """
        items, sides = self.items, [[self.place[name] for name in names] for names in (rows, columns)]
        left, right = (np.concatenate([items.starts[k] + np.arange(items.sizes[k]) for k in side]) for side in sides)
        tops, edges = (items.sizes[side].cumsum() - items.sizes[side] for side in sides)
        joint = items.cross(left[:, None], right[:, None]) * np.outer(self._is_meant[left], self._is_meant[right]) * 1.0

        def down(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(values, tops, axis=0)

        def across(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(values, edges, axis=1)

        by_left, by_right = across(joint), down(joint)
        whole = xlogy(n := down(by_left), n)
        of_left, of_right = whole - down(xlogy(by_left, by_left)), whole - across(xlogy(by_right, by_right))
        of_both = whole - across(down(xlogy(joint, joint)))
        return of_left + of_right - of_both, np.minimum(of_left, of_right)

    def similarity(self, rows: Iterable[str], columns: Iterable[str]) -> np.ndarray:
        """The normalised mutual information of each pair: 0 to 1."""
        shared, least = self.information(rows, columns)
        return np.where(least > 1e-6, ratio(shared, least), 0)

    def closeness(self, names: Iterable[str], others: Iterable[str]) -> np.ndarray:
        """How closely each of the others goes with some attributes. Going with several counts for more."""
        return np.sqrt(self.similarity(names, others).clip(0)).sum(axis=0)
