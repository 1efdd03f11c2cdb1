"""The interactions that a report leads with: sure, large, the same story on every scale, and no echo of one another."""

from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from stulong.analysis.similarity import kinship, ruled_out
from stulong.counting.items import Items
from stulong.mining.named import EXCEPTION, attributes_in

LEAST_CHANGE = 1.5  # cutting one shared cause into thirds leaves a ratio of about 1.4
LEAST_IN_RATIO, LEAST_IN_DIFFERENCE = 1.1, 0.25  # a factor, and a share of the larger difference
CONSIDERED = 2000
# Shares of one attribute's entropy that another explains.
RESTATES = 0.5  # between the sides of a rule
DEFINES = 0.3  # between a side and the subgroup
ECHOES = 0.05  # the product of those between two findings' attributes, each with its counterpart
RULED_OUT = 0.05  # of two attributes' combinations, at which one bounds the other, as age does years of marriage
MOST_ON_ONE_RULE = 2


def _on_every_scale(found: pd.DataFrame) -> pd.Series:
    """Whether the risk ratio and the risk difference clearly change too, and the same way as the odds ratio.

    Where either stays as it is, each attribute simply has its own effect, however the odds ratio moves.
    """
    agrees = pd.Series(True, found.index)
    with np.errstate(divide="ignore", invalid="ignore"):
        for measure, scale in (("risk_ratio", np.log), ("risk_difference", np.positive)):
            inside, outside = (
                [scale(found[f"{measure}_{place}{end}"]) for end in ("_low", "", "_high")]
                for place in ("inside", "outside")
            )
            for expected, upper, lower in (
                (found["change"] > 1, inside, outside),
                (found["change"] < 1, outside, inside),
            ):
                # Each interval's half that faces the other. With an empty cell, the ends themselves must not meet.
                reach = np.hypot(upper[1] - upper[0], lower[2] - lower[1])
                agrees &= (upper[1] - lower[1] > reach) | (upper[0] > lower[2]) | ~expected
    return agrees


def _matters_to_risks(found: pd.DataFrame) -> pd.Series:
    """Whether those changes are sizeable. Near 0% or 100%, an odds ratio can change much while the risks hardly do."""
    factor = found["risk_ratio_inside"] / found["risk_ratio_outside"]
    inside, outside = found["risk_difference_inside"], found["risk_difference_outside"]
    slight = (inside - outside).abs() < LEAST_IN_DIFFERENCE * np.maximum(inside.abs(), outside.abs())
    return ~factor.between(1 / LEAST_IN_RATIO, LEAST_IN_RATIO) & ~slight


def contenders(interactions: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """The interactions that could lead, the most surely large first.

    A false discovery rate does not hold for the few that are picked for their size, so each must stand out from the
    whole search by itself. For the same reason they are ranked by an interval that allows for the search. Those in
    which a risk is 0 or 1 come last, as that is more often a definition than a finding.
    """
    found = interactions[interactions["significant"] & ~interactions["by_construction"]]
    found = found[found["p"] * found["candidates"] <= alpha]
    found = found[np.fmax(found["change_low"], 1 / found["change_high"]) >= LEAST_CHANGE]
    found = found[_on_every_scale(found)]
    found = found[_matters_to_risks(found)]
    widening = ndtri(alpha / 2 / found["candidates"]) / ndtri(0.025)
    least = np.abs(np.log(found["change"])) - widening * np.log(found["change_high"] / found["change"])
    risks = found.filter(regex=r"^risk_(un)?exposed_(in|out)side$")
    return found.iloc[np.lexsort([-least, ((risks == 0) | (risks == 1)).any(axis=1)])].head(CONSIDERED)


def distinct_among(items: Items, found: pd.DataFrame, most: int) -> pd.DataFrame:
    """The first `most` whose attributes neither restate nor bound each other, and that echo no earlier one."""
    if found.empty:
        return found
    used, sets = np.unique(attributes_in(items, found, EXCEPTION), return_inverse=True)
    kin, bounds = kinship(items, used, used), ruled_out(items, used, used) >= RULED_OUT
    picked: list[int] = []
    rules: Counter[frozenset[int]] = Counter()
    for place, (a, b, z) in enumerate(sets.tolist()):
        if len(picked) == most:
            break
        if kin[a, b] > RESTATES or max(kin[a, z], kin[b, z]) > DEFINES or bounds[a, b] or bounds[a, z] or bounds[b, z]:
            continue
        echo = any(kin[order, sets[earlier]].prod() > ECHOES for earlier in picked for order in permutations((a, b, z)))
        if not echo and rules[frozenset((a, b))] < MOST_ON_ONE_RULE:
            picked.append(place)
            rules[frozenset((a, b))] += 1
    return found.iloc[picked]
