"""A column's role is acted on, asked about, or left alone."""

import numpy as np
import pandas as pd
import pytest
from public import public

import stulong
from stulong import InputError, prepare
from stulong.analysis.rows import rows_of
from stulong.errors import DoubtError
from stulong.options import Options
from stulong.reading.table import Reading, from_frame


def rows(table, labels=None, **options):
    reading = from_frame(table)
    return rows_of(Reading(reading.table, reading.decisions, labels or {}), Options(**options))


def roles(table, labels=None, **options):
    """The roles, which are the same with the columns reversed."""
    found = rows(table, labels, **options).design.roles
    assert rows(table.iloc[:, ::-1], labels, **options).design.roles == found
    return found


def answers(table, **options):
    """The options that a question offers."""
    with pytest.raises(DoubtError) as asked:
        rows(table, **options)
    return list(asked.value.answers.values())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def people(rng):
    return pd.DataFrame({"sex": rng.choice(["f", "m"], 600), "smokes": rng.random(600) < 0.3})


@pytest.fixture
def nhanes(people, rng):
    units = {"SDMVSTRA": rng.integers(0, 15, 600), "SDMVPSU": rng.integers(1, 3, 600)}
    return people.assign(**units, WTMEC2YR=rng.lognormal(9, 1, 600), Weight=rng.normal(80, 9, 600))


NHANES = {"weight": "WTMEC2YR", "strata": "SDMVSTRA", "cluster": "SDMVPSU"}


@pytest.mark.parametrize(
    "name", ["FinalWt", "weight", "PSU", "resp", "state", "Index", "school", "child", "stratum", "count", "LIPID"]
)
@pytest.mark.parametrize("decimals", [0, 1])
def test_no_measurement_gets_a_role_or_is_dropped_for_its_name(people, rng, name, decimals):
    score = rng.normal(45, 8, 600)
    table = people.assign(**{name: score.round(decimals)}, related=score + rng.normal(0, 2, 600), high=score > 50)
    found = rows(table)
    assert (found.design.roles, found.spare) == ({}, {})
    assert name in prepare(table)


def test_numbered_places_and_row_names_are_not_mined(people, rng):
    table = people.assign(clinic=rng.integers(1, 30, 600), rownames=rng.integers(15, 60, 600))
    assert list(prepare(table)) == ["sex", "smokes"]


@pytest.mark.parametrize(
    "names",
    [
        ("WTSAF2YR", "SDMVSTRA", "SDMVPSU"),
        ("v005", "v022", "v021"),
        ("W_FSTUWT", "STRATUM", "CNTSCHID"),
        ("ANALWT2_C", "VESTR_C", "VEREP"),
        ("WTFA_A", "PSTRAT", "PPSU"),
        ("anweight", "stratum", "psu"),
        ("V200010b", "V200010d", "V200010c"),
        ("weight", "strata", "cluster"),
    ],
)
def test_the_designs_of_known_surveys_are_found(nhanes, names):
    table = nhanes.drop(columns="Weight").rename(columns=dict(zip(NHANES.values(), names, strict=True)))
    asked = {"weight": "v005"} if "v005" in names else {}  # with no label, its name is too common
    assert roles(table, **asked) == dict(zip(NHANES, names, strict=True))


def test_labels_hint_as_names_do(nhanes):
    labels = {"a": "Women's individual sample weight (6 decimals)", "b": "Sample strata", "c": "Primary sampling unit"}
    table = nhanes.rename(columns=dict(zip(NHANES.values(), labels, strict=True)))
    assert roles(table, labels) == dict(zip(NHANES, labels, strict=True))
    assert roles(table) == {}


@pytest.mark.parametrize(("lacking", "role"), [("SDMVPSU", "cluster"), ("WTMEC2YR", "weight")])
def test_half_a_design_is_asked_about(nhanes, lacking, role):
    half = nhanes.drop(columns=lacking)
    assert answers(half)[-1] == {role: "none"}
    assert roles(half, **{role: "none"}).keys() == NHANES.keys() - {role}


def test_a_choice_of_weights_is_the_users(nhanes):
    table = nhanes.assign(WTINT2YR=nhanes["WTMEC2YR"] + 5, WTMREP01=nhanes["WTMEC2YR"] * 2)
    assert answers(table) == [{"weight": "WTINT2YR"}, {"weight": "WTMEC2YR"}, {"weight": "none"}]
    assert roles(table, weight="WTMEC2YR") == NHANES
    assert {"WTINT2YR", "WTMREP01"} <= rows(table, weight="WTMEC2YR").spare.keys()


