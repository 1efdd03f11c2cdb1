"""Which columns say how the rows were sampled, and which rows belong together, where the user has not said.

One rule decides. Act where a hint and the content agree, or the content leaves no doubt, and the design is complete.
Ask where there is some evidence and the answer would change the results. Otherwise the column is ordinary.
"""

import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
from scipy import special

from stulong.columns import categories, numbers_in_text
from stulong.core.items import MOST_CODES
from stulong.errors import DoubtError, InputError, listed
from stulong.preparing.hints import IN_SURVEY, MAYBE, NONE, SURE, Hints, Strength, hints_of, words
from stulong.preparing.identifiers import (
    are_school_subjects,
    are_whole,
    could_be_keys,
    is_scale,
    names_people,
    people_named,
)
from stulong.preparing.tally import Tally
from stulong.thresholds import (
    ALIKE_P,
    BALANCED_SHARE,
    BODY_SPREAD,
    EVIDENCE_PAIRS,
    EVIDENCE_ROWS,
    FEW_WEIGHTS,
    HEAVIEST_BODY,
    LEAST_DESIGN_EFFECT,
    LEAST_KEYS,
    LEAST_PEOPLE,
    PANEL_SHARE,
    RESCALED_GAP,
    SURE_SIGNS,
    TRAIT_GAP,
)

# The signs that it takes to act with no name: a panel, equal groups, runs, numbering, a personal trait, two traits.
MEANINGS = {
    "count": "how many records a row stands for",
    "weight": "a sampling weight",
    "strata": "the sampling stratum",
    "cluster": "rows that are not independent",
    "subpopulation": "the rows to analyse",
    "person": "whose row it is",
}
Said = Mapping[str, str | None]  # the column for each role that is settled, or None to go without


@dataclass(frozen=True)
class Key:
    """A column whose repeated values are surely, or maybe, people or groups."""

    name: str
    strength: Strength
    is_person: bool
    within: str | None = None  # the column in each of whose values its numbers start again


def _pair_codes(one: Tally, other: Tally) -> np.ndarray:
    return one.codes.astype(np.int64) * (len(other.values) + 1) + other.codes


def _repeated_share(tally: Tally) -> float:
    return float(tally.records[tally.records > 1].sum() / len(tally.codes))


def _are_dates(values: pd.Index) -> bool:
    """Whether sorted values are years, or texts that start with one."""
    return all(re.match(r"(?:1[6-9]|20)\d\d(?:$|[-/.])", str(value)) for value in values[[0, -1]])


