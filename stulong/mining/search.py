"""Every rule against every probe, a block at a time, so that memory follows the result and not the candidates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stulong import measures
from stulong.compiling import in_slices
from stulong.counting.items import Items
from stulong.counting.itemsets import distinct, stack, union
from stulong.counting.narrowing import rarest
from stulong.limits import MOST_CANDIDATES, check_count, check_room, progress
from stulong.measures import ExceptionCounts, RuleCounts
from stulong.mining.pairs import Pairs

BLOCK_CELLS = 4_000_000
BLOCK_PROBES = 1024
BLOCK_RUN = 128
BLOCK_WORDS = 40_000_000_000  # about a second of counting
SLACK = 1e-9  # the screen lets near misses through to the exact comparison


@dataclass(frozen=True)
class Criterion:
    """What makes a candidate an exception: a least IM, which screens cheaply, and a test on all eight counts."""

    sign: int
    min_im: float
    passes: Callable[[ExceptionCounts], np.ndarray]


class Hits(NamedTuple):
    """The candidates that pass, in order of their places among the rules and the probes, and how many were examined."""

    rule: np.ndarray
    probe: np.ndarray
    counts: ExceptionCounts
    candidates: int


def _block(items: Items, pairs: Pairs, probes: np.ndarray, criterion: Criterion) -> tuple[np.ndarray, int]:
    """Rows of rule, probe, z, az, bz and abz for each candidate that passes, and the number of candidates."""
    a, b = pairs.sides[pairs.a], pairs.sides[pairs.b]
    both = union(a, b)
    sets, place = distinct(stack(a, b, both))
    at_a, at_b, at_both = np.split(place, 3)
    cross, z = items.cross(sets, probes), items.count(probes)
    # Rules on the same attributes can take the same probes.
    uses, use = distinct(items.attribute[both] + 1)
    free = np.ones((len(uses), len(probes)), bool)
    for used in uses.T:
        for probed in items.attribute[probes].T + 1:
            free &= (used[:, None] != probed) | (probed == 0)
    # IM ≥ t means abz ≤ (1 − t) · ab · z / n, and the other way round for a rule that is stronger.
    share = (1 - criterion.sign * (criterion.min_im - SLACK)) * z / items.n
    within = np.less_equal if criterion.sign > 0 else np.greater_equal
    found = {}

    def screen(part: slice) -> None:
        near = within(cross[at_both[part]], pairs.counts.ab[part, None] * share) & free[use[part]]
        rule, probe = np.divmod(np.flatnonzero(near) + part.start * len(probes), len(probes))
        az, bz, abz = (cross[at[rule], probe].astype(np.int64) for at in (at_a, at_b, at_both))
        counts = ExceptionCounts(pairs.counts.take(rule), RuleCounts(z[probe], az, bz, abz))
        kept = np.flatnonzero(criterion.passes(counts))
        found[part.start] = np.array([rule[kept], probe[kept], *counts.inside.take(kept)])

    in_slices(screen, len(both), max(1, 250_000 // len(probes)))
    return np.hstack([found[start] for start in sorted(found)]), int(free.sum(axis=1)[use].sum())


def _blocks(items: Items, pairs: Pairs, probes: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Places of rules and of probes. A block takes from all over both lists, so it predicts the size of the result.

    It takes the rules in runs that share their rarest item, since those are counted together.
    """
    rules, columns = len(pairs.a), -(-probes // BLOCK_PROBES)
    cells = min(BLOCK_CELLS, BLOCK_WORDS // items.bits.shape[1])
    rows = min(-(-rules * min(probes, BLOCK_PROBES) // cells), rules)
    order = np.argsort(rarest(np.hstack([pairs.sides[pairs.a], pairs.sides[pairs.b]]), items.shares), kind="stable")
    for row in range(rows):
        run = min(BLOCK_RUN, rules // rows)
        places = (np.arange(row * run, rules, rows * run)[:, None] + np.arange(run)).ravel()
        for column in range(columns):
            yield order[places[places < rules]], np.arange(column, probes, columns)


def search(items: Items, pairs: Pairs, probes: np.ndarray, criterion: Criterion) -> Hits:
    """The candidates that meet a criterion. A probe is tried only on rules that do not use its attributes."""
    total = len(pairs.a) * len(probes)
    check_count(total, MOST_CANDIDATES, "pairs of a rule and a probe")
    parts, candidates, done, rows = [np.zeros((6, 0), np.int64)], 0, 0, 0
    with progress("Searching for exceptions", total) as bar:
        for some_rules, some_probes in _blocks(items, pairs, len(probes)):
            part, examined = _block(items, pairs.take(some_rules), probes[some_probes], criterion)
            part[0], part[1] = some_rules[part[0]], some_probes[part[1]]
            parts.append(part)
            candidates += examined
            done += len(some_rules) * len(some_probes)
            rows += int(pairs.forward[part[0]].sum() + pairs.backward[part[0]].sum())
            remedy = "Raise min_support, min_im or min_du, lower max_len or max_probe_len, or choose fewer columns."
            check_room(rows * total / done, "exceptions", remedy)
            bar.update(len(some_rules) * len(some_probes))
    found = np.hstack(parts)
    rule, probe, *inside = found.take(np.argsort(found[0] * len(probes) + found[1], kind="stable"), axis=1)
    return Hits(rule, probe, ExceptionCounts(pairs.counts.take(rule), RuleCounts(*inside)), candidates)


def by_im_and_du(min_im: float, min_du: float, sign: int) -> Criterion:
    """The paper's criterion."""

    def passes(counts: ExceptionCounts) -> np.ndarray:
        du = sign * measures.du(counts, sign, exact=False)
        near = np.flatnonzero(np.abs(du - min_du) < SLACK)
        du[near] = sign * measures.du(counts.take(near), sign)
        return (du >= min_du) & (sign * measures.im(counts) >= min_im)

    return Criterion(sign, min_im, passes)


def by_confidence(min_gap: float, sign: int) -> Criterion:
    """A gap between the expected and the actual confidence."""
    return Criterion(sign, -1e12, lambda counts: sign * measures.confidence_gap(counts) >= min_gap)
