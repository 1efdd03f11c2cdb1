"""The 2 × 2 × 2 table behind each finding, in each stratum. A rule is a finding whose probe is everyone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from stulong.compiling import in_slices, kernel
from stulong.core.measures import ExceptionCounts, RuleCounts
from stulong.counting.bitsets import WORDS, intersect, popcount
from stulong.counting.items import Items
from stulong.counting.itemsets import widen

LEFT_OUT = 8  # the cell of a row that a finding does not count
ROWS_PER_TASK = 5_000_000
TABLES_PER_PART = 200_000


@kernel
def _count_bits(bits: np.ndarray, sides: np.ndarray, among: np.ndarray, out: np.ndarray) -> None:
    """Fill each finding's n, a, b, ab, z, az, bz and abz."""
    part = np.empty((4, WORDS), np.uint64)
    for start in range(0, bits.shape[1], WORDS):
        size = min(WORDS, bits.shape[1] - start)
        for i in range(len(sides)):
            for side in range(3):
                intersect(bits, sides[i, side], start, size, part[side])
            intersect(bits, among[i], start, size, part[3])
            n = a = b = ab = z = az = bz = abz = 0
            for w in range(size):
                rows = part[3, w]
                in_a, in_b, in_z = part[0, w] & rows, part[1, w] & rows, part[2, w] & rows
                n += popcount(rows)
                a += popcount(in_a)
                b += popcount(in_b)
                ab += popcount(in_a & in_b)
                z += popcount(in_z)
                az += popcount(in_a & in_z)
                bz += popcount(in_b & in_z)
                abz += popcount(in_a & in_b & in_z)
            for k, count in enumerate((n, a, b, ab, z, az, bz, abz)):
                out[k, i] += count


_SPREAD = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)  # a byte for each bit


@kernel
def cell_of_each_row(bits: np.ndarray, sides: np.ndarray, among: np.ndarray) -> np.ndarray:
    """4z + 2a + b for each row, or from `LEFT_OUT` up for a row that is not among those counted."""
    part = np.empty((4, bits.shape[1]), np.uint64)
    for side in range(3):
        intersect(bits, sides[side], 0, bits.shape[1], part[side])
    intersect(bits, among, 0, bits.shape[1], part[3])
    flags, cells = part.view(np.uint8), np.empty(8 * bits.shape[1], np.uint64)
    for k in range(len(cells)):
        a, b, z, out = _SPREAD[flags[0, k]], _SPREAD[flags[1, k]], _SPREAD[flags[2, k]], _SPREAD[flags[3, k] ^ 255]
        cells[k] = out << np.uint64(3) | z << np.uint64(2) | a << np.uint64(1) | b
    return cells.view(np.uint8)


