"""The report of an analysis: what it says, what is saved with it, and how it behaves in a browser."""

import re

import numpy as np
import pandas as pd
import pytest
from browsing import check_keyboard, check_layout, check_with_axe
from bs4 import BeautifulSoup
from commands import snapshot
from oracle import two_strata

import stulong
from stulong.analysis.rows import CHOSEN
from stulong.report import page as report
from stulong.study.entry import STAND_IN

SCRIPT = "<script>document.title='run'</script>"
STEM = "Thinking of the last twelve months, and of everyone who lives in your household, how often did you "


def words(markup):
    soup = BeautifulSoup(markup, "html.parser")
    return " ".join((soup.main or soup).get_text().split())


def text_of(table, **options):
    return words(report.page(stulong.analyse(table, **options)))


@pytest.fixture(scope="module")
def table():
    """A ⇒ B holds for 400 of 600 outside Z, against 200 of 900 without A. Inside it is 40 of 200 against 160 of 300."""
    rng = np.random.default_rng(0)
    table = two_strata((500, 200, 200, 40), (1500, 600, 600, 400)).sample(frac=1, random_state=0, ignore_index=True)
    pay = rng.normal(80, 10, 2000).round(1) + 5 * (table["A"] == "y")
    return table.assign(pay=pay, sex=rng.choice(["f", "m", None], 2000, p=[0.45, 0.45, 0.1]))


@pytest.fixture(scope="module")
def analysis(table):
    return stulong.analyse(table, outcome="B=y", exposures="A", group="sex")


def test_the_first_screen_says_what_was_asked_of_whom_and_what_was_found(analysis):
    summary = words(analysis._repr_html_())
    assert "How does B = y go with A" in summary
    assert "2,000 rows and 5 columns" in summary
    assert all(share in summary for share in ("20.0% 40 of 200", "53.3% 160 of 300", "66.7% 400 of 600"))
    assert re.search(r"Odds ratio \(OR\)\. The odds", summary)
    assert words(report.page(analysis)).count("66.7% 400 of 600") == 1


def test_the_effects_the_groups_and_the_sample_give_the_tables_own_counts(table, analysis):
    text, women = words(report.page(analysis)), table[table["sex"] == "f"]
    assert "B = y is more common with A = y than with n: risk ratio 1.83" in text
    assert "n 30.0% (360 of 1,200) reference y 55.0% (440 of 800) 1.83" in text
    assert "Z = y 300 (25.0%) 200 (25.0%) 0.00" in text
    assert f"f {len(women)} ({len(women) / table['sex'].count():.1%})" in text
    assert re.search(r"sex f \S+ \S+ m \S+ \S+ (\d+)", text)[1] == str(table["sex"].isna().sum())
    ill = women.loc[women["A"] == "n", "B"] == "y"
    assert f"{ill.sum()}/{len(ill)}" in text
    assert f"{ill.mean():.1%} ({ill.sum()} of {len(ill)})" in text_of(table, columns="A,B,sex", group="sex")


def test_rare_answers_and_no_others_get_a_note_on_what_missing_counts(table):
    rare = table.assign(sex=table["sex"].mask(table.index < 2, "x"), pay=table["pay"].mask(table.index < 9, 999))
    assert "For sex, “Missing” also counts answers" in text_of(rare, missing={"pay": [999]})
    assert "also counts" not in text_of(table)


def test_the_page_advises_no_option_that_was_given(confounded):
    asked = {"outcome": "dies", "exposures": "smokes"}
    advice = ["mark it with --later", "give --set"]
    assert all(part in text_of(confounded, **asked) for part in advice)
    assert not any(part in text_of(confounded, **asked, later="pet", set="pet=keep") for part in advice)
    assert "mark it with later=" in words(stulong.analyse(confounded, **asked)._repr_html_())


def test_the_methods_give_the_options_the_level_the_tests_and_the_version(table):
    analysis = stulong.analyse(table, alpha=0.2, exclude=["sex"], missing={"pay": [99]}, keep_all=True)
    methods = words(str(BeautifulSoup(report.page(analysis), "html.parser").find(id="methods")))
    assert "--exclude sex --alpha 0.2 --keep-all --missing pay=99" in methods
    assert all(part in methods for part in (f"stulong {stulong.__version__}", "rate at 0.2", "4 sets of three"))
    assert all(f"{count:,} " in methods for count in analysis.tested["examined"])
    assert "rows are independent" in methods


def test_a_design_is_stated_and_the_caveat_goes(table):
    weights = np.where(table["B"] == "y", 3.0, 1.0)
    sampled = table.assign(w=weights, unit=np.arange(2000) % 40, layer=np.arange(2000) % 2)
    text = text_of(sampled, weight="w", cluster="unit", strata="layer", where="pay>0", outcome="B=y", adjust="sex")
    assert all(part in text for part in ("weighted by w", "2 strata", "40 clusters", "38 degrees of freedom"))
    assert all(part in text for part in ("Held fixed: sex", "Adjusted risk ratio", "and are not adjusted"))
    assert "independent and" not in text
    assert CHOSEN not in text
    weighted = text_of(sampled, weight="w", columns="A,B", outcome="B=y", cluster="none", strata="none")
    assert f"n {1080 / 1920:.1%} of 1,200 reference y {1320 / 1680:.1%} of 800" in weighted


