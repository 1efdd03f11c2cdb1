"""The search for modifiers. Long simulations are in benchmarks/modifiers.py."""

import numpy as np
import pandas as pd
import pytest
from public import public
from scipy.special import ndtr

from benchmarks import trials
from benchmarks.trials import KINDS, Trial
from stulong.design import Design, Sample
from stulong.models.binary import Binary
from stulong.models.effects import Levels, subgroup_effects
from stulong.models.modifiers import _log_chance_of_any, effect_along, search_modifiers
from stulong.models.numeric import Numeric
from stulong.models.survival import Survival

pytestmark = pytest.mark.filterwarnings("error")
FIGURES = ["p", "change", "change_low", "change_high", "shrunk", "shrunk_low", "shrunk_high"]


def search(trial, *adjusters):
    return search_modifiers(trial.model(*adjusters), trial.exposure, trial.columns)


def tables(make, size, *arguments, **options):
    return (make(np.random.default_rng(seed), *arguments, **options) for seed in range(size))


def bound(design, **columns):
    table = pd.DataFrame(columns)
    return Sample.of(table, design, np.ones(len(table), bool))


def clinic(kind, effect, rows=4000):
    """A trial whose effect is a function of its columns."""
    rng = np.random.default_rng(1)
    stages = pd.Categorical.from_codes(rng.integers(0, 4, rows), ["mild", "fair", "bad", "dire"], ordered=True)
    columns = pd.DataFrame({"age": rng.uniform(30, 80, rows), "stage": stages, "dose": rng.lognormal(size=rows)})
    columns["site"] = pd.Categorical(rng.choice(list("abcde"), rows))
    exposed, effects = rng.random(rows) < 0.5, np.asarray(effect(columns), float)
    return Trial(
        columns, exposed, trials.observe(rng, kind, (columns.age.to_numpy() - 55) / 30 + exposed * effects), effects
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("subgroup", "named"),
    [
        (lambda t: t.age >= 65, {"column": "age", "form": "cut", "cut": 65, "is_upper": True}),
        (lambda t: t.age < 40, {"column": "age", "form": "cut", "cut": 40, "is_upper": False}),
        (lambda t: t.stage == "dire", {"column": "stage", "form": "cut", "level": "dire", "is_upper": True}),
        (lambda t: t.site == "c", {"column": "site", "form": "level", "level": "c"}),
    ],
)
def test_a_subgroup_is_named_and_its_change_is_that_between_the_two_effects(kind, subgroup, named):
    trial = clinic(kind, lambda t: 1.8 * subgroup(t))
    found = search(trial, "age")
    first = found.rows[0]
    assert {name: first[name] for name in named} == named
    assert found.p == first["p"] < 1e-6
    assert not first["trend_as_good"]
    assert (first["inside"] == subgroup(trial.columns)).all()
    sides = subgroup_effects(trial.model("age"), trial.exposure, Levels("side", first["inside"], ["out", "in"]))
    outside, inside = (side["estimate"] for side in sides if side["measure"] == trial.outcome.measures[-1])
    assert first["change"] == pytest.approx(inside - outside if kind == "numeric" else inside / outside, rel=0.03)


@pytest.mark.parametrize(("column", "scale"), [("age", lambda age: age / 25), ("dose", np.log)])
def test_a_trend_gives_the_change_between_the_quartiles(column, scale):
    trial = clinic("numeric", lambda t: scale(t[column]))
    first = search(trial).rows[0]
    assert (first["column"], first["form"], first["trend_as_good"]) == (column, "trend", True)
    assert first["change_low"] < np.ptp(np.quantile(trial.effects, [0.25, 0.75])) < first["change_high"]
    assert (first["inside"] == (trial.columns[column] >= first["cut"])).all()
    assert first["inside"].mean() == pytest.approx(0.5, abs=0.03)


def test_most_planted_modifiers_come_first_and_the_shrunk_interval_covers():
    planted = [trial for shape in trials.SHAPES for trial in tables(trials.planted, 12, "binary", 1000, shape)]
    firsts = [search(trial).rows[0] for trial in planted]
    assert (
        sum(row["p"] < 0.05 and row["column"] in each.modifiers for row, each in zip(firsts, planted, strict=True))
        >= 24
    )
    raw, shrunk, _ = np.mean([*map(trials.covers, tables(trials.planted, 30, "binary", 500, "step", z=0))], axis=0)
    assert raw < 0.5 < 0.9 <= shrunk


@pytest.mark.parametrize("trap", trials.TRAPS)
def test_a_confounder_that_is_not_named_fakes_no_modifier(trap):
    """The tables are long and the outcome is a number, so that what a fit misses gives a p of next to 0."""
    assert min(search(trial).p for trial in tables(trials.trapped, 2, "numeric", 20_000, trap)) > 0.002


