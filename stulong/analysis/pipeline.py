"""The whole method on one table. The command, its notebook and the explorer all come through here."""

from dataclasses import fields, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stulong.analysis.confounding import explained_by
from stulong.analysis.construction import by_arithmetic, of_one_grouping
from stulong.analysis.headlines import contenders, distinct_among
from stulong.analysis.highlights import by_evidence, highlights
from stulong.analysis.privacy import without_few
from stulong.analysis.question import Question, read
from stulong.analysis.sample import sample_of
from stulong.analysis.searching import matching
from stulong.analysis.wording import explain, headline
from stulong.counting.items import Items
from stulong.design import Design
from stulong.errors import InputError
from stulong.evidence.correction import Correction
from stulong.limits import LEAST_PEOPLE
from stulong.mining.exceptions import exceptions_to, probes_of
from stulong.mining.interactions import interactions_in, roles_of
from stulong.mining.named import EXCEPTION, RULE, attributes_in, names_in, numbered, parts_of, tests_of
from stulong.mining.orienting import Roles, hints, is_yes
from stulong.mining.pairs import Pairs
from stulong.mining.quantitative import find_quantitative_rules
from stulong.mining.redundancy import one_direction, prune
from stulong.mining.rules import Rules, Wanted, shape_of, tested_rules
from stulong.mining.scoring import cells_of, compare_groups, score_rules
from stulong.mining.search import Criterion
from stulong.options import READING, THRESHOLDS, Options, taking_options
from stulong.reading.table import Reading

MOST_HEADLINES, MOST_RULES = 5, 8
MOST_CHECKED = 15  # contenders for a headline
MIN_GAIN = 0.05  # by which a longer finding must be stronger than every shorter one
_OF_EXCEPTIONS = {"min_im", "min_du", "max_probe_len"}
_OF_THRESHOLDS = {option.name for option in fields(Options) if option.metadata["section"] == THRESHOLDS}
# For each result that `refine` can keep, the options that it does not depend on.
_FREE_OF = {
    "question": _OF_THRESHOLDS,
    **dict.fromkeys(["_mined", "_rules"], _OF_EXCEPTIONS),
    "_interactions": _OF_THRESHOLDS - {"alpha"},
}


