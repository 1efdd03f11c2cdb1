import pandas as pd
import pytest

from stulong import InputError, load_entry, read_table, write_arff
from stulong.study.entry import STAND_IN, entry_file
from stulong.study.fingerprint import source_of
from stulong.study.reproduction import comparison, disagreements


@pytest.fixture
def load(raw, tmp_path):
    """Prepare copies of one man, each with some raw cells changed."""
    man = raw[raw["KONSKUP"] == 3].iloc[0].to_dict()

    def with_changes(*changes):
        pd.DataFrame([man | change for change in changes]).to_csv(tmp_path / "Entry.csv", index=False)
        return load_entry(tmp_path / "Entry.csv")

    return with_changes


def age(years):
    return {"ROKVSTUP": 76, "ROKNAR": 76 - years}


def body(kg, cm=200):
    return {"VAHA": kg, "VYSKA": cm}


def pressure(*readings):
    return dict(zip(["SYST1", "DIAST1", "SYST2", "DIAST2"], (2 * readings)[:4], strict=True))


def folds(mm):
    return {"TRIC": 3, "SUBSC": mm and mm - 3}


CASES = {
    "Age": {"38-39": map(age, [37, 39]), "40-44": map(age, [40, 44]), "45-49": map(age, [45, 49]), "≥50": [age(50)]},
    "BMI": {
        "underweight": [body(79)],
        "normal": [body(80), body(99)],
        "overweight": [body(100), body(64, 160), body(119)],  # 64 / 1.6 ** 2 is below 25 in floating point
        "obese": [body(120), body(159)],
        "morbidly obese": [body(160)],
        None: [body(None), body(80, None)],
    },
    "Blood Pressure": {
        "normal": [pressure(129, 84), pressure(150, 84, 129, 95), pressure(120, 80, None, None)],
        "normal/high": [pressure(130, 84), pressure(129, 85), pressure(139, 89)],
        "high": [pressure(140, 60), pressure(110, 90), pressure(140, 90, None, None), pressure(140, None)],
        None: [pressure(None, None), pressure(120, None)],
    },
    "Skin Folds": {
        "8-20": map(folds, [7, 20]),
        "21-30": map(folds, [21, 30]),
        "31-40": map(folds, [31, 40]),
        ">40": [folds(41)],
        None: [folds(None)],
    },
    "Cholesterol": {
        "desirable": [{"CHLST": 199}],
        "bordering": [{"CHLST": 200}, {"CHLST": 239}],
        "high": [{"CHLST": 240}],
        None: [{"CHLST": None}],
    },
    "Triglycerides": {
        "desirable": [{"TRIGL": 149}],
        "bordering": [{"TRIGL": 150}, {"TRIGL": 200}],
        "high": [{"TRIGL": 201}, {"TRIGL": 499}],
        "very high": [{"TRIGL": 500}],
    },
    "SmokingDuration": {
        "non-smoker": [{"KOURENI": 1, "DOBAKOUR": None}],
        None: [{"KOURENI": 4, "DOBAKOUR": None}, {"KOURENI": 13, "DOBAKOUR": None}],
    },
    "Ex-Smoker": {"no": [{"KOURENI": 4, "BYVKURAK": None}], None: [{"KOURENI": 13, "BYVKURAK": None}]},
    "DailyBeerCons": {
        "abstainer": [{"ALKOHOL": 1, "PIVOMN": None}],
        "does not drink beer": [{"ALKOHOL": 2, "PIVOMN": 1}],
        None: [{"ALKOHOL": 2, "PIVOMN": None}, {"ALKOHOL": 2, "PIVOMN": 10}],
    },
    "Liquor": {"yes": [{"LIHOV": 12}], "no": [{"LIHOV": None}]},
    "Education": {"university": [{"VZDELANI": 4}], None: [{"VZDELANI": 5}, {"VZDELANI": None}]},
}


@pytest.mark.parametrize("attribute", CASES)
def test_every_boundary_and_every_kind_of_blank(load, attribute):
    expected, changes = zip(
        *((value, case) for value, cases in CASES[attribute].items() for case in cases), strict=True
    )
    assert tuple(None if pd.isna(value) else value for value in load(*changes)[attribute]) == expected


