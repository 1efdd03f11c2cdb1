"""Interactions: the subgroups in which a rule itself changes, beyond what the pairwise associations predict."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product
from math import comb, prod

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.compiling import in_slices
from stulong.counting.cells import Cells
from stulong.counting.encoding import encode
from stulong.counting.items import Items, Table
from stulong.counting.tables import Tabulator, batches, most_cells
from stulong.design import Design
from stulong.errors import InputError, not_found, option
from stulong.evidence.adjusted import adjusted_change
from stulong.evidence.change import Change, change_in
from stulong.evidence.correction import Correction
from stulong.evidence.splits import Splits
from stulong.limits import check_room, progress
from stulong.mining.frames import evidence, interaction_frame
from stulong.mining.orienting import Roles, worded
from stulong.options import Names, as_list

MOST_SETS = 100_000_000
SETS_PER_TASK = 16_384
ROUGHNESS = 1.3  # how much lower a p-value may be after the close fit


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

    def of(self, first: int, start: int, end: int) -> np.ndarray:
        """A task's sets, in the order of their shapes."""
        leader, seconds, thirds = self.order[first], self.order[start:end], self.order[start + 1 :]
        sizes = self.items.sizes.astype(np.int64)
        wanted = self.permitted[self.kind[leader]][self.kind[seconds]][:, self.kind[thirds]]
        wanted &= ~np.tri(len(seconds), len(thirds), -1, bool)
        wanted &= sizes[thirds] <= (self.most_cells // (sizes[leader] * sizes[seconds]))[:, None]
        sets = np.empty((np.count_nonzero(wanted), 3), np.int32)
        sets[:, 0], sets[:, 1] = leader, np.repeat(seconds, np.count_nonzero(wanted, axis=1))
        sets[:, 2] = np.broadcast_to(thirds, wanted.shape)[wanted]
        shapes = (sizes[sets[:, 1]] << 8 | sizes[sets[:, 2]] - 1).astype(np.uint16)
        return sets.take(np.argsort(shapes, kind="stable"), axis=0)


class Scan:
    """The search of some sets for their splits."""

    def __init__(self, items: Items, roles: Roles, sets: Sets) -> None:
        self.items, self.sets = items, sets
        self.ordered = np.array([column.scale > 1 for column in items.columns])
        self.is_open = np.zeros((len(items.columns), items.sizes.max()), bool)
        levels = np.arange(1, 1 + items.sizes.sum())
        self.is_open[items.attribute[levels], items.span[levels, 0]] = items.mined[levels]
        if roles.value is not None:
            self.ordered[outcome := items.attribute[roles.value]] = False
            self.is_open[outcome] = np.arange(items.sizes.max()) == items.span[roles.value, 0]
        uses = np.zeros(len(items.columns), np.int64)
        uses[sets.order], uses[sets.order[: sets.leaders]] = sets.leaders * (len(sets.order) - 2), comb(len(uses), 2)
        self.tabulate = Tabulator(items, uses)

    def _splits(self, triples: np.ndarray) -> Splits:
        observed, squares = self.tabulate(triples[:, :, None])
        by_design = squares if self.items.sample.design.is_survey else None
        return Splits(observed, by_design, self.ordered.take(triples.T), self.is_open.take(triples.T, axis=0))

    def possible(self, correction: Correction | None) -> np.ndarray:
        """The sets that the screen leaves a chance of being significant or, with no correction, all of them."""
        tasks, found = list(self.sets.tasks()), {-1: (np.zeros((0, 3), np.int32), np.zeros(0))}

        def work(at: slice) -> None:
            triples = self.sets.of(*tasks[at.start])
            log_p = np.zeros(len(triples))
            for run in batches(self.items.sizes.take(triples)) if correction else []:
                log_p[run] = self._splits(triples[run]).least_log_p(min(alpha * ROUGHNESS, 1))
            found[at.start] = triples[~np.isnan(log_p)], log_p[~np.isnan(log_p)]
            bar.update(len(triples))

        alpha = correction.alpha if correction else 1
        with progress("Searching for interactions", self.sets.count) as bar:
            in_slices(work, len(tasks), 1)
        triples, log_p = map(np.concatenate, zip(*(found[key] for key in sorted(found)), strict=True))
        return triples[correction.q(np.exp(log_p) / ROUGHNESS, self.sets.count) <= alpha] if correction else triples

    def best(self, triples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sets that can be tested, the levels of each one's best split, and its number of splits."""
        triples = triples[np.lexsort(self.items.sizes[triples].T)]
        runs = list(batches(self.items.sizes[triples]))
        levels, tested = np.zeros_like(triples), np.zeros(len(triples), np.int64)

        def work(at: slice) -> None:
            splits = self._splits(triples[run := runs[at.start]])
            levels[run], tested[run] = splits.best(), splits.tested

        in_slices(work, len(runs), 1)
        return triples[tested > 0], levels[tested > 0], tested[tested > 0]


def tested_change(cells: Cells) -> Change:
    """Each interaction's test: by its counts and then, if columns are held fixed, by the model."""
    change = change_in(cells)
    return adjusted_change(cells, change) if cells.items.adjusted_for else change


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
    """Scan roughly, and test closely the sets that may be significant. Keep all of them or the `most` strongest.

    `attrs["significant"]` counts all the significant ones.
    """
    items = items.on_scale([] if roles.value is None else [roles.value])
    sets = Sets(items, roles)
    remedy = f"Give {option('outcome')}, {option('exposures')} or {option('subgroups')}, or choose fewer columns."
    if sets.count > MOST_SETS:
        raise InputError(
            f"This search has {sets.count:,} sets of three attributes, and the limit is {MOST_SETS:,}. {remedy}"
        )
    if keep_all:
        check_room(sets.count, "exceptions", remedy)
    scan = Scan(items, roles, sets)
    triples = scan.possible(None if keep_all else correction)
    check_room(len(triples), "exceptions", remedy)
    triples, levels, splits = scan.best(triples)

    # A model's test depends on its consequent, so the names of the columns have no say until the testing is done.
    is_modelled = bool(items.adjusted_for) and roles.allowed[1].sum() > 1
    change = tested_change(cells := worded(items, roles, triples, levels, by_names=not is_modelled))
    log_p = np.minimum(change.log_p + np.log(splits), 0)
    q = correction.q(np.exp(log_p), sets.count)
    order = np.lexsort([*np.sort(triples, axis=1).T[::-1], log_p])
    rows = order[np.isfinite(change.size[order]) if keep_all else q[order] <= correction.alpha][:most]
    cells = worded(items, roles, triples[rows], levels[rows]) if is_modelled else cells.take(rows)
    change = tested_change(cells) if is_modelled else change.take(rows)
    tests = evidence(log_p[rows], q[rows], correction) | {"splits": splits[rows]}
    frame = interaction_frame(cells, change, tests, correction.alpha, sets.count)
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
    `q` corrects it for every set. `change` is the odds ratio inside the probe over that outside, net of pooling. An
    answer off its attribute's scale, such as "Refused", counts as missing.

    Parameters
    ----------
    table
        A table of categories, or a frame from `one_hot`.
    outcome
        The consequent: an attribute, several, or one value as "Attribute=value".
    exposures, subgroups
        The attributes that may be the antecedent, and those that may define the probe.
    adjust
        Columns to hold fixed. What the counts find is then tested by logistic regression, with measurements uncut.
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
