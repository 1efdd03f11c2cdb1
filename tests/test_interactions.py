import warnings
from math import comb

import numpy as np
import pandas as pd
import pytest
import slow_interactions as slow
import statsmodels.formula.api as smf
from oracle import from_cells, keys, random_table, two_strata
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import stulong
from stulong import InputError, find_interactions, score_interactions
from stulong.counting import tables
from stulong.counting.encoding import encode
from stulong.mining import interactions
from stulong.mining.orienting import other_side
from stulong.study import simulated, simulation

NAMED = [("A=y", "B=y", "Z=y")]


def sets_of(found):
    return [frozenset(item.partition("=")[0] for part in key for item in part) for key in keys(found)]


def hard_table(seed, rows):
    """Attributes of 2 to 6 values that share a cause, some ordered, some with missing or unused values."""
    rng = np.random.default_rng(seed)
    cause, columns = rng.normal(size=rows), {}
    for k in range(6):
        size = int(rng.integers(2, 7))
        score = cause * (rng.normal() + (k > 3) * (cause > 0.5)) + rng.normal(size=rows)
        codes = np.searchsorted(np.quantile(score, rng.dirichlet(np.full(size, 2.0)).cumsum()[:-1]), score)
        codes = np.where(rng.random(rows) < 0.2 * (k == seed % 8), -1, codes + (codes > 1) * (k == 2))
        columns[f"q{k}"] = pd.Categorical.from_codes(codes, range(size + 1), ordered=bool(rng.integers(2)))
    return pd.DataFrame(columns)


@pytest.mark.parametrize(("seed", "rows"), [(0, 150), (1, 400), (2, 1500), (3, 1500), (4, 20_000), (7, 6000)])
def test_the_search_agrees_with_the_slow_reference_and_the_screen_loses_nothing(seed, rows):
    table = hard_table(seed, rows)
    expected, found = slow.interactions(table), find_interactions(table, keep_all=True)
    assert set(sets_of(found)) == set(expected.index)
    ordered = expected.loc[sets_of(found)]
    assert found["splits"].tolist() == ordered["splits"].tolist()
    np.testing.assert_allclose(found["log10_p"] * np.log(10), ordered["log_p"], rtol=2e-3, atol=0.03)
    q = multipletests(np.append(np.exp(ordered["log_p"]), np.ones(20 - len(ordered))), method="fdr_bh")[1]
    significant = find_interactions(table)
    assert set(sets_of(significant)) == set(ordered.index[q[: len(ordered)] <= 0.05])
    assert significant["significant"].all()
    own = expected.loc[sets_of(significant)].assign(ours=np.abs(np.log(significant["change"].to_numpy()))).dropna()
    np.testing.assert_allclose(own["ours"], own["change"], rtol=1e-4)
    assert rows < 5000 or len(own)
    assert (found["candidates"] == comb(6, 3)).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_that_of_a_poisson_glm(seed):
    table = hard_table(seed, 4000).iloc[:, 3:].dropna()
    cells = table.value_counts().rename("rows").reset_index()
    cells = cells[np.all([cells[name].isin(table[name].unique()) for name in table], axis=0)].astype(int)
    with warnings.catch_warnings(action="ignore"):
        cells["fit"] = (
            smf.poisson("rows ~ (C(q3) + C(q4) + C(q5)) ** 2", cells)
            .fit(disp=0, method="bfgs", gtol=1e-9, maxiter=2000)
            .predict()
        )
    named = [(f"q3={row.q3}", f"q4={row.q4}", f"q5={row.q5}") for row in cells.itertuples()]
    scored = score_interactions(table, named)
    assert scored["observed"].tolist() == cells["rows"].tolist()
    np.testing.assert_allclose(scored["expected"], cells["fit"], atol=0.01)


def test_counting_by_rows_gives_what_bitsets_do(monkeypatch):
    table = hard_table(1, 5000)
    expected = find_interactions(table, keep_all=True)
    monkeypatch.setattr(tables, "CELLS_PER_PASS", 0)
    monkeypatch.setattr(interactions, "SETS_PER_TASK", 2)
    pd.testing.assert_frame_equal(find_interactions(table, keep_all=True), expected)


