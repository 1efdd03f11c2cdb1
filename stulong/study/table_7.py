"""The paper's nine exceptions, tested on the counts that its printed figures fix."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from stulong.core.measures import RuleCounts
from stulong.mining.scoring import score_exceptions
from stulong.study.audit import recovered_exceptions


def _scored(counts: Any) -> pd.DataFrame:
    """The exception of a table that has exactly these counts."""
    inside = RuleCounts(counts.n_z, counts.n_az, counts.n_bz, counts.n_abz)
    outside = RuleCounts(counts.n, counts.n_a, counts.n_b, counts.n_ab).minus(inside)
    cells = pd.MultiIndex.from_product([["yes", "no"]] * 3, names=["Z", "A", "B"])
    men = cells.repeat([*inside.cells(), *outside.cells()]).to_frame(index=False)
    return score_exceptions(men, [("A=yes", "B=yes", "Z=yes")])


def _all_scored(exceptions: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(map(_scored, exceptions.itertuples()), ignore_index=True)


def table_7_evidence() -> pd.DataFrame:
    """The recovered counts of Table 7, with their tests. `q` corrects for these nine only.

    `least_p` is what `p` would be if no man at all met both the rule and the probe.
    """
    nine = recovered_exceptions().drop(columns="group")
    scored = _all_scored(nine)
    nine = nine.join(scored[["p", "odds_ratio_inside", "odds_ratio_outside", "p_odds"]])
    nine["q"] = false_discovery_control(nine["p"])
    nine["least_p"] = _all_scored(nine.assign(n_abz=0))["p"]
    nine["expected"] = nine["n_ab"] * nine["n_z"] / nine["n"]
    cases = {"approximate": ~nine["recovered"], "bounded; p is at most this": nine["open"].notna()}
    nine["counts are"] = np.select(list(cases.values()), list(cases), "exact")
    return nine
