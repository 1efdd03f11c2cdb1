"""The few findings that are worth reading first."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import xlogy

from stulong.checks import check_length
from stulong.counting.items import Items, Table
from stulong.evidence.exceptions import CHANGED
from stulong.measures import ratio
from stulong.mining.named import EXCEPTION, RULE, require
from stulong.mining.redundancy import one_direction
from stulong.mining.scoring import encode_named

CONSIDERED = 5000  # the strongest findings, from which the few are picked
RESTATES = 0.5  # the share of one attribute's entropy that the other must explain
ALWAYS = 0.99  # a confidence at which one condition all but implies another
NEARLY_ALL = 0.9  # a support at which a condition says little


def by_evidence(findings: pd.DataFrame) -> pd.DataFrame:
    """Significant findings first; among exceptions, those where the association itself changes lead."""
    require(findings, ["significant", "log10_p"])
    keys = [findings["log10_p"]]
    if "kind" in findings:
        changed = findings["kind"].isin(CHANGED)
        keys += [findings["p_odds"].where(changed, 1), findings["kind"] != "reversed", ~changed]
    return findings.iloc[np.lexsort([*keys, ~findings["significant"]])]


def _obvious(items: Items, used: np.ndarray) -> tuple[set[frozenset[int]], np.ndarray]:
    """The pairs of attributes that restate each other, and the pairs of items that go together without saying."""
    members = np.flatnonzero(np.isin(items.attribute, items.attribute[used]))
    cross, alone = items.cross(members[:, None], members[:, None]), items.count(members[:, None])
    always = np.zeros((len(items.names),) * 2, bool)
    always[np.ix_(members, members)] = ratio(cross, alone[:, None]) >= ALWAYS
    always[members[alone / items.n >= NEARLY_ALL]] = True
    kin, owners = set(), items.attribute[members]
    for x, y in combinations(np.unique(owners).tolist(), 2):
        joint = cross[np.ix_(owners == x, owners == y)]
        shares = joint / max(joint.sum(), 1)
        h_x, h_y, h_both = (-xlogy(p, p).sum() for p in (shares.sum(axis=1), shares.sum(axis=0), shares))
        if h_x + h_y - h_both > RESTATES * min(h_x, h_y) > 0:
            kin.add(frozenset([x, y]))
    return kin, always | always.T


def highlights(table: Table, findings: pd.DataFrame, most: int = 10) -> pd.DataFrame:
    """Up to `most` significant rules or exceptions that differ from each other, in the order of `by_evidence`.

    Each set of attributes appears once, with attributes that restate each other counted as one. A finding that is
    obvious (two of its attributes restate each other, or a condition is nearly universal or implied by another),
    or whose attributes are already well covered, is taken only if there is room left.
    """
    check_length("most", most)
    require(findings, ["significant"])
    ranked = one_direction(by_evidence(findings[findings["significant"]]).head(2 * CONSIDERED)).head(CONSIDERED)
    ranked = ranked[~ranked.filter(regex="^n_").duplicated()]  # the same rows under other names
    if ranked.empty:
        return ranked
    items, parts = encode_named(table, ranked, EXCEPTION if "probe" in ranked else RULE)
    members = [row[row > 0].tolist() for row in np.hstack(parts)]
    kin, always = _obvious(items, np.unique(np.concatenate(members)))
    topic = list(range(len(items.attributes)))
    for x, y in sorted(map(sorted, kin)):
        topic[y] = topic[x]
    topics = [frozenset(topic[place] for place in items.attribute[row]) for row in members]
    obvious = [
        len(on) < len(row) or always[np.ix_(row, row)].sum() > always[row, row].sum()
        for row, on in zip(members, topics, strict=True)
    ]
    everywhere = frozenset.intersection(*topics)  # such as a chosen outcome

    picked: dict[frozenset[int], int] = {}
    uses: Counter[object] = Counter()
    for fussy, varied in ((True, True), (True, False), (False, False)):
        for place, on in enumerate(topics):
            own = sorted(on - everywhere)
            pairs = list(combinations(own, 2))
            covered = any(uses[x] >= max(2, most // 3) for x in own) or any(uses[pair] for pair in pairs)
            if len(picked) < most and on not in picked and not (fussy and obvious[place]) and not (varied and covered):
                picked[on] = place
                uses.update([*own, *pairs])
    return ranked.iloc[sorted(picked.values(), key=lambda place: (obvious[place], place))]