@pytest.mark.parametrize("kind", KINDS)
def test_p_is_about_uniform_with_no_modifier(kind):
    few = ["x0", "x1", "x2", "x4", "x6"]
    p = np.array(
        [search(t._replace(columns=t.columns[few])).p for t in tables(trials.trapped, 80, kind, 600, "confounded")]
    )
    assert (p < 0.05).sum() <= 9
    assert 0.35 < (p < 0.5).mean() < 0.65


def test_clusters_with_effects_of_their_own_fake_no_modifier_unless_they_are_ignored():
    surveys = [*tables(trials.surveyed, 14, "numeric", 5000, 14)]
    assert sum(search(trial).p < 0.05 for trial in surveys) <= 2
    assert sum(search(trial._replace(sample=None)).p < 0.05 for trial in surveys) >= 6
    assert search(trials.surveyed(np.random.default_rng(0), "time", 3000, 30, z=9)).rows[0]["column"] == "x10"


def test_weights_give_the_change_in_the_population():
    trial = clinic("numeric", lambda t: (t.site == "c") * (1 + 2 * (t.dose > 1)))
    sample = bound(Design(weight="w"), w=np.where(trial.columns.dose > 1, 1, 9))
    first = search(trial._replace(columns=trial.columns[["age", "site"]], sample=sample)).rows[0]
    assert first["change_low"] < 1.2 < first["change_high"] < 1.6


@pytest.mark.parametrize("kind", KINDS)
def test_counts_equal_the_expanded_table(kind):
    trial = trials.planted(np.random.default_rng(2), kind, 400, "step")
    counts = np.random.default_rng(3).integers(1, 4, 400)
    rows, sample = np.repeat(np.arange(400), counts), bound(Design(count="n"), n=counts)
    expanded = Trial(trial.columns.iloc[rows], trial.exposed[rows], trial.outcome.take(rows), trial.effects[rows])
    outcome = (
        Survival(trial.outcome.values, trial.outcome.times, counts=sample.counts) if kind == "time" else trial.outcome
    )
    both = (trial._replace(outcome=outcome, sample=sample), expanded)
    short, long = (pd.DataFrame(search(each, "x0").rows) for each in both)
    names = ["column", "form", "level", "cut", *FIGURES]
    pd.testing.assert_frame_equal(short[names], long[names], rtol=1e-3, atol=1e-9)
    curves = (effect_along(each.model("x0"), each.exposure, each.columns.x1.to_numpy()) for each in both)
    pd.testing.assert_frame_equal(*curves, rtol=1e-4)


def test_missing_values_in_one_column_cost_the_others_nothing():
    trial = clinic("binary", lambda t: 1.5 * (t.site == "c"))
    holed = trial._replace(columns=trial.columns.assign(dose=trial.columns.dose.mask(trial.columns.index % 10 > 0)))
    whole, found = search(trial).rows[0], {row["column"]: row for row in search(holed).rows}
    assert [found["site"][name] for name in FIGURES[1:4]] == pytest.approx(
        [whole[name] for name in FIGURES[1:4]], rel=0.02
    )
    assert ((found["dose"]["inside"] < 0) == holed.columns.dose.isna()).all()


def test_a_copy_of_the_exposure_or_the_event_is_passed_over():
    trial = clinic("binary", lambda t: 1.5 * (t.site == "c"))
    copies = {"tablets": trial.exposed * trial.columns.dose, "cause": pd.Categorical(trial.outcome.values)}
    with_copies = trial._replace(columns=trial.columns.assign(**copies))
    assert search(with_copies).p == search(trial).p < 1e-6
    assert search(with_copies._replace(columns=with_copies.columns.assign(arm=trial.exposed)), "arm").rows == []


def test_the_floor_counts_people_and_not_their_visits():
    trial = clinic("numeric", lambda t: 0 * t.age, 800)
    person = np.arange(800) // 20
    columns = pd.DataFrame({"four": pd.Categorical(person < 4), "five": pd.Categorical(person < 5)})
    columns["spread"] = np.where(person < 4, 1 + trial.columns.dose, 0)  # in several bins, and still four people
    found = search(trial._replace(columns=columns, sample=bound(Design(person="id"), id=person)))
    assert [row["column"] for row in found.rows] == ["five"]


