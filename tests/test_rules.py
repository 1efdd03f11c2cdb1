import inspect
import subprocess
import sys
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from mlxtend import frequent_patterns
from mlxtend.frequent_patterns import apriori, association_rules, fpmax
from oracle import Oracle, from_cells, keys, random_table, two_strata
from scipy.stats import fisher_exact
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.multitest import multipletests

from stulong import (
    InputError,
    add_intervals,
    compare_groups,
    find_exceptions,
    find_rules,
    load_entry,
    one_hot,
    score_rules,
)
from stulong.counting import items
from stulong.counting.bitsets import cross_count, pack
from stulong.counting.encoding import encode
from stulong.evidence.correction import Correction
from stulong.mining import frequent
from stulong.mining import rules as mining
from stulong.mining.exceptions import exceptions_to, probes_of
from stulong.mining.search import Criterion
from stulong.study import simulated


@pytest.mark.parametrize("rows", [1, 63, 64, 65, 32768, 70001])
def test_kernel_counts_as_numpy_does(rows):
    rng = np.random.default_rng(rows)
    flags = rng.random((9, rows)) < 0.7
    left, right = rng.integers(0, 9, (131, 3)), rng.integers(0, 9, (5, 2))
    expected = flags[left].all(axis=1).astype(int) @ flags[right].all(axis=1).T.astype(int)
    assert (cross_count(np.array([pack(row) for row in flags]), left, right) == expected).all()


@pytest.mark.parametrize("seed", range(12))
def test_rules_match_the_oracle(seed):
    table, max_len, support = random_table(seed), 2 + seed % 3, [0.04, 0.2, 0.08, 0.12][seed % 4]
    oracle, found = Oracle(table), find_rules(table, support, max_len)
    assert len(found) == len(set(keys(found)))
    assert set(keys(found)) == oracle.rules(support, max_len)
    for row in found.itertuples():
        a, b = row.antecedents, row.consequents
        assert (row.n, row.n_a, row.n_b, row.n_ab) == (len(table), *map(oracle.count, (a, b, a | b)))
        assert row.lift == float(oracle.sup(a | b) / oracle.sup(a) / oracle.sup(b))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sides", [{}, {"consequent_attributes": "c"}])
def test_our_own_counts_give_the_itemsets_of_apriori(seed, sides, monkeypatch):
    table = random_table(seed, rows=700)
    expected = find_rules(table, 0.02, 4, **sides)
    monkeypatch.setattr(frequent, "COHORT_ROWS", 0)
    monkeypatch.setattr(frequent_patterns, "apriori", None)
    pd.testing.assert_frame_equal(find_rules(table, 0.02, 4, **sides), expected)
    rules = Oracle(table).rules(0.02, 4)
    assert set(keys(expected)) == {(a, b) for a, b in rules if not sides or {item[0] for item in b} == {"c"}} != set()


@pytest.mark.parametrize("copies", [1, 8])
def test_mlxtend_mines_every_row_of_a_cohort(monkeypatch, copies):
    table, rule, rows = pd.concat([load_entry()] * copies), ({"DailyBeerCons=>1l"}, {"Smoking=>20 cig/day"}), []
    assert rule in keys(find_rules(table))
    pair = set(np.flatnonzero(one_hot(table).columns.isin(rule[0] | rule[1])))

    def without_that_pair(frame, *given, **options):
        rows.append(len(frame))
        found, columns = apriori(frame, *given, **options), one_hot(table).iloc[:, sorted(pair)].T.to_numpy()
        own = {place for place in frame if (frame[place].to_numpy() == columns).all(axis=1).any()}
        return found[found["itemsets"] != frozenset(own)]

    monkeypatch.setattr(frequent_patterns, "apriori", without_that_pair)
    assert rule not in keys(find_rules(table))
    assert rows == [len(table)]


@pytest.mark.parametrize("seed", range(4))
def test_mining_a_wide_table_an_item_at_a_time_loses_nothing(seed, monkeypatch):
    table, max_len = random_table(seed), 3 + seed
    monkeypatch.setattr(frequent, "ONE_CALL", 0)
    assert set(keys(find_rules(table, 0.04, max_len))) == Oracle(table).rules(0.04, max_len)


