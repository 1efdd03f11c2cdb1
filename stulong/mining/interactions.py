"""Interactions: the subgroups in which a rule itself changes, beyond what the pairwise associations predict."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product
from math import comb, prod

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.checks import Names, as_list
from stulong.compiling import in_slices
from stulong.counting.encoding import encode
from stulong.counting.items import Items, Table
from stulong.counting.tables import Tabulator
from stulong.design import Design
from stulong.errors import InputError, not_found
from stulong.evidence.change import Change, change_in
from stulong.evidence.collapsing import MOST_CELLS, most_cells
from stulong.evidence.correction import Correction
from stulong.evidence.splits import best_splits
from stulong.limits import check_room, progress
from stulong.mining.frames import evidence, interaction_frame
from stulong.mining.orienting import Roles, worded

MOST_SETS = 100_000_000
SETS_PER_TASK = 16_384
ROUGHNESS = np.log(1.3)  # how much lower a p-value may be after the close fit
REMEDY = "Name an outcome, exposures or subgroups, or choose fewer columns."


class Sets:
    """Every set of three attributes that can fill the roles, listed a few at a time."""

    def __init__(self, items: Items, roles: Roles) -> None:
        self.items, self.most_cells = items, most_cells(items)
        self.kind = np.array([1, 2, 4]) @ roles.allowed  # the roles that each attribute may have, as bits
        each_kind = Roles((np.arange(8) & np.array([[1], [2], [4]])) > 0)
        self.permitted = each_kind.permit(np.array(list(product(range(8), repeat=3)))).any(axis=1).reshape(8, 8, 8)
        of_kind = np.bincount(self.kind, minlength=8).tolist()
        self.count = sum(
            prod(comb(of_kind[kind], kinds.count(kind)) for kind in set(kinds))
            for kinds in combinations_with_replacement(range(8), 3)
            if self.permitted[kinds]
        )
        # Each set has an attribute of the scarcest role. Those come first, and tables of one shape are neighbours.
        testable = (self.kind > 0) & (items.sizes > 1) & ~np.array([column.pooled for column in items.columns])
        scarce = min(roles.allowed, key=np.count_nonzero) & testable
        self.order = np.lexsort([items.sizes, ~scarce, ~testable])[: testable.sum()].astype(np.int32)
        self.leaders = int(scarce.sum())

    def tasks(self) -> Iterator[tuple[int, int, int]]:
        """The place of a first attribute, and a range of places for the second."""
        for first in range(self.leaders):
            second = first + 1
            while second < len(self.order) - 1:
                end = second + max(1, SETS_PER_TASK // (len(self.order) - second))
                yield first, second, min(end, len(self.order) - 1)
                second = end

    def of(self, first: int, start: int, end: int) -> list[np.ndarray]:
        """A task's sets, in parts whose tables fit in memory together."""
        leader, seconds, thirds = self.order[first], self.order[start:end], self.order[start + 1 :]
        sizes = self.items.sizes.astype(np.int64)
        wanted = self.permitted[self.kind[leader]][self.kind[seconds]][:, self.kind[thirds]]
        wanted &= ~np.tri(len(seconds), len(thirds), -1, bool)
        depth = sizes[leader] * self.items.strata.size
        if depth * sizes[seconds].max() * sizes[thirds].max() > self.most_cells:
            wanted &= depth * np.outer(sizes[seconds], sizes[thirds]) <= self.most_cells
        sets = np.empty((np.count_nonzero(wanted), 3), np.int32)
        sets[:, 0], sets[:, 1] = leader, np.repeat(seconds, np.count_nonzero(wanted, axis=1))
        sets[:, 2] = np.broadcast_to(thirds, wanted.shape)[wanted]
        cells = sizes[sets[:, 1]] * sizes[sets[:, 2]]
        if len(sets) and cells.min() < cells.max():
            sets = sets[np.argsort((sizes[sets[:, 1]] << 8 | sizes[sets[:, 2]] - 1).astype(np.uint16), kind="stable")]
        return [part for part in np.array_split(sets, 1 + depth * cells.sum() // MOST_CELLS) if len(part)]


def _scan(items: Items, roles: Roles, sets: Sets, log_alpha: float) -> tuple[np.ndarray, ...]:
    """The sets whose rough p is at most alpha, that p's log, and their best levels and number of splits."""
    scales = np.array([column.scale for column in items.columns])
    open_levels = np.zeros((len(scales), items.sizes.max()), bool)
    levels = np.arange(1, 1 + items.sizes.sum())
    open_levels[items.attribute[levels], items.span[levels, 0]] = items.mined[levels]
    if roles.value is not None:
        outcome = items.attribute[roles.value]
        scales[outcome], open_levels[outcome] = 0, np.arange(items.sizes.max()) == items.span[roles.value, 0]
    uses = np.zeros(len(scales), np.int64)
    uses[sets.order], uses[sets.order[: sets.leaders]] = sets.leaders * (len(sets.order) - 2), comb(len(scales), 2)
    tabulate, tasks = Tabulator(items, uses, items.sample.design.is_survey), list(sets.tasks())
    found = {(-1, 0): (np.zeros((0, 3), np.int32), np.zeros(0), np.zeros((0, 4), np.int32))}

    def work(at: slice) -> None:
        for place, part in enumerate(sets.of(*tasks[at.start])):
            log_p, best = best_splits(tabulate(part[:, :, None]), part, scales, open_levels, log_alpha)
            kept = np.flatnonzero(log_p <= 0)
            found[at.start, place] = part[kept], log_p[kept], best[kept]
            bar.update(len(part))

    with progress("Searching for interactions", sets.count) as bar:
        in_slices(work, len(tasks), 1)
    return tuple(map(np.concatenate, zip(*(found[key] for key in sorted(found)), strict=True)))


def roles_of(items: Items, outcome: Names, exposures: Names, subgroups: Names) -> Roles:
    """The roles that the user allows. An outcome has no other."""
    names, value = as_list(outcome), None
    if len(names) == 1 and names[0] not in items.attributes and "=" in names[0]:
        spellings = [name for name in items.number if name.casefold() == names[0].casefold()]
        value = items.number.get(names[0], items.number[spellings[0]] if spellings else None)
        if value is None or items.span[value, 0] != items.span[value, 1]:
            raise not_found("outcome", names[0], [*items.attributes, *items.number])
        names = [items.attributes[items.attribute[value]]]
    allowed = np.array([items.among(exposures), items.among(names or None), items.among(subgroups)])
    if names:
        allowed[[0, 2]] &= ~allowed[1]
    if not allowed.any(axis=1).all() and len(items.attributes) > 1:
        raise InputError("No column is left as an exposure or a subgroup. Name one that is not the outcome.")
    return Roles(allowed, value)


def interactions_in(
    items: Items, roles: Roles, correction: Correction, keep_all: bool = False, most: int | None = None
) -> pd.DataFrame:
    """Scan roughly, word the sets that may be significant, and test those closely."""
    sets = Sets(items, roles)
    if sets.count > MOST_SETS:
        raise InputError(
            f"This search has {sets.count:,} sets of three attributes, and the limit is {MOST_SETS:,}. {REMEDY}"
        )
    if keep_all:
        check_room(sets.count, "exceptions", REMEDY)
    triples, rough, best = _scan(items, roles, sets, 0.0 if keep_all else np.log(correction.alpha) + ROUGHNESS)
    if not keep_all:
        possible = correction.q(np.exp(rough - ROUGHNESS), sets.count) <= correction.alpha
        triples, best = triples[possible], best[possible]
        check_room(len(triples), "exceptions", REMEDY)
    cells = worded(items, roles, triples, best[:, :3])
    change = change_in(cells)
    log_p = np.minimum(change.log_p + np.log(best[:, 3]), 0)
    q = correction.q(np.exp(log_p), sets.count)
    order = np.lexsort([*np.sort(triples, axis=1).T[::-1], log_p])
    rows = order[np.isfinite(change.size[order]) if keep_all else q[order] <= correction.alpha][:most]
    tests = evidence(log_p[rows], q[rows], correction) | {"splits": best[rows, 3].astype(np.int64)}
    kept = Change(*(part[rows] for part in change))
    frame = interaction_frame(cells.take(rows), kept, tests, correction.alpha, sets.count)
    frame.attrs["significant"] = int((q <= correction.alpha).sum())
    return frame


def find_interactions(
    table: Table,
    outcome: Names = None,
    *,
    exposures: Names = None,
    subgroups: Names = None,
    adjust: Names = None,
    keep_all: bool = False,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """The sets of three attributes in which a rule itself changes, one row for each, strongest evidence first.

    Each set's full table is compared with what its three pairwise associations predict, at every split: one value
    against the rest or, for an ordered attribute, at each cut point. `p` is the least times the number of splits, and
    `q` corrects it for every set. `change` is the odds ratio inside the probe over that outside, net of pooling.

    Parameters
    ----------
    table
        A table of categories, or a frame from `one_hot`.
    outcome
        The consequent: an attribute, several, or one value as "Attribute=value".
    exposures, subgroups
        The attributes that may be the antecedent, and those that may define the probe.
    adjust
        Columns to hold fixed. A measurement among them is cut into tenths.
    keep_all
        Keep every set that can be tested, and not only the significant ones.
    design
        The table's counts, weights, strata and clusters.
    alpha, correction
        The level for `significant`, and "bh", "by", "holm" or "bonferroni".

    Examples
    --------
    >>> cells = {"yyo": 90, "yno": 30, "nyo": 30, "nno": 90, "yyu": 25, "ynu": 25, "nyu": 25, "nnu": 25}
    >>> table = pd.DataFrame([tuple(row) for row, rows in cells.items() for _ in range(rows)], columns=["A", "B", "Z"])
    >>> find_interactions(table, "B=y").loc[0, ["probe", "kind", "odds_ratio_inside", "odds_ratio_outside"]].tolist()
    [frozenset({'Z=u'}), 'weaker', np.float64(1.0), np.float64(9.0)]
    """
    level = Correction(alpha, correction)
    items = encode(table, design=design, adjust=adjust)
    return interactions_in(items, roles_of(items, outcome, exposures, subgroups), level, keep_all)
