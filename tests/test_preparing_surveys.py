"""Tick-boxes, lists of options, baskets, answer scales and conditions on rows."""

from itertools import combinations, combinations_with_replacement

import numpy as np
import pandas as pd
import pytest

from stulong import Bins, InputError, plan_preparation, prepare
from stulong.preparing.order import ordered_run, span_label
from stulong.preparing.where import rows_where


def lists_of(options, separator):
    return [separator.join(chosen) for size in (1, 2, 3) for chosen in combinations(options, size)] * 6


@pytest.mark.parametrize(
    ("names", "ticks", "attributes"),
    [
        (["Pets - Cat", "Pets - Dog"], ["Cat", "Dog"], ["Pets - Cat", "Pets - Dog"]),
        (["milk", "bread"], [1.0, 1.0], ["milk", "bread"]),
        (["Q3_1", "Q3_2"], ["Cat", "Dog"], ["Q3_1: Cat", "Q3_2: Dog"]),
    ],
)
def test_a_blank_tick_box_is_a_no(names, ticks, attributes):
    cat, dog = ticks
    table = pd.DataFrame([[cat, dog]] * 18 + [[cat, None], [None, dog]] * 2 + [[None, None]] * 18, columns=names)
    assert prepare(table).value_counts(attributes, sort=False).sort_index().tolist() == [18, 2, 2, 18]


def test_a_constant_with_gaps_is_no_tick_box():
    assert prepare(pd.DataFrame({"country": ["CZ", None] * 20, "pregnant": [None, "No"] * 20})).empty


@pytest.mark.parametrize("separator", [", ", ";", "|", ",", " "])
def test_each_option_in_a_list_becomes_an_attribute(separator):
    table = pd.DataFrame({"Pets": [*lists_of(["cat", "dog", "fish"], separator), None]})
    plan = plan_preparation(table)
    assert plan.origins == dict.fromkeys(["Pets: cat", "Pets: dog", "Pets: fish"], "Pets")
    assert plan.apply(table)["Pets: dog"].eq("yes").equals(table["Pets"].str.contains("dog"))
    assert plan.apply(table).iloc[-1].isna().all()


def test_options_keep_their_commas_and_hide_what_one_person_wrote():
    cells = [*lists_of(["Arts, crafts", "Ball (foot, hand)", "n=2"], ", "), "n=2, my secret"]
    names = prepare(pd.DataFrame({"Likes": cells, "Likes: n:2": [0, 1] * 21 + [0]})).columns.tolist()
    assert names == ["Likes: Arts, crafts", "Likes: Ball (foot, hand)", "Likes: n:2 (option)", "Likes: n:2"]


@pytest.mark.parametrize(
    "answers",
    [
        ["Yes, daily", "Yes, sometimes", "No", "No, never"],
        ["Agree", "Agree, strongly", "Disagree", "Disagree, strongly"],
        ["north", "east", "south", "north east", "south east"],
        [f"{sex}, {age}" for sex in "fm" for age in ("young", "middle", "old")],
    ],
)
def test_phrases_are_no_lists(answers):
    assert list(prepare(pd.DataFrame({"answer": answers * 10}))) == ["answer"]


def test_a_list_beside_its_dummies_is_mined_once():
    pets = pd.Series(lists_of(["cat", "dog", "fish"], " "), name="pets")
    table = pd.concat([pets, pets.str.get_dummies(" ").add_prefix("pets/")], axis=1)
    assert list(prepare(table)) == ["pets/cat", "pets/dog", "pets/fish"]
    assert list(prepare(table, target="pets")) == ["pets: cat", "pets: dog", "pets: fish"]


def test_an_end_time_restates_its_start_and_no_interval_holds_one_row():
    start = pd.Series(pd.date_range("2024-03-01 23:00", periods=200, freq="7h"))
    table = pd.DataFrame({"start": start, "end": start + pd.Timedelta(minutes=7), "other": start.to_numpy()[::-1]})
    assert list(prepare(table)) == ["start", "other"]
    assert list(prepare(table, target="end")) == ["end", "other"]
    assert prepare(table)["start"].value_counts().between(47, 53).all()


def test_baskets_are_named_and_there_is_a_way_on():
    baskets = [cell.split() for cell in lists_of(["fig", "jam", "oat", "tea"], " ")]
    padded = pd.DataFrame([[*basket, None, None][:3] for basket in baskets], columns=["Item1", "Item2", "Item3"])
    long = pd.Series(baskets, name="thing").explode().rename_axis("trip").reset_index()
    shop = long.set_axis(["InvoiceNo", "Description"], axis=1).assign(Quantity=np.arange(len(long)) % 3)
    layouts = [(padded, "padded", "Item1"), (long, "long", "thing"), (shop, "long", "Description")]
    layouts.append((long.rename(columns={"trip": "index"}), "long", "thing"))
    for table, layout, column in layouts:
        with pytest.raises(InputError, match=f"{layout} basket layout.*TransactionEncoder.*set='{column}=keep'"):
            prepare(table)
        assert column in prepare(table, {column: "keep"})
    assert prepare(padded.assign(sex=["f", "m"] * 42)).shape[1] == 4  # such as a patient's diagnoses


