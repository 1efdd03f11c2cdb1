"""For whom an effect differs: the search for modifiers over the exposures, and the headlines that it gives."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stulong.analysis.answer import Answer
from stulong.analysis.headlines import Split, product_test
from stulong.analysis.highlights import choose
from stulong.analysis.variables import Variables
from stulong.compiling import for_each
from stulong.core.search import EXCEPTION
from stulong.mining.scoring import score_interactions
from stulong.models.binary import Binary
from stulong.models.effects import Levels, is_ratio, subgroup_effects
from stulong.models.modifiers import effect_along, search_modifiers
from stulong.models.terms import terms
from stulong.preparing.binning import Bins
from stulong.preparing.order import span_label
from stulong.thresholds import MOST_HEADLINES, MOST_LEVELS_SEARCHED

CHANGES = [f"{name}{end}" for name in ("change", "shrunk") for end in ("", "_low", "_high")]
NAMES = ["exposure", "level", "reference", "column", "subgroup", "form", "measure"]
PLACES = ("outside", "inside")


class Search(NamedTuple):
    """An exposure of two levels, and by how much its p is multiplied to allow for the other searches."""

    exposure: Levels
    multiple: float


def modifiers_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    types = dict.fromkeys(NAMES, "str") | {"p": "float", "significant": "bool"} | dict.fromkeys(CHANGES, "float")
    types |= {"trend_as_good": "bool", "reason": "str"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _allowing(p: float, searches: float) -> float:
    """Šidák's p for the best of some searches."""
    return 1.0 if p >= 1 else float(-np.expm1(searches * np.log1p(-p)))


def _halves(variables: Variables, name: str) -> Levels:
    """A scale's upper levels against its lower ones, cut as evenly as can be."""
    _, codes, labels = variables.levels(name)
    size = variables.scale(name)
    on_scale = (codes >= 0) & (codes < size)
    below = np.bincount(codes[on_scale], variables.items.weights[on_scale], size).cumsum()
    cut = 1 + int(np.abs(below[:-1] - below[-1] / 2).argmin())
    names = [span_label(labels, 0, cut - 1), span_label(labels, cut, size - 1)]
    return Levels(name, np.where(on_scale, codes >= cut, -1), names)


def _sides(variables: Variables, row: dict[str, Any]) -> list[str | None]:
    """The names of the rest and of the subgroup. The rest of a column of many levels has none."""
    name, labels = row["column"], variables.levels(row["column"]).labels
    if row["form"] == "level":
        others = [text for text in labels if text != row["level"]]
        return [others[0] if len(others) == 1 else None, row["level"]]
    if row["form"] == "trend":
        return ["lower half", "upper half"]
    if name in variables.measured:
        is_whole = bool((variables.measured[name] % 1 == 0)[~np.isnan(variables.measured[name])].all())
        cut = np.ceil(row["cut"]) if is_whole else row["cut"]
        sides = Bins((float(cut),), is_whole, name in variables.dates).labels
    else:
        cut = labels.index(row["level"])
        sides = [span_label(labels, 0, cut - 1), span_label(labels, cut, variables.scale(name) - 1)]
    return [*sides] if row["is_upper"] else [*sides[::-1]]


