"""The interactions that lead when no outcome is named. Counts have screened them; the model must confirm each.

Nothing here depends on which attribute is worded as the consequent, so a column's name cannot change what is found.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp

from stulong.analysis.confounding import Confounders
from stulong.analysis.highlights import BY_CONSTRUCTION, RANKED_LOWER, attributes_of, choose
from stulong.analysis.replicates import FEW_VALUES, REPLICATES, Contrast, rests_on_few_values, rests_on_replicates
from stulong.analysis.variables import Variables
from stulong.core.measures import ExceptionCounts, RuleCounts, ratio
from stulong.core.search import EXCEPTION
from stulong.counting.cells import totals_of
from stulong.mining.frames import KNOWN_COUNTS
from stulong.models.binary import Binary
from stulong.models.effects import Model, compare, figures_of
from stulong.models.fit import Outcome
from stulong.models.numeric import Numeric
from stulong.models.terms import Terms, normal_scores, terms
from stulong.thresholds import (
    AMPLE_Z,
    CONFIRMED_ROWS,
    CONFIRMING_P,
    CONFIRMING_P_OF_MEAN,
    LARGE_CHANGE,
    LONG_TABLE,
    MOST_CONFIRMED,
    MOST_FITTED,
    MOST_REPLICATED,
)


class Split(NamedTuple):
    """An attribute cut in two: 1, 0 or −1 (unknown) for each row."""

    name: str
    side: np.ndarray


def _z_of(log10_p: Any) -> Any:
    """The evidence in standard errors. A p above 0.1 counts as that."""
    return -ndtri_exp(np.minimum(log10_p, -1) * np.log(10))


def product_test(model: Model, variables: Variables, first: Split, second: Split, rows: np.ndarray) -> np.ndarray:
    """The change and p of two splits' product, beside the splits and the curves of their uncut columns."""
    rows = rows & model.known & (first.side >= 0) & (second.side >= 0)
    if not rows.any():
        return np.full(2, np.nan)
    model, sides = model.take(rows), (first.side[rows], second.side[rows])
    curves = terms(variables.frame([first.name, second.name], rows), model.sample.weights)
    model, measure = model.holding(curves, Terms.of("", *sides)), model.outcome.measures[-1]
    compared = compare(model.take(curves.known), (sides[0] * sides[1])[curves.known, None], measure=measure)
    return np.array([compared.by_measure[measure].values[0], figures_of(compared, measure)[0, 3]])


def _ranks(found: pd.DataFrame) -> np.ndarray:
    """Evidence and size together. A change that the risk difference does not share counts half."""
    known = ExceptionCounts(RuleCounts.of(found, KNOWN_COUNTS[:4]), RuleCounts.of(found, KNOWN_COUNTS[4:]))
    cells = np.moveaxis(totals_of(known), 0, -1)  # by Z, A, B and finding
    size, is_shared = np.log(found["change"].to_numpy(float)), np.ones(len(found), bool)
    for axis in range(3):
        risks = ratio(cells.take(1, axis), cells.sum(axis))
        is_shared &= size * (risks[1, 1] - risks[1, 0] - risks[0, 1] + risks[0, 0]) > 0
    evidence = _z_of(found["log10_p"].to_numpy(float))
    return (evidence * np.abs(size).clip(max=LARGE_CHANGE) * np.where(is_shared, 1, 0.5)).round(6)


