"""Leaving out findings that say nothing new."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, product

import numpy as np
import pandas as pd

from stulong.core.search import RULE
from stulong.core.thresholds import check_number
from stulong.mining.named import parts_in, parts_of, require, tests_of

MEASURES = {"lift": "lift", "known lift": "lift", "du": "du", "confidence": "confidence_gap"}
MEASURES |= {"interaction": "change", "mean": "difference"}
SIZES = ["interaction", "mean"]  # tests whose measure may lie on either side of no effect


def _numbered(frame: pd.DataFrame, columns: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each part of each finding as a place in the list of the different sets, and that list."""
    codes, sets = pd.factorize(np.fromiter(chain(*parts_of(frame, columns)), object))
    return codes.reshape(len(columns), -1), sets


def _strengths(findings: pd.DataFrame, tests: np.ndarray) -> np.ndarray:
    """Each finding's own measure, the higher the stronger."""
    strengths = np.zeros(len(findings))
    for test in set(tests):
        require(findings, [MEASURES[test]])
        values = findings[MEASURES[test]].to_numpy(float)[tests == test]
        strengths[tests == test] = (
            np.abs(np.log(values) if test == "interaction" else values) if test in SIZES else values
        )
    if "direction" in findings:
        strengths[(findings["direction"] == "stronger") & ~np.isin(tests, SIZES)] *= -1
    return strengths


def _families(findings: pd.DataFrame, tests: np.ndarray) -> np.ndarray:
    """A number for each kind of finding. Only those of one kind are compared."""
    kinds = findings.filter(["direction", "target", "group"]).assign(test=tests).reset_index(drop=True)
    if "difference" in findings:
        kinds["higher"] = findings["difference"].to_numpy() > 0
    return kinds.groupby(list(kinds), dropna=False, observed=True, sort=False).ngroup().to_numpy()


def _more_general(sets: np.ndarray, wider: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Each set's place beside that of each set in the list that drops or widens its conditions, itself included."""
    place = {conditions: k for k, conditions in enumerate(sets)}
    found = [
        (k, place[general])
        for k, conditions in enumerate(sets)
        for choice in product(*([None, item, *wider.get(item, ())] for item in conditions))
        if (general := frozenset(choice) - {None}) in place
    ]
    return pd.DataFrame(found, columns=["long", "short"], dtype=np.int64)


def _with_shorter(codes: np.ndarray, families: np.ndarray, general: pd.DataFrame) -> Iterator[np.ndarray]:
    """The places of findings, each beside that of a shorter one of its family, a few million pairs at a time."""
    parts = [f"part{k}" for k in range(len(codes))]
    present = pd.DataFrame(codes.T, columns=parts).assign(family=families)
    shorter = present.assign(shorter=np.arange(len(present)))
    routes = np.bincount(general["long"], minlength=codes.max(initial=0) + 1)[codes].prod(axis=0)
    places = np.flatnonzero(routes > 1)  # a finding is always one route to itself
    for rows in np.array_split(places, 1 + routes[places].sum() // 5_000_000):
        widened = present.iloc[rows].assign(longer=rows)
        for part in parts:  # put each of the part's more general sets in its place
            widened = widened.merge(general, left_on=part, right_on="long").drop(columns=[part, "long"])
            widened = widened.rename(columns={"short": part})
        pairs = widened.merge(shorter, on=[*parts, "family"])[["longer", "shorter"]].to_numpy().T
        yield pairs[:, (codes[:, pairs[0]] != codes[:, pairs[1]]).any(axis=0)]


def prune(
    findings: pd.DataFrame, min_gain: float = 0.0, wider: Mapping[str, Sequence[str]] | None = None
) -> pd.DataFrame:
    """Drop each finding that adds nothing to a shorter one in the same frame.

    A finding is shorter if its antecedent, consequent and probe are each a subset of the longer one's. The longer one
    stays only if its own measure (lift, DU, the gap) is more than `min_gain` higher, as a share, than that of every
    shorter one. With the same consequent, comparing lifts is comparing confidences. A significant finding never gives
    way to one that is not. `wider` may list, for an item, the items that include it; those count as shorter too.

    >>> rules = pd.DataFrame([({"a"}, {"c"}, 2.0), ({"a", "b"}, {"c"}, 2.0)], columns=[*RULE, "lift"])
    >>> prune(rules).index.tolist()
    [0]
    """
    check_number("min_gain", min_gain, 0)
    (codes, sets), tests = _numbered(findings, parts_in(findings)), tests_of(findings)
    strength = _strengths(findings, tests)
    significant = findings["significant"].to_numpy(bool) if "significant" in findings else np.zeros(len(findings), bool)
    redundant = np.zeros(len(findings), bool)
    for longer, shorter in _with_shorter(codes, _families(findings, tests), _more_general(sets, wider or {})):
        no_better = strength[longer] <= strength[shorter] + min_gain * np.abs(strength[shorter])
        redundant[longer[no_better & (significant[shorter] | ~significant[longer])]] = True
    return findings[~redundant]


def one_direction(findings: pd.DataFrame, *, prefer: np.ndarray | None = None) -> pd.DataFrame:
    """Of A ⇒ B and B ⇒ A, which share lift, IM, DU and every test, keep the one with the higher confidence.

    `prefer` marks rows to keep before their mirror images, whatever their confidence.
    """
    if "antecedents" not in findings and parts_in(findings):
        return findings
    codes, _ = _numbered(findings, parts_in(findings))
    require(findings, ["n_a"])
    codes[: len(RULE)].sort(axis=0)
    keys = np.vstack([codes, _families(findings, tests_of(findings))]).T
    order = np.lexsort([findings["n_a"].to_numpy(), np.zeros(len(findings)) if prefer is None else ~prefer])
    kept = np.zeros(len(findings), bool)
    kept[order] = ~pd.DataFrame(keys[order]).duplicated()
    return findings[kept]
