"""The 2 × 2 × 2 table behind each finding. Its cells are numbered 4z + 2a + b, and a rule's probe is everyone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from stulong.compiling import in_slices, inner, kernel
from stulong.core.measures import ExceptionCounts, RuleCounts
from stulong.counting.bitsets import WORDS, aligned, intersect, popcount
from stulong.counting.items import Items, widen
from stulong.thresholds import LEAST_PEOPLE

ROWS_PER_TASK = 5_000_000
GLANCE_WORDS = 64  # the first rows, which often hold enough people
type Room = tuple[np.ndarray, np.ndarray]


@kernel
def _count_bits(bits: np.ndarray, parts: np.ndarray, room: np.ndarray, out: np.ndarray) -> None:
    """Fill each finding's n, a, b, ab, z, az, bz and abz."""
    for start in range(0, bits.shape[1], WORDS):
        size = min(WORDS, bits.shape[1] - start)
        for i in range(len(parts)):
            for k in range(4):
                intersect(bits, parts[i, k], start, size, room[k])
            n = a = b = ab = z = az = bz = abz = 0
            for w in range(size):
                rows = room[3, w]
                in_a, in_b, in_z = room[0, w] & rows, room[1, w] & rows, room[2, w] & rows
                n += popcount(rows)
                a += popcount(in_a)
                b += popcount(in_b)
                ab += popcount(in_a & in_b)
                z += popcount(in_z)
                az += popcount(in_a & in_z)
                bz += popcount(in_b & in_z)
                abz += popcount(in_a & in_b & in_z)
            for k, count in enumerate((n, a, b, ab, z, az, bz, abz)):
                out[i, k] += count


_SPREAD = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)  # a byte for each bit


def room_for_rows(bits: np.ndarray) -> Room:
    """What `mark_rows` works in: four bitsets, and a byte for each row."""
    return aligned(4, bits.shape[1]), aligned(8, bits.shape[1]).view(np.uint8).ravel()


@inner
def mark_rows(bits: np.ndarray, parts: np.ndarray, room: Room) -> None:
    """Set each row's byte to its cell in one finding, or from 8 up if it is not counted."""
    for k in range(4):
        intersect(bits, parts[k], 0, bits.shape[1], room[0][k])
    flags, cells = room[0].view(np.uint8), room[1].view(np.uint64)
    for k in range(len(cells)):
        a, b, z, out = _SPREAD[flags[0, k]], _SPREAD[flags[1, k]], _SPREAD[flags[2, k]], _SPREAD[flags[3, k] ^ 255]
        cells[k] = out << np.uint64(3) | z << np.uint64(2) | a << np.uint64(1) | b


@kernel
def _weigh_cells(bits: np.ndarray, parts: np.ndarray, room: Room, weights: np.ndarray, out: np.ndarray) -> None:
    """Neighbouring rows go to totals of their own, as adding to one total again must wait for the last addition."""
    for i in range(len(parts)):
        mark_rows(bits, parts[i], room)
        for row in range(len(weights)):
            out[i, row & 3, room[1][row]] += weights[row]


@kernel
def _mark_people(bits: np.ndarray, parts: np.ndarray, room: Room, persons: np.ndarray, out: np.ndarray) -> None:
    """Give each person a bit for each cell that has a row of theirs."""
    for i in range(len(parts)):
        mark_rows(bits, parts[i], room)
        for row in range(len(persons)):
            out[i, persons[row]] |= 1 << room[1][row]


def counts_of(totals: np.ndarray) -> ExceptionCounts:
    """Totals whose last three axes are Z, A and B, as the counts of the paper's equations."""

    def rule(t: np.ndarray) -> RuleCounts:
        ab, only_a, only_b = t[..., 1, 1], t[..., 1, 0], t[..., 0, 1]
        return RuleCounts(ab + only_a + only_b + t[..., 0, 0], ab + only_a, ab + only_b, ab.copy())

    return ExceptionCounts(rule(totals[..., 0, :, :] + totals[..., 1, :, :]), rule(totals[..., 1, :, :]))


def totals_of(counts: ExceptionCounts) -> np.ndarray:
    """The reverse of `counts_of`."""
    cells = [cell for part in (counts.outside, counts.inside) for cell in reversed(part.cells())]
    return np.stack(cells, axis=-1).reshape(*cells[0].shape, 2, 2, 2).astype(float)


