"""What leads is real, and nothing real is hidden."""

import re

import numpy as np
import pandas as pd
import pytest
from public import public
from scipy.special import expit
from test_analysis import attributes, cohort, flip

import stulong
from stulong import analyse, compiling
from stulong.analysis import screening
from stulong.models import fit
from stulong.report.page import page


def pairs(links):
    return [set(pair) for pair in links[["exposure", "outcome"]].to_numpy()]


def leading(analysis):
    return analysis.links[analysis.links["reason"].isna()]


def skewed_cause(rng, rows):
    dose = rng.lognormal(size=rows)
    return pd.DataFrame({"dose": dose, "a": flip(rng, dose - 2), "y": flip(rng, dose - 3)})


def skewed_sum(rng, rows):
    x, w = rng.lognormal(size=(2, rows))
    return pd.DataFrame({"x": x, "w": w, "y": x + w + rng.normal(0, 2, rows)})


@pytest.mark.parametrize("make", [skewed_cause, skewed_sum])
def test_what_only_the_cuts_make_is_significant_and_no_headline(make):
    analyses = [analyse(make(np.random.default_rng(seed), 20_000)) for seed in range(6)]
    assert sum(len(each.interactions) for each in analyses) >= 4
    assert sum(len(each.headlines) for each in analyses) == 0
    first = next(each for each in analyses if len(each.interactions))
    assert first.interactions["reason"].item() in page(first)
    assert "No link clearly changes" not in page(first)


def test_a_skewed_exposure_fakes_no_modifier():
    def has_headline(seed):
        rng = np.random.default_rng(seed)
        dose = rng.lognormal(size=8000)
        table = pd.DataFrame({"dose": dose, "a": flip(rng, dose - 2), "y": dose + rng.normal(size=8000)})
        return ("dose", "a") in map(tuple, analyse(table, outcome="y").headlines[["exposure", "column"]].to_numpy())

    assert sum(map(has_headline, range(6))) <= 1


def test_one_cut_across_a_u_shape_is_no_reversal():
    analysis = analyse(public("survival::flchain"))
    assert {"death", "creatinine", "sex"} in attributes(analysis.interactions)
    assert {"death", "creatinine", "sex"} not in attributes(analysis.headlines)
    assert "futime" not in analysis.table


@pytest.mark.parametrize("name", ["carData::TitanicSurvival", "carData::Arrests"])
def test_names_change_the_wording_and_not_what_is_found(name):
    table = public(name)
    names = {column: f"v{letter}" for column, letter in zip(table, "abcdefghij", strict=False)}
    found, renamed = attributes(analyse(table).headlines), attributes(analyse(table.rename(columns=names)).headlines)
    assert [{names[column] for column in each} for each in found] == renamed != []


@pytest.mark.parametrize(
    ("risks", "remark"),
    [
        ((0.15, 0.3, 0.45, 0.9), "the risk ratio does not clearly change"),
        ((0.03, 0.33, 0.4, 0.7), "the risk difference does not clearly change"),
        ((0.27, 0.38, 0.27, 0.45), "The change is small"),
    ],
)
def test_size_and_scale_are_said_and_hide_nothing(risks, remark):
    rng = np.random.default_rng(1)
    a, z = rng.integers(0, 2, (2, 60_000))
    table = pd.DataFrame({"A": a, "Z": z, "died": rng.random(60_000) < np.take(risks, a + 2 * z)})
    for analysis in (analyse(table), analyse(table, outcome="died", exposures="A")):
        assert len(analysis.headlines) == 1
        assert remark in re.sub("<[^>]+>", "", analysis._repr_html_())


def test_a_significant_subgroup_of_a_trial_leads_with_its_counts():
    table = cohort(rows=2500)
    analysis = analyse(table, outcome="Ill=yes", exposures="Exposed")
    (_, first), north = next(analysis.headlines.iterrows()), table.query("Region == 'north' and Exposed == 'yes'")
    assert (first["probe"], first["kind"]) == ({"Region=north"}, "weaker")
    assert f"{(north['Ill'] == 'yes').sum()} of {len(north)}" in stulong.explain(first)
    assert analysis.p_varies == pytest.approx(first["p"])
    assert analysis.modifiers[["exposure", "column", "subgroup", "significant"]].iloc[0].tolist() == [
        "Exposed",
        "Region",
        "north",
        True,
    ]


