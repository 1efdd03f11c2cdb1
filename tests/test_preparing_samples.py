"""Preparing under counts, weights and clusters, and without picking anyone out."""

import re

import numpy as np
import pandas as pd
import pytest

from stulong import InputError, plan_preparation, prepare
from stulong.design import Design
from stulong.preparing.binning import METHODS
from stulong.preparing.roles import count_column, design_like, recognise_design


def messy(seed, rows):
    """Long tails, rare answers, codes, dates, lists and tick-boxes."""
    rng = np.random.default_rng(seed)
    born = pd.Timestamp("1930-01-01") + pd.to_timedelta(rng.integers(0, 25000, rows), "D")
    pets = [", ".join(np.compress(rng.random(4) < [0.5, 0.5, 0.3, 0.02], ["Cat", "Dog", "Fish", "Emu"])) for _ in born]
    return pd.DataFrame(
        {
            "income": rng.lognormal(10, 1.5, rows).round(),
            "bmi": np.where(rng.random(rows) < 0.04, 999, rng.normal(26, 4, rows)),
            "born": born,
            "due": born + pd.Timedelta(days=2),
            "children": rng.poisson(1.2, rows),
            "job": [f"job {k}" for k in rng.geometric(0.4, rows)],
            "pets": [cell or None for cell in pets],
            "walks": np.where(rng.random(rows) < 0.1, "x", None),
            "ill": rng.random(rows) < 0.4,
        }
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(4))
def test_a_count_is_planned_as_the_expanded_table(seed, method):
    cells = messy(seed, 20 + 50 * seed)
    counts = np.random.default_rng(seed).geometric(0.3, len(cells)) - 1
    options = {"method": method, "target": "ill", "drop_restated": True, "min_share": 0.03}
    counted = plan_preparation(cells.assign(n=counts), design=Design(count="n"), **options)
    records = cells.loc[cells.index.repeat(counts)]
    expanded = plan_preparation(records, **options)
    assert counted.decisions[:-1].equals(expanded.decisions)
    prepared = counted.apply(cells.assign(n=counts))
    pd.testing.assert_frame_equal(prepared.loc[records.index].drop(columns="n"), expanded.apply(records))


def test_counts_in_the_billions_are_weighed_exactly():
    table = pd.DataFrame({"age": range(20, 60), "n": [3 * 10**10] + [10**9] * 39})
    assert prepare(table, design=Design(count="n"), bins=2)["age"].cat.categories[1] == "25 or more"


@pytest.mark.parametrize("method", METHODS)
def test_the_scale_of_the_weights_changes_nothing(method):
    table = messy(0, 400)
    weights = np.random.default_rng(1).choice([0.1, 0.3, 0.7], 400)
    plans = [
        plan_preparation(table.assign(w=weights * scale), design=Design(weight="w"), method=method, target="ill")
        for scale in (1, 1000, 1e-7)
    ]
    assert plans[0] == plans[1] == plans[2]


def test_a_design_passes_through_and_its_rows_and_weights_decide():
    table = pd.DataFrame({"age": [*range(80)] * 5, "job": "clerk", "psu": range(400)})
    table = table.assign(w=np.where(table["age"] >= 60, 2.0, 1.0), adult=table["age"] >= 20)
    table.loc[table["age"] < 20, "job"], table.loc[table["age"] > 60, "job"] = "pupil", "retired"
    design = Design(weight="w", cluster="psu", subpopulation="adult")
    plan = plan_preparation(table, design=design, bins=2)
    prepared = plan.apply(table)
    assert prepared[design.columns].equals(table[design.columns])
    assert prepared["age"].cat.categories.tolist() == ["59 or less", "60 or more"]
    assert prepared["job"].cat.categories.tolist() == ["clerk", "retired"]
    assert plan.decisions["decision"].tolist()[2:] == ["cluster", "weight", "subpopulation"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("seed", "visits"), [(0, 1), (1, 1), (2, 6), (3, 6)])
def test_nothing_describes_fewer_than_five_people(seed, visits, method):
    people = messy(seed, 40 + 60 * seed)
    table = people.loc[people.index.repeat(visits)].reset_index(names="who")
    plan = plan_preparation(table, method=method, target="ill", min_share=0, design=Design(cluster="who"))
    prepared = plan.apply(table)
    assert prepared.shape[1] > 7
    for name in prepared.columns[1:]:
        assert prepared.groupby(name, observed=True)["who"].nunique().min() >= 5, name
    shown = set(re.findall(r"\d{4}-\d\d-\d\d|\d+(?:\.\d+)?", " ".join(plan.decisions["detail"])))
    assert not shown & {*people["born"].astype(str), *people["bmi"].astype(str)}
    assert not {int(cut) for cut in plan.steps["income"].bins.cuts if cut % 100} & set(people["income"])


def test_a_teaching_table_keeps_its_categories():
    weather = pd.DataFrame({"outlook": ["sunny"] * 5 + ["overcast"] * 4 + ["rainy"] * 5})
    assert prepare(weather)["outlook"].tolist() == weather["outlook"].tolist()


