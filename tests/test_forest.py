"""The figures of an effect: what they draw and say, and how the report shows and saves them."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from browsing import check_layout, check_with_axe
from bs4 import BeautifulSoup
from commands import snapshot
from public import public

import stulong
from stulong import figures
from stulong.errors import InputError
from stulong.report.drawing import sheet
from stulong.report.exhibits import Exhibits
from stulong.report.forest import Forest
from stulong.report.page import page as page_of

STEM = "Please say how much you agree with each of these statements."
ROWS = ["My manager does not treat me with respect, whatever I do or fail to do", "I am never paid $5 or $10 <b>"]


def texts(ax):
    return [" ".join(text.get_text().split()) for text in ax.texts]


def squares(ax):
    return [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "s"]


def words(markup):
    return " ".join(BeautifulSoup(markup, "html.parser").get_text().split())


@pytest.fixture(scope="module")
def colon():
    return stulong.analyse(public("survival::colon"), where="etype=2", outcome="status", exposures="rx")


@pytest.fixture(scope="module")
def saved(colon, tmp_path_factory):
    return colon.save(tmp_path_factory.mktemp("colon")).parent


@pytest.fixture(scope="module")
def trial():
    """The drug raises the score in step with age, and the risk of illness from 20% to 60% in the north alone."""
    rng = np.random.default_rng(0)
    drug, north, age = rng.random(800) < 0.5, rng.random(800) < 0.5, rng.uniform(20, 80, 800).round(1)
    return pd.DataFrame(
        {
            "arm": np.where(drug, "drug", "placebo"),
            "region": np.where(north, "north", "south"),
            "age": age,
            "ill": np.where(rng.random(800) < 0.2 + 0.4 * (drug & north), "yes", "no"),
            "score": rng.normal(drug * (age - 50) / 10).round(2),
        }
    )


def of_illness(table, **options):
    return stulong.analyse(table, **{"outcome": "ill=yes", "exposures": "arm", "exclude": "score"} | options)


def test_a_forest_has_each_arms_counts_and_one_test_for_each_column(colon):
    ax = figures.forest(colon, level="Lev+5FU", columns=["sex", "perfor"], ax=sheet())
    expected = [
        *["Subgroup", "Overall", "sex", "0", "1", "perfor", "0", "1"],
        *["rx = Lev+5FU events/n", "123/304", "75/163", "48/141", "121/296", "2/8"],
        *["rx = Obs events/n", "168/315", "77/149", "91/166", "161/306", "7/9"],
        *["Crude hazard ratio (95% interval)", "0.69 (0.55 to 0.87)", "0.86 (0.63 to 1.19)", "0.52 (0.37 to 0.74)"],
        *["0.71 (0.56 to 0.90)", "0.25 (0.051 to 1.19)", "Interaction p", "0.044", "0.19"],
    ]
    assert texts(ax)[:-2] == expected
    assert "the difference by sex could be chance" in texts(ax)[-1]
    assert squares(ax) == pytest.approx([0.86, 0.52, 0.71, 0.25], abs=0.005)
    assert ax.patches[0].get_xy()[:3, 0] == pytest.approx([0.546, 0.690, 0.870], abs=0.001)
    assert (ax.get_xscale(), ax.lines[0].get_xdata()[0]) == ("log", 1)
    beside = {text.get_position()[1] for text in ax.texts if text.get_text() in {"48/141", "0.52 (0.37 to 0.74)"}}
    assert beside == {line.get_ydata()[0] for line in ax.lines if line.get_xdata()[0] == squares(ax)[1]}


def test_an_interval_that_leaves_the_axis_ends_in_an_arrow(colon):
    ax = figures.forest(colon.effects, level="Lev+5FU", columns="sex", limits=(0.5, 1.1), ax=sheet())
    arrows = [(line.get_marker(), line.get_xdata()[0]) for line in ax.lines if line.get_marker() in {"<", ">"}]
    assert arrows == [(">", 1.1), ("<", 0.5)]


def test_differences_are_on_a_plain_axis_in_their_own_unit(trial):
    ax = figures.forest(of_illness(trial), "risk difference", columns="region", ax=sheet())
    risks = (trial["ill"] == "yes").groupby([trial["region"], trial["arm"]]).mean().unstack()
    assert squares(ax) == pytest.approx(100 * (risks["drug"] - risks["placebo"]).to_numpy())
    assert (ax.get_xscale(), ax.lines[0].get_xdata()[0]) == ("linear", 0)
    ax = figures.forest(stulong.analyse(trial, outcome="score", exposures="arm", adjust="age"), ax=sheet())
    treated = trial.loc[trial["arm"] == "drug", "score"]
    assert f"{treated.mean():.3g} ({len(treated)})".replace("-", "−") in texts(ax)
    assert (ax.get_xlabel(), "Adjusted for age;" in texts(ax)[-1]) == ("Adjusted mean difference", True)


def test_a_row_without_an_estimate_or_without_counts_keeps_its_line(trial):
    table = trial.assign(site=np.repeat(["a", "b", "c", "d"], [500, 254, 40, 6]))
    table.loc[table["site"] == "b", "ill"] = table["ill"].where(table["arm"] == "placebo", "no")
    forest = Forest.of(of_illness(table), columns="site")
    lines = forest.lines.set_index("label")
    assert lines.index.tolist() == ["Overall", "site", "a", "b", "c"]
    assert (lines.loc["b", "text"], lines.loc["c", "exposed"]) == ("no estimate", "–")
    ax = figures.forest(forest.rows, ax=sheet())
    assert len(squares(ax)) == 2
    assert all(note in texts(ax)[-1] for note in ("No estimate:", "withholds counts"))


def test_a_wide_table_shows_the_group_and_then_the_leading_columns(trial):
    noise = pd.DataFrame(np.random.default_rng(1).integers(0, 2, (800, 25))).add_prefix("x")
    forest = Forest.of(of_illness(noise.join(trial), group="x20"))
    shown = forest.rows["column"].dropna().unique().tolist()
    assert shown[:2] == ["x20", "region"]
    assert f"Shown are the leading {len(shown)} of 27 subgroup columns." in forest.notes


def test_what_cannot_be_drawn_is_refused_by_name(colon, trial):
    for wrong in ({"level": "Obs"}, {"measure": "risk ratio"}, {"exposure": "sex"}, {"columns": "rx"}):
        with pytest.raises(InputError, match=f"There is no .*{next(iter(wrong.values()))!r}"):
            figures.forest(colon, **wrong)
    without = stulong.analyse(trial[["arm", "ill"]])
    for draw in (figures.forest, figures.survival_curves, figures.effect_along):
        with pytest.raises(InputError, match="nothing to draw"):
            draw(without)


def test_a_curve_and_its_numbers_stop_where_fewer_than_five_are_at_risk(colon):
    ax, table = figures.survival_curves(colon.curves, ax=sheet()), public("survival::colon").query("etype == 2")
    expected = ["At risk"]
    for line, arm in zip(ax.lines, ["Obs", "Lev", "Lev+5FU"], strict=True):
        own = table[table["rx"] == arm]
        left = [(own["time"] >= tick).sum() for tick in ax.get_xticks()]
        expected += [arm, *(str(count) for count in left if count >= 5)]
        assert 0 <= own["time"].nlargest(5).min() - line.get_xdata()[-1] < 20
        died = ((own["time"] <= 400) & (own["status"] == 1)).mean()  # no one is censored so early
        assert np.interp(400, *line.get_data()) == pytest.approx(died, abs=0.002)
    assert texts(ax)[:-1] == expected
    assert len(expected) == 1 + 3 * (1 + len(left)) - 1


def test_the_effect_along_a_measurement_follows_the_truth(trial):
    analysis = stulong.analyse(trial, outcome="score", exposures="arm")
    for given in (analysis, analysis.modification.along(0)):
        ax = figures.effect_along(given, ax=sheet())
        age, effect = ax.lines[0].get_data()
        assert effect == pytest.approx((age - 50) / 10, abs=0.5)
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "Mean difference")


def test_the_page_has_its_parts_in_order_and_names_a_p_that_does_not_survive(saved):
    page = BeautifulSoup((saved / "index.html").read_bytes(), "html.parser")
    assert [h.text for h in page("h2")][:3] == ["The risk over time", "The sample by rx", "For whom does it differ?"]
    assert [svg["aria-label"][:11] for svg in page("svg")] == ["Risk over t", *["Forest plot"] * 2, "The effect "]
    text = words(str(page))
    assert "status = 1 comes later with rx = Lev+5FU than with Obs: hazard ratio 0.69" in text
    assert "status = 1 does not clearly differ between rx = Lev and Obs" in text
    assert "For rx = Lev+5FU against Obs, sex has an interaction p of 0.044, but it does not survive" in text
    assert {"Hazard ratio", "Interaction p", "Standardised difference", "Person-time"} <= {x.text for x in page("dt")}


def test_a_modifier_that_survives_leads_and_is_not_doubted(trial):
    text = words(page_of(of_illness(trial, group="region")))
    assert "For whom. The effect differs by region (p < 0.001" in text
    assert "By region. The interaction p of the risk ratio is <0.001 for arm = drug against placebo." in text
    assert "region has an interaction p" not in text


def test_a_group_is_drawn_or_else_the_page_says_why_not(trial):
    assert Exhibits(of_illness(trial, exposures=None)).forests == {}
    forests = Exhibits(of_illness(trial, exposures=None, group="age")).forests.values()
    assert [set(forest.rows["column"].dropna()) for forest in forests] == [{"age"}] * 2
    table = trial.assign(tablet=np.where(trial["arm"] == "drug", trial["region"], "blank"))
    for group, why in (("arm", "it is the exposure"), ("tablet", "fewer than two of its subgroups")):
        assert f"By {group}. There is no test, as {why}" in words(of_illness(table, group=group)._repr_html_())


def test_the_files_hold_no_subgroups_own_p_and_the_same_bytes_each_time(colon, saved, tmp_path):
    names = {f"{name}.{kind}" for name in ("forest", "forest-2", "curves", "along") for kind in ("svg", "pdf")}
    assert {path.name for path in (saved / "figures").iterdir()} == names
    rows = stulong.read_results(saved / "tables" / "forest-2.csv")
    assert (set(rows["level"]), rows["p"].notna().tolist()) == ({"Lev+5FU"}, rows["column"].isna().tolist())
    assert "0.52 (0.37 to 0.74)" in texts(figures.forest(rows, ax=sheet()))
    assert snapshot(colon.save(tmp_path).parent) == snapshot(saved)


def test_figures_from_the_stand_in_say_so():
    analysis = stulong.analyse(stulong.load_entry(), columns="Group,Age,BMI", outcome="Group=A", exposures="BMI")
    assert "stand-in (synthetic)" in texts(figures.forest(analysis, ax=sheet()))[-1]


@pytest.fixture(scope="module")
def survey(trial):
    table = trial.assign(sex=["f", "m"] * 400).replace({"arm": {"drug": "$drug_1$ & 5%"}})
    table = table.rename(columns={"region": f"{STEM} - {ROWS[0]}", "sex": f"{STEM} - {ROWS[1]}"})
    return of_illness(table, reference="arm=placebo")


def test_a_forests_table_compiles_and_fits_the_page(saved, survey, tmp_path, program):
    tables = (saved / "latex" / "forest-2.tex").read_text("utf-8") + Forest.of(survey, "risk difference").to_latex()
    assert r"{\quad}1 & 48/141 & 91/166 & 0.52 (0.37 to 0.74) &  \\" in tables
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,tabularx}}\begin{{document}}{tables}\end{{document}}"
    )
    done = subprocess.run([program("pdflatex"), "-interaction=nonstopmode", "a.tex"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, re.findall(rb"Overfull|too large", done.stdout)) == (0, [])


def test_long_questions_are_whole_and_the_figures_can_be_read_on_a_phone(saved, survey, page):
    shown = texts(figures.forest(survey, ax=sheet()))
    assert {row.replace("$", r"\$") for row in ROWS} <= set(shown)
    assert " ".join(shown).count(STEM) == 1
    page.set_viewport_size({"width": 390, "height": 800})
    for html in (page_of(survey), (saved / "index.html").read_text("utf-8")):
        page.goto("about:blank")
        page.set_content(html)
        check_layout(page)
        assert "…" not in page.inner_text("main")
    check_with_axe(page)


def test_a_report_loads_matplotlib_only_to_draw_and_pyplot_never(trial, tmp_path):
    trial.to_csv(tmp_path / "trial.csv", index=False)
    program = """import sys, stulong
for options in ({}, {"outcome": "ill", "exposures": "arm"}):
    stulong.analyse("trial.csv", **options).save("out")
    print("matplotlib" in sys.modules, "matplotlib.pyplot" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=tmp_path)
    assert printed.split() == ["False", "False", "True", "False"]