@dataclass(frozen=True, eq=False)
class Cells:
    """Findings on an encoded table: A, B and Z as lists of itemsets. A search passes the counts that it has made."""

    items: Items
    a: np.ndarray
    b: np.ndarray
    z: np.ndarray
    given: ExceptionCounts | None = None
    all_rows: bool = False  # whether rows with a missing value count as known, as they do in the paper
    _worked_out: dict[str, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of_rules(cls, items: Items, a: np.ndarray, b: np.ndarray, counts: RuleCounts | None = None) -> Self:
        return cls(items, a, b, np.zeros((len(a), 1), np.int32), counts and ExceptionCounts(counts, counts))

    def __len__(self) -> int:
        return len(self.a)

    def once(self, name: str, work: Callable[[Self], Any]) -> Any:
        """Something that is worked out only once, also for what is taken from here. It needs a `take` like ours."""
        if name not in self._worked_out:
            self._worked_out[name] = work(self)
        return self._worked_out[name]

    def take(self, rows: np.ndarray | slice, turned: np.ndarray | None = None) -> Self:
        """Some findings, read as B ⇒ A where `turned`."""
        a, b = self.a[rows], self.b[rows]
        if turned is not None:
            width = max(a.shape[1], b.shape[1])
            a, b = (widen(side, width) for side in (a, b))
            a, b = np.where(turned[:, None], b, a), np.where(turned[:, None], a, b)
        part = replace(self, a=a, b=b, z=self.z[rows], given=self.given and self.given.take(rows, turned))
        part._worked_out.update({name: found.take(rows, turned) for name, found in self._worked_out.items()})
        return part

    @cached_property
    def parts(self) -> np.ndarray:
        """Four itemsets of one width for each finding: A, B, Z, and the rows where all that it involves is known."""
        known = np.zeros((len(self), 1), np.int32)
        if not self.all_rows and self.items.known.any():
            known = self.items.known[np.hstack([self.a, self.b, self.z])]
        if not self.all_rows and self.items.adjusters_known:
            known = np.column_stack([known, np.full(len(self), self.items.adjusters_known)])
        width = max(part.shape[1] for part in (self.a, self.b, self.z, known))
        return np.stack([widen(part, width) for part in (self.a, self.b, self.z, known)], axis=1)

    @property
    def counts(self) -> ExceptionCounts:
        """The counts on all rows, from which the paper's measures come."""
        return self.given or self.once("counts", lambda cells: replace(cells, all_rows=True)._count())

    @property
    def known(self) -> ExceptionCounts:
        """The counts on the known rows, which the tests use."""
        has_gaps = (self.items.known.any() or self.items.adjusters_known) and not self.all_rows
        return self.once("known", Cells._count) if has_gaps else self.counts

    @cached_property
    def totals(self) -> np.ndarray:
        """The same by finding and cell."""
        return totals_of(self.known).reshape(len(self), 8)

    @property
    def unweighted(self) -> Self:
        """The same findings, with each respondent counted once."""
        if self.items.unweighted is self.items:
            return self
        return self.once("unweighted", lambda cells: replace(cells, items=cells.items.unweighted, given=None))

    def people(self, groups: np.ndarray, enough: float = LEAST_PEOPLE) -> np.ndarray:
        """How many people each finding's known rows have in each group, which is a mask over Z, A and B.

        A count may stop short once it reaches `enough`.
        """
        persons, masks = self.items.sample.persons, groups.reshape(-1, 8)
        if persons is None:
            return self.unweighted.totals @ masks.T
        out, flags = np.zeros((len(self), len(masks)), np.int64), (masks @ (1 << np.arange(8))).astype(np.uint8)

        def count(findings: np.ndarray, words: int) -> None:
            bits, own = np.ascontiguousarray(self.items.bits[:, :words]), persons[: 64 * words].astype(np.uint32)

            def work(at: slice) -> None:
                met = np.zeros((len(findings[at]), own.max() + 1), np.uint8)
                _mark_people(bits, self.parts[findings[at]], room_for_rows(bits), own, met)
                out[findings[at]] = np.transpose([np.count_nonzero(met & flag, axis=1) for flag in flags])

            in_slices(work, len(findings), self.step)

        count(np.arange(len(self)), GLANCE_WORDS)
        if self.items.bits.shape[1] > GLANCE_WORDS:
            count(np.flatnonzero((out < enough).any(axis=1)), self.items.bits.shape[1])
        return out

    @property
    def step(self) -> int:
        """How many findings a thread takes at a time, when it goes through their rows."""
        return max(1, ROWS_PER_TASK // (self.items.rows + 500))

    def _count(self) -> ExceptionCounts:
        items, bits, parts, out = self.items, self.items.bits, self.parts, np.zeros((len(self), 8), np.int64)
        if items.sample.weights is None:
            in_slices(lambda at: _count_bits(bits, parts[at], aligned(4, WORDS), out[at]), len(self), 32 * self.step)
            columns = out.T.copy()
            return ExceptionCounts(RuleCounts(*columns[:4]), RuleCounts(*columns[4:]))
        if self.a.shape[1] == self.b.shape[1] == 1 and not (self.z.any() or items.adjusters_known or self.all_rows):
            with_a, with_b = ([items.known[side], side] for side in (self.a, self.b))  # pairs of items are at hand
            rule = RuleCounts(*(items.count(np.hstack([a, b])) for b in with_b for a in with_a))
            return ExceptionCounts(rule, rule)
        totals: np.ndarray = np.empty((len(self), 2, 2, 2), items.kind_of_count)

        def work(at: slice) -> None:
            sums = np.zeros((len(parts[at]), 4, 16))
            _weigh_cells(bits, parts[at], room_for_rows(bits), items.weights, sums)
            totals[at] = sums.sum(axis=1)[:, :8].reshape(-1, 2, 2, 2)

        in_slices(work, len(self), self.step)
        return counts_of(totals)