def test_risks_and_their_intervals_are_statsmodels():
    inside, outside = (500, 200, 180, 80), (1500, 600, 600, 400)
    row = score_interactions(two_strata(inside, outside), NAMED).iloc[0]
    for place, (n, a, b, ab) in {"inside": inside, "outside": outside}.items():
        cells = Table2x2([[ab, a - ab], [b - ab, n - a - b + ab]])
        expected = {
            "risk_exposed": (ab / a, *proportion_confint(ab, a, method="wilson")),
            "risk_unexposed": ((b - ab) / (n - a), *proportion_confint(b - ab, n - a, method="wilson")),
            "risk_ratio": (cells.riskratio, *cells.riskratio_confint()),
            "odds_ratio": (cells.oddsratio, *cells.oddsratio_confint()),
            "risk_difference": (ab / a - (b - ab) / (n - a), *confint_proportions_2indep(ab, a, b - ab, n - a, "wald")),
        }
        for name, values in expected.items():
            assert row[[f"{name}_{place}{end}" for end in ("", "_low", "_high")]].tolist() == pytest.approx(values), (
                name
            )
    error = np.sqrt(sum(1 / cell for cell in (80, 120, 100, 200, 400, 200, 200, 700)))
    expected = (80 * 200 / 120 / 100) / 7 * np.exp(1.959964 * error * np.array([0, -1, 1]))
    assert row[["change", "change_low", "change_high"]].tolist() == pytest.approx(expected)


def test_an_empty_cell_still_has_intervals():
    row = score_interactions(two_strata((100, 40, 30, 0), (1500, 600, 600, 400)), NAMED).iloc[0]
    assert (row["odds_ratio_inside"], row["odds_ratio_inside_low"], row["kind"]) == (0, 0, "reversed")
    assert 0 < row["odds_ratio_inside_high"] < 1
    assert 0 < row["change_low"] < row["change_high"] < 0.1


@pytest.mark.parametrize(
    ("inside", "outside", "kind"),
    [
        ((2000, 800, 800, 320), (8000, 3200, 3200, 1920), "weaker"),
        ((2000, 800, 800, 200), (8000, 3200, 3200, 1920), "reversed"),
        ((2000, 800, 800, 700), (8000, 3200, 3200, 1920), "stronger"),
        ((2000, 800, 800, 320), (8000, 3200, 3200, 700), "weaker"),  # of a negative association
        ((2000, 800, 800, 100), (8000, 3200, 3200, 1100), "stronger"),
        ((2000, 200, 200, 54), (8000, 3200, 3200, 1920), "undetermined"),  # DU is 0.16, and nothing changes
    ],
)
def test_kinds(inside, outside, kind):
    table = two_strata(inside, outside)
    assert score_interactions(table, NAMED)["kind"].item() == kind
    found = find_interactions(table, "B=y", subgroups="Z", keep_all=True).iloc[0]
    assert (found["kind"], found["probe"], found["consequents"]) == (kind, {"Z=y"}, {"B=y"})
    strongest = max(found["odds_ratio_inside"], found["odds_ratio_outside"], key=lambda odds: abs(np.log(odds)))
    assert strongest > 1


def bands(odds_ratios, shares=(0.05, 0.2, 0.5, 0.8), rows=5000):
    """Four bands of Z in which A and B are each as common as given, and about as associated."""
    cells = {}
    for band, (odds, p) in enumerate(zip(odds_ratios, shares, strict=True)):
        weights = {"yy": p * p * odds, "yn": p * (1 - p), "ny": p * (1 - p), "nn": (1 - p) ** 2}
        cells |= {f"{key}{band}": round(rows * weight / sum(weights.values())) for key, weight in weights.items()}
    return from_cells(cells)


def test_pooling_never_yields_a_change():
    table = bands([1, 1, 1, 1])
    assert find_interactions(table).empty
    found = stulong.find_exceptions(table, [("A=y", "B=y")])
    assert found["significant"].any()
    assert (found["odds_ratio_outside"] > 2 * found["odds_ratio_inside"]).any()
    for frame in (found, stulong.score_exceptions(table, found), stulong.confirm(table, found)):
        assert set(frame["kind"]) <= {"rarer", "undetermined"}


def test_a_pooled_odds_ratio_is_no_reversal_and_the_sentence_gives_the_stratified_one():
    table = bands([1, 0.3, 1, 1])
    row = score_interactions(table, [("A=y", "B=y", "Z=1")]).iloc[0]
    assert row["odds_ratio_inside_high"] < 1 < row["odds_ratio_outside_low"]
    assert (row["kind"], row["stratified_odds_ratio_outside"]) == ("stronger", pytest.approx(1, abs=0.01))
    assert "against 1.00" in stulong.explain(row)
    assert stulong.score_exceptions(table, [("A=y", "B=y", "Z=1")])["kind"].item() == "stronger"


