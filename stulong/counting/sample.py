"""A design bound to the rows that are analysed, and the strata that an adjustment holds fixed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from stulong.columns import categories, is_continuous
from stulong.errors import InputError, check_choice, listed
from stulong.preparing.binning import as_numbers

FINE_BINS = 10  # the intervals that mining uses leave much of a confounder's effect
MOST_STRATA = 2000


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