@kernel
def _total_rows(
    bits: np.ndarray, sides: np.ndarray, among: np.ndarray, strata: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Neighbouring rows go to totals of their own, as adding to one total again must wait for the last addition."""
    for i in range(len(sides)):
        cells, totals = cell_of_each_row(bits, sides[i], among[i]), np.zeros(64 * (out.shape[1] + 1))
        for row in range(len(strata)):
            totals[np.uint64(64 * (strata[row] + 1) + 16 * (row & 3) + cells[row])] += weights[row]
        for stratum in range(out.shape[1]):
            for cell in range(8):
                for turn in range(4):
                    out[i, stratum, cell] += totals[64 * (stratum + 1) + 16 * turn + cell]


@kernel
def _clusters_met(
    bits: np.ndarray, sides: np.ndarray, among: np.ndarray, clusters: np.ndarray, groups: np.ndarray, out: np.ndarray
) -> None:
    """Count the clusters with a row in each group of cells. A group has a bit for each of its cells."""
    size = clusters.max() + 1
    for i in range(len(sides)):
        cells, met = cell_of_each_row(bits, sides[i], among[i]), np.zeros(size, np.int64)
        for row in range(len(clusters)):
            met[clusters[row]] |= 1 << cells[row]
        for group in range(len(groups)):
            for cluster in range(size):
                out[i, group] += met[cluster] & groups[group] > 0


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

    @classmethod
    def of_rules(cls, items: Items, a: np.ndarray, b: np.ndarray, counts: RuleCounts | None = None) -> Self:
        return cls(items, a, b, np.zeros((len(a), 1), np.int32), counts and ExceptionCounts(counts, counts))

    def __len__(self) -> int:
        return len(self.a)

    def take(self, rows: np.ndarray | slice, turned: np.ndarray | None = None) -> Self:
        """Some findings, read as B ⇒ A where `turned`. What has been counted is not counted again."""
        a, b = self.a[rows], self.b[rows]
        if turned is not None:
            width = max(a.shape[1], b.shape[1])
            a, b = (widen(side, width) for side in (a, b))
            a, b = np.where(turned[:, None], b, a), np.where(turned[:, None], a, b)
        counted = self.__dict__.get("counts", self.given)
        part = replace(self, a=a, b=b, z=self.z[rows], given=counted and counted.take(rows, turned))
        if self.__dict__.get("known", counted) is not counted:
            part.__dict__["known"] = self.known.take(rows, turned)
        return part

    def in_parts(self) -> Iterator[Self]:
        """The findings a few at a time, so that their totals by stratum stay small. There is always one part."""
        step = max(1, TABLES_PER_PART // self.items.strata.size)
        if len(self) <= step:
            return iter([self])
        return (self.take(slice(start, start + step)) for start in range(0, len(self), step))

    @cached_property
    def sides(self) -> np.ndarray:
        """A, B and Z of each finding, at one width."""
        out = np.zeros((len(self), 3, max(side.shape[1] for side in (self.a, self.b, self.z))), np.int32)
        for place, side in enumerate((self.a, self.b, self.z)):
            out[:, place, -side.shape[1] :] = side
        return out

    @cached_property
    def among(self) -> np.ndarray:
        """The itemset of the rows where each finding's attributes are known."""
        if self.all_rows:
            return np.zeros((len(self), 1), np.int32)
        return self.items.known[np.hstack([self.a, self.b, self.z])]

    @cached_property
    def counts(self) -> ExceptionCounts:
        """The counts on all rows, from which the paper's measures come."""
        return self.given or self._count(np.zeros((len(self), 1), np.int32))

    @cached_property
    def known(self) -> ExceptionCounts:
        """The counts on the rows where the attributes are known, which the tests use."""
        return self._count(self.among) if self.items.known.any() and self.among.any() else self.counts

    @cached_property
    def totals(self) -> np.ndarray:
        """The known rows by finding, stratum, Z, A and B."""
        if not self.items.strata.names:
            return totals_of(self.known)[:, None]
        return self._total(self.among, self.items.strata.codes, self.items.strata.size)

    @cached_property
    def unweighted(self) -> Self:
        """The same findings, with each respondent counted once."""
        return self if self.items.unweighted is self.items else replace(self, items=self.items.unweighted, given=None)

    def people(self, groups: np.ndarray) -> np.ndarray:
        """How many people, or named clusters, each finding has in each group. A group is a mask over Z, A and B."""
        clusters, masks = self.items.sample.persons, groups.reshape(-1, 8)
        if clusters is None:
            return totals_of(self.unweighted.known).reshape(-1, 8) @ masks.T
        out, flags = np.zeros((len(self), len(masks)), np.int64), masks @ (1 << np.arange(8))
        bits, sides, among = self.items.bits, self.sides, self.among
        in_slices(lambda at: _clusters_met(bits, sides[at], among[at], clusters, flags, out[at]), len(self), self.step)
        return out

    @property
    def step(self) -> int:
        """How many findings a thread takes at a time, when it goes through their rows."""
        return max(1, ROWS_PER_TASK // (self.items.rows + 500))

    def _total(self, among: np.ndarray, strata: np.ndarray, size: int) -> np.ndarray:
        out, bits, sides = np.zeros((len(self), size, 8)), self.items.bits, self.sides
        weights = self.items.weights
        in_slices(lambda at: _total_rows(bits, sides[at], among[at], strata, weights, out[at]), len(self), self.step)
        return out.reshape(len(self), size, 2, 2, 2)

    def _count(self, among: np.ndarray) -> ExceptionCounts:
        if self.items.sample.weights is not None:
            totals = self._total(among, np.zeros(self.items.rows, np.int32), 1)[:, 0]
            return counts_of(totals if self.items.sample.design.count is None else totals.astype(np.int64))
        out, sides = np.zeros((8, len(self)), np.int64), self.sides

        def work(at: slice) -> None:
            part = np.zeros_like(out[:, at], order="C")
            _count_bits(self.items.bits, sides[at], among[at], part)
            out[:, at] = part

        in_slices(work, len(self), 32 * self.step)
        return ExceptionCounts(RuleCounts(*out[:4]), RuleCounts(*out[4:]))
