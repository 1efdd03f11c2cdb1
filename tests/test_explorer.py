import inspect
import io
import re
from dataclasses import fields

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from public import public

import stulong
from stulong.analysis import screening
from stulong.bundled import NOTEBOOKS
from stulong.explorer.elements import identities
from stulong.explorer.listing import LISTS, VERY_WIDE
from stulong.explorer.widget import PAGE
from stulong.mining import search
from stulong.preparing.where import rows_where
from stulong.study.entry import STAND_IN


def change(explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value


def text(box):
    page = BeautifulSoup(box.value, "html.parser")
    return " ".join("".join(part for part in page.find_all(string=True) if part.parent.name != "style").split())


def on_screen(explorer):
    return [row[0] for row in explorer.grid.content["rows"]]


def press(explorer, words):
    (button,) = (button for button in explorer.buttons.children if button.description == words)
    button.click()


def pasted(explorer, **names):
    """The variables that the explorer's code leaves in a fresh namespace."""
    exec(explorer.code, names)
    return names


def assert_same(explorer, names):
    for frame in ("effects", "modifiers", *LISTS):
        pd.testing.assert_frame_equal(getattr(explorer, frame), names[frame])


def click(explorer, findings):
    explorer.grid.receive({"select": identities(findings)[0]})


def is_stale(explorer):
    return "stulong-stale" in explorer.children[-1]._dom_classes


def everything(explorer):
    """All that the browser is sent, in each view and for each listed row."""
    change(explorer, view="effects")
    sent = [explorer.detail.value]
    for view in LISTS:
        change(explorer, view=view)
        for key in on_screen(explorer)[:3]:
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


@pytest.fixture
def cohort():
    """Follow-up times. Both doses put death off, and more so for women."""
    rng, n = np.random.default_rng(1), 1500
    arm, is_female, age = rng.choice(["placebo", "low", "high"], n), rng.random(n) < 0.5, rng.integers(40, 80, n)
    days = rng.exponential(900 * np.exp((arm != "placebo") * (0.1 + 1.2 * is_female) - (age - 60) / 30))
    ends = rng.uniform(400, 2000, n)
    columns = {"arm": arm, "sex": np.where(is_female, "female", "male"), "age": age, "relapse": rng.integers(0, 2, n)}
    return pd.DataFrame(columns | {"followup_days": np.ceil(np.minimum(days, ends)), "died": (days < ends).astype(int)})


def wide(columns=VERY_WIDE + 1):
    stem = "Thinking about the last twelve months, how often would you say that you have used service {} in your area?"
    answers = np.random.default_rng(0).choice(["often", "never"], (300, columns))
    answers[:250, 1] = answers[:250, 0]
    return pd.DataFrame(answers, columns=[stem.format(k) for k in range(columns)])


def test_it_opens_on_the_headlines_of_analyse(trial):
    explorer, analysis = stulong.explore(trial), stulong.analyse(trial)
    assert on_screen(explorer) == identities(analysis.headlines) != []
    pd.testing.assert_frame_equal(explorer.rules, analysis.rules.loc[analysis.links.index])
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
        ({"exposures": "drug, age"}, {"outcome": "recovered", "subgroups": ["sex"], "every_rule": True}),
    ],
)
def test_the_screen_the_frames_and_the_code_agree(trial, options, values):
    change(explorer := stulong.explore(trial, **options), **values)
    for view in LISTS:
        change(explorer, view=view)
        explorer.grid.receive({"sort": explorer.grid.content["columns"][0][0]})
        assert not is_stale(explorer)
        assert on_screen(explorer) == identities(getattr(explorer, view).head(PAGE))
    assert len(explorer.rules)
    assert_same(explorer, pasted(explorer, trial=trial))


@pytest.mark.parametrize("view", LISTS)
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
    assert f"where=['age={name}']" in text(explorer.about)
    change(explorer, by="sex")
    assert len(explorer.analysis.table) == len(trial)


