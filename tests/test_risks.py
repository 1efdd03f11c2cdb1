import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import stulong
from stulong.report.cards import card, four_risks, picture, styled
from stulong.report.labels import Naming

HOSTILE = "<img src> & $1$"
CELLS = {("in", 1): (80, 20), ("in", 0): (20, 80), ("out", 1): (30, 70), ("out", 0): (30, 70)}


@pytest.fixture(scope="module")
def table():
    rows = [
        (place, "yes" if dose else "no", ill)
        for (place, dose), counts in CELLS.items()
        for ill, count in zip([HOSTILE, "well"], counts, strict=True)
        for _ in range(count)
    ]
    return pd.DataFrame(rows, columns=["place", "dose", "ill"])


def scored(table, **options):
    named = pd.DataFrame({"antecedents": ["dose=yes"], "consequents": [f"ill={HOSTILE}"], "probe": ["place=in"]})
    return stulong.confirm(table, named.assign(test=options.pop("test", "interaction")), **options).iloc[0]


@pytest.mark.parametrize("test", ["interaction", "du"])
def test_the_four_risks_are_those_of_the_cells(table, test):
    risks = [risk for pair in four_risks(scored(table, test=test)).values() for risk in pair]
    assert [(risk.cases, risk.rows) for risk in risks] == [(80, 100), (20, 100), (30, 100), (30, 100)]
    assert [risk.share for risk in risks] == pytest.approx([0.8, 0.2, 0.3, 0.3])
    assert (risks[0].low, risks[0].high) == pytest.approx((0.7112, 0.8666), abs=1e-3)


def test_a_card_gives_the_measures_and_keeps_text_as_text(table):
    say = Naming({"dose": "Took it", "place": "Why? " * 20})
    shown = BeautifulSoup(styled(card(scored(table), say)), "html.parser")
    assert shown.img is None
    assert {"Took it = yes", f"ill = {HOSTILE}"} <= {name.text for name in shown.find_all("b")}
    assert [cell.text.split()[0] for cell in shown.find_all("td")] == ["4.00", "1.00", "+60.0", "+0.0", "16.00", "1.00"]
    assert "Why? " * 19 in shown.text
    assert "80.0% 80 of 100" in " ".join(shown.text.split())


def test_a_weighted_share_has_its_people_and_no_count_that_would_contradict_it(table):
    weighted = table.assign(w=np.where(table["ill"] == "well", 4.0, 1.0))
    shown = BeautifulSoup(picture(scored(weighted, design=stulong.Design(weight="w")), Naming()), "html.parser")
    assert shown.select_one(".figures").text.split() == ["50.0%", "of", "100"]


def test_a_label_that_two_columns_share_replaces_neither():
    say = Naming({"a": "Age", "b": "Age", "c=d": "Third"})
    assert [say.text(item) for item in ("a=1", "c=d=2", "c=d: x=yes")] == ["a = 1", "Third = 2", "Third: x = yes"]
    assert say.key(["a=1", "c=d=2"]) == {"a": "Age"}


STEM = "Please say how much you agree with each of these statements."
ROWS = ["My manager does not treat me with respect, whatever I do or fail to do", "I am paid $5 - or less"]


@pytest.mark.parametrize("form", ["{} - {}", "{} [{}]", "{}: {}"])
def test_a_grids_stem_is_said_once_and_its_rows_are_whole(form):
    say = Naming({"q1": form.format(STEM, ROWS[0])}, ["q1", form.format(STEM, ROWS[1])])
    assert [say.text(f"{name}=no") for name in ("q1", form.format(STEM, ROWS[1]))] == [f"{row} = no" for row in ROWS]
    assert say.stems() == [f"Under “{STEM}”: {ROWS[0]}; {ROWS[1]}."]
    assert say.stems() == []
    assert say.key(["q1=no"]) == {ROWS[0]: form.format(STEM, ROWS[0])}


@pytest.mark.parametrize(
    "names",
    [
        [f"{STEM} - Pay", "Age"],
        [f"How {how} is each of the following to you? - {x}" for how in ("vital", "clear") for x in ("Pay", "Hours")],
        [f"{STEM} - Selected Choice", f"{STEM} - Other - Text"],
        ["Income: 2019", "Income: 2020"],
    ],
)
def test_a_stem_stays_where_the_rest_would_not_name_the_column(names):
    say = Naming(columns=names)
    assert ([say.text(name) for name in names], say.stems()) == (names, [])
