"""How the rows were sampled."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from stulong.errors import InputError, check_choice
from stulong.thresholds import LEAST_DEGREES, LEAST_PEOPLE

MOST_RECORDS = 10**13  # well inside what a float counts exactly


@dataclass(frozen=True)
class Design:
    """The columns that say how the rows were sampled. They are never mined.

    Parameters
    ----------
    count
        How many records a row stands for. Every result equals that of the expanded table.
    weight
        How many people a respondent represents. It changes estimates and adds no evidence. A row whose weight is
        0 or blank is left out.
    strata
        The sampling stratum.
    cluster
        Rows that are not independent: a sampling unit, a household, or one person's visits. Cluster numbers may
        restart in each stratum.
    subpopulation
        True for the rows to analyse. The others still define the strata and clusters.
    person
        Whose row it is, where that is not the cluster. It changes no test: the floor of five people counts it.
    """

    count: str | None = None
    weight: str | None = None
    strata: str | None = None
    cluster: str | None = None
    subpopulation: str | None = None
    person: str | None = None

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
            "is missing": missing & (role == "count"),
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
        return np.where(missing, 0, values)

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

    def persons(self, table: pd.DataFrame) -> np.ndarray | None:
        """Each row's person, or else its cluster, as a number. None if each record is a person of its own."""
        if self.person is not None:
            return Design(cluster=self.person).clusters(table)[1]
        return None if self.cluster is None else self.clusters(table)[1]


@dataclass(frozen=True, eq=False)
class Sample:
    """A design bound to the rows that are analysed: each row's weight, cluster and person, where it has them."""

    design: Design
    weights: np.ndarray | None = None
    clusters: np.ndarray | None = None
    stratum_of: np.ndarray | None = None  # for every cluster of the design, also those with no analysed row
    persons: np.ndarray | None = None  # what the floor of five counts, unless each record is a person
    rows: int = 0
    floor: int = LEAST_PEOPLE  # the fewest people that a category may describe

    @classmethod
    def of(cls, table: pd.DataFrame, design: Design, rows: np.ndarray) -> Self:
        """The design on the `rows` that are true. A weight that is the same for them all is no part of it."""
        weights = None if (every := design.weights(table)) is None else every[rows]
        persons = None if (everyone := design.persons(table)) is None else everyone[rows]
        used = design
        if design.weight is not None and weights is not None:
            used, weights = (design, _summable(weights)) if np.ptp(weights) else (replace(design, weight=None), None)
        sample = cls(used, weights, persons=persons, rows=int(rows.sum()))
        if not used.is_survey:
            return sample
        strata, clusters = design.clusters(table)
        stratum_of = np.zeros(clusters.max() + 1, np.int64)
        stratum_of[clusters[clusters >= 0]] = strata[clusters >= 0]
        sample = replace(sample, clusters=clusters[rows], stratum_of=stratum_of)
        sample._check_size()
        return sample

    @property
    def counts(self) -> np.ndarray | None:
        """The records that each row stands for, under a count."""
        return None if self.design.count is None else self.weights

    @cached_property
    def records(self) -> float:
        return self.rows if self.counts is None else float(self.counts.sum())

    @cached_property
    def total(self) -> float:
        return self.rows if self.weights is None else float(self.weights.sum())

    @property
    def too_few(self) -> str:
        of_clusters = self.design.cluster is not None and self.design.person is None
        return f"fewer than {LEAST_PEOPLE} {'people or clusters' if of_clusters else 'people'}"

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
        by_row = {"weights": self.weights, "clusters": self.clusters, "persons": self.persons}
        taken = {name: values[rows] for name, values in by_row.items() if values is not None}
        return replace(self, **taken, rows=int(rows.sum()) if rows.dtype == bool else len(rows))  # type: ignore[arg-type]

    def people(self, groups: np.ndarray, size: int) -> np.ndarray:
        """How many people each group has, given each row's group or −1."""
        if self.persons is not None:
            groups = pd.unique(self.persons * (size + 1) + groups + 1) % (size + 1) - 1
        return totals_by(groups, size, self.counts if self.persons is None else None)

    def degrees(self, rows: np.ndarray | slice) -> float:
        """The degrees of freedom of some rows: clusters less strata, or infinite where the rows are independent."""
        return np.subtract(*self.units(rows)) if self.design.is_survey else np.inf

    def units(self, rows: np.ndarray | slice) -> tuple[int, int]:
        """How many clusters and strata some rows lie in."""
        assert self.clusters is not None
        assert self.stratum_of is not None
        met = np.bincount(self.clusters[rows], minlength=len(self.stratum_of)) > 0
        return int(met.sum()), len(np.unique(self.stratum_of[met]))


def totals_by(groups: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The rows or the weight in each group, given each row's group or −1."""
    return np.bincount(np.add(groups, 1, dtype=np.intp), weights, minlength=size + 1)[1:]


def _summable(weights: np.ndarray) -> np.ndarray:
    """Weights with a mean of 1, on a grid so coarse that every sum is exact and an empty cell comes out as 0."""
    scaled = weights / weights.max()
    grid = 2.0 ** (len(weights).bit_length() - 51)
    return np.maximum(np.round(scaled / scaled.mean() / grid), 1) * grid