def test_the_search_box_narrows_the_frames(trial):
    change(explorer := stulong.explore(trial), view="rules", keep_all=True, search="region south")
    assert {"Région=south" in a | b for a, b in explorer.rules[["antecedents", "consequents"]].to_numpy()} == {True}
    assert text(explorer.summary).startswith(f"{len(explorer.rules)} of {len(explorer.analysis.rules)} rules")
    assert explorer.headlines.empty


def test_a_rule_shows_where_it_changes_and_what_explains_it(trial):
    explorer = stulong.explore(trial, outcome="recovered=yes")
    explorer.select(explorer.analysis.matching(explorer.analysis.rules, "drug").index[0])
    found = next(explorer.rule_interactions.query("in_whole_search").itertuples())
    assert (found.probe, found.q) == ({"sex=female"}, explorer.interactions["q"].min())
    assert "q allows for the whole search" in text(explorer.detail)
    click(explorer, explorer.analysis.matching(explorer.rules, "grey"))
    assert explorer.rule["explained_by"].tolist() == ["age"]
    before, after, low, high = explorer.rule.filter(regex="^(crude|stratified)_").iloc[0]
    figures = f"the odds ratio is {after:.2f} (95% interval {low:.2f} to {high:.2f}), not {before:.2f}"
    assert f"But age explains this: with it held fixed, {figures}" in text(explorer.detail)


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
    change(explorer := stulong.explore(trial), view="rules", every_rule=True)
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


def test_old_results_are_marked_during_a_search_and_after_an_interrupt(trial, monkeypatch):
    change(explorer := stulong.explore(trial), view="rules")
    before, code, during = explorer.rules, explorer.code, []

    def interrupted(*_):
        during.append((is_stale(explorer), text(explorer.summary)))
        raise KeyboardInterrupt

    monkeypatch.setattr(screening, "tested_rules", interrupted)
    change(explorer, min_lift=1.5)
    assert [(stale, message[:9]) for stale, message in during] == [(True, "Searching")]
    assert is_stale(explorer)
    assert re.fullmatch("Interrupted.*out of date.", text(explorer.summary))
    assert (identities(explorer.rules), explorer.code) == (on_screen(explorer), code)
    monkeypatch.undo()
    press(explorer, "Search again")
    assert not is_stale(explorer)
    assert 0 < len(explorer.rules) < len(before)


def test_a_refusal_says_why_and_the_explorer_recovers(trial, monkeypatch):
    change(explorer := stulong.explore(trial), where="agee>3")
    assert "Did you mean 'age'?" in text(explorer.summary)
    monkeypatch.setattr(search, "MOST_CANDIDATES", 10)
    change(explorer, view="exceptions", where="")
    assert "the limit is 10" in text(explorer.summary)
    assert is_stale(explorer)
    monkeypatch.undo()
    change(explorer, min_im=0.1)
    assert not is_stale(explorer)


def test_only_what_the_open_view_needs_is_searched(monkeypatch):
    calls = []
    for name in ("interactions_in", "tested_rules"):
        real = getattr(screening, name)
        monkeypatch.setattr(  # the search for one rule alone keeps all
            screening, name, lambda *a, _f=real, **k: ("keep_all" in k or calls.append(_f.__name__), _f(*a, **k))[1]
        )
    explorer = stulong.explore(table := wide())
    assert (calls, [button.description for button in explorer.buttons.children]) == ([], ["Search all columns"])
    change(explorer, view="rules", search="service")
    assert len(explorer.rule) == 1
    change(explorer, view="exceptions", min_im=0.5, search="")
    assert calls == ["tested_rules"]
    change(explorer, min_im=0, min_du=0, every_exception=True)
    assert "strongest rules alone" in text(explorer.summary)
    assert explorer.exceptions.attrs["candidates"] < 1000
    assert_same(explorer, pasted(explorer, table=table))
    change(explorer, every_exception=False, every_rule=True)
    assert explorer.exceptions.attrs["candidates"] > 1_000_000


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


# The answer


