import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import hypergeom

from stulong import find_exceptions, find_rules, load_entry, one_hot, study
from stulong.bundled import DATA
from stulong.study.entry import STAND_IN
from stulong.study.fingerprint import real_fingerprint
from stulong.study.paper import audit, implied_counts, recovered_exceptions
from stulong.study.reproduction import comparison, in_open_search, paper_exceptions, paper_rules

MISPRINTS = {
    ("R15", "A", "lift"): 1.0095,
    ("R18", "A", "ri"): 0.0020,
    ("R24", "C", "lift"): 1.1952,
    ("R27", "A", "ri"): 0.0069,
    ("R37", "C", "ri"): 0.0508,
    ("R40", "A", "ri"): 0.0129,
    ("R41", "C", "lift"): 3.1579,
    ("R47", "total", "du"): 0.2658,
}
NO_WHOLE_COUNTS = {(name, "total", measure) for name in ("R42", "R43") for measure in ("im", "du")}
TABLE_7 = {  # a, b, ab, z, az, bz, abz, and p on all rows
    "R44": ([149, 594, 91, 276, 19, 46, 4], 0.1363),
    "R46": ([149, 325, 56, 276, 19, 19, 1], 0.1286),
    "R47": ([149, 325, 56, 285, 25, 75, 6], 0.0929),
    "R48": ([345, 485, 147, 114, 19, 30, 4], 0.0398),
    "R49": ([617, 537, 293, 114, 50, 38, 16], 0.0765),
    "R50": ([285, 161, 51, 859, 177, 79, 23], 0.3029),
}


def test_the_audit_finds_the_12_figures_that_cannot_be_right():
    figures = audit().set_index(["id", "group", "measure"])
    assert len(figures) == 602
    assert set(figures.index[~figures["possible"]]) == {*MISPRINTS, *NO_WHOLE_COUNTS}
    assert figures["computed"][list(MISPRINTS)].round(4).to_dict() == MISPRINTS


@pytest.mark.parametrize("name", TABLE_7)
def test_table_7_by_audit_and_on_the_stand_in(name):
    counts, p = TABLE_7[name]
    nothing_missing = load_entry().apply(lambda column: column.cat.add_categories("unknown").fillna("unknown"))
    for found in (study.table_7_evidence(), paper_exceptions(nothing_missing)):
        row = found.set_index("id").loc[name]
        assert row[["n", "n_a", "n_b", "n_ab", "n_z", "n_az", "n_bz", "n_abz"]].tolist() == [1249, *counts]
        assert round(row["p"], 4) == p


def test_none_of_the_nine_is_significant():
    nine = study.table_7_evidence().set_index("id")
    assert nine["q"].min() == pytest.approx(nine["p"]["R43"] * 9 / 2)  # the second smallest p, corrected for nine
    assert round(nine["q"].min(), 2) == 0.19
    assert list(nine.index[nine["counts are"] == "exact"]) == list(TABLE_7)
    assert nine["least_p"]["R46"] == pytest.approx(hypergeom.pmf(0, 325, 56, 19))


def test_exactly_the_misprints_are_noted_with_their_printed_values():
    table, noted = load_entry(), {}
    for scored in (paper_rules(table), paper_exceptions(table)):
        notes = study.as_printed(scored).set_index([scored["id"], scored["group"]]).stack()
        noted |= notes[notes != ""].to_dict()
    assert {key[:2] for key in noted} == {key[:2] for key in (*MISPRINTS, *NO_WHOLE_COUNTS)}
    assert len(noted) == len(study.misprints()) == 12
    assert noted["R40", "A", "leverage"] == "printed 0.0130"
    assert (study.as_printed(paper_rules(table, "total")) == "").all(axis=None)


def test_the_audits_text_on_r43_gives_the_right_counts():
    here, audited = (
        rows.set_index("id").loc["R43"] for rows in (paper_exceptions(load_entry()), recovered_exceptions())
    )
    assert (here["n_z"], here["n_abz"], audited["n_z"], audited["n_abz"]) == (286, 14, 409, 20)
    known = implied_counts()
    assert (
        sum(known[frozenset([item])] for item in ("DailyBeerCons=≤1l", "DailyBeerCons=>1l", "Alcohol=no")) > 1249 - 409
    )


def test_the_stand_in_has_every_implied_count():
    items, expected = one_hot(load_entry()), implied_counts()
    assert len(expected) > 150
    assert {part: items[list(part)].all(axis=1).sum() for part in expected} == expected
    assert comparison(load_entry())["status"].value_counts().to_dict() == {"agrees": 590, "misprint": 12}


def test_the_stand_in_is_plausible_and_has_the_real_columns_and_codes(raw):
    real = real_fingerprint()["columns"]
    assert (len(raw), list(raw)) == (1417, list(real))
    for name in set(real) - {"ICO"}:
        assert raw[name].dropna().between(real[name]["min"], real[name]["max"]).all(), name
        assert len(real[name]["values"]) > 8 or set(raw[name].dropna()) <= set(real[name]["values"]), name
    drinks = ["PIVO7", "PIVO10", "PIVO12", "VINO", "LIHOV", "PIVOMN", "VINOMN", "LIHMN"]
    assert raw.loc[raw["ALKOHOL"] == 1, drinks].isna().all(axis=None)
    assert raw.loc[raw["KOURENI"] == 1, "DOBAKOUR"].isna().all()
    assert (raw["SYST1"] > raw["DIAST1"]).all()


def test_the_script_writes_the_shipped_stand_in(tmp_path):
    subprocess.run([sys.executable, DATA / "make_stand_in.py", tmp_path / "again.csv"], check=True)
    assert (tmp_path / "again.csv").read_text() == STAND_IN.read_text()


def test_the_open_search_finds_the_papers_rules_and_exceptions():
    table = load_entry()
    assert set(in_open_search(paper_exceptions(table), find_exceptions(table))) == {"found"}
    for group in "ABC":
        named = paper_rules(table, group)
        found = in_open_search(named, find_rules(table[table["Group"] == group]))
        np.testing.assert_array_equal(found == "found", (named["support"] >= 0.01) & (named["lift"] > 1))
        assert "not found" not in set(found)
