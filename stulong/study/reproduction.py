"""The paper's tables, computed by the core from a prepared Entry table and set beside the printed ones.

The engine adds tests of significance. It compiles on its first call, so it is imported only where they are asked for.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.stats import false_discovery_control

from stulong import core
from stulong.core.measures import RuleCounts
from stulong.core.search import EXCEPTION
from stulong.core.thresholds import MIN_DU, MIN_IM, MIN_SUPPORT
from stulong.study.entry import CLASSES, DERIVATIONS, codebook_for, entry_file, load_entry, men_of
from stulong.study.paper import (
    audit,
    beside_published,
    implied_counts,
    printed_exceptions,
    printed_rules,
    recovered_exceptions,
)
lazy from stulong.mining.scoring import score_exceptions, score_rules

MISSING = "(missing)"


def _scored(men: pd.DataFrame, named: pd.DataFrame, tests: bool) -> pd.DataFrame:
    """Named rules or exceptions. A value that the paper uses and a corrected codebook has renamed counts as absent."""
    named = named.filter(EXCEPTION)
    used = [item.split("=", 1) for item in sorted(frozenset().union(*named.to_numpy().ravel()))]
    men = men[list(dict(used))].astype("category")
    for name, value in used:
        if value not in men[name].cat.categories:
            men[name] = men[name].cat.add_categories(value)
    scored = core.score(core.one_hot(men), named)
    if not tests:
        return scored
    return (score_exceptions if "probe" in named else score_rules)(men, named).assign(**scored)


def paper_rules(table: pd.DataFrame, group: str | None = None, tests: bool = True) -> pd.DataFrame:
    """Tables 1 and 3 to 6: each rule in the groups that the paper prints it for, or every rule in one `group`.

    Table 3 is about the groups, so it has a meaning for the total only. `printed` says whether the paper gives
    figures for the row, and not dashes or nothing. `tests` adds `p` and the engine's other columns.
    """
    printed = printed_rules()
    with_figures = printed.dropna(subset="sup").set_index(["id", "group"]).index
    if group is not None:
        whole = group.lower() == "total"
        printed = printed.drop_duplicates("id").assign(group="total" if whole else group.upper())
        printed = printed[(printed["table"] != 3) | whole]
    scored = pd.concat([_scored(men_of(table, name), rows, tests) for name, rows in printed.groupby("group")])
    scored["printed"] = pd.Series(printed.set_index(["id", "group"]).index.isin(with_figures), printed.index)
    return printed[["table", "id", "group"]].join(scored).reset_index(drop=True)


def paper_exceptions(table: pd.DataFrame, group: str = "total", tests: bool = True) -> pd.DataFrame:
    """Table 7. Within one group, the exceptions whose probe is a group have no meaning and are left out."""
    printed, whole = printed_exceptions(), group.lower() == "total"
    printed = printed[(printed["z_attribute"] != "Group") | whole].assign(group="total" if whole else group.upper())
    return printed[["table", "id", "group"]].join(_scored(men_of(table, group), printed, tests))


def comparison(table: pd.DataFrame) -> pd.DataFrame:
    """All 602 figures. `status` is "agrees", "misprint" or "differs".

    A misprint is a figure that the paper's own counts rule out, where this table gives what those counts give, or
    where they give nothing.
    """
    scored = pd.concat([paper_rules(table, tests=False), paper_exceptions(table, tests=False)])
    figures, audited = beside_published(scored), audit()
    as_audited = np.isclose(figures["computed"], audited["computed"]) | ~audited["recovered"]
    status = np.select([figures.pop("agrees"), ~audited["possible"] & as_audited], ["agrees", "misprint"], "differs")
    return figures.assign(status=status)


def in_open_search(
    named: pd.DataFrame,
    found: pd.DataFrame,
    min_support: float = MIN_SUPPORT,
    min_im: float = MIN_IM,
    min_du: float = MIN_DU,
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


def _tested(counts: Any) -> pd.DataFrame:
    """The exception of a table that has exactly these counts."""
    inside = RuleCounts(counts.n_z, counts.n_az, counts.n_bz, counts.n_abz)
    outside = RuleCounts(counts.n, counts.n_a, counts.n_b, counts.n_ab).minus(inside)
    cells = pd.MultiIndex.from_product([["yes", "no"]] * 3, names=["Z", "A", "B"])
    men = cells.repeat([*inside.cells(), *outside.cells()]).to_frame(index=False)
    return _scored(men, pd.DataFrame([[{"A=yes"}, {"B=yes"}, {"Z=yes"}]], columns=EXCEPTION), tests=True)


def table_7_evidence() -> pd.DataFrame:
    """The recovered counts of Table 7, with their tests. `q` corrects for these nine only.

    `least_p` is what `p` would be if no man at all met both the rule and the probe.
    """
    nine = recovered_exceptions().drop(columns="group")
    scored = pd.concat(map(_tested, nine.itertuples()), ignore_index=True)
    nine = nine.join(scored[["p", "odds_ratio_inside", "odds_ratio_outside", "p_odds"]])
    nine["q"] = false_discovery_control(nine["p"])
    nine["least_p"] = [_tested(counts)["p"].item() for counts in nine.assign(n_abz=0).itertuples()]
    nine["expected"] = nine["n_ab"] * nine["n_z"] / nine["n"]
    cases = {"approximate": ~nine["recovered"], "bounded; p is at most this": nine["open"].notna()}
    nine["counts are"] = np.select(list(cases.values()), list(cases), "exact")
    return nine


def _by_group(table: pd.DataFrame, attributes: Iterable[str]) -> pd.DataFrame:
    values = {name: table[name].cat.add_categories(MISSING).fillna(MISSING) for name in attributes}
    each = {name: pd.crosstab(column, table["Group"], dropna=False) for name, column in values.items()}
    counts = pd.concat(each, names=["attribute", "value"])
    counts.columns = list(counts.columns)
    counts = counts.assign(total=counts.sum(axis=1)).reset_index()
    return counts[(counts["total"] > 0) | (counts["value"] != MISSING)].reset_index(drop=True)


def class_counts(path: str | Path | None = None, codebook: str | Path | None = None) -> pd.DataFrame:
    """The paper's Table 2: each class of each measurement, where it starts, and its men in each group."""
    counts = _by_group(load_entry(path, codebook), CLASSES)
    starts = {
        (name, value): start
        for name, (values, cuts) in CLASSES.items()
        for value, start in zip(values[1:], cuts, strict=True)
        if name != "Blood Pressure"  # its classes come from two readings
    }
    keys = zip(counts["attribute"], counts["value"], strict=True)
    counts.insert(1, "derived from", counts["attribute"].map(DERIVATIONS))
    counts.insert(3, "starts at", pd.array([starts.get(key) for key in keys], dtype="Int64"))
    return counts


