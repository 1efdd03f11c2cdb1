"""The core, against the oracle, the engine and mlxtend."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules, fpmax
from oracle import Oracle, exactly, from_cells, keys, random_table, two_strata

import stulong
from stulong import InputError, core, defaults
from stulong.core import thresholds


def mined(table, min_support=0.01, max_len=2):
    items = core.one_hot(table)
    return items, core.rules(items, apriori(items, min_support, use_colnames=True, max_len=max_len))


def assert_same(ours, theirs):
    """The same rows, with exactly the same values in each of our columns."""
    assert len(ours) == len(theirs)
    place = {key: k for k, key in enumerate(keys(theirs))}
    theirs = theirs.iloc[[place[key] for key in keys(ours)]].reset_index(drop=True)
    pd.testing.assert_frame_equal(ours, theirs[ours.columns], check_exact=True)


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_the_oracle_and_the_engine(seed):
    table, support, max_len, probe_len = random_table(seed), [0.04, 0.2, 0.08][seed % 3], 2 + seed % 2, 1 + seed // 8
    if seed % 4 == 0:
        table = table.set_axis(["a", "a=b", "a=c", "Age>=20", "="], axis=1).replace("x", "=1")
    (items, rules), oracle = mined(table, support, max_len), Oracle(table)
    assert set(keys(rules)) == oracle.rules(support, max_len)
    assert_same(rules, stulong.find_rules(table, support, max_len))

    found = core.exceptions(items, rules, 0.25, 0.1, support, probe_len)
    scores = {key: oracle.im_du(*key) for key in oracle.candidates(keys(rules), support, probe_len)}
    expected = {key: (float(im), float(du)) for key, (im, du) in scores.items() if im >= 0.25 and du >= exactly(0.1)}
    assert dict(zip(keys(found), zip(found["im"], found["du"], strict=True), strict=True)) == expected
    assert_same(
        found, stulong.find_exceptions(table, None, 0.25, 0.1, support, max_len=max_len, max_probe_len=probe_len)
    )
    assert_same(found, core.score(items, found))


@pytest.mark.parametrize("table", [stulong.load_entry(), random_table(3, 200, missing=0.3)], ids=["entry", "missing"])
def test_the_engine_adds_its_tests_to_the_cores_frames(table):
    items, rules = mined(table)
    tested = stulong.find_exceptions(items, rules)
    assert len(tested) > 10
    assert_same(core.exceptions(items, rules), tested)
    assert_same(tested, stulong.find_exceptions(table))
    assert items.equals(stulong.one_hot(table))


def test_mlxtends_rules_and_its_maximal_itemsets_are_taken():
    table = random_table(5, 200)
    items, rules = mined(table)
    theirs = association_rules(apriori(items, 0.01, use_colnames=True, max_len=2), min_threshold=0)
    pd.testing.assert_frame_equal(core.rules(items, theirs), rules)
    pd.testing.assert_frame_equal(core.score(items, theirs)[theirs.columns], theirs)
    assert_same(core.exceptions(items, theirs), stulong.find_exceptions(table, theirs))
    maximal = fpmax(items, 0.2, use_colnames=True)
    assert {a | b for a, b in keys(core.rules(items, maximal))} & set(maximal["itemsets"])


def test_a_value_exactly_on_a_threshold_passes():
    items = core.one_hot(from_cells({"yy": 4, "yn": 1, "ny": 3, "nn": 17}, "AB"))
    itemsets = apriori(items, 0.01, use_colnames=True)
    assert ({"A=y"}, {"B=y"}) in keys(core.rules(items, itemsets, min_support=0.16, min_confidence=0.8))
    assert ({"A=y"}, {"B=y"}) not in keys(core.rules(items, itemsets, min_confidence=0.8000001))

    rule = pd.DataFrame({"antecedents": [{"A=y"}], "consequents": [{"B=y"}]})
    items = core.one_hot(two_strata((50, 15, 15, 7), (50, 25, 25, 13)))  # IM is 0.3, and DU 0.05
    assert core.exceptions(items, rule)[["im", "du"]].to_numpy().tolist() == [[0.3, 0.05]]
    assert core.exceptions(items, rule, min_du=0.0500001).empty
    items = core.one_hot(two_strata((7, 3, 3, 0), (18, 9, 9, 9)))  # 0.28 × 25 is above 7 in floating point
    assert core.exceptions(items, rule, min_support=0.28)["n_z"].tolist() == [7]


def test_nothing_found_is_an_empty_frame_with_every_column():
    table = random_table(1)
    (items, rules), (_, none) = mined(table), mined(table, 1)
    pd.testing.assert_frame_equal(none, rules.head(0))
    for empty in (core.exceptions(items, none), core.exceptions(items, rules, min_support=1)):
        pd.testing.assert_frame_equal(empty, core.exceptions(items, rules).head(0))


def test_values_are_named_as_they_read():
    table = pd.DataFrame({"n": [1, 2, None], "mixed": [1, "1", "x"], "flag": [True, False, True], "none": None})
    expected = {"n=1": 1, "n=2": 1, "mixed=1": 2, "mixed=x": 1, "flag=False": 1, "flag=True": 2}
    assert core.one_hot(table).sum().to_dict() == expected
    assert core.one_hot(pd.DataFrame({"code": pd.Categorical(range(20))})).shape == (20, 20)


def test_a_frame_from_elsewhere_is_read_by_its_names():
    table = random_table(2, 200)
    items, rules = mined(table)
    assert_same(core.exceptions(pd.get_dummies(table, prefix_sep="="), rules), core.exceptions(items, rules))
    with pytest.raises(InputError, match="read as one attribute's"):
        core.exceptions(pd.get_dummies(table.add_prefix("q="), prefix_sep="="), rules)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda *_: core.one_hot(pd.DataFrame({"BMI": np.linspace(20, 30, 50)})), "'BMI' is continuous"),
        (lambda *_: core.one_hot(pd.DataFrame({"day": pd.date_range("2020", periods=50)})), "'day' is continuous"),
        (lambda *_: core.one_hot(pd.DataFrame({"a": ["b=c"], "a=b": ["c"]})), "Two values give the item 'a=b=c'"),
        (lambda *_: core.one_hot(pd.DataFrame({"a": [[1], [2]]})), "'a' holds lists"),
        (lambda *_: core.one_hot(pd.DataFrame({"a": []})), "no rows"),
        (lambda items, _: core.rules(items, apriori(items, 0.1)), "use_colnames=True"),
        (lambda items, _: core.rules(items, items), "the column 'itemsets'"),
        (lambda _, rules: core.exceptions(random_table(1), rules), "Make the frame with core.one_hot"),
        (lambda items, rules: core.exceptions(items.iloc[:, 1:], rules), "There is no item 'a=x'"),
        (lambda items, rules: core.exceptions(items, rules, min_im=30), "For 30%, write 0.3"),
        (lambda items, rules: core.score(items, rules.assign(probe=rules["antecedents"])), "an attribute twice"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(*mined(random_table(1)))


def test_too_much_is_refused_with_a_pointer_to_the_engine():
    items, rules = mined(stulong.load_entry())
    for call in (
        lambda: core.one_hot(pd.DataFrame(np.random.default_rng(0).integers(0, 10, (10_000, 50)))),
        lambda: core.rules(items, pd.DataFrame({"itemsets": [frozenset(items.columns[:30])]})),
        lambda: core.exceptions(items, rules, max_probe_len=None),
        lambda: core.exceptions(items, rules, max_probe_len=3),
    ):
        with pytest.raises(InputError, match=r"too many for stulong\.core.*stulong\.find_exceptions"):
            call()


def test_the_defaults_are_the_papers():
    for home in (defaults, thresholds):
        assert (home.MIN_SUPPORT, home.MIN_IM, home.MIN_DU) == (0.01, 0.3, 0.05)


def test_it_loads_little_compiles_nothing_and_leaves_the_warnings_alone():
    program = """
import sys, warnings, pandas
from stulong import core
items = core.one_hot(pandas.DataFrame({"A": list("yn"), "B": list("yn")}))
core.exceptions(items, core.rules(items, pandas.DataFrame({"itemsets": [{"A=y", "B=y"}]})))
assert ("always", None, DeprecationWarning, None, 0) not in warnings.filters
ours = lambda: {name.split(".")[1] for name in sys.modules if name.startswith("stulong.")}
assert ours() == {"core", "errors"}, ours()

from stulong import load_entry, study
assert (study.comparison(load_entry())["status"] == "agrees").sum() == 590
assert ours() == {"core", "errors", "bundled", "study"}, ours()
assert "numba" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
