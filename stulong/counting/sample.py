"""A design bound to the rows that are analysed, and the strata that an adjustment holds fixed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from stulong.columns import categories, is_continuous
from stulong.design import Design
from stulong.errors import InputError, check_choice, listed
from stulong.limits import LEAST_PEOPLE
from stulong.preparing.binning import as_numbers

FINE_BINS = 10  # the intervals that mining uses leave much of a confounder's effect
MOST_STRATA = 2000
LEAST_DEGREES = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """Each analysed row's weight and cluster, where the design has them, and each cluster's stratum."""

    design: Design
    weights: np.ndarray | None = None
    clusters: np.ndarray | None = None
    stratum_of: np.ndarray | None = None  # for every cluster of the design, also those with no analysed row

    @classmethod
    def of(cls, table: pd.DataFrame, design: Design, rows: np.ndarray) -> Self:
        weights = design.weights(table)
        if weights is not None:
            weights = weights[rows] if design.count is not None else _summable(weights[rows])
        if not design.is_survey:
            return cls(design, weights)
        strata, clusters = design.clusters(table)
        stratum_of = np.zeros(clusters.max() + 1, np.int64)
        stratum_of[clusters[clusters >= 0]] = strata[clusters >= 0]
        sample = cls(design, weights, clusters[rows], stratum_of)
        sample._check_size()
        return sample

    def _check_size(self) -> None:
        clusters, strata = self.units(slice(None))
        if clusters >= LEAST_PEOPLE and clusters - strata >= LEAST_DEGREES:
            return
        named = self.design.cluster or self.design.strata or self.design.weight
        raise InputError(
            f"With {named!r}, the rows analysed lie in {clusters:,} cluster(s) and {strata:,} stratum or strata. The "
            f"tests need {LEAST_DEGREES} more clusters than strata. Name smaller clusters or wider strata, keep more "
            "rows, or go without and treat the column as an attribute."
        )

    def take(self, rows: np.ndarray) -> Self:
        """Some rows, as a subpopulation."""
        weights, clusters = (None if each is None else each[rows] for each in (self.weights, self.clusters))
        return replace(self, weights=weights, clusters=clusters)

    def units(self, rows: np.ndarray | slice) -> tuple[int, int]:
        """How many clusters and strata some rows lie in."""
        assert self.clusters is not None
        assert self.stratum_of is not None
        met = np.bincount(self.clusters[rows], minlength=len(self.stratum_of)) > 0
        return int(met.sum()), len(np.unique(self.stratum_of[met]))


def _summable(weights: np.ndarray) -> np.ndarray:
    """Weights with a mean of 1, on a grid so coarse that every sum is exact and an empty cell comes out as 0."""
    scaled = weights / weights.max()
    grid = 2.0 ** (len(weights).bit_length() - 51)
    return np.maximum(np.round(scaled / scaled.mean() / grid), 1) * grid


def fine_codes(column: pd.Series, weights: np.ndarray | None) -> np.ndarray:
    """Each row's level of a confounder, or −1. A measurement is cut into tenths, and its text answers are one more."""
    if not is_continuous(column):
        return categories(column)[0]
    numbers = as_numbers(column)[0]
    finite = np.isfinite(numbers)
    shares = np.arange(1, FINE_BINS) / FINE_BINS
    cuts = np.quantile(
        numbers[finite], shares, weights=None if weights is None else weights[finite], method="inverted_cdf"
    )
    codes = np.where(finite, np.searchsorted(np.unique(cuts), numbers), FINE_BINS)
    return np.where(column.isna(), -1, codes)


@dataclass(frozen=True, eq=False)
class Strata:
    """The attributes held fixed, and each row's combination of their values; −1 where one is missing."""

    names: tuple[str, ...]
    codes: np.ndarray
    size: int = 1

    @classmethod
    def none(cls, rows: int) -> Self:
        return cls((), np.zeros(rows, np.int32))

    def within(self, name: str, codes: np.ndarray) -> Self:
        """These strata, each divided by one more attribute."""
        known = (self.codes >= 0) & (codes >= 0)
        joint = np.full(len(codes), -1, np.int32)
        joint[known], seen = pd.factorize(self.codes[known] * (np.int64(codes.max()) + 1) + codes[known], sort=True)
        return type(self)((*self.names, name), joint, max(len(seen), 1))

    @classmethod
    def of(cls, table: pd.DataFrame, names: list[str], weights: np.ndarray | None) -> Self:
        strata = cls.none(len(table))
        columns = {str(name): name for name in table.columns} if names else {}
        for name in names:
            check_choice("column", name, columns)
            strata = strata.within(name, fine_codes(table[columns[name]], weights))
        if strata.size > MOST_STRATA:
            raise InputError(
                f"Holding {listed(names)} fixed makes {strata.size:,} strata, and the limit is {MOST_STRATA:,}. "
                "Adjust for fewer columns, or merge their values."
            )
        return strata
