"""The one pipeline: what leads, what explains it, and what the options do."""

import inspect
import warnings
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from oracle import keys

import stulong
from stulong import InputError, analyse
from stulong.analysis.pipeline import started


def attributes(found):
    return [{item.partition("=")[0] for part in key for item in part} for key in keys(found)]


def flip(rng, log_odds):
    return np.where(rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds)), "yes", "no")


def cohort(seed=0, rows=8000):
    """Exposure raises the odds of illness fivefold, except in the north."""
    rng = np.random.default_rng(seed)
    exposed, region = rng.random(rows) < 0.4, rng.choice(["north", "south", "west"], rows)
    ill = flip(rng, -1.5 + np.log(5) * exposed * (region != "north"))
    return pd.DataFrame({"Exposed": np.where(exposed, "yes", "no"), "Region": region, "Ill": ill})


def test_the_titanic():
    analysis = analyse(stulong.study.load_titanic())
    expected = [{"Class", "Sex", "Survived"}, {"Class", "Age", "Survived"}, {"Sex", "Age", "Survived"}]
    assert attributes(analysis.interactions) == expected
    first = analysis.headlines.iloc[0]
    assert keys(analysis.headlines)[0] == ({"Sex=Female"}, {"Survived=Yes"}, {"Class=3rd"})
    assert [196 - first["observed"], 196 - first["expected"]] == pytest.approx([106, 78.2], abs=0.05)
    assert first[["odds_ratio_inside", "odds_ratio_outside"]].tolist() == pytest.approx([4.1, 42.9], abs=0.05)
    assert (first["kind"], first["du"]) == ("weaker", pytest.approx(-0.035, abs=5e-4))
    assert "90 of 196 (45.9%) with Sex = Female and 88 of 510 (17.3%) with Sex = Male" in repr(analysis)


def test_berkeley():
    analysis = analyse(stulong.study.load_berkeley())
    assert keys(analysis.headlines) == [({"Gender=Female"}, {"Admit=Admitted"}, {"Dept=A"})]
    assert analysis.headlines[["observed", "expected"]].iloc[0].tolist() == pytest.approx([89, 71.7], abs=0.05)
    rule = analysis.rules.iloc[keys(analysis.rules).index(({"Gender=Male"}, {"Admit=Admitted"}))]
    assert rule["explained_by"] == "Dept"
    assert "the odds ratio is 0.90 (95% interval 0.77 to 1.06), not 1.84" in stulong.explain(rule)


def test_nhefs_has_one_finding_and_no_exception_is_called_weaker():
    analysis = analyse(stulong.load_nhefs())
    assert attributes(analysis.interactions) == attributes(analysis.headlines) == [{"Sex", "Income", "BMI"}]
    for each in (analysis, analyse(stulong.load_nhefs(), set=stulong.study.nhefs.CUTS)):
        assert set(each.exceptions["kind"]) <= {"rarer", "undetermined"}


def test_age_reverses_a_rule_within_finer_strata_than_are_mined():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 85, 20_000)
    smoker = flip(rng, (50 - age) / 12)
    table = pd.DataFrame({"age": age, "smoker": smoker, "dead": flip(rng, (age - 65) / 10 + 0.4 * (smoker == "yes"))})
    rules = analyse(table).leading_rules
    (rule,) = [
        row for (_, row), on in zip(rules.iterrows(), attributes(rules), strict=True) if on == {"smoker", "dead"}
    ]
    assert rule.name == rules.index[-1]
    assert rule["crude_estimate"] > 2 > 0.85 > rule["stratified_estimate"]
    assert "But age reverses this" in stulong.explain(rule)
    assert rules["explained_by"].count() == 1
    adjusted = analyse(table, adjust="age", outcome="dead=yes").rules
    assert keys(adjusted) == [({"smoker=yes"}, {"dead=yes"})]
    assert "with age held fixed" in stulong.explain(adjusted)


