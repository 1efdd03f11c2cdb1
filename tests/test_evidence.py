from fractions import Fraction
from math import comb, log

import numpy as np
import pandas as pd
import pytest
from oracle import from_cells, keys, random_table, two_strata
from scipy.stats import hypergeom, norm
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.multitest import multipletests

from stulong import (
    InputError,
    adjust,
    confirm,
    explain,
    find_confidence_exceptions,
    find_exceptions,
    find_quantitative_rules,
    hold_out,
    score_exceptions,
    score_rules,
)
from stulong.core.measures import ExceptionCounts, RuleCounts
from stulong.counting.cells import totals_of
from stulong.evidence import kinds
from stulong.evidence.correction import Correction
from stulong.evidence.exact import log_fisher, log_zelen

RULE, EXCEPTION = [("A=y", "B=y")], [("A=y", "B=y", "Z=y")]


def random_counts(seed, size, rows=300):
    rng = np.random.default_rng(seed)
    both, only_a, only_b, neither = rng.integers(0, size, (4, rows)) + np.array([[0], [0], [0], [1]])
    return RuleCounts(both + only_a + only_b + neither, both + only_a, both + only_b, both)


@pytest.mark.parametrize("size", [3, 30, 3000])
def test_fisher_agrees_with_scipy(size):
    c = random_counts(0, size, 150)
    np.testing.assert_allclose(log_fisher((c, 1)), hypergeom.logcdf(c.ab, c.n, c.a, c.b), rtol=1e-8, atol=1e-9)
    np.testing.assert_allclose(log_fisher((c, -1)), hypergeom.logsf(c.ab - 1, c.n, c.a, c.b), rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("size", [4, 40, 4000])
def test_several_fisher_tests_give_the_largest(size):
    first, second = (random_counts(1, size), 1), (random_counts(2, size), -1)
    alone = log_fisher(first)
    np.testing.assert_array_equal(log_fisher(first, second), np.maximum(alone, log_fisher(second)))


def test_fisher_on_millions_of_rows():
    c = RuleCounts(*np.broadcast_arrays(5_000_000, 2_000_000, 1_000_000, 400_000 + np.arange(-3000, 3000, 500)))
    np.testing.assert_allclose(np.exp(log_fisher((c, 1))), hypergeom.cdf(c.ab, c.n, c.a, c.b), rtol=1e-6)


@pytest.mark.parametrize("size", [3, 25, 400])
def test_zelen_agrees_with_whole_number_arithmetic(size):
    inside, outside = random_counts(1, size, 25), random_counts(2, size, 25)
    cells = totals_of(ExceptionCounts(RuleCounts(*np.add(inside, outside)), inside)).reshape(-1, 8)
    for own, (n, a, b, x), (m, c, d, y) in zip(
        cells, *(np.transpose(part).tolist() for part in (inside, outside)), strict=True
    ):
        weight = {
            t: comb(a, t) * comb(n - a, b - t) * comb(c, x + y - t) * comb(m - c, d - x - y + t) * 3**t
            for t in range(max(0, x + y - d), min(b, x + y) + 1)
        }
        below = sum(value for t, value in weight.items() if t < x)
        tail = min(below, sum(weight.values()) - below - weight[x])
        expected = log(2 * tail + weight[x]) - log(sum(weight.values()))
        assert max(log_zelen(own[None], np.log([3])).item(), -700) == pytest.approx(max(expected, -700), abs=1e-9)


def test_zelen_nears_breslow_day_on_large_counts():
    inside, outside = (20000, 8000, 8000, 4000), (50000, 20000, 20000, 10150)
    cells = [[[ab, a - ab], [b - ab, n - a - b + ab]] for n, a, b, ab in (inside, outside)]
    two_sided = StratifiedTable(cells).test_equal_odds().pvalue
    assert score_exceptions(two_strata(inside, outside), EXCEPTION)["p_odds"].item() == pytest.approx(
        two_sided, rel=0.05
    )


@pytest.mark.parametrize(
    ("ours", "theirs"), [("bh", "fdr_bh"), ("by", "fdr_by"), ("holm", "holm"), ("bonferroni", "bonferroni")]
)
@pytest.mark.parametrize("untested", [0, 7, 5000])
def test_corrections_agree_with_statsmodels(ours, theirs, untested):
    p = np.append(np.random.default_rng(0).random(60) ** 8, [0.001, 0.001, 0.999, 1])
    expected = multipletests(np.append(p, np.ones(untested)), method=theirs)[1][: len(p)]
    np.testing.assert_allclose(Correction(method=ours).q(p, len(p) + untested), expected)


def test_the_search_corrects_over_every_candidate_once():
    table = random_table(1, rows=3000, missing=0)
    found = find_exceptions(table, min_im=0.1, min_du=0.01, alpha=0.2)
    once = found.iloc[::2]
    p = np.maximum(*(hypergeom.cdf(once["n_abz"], once[f"n_{s}"], once["n_ab"], once[f"n_{s}z"]) for s in "ab"))
    q = multipletests(np.append(p, np.ones(found.attrs["candidates"] - len(p))), method="fdr_bh")[1][: len(p)]
    np.testing.assert_allclose(once[["p", "q"]].T, [p, q])
    assert found["p"].is_monotonic_increasing
    assert once["significant"].tolist() == (q <= 0.2).tolist()
    assert once["significant"].any()
    gaps = find_confidence_exceptions(table)
    np.testing.assert_allclose(gaps["p"], hypergeom.cdf(gaps["n_abz"], gaps["n_a"], gaps["n_ab"], gaps["n_az"]))


def test_p_values_too_small_for_a_float_still_rank():
    table = from_cells({"yy0": 20000, "nn0": 20000, "yn1": 1000, "ny1": 1000, "yn2": 3000, "ny2": 3000})
    found = find_exceptions(table, RULE)
    assert found["p"].tolist() == [0, 0]
    assert [min(probe) for probe in found["probe"]] == ["Z=2", "Z=1"]
    exact = Fraction(comb(4000, 3000), comb(24000, 3000))
    assert found["log10_p"][0] == pytest.approx((log(exact.numerator) - log(exact.denominator)) / log(10))


@pytest.mark.parametrize(
    ("inside", "direction", "kind"),
    [
        ((2000, 200, 200, 54), "weaker", "rarer"),
        ((2000, 800, 800, 320), "weaker", "weaker"),
        ((2000, 800, 800, 200), "weaker", "reversed"),
        ((10, 4, 4, 1), "weaker", "undetermined"),
        ((2000, 800, 800, 700), "stronger", "stronger"),
        ((2000, 1600, 1600, 1361), "stronger", "commoner"),
    ],
)
def test_kinds(inside, direction, kind):
    table = two_strata(inside, (8000, 3200, 3200, 1920))
    row = score_exceptions(table, EXCEPTION, direction=direction).iloc[0]
    assert row["kind"] == kind
    n, a, b, ab = inside
    assert [row["confidence_inside"], row["confidence_outside"]] == [ab / a, 0.6]
    assert [row["lift_inside"], row["lift_outside"]] == [n * ab / (a * b), 1.5]
    assert row["odds_ratio_outside"] == 4.125


@pytest.mark.parametrize(
    "asked", [{"y_y": 200, "n_y": 300, "_yy": 200, "_ny": 300}, {"__y": 500, "y_y": 250, "_yy": 250}]
)
def test_skipped_questions_are_never_significant(asked):
    table = from_cells({"yyn": 600, "ynn": 200, "nyn": 200, "nnn": 1000} | asked).replace("_", None)
    row = find_exceptions(table, RULE).iloc[0]
    assert (row["im"], row["known_z"], row["p"], row["significant"], row["kind"]) == (1, 0, 1, False, "undetermined")


def test_rows_with_an_unknown_probe_are_not_outside_it():
    table = from_cells({"yy_": 500, "nn_": 500} | {a + b + z: 50 for a in "yn" for b in "yn" for z in "yn"}).replace(
        "_", None
    )
    found = find_exceptions(table, RULE)
    assert len(found) == 2
    assert found["p"].min() > 0.5


def test_explain_gives_the_counts():
    found = find_exceptions(two_strata((2000, 800, 800, 200), (8000, 3200, 3200, 1920)), RULE)
    sentence = (
        "Among rows with A = y, B = y holds for 200 of 800 (25.0%) where Z = y, against 1,920 of 3,200 (60.0%) "
        "elsewhere; this is unlikely to be chance (q < 0.001), and the association reverses here "
        "(odds ratio 0.33 against 4.12)."
    )
    assert explain(found) == explain(found.iloc[0]) == sentence
    assert "could be chance" in explain(score_exceptions(two_strata((10, 4, 4, 1), (80, 32, 32, 19)), EXCEPTION))
    with pytest.raises(InputError, match="empty"):
        explain(found.iloc[:0])


def test_adjusting_removes_a_confounded_rule():
    table = two_strata((1000, 800, 800, 640), (1000, 200, 200, 40))
    row = adjust(table, score_rules(table, RULE), "Z").iloc[0]
    assert row["p"] < 1e-20
    assert row["crude_odds_ratio"] == pytest.approx(680**2 / 320**2)
    assert row["adjusted_odds_ratio"] == pytest.approx(1)
    assert row["adjusted_low"] < 1 < row["adjusted_high"]
    assert row["adjusted_p"] > 0.5


def test_adjusted_rule_by_the_textbook_formulas():
    strata = [(100, 40, 50, 26), (200, 50, 60, 21)]
    table = two_strata(*strata)
    row = adjust(table, score_rules(table, RULE), ["Z"]).iloc[0]
    n, a, b, ab = np.array(strata).T
    assert row["adjusted_odds_ratio"] == pytest.approx(
        (ab * (n - a - b + ab) / n).sum() / ((a - ab) * (b - ab) / n).sum()
    )
    variance = (a * b * (n - a) * (n - b) / (n**2 * (n - 1))).sum()
    theirs = StratifiedTable(np.array([ab, a - ab, b - ab, n - a - b + ab]).reshape(2, 2, -1).astype(float))
    assert row[["adjusted_low", "adjusted_high"]].tolist() == pytest.approx(theirs.oddsratio_pooled_confint(0.05))
    assert row["adjusted_p"] == pytest.approx(norm.sf(((ab - a * b / n).sum() - 0.5) / variance**0.5))
    assert np.isnan(adjust(table, score_rules(table, RULE), "A")["adjusted_p"].item())


def test_adjusting_removes_an_exception_that_age_explains_and_keeps_a_real_one():
    old, young = np.array([100, 40, 40, 35]), np.array([100, 40, 40, 10])
    table = pd.concat([two_strata(old, 9 * old).assign(Age="old"), two_strata(9 * young, young).assign(Age="young")])
    row = adjust(table, find_exceptions(table, RULE, probe_attributes="Z"), "Age").iloc[0]
    assert row["significant"]
    assert row["adjusted_p"] > 0.4
    real = pd.concat([two_strata(3 * young, 3 * old).assign(Age=age) for age in ("old", "young", None)])
    row = adjust(real, find_exceptions(real, RULE), "Age").iloc[0]
    assert max(row["adjusted_p"], row["adjusted_p_odds"]) < 1e-10
    assert row["adjusted_odds_ratio_inside"] == pytest.approx(1 / 3)
    assert list(adjust(real, find_exceptions(real, []), "Age")) == list(row.index)


def test_confirming_on_held_out_rows():
    table = two_strata((2000, 800, 800, 200), (8000, 3200, 3200, 1920))
    first, second = hold_out(table, 0.3)
    assert (len(first), len(second), len(first.index.intersection(second.index))) == (7000, 3000, 0)
    found = find_exceptions(first, RULE)
    again = confirm(second, found)
    assert (keys(again), again["n"].item(), again["significant"].item()) == (keys(found), 3000, True)
    assert not confirm(two_strata((100, 40, 40, 24), (100, 40, 40, 24)), found)["significant"].item()
    without_probe = second[second["Z"] == "n"].assign(A=lambda t: t["A"].mask(t.index % 5 == 0))
    absent = confirm(without_probe, found).iloc[0]
    assert (absent["n_z"], absent["known"], absent["p"]) == (0, without_probe["A"].count(), 1)
    assert confirm(second, find_exceptions(first, RULE, 0.1, direction="stronger"))["significant"].item()
    with pytest.raises(InputError, match="'Z=y'"):
        confirm(second.drop(columns="Z"), found)


def test_a_reversal_needs_the_odds_ratios_to_differ_as_well():
    found = find_exceptions(random_table(1, rows=2000), min_im=-1, min_du=-1)
    assert (found["p_reversal"] >= found["p_odds"]).all()
    # Each part is clearly on its side of 1, but only because the outside pools two levels.
    table = from_cells({"yy0": 3, "yn0": 97, "ny0": 97, "nn0": 803, "yy1": 700, "yn1": 250, "ny1": 250, "nn1": 25})
    table = pd.concat([table, from_cells({"yy2": 170, "yn2": 330, "ny2": 330, "nn2": 170})])
    row = score_exceptions(table, [("A=y", "B=y", "Z=2")]).iloc[0]
    assert row["odds_ratio_inside"] < 0.3 < 3 < row["odds_ratio_outside"]
    assert min(row["p_reversal"], row["p_odds"]) > 0.5


def test_an_odds_ratio_that_rises_is_not_called_unchanged():
    row = score_exceptions(two_strata((4000, 400, 400, 130), (8000, 4000, 4000, 1850)), EXCEPTION).iloc[0]
    assert (row["significant"], row["kind"]) == (True, "reversed")
    assert "odds ratio 5.94 against 0.74" in explain(row)


def test_a_verdict_is_about_the_gap_that_it_stands_beside():
    sentence = explain(score_exceptions(two_strata((60, 29, 6, 5), (1000, 868, 900, 785)), EXCEPTION))
    assert "5 of 29 (17.2%) where Z = y, against 785 of 868" in sentence
    assert "5 of 6 (83.3%) against 785 of 900" in sentence
    assert "the first is clear, but the second is not" in sentence
    assert "could be chance" not in sentence


def test_the_adjusted_p_of_du_is_the_larger_of_its_two():
    table = two_strata((60, 29, 6, 5), (1000, 868, 900, 785)).assign(S="all")
    du, gap = (
        adjust(table, confirm(table, EXCEPTION, by_gap=by_gap), "S")["adjusted_p"].item() for by_gap in (False, True)
    )
    assert gap < 1e-10 < 0.3 < du


def test_quantitative_q_covers_every_segment():
    table = random_table(0, rows=600).assign(
        y=lambda t: np.random.default_rng(0).normal(size=600) + (t["a"] == "x") / 3
    )
    found = find_quantitative_rules(table, "y")
    np.testing.assert_allclose(found["q"], multipletests(found["p"], method="fdr_bh")[1])
    assert 0 < found["significant"].sum() < (found["p"] <= 0.05).sum()
    for row in found.head(20).itertuples():
        values = dict(item.split("=") for item in row.segment)
        known = table.dropna(subset=list(values))
        inside = (known[list(values)] == pd.Series(values)).all(axis=1)
        expected = [known["y"][rows].agg(name) for rows in (inside, ~inside) for name in ("mean", "median", "std")]
        assert [row.mean, row.median, row.std, row.mean_rest, row.median_rest, row.std_rest] == pytest.approx(expected)


def test_opposite_odds_ratios_that_pooling_accounts_for_are_no_reversal(monkeypatch):
    table = two_strata((2000, 800, 800, 200), (8000, 3200, 3200, 1920))
    assert score_exceptions(table, EXCEPTION)["kind"].item() == "reversed"
    tested = kinds.change_in
    monkeypatch.setattr(kinds, "change_in", lambda cells: tested(cells)._replace(log_p=np.log([0.3])))
    row = score_exceptions(table, EXCEPTION).iloc[0]
    assert (row["kind"], row["p_reversal"]) == ("undetermined", pytest.approx(0.3))
