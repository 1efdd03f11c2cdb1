"""Which columns say how the rows were sampled, where the user has not said.

One rule decides. Act where a hint and the content agree, or the content leaves no doubt, and the design is complete.
Ask where there is some evidence and the answer would change the results. Otherwise the column is ordinary.
"""

import math
from collections.abc import Collection, Mapping
from itertools import chain

import numpy as np
import pandas as pd

from stulong.columns import categories, numbers_in_text
from stulong.core.items import MOST_CODES
from stulong.errors import DoubtError, listed
from stulong.preparing.hints import IN_SURVEY, MAYBE, NONE, SURE, Strength, hints_of
from stulong.preparing.identifiers import are_whole, could_be_keys, names_people
from stulong.preparing.repeats import Columns, Key

BODY_SPREAD = 0.45  # body weights seldom have a larger coefficient of variation, and sampling weights often do
FEW_WEIGHTS = 40  # weights with no more values than this are those of strata or countries
HEAVIEST_BODY = 10_000  # a mean that no body has, even in grams at birth
MEANINGS = {
    "count": "how many records a row stands for",
    "weight": "a sampling weight",
    "strata": "the sampling stratum",
    "cluster": "rows that are not independent",
    "subpopulation": "the rows to analyse",
    "person": "whose row it is",
}
Said = Mapping[str, str | None]  # the column for each role that is settled, or None to go without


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
    if weights.min() < 1 and spread > 0.05 and abs(mean - 1) < 0.005:  # rescaled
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
