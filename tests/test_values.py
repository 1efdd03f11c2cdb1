"""What a cell becomes: declared types stay, and text is read by one set of rules."""

import logging
import warnings
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from stulong import InputError, limits, read_table
from stulong.columns import categories, is_continuous, numbers_in_text, refuse_continuous
from stulong.reading.table import from_frame, read_file


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def column_of(values, separator=","):
    return f"x{separator}k\n" + "".join(f'"{value}"{separator}{k}\n' for k, value in enumerate(values))


SPELLINGS = [
    (["$950", "$1,000", "-$50", "($7)"], ",", [950, 1000, -50, -7]),
    (["12,5%", "3 %", "0,5%"], ";", [12.5, 3, 0.5]),
    (["12,50 €", "1.200,00 €", "3,10-"], ";", [12.5, 1200, -3.1]),
    (["950", "980", "1.200"], ";", [950, 980, 1200]),
    (["950", "980", "1.200"], ",", [950, 980, 1200]),
    (["3.125", "2.870", "999"], ",", [3.125, 2.87, 999]),
    (["1,23,456", "1 000.5", "−2", "1e3"], "\t", [123456, 1000.5, -2, 1000]),
    (["４．５", "２", "7"], ",", [4.5, 2, 7]),
]


@pytest.mark.parametrize(("texts", "separator", "numbers"), SPELLINGS)
def test_numbers_are_the_same_with_and_without_a_word_among_them(saved, texts, separator, numbers):
    assert read_table(saved(column_of(texts, separator)))["x"].tolist() == numbers
    with_word = read_table(saved(column_of([*texts, "verweigert"], separator)))["x"]
    np.testing.assert_array_equal(numbers_in_text(pd.Index(with_word.astype("str"))), [*numbers, np.nan])


def test_a_word_does_not_settle_an_ambiguous_number(saved):
    with pytest.raises(InputError, match="decimal=','"):
        read_table(saved(column_of(["1.200", "1.300", "verweigert"], ";")))


def test_numbers_among_texts_are_not_read_again():
    assert numbers_in_text(pd.Index([3.125, "1,5"], dtype=object)).tolist() == [3.125, 1.5]


def test_two_currencies_are_refused(saved):
    with pytest.raises(InputError, match=r"'x' mixes '\$', '€'"):
        read_table(saved(column_of(["$5", "5 €"])))


def test_lists_of_option_numbers_are_never_silently_decimals(saved):
    lists = ["1", "2", "1,2", "1,20", "2,10", "2,1"]
    with pytest.raises(InputError, match=r"decimal comma, or lists.*decimal=','.*text='x'"):
        read_table(path := saved(column_of(lists)))
    assert read_table(path, text="x")["x"].tolist() == lists
    assert read_table(path, decimal=",")["x"].tolist() == [1, 2, 1.2, 1.2, 2.1, 2.1]
    assert read_table(saved(column_of([*lists, "1,2,3"])))["x"].tolist() == [*lists, "1,2,3"]
    assert read_table(saved(column_of(["1", "1,5", "2", "2,5", "5"])))["x"].tolist() == [1, 1.5, 2, 2.5, 5]


def test_two_digit_years_are_alike_in_every_spelling(saved):
    table = read_table(saved("a,b,c\n11-Jun-41,11/06/41,11.06.41\n15-Feb-05,15/02/05,15.02.05\n"))
    assert table.map(str).to_numpy().tolist() == [["1941-06-11 00:00:00"] * 3, ["2005-02-15 00:00:00"] * 3]


def test_na_is_a_value_among_codes_unless_the_file_uses_it_for_missing(saved):
    def missing(text, **options):
        return read_table(saved(text), **options).isna().sum().tolist()

    codes = "country,ion,age\nZA,K,40\nNA,Na,41\nBW,Cl,42\n"
    assert missing(codes) == [0, 0, 0]
    assert missing(codes, missing="NA") == [1, 0, 0]
    assert missing(codes + "ZA,K,NA\n") == [1, 0, 1]
    assert missing(codes + "ZA,K,NA\n", not_missing=["country=NA"]) == [0, 0, 1]
    assert missing('"country","age"\n"ZA",40\nNA,41\n"BW",42\n') == [1, 0]
    assert missing('"country","age"\n"ZA",40\n"NA",41\n"BW",NA\n') == [0, 1]
    assert missing("smokes,age\nYES,40\nNA,41\nNO,42\n") == [1, 0]
    assert read_file(saved(codes)).decisions.iloc[-1].tolist()[:2] == ["country", "kept as a value"]


