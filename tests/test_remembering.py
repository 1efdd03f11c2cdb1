"""A boolean frame gives its table's answer or is refused, and a result remembers how it was made."""

import numpy as np
import pandas as pd
import pytest
from oracle import keys, random_table

import stulong
from stulong import InputError, find_exceptions, find_rules, one_hot


def by_key(found, columns=("p", "known", "n_ab")):
    return {key: tuple(row) for key, row in zip(keys(found), found[list(columns)].to_numpy().round(12), strict=True)}


def with_gaps():
    table = random_table(3, rows=600, missing=0)
    return table.assign(a=table["a"].mask(np.arange(600) % 3 == 0))


def test_joining_columns_gives_the_tables_answer_or_is_refused():
    flag = pd.Series(np.arange(600) % 2 == 0, name="flag")
    whole = random_table(3, rows=600, missing=0)
    assert by_key(find_exceptions(whole)).items() < by_key(find_exceptions(one_hot(whole).join(flag))).items()
    assert by_key(find_rules(with_gaps())).items() < by_key(find_rules(one_hot(with_gaps()).assign(flag=flag))).items()
    for joined in (one_hot(with_gaps()).join(flag), one_hot(whole).join(flag.map({True: "u", False: "v"}))):
        with pytest.raises(InputError, match="in the table of categories"):
            find_rules(joined)


def test_dropping_columns_gives_the_tables_answer_or_is_refused():
    frame, expected = one_hot(with_gaps()), by_key(find_exceptions(with_gaps()), ["p", "known", "p_odds"])
    for gone in (["b=x"], [name for name in frame if name.startswith("a=")]):
        left = {key: row for key, row in expected.items() if frozenset(gone).isdisjoint(frozenset.union(*key))}
        assert by_key(find_exceptions(frame.drop(columns=gone)), ["p", "known", "p_odds"]) == left != {}
    with pytest.raises(InputError, match="no value of 'a'"):
        find_rules(frame.drop(columns="a=x"))


@pytest.mark.parametrize("rename", [{"b=x": "B is x"}, str.upper, lambda name: name.replace("=", "_")])
def test_renaming_columns_is_refused(rename):
    with pytest.raises(InputError, match="may be the same items"):
        find_rules(one_hot(with_gaps()).rename(columns=rename))


@pytest.fixture(scope="module")
def table():
    rng, table = np.random.default_rng(0), random_table(1, rows=5000)
    flips = (table["a"] == "x") & (table["c"] == "x") & (rng.random(5000) < 0.5)
    return table.assign(b=table["b"].mask(flips, "y"), y=rng.normal(size=5000) + (table["a"] == "x") / 2)


@pytest.fixture(scope="module")
def results(table):
    plain = table.drop(columns="y")
    found = [
        find_rules(plain),
        find_rules(plain, known_rows=True),
        find_rules(plain, adjust="e"),
        find_exceptions(plain, min_im=0.1),
        find_exceptions(plain, min_im=0.1, direction="stronger"),
        stulong.find_confidence_exceptions(plain),
        stulong.find_confidence_exceptions(plain, direction="stronger"),
        stulong.find_interactions(plain),
        stulong.find_quantitative_rules(table, "y", delta=0.1),
    ]
    return [frame[frame["significant"]].tail(12) for frame in found]


def test_each_kind_is_confirmed_on_its_own_table_after_concat_and_saving(table, results, tmp_path):
    assert all(map(len, results))
    stulong.write_results(
        mixed := pd.concat(results, ignore_index=True).sample(frac=1, random_state=0), tmp_path / "all.csv"
    )
    saved = stulong.read_results(tmp_path / "all.csv")
    assert saved["candidates"].tolist() == mixed["candidates"].tolist()
    again = stulong.confirm(table, saved)
    assert again["test"].tolist() == mixed["test"].tolist()
    np.testing.assert_allclose(again["p"] * mixed["splits"].fillna(1).to_numpy(), mixed["p"], rtol=1e-6)
    assert again["significant"].all()


def test_scoring_keeps_the_direction_and_the_test(table, results):
    for found in results[3:8]:
        scored = stulong.score_exceptions(table, found)
        assert scored["significant"].all()
        assert scored[["test", "direction"]].equals(found[["test", "direction"]])


def test_every_function_takes_every_kind(table, results):
    for found in [*results, pd.concat(results, ignore_index=True)]:
        adjusted = stulong.adjust(table.assign(s=["u", "v"] * 2500), found, "s")
        assert (adjusted["adjusted_p"] < 0.05).all()
        for select in (stulong.by_evidence, stulong.prune, stulong.one_direction):
            assert 0 < len(select(found)) <= len(found)
        assert len(stulong.highlights(table, found)) > 0
        assert all("chance" in stulong.explain(row) for _, row in found.iterrows())
    for found in results:
        groups = stulong.compare_groups(table.assign(s=["u", "v"] * 2500), found, "s", total=True)
        assert groups["group"].tolist() == ["u", "v", "total"] * len(found)


def test_tuples_go_wherever_findings_do(table):
    named = [("a=x", "b=y"), ("a=x", {"b": "x"}, ["c=x"])]
    scored = stulong.confirm(table, named)
    assert scored["test"].tolist() == ["lift", "du"]
    assert stulong.adjust(table, named, "d")["adjusted_p"].equals(stulong.adjust(table, scored, "d")["adjusted_p"])


def test_either_one_hot_leaves_a_refusal_off_the_scale():
    rng, scale = np.random.default_rng(0), ["Never", "Sometimes", "Always", "Refused"]
    table = random_table(3, rows=600, missing=0)
    table["often"] = pd.Categorical(rng.choice(scale, 600), scale, ordered=True)
    expected = stulong.find_interactions(table, keep_all=True)
    for frame in (one_hot(table), stulong.core.one_hot(table)):
        pd.testing.assert_frame_equal(stulong.find_interactions(frame, keep_all=True), expected)