def test_with_an_outcome_alone_the_leading_risk_factors_are_searched_for_a_time_too():
    rng = np.random.default_rng(0)
    smoker, age = rng.random(3000) < 0.4, rng.integers(30, 80, 3000)
    times = rng.exponential(10 / np.exp(smoker * np.where(age < 50, 1.2, 0.1)))
    table = pd.DataFrame({"smoker": smoker, "age": age, "died": times < 8, "futime": times.clip(max=8)})
    first = analyse(table.assign(noise=rng.normal(size=3000)), outcome="died").headlines.iloc[0]
    assert {first["exposure"], first["column"]} == {"smoker", "age"}
    assert "comes sooner" in repr(analyse(table, outcome="died", exposures="smoker"))


def test_the_figures_printed_together_agree():
    text = stulong.explain(analyse(stulong.study.load_berkeley()).headlines)
    inside, outside, ratio = map(
        float, re.search(r"is (\S+) where .*against (\S+)\. Their ratio is (\S+)", text).groups()
    )
    assert ratio == pytest.approx(inside / outside, rel=0.01)


def test_what_a_few_groups_share_is_no_headline():
    rng = np.random.default_rng(1)
    states = pd.DataFrame({"Tax": rng.normal(size=40), "Share": rng.random(40), "Slope": rng.normal(size=40)})
    rows = states.sample(12_000, replace=True, random_state=0)
    urban = rng.random(12_000) < 0.5
    table = pd.DataFrame(
        {"Tax": rows["Tax"].to_numpy(), "Urban": urban, "Drinks": flip(rng, urban * rows["Slope"].to_numpy())}
    )
    analysis = analyse(table, cluster="none")
    assert (len(analysis.interactions), len(analysis.headlines)) == (1, 0)


def test_each_pair_is_listed_once_with_every_level():
    table = public("carData::GSSvocab")
    analysis = analyse(table, columns="year,gender,nativeBorn,age,educGroup,vocab")
    assert len({frozenset(pair) for pair in pairs(analysis.links)}) == len(analysis.links)
    first = leading(analysis).iloc[0]
    assert (first["exposure"], first["outcome"]) == ("educGroup", "vocab")
    assert not {"year", "age", "gender"} & set(leading(analysis)["outcome"])
    shares = analysis.link_shares.query("exposure == 'educGroup' and event == @first.event").set_index("level")["risk"]
    known = table.dropna(subset="vocab")
    expected = (known["vocab"] >= int(re.search(r"\d+", first["event"])[0])).groupby(known["educGroup"]).mean()
    assert shares.to_dict() == pytest.approx(expected.to_dict())
    assert attributes(analysis.leading_rules)[0] == {"educGroup", "vocab"}


def test_an_explanation_is_an_estimate_and_never_a_later_column():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=6000)
    a = rng.random(6000) < expit(2 * cause)
    table = pd.DataFrame({"cause": cause, "a": a, "b": flip(rng, 1.8 * cause + 0.7 * a)})
    (link,) = (row for _, row in analyse(table).links.iterrows() if {row["exposure"], row["outcome"]} == {"a", "b"})
    assert link["explained_by"] == "cause"
    assert link["stratified_low"] < np.exp(0.7) < link["stratified_high"] < link["crude_estimate"] / 3
    later = analyse(table, later="cause")
    assert later.links["changed_most_by"].ne("cause").all()
    assert "cause" not in set(later.links["exposure"])


def test_every_confounded_rule_of_a_small_table_is_tagged():
    rng = np.random.default_rng(0)
    age = rng.normal(size=4000)
    table = pd.DataFrame({"age": age, **{name: flip(rng, 1.5 * age) for name in "wxyz"}})
    rules = analyse(table).rules
    spurious = rules[["age" not in names for names in attributes(rules)]]
    assert (len(spurious), set(spurious["explained_by"])) == (12, {"age"})


def tied_columns(rng, rows=3000):
    age, height = rng.integers(20, 75, rows), rng.normal(1.7, 0.1, rows)
    mass, visits = rng.lognormal(np.log(75 * height / 1.7), 0.1), rng.poisson(1, rows)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), "D")
    is_admitted = rng.random(rows) < 0.05
    return {
        "bound": {"age": age, "smoked": (rng.random(rows) * (age - 15)).round()},
        "formula": {"mass": mass, "bmi": (mass / height**2).round(1), "height": height},
        "count": {"admitted": is_admitted, "contacts": visits + is_admitted},
        "dates": {"seen": start, "again": start + pd.to_timedelta(rng.integers(0, 900, rows), "D")},
        "dummies": {"north": (region := rng.integers(0, 12, rows)) == 0, "south": region > 7},
    }