def visits(people=20, each=8, **columns):
    """A row for each visit. `columns` gives a value for each person."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sex": rng.choice(["f", "m"], people), **columns})
    table = table.loc[table.index.repeat(each)].reset_index(drop=True)
    return table.assign(pain=rng.integers(0, 4, len(table)))


IDENTIFIERS = {
    "RANDID": np.arange(20) ** 3 + 2448,
    "record_id": range(20),
    "contact": [f"person{k}@example.org" for k in range(20)],
    "reach": [f"+44 7700 9000{k:02}" for k in range(20)],
    "mobile": [7700900000 + 7 * k for k in range(20)],
    "Patient name": [f"Name{k} Surname" for k in range(20)],
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_a_repeated_identifier_is_the_cluster_and_is_never_mined(name):
    table = visits(**{name: IDENTIFIERS[name]})
    design, decisions = recognise_design(table)
    assert design == Design(cluster=name)
    assert "160 rows belong to 20 people" in decisions["detail"][0]
    assert recognise_design(table, cluster="none")[0] == Design()
    assert list(prepare(table)) == ["sex", "pain"]


def test_a_column_that_only_restates_the_person_is_set_aside():
    table = visits(id=range(20), alias=list("abcdefghijklmnopqrst"), chart=np.arange(20) * 37 + 10**8)
    assert "alias" not in prepare(table)
    assert list(prepare(table, design=Design(cluster="id"))) == ["sex", "id", "pain"]


def test_measurements_are_no_identifiers_and_row_names_are():
    rng = np.random.default_rng(0)
    names = ["body_mass_index", "phone_minutes", "minutes_on_phone", "LIPID", "key_presses", "rownames"]
    table = pd.DataFrame(rng.integers(15, 60, (200, 6)), columns=names)
    assert list(prepare(table)) == names[:-1]


def test_people_are_recognised_by_content_and_ages_are_not():
    rng = np.random.default_rng(1)
    assert recognise_design(visits(60, 2, zper=rng.permutation(900)[:60]))[0] == Design(cluster="zper")
    score = rng.integers(18, 90, 500)
    single = pd.DataFrame({"score": score, "band": score // 10, "high": score > 64, "sex": rng.integers(0, 2, 500)})
    assert recognise_design(single.assign(id=range(500)))[0] == Design()


def test_only_a_table_of_cells_is_counted():
    cells = pd.MultiIndex.from_product([["a", "b", "c"], ["f", "m"]], names=["dept", "sex"]).to_frame(index=False)
    cells = cells.assign(rownames=range(6), count=[5, 0, 12, 7, 30, 1])
    assert count_column(cells) == "count"
    assert recognise_design(cells)[0] == Design(count="count")
    assert recognise_design(cells, weight="count")[0] == Design(weight="count")
    assert design_like(cells).keys() == {"count"}
    assert count_column(pd.concat([cells, cells])) is None  # insects on each plot
    assert count_column(messy(0, 90).assign(frequency=[1, 2, 3] * 30)) is None


@pytest.fixture
def nhanes():
    rng = np.random.default_rng(0)
    weights = {name: rng.lognormal(9, 1, 80) for name in ("WTINT2YR", "WTMEC2YR", "WTMREP01")}
    return pd.DataFrame(
        {"Weight": rng.normal(80, 9, 80), **weights, "SDMVPSU": [1, 2] * 40, "SDMVSTRA": [*range(5)] * 16}
    )


def test_a_choice_of_weights_is_the_users(nhanes):
    with pytest.raises(InputError, match=r"'WTINT2YR', 'WTMEC2YR'.*weight= \(--weight\).*--weight none"):
        recognise_design(nhanes)
    units = {"strata": "SDMVSTRA", "cluster": "SDMVPSU"}
    assert recognise_design(nhanes, weight="WTMEC2YR")[0] == Design(weight="WTMEC2YR", **units)
    assert recognise_design(nhanes.drop(columns="WTMEC2YR"))[0] == Design(weight="WTINT2YR", **units)
    assert recognise_design(nhanes, weight="none")[0] == Design(**units)
    assert design_like(nhanes).keys() == set(nhanes) - {"Weight"}


def test_body_weight_is_no_sampling_weight(nhanes):
    assert recognise_design(nhanes[["Weight"]].assign(stratum=[1, 2] * 40))[0] == Design()
    design, decisions = recognise_design(nhanes[["Weight", "SDMVPSU"]])
    assert design.weight is None
    assert "--weight" in decisions.set_index("column")["detail"]["Weight"]


def test_a_plain_weight_is_used_where_no_body_could_have_it(nhanes):
    units, sampling = nhanes[["SDMVPSU", "SDMVSTRA"]], nhanes["WTINT2YR"]
    for table in (
        units.assign(weight=sampling),
        units.assign(weight=units["SDMVSTRA"] + 70),
        pd.DataFrame({"weight": sampling / sampling.mean()}),
    ):
        assert recognise_design(table)[0].weight == "weight"
    assert recognise_design(pd.DataFrame({"weight": sampling}))[0] == Design()


def test_a_recognised_column_that_cannot_serve_says_how_to_go_on(nhanes):
    with pytest.raises(InputError, match=r"'pweight' is negative in 40.*--weight none"):
        recognise_design(nhanes[["Weight"]].assign(pweight=[2, -1] * 40))
    with pytest.raises(InputError, match="Did you mean 'SDMVPSU'"):
        recognise_design(nhanes, cluster="SDMVPS")