def test_groups(load):
    assert load(*({"KONSKUP": code} for code in range(1, 7)))["Group"].tolist() == list("AABBC")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"VZDELANI": 7}, "VZDELANI has the unknown code '7'"),
        ({"KONSKUP": 9}, "KONSKUP has the unknown code '9'"),
        ({"VAHA": "heavy"}, "VAHA of Entry holds 'heavy'"),
        ({"VYSKA": 1.8}, "VYSKA holds 1.8, outside 100 to 250 cm"),
        ({"CHLST": 5.2}, "CHLST holds 5.2"),
    ],
)
def test_a_bad_cell_is_named(load, change, message):
    with pytest.raises(InputError, match=message):
        load({}, change)


def test_a_missing_column_is_named(raw, tmp_path):
    raw.drop(columns="TRIGL").to_csv(tmp_path / "e.csv", index=False)
    with pytest.raises(InputError, match="no column 'TRIGL'"):
        load_entry(tmp_path / "e.csv")


COPIES = {
    "lower.csv": lambda raw, path: raw.rename(columns=str.lower).to_csv(path, index=False, na_rep="NULL"),
    "years.csv": lambda raw, path: raw.eval("ROKNAR = ROKNAR + 1900\nROKVSTUP = ROKVSTUP + 1900").to_csv(path, sep=";"),
    "dump.txt": lambda raw, path: raw.to_csv(path, index=False, sep="\t", na_rep="\\N"),
    "floats.csv": lambda raw, path: raw.astype(float).to_csv(path, index=False, sep=";", decimal=","),
    "numeric.arff": write_arff,
    "nominal.arff": lambda raw, path: write_arff(raw.astype("category"), path),
}


@pytest.mark.parametrize("name", COPIES)
def test_copies_in_circulation_give_the_same_table(raw, tmp_path, name):
    COPIES[name](raw, tmp_path / name)
    pd.testing.assert_frame_equal(load_entry(tmp_path / name), load_entry())
    assert source_of(tmp_path / name).kind == "the stand-in"


def test_the_prepared_table_survives_arff(tmp_path):
    write_arff(table := load_entry(), tmp_path / "entry.arff")
    pd.testing.assert_frame_equal(read_table(tmp_path / "entry.arff").astype("str"), table.astype("str"))


def test_a_wrong_meaning_is_pointed_to_and_can_be_corrected(raw, tmp_path):
    raw.assign(PIVOMN=raw["PIVOMN"].replace({2: 3, 3: 2})).to_csv(path := tmp_path / "Entry.csv", index=False)
    suspects = disagreements(path)
    assert set(suspects["attribute"]) == {"DailyBeerCons"}
    assert "PIVOMN = 3" in set(suspects.query("value == '>1l'")["read from"])
    assert "differs" in set(comparison(load_entry(path))["status"])
    (tmp_path / "codebook.toml").write_text(
        '[DailyBeerCons]\ncodes = { 1 = "does not drink beer", 3 = "≤1l", 2 = ">1l" }', encoding="utf-8"
    )
    pd.testing.assert_frame_equal(load_entry(path), load_entry())
    assert "your corrections" in source_of(path).notice


@pytest.mark.parametrize("text", ["[Alcohl]\nempty = 'x'", "[Alcohol]\ncode = 1", "[Alcohol", "[Alcohol]\ncodes = 3"])
def test_a_bad_codebook_is_named(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=r"mine\.toml cannot be used"):
        load_entry(codebook=tmp_path / "mine.toml")


def test_where_entry_is_looked_for(tmp_path, monkeypatch):
    fetched, named = tmp_path / "data" / "real" / "Entry.csv", tmp_path / "elsewhere" / "entry.arff"
    for path in (fetched, named):
        path.parent.mkdir(parents=True)
        path.touch()
    monkeypatch.chdir(named.parent)
    assert entry_file() == STAND_IN  # the tests are pinned to it
    monkeypatch.setenv("STULONG_DATA", str(named.parent))
    assert (entry_file(), entry_file(fetched)) == (named, fetched)
    monkeypatch.delenv("STULONG_DATA")
    assert entry_file() == fetched
    monkeypatch.setenv("STULONG_DATA", str(tmp_path))
    with pytest.raises(InputError, match="has no Entry file"):
        entry_file()
