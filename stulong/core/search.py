"""The paper's two steps: from frequent itemsets to rules, and from rules to their exceptions."""

import math
import warnings
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from stulong.core import measures
from stulong.core.items import Itemset, attributes_of, check_size, count, cross_count
from stulong.core.measures import EXCEPTION_COUNTS, INSIDE_COUNTS, RULE_COUNTS, ExceptionCounts, RuleCounts
from stulong.core.thresholds import MIN_DU, MIN_IM, MIN_SUPPORT, check_length, check_number, check_share, least_count
from stulong.errors import InputError, listed

RULE = ("antecedents", "consequents")
EXCEPTION = (*RULE, "probe")
MOST_ITEMSETS = 500_000  # rules, or possible probes
MOST_CANDIDATES = 20_000_000  # rules × probes


def _sets(frame: pd.DataFrame, column: str) -> np.ndarray:
    """A column of sets of item names."""
    if not isinstance(frame, pd.DataFrame) or column not in frame:
        raise InputError(f"Expected a frame with the column {column!r}. Pass one from mlxtend or stulong.core.")
    for cell in frame[column]:
        if not isinstance(cell, frozenset | set) or not cell or not all(isinstance(item, str) for item in cell):
            raise InputError(f"Column {column!r} holds {cell!r}, not a set of names. Mine with use_colnames=True.")
    return np.fromiter(map(frozenset, frame[column]), object)


def score(items: pd.DataFrame, named: pd.DataFrame) -> pd.DataFrame:
    """The measures and counts of named rules, or of exceptions if there is a `probe` column, whatever their size.

    >>> items = pd.DataFrame({"A": [True, True, False, False], "B": [True, False, False, False]})
    >>> score(items, pd.DataFrame({"antecedents": [{"A"}], "consequents": [{"B"}]}))[["confidence", "lift", "n_ab"]]
       confidence  lift  n_ab
    0         0.5   2.0     1
    """
    attribute = attributes_of(items)
    sides = {name: _sets(named, name) for name in (EXCEPTION if "probe" in named else RULE)}
    for parts in zip(*sides.values(), strict=True):
        used = [item for part in parts for item in part]
        if len({attribute.get(item, item) for item in used}) < len(used):
            raise InputError(f"{listed(sorted(used))} use an attribute twice. Give each side its own attributes.")

    a, b = sides["antecedents"], sides["consequents"]
    itemsets = [np.full(len(named), frozenset()), a, b, a | b]
    if "probe" in sides:
        itemsets += [itemset | sides["probe"] for itemset in itemsets]
    counts = pd.DataFrame({name: count(items, sets) for name, sets in zip(EXCEPTION_COUNTS, itemsets, strict=False)})
    return _frame(sides, counts).set_axis(named.index)


def _frame(sides: dict[str, np.ndarray], counts: pd.DataFrame) -> pd.DataFrame:
    """The conditions, then the measures that the counts give, then the counts."""
    if "probe" in sides:
        measured = measures.exception_measures(ExceptionCounts.of(counts))
    else:
        measured = measures.rule_measures(RuleCounts.of(counts))
    return pd.DataFrame(sides | measured).join(counts)


def _splits(itemset: Itemset) -> Iterator[tuple[Itemset, Itemset]]:
    """Every way to cut an itemset into an antecedent and a consequent."""
    for size in range(1, len(itemset)):
        for antecedent in map(frozenset, combinations(sorted(itemset), size)):
            yield antecedent, itemset - antecedent


def rules(
    items: pd.DataFrame, itemsets: pd.DataFrame, min_support: float = 0, min_confidence: float = 0
) -> pd.DataFrame:
    """The positively dependent rules A ⇒ B, highest lift first, under the column names of mlxtend.

    Parameters
    ----------
    items
        A frame from `one_hot`. Every count is taken from it, so a rule that is exactly on a threshold passes.
    itemsets
        What `apriori` or `fpgrowth` found with `use_colnames=True`, also if it is filtered or maximal. Or the rules
        of `association_rules`, of which the positively dependent ones are kept.
    min_support, min_confidence
        Further thresholds.
    """
    check_number("min_support", min_support, 0, 1)
    check_number("min_confidence", min_confidence, 0, 1)
    if isinstance(itemsets, pd.DataFrame) and "antecedents" in itemsets:
        pairs = set(zip(_sets(itemsets, "antecedents"), _sets(itemsets, "consequents"), strict=True))
    else:
        frequent = _sets(itemsets, "itemsets")
        possible = sum(2 ** len(itemset) - 2 for itemset in frequent)
        check_size(possible, MOST_ITEMSETS, f"{possible:,} rules")
        pairs = {pair for itemset in frequent for pair in _splits(itemset)}

    in_order = sorted(pairs, key=lambda pair: [sorted(side) for side in pair])  # a set's order changes between runs
    found = score(items, pd.DataFrame(in_order, columns=list(RULE)))
    strong = (found["leverage"] > 0) & (found["support"] >= min_support) & (found["confidence"] >= min_confidence)
    return found[strong].sort_values("lift", ascending=False, kind="stable", ignore_index=True)