@dataclass(frozen=True, eq=False)
class Judge:
    """Says why an interaction should not lead."""

    confounders: Confounders
    adjusters: Terms
    alpha: float

    @property
    def variables(self) -> Variables:
        return self.confounders.construction.variables

    def _model(self, outcome: Outcome) -> Model:
        return Model(outcome, self.variables.items.sample, self.adjusters)

    def _splits(self, row: pd.Series) -> list[Split]:
        return [
            Split(names[0], side)
            for names, side in (self.variables.condition(row[part], on_scale=True) for part in EXCEPTION)
        ]

    def _rising(self, split: Split) -> np.ndarray | None:
        """A split's uncut values, turned so that its side is the high one. None unless it is one cut of a scale."""
        codes, scale = self.variables.codes(split.name), self.variables.scale(split.name)
        inside = np.flatnonzero(np.bincount(codes[split.side == 1]))
        if scale < 3 and split.name not in self.variables.measured:
            return None
        if not len(inside) or (scale and inside[-1] >= scale):
            return None
        numbers = np.asarray(self.variables.numbers(split.name))
        return -numbers if inside[0] == 0 else numbers if inside[-1] == max(scale, 2) - 1 else None

    def _enough_rows(self, row: pd.Series, most: float = np.inf) -> np.ndarray:
        """A mask of all rows or, on a long table, of a random part in which the interaction would still be plain."""
        items, evidence = self.variables.items, _z_of(row.get("log10_p", -1))
        wanted = np.clip(items.rows * (AMPLE_Z / evidence) ** 2, 20_000, most)
        return np.random.default_rng(0).random(items.rows) < (
            wanted / items.rows if items.sample.design.count is None else 1
        )

    def _is_confirmed(self, row: pd.Series, splits: list[Split], rows: np.ndarray) -> bool:
        """A skewed shared cause, or a sum, fakes a change on intervals. One of the three ways round then shows none."""
        items = self.variables.items
        for split in sorted(splits, key=lambda split: split.name in self.variables.measured):
            others = [other for other in splits if other is not split]
            outcomes: list[Outcome]
            if (numbers := self._rising(split)) is None:
                level, outcomes = CONFIRMING_P, [Binary.of(split.side)]
            else:  # a product of two causes is a sum in normal scores, and a sum is one as it stands
                level = CONFIRMING_P_OF_MEAN
                outcomes = [Numeric(normal_scores(numbers, items.sample.weights)), Numeric(numbers)]
            for model in map(self._model, outcomes):
                change, p = product_test(model, self.variables, others[0], others[1], rows)
                if not p <= level or change * np.log(row["change"]) < 0:
                    return False
        return True

    def _stands_beside_others(self, row: pd.Series, splits: list[Split], rows: np.ndarray) -> bool:
        """Whether it shows in two of its three ways round with the nearest columns held fixed together.

        Two pooled samples, or species, fake a change that no one of their traits explains.
        """
        names, items = [split.name for split in splits], self.variables.items
        if not (nearest := self.confounders.construction.related(names, MOST_FITTED, self.confounders.candidates)):
            return True
        held, shown = self.adjusters.joined(terms(self.variables.frame(nearest), items.sample.weights)), 0
        for place, split in enumerate(splits):
            model = Model(Binary.of(split.side), items.sample, held)
            change, p = product_test(model, self.variables, splits[place - 1], splits[place - 2], rows)
            shown += bool(p <= CONFIRMING_P and not change * np.log(row["change"]) < 0)  # an empty cell has p alone
            if shown == 2 or shown < place:
                break
        return shown == 2

    def _log_odds_at_neighbours(self, splits: list[Split], moved: int) -> list[np.ndarray]:
        """The log odds ratios outside and inside the probe, with one attribute cut at each neighbouring point."""
        split, found = splits[moved], []
        if self._rising(split) is None:
            return []
        codes, scale = self.variables.codes(split.name), self.variables.scale(split.name)
        inside = np.flatnonzero(np.bincount(codes[split.side == 1]))
        is_upper = inside[0] > 0
        for cut in np.array([-1, 1]) + (inside[0] if is_upper else inside[-1] + 1):
            if 0 < cut < scale:
                side = np.where((codes < 0) | (codes >= scale), -1, (codes >= cut) == is_upper)
                a, b, z = (side if own is split else own.side for own in splits)
                known = (a >= 0) & (b >= 0) & (z >= 0)
                cells = np.bincount((4 * z + 2 * a + b)[known], self.variables.items.weights[known], 8)
                if cells.min() >= 5:
                    found.append(np.log(cells).reshape(2, 4) @ [1, -1, -1, 1])
        return found

    def explanation(self, row: pd.Series) -> dict[str, Any]:
        """The column that changes an interaction most, when it may modify the rule too."""
        a, b, z = self._splits(row)
        model = self._model(Binary.of(b.side))
        product = np.where((a.side >= 0) & (z.side >= 0) & self._enough_rows(row, LONG_TABLE), a.side * z.side, -1)
        return self.confounders.explanation(model, product, [a.name, b.name, z.name], "odds ratio", [a.side, z.side])

    def verdict(self, row: pd.Series) -> dict[str, Any]:
        """What is learnt of an interaction. It may lead if that has no `reason`."""
        if row["by_construction"]:
            return {"reason": f"{BY_CONSTRUCTION}: two of its columns all but give the third"}
        if any(not self.variables.vague.isdisjoint(row[part]) for part in EXCEPTION):
            return {"reason": "it is about non-answers, or rare values that were merged"}
        if row["p"] * row["candidates"] > self.alpha:  # a false discovery rate does not hold for the few picked
            return {"reason": "by itself, it does not stand out from the whole search"}
        splits, rows = self._splits(row), self._enough_rows(row)
        if not self._is_confirmed(row, splits, rows):
            return {"reason": "the model, on uncut values, does not confirm it"}
        names, sides = zip(*splits, strict=True)
        given = self.confounders.construction, names, Contrast.of(sides, rows, self.variables.items.sample)
        if rests_on_few_values(*given):
            return {"reason": FEW_VALUES}
        if rests_on_replicates(*given):
            return {"reason": REPLICATES}
        neighbours = [self._log_odds_at_neighbours(splits, moved) for moved in range(3)]
        if any((inside - outside) * np.log(row["change"]) < 0 for own in neighbours for outside, inside in own):
            return {"reason": "it turns round at a neighbouring cut point"}
        found = self.explanation(row) | {"checked": True}
        if row["kind"] == "reversed" and any(odds.prod() > 0 for odds in neighbours[0] + neighbours[1]):
            inside, outside = (abs(np.log(row[f"stratified_odds_ratio_{place}"])) for place in ("inside", "outside"))
            found["kind"] = "stronger" if inside > outside else "weaker"
        if found.get("explained_by"):
            return found | {"reason": "another column explains it"}
        if not self._stands_beside_others(row, splits, rows):
            return found | {"reason": "it is not clear with the nearest columns held fixed"}
        return found


def judged(found: pd.DataFrame, judge: Judge, most: int) -> tuple[pd.DataFrame, pd.Index]:
    """What is learnt of each interaction, with the `reason` of each that does not lead; and the headlines' index."""
    ranked = found.iloc[np.argsort(-_ranks(found), kind="stable")]
    verdicts: dict[Any, dict[str, Any]] = {}

    def objection(place: int) -> str | None:
        if len(verdicts) >= np.clip(CONFIRMED_ROWS // judge.variables.items.rows, most, MOST_CONFIRMED):
            return RANKED_LOWER
        verdicts[ranked.index[place]] = verdict = judge.verdict(ranked.iloc[place])
        return verdict.get("reason")

    reasons = choose(attributes_of(judge.variables, ranked), judge.confounders.construction, most, objection)
    if reasons.count(REPLICATES) >= MOST_REPLICATED:
        reasons = [reason or "others rest on rows that repeat each other, so it may too" for reason in reasons]
    learnt = pd.DataFrame.from_dict(verdicts, "index").reindex(ranked.index).assign(reason=pd.array(reasons, "str"))
    return learnt, ranked.index[pd.isna(reasons)]