def test_longer_conditions_are_tested_on_their_full_table_or_left_undetermined():
    rng = np.random.default_rng(0)
    table = two_strata((2000, 800, 800, 200), (8000, 3200, 3200, 1920)).assign(C=rng.choice(list("xyz"), 10_000))
    named = [({"A=y", "C=x"}, "B=y", "Z=y")]
    joined = table.assign(A=table["A"] + table["C"])
    ours, expected = score_interactions(table, named), score_interactions(joined, [("A=yx", "B=y", "Z=y")])
    np.testing.assert_allclose(ours[["p", "expected", "change"]], expected[["p", "expected", "change"]])
    assert stulong.score_exceptions(table, named)["kind"].item() == "reversed"
    assert stulong.score_exceptions(table.sample(25, random_state=0), named)["kind"].item() == "undetermined"


def aged(seed=2, rows=6000):
    """The odds ratio of A and B is 6 below the age of 50, and 1 from there."""
    rng = np.random.default_rng(seed)
    age, a = rng.integers(20, 70, rows), rng.random(rows) < 0.4
    b = rng.random(rows) < 1 / (1 + np.exp(1 - np.log(6) * a * (age < 50)))
    table = pd.DataFrame({"Age": age, "A": np.where(a, "yes", "no"), "B": np.where(b, "yes", "no")})
    return stulong.prepare(table.assign(C=rng.choice(list("xyz"), rows)), {"Age": [30, 40, 50, 60]})


def test_an_ordered_attribute_is_cut_and_the_cut_can_be_named_again(tmp_path):
    found = find_interactions(aged())
    assert keys(found) == [({"A=yes"}, {"B=yes"}, {"Age=50 or more"})]
    stulong.write_results(found, tmp_path / "found.csv")
    pd.testing.assert_frame_equal(saved := stulong.read_results(tmp_path / "found.csv"), found)
    again = stulong.confirm(aged(1), saved).iloc[0]
    assert (again["significant"], again["n_z"]) == (True, aged(1)["Age"].isin(["50–59", "60 or more"]).sum())
    assert stulong.adjust(aged(), saved, "C")["adjusted_p"].item() < 1e-20
    assert not stulong.confirm(aged(1), saved.assign(direction="stronger"))["significant"].item()
    pd.testing.assert_frame_equal(find_interactions(stulong.one_hot(aged())), found)


def test_an_answer_off_the_scale_is_on_neither_side_of_a_cut():
    table = aged()
    refused = table.sample(1500, random_state=0).assign(
        Age="Refused", B=lambda t: np.where(t["A"] == "yes", "no", "yes")
    )
    scale = pd.CategoricalDtype([*table["Age"].cat.categories, "Refused"], ordered=True)
    both = pd.concat([table, refused]).astype({"Age": scale} | dict(table.dtypes.drop("Age")))
    found, expected = find_interactions(both), find_interactions(table)
    assert keys(found) == keys(expected)
    for frame in (found, stulong.confirm(both, found)):
        np.testing.assert_allclose(frame[["known", "change"]], expected[["known", "change"]])
    assert score_interactions(both, [("A=yes", "B=yes", "Age=Refused")])["known_z"].item() == 1500
    assert other_side(encode(both).on_scale(), "Age=50 or more") == "Age=49 or less"
    assert [other_side(encode(both), name) for name in ("A=yes", "C=x", "Age=50 or more")] == ["A=no", None, None]


@pytest.mark.parametrize("adjust", [None, "q0"])
def test_names_change_the_wording_and_not_what_is_found(adjust):
    table, names = hard_table(4, 20_000), {"q1": "sex", "q2": "died", "q3": "education", "q4": "age", "q5": "year"}
    plain, named = (find_interactions(own, adjust=adjust) for own in (table, table.rename(columns=names)))
    assert [frozenset(map(names.get, own, own, strict=True)) for own in sets_of(plain)] == sets_of(named) != []
    np.testing.assert_allclose(plain["log10_p"], named["log10_p"], rtol=1e-6)
    for own, (_, consequent, _) in zip(sets_of(named), keys(named), strict=True):
        assert min(consequent).partition("=")[0] not in {"sex", "age", "year"} or own == {"sex", "age", "year"}


