import inspect
import sys

import numpy as np
import pandas as pd
import pytest
from oracle import keys, random_table
from scipy.stats import norm

import stulong
from stulong import InputError, fit_bins, plan_preparation, prepare
from stulong.preparing.order import span_label
from stulong.study.textbook import load_chat_survey


@pytest.fixture
def survey():
    rng, rows = np.random.default_rng(0), 600
    return pd.DataFrame(
        {
            "respondent": rng.permutation(rows) + 1000,
            "PatientID": rng.integers(0, 10**6, rows),
            "comment": [f"remark {k}" for k in rng.integers(0, 5000, rows)],
            "country": "CZ",
            "blank": np.nan,
            "age": rng.integers(18, 90, rows),
            "weight": rng.normal(80, 12, rows),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "score": rng.integers(1, 6, rows),
            "smokes": rng.random(rows) < 0.3,
            "job": ["clerk", "nurse", None] * 198 + ["pilot", "judge", "diver"] * 2,
        }
    )


def test_default_decisions(survey):
    plan = plan_preparation(survey)
    assert plan.decisions.groupby("decision")["column"].agg(list).to_dict() == {
        "set aside": ["respondent", "PatientID", "comment", "country", "blank"],
        "binned": ["age", "weight", "seen"],
        "kept": ["score", "smokes"],
        "merged": ["job"],
    }
    table = plan.apply(survey)
    assert table["job"].value_counts().to_dict() == {"clerk": 198, "nurse": 198, "Other": 6}
    assert table["score"].cat.categories.tolist() == list("12345")
    for name in ("age", "weight", "seen"):
        assert table[name].value_counts().between(135, 165).all()
        assert table[name][survey[name].sort_values().index].is_monotonic_increasing
    assert len(stulong.find_rules(table))


def test_each_decision_can_be_overridden(survey):
    table = prepare(survey, {"age": "30,50", "weight": "width:3", "score": 2, "job": "keep", "smokes": "drop"})
    assert table.nunique().to_dict() == {"age": 3, "weight": 3, "seen": 4, "score": 2, "job": 5}
    assert (table["age"] == "30–49").equals(survey["age"].between(30, 49))
    assert prepare(survey, {"seen": ["2021-01-01"]})["seen"].cat.categories[1] == "2021-01-01 or later"


def test_a_plan_prepares_a_second_table_alike(survey):
    plan = plan_preparation(survey, {"age": [30, 50]})
    second = plan.apply(survey.head(2).assign(age=[3, 120], job=["astronaut", "nurse"]))
    assert second.dtypes.equals(plan.apply(survey).dtypes)
    assert second[["age", "job"]].to_numpy().tolist() == [["29 or less", "Other"], ["50 or more", "nurse"]]
    with pytest.raises(InputError, match="no column 'age'"):
        plan.apply(survey.drop(columns="age"))


def test_of_two_columns_that_restate_each_other_the_one_in_words_stays(survey):
    table = survey[["score", "smokes"]].assign(grade=survey["score"].map(dict(enumerate("_edcba"))))
    assert list(prepare(table, drop_restated=True)) == ["smokes", "grade"]
    assert list(prepare(table, drop_restated=True, protect="score")) == ["score", "smokes"]


def test_each_method_cuts_where_it_should():
    values = pd.Series([*range(10), *range(20, 30), *range(80, 101)])
    assert fit_bins(values, "width", 4).cuts == (25, 50, 75)
    assert fit_bins(values, "frequency", 4).cuts == (20, 80, 90)
    assert fit_bins(values, "cluster", 2).apply(values).value_counts(sort=False).tolist() == [20, 21]
    assert fit_bins(values, "entropy", 2, target=values >= 24).cuts == (24,)
    assert fit_bins(pd.Series([0] * 90 + [*range(500, 510)])).labels == ["0 or less", "1 or more"]


@pytest.mark.parametrize("method", ["frequency", "width", "cluster"])
@pytest.mark.parametrize("scale", [1e-9, 0.01, 1, 1e12])
def test_a_label_is_true_of_every_value_under_it(method, scale):
    values = pd.Series(np.random.default_rng(1).normal(1, 3, 300) * scale)
    binned = fit_bins(values, method, 5).apply(values)
    assert binned.nunique() == 5
    for text, own in values.groupby(binned):
        words = text.split()
        assert own.min() >= (-np.inf if words[0] == "under" else float(words[0]))
        assert own.max() < (np.inf if words[-1] == "more" else float(words[-1]))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"Age": 3}, "Did you mean 'age'"),
        ({"age": [50, 30]}, "must be rising"),
        ({"age": "quartiles"}, "is no choice for column 'age'"),
        ({"age": "entropy"}, "needs a target"),
        ({"age": 1000}, "at most 100"),
        ({"job": 3}, "'job' has no numbers"),
    ],
)
def test_bad_overrides(survey, overrides, message):
    with pytest.raises(InputError, match=message):
        prepare(survey, overrides)


