import numpy as np
import pandas as pd
import pytest
from oracle import keys, random_table

import stulong
from stulong.study import simulated, simulation


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("measure", ["lift", "du"])
def test_pruning_matches_its_definition(seed, measure):
    table, gain = random_table(seed, rows=300), seed / 10
    if measure == "lift":
        found = stulong.find_rules(table, 0.08, 4)
    else:
        found = stulong.find_exceptions(table, None, 0.1, 0.02, 0.15, max_len=3, max_probe_len=2)
    rows = list(zip(keys(found), found[measure], found["significant"], strict=True))
    expected = [
        key
        for key, strength, sure in rows
        if not any(
            other != key
            and all(map(frozenset.issubset, other, key, strict=True))
            and strength <= as_strong + gain * as_strong
            for other, as_strong, as_sure in rows
            if as_sure or not sure
        )
    ]
    assert keys(stulong.prune(found, gain)) == expected
    assert 0 < len(expected) < len(found)


def test_one_direction_keeps_the_more_confident():
    rules = stulong.find_rules(random_table(0, rows=200))
    once = stulong.one_direction(rules)
    assert len(once) == len(rules) / 2
    assert (once["confidence"] >= once["n_ab"] / once["n_b"]).all()


def test_highlights_are_not_flooded_by_columns_that_restate_each_other():
    table = simulated.simulated(simulated.planted(0.2), seed=0, rows=4000, attributes=6)
    noisy = table["q0"].where(np.arange(4000) % 50 > 0, 0)
    table = table.assign(copy=table["q0"].cat.rename_categories(["no", "yes"]), near_copy=noisy)
    found = stulong.find_exceptions(table)
    best = stulong.highlights(table, found, most=1)
    assert found["significant"].sum() > 20
    assert best["kind"].item() == "reversed"
    assert {"q1", "q2"} < {item.partition("=")[0] for item in frozenset.union(*keys(best)[0])}
    assert len(stulong.highlights(table, found)) <= 3
    (top,) = keys(stulong.highlights(table, stulong.find_rules(table), most=1))
    assert any(item.startswith("q1=") for item in frozenset.union(*top))


def test_changes_in_the_association_lead():
    kinds = pd.Series(["undetermined", "rarer", "weaker", "reversed", "reversed"])
    found = pd.DataFrame({"kind": kinds, "significant": [True] * 4 + [False], "log10_p": [-9, -8, -3, -2, -1]})
    assert stulong.by_evidence(found.assign(p_odds=0.001)).index.tolist() == [3, 2, 0, 1, 4]


def test_null_tables_rarely_yield_a_false_finding():
    null = simulation.false_findings(runs=40, rows=800, attributes=12)
    assert (null["tables with any passing"] > 0.9).all()
    assert (null["tables with a false finding"] <= 0.05).all()


def test_planted_exceptions_are_found_more_often_as_they_grow():
    power = simulation.power(runs=8, cases=[(0.33, 200), (0.33, 3000)], attributes=12).set_index("rows")
    assert power["a significant exception"][200] < 0.5
    assert power["a significant exception"][3000] == 1