def test_a_column_of_many_levels_is_the_subgroup():
    rng = np.random.default_rng(0)
    town = rng.integers(0, 8, 8000)
    a = rng.random(8000) < np.where(town == 3, 0.8, 0.3)
    b = rng.random(8000) < 0.3 + 0.3 * a * (town == 3)
    table = pd.DataFrame({"A": a, "B": b, "town": np.array(list("stuvwxyz"))[town]}).astype(str)
    assert find_interactions(table)["probe"].tolist() == [{"town=v"}]


def test_roles():
    table = aged()
    assert keys(find_interactions(table, "A=NO"))[0][1] == {"A=no"}
    asked = find_interactions(table, "B", exposures="Age", keep_all=True)
    assert {min(a).partition("=")[0] for a, _, _ in keys(asked)} == {"Age"}
    assert asked["candidates"].tolist() == [2, 2]
    assert find_interactions(table, "B", subgroups="C").empty
    with pytest.raises(InputError, match="no outcome 'B=maybe'"):
        find_interactions(table, "B=maybe")
    with pytest.raises(InputError, match="'Age' is held fixed"):
        find_interactions(table, subgroups="Age", adjust="Age")


def test_holding_a_confounder_fixed_removes_a_false_change_and_keeps_a_real_one():
    weak, strong = np.array([100, 40, 40, 16]), np.array([100, 40, 40, 32])
    table = pd.concat([two_strata(2 * strong, 18 * strong).assign(S="a"), two_strata(9 * weak, 2 * weak).assign(S="b")])
    assert len(find_interactions(table.drop(columns="S"))) == 1
    assert find_interactions(table, adjust="S").empty
    strata = [((300, 100, 90, 30), (900, 300, 330, 200)), ((200, 120, 100, 62), (400, 260, 250, 200))]
    real = pd.concat([two_strata(*pair).assign(S=name) for name, pair in zip("ab", strata, strict=True)])
    row = find_interactions(real, "B=y", subgroups="Z", adjust="S").iloc[0]
    flags = (real[["A", "B", "Z"]] == "y").astype(int).assign(S=real["S"])
    full = smf.logit("B ~ S * (A + Z) + A:Z", flags).fit(disp=0)
    assert np.log(row["change"]) == pytest.approx(full.params["A:Z"])
    assert np.log(row["change_high"]) == pytest.approx(full.conf_int().loc["A:Z", 1])
    assert row["log10_p"] == pytest.approx(np.log10(full.pvalues["A:Z"]), rel=0.02)
    assert stulong.confirm(real, row)["change"].item() == pytest.approx(row["change"])


def test_null_tables_rarely_yield_a_change():
    rates = simulation.false_interactions(runs=10, sizes=(300, 10_000), attributes=9)
    assert (rates[["a significant interaction", "an exception labelled as changed"]].mean() <= 0.05).all()
    adjusted = simulation.false_when_adjusted(runs=20, sizes=(400, 5000), attributes=8).groupby("the cause").mean()
    assert (adjusted.loc["held fixed", ["a rule", "an interaction"]] <= 0.05).all()
    assert (adjusted.loc["ignored", ["a rule", "an interaction"]] > 0.25).all()


def test_power_is_at_least_the_prototypes():
    found = simulation.power(runs=20, cases=[(1, 1249), (1, 3000), (2.2, 10_000)])["a significant interaction"]
    assert (found >= [0.75, 1, 1]).all()


def test_an_empty_result_keeps_columns_and_types_and_too_many_sets_are_refused(monkeypatch):
    table = random_table(0, rows=200)
    empty = find_interactions(table, keep_all=True).iloc[:0]
    for few in (table[["a", "b"]], table[["a"]], table.head(3), table.assign(a="x", b=None, c="y")):
        pd.testing.assert_frame_equal(find_interactions(few), empty)
    monkeypatch.setattr(interactions, "MOST_SETS", 9)
    with pytest.raises(InputError, match=r"10 sets of three attributes.*Give outcome"):
        find_interactions(table)


def test_a_stand_in_changes_only_by_construction():
    assert stulong.analyse(stulong.load_entry()).headlines.empty


def test_a_column_of_identifiers_is_passed_over():
    table = simulated.simulated(simulated.planted(1), 0, 3000, 5)
    with_ids = table.assign(id=[f"p{k}" for k in range(3000)])
    assert keys(find_interactions(with_ids)) == keys(find_interactions(table)) != []
