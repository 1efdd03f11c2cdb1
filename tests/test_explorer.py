import inspect
import re
from dataclasses import fields

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import stulong
from stulong import limits
from stulong.analysis import pipeline
from stulong.bundled import NOTEBOOKS
from stulong.explorer.grid import PAGE, identity
from stulong.explorer.listing import VIEWS, WIDE
from stulong.mining import search
from stulong.study.raw import STAND_IN


def change(explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value


def text(box):
    page = BeautifulSoup(box.value, "html.parser")
    return " ".join("".join(part for part in page.find_all(string=True) if part.parent.name != "style").split())


def on_screen(explorer):
    return [row[0] for row in explorer.grid.content["rows"]]


def identities(findings):
    return [identity(row) for _, row in findings.iterrows()]


def click(explorer, findings):
    explorer.grid.receive({"select": identity(findings.iloc[0])})


def is_stale(explorer):
    return "stulong-stale" in explorer.children[-1]._dom_classes


def everything(explorer):
    """All that the browser is sent, in each view and for each listed row."""
    sent = []
    for view in VIEWS:
        change(explorer, view=view)
        for key in on_screen(explorer)[:6]:
            explorer.grid.receive({"select": key})
            sent.append(explorer.detail.value)
        sent += [explorer.about.value, explorer.summary.value, explorer.call.value]
        sent += [cell for row in explorer.grid.content["rows"] for cell in row[1:]]
    return sent


@pytest.fixture
def trial():
    """The drug helps only women. Age brings both grey hair and recovery."""
    rng, n = np.random.default_rng(0), 3000
    age, is_female, is_treated = rng.integers(20, 80, n), rng.random(n) < 0.4, rng.random(n) < 0.5
    chances = {"grey": (age - 15) / 70, "recovered": 0.02 + (age - 20) / 130 + 0.45 * (is_female & is_treated)}
    columns = {"sex": np.where(is_female, "female", "male"), "drug": np.where(is_treated, "yes", "no"), "age": age}
    columns |= {name: np.where(rng.random(n) < chance, "yes", "no") for name, chance in chances.items()}
    return pd.DataFrame(columns | {"Région": rng.choice(["north", "south", "east"], n)})


def wide(columns=WIDE + 10):
    stem = "Thinking about the last twelve months, how often would you say that you have used service {} in your area?"
    answers = np.random.default_rng(0).choice(["often", "never"], (300, columns))
    answers[:250, 1] = answers[:250, 0]
    return pd.DataFrame(answers, columns=[stem.format(k) for k in range(columns)])


def test_it_opens_on_the_headlines_of_analyse(trial):
    explorer, analysis = stulong.explore(trial), stulong.analyse(trial)
    assert on_screen(explorer) == identities(analysis.headlines) != []
    pd.testing.assert_frame_equal(explorer.rules, analysis.rules)
    pd.testing.assert_frame_equal(explorer.interactions, analysis.interactions)
    assert "unlikely to be chance" in text(explorer.detail)


@pytest.mark.parametrize(
    ("options", "values"),
    [
        ({}, {}),
        ({}, {"min_support": 0.08, "min_confidence": 0.5, "min_im": 0.1, "min_du": 0.01, "keep_redundant": True}),
        ({}, {"by": "sex", "group": "female", "search": "recovered yes", "min_im": 0.1}),
        ({"where": "sex=female", "set": {"age": (40, 60)}}, {"by": "age", "group": "40–59"}),
        ({"exclude": pd.Index(["grey"]), "min_lift": np.float64(1.1)}, {"where": "age>=30; Région=north,east"}),
        ({"keep_all": True}, {"outcome": "recovered=yes", "adjust": ["age"], "every_exception": False}),
        ({"exposures": "drug, age"}, {"outcome": "recovered", "subgroups": ["sex"], "keep_all": True}),
    ],
)
def test_the_screen_the_frames_and_the_code_agree(trial, options, values):
    change(explorer := stulong.explore(trial, **options), **values)
    for view in VIEWS:
        change(explorer, view=view)
        explorer.grid.receive({"sort": explorer.grid.content["columns"][1][0]})
        assert not is_stale(explorer)
        assert on_screen(explorer) == identities(getattr(explorer, view).head(PAGE))
    exec(explorer.code, names := {"stulong": stulong, "table": trial})
    assert len(explorer.rules)
    for view in VIEWS:
        pd.testing.assert_frame_equal(getattr(explorer, view), names[view])


@pytest.mark.parametrize("view", VIEWS)
def test_each_figure_stands_under_its_heading(trial, view):
    change(explorer := stulong.explore(trial), view=view, min_im=0.1, min_du=0.01)
    content, first = explorer.grid.content, getattr(explorer, view).iloc[0]
    for (column, *_), cell in zip(content["columns"], content["rows"][0][2:], strict=True):
        if column == "kind":
            assert cell == first[column]
        else:
            assert float(cell.removeprefix("&lt;").replace(",", "")) == pytest.approx(first[column], abs=0.006)


def test_a_group_has_exactly_the_rows_of_its_interval(trial):
    explorer = stulong.explore(trial, "age")
    for name, rows in explorer.analysis.table["age"].value_counts().items():
        change(explorer, group=name)
        assert len(explorer.analysis.table) == rows
    assert re.search(r"where age[<>]", text(explorer.about))
    change(explorer, by="sex")
    assert len(explorer.analysis.table) == len(trial)


def test_the_search_box_narrows_the_frames(trial):
    change(explorer := stulong.explore(trial), view="rules", keep_all=True, search="region south")
    assert {"Région=south" in a | b for a, b in explorer.rules[["antecedents", "consequents"]].to_numpy()} == {True}
    assert text(explorer.summary).startswith(f"{len(explorer.rules)} of {len(explorer.analysis.rules)} rules")
    assert explorer.headlines.empty


def test_a_rule_shows_where_it_changes_and_what_explains_it(trial):
    explorer = stulong.explore(trial, outcome="recovered=yes")
    explorer.select(explorer.analysis.matching(explorer.rules, "drug").index[0])
    found = next(explorer.rule_interactions.query("in_whole_search").itertuples())
    assert (found.probe, found.q) == ({"sex=female"}, explorer.interactions["q"].min())
    assert "q allows for the whole search" in text(explorer.detail)
    click(explorer, explorer.analysis.matching(explorer.rules, "grey"))
    assert explorer.rule["explained_by"].tolist() == ["age"]
    assert "But age explains this" in text(explorer.detail)


def test_a_change_that_only_the_rules_own_search_finds_says_so():
    explorer = stulong.explore(stulong.load_nhefs())
    leads = explorer.rule_interactions.query("not in_whole_search")
    assert len(leads)
    assert f"q allows only for the {leads['candidates'].iloc[0]} attributes tried" in text(explorer.detail)


def test_the_papers_r1_and_r3_are_one_click_away():
    explorer = stulong.explore(table=stulong.load_entry(), by="Group")
    change(explorer, view="exceptions", search=">1l >20 cig Group=A")
    (r3,) = explorer.exceptions.itertuples()
    assert (r3.n_abz, r3.significant) == (1, False)
    assert explorer.rule[["n_a", "n_ab"]].to_numpy().tolist() == [[r3.known_a, r3.known_ab]]
    assert frozenset(["Group=A"]) in set(explorer.rule_exceptions["probe"])
    assert explorer.rule_by_group["group"].tolist() == ["A", "B", "C", "total"]


def test_a_click_on_an_earlier_list_never_opens_another_rule(trial):
    change(explorer := stulong.explore(trial), view="rules")
    before = explorer.rules
    change(explorer, search="grey")
    kept = explorer.rules.tail(1)
    assert before.index.get_loc(kept.index[0]) != len(explorer.rules) - 1
    for findings in (kept, before.drop(explorer.rules.index), explorer.analysis.headlines):
        click(explorer, findings)
        assert identities(explorer.rule) == identities(kept) == [explorer.grid.marked]


def test_more_rows_are_listed_on_request():
    change(explorer := stulong.explore(stulong.load_entry()), view="exceptions")
    explorer.grid.receive({"more": True})
    assert on_screen(explorer) == identities(explorer.exceptions.head(2 * PAGE))


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemError])
def test_old_results_are_marked_during_a_search_and_after_an_interrupt(trial, monkeypatch, error):
    change(explorer := stulong.explore(trial), view="rules")
    before, code, during = explorer.rules, explorer.code, []

    def interrupted(*_):
        during.append((is_stale(explorer), text(explorer.summary)))
        raise error from KeyboardInterrupt()

    monkeypatch.setattr(pipeline, "tested_rules", interrupted)
    change(explorer, min_lift=1.5)
    assert [(stale, message[:9]) for stale, message in during] == [(True, "Searching")]
    assert is_stale(explorer)
    assert re.fullmatch("Interrupted.*out of date.", text(explorer.summary))
    assert (identities(explorer.rules), explorer.code) == (on_screen(explorer), code)
    monkeypatch.undo()
    explorer.children[-2].click()
    assert not is_stale(explorer)
    assert 0 < len(explorer.rules) < len(before)


