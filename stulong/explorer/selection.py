"""What is known about the finding that was clicked, and about its rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stulong.analysis.highlights import attributes_of, by_evidence
from stulong.analysis.pipeline import Analysis
from stulong.core.search import RULE
from stulong.errors import InputError
from stulong.explorer.listing import Listing, is_wide

OF_THE_SEARCH = ["q", "significant", "candidates", "by_construction"]


@dataclass(frozen=True, eq=False)
class Selection:
    """One row of a listing. Every figure comes from the analysis, and so keeps to its floor of five people."""

    listing: Listing
    row: pd.DataFrame

    @property
    def analysis(self) -> Analysis:
        return self.listing.analysis

    def _attributes(self, findings: pd.DataFrame) -> list[frozenset[str]]:
        return list(map(frozenset, attributes_of(self.analysis.question.variables, findings)))

    @property
    def has_rule(self) -> bool:
        """A modifier of a mean or of a hazard has no counts, and so no rule."""
        return not self.row.empty and "known_a" in self.row

    @cached_property
    def rule(self) -> pd.DataFrame:
        """Its rule on all rows, checked. It is empty if that would describe too few people."""
        return self.listing.checked(self.analysis.rules_of(self.row) if "probe" in self.row else self.row)

    @cached_property
    def tried(self) -> pd.DataFrame:
        """The rule's two attributes with each of the others."""
        return self.analysis.interactions_of(self.row)

    @property
    def has_whole_search(self) -> bool:
        """Whether the search of every set of three attributes has been made, or is quick to make."""
        return "change" in self.row or not is_wide(self.analysis)

    @cached_property
    def _itself(self) -> frozenset[str]:
        """The attributes of its rule and, if it is a change, of its subgroup. A modifier's learnt cut is no item."""
        is_item = "change" in self.row and "form" not in self.row
        (names,) = self._attributes(self.row if is_item else self.row[list(RULE)])
        return names.union(self.row.get("column", ()))

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The significant ones, less the row itself. `in_whole_search` marks those with the whole search's `q`."""
        own, sets = self.tried.assign(in_whole_search=False), self._attributes(self.tried)
        if self.has_whole_search:
            found = self.analysis.interactions
            whole = dict(zip(self._attributes(found), found.index, strict=True))
            own["in_whole_search"] = shared = np.array([key in whole for key in sets], bool)
            for column in OF_THE_SEARCH:
                own.loc[shared, column] = found[column][[whole[key] for key in sets if key in whole]].to_numpy()
        own = own[own["significant"] & np.array([key != self._itself for key in sets], bool)]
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
        """The rule in each group and in all, with the test that the groups differ."""
        analysis, by = self.listing.all_groups, self.listing.by
        if by is None or by in self._attributes(self.row[list(RULE)])[0]:
            return pd.DataFrame()
        try:  # one group's own intervals may be none of the whole table's
            groups, total = analysis.by_group(self.row, by), analysis.rules_of(self.row).assign(group="total")
        except InputError:
            return pd.DataFrame()
        return pd.concat([groups, total.assign(p_interaction=np.nan)], join="inner", ignore_index=True)