def test_a_hypothesis_gets_its_table_although_nothing_is_significant():
    question = {"outcome": "DiedBy1992=yes", "exposures": "QuitSmoking", "subgroups": "Sex"}
    explorer, analysis = (
        stulong.explore(stulong.load_nhefs(), **question),
        stulong.analyse(stulong.load_nhefs(), **question),
    )
    pd.testing.assert_frame_equal(explorer.effects, analysis.effects)
    assert explorer.modifiers["significant"].tolist() == [False]
    copied = pd.read_csv(io.StringIO(explorer.copier.text), sep="\t").query("measure == 'odds ratio'")
    assert copied["subgroup"].tolist() == ["Overall", "Sex = female", "Sex = male"]
    assert "p" not in copied
    cells = pd.crosstab(
        *(analysis.table[name] for name in ("Sex", "QuitSmoking")), analysis.table["DiedBy1992"] == "yes", aggfunc="sum"
    )
    assert copied[["events_reference", "events"]].to_numpy()[1:].tolist() == cells[["no", "yes"]].to_numpy().tolist()
    p = analysis.effects.query("measure == 'odds ratio' and column == 'Sex'")["p_interaction"].iloc[0]
    assert copied["p_interaction"].tolist()[1:] == pytest.approx([p, p], rel=1e-5)
    women = copied.iloc[1]
    assert f"{women.estimate:.2f} ({women.low:.2f} to {women.high:.2f}) {p:.2f} Sex = male" in text(explorer.detail)
    assert "Interaction" in BeautifulSoup(explorer.detail.value, "html.parser").svg.text


def test_copied_text_stays_text_in_a_spreadsheet(trial):
    table = trial.rename(columns={"sex": "=1+1", "drug": '"a\tb'}).assign(band=np.resize(["5-9", "10-14"], len(trial)))
    explorer = stulong.explore(table, outcome="recovered=yes", exposures=[table.columns[1]], subgroups=["=1+1", "band"])
    copied = pd.read_csv(io.StringIO(explorer.copier.text), sep="\t")
    assert set(copied["subgroup"]) == {"Overall", "'=1+1 = female", "'=1+1 = male", "band = 5-9", "band = 10-14"}
    assert set(copied["level"]) == {"'\"a b = yes"}


def test_a_time_and_its_controls(cohort):
    change(explorer := stulong.explore(cohort), outcome="died=1", exposures=["arm=high"])
    assert explorer.controls["view"].value == "effects"
    change(explorer, horizon="365", reference=["arm=placebo"], later=["relapse"], adjust=["all"], time="followup_days")
    options = {"horizon": 365, "reference": {"arm": "placebo"}, "later": "relapse", "adjust": "all"}
    analysis = stulong.analyse(cohort, outcome="died=1", exposures="arm=high", **options)
    pd.testing.assert_frame_equal(explorer.effects, analysis.effects)
    assert set(explorer.effects["column"].dropna()) == {"sex", "age"}
    for part in ("At risk", "differs by sex", "Adjusted hazard ratio (95% interval)p for", "comes later"):
        assert part.lower() in text(explorer.detail).lower()
    assert explorer.rule.empty
    change(explorer, view="headlines")
    assert on_screen(explorer) == identities(analysis.headlines) != []
    assert "hazard ratio" in text(explorer.detail).lower()
    for view in LISTS[1:]:
        change(explorer, view=view)
        assert "needs plain counts" in text(explorer.summary)
    assert_same(explorer, pasted(explorer, cohort=cohort))
    change(explorer, horizon="a year")
    assert text(explorer.summary).startswith("horizon must be a number")


def test_a_modifier_with_a_learnt_cut_has_its_rule():
    explorer = stulong.explore(public("carData::TitanicSurvival"), "sex", outcome="survived")
    change(explorer, view="headlines")
    click(explorer, modifier := explorer.headlines.query("column == 'age'"))
    assert explorer.rule["antecedents"].tolist() == modifier["antecedents"].tolist()[:1]
    assert not any("age" in str(probe) for probe in explorer.rule_interactions["probe"])


