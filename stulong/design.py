"""How the rows were sampled."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from stulong.errors import InputError, check_choice

MOST_RECORDS = 10**13  # well inside what a float counts exactly


@dataclass(frozen=True)
class Design:
    """The columns that say how the rows were sampled. They are never mined.

    Parameters
    ----------
    count
        How many records a row stands for. Every result equals that of the expanded table.
    weight
        How many people a respondent represents. It changes estimates and adds no evidence.
    strata
        The sampling stratum.
    cluster
        Rows that are not independent: a sampling unit, a household, or one person's visits. Cluster numbers may
        restart in each stratum.
    subpopulation
        True for the rows to analyse. The others still define the strata and clusters.
    """

    count: str | None = None
    weight: str | None = None
    strata: str | None = None
    cluster: str | None = None
    subpopulation: str | None = None

    def __post_init__(self) -> None:
        if self.count is not None and self.is_survey:
            raise InputError(
                f"The count {self.count!r} cannot be combined with a weight, strata or clusters. "
                "Give each record a row of its own, or go without one of them."
            )

    @property
    def roles(self) -> dict[str, str]:
        """The column of each role that is filled."""
        return {role: name for role, name in asdict(self).items() if name is not None}

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.roles.values()))

    @property
    def is_survey(self) -> bool:
        """Whether the tests must be design-based."""
        return any(name is not None for name in (self.weight, self.strata, self.cluster))

    def weights(self, table: pd.DataFrame) -> np.ndarray | None:
        """Each row's count or weight, or None if there is neither."""
        role, name = ("count", self.count) if self.count is not None else ("weight", self.weight)
        if name is None:
            return None
        check_choice(f"{role} column", name, table.columns)
        column = table[name].astype(object) if table[name].dtype.kind == "O" else table[name]
        values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        missing = column.isna().to_numpy()
        faults = {
            "is missing": missing,
            "is not a number": ~missing & (~np.isfinite(values) | (column.dtype.kind in "mM")),
            "is negative": values < 0,
            "is not a whole number": (values != np.round(values)) & (role == "count"),
        }
        for fault, rows in faults.items():
            if rows.any():
                other = " If it is a sampling weight, name it as the weight." if "whole" in fault else ""
                raise InputError(
                    f"The {role} {name!r} {fault} in {rows.sum():,} of {len(rows):,} rows. "
                    f"Correct them, or set them to 0 to leave them out.{other}"
                )
        if role == "count" and values.sum() > MOST_RECORDS:
            raise InputError(f"The counts in {name!r} add up to more than {MOST_RECORDS:,}. Check the column.")
        return values

    def analysed(self, table: pd.DataFrame) -> np.ndarray:
        """Whether each row is in the subpopulation, with a count or weight above 0."""
        weights = self.weights(table)
        rows = np.ones(len(table), bool) if weights is None else weights > 0
        if self.subpopulation is not None:
            check_choice("subpopulation column", self.subpopulation, table.columns)
            if not pd.api.types.is_bool_dtype(table[self.subpopulation]):
                raise InputError(f"The subpopulation {self.subpopulation!r} must be a column of true and false.")
            rows &= table[self.subpopulation].to_numpy(bool, na_value=False)
        if not rows.any():
            raise InputError("No row is left to analyse. Check the subpopulation, and the counts or weights.")
        return rows

    def clusters(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Each row's stratum and cluster, numbered in order. With no cluster named, each row is one.

        A row with a weight of 0 is no part of the design, and has −1 for both.
        """
        weights = self.weights(table)
        sampled = np.ones(len(table), bool) if weights is None else weights > 0
        codes = {"strata": np.zeros(sampled.sum(), np.int64), "cluster": np.arange(sampled.sum())}
        for role in codes.keys() & self.roles:
            check_choice(f"{role} column", name := self.roles[role], table.columns)
            codes[role] = pd.factorize(table[name][sampled])[0]
            lacking = (codes[role] < 0).sum()
            if self.weight is None and self.strata is None:  # someone with no number is a person apart
                codes[role][codes[role] < 0] = codes[role].max() + 1 + np.arange(lacking)
            elif lacking:
                raise InputError(f"The {role} column {name!r} is missing in {lacking:,} rows. Fill or remove them.")
        strata, clusters = np.full((2, len(table)), -1)
        strata[sampled] = codes["strata"]
        clusters[sampled] = np.unique(codes["strata"] * len(table) + codes["cluster"], return_inverse=True)[1]
        return strata, clusters