def test_a_plain_weight_is_used_if_rescaled_and_asked_about_if_no_body_is_like_it(people, rng):
    weights = rng.lognormal(5, 0.8, 600)
    assert roles(people.assign(weight=weights / weights.mean())) == {"weight": "weight"}
    assert answers(people.assign(weight=weights)) == [{"weight": "weight"}, {"weight": "none"}]
    assert roles(people.assign(weight=weights), outcome="weight") == {}
    assert roles(people.assign(pweight=weights)) == {"weight": "pweight"}
    assert {"weight": "pweight"} in answers(people.assign(pweight=rng.choice([0.3, 2.9, 1.1], 600)))


def test_none_gives_the_columns_back(nhanes):
    analysis = stulong.analyse(nhanes, weight="none", strata="none", cluster="none")
    assert set(analysis.sample["attribute"]) == set(nhanes)


@pytest.mark.parametrize("blank", [None, "Not examined"])
def test_a_blank_weight_leaves_its_row_out(nhanes, blank):
    has = nhanes.index % 3 > 0
    table = nhanes.assign(
        WTMEC2YR=nhanes["WTMEC2YR"].astype(object).where(has, blank).astype("str" if blank else float)
    )
    table["SDMVPSU"] = table["SDMVPSU"].where(has)
    for where, chosen in [(None, nhanes.index >= 0), ("sex=f", nhanes["sex"] == "f")]:
        found = rows(table, where=where)
        assert found.design.analysed(found.table).sum() == (chosen & has).sum()
        (detail,) = (detail for _, decision, detail in found.decisions if decision == "rows left out")
        assert detail.startswith(f"{(chosen & ~has).sum()} rows")


def test_a_constant_weight_changes_no_finding():
    table = public("mosaicData::Whickham")
    plain, weighted = stulong.analyse(table), stulong.analyse(table.assign(w=3), weight="w")
    assert len(plain.rules) > 0
    pd.testing.assert_frame_equal(weighted.rules, plain.rules)
    pd.testing.assert_frame_equal(weighted.exceptions, plain.exceptions)


def test_a_guess_that_cannot_serve_says_how_to_go_on(nhanes):
    with pytest.raises(InputError, match=r"With 'SDMVPSU'.*add cluster='none'"):
        rows(nhanes.drop(columns="SDMVSTRA"))
    with pytest.raises(InputError, match="Did you mean 'SDMVPSU'"):
        rows(nhanes, cluster="SDMVPS")


def test_only_a_table_of_cells_is_counted():
    cells = pd.MultiIndex.from_product([[*"abcd"], ["f", "m"]], names=["dept", "sex"]).to_frame(index=False)
    counts = [5, 0, 12, 7, 30, 1, 8, 9]
    assert roles(cells.assign(Freq=counts)) == {"count": "Freq"}
    assert roles(cells.assign(count=sorted(counts, reverse=True))) == {"count": "count"}
    assert answers(cells.assign(count=counts)) == [{"count": "count"}, {"count": "none"}]  # or insects on a plot
    assert "count" not in roles(cells.assign(count=counts), outcome="count")
    assert roles(pd.concat([cells.assign(count=counts)] * 5)) == {}


def visits(rng, people=20, each=8, **columns):
    """A row for each visit. `columns` gives a value for each person."""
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
def test_a_repeated_identifier_is_the_cluster_or_else_the_person(rng, name):
    table = visits(rng, **{name: IDENTIFIERS[name]})
    assert roles(table) == {"cluster": name}
    assert "160 rows belong to 20 people" in rows(table).decisions[0][2]
    assert roles(table, cluster="none") == {"person": name}
    assert list(prepare(table)) == ["sex", "pain"]


def test_a_column_that_only_restates_the_person_is_set_aside(rng):
    table = visits(rng, id=range(20), alias=[*"abcdefghijklmnopqrst"], chart=np.arange(20) * 37 + 10**8)
    assert set(stulong.analyse(table).sample["attribute"]) == {"sex", "pain"}


def test_people_are_found_by_content_among_many_columns(rng):
    table = visits(rng, 60, 2, zper=rng.permutation(900)[:60])
    noise = pd.DataFrame(rng.integers(0, 40, (120, 300))).add_prefix("q")
    assert roles(pd.concat([noise, table, noise.add_prefix("r")[::-1].reset_index(drop=True)], axis=1)) == {
        "cluster": "zper"
    }


