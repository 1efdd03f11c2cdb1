"""The rows that an analysis takes, and how they were sampled."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from stulong.core.items import MOST_CODES
from stulong.design import Design, Sample
from stulong.errors import InputError, check_choice, option
from stulong.options import Options, as_list
from stulong.preparing.hints import SURE
from stulong.preparing.roles import Columns, Key, as_weights, check_complete, cluster_among, survey_roles
from stulong.preparing.where import by_name, rows_where
from stulong.reading.table import Reading
from stulong.thresholds import LEAST_PEOPLE, LEAST_REPEATS

CHOSEN = "(chosen by where)"  # the column that marks a design's subpopulation
PERSON = "(person)"  # whose row it is, where no one column that is free says so
Decision = tuple[str, str, str]  # a column, what was done with it, and why


class Rows(NamedTuple):
    table: pd.DataFrame
    design: Design
    decisions: list[Decision]
    spare: dict[str, str]  # the columns that belong to a design and are not used, and what each is


def _said(table: pd.DataFrame, options: Options) -> dict[str, str | None]:
    """The roles that the user gave a column, or None."""
    said: dict[str, str | None] = {}
    for role in ("count", "weight", "strata", "cluster"):
        if (name := getattr(options, role)) is not None:
            said[role] = None if str(name).lower() == "none" else str(name)
            if said[role]:
                check_choice(f"{role} column", said[role], table.columns)
    return said


def _asked_about(table: pd.DataFrame, options: Options) -> set[str]:
    """The columns that the question names, or that the user prepares. No role is guessed for them."""
    parts = ("outcome", "exposures", "time", "adjust", "subgroups", "group")
    texts = [text for part in parts for text in as_list(getattr(options, part, None))]
    choices = options.set
    settings = [f"{name}={how}" for name, how in choices.items()] if isinstance(choices, Mapping) else as_list(choices)
    texts += [text for text in settings if not text.endswith("=drop")]
    texts += [name.strip() for text in texts if text not in table and "=" not in text for name in text.split(",")]
    return {name for name in table.columns for text in texts if text == name or text.startswith(f"{name}=")}


def _codes(table: pd.DataFrame, key: Key) -> np.ndarray:
    """Each row's person or group as a number. A row with no value is one of its own."""
    codes = Design(cluster=key.name).clusters(table)[1]
    return codes if key.within is None else pd.factorize(codes + len(table) * pd.factorize(table[key.within])[0])[0]


def _repeats(codes: np.ndarray) -> float:
    """How many rows share a row's key, on average."""
    return float(np.bincount(codes)[codes].mean())


def _is_repeated(columns: Columns, key: Key, codes: np.ndarray) -> bool:
    """Whether a key repeats enough for the tests to allow for it. Two people may share a name, but most do not."""
    if key.is_person and (not columns.hints[key.name]["person"] or "name" in key.name.lower()):
        return bool(np.median(np.unique(codes, return_counts=True)[1]) > 1)
    return _repeats(codes) >= LEAST_REPEATS


def _person(columns: Columns, keys: list[Key]) -> Key | None:
    """The key that the floor of five counts. Beside a patient's number, a column of names may be the doctors'."""
    people = [key for key in keys if key.strength == SURE and key.is_person]
    named = [key for key in people if columns.hints[key.name]["person"] == SURE]
    people = [key for key in people if columns.hints[key.name]["person"] or not named]
    repeated = (key for key in people if _repeats(_codes(columns.table, key)) > 1)
    return next(repeated, next(iter(named), None))


def _weighted(table: pd.DataFrame, weight: str) -> tuple[pd.DataFrame, list[Decision]]:
    """The rows that have a weight, and how many of those that were chosen have none."""
    table = table.assign(**{weight: as_weights(table[weight])})
    is_sampled = np.asarray(Design(weight=weight).weights(table)) > 0
    if not table[CHOSEN][is_sampled].any():
        raise InputError(f"No row is left to analyse, as {weight!r} is blank or 0 in all. Check the weights.")
    lost = table[CHOSEN][~is_sampled].sum()
    detail = f"{lost:,} {'row is' if lost == 1 else 'rows are'} left out, as {weight} is blank or 0 there"
    return table if is_sampled.all() else table[is_sampled], [(weight, "rows left out", detail)] if lost else []


def _unused(columns: Columns, keys: list[Key], repeated: list[Key], goes_without: bool) -> dict[str, str]:
    """The keys that are not to be mined, and why. Going without a cluster gives back those that are in doubt."""
    unused = {
        key.name: "an identifier" for key in keys if key.strength == SURE and (key.is_person or key not in repeated)
    }
    doubtful = [key.name for key in keys if key.is_person and key.strength < SURE and not goes_without]
    return unused | {name: "it may hold people's names" for name in doubtful if columns.tallies[name].is_text}


