"""The few findings that are worth reading first."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd

from stulong.analysis.headlines import RESTATES, contenders, distinct_among
from stulong.analysis.similarity import kinship
from stulong.checks import check_length
from stulong.core.measures import ratio
from stulong.counting.encoding import encode, without_measurements
from stulong.counting.items import Items, Table
from stulong.defaults import ALPHA
from stulong.design import Design
from stulong.evidence.kinds import CHANGED
from stulong.mining.named import design_of, names_in, parts_in, parts_of, require, tests_of
from stulong.mining.redundancy import one_direction

CONSIDERED = 5000  # the strongest findings, from which the few are picked
ALWAYS = 0.99  # a confidence at which one condition all but implies another
NEARLY_ALL = 0.9  # a support at which a condition says little


def by_evidence(findings: pd.DataFrame) -> pd.DataFrame:
    """Significant findings first; among exceptions, those where the association itself changes lead."""
    strength = "p" if "p" in findings and "log10_p" not in findings else "log10_p"
    require(findings, ["significant", strength])
    keys = [findings[strength]]
    if "p_odds" in findings:
        changed = findings["kind"].isin(CHANGED)
        keys += [findings["p_odds"].where(changed, 1), findings["kind"] != "reversed", ~changed]
    return findings.iloc[np.lexsort([*keys, ~findings["significant"]])]


def _topics(items: Items, members: list[np.ndarray]) -> list[frozenset[int]]:
    """Each finding's attributes, with those that restate each other counted as the first of them."""
    used = np.unique(items.attribute[np.concatenate(members)])
    topic = {place: place for place in used.tolist()}
    for x, y in used[np.argwhere(np.triu(kinship(items, used, used) > RESTATES, 1))].tolist():
        topic[y] = topic[x]
    return [frozenset(topic[place] for place in items.attribute[row].tolist()) for row in members]


def _go_without_saying(items: Items, members: list[np.ndarray]) -> list[bool]:
    """Whether each finding has a condition that nearly everyone meets, or that another of its conditions implies."""
    used = np.unique(np.concatenate(members))
    together = items.cross(used[:, None], used[:, None])
    implied = (ratio(together, together.diagonal()[:, None]) >= ALWAYS) | (together.diagonal() / items.n >= NEARLY_ALL)
    np.fill_diagonal(implied, False)
    return [implied[np.ix_(own, own)].any() for own in (np.searchsorted(used, row) for row in members)]


def _varied(topics: list[frozenset[int]], obvious: list[bool], most: int) -> list[int]:
    """The places of up to `most` findings: first those on new ground, then any that are not obvious, then the rest."""
    everywhere = frozenset.intersection(*topics)  # such as a chosen outcome
    picked: dict[frozenset[int], int] = {}
    uses: Counter[object] = Counter()
    for allow_covered, allow_obvious in ((False, False), (True, False), (True, True)):
        for place, topic in enumerate(topics):
            if len(picked) == most:
                break
            own = sorted(topic - everywhere)
            pairs = list(combinations(own, 2))
            covered = any(uses[x] >= max(2, most // 3) for x in own) or any(uses[pair] for pair in pairs)
            if topic not in picked and (allow_covered or not covered) and (allow_obvious or not obvious[place]):
                picked[topic] = place
                uses.update([*own, *pairs])
    return sorted(picked.values(), key=lambda place: (obvious[place], place))


def highlights(table: Table, findings: pd.DataFrame, most: int = 10, *, design: Design | None = None) -> pd.DataFrame:
    """Up to `most` significant findings that differ from each other, in the order of `by_evidence`.

    Each set of attributes appears once, with attributes that restate each other counted as one. A finding that is
    obvious (two of its attributes restate each other, or a condition is nearly universal or implied by another),
    or whose attributes are already well covered, is taken only if there is room left. Interactions are held to the
    stricter standard of a report's headlines.
    """
    check_length("most", most)
    require(findings, ["significant"])
    ranked = one_direction(by_evidence(findings[findings["significant"]]).head(2 * CONSIDERED)).head(CONSIDERED)
    if ranked.empty:
        return ranked
    parts, design = parts_of(ranked, parts_in(ranked)), design or design_of(ranked)
    if isinstance(table, pd.DataFrame):
        table = without_measurements(table, (design or Design()).columns)
    items = encode(table, named=names_in(*parts), design=design)
    if (tests_of(ranked) == "interaction").all():
        return distinct_among(items, contenders(ranked, ALPHA), most)
    members = [row[row > 0] for row in np.hstack([items.numbers(part) for part in parts])]
    topics = _topics(items, members)
    restating = [len(topic) < len(row) for topic, row in zip(topics, members, strict=True)]
    obvious = np.logical_or(restating, _go_without_saying(items, members)).tolist()
    return ranked.iloc[_varied(topics, obvious, most)]