def test_copies_of_a_reading_give_one_headline_and_a_proxy_is_explained():
    table, rng = cohort(), np.random.default_rng(1)
    copies = {f"Exposed{k}": table["Exposed"].where(rng.random(8000) > 0.08, "no") for k in (2, 3)}
    analysis = analyse(table.assign(**copies, Cold=flip(rng, np.where(table["Region"] == "north", 1.5, -1.5))))
    assert keys(analysis.headlines) == [({"Exposed=yes"}, {"Ill=yes"}, {"Region=north"})]
    found = analysis.interactions
    assert len(found) >= 4
    proxy = found.iloc[[attributes(found).index({"Exposed", "Ill", "Cold"})]]
    assert analysis.check(proxy)["explained_by"].item() == "Region"
    assert found["reason"].isna().sum() == 1


@pytest.mark.parametrize("derive", [lambda h, w: w / h**2, lambda h, w: 100 * h - w, lambda h, w: (h > 1.7) ^ (w > 75)])
def test_what_is_true_by_construction_is_flagged(derive):
    rng = np.random.default_rng(0)
    height = rng.normal(1.7, 0.1, 30_000)
    weight = rng.lognormal(np.log(75 * height / 1.7), 0.15)
    table = pd.DataFrame({"Height": height, "Mass": weight, "Derived": derive(height, weight)})
    analysis = analyse(table, set={"Height": [1.6, 1.7, 1.8], "Mass": [65, 75, 85]})
    assert analysis.interactions["by_construction"].tolist() == [True]
    assert analysis.headlines.empty
    assert not analyse(cohort()).interactions["by_construction"].any()


def test_cut_points_from_the_outcome_are_not_tested_on_the_rows_that_chose_them():
    def finds_a_rule(seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(1000, 6))).add_prefix("x").assign(y=rng.choice(["a", "b"], 1000))
        analysis = analyse(table, outcome="y", binning="entropy")
        assert len(analysis.table) == 700
        return len(analysis.rules) > 0

    assert sum(map(finds_a_rule, range(20))) <= 2


def test_shares_are_of_those_asked():
    table = cohort()
    table.loc[(table["Exposed"] == "yes") & (table.index % 4 > 0), "Ill"] = None
    rule = analyse(table, outcome="Ill=yes", exposures="Exposed").rules.iloc[0]
    assert rule["confidence"] == pytest.approx((table["Ill"][table["Exposed"] == "yes"].dropna() == "yes").mean())


def test_where_and_the_roles():
    table = cohort().assign(Age=np.arange(8000) % 60)
    asked = analyse(table, where=["Age>=20", "Region!=west"], outcome="Ill", exposures="Region", subgroups="Exposed")
    assert len(asked.table) == ((table["Age"] >= 20) & (table["Region"] != "west")).sum()
    (a, _, z), rules = keys(asked.interactions)[0], attributes(asked.rules)
    assert (min(a).partition("=")[0], min(z).partition("=")[0], rules) == ("Region", "Exposed", [{"Region", "Ill"}] * 2)
    with pytest.raises(InputError, match="Age"):
        analyse(table, where="__import__('os').getcwd()")


def test_repeated_people_are_clusters_unless_that_is_waived():
    table = cohort(rows=1500).assign(patient_id=range(1000, 2500))
    once, twice, waived = (
        analyse(pd.concat([table] * k), cluster=said) for k, said in ((1, None), (2, None), (2, "none"))
    )
    assert (twice.design.cluster, waived.design.cluster) == ("patient_id", None)
    strengths = [each.interactions["log10_p"].iloc[0] for each in (once, twice, waived)]
    assert strengths[1] == pytest.approx(strengths[0], rel=0.1)
    assert strengths[2] < 1.8 * strengths[0]


def test_only_what_is_significant_is_kept_unless_all_is_asked_for():
    few, every = analyse(stulong.load_nhefs()), analyse(stulong.load_nhefs(), keep_all=True)
    for name in ("rules", "exceptions"):
        kept, whole = getattr(few, name), getattr(every, name)
        assert set(keys(kept)) == set(keys(whole[whole["significant"]])) != set(keys(whole))
    assert few.tested.equals(every.tested)