@pytest.mark.parametrize(
    ("scale", "off"),
    [
        (["Under $5,000", "$5,000 to $9,999", "$10,000 to $24,999", "$25,000 or more"], ["Don't know", "Refused"]),
        (["0-4999", "5000-9999", "10000-14999", "more 99999"], []),
        (["0_hrs", "0_to_1_hr", "2_hr", "More_4_hr"], []),
        (["9.5_18.5", "18.5_to_24.9", "30.0_plus"], []),
        (["under 18", "18-24", "25-34", "65+"], ["Prefer not to say"]),
        (["500-999 €", "1.000-1.999 €", "2.000-2.999 €"], []),
        (["None", "Less than 6 months", "6-11 months", "1-2 years"], []),
        (["Never", "Rarely", "Sometimes", "Often", "Always"], ["Other"]),
        (["Strongly disagree", "Disagree", "Neither agree nor disagree", "Somewhat agree", "Agree"], []),
        (["Not at all likely", "Not very likely", "Somewhat likely", "Extremely likely"], []),
        (["Poor", "Fair", "Good", "Very good", "Excellent"], []),
        (["Stage I", "Stage II", "Stage IV"], []),
        (["Poor", "Fair", "Good"], ["(Don’t know)", "-9. Refused", "DK/NA", "I would rather not say"]),
        ([1, 2, 3, 4, 5], [-9, 9, 999]),
        ([1, 2], [7, 9]),
        ([5, 6, 7, 8, 9], []),
    ],
)
def test_a_scale_comes_in_order_and_other_answers_follow(scale, off):
    column = prepare(pd.DataFrame({"answer": [*off, *scale[::-1]] * 10}))["answer"]
    labels = column.cat.categories.tolist()
    assert column.cat.ordered
    assert labels == [str(answer) for answer in [*scale, *off]]
    assert ordered_run(labels) == len(scale)
    spans = [span_label(labels, *span) for span in combinations_with_replacement(range(len(scale)), 2)]
    assert len({*spans, *labels}) == len(spans) + len(off)


def test_names_with_numbers_sort_by_them_and_form_no_scale():
    column = prepare(pd.DataFrame({"site": ["site 10", "site 2", "site 1"] * 10}))["site"]
    assert (column.cat.categories.tolist(), column.cat.ordered) == (["site 1", "site 2", "site 10"], False)


@pytest.mark.parametrize(
    "bins",
    [
        Bins((25, 30, 31, 44), whole=True),
        Bins((-20, -5, 0, 1000), whole=True),
        Bins((-2.5, 1e-9, 1.125, 3e20)),
        Bins((0, 400, 9000), whole=True, dates=True),
        Bins((19000.5, 19001, 19002.25), dates=True),
    ],
)
def test_spans_of_intervals_are_worded_as_intervals(bins):
    labels = [*bins.labels, "999", "no idea"]
    assert ordered_run(labels) == len(bins.labels)
    for first, last in combinations_with_replacement(range(len(bins.labels)), 2):
        assert span_label(labels, first, last) == bins.label(first, last)


def test_a_span_is_true_and_has_a_name_of_its_own():
    assert span_label(["Excellent", "Good", "Fair", "Poor"], 1, 3) == "Good to Poor"
    assert span_label(["1", "2", "3", "4", "99"], 2, 3) == "3–4"
    assert span_label(["a", "b", "a or b"], 0, 1) == "a or b (together)"


PEOPLE = pd.DataFrame(
    {
        "Age": [15, 20, 45, None],
        "Home region": ["North", "South", "East, far", None],
        "a=b": pd.array([True, False, True, None], "boolean"),
        "Seen": pd.to_datetime(["2023-12-31 00:00", "2024-01-31 17:30", "2024-02-01 00:00", None]),
        "Health": ["Poor", "Excellent", "Good", "Refused"],
        "Band": ["under 20", "20-39", "40+", None],
        "Dose": np.array([0.1, 0.2, 0.3, np.nan], "float32"),
    }
)


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        ("Age>=20", [1, 2]),
        (["age > 15", "AGE<45"], [1]),
        ("Age!=20", [0, 2]),
        ("Age=15,45.0", [0, 2]),
        ("Home region=north, South", [0, 1]),
        ("Home region!=East, far", [0, 1]),
        ('Home region=North,"East, far"', [0, 2]),
        ("a=b=yes", [0, 2]),
        ("Seen<=2024-01-31", [0, 1]),
        ("Seen>2024-01-31", [2]),
        ("Seen==2024", [1, 2]),
        ("Health>=good", [1, 2]),
        ("Band>=20", [1, 2]),
        ("Dose<=0.2", [0, 1]),
        (None, [0, 1, 2, 3]),
    ],
)
def test_conditions_choose_rows(conditions, rows):
    assert np.flatnonzero(rows_where(PEOPLE, conditions)).tolist() == rows


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("Age", "is no condition"),
        ("Agee>3", "Did you mean 'Age'"),
        ("Age>", "has no value"),
        ("Age>1+1", "holds numbers"),
        ("Age>99", "No row is left"),
        ("Seen>01/02/2024", "such as 2024-01-31"),
        ("Home region=Nort", "no Home region value 'Nort'. Check"),
        ("Home region>North", "has no order"),
        ("Band>=30", "cuts through one of the column's bands"),
    ],
)
def test_bad_conditions(condition, message):
    with pytest.raises(InputError, match=message):
        rows_where(PEOPLE, condition)
