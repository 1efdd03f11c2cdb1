"""Links: each pair of columns that has a significant rule, once, with the share at every level."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stulong.analysis.confounding import EXPLANATION, Confounders
from stulong.analysis.highlights import attributes_of, choose
from stulong.analysis.references import default_reference, is_absence
from stulong.analysis.replicates import FEW_VALUES, Contrast, rests_on_few_values
from stulong.analysis.variables import Variables
from stulong.compiling import for_each
from stulong.core.measures import ratio
from stulong.core.search import RULE
from stulong.design import totals_by
from stulong.mining.orienting import hints
from stulong.models.binary import Binary
from stulong.models.effects import Levels, Model, describe, effects_of
from stulong.models.terms import Terms
from stulong.preparing.order import span_label
from stulong.thresholds import CLEAR_Z, COMMON_SHARE, COMPARED_PARTS, LEAST_PEOPLE, MOST_LINKS

FIGURES = ("event", "level", "reference", "odds_ratio", "low", "high", "crude_odds_ratio", "risk", "risk_reference")


class Comparison(NamedTuple):
    """An event, and the two levels of a column that differ most in it."""

    event: str
    model: Model
    levels: Levels


@dataclass(frozen=True, eq=False)
class Links:
    """Of a pair's two attributes, that of the higher `rank` is the outcome, if the `rules` allow it."""

    rules: pd.DataFrame
    rank: dict[str, int]
    confounders: Confounders
    adjusters: Terms
    _comparisons: dict[Any, Comparison] = field(default_factory=dict, init=False)  # of the links that lead

    @property
    def variables(self) -> Variables:
        return self.confounders.construction.variables

    def _readability(self, rules: pd.DataFrame, names: pd.DataFrame) -> list[np.ndarray]:
        """Keys that put first a rule that runs the usual way, is strong, and is about a yes. The last counts most."""
        are_no = (
            [is_absence(min(side)[len(name) + 1 :]) for side, name in zip(rules[part], names[role], strict=True)]
            for part, role in zip(RULE, names, strict=True)
        )
        is_turned = names["exposure"].map(self.rank) > names["outcome"].map(self.rank)
        return [*map(np.array, are_no), rules["log10_p"].round(6).to_numpy(), is_turned.to_numpy()]

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        """Each pair under the index of its best rule, strongest first, with the reason if it does not lead."""
        rules = self.rules[self.rules["significant"] & (self.rules[list(RULE)].map(len).sum(axis=1) == 2)]
        pairs = pd.DataFrame(attributes_of(self.variables, rules), rules.index, ["exposure", "outcome"], "str")
        if len(pairs):
            pairs = pairs.iloc[np.lexsort(self._readability(rules, pairs))]
            pairs = pairs[~pd.DataFrame(np.sort(pairs.to_numpy(object), axis=1)).duplicated().to_numpy()]
        pairs = pairs.assign(q=rules["q"][pairs.index], information=self._information(pairs))
        if not self.adjusters.known_by_column:  # what is held fixed does not enter the information
            pairs = pairs.sort_values("information", ascending=False, kind="stable")
        names, variables = pairs[["exposure", "outcome"]].to_numpy().tolist(), self.variables
        is_fixed = hints(variables.items) < -1

        def objection(place: int) -> str | None:
            fixed = all(is_fixed[variables.place[name]] for name in names[place])
            if fixed:
                return "neither column can follow from the other: it says who was sampled"
            if isinstance(found := self._compared(*names[place]), str):
                return found
            self._comparisons[pairs.index[place]] = found
            return None

        reasons = choose(names, self.confounders.construction, MOST_LINKS, objection)
        return pairs.assign(reason=pd.array(reasons, "str"))

    @property
    def leading(self) -> pd.Index:
        """The index of the best rule of each link that leads."""
        return self._pairs.index[self._pairs["reason"].isna()]

    def without(self, name: str) -> Links:
        """The links that do not involve an attribute."""
        is_free = [name not in names for names in attributes_of(self.variables, self.rules)]
        return replace(self, rules=self.rules.loc[np.array(is_free, bool)])

    def _information(self, pairs: pd.DataFrame) -> np.ndarray:
        """The whole table's G², less what chance gives it, for each record: evidence and size in one."""
        if pairs.empty:
            return np.zeros(0)
        (rows, left), (columns, right) = (pd.factorize(pairs[role]) for role in ("exposure", "outcome"))
        items, place = self.variables.items, self.variables.place
        free = [items.sizes[pairs[role].map(place).to_numpy(int)] - 1 for role in ("exposure", "outcome")]
        return (
            (2 * self.variables.information(left, right)[0][rows, columns] - np.prod(free, axis=0)) / items.n
        ).round(9)

    def _event(self, exposure: Levels, name: str) -> tuple[str, np.ndarray]:
        """The split of the outcome that the exposure tells most about, as an item and as 1, 0 or NaN."""
        _, codes, labels = self.variables.meant(name)
        size, present = self.variables.scale(name) or len(labels), np.unique(codes[codes >= 0]).tolist() or [0]
        if self.variables.scale(name):
            spans = [(cut, size - 1) for cut in range(1, size)]
        elif len(present) == 2:
            event = present[1 - default_reference([labels[level] for level in present], np.ones(2), True)]
            spans = [(event, event)]
        else:
            spans = [(level, level) for level in present]
        known = (codes >= 0) & (exposure.codes >= 0)
        cells = exposure.codes[known].astype(np.int64) * size + codes[known]
        table = np.bincount(cells, self.variables.items.weights[known], len(exposure.labels) * size).reshape(-1, size)

        def chi_square(span: tuple[int, int]) -> float:
            events, totals = table[:, span[0] : span[1] + 1].sum(axis=1), table.sum(axis=1)
            share = ratio(events.sum(), totals.sum())
            return float(np.nansum(ratio((events - share * totals) ** 2, totals * share * (1 - share))))

        first, last = max(spans, key=chi_square)
        values = np.where(codes < 0, np.nan, (codes >= first) & (codes <= last))
        return f"{name}={span_label(labels, first, last)}", values

    def _comparable(self, name: str) -> Levels:
        """The levels that may be set against each other. A scale's small ones join their neighbours."""
        exposure = _, codes, labels = self.variables.meant(name)
        if not (size := self.variables.scale(name)):
            return exposure
        totals = totals_by(codes, size, self.variables.items.weights)
        runs = np.unique((totals.cumsum() - totals / 2) * COMPARED_PARTS // totals.sum(), return_inverse=True)[1]
        names = [span_label(labels, *np.flatnonzero(runs == run)[[0, -1]]) for run in range(runs[-1] + 1)]
        return Levels(name, np.append(runs, -1)[codes], names)

    def _by_level(self, model: Model, exposure: Levels) -> pd.DataFrame:
        """The counts and the risk at each level that has enough people."""
        rows, size = model.known & (exposure.codes >= 0), len(exposure.labels)
        levels = pd.DataFrame(describe(model.take(rows), exposure.codes[rows], size)).assign(level=exposure.labels)
        return levels[model.sample.people(np.where(rows, exposure.codes, -1), size) >= LEAST_PEOPLE]

    def _compared(self, name: str, outcome: str) -> Comparison | str:
        """What a link compares, or why its counts do not bear it out."""
        exposure = self._comparable(name)
        event, values = self._event(exposure, outcome)
        model = Model(Binary(values), self.variables.items.sample, self.adjusters)
        compared = self._by_level(model, exposure)
        if compared["risk"].nunique() < 2:
            return "it rests on non-answers, or on a level of too few people"
        enough = compared["n"].clip(upper=COMMON_SHARE * compared["n"].sum())  # a rare level must stand further out
        z = (compared["risk"] - np.average(compared["risk"], weights=compared["n"])) * np.sqrt(enough)
        reference, level = z.idxmin(), z.idxmax()
        if level < reference if self.variables.scale(name) else is_absence(exposure.labels[level]):
            reference, level = level, reference
        two = np.select([exposure.codes == reference, exposure.codes == level], [0, 1], -1)
        contrast = Contrast.of([two, np.nan_to_num(values, nan=-1)], model.known, model.sample)
        if contrast.size < CLEAR_Z * contrast.error and not model.is_adjusted:
            return "it rests on non-answers or small levels: the others do not clearly differ"
        if rests_on_few_values(self.confounders.construction, [name, outcome], contrast):
            return FEW_VALUES
        return Comparison(event, model, Levels(name, two, [exposure.labels[reference], exposure.labels[level]]))

    def _estimated(self, place: Any) -> dict[str, Any]:
        event, model, levels = self._comparisons[place]
        effect = effects_of(model, levels)[-1]
        own = [levels.name, self._pairs.at[place, "outcome"]]
        effect |= {"event": event, "odds_ratio": effect["estimate"], "crude_odds_ratio": effect.get("crude")}
        return effect | self.confounders.explanation(model, levels.codes, own, "odds ratio")

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Those that lead come first, and among them last any that another column explains."""
        found = for_each(self._estimated, self.leading.tolist(), self.variables.items.rows, "Estimating links")
        texts = ["event", "level", "reference", "explained_by", "changed_most_by"]
        types = {name: "str" if name in texts else float for name in [*FIGURES, *EXPLANATION]}
        links = self._pairs.join(pd.DataFrame(found, self.leading, list(types))).astype(types)
        return links.iloc[np.lexsort([links["explained_by"].notna(), links["reason"].notna()])]

    @cached_property
    def shares(self) -> pd.DataFrame:
        """For each link that leads, the share with its event at every level."""
        rows = []
        for event, model, (name, *_) in map(self._comparisons.__getitem__, self.frame.index[: len(self.leading)]):
            levels = self._by_level(model, self.variables.levels(name))
            rows += levels.assign(exposure=name, event=event).to_dict("records")
        return pd.DataFrame(rows, columns=["exposure", "event", "level", "n", "events", "risk"]).astype(
            {"n": int, "events": int}
        )