def test_a_refusal_says_why_and_the_explorer_recovers(trial, monkeypatch):
    change(explorer := stulong.explore(trial), where="agee>3")
    assert "Did you mean 'age'?" in text(explorer.summary)
    monkeypatch.setattr(search, "MOST_CANDIDATES", 10)
    change(explorer, view="exceptions", where="")
    assert limits.SEARCH_LESS in text(explorer.summary)
    assert is_stale(explorer)
    monkeypatch.undo()
    change(explorer, min_im=0.1)
    assert not is_stale(explorer)


def test_only_what_the_open_view_needs_is_searched(monkeypatch):
    calls = []
    for name in ("interactions_in", "tested_rules"):
        real = getattr(pipeline, name)
        monkeypatch.setattr(
            pipeline, name, lambda *a, _f=real, **k: (k or calls.append(_f.__name__), _f(*a, **k))[1]
        )  # the search for one rule alone has a keyword
    explorer = stulong.explore(wide())
    assert calls == []
    change(explorer, view="rules", search="service")
    assert len(explorer.rule) == 1
    change(explorer, view="exceptions", min_im=0.5, search="")
    assert calls == ["tested_rules"]


def test_long_questions_with_one_stem_can_be_told_apart():
    table = wide()
    change(explorer := stulong.explore(table), view="rules")
    names, shown, full = zip(*explorer.controls["exposures"].choices, strict=True)
    assert list(names) == list(full) == list(table)
    assert all(f"service {k} " in short and len(short) <= 50 for k, short in enumerate(shown))
    assert table.columns[0] in text(explorer.detail)
    assert len(BeautifulSoup(explorer.grid.content["rows"][0][1], "html.parser").text) < 130


