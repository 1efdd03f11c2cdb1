"""Counts against the expanded table, and survey designs against R's survey package (survey/pin.R)."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import random_table
from scipy import stats
from scipy.special import expit

import stulong
from stulong import Design, InputError
from stulong.core.measures import ExceptionCounts, RuleCounts
from stulong.counting.cells import Cells, totals_of
from stulong.counting.encoding import encode
from stulong.mining.frames import KNOWN_COUNTS
from stulong.study import simulated, simulation

SAMPLE = pd.read_csv(Path(__file__).with_name("survey") / "sample.csv")
PINNED = pd.read_csv(Path(__file__).with_name("survey") / "pinned.csv", index_col=["design", "what"])
DESIGNS = {
    "weights": Design(weight="w"),
    "full": Design(weight="w", strata="stratum", cluster="psu"),
    "lonely": Design(weight="w", strata="lonely", cluster="psu"),
    "subpopulation": Design(weight="w", strata="stratum", cluster="psu", subpopulation="adult"),
}
RULE, EXCEPTION = [("A=1", "B=1")], [("A=1", "B=1", "Z=1")]


def sample_for(design, *more):
    return SAMPLE[["A", "B", "Z", *more, *design.columns]]


@pytest.mark.parametrize("name", DESIGNS)
def test_estimates_errors_and_p_values_are_those_of_r(name):
    design, r = DESIGNS[name], PINNED.loc[name]
    table, reach = sample_for(design), r["df"].map(lambda df: stats.t.ppf(0.975, df))
    assert r.loc["odds_ratio", "df"] < r.loc["change", "df"] < r.loc["rule", "df"]

    rule = stulong.score_rules(table, RULE, design=design).iloc[0]
    ours = [np.log(rule["odds_ratio"]), 2 * rule["p"], rule["confidence"], rule["confidence_error"], rule["df"]]
    assert ours == pytest.approx([*r.loc["rule", ["estimate", "p"]], *r.loc["confidence", ["estimate", "error", "df"]]])
    ends = np.log(stulong.add_intervals(rule.to_frame().T.infer_objects())[["lift_low", "lift_high"]].iloc[0])
    assert ends.tolist() == pytest.approx(
        r.loc["lift", "estimate"] + reach["lift"] * r.loc["lift", "error"] * np.array([-1, 1])
    )

    part = stulong.score_rules(table, [("Z=1", "B=0")], design=design).iloc[0]
    assert [2 * part["p"], part["df"]] == pytest.approx(r.loc["rule in a part", ["p", "df"]].tolist())

    exception = stulong.score_exceptions(table, EXCEPTION, design=design).iloc[0]
    gaps = r.loc[["gap among A", "gap among B"]]
    assert exception["p"] == pytest.approx(stats.t.cdf(gaps["estimate"] / gaps["error"], gaps["df"]).max())

    found = stulong.score_interactions(table, EXCEPTION, design=design).iloc[0]
    assert [found["p"], exception["p_odds"]] == pytest.approx([r.loc["change", "p"]] * 2)
    for what in ("change", "odds_ratio", "risk_ratio", "risk_difference"):
        column = what if what == "change" else f"{what}_inside"
        ours = found[[f"{column}_low", column, f"{column}_high"]].to_numpy(float)
        theirs = r.loc[what, "estimate"] + reach[what] * r.loc[what, "error"] * np.array([-1, 0, 1])
        assert (ours if what == "risk_difference" else np.log(ours)) == pytest.approx(theirs, rel=1e-6), what

    segments = stulong.find_quantitative_rules(sample_for(design, "Y"), "Y", design=design, max_len=1)
    mean = segments[segments["segment"] == frozenset(["A=1"])].iloc[0]
    assert [mean["difference"], mean["p"]] == pytest.approx(r.loc["mean", ["estimate", "p"]].tolist())


def test_the_search_gives_the_p_of_r_and_counts_people():
    design = DESIGNS["full"]
    found = stulong.find_interactions(sample_for(design), design=design, keep_all=True).iloc[0]
    assert found["p"] == pytest.approx(PINNED.loc[("full", "change"), "p"])
    assert (found["n"], found["known"]) == (len(SAMPLE), SAMPLE["Z"].count())


def asked_in_three_strata(seed):
    """Thirty strata of two clusters. A and B are independent, vary much by cluster, and A is asked in three strata."""
    rng, cluster = np.random.default_rng(seed), np.arange(6000) % 60
    a, b = rng.random((2, 6000)) < expit(rng.normal(0, 1, (2, 60))[:, cluster])
    return pd.DataFrame({"A": np.where(cluster < 6, a, np.nan), "B": b * 1, "stratum": cluster // 2, "psu": cluster})


def test_a_question_asked_in_few_strata_has_their_degrees_of_freedom():
    design = Design(strata="stratum", cluster="psu")
    found = [stulong.find_rules(asked_in_three_strata(seed), 0.001, design=design) for seed in range(60)]
    assert set(pd.concat(found)["df"]) == {3}
    assert np.mean([rules["significant"].any() for rules in found]) <= 0.05


def test_equal_weights_change_nothing_and_nearly_equal_ones_little():
    table, design = stulong.prepare(stulong.load_nhefs()), Design(weight="w")
    for search in (stulong.find_rules, stulong.find_interactions, stulong.find_exceptions):
        pd.testing.assert_frame_equal(search(table.assign(w=1), design=design), plain := search(table))
        weights = np.random.default_rng(0).lognormal(0, 0.05, len(table))
        assert search(table.assign(w=weights), design=design)["significant"].sum() >= 0.8 * plain["significant"].sum()


def test_weights_cost_no_more_findings_than_losing_as_much_information_does():
    table = stulong.prepare(stulong.load_nhefs())
    weights = np.random.default_rng(0).lognormal(0, 0.3, len(table))
    weighted = stulong.find_exceptions(table.assign(w=weights), design=Design(weight="w"))
    fewer = table.sample(frac=weights.mean() ** 2 / np.mean(weights**2), random_state=0)  # Kish's effective size
    assert weighted["significant"].sum() >= 0.8 * stulong.find_exceptions(fewer)["significant"].sum() > 20


def test_people_are_counted_among_the_known_rows_however_late_they_come():
    table = pd.DataFrame(
        {"A": ["n"] * 9000 + ["y"] * 70, "B": ["y"] * 9050 + [None] * 20, "who": np.arange(9070) // 10}
    )
    items = encode(table, design=Design(person="who"))
    cells = Cells.of_rules(items, items.numbers([["A=y"]]), items.numbers([["B=y"]]))
    assert cells.people(np.indices((2, 2, 2))[1:2], enough=np.inf).item() == 5


def test_a_variance_is_never_below_that_of_independent_rows():
    cells = {(1, 1): 30, (1, 0): 20, (0, 1): 20, (0, 0): 30}
    rows = [(a, b, cluster) for cluster in range(10) for (a, b), size in cells.items() for _ in range(size)]
    table = pd.DataFrame(rows, columns=["A", "B", "psu"])  # the clusters are all alike
    t = np.log(30 * 30 / 20 / 20) / np.sqrt(2 / 300 + 2 / 200)
    assert stulong.score_rules(table, RULE, design=Design(cluster="psu"))["p"].item() == pytest.approx(stats.t.sf(t, 9))


def every_search(table, design=None):
    rules = stulong.find_rules(table.drop(columns="y"), 0.02, 3, design=design)
    plain = table.drop(columns="y")
    exceptions = stulong.find_exceptions(plain, design=design)
    interactions = stulong.find_interactions(plain, keep_all=True, design=design)
    segments = stulong.find_quantitative_rules(table, "y", design=design)
    return {
        "rules": stulong.add_intervals(rules),
        "adjusted rules": stulong.find_rules(plain, adjust="e", known_rows=True, design=design),
        "exceptions": exceptions,
        "gaps": stulong.find_confidence_exceptions(plain, design=design),
        "interactions": interactions,
        "adjusted interactions": stulong.find_interactions(plain, adjust="e", keep_all=True, design=design),
        "segments": segments,
        "groups": stulong.compare_groups(plain, rules.head(5), "e", total=True, design=design),
        "adjustment": stulong.adjust(plain, pd.concat([exceptions.head(5), interactions]), "e", design=design),
        "adjusted segments": stulong.adjust(table, segments.head(5), "e", design=design),
        "confirmation": stulong.confirm(plain, interactions, design=design),
        "highlights": stulong.highlights(plain, rules, design=design),
        "ranges": stulong.find_range_rules(table, {"y": 5}, design=design),
    }


def with_numbers(seed, rows):
    rng = np.random.default_rng(seed)
    return random_table(seed, rows).assign(y=rng.normal(size=rows).round(2), w=rng.integers(0, 9, rows))


def assert_all_equal(found, expected):
    for name, frame in expected.items():
        assert len(frame), name
        pd.testing.assert_frame_equal(found[name], frame, obj=name, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_with_a_count_every_result_is_that_of_the_expanded_table(seed):
    table = with_numbers(seed, 300)
    expanded = table.loc[table.index.repeat(table["w"])].drop(columns="w")
    assert_all_equal(every_search(table, Design(count="w")), every_search(expanded))
    ours, theirs = stulong.analyse(table, count="w", group="e"), stulong.analyse(expanded, group="e", cluster="none")
    for result in ("rules", "exceptions", "interactions", "sample", "rules_by_group"):
        pd.testing.assert_frame_equal(getattr(ours, result), getattr(theirs, result), obj=result)


def test_the_scale_of_weights_changes_nothing_and_a_weight_of_0_leaves_the_row_out():
    table, design = with_numbers(0, 1500), Design(weight="w")
    assert_all_equal(every_search(table[table["w"] > 0].eval("w = 1000 * w"), design), every_search(table, design))


def test_weighted_measures_are_those_of_the_population():
    table = with_numbers(1, 800).drop(columns="y")
    weighted, counted = (stulong.find_exceptions(table, design=Design(**{role: "w"})) for role in ("weight", "count"))
    both = weighted.merge(counted, on=["antecedents", "consequents", "probe"])
    assert len(both) == len(weighted) == len(counted) > 0
    for measure in ("im", "du", "support", "confidence_inside"):
        np.testing.assert_allclose(both[f"{measure}_x"], both[f"{measure}_y"], atol=1e-9)
    assert (weighted["n"] == (table["w"] > 0).sum()).all()


def test_totals_in_the_billions_stay_right():
    cells = {"yyy": 7, "yny": 8, "nyy": 13, "nny": 22, "yyn": 13, "ynn": 12, "nyn": 7, "nnn": 18}
    table = pd.DataFrame([(*key, size * 10**9) for key, size in cells.items()], columns=[*"ABZ", "Freq"])
    found = stulong.find_exceptions(table, [("A=y", "B=y")], design=Design(count="Freq"))
    assert found[["im", "du", "n", "significant"]].to_numpy().tolist() == [[0.3, 0.05, 10**11, True]]
    change = stulong.find_interactions(table, "B=y", design=Design(count="Freq"))["change"].item()
    assert abs(np.log(change)) == pytest.approx(np.log((13 * 18 / 12 / 7) / (7 * 22 / 8 / 13)))
    with pytest.raises(InputError, match="'Freq' holds counts"):
        stulong.find_rules(table)


def test_findings_keep_their_design(tmp_path):
    design = DESIGNS["full"]
    stulong.write_results(stulong.find_rules(table := sample_for(design), design=design), tmp_path / "rules.csv")
    rules = stulong.read_results(tmp_path / "rules.csv")
    np.testing.assert_allclose(stulong.confirm(table, rules)["p"], rules["p"])
    assert "df" in stulong.find_exceptions(table, rules)
    with pytest.raises(InputError, match="no weight column 'w'"):
        stulong.confirm(table[["A", "B", "Z"]], rules)


def test_groups_and_where_are_subpopulations():
    expected = PINNED.loc[("subpopulation", "rule"), "p"] / 2
    groups = stulong.compare_groups(sample_for(DESIGNS["full"], "adult"), RULE, "adult", design=DESIGNS["full"])
    assert groups.set_index("group")["p"]["True"] == pytest.approx(expected)
    options = {"weight": "w", "strata": "stratum", "cluster": "psu", "columns": ["A", "B"], "outcome": "B=1"}
    assert stulong.analyse(SAMPLE, where="adult=true", **options).rules["p"].item() == pytest.approx(expected)


@pytest.mark.parametrize(("design", "unit"), [(Design(cluster="lonely"), "lonely"), (DESIGNS["full"], "stratum")])
def test_a_hold_out_keeps_clusters_whole(design, unit):
    first, second = stulong.hold_out(SAMPLE, design=design)
    assert len(first) + len(second) == len(SAMPLE)
    assert set(first[unit]).isdisjoint(second[unit])


@pytest.mark.parametrize(
    ("design", "value", "message"),
    [
        ({"weight": "w"}, -1, "'w' is negative in 1 of"),
        ({"count": "w"}, None, "'w' is missing in 1 of"),
        ({"weight": "w"}, "heavy", "'w' is not a number"),
        ({"count": "w"}, 1.5, "'w' is not a whole number"),
        ({"cluster": "psu"}, 1, "With 'psu'.* 3 cluster"),
        ({"count": "w", "cluster": "psu"}, 1, "cannot be combined"),
    ],
)
def test_a_bad_design_names_the_column(design, value, message):
    table = SAMPLE[["A", "B", "psu"]].assign(w=pd.Series([value] + [1] * (len(SAMPLE) - 1)))
    with pytest.raises(InputError, match=message):
        stulong.find_rules(table, design=Design(**design))


def test_null_samples_rarely_yield_a_finding_unless_the_design_is_ignored():
    rates = simulation.false_under_designs(runs=20, rows=1500, attributes=7)
    assert (rates[["a rule", "an exception", "an interaction"]].mean() <= 0.05).all()
    assert rates["one, ignoring the design"].mean() > 0.5


def test_a_planted_interaction_is_found_under_informative_weights():
    table, design = simulated.surveyed(simulated.planted(1), simulated.informative_weights, 0, 5000, 6)
    found = stulong.find_interactions(table, design=design).iloc[0]
    assert found["change_low"] < 1 / 6 < found["change_high"] < 0.5


def test_an_empty_cell_gives_p_1_even_where_the_fit_only_creeps():
    rng = np.random.default_rng(0)
    for _ in range(60):  # sparse tables, many of whose fits end on a boundary
        table = pd.DataFrame(rng.integers(0, 3, (40, 3)), columns=list("ABZ"))
        table = table.assign(B=table["B"].mask(rng.random(40) < 0.7, (table["A"] + table["Z"]) // 2), person=range(40))
        found = stulong.find_interactions(pd.concat([table] * 30), design=Design(cluster="person"), keep_all=True)
        cells = totals_of(ExceptionCounts(*(RuleCounts.of(found, KNOWN_COUNTS[k : k + 4]) for k in (0, 4)))).reshape(
            -1, 8
        )
        assert (found["p"][cells.min(axis=1) == 0] == 1).all()