def awkward(rng):
    rows = rng.choice([12, 40, 150])
    exposed, events, z = (
        rng.random(rows) < rng.choice([0.2, 0.5]),
        rng.random(rows) < rng.choice([0, 0.03, 0.5]),
        rng.normal(size=rows),
    )
    columns = {
        "z": z,
        "again": z,
        "skewed": np.exp(8 * rng.normal(size=rows)),
        "zeros": np.where(rng.random(rows) < 0.8, 0, rng.random(rows)),
        "capped": np.minimum(rng.random(rows), 0.3),
        "holed": np.where(rng.random(rows) < 0.5, np.nan, 1e15 + rng.integers(99, size=rows)),
        "empty": np.full(rows, np.nan),
        "constant": np.ones(rows),
        "levels": pd.Categorical(rng.integers(30, size=rows)),
        "id": pd.Categorical(np.arange(rows)),
        "scale": pd.Categorical(rng.integers(40, size=rows), ordered=True),
    }
    outcomes = [Binary(1.0 * events), Binary(1.0 * (z > 0)), Numeric(1.0 * events), Numeric(2 * z + exposed)]
    outcomes += [Survival(1.0 * events, np.exp(z)), Survival(1.0 * (events & exposed), np.ones(rows))]
    design = [Design(), Design(weight="w"), Design(cluster="c")][rng.integers(3)]
    sample = bound(design, w=rng.lognormal(size=rows), c=np.arange(rows) % 11)
    return Trial(pd.DataFrame(columns), exposed, outcomes[rng.integers(6)], 0 * z, sample=sample)


def test_awkward_tables_give_sound_rows_or_none():
    checked = 0
    for trial in tables(awkward, 60):
        found = search(trial)
        assert [row["p"] for row in found.rows] == pytest.approx(sorted(row["p"] for row in found.rows))
        assert np.isnan(found.p) == (not found.rows)
        for row in found.rows:
            assert row["change_low"] <= row["change"] <= row["change_high"]
            assert row["shrunk_low"] <= row["shrunk"] <= row["shrunk_high"]
            assert trial.sample.people(np.where(row["inside"] < 0, -1, 2 * row["inside"] + trial.exposed), 4).min() >= 5
            checked += 1
        assert effect_along(trial.model(), trial.exposure, trial.columns.zeros.to_numpy()).notna().all(axis=None)
    assert checked > 100


def test_the_chance_of_any_is_right_for_independent_equal_and_chained_tests():
    assert np.exp(_log_chance_of_any(np.eye(6), np.full(6, 2.5))) == pytest.approx(
        1 - (1 - 2 * ndtr(-2.5)) ** 6, rel=0.02
    )
    assert np.exp(_log_chance_of_any(np.ones((6, 3)), np.full(6, 9.0))) / (2 * ndtr(-9)) == pytest.approx(1)
    chain = np.tri(12) / np.sqrt(np.arange(1, 13))[:, None]
    counted = (np.abs(np.random.default_rng(0).normal(size=(200_000, 12)) @ chain.T).max(axis=1) > 2.8).mean()
    assert np.exp(_log_chance_of_any(chain, np.full(12, 2.8))) == pytest.approx(counted, rel=0.12)


@pytest.mark.parametrize("kind", KINDS)
def test_the_curve_follows_a_bent_effect(kind):
    trial = clinic(kind, lambda t: ((t.age - 55) / 20) ** 2, 8000)
    curve = effect_along(trial.model("site"), trial.exposure, trial.columns.age.to_numpy())
    truth = ((curve.value - 55) / 20) ** 2
    assert len(curve) == 40
    assert curve.value.iloc[[0, -1]].tolist() == pytest.approx([31.25, 78.75], abs=0.3)
    assert (truth if kind == "numeric" else np.exp(truth)).between(curve.low, curve.high).mean() > 0.75
    assert curve.high[20] < min(curve.low[0], curve.low[39])


def test_the_curve_stops_at_the_fifth_person_from_each_end():
    trial = clinic("numeric", lambda t: 0 * t.age, 60)
    values = np.arange(60.0)
    for sample, ends in [(None, [4, 55]), (bound(Design(person="id"), id=values // 3), [12, 47])]:
        curve = effect_along(trial._replace(sample=sample).model(), trial.exposure, values)
        assert curve.value.iloc[[0, -1]].tolist() == ends


def test_real_trials_have_no_modifier_that_survives_the_search():
    colon = public("survival::colon").query("etype == 2 and rx != 'Lev'")
    names = ["sex", "age", "obstruct", "perfor", "adhere", "nodes", "differ", "extent", "surg"]
    outcome = Survival(colon.status.to_numpy(float), colon.time.to_numpy(float))
    found = search(Trial(colon[names], (colon.rx != "Obs").to_numpy(), outcome, np.zeros(len(colon))))
    assert found.p > 0.1
    sex = next(row for row in found.rows if row["column"] == "sex")
    assert max(sex["change"], 1 / sex["change"]) == pytest.approx(0.863 / 0.519, rel=0.15)  # R's crude hazard ratios

    gbsg = public("survival::gbsg")
    outcome = Survival(gbsg.status.to_numpy(float), gbsg.rfstime.to_numpy(float))
    columns = gbsg[["age", "meno", "size", "grade", "nodes", "pgr", "er"]]
    found = search(Trial(columns, gbsg.hormon.to_numpy() == 1, outcome, np.zeros(len(gbsg))))
    assert found.rows[0]["column"] == "pgr"
    assert found.p > 0.05
