"""Links: each pair of columns that has a significant rule, once, with the share at every level."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stulong.analysis.confounding import EXPLANATION, Confounders
from stulong.analysis.highlights import attributes_of, choose
from stulong.analysis.references import default_reference, is_absence
from stulong.analysis.variables import Variables
from stulong.compiling import for_each
from stulong.core.measures import ratio
from stulong.core.search import RULE
from stulong.mining.orienting import hints
from stulong.models.binary import Binary
from stulong.models.effects import Levels, Model, describe, effects_of
from stulong.models.terms import Terms
from stulong.preparing.order import span_label
from stulong.thresholds import COMMON_SHARE, LEAST_PEOPLE, MOST_LINKS

FIGURES = ("event", "level", "reference", "odds_ratio", "low", "high", "crude_odds_ratio")


@dataclass(frozen=True, eq=False)
class Links:
    """Of a pair's two attributes, that of the higher `rank` is the outcome, if the `rules` allow it."""

    rules: pd.DataFrame
    rank: dict[str, int]
    confounders: Confounders
    adjusters: Terms
    remainders: set[str]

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
            return "neither column can follow from the other: it says who was sampled" if fixed else None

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
        _, codes, labels = self.variables.levels(name)
        size = self.variables.scale(name) or len(labels)
        if self.variables.scale(name):
            spans = [(cut, size - 1) for cut in range(1, size)]
        elif size == 2:
            spans = [(event := 1 - default_reference(labels, np.ones(2), True), event)]
        else:
            spans = [(level, level) for level in range(size) if f"{name}={labels[level]}" not in self.remainders]
        known = (codes >= 0) & (codes < size) & (exposure.codes >= 0)
        cells = exposure.codes[known].astype(np.int64) * size + codes[known]
        table = np.bincount(cells, self.variables.items.weights[known], len(exposure.labels) * size).reshape(-1, size)

        def chi_square(span: tuple[int, int]) -> float:
            events, totals = table[:, span[0] : span[1] + 1].sum(axis=1), table.sum(axis=1)
            share = ratio(events.sum(), totals.sum())
            return float(np.nansum(ratio((events - share * totals) ** 2, totals * share * (1 - share))))

        first, last = max(spans, key=chi_square)
        values = np.where((codes < 0) | (codes >= size), np.nan, (codes >= first) & (codes <= last))
        return f"{name}={span_label(labels, first, last)}", values

    def _estimated(self, name: str, outcome: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """A link's figures, which set its highest level against its lowest; and its share at each level."""
        exposure = self.variables.levels(name)
        event, values = self._event(exposure, outcome)
        model = Model(Binary(values), self.variables.items.sample, self.adjusters)
        rows = model.known & (exposure.codes >= 0)
        shown = np.flatnonzero(
            model.sample.people(np.where(rows, exposure.codes, -1), len(exposure.labels)) >= LEAST_PEOPLE
        )
        levels = pd.DataFrame(describe(model.take(rows), exposure.codes[rows], len(exposure.labels))).loc[shown]
        shares = levels.assign(exposure=name, event=event, level=np.array(exposure.labels, object)[shown])
        is_plain = [f"{name}={text}" not in self.remainders for text in shares["level"]]
        plain = levels[np.array(is_plain, bool) & (levels.index < (self.variables.scale(name) or np.inf))]
        compared = plain if plain["risk"].nunique() > 1 else levels
        if compared["risk"].nunique() < 2:
            return {"reason": "it rests on a level of too few people"}, []
        enough = compared["n"].clip(upper=COMMON_SHARE * compared["n"].sum())  # a rare level must stand further out
        z = (compared["risk"] - np.average(compared["risk"], weights=compared["n"])) * np.sqrt(enough)
        reference, level = z.idxmin(), z.idxmax()
        if level < reference if self.variables.scale(name) else is_absence(exposure.labels[level]):
            reference, level = level, reference
        two = np.select([exposure.codes == reference, exposure.codes == level], [0, 1], -1)
        effect = effects_of(model, Levels(name, two, [exposure.labels[reference], exposure.labels[level]]))[-1]
        figures = event, effect["level"], effect["reference"], *map(effect.get, ["estimate", "low", "high", "crude"])
        found = dict(zip(FIGURES, figures, strict=True)) | {
            "risk": effect["risk"],
            "risk_reference": effect["risk_reference"],
        }
        return found | self.confounders.explanation(model, two, [name, outcome], "odds ratio"), shares.to_dict(
            "records"
        )

    @cached_property
    def _leading(self) -> dict[Any, tuple[dict[str, Any], list[dict[str, Any]]]]:
        chosen = self._pairs.loc[self.leading]
        pairs, rows = chosen[["exposure", "outcome"]].to_numpy().tolist(), self.variables.items.rows
        found = for_each(lambda pair: self._estimated(*pair), pairs, rows, "Estimating links")
        return dict(zip(chosen.index, found, strict=True))

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Those that lead come first, and among them last any that another column explains."""
        columns = [*FIGURES, "risk", "risk_reference", *EXPLANATION, "reason"]
        figures = pd.DataFrame([own for own, _ in self._leading.values()], list(self._leading), columns)
        figures = figures.reindex(self._pairs.index)
        links = self._pairs.assign(**figures.drop(columns="reason"))
        links["reason"] = links["reason"].fillna(figures["reason"].astype("str"))
        texts = ["event", "level", "reference", "explained_by", "changed_most_by"]
        links = links.astype(dict.fromkeys(columns[:-1], float) | dict.fromkeys(texts, "str"))
        return links.iloc[np.lexsort([links["explained_by"].notna(), links["reason"].notna()])]

    @cached_property
    def shares(self) -> pd.DataFrame:
        """For each link that leads, the share with its event at every level."""
        rows = [row for place in self.frame.index if place in self._leading for row in self._leading[place][1]]
        return pd.DataFrame(rows, columns=["exposure", "event", "level", "n", "events", "risk"]).astype(
            {"n": int, "events": int}
        )