def code_counts(path: str | Path | None = None, codebook: str | Path | None = None) -> pd.DataFrame:
    """Each value of each coded attribute, its raw column, its men in each group, and whether it is `inferred`."""
    fields = codebook_for(entry_file(path), codebook)
    counts = _by_group(load_entry(path, codebook), [name for name in fields if name != "Group"])
    counts.insert(1, "raw column", [fields[name].column for name in counts["attribute"]])
    return counts.assign(inferred=[bool(fields[name].inferred) for name in counts["attribute"]])


def disagreements(path: str | Path | None = None, codebook: str | Path | None = None) -> pd.DataFrame:
    """The values whose count in a group is not the paper's, with the raw column and codes that they come from."""
    table, fields, rows = load_entry(path, codebook), codebook_for(entry_file(path), codebook), []
    for conditions, expected in implied_counts().items():
        values = dict(item.split("=", 1) for item in conditions)
        group = values.pop("Group", "total") if len(values) > 1 else "total"
        if len(values) != 1:
            continue
        ((name, value),) = values.items()
        found = int((men_of(table, group)[name] == value).sum())
        if found != expected:
            field = fields.get(name)
            codes = [str(code) for code, meaning in field.codes.items() if meaning == value] if field else []
            codes += ["empty"] if field and field.empty == value else []
            origin = f"{field.column} = {', '.join(codes) or 'no code'}" if field else DERIVATIONS[name]
            rows.append((name, value, group, expected, found, origin, bool(field and field.inferred)))
    columns = ["attribute", "value", "group", "men in the paper", "men here", "read from", "inferred"]
    return pd.DataFrame(rows, columns=columns).sort_values(columns[:3], ignore_index=True)
