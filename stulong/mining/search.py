"""Every rule against every probe, a block at a time, so that memory follows the result and not the candidates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stulong.compiling import in_slices, kernel
from stulong.core import measures
from stulong.core.measures import ExceptionCounts, RuleCounts
from stulong.counting.bitsets import rarest
from stulong.counting.cells import Cells
from stulong.counting.items import Items, distinct, stack, union
from stulong.evidence import association
from stulong.evidence.correction import Correction
from stulong.evidence.kinds import claims_of
from stulong.limits import MOST_CANDIDATES, check_count, check_memory, check_room, progress, search_less
from stulong.mining.rules import Pairs

BLOCK_CELLS = 4_000_000
BLOCK_PROBES = 2048
BLOCK_RUN = 128
BLOCK_WORDS = 40_000_000_000  # about a second of counting
SLICE_CELLS = 400_000
SLACK = 1e-9  # the screen lets near misses through to the exact comparison


@dataclass(frozen=True)
class Criterion:
    """What makes a candidate an exception, and the test that follows. With `sign` −1, each measure is mirrored."""

    test: str
    sign: int
    min_im: float = -np.inf
    min_du: float = -np.inf
    min_gap: float = -np.inf

    def passes(self, counts: ExceptionCounts) -> np.ndarray:
        if self.test == "confidence":
            return self.sign * measures.confidence_gap(counts) >= self.min_gap
        du = self.sign * measures.du(counts, self.sign)
        near = np.flatnonzero(np.abs(du - self.min_du) < SLACK)
        du[near] = self.sign * measures.rounded_du(counts.take(near), self.sign)
        return (du >= self.min_du) & (self.sign * measures.im(counts) >= self.min_im)

    def log_p(self, cells: Cells, screen: float | None = None) -> np.ndarray:
        return association.log_p(cells, *claims_of(self.test, self.sign), screen=screen)


class Hits(NamedTuple):
    """Candidates that pass, by their places among the rules and the probes, with z, az, bz and abz and a p-value."""

    rule: np.ndarray
    probe: np.ndarray
    inside: np.ndarray  # or none of them, where few hits will be kept and it is cheaper to count those again
    log_p: np.ndarray

    def take(self, rows: np.ndarray) -> Hits:
        return Hits(*(part.take(rows, axis=-1) for part in self))

    def cells(self, items: Items, pairs: Pairs, probes: np.ndarray) -> Cells:
        counts = ExceptionCounts(pairs.counts.take(self.rule), RuleCounts(*self.inside)) if len(self.inside) else None
        a, b = (pairs.sides.take(side[self.rule], axis=0) for side in (pairs.a, pairs.b))
        return Cells(items, a, b, probes.take(self.probe, axis=0), counts)


class Found(NamedTuple):
    hits: Hits
    candidates: int  # how many were examined
    passed: int  # how many met the criterion, whether or not they were kept


@kernel
def _screen(
    cross: np.ndarray,
    rows: np.ndarray,
    sizes: np.ndarray,
    shares: np.ndarray,
    free: np.ndarray,
    least: tuple[float, float, float, float],
    near: np.ndarray,
) -> None:
    """Mark what may pass, without a division for each: IM and DU times Sup(Z) are differences of shares inside Z."""
    sign, min_im, min_du, min_gap = least
    for rule in range(len(rows)):
        of_a, of_b, of_ab = cross[rows[rule, 0]], cross[rows[rule, 1]], cross[rows[rule, 2]]
        per_a, per_b, per_ab = sign / sizes[rule, 0], sign / sizes[rule, 1], sign / sizes[rule, 2]
        confidence = sizes[rule, 2] / sizes[rule, 0]
        for probe in range(len(shares)):
            share, both = shares[probe], of_ab[probe] * per_ab
            im = sign * share - both >= min_im * share
            du = min(of_a[probe] * per_a, of_b[probe] * per_b) - both >= min_du * share
            gap = sign * (confidence * of_a[probe] - of_ab[probe]) >= min_gap * of_a[probe]
            near[rule, probe] = im & du & gap & free[rows[rule, 3], probe]


def _free(items: Items, used: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """For each set of attributes, the probes that are on none of them."""
    free = np.ones((len(used), len(probes)), bool)
    for attribute in used.T:
        for probed in items.attribute[probes].T:
            free &= (attribute[:, None] != probed) | (probed < 0)
    return free


def _block(items: Items, pairs: Pairs, probes: np.ndarray, criterion: Criterion, most: float) -> Found:
    a, b = pairs.sides[pairs.a], pairs.sides[pairs.b]
    both = union(a, b)
    sets, place = distinct(stack(a, b, both))
    cross, z = np.ascontiguousarray(items.cross(sets, probes)), items.count(probes)
    used, use = distinct(items.attribute[both] + 1)  # rules on the same attributes can take the same probes
    free = _free(items, used - 1, probes)
    rows, sizes = np.column_stack([*np.split(place, 3), use]), np.column_stack(pairs.counts.real()[1:])
    thresholds = np.maximum([criterion.min_im, criterion.min_du, criterion.min_gap], -1e300 / items.n) - SLACK
    parts: dict[int, tuple[Hits, int]] = {}

    def work(at: slice) -> None:
        near = np.empty((len(rows[at]), len(probes)), bool)
        _screen(cross, rows[at], sizes[at], z / items.n, free, (float(criterion.sign), *thresholds), near)
        rule, probe = np.divmod(np.flatnonzero(near) + at.start * len(probes), len(probes))
        inside = np.array([z[probe], *(cross.take(side[rule] * len(probes) + probe) for side in rows.T[:3])])
        kept = np.flatnonzero(criterion.passes(ExceptionCounts(pairs.counts.take(rule), RuleCounts(*inside))))
        hits = Hits(rule, probe, inside, np.zeros(len(rule))).take(kept)
        hits.log_p[:] = criterion.log_p(hits.cells(items, pairs, probes), screen=most)
        parts[at.start] = hits.take(np.flatnonzero(hits.log_p <= most)), len(kept)

    cells = SLICE_CELLS if items.sample.weights is None else SLICE_CELLS // 16  # a weighted hit goes through every row
    in_slices(work, len(both), max(1, cells // len(probes)))
    hits, passed = zip(*(parts[start] for start in sorted(parts)), strict=True)
    return Found(Hits(*map(np.hstack, zip(*hits, strict=True))), int(free.sum(axis=1)[use].sum()), sum(passed))


def _blocks(items: Items, pairs: Pairs, probes: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Places of rules and of probes. A block takes from all over both lists, so it predicts the size of the result.

    It takes the rules in runs that share their rarest item, since those are counted together.
    """
    rules, columns = len(pairs), -(-probes // BLOCK_PROBES)
    cells = min(BLOCK_CELLS, BLOCK_WORDS // items.bits.shape[1])
    rows = min(-(-rules * min(probes, BLOCK_PROBES) // cells), rules)
    order = np.argsort(rarest(np.hstack([pairs.sides[pairs.a], pairs.sides[pairs.b]]), items.shares), kind="stable")
    for row in range(rows):
        run = min(BLOCK_RUN, rules // rows)
        places = (np.arange(row * run, rules, rows * run)[:, None] + np.arange(run)).ravel()
        for column in range(columns):
            yield order[places[places < rules]], np.arange(column, probes, columns)


def search(
    items: Items,
    pairs: Pairs,
    probes: np.ndarray,
    criterion: Criterion,
    significant_by: Correction | None = None,
) -> Found:
    """The candidates that meet a criterion, in order of rule and probe; with a correction, only the likely ones.

    A probe is tried only on rules that do not use its attributes.
    """
    total = len(pairs) * len(probes)
    check_count(total, MOST_CANDIDATES, "pairs of a rule and a probe")
    none, held = np.zeros(0, np.int32), 4 if significant_by is None or items.sample.weights is not None else 0
    parts = [Hits(none, none, np.zeros((held, 0), pairs.counts.ab.dtype), np.zeros(0))]
    most = 0 if significant_by is None else np.log(significant_by.alpha)
    candidates = passed = done = rows = 0
    with progress("Searching for exceptions", total) as bar:
        for some_rules, some_probes in _blocks(items, pairs, len(probes)):
            found = _block(items, pairs.take(some_rules), probes[some_probes], criterion, most)
            rule, probe, inside, log_p = found.hits
            hits = Hits(
                some_rules[rule].astype(np.int32), some_probes[probe].astype(np.int32), inside[:held].copy(), log_p
            )
            parts.append(hits)
            candidates, passed = candidates + found.candidates, passed + found.passed
            done += len(some_rules) * len(some_probes)
            rows += int(pairs.forward[hits.rule].sum() + pairs.backward[hits.rule].sum())
            if significant_by is not None:  # few of these will reach a frame
                check_memory(40 * rows * total / done, "This search's candidates", search_less("min_im", "min_du"))
            else:
                check_room(rows * total / done, "exceptions", search_less("min_im", "min_du"))
            bar.update(len(some_rules) * len(some_probes))
    before = math.inf  # no correction passes a p above alpha times the share of the candidates that are left
    while significant_by is not None and 0 < (left := sum(len(part.rule) for part in parts)) < 0.99 * before:
        largest, before = most + np.log(left / candidates) + SLACK, left
        parts = [part.take(np.flatnonzero(part.log_p <= largest)) for part in parts]
    hits = Hits(*map(np.hstack, zip(*parts, strict=True)))
    return Found(
        hits.take(np.argsort(hits.rule * np.int64(len(probes)) + hits.probe, kind="stable")), candidates, passed
    )
