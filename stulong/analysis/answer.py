"""The answer to a question about an outcome: each exposure's effect, in the whole sample and in subgroups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stulong.analysis.balance import balance
from stulong.analysis.confounding import EXPLANATION, Confounders
from stulong.analysis.outcome import Target
from stulong.analysis.question import Question
from stulong.compiling import for_each
from stulong.errors import InputError, listed, option
from stulong.evidence.correction import Correction
from stulong.models.effects import COPIED, Effect, Levels, Model, copying, effects_of, subgroup_effects
from stulong.models.fit import records_of, weights_of
from stulong.models.incidence import curve
from stulong.models.survival import Survival
from stulong.models.terms import terms
from stulong.options import as_list
from stulong.thresholds import LEAST_PEOPLE, MOST_EXPLAINED, MOST_SEARCHED

NAMES = ["exposure", "level", "reference", "column", "subgroup", "measure"]
FIGURES = ["estimate", "low", "high", "p", "p_interaction", "crude", "crude_low", "crude_high"]
_TEXTS = [*NAMES, "outcome", "note", "explained_by", "changed_most_by"]


def effects_frame(rows: list[Effect]) -> pd.DataFrame:
    """Rows of effects with their columns in order. The counts are those of the kind of outcome."""
    last = ["p_exposure", "q", *EXPLANATION, "outcome", "note"]
    counts = [
        name
        for name in dict.fromkeys(["n", *(name for row in rows for name in row)])
        if name not in {*NAMES, *FIGURES, *last}
    ]
    frame = pd.DataFrame(rows, columns=[*NAMES, *FIGURES, *counts, *last]).drop(columns="statistic", errors="ignore")
    return frame.astype({name: "str" if name in _TEXTS else float for name in frame.columns})


@dataclass(frozen=True, eq=False)
class Answer:
    question: Question
    target: Target
    confounders: Confounders
    alpha: float

    def __post_init__(self) -> None:
        """A reference that would change nothing is most likely meant for another column."""
        asked = self.question
        for name in (name for name in asked.table if name not in {*asked.exposures, *asked.outcomes}):
            if asked.options.reference and asked.reference(name) is not None:
                raise InputError(
                    f"Column {name!r} has a reference, but is neither an exposure nor the outcome. "
                    f"Add it to {option('exposures')}, or take it out of {option('reference')}."
                )

    @property
    def is_asked(self) -> bool:
        """Whether the exposures were named. If not, every column is one."""
        return bool(as_list(self.question.options.exposures))

    @cached_property
    def model(self) -> Model:
        outcome, sample = self.target.outcome, self.question.plain.sample
        weights = weights_of(sample, len(outcome.values))
        adjusters = terms(self.question.adjusters, sample.weights, outcome.events(weights))
        model = Model(outcome, sample, adjusters)
        if (
            model.is_adjusted
            and records_of(sample, len(weights)) @ model.known < 2 * adjusters.matrix.shape[1] + LEAST_PEOPLE
        ):
            raise InputError(
                f"The columns held fixed make {adjusters.matrix.shape[1]:,} terms, and only {model.known.sum():,} rows "
                f"know them all; {self.costliest(model)[0]!r} costs the most. Take some out of {option('adjust')}."
            )
        if not outcome.events(weights * model.known):
            raise InputError(
                f"In the rows where every column of the model is known, {self.target.name!r} never happens, or always "
                f"does. Name another {option('outcome')}, or keep more rows."
            )
        if copies := copying(model, outcome.values[:, None]):
            raise InputError(
                f"Column {listed(copies)} gives the outcome {self.target.name!r}, so nothing is left to explain. "
                f"Take it out of {option('adjust')}."
            )
        return model.warmed()

    @staticmethod
    def costliest(model: Model) -> tuple[str, int]:
        """The adjuster that is missing in most rows with an outcome, or else has most terms; and those rows."""
        records = records_of(model.sample, len(model.known))
        lost = {
            x: int((records * (model.outcome.known & ~rows)).sum())
            for x, rows in model.adjusters.known_by_column.items()
        }
        name = max(lost, key=lambda name: (lost[name], (model.adjusters.owners == name).sum()))
        return name, lost[name]

    def exposure(self, name: str) -> Levels:
        return self.question.exposure(name, self.model.known)

    def _whole_sample(self, name: str) -> list[Effect]:
        exposure = self.exposure(name)
        rows = effects_of(self.model, exposure)
        if not self.is_asked:
            return rows
        if asked := [self.question.variables.levels(name).labels[place] for place in self.question.levels_asked(name)]:
            if exposure.labels[0] in asked:
                raise InputError(f"{name}={exposure.labels[0]} is the reference too. Change {option('reference')}.")
            rows = [row for row in rows if row["level"] in asked]
        if not rows and self.question.origins[name] == name:
            raise InputError(
                f"Exposure {name!r} needs a reference and another level, each of {LEAST_PEOPLE} people whose outcome "
                f"and adjusters are known. Choose another {option('reference')}, or keep more rows."
            )
        levels = np.where(exposure.codes < 0, np.nan, np.arange(len(exposure.labels))[:, None] == exposure.codes)
        is_copied, measured = any(row["note"] == COPIED for row in rows), self.question.variables.measured.get(name)
        copies = copying(self.model.without(name), levels.T if measured is None else measured[:, None])
        if is_copied or (copies and measured is not None):
            raise InputError(
                f"{f'Column {listed(copies)} gives' if copies else 'Together, the columns held fixed give'} the "
                f"exposure {name!r}, so its effect cannot be told apart. Take it out of {option('adjust')}, or "
                f"{option('exclude')} it."
            )
        return rows

    @cached_property
    def _by_exposure(self) -> dict[str, list[Effect]]:
        """As they were named, or else the strongest evidence first."""
        names = self.question.exposures
        estimated = for_each(self._whole_sample, names, len(self.model.known), "Estimating effects")
        found = {name: rows for name, rows in zip(names, estimated, strict=True) if rows}
        p, statistics = (np.array([rows[0][key] for rows in found.values()]) for key in ("p_exposure", "statistic"))
        q = Correction(self.alpha).q(np.nan_to_num(p, nan=1), len(p))
        found = {name: [row | {"q": own} for row in rows] for (name, rows), own in zip(found.items(), q, strict=True)}
        order = range(len(p)) if self.is_asked else np.lexsort([-statistics, p])
        return {name: found[name] for name in np.array(list(found), object)[list(order)]}

    @cached_property
    def listed(self) -> list[str]:
        """The exposures that were named, or else those that are significant."""
        alpha = np.inf if self.is_asked else self.alpha
        return [name for name, rows in self._by_exposure.items() if rows[0]["q"] <= alpha]

    @cached_property
    def leading(self) -> list[str]:
        """The exposures that were named, or else a few risk factors of which none restates another."""
        chosen: list[str] = []
        for name in [] if self.is_asked else self.listed[: 10 * MOST_SEARCHED]:
            if len(chosen) < MOST_SEARCHED and not any(self.confounders.construction.restates(name, x) for x in chosen):
                chosen.append(name)
        return self.listed if self.is_asked else chosen

    def contrasts(self, name: str) -> list[Levels]:
        """Each of an exposure's levels that has an effect, with its reference."""
        exposure = self.exposure(name)
        levels = dict.fromkeys(row["level"] for row in self._by_exposure.get(name, []))
        return [exposure.against_reference(exposure.labels.index(level)) for level in levels]

    def _explained(self, name: str) -> list[Effect]:
        """An exposure's rows. Its surest level has, on the first measure, the column that changes it most."""
        rows, measure = self._by_exposure[name], self.model.outcome.measures[0]
        surest = min((row for row in rows if row["measure"] == measure), key=lambda row: np.nan_to_num(row["p"], nan=2))
        (contrast,) = (each for each in self.contrasts(name) if each.labels[1] == surest["level"])
        found = self.confounders.explanation(
            self.model.without(name), contrast.codes, [name, *self.question.outcomes], measure
        )
        return [row | found if row is surest else row for row in rows]

    @cached_property
    def whole_sample(self) -> list[Effect]:
        names = self.listed[:MOST_EXPLAINED]
        found = for_each(self._explained, names, len(self.model.known), "Checking effects")
        explained = dict(zip(names, found, strict=True))
        return [row for rows in (self._by_exposure | explained).values() for row in rows]

    @cached_property
    def _in_subgroups(self) -> list[Effect]:
        """Where no exposure was named, only for the leading ones and the subgroups that were asked for."""
        asked, o = self.question, self.question.options
        columns = asked.subgroups if self.is_asked else asked.attributes([*as_list(o.group), *as_list(o.subgroups)])
        tasks = [(each, x) for name in self.leading for each in self.contrasts(name) for x in columns if x != name]

        def estimate(task: tuple[Levels, str]) -> list[Effect]:
            return list(subgroup_effects(self.model, task[0], asked.variables.levels(task[1])))

        found = for_each(estimate, tasks, len(self.model.known), "Estimating effects in subgroups")
        return [row for rows in found for row in rows]

    @cached_property
    def effects(self) -> pd.DataFrame:
        shared = {"outcome": self.target.name}
        if isinstance(self.target.outcome, Survival):
            shared["horizon"] = self.target.outcome.horizon  # type: ignore[assignment]
        return effects_frame([row | shared for row in [*self.whole_sample, *self._in_subgroups]])

    @cached_property
    def balance(self) -> pd.DataFrame | None:
        if not self.is_asked:
            return None
        exposures = [self.exposure(name) for name in self.leading[:MOST_EXPLAINED]]
        known = [each._replace(codes=np.where(self.model.known, each.codes, -1)) for each in exposures]
        return balance(self.question.variables, known, self.question.earlier)

    @cached_property
    def curves(self) -> pd.DataFrame | None:
        """For each level of each leading exposure, the crude risk and those at risk over time."""
        if not isinstance(outcome := self.target.outcome, Survival):
            return None
        parts = [pd.DataFrame(columns=["exposure", "level"], dtype="str")]
        longest = np.nanmax(outcome.times[self.model.known])
        for exposure in map(self.exposure, self.leading[:MOST_EXPLAINED]):
            for level, text in enumerate(exposure.labels):
                rows = self.model.known & (exposure.codes == level)
                own = curve(
                    outcome.times[rows], outcome.values[rows], self.model.sample.take(rows), longest, outcome.horizon
                )
                parts.append(own.assign(exposure=exposure.name, level=text))
        return pd.concat(parts, ignore_index=True) if parts[1:] else None