def test_measures_and_names_are_mlxtends():
    frame = one_hot(random_table(1, rows=200))
    theirs = association_rules(
        apriori(frame, 0.049, use_colnames=True, max_len=3), metric="lift", min_threshold=1.00001
    )
    ours = find_rules(frame, 0.049, 3)
    assert list(ours.columns[: theirs.shape[1]]) == list(theirs.columns)
    both = theirs.merge(ours, on=["antecedents", "consequents"])
    assert len(both) == len(ours) == len(theirs) > 100
    for name in theirs.columns[2:]:
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], rtol=1e-9)


def test_values_on_a_threshold_pass():
    seven_of_25 = from_cells({"yy": 7, "nn": 18}, "AB")
    assert (frozenset(["A=y"]), frozenset(["B=y"])) in keys(find_rules(seven_of_25, 0.28))
    table = from_cells({"yy": 4, "yn": 1, "ny": 2, "nn": 5}, "AB")
    assert 0.8 in find_rules(table, min_confidence=0.8)["confidence"].tolist()
    assert 1.6 in find_rules(table, min_lift=1.6)["lift"].tolist()
    assert 5 / 6 in find_rules(table, min_confidence=5 / 6)["confidence"].tolist()


def test_the_users_itemsets_are_used_whole_unless_limits_are_passed():
    table = random_table(3, rows=300)
    mined = apriori(one_hot(table), 0.005, use_colnames=True, max_len=3)
    pd.testing.assert_frame_equal(find_rules(table, itemsets=mined), find_rules(table, 0.005, 3))
    pd.testing.assert_frame_equal(find_rules(table, 0.05, 2, itemsets=mined), find_rules(table, 0.05, 2))
    shown = {name: each.default for name, each in inspect.signature(find_rules).parameters.items() if name != "table"}
    typed = {name: eval(repr(value)) for name, value in shown.items()} | {"itemsets": mined}
    pd.testing.assert_frame_equal(find_rules(table, **typed), find_rules(table, itemsets=mined))


def test_maximal_empty_and_unnamed_itemsets():
    table = random_table(4, rows=300)
    maximal = fpmax(one_hot(table), 0.1, use_colnames=True)
    expected = {(a, b) for a, b in Oracle(table).rules(0.1, 5) if a | b in set(maximal["itemsets"])}
    assert set(keys(find_rules(table, itemsets=maximal))) == expected != set()
    assert find_rules(table, itemsets=maximal.iloc[:0]).empty
    with pytest.raises(InputError, match="use_colnames=True"):
        find_rules(table, itemsets=apriori(one_hot(table), 0.1))


def test_sides_can_be_fixed_and_every_possible_rule_is_a_candidate():
    table = random_table(5, rows=200)
    oracle = Oracle(table)

    def fits(a, b):
        return oracle.attributes(a) <= set("abc") and oracle.attributes(b) <= set("cde") and len(b) == 1

    found = find_rules(
        table, 0.02, 3, antecedent_attributes=list("abc"), consequent_attributes=list("cde"), max_consequent_len=1
    )
    assert set(keys(found)) == {rule for rule in oracle.rules(0.02, 3) if fits(*rule)} != set()
    possible = {
        frozenset([frozenset(a), both - set(a)])
        for both in oracle.frequent(0, 3)
        if len(oracle.attributes(both)) == len(both)
        for size in range(1, len(both))
        for a in combinations(both, size)
        if fits(a, both - set(a))
    }
    assert found.attrs["candidates"] == len(possible)
    assert find_rules(table, 0.02, 4, max_antecedent_len=1)["antecedents"].map(len).max() == 1


def test_p_is_fishers_on_known_rows_and_q_covers_all_pairs():
    table = random_table(6, rows=150, missing=0.3)
    found, oracle = find_rules(table), Oracle(table)
    for row in found.itertuples():
        (a,), (b,) = row.antecedents, row.consequents
        known = table[[a[0], b[0]]].dropna()
        cells = pd.crosstab(known[a[0]] == a[2], known[b[0]] == b[2])
        assert row.p == pytest.approx(fisher_exact(cells, alternative="greater").pvalue, rel=1e-9)
    pairs = sum(x[0] != y[0] for x, y in combinations(oracle.rows, 2))
    once = found.iloc[::2]
    padded = np.append(once["p"], np.ones(pairs - len(once)))
    np.testing.assert_allclose(once["q"], multipletests(padded, method="fdr_bh")[1][: len(once)])