def test_a_numeric_outcome_has_means(trial):
    table = trial.assign(score=np.random.default_rng(0).normal(trial["sex"].eq("male") * trial["drug"].eq("yes")))
    explorer = stulong.explore(table, outcome="score", exposures="drug")
    assert explorer.copier.text.split("\n")[0].endswith("mean\tn\tmean_reference\tn_reference")
    change(explorer, view="headlines")
    assert "score is higher with drug = yes" in text(explorer.detail)


# Questions


def test_a_question_as_it_opens_is_answered_with_a_button(cohort):
    table = cohort.assign(died=np.where(cohort["died"] == 1, "B", np.resize(["A", "C"], len(cohort))))
    options = {"outcome": "died", "time": "followup_days", "exposures": "arm"}
    explorer = stulong.explore(table, reference={"arm": "low"}, **options)
    assert text(explorer.summary) == "Which value of 'died' is the event?"
    press(explorer, "It is 'B'")
    assert "means that no event was seen" in text(explorer.summary)
    press(explorer, "It is 'C'")
    assert not is_stale(explorer)
    assert not explorer.buttons.children
    analysis = stulong.analyse(table, reference=["arm=low", "died=C"], **options | {"outcome": "died=B"})
    pd.testing.assert_frame_equal(explorer.effects, analysis.effects)


def test_a_later_question_marks_the_old_results(cohort):
    explorer = stulong.explore(cohort.rename(columns={"followup_days": "t", "died": "gone"}))
    change(explorer, outcome="gone=1")
    assert re.search("follow-up time.*out of date", text(explorer.summary))
    press(explorer, "It is 't'")
    assert (explorer.controls["time"].value, explorer.effects["measure"][0]) == ("t", "hazard ratio")


@pytest.mark.parametrize("given", [None, {"age": [50]}, ["age=50"]])
def test_an_answer_may_be_an_option_that_has_no_control(given):
    rng = np.random.default_rng(0)
    goods = ["milk", "eggs", "bread", "tea", "jam", "rice", "salt", "oil"]
    bought = [(basket, item, rng.integers(20, 80)) for basket in range(100) for item in rng.permutation(goods)[:3]]
    explorer = stulong.explore(pd.DataFrame(bought, columns=["basket", "item", "age"]), set=given, cluster="none")
    press(explorer, "These are no baskets")
    assert not is_stale(explorer)
    assert explorer.analysis.table["age"].nunique() == (4 if given is None else 2)


# Rules


def test_each_pair_is_listed_once_and_every_explained_rule_is_tagged():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=3000)
    table = pd.DataFrame({f"sign{k}": pd.qcut(cause + rng.normal(size=3000), 3, [*"abc"]) for k in range(8)}).assign(
        z=cause
    )
    change(explorer := stulong.explore(table), view="rules")
    explorer.grid.receive({"more": True})
    pairs = [
        frozenset(item.split("=")[0] for item in a | b)
        for a, b in explorer.rules[["antecedents", "consequents"]].to_numpy()
    ]
    assert len(pairs) == len(set(pairs)) == 36
    tags = ['explained by <b dir="auto">z</b>' in row[1] for row in explorer.grid.content["rows"]]
    assert tags == ["z" not in pair for pair in pairs]
    unlisted = explorer.analysis.rules.index.difference(explorer.rules.index)[0]
    explorer.select(unlisted)
    assert explorer.rule.index.tolist() == [unlisted]
    pd.testing.assert_frame_equal(explorer.rules, explorer.analysis.rules)


def test_a_rule_by_group_is_judged_by_the_test_between_groups(trial):
    explorer = stulong.explore(trial, "Région", outcome="recovered=yes")
    explorer.select(explorer.analysis.matching(explorer.analysis.rules, "drug").index[0])
    groups = explorer.rule_by_group.iloc[:-1]
    assert groups["significant"].all()
    assert f"p for interaction = {groups['p_interaction'][0]:.2g}" in text(explorer.detail)
    headings = BeautifulSoup(explorer.detail.value, "html.parser").select(".groups th")
    assert {"Lift", "q", "p"} & {heading.text for heading in headings} == {"Lift"}


