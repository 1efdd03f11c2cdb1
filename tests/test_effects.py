"""`analysis.effects` against R, against known answers and in simulations; and what bad input is told."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from public import public
from scipy import optimize, stats

import stulong
from benchmarks import effects as simulated
from stulong.design import Sample
from stulong.errors import DoubtError, InputError
from stulong.models import fit as fitting
from stulong.models import terms as terms_module
from stulong.models.binary import Binary
from stulong.models.effects import Levels, Model, effects_of
from stulong.models.survival import Survival
from stulong.models.terms import Terms

PINS = Path(__file__).with_name("models")
SAMPLE = pd.read_csv(PINS / "sample.csv")
PINNED = pd.read_csv(PINS / "pinned.csv", keep_default_na=False)
KINDS = {
    "binary": {"outcome": "ill=1"},
    "numeric": {"outcome": "score"},
    "survival": {"outcome": "died=1", "time": "months"},
}
FULL = {"weight": "w", "strata": "stratum", "cluster": "psu"}
DESIGNS = {
    "plain": {},
    "weights": {"weight": "w"},
    "clusters": {"cluster": "psu"},
    "full": FULL,
    "subpopulation": FULL | {"where": "adult=yes"},
}
MOST_DF = {"plain": np.inf, "weights": 899, "clusters": 23, "full": 16, "subpopulation": 15}


def analysed(kind, design="plain", **options):
    options = KINDS[kind] | DESIGNS[design] | options
    named = [str(text).partition("=")[0] for text in options.values()]
    return stulong.analyse(
        SAMPLE[SAMPLE.columns.intersection(["arm", "sex", "site", "dose", *named])], exposures="arm", **options
    )


def whole(analysis, measure=None, **chosen):
    rows = analysis.effects[analysis.effects["column"].isna()]
    for name, value in (chosen | {"measure": measure or rows["measure"].iloc[0]}).items():
        rows = rows[rows[name] == value]
    return rows.iloc[0]


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_estimate_and_standard_error_is_that_of_r(kind, design, adjusted):
    effects = analysed(kind, design, subgroups="site", adjust=["sex", "dose"] if adjusted else None).effects
    pinned = PINNED[(PINNED["design"] == design) & (PINNED["adjusted"] == adjusted)]
    rows = effects.fillna({"subgroup": ""}).merge(pinned, on=["measure", "level", "subgroup"])
    assert len(rows) == 5 * effects["measure"].nunique()
    assert set(rows["reference"]) == {"Placebo"}
    for row in rows.itertuples():
        low, value, high = (np.log if "ratio" in row.measure else np.positive)([row.low, row.estimate, row.high])
        assert value == pytest.approx(row.value, abs=1e-5 * row.error)
        reach = (high - value) / row.error
        assert value - low == pytest.approx(high - value)
        if design == "plain" and "ratio" in row.measure:
            assert reach == pytest.approx(1.959964, rel=1e-5)
            assert row.p == pytest.approx(2 * stats.norm.sf(abs(row.value) / row.error), rel=1e-3)
            if row.subgroup:
                assert row.p_interaction == pytest.approx(stats.chi2.sf(row.wald, 2), rel=1e-3)
            continue
        # R has no figure for our degrees of freedom. With its standard error, one t must give the interval and the p.
        df = optimize.brentq(lambda df: stats.t.ppf(0.975, df) - reach, 1, 1e6)  # noqa: B023
        assert row.p == pytest.approx(2 * stats.t.sf(abs(row.value) / row.error, df), rel=1e-4)
        assert (9 if design in {"clusters", "full", "subpopulation"} else 50) * 0.7 < df < min(MOST_DF[design], 900)
        if row.subgroup:
            most = min(MOST_DF[design], 1e6)
            in_r = stats.f.sf(row.wald * (most - 1) / (2 * most), 2, most - 1)
            assert 0.999 * in_r < row.p_interaction < 1.2 * in_r**0.8


@pytest.mark.parametrize("kind", KINDS)
def test_the_crude_figure_beside_an_adjusted_one_is_from_the_same_rows(kind):
    adjusted = whole(analysed(kind, adjust="sex"))
    crude = whole(analysed(kind, where="sex=f,m"))
    assert adjusted[["crude", "crude_low", "crude_high", "n"]].tolist() == pytest.approx(
        crude[["estimate", "low", "high", "n"]].tolist()
    )
    assert adjusted["estimate"] != pytest.approx(crude["estimate"])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("outcome", ["died", "status"])
def test_risks_over_time_are_those_of_survfit(outcome, weighted):
    analysis = analysed("survival", "weights" if weighted else "plain", outcome=f"{outcome}=1", horizon=12)
    pinned = pd.read_csv(PINS / "risks.csv").query("outcome == @outcome and weighted == @weighted").set_index("level")
    ours = analysis.curves.query("time == 12").set_index("level").loc[pinned.index]
    free = 1 - pinned["risk"]
    spread = np.exp(1.959964 * pinned["error"] / (free * -np.log(free)))
    assert ours["risk"].tolist() == pytest.approx(pinned["risk"].tolist())
    assert ours["at_risk"].tolist() == pinned["at_risk"].tolist()
    close = 1e-3 if weighted else 1e-6  # a design's variance has n / (n − 1), and t
    assert ours["low"].tolist() == pytest.approx((1 - free ** (1 / spread)).tolist(), abs=close)
    assert ours["high"].tolist() == pytest.approx((1 - free**spread).tolist(), abs=close)
    drug = whole(analysis, level="Drug")
    assert [drug["risk"], drug["risk_reference"]] == pytest.approx(pinned["risk"][["Drug", "Placebo"]].tolist())


@pytest.mark.parametrize("adjust", [None, ["sex", "dose"]])
@pytest.mark.parametrize("kind", KINDS)
def test_a_count_gives_what_the_expanded_table_gives(kind, adjust):
    named = [text.partition("=")[0] for text in KINDS[kind].values()]
    table = SAMPLE[["arm", "sex", "site", "dose", *named]].head(300).assign(people=np.arange(300) % 4)
    expanded = table.loc[table.index.repeat(table["people"])].drop(columns="people")
    options = KINDS[kind] | {"exposures": "arm", "adjust": adjust}
    counted, expanded = stulong.analyse(table, count="people", **options), stulong.analyse(expanded, **options)
    assert counted.effects["column"].nunique() == 3
    for result in ("effects", "balance", *["curves"] * (kind == "survival")):
        pd.testing.assert_frame_equal(getattr(counted, result), getattr(expanded, result), rtol=1e-5)


def test_the_colon_trial():
    table = public("survival::colon")
    analysis = stulong.analyse(table, where="etype=2", outcome="status", exposures="rx", subgroups="sex", horizon=1826)
    both = whole(analysis, level="Lev+5FU", reference="Obs")
    assert both[["estimate", "low", "high"]].tolist() == pytest.approx([0.689554, 0.546367, 0.870266], abs=1e-6)
    assert both[["risk", "risk_reference"]].tolist() == pytest.approx([0.3660, 0.4743], abs=5e-5)
    assert whole(analysis, level="Lev")["estimate"] == pytest.approx(0.973714, abs=1e-6)
    by_sex = analysis.effects.query("level == 'Lev+5FU' and column == 'sex'")
    assert by_sex["estimate"].tolist() == pytest.approx([0.863, 0.519], abs=5e-4)
    assert by_sex["p_interaction"].tolist() == pytest.approx([0.044, 0.044], abs=5e-4)


NINE = ["sex", "race", "age", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]
ROTTERDAM = {"outcome": "death", "exposures": "hormon"}
KNOWN = [
    ("medicaldata::indo_rct", {"outcome": "outcome", "exposures": "rx"}, [0.494, 0.301, 0.811], 5e-4),
    ("medicaldata::licorice_gargle", {"outcome": "pacu30min_throatPain", "exposures": "treat"}, [-0.752], 5e-4),
    ("survival::gbsg", {"outcome": "status", "exposures": "hormon"}, [0.694884, 0.543844, 0.887873], 1e-6),
    ("survival::rotterdam", ROTTERDAM, [1.51055], 1e-5),
    ("survival::rotterdam", ROTTERDAM | {"adjust": ["age", "nodes", "size", "grade"]}, [0.80], 0.03),
    ("causaldata::nhefs", {"outcome": "wt82_71", "exposures": "qsmk", "columns": NINE}, [2.54], 5e-3),
    (
        "causaldata::nhefs",
        {"outcome": "wt82_71", "exposures": "qsmk", "columns": NINE, "adjust": NINE},
        [3.46, 2.6, 4.32],
        0.13,
    ),
]


@pytest.mark.parametrize(("name", "options", "figures", "within"), KNOWN)
def test_a_published_answer(name, options, figures, within):
    analysis = stulong.analyse(public(name), **options)
    row = whole(analysis, analysis.effects["measure"].iloc[-1])
    assert row[["estimate", "low", "high"][: len(figures)]].tolist() == pytest.approx(figures, abs=within)
    if "adjust" not in options and name.startswith(("medicaldata::indo", "survival::gbsg")):
        assert not analysis.modifiers["significant"].any()


def test_the_year_of_diagnosis_is_no_risk_factor_once_time_is_allowed_for():
    table = public("survival::mgus2")
    row = whole(stulong.analyse(table.assign(early=table["dxyr"] <= 1979), outcome="death", exposures="early"))
    assert row[["estimate", "low", "high"]].tolist() == pytest.approx([0.979, 0.846, 1.133], abs=5e-4)


@pytest.mark.parametrize(
    ("setting", "kind", "tables"),
    [("A skewed confounder", "binary", 150), ("Arms of 20", "numeric", 600), ("8 clusters", "survival", 300)],
)
def test_intervals_cover(setting, kind, tables):
    for share in simulated.coverage(setting, kind, tables).values():
        assert share == pytest.approx(0.95, abs=2.6 * np.sqrt(0.95 * 0.05 / tables))


@pytest.mark.parametrize("measure", ["risk ratio", "risk difference", "hazard ratio"])
def test_the_interaction_test_holds_its_level_on_each_scale(measure):
    assert 0.015 < simulated.false_alarms("A trial of 200", simulated.MEASURES[measure], measure, 250) < 0.085


@pytest.mark.parametrize("time", ["none", "time"])
def test_many_adjusters_do_not_inflate_a_ratio(time):
    """Noise confounds nothing, but 60 columns of it put the plain estimate about a fifth too far from 1."""
    rng, ratios = np.random.default_rng(0), []
    outcome_of = {
        "none": lambda t: Binary((t < 0.4) * 1.0),
        "time": lambda t: Survival((t < 0.4) * 1.0, t.clip(max=0.4)),
    }
    for _ in range(40):
        exposed = Levels("exposed", np.arange(500) % 2, ["no", "yes"])
        outcome = outcome_of[time](rng.exponential(np.exp(-1.0 * exposed.codes)))
        model = Model(outcome, Sample(stulong.Design()), Terms.of("noise", *rng.standard_normal((60, 500))))
        row = effects_of(model, exposed)[-1]
        ratios.append(np.log(row["estimate"]) / np.log(row["crude"]))
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)


@cache
def trial():
    rng, n = np.random.default_rng(0), 400
    columns = {"treatment": rng.choice(["Drug", "Placebo", "Aspirin"], n), "sex": rng.choice(["f", "m"], n)}
    columns |= {"kg": rng.normal(80, 9, n).round(1), "died": rng.integers(0, 2, n), "time": rng.integers(1, 900, n)}
    return pd.DataFrame(columns)


def asked(changes=None, **options):
    return stulong.analyse(trial().assign(**changes or {}), **{"outcome": "died", "exposures": "treatment"} | options)


BAD = [
    ({"time": lambda t: t["time"].where(t.index > 2, -5)}, {}, "'time' is negative in 3 of 400 rows. Correct"),
    ({"time": lambda t: t["time"].astype(str).where(t.index > 2, "lost")}, {}, "'time' is not a number in 3 of 400"),
    ({"time": lambda t: pd.to_datetime(t["time"], unit="D")}, {"time": "time"}, "'time' is a date.*time since entry"),
    ({"time": lambda t: t["time"].where(t["died"] == 1)}, {"time": "time"}, "'time' is missing for most rows without"),
    ({"time": 0}, {"time": "time"}, "a time above 0 in 'time'. Name another"),
    ({"died": 0}, {}, "'died'.*Choose another"),
    ({"died": 0}, {"set": "died=keep", "time": "time"}, "'died' has one value.*Choose another"),
    ({"died": 0}, {"set": "died=keep"}, "'died' has one value.*Choose another"),
    (
        {"died": lambda t: t["died"] * (t["sex"] == "m"), "kg": lambda t: t["kg"].where(t["sex"] == "f")},
        {"adjust": "kg"},
        "'died=1' never happens.*keep more rows",
    ),
    (
        {"code": lambda t: t["treatment"].str[0]},
        {"adjust": ["kg", "code"]},
        "'code' gives the exposure 'treatment'.*adjust",
    ),
    ({"lb": lambda t: (t["kg"] * 2.2).round(1)}, {"exposures": "kg", "adjust": "lb"}, "'lb' gives the exposure 'kg'"),
    ({"dead": lambda t: t["died"]}, {"adjust": "dead"}, "'dead' gives the outcome.*adjust"),
    ({}, {"exposures": "treatment=Drg"}, "treatment.*'Drg'. Did you mean 'Drug'"),
    ({}, {"reference": "treatment=Plcebo"}, "treatment.*'Plcebo'. Did you mean 'Placebo'"),
    ({}, {"reference": "sex=m"}, "'sex' has a reference, but is neither an exposure nor the outcome. Add it"),
    ({}, {"exposures": "treatment=Drug", "reference": "treatment=Drug"}, "is the reference too. Change reference"),
    ({"kg": lambda t: t["kg"].where(t.index < 4)}, {"outcome": "kg"}, "'kg'.*fewer than 5 people.*Choose another"),
    ({}, {"horizon": 5000}, "'time' of 5000 or more. Lower horizon"),
    ({}, {"outcome": None, "exposures": None, "time": "time"}, "'time' needs another column.*outcome"),
    ({}, {"outcome": "kg", "time": "time"}, "'kg' is a measurement. Name another outcome"),
]


@pytest.mark.parametrize(("changes", "options", "message"), BAD)
def test_bad_input_is_told_its_column_and_the_remedy(changes, options, message):
    with pytest.raises(InputError, match=message):
        asked(changes, **options)


def test_one_level_or_another_reference_can_be_asked_for():
    drug = whole(asked(), level="Drug", reference="Placebo")
    alone = asked(exposures="treatment=drug")
    assert (set(alone.effects["level"]), whole(alone)["estimate"]) == ({"Drug"}, drug["estimate"])
    turned = whole(asked(reference={"treatment": "Drug"}), level="Placebo", reference="Drug")
    assert [turned["estimate"], turned["low"]] == pytest.approx([1 / drug["estimate"], 1 / drug["high"]])


def test_all_adjusts_for_what_is_not_later():
    assert whole(asked(adjust="all"))["estimate"] == whole(asked(adjust=["sex", "kg"]))["estimate"]
    without = asked(adjust="all", later="kg")
    assert whole(without)["estimate"] == whole(asked(adjust="sex"))["estimate"]
    assert set(without.effects["column"].dropna()) == {"sex"}


def test_going_without_the_time_gives_risks_and_still_does_not_mine_it():
    analysis = asked(time="none")
    assert (whole(analysis)["measure"], analysis.curves) == ("risk ratio", None)
    assert "time" not in analysis.table


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({"died": lambda t: t["died"] == 1}, {}),
        ({"died": lambda t: t["died"].map({0: "Alive", 1: "Dead"})}, {}),
        ({"time": lambda t: pd.to_timedelta(t["time"], "D")}, {}),
        ({"CNSR": lambda t: 1 - t["died"]}, {"outcome": "CNSR=0", "exclude": "died"}),
        ({"CNSR": lambda t: (1 - t["died"]) * (1 + t.index % 2)}, {"outcome": "CNSR=0", "exclude": "died"}),
        (
            {"died, 1=yes": lambda t: t["died"], "arm=a, b": lambda t: t["treatment"]},
            {"outcome": "died, 1=yes=1", "exposures": "arm=a, b=Drug", "exclude": ["died", "treatment"]},
        ),
    ],
)
def test_other_ways_to_write_a_table_give_the_same_answer(changes, options):
    figures = ["measure", "estimate", "low", "events", "risk"]
    assert whole(asked(changes, **options), level="Drug")[figures].equals(whole(asked(), level="Drug")[figures])


@pytest.mark.parametrize("name", ["CNSR", "alive"])
def test_it_asks_which_value_is_the_event_where_the_name_could_mean_either(name):
    with pytest.raises(DoubtError, match=f"Which value of '{name}' is the event"):
        asked({name: trial()["died"]}, outcome=name, exclude="died")


def test_everyone_may_have_had_the_event():
    row = whole(asked({"died": 1}, outcome="died=1", time="time", set="died=keep"), level="Drug")
    times = trial().query("treatment == 'Drug'")["time"]
    assert [row["events"], row["risk"]] == pytest.approx([len(times), (times <= row["horizon"]).mean()])


def test_ordered_answers_are_scored():
    scores = np.random.default_rng(1).integers(0, 4, 400)
    row = whole(asked({"pain": np.array(["none", "mild", "moderate", "severe"])[scores]}, outcome="pain"), level="Drug")
    means = pd.Series(scores).groupby(trial()["treatment"]).mean()
    assert row["estimate"] == pytest.approx(means["Drug"] - means["Placebo"])


def test_an_arm_with_no_event_has_its_counts_and_pearsons_test():
    table = trial().query("treatment != 'Aspirin'").head(60).drop(columns="time")
    table["died"] *= table["treatment"] == "Placebo"
    row = whole(stulong.analyse(table, outcome="died", exposures="treatment"))
    assert (np.isnan(row["estimate"]), row["events"], row["events_reference"]) == (True, 0, table["died"].sum())
    assert row["note"].startswith("no estimate")
    assert row["p"] == pytest.approx(
        stats.chi2_contingency(pd.crosstab(table["treatment"], table["died"]), False)[1], rel=1e-4
    )


def test_a_rare_level_does_not_hide_an_exposure():
    rng = np.random.default_rng(0)
    job = np.array([*np.repeat(list("abcdefgh"), 50), *"iiiii"])
    table = pd.DataFrame({"job": job, "sex": rng.choice(["f", "m"], 405), "pay": rng.normal(2.0 * (job == "c"))})
    assert whole(stulong.analyse(table, outcome="pay", exposures="job"))["p_exposure"] < 1e-10


def visits():
    """60 people with 10 visits each. Ward A has six, of whom two have a viral load and one a long follow-up."""
    rng, person = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    ward = np.where(person < 6, "A", np.where(person % 2, "B", "C"))
    viral = np.where(person < 2, 776.8, np.where(person < 6, np.nan, rng.normal(100, 20, 600).round(1)))
    columns = {"patient_id": person, "ward": ward, "drug": rng.choice(["no", "yes"], 600), "viral": viral}
    time = rng.integers(1, 50, 600) + 500 * (person == 0)
    return pd.DataFrame(columns | {"died": rng.integers(0, 2, 600), "futime": time})


@pytest.mark.parametrize("exposures", [None, "ward", "drug"])
def test_no_effect_describes_the_few_people_whose_outcome_is_known(exposures):
    analysis = stulong.analyse(
        visits().drop(columns=["died", "futime"]), outcome="viral", exposures=exposures, later="none"
    )
    named = analysis.effects[["level", "reference", "subgroup"]].to_numpy().ravel().tolist()
    assert "B" in named
    assert "A" not in named
    assert "776.8" not in analysis._repr_html_()


def test_balance_and_curves_count_people_and_not_their_rows():
    analysis = stulong.analyse(visits(), outcome="died", exposures="ward")
    assert set(analysis.balance.query("column == 'viral'")["level"]) == {"B", "C"}
    assert "A" in set(analysis.balance.query("column == 'drug'")["level"])
    longest = visits().query("ward == 'A'").groupby("patient_id")["futime"].max().nlargest(5).min()
    assert longest - 10 < analysis.curves.query("level == 'A'")["time"].max() <= longest


def test_counts_are_withheld_where_they_would_give_a_small_subgroup_by_subtraction():
    site = np.where(trial().index < 9, "small", np.where(trial().index < 100, "middle", "large"))
    rows = asked({"site": site}, exposures="treatment=Drug", subgroups="site").effects.dropna(subset="column")
    assert rows.set_index("subgroup")["n"].isna().to_dict() == {"large": False, "middle": True}


@pytest.mark.parametrize("asked", [{"outcome": "ill=1"}, {"outcome": "score"}, {"outcome": "ill=1", "time": "days"}])
def test_merging_the_rows_that_are_alike_changes_no_effect(asked, monkeypatch):
    rng, rows = np.random.default_rng(0), 12_000
    age, site, dose = rng.integers(40, 60, rows), rng.integers(0, 3, rows), rng.integers(0, 3, rows)
    ill = (rng.random(rows) < 0.1 + 0.1 * dose + (age - 40) / 100) & ((site < 2) | (dose > 0))
    table = pd.DataFrame({"age": age, "site": site, "dose": dose})
    if "score" in asked.values():
        table["score"] = 1e6 * (rng.integers(0, 14, rows) + dose)
    else:
        table = table.assign(ill=ill.astype(int), **({"days": rng.integers(1, 15, rows)} if "time" in asked else {}))
    merges, merge = [], fitting.Merged.of
    monkeypatch.setattr(fitting.Merged, "of", lambda *given: merges.append(merge(*given)) or merges[-1])
    merged = stulong.analyse(table, **asked, exposures="dose", adjust="age").effects
    assert any(0 < each.sample.rows < rows / 2 and each.sample.counts is not None for each in merges)
    monkeypatch.setattr(fitting, "MERGED_ROWS", np.inf)
    whole = stulong.analyse(table, **asked, exposures="dose", adjust="age").effects
    pd.testing.assert_frame_equal(merged, whole, rtol=1e-3, atol=1e-6)


def test_rows_whose_sums_meet_by_rounding_are_not_merged():
    assert len(terms_module.alike(np.full(3, 1e20), np.array([0, 1, 1]))[0]) == 3


@pytest.mark.parametrize("ages", [4, 20])  # levels, or a curve
def test_merging_the_rows_that_are_alike_changes_no_adjusted_search(ages, monkeypatch):
    rng, rows = np.random.default_rng(0), 12_000
    age, a, z = rng.integers(40, 40 + ages, rows), *rng.integers(0, 3, (2, rows))
    b = rng.random(rows) < 0.1 + 0.3 * (a == 2) * (z == 0) + (age - 40) / 100
    table = pd.DataFrame({"a": a, "b": b, "z": z, "age": np.where(rng.random(rows) < 0.1, np.nan, age)})
    searches = stulong.find_rules, stulong.find_interactions
    merged = [search(table, adjust="age") for search in searches]
    monkeypatch.setattr(fitting, "MERGED_ROWS", np.inf)
    for search, found in zip(searches, merged, strict=True):
        assert len(found)
        pd.testing.assert_frame_equal(
            found.drop(columns=["p", "q"]), search(table, adjust="age").drop(columns=["p", "q"]), rtol=1e-3
        )


def test_the_curve_of_a_measurement_with_a_pile_of_zeros_is_well_conditioned():
    rng = np.random.default_rng(0)
    for share in np.linspace(0.1, 0.9, 17):
        matrix = terms_module.curve(rng.lognormal(size=5000) * (rng.random(5000) > share), 8)
        assert matrix.shape[1] > 2
        assert np.linalg.cond(matrix) < 1.1
