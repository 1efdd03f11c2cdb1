"""The searches behind the explorer, apart from its widgets."""

from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from stulong.columns import categories, check_table, is_continuous, label
from stulong.counting.encoding import encode
from stulong.counting.items import Items
from stulong.errors import InputError
from stulong.evidence.kinds import CHANGED
from stulong.mining.exceptions import find_exceptions
from stulong.mining.named import RULE
from stulong.mining.redundancy import one_direction
from stulong.mining.rules import find_rules
from stulong.preparing.preparation import prepare
from stulong.show.tables import bracketed, notation

LOWEST_SUPPORT = 0.001
MOST_GROUPS = 16


@dataclass
class Search:
    """The arguments of `find_rules` and `find_exceptions`, and the rows to use: where column `by` has a value."""

    by: str | None = None
    value: Any = None
    for_rules: dict[str, Any] = field(default_factory=dict)
    for_exceptions: dict[str, Any] = field(default_factory=dict)


class Session:
    """One table, encoded once, with the counts of each group kept from search to search."""

    def __init__(self, table: pd.DataFrame) -> None:
        check_table(table)
        self.prepared = any(is_continuous(column) for _, column in table.items())
        self.table = prepare(table) if self.prepared else table
        if self.table.shape[1] < 2:
            raise InputError("Rules need at least two usable columns. See stulong.plan_preparation(table).decisions.")
        encoded = encode(self.table, LOWEST_SUPPORT / MOST_GROUPS)
        self.items = encoded
        self.within = cache(self.items.within)
        self.written = cache(bracketed)
        self.groups: dict[str, list[Any]] = {}  # the values of each column that can be a grouping
        present = set(compress(encoded.names, np.count_nonzero(encoded.bits, axis=1)))
        for name, column in self.table.items():
            values = categories(column)[1].tolist()
            seen = [value for value in values[:MOST_GROUPS] if f"{name}={label(value)}" in present]
            if len(seen) > 1 and len(values) <= MOST_GROUPS:
                self.groups[name] = seen

    def rows(self, search: Search) -> Items:
        if search.by is None or search.value is None:
            return self.items
        return self.within(self.items.names.index(f"{search.by}={label(search.value)}"))

    def run(self, search: Search) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rules and the exceptions."""
        rules = find_rules(self.rows(search), **search.for_rules)
        return rules, find_exceptions(self.rows(search), rules, **search.for_exceptions)

    def code(self, search: Search) -> str:
        """Python that gives the same two frames from `table`."""

        def arguments(options: dict[str, Any]) -> str:
            return ", ".join(f"{name}={value!r}" for name, value in options.items())

        lines = [f"rows = {'stulong.prepare(table)' if self.prepared else 'table'}"]
        if search.by is not None and search.value is not None:
            value = search.value if isinstance(search.value, str | int | float) else str(search.value)
            lines.append(f"rows = rows[rows[{search.by!r}] == {value!r}]")
        lines.append(f"rules = stulong.find_rules(rows, {arguments(search.for_rules)})")
        return "\n".join(
            [*lines, f"exceptions = stulong.find_exceptions(rows, rules, {arguments(search.for_exceptions)})"]
        )

    def overview(self, rules: pd.DataFrame, exceptions: pd.DataFrame) -> pd.DataFrame:
        """The rules with their text and their numbers of exceptions; those whose association really changes first."""
        keys = pd.MultiIndex.from_frame(rules[list(RULE)])
        rule = (
            keys.get_indexer(pd.MultiIndex.from_frame(exceptions[list(RULE)])) if len(exceptions) else np.zeros(0, int)
        )
        sure = exceptions["significant"].to_numpy()
        changed = sure & exceptions["kind"].isin(CHANGED).to_numpy()
        lead = np.ones(len(rules))
        np.minimum.at(lead, rule[changed], exceptions["p_odds"].to_numpy()[changed])
        listed = rules[["support", "confidence", "lift", "q"]].assign(
            Rule=pd.array(notation(rules, self.written), "str"),
            Exceptions=np.bincount(rule, minlength=len(rules)),
            Significant=np.bincount(rule[sure], minlength=len(rules)),
            leads=rules.index.isin(one_direction(rules).index),
        )
        return listed.iloc[np.lexsort((-rules["confidence"], rules["log10_p"], -listed["Significant"], lead))]