def test_cells_that_are_made_missing_are_counted_by_code(saved):
    reading = read_file(saved(column_of([*range(1, 4), "#NAME?", *["#REF!"] * 5, "99.0", "-", "", 3])), missing=99)
    assert reading.table["x"].dropna().tolist() == [1, 2, 3, 3]
    assert reading.decisions.query("column == 'x'")["detail"].tolist() == [
        "'#NAME?' in fewer than 5 cells",
        "'#REF!' in 5 cells",
        "'99.0' in fewer than 5 cells",
        "'-' in fewer than 5 cells",
    ]


def test_letter_case_and_zeros_can_tell_values_apart(saved):
    path = saved("gene,icd\nAaBb,250.0\nAABB,250.00\naabb,NA\n")
    assert read_table(path, text="icd").to_dict("list") == {
        "gene": ["AaBb", "AABB", "aabb"],
        "icd": ["250.0", "250.00", "NA"],
    }
    assert "text='icd'" in read_file(path).decisions.query("decision == 'merged'")["detail"].item()
    with pytest.raises(InputError, match="no column 'ICD'"):
        read_table(path, text="ICD")


def test_a_sheets_numbers_and_dates_are_not_read_again(tmp_path):
    book = openpyxl.Workbook()
    for row in [["kg", "dose", "seen"], [3.125, "1,5", datetime(2024, 1, 2)], ["2,5", "2,5", "25/02/2024"], ["NA", 1]]:
        book.active.append(row)
    book.save(tmp_path / "kg.xlsx")
    table = read_table(tmp_path / "kg.xlsx")
    assert table.iloc[0].tolist() == [3.125, 1.5, pd.Timestamp("2024-01-02")]
    assert table.iloc[1].tolist() == [2.5, 2.5, pd.Timestamp("2024-02-25")]


@pytest.mark.parametrize("ending", ["sav", "dta", "parquet"])
def test_declared_text_stays_as_it_is(tmp_path, ending):
    table = pd.DataFrame({"icd": ["250.00", "250.0", "250"], "code": ["NA", "hid", "hId"]})
    write = pd.DataFrame.to_parquet if ending == "parquet" else getattr(pyreadstat, f"write_{ending}")
    write(table, path := str(tmp_path / f"t.{ending}"))
    assert read_table(path).to_dict("list") == table.to_dict("list")


def test_arff_by_wekas_specification(saved):
    text = """@relation r % it's a note
@attribute\tx\t{hid,hId,NA,'?','5% a'} % the class
@attribute us date "MM/dd/yyyy"
@attribute packed date yyyyMMdd
@attribute short date 'yy-MM-dd \\'at\\' HH:mm'
@attribute iso date
@data
NA,01/02/2024,20240102,'41-01-15 at 09:30',2001-04-03T12:12:12 % first
'?'\t?\t?\t?\t?
'5% a' ? , ? ? ?
"""
    table = read_table(saved(text, "t.arff"))
    assert table["x"].cat.categories.tolist() == ["hid", "hId", "NA", "?", "5% a"]
    assert table["x"].tolist() == ["NA", "?", "5% a"]
    dates = ["2024-01-02", "2024-01-02", "1941-01-15 09:30", "2001-04-03 12:12:12"]
    assert table.iloc[0, 1:].tolist() == list(map(pd.Timestamp, dates))
    with pytest.raises(InputError, match="'us', '25/02/2024' does not fit"):
        read_table(saved(text.replace("01/02", "25/02"), "t.arff"))


