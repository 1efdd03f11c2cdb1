"""Columns that say what another says, so that the rules between them would be true by construction."""

import hashlib
import re
from collections.abc import Collection, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from stulong.preparing.identifiers import names_people
from stulong.preparing.steps import SET_ASIDE, Categories, Step
from stulong.preparing.tally import Tally
from stulong.thresholds import SAME_INTERVAL, TWIN_ROWS

Tallies = Mapping[str, Tally]


def _fingerprint(tally: Tally) -> bytes:
    """The same for columns whose values match one to one."""
    codes = np.where(tally.codes < 0, -1, pd.factorize(tally.codes)[0])  # numbered as they first appear
    return hashlib.sha256(codes.astype(np.min_scalar_type(-len(tally.values) - 2)).data).digest()


def twins(tallies: Tallies, steps: Mapping[str, Step], protected: Collection[str]) -> dict[str, Step]:
    """Columns whose values match another's one to one. What stays is protected, or has words, or comes first."""
    first: dict[bytes, str] = {}
    found = {}
    for name in sorted(tallies, key=lambda name: (name not in protected, tallies[name].is_numeric)):
        tally = tallies[name]
        if steps[name].action != SET_ASIDE and len(tally.values) <= tally.sample.records / TWIN_ROWS:
            twin = first.setdefault(_fingerprint(tally), name)
            if twin != name and name not in protected:
                found[name] = Step(SET_ASIDE, f"restates {twin}")
    return found


def aliases(tallies: Tallies, steps: Mapping[str, Step]) -> dict[str, Step]:
    """Columns of categories that match a person's identifier one to one, as a name or a code does."""
    found = {}
    for person in (tally for tally in tallies.values() if names_people(tally.name, tally.values)):
        for name, tally in tallies.items():
            if isinstance(steps[name], Categories) and len(person.values) / 2 < len(tally.values) > 4:
                known = (person.codes >= 0) & (tally.codes >= 0)
                pairs = len(pd.unique(person.codes[known].astype(np.int64) * len(tally.values) + tally.codes[known]))
                if tally.is_text and pairs == len(pd.unique(person.codes[known])) <= 1.2 * len(tally.values):
                    found[name] = Step(SET_ASIDE, f"an identifier: it restates {person.name}")
    return found


def _is_dummy(child: Tally, parent: Tally) -> bool:
    """Whether a column such as pets/cat says whether its parent, pets, mentions the option."""
    option = child.name.removeprefix(parent.name)
    if not re.match(r"[\W_]+\w", option) or not 1 <= len(child.values) <= 2:
        return False
    option = re.sub(r"^[\W_]+", "", option)
    pattern = re.compile(rf"(?<!\w){re.escape(option)}(?!\w)", re.IGNORECASE)
    mentions = np.array([bool(pattern.search(text)) for text in parent.labels] + [False])[parent.codes]
    ticked = child.codes == len(child.values) - 1
    return bool(
        ticked.any() and mentions[ticked].all() and not np.isin(parent.codes[~ticked], parent.codes[ticked]).any()
    )


def parents(tallies: Tallies, protected: Collection[str]) -> dict[str, Step]:
    """Lists of options that also have a column for each option. Of a protected list, those columns."""
    found: dict[str, Step] = {}
    for name, parent in tallies.items():
        named = [child for other, child in tallies.items() if other.startswith(name)] if parent.is_text else []
        if len(dummies := [child.name for child in named if _is_dummy(child, parent)]) < 2:
            continue
        if name in protected:
            found |= {dummy: Step(SET_ASIDE, f"restates {name}") for dummy in dummies if dummy not in protected}
        else:
            found[name] = Step(SET_ASIDE, f"restates {dummies[0]} and the other columns of its options")
    return found


def close_dates(tallies: Tallies, steps: Mapping[str, Step], protected: Collection[str]) -> dict[str, Step]:
    """Dates that nearly always fall in the same interval as another, as the end of an interview does with its start."""
    intervals = {
        name: np.append(step.bins.places(name, tallies[name].values), -1).astype(np.int8)[tallies[name].codes]
        for name, step in steps.items()
        if isinstance(step, Categories) and step.bins and step.bins.dates
    }
    found: dict[str, Step] = {}
    for stays, goes in combinations(sorted(intervals, key=lambda name: name not in protected), 2):
        known = (intervals[stays] >= 0) & (intervals[goes] >= 0)
        if goes not in protected and not found.keys() & {stays, goes} and known.any():
            weights = tallies[stays].sample.weights
            same = intervals[stays][known] == intervals[goes][known]
            if np.average(same, weights=None if weights is None else weights[known]) >= SAME_INTERVAL:
                found[goes] = Step(SET_ASIDE, f"restates {stays}")
    return found
