"""Rows and headers as survey tools, R and spreadsheets write them: no record is dropped or invented."""

import csv
import io
import random

import openpyxl
import pandas as pd
import pytest

from stulong import InputError
from stulong.reading.table import read_file


def rows(layout, count=40):
    """Records: {k} counts, {age} is a number, {yes} and {town} are categories, and {cat} and {dog} are ticks."""
    return "".join(
        layout.format(
            k=k,
            age=20 + 7 * k % 41,
            yes=["Yes", "No"][k % 2],
            town=["East", "West", "North"][k % 3],
            cat="Cat" if k % 3 else "",
            dog="Dog" if k % 4 else "",
        )
        + "\n"
        for k in range(count)
    )


@pytest.fixture
def read(tmp_path):
    def read_as(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode())
        return read_file(tmp_path / name, **options)

    return read_as


def details(reading, decision):
    return reading.decisions.query("decision == @decision")["detail"].tolist()


QUALTRICS = "StartDate,ResponseId,Q1,Q2\nStart Date,Response ID,How old are you?,Do you own a kettle?\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{k}""}}"' for k in range(4)) + "\n"
RESPONSES = rows("2024-03-01 10:00:00,R_{k}x,{age},{yes}")
EXPORTS = {
    "Qualtrics": (QUALTRICS + IMPORT_IDS + RESPONSES, ["StartDate", "ResponseId", "Q1", "Q2"]),
    "older Qualtrics": (QUALTRICS + RESPONSES, ["StartDate", "ResponseId", "Q1", "Q2"]),
    "SurveyMonkey": ("ID,Kettle?,Region\n,Response,Response\n" + rows("{k},{yes},{town}"), ["ID", "Kettle?", "Region"]),
    "open questions": ("ID,Why\n,Open-Ended Response\n" + rows("{k},reason {k}"), ["ID", "Why"]),
    "options": (
        "ID,Kettle,Pets,\n,Response,Cat,Dog\n" + rows("{k},{yes},{cat},{dog}"),
        ["ID", "Kettle", "Pets - Cat", "Pets - Dog"],
    ),
    "two grids": (
        "ID,Own,,,Rank,,\n,Cat,Dog,Fish,Cat,Dog,Fish\n" + rows("{k},{cat},{dog},,1,2,{age}"),
        ["ID", *(f"{question} - {pet}" for question in ("Own", "Rank") for pet in ("Cat", "Dog", "Fish"))],
    ),
    "numbered options": ("ID,Rate,\n,1,2\n" + rows("{k},{age},{age}"), ["ID", "Rate - 1", "Rate - 2"]),
    "sections": ("Person,,Health\nage,town,smokes\n" + rows("{age},{town},{yes}"), ["age", "town", "smokes"]),
    "a name used twice": ("id,Done?,Done?\n" + rows("{k},{yes},{town}"), ["id", "Done?", "Done? (2)"]),
    "R's row names": ('"age"\t"town"\n' + rows('"{k}"\t{age}\t"{town}"'), ["rownames", "age", "town"]),
    "a name that is also a value": ("East,smokes\n" + rows("{town},{yes}"), ["East", "smokes"]),
    "years as names": ("town,2019,2020\n" + rows("t{k},{age},{k}"), ["town", "2019", "2020"]),
    "a first record of refusals": (
        "name,age,income\nAnn,refused,(unknown)\n" + rows("P{k},{age},{k}", 39),
        ["name", "age", "income"],
    ),
    "every box ticked": ("Cat,Dog\nCat,Dog\nCat,Dog\n" + rows("{cat},{dog}", 38), ["Cat", "Dog"]),
    "nothing ticked": ("milk,bread\n" + "1,1\n1,\n\n,1\n,\n" * 10 + "\n", ["milk", "bread"]),
    "joined exports": (
        QUALTRICS + "".join(RESPONSES.splitlines(True)[:20]) + QUALTRICS + "".join(RESPONSES.splitlines(True)[20:]),
        ["StartDate", "ResponseId", "Q1", "Q2"],
    ),
    "dashes and notes": (
        "id,age\n--,---\n" + rows("{k},{age}") + ",\nSource: our survey,\n* one person moved,\n",
        ["id", "age"],
    ),
    "a last record with only its name": ("name,age\n" + rows("P{k},{age}", 39) + "Mary Ann Lee,\n", ["name", "age"]),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_forty_records_and_their_names(read, export):
    text, names = EXPORTS[export]
    table = read(text).table
    assert (len(table), list(table)) == (40, names)


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("ids", ["", IMPORT_IDS])
def test_a_pilot_of_few_responses_keeps_them_all(read, ids, count):
    header = "StartDate,Progress,ResponseId,Q1\nStart Date,Progress,Response ID,Tea or coffee\n"
    assert read(header + ids + rows("2024-03-01 10:00:00,100,R_{k},1", count)).table.shape == (count, 4)


@pytest.mark.parametrize("export", ["SurveyMonkey", "options"])
def test_a_single_response_under_two_header_rows(read, export):
    text, names = EXPORTS[export]
    lines = text.splitlines(True)
    table = read("".join(lines[:2] + lines[3:4])).table
    assert (len(table), list(table)) == (1, names)


def test_questions_and_units_are_labels(read):
    reading = read(EXPORTS["Qualtrics"][0])
    assert reading.labels["Q1"] == "How old are you?"
    assert reading.table["Q1"].dtype == "int64"
    assert read("id,weight\n,kg\n" + rows("{k},{age}")).labels == {"weight": "weight (kg)"}


def test_values_stay_under_their_names_beside_row_names(read):
    table = read('"age" "sex" "smoker"\n"1" 40 "m" "yes"\n"2" 52 "f" "no"\n"3" 33 "m" "no"\n', "r.txt").table
    assert table["age"].tolist() == [40, 52, 33]


@pytest.mark.parametrize("body", [rows("{age},{yes},{town}"), rows("{age},1,0,{k}"), "a,x\n" * 30 + "b,y\n" * 10])
def test_a_file_without_a_header_needs_its_option(read, body):
    with pytest.raises(InputError, match=r"Line 1 looks like a record.*no_header=True"):
        read(body)
    table = read(body, no_header=True).table
    assert (len(table), table.columns[0]) == (40, "column 1")
    assert len(read(body, header_rows=1).table) == 39


def test_sparse_first_records_are_not_taken_for_a_header(read):
    with pytest.raises(InputError, match="no_header=True"):
        read("1,1,,,,\n" + rows("{k},,{age},1,2,3"))


def test_a_doubtful_second_row_needs_its_option(read):
    text = "name,age,income\nAnna,verweigert,unbekannt\n" + rows("P{k},{age},{k}")
    with pytest.raises(InputError, match=r"Line 2 could be a record.*header_rows=1"):
        read(text)
    assert len(read(text, header_rows=1).table) == 41
    assert read(text, header_rows=2).labels["age"] == "verweigert"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_each_row_that_is_left_out_is_listed_by_its_line(read, end):
    text = 'Survey\n\nname,age\n"Ann\nLee",1\n\n,\n# checked so far\nname,age\n' + rows("P{k},1", 6) + "Total,7\n"
    reading = read(text.replace("\n", end))
    assert len(reading.table) == 7
    assert details(reading, "left out") == [
        "line 1: a title above the header",
        "line 8: a comment",
        "line 7: empty",
        "line 9: the header again",
        "line 16: a total of the rows above",
    ]
    assert details(reading, "encoding") + details(reading, "separator") == ["utf-8", "comma"]
    assert not reading.decisions["detail"].str.contains("Ann|Survey|table.csv").any()


def test_quotes_that_swallow_rows_are_named_and_real_line_breaks_are_not(read):
    with pytest.raises(InputError, match=r"quote .* on line 2"):
        read('id\ttext\tn\n1\t"hello\t1\n2\tok\t2\n3\tbye"\t3\n4\tz\t4\n')
    assert len(read('id,text,n\n1,"a, b\nc",1\n2,ok,2\n3,z,3\n').table) == 3


@pytest.mark.parametrize("longest", [3, 12])
def test_baskets_are_named(read, longest):
    chance = random.Random(0)
    baskets = [chance.sample("abcdefghijklmno", chance.randint(1, longest)) for _ in range(60)]
    with pytest.raises(InputError, match=r"basket layout.*docs/preparing.md"):
        read("\n".join(map(",".join, baskets)))


def test_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "region", "Person"], [None, None, "age", "sex"]]:
        book.active.append(row)
    for k in range(8):
        book.active.append([None, "North" if k < 4 else "South", 20 + k, "mf"[k % 2]])
    for cells in ("B2:B3", "C2:D2", "B4:B7", "B8:B11"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "merged.xlsx")
    table = read_file(tmp_path / "merged.xlsx").table
    assert list(table) == ["region", "age", "sex"]
    assert table["region"].tolist() == ["North"] * 4 + ["South"] * 4


@pytest.mark.parametrize("seed", range(40))
def test_any_plain_table_comes_back_whole(read, seed):
    chance = random.Random(seed)
    kinds = [["1", "2", "35"], ["yes", "no", ""], ["a,b", 'say "x"', "two\nlines", "c;d"], ["Total", "x"], ["Cat", ""]]
    pools = [kinds[0], *chance.choices(kinds, k=chance.randint(1, 5))]
    chance.shuffle(pools)
    records = [[chance.choice(pool) for pool in pools] for _ in range(chance.randint(20, 300))]
    names, text = [f"q{place}" for place in range(len(pools))], io.StringIO()
    csv.writer(text, delimiter=chance.choice(",;\t")).writerows([names, *records])
    table = read(text.getvalue(), text=names).table
    assert table.astype("str").fillna("").to_numpy().tolist() == records
    assert read(text.getvalue()).table.isna().equals(pd.DataFrame(records, columns=names) == "")
