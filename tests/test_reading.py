import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from stulong import InputError, find_rules, prepare, read_table, write_arff

CLEAN = """town,age,weight,smokes,seen
Brno,71,78.5,yes,2024-01-05
Zürich,58,,no,2024-01-14
None,45,1073.25,yes,2024-02-23
,33,60.0,no,2024-03-01
Brno,29,91.5,yes,2024-03-02
Brno,64,70.0,no,2024-12-31
"""
EXPECTED = pd.DataFrame(
    {
        "town": pd.Categorical(["Brno", "Zürich", "None", None, "Brno", "Brno"]),
        "age": [71, 58, 45, 33, 29, 64],
        "weight": [78.5, np.nan, 1073.25, 60, 91.5, 70],
        "smokes": pd.Categorical(["yes", "no"] * 3),
        "seen": pd.to_datetime([line[-10:] for line in CLEAN.splitlines()[1:]]).as_unit("us"),
    }
)
HEADER, _, BODY = CLEAN.partition("\n")


def dates_as(layout):
    return "\n".join([HEADER, *(f"{row[:-10]}{pd.Timestamp(row[-10:]):{layout}}" for row in BODY.splitlines())])


@pytest.fixture
def read(tmp_path):
    def read_as(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return read_as


AS_SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped thousands": CLEAN.replace("1073.25", '"1,073.25"'),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,,,\nMade:,today,,,\n,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\nNone", "\n\n,,,,\nNone") + ",,,,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "question marks": CLEAN.replace(",,", ",?,").replace("\n,", "\n?,"),
    "NA and NULL": CLEAN.replace(",,", ",NA,").replace("\n,", "\nNULL,"),
    "letter case": CLEAN.replace("91.5,yes", "91.5,YES").replace("Brno,64", "brno,64"),
    "a full stop": CLEAN.replace("91.5,yes", "91.5,yes."),
    "full-width letters": CLEAN.replace("Brno,64", "Ｂｒｎｏ,64"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "repeated header": CLEAN.replace("\nNone", f"\n{HEADER}\nNone"),
    "units": f"{HEADER}\n,years,kg,,\n{BODY}",
    "questions": f"{HEADER}\nWhere?,How old?,How heavy?,Do you smoke?,When?\nq1,q2,q3,q4,q5\n{BODY}",
    "total": CLEAN + "Total,300,1373.25,,\n",
    "day first": dates_as("%d/%m/%Y"),
    "month first": dates_as("%m/%d/%y"),
    "dotted dates": dates_as("%d.%m.%Y"),
    "month in words": dates_as("%d %b %Y"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(read, form):
    pd.testing.assert_frame_equal(read(AS_SAVED[form]), EXPECTED)


@pytest.mark.parametrize(("ending", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(read, ending, library):
    pd.testing.assert_frame_equal(read(library.compress(CLEAN.encode()), f"table.csv.{ending}"), EXPECTED)


def test_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.csv", CLEAN)
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(path)


WRITERS = {
    "xlsx": lambda table, path: table.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda table, path: table.to_parquet(path),
    "dta": lambda table, path: table.fillna({"town": ""}).to_stata(path, write_index=False, version=118),
    "sav": lambda table, path: pyreadstat.write_sav(table, str(path)),
    "xpt": lambda table, path: pyreadstat.write_xport(table, str(path)),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, ending):
    WRITERS[ending](EXPECTED.astype({"town": "str", "smokes": "str"}), path := tmp_path / f"table.{ending}")
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_value_labels_keep_the_order_of_their_codes(tmp_path, ending):
    labels = {"health": {1: "poor", 2: "None", 3: "good", 9: "refused"}}
    write = getattr(pyreadstat, f"write_{ending}")
    write(
        pd.DataFrame({"health": [3, 1, 2, 9, 4]}), str(path := tmp_path / f"t.{ending}"), variable_value_labels=labels
    )
    health = read_table(path, missing=[9])["health"]
    assert health.cat.categories.tolist() == ["poor", "None", "good", "4"]
    assert health.cat.codes.tolist() == [2, 0, 1, -1, 3]


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        EXPECTED.head(3).to_excel(book, sheet_name="pilot", index=False)
        EXPECTED.to_excel(book, sheet_name="main", index=False)
    with pytest.raises(InputError, match="'pilot', 'main' each hold a table"):
        read_table(path)
    pd.testing.assert_frame_equal(read_table(path, sheet="main"), EXPECTED)


def test_arff_as_weka_writes_it(read):
    text = (
        "% note\n@relation t\n@attribute 'the town' {Zlín, 'New York'}\n@attribute age integer [0,120]\n"
        "@attribute seen date 'yyyy-MM-dd'\n@data\n'New York',40,2024-01-05\n?,?,?\n"
    )
    table = read(text, "table.arff")
    assert table["the town"].cat.categories.tolist() == ["Zlín", "New York"]
    assert table.iloc[0].tolist() == ["New York", 40, pd.Timestamp("2024-01-05")]
    assert table.iloc[1].isna().all()


def test_arff_round_trip(tmp_path):
    values = ["≤1l", "a,b", "it's", 'a "b"', "{x}", "50%", "a\\b", "why?", "=1+1"]
    table = pd.DataFrame({"a's {name}": pd.Categorical([*values, None], values), "50% of x": np.arange(10) / 4})
    write_arff(table, tmp_path / "out.arff")
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.arff"), table)


def test_further_missing_codes(read):
    text = "age,score,answer\n99,99,refused\n40,7,yes\n"
    assert read(text, missing=[99, "Refused"]).iloc[0].isna().all()
    for missing in ({"age": 99}, ["age=99"]):
        assert read(text, missing=missing).iloc[0].isna().tolist() == [True, False, False]
    with pytest.raises(InputError, match="no column 'Age'"):
        read(text, missing={"Age": 99})


def test_codes_and_genotypes_stay_as_typed(read):
    table = read("zip,gene,flag\n01234,Aa,TRUE\n98765,AA,false\n01234,aa,True\n")
    assert table.to_dict("list") == {
        "zip": ["01234", "98765", "01234"],
        "gene": ["Aa", "AA", "aa"],
        "flag": [True, False, True],
    }


def test_records_that_resemble_headings_or_totals_stay(read):
    rows = "".join(f"p{k},{40 + k},{70 + k}\n" for k in range(8))
    for first in ("p,refused,refused", "p,NA,NA", "p,-,", "Total,1,2"):
        assert len(read(f"id,age,weight\n{first}\n{rows}")) == 9
    assert len(read("hip,age\n" + "Total,70\nPartial,60\n" * 4 + "Total,520\n")) == 9


def test_measurements_with_a_stray_word_are_binned_and_never_mined_by_value(read):
    table = read("weight,sex\n" + "".join(f"{60 + k}.5,{'mf'[k % 2]}\n" for k in range(40)) + "refused,m\nInf,f\n")
    with pytest.raises(InputError, match="'weight' is continuous"):
        find_rules(table)
    assert prepare(table, bins=2)["weight"].value_counts(sort=False).tolist() == [20, 21]


def test_an_ambiguous_file_is_read_once_the_user_says_how(read):
    text = 'seen,dose\n01/02/2024,"1,234"\n'
    table = read(text, day_first=True, decimal=",")
    assert table.iloc[0].tolist() == [pd.Timestamp("2024-02-01"), 1.234]
    assert read(text, day_first=False, decimal=".").iloc[0].tolist() == [pd.Timestamp("2024-01-02"), 1234]
    assert read("town,x\nPlzeň,1\n".encode("cp1250"), encoding="cp1250")["town"][0] == "Plzeň"


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "The file is empty"),
        (b"a,b\n" + bytes(range(128, 256)) + b",x\n", "t.csv", "name its encoding"),
        ("a,b\n", "t.csv", "a header and no rows"),
        ("1,2,3\n4,5,6\n", "t.csv", "no_header=True"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "t.csv", "Line 3 has 3 cells"),
        ('a,b\n1,2\n3,"4\n5,6\n', "t.csv", "never closed"),
        ("a,seen\n1,01/02/2024\n", "t.csv", "'seen', '01/02/2024' could have its day or its month first"),
        ("a,seen\n1,2024-02-30\n", "t.csv", "'2024-02-30' is no date"),
        ('a,dose\n1,"1,234"\n', "t.csv", "'dose', '1,234' could have a decimal mark"),
        (CLEAN + "Total,6,5,,\n", "t.csv", "looks like a total"),
        ('[{"a": 1}]', "t.csv", "JSON"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:40], "t.csv.gz", "cannot be read"),
        *((CLEAN, f"t.{ending}", "cannot be read") for ending in [*WRITERS, "arff"]),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(read, content, name, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content, name)
    assert "\n" not in str(caught.value)


def test_digits_of_other_scripts_are_numbers_and_dates(tmp_path):
    (path := tmp_path / "wide.csv").write_text("n,seen,town\n１２,２０２４-０１-３１,第１\n٣,2024-02-01,b\n", "utf-8")
    assert read_table(path).to_numpy().tolist() == [
        [12, pd.Timestamp("2024-01-31"), "第１"],
        [3, pd.Timestamp("2024-02-01"), "b"],
    ]
