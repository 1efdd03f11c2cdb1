"""Preparing under counts, weights and clusters, and without picking anyone out."""

import re

import numpy as np
import pandas as pd
import pytest

from stulong import find_range_rules, plan_preparation, prepare
from stulong.design import Design, Sample
from stulong.preparing.binning import METHODS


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


def test_a_constant_weight_is_no_part_of_the_sample():
    table = pd.DataFrame({"w": [2.5] * 40 + [0, None], "psu": [*range(21)] * 2})
    for design in (Design(weight="w"), Design(weight="w", cluster="psu")):
        sample = Sample.of(table, design, design.analysed(table))
        assert (sample.design, sample.weights, sample.rows) == (Design(cluster=design.cluster), None, 40)


def test_rows_of_no_weight_do_not_shape_the_ranges():
    table = pd.DataFrame({"age": np.arange(400), "old": np.arange(400) > 100, "w": np.arange(400) < 200})
    weighted = find_range_rules(table.astype({"w": int}), {"age": 4}, design=Design(weight="w"))
    pd.testing.assert_frame_equal(weighted, find_range_rules(table[table.pop("w")], {"age": 4}))
    assert len(weighted)
