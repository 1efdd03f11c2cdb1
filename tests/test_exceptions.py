import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from oracle import Oracle, exactly, keys, random_table, two_strata

from stulong import Design, find_confidence_exceptions, find_exceptions, find_rules, one_hot, score_exceptions
from stulong.core import measures
from stulong.mining import search


@pytest.mark.parametrize("direction", ["weaker", "stronger"])
@pytest.mark.parametrize("seed", range(12))
def test_exceptions_match_the_oracle(seed, direction):
    table, sign = random_table(seed), 1 if direction == "weaker" else -1
    max_len, probe_len = 2 + seed % 2, 1 + seed // 2 % 2
    min_im, min_du = [(0.3, 0.05), (0, 0), (-0.5, -0.25)][seed % 3]
    oracle = Oracle(table)
    candidates = oracle.candidates(oracle.rules(0.08, max_len), 0.08, probe_len)
    scores = {key: oracle.im_du(*key, pick=max if sign > 0 else min) for key in candidates}
    expected = {
        key for key, (im, du) in scores.items() if sign * im >= exactly(min_im) and sign * du >= exactly(min_du)
    }
    found = find_exceptions(
        table, None, min_im, min_du, 0.08, max_len=max_len, max_probe_len=probe_len, direction=direction
    )
    assert set(keys(found)) == expected
    assert len(found) == len(expected)
    assert found.attrs["candidates"] == len(candidates) / 2
    for (a, b, z), row in zip(keys(found), found.itertuples(), strict=True):
        assert (row.im, row.du) == tuple(map(float, scores[a, b, z]))
        assert [row.n_z, row.n_az, row.n_bz, row.n_abz] == [oracle.count(s | z) for s in (z, a, b, a | b)]
        assert row.expected_support == float(oracle.sup(a | b) * oracle.sup(z))


@pytest.mark.parametrize("seed", range(4))
def test_confidence_exceptions_match_the_oracle(seed):
    table, sign = random_table(seed), (1, -1)[seed % 2]
    oracle = Oracle(table)
    candidates = oracle.candidates(oracle.rules(0.05, 2), 0.05)
    gaps = {
        (a, b, z): oracle.sup(a | b) / oracle.sup(a) - oracle.sup(a | b | z) / oracle.sup(a | z)
        for a, b, z in candidates
        if oracle.count(a | z)
    }
    found = find_confidence_exceptions(table, None, 0.1, 0.05, direction="weaker" if sign > 0 else "stronger")
    expected = {key: float(gap) for key, gap in gaps.items() if sign * gap >= Fraction(1, 10)}
    assert dict(zip(keys(found), found["confidence_gap"], strict=True)) == expected != {}
    assert found.attrs["candidates"] == len(candidates)


@pytest.mark.parametrize("design", [None, Design(weight="w")])
def test_the_significant_ones_alone_are_those_of_the_whole_search(design):
    table = random_table(1, rows=4000, missing=0.2)
    table = table.assign(w=np.arange(4000) % 3 + 1) if design else table
    whole = find_exceptions(table, min_im=0.1, min_du=0.01, design=design)
    few = find_exceptions(table, min_im=0.1, min_du=0.01, design=design, significant_only=True)
    same = [name for name in whole if not name.startswith("q_") and name != "kind"]
    pd.testing.assert_frame_equal(few[same], whole.loc[whole["significant"], same])
    assert 0 < len(few) < len(whole) == 2 * few.attrs["passed"]


def test_block_size_changes_nothing(monkeypatch):
    table = random_table(1, rows=200)
    whole = find_exceptions(table, max_len=3, max_probe_len=2)
    monkeypatch.setattr(search, "BLOCK_CELLS", 500)
    monkeypatch.setattr(search, "BLOCK_PROBES", 13)
    pd.testing.assert_frame_equal(find_exceptions(table, max_len=3, max_probe_len=2), whole)


def test_every_route_gives_the_same_frame():
    table = random_table(2, rows=200, missing=0.2)
    frame, expected = one_hot(table), find_exceptions(table, max_len=3)
    theirs = association_rules(
        apriori(frame, 0.0099, use_colnames=True, max_len=3), metric="lift", min_threshold=1.000001
    )
    assert len(expected) > 20
    for given, rules in [
        (frame, None),
        (table, theirs),
        (frame, pd.concat([theirs, theirs]).sample(frac=1, random_state=0)),
    ]:
        pd.testing.assert_frame_equal(find_exceptions(given, rules, max_len=3), expected)


def test_scoring_by_name_agrees_with_the_search():
    table = random_table(3, rows=200, missing=0.2)
    found = find_exceptions(table)
    same = [name for name in found if not name.startswith("q") and name not in {"significant", "kind", "candidates"}]
    pd.testing.assert_frame_equal(score_exceptions(table, found)[same], found[same])


def test_probe_attributes_and_one_way_rules():
    table = random_table(3, rows=200)
    found = find_exceptions(table, find_rules(table, consequent_attributes="a"), 0, -1, probe_attributes="e")
    assert {(min(b)[0], min(z)[0]) for _, b, z in keys(found)} == {("a", "e")}


def test_im_and_du_on_their_thresholds_pass():
    table = two_strata(inside=(50, 15, 20, 7), outside=(50, 25, 20, 13))
    found = find_exceptions(table, [("A=y", "B=y")])
    assert found[["im", "du"]].to_numpy().tolist() == [[0.3, 0.05]]
    assert find_exceptions(table, [("A=y", "B=y")], min_du=0.05 + 1e-15).empty


def test_du_stays_exact_on_tens_of_millions_of_rows():
    scale = np.random.default_rng(0).integers(200_001, 900_000, 200)
    whole, inside = (measures.RuleCounts(*np.outer(c, scale)) for c in ([100, 40, 40, 20], [50, 15, 20, 7]))
    assert search.Criterion("du", 1, 0.3, 0.05).passes(measures.ExceptionCounts(whole, inside)).all()


def test_an_empty_result_keeps_columns_and_types():
    table = random_table(0, rows=100)
    empty = find_exceptions(table).iloc[:0]
    for found in (
        find_exceptions(table, min_du=99),
        find_exceptions(table, []),
        find_exceptions(table, min_support=1),
        find_exceptions(table[["a", "b"]]),
        score_exceptions(table, []),
    ):
        pd.testing.assert_frame_equal(found, empty)


def test_editing_one_column_leaves_the_others():
    found = find_exceptions(random_table(0, rows=100, missing=0))
    found.loc[0, "n_a"] = -1
    assert found.loc[0, "known_a"] > 0


def test_order_does_not_depend_on_the_hash_seed():
    code = (
        "import oracle, stulong; t = oracle.random_table(1, 90);"
        "found = stulong.find_exceptions(t, stulong.find_rules(t, max_len=3));"
        "print([[sorted(s) for s in k] for k in oracle.keys(found)])"
    )
    runs = {
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=Path(__file__).parent, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(runs) == 1
    assert len(runs.pop()) > 1000