def test_the_textbooks_two_rules_come_out_of_ranges():
    people, ranges = load_chat_survey(), {"Age": list(range(16, 60, 4))}
    found = stulong.find_range_rules(
        people, ranges, min_support=0.05, min_confidence=0.65, consequent_attributes="Chat"
    )
    measures = {
        (min(a), min(b)): (round(row.support, 3), round(row.confidence, 3))
        for (a, b), row in zip(keys(found), found.itertuples(), strict=True)
    }
    assert measures["Age=16–23", "Chat=yes"] == (0.088, 0.815)
    assert measures["Age=44 or more", "Chat=no"] == (0.168, 0.7)
    assert ("Age=48 or more", "Chat=no") not in measures  # narrower, and no stronger


def test_ranges_respect_the_maximum_support_and_never_meet_in_one_rule():
    frame = stulong.with_ranges(load_chat_survey(), {"Age": list(range(16, 60, 4))}, 0.3)
    assert 0.25 < frame.filter(like="Age=").mean().max() <= 0.3
    rules = stulong.find_rules(frame, max_len=3)
    assert {len(a | b) for a, b in keys(rules)} == {2}


@pytest.mark.parametrize("seed", range(3))
def test_quantitative_rules_agree_with_pandas(seed):
    table, rng = random_table(seed, rows=400, missing=0.2), np.random.default_rng(seed)
    table["y"] = (1e6 + rng.normal(size=400) + (table["a"] == "x")).mask(rng.random(400) < 0.1)
    found = stulong.find_quantitative_rules(table, "y", delta=0.25, min_support=0.05)
    assert found["significant"][0]
    for row in found.to_dict("records"):
        conditions = dict(item.split("=") for item in row["segment"])
        known = table.dropna(subset=[*conditions, "y"])
        meets = (known[list(conditions)] == pd.Series(conditions)).all(axis=1)
        inside, rest = (known["y"][rows].agg(["size", "mean", "median", "std"]) for rows in (meets, ~meets))
        for suffix, expected in (("", inside), ("_rest", rest)):
            ours = [row[name + suffix] for name in ("n", "mean", "median", "std")]
            np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-7)
        error = np.sqrt(sum(side["std"] ** 2 / side["size"] for side in (inside, rest)))
        p = min(1, 2 * norm.sf((abs(inside["mean"] - rest["mean"]) - 0.25) / error))
        assert row["p"] == pytest.approx(p if min(inside["size"], rest["size"]) >= 30 else 1, rel=1e-5)


