"""A column that may modify an effect: the subgroups and trends that it offers, and the terms of its own effect."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from stulong.columns import categories, is_continuous
from stulong.core.items import label
from stulong.design import Sample
from stulong.models.fit import weights_of
from stulong.models.terms import curve, curve_size
from stulong.preparing.binning import as_numbers
from stulong.thresholds import CUT_LEEWAY, LEAST_PEOPLE, MOST_LEVELS_TRIED

CUT_SHARES = np.arange(1, 20) / 20  # the quantiles at which a measurement is cut


class Contrast(NamedTuple):
    """One way in which an effect may vary over a column's bins."""

    form: str
    level: str | None
    cut: float
    is_upper: bool
    inside: np.ndarray  # by bin
    values: np.ndarray  # by bin: `inside` again, or a trend that rises by 1 between the quartiles


class Candidate(NamedTuple):
    """Each row has a cell, and each cell a bin. The last cell and bin are for a missing value.

    A cell is a level, or values so close that they can share their terms. A bin is a level, or lies between two cuts.
    """

    name: str
    cells: np.ndarray
    bin_of_cell: np.ndarray
    terms: np.ndarray  # by cell and term, the likeliest to matter first
    factors: np.ndarray  # by cell and term: those that may act in a product, even with no effect of their own
    is_scale: bool
    contrasts: list[Contrast]

    @property
    def bins(self) -> np.ndarray:
        return self.bin_of_cell.take(self.cells)


def roundest(low: float, high: float) -> float:
    """The roundest number above `low`, up to and including `high`.

    >>> roundest(61.2, 66), roundest(0.123, 0.1262), roundest(-3, 40), roundest(2, 3)
    (65.0, 0.125, 0.0, 3.0)
    """
    power = 10.0 ** math.floor(math.log10(high - low))
    for step in (10 * power, 5 * power, power):
        number = float(f"{round((low + high) / 2 / step) * step:.15g}")
        if low < number <= high:
            return number
    return float(high)


