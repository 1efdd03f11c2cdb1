import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from browsing import SLICED_OR_OVERPRINTED, check_layout
from matplotlib import pyplot
from matplotlib.figure import Figure
from oracle import two_strata

import stulong
from stulong import figures
from stulong.report.drawing import png
from stulong.report.html import TEMPLATES, render_page
from stulong.report.labels import Naming, cells
from stulong.report.svg import svg
from stulong.study.reproduction import comparison, paper_exceptions, paper_rules

LONG = "How often in the last twelve months did you spend $\\frac{ or $5-$10 on any of the following things? " * 2


@pytest.fixture(scope="module")
def table():
    table = two_strata((2000, 800, 800, 200), (8000, 3200, 3200, 1920)).assign(G=["_g1", "$g2$"] * 5000)
    return table.rename(columns={"A": LONG, "Z": f"Z {LONG}"})


DRAWINGS = {
    "rule_by_group": lambda table, rules, found: [stulong.compare_groups(table, rules, "G")],
    "observed_expected": lambda table, rules, found: [found],
    "inside_outside": lambda table, rules, found: [found],
    "rule_across_probes": lambda table, rules, found: [table, found, found],
    "exception_heat_map": lambda table, rules, found: [table, found],
    "im_against_du": lambda table, rules, found: [found],
    "rule_scatter": lambda table, rules, found: [rules],
    "lift_matrix": lambda table, rules, found: [table, LONG, "B"],
    "rule_graph": lambda table, rules, found: [rules],
    "published_against_computed": lambda table, rules, found: [comparison(stulong.load_entry())],
}


def drawn(name, *arguments):
    ax = Figure(figsize=(9, 7), layout="constrained").add_subplot()
    assert getattr(figures, name)(*arguments, ax=ax) is ax
    png(ax.figure)
    return ax


@pytest.mark.filterwarnings("error::UserWarning")  # such as a layout that collapsed
@pytest.mark.parametrize("name", DRAWINGS)
def test_long_and_awkward_labels_stay_inside_the_figure(table, name):
    ax = drawn(name, *DRAWINGS[name](table, stulong.find_rules(table), stulong.find_exceptions(table)))
    assert ax.has_data()
    left, bottom, right, top = ax.figure.get_tightbbox().extents
    assert min(left, bottom, 9 - right, 7 - top) > -0.05


@pytest.mark.parametrize("name", ["rule_by_group", "exception_heat_map", "rule_scatter", "rule_graph"])
def test_an_empty_result_says_so(table, name):
    ax = drawn(name, *DRAWINGS[name](table, stulong.find_rules(table, 1), stulong.find_exceptions(table, [])))
    assert [text.get_text() for text in ax.texts] == ["Nothing to show"]


def test_the_marks_are_at_the_measures(table):
    found = stulong.score_exceptions(table, [({LONG: "y"}, "B=y", {f"Z {LONG}": "y"})])
    assert [bar.get_width() for bar in drawn("observed_expected", found).patches] == pytest.approx([200, 424])
    assert [bar.get_width() for bar in drawn("inside_outside", found).patches] == pytest.approx(
        [0.25, 0.6, 0.5, 4 / 15]
    )
    assert drawn("im_against_du", found).collections[1].get_offsets().tolist() == found[["im", "du"]].values.tolist()
    assert [800, 0.25] in drawn("rule_across_probes", table, found).collections[-1].get_offsets().tolist()
    assert drawn("lift_matrix", table, LONG, "B").texts[3].get_text() == f"{2120 * 10_000 / 4000**2:.2f}"
    compared = stulong.compare_groups(table, found, f"Z {LONG}")
    np.testing.assert_allclose(
        [line.get_xdata()[0] for line in drawn("rule_by_group", compared).lines[:2]], [1.5, 0.625]
    )


def test_tables_use_the_papers_notation_and_precision():
    entry = stulong.load_entry()
    rule = stulong.present(paper_rules(entry).query("id == 'R4'")).text.iloc[0].tolist()
    assert rule[1] == "(Group = “A”) ⇒ (Education = “university”)"
    assert rule[3:9] == ["0.2210", "0.2762", "0.0873", "0.3949", "1.430", "0.0262"]
    latex = stulong.to_latex(paper_exceptions(entry).query("id == 'R46'"), ["im", "du"])
    assert r"\ensuremath{>}1l{\textquotedblright}) \ensuremath{\wedge} (Group" in latex
    assert r"\not\Rightarrow" in latex


def test_text_stays_text_in_html_and_latex():
    shown = stulong.present(pd.DataFrame({"<i>": ["<script>", r"$5 & 10% \input{x}_#"]}), caption="<b>")
    assert all(text in shown._repr_html_() for text in ("&lt;i&gt;", "&lt;script&gt;", "&lt;b&gt;"))
    assert r"\$5 \& 10\% {\textbackslash}input\{x\}\_\#" in shown.to_latex()