def test_repeated_people_and_counts_are_stated(table):
    visits = table.head(300).assign(patient_id=range(300)).loc[np.repeat(range(300), 2)]
    assert "The tests allow for this design, of 300 clusters" in text_of(visits)
    text = text_of(visits, cluster="none")
    assert "By patient_id, the 600 rows belong to 300 people" in text
    assert "(person)" not in text
    cells = table.value_counts(["A", "B", "Z"]).reset_index(name="Freq")
    assert "2,000 records and 3 columns" in text_of(cells)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"columns": "A,B"}, "A subgroup needs a third column"),
        ({"columns": "Z,pay,sex"}, "every change could be chance"),
        ({"columns": "Z,pay,sex", "min_support": 0.9}, "reached the thresholds. No link"),
    ],
)
def test_with_no_headline_it_says_why_and_explains_no_empty_section(table, options, reason):
    text = text_of(table, **options)
    assert "No link clearly changes in a subgroup." in text
    assert reason in text
    assert not re.search("Where a link changes|met less often|Risk ratio", text)


@pytest.fixture(scope="module")
def confounded():
    rng, age = np.random.default_rng(0), np.repeat(["young", "old"], 1000)
    smokes, dies = (rng.random(2000) < np.where(age == "old", 0.8, 0.2) for _ in range(2))
    return pd.DataFrame({"age": age, "smokes": smokes, "dies": dies, "pet": rng.random(2000) < 0.5, "clinic": "a"})


@pytest.mark.parametrize("asked", [{}, {"outcome": "dies"}, {"outcome": "dies", "exposures": "smokes"}])
def test_a_confounded_link_carries_its_note_once(confounded, asked):
    assert text_of(confounded, **asked).count("But age explains this") == 1


def test_the_tables_that_we_ship_are_named_everywhere(tmp_path):
    assert "Source: NHEFS. Real data" in words(stulong.analyse(stulong.load_nhefs(), outcome="Sex")._repr_html_())
    for given, columns in ((STAND_IN, "KONSKUP,VZDELANI,KOURENI"), (stulong.load_entry(), "Group,Age,BMI")):
        analysis = stulong.analyse(given, columns=columns)
        assert "Its rows are synthetic" in analysis._repr_html_()
        analysis.save(tmp_path)
        for name, content in snapshot(tmp_path).items():
            assert b"stand-in" in content or content.count(b"\n") == 1 or name.suffix == ".json", name


def test_the_files_read_back_to_eight_digits_and_an_edited_one_is_kept(analysis, tmp_path):
    assert analysis.save(str(tmp_path)) == tmp_path / "index.html"
    for name in ("rules", "exceptions", "interactions"):
        saved, found = stulong.read_results(tmp_path / f"{name}.csv"), getattr(analysis, name)
        assert saved["antecedents"].tolist() == found["antecedents"].tolist() != []
        assert saved["p"].tolist() == [float(f"{p:.8g}") for p in found["p"]]
    assert set(stulong.read_results(tmp_path / "tables" / "rules_by_group.csv")["group"]) == {"f", "m"}
    (tmp_path / "rules.csv").write_text("my notes")
    analysis.refine(group=None).save(tmp_path)
    assert (tmp_path / "rules.kept-1.csv").read_text() == "my notes"
    assert not list(tmp_path.rglob("rules_by_group*"))


def test_a_failure_leaves_the_earlier_report(analysis, tmp_path, monkeypatch):
    analysis.save(tmp_path)
    before = snapshot(tmp_path)
    monkeypatch.setattr(report, "page", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        analysis.refine(alpha=0.2).save(tmp_path)
    assert snapshot(tmp_path) == before


def test_a_wide_tables_page_stays_small_and_holds_the_columns_that_it_names(table):
    noise = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (2000, 200))).add_prefix("q")
    page = report.page(stulong.analyse(noise.join(table), outcome="B"))
    assert len(page) < 60_000
    assert "These are 40 of the 205 columns" in words(page)
    assert {"A", "B", "Z"} <= {cell.text.strip() for cell in BeautifulSoup(page, "html.parser").select("tbody th")}


def test_the_page_stands_alone_keeps_text_as_text_and_suits_every_reader(table, tmp_path, page):
    awkward = table.replace({"A": {"y": "=1+1", "n": "$5-$10"}, "Z": {"y": "<i>north</i>"}})
    awkward = awkward.set_axis([SCRIPT, f"{STEM}fall ill?", "地域=区", "pay", f"{STEM}swim?"], axis=1)
    for options in ({"group": f"{STEM}swim?"}, {"outcome": "pay"}):
        alone = tmp_path / "alone.html"
        alone.write_bytes(stulong.analyse(awkward, **options).save(tmp_path / "out").read_bytes())
        page.goto(alone.as_uri())
        assert (page.title(), page.locator("main script, main i").count()) == ("Findings in your table", 0)
        assert all(text in page.inner_text("main") for text in (SCRIPT, "=1+1", "<i>north</i>", "地域=区"))
        links = page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))")
        assert {page.locator(link).count() for link in links} == {1}
        check_keyboard(page)
        for width, scheme in ((1366, "light"), (390, "dark")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            check_layout(page)
            check_with_axe(page)