def test_spss_labels_missing_codes_and_an_impossible_date(tmp_path):
    ages = [*range(20, 37), 89, 98, 99]
    pyreadstat.write_sav(
        pd.DataFrame({"age": ages, "seen": [6.3e12] + [13_924_915_200.0] * 19}),
        path := str(tmp_path / "t.sav"),
        column_labels={"age": "Age at interview"},
        variable_value_labels={"age": {89: "89 or older", 98: "98. Refused"}},
        variable_format={"seen": "DATETIME20"},
        missing_ranges={"age": [99]},
    )
    reading = read_file(path)
    assert reading.labels == {"age": "Age at interview"}
    assert reading.table["age"].dropna().tolist()[-2:] == [36, 89]
    with_refusals = read_table(path, not_missing="age=98")["age"]
    assert with_refusals.dropna().tolist()[-3:] == ["36", "89", "98. Refused"]
    assert is_continuous(with_refusals)
    assert reading.table["seen"].value_counts().to_dict() == {pd.Timestamp("2024-01-18"): 19}
    assert reading.decisions.query("decision == 'made missing'")["column"].tolist() == ["age", "seen", "age"]


@pytest.mark.parametrize("ending", ["sav", "dta"])
@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (range(101), {0: "No pain", 100: "Worst pain"}),
        ([0, *range(20, 81), 100], {0: "No pain", 50: "Some pain", 100: "Worst pain"}),
        (range(11), {0: "Left", 5: "Centre", 10: "Right"}),
        (range(-50, 51), {-50: "Much worse", 50: "Much better"}),
        ([0, *np.linspace(9000.5, 20000, 30)], {0: "Not examined"}),
        ([0, 1200, 1800, 2500], {0: "Not examined"}),
        (range(1, 400), {1: "Pilot"}),
    ],
)
def test_a_few_labels_leave_numbers_as_they_are(tmp_path, ending, values, labels):
    write, path = getattr(pyreadstat, f"write_{ending}"), str(tmp_path / f"t.{ending}")
    write(pd.DataFrame({"x": values}), path, column_labels=["Its label"], variable_value_labels={"x": labels})
    reading = read_file(path)
    assert (reading.table["x"].tolist(), reading.labels) == (list(values), {"x": "Its label"})


def test_a_far_off_code_for_another_answer_becomes_that_answer(saved):
    labels = saved("column,code,label\nx,-1,No job\nx,97,Varies\nx,99,Refused\n", "labels.csv")
    hours = read_table(saved(column_of([*range(60), -1, 97, 99])), labels=labels)["x"]
    assert hours.dropna().tolist()[-3:] == ["59", "No job", "Varies"]


def test_statas_lettered_missing_values_are_listed(tmp_path):
    table, path = pd.DataFrame({"q": [1.5, 2.0, "b", *"aaaaa"]}), str(tmp_path / "t.dta")
    pyreadstat.write_dta(table, path, missing_user_values={"q": ["a", "b"]})
    reading = read_file(path)
    assert reading.table["q"].dropna().tolist() == [1.5, 2]
    assert reading.decisions.query("decision == 'made missing'")["detail"].tolist() == [
        "'.a', as the file declares, in 5 cells",
        "'.b', as the file declares, in fewer than 5 cells",
    ]


def test_words_among_dates_are_missing_and_are_not_quoted(saved, tmp_path):
    days = list(pd.date_range("2021-01-01", periods=20))
    table = pd.DataFrame({"seen": [*["not recorded"] * 9, "ask Mary", *days], "k": range(30)})
    table.to_excel(sheet := tmp_path / "t.xlsx", index=False)
    for reading in (read_file(sheet), read_file(saved(table.to_csv(index=False))), from_frame(table)):
        assert reading.table["seen"].dropna().tolist() == days
        assert reading.decisions.query("column == 'seen'")["detail"].tolist() == ["text that is no date in 10 cells"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("a,b\n1,2\nAnn,hiv,5\n6,7\n", "t.csv"),
        ("@relation r\n@attribute a string\n@attribute b string\n@data\nAnn,hiv,5\n", "t.arff"),
    ],
)
def test_a_message_quotes_no_record(saved, text, name):
    with pytest.raises(InputError, match=r"Line \d") as caught:
        read_table(saved(text, name))
    assert "Ann" not in str(caught.value)