def _person_role(table: pd.DataFrame, person: Key, cluster: str | None, taken: set[str]) -> dict[str, str]:
    """The column for the floor to count, unless the cluster or the rows themselves are the people."""
    people, rows = table[PERSON][table[CHOSEN]].nunique(), table[CHOSEN].sum()
    if people < min(LEAST_PEOPLE, rows):
        raise InputError(
            f"By {person.name!r}, the rows belong to fewer than {LEAST_PEOPLE} people, and a report would describe "
            "them. Keep more people, or remove the column from the table if it does not identify people."
        )
    if person.name == cluster or (cluster is None and people == rows):
        return {}
    return {"person": PERSON if person.within or person.name in taken else person.name}


def _bound(table: pd.DataFrame, design: Design, guessed: Mapping[str, str]) -> tuple[pd.DataFrame, Design, Sample]:
    """The chosen rows, marked as a subpopulation if the others define the design."""
    if not design.is_survey and not table[CHOSEN].all():
        table = table[table[CHOSEN]]
    marked = replace(design, subpopulation=CHOSEN)
    try:
        sample = Sample.of(table, design, marked.analysed(table))
    except InputError as error:
        ways = [f" To go without, add {option(role, 'none')}." for role in guessed if repr(guessed[role]) in str(error)]
        raise InputError("".join([str(error), *ways])) from None
    design = design if table[CHOSEN].all() else marked
    return table.drop(columns={CHOSEN, PERSON} - {*design.columns}, errors="ignore"), design, sample


def _detail(role: str, name: str, sample: Sample) -> str:
    """A role in words, for the report's first screen."""
    design = sample.design
    if role == "count":
        return f"each row stands for as many records as {name} says"
    if role == "weight":
        return f"shares are weighted by {name}" + ("" if design.cluster else ", and rows are taken as independent")
    if role == "strata":
        return f"the sample was drawn within strata of {name}"
    if role == "person":
        people = len(np.unique(np.asarray(sample.persons)))
        return f"by {name}, the {sample.rows:,} rows belong to {people:,} people, who are counted for privacy"
    units = "sampling units" if design.weight or design.strata else "people or groups"
    clusters, _ = sample.units(slice(None))
    return f"by {name}, the {sample.rows:,} rows belong to {clusters:,} {units}, and the tests allow for that"


def rows_of(reading: Reading, options: Options) -> Rows:
    """The rows to analyse, with their design."""
    table, said = reading.table, _said(reading.table, options)
    taken = _asked_about(table, options) | {name for name in said.values() if name}
    columns = Columns(table, reading.labels)
    guessed, spare = survey_roles(columns, said, taken)
    roles = {role: name for role, name in said.items() if name} | guessed
    keys = [] if "count" in guessed else columns.keys(taken | {*guessed.values(), *spare})
    person = _person(columns, keys)

    persons = _codes(table, person) if person else Design(cluster=roles.get("cluster")).persons(table)
    labels = {name: reading.labels.get(name, name) for name in table.columns}
    conditions = [by_name(condition, labels) for condition in as_list(options.where)]
    added = pd.DataFrame({CHOSEN: rows_where(table, conditions, persons), PERSON: persons}, table.index)
    table = pd.concat([table, added], axis=1).__finalize__(table)
    decisions = [("", "rows chosen", f"those with {' and '.join(where)}")] if (where := as_list(options.where)) else []
    if weight := roles.get("weight"):
        table, left_out = _weighted(table, weight)
        decisions += left_out
        if table[weight][table[CHOSEN]].nunique() == 1:
            spare[roles.pop("weight")] = "a weight that is the same for every row"
    chosen = table[CHOSEN].to_numpy()

    # A group of which `where` leaves only a few is an attribute.
    free = [key for key in keys if key.name not in taken and key.name not in guessed.values()]
    free = [key for key in free if key.is_person or table[key.name][chosen].nunique() > MOST_CODES]
    repeated = [key for key in free if _is_repeated(columns, key, _codes(table, key)[chosen])]
    check_complete(columns, said, guessed, repeated)
    goes_without = said.get("cluster", "") is None
    spare |= _unused(columns, free, repeated, goes_without)
    if goes_without:  # as plain numbers, a group's codes would be set aside
        groups = [key.name for key in repeated if not key.is_person and columns.hints[key.name]["group"]]
        table = table.astype(dict.fromkeys(groups, "category"))
    elif not roles.keys() & {"cluster", "count"} and (key := cluster_among(repeated)):
        roles["cluster"] = guessed["cluster"] = key.name
        table = table.assign(**{key.name: _codes(table, key)}) if key.within else table
    if person:
        roles |= _person_role(table, person, roles.get("cluster"), taken)

    table, design, sample = _bound(table, Design(**roles), guessed)
    for role, name in roles.items():
        detail = _detail(role, person.name if person and role == "person" else name, sample)
        undo = f"; if that is wrong, add {option(role, 'none')}" if role in guessed else ""
        decisions.append((name, role, detail + undo))
    return Rows(table, design, decisions, spare)