def test_columns_may_be_numbered():
    table = pd.DataFrame({0: [0] * 30 + [1] * 70, 1: np.arange(100) // 2 + 0.5})
    assert prepare(table, method="entropy", target=0, bins=2)["1"].value_counts(sort=False).tolist() == [30, 70]


@pytest.mark.parametrize("method", ["cluster", "entropy"])
def test_cutting_uses_no_k_means_of_scikit_learn_whose_threads_would_hang_a_fork(survey, monkeypatch, method):
    monkeypatch.setitem(sys.modules, "sklearn.cluster", None)
    assert prepare(survey, method=method, target="smokes")["weight"].nunique() == 4


def test_clustering_finds_groups_of_any_size():
    rng = np.random.default_rng(0)
    values = pd.Series(np.concatenate([rng.normal(mean, 1, size) for mean, size in [(0, 5000), (15, 300), (40, 900)]]))
    assert fit_bins(values, "cluster", 3).apply(values).value_counts(sort=False).tolist() == [5000, 300, 900]


@pytest.mark.parametrize(
    ("usual", "codes"),
    [
        (range(100, 260), {7777: 5, 9999: 6}),
        (range(18, 80), {-9: 5, 999: 20}),
        (range(18, 91), {99: 40}),
        (range(60), {-8: 5, -1: 40}),
        (np.arange(15, 45, 0.25), {99.9: 7}),
    ],
)
def test_a_far_off_code_joins_no_interval(usual, codes):
    column = pd.Series([*usual, *usual, *(code for code, rows in codes.items() for _ in range(rows))])
    plan = plan_preparation(column.to_frame("x"))
    counts = plan.apply(column.to_frame("x"))["x"].value_counts(sort=False)
    assert counts.iloc[4:].to_dict() == {str(code): rows for code, rows in codes.items()}
    assert "far-off codes" in plan.decisions["detail"][0]


@pytest.mark.parametrize("values", [[*range(100)] * 6, [*range(-9, 30)] * 6, [*range(20), 25, 33, 41, 60, 99]])
def test_an_ordinary_end_is_no_code(values):
    assert fit_bins(pd.Series(values)).codes == ()


def test_a_top_coded_answer_joins_the_interval_that_holds_it():
    ages = pd.DataFrame({"age": pd.Categorical([*map(str, range(18, 89))] * 2 + ["89 or older"] * 8)})
    assert prepare(ages)["age"].tail(8).unique().tolist() == ["74 or more"]
    assert prepare(ages, {"age": [50, 95]})["age"].tail(8).unique().tolist() == ["89 or older"]


def test_rare_values_join_neither_a_real_other_nor_take_a_wanted_value():
    jobs = ["clerk"] * 900 + ["other"] * 76 + ["Pilot"] * 8 + ["judge"] * 8 + ["diver"] * 6 + ["spy"] * 2
    table = pd.DataFrame({"job": jobs})

    def counts(**options):
        return prepare(table, **options)["job"].value_counts().to_dict()

    assert counts() == {"clerk": 900, "other": 76, "Rare values": 24}
    assert counts(keep_values={"job": ["pilot", "spy"]}) == {"clerk": 900, "other": 76, "Pilot": 8, "Rare values": 16}
    everything = {"clerk": 900, "other": 76, "Pilot": 8, "judge": 8, "diver": 6}
    assert counts(target="job") == counts(protect="job") == everything


def test_mixed_cells_are_binned_and_times_of_day_stop_nothing():
    times = pd.date_range("2024-01-01", periods=50, freq="7min").time
    table = pd.DataFrame({"dose": [*np.arange(44) + 0.5, *["refused"] * 6], "at": times})
    assert prepare(table).value_counts(sort=False).sort_index().tolist() == [11, 11, 11, 11, 6]


def test_a_missing_value_restates_no_answer():
    table = pd.DataFrame({"a": ["x", "y", None] * 20, "b": [1, 2, 3] * 20})
    assert list(prepare(table, drop_restated=True)) == ["a", "b"]


def test_prepare_takes_the_arguments_of_the_plan_and_explains_each():
    arguments = inspect.signature(prepare).parameters
    assert arguments == inspect.signature(plan_preparation).parameters
    assert set(arguments) <= set(inspect.getdoc(prepare).splitlines())


@pytest.mark.parametrize(
    ("answers", "shown"),
    [
        ({1: 20, 2: 20, 3: 9, 7: 1}, {"1": 20, "2": 20, "3": 9}),
        ({0: 20, 1: 20, 2: 9, 3: 2, 5: 1}, {"0": 20, "1": 20, "2 or more": 12}),
        ({"Never": 1, "Rarely": 9, "Often": 30}, {"Never or Rarely": 10, "Often": 30}),
        ({"red": 20, "blue": 20, "puce": 1}, {"blue": 20, "red": 20}),
    ],
)
def test_a_rare_point_of_a_scale_joins_its_neighbour_and_other_rare_answers_are_said_to_be_missing(answers, shown):
    table = pd.DataFrame({"x": [answer for answer, rows in answers.items() for _ in range(rows)]})
    plan = plan_preparation(table)
    assert plan.apply(table)["x"].value_counts(sort=False).to_dict() == shown
    said = ["made missing", "answers that fewer than 5 people gave count as missing"]
    assert (plan.decisions.iloc[0].tolist()[1:] == said) == (sum(shown.values()) < len(table))


def test_one_yes_cannot_be_read_off_from_the_noes():
    table = pd.DataFrame({"hiv": ["yes"] + ["no"] * 24, "tick": ["x"] + [None] * 24, "a": [*"ab" * 12, "a"]})
    assert list(prepare(table.assign(who=range(25)), design=stulong.Design(cluster="who"))) == ["a", "who"]


def test_a_cut_at_a_pile_of_short_floats_is_short_and_keeps_the_pile_above_it():
    marks = pd.Series(np.repeat([1.0, 1.67, 2.0, 2.3, 2.3299999, 2.67, 3.0, 3.3299999], 50))
    assert stulong.fit_bins(marks, bins=2).labels == ["under 2.32", "2.32 or more"]


def test_a_span_to_an_open_end_that_shares_an_edge_has_a_plain_name():
    labels = ["<12 yrs", "12 yrs", "13-15 yrs", "16 yrs", ">16 yrs"]
    spans = [span_label(labels, *ends) for ends in [(0, 1), (1, 4), (3, 4), (4, 4)]]
    assert spans == ["12 yrs or less", "12 yrs or more", "16 yrs or more", ">16 yrs"]
