"""What is known about the finding that was clicked, and about its rule."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stulong.analysis.highlights import by_evidence
from stulong.analysis.pipeline import Analysis
from stulong.errors import InputError
from stulong.explorer.listing import Listing, is_wide
from stulong.mining.named import EXCEPTION, RULE, names_in, parts_of

OF_THE_SEARCH = ["q", "significant", "candidates", "by_construction"]


def _attributes(analysis: Analysis, findings: pd.DataFrame, sides: tuple[str, ...]) -> list[frozenset[str]]:
    """The attributes of each finding."""
    parts = parts_of(findings, sides)
    items = analysis.question.plain.with_named(names := names_in(*parts))
    owner = {name: items.attributes[items.attribute[items.number[name]]] for name in names}
    return [frozenset(owner[name] for side in row for name in side) for row in zip(*parts, strict=True)]


@dataclass(frozen=True, eq=False)
class Selection:
    """One row of a listing. Every figure comes from the analysis, and so keeps to its floor of five people."""

    listing: Listing
    row: pd.DataFrame

    @property
    def analysis(self) -> Analysis:
        return self.listing.analysis

    def is_of(self, listing: Listing, row: pd.DataFrame) -> bool:
        """Whether it is this row, of a listing that differs at most in its words and its order."""
        alike = replace(listing, words=self.listing.words, orders=self.listing.orders)
        return alike == self.listing and row.equals(self.row)

    @cached_property
    def finding(self) -> pd.DataFrame:
        """The row, with any attribute that explains it."""
        return self.row if self.listing.view == "exceptions" else self.analysis.check(self.row)

    @cached_property
    def rule(self) -> pd.DataFrame:
        """Its rule on all rows. It is empty if that would describe too few people."""
        if self.listing.view == "rules":
            return self.finding
        return self.analysis.check(self.analysis.rules_of(self.row))

    @cached_property
    def tried(self) -> pd.DataFrame:
        """The rule's two attributes with each of the others."""
        return self.analysis.interactions_of(self.row)

    @property
    def has_whole_search(self) -> bool:
        """Whether the search of every set of three attributes has been made, or is quick to make."""
        return "change" in self.row or not is_wide(self.analysis)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The significant ones, less the row itself. `in_whole_search` marks those with the whole search's `q`."""
        analysis = self.analysis
        own, sets = self.tried.assign(in_whole_search=False), _attributes(analysis, self.tried, EXCEPTION)
        if self.has_whole_search:
            whole = dict(
                zip(_attributes(analysis, analysis.interactions, EXCEPTION), analysis.interactions.index, strict=True)
            )
            own["in_whole_search"] = shared = np.array([key in whole for key in sets], bool)
            for column in OF_THE_SEARCH:
                found = analysis.interactions[column][[whole[key] for key in sets if key in whole]]
                own.loc[shared, column] = found.to_numpy()
        itself = _attributes(analysis, self.row, EXCEPTION) if "change" in self.row else []
        own = own[own["significant"] & np.array([key not in itself for key in sets], bool)]
        return own.sort_values("in_whole_search", ascending=False, kind="stable")

    @cached_property
    def exceptions(self) -> pd.DataFrame:
        """The subgroups in which the rule passes IM and DU."""
        return by_evidence(self.analysis.exceptions_to(self.row))

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        """The rule in every subgroup."""
        return self.analysis.refine(min_im=-np.inf, min_du=-np.inf, max_probe_len=1).exceptions_to(self.row)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """The rule in each group, and in all of them. One group's own intervals may be none of the whole table's."""
        analysis, by = self.listing.all_groups, self.listing.by
        if by is None or by in _attributes(self.analysis, self.row, RULE)[0]:
            return pd.DataFrame()
        try:
            parts = [analysis.by_group(self.row, by), analysis.rules_of(self.row).assign(group="total")]
        except InputError:
            return pd.DataFrame()
        return pd.concat(parts, join="inner", ignore_index=True)