def _round_cuts(distinct: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A round number near each quantile, given the share of the rows up to each value."""
    lows = np.searchsorted(shares, CUT_SHARES - CUT_LEEWAY).clip(max=len(distinct) - 2)
    highs = np.searchsorted(shares, CUT_SHARES + CUT_LEEWAY).clip(lows + 1)
    cuts = np.sort([*map(roundest, distinct[lows].tolist(), distinct[highs].tolist(), strict=True)])
    return cuts[np.unique(np.searchsorted(distinct, cuts), return_index=True)[1]]


def _means(groups: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(groups, weights * values) / np.bincount(groups, weights)


def _on_a_scale(name: str, values: np.ndarray, labels: list[str] | None, sample: Sample) -> Candidate | None:
    """A measurement or, with `labels`, the codes of ordered categories. Its contrasts are cuts, and then trends."""
    known = np.isfinite(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    if len(distinct) < 2:
        return None
    totals = np.bincount(codes, weights_of(sample, len(values))[known])
    shares = totals.cumsum() / totals.sum()
    scores = ndtri(shares - totals / totals.sum() / 2)
    cuts = distinct[1:] if labels and len(distinct) <= len(CUT_SHARES) else _round_cuts(distinct, shares)
    bins = np.searchsorted(cuts, distinct, side="right")

    contrasts, below = [], np.bincount(bins, totals).cumsum() / totals.sum()
    for place, cut in enumerate(cuts):
        is_upper = bool(below[place] >= 0.5)
        inside = (np.arange(len(below)) > place) == is_upper
        level, number = (labels[math.ceil(cut)], np.nan) if labels else (None, float(cut))
        contrasts.append(Contrast("cut", level, number, is_upper, inside, inside))
    middle, (lower, upper) = np.abs(below[:-1] - 0.5).argmin(), np.searchsorted(shares, [0.25, 0.75])
    if len(cuts) > 1 and bins[lower] < bins[upper]:
        halves = contrasts[middle]._replace(form="trend", is_upper=True, inside=np.arange(len(below)) > middle)
        for scale in (distinct.clip(*distinct[np.searchsorted(shares, [0.025, 0.975])]), scores):
            contrasts.append(halves._replace(values=_means(bins, scale, totals) / (scale[upper] - scale[lower])))

    records = sample.records or len(values)
    starts = np.diff(np.floor(scores * min(np.sqrt(records), 1000)) + bins, prepend=-np.inf) > 0
    cell_of = starts.cumsum() - 1
    sizes = np.bincount(cell_of, totals)
    cells = np.full(len(values), len(sizes), np.int16)
    cells[known] = cell_of[codes]
    terms = curve(_means(cell_of, distinct, totals), curve_size(records), sizes)
    return _with_missing(Candidate(name, cells, bins[starts], terms, scores[starts, None], True, contrasts))


def _by_level(name: str, codes: np.ndarray, labels: list[str], sample: Sample) -> Candidate | None:
    """Each level against the others."""
    totals = np.bincount(codes + 1, sample.weights, len(labels) + 1)[1:]
    size = min(int(np.count_nonzero(totals)), MOST_LEVELS_TRIED + 1)
    if size < 2:
        return None
    levels = np.argsort(-totals, kind="stable")[: min(size, MOST_LEVELS_TRIED)]
    cell_of = np.append(np.full(len(labels), size - 1), size).astype(np.int16)
    cell_of[levels] = np.arange(len(levels))
    tried, sides = np.arange(int(size == 2), len(levels)), np.eye(size, dtype=bool)
    contrasts = [Contrast("level", labels[levels[k]], np.nan, False, sides[k], sides[k]) for k in tried]
    terms = sides[:, tried].astype(float)
    return _with_missing(Candidate(name, cell_of[codes], np.arange(size), terms, terms, False, contrasts))


def _with_missing(known: Candidate) -> Candidate:
    """Add the cell of the missing values, and a term for it if there are any."""
    size, has_missing = len(known.terms), int(known.cells.max() == len(known.terms))
    own = (np.arange(size + 1) == size)[:, None][:, :has_missing]
    terms, factors = (np.vstack([part, 0 * part[:1]]) for part in (known.terms, known.factors))
    bin_of_cell = np.append(known.bin_of_cell, known.bin_of_cell[-1] + 1)
    return known._replace(bin_of_cell=bin_of_cell, terms=np.hstack([terms, own]), factors=factors)


def _has_people(found: Candidate, exposed: np.ndarray, sample: Sample) -> np.ndarray:
    """For each contrast, whether both its sides have five people in each arm."""
    bins, insides = found.bins, np.array([contrast.inside for contrast in found.contrasts])
    people = sample.people(2 * bins + exposed, 2 * insides.shape[1] + 2).reshape(-1, 2)[:-1]
    by_side = np.array([insides, ~insides])[..., None] * people
    is_enough = by_side.sum(axis=2).min(axis=(0, 2)) >= LEAST_PEOPLE
    if sample.persons is not None:  # someone may be in several bins
        for place in np.flatnonzero(is_enough & (by_side.max(axis=2).min(axis=(0, 2)) < LEAST_PEOPLE)):
            sides = np.append(insides[place], 2)[bins]
            is_enough[place] = sample.people(2 * sides + exposed, 6)[:4].min() >= LEAST_PEOPLE
    return is_enough


def with_people(found: Candidate, exposed: np.ndarray, sample: Sample) -> Candidate:
    """A column with those of its contrasts that have people enough."""
    return found._replace(contrasts=list(compress(found.contrasts, _has_people(found, exposed, sample))))


def candidate(column: pd.Series, sample: Sample) -> Candidate | None:
    """None if the column does not vary."""
    name = str(column.name)
    if is_continuous(column):
        return _on_a_scale(name, as_numbers(column)[0], None, sample)
    codes, levels = categories(column)
    codes, labels = codes.astype(np.intp), [*map(label, levels)]
    if getattr(column.dtype, "ordered", False):
        return _on_a_scale(name, np.where(codes < 0, np.nan, codes), labels, sample)
    return _by_level(name, codes, labels, sample)