# Code


def test_the_code_reads_a_file_again_and_notices_that_it_has_changed(trial, tmp_path):
    trial.to_csv(path := tmp_path / "trial.csv", index=False)
    explorer = stulong.explore(path, missing=["east"])
    assert_same(explorer, pasted(explorer))
    trial.head(2000).to_csv(path, index=False)
    with pytest.raises(AssertionError, match="not the table that was explored"):
        pasted(explorer)


@pytest.mark.parametrize("opened", ["stulong.explore(stulong.load_entry(), min_support=0.2)", "README"])
def test_the_code_loads_a_bundled_table(trial, opened):
    names = {"stulong": stulong}
    if opened == "README":
        readme = (NOTEBOOKS.parent / "README.md").read_text(encoding="utf-8")
        before, opened = re.search(r"```python\n([^`]*)\n(stulong.explore.*)", readme).groups()
        exec(before, names)
    explorer = eval(opened, names)
    assert_same(explorer, pasted(explorer, table=trial))


@pytest.mark.parametrize("is_analysis", [False, True])
def test_the_code_uses_the_callers_name_and_never_another_table(trial, is_analysis):
    mine, other = (
        stulong.analyse(own, exclude="grey") if is_analysis else own for own in (trial[:900], trial[900:1800])
    )
    change(explorer := stulong.explore(mine), outcome="recovered=yes")
    assert_same(explorer, pasted(explorer, mine=mine, table=other))
    with pytest.raises(NameError, match="mine"):
        pasted(explorer, table=other, analysis=other)
    with pytest.raises(AssertionError, match="not the table that was explored"):
        pasted(explorer, mine=other)
    with pytest.raises(NameError, match="name_your_table_here"):
        pasted(stulong.explore(trial[:200]), table=trial, trial=trial)


# Where


def test_where_takes_every_label_that_is_on_the_screen(tmp_path):
    rng, n = np.random.default_rng(0), 600
    table = pd.DataFrame(
        {
            "q1": np.where(rng.random(n) < 0.05, 999, rng.integers(18, 80, n)),
            "change": rng.normal(0, 3, n).round(1),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "health": ["Excellent"] * 2 + [*rng.choice(["Good", "Fair", "Poor"], n - 2)],
            "children": [4] * 2 + [*rng.integers(0, 4, n - 2)],
            "pay": rng.choice(["under $10,000", "$10,000 to $19,999", "$20,000 or more"], n),
        }
    )
    (labels := tmp_path / "labels.csv").write_text("column,label\nq1,Age at entry\n")
    explorer = stulong.explore(table, labels=labels)
    prepared = explorer.analysis.table
    assert [prepared[name].nunique() for name in ("q1", "health", "children")] == [5, 3, 4]
    for name, value in explorer.analysis.sample[["attribute", "value"]].to_numpy():
        assert rows_where(table, f"{name} = {value}").tolist() == (prepared[name] == value).tolist(), value
    interval = prepared["q1"].cat.categories[1]
    change(explorer, where=f"Age at entry = {interval}; pay = $19,999 or less")
    assert len(explorer.analysis.table) == ((prepared["q1"] == interval) & (table["pay"] != "$20,000 or more")).sum()


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("age=>20", "holds numbers"),
        ("band=25–39", "cuts through"),
        ("health=Excelent or Good", "Choose from 'Fair', 'Good'"),
    ],
)
def test_a_label_that_fits_no_rows_is_refused_and_hides_rare_values(condition, message):
    table = pd.DataFrame({"age": range(21), "band": np.resize(["20-29", "30-39"], 21)})
    table["health"] = ["Excellent", *["Good", "Fair"] * 10]
    with pytest.raises(stulong.InputError, match=message) as refused:
        rows_where(table, condition)
    assert "Excellent" not in str(refused.value)