def test_attributes_come_from_the_table_not_from_names():
    table = pd.DataFrame({"a=b": list("xxyy"), "a": ["c=x", "c=x", "d", "d"]})
    for given in (table, one_hot(table), one_hot(table).iloc[::-1], one_hot(one_hot(table))):
        assert keys(find_rules(given, antecedent_attributes="a=b"))[0] == ({"a=b=x"}, {"a=c=x"})
    with pytest.raises(InputError, match="a=b=x"):
        one_hot(pd.DataFrame({"a=b": ["x"], "a": ["b=x"]}))


def test_a_plain_boolean_frame_is_a_basket():
    baskets = pd.DataFrame({"bread": [True, True, False], "milk": [True, True, False]})
    assert keys(find_rules(baskets))[0] == ({"bread"}, {"milk"})
    assert list(one_hot(baskets)) == ["bread=False", "bread=True", "milk=False", "milk=True"]


def test_near_universal_values_can_be_dropped():
    table = from_cells({"yy": 90, "nn": 10}, "AB")
    assert set().union(*find_rules(table, max_support=0.85)["antecedents"]) == {"A=n", "B=n"}


def test_an_empty_result_keeps_columns_and_types():
    table = random_table(0)
    pd.testing.assert_frame_equal(find_rules(table, 1), find_rules(table).iloc[:0])
    pd.testing.assert_frame_equal(find_rules(table[["a"]]), find_rules(table).iloc[:0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 10}, r"For 10%, write 0\.1"),
        ({"min_support": 0}, "above 0"),
        ({"min_support": "0.1"}, "must be a number"),
        ({"min_confidence": 80}, r"write 0\.8"),
        ({"max_len": 1}, "at least 2"),
        ({"antecedent_attributes": ["aa"]}, "no attribute 'aa'. Did you mean 'a'"),
        ({"correction": "sidak"}, "no correction 'sidak'"),
    ],
)
def test_bad_settings_name_the_remedy(options, message):
    with pytest.raises(InputError, match=message):
        find_rules(random_table(0), **options)


@pytest.mark.parametrize(
    "values",
    [np.arange(40), np.arange(40) % 8 / 3, pd.date_range("2020", periods=40), np.arange(40).astype(object)],
)
def test_a_continuous_column_is_refused(values):
    table = random_table(0, rows=40).assign(weight=values)
    with pytest.raises(InputError, match=r"'weight' is continuous.*prepare"):
        find_rules(table)
    assert len(find_rules(table.astype({"weight": "category"})))


def test_a_column_of_identifiers_costs_nothing_and_can_still_be_named():
    table = random_table(0, rows=5000)
    with_ids = table.assign(id=[f"p{k}" for k in range(5000)])
    assert keys(find_rules(with_ids)) == keys(find_rules(table))
    assert score_rules(with_ids, [("id=p7", "a=x")])["n_a"].item() == 1


def test_groups_side_by_side_equal_each_group_alone():
    table, rules = random_table(7, rows=300).astype("category"), [("a=x", "b=x"), (["a=y", "c=x"], "d=x")]
    compared = compare_groups(table, rules, "e", total=True)
    for group, rows in compared.groupby("group"):
        alone = score_rules(table if group == "total" else table[table["e"] == group], rules)
        pd.testing.assert_frame_equal(rows.drop(columns="group").reset_index(drop=True), alone)
    assert compared["group"].tolist() == [*table["e"].cat.categories, "total"] * 2


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([("a=xx", "b=x")], "Did you mean 'a=x'"),
        ([("a=x", "a=y")], "twice"),
        ([("a=x", [])], "empty"),
        (["a=x"], "tuples"),
    ],
)
def test_badly_named_rules(rules, message):
    with pytest.raises(InputError, match=message):
        score_rules(random_table(0), rules)


