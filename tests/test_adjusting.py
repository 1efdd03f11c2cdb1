"""Holding columns fixed: by regression in the searches, and within strata in `adjust`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracle import keys, two_strata
from scipy.special import expit
from scipy.stats import hypergeom

import stulong
from stulong import Design, InputError, find_interactions, find_rules
from stulong.evidence import adjusted

RULE = [("A=y", "B=y")]


def yes_or_no(rng, logits):
    return np.where(rng.random(len(logits)) < expit(logits), "y", "n")


def row_of(found, a="A=y", b="B=y"):
    return found.iloc[keys(found).index((frozenset([a]), frozenset([b])))]


def test_a_skewed_cause_leaves_nothing_on_a_long_table():
    rng = np.random.default_rng(0)
    dose = rng.lognormal(size=30_000)
    table = pd.DataFrame({name: yes_or_no(rng, dose - shift) for name, shift in zip("ABCD", (2, 3, 2, 6), strict=True)})
    assert len(find_interactions(table))
    table["dose"] = dose
    assert not find_rules(table, 0.001, adjust="dose")["significant"].any()
    assert find_interactions(table, adjust="dose").empty


def test_middle_levels_that_share_several_causes_are_no_rule():
    rng = np.random.default_rng(0)
    causes = pd.DataFrame(rng.normal(size=(20_000, 2)), columns=["x", "y"])
    thirds = {name: pd.qcut(1.5 * causes.sum(axis=1) + rng.logistic(size=20_000), 3, list("lmh")) for name in "AB"}
    assert row_of(find_rules(pd.DataFrame(thirds)), "A=m", "B=m")["p"] < 1e-20
    assert not find_rules(causes.assign(**thirds), adjust=["x", "y"])["significant"].any()


def test_seventy_columns_keep_every_row_and_a_real_rule():
    rng = np.random.default_rng(0)
    fixed = pd.DataFrame({f"x{k}": rng.lognormal(size=1600) if k % 2 else rng.integers(0, 3, 1600) for k in range(70)})
    cause = np.log(fixed["x1"] * fixed["x3"]).to_numpy()
    a = yes_or_no(rng, cause)
    table = fixed.assign(A=a, B=yes_or_no(rng, cause + (a == "y")), C=yes_or_no(rng, cause))
    found = find_rules(table, adjust=list(fixed))
    assert {min(a)[0] + min(b)[0] for a, b in keys(found[found["significant"]])} == {"AB", "BA"}
    row = row_of(found)
    assert row["known"] == 1600
    assert 2 < row["adjusted_odds_ratio"] < row["adjusted_high"] < row["odds_ratio"]


def test_the_far_tail_of_rare_values_holds_on_both_sides():
    table = two_strata((1000, 10, 10, 3), (1000, 10, 10, 2))
    exact = np.convolve(*[hypergeom.pmf(range(11), 1000, 10, 10)] * 2)[5:].sum()
    assert exact / 3 < find_rules(table, 0.001, adjust="Z")["p"].min() < exact * 10
    never = two_strata((1000, 30, 30, 0), (1000, 30, 30, 0))  # 1.8 are expected, and none has a chance of 0.15
    assert row_of(find_rules(never, adjust="Z"), b="B=n")["p"] > 0.08


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(1)
    site = rng.integers(0, 4, 4000)
    a, z = yes_or_no(rng, site - 1.5), yes_or_no(rng, 0.5 - site / 2)
    b = yes_or_no(rng, site / 2 - 1.5 + (a == "y") * np.where(z == "y", 0.2, 1.6))
    return pd.DataFrame({"A": a, "B": b, "Z": z, "site": np.where(rng.random(4000) < 0.1, None, site.astype(str))})


def test_the_strongest_odds_ratios_are_a_logistic_fit_and_the_others_are_near_it(cohort, monkeypatch):
    theirs = smf.logit("I(1 * (B == 'y')) ~ A + site", cohort.dropna()).fit(disp=0)
    expected = np.exp([theirs.params["A[T.y]"], *theirs.conf_int().loc["A[T.y]"]])
    columns = ["adjusted_odds_ratio", "adjusted_low", "adjusted_high"]
    row = row_of(find_rules(cohort, adjust="site"))
    assert row[columns].tolist() == pytest.approx(expected)
    assert (row["n"], row["known"]) == (4000, cohort["site"].count())
    monkeypatch.setattr(adjusted, "MOST_FITTED_RULES", 0)
    assert row_of(find_rules(cohort, adjust="site"))[columns].tolist() == pytest.approx(expected, rel=0.05)


def test_an_adjusted_interaction_has_figures_that_agree(cohort):
    row = find_interactions(cohort, "B=y", subgroups="Z", adjust="site").iloc[0]
    assert (row["probe"], row["kind"]) == ({"Z=y"}, "weaker")
    assert row["change_low"] < np.exp(-1.4) < row["change_high"]
    assert row["change"] == pytest.approx(row["odds_ratio_inside"] / row["odds_ratio_outside"])
    inside = cohort[cohort["Z"] == "y"].dropna()
    theirs = smf.logit("I(1 * (B == 'y')) ~ A + site", inside).fit(disp=0)
    risks = [theirs.predict(inside.assign(A=level)).mean() for level in "yn"]
    assert row[["risk_exposed_inside", "risk_unexposed_inside"]].tolist() == pytest.approx(risks, abs=0.015)
    assert row["risk_ratio_inside"] == pytest.approx(row["risk_exposed_inside"] / row["risk_unexposed_inside"])
    for measure in ("risk_exposed", "risk_unexposed", "risk_ratio", "risk_difference", "odds_ratio"):
        assert row[f"{measure}_outside_low"] < row[f"{measure}_outside"] < row[f"{measure}_outside_high"]


def test_repeating_each_person_adds_no_evidence(cohort):
    design, repeated = Design(cluster="person"), pd.concat([cohort.assign(person=range(4000))] * 3)
    once, thrice = row_of(find_rules(cohort, adjust="site")), row_of(find_rules(repeated, adjust="site", design=design))
    assert thrice["log10_p"] == pytest.approx(once["log10_p"], rel=0.1)
    assert thrice["adjusted_low"] == pytest.approx(once["adjusted_low"], rel=0.01)
    once, thrice = stulong.adjust(cohort, RULE, "site"), stulong.adjust(repeated, RULE, "site", design=design)
    assert thrice["adjusted_low"].item() == pytest.approx(once["adjusted_low"].item(), rel=0.01)


def test_adjusters_that_no_row_has_are_refused(cohort):
    with pytest.raises(InputError, match="No row has all of 'site', 'other'"):
        find_rules(cohort.assign(other=np.where(cohort["site"].isna(), "x", None)), adjust=["site", "other"])


def test_matched_pairs_are_informed_by_the_discordant_ones():
    pairs = [("y", "n")] * 900 + [("n", "y")] * 300 + [("y", "y"), ("n", "n")] * 1000  # the case's A, and the control's
    rows = [(f"p{pair}", a, b) for pair, both in enumerate(pairs) for a, b in zip(both, "yn", strict=True)]
    row = stulong.adjust(pd.DataFrame(rows, columns=["pair", "A", "B"]), RULE, "pair").iloc[0]
    assert (row["adjusted_odds_ratio"], row["informative_rows"]) == (pytest.approx(3), 2400)
    assert row["adjusted_high"] == pytest.approx(3 * np.exp(1.959964 * np.sqrt(1 / 900 + 1 / 300)))