class Analysis:
    """What `stulong.analyse` found. No figure in it describes fewer than five people.

    Attributes
    ----------
    headlines
        The few interactions that the report leads with, in order. It may be empty.
    interactions
        Every significant interaction, as `find_interactions` gives them.
    rules, leading_rules
        The significant rules, on the rows where their answers are known, and the few that lead.
    exceptions, leading_exceptions
        The significant exceptions by the paper's IM and DU, and the few that lead.
    rules_by_group, segments
        The leading rules within each value of `group`; where the mean of a numeric `outcome` differs.
    sample, decisions
        Each value's rows and share; what was done in reading and preparing, and why.
    table, design, options
        The prepared table, how its rows were sampled, and what was asked.
    """

    def __init__(self, reading: Reading, options: Options, name: str | None = None) -> None:
        self.reading, self.options, self.name = reading, options, name

    def refine(self, **changes: Any) -> "Analysis":
        """The analysis with some options changed. What they do not affect is kept; the rest waits to be asked for."""
        options = replace(self.options, **changes)
        changed = {name for name in changes if getattr(options, name) != getattr(self.options, name)}
        if changed & options.section(READING).keys():
            raise TypeError("Options for reading cannot be refined. Call stulong.analyse again.")
        refined = Analysis(self.reading, options, self.name)
        kept = (name for name, free in _FREE_OF.items() if changed <= free and name in vars(self))
        vars(refined).update({name: vars(self)[name] for name in kept})
        return refined

    # The table

    @cached_property
    def question(self) -> Question:
        return Question.of(self.reading, self.options)

    @property
    def table(self) -> pd.DataFrame:
        return self.question.table

    @property
    def design(self) -> Design:
        return self.question.design

    @property
    def decisions(self) -> pd.DataFrame:
        return self.question.decisions

    @property
    def _items(self) -> Items:
        return self.question.items

    @property
    def _correction(self) -> Correction:
        return Correction(self.options.alpha)

    @cached_property
    def _roles(self) -> Roles:
        asked, o = self.question, self.options
        return roles_of(
            self._items, asked.outcome(o.outcome), asked.attributes(o.exposures), asked.attributes(o.subgroups)
        )

    def _in_role(self, role: int) -> list[str]:
        """The attributes that may be the antecedent (0), the consequent (1) or the probe (2)."""
        return list(compress(self._items.attributes, self._roles.allowed[role]))

    @cached_property
    def sample(self) -> pd.DataFrame:
        """Each value's rows, its share of the known rows (weighted, if they are), and its attribute's missing rows."""
        return sample_of(self.question.plain)

    # Rules

    @cached_property
    def _mined(self) -> Rules:
        items, roles, o = self._items, self._roles, self.options
        shape = shape_of(items, self._in_role(0), self._in_role(1))
        if roles.value is not None:
            shape = replace(shape, right=shape.right & (np.arange(len(shape.right)) == roles.value))
        least = LEAST_PEOPLE if self.design.weight is None else 0
        wanted = Wanted(o.min_support, o.max_len, o.max_support, o.min_confidence, o.min_lift, True, least)
        return tested_rules(items, wanted, shape, self._correction)

    def _tidy(self, findings: pd.DataFrame, kind: str, is_short: bool) -> pd.DataFrame:
        """Without what describes too few people or, unless asked for, says nothing new."""
        findings = without_few(self._items, findings, kind)
        if self.options.keep_redundant:
            return findings
        findings = findings if is_short else prune(findings, MIN_GAIN)
        a, b = attributes_in(self._items, findings, RULE).T
        hint = hints(self._items)
        return one_direction(findings, prefer=hint[b] > hint[a])

    def _readable(self, rules: pd.DataFrame) -> pd.DataFrame:
        """Rules that could lead: none between options of one question. Of two that tie, that about a yes is first."""
        items, origins = self._items, self.question.origins
        a, b = (items.numbers(part)[:, -1] for part in parts_of(rules, RULE))
        origin = pd.factorize(np.array([origins[name] for name in items.attributes], object))[0][items.attribute]
        yes = np.array(list(map(is_yes, items.names)), int)
        order = np.argsort(-2 * yes[b] - yes[a], kind="stable")
        return rules.iloc[order[(origin[a] != origin[b])[order]]].assign(log10_p=rules["log10_p"].round(6))

    @cached_property
    def _rules(self) -> tuple[pd.DataFrame, pd.Index]:
        """The rules, and the index of those that lead."""
        found = self._mined.frame(significant_only=not self.options.keep_all)
        rules = self._tidy(found, "known lift", self.options.max_len == 2).reset_index(drop=True)
        leading = highlights(self._items, self._readable(rules), MOST_RULES)
        mirrored = rules["log10_p"].round(6).isin(leading["log10_p"].round(6))  # "not A ⇒ not B" says the same
        rules = self._checked(rules, leading.index.union(rules.index[mirrored][: 4 * MOST_RULES]))
        return rules, rules.loc[leading.index].sort_values("explained_by", key=pd.notna, kind="stable").index

    @property
    def rules(self) -> pd.DataFrame:
        return self._rules[0]

    @property
    def leading_rules(self) -> pd.DataFrame:
        return self._rules[0].loc[self._rules[1]]

    @cached_property
    def rules_by_group(self) -> pd.DataFrame | None:
        if self.options.group is None:
            return None
        items, (group, *options) = self.question.plain, self.question.attributes(self.options.group) or []
        if options:
            raise InputError(f"People can give several answers to {self.options.group!r}. Group by another column.")
        own = frozenset(items.columns[items.attributes.index(group)].items)
        others = [own.isdisjoint(a | b) for a, b in zip(*parts_of(self.rules, RULE), strict=True)]
        return self.by_group(highlights(items, self._readable(self.rules.loc[others]), 6), group)

    def by_group(self, rules: pd.DataFrame, by: str) -> pd.DataFrame:
        """Rules, or the rules of other findings, within each value of an attribute that has enough people."""
        items = self.question.plain
        compared = compare_groups(items, rules[list(RULE)].assign(test="known lift"), by, alpha=self.options.alpha)
        named = compared.assign(probe=[frozenset([f"{by}={group}"]) for group in compared["group"]])
        return without_few(items, named, "rule in a group", EXCEPTION).drop(columns="probe").reset_index(drop=True)

    @cached_property
    def segments(self) -> pd.DataFrame | None:
        asked, o, name = self.question, self.options, self.options.outcome
        if name is None or (bins := asked.bins(name)) is None or asked.raw[name].dtype.kind not in "iuf":
            return None
        on_scale = asked.table[name].cat.codes.between(0, len(bins.cuts))  # a code such as 999 is no value
        found = find_quantitative_rules(
            asked.table.assign(**{name: asked.raw[name].where(on_scale)}),
            name,
            min_support=o.min_support,
            max_len=o.max_len and o.max_len - 1,
            attributes=self._in_role(0),
            design=self.design,
            alpha=o.alpha,
        )
        return without_few(asked.plain, found[found["significant"]], "mean")

    # Exceptions, as the paper defines them

    def exceptions_to(self, rules: pd.DataFrame | Pairs, keep_all: bool = True) -> pd.DataFrame:
        """The exceptions to some rules alone. `q` then allows for those rules only."""
        items, o = self._items.unadjusted, self.options
        if isinstance(rules, pd.DataFrame):
            parts = parts_of(rules, RULE)
            items = items.with_named(names_in(*parts))
            rules = Pairs.given(items, *numbered(items, parts))
        probes = probes_of(items, self._in_role(2), items.least(o.min_support), o.max_probe_len, o.max_support)
        found = exceptions_to(
            items, rules, probes, Criterion("du", 1, o.min_im, o.min_du), self._correction, not keep_all
        )
        return without_few(items, found, "du")

    @cached_property
    def exceptions(self) -> pd.DataFrame:
        o, rules = self.options, self._mined.pairs
        found = self.exceptions_to(
            rules if o.max_len == 2 or o.keep_redundant else prune(self._mined.frame(), MIN_GAIN), o.keep_all
        )
        return by_evidence(self._tidy(found, "du", o.max_len == 2 and o.max_probe_len == 1)).reset_index(drop=True)

    @cached_property
    def leading_exceptions(self) -> pd.DataFrame:
        return highlights(self._items, self.exceptions, MOST_HEADLINES)

    # Interactions

    @cached_property
    def _interactions(self) -> tuple[pd.DataFrame, pd.Index]:
        """The interactions, and the index of the headlines. One that is explained away leads only if alone."""
        items = self._items
        found = without_few(items, interactions_in(items, self._roles, self._correction), "interaction")
        found = found.reset_index(drop=True)
        found["by_construction"] |= by_arithmetic(items, self.question.analysed, found)
        ranked = contenders(found, self.options.alpha)
        conditions = (a | b | z for a, b, z in ranked[list(EXCEPTION)].to_numpy())
        ranked = ranked.loc[list(map(self.question.remainders.isdisjoint, conditions))]
        chosen = distinct_among(items, ranked, MOST_CHECKED).index.union(ranked.index[:MOST_CHECKED])
        chosen = chosen[~of_one_grouping(items, self.question.analysed, found.loc[chosen])]
        found = self._checked(found, chosen)
        ranked = found.loc[ranked.index[ranked.index.isin(chosen)]]
        standing = distinct_among(items, ranked[ranked["explained_by"].isna()], MOST_HEADLINES)
        return found, (standing if len(standing) else distinct_among(items, ranked, 1)).index

    @property
    def interactions(self) -> pd.DataFrame:
        return self._interactions[0]

    @property
    def headlines(self) -> pd.DataFrame:
        return self._interactions[0].loc[self._interactions[1]]

    def check(self, findings: pd.DataFrame) -> pd.DataFrame:
        """Rules or interactions with `explained_by`: the attribute, if any, that removes or reverses each."""
        test = tests_of(findings)[0] if len(findings) else "lift"
        items = self._items.with_named(names_in(*parts_of(findings, EXCEPTION if "probe" in findings else RULE)))
        found = explained_by(cells_of(items, findings, test), self.question.levels).set_axis(findings.index)
        return findings.assign(**found, checked=True)

    def _checked(self, findings: pd.DataFrame, rows: pd.Index) -> pd.DataFrame:
        added = self.check(findings.loc[rows])[["explained_by", "crude_estimate", "stratified_estimate"]]
        return findings.assign(**added.reindex(findings.index), checked=findings.index.isin(rows))

    # Chosen findings

    def matching(self, findings: pd.DataFrame, words: str) -> pd.DataFrame:
        """The findings whose conditions, or their labels, hold each word. Case, accents and dashes do not matter."""
        return matching(findings, words, self.reading.labels)

    def rules_of(self, findings: pd.DataFrame) -> pd.DataFrame:
        """The rules of any findings, on all their known rows. `q` then allows for those rules only."""
        fixed = [frozenset(self._items.strata.names)] * len(findings)
        rules = findings[list(RULE)].assign(test="known lift", adjusted_for=fixed)
        return without_few(self._items, score_rules(self._items, rules, alpha=self.options.alpha), "known lift")

    def interactions_of(self, rule: pd.DataFrame) -> pd.DataFrame:
        """One rule's two attributes with every other, significant or not. `q` then allows for those sets only."""
        parts = parts_of(rule.head(1), RULE)
        items = self._items.with_named(names_in(*parts))
        a, b = (np.isin(np.arange(len(items.columns)), items.attribute[items.numbers(part)]) for part in parts)
        roles = replace(self._roles, allowed=np.array([a, b, self._roles.allowed[2] & ~a & ~b]))
        found = interactions_in(self._items, roles, self._correction, keep_all=True)
        return without_few(self._items, found, "interaction").reset_index(drop=True)

    # The whole

    @property
    def tested(self) -> pd.DataFrame:
        """For each search, the candidates that it examined, that passed its thresholds, and that are significant."""
        pairs = self._mined.pairs
        passed = int((pairs.forward | pairs.backward).sum()), self.exceptions.attrs["passed"], len(self.interactions)
        frames = {"rules": self.rules, "exceptions": self.exceptions, "interactions": self.interactions}
        rows = [
            (frame.attrs["candidates"], count, frame["significant"].sum())
            for frame, count in zip(frames.values(), passed, strict=True)
        ]
        return pd.DataFrame(rows, list(frames), ["examined", "passed", "significant"])

    def save(self, folder: str | Path) -> Path:
        """Write the report of `stulong mine`, all or nothing, keeping any edited file. Returns its page's path."""
        from stulong.report.files import save

        return save(self, Path(folder).expanduser())

    def _repr_html_(self) -> str:
        from stulong.report.page import summary

        return summary(self)

    def __repr__(self) -> str:
        from stulong.report.provenance import bundled_source

        sizes = ", ".join(f"{count:,} {name}" for name, count in self.tested["significant"].items())
        lines = [f"{headline(row)} {explain(row)}" for _, row in self.headlines.iterrows()]
        source = [f"Source: {found[0]}."] if (found := bundled_source(self.reading.table)) else []
        return "\n".join([*source, f"Significant: {sizes}.", *(lines or ["No rule clearly changes in a subgroup."])])


def started(table_or_path: pd.DataFrame | str | Path, options: Options) -> Analysis:
    """An analysis whose results are found when they are first asked for."""
    name = Path(table_or_path).name if isinstance(table_or_path, str | Path) else None
    return Analysis(read(table_or_path, options), options, name)


@taking_options(Options)
def analyse(table_or_path: pd.DataFrame | str | Path, options: Options) -> Analysis:
    """The whole method on a table: read it, prepare it, and find its rules, exceptions and interactions.

    The options are the flags of `stulong mine`. The result shows its summary in Jupyter, and `.save(folder)` writes its
    report.

    Parameters
    ----------
    table_or_path
        A DataFrame, or a file in any format that `read_table` takes.
    {options}

    Examples
    --------
    >>> import stulong
    >>> analysis = stulong.analyse(stulong.load_nhefs(), outcome="DiedBy1992=yes")
    >>> set(analysis.rules["consequents"])
    {frozenset({'DiedBy1992=yes'})}
    """
    analysis = started(table_or_path, options)
    for result in ("interactions", "rules", "exceptions", "rules_by_group", "segments"):
        getattr(analysis, result)
    return analysis