def test_intervals_cover_the_truth_95_times_in_100():
    both, only_a, only_b, _ = np.random.default_rng(0).multinomial(800, [0.1, 0.1, 0.2, 0.6], 4000).T
    found = add_intervals(pd.DataFrame({"n": 800, "n_a": both + only_a, "n_b": both + only_b, "n_ab": both}))
    for name, truth in (("confidence", 0.5), ("lift", 0.1 / 0.2 / 0.3)):
        assert ((found[f"{name}_low"] < truth) & (truth < found[f"{name}_high"])).mean() == pytest.approx(
            0.95, abs=0.012
        )


def test_importing_leaves_warning_filters_alone():
    always = "('always', None, DeprecationWarning, None, 0)"
    code = f"import stulong, warnings; stulong.find_rules; print({always} in warnings.filters)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_counts_by_subtraction_equal_direct_ones(monkeypatch):
    table = random_table(3, rows=300).assign(one="x", full=list("xyz") * 100)
    expected = find_exceptions(table, min_support=0.1, min_im=0, min_du=-1)
    monkeypatch.setattr(items, "WORDS_PER_TASK", 0)
    pd.testing.assert_frame_equal(find_exceptions(table, min_support=0.1, min_im=0, min_du=-1), expected)


def test_known_rows_give_the_shares_of_those_asked_and_the_rules_that_all_rows_hide():
    table = from_cells({"fn": 64, "fy": 36, "mn": 20, "my": 30, "f_": 300, "m_": 50}, ["Sex", "Smoked"]).replace(
        "_", None
    )
    rule = (frozenset(["Sex=f"]), frozenset(["Smoked=n"]))
    assert rule not in keys(find_rules(table))
    known = find_rules(table, known_rows=True, min_confidence=0.6, min_support=0.4)
    row, paper = known.iloc[keys(known).index(rule)], score_rules(table, [rule]).iloc[0]
    assert row[["confidence", "lift", "support", "n"]].tolist() == pytest.approx([0.64, 0.64 / 0.56, 64 / 150, 150])
    assert paper[["confidence", "known_confidence", "known_lift"]].tolist() == [0.16, row["confidence"], row["lift"]]
    assert score_rules(table, known)["confidence"].tolist() == known["confidence"].tolist()


def test_holding_an_attribute_fixed_finds_the_rule_that_pooling_reverses():
    table = two_strata((1000, 200, 800, 180), (1000, 800, 200, 180))
    rule = (frozenset(["A=y"]), frozenset(["B=y"]))
    assert rule not in keys(find_rules(table))
    found = find_rules(table, adjust="Z")
    row, theirs = (
        found.iloc[keys(found).index(rule)],
        StratifiedTable([[[180, 20], [620, 180]], [[180, 620], [20, 180]]]),
    )
    expected = [theirs.oddsratio_pooled, *theirs.oddsratio_pooled_confint()]
    assert row[["adjusted_odds_ratio", "adjusted_low", "adjusted_high"]].tolist() == pytest.approx(expected)
    assert row["log10_p"] == pytest.approx(np.log10(theirs.test_null_odds(correction=True).pvalue / 2), rel=0.1)
    assert (row["significant"], row["candidates"], len(found)) == (True, 4, 4)


@pytest.mark.parametrize("significant_only", [False, True])
def test_holding_only_the_strongest_counts_the_rest(significant_only):
    encoded = encode(simulated.simulated(simulated.planted(1), 0, 3000, 6))
    mined = mining.tested_rules(encoded, mining.Wanted(0.01, 2), mining.shape_of(encoded), Correction())
    probes = probes_of(encoded, None, 30, 1, 1)
    searches = [
        partial(mined.frame, significant_only),
        partial(exceptions_to, encoded, mined.pairs, probes, Criterion("du", 1, 0, 0), Correction(), significant_only),
    ]
    for search in searches:
        whole, few = search(), search(most=1)
        assert few.attrs["significant"] == whole["significant"].sum() / 2 > 1
        pd.testing.assert_frame_equal(
            few[["antecedents", "consequents", "p", "q"]], whole[["antecedents", "consequents", "p", "q"]].head(2)
        )
