"""The paper's tables, computed from a prepared Entry table and set beside the printed ones."""

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.mining.named import EXCEPTION
from stulong.mining.scoring import score_exceptions, score_rules
from stulong.study.audit import audit
from stulong.study.entry import men_of
from stulong.study.paper import beside_published, printed_exceptions, printed_rules


def _men(table: pd.DataFrame, group: str, printed: pd.DataFrame) -> pd.DataFrame:
    """One group. A value that the paper uses and a corrected codebook has renamed counts as absent."""
    men = men_of(table, group).copy()
    for item in sorted(frozenset().union(*printed.filter(EXCEPTION).to_numpy().ravel())):
        name, value = item.split("=", 1)
        if value not in men[name].cat.categories:
            men[name] = men[name].cat.add_categories(value)
    return men


def paper_rules(table: pd.DataFrame, group: str | None = None) -> pd.DataFrame:
    """Tables 1 and 3 to 6: each rule in the groups that the paper prints it for, or every rule in one `group`.

    Table 3 is about the groups, so it has a meaning for the total only. `printed` says whether the paper gives
    figures for the row, and not dashes or nothing.
    """
    printed = printed_rules()
    with_figures = printed.dropna(subset="sup").set_index(["id", "group"]).index
    if group is not None:
        whole = group.lower() == "total"
        printed = printed.drop_duplicates("id").assign(group="total" if whole else group.upper())
        printed = printed[(printed["table"] != 3) | whole]
    scored = pd.concat([score_rules(_men(table, name, rows), rows) for name, rows in printed.groupby("group")])
    scored["printed"] = pd.Series(printed.set_index(["id", "group"]).index.isin(with_figures), printed.index)
    return printed[["table", "id", "group"]].join(scored).reset_index(drop=True)


def paper_exceptions(table: pd.DataFrame, group: str = "total") -> pd.DataFrame:
    """Table 7. Within one group, the exceptions whose probe is a group have no meaning and are left out."""
    printed, whole = printed_exceptions(), group.lower() == "total"
    printed = printed[(printed["z_attribute"] != "Group") | whole].assign(group="total" if whole else group.upper())
    return printed[["table", "id", "group"]].join(score_exceptions(_men(table, group, printed), printed))


def comparison(table: pd.DataFrame) -> pd.DataFrame:
    """All 602 figures. `status` is "agrees", "misprint" or "differs".

    A misprint is a figure that the paper's own counts rule out, where this table gives what those counts give, or
    where they give nothing.
    """
    figures, audited = beside_published(pd.concat([paper_rules(table), paper_exceptions(table)])), audit()
    as_audited = np.isclose(figures["computed"], audited["computed"]) | ~audited["recovered"]
    status = np.select([figures.pop("agrees"), ~audited["possible"] & as_audited], ["agrees", "misprint"], "differs")
    return figures.assign(status=status)


def in_open_search(
    named: pd.DataFrame,
    found: pd.DataFrame,
    min_support: float = defaults.MIN_SUPPORT,
    min_im: float = defaults.MIN_IM,
    min_du: float = defaults.MIN_DU,
) -> pd.Series:
    """For each named rule or exception, "found" if a search returned it, and otherwise what it fell short of."""
    parts = list(named.filter(EXCEPTION))
    returned = set(found[parts].itertuples(index=False, name=None))
    reasons = {
        "the rule is below the minimum support": named["n_ab"] / named["n"] < min_support,
        "the rule is not positively dependent": named["n"] * named["n_ab"] <= named["n_a"] * named["n_b"],
    }
    if "probe" in named:
        reasons["the probe is below the minimum support"] = named["n_z"] / named["n"] < min_support
        reasons["IM is below its threshold"] = named["im"] < min_im
        reasons["DU is below its threshold"] = named["du"] < min_du
    is_found = np.array([key in returned for key in named[parts].itertuples(index=False, name=None)], bool)
    return pd.Series(
        np.select([is_found, *reasons.values()], ["found", *reasons], "not found"), named.index, name="open search"
    )