def _probes(items: pd.DataFrame, min_support: float, max_len: int | None) -> np.ndarray:
    """The frequent itemsets. apriori compares in floating point, so it is asked for half a row less."""
    with warnings.catch_warnings():  # the import switches DeprecationWarning on for the whole process
        from mlxtend.frequent_patterns import apriori

    least = least_count(min_support, len(items))
    frequent = items.loc[:, items.sum() >= least]
    if frequent.empty:
        return np.array([], object)
    longest = min(max_len or frequent.shape[1], frequent.sum(axis=1).max())
    possible = sum(math.comb(frequent.shape[1], size) for size in range(1, longest + 1))
    check_size(possible, MOST_ITEMSETS, f"Up to {possible:,} probes")
    found = apriori(frequent, (least - 0.5) / len(items), use_colnames=True, max_len=longest, low_memory=True)
    return found["itemsets"].to_numpy()


def _overlap(attribute: dict[str, str], left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Whether each itemset of `left` shares an attribute with each of `right`."""
    overlap = np.zeros((len(left), len(right)), bool)
    for name in set(attribute.values()):
        own = {item for item in attribute if attribute[item] == name}
        overlap[np.ix_(*([not own.isdisjoint(itemset) for itemset in side] for side in (left, right)))] = True
    return overlap


def exceptions(
    items: pd.DataFrame,
    rules: pd.DataFrame,
    min_im: float = MIN_IM,
    min_du: float = MIN_DU,
    min_support: float = MIN_SUPPORT,
    max_probe_len: int | None = 1,
) -> pd.DataFrame:
    """The exceptions A ∧ Z ⇏ B: each rule with each probe Z in which it falls short, highest DU first.

    IM and DU measure size, not evidence: on a small table most of these are chance. `stulong.find_exceptions` gives
    the same rows with their tests.

    Parameters
    ----------
    items
        A frame from `one_hot`.
    rules
        A frame from `rules`, or from mlxtend's `association_rules`. Every rule in it is tried.
    min_im, min_du
        The paper's thresholds.
    min_support, max_probe_len
        The least share of rows in a probe, and its most conditions. They are on attributes that the rule does not use.

    Examples
    --------
    >>> from stulong.core import one_hot
    >>> rows = [("y", "y", "old")] * 40 + [("n", "n", "old")] * 40 + [("y", "n", "young"), ("n", "y", "young")] * 10
    >>> items = one_hot(pd.DataFrame(rows, columns=["A", "B", "Age"]))
    >>> exceptions(items, pd.DataFrame({"antecedents": [{"A=y"}], "consequents": [{"B=y"}]}))[["probe", "im", "du"]]
                        probe   im   du
    0  frozenset({Age=young})  1.0  1.0
    """
    check_number("min_im", min_im, high=1)
    check_number("min_du", min_du)
    check_share("min_support", min_support)
    check_length("max_probe_len", max_probe_len)
    scored = score(items, pd.DataFrame({name: _sets(rules, name) for name in RULE}).drop_duplicates())
    probes = _probes(items, min_support, max_probe_len)
    check_size(len(scored) * len(probes), MOST_CANDIDATES, f"{len(scored):,} rules with {len(probes):,} probes")

    # One matrix holds the whole method: the count of every A, B and A ∪ B inside every probe.
    a, b = (scored[name].to_numpy() for name in RULE)
    places, itemsets = pd.factorize(np.concatenate([np.full(len(scored), frozenset()), a, b, a | b]))
    inside, places = cross_count(items, itemsets, probes), places.reshape(4, -1)

    # IM depends on A ∪ B alone, so it screens whole itemsets. DU then needs each side too.
    im = measures.deficit(len(items), count(items, itemsets)[:, None], count(items, probes), inside)
    passes = (im >= min_im) & ~_overlap(attributes_of(items), itemsets, probes)
    rule, probe = np.nonzero(passes[places[-1]])
    counts = {name: scored[name].to_numpy()[rule] for name in RULE_COUNTS}
    counts |= {name: inside[place[rule], probe] for name, place in zip(INSIDE_COUNTS, places, strict=True)}
    found = _frame(dict(zip(EXCEPTION, (a[rule], b[rule], probes[probe]), strict=True)), pd.DataFrame(counts))
    return found[found["du"] >= min_du].sort_values("du", ascending=False, kind="stable", ignore_index=True)