def test_a_design_is_stated_and_used(trial):
    table = trial.assign(w=1 + 3 * (trial["age"] > 50), layer=trial.index % 4, unit=trial.index // 4 % 10)
    explorer = stulong.explore(table, weight="w")
    change(explorer, strata="layer", cluster="unit", view="rules")
    assert "36 degrees of freedom. Shares are weighted" in text(explorer.about)
    first = explorer.rules.iloc[0]
    column, value = next(iter(first["antecedents"])).split("=")
    assert f"{(explorer.analysis.table[column] == value).sum():,}" in explorer.grid.content["rows"][0]
    assert first["confidence"] != pytest.approx(first["n_ab"] / first["n_a"], abs=1e-4)


def test_no_figure_is_about_few_people_and_no_identifier_shows(trial):
    table = trial.head(300).drop(columns="age").assign(email=[f"person{k}@example.org" for k in range(300)])
    table["ward"] = ["tiny"] * 4 + ["small"] * 7 + ["middling"] * 20 + ["large"] * 269
    explorer = stulong.explore(table, "ward", set={"ward": "keep"}, min_support=0.001, min_im=0, min_du=0)
    sent = " ".join(everything(explorer))
    sent += str(
        [getattr(control, "choices", getattr(control, "options", "")) for control in explorer.controls.values()]
    )
    assert "example.org" not in sent
    assert "tiny" not in sent
    sizes = [int(size) for size in re.findall(r"(?:%|\d) of (\d+)\b(?! (?:them|exception|rule))", sent)]
    assert 5 <= min(sizes) < 20


def test_users_text_stays_text(trial):
    odd = "<img src=x>"
    table = trial.rename(columns={"sex": odd, "age": f"{odd}age"}).replace({"yes": f"y{odd}"})
    explorer = stulong.explore(table, odd, odd, where=f"drug=y{odd},no")
    change(explorer, search=odd)
    sent = " ".join(everything(explorer))
    assert "&lt;img src=x&gt;" in sent
    assert "<img" not in sent


def test_the_source_is_stated(trial, tmp_path):
    assert "stand-in" in text(stulong.explore(stulong.load_entry(), "Group", "a note").about)
    assert "synthetic" in text(stulong.explore(STAND_IN, columns=["KONSKUP", "STAV", "VZDELANI"]).about)
    trial.to_csv(path := tmp_path / "trial.csv", index=False)
    explorer = stulong.explore(path, note="Wave 2", missing=["east"])
    assert text(explorer.about).startswith("Source: trial.csv. Wave 2 3,000 rows")
    assert explorer.analysis.decisions["detail"].iloc[-1] in text(explorer.about)
    exec(explorer.code, names := {"stulong": stulong})
    pd.testing.assert_frame_equal(explorer.rules, names["rules"])


def test_on_a_users_file_the_notebook_never_speaks_of_the_stand_in(trial, tmp_path, capsys):
    trial.to_csv(path := tmp_path / "trial.csv", index=False)
    cells, names = nbformat.read(NOTEBOOKS / "12_explore.ipynb", 4).cells, {}
    for cell in cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names["data"] = str(path)
    said = [capsys.readouterr().out, *(cell.source for cell in cells), *everything(names["explorer"])]
    assert "trial.csv" in text(names["explorer"].about)
    assert "stand-in" not in " ".join(said)


def test_it_takes_an_analysis_and_every_option(trial):
    analysis = stulong.analyse(trial, outcome="recovered", group="sex", min_lift=7.0, min_support=0.0005)
    explorer = stulong.explore(analysis)
    assert explorer.analysis is analysis
    shown = [explorer.controls[name].value for name in ("outcome", "by", "min_lift", "min_support", "min_im")]
    assert shown == ["recovered", "sex", 7, 0.0005, stulong.Options().min_im]
    assert stulong.explore(analysis, outcome=None).analysis.options.changed.keys() == {
        "group",
        "min_lift",
        "min_support",
    }
    options = [option.name for option in fields(stulong.Options)]
    assert list(inspect.signature(stulong.explore).parameters) == ["table", "by", "note", *options]
    assert "The least IM" in stulong.explore.__doc__
    for wrong in ({"min_imm": 1}, {"by": "sexx"}, {"outcome": "recoverd"}, {"exposures": "drugg"}):
        with pytest.raises(stulong.InputError, match="Did you mean"):
            stulong.explore(trial, **wrong)


def test_one_rule_of_hundreds_of_columns_is_searched():
    table = wide(300)
    analysis = stulong.analyse(table, outcome=table.columns[0], exposures=table.columns[1])
    assert analysis.interactions_of(analysis.rules).attrs["candidates"] == 298