def test_capitalised_phrases_that_may_be_names_are_asked_about(people, rng):
    names = [f"Tendai{letter} Moyo" for letter in "abcdefghij"]
    table = people.assign(x=rng.choice(names, 600))
    assert answers(table) == [{"cluster": "x"}, {"cluster": "none"}]
    assert "x" not in rows(table, cluster="none").spare
    assert "x" in rows(table.assign(patient_id=np.arange(600) // 2)).spare


def test_numbers_that_start_again_in_each_country_are_other_people(people, rng):
    table = people.assign(cntry=np.repeat(["AT", "BE", "CH"], 200), idno=[*range(200)] * 3)
    assert roles(table) == {}
    twice = pd.concat([table.assign(wave=1), table.assign(wave=2)])
    assert roles(twice) == {"cluster": "idno"}
    assert "belong to 600 people" in rows(twice).decisions[0][2]


def test_numbers_that_start_again_in_each_arm_are_asked_about(rng):
    trial = pd.DataFrame({"id": [*range(40)] * 3, "arm": np.repeat([*"abc"], 40), "pain": rng.integers(0, 4, 120)})
    for table, name in [(trial, "id"), (public("Stat2Data::FruitFlies"), "ID")]:
        assert answers(table) == [{"cluster": name}, {"cluster": "none"}]
        assert roles(table, cluster="none") == {}
        assert name not in set(stulong.analyse(table, cluster="none").sample["attribute"])
    crossovers = [trial.assign(age=[*rng.integers(20, 70, 40)] * 3), trial.sort_values("id")]
    for table in [*crossovers, trial.rename(columns={"arm": "period"})]:
        assert roles(table) == {"cluster": "id"}


def test_a_line_number_in_a_household_is_no_person(rng):
    sizes = rng.geometric(0.55, 300)
    homes = np.repeat(range(300), sizes)
    table = pd.DataFrame({"hhid": homes, "person_id": np.concatenate([np.arange(size) for size in sizes])})
    table = table.assign(rooms=rng.integers(1, 6, 300)[homes], adult=table["person_id"] < 2)
    assert roles(table) == {"cluster": "hhid", "person": "(person)"}
    assert rows(table).table["(person)"].is_unique


def test_a_group_is_an_attribute_after_none_or_where_few_are_left(people, rng):
    schools = rng.integers(1, 21, 600)
    table = people.assign(school=schools, score=rng.normal(size=21)[schools] + rng.normal(size=600))
    assert roles(table) == {"cluster": "school"}
    for options in ({"cluster": "none"}, {"where": "school<4"}):
        assert "school" in set(stulong.analyse(table, **options).sample["attribute"])


def test_ranked_choices_are_no_baskets(rng):
    ranked = pd.DataFrame([[*rng.permutation([*"abcde"])[: 2 + k % 2], None][:3] for k in range(200)])
    for names in (["first", "second", "third"], ["p", "q", "r"]):
        assert list(prepare(ranked.set_axis(names, axis=1))) == names
    with pytest.raises(DoubtError, match="basket"):
        prepare(ranked.set_axis(["Item1", "Item2", "Item3"], axis=1).iloc[:, ::-1])


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("wooldridge::wagepan", {}, {"cluster": "nr"}),
        ("MASS::nlschools", {}, {"cluster": "class"}),
        ("MASS::nlschools", {"cluster": "none"}, {}),
        ("mlmRev::guImmun", {}, {"cluster": "mom"}),
        ("AER::ResumeNames", {}, {"cluster": "name"}),
        ("Ecdat::Tuna", {}, {"cluster": "Tuna.hid"}),
        ("survival::colon", {}, {"cluster": "id"}),
        ("survival::colon", {"where": "etype=2"}, {}),
        *((f"survival::{name}", {}, {}) for name in ("gbsg", "rotterdam", "mgus2", "flchain")),
        *((name, {}, {}) for name in ("medicaldata::indo_rct", "medicaldata::licorice_gargle", "causaldata::nhefs")),
    ],
)
def test_public_tables(name, options, expected):
    assert roles(public(name), **options) == expected


@pytest.mark.parametrize("name", ["carData::CES11", "DAAG::nassCDS"])
def test_public_weights_are_asked_about(name):
    assert {"weight": "weight"} in answers(public(name))
