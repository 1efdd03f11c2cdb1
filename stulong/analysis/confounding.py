"""A fourth attribute that removes or reverses a finding. That does not make it the cause: it may lie on the path."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from stulong.analysis.similarity import kinship
from stulong.counting.cells import Cells, counts_of
from stulong.counting.sample import MOST_STRATA, Strata
from stulong.evidence.change import change_in
from stulong.evidence.stratified import Pooled

MOST_TRIED = 40  # for each finding, the attributes most related to its own; an unrelated one cannot confound it
GONE, HALVED = 0.25, 0.5  # shares of the log estimate: the first is enough, and the second if the rest could be chance
SURELY_MOVED = 3.5  # standard errors, as many attributes are tried
MOST_BLURRED = 3  # times the crude error. Past it, the attribute merely restates one of the finding's own.


def _estimates(cells: Cells, strata: Strata) -> tuple[np.ndarray, np.ndarray]:
    """The log of the odds ratio of rules, or of the change of interactions, and its error for independent rows."""
    cells = replace(cells, items=cells.items.holding(strata))
    if cells.z.any():
        change = change_in(cells, tested=False)
        return change.size, change.error
    pooled = Pooled.of(counts_of(cells.totals).whole)
    with np.errstate(divide="ignore"):
        return np.log(pooled.odds_ratio), pooled.error


def _to_try(cells: Cells) -> np.ndarray:
    """For each finding and attribute, whether to look within its levels."""
    items = cells.items
    owners = items.attribute[np.hstack([cells.a, cells.b, cells.z])]
    used, everyone = np.unique(owners[owners >= 0]), np.arange(len(items.columns))
    kin = np.zeros((len(everyone) + 1, len(everyone)))
    kin[used] = kinship(items, used, everyone)
    related = np.sqrt(kin[owners].clip(0)).sum(axis=1)
    related[(owners[:, :, None] == everyone).any(axis=1) | ~items.among(None)] = -1
    return (related >= 0) & (related >= np.sort(related, axis=1)[:, -MOST_TRIED:][:, :1])


def explained_by(cells: Cells, levels: Callable[[int], np.ndarray]) -> pd.DataFrame:
    """For each rule or interaction, the attribute that removes most of it, and the estimates without and with that.

    `levels` gives each row's level of an attribute, which should be finer than the intervals that were mined.
    """
    items, size = cells.items, len(cells)
    names, estimates, least = np.full(size, None, object), np.full((size, 2), np.nan), np.full(size, HALVED)
    tried = _to_try(cells) if size else np.zeros((0, 0), bool)
    usual = _estimates(cells, items.strata)
    for place in np.flatnonzero(tried.any(axis=0)).tolist():
        rows, codes, name = np.flatnonzero(tried[:, place]), levels(place), items.attributes[place]
        if (strata := items.strata.within(name, codes)).size > MOST_STRATA:
            continue
        own = cells.take(rows)
        crude, crude_error = (part[rows] for part in usual)
        if codes.min() < 0:  # on the same rows
            crude, crude_error = _estimates(own, items.strata.within(name, np.minimum(codes, 0)))
        within, error = _estimates(own, strata)
        with np.errstate(invalid="ignore", divide="ignore"):
            left = within / crude
            moved = np.abs(crude - within) > SURELY_MOVED * np.sqrt(np.maximum(error**2 - crude_error**2, 0))
            was_there = (crude * usual[0][rows] > 0) & (np.abs(crude) > 2 * crude_error)
            gone = (left <= GONE) | (np.abs(within) < 2 * error)
            better = was_there & moved & gone & (error < MOST_BLURRED * crude_error) & (left < least[rows])
        names[rows[better]], least[rows[better]] = name, left[better]
        estimates[rows[better]] = np.exp([crude[better], within[better]]).T
    columns = {
        "explained_by": pd.array(names, "str"),
        "crude_estimate": estimates[:, 0],
        "stratified_estimate": estimates[:, 1],
    }
    return pd.DataFrame(columns)
