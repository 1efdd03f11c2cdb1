"""What the counts find for a question: its rules, exceptions and interactions, each checked by the model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stulong.analysis.confounding import EXPLANATION, Confounders
from stulong.analysis.headlines import Judge, judged
from stulong.analysis.highlights import BY_CONSTRUCTION, RANKED_LOWER, by_evidence
from stulong.analysis.links import Links
from stulong.analysis.privacy import without_few
from stulong.analysis.question import Question
from stulong.compiling import for_each
from stulong.core.search import EXCEPTION, RULE
from stulong.counting.items import Items
from stulong.errors import InputError
from stulong.evidence.correction import Correction
from stulong.mining.exceptions import exceptions_to, probes_of
from stulong.mining.interactions import interactions_in
from stulong.mining.named import attributes_in, names_in, numbered, parts_of
from stulong.mining.orienting import Roles, hints, other_side
from stulong.mining.redundancy import one_direction, prune
from stulong.mining.rules import Pairs, Rules, Wanted, shape_of, tested_rules
from stulong.mining.scoring import compare_groups, score_rules
from stulong.mining.search import Criterion
from stulong.models.binary import Binary
from stulong.models.effects import Levels, Model, subgroup_effects
from stulong.models.terms import Terms, terms
from stulong.options import Options
from stulong.thresholds import CHECKED_ROWS, LEAST_PEOPLE, MIN_GAIN, MOST_BY_GROUP, MOST_CHECKED, MOST_FITTED, MOST_HELD


@dataclass(frozen=True, eq=False)
class Screen:
    question: Question
    options: Options
    confounders: Confounders

    @property
    def items(self) -> Items:
        return self.question.items

    @property
    def _correction(self) -> Correction:
        return Correction(self.options.alpha)

    @property
    def _most(self) -> int | None:
        return None if self.options.keep_all else MOST_HELD

    @cached_property
    def _named(self) -> list[list[str]]:
        """The attributes that may be the antecedent, the consequent and the probe. Counts know no follow-up time."""
        asked = self.question
        roles = asked.exposures, asked.outcomes or self.items.attributes, asked.subgroups
        free = set() if asked.timing.time else set(self.items.attributes) - set(self.items.adjusted_for)
        return [[name for name in names if name in free] for names in roles]

    @cached_property
    def _roles(self) -> Roles:
        asked, items = self.question, self.items
        value = None if asked.event is None else items.starts[asked.variables.place[asked.outcomes[0]]] + asked.event
        return Roles(np.array([items.among(names) for names in self._named]), value)

    @cached_property
    def _adjusters(self) -> Terms:
        return terms(self.question.adjusters[list(self.items.adjusted_for)], self.items.sample.weights)

    @cached_property
    def _rank(self) -> np.ndarray:
        """Of two attributes, the consequent is the more like a result, else that of fewer levels, else the later."""
        items, later = self.items, [name not in self.question.earlier for name in self.items.attributes]
        return np.argsort(np.lexsort(np.array([np.arange(len(later)), -items.sizes.clip(4), hints(items), later])))

    def _tidy(self, found: pd.DataFrame, kind: str, is_short: bool) -> pd.DataFrame:
        """Without what describes too few people or, unless asked for, says nothing new. `attrs` count what is left."""
        findings = without_few(self.items, found, kind)
        if not self.options.keep_redundant and kind != "interaction":
            findings = findings if is_short else prune(findings, MIN_GAIN)
            a, b = attributes_in(self.items, findings, RULE).T
            findings = one_direction(findings, prefer=self._rank[b] > self._rank[a])
        is_capped = found.attrs.get("significant", 0) > MOST_HELD and self._most is not None
        findings.attrs["significant"] = found.attrs["significant"] if is_capped else int(findings["significant"].sum())
        return findings.reset_index(drop=True)

    # Rules

    @cached_property
    def mined(self) -> Rules:
        (exposures, outcomes, _), o = self._named, self.options
        shape = shape_of(self.items, exposures, outcomes)
        if self._roles.value is not None:
            shape = replace(shape, right=shape.right & (np.arange(len(shape.right)) == self._roles.value))
        least = LEAST_PEOPLE if self.items.sample.design.weight is None else 0
        wanted = Wanted(o.min_support, o.max_len, o.max_support, o.min_confidence, o.min_lift, True, least)
        return tested_rules(self.items, wanted, shape, self._correction)

    @cached_property
    def links(self) -> Links:
        found = self.mined.frame(significant_only=not self.options.keep_all, most=self._most)
        rules = self._tidy(found, "known lift", self.options.max_len == 2)
        rules.attrs["passed"] = int((self.mined.pairs.forward | self.mined.pairs.backward).sum())
        rank = dict(zip(self.items.attributes, self._rank.tolist(), strict=True))
        return Links(rules, rank, self.confounders, self._adjusters)

    @cached_property
    def rules(self) -> pd.DataFrame:
        """The leading ones are checked, and as many of the strongest as is quick."""
        rules, first = self.links.rules, self.links.leading
        others = rules.index.difference(first)[: min(MOST_CHECKED, CHECKED_ROWS // self.items.rows)]
        checked = pd.concat([self._explanations(rules.loc[first]), self._explanations(rules.loc[others], most=1)])
        return rules.assign(**checked.reindex(rules.index), checked=rules.index.isin(checked.index))

    @cached_property
    def leading_rules(self) -> pd.DataFrame:
        return self.rules.loc[self.links.leading].sort_values("explained_by", key=pd.notna, kind="stable")

    def _model_of(self, consequents: frozenset[str]) -> tuple[list[str], Model]:
        names, side = self.question.variables.condition(consequents)
        return names, Model(Binary.of(side), self.items.sample, self._adjusters)

    def _explanations(self, findings: pd.DataFrame, most: int = MOST_FITTED) -> pd.DataFrame:
        def explanation(row: pd.Series) -> dict[str, Any]:
            if "probe" in row:
                return self._judge.explanation(row)
            (left, side), (right, model) = self.question.variables.condition(row[RULE[0]]), self._model_of(row[RULE[1]])
            return self.confounders.explanation(model, side, [*left, *right], "odds ratio", most=most)

        rows = for_each(explanation, [row for _, row in findings.iterrows()], self.items.rows, "Checking findings")
        return _typed(pd.DataFrame(rows, findings.index, EXPLANATION))

    def check(self, findings: pd.DataFrame) -> pd.DataFrame:
        if "form" in findings:  # the search for modifiers has held the other columns fixed already
            return findings.assign(**_typed(pd.DataFrame(index=findings.index, columns=EXPLANATION)), checked=False)
        return findings.assign(**self._explanations(findings), checked=True)

    def rules_of(self, findings: pd.DataFrame) -> pd.DataFrame:
        fixed = [frozenset(self.items.adjusted_for)] * len(findings)
        rules = findings[list(RULE)].assign(test="known lift", adjusted_for=fixed)
        return without_few(self.items, score_rules(self.items, rules, alpha=self.options.alpha), "known lift")

    def _p_interaction(self, antecedents: frozenset[str], consequents: frozenset[str], by: str) -> float:
        variables = self.question.variables
        exposure = Levels("", variables.condition(antecedents)[1], ["", ""])
        effects = list(subgroup_effects(self._model_of(consequents)[1].crude, exposure, variables.levels(by)))
        return effects[-1]["p_interaction"] if effects else np.nan

    def by_group(self, rules: pd.DataFrame, by: str) -> pd.DataFrame:
        items, sides = self.question.plain, rules[list(RULE)]
        compared = compare_groups(items, sides.assign(test="known lift"), by, alpha=self.options.alpha)
        p = {(a, b): self._p_interaction(a, b, by) for a, b in sides.to_numpy()}
        compared["p_interaction"] = np.array([p[a, b] for a, b in compared[list(RULE)].to_numpy()], float)
        named = compared.assign(probe=[frozenset([f"{by}={group}"]) for group in compared["group"]])
        return without_few(items, named, "rule in a group", EXCEPTION).drop(columns="probe").reset_index(drop=True)

    def rules_by_group(self) -> pd.DataFrame | None:
        if self.options.group is None:
            return None
        group, *options = self.question.attributes(self.options.group)
        if options:
            raise InputError(f"People can give several answers to {self.options.group!r}. Group by another column.")
        rules = self.rules.loc[self.links.without(group).leading[:MOST_BY_GROUP]]
        return self.by_group(rules, group)

    # Exceptions, as the paper defines them

    def exceptions_to(self, rules: pd.DataFrame | Pairs, keep_all: bool, most: int | None = None) -> pd.DataFrame:
        items, o = self.items.unadjusted, self.options
        if isinstance(rules, pd.DataFrame):
            parts = parts_of(rules, RULE)
            items = items.with_named(names_in(*parts))
            rules = Pairs.given(items, *numbered(items, parts))
        probes = probes_of(items, self._named[2], items.least(o.min_support), o.max_probe_len, o.max_support)
        criterion = Criterion("du", 1, o.min_im, o.min_du)
        return without_few(
            items, exceptions_to(items, rules, probes, criterion, self._correction, not keep_all, most), "du"
        )

    def exceptions(self, mined: Rules) -> pd.DataFrame:
        o = self.options
        rules = mined.pairs if o.max_len == 2 or o.keep_redundant else prune(mined.frame(), MIN_GAIN)
        found = self._tidy(
            self.exceptions_to(rules, o.keep_all, self._most), "du", o.max_len == 2 and o.max_probe_len == 1
        )
        return by_evidence(found).reset_index(drop=True)

    # Interactions

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.confounders, self._adjusters, self.options.alpha)

    def interactions(self, most: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The significant ones, and the headlines. Where the model takes the outcome, its own search gives those."""
        found = self._tidy(
            interactions_in(self.items, self._roles, self._correction, most=self._most), "interaction", True
        )
        found.attrs["passed"] = found.attrs["significant"]
        learnt, chosen = judged(found, self._judge, most if self.question.target is None else 0)
        if self.question.target is not None:
            learnt["reason"] = learnt["reason"].replace(RANKED_LOWER, "with an outcome, the model's modifiers lead")
        learnt = learnt.reindex(found.index, columns=[*EXPLANATION, "reason", "checked", "kind"])
        found = found.assign(
            **_typed(learnt[list(EXPLANATION)]),
            checked=learnt["checked"].notna(),
            reason=learnt["reason"].astype("str"),
            kind=found["kind"].mask(learnt["kind"].notna(), learnt["kind"].astype(found["kind"].dtype)),
            by_construction=found["by_construction"] | learnt["reason"].astype("str").str.startswith(BY_CONSTRUCTION),
        )
        return found, self._with_other_sides(found.loc[chosen])

    def _with_other_sides(self, findings: pd.DataFrame) -> pd.DataFrame:
        items, parts = self.question.plain.on_scale(), {"without": "antecedents", "elsewhere": "probe"}
        sides = {name: [other_side(items, min(side)) for side in findings[part]] for name, part in parts.items()}
        return findings.assign(**{name: pd.array(side, "str") for name, side in sides.items()})

    def interactions_of(self, rule: pd.DataFrame) -> pd.DataFrame:
        variables = self.question.variables
        a, b = (np.isin(self.items.attributes, variables.condition(rule[part].iloc[0])[0]) for part in RULE)
        roles = replace(self._roles, allowed=np.array([a, b, self._roles.allowed[2] & ~a & ~b]))
        found = interactions_in(self.items, roles, self._correction, keep_all=True)
        return without_few(self.items, found, "interaction").reset_index(drop=True)


def _typed(explanations: pd.DataFrame) -> pd.DataFrame:
    return explanations.astype({name: "str" if name.endswith("_by") else float for name in EXPLANATION})