def test_refining_gives_a_fresh_analysis_and_keeps_what_it_can():
    analysis = analyse(stulong.load_nhefs())
    for changes in ({"min_im": 0.5}, {"min_confidence": 0.6, "min_support": 0.05}, {"outcome": "BMI"}, {"alpha": 0.3}):
        refined, fresh = analysis.refine(**changes), analyse(stulong.load_nhefs(), **changes)
        for name in ("rules", "exceptions", "interactions"):
            pd.testing.assert_frame_equal(getattr(refined, name), getattr(fresh, name))
    assert analysis.refine(min_im=0.5).rules is analysis.rules


def test_the_signature_and_help_show_every_option():
    names = [option.name for option in fields(stulong.Options)]
    assert list(inspect.signature(analyse).parameters) == ["table_or_path", *names]
    assert all(f"\n{name}\n    " in analyse.__doc__ for name in names)
    with pytest.raises(InputError, match="Did you mean 'min_im'"):
        analyse(cohort(), min_imm=0.2)


def test_merged_rare_values_do_not_lead():
    table = cohort()
    towns = "town " + (pd.Series(range(8000)) % 60).astype(str).str.replace(
        r"\d", lambda digit: "abcdefghij"[int(digit[0])], regex=True
    )
    analysis = analyse(table.assign(Region=table["Region"].where(table["Region"] != "north", towns)))
    assert (keys(analysis.interactions)[0][2], len(analysis.headlines)) == ({"Region=Other"}, 0)


def test_an_attribute_that_only_blurs_a_rule_does_not_explain_it():
    def is_explained(seed):
        rng = np.random.default_rng(seed)
        cause = rng.normal(size=600)
        readings = {f"x{k}": cause + rng.normal(0, 0.5, 600) > 0 for k in range(30)}
        exposed = cause > 0
        table = pd.DataFrame({"A": exposed, "B": flip(rng, 0.9 * exposed - 0.5), **readings})
        return analyse(table, outcome="B=yes", exposures="A").rules["explained_by"].notna().any()

    assert sum(map(is_explained, range(20))) <= 1


def test_a_rule_leads_as_yes_and_never_between_options_of_one_question():
    rng = np.random.default_rng(0)
    cat = rng.random(600) < 0.3
    pets = np.where(
        cat, np.where(rng.random(600) < 0.8, "Cat, Dog", "Cat"), rng.choice(["Fish", "Dog, Fish", "Bird"], 600)
    )
    analysis = analyse(pd.DataFrame({"Pets": pets, "Sneezes": flip(rng, 4.0 * cat - 2)}))
    assert frozenset.union(*keys(analysis.leading_rules)[0]) == {"Pets: Cat=yes", "Sneezes=yes"}
    assert all("Sneezes" in names for names in attributes(analysis.leading_rules))
    with pytest.raises(InputError, match="several answers to 'Pets'"):
        analysis.refine(group="Pets").rules_by_group  # noqa: B018


def test_the_stand_in_says_so():
    assert repr(analyse(stulong.load_entry())).startswith("Source: the stand-in")


def test_numbered_places_are_not_cut_into_ranges():
    table = cohort().assign(commune=np.arange(8000) % 150, visits=np.arange(8000) % 37)
    assert list(analyse(table, cluster="none").table) == ["Exposed", "Region", "Ill", "visits"]


def test_a_condition_may_name_a_column_by_its_label(tmp_path):
    (labels := tmp_path / "labels.csv").write_text("variable,label\nq1,Age at entry\n")
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"q1": rng.integers(20, 60, 300), "q2": rng.integers(0, 2, 300)})
    chosen = analyse(table, labels=labels, where="age at entry >= 40")
    assert chosen.question.plain.n == (table["q1"] >= 40).sum()


def test_a_fragmented_frame_gives_no_warning():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"q{k}": rng.integers(0, 2, 60) for k in range(110)}, copy=False)
    with warnings.catch_warnings(action="error", category=pd.errors.PerformanceWarning):
        assert len(started(table, stulong.Options()).table) == 60