@pytest.mark.parametrize("kind", ["bound", "formula", "count", "dates", "dummies"])
def test_what_holds_by_construction_is_listed_and_does_not_lead(kind):
    rng = np.random.default_rng(0)
    columns = tied_columns(rng)[kind]
    real = rng.random(3000) < 0.5
    analysis = analyse(pd.DataFrame(columns | {"p": real, "q": flip(rng, real - 0.5)}), cluster="none")
    assert pairs(leading(analysis)) == [{"p", "q"}]
    assert set(list(columns)[:2]) in pairs(analysis.links)
    assert "holds by construction" in page(analysis)


def test_age_and_years_of_smoking_lead_nowhere_in_nhefs():
    table = stulong.prepare(stulong.load_nhefs(), stulong.study.nhefs.CUTS)
    rules = stulong.find_rules(table)
    assert attributes(rules)[0] == {"Age", "SmokingYears"}
    for found in (rules, stulong.find_exceptions(table)):
        assert not any({"Age", "SmokingYears"} <= names for names in attributes(stulong.highlights(table, found)))


def test_a_link_is_tested_between_the_groups():
    by_region = analyse(cohort(), group="Region").rules_by_group
    assert set(by_region["group"]) == {"north", "south", "west"}
    assert by_region["p_interaction"].max() < 1e-10
    coin = np.random.default_rng(5).choice(["heads", "tails"], 8000)
    assert analyse(cohort().assign(Coin=coin), group="Coin").rules_by_group["p_interaction"].min() > 0.01


def test_only_the_strongest_are_held_unless_all_are_asked_for(monkeypatch):
    whole = analyse(stulong.load_nhefs())
    monkeypatch.setattr(screening, "MOST_HELD", 20)
    few = analyse(stulong.load_nhefs())
    assert few.rules["p"].tolist() == whole.rules["p"].head(20).tolist()
    assert few.tested.loc["rules", "significant"] >= len(whole.rules) > 200
    assert analyse(stulong.load_nhefs(), keep_all=True).rules["significant"].sum() == len(whole.rules)


def test_age_explains_a_link_of_years_of_smoking_although_it_nearly_restates_them():
    analysis = analyse(stulong.load_nhefs())
    assert analysis.check(analysis.matching(analysis.rules, "SmokingYears=33 DiedBy"))["explained_by"].iloc[0] == "Age"


def test_a_long_table_gives_the_same_figures_on_one_core_and_on_all(monkeypatch):
    table = cohort(rows=70_000).assign(Age=np.arange(70_000) % 60)
    shared = analyse(table, outcome="Ill=yes", exposures="Exposed").effects
    monkeypatch.setattr(compiling, "SHARED_ROWS", np.inf)
    monkeypatch.setattr(fit, "LONG", np.inf)
    pd.testing.assert_frame_equal(analyse(table, outcome="Ill=yes", exposures="Exposed").effects, shared, rtol=1e-4)


def reasons(analysis):
    return set(analysis.interactions["reason"].dropna())


def templates(rng, kinds, rows):
    """Rows drawn from a few kinds, each with eight independent traits."""
    traits = pd.DataFrame(rng.integers(0, 2, (kinds, 8)), columns=list("abcdefgh"))
    return traits.iloc[rng.integers(0, kinds, rows)].assign(own=rng.integers(0, 3, rows))


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_repeat_a_few_templates_give_no_headline(seed):
    analysis = analyse(templates(np.random.default_rng(seed), 120, 5000))
    assert len(analysis.interactions) > 5
    assert analysis.headlines.empty
    assert "it rests on rows that repeat each other" in reasons(analysis)