def test_latex_compiles_and_fits_the_line(tmp_path, program):
    pdflatex = program("pdflatex")
    wide = pd.DataFrame({f"false share of significant {k}": [0.123] for k in range(7)})
    awkward = pd.DataFrame({"text": ["[1]", "*", "a|b ≥ ∞ ⇏ é", r"\input{x} ~^ " * 9]})
    tables = "".join(map(stulong.to_latex, [wide, awkward, paper_rules(stulong.load_entry()).head(9)]))
    tables += stulong.present(paper_rules(stulong.load_entry()).query("table == 4"), once=["Id", "Rule"]).to_latex()
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,tabularx}}\begin{{document}}{tables}\end{{document}}"
    )
    done = subprocess.run([pdflatex, "-interaction=nonstopmode", "a.tex"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, re.findall(rb"Overfull|too large", done.stdout)) == (0, [])


def test_tables_and_pages_need_no_matplotlib():
    program = "import sys, stulong.report.html, stulong.report.tables; stulong.Page; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


ENGLISH = "Thinking about the last twelve months, how often has anybody in your home {} by day or night, here or away?"
JAPANESE = (
    "過去十二か月の間に、あなたやご家族はどのくらいの頻度で{}ことがありましたか。当てはまるものを一つ選んでください"
)
QUESTIONS = [
    (ENGLISH, ["shivered", "fasted", "fainted", "wept"], ["Never, or hardly ever in that time", "Often </text><b>"]),
    (JAPANESE, ["不安を感じた", "寒い思いをした", "食事を抜いた", "眠れなかった"], ["ほとんどない", "週に数日"]),
]
each_language = pytest.mark.parametrize(("stem", "parts", "answers"), QUESTIONS, ids=["English", "Japanese"])


@each_language
@pytest.mark.parametrize("width", [30, 44])
def test_a_label_wraps_and_loses_no_word(stem, parts, answers, width):
    items = [f"{stem.format(part)}={answer}" for part in parts for answer in answers]
    say = Naming(columns=map(stem.format, parts))
    for item in items:
        label = say.label([item], width)
        assert "".join(label.split()) == "".join(item.split())
        assert max(map(cells, label.splitlines())) <= width


def page_with(main):
    template = TEMPLATES.from_string('{% extends "base.html" %}{% block main %}{{ main | safe }}{% endblock %}')
    return render_page(template, title="A page", main=main)


def page_of(*pictures):
    return page_with("".join(f"<figure>{picture}</figure>" for picture in pictures))


def picture(ax):
    pyplot.close(ax.figure)
    return svg(ax.figure, "A figure")


@each_language
@pytest.mark.filterwarnings("error::UserWarning")
def test_in_a_browser_labels_are_text_and_neither_sliced_nor_overprinted(table, page, stem, parts, answers):
    a, b, z, group = names = [stem.format(part) for part in parts]
    survey = table[[LONG, "B", f"Z {LONG}", "G"]].isin(["y", "_g1"]).map(answers.__getitem__).set_axis(names, axis=1)
    rules, found = stulong.find_rules(survey), stulong.find_exceptions(survey, max_probe_len=2)
    drawings = [
        figures.rule_by_group(stulong.compare_groups(survey, stulong.find_rules(survey[[a, b, z]]), group)),
        figures.observed_expected(found),
        figures.inside_outside(found),
        figures.rule_across_probes(survey, found, found),
        figures.exception_heat_map(survey, found),
        figures.lift_matrix(survey, a, b),
        figures.rule_graph(rules),
    ]
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_content(page_of(*map(picture, drawings)))
    check_layout(page)
    assert page.locator("main b").count() == 0
    assert all(parts[0][:2] in text for text in page.locator("figure").all_text_contents())


def test_the_browser_check_sees_sliced_and_overprinted_labels(page):
    figure = Figure()
    for x, text in ((0.5, "under"), (0.5, "over"), (0.99, "sliced"), (0.1, "fine")):
        figure.text(x, 0.5, text)
    page.set_content(page_of(svg(figure, "Bad labels")))
    assert page.evaluate(SLICED_OR_OVERPRINTED) == ["under", "over", "sliced"]


def test_a_figure_has_the_same_bytes_each_time_and_ids_of_its_own(table):
    found = stulong.find_exceptions(table)
    first, again, other = map(
        picture, [*(figures.inside_outside(found) for _ in range(2)), figures.im_against_du(found)]
    )
    assert first == again
    ids = re.findall(r' id="(.*?)"', first + other)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()#([\w-]+)', first + other)) == set(ids)


def test_a_term_links_to_the_glossary_once_and_a_users_name_never():
    html = page_with("<p><b>lift</b> uplift, DU and DU</p>")
    assert re.findall(r'href="#term-(\w+)"', html) == ["du"]
    explained = re.findall(r'id="term-(\w+)"', html)
    assert {"du", "im"} <= set(explained)  # DU's meaning relies on IM
    assert "lift" not in explained
