"""Positively dependent rules."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.checks import Names
from stulong.core import measures
from stulong.core.thresholds import check_length, check_number, check_share
from stulong.counting.cells import Cells
from stulong.counting.encoding import encode
from stulong.counting.items import Items, Table, distinct, lengths
from stulong.design import Design
from stulong.evidence import adjusted, association
from stulong.evidence.correction import Correction
from stulong.mining.frames import evidence, rule_frame
from stulong.mining.frequent import frequent_items, frequent_itemsets
from stulong.mining.named import conditions, names_in, require
from stulong.mining.pairs import Pairs, Shape


@dataclass(frozen=True)
class Wanted:
    """What makes a pair of sides a rule. The names are those of `find_rules`."""

    min_support: float
    max_len: int | None
    max_support: float = 1
    min_confidence: float = 0
    min_lift: float = 1
    known_rows: bool = False
    least_rows: int = 0

    def __post_init__(self) -> None:
        check_share("min_support", self.min_support)
        check_share("max_support", self.max_support)
        check_length("max_len", self.max_len, 2)
        check_number("min_confidence", self.min_confidence, 0, 1)
        check_number("min_lift", self.min_lift, 0)


def shape_of(
    items: Items, left: Names = None, right: Names = None, max_left: int | None = None, max_right: int | None = None
) -> Shape:
    """The rules with some attributes, and at most so many conditions, on each side."""
    check_length("max_antecedent_len", max_left)
    check_length("max_consequent_len", max_right)
    most = len(items.attributes)
    return Shape(items.allowed(left), items.allowed(right), max_left or most, max_right or most)


def log_p_of_rules(cells: Cells) -> np.ndarray:
    """The one-sided test that A and B go together, beyond what any adjusters predict."""
    if cells.items.adjusted_for:
        return adjusted.partial(cells).log_p
    return association.log_p(cells, (association.whole, -1))


def mine_pairs(items: Items, wanted: Wanted, shape: Shape, given: np.ndarray | None = None) -> tuple[Pairs, Cells, int]:
    """The positively dependent rules, from the frequent itemsets or the given ones, and how many were possible."""
    longest = min(wanted.max_len or len(items.attributes), shape.max_left + shape.max_right)
    asked = items.count(np.unique(items.known)[:, None]) if wanted.known_rows else np.array([items.n])
    least = max(items.least(wanted.min_support, asked[asked > 0].min()), wanted.least_rows)
    chosen = frequent_items(items, shape.left | shape.right, least, wanted.max_support)
    if given is None:
        needed = min(shape.left, shape.right, key=np.count_nonzero)  # every rule has one of these
        sets = frequent_itemsets(items, chosen, least, longest, needed, shape.rules_from)
    else:
        usable = np.isin(np.arange(len(items.names)), [0, *chosen])
        sets = distinct(given[usable[given].all(axis=1) & items.mixed(given) & (lengths(given) <= longest)])[0]
    counts = items.count(sets)
    pairs = Pairs.cut_from(items, sets[counts >= least], counts[counts >= least], shape)
    pairs = pairs.take(np.flatnonzero(pairs.forward | pairs.backward))
    cells = pairs.cells(items)
    measured = cells.known.whole if wanted.known_rows else pairs.counts
    excess = adjusted.partial(cells).excess if items.adjusted_for else measures.excess(measured)
    rows = np.flatnonzero((excess > 0) & (measures.ratio(measured.ab, measured.n) >= wanted.min_support))
    possible = shape.possible(items, chosen, wanted.max_len or max(2, int(lengths(sets).max(initial=2))))
    return pairs.take(rows), cells.take(rows), possible


@dataclass(frozen=True)
class Rules:
    """The rules of a search, with their tests, before they are put in a frame."""

    pairs: Pairs
    cells: Cells
    tests: dict[str, np.ndarray]
    candidates: int
    known_rows: bool

    def frame(self, significant_only: bool = False, most: int | None = None) -> pd.DataFrame:
        """Both directions of each rule, strongest evidence first, or of the `most` strongest.

        `attrs["significant"]` counts all the significant ones. Here and in `most`, A ⇒ B and B ⇒ A count once.
        """
        is_rule = self.pairs.forward | self.pairs.backward
        is_significant = is_rule & self.tests["significant"]
        order = np.argsort(self.tests["log10_p"], kind="stable")
        rows, turned = self.pairs.directed(order[(is_significant if significant_only else is_rule)[order]][:most])
        tests = {name: values[rows] for name, values in self.tests.items()}
        frame = rule_frame(self.cells.take(rows, turned), tests, self.candidates, self.known_rows)
        frame.attrs["significant"] = int(is_significant.sum())
        return frame


def tested_rules(
    items: Items, wanted: Wanted, shape: Shape, correction: Correction, given: np.ndarray | None = None
) -> Rules:
    """Mine and test. The thresholds of confidence and lift apply last, so they do not move q."""
    pairs, cells, candidates = mine_pairs(items, wanted, shape, given)
    log_p = log_p_of_rules(cells)
    tests = evidence(log_p, correction.q(np.exp(log_p), candidates), correction)
    counts = cells.known.whole if wanted.known_rows else pairs.counts
    strong = (measures.lift(counts) >= wanted.min_lift) | (wanted.min_lift <= 1)
    forward, backward = (strong & (counts.ab / side >= wanted.min_confidence) for side in (counts.a, counts.b))
    pairs = replace(pairs, forward=pairs.forward & forward, backward=pairs.backward & backward)
    return Rules(pairs, cells, tests, candidates, wanted.known_rows)


def find_rules(
    table: Table,
    min_support: float | Literal["auto"] = "auto",
    max_len: int | Literal["auto"] | None = "auto",
    *,
    itemsets: pd.DataFrame | None = None,
    min_confidence: float = 0,
    min_lift: float = 1,
    max_support: float = 1,
    antecedent_attributes: Names = None,
    consequent_attributes: Names = None,
    max_antecedent_len: int | None = None,
    max_consequent_len: int | None = None,
    known_rows: bool = False,
    adjust: Names = None,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """The positively dependent rules of a table, strongest evidence first.

    `p` is Fisher's one-sided test on the rows where the rule's attributes are known, and `q` corrects it for every rule
    that the frequent conditions could form.

    Parameters
    ----------
    table
        A table of categories, or a frame from `one_hot`.
    min_support, max_len
        The least share of rows, and the most conditions on both sides together (None for any number). "auto" is 0.01
        and 2, or with `itemsets`, whatever those have.
    itemsets
        A frame that mlxtend mined with `use_colnames=True`, also a filtered or maximal one.
    min_confidence, min_lift
        Further thresholds.
    max_support
        Leave out conditions that a larger share of rows meets.
    antecedent_attributes, consequent_attributes, max_antecedent_len, max_consequent_len
        The attributes, and the number of conditions, that each side may have.
    known_rows
        Compute every measure and threshold on the rows where the rule's attributes are known. Otherwise rows with a
        missing value stay in the denominators, as in the paper and in mlxtend.
    adjust
        Columns to hold fixed by regression, with measurements uncut. Dependence and `p` are then net of them, and
        `adjusted_odds_ratio` is added. Rows where one is missing are not known.
    design
        The table's counts, weights, strata and clusters.
    alpha, correction
        The level for `significant`, and "bh", "by", "holm" or "bonferroni".

    Examples
    --------
    >>> table = pd.DataFrame({"Beer": ["much"] * 4 + ["little"] * 6, "Smokes": ["yes"] * 3 + ["no"] * 7})
    >>> [(*rule.antecedents, *rule.consequents, rule.n_ab) for rule in find_rules(table, min_confidence=1).itertuples()]
    [('Beer=little', 'Smokes=no', 6), ('Smokes=yes', 'Beer=much', 3)]
    """
    support = defaults.MIN_SUPPORT if min_support == "auto" else min_support
    length = (2 if itemsets is None else None) if max_len == "auto" else max_len
    wanted = Wanted(support, length, max_support, min_confidence, min_lift, known_rows)
    level, mined = Correction(alpha, correction), []
    if itemsets is not None:
        require(itemsets, ["itemsets"])
        mined = list(map(conditions, itemsets["itemsets"].tolist()))
    items = encode(table, support, names_in(mined), design=design, adjust=adjust)
    given = None if itemsets is None else items.numbers(mined)
    if given is not None and min_support == "auto":
        counts = items.count(given)
        wanted = replace(wanted, min_support=counts[counts > 0].min(initial=items.n) / items.n)
    shape = shape_of(items, antecedent_attributes, consequent_attributes, max_antecedent_len, max_consequent_len)
    return tested_rules(items, wanted, shape, level, given).frame()
