"""Exceptions: the subgroups in which a rule is much weaker, or much stronger."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from stulong.checks import Names, check_length, check_number, check_share, least_count
from stulong.counting.counts import known_exceptions
from stulong.counting.items import Items, Table, encode
from stulong.evidence.correction import Correction
from stulong.evidence.exceptions import evidence, log_p_du, log_p_gap, sign_of
from stulong.measures import ExceptionCounts
from stulong.mining.frames import exception_frame
from stulong.mining.frequent import frequent_items, frequent_itemsets
from stulong.mining.named import RULE, Named, names_in, numbered, parts_of
from stulong.mining.pairs import Pairs
from stulong.mining.rules import mine_pairs
from stulong.mining.search import Criterion, by_confidence, by_im_and_du, search


def _candidates(
    table: Table,
    rules: Named | None,
    min_support: float,
    max_len: int | None,
    probe_attributes: Names,
    max_probe_len: int | None,
    max_support: float,
) -> tuple[Items, Pairs, np.ndarray]:
    """The encoded table, its rules and its probes."""
    check_share("min_support", min_support)
    check_share("max_support", max_support)
    check_length("max_probe_len", max_probe_len)
    if rules is None:
        items = encode(table, min_support)
        pairs, _ = mine_pairs(items, min_support, max_len, max_support)
    else:
        parts = parts_of(rules, RULE)
        items = encode(table, min_support, names_in(*parts))
        pairs = Pairs.given(items, *numbered(items, parts))
        pairs = pairs.take(np.flatnonzero(pairs.counts.ab))  # a rule that no row meets cannot weaken
    least = least_count(min_support, items.n)
    chosen = frequent_items(items, items.allowed(probe_attributes), least, max_support)
    return items, pairs, frequent_itemsets(items, chosen, least, max_probe_len)


def _exceptions(
    items: Items,
    pairs: Pairs,
    probes: np.ndarray,
    criterion: Criterion,
    test: Callable[[ExceptionCounts, int], np.ndarray],
    level: Correction,
) -> pd.DataFrame:
    hits, sign = search(items, pairs, probes, criterion), criterion.sign
    found = pairs.take(hits.rule)
    known = known_exceptions(items, hits.counts, found.sides[found.a], found.sides[found.b], probes[hits.probe])
    log_p = test(known, sign)
    tests = evidence(known, log_p, sign, level, hits.candidates)
    # The search returns its hits in a fixed order, which settles ties.
    rows, turned = found.directed(np.argsort(log_p, kind="stable"))
    counts = hits.counts.take(rows, turned)
    frame = exception_frame(
        (*found.side_names(items, rows, turned), items.frozensets(probes, hits.probe[rows])),
        counts,
        counts if known is hits.counts else known.take(rows, turned),
        {name: values[rows] for name, values in tests.items()},
        sign,
    )
    frame.attrs["candidates"] = hits.candidates
    return frame


def find_exceptions(
    table: Table,
    rules: Named | None = None,
    min_im: float = 0.30,
    min_du: float = 0.05,
    min_support: float = 0.01,
    *,
    max_len: int | None = 2,
    probe_attributes: Names = None,
    max_probe_len: int | None = 1,
    max_support: float = 1,
    direction: str = "weaker",
    alpha: float = 0.05,
    correction: str = "bh",
) -> pd.DataFrame:
    """One row for each rule and probe that pass the paper's thresholds, strongest evidence first.

    `rules` is a frame from `find_rules` or from mlxtend's `association_rules`, or a list of (antecedents, consequents);
    without it, the table's positively dependent rules of up to `max_len` conditions are used. Probes are the conditions
    with at least `min_support` on attributes that the rule does not use.

    Most rows that pass IM and DU on a small table are chance. `p` is the exact test of DU > 0 on the rows where the
    attributes are known, `q` corrects it for every candidate examined, and `significant` is `q <= alpha`. `kind` says
    what else the data show: the association is "reversed" or "weaker" in the probe, or both sides are "rarer" there.

    With `direction="stronger"` the rule exceeds its expected support. IM and DU are then negative, and the thresholds
    apply to their size.

    >>> rows = [("y", "y", "old")] * 40 + [("n", "n", "old")] * 40 + [("y", "n", "young"), ("n", "y", "young")] * 10
    >>> found = find_exceptions(pd.DataFrame(rows, columns=["A", "B", "Age"]), [("A=y", "B=y")])
    >>> found[["probe", "im", "du", "significant", "kind"]]
                        probe   im   du  significant      kind
    0  frozenset({Age=young})  1.0  1.0         True  reversed
    """
    sign, level = sign_of(direction), Correction(alpha, correction)
    check_number("min_im", min_im, high=1 if sign > 0 else np.inf)
    check_number("min_du", min_du)
    candidates = _candidates(table, rules, min_support, max_len, probe_attributes, max_probe_len, max_support)
    return _exceptions(*candidates, by_im_and_du(min_im, min_du, sign), log_p_du, level)


def find_confidence_exceptions(
    table: Table,
    rules: Named | None = None,
    min_gap: float = 0.10,
    min_support: float = 0.01,
    *,
    max_len: int | None = 2,
    probe_attributes: Names = None,
    max_probe_len: int | None = 1,
    max_support: float = 1,
    direction: str = "weaker",
    alpha: float = 0.05,
    correction: str = "bh",
) -> pd.DataFrame:
    """The probes in which a rule's confidence is at least `min_gap` below its confidence in the whole table.

    Options and columns are those of `find_exceptions`, but `p` tests the gap. A ⇒ B and B ⇒ A have different gaps, so
    here they are two candidates.
    """
    sign, level = sign_of(direction), Correction(alpha, correction)
    check_share("min_gap", min_gap)
    items, pairs, probes = _candidates(table, rules, min_support, max_len, probe_attributes, max_probe_len, max_support)
    return _exceptions(items, pairs.one_way(), probes, by_confidence(min_gap, sign), log_p_gap, level)
