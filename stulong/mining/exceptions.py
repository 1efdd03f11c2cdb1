"""Exceptions: the subgroups in which a rule is much weaker, or much stronger."""

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.core.search import RULE
from stulong.core.thresholds import check_length, check_number, check_share
from stulong.counting.encoding import encode
from stulong.counting.items import Items, Table
from stulong.design import Design
from stulong.evidence.correction import Correction
from stulong.evidence.kinds import exception_kinds, sign_of
from stulong.limits import check_room, search_less
from stulong.mining.frames import evidence, exception_frame
from stulong.mining.frequent import frequent_items, frequent_itemsets
from stulong.mining.named import Named, as_frame, design_of, names_in, numbered, parts_of
from stulong.mining.rules import Pairs, Wanted, mine_pairs, shape_of
from stulong.mining.search import Criterion, search
from stulong.options import Names


def probes_of(items: Items, attributes: Names, least: float, max_len: int | None, max_support: float) -> np.ndarray:
    """The conditions, or sets of them, that are frequent enough to be subgroups."""
    check_length("max_probe_len", max_len)
    return frequent_itemsets(
        items, frequent_items(items, items.allowed(attributes), least, max_support), least, max_len
    )


def exceptions_to(
    items: Items,
    pairs: Pairs,
    probes: np.ndarray,
    criterion: Criterion,
    correction: Correction,
    significant_only: bool,
    most: int | None = None,
) -> pd.DataFrame:
    """Search and test, and keep all or the `most` strongest.

    `attrs["passed"]` counts the candidates that met the criterion, and `attrs["significant"]` the significant ones.
    There and in `most`, A ⇒ B and B ⇒ A count once.
    """
    pairs = pairs.take(np.flatnonzero((pairs.counts.ab > 0) & (pairs.forward | pairs.backward)))
    hits, candidates, passed = search(items, pairs, probes, criterion, correction if significant_only else None)
    cells = hits.cells(items, pairs, probes)
    log_p = criterion.log_p(cells) if items.sample.design.is_survey else hits.log_p
    tests = evidence(log_p, correction.q(np.exp(log_p), candidates), correction)
    order = np.argsort(log_p, kind="stable")  # the search returns its hits in a fixed order, which settles ties
    kept = (order[tests["significant"][order]] if significant_only else order)[:most]
    check_room(2 * len(kept), "exceptions", search_less("min_im", "min_du"))
    cells, significant = cells.take(kept), int(tests["significant"].sum())
    tests = {name: values[kept] for name, values in tests.items()}
    tests |= exception_kinds(cells, criterion.sign, correction, candidates)
    rows, turned = pairs.take(hits.rule[kept]).directed(np.arange(len(kept)))
    tests = {name: values[rows] for name, values in tests.items()}
    frame = exception_frame(cells.take(rows, turned), tests, criterion.test, criterion.sign, candidates)
    frame.attrs |= {"passed": passed, "significant": significant}
    return frame


def _rules_of(table: Table, rules: Named | None, wanted: Wanted, design: Design | None) -> tuple[Items, Pairs]:
    """The encoded table, and the given rules or its own."""
    if rules is None:
        items = encode(table, wanted.min_support, design=design).unadjusted
        return items, mine_pairs(items, wanted, shape_of(items))[0]
    parts = parts_of(rules := as_frame(rules, RULE), RULE)
    items = encode(table, wanted.min_support, names_in(*parts), design=design or design_of(rules)).unadjusted
    return items, Pairs.given(items, *numbered(items, parts))


def find_exceptions(
    table: Table,
    rules: Named | None = None,
    min_im: float = defaults.MIN_IM,
    min_du: float = defaults.MIN_DU,
    min_support: float = defaults.MIN_SUPPORT,
    *,
    max_len: int | None = 2,
    probe_attributes: Names = None,
    max_probe_len: int | None = 1,
    max_support: float = 1,
    direction: str = "weaker",
    significant_only: bool = False,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """One row for each rule and probe that pass the paper's thresholds, strongest evidence first.

    Most rows that pass IM and DU on a small table are chance. `p` is the exact test of DU > 0 on the rows where the
    attributes are known, `q` corrects it for every candidate examined, and `significant` is `q <= alpha`. `kind` says
    what else the data show: the association is "reversed" or "weaker" in the probe, or both sides are "rarer" there.

    Parameters
    ----------
    table
        A table of categories, or a frame from `one_hot`.
    rules
        A frame from `find_rules` or mlxtend's `association_rules`, or a list of (antecedents, consequents). Without it,
        the table's positively dependent rules of up to `max_len` conditions.
    min_im, min_du
        The paper's thresholds.
    min_support, max_support
        The least share of rows for a rule and for a probe, and the largest for any one condition.
    probe_attributes, max_probe_len
        The attributes, and the number of conditions, that a probe may have.
    direction
        With "stronger", the rule exceeds its expected support. IM and DU are then negative, and the thresholds apply to
        their size.
    significant_only
        Count the others without holding them, as a wide table needs.
    design
        The table's counts, weights, strata and clusters.
    alpha, correction
        The level for `significant`, and "bh", "by", "holm" or "bonferroni".

    Examples
    --------
    >>> rows = [("y", "y", "old")] * 40 + [("n", "n", "old")] * 40 + [("y", "n", "young"), ("n", "y", "young")] * 10
    >>> found = find_exceptions(pd.DataFrame(rows, columns=["A", "B", "Age"]), [("A=y", "B=y")])
    >>> found[["probe", "im", "du", "significant", "kind"]]
                        probe   im   du  significant      kind
    0  frozenset({Age=young})  1.0  1.0         True  reversed
    """
    sign, level = sign_of(direction), Correction(alpha, correction)
    check_number("min_im", min_im, high=1 if sign > 0 else np.inf)
    check_number("min_du", min_du)
    items, pairs = _rules_of(table, rules, Wanted(min_support, max_len, max_support), design)
    probes = probes_of(items, probe_attributes, items.least(min_support), max_probe_len, max_support)
    return exceptions_to(items, pairs, probes, Criterion("du", sign, min_im, min_du), level, significant_only)


def find_confidence_exceptions(
    table: Table,
    rules: Named | None = None,
    min_gap: float = 0.10,
    min_support: float = defaults.MIN_SUPPORT,
    *,
    max_len: int | None = 2,
    probe_attributes: Names = None,
    max_probe_len: int | None = 1,
    max_support: float = 1,
    direction: str = "weaker",
    significant_only: bool = False,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """The probes in which a rule's confidence is at least `min_gap` below its confidence in the whole table.

    Options and columns are those of `find_exceptions`, but `p` tests the gap. A ⇒ B and B ⇒ A have different gaps, so
    here they are two candidates.
    """
    criterion, level = Criterion("confidence", sign_of(direction), min_gap=min_gap), Correction(alpha, correction)
    check_share("min_gap", min_gap)
    items, pairs = _rules_of(table, rules, Wanted(min_support, max_len, max_support), design)
    probes = probes_of(items, probe_attributes, items.least(min_support), max_probe_len, max_support)
    return exceptions_to(items, pairs.one_way(), probes, criterion, level, significant_only)
