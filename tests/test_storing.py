import csv
from pathlib import Path

import pandas as pd
import pytest
from oracle import random_table

import stulong

RELEASED = Path(__file__).with_name("released")
AWKWARD = ["=1+1", "@SUM(A1)", 'a,"b";c', "two\nlines", "<script>", "$5-$10", "a=b", "'x", " lead", "≥50", "007", "NA"]


def awkward_results():
    table = random_table(1, rows=300).replace({"x": AWKWARD[2], "y": AWKWARD[3]}).set_axis(AWKWARD[:5], axis=1)
    rules = stulong.find_rules(table, max_len=3)
    groups = table.assign(g=AWKWARD * 25, codes=["1", "2"] * 150)
    return {
        "rules": stulong.add_intervals(rules),
        "exceptions": stulong.find_exceptions(table, rules),
        "groups": stulong.compare_groups(groups, rules.head(3), "g"),
        "numbered groups": stulong.compare_groups(groups, rules.head(3), "codes"),
        "segments": stulong.find_quantitative_rules(table.assign(**{"-y": range(300)}), "-y"),
        "no rules": rules.iloc[:0],
        "no exceptions": stulong.find_exceptions(table, []),
    }


def test_results_read_back_the_same_and_hold_no_formula(tmp_path):
    for name, results in awkward_results().items():
        stulong.write_results(results, path := tmp_path / f"{name}.csv")
        pd.testing.assert_frame_equal(stulong.read_results(path), results, check_exact=True, obj=name)
        with path.open(encoding="utf-8-sig", newline="") as file:
            risky = [cell for row in csv.reader(file) for cell in row if cell.lstrip().startswith(tuple("=+@-"))]
        assert pd.to_numeric(pd.Series(risky), errors="coerce").notna().all()


@pytest.mark.parametrize(("sep", "decimal", "encoding"), [(";", ",", "cp1252"), ("\t", ".", "utf-16")])
def test_results_that_a_spreadsheet_saved_again_are_the_same(tmp_path, sep, decimal, encoding):
    found = stulong.find_exceptions(random_table(1, rows=300).replace("x", "é"))
    stulong.write_results(found, path := tmp_path / "found.csv")
    sheet = pd.read_csv(path, engine="pyarrow").to_csv(sep=sep, decimal=decimal, index=False)
    path.write_text(f"My findings\n\n{sheet.replace('False', 'FALSE')}\n", encoding)
    assert len(found)
    pd.testing.assert_frame_equal(stulong.read_results(path), found, check_exact=True)


def test_text_that_looks_like_a_number_stays_text_and_a_word_among_numbers_is_named(tmp_path):
    texts = pd.DataFrame(
        {"n": [1, 2], **{f"t{k}": [text, text] for k, text in enumerate(["1,5", "1 000", "−2", "a|b"])}}
    )
    stulong.write_results(texts, path := tmp_path / "texts.csv")
    pd.testing.assert_frame_equal(stulong.read_results(path), texts)
    path.write_text("n,im\n5,0.5\n6,#REF!\n")
    with pytest.raises(stulong.InputError, match="'im' holds '#REF!'"):
        stulong.read_results(path)


def test_saved_rules_can_be_searched_again(tmp_path):
    table = random_table(2, rows=200)
    stulong.write_results(stulong.find_rules(table), tmp_path / "rules.csv")
    again = stulong.find_exceptions(table, stulong.read_results(tmp_path / "rules.csv"))
    pd.testing.assert_frame_equal(again, stulong.find_exceptions(table))


def test_rules_and_exceptions_in_one_frame_read_back_the_same(tmp_path):
    results = awkward_results()
    both = pd.concat([results["rules"].head(3), results["exceptions"].head(3).assign(flag=True)], ignore_index=True)
    assert both["probe"].isna().sum() == 3
    stulong.write_results(both, path := tmp_path / "both.csv")
    pd.testing.assert_frame_equal(stulong.read_results(path), both, check_exact=True)


def test_numbers_have_no_apostrophe_in_any_kind_of_column(tmp_path):
    numbers = pd.Series([40, -5])
    frame = pd.DataFrame({kind: numbers.astype(kind) for kind in ("int64", "Int64", "object", "category")})
    stulong.write_results(frame, path := tmp_path / "numbers.csv")
    assert path.read_text().splitlines()[1:] == ["40,40,40,40", "-5,-5,-5,-5"]


def test_an_added_total_is_named(tmp_path):
    (path := tmp_path / "rules.csv").write_text('antecedents,n\n"[""a=1""]",5\n,5\n')
    with pytest.raises(stulong.InputError, match="Line 3 has no conditions"):
        stulong.read_results(path)
    path.write_text("exposure,measure,estimate\ndose,risk ratio,1.5\nTotal,,1.5\n")
    with pytest.raises(stulong.InputError, match="Line 3"):
        stulong.read_results(path)


def test_a_blank_is_missing_and_a_doubtful_mark_is_named(tmp_path):
    (path := tmp_path / "effects.csv").write_text("n, p, im\n5, , 1\n6, 0.5, 2\n")
    assert stulong.read_results(path)["p"].fillna(-1).tolist() == [-1, 0.5]
    path.write_text('n,p\n"1,200",0.5\n30,0.5\n')
    with pytest.raises(stulong.InputError, match="'n', ',' could be a decimal mark"):
        stulong.read_results(path)


@pytest.mark.parametrize("kind", ["rules", "exceptions", "confidence_exceptions", "groups", "quantitative"])
def test_a_file_of_version_0_1_opens_whole_and_unchanged(tmp_path, kind):
    released = RELEASED / "results" / f"{kind}.csv"
    results = stulong.read_results(released)
    assert (len(results), results["n"].dtype, results["p"].dtype, results["significant"].dtype) == (3, int, float, bool)
    assert all(isinstance(cell, frozenset) for cell in results.filter(["antecedents", "segment"]).iloc[:, 0])
    stulong.write_results(results, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == released.read_bytes()


@pytest.mark.parametrize(
    "texts",
    [
        ["1", "2"],
        ["0–4", "5"],
        ["true", "FALSE"],
        ["1", None],
        [None, None],
        ["", "nan"],
        ["10%", "$5"],
        ["1,5", "(5)"],
        ["(5)", "5 mg"],
        ["<1", "1e3"],
        ["–3", "1·5"],
        ["0x1A", "١"],
        [],
    ],
    ids=str,
)
def test_the_text_of_effects_modifiers_and_links_stays_text(tmp_path, texts):
    names = ["exposure", "level", "reference", "column", "subgroup", "measure", "outcome", "note", "reason", "first"]
    for own in (texts, texts[:1], texts[1:]):
        frame = pd.DataFrame(dict.fromkeys([*names, "second"], own), dtype="str").assign(estimate=1.0)
        stulong.write_results(frame, path := tmp_path / "effects.csv")
        pd.testing.assert_frame_equal(stulong.read_results(path), frame)


@pytest.mark.parametrize(
    "path", sorted({*RELEASED.glob("0.2/**/*.csv")} - {RELEASED / "0.2" / "labels.csv"}), ids=lambda path: path.stem
)
def test_a_file_of_version_0_2_opens_whole_and_unchanged(tmp_path, path):
    results = stulong.read_results(path)
    assert results.shape == pd.read_csv(path).shape
    stulong.write_results(results, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == path.read_bytes()