class Columns:
    """A table's columns on some rows in random order, with their hints. Nothing depends on a column's position."""

    def __init__(self, table: pd.DataFrame, labels: Mapping[str, str]) -> None:
        self.table, self.labels = table, labels
        some = table.take(np.random.default_rng(0).permutation(len(table))[:EVIDENCE_ROWS])
        self.tallies: dict[str, Tally] = {}
        for name in sorted(table.columns):
            with suppress(InputError):  # a column of lists is refused later, unless it is excluded
                self.tallies[name] = Tally.of(some[name])
        self.hints: dict[str, Hints] = {name: hints_of(name, labels.get(name, "")) for name in self.tallies}
        self._layouts: dict[str, tuple[bool, bool]] = {}

    def hinting(self, kind: str, least: Strength = MAYBE) -> list[str]:
        return [name for name, hints in self.hints.items() if hints[kind] >= least]

    @cached_property
    def _ranks(self) -> np.ndarray:
        """By row and column, the place of each value among its column's, or NaN."""
        ranks = np.column_stack([tally.codes.astype(np.float32) for tally in self.tallies.values()])
        ranks[ranks < 0] = np.nan
        return ranks

    def _gaps(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each column, over pairs of rows: the mean gap, the pairs that differ, and those that are known."""
        step = 1 + len(first) // EVIDENCE_PAIRS
        gaps = np.abs(self._ranks[first[::step]] - self._ranks[second[::step]])
        known = np.count_nonzero(gaps >= 0, axis=0)
        return np.fmax(gaps, 0).sum(axis=0) / known.clip(1), np.count_nonzero(gaps > 0, axis=0), known

    @cached_property
    def _chance_gap(self) -> np.ndarray:
        rows = np.arange(len(self._ranks))
        return self._gaps(rows[1:], rows[:-1])[0]

    def traits(self, key: Tally) -> list[str]:
        """The columns that hardly differ between rows with the same value, and do between neighbouring values.

        A measurement has none: what goes with it is as alike at the next value as at the same one.
        """
        rows = np.argsort(key.codes, kind="stable")
        rows = rows[key.codes[rows] >= 0]
        codes = key.codes[rows]
        is_early = np.arange(len(rows)) - np.searchsorted(codes, codes) < 10  # no one value outweighs the others
        same = (np.diff(codes) == 0) & is_early[1:]
        neighbours = (np.diff(codes) != 0) & (key.records[codes[1:]] > 1)
        within, _, pairs = self._gaps(rows[1:][same], rows[:-1][same])
        between, changes, steps = self._gaps(rows[1:][neighbours], rows[:-1][neighbours])
        is_trait = (within < TRAIT_GAP * between) & (between > self._chance_gap / 4)
        is_clear = (changes >= LEAST_PEOPLE) & (pairs * changes >= 20 * steps)
        others = (self.tallies[name] for name in np.array(list(self.tallies), object)[is_trait & is_clear])
        return [other.name for other in others if other is not key and not self._is_alias(other, key)]

    @staticmethod
    def _is_alias(other: Tally, key: Tally) -> bool:
        return len(other.values) == len(key.values) and could_be_keys(other.values)

    def are_alike(self, key: Tally) -> bool:
        """Whether rows that share a value are alike in another column, by an analysis of variance."""
        for other in self.tallies.values():
            known = (key.codes >= 0) & (other.codes >= 0)
            is_counter = len(other.values) == len(other.codes) and could_be_keys(other.values)
            if self._is_alias(other, key) or is_counter or not known.any():
                continue
            values = other.codes[known] - other.codes[known].mean()
            sizes, sums = np.bincount(key.codes[known]), np.bincount(key.codes[known], values)
            between = (sums**2 / sizes.clip(1)).sum()
            df = np.count_nonzero(sizes) - 1, len(values) - np.count_nonzero(sizes)
            if df[0] > 0 and df[1] >= LEAST_KEYS:
                f = between / df[0] / max(((values**2).sum() - between) / df[1], 1e-9)
                if f > LEAST_DESIGN_EFFECT and special.fdtrc(*df, f) < ALIKE_P / len(self.tallies):
                    return True
        return False

    def _is_once_in(self, key: Tally, other: Tally) -> bool:
        """Whether no value comes twice with the same value of a column that repeats."""
        return 1.3 * len(other.values) < len(key.codes) == len(pd.unique(_pair_codes(key, other)))

    def _is_panel(self, key: Tally) -> bool:
        occasions = (self.tallies[name] for name in self.hinting("occasion"))
        return _repeated_share(key) > PANEL_SHARE and any(self._is_once_in(key, other) for other in occasions)

    def _layout(self, key: Tally) -> tuple[bool, bool]:
        """Whether most values have the same number of rows, and whether the rows of each stand together."""
        if key.name not in self._layouts:
            codes = pd.factorize(self.table[key.name])[0]
            sizes = np.bincount(known := codes[codes >= 0])
            is_balanced = np.bincount(sizes)[2:].max(initial=0) >= BALANCED_SHARE * len(sizes)
            self._layouts[key.name] = bool(is_balanced), bool(np.count_nonzero(np.diff(known)) < len(sizes))
        return self._layouts[key.name]

    def _restarts_in(self, key: Tally) -> str | None:
        """The column, such as a country, in each of whose values the same numbers stand for other people."""

        def varying(codes: np.ndarray) -> bool:
            fixed = (self.tallies[name] for name in self.hinting("trait", SURE))
            kinds = (pd.Series(np.where(trait.codes < 0, np.nan, trait.codes)).groupby(codes) for trait in fixed)
            return any(((kind.nunique() > 1).sum() > (kind.count() > 1).sum() / 5) for kind in kinds)

        is_mixed = varying(key.codes)
        places = [name for name, hints in self.hints.items() if hints["group"] or is_mixed]
        for name in sorted(places, key=lambda name: (not self.hints[name]["group"], len(self.tallies[name].values))):
            other, hints = self.tallies[name], self.hints[name]
            if other is key or hints["occasion"] or hints["trait"] or not could_be_keys(other.values):
                continue
            if self._is_once_in(key, other):
                is_line_number = (np.diff(key.records) <= 0).all() and len(key.values) < len(other.values)
                if hints["group"] and (is_mixed or (is_line_number and not self._layout(key)[0])):
                    return name
                return name if (is_mixed or hints["group"] == MAYBE) and not self.are_alike(key) else None
            if is_mixed and hints["group"] and not varying(_pair_codes(key, other)):
                return name
        return None

    def _may_restart(self, key: Tally) -> bool:
        """Whether numbers run through each value of another column in turn, and nothing shows them to be people.

        A trial that numbers each arm from 1 looks so, and so does a crossover.
        """
        if not key.is_numeric or self._layout(key)[1] or self._is_panel(key):
            return False
        few = (other for other in self.tallies.values() if 1 < len(other.values) <= key.records.max())
        return any(self._is_once_in(key, other) and self._layout(other)[1] for other in few) and not self.traits(key)

    def _person(self, key: Tally) -> Strength:
        """Whether a column's name and content show people."""
        hints, size = self.hints[key.name], len(key.values)
        if hints["person"] == SURE:
            return SURE
        named = people_named(hints, key.values)
        if not hints["person"]:  # the names of a few doctors, or of teams, do not say whose a row is
            return NONE if hints["group"] or size < LEAST_PEOPLE else named
        if named == SURE:
            return SURE
        names_things = words(key.name) in {"name", "names"} and (size < LEAST_KEYS or np.median(key.records) == 1)
        if hints["measure"] or names_things or are_school_subjects(key) or size < LEAST_PEOPLE:
            return NONE
        is_numbered = hints["group"] == SURE or (size > MOST_CODES and not is_scale(key))
        return SURE if is_numbered or any(self._layout(key)) or self._is_panel(key) or self.traits(key) else NONE

    def _group(self, key: Tally) -> Strength:
        """Whether a column shows groups of rows that are not independent."""
        hints = self.hints[key.name]
        is_named = hints["group"] or hints["cluster"] >= MAYBE
        if len(key.values) < (MOST_CODES + 1 if is_named else LEAST_KEYS):
            return NONE
        is_id = hints["group"] == SURE or (hints["cluster"] == SURE and not is_scale(key))
        if is_id and any(map(str.isdigit, str(key.values[-1]))):
            return SURE if self.are_alike(key) else NONE
        least_repeated = 0.05 if is_named else 0.5 * len(key.codes) / len(self.table)
        if hints["occasion"] or hints["measure"] or _are_dates(key.values) or _repeated_share(key) < least_repeated:
            return NONE
        traits = self.traits(key)
        if key.is_text:  # a region is a coarser state, and a make a coarser model
            traits = [name for name in traits if self.tallies[name].is_numeric or self.hints[name]["trait"]]
        layout = self._is_panel(key) + sum(self._layout(key))
        if not layout and (hints["code"] or (is_scale(key) and not (is_named and traits))):
            return NONE
        if is_named and (key.is_numeric or self._is_panel(key) or (layout and traits)):
            return SURE if traits or self.are_alike(key) else NONE
        is_numbered = bool(hints["numbered"]) or (key.is_numeric and self._layout(key)[1] and not is_scale(key))
        signs = layout + is_numbered + self._are_personal(traits) + min(len(traits), 2)
        if not traits and (signs < SURE_SIGNS - 1 or not self.are_alike(key)):
            return NONE
        return SURE if signs >= SURE_SIGNS and not is_scale(key) else MAYBE

    def _are_personal(self, traits: list[str]) -> bool:
        return any(self.hints[name]["trait"] for name in traits)

    def keys(self, taken: Collection[str]) -> list[Key]:
        """Every key, the likeliest first. A column that is `taken` can only be a person."""
        found = []
        for name, key in self.tallies.items():
            hints = self.hints[name]
            if len(key.values) < 2 or not could_be_keys(key.values) or SURE in (hints["row"], hints["name"]):
                continue
            if (person := self._person(key)) == SURE:
                within = self._restarts_in(key) if _repeated_share(key) else None
                in_doubt = within is None and name not in taken and self._may_restart(key)
                found.append(Key(name, MAYBE if in_doubt else SURE, True, within))
            elif name not in taken and (strength := self._group(key) or person):
                is_person = person or (not hints["group"] and self._are_personal(self.traits(key)))
                found.append(Key(name, strength, bool(is_person)))

        def likeliest(key: Key) -> tuple[int, ...]:
            hints, tally = self.hints[key.name], self.tallies[key.name]
            is_named, in_runs = hints["group"] > NONE, self._layout(tally)[1]
            return key.strength, key.is_person, hints["person"] > NONE, is_named, in_runs, len(tally.values)

        return sorted(found, key=likeliest, reverse=True)


def _is_cross_table(cells: pd.DataFrame, counts: pd.Series) -> bool:
    """Whether each row is a cell of its own, in a cross-classification that is well filled or was tabulated."""
    columns = {name: categories(column) for name, column in cells.items()}
    codes = pd.DataFrame({name: codes for name, (codes, _) in columns.items()})
    if codes.empty or codes.duplicated().any() or any(names_people(name, columns[name][1]) for name in columns):
        return False
    levels = codes.nunique()
    if len(levels) > 1 and (levels == len(codes)).any():
        return False
    if len(codes) >= math.prod(levels.tolist()) / 2 or counts.name == "Freq":  # as R names it
        return True
    has_measurements = (levels[cells.select_dtypes("number").columns] > MOST_CODES).any()
    is_sorted = counts.is_monotonic_decreasing or (codes.diff().ne(0).sum() <= levels).any()
    is_tabulated = is_sorted and counts[counts > 0].mode().min() == 1
    return not has_measurements and bool(is_tabulated or hints_of(str(counts.name))["count"] == SURE)


def _counts(table: pd.DataFrame, labels: Mapping[str, str]) -> dict[str, Strength]:
    """The columns that surely, or maybe, say how many records each row stands for."""
    hints = {name: hints_of(str(name), labels.get(name, "")) for name in table.columns}
    found = {}
    for name in (name for name in hints if hints[name]["count"]):
        counts = table[name]
        if counts.hasnans or not are_whole(pd.Index(counts)) or counts.min() < 0 or counts.max() < 2:
            continue
        is_row_number = len(counts) > 2 and (counts.diff().iloc[1:] == 1).all()
        cells = table[[other for other in hints if other != name and hints[other]["row"] != SURE]]
        if not is_row_number and _is_cross_table(cells, counts):
            # An experiment's response looks the same, but seldom comes sorted, as a tabulation may.
            is_sorted = len(counts) > MOST_CODES / 2 and counts.is_monotonic_decreasing
            found[name] = SURE if is_sorted else hints[name]["count"]
    return {name: strength for name, strength in found.items() if strength == max(found.values())}


def count_column(table: pd.DataFrame) -> str | None:
    """The column that may say how many records each row stands for, if there is one."""
    return min(_counts(table, {}), default=None)


def as_weights(column: pd.Series) -> pd.Series:
    """A weight with one label among its numbers, such as "Not examined", as numbers that are blank for the label."""
    if column.dtype.kind != "O":
        return column
    codes, values = categories(column)
    numbers = numbers_in_text(values)
    others = values[np.isnan(numbers)]
    if len(others) > 1 or len(values) < 3 or any(map(str.isdigit, "".join(map(str, others)))):
        return column
    return pd.Series(np.append(numbers, np.nan)[codes], column.index, name=column.name)


def _weight(columns: Columns, name: str, in_survey: bool) -> Strength:
    """Whether a column is a sampling weight. It is `in_survey` if others name strata or sampling units."""
    hints = columns.hints[name]
    if not (hints["weight"] or hints["sample weight"] or hints["pweight"]) or hints["replicate"]:
        return NONE
    column = as_weights(columns.table[name])
    if not pd.api.types.is_any_real_numeric_dtype(column) or column.nunique(dropna=False) < 2:
        return NONE
    weights = column.dropna().astype(float)
    has_few = weights.nunique() <= min(FEW_WEIGHTS, len(weights) / 20)
    if hints["weight"] == SURE or hints["pweight"]:
        return MAYBE if hints["pweight"] and has_few else SURE
    is_coded = weights.max() <= MOST_CODES and are_whole(pd.Index(weights)) and not hints["sample weight"]
    if hints["measure"] or is_coded or weights.min() < 0 or not 0 < weights.max() < np.inf:
        return NONE
    mean, spread = weights.mean(), weights.std() / weights.mean()
    if weights.min() < 1 and spread > 0.05 and abs(mean - 1) < RESCALED_GAP:
        return SURE
    has_bodies = mean < HEAVIEST_BODY and bool(columns.hinting("body"))
    is_no_body = mean > HEAVIEST_BODY or spread > (BODY_SPREAD / 2 if has_few else BODY_SPREAD)
    if hints["sample weight"]:
        return SURE if in_survey or is_no_body else MAYBE
    if in_survey:
        return SURE if is_no_body and not has_bodies else MAYBE
    return MAYBE if is_no_body and not has_bodies else NONE


def _units(columns: Columns, role: str, least: Strength, taken: Collection[str]) -> dict[str, Strength]:
    """The columns that number strata or sampling units. Of those that divide the rows alike, one is enough."""
    tallies = [columns.tallies[name] for name in columns.hinting(role, least) if name not in taken]
    tallies = [tally for tally in tallies if len(tally.values) > 1 and could_be_keys(tally.values)]
    best = max((columns.hints[tally.name][role] for tally in tallies), default=NONE)
    partitions = {pd.factorize(t.codes)[0].tobytes(): t.name for t in tallies if columns.hints[t.name][role] == best}
    return dict.fromkeys(partitions.values(), SURE)


def _one_of(role: str, found: Mapping[str, Strength]) -> str | None:
    """The one column that surely has a role, or none, or else the question."""
    if list(found.values()) in ([], [SURE]):
        return next(iter(found), None)
    if len(found) == 1:
        (name,) = found
        question = f"Does {name!r} say {MEANINGS[role]}?" if role == "count" else f"Is {name!r} {MEANINGS[role]}?"
        raise DoubtError(question, {"so": {role: name}, "it is a measurement": {role: "none"}})
    answers = {f"it is {name!r}": {role: name} for name in list(found)[:8]} | {"none is": {role: "none"}}
    raise DoubtError(f"Each of {listed(found)} could be the {role}. Which is it?", answers)


def survey_roles(columns: Columns, said: Said, taken: Collection[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The column of each role that the user left open, and the other parts of a design, with what each is."""
    free = [name for name in columns.hints if name not in taken]
    has_units = bool(said.get("strata") or _units(columns, "strata", SURE, taken) or columns.hinting("replicate"))
    is_sampled = bool(_units(columns, "strata", MAYBE, taken) and _units(columns, "cluster", MAYBE, taken))
    in_survey = has_units or is_sampled or bool(columns.hinting("population") or columns.hinting("survey", SURE))
    weights = {name: strength for name in free if (strength := _weight(columns, name, in_survey))}
    sure = [name for name in weights if weights[name] == SURE]
    if sure:  # beside one that is sure, a plain weight is a body's
        weights = {name: weights[name] for name in weights if name in sure or not columns.hints[name]["weight"]}
    spare = {} if said.get("weight", "") is None else dict.fromkeys(sure, MEANINGS["weight"])
    spare |= dict.fromkeys(columns.hinting("replicate"), "a replicate weight")
    if said.get("count"):
        return {}, spare

    roles = dict(said)
    if "weight" not in said:
        roles["weight"] = _one_of("weight", weights)
    if (weight := roles["weight"]) or in_survey:
        spare |= dict.fromkeys(columns.hinting("population"), "a population size")
        least = IN_SURVEY if weight and columns.hints[weight]["survey"] else MAYBE if weight else SURE
        for role in ("strata", "cluster"):
            units = _units(columns, role, least, taken)
            if role not in said:
                roles[role] = _one_of(role, units)
            if roles[role]:
                spare |= dict.fromkeys(units, MEANINGS[role])
    if not any(roles.values()) and "count" not in said:
        counts = _counts(columns.table, columns.labels)
        roles["count"] = _one_of("count", {name: counts[name] for name in sorted(counts) if name in free})
    return {role: name for role, name in roles.items() if name and role not in said}, spare


def check_complete(columns: Columns, said: Said, found: Mapping[str, str], keys: list[Key]) -> None:
    """Ask for the part of a survey's design that is not found: without it, chance would pass for findings."""
    used = [name for name in chain(said.values(), found.values()) if name]
    signs = [name for name in used if columns.hints[name]["survey"] or name == found.get("strata")]
    if used and not said.get("count"):
        signs += columns.hinting("replicate")
    for role, without in {"weight": "all had the same chance", "cluster": "they were sampled one by one"}.items():
        if signs and role not in said and role not in found:
            offered = [key.name for key in keys if role == "cluster" and key.name not in used][:4]
            raise DoubtError(
                f"{signs[0]!r} belongs to a survey's design, whose {role} column is not found. Name it, or add it "
                "from the survey's files.",
                {f"it is {name!r}": {role: name} for name in offered} | {without: {role: "none"}},
            )


def cluster_among(keys: list[Key]) -> Key | None:
    """The likeliest key if it is sure, or else the question."""
    if not keys or keys[0].strength == SURE:
        return keys[0] if keys else None
    name = keys[0].name
    raise DoubtError(
        f"Do the rows with the same {name!r} belong to one person, or to one group such as a family or a school?",
        {"so": {"cluster": name}, "it is an ordinary column": {"cluster": "none"}},
    )
