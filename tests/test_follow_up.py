import pandas as pd
import pytest

from stulong import InputError, load_follow_up, load_nhefs

DEATH = """ICO,DENUMR,MESUMR,ROKUMR,PRICUMR
1,1,6,86,5
2,,7,86,16
3,,7,1991,5
4,,,,
"""
CONTR = """ICO,ROKVYS,MESVYS,HMOT,SYST,POCCIG,CHLSTMG
1,80,6,70,100,40,100
1,81,5,83,120,0,219
2,82,12,77,130,4,180
3,83,1,99,200,30,300
4,81,6,999,110,99,
5,81,6,82,129,14,220
"""


@pytest.fixture
def folder(raw, tmp_path):
    """Five men who entered in June 1976 at 80 kg, 120 mmHg and 200 mg/dl, smoking 5 to 14 a day."""
    same = {"ROKVSTUP": 76, "MESVSTUP": 6, "VAHA": 80, "SYST1": 125, "SYST2": 120, "CHLST": 200, "KOURENI": 3}
    raw.head(6).assign(ICO=range(6), KONSKUP=[6, 1, 2, 3, 4, 5], **same).to_csv(tmp_path / "Entry.csv", index=False)
    for name, text in {"Death": DEATH, "contr": CONTR, "Letter": "ICO,MESDOT\n3,\n5,4\n77,4\n"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    return tmp_path


def test_outcomes_at_their_horizons(folder):
    table, outcomes = load_follow_up(folder / "Entry.csv")
    assert table["Group"].tolist() == list("AABBC")
    assert {name: [None if pd.isna(value) else value for value in table[name]] for name in outcomes} == {
        "DiedIn10Years": ["yes", "no", "no", None, "no"],
        "DiedIn15Years": ["yes", "yes", "no", None, "no"],
        "CauseIn15Years": ["code 5", "code 16", "alive", None, "alive"],
        "WeightChange": ["up 3 kg or more", "down 3 kg or more", None, "code 999", "steady"],
        "SystolicChange": ["steady", "up 10 mmHg or more", None, "down 10 mmHg or more", "steady"],
        "CholesterolChange": ["steady", "down 20 mg/dl or more", None, None, "up 20 mg/dl or more"],
        "SmokingChange": ["stopped", "fewer", None, "code 99", "same"],
        "AnsweredLetter": ["no", "no", "yes", "no", "yes"],
    }


@pytest.mark.parametrize(
    ("death", "message"),
    [
        ("ICO,MESUMR,ROKUMR,PRICUMR\n10001,1,86,5\n", "No man in Death.csv is in Entry.csv"),
        (DEATH + "1,1,6,87,5\n", "two different rows in Death"),
        ("ICO,MESUMR\n1,2\n", "no column 'ROKUMR'"),
    ],
)
def test_tables_that_cannot_be_joined(folder, death, message):
    (folder / "Death.csv").write_text(death)
    with pytest.raises(InputError, match=message):
        load_follow_up(folder / "Entry.csv")


def test_the_stand_in_has_no_follow_up():
    with pytest.raises(InputError, match="Run stulong fetch"):
        load_follow_up()


def test_deaths_with_their_times(folder):
    plain, _ = load_follow_up(folder / "Entry.csv")
    table, outcomes = load_follow_up(folder / "Entry.csv", times=True)
    pd.testing.assert_frame_equal(table.drop(columns=["Died", "YearsFollowed"]), plain)
    assert {"Died", "YearsFollowed"} < set(outcomes)
    assert table["Died"].astype(object).fillna("?").tolist() == ["yes", "yes", "yes", "?", "no"]
    assert (12 * table["YearsFollowed"]).fillna(-1).tolist() == pytest.approx([120, 121, 181, -1, 181])


def test_a_death_in_the_month_of_entry_has_a_time_and_one_long_before_has_none(folder):
    (folder / "Death.csv").write_text("ICO,MESUMR,ROKUMR,PRICUMR\n1,6,76,5\n2,6,75,5\n3,6,77,5\n")
    table, _ = load_follow_up(folder / "Entry.csv", times=True)
    assert (12 * table["YearsFollowed"]).fillna(-1).tolist() == pytest.approx([0.5, -1, 12, 12, 12])
    (folder / "Death.csv").unlink()
    with pytest.raises(InputError, match="no Death table"):
        load_follow_up(folder / "Entry.csv", times=True)


def test_nhefs_has_a_time_for_everyone_and_only_if_asked():
    people = load_nhefs(times=True)
    pd.testing.assert_frame_equal(people.drop(columns="YearsFollowed"), load_nhefs())
    years = people.groupby("DiedBy1992")["YearsFollowed"]
    assert (years.count().to_dict(), years.min()["no"]) == ({"no": 1311, "yes": 318}, 10)
    assert 0 < years.min()["yes"] < years.max()["yes"] <= 10
