"""The paper's tables, computed from a prepared Entry table and set beside the printed ones."""

import numpy as np
import pandas as pd

from stulong.counting.items import Items, encode
from stulong.mining.named import EXCEPTION, RULE, names_in, parts_of
from stulong.mining.scoring import score_exceptions, score_rules
from stulong.study.audit import audit, implied_counts
from stulong.study.codebook import Field
from stulong.study.entry import DERIVATIONS, men_of
from stulong.study.paper import beside_published, printed_exceptions, printed_rules


def _men(table: pd.DataFrame, group: str) -> Items:
    """One group, encoded. A value that the paper uses and a corrected codebook has renamed counts as absent."""
    wanted = names_in(*parts_of(printed_rules(), RULE), *parts_of(printed_exceptions(), EXCEPTION))
    items = encode(table).with_absent(wanted)
    men_of(table, group)  # refuses an unknown group
    return items if group.lower() == "total" else items.within(items.names.index(f"Group={group.upper()}"))


def paper_rules(table: pd.DataFrame, group: str | None = None) -> pd.DataFrame:
    """Tables 1 and 3 to 6: each rule in the groups that the paper prints it for, or every rule in one `group`.

    Table 3 is about the groups, so it has a meaning for the total only.
    """
    printed = printed_rules()
    if group is not None:
        whole = group.lower() == "total"
        printed = printed.drop_duplicates("id").assign(group="total" if whole else group.upper())
        printed = printed[(printed["table"] != 3) | whole]
    scored = pd.concat([score_rules(_men(table, name), rows) for name, rows in printed.groupby("group")])
    return printed[["table", "id", "group"]].join(scored).reset_index(drop=True)


def paper_exceptions(table: pd.DataFrame, group: str = "total") -> pd.DataFrame:
    """Table 7. Within one group, the exceptions whose probe is a group have no meaning and are left out."""
    printed, whole = printed_exceptions(), group.lower() == "total"
    printed = printed[(printed["z_attribute"] != "Group") | whole].assign(group="total" if whole else group.upper())
    return printed[["table", "id", "group"]].join(score_exceptions(_men(table, group), printed))


def comparison(table: pd.DataFrame) -> pd.DataFrame:
    """All 602 figures. `status` is "agrees", "misprint" or "differs".

    A misprint is a figure that the paper's own counts rule out, where this table gives what those counts give, or
    where they give nothing.
    """
    figures, audited = beside_published(pd.concat([paper_rules(table), paper_exceptions(table)])), audit()
    as_audited = np.isclose(figures["computed"], audited["computed"]) | ~audited["recovered"]
    status = np.select([figures.pop("agrees"), ~audited["possible"] & as_audited], ["agrees", "misprint"], "differs")
    return figures.assign(status=status)


def disagreements(table: pd.DataFrame, codebook: dict[str, Field]) -> pd.DataFrame:
    """The values whose count in a group is not the paper's, with the raw column and codes that they come from."""
    rows = []
    for conditions, expected in implied_counts().items():
        values = dict(item.split("=", 1) for item in conditions)
        group = values.pop("Group", "total") if len(values) > 1 else "total"
        if len(values) != 1:
            continue
        ((name, value),) = values.items()
        found = int((men_of(table, group)[name] == value).sum())
        if found != expected:
            field = codebook.get(name)
            codes = [str(code) for code, meaning in field.codes.items() if meaning == value] if field else []
            codes += ["empty"] if field and field.empty == value else []
            origin = f"{field.column} = {', '.join(codes) or 'no code'}" if field else DERIVATIONS[name]
            rows.append((name, value, group, expected, found, origin, bool(field and field.inferred)))
    columns = ["attribute", "value", "group", "men in the paper", "men here", "read from", "inferred"]
    return pd.DataFrame(rows, columns=columns).sort_values(columns[:3], ignore_index=True)


def in_open_search(named: pd.DataFrame, found: pd.DataFrame, thresholds: dict[str, float]) -> pd.Series:
    """For each named rule or exception, "found" if a search returned it, and otherwise what it fell short of."""
    parts = list(EXCEPTION if "probe" in named else RULE)
    returned = set(found[parts].itertuples(index=False, name=None))
    reasons = {
        "the rule is below the minimum support": named["n_ab"] / named["n"] < thresholds["min_support"],
        "the rule is not positively dependent": named["n"] * named["n_ab"] <= named["n_a"] * named["n_b"],
    }
    if "probe" in named:
        reasons["the probe is below the minimum support"] = named["n_z"] / named["n"] < thresholds["min_support"]
        reasons["IM is below its threshold"] = named["im"] < thresholds["min_im"]
        reasons["DU is below its threshold"] = named["du"] < thresholds["min_du"]
    is_found = np.array([key in returned for key in named[parts].itertuples(index=False, name=None)], bool)
    return pd.Series(
        np.select([is_found, *reasons.values()], ["found", *reasons], "not found"), named.index, name="open search"
    )
