"""How often the searches report what is not there, and find what is, on seeded tables."""

from collections.abc import Sequence
from itertools import product

import pandas as pd

from stulong.evidence.kinds import CHANGED
from stulong.mining.exceptions import find_exceptions
from stulong.mining.interactions import find_interactions
from stulong.mining.rules import find_rules
from stulong.study import simulated as tables
from stulong.study.simulated import planted, simulated, surveyed

WITHOUT_EXCEPTIONS = {
    "independent columns": tables.independent,
    "associated pairs": tables.pairwise,
    "missing by design": tables.missing_by_design,
}
WITHOUT_INTERACTIONS = {
    "pairwise associations only": tables.no_three_way,
    "a confounder of several levels": tables.confounded,
    "skip patterns": tables.skip_patterns,
    "rebinned copies": tables.rebinned_copies,
    "rare values": tables.rare_values,
}
SAMPLES = {
    "informative weights": (tables.independent, tables.informative_weights),
    "informative weights, rare values": (tables.independent_and_rare, tables.informative_weights),
    "30 clusters in 15 strata": (tables.independent, tables.clustered(15)),
    "the same, rare values": (tables.independent_and_rare, tables.clustered(15)),
    "10 clusters in 5 strata": (tables.independent, tables.clustered(5)),
    "every person three times": (tables.independent, tables.repeated),
}
_PLANTED = {frozenset([f"q{attribute}={value}"]) for attribute in range(3) for value in range(2)}


def _means(results: list[tuple], columns: list[str], keys: int) -> pd.DataFrame:
    return pd.DataFrame(results, columns=columns).groupby(columns[:keys], sort=False).mean().reset_index()


def _is_planted(found: pd.DataFrame) -> pd.Series:
    return found[["antecedents", "consequents", "probe"]].isin(_PLANTED).all(axis=1)


def false_findings(runs: int = 100, rows: int = 1249, attributes: int = 22) -> pd.DataFrame:
    """For each kind of table with no exception, what the paper's thresholds pass and how often the test is misled."""
    results = []
    for (name, generate), seed in product(WITHOUT_EXCEPTIONS.items(), range(runs)):
        found = find_exceptions(simulated(generate, seed, rows, attributes), significant_only=True)
        results.append((name, found.attrs["passed"], found.attrs["passed"] > 0, len(found) > 0))
    columns = ["null table", "mean passing IM and DU", "tables with any passing", "tables with a false finding"]
    return _means(results, columns, 1)


def false_interactions(
    runs: int = 100, sizes: Sequence[int] = (300, 1249, 10_000, 50_000), attributes: int = 12
) -> pd.DataFrame:
    """For each kind of table in which no rule changes, how often one is said to, by either search."""
    results = []
    for (name, generate), rows, seed in product(WITHOUT_INTERACTIONS.items(), sizes, range(runs)):
        table = simulated(generate, seed, rows, attributes)
        labelled = find_exceptions(table)["kind"].isin(CHANGED).any()
        results.append((name, rows, len(find_interactions(table)) > 0, labelled))
    return _means(results, ["null table", "rows", "a significant interaction", "an exception labelled as changed"], 2)


def false_when_adjusted(
    runs: int = 100, sizes: Sequence[int] = (300, 1249, 10_000), attributes: int = 12
) -> pd.DataFrame:
    """One attribute drives all the others. How often is anything found, as it stands and with that one held fixed?"""
    results = []
    for rows, seed in product(sizes, range(runs)):
        table = simulated(tables.one_cause, seed, rows, attributes)
        for name, own, fixed in (("ignored", table.drop(columns="q0"), None), ("held fixed", table, "q0")):
            rules, interactions = find_rules(own, adjust=fixed), find_interactions(own, adjust=fixed)
            results.append((name, rows, rules["significant"].any(), len(interactions) > 0))
    return _means(results, ["the cause", "rows", "a rule", "an interaction"], 2)


def false_under_designs(runs: int = 100, rows: int = 3000, attributes: int = 9) -> pd.DataFrame:
    """Samples of a population whose attributes are independent: how often each search finds anything."""
    results = []
    for (name, (generate, sampler)), seed in product(SAMPLES.items(), range(runs)):
        table, design = surveyed(generate, sampler, seed, rows, attributes)
        found = (
            find_rules(table, design=design)["significant"].any(),
            len(find_exceptions(table, design=design, significant_only=True)) > 0,
            len(find_interactions(table, design=design)) > 0,
        )
        results.append((name, *found, len(find_interactions(table.drop(columns=design.columns))) > 0))
    return _means(results, ["sample", "a rule", "an exception", "an interaction", "one, ignoring the design"], 1)


def power(
    runs: int = 40,
    cases: Sequence[tuple[float, int]] = ((1, 500), (1, 1249), (1, 3000), (2.2, 3000), (2.2, 10_000), (0.33, 500)),
    attributes: int = 15,
) -> pd.DataFrame:
    """How often an odds ratio of 5 that changes in a quarter of the rows is found. A case is its value, and rows."""
    results = []
    for (inside, rows), seed in product(cases, range(runs)):
        table = simulated(planted(inside, 5), seed, rows, attributes)
        found, interactions = find_exceptions(table), find_interactions(table)
        true = _is_planted(found)
        shares = (~true).sum() / max(len(found), 1), (~_is_planted(interactions)).sum() / max(len(interactions), 1)
        results.append(
            (inside, rows, true.any(), (true & found["significant"]).any(), _is_planted(interactions).any(), *shares)
        )
    columns = ["odds ratio inside", "rows", "passes IM and DU", "a significant exception", "a significant interaction"]
    return _means(results, [*columns, "false share by IM and DU", "false share of interactions"], 2)