LABELS = "Variable;Value;Label\nSEX;;Sex at birth\n;2;woman\n;1;man\nrisk;lo;low\nrisk;hi;high\nother;;Not here\n"


def test_labels_from_a_file(saved):
    path = saved("sex,risk\n2,hi\n1,lo\n9,lo\n,hi\n")
    for reading in (
        read_file(path, labels=saved(LABELS, "labels.csv")),
        from_frame(pd.read_csv(path), labels=saved(LABELS, "labels.csv")),
    ):
        assert reading.labels == {"sex": "Sex at birth"}
        assert reading.table["sex"].cat.categories.tolist() == ["man", "woman", "9"]
        assert reading.table["sex"].cat.codes.tolist() == [1, 0, 2, -1]
        assert reading.table["risk"].cat.categories.tolist() == ["low", "high"]
        assert {"labels not used", "labelled in part"} <= set(reading.decisions["decision"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sex,1,man\nsex,2,woman\n", "needs the header column,code,label"),
        ("column,code,label\nsex,1,man\nsex,1,woman\n", "Code '1' of column 'sex' has two labels"),
        ("column,code,label\ngender,1,man\n", "none of the table's columns"),
    ],
)
def test_a_bad_labels_file_is_named(saved, text, message):
    with pytest.raises(InputError, match=f"labels.csv: .*{message}"):
        read_table(saved("sex,age\n1,40\n"), labels=saved(text, "labels.csv"))


def test_a_frame_keeps_its_types_and_is_not_changed():
    table = pd.DataFrame({0: [1.0, 99, 3], "code": ["NA", "na", "refused"], "zip": [10, 20, 10], "n": ["1", "2", "3"]})
    before = table.copy()
    reading = from_frame(table, missing=["0=99", "Refused"], text="zip", no_header=False, sheet=None)
    expected = {"0": [1, np.nan, 3], "code": ["NA", "na", None], "zip": pd.Categorical(["10", "20", "10"])}
    pd.testing.assert_frame_equal(reading.table, pd.DataFrame(expected | {"n": table["n"]}))
    pd.testing.assert_frame_equal(table, before)
    assert reading.decisions["detail"].tolist() == ["'99' in fewer than 5 cells", "'refused' in fewer than 5 cells"]
    with pytest.raises(InputError, match=r"day_first is for reading a file"):
        from_frame(table, day_first=False)


def test_arrow_dictionaries_with_nulls_and_half_floats():
    texts = pa.chunked_array([pa.array(part).dictionary_encode() for part in (["b", None], ["a", "b"])])
    table = pd.DataFrame({"text": pd.arrays.ArrowExtensionArray(texts), "half": np.float16([0.1, 2, np.nan, 2])})
    refuse_continuous(table)
    found = [(codes.tolist(), values.tolist()) for codes, values in (categories(table[name]) for name in table)]
    assert found == [([0, -1, 1, 0], ["b", "a"]), ([0, 1, -1, 1], [0.1, 2])]
    assert from_frame(table).table["half"].dropna().tolist() == [0.1, 2, 2]
    assert from_frame(table, missing=["b", 2]).table.count().tolist() == [1, 1]


@pytest.mark.parametrize("writing", [{}, {"use_dictionary": False, "column_encoding": "DELTA_LENGTH_BYTE_ARRAY"}])
def test_long_text_in_parquet_counts_towards_memory(tmp_path, monkeypatch, writing):
    texts = pa.table({"text": [f"{k:>20000}" for k in range(500)]})
    parquet.write_table(texts, path := tmp_path / "t.parquet", **writing)
    assert read_table(path)["text"].nunique() == 500
    monkeypatch.setattr(limits, "free_memory", lambda: 15_000_000)
    with pytest.raises(InputError, match="This table would need"):
        read_table(path)


def test_reading_leaves_loggers_and_warning_filters_alone(saved, caplog):
    logger, filters = logging.getLogger("bs4.dammit"), list(warnings.filters)
    with pytest.raises(InputError, match="empty"):
        read_table(saved(""))
    assert (logger.level, logger.filters, warnings.filters, caplog.records) == (logging.NOTSET, [], filters, [])