@dataclass(frozen=True, eq=False)
class Modification:
    """`nominated` are exposures in which the counts saw an interaction. They are searched beside the leading ones."""

    answer: Answer
    nominated: list[str]
    _shared: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def variables(self) -> Variables:
        return self.answer.question.variables

    @cached_property
    def _columns(self) -> pd.DataFrame:
        return self.variables.frame(self.answer.question.subgroups)

    def _contrasts(self, name: str) -> list[Levels]:
        asked = self.answer.question
        if self.variables.scale(name) and not (asked.levels_asked(name) or asked.reference(name) is not None):
            return [_halves(self.variables, name)]
        contrasts = self.answer.contrasts(name)
        commonest = sorted(contrasts, key=lambda each: -(self.variables.items.weights @ (each.codes == 1)))
        return contrasts if self.answer.is_asked else commonest[:MOST_LEVELS_SEARCHED]

    @cached_property
    def searches(self) -> list[Search]:
        """An exposure that the counts picked out of all must allow for all."""
        leading = [each for name in self.answer.leading for each in self._contrasts(name)]
        searches = [Search(each, len(leading)) for each in leading]
        for name in (name for name in self.nominated if name not in self.answer.leading):
            contrasts = self._contrasts(name)
            searches += [Search(each, len(self.answer.question.exposures) * len(contrasts)) for each in contrasts]
        return searches

    def _confirmed(self, exposure: Levels, row: dict[str, Any], candidates: int) -> float:
        """The p of a modifier of a scale that was cut in two, beside that scale's own curve."""
        splits = Split(exposure.name, exposure.codes), Split(row["column"], row["inside"])
        model = self.answer.model.without(exposure.name, row["column"])
        p = product_test(model, self.variables, *splits, np.ones(len(exposure.codes), bool))[1]
        return max(row["p"], _allowing(np.nan_to_num(p, nan=1), candidates))

    def _searched(self, search: Search) -> tuple[list[dict[str, Any]], float]:
        """One search's rows and its p, each allowing for the other searches."""
        exposure, multiple = search
        if not (names := [name for name in self.answer.question.subgroups if name != exposure.name]):
            return [], np.nan
        rows, p = search_modifiers(
            self.answer.model.without(exposure.name), exposure, self._columns[names], self._shared
        )
        if exposure.name in self.variables.measured or self.variables.scale(exposure.name):
            for row in (row for row in rows if _allowing(row["p"], multiple) <= self.answer.alpha):
                row["p"] = self._confirmed(exposure, row, len(names))
        p = max(p, min((row["p"] for row in rows), default=p))
        return [row | {"contrast": exposure, "p": _allowing(row["p"], multiple)} for row in rows], _allowing(
            p, multiple
        )

    @cached_property
    def _found(self) -> tuple[list[dict[str, Any]], float]:
        """The best row for each exposure and column, strongest first; and the p that any effect varies at all."""
        found = for_each(self._searched, self.searches, self.variables.items.rows, "Searching for modifiers")
        self._shared.clear()
        rows, p_values = [row for own, _ in found for row in own], [p for own, p in found if own]
        best: dict[tuple[str, str], dict[str, Any]] = {}
        for row in sorted(rows, key=lambda row: row["p"]):
            best.setdefault((row["contrast"].name, row["column"]), row)
        return list(best.values()), min(p_values, default=np.nan)

    @property
    def p(self) -> float:
        return self._found[1]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Of the significant ones, each that does not lead has its `reason`."""
        measure = self.answer.model.outcome.measures[-1]
        rows: list[dict[str, Any]] = []
        for row in self._found[0]:
            name, _, (reference, level) = row["contrast"]
            subgroup = "trend" if row["form"] == "trend" else _sides(self.variables, row)[1]
            rows.append(row | {"exposure": name, "level": level, "reference": reference, "subgroup": subgroup})
        frame = modifiers_frame(
            [row | {"measure": measure, "significant": row["p"] <= self.answer.alpha} for row in rows]
        )
        pairs = frame.loc[frame["significant"], ["exposure", "column"]].to_numpy().tolist()
        reasons = choose(pairs, self.answer.confounders.construction, MOST_HEADLINES, may_be_tied=self.answer.is_asked)
        return frame.assign(reason=pd.Series(reasons, dtype="str"))

    def _counts(self, exposure: Levels, subgroup: Levels) -> dict[str, Any]:
        """For an event, the columns of an interaction on the same two splits."""
        asked = self.answer.question
        values = np.where(self.answer.model.known, self.answer.target.outcome.values, -1).astype(int)
        splits = {"a": exposure.codes, "b": values, "z": subgroup.codes}
        table = asked.table[asked.design.columns].reset_index(drop=True)
        for part, codes in splits.items():
            everyone = np.full(len(table), -1)
            everyone[asked.design.analysed(asked.table)] = codes
            table[f"({part})"] = pd.Categorical.from_codes(everyone, ["0", "1"])
        row = score_interactions(table, [("(a)=1", "(b)=1", "(z)=1")], design=asked.design).iloc[0]
        return row.drop(["candidates", "log10_p"]).to_dict()

    def _headline(self, row: dict[str, Any], described: pd.Series) -> dict[str, Any]:
        """A modifier with the effect on each side. A measurement's own curve is held fixed, as in the search."""
        exposure, name, model = row["contrast"], row["column"], self.answer.model
        rest, own = _sides(self.variables, row)
        if name in self.variables.measured and name not in model.adjusters.known_by_column:
            model = model.holding(terms(self.variables.frame([name]), model.sample.weights))
        subgroup = Levels(name, row["inside"], list(PLACES))
        found = self._counts(exposure, subgroup) if isinstance(model.outcome, Binary) else {}
        for effect in subgroup_effects(model, exposure, subgroup):
            stem, place = effect["measure"].replace(" ", "_"), effect["subgroup"]
            found |= {
                f"{stem}_{place}{end}": effect[key]
                for end, key in (("", "estimate"), ("_low", "low"), ("_high", "high"))
            }
            if not isinstance(model.outcome, Binary):
                counts = (key for key in effect if key.removesuffix("_reference") in {"n", "events", "mean", "risk"})
                found |= {f"{key}_{place}": effect[key] for key in counts}
        items = f"{exposure.name}={exposure.labels[1]}", self.answer.target.name, f"{name}={own}"
        found |= {part: frozenset([item]) for part, item in zip(EXCEPTION, items, strict=True)}
        found |= {"without": f"{exposure.name}={exposure.labels[0]}", "elsewhere": rest and f"{name}={rest}"}
        if model.is_adjusted:
            found["adjusted_for"] = frozenset(model.without(exposure.name).adjusters.known_by_column) or None
        found |= described.drop("reason").to_dict()
        return found | {"q": described["p"], "kind": _kind(found), "test": "interaction", "by_construction": False}

    def described(self, places: pd.Index) -> pd.DataFrame:
        """Some rows of `frame`, with the columns of a headline."""
        rows = [self._headline(self._found[0][place], self.frame.loc[place]) for place in places]
        columns = None if rows else [*EXCEPTION, *self.frame.columns.drop("reason"), "q", "kind"]
        return pd.DataFrame(rows, places, columns)

    @cached_property
    def headlines(self) -> pd.DataFrame:
        return self.described(self.frame.index[self.frame["significant"] & self.frame["reason"].isna()])

    def along(self, place: int) -> pd.DataFrame | None:
        """For a row of `frame` whose column is a measurement, the effect along its range."""
        row = self._found[0][place]
        exposure, name = row["contrast"], row["column"]
        if name not in self.variables.measured or name in self.variables.dates:
            return None
        curve = effect_along(self.answer.model.without(exposure.name), exposure, self.variables.measured[name])
        return curve.assign(**self.frame.loc[place, ["exposure", "level", "reference", "column", "measure"]])


def _kind(row: dict[str, Any]) -> str:
    """As for an interaction, by the effects on the model's own scale."""
    stem, scale = row["measure"].replace(" ", "_"), np.log if is_ratio(row["measure"]) else np.positive
    with np.errstate(divide="ignore"):
        outside, inside = (
            scale([row.get(f"{stem}_{place}{end}", np.nan) for end in ("", "_low", "_high")]) for place in PLACES
        )
    if not row["significant"]:
        return "undetermined"
    if (inside[1] > 0 > outside[2]) or (inside[2] < 0 < outside[1]):
        return "reversed"
    return "weaker" if abs(inside[0]) < abs(outside[0]) or np.isnan(outside[0]) else "stronger"
