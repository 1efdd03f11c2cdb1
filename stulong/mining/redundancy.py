"""Leaving out findings that say nothing new."""

from collections.abc import Mapping, Sequence
from itertools import chain, product

import numpy as np
import pandas as pd

from stulong.checks import check_number
from stulong.mining.named import EXCEPTION, RULE, parts_of, require


def _numbered(frame: pd.DataFrame, columns: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each part of each finding as a place in the list of the different sets, and that list."""
    codes, sets = pd.factorize(np.fromiter(chain(*parts_of(frame, columns)), object))
    return codes.reshape(len(columns), -1), sets


def _parts(frame: pd.DataFrame) -> tuple[str, ...]:
    return EXCEPTION if "probe" in frame else RULE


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


def prune(
    findings: pd.DataFrame, min_gain: float = 0.0, wider: Mapping[str, Sequence[str]] | None = None
) -> pd.DataFrame:
    """Drop each rule or exception that adds nothing to a shorter one in the same frame.

    A finding is shorter if its antecedent, consequent and probe are each a subset of the longer one's. The longer one
    stays only if its lift (rules) or DU (exceptions) is more than `min_gain` higher, as a share, than that of every
    shorter one. With the same consequent, comparing lifts is comparing confidences. A significant finding never gives
    way to one that is not. `wider` may list, for an item, the items that include it; those count as shorter too.

    >>> rules = pd.DataFrame([({"a"}, {"c"}, 2.0), ({"a", "b"}, {"c"}, 2.0)], columns=[*RULE, "lift"])
    >>> prune(rules).index.tolist()
    [0]
    """
    check_number("min_gain", min_gain, 0)
    measure = "du" if "probe" in findings else "lift"
    require(findings, [measure])
    codes, sets = _numbered(findings, _parts(findings))
    strength = findings[measure].to_numpy(float)
    if "direction" in findings:
        strength = np.where(findings["direction"] == "stronger", -strength, strength)
    sure = findings["significant"].to_numpy(bool) if "significant" in findings else np.zeros(len(findings), bool)
    shorter, keys = _more_general(sets, wider or {}), [f"part{k}" for k in range(len(codes))]
    present = pd.DataFrame(codes.T, columns=keys)
    others = present.assign(other=np.arange(len(findings)))
    routes = np.bincount(shorter["long"], minlength=len(sets))[codes].prod(axis=0)
    longer, redundant = np.flatnonzero(routes > 1), np.zeros(len(findings), bool)
    for rows in np.array_split(longer, 1 + routes[longer].sum() // 5_000_000):
        general = present.iloc[rows].assign(row=rows)
        for key in keys:
            general = general.merge(shorter, left_on=key, right_on="long").drop(columns=[key, "long"])
            general = general.rename(columns={"short": key})
        row, other = general.merge(others, on=keys)[["row", "other"]].to_numpy().T
        no_better = strength[row] <= strength[other] + min_gain * np.abs(strength[other])
        redundant[row[no_better & (codes[:, other] != codes[:, row]).any(axis=0) & (sure[other] | ~sure[row])]] = True
    return findings[~redundant]


def one_direction(findings: pd.DataFrame) -> pd.DataFrame:
    """Of A ⇒ B and B ⇒ A, which share lift, IM, DU and every test, keep the one with the higher confidence."""
    codes, _ = _numbered(findings, _parts(findings))
    require(findings, ["n_a"])
    codes[:2].sort(axis=0)
    order = np.argsort(findings["n_a"].to_numpy(), kind="stable")
    kept = np.zeros(len(findings), bool)
    kept[order] = ~pd.DataFrame(codes.T[order]).duplicated()
    return findings[kept]
