"""The interactions that a report leads with: large, the same story on every scale, and no echo of one another."""

from itertools import permutations

import numpy as np
import pandas as pd

from stulong.counting.items import Items
from stulong.findings.kinship import kinship
from stulong.mining.named import EXCEPTION, names_in, parts_of

LEAST_CHANGE = 1.5  # cutting one shared cause into thirds leaves a ratio of about 1.4
CONSIDERED = 2000
RESTATES = 0.5  # the share of one attribute's entropy that the other explains
ECHOES = 0.2


def certain_change(interactions: pd.DataFrame) -> pd.Series:
    """The end of the change's interval that is nearer to 1, as a factor above 1."""
    return np.fmax(interactions["change_low"], 1 / interactions["change_high"])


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
            for sign, upper, lower in ((1, inside, outside), (-1, outside, inside)):
                # Each interval's half that faces the other. With an empty cell, the ends themselves must not meet.
                apart = (upper[1] - lower[1] > np.hypot(upper[1] - upper[0], lower[2] - lower[1])) | (
                    upper[0] > lower[2]
                )
                agrees &= apart | (sign * np.log(found["change"]) < 0)
    return agrees


def contenders(interactions: pd.DataFrame) -> pd.DataFrame:
    """The interactions that could lead, the most surely large first."""
    found = interactions[interactions["significant"] & ~interactions["by_construction"]]
    found = found[certain_change(found) >= LEAST_CHANGE]
    found = found[_on_every_scale(found)]
    return found.iloc[np.argsort(-certain_change(found).to_numpy(), kind="stable")]


def headlines_among(items: Items, interactions: pd.DataFrame, most: int) -> pd.DataFrame:
    """Up to `most` contenders, less those between attributes that restate each other, and echoes of earlier ones."""
    found = contenders(interactions).head(CONSIDERED)
    if found.empty:
        return found
    parts = parts_of(found, EXCEPTION)
    items = items.with_named(names_in(*parts))
    used, sets = np.unique(
        items.attribute[np.column_stack([items.numbers(part)[:, -1] for part in parts])], return_inverse=True
    )
    kin, picked = kinship(items, used, used), []
    for place, own in enumerate(sets):
        if len(picked) == most:
            break
        restating = max(kin[own[0], own[1]], kin[own[0], own[2]], kin[own[1], own[2]]) > RESTATES
        echo = any((kin[order, sets[earlier]] > ECHOES).all() for earlier in picked for order in permutations(own))
        if not restating and not echo:
            picked.append(place)
    return found.iloc[picked]