@pytest.mark.parametrize("seed", range(3))
def test_a_real_change_leads_among_proxies_of_its_columns(seed):
    rng, rows = np.random.default_rng(seed), 6000
    a, z = rng.normal(size=(2, rows))
    y = rng.random(rows) < expit(-1 + 2.0 * (a > 0) * (z > 0))
    proxies = {f"{name}{k}": x + rng.normal(0, 1.5, rows) for name, x in {"a": a, "z": z}.items() for k in range(3)}
    analysis = analyse(pd.DataFrame({"a": a > 0, "z": z > 0, "y": y, **proxies}))
    assert attributes(analysis.headlines)[0] == {"a", "z", "y"}


@pytest.mark.parametrize("name", ["Ecdat::Treatment", "heplots::peng"])
def test_pooled_samples_give_no_headline(name):
    analysis = analyse(public(name))
    assert analysis.headlines.empty
    assert "it is not clear with the nearest columns held fixed" in reasons(analysis)


def test_a_product_of_two_columns_leads_nowhere_and_its_factors_do():
    rng, rows = np.random.default_rng(0), 2000
    late, years = rng.integers(0, 2, rows), rng.integers(6, 21, rows)
    table = pd.DataFrame({"late": late, "years": years, "term": late * years})
    analysis = analyse(table.assign(pay=years / 5 + late + rng.normal(size=rows)))
    assert sorted(map(sorted, pairs(leading(analysis)))) == [["late", "pay"], ["pay", "years"]]
    assert {"term", "pay"} in pairs(analysis.links)


def test_zeros_that_both_mean_not_yet_are_no_link():
    rng, rows = np.random.default_rng(0), 1000
    started = rng.random(rows) < 0.8
    table = pd.DataFrame({"hours": started * rng.uniform(10, 90, rows), "mark": started * rng.uniform(100, 400, rows)})
    assert analyse(table).links["reason"].tolist() == ["it holds by construction: one bounds the other"]


def test_those_who_skip_two_questions_make_no_link():
    rng, rows = np.random.default_rng(0), 2000
    skips, cause = rng.random(rows) < 0.1, rng.random(rows) < 0.5

    def answers(chance):
        return np.where(skips & (rng.random(rows) < 0.7), "Unknown", np.where(rng.random(rows) < chance, "yes", "no"))

    analysis = analyse(pd.DataFrame({"a": answers(0.5), "b": answers(0.3 + 0.3 * cause), "cause": cause}))
    assert {"a", "b"} in pairs(analysis.links)
    assert pairs(leading(analysis)) == [{"b", "cause"}]
    assert len(analysis.leading_rules) == 1
    assert "Unknown" not in leading(analysis)[["event", "level", "reference"]].to_string()


def test_a_link_compares_enough_rows_and_shows_every_level():
    rng, rows = np.random.default_rng(0), 3000
    children = rng.poisson(1.5, rows).clip(max=6)
    analysis = analyse(pd.DataFrame({"children": children, "died": flip(rng, children - 2.0)}))
    link = leading(analysis).iloc[0]
    assert (link["level"], link["reference"]) == ("3 or more", "0")
    cells = pd.crosstab(np.select([children == 0, children >= 3], [0, 1], 2), analysis.table["died"]).to_numpy()
    assert link["odds_ratio"] == pytest.approx(cells[0, 0] * cells[1, 1] / (cells[0, 1] * cells[1, 0]))
    assert analysis.link_shares["level"].tolist() == list("0123456")


def test_counts_give_the_links_of_their_rows():
    cells = public("datasets::Titanic")
    rows = cells.loc[cells.index.repeat(cells["Freq"])].drop(columns="Freq")
    counted, expanded = (analyse(table).links for table in (cells, rows))
    assert counted["reason"].isna().sum() > 2
    pd.testing.assert_frame_equal(counted, expanded, rtol=1e-4)


def test_no_exception_about_a_non_answer_leads():
    analysis = analyse(public("DAAG::mifem"))
    assert "=nk" in analysis.exceptions.head(5)[["antecedents", "consequents", "probe"]].to_string()
    assert "=nk" not in analysis.leading_exceptions[["antecedents", "consequents", "probe"]].to_string()


@pytest.mark.parametrize("labels", [["DK", "FR", "SE"], ["NK", "B", "T"]])
def test_a_short_label_of_one_column_is_an_answer(labels):
    rng = np.random.default_rng(0)
    kind = rng.choice(labels, 1000)
    analysis = analyse(pd.DataFrame({"kind": kind, "died": flip(rng, 2.0 * (kind == labels[0]) - 1)}))
    assert leading(analysis)["level"].tolist() == labels[:1]
