"""The few findings that are worth reading first: none holds by construction, and none echoes another."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from stulong.analysis.construction import Construction
from stulong.analysis.variables import Variables
from stulong.core.thresholds import check_length
from stulong.counting.encoding import encode, without_measurements
from stulong.counting.items import Table
from stulong.design import Design
from stulong.evidence.kinds import CHANGED
from stulong.mining.named import design_of, names_in, parts_in, parts_of, require
from stulong.mining.redundancy import one_direction
from stulong.thresholds import ECHO_OF_PAIR, ECHO_SIMILARITY, MOST_CONSIDERED

BY_CONSTRUCTION, ECHO, RANKED_LOWER = "it holds by construction", "it echoes one that leads", "others rank higher"


def choose(
    findings: Sequence[Sequence[str]],
    construction: Construction,
    most: int,
    objection: Callable[[int], str | None] = lambda _: None,
    may_be_tied: bool = False,
) -> list[str | None]:
    """For findings given by their attributes, strongest first: None for each that leads, and else the reason.

    One whose attributes are already well covered waits until the end, and leads only if there is room left. With
    `may_be_tied`, one leads even if its attributes must go together.
    """
    reasons: list[str | None] = [RANKED_LOWER] * len(findings)
    everywhere = set.intersection(*map(set, findings)) if findings else set()  # such as a chosen outcome
    leading: list[Sequence[str]] = []
    uses: Counter[object] = Counter()

    @cache
    def similarity(first: str, second: str) -> float:
        shared = 1 if first == second else construction.variables.similarity([first], [second]).item()
        return 1 if ECHO_SIMILARITY / 2 < shared < 1 and construction.restates(first, second) else shared

    def echoes(names: Sequence[str]) -> bool:
        earlier = (order for other in leading if len(other) == len(names) < 6 for order in permutations(other))
        least = ECHO_OF_PAIR if len(names) < 3 else ECHO_SIMILARITY
        return any(all(similarity(x, y) >= least for x, y in zip(names, order, strict=True)) for order in earlier)

    def parts(names: Sequence[str]) -> list[object]:
        own = sorted(set(names) - everywhere)
        return [*own, *combinations(own, 2)]

    def consider(place: int) -> None:
        reasons[place] = ECHO if echoes(findings[place]) else objection(place)
        if reasons[place] is None:
            leading.append(findings[place])
            uses.update(parts(findings[place]))

    waiting, seen = [], set()
    for place, names in enumerate(findings):
        seen.add(frozenset(names))
        if len(seen) > (MOST_CONSIDERED if len(leading) < most else 4 * most):
            break
        if why := not may_be_tied and construction.reason(names):
            reasons[place] = f"{BY_CONSTRUCTION}: {why}"
        elif any(uses[part] >= (3 if isinstance(part, str) else 1) for part in parts(names)):
            waiting.append(place)
        elif len(leading) < most:
            consider(place)
    for place in waiting:
        if len(leading) < most:
            consider(place)
    return reasons


def attributes_of(variables: Variables, findings: pd.DataFrame) -> list[list[str]]:
    """The attributes of each finding."""
    parts = parts_of(findings, parts_in(findings))
    items = variables.items.with_named(names := names_in(*parts))
    owner = {name: items.attributes[items.attribute[items.number[name]]] for name in names}
    return [[owner[str(name)] for side in row for name in sorted(side)] for row in zip(*parts, strict=True)]


def by_evidence(findings: pd.DataFrame) -> pd.DataFrame:
    """Significant findings first; among exceptions, those where the association itself changes lead."""
    strength = "p" if "p" in findings and "log10_p" not in findings else "log10_p"
    require(findings, ["significant", strength])
    keys = [findings[strength]]
    if "p_odds" in findings:
        changed = findings["kind"].isin(CHANGED)
        keys += [findings["p_odds"].where(changed, 1), findings["kind"] != "reversed", ~changed]
    return findings.iloc[np.lexsort([*keys, ~findings["significant"]])]


def _strongest(findings: pd.DataFrame) -> pd.DataFrame:
    require(findings, ["significant"])
    ranked = by_evidence(findings[findings["significant"]]).head(20 * MOST_CONSIDERED)
    return one_direction(ranked) if len(ranked) else ranked


def leading(findings: pd.DataFrame, construction: Construction, most: int) -> pd.DataFrame:
    """Up to `most` significant findings of an encoded table, in the order of `by_evidence`. None has a vague item."""
    if (ranked := _strongest(findings)).empty:
        return ranked
    rows = zip(*parts_of(ranked, parts_in(ranked)), strict=True)
    ranked = ranked[[construction.variables.vague.isdisjoint(names_in(sides)) for sides in rows]]
    return ranked[pd.isna(choose(attributes_of(construction.variables, ranked), construction, most))]


def highlights(table: Table, findings: pd.DataFrame, most: int = 10, *, design: Design | None = None) -> pd.DataFrame:
    """Up to `most` significant findings that differ from each other, in the order of `by_evidence`.

    Each set of attributes appears once, with attributes that are much alike counted as one. A finding is left out if
    two of its attributes restate or bound each other, as age does years of smoking, or if it is about a non-answer.
    """
    check_length("most", most)
    if (ranked := _strongest(findings)).empty:
        return ranked
    design = design or design_of(ranked)
    if isinstance(table, pd.DataFrame):
        table = without_measurements(table, (design or Design()).columns)
    items = encode(table, named=names_in(*parts_of(ranked, parts_in(ranked))), design=design)
    return leading(ranked, Construction(Variables(items)), most)
