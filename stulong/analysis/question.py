"""What is asked of a prepared table: the role of each attribute."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stulong.analysis.construction import correlation, share_told
from stulong.analysis.outcome import Target, event_or_number, time_to_event
from stulong.analysis.prepared import Prepared, column_names, is_word, settings_of, split_setting
from stulong.analysis.references import default_reference, matching_level
from stulong.counting.items import Items
from stulong.errors import InputError, not_found, option
from stulong.models.effects import Levels
from stulong.models.numeric import Numeric
from stulong.models.terms import normal_scores
from stulong.options import Names, as_list
from stulong.preparing.steps import Categories
from stulong.thresholds import GIVES_EVENT, GIVES_NUMBER, LEAST_PEOPLE


class Question(Prepared):
    """A prepared table with its outcome, exposures, subgroups, adjusters and later columns."""

    # What the user names

    def attributes(self, names: Names) -> list[str]:
        """The attributes that some names stand for: a multi-select column stands for all its options."""
        return list(self._levels_named(names))

    def _levels_named(self, names: Names) -> dict[str, list[str]]:
        """The attributes that some names stand for, each with any levels that were named with it."""
        found: dict[str, list[str]] = {}
        known = pd.DataFrame(columns=list(dict.fromkeys([*self.raw.columns, *self.table.columns])))
        for text in as_list(names):
            is_one = text in known or any(text.startswith(f"{name}=") for name in known.columns)
            for name, value in (split_setting(known, part.strip()) for part in ([text] if is_one else text.split(","))):
                own = [x for x in self.plain.attributes if name in {x, self.origins[x]}]
                if not own:
                    why = self.plan.steps[name].reason if name in self.plan.steps else "a follow-up time"
                    raise InputError(f"Column {name!r} was set aside ({why}). Choose another.")
                for attribute in own:
                    found.setdefault(attribute, []).extend(as_list(value))
        return found

    def _level(self, name: str, value: object) -> int:
        labels = self.variables.levels(name).labels
        if (place := matching_level(value, labels)) is None:
            raise not_found(f"value of {name} with {LEAST_PEOPLE} people or more, called", value, labels)
        return place

    def reference(self, name: str) -> int | None:
        """The level that the user made a column's reference."""
        said = settings_of(self.table, self.options.reference)
        return self._level(name, said[name]) if name in said else None

    # Roles

    @cached_property
    def outcomes(self) -> list[str]:
        """The outcome's attribute, or one for each option of a multi-select column."""
        return self.attributes(self.options.outcome)

    @cached_property
    def event(self) -> int | None:
        """The level of the outcome that was named."""
        values = [value for own in self._levels_named(self.options.outcome).values() for value in own]
        if values and len(self.outcomes) > 1:
            raise InputError(f"People can give several answers to {self.options.outcome!r}. Name the column alone.")
        return self._level(self.outcomes[0], values[0]) if values else None

    @cached_property
    def target(self) -> Target | None:
        """The outcome as a model takes it, if there is one that it can take."""
        if len(self.outcomes) != 1:
            return None
        name = self.outcomes[0]
        is_plain = isinstance(self.plan.steps.get(name), Categories)
        raw = self.analysed[name] if is_plain else self.variables.frame([name])[name]  # else one option of a question
        given = self.variables, raw, self.event, self.reference(name)
        if self.timing.time is None:
            return event_or_number(*given)
        return time_to_event(*given, self.analysed[self.timing.time], self.options.horizon)

    def _gives_outcome(self, name: str, rows: np.ndarray) -> bool:
        assert self.target is not None
        values, numbers = self.target.outcome.values[rows], self.variables.numbers(name)
        if isinstance(self.target.outcome, Numeric) and name in self.variables.measured:
            return abs(correlation(normal_scores(np.asarray(numbers)[rows]), normal_scores(values))) >= GIVES_NUMBER
        codes, told = self.variables.codes(name)[rows], self.variables.codes(self.outcomes[0])[rows]
        if (
            name in self.variables.measured
        ):  # in twenty parts. Whether it is missing may tell too, as a cause of death does
            codes = np.nan_to_num(pd.Series(np.asarray(numbers)[rows]).rank(pct=True) * 20, nan=-1).astype(int)
        is_event = not isinstance(self.target.outcome, Numeric)
        return share_told(codes, (values == 1).astype(int) if is_event else told) >= GIVES_EVENT

    @cached_property
    def later(self) -> dict[str, str]:
        """The columns that were recorded after the exposure, each with the reason. One that has a role is not."""
        found, o = dict(self.timing.later), self.options
        if self.target is not None and not is_word(self.raw, o.later, "none"):
            named = {*self.outcomes, *self.attributes([*as_list(o.exposures), *as_list(o.subgroups)]), *self._fixed}
            rows = self.variables.some_rows()
            if len(rows := rows[self.target.outcome.known[rows]]):
                others = [name for name in self.plain.attributes if name not in {*named, o.group, *found}]
                found |= {name: "it all but gives the outcome" for name in others if self._gives_outcome(name, rows)}
                parts = self.construction.parts_of(self.outcomes[0]) if isinstance(self.target.outcome, Numeric) else []
                parts = parts[:1] if len(parts) == 2 else parts  # of a change, the weaker part is its baseline
                found |= {name: "the outcome is computed from it" for name in parts if name in others}
        return found

    @cached_property
    def earlier(self) -> list[str]:
        """The attributes that may be an exposure, a subgroup or an explanation."""
        names = (name for name in self.plain.attributes if name not in self.outcomes)
        return [name for name in names if self.later.keys().isdisjoint([name, self.origins[name]])]

    @cached_property
    def _fixed(self) -> list[str]:
        return [] if is_word(self.raw, self.options.adjust, "all") else column_names(self.raw, self.options.adjust)

    @property
    def is_mutual(self) -> bool:
        """Whether each exposure is adjusted for all the others, as "all" means when none is named."""
        return is_word(self.raw, self.options.adjust, "all") and not as_list(self.options.exposures)

    @cached_property
    def adjusters(self) -> pd.DataFrame:
        """The columns that are held fixed, uncut and unmerged, on the rows that are analysed."""
        names, exposures = self._fixed, self.attributes(self.options.exposures)
        if is_word(self.raw, self.options.adjust, "all"):
            if self.target is None:
                raise InputError(f"To adjust for all columns, name one event or number with {option('outcome')}.")
            names = [name for name in self.earlier if name not in exposures]
        if both := [name for name in names if name in self.outcomes or [name] == exposures]:
            raise InputError(f"Column {both[0]!r} is held fixed, so it cannot be the exposure or the outcome too.")
        columns: dict[str, Any] = {}
        for name in names:
            own = [x for x in self.plain.attributes if name in {x, self.origins[x]}]
            if own and not isinstance(self.plan.steps.get(name), Categories):  # the options of a question
                columns |= dict(self.variables.frame(own).items())
            elif name in self.variables.measured and self.analysed[name].dtype.kind in "iufMm":
                columns[name] = self.variables.measured[name]
            else:  # numbers that were not cut are codes, such as those of sites
                columns[name] = (
                    self.analysed[name] if own and self.bins(name) else self.analysed[name].astype("category")
                )
        return pd.DataFrame(columns, self.analysed.index, copy=False)

    @cached_property
    def items(self) -> Items:
        """What is searched."""
        return self.plain.holding(self.adjusters) if self.adjusters.shape[1] and not self.is_mutual else self.plain

    @cached_property
    def exposures(self) -> list[str]:
        if named := self.attributes(self.options.exposures):
            if both := set(named) & set(self.outcomes):
                raise InputError(f"Column {min(both)!r} is the outcome, so it is no exposure. Name another.")
            return named
        return [name for name in self.earlier if self.is_mutual or name not in self.adjusters]

    @cached_property
    def subgroups(self) -> list[str]:
        """`group` comes first."""
        named = self.attributes(self.options.subgroups) or self.earlier
        return [x for x in dict.fromkeys([*self.attributes(self.options.group), *named]) if x not in self.outcomes]

    def levels_asked(self, name: str) -> list[int]:
        """The levels of an exposure that were named, as in treatment=Drug."""
        named = self._levels_named(self.options.exposures) if as_list(self.options.exposures) else {}
        return [self._level(name, value) for value in named.get(name, [])]

    def exposure(self, name: str, known: np.ndarray) -> Levels:
        """An attribute with its reference first. The default is chosen among levels with enough `known` rows."""
        _, codes, labels = self.variables.levels(name)
        if (reference := self.reference(name)) is None:
            people = self.plain.sample.people(np.where(known, codes, -1), len(labels))
            people[self.levels_asked(name)] = 0
            people[[f"{name}={text}" in self.variables.vague for text in labels]] = 0
            is_ordered = self.variables.scale(name) > 0 or name in self.variables.measured
            reference = default_reference(labels, people * (people >= LEAST_PEOPLE), is_ordered)
        order = [reference, *(place for place in range(len(labels)) if place != reference)]
        return Levels(name, np.append(np.argsort(order), -1)[codes], [labels[place] for place in order])
