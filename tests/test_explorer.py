import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time

import pandas as pd
import pytest
from oracle import random_table

import stulong
from stulong import limits
from stulong.bundled import NOTEBOOKS
from stulong.counting import items
from stulong.mining import search


def change(explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"min_support": 0.08, "min_confidence": 0.5, "min_im": 0.1, "min_du": 0.01},
        {"by": "e", "group": "x", "min_lift": 1.2},
        {"by": "score", "group": "2", "consequent_attributes": ["a"], "probe_attributes": ["b", "weight"]},
    ],
)
def test_the_code_reproduces_the_selection(values):
    table = random_table(1, rows=600).assign(score=[1, 2] * 300, weight=[k % 97 / 3 for k in range(600)])
    change(explorer := stulong.explore(table), **values)
    exec(explorer.code, names := {"stulong": stulong, "table": table})
    assert len(explorer.exceptions)
    pd.testing.assert_frame_equal(explorer.rules, names["rules"])
    pd.testing.assert_frame_equal(explorer.exceptions, names["exceptions"])


def test_moving_a_threshold_does_not_count_again(monkeypatch):
    explorer, counted = stulong.explore(stulong.load_entry()), []
    change(explorer, search="nothing is listed", min_im=0.2)
    before, count = len(explorer.exceptions), items.cross_count
    monkeypatch.setattr(
        items, "cross_count", lambda bits, left, right: counted.append(left) or count(bits, left, right)
    )
    change(explorer, min_im=0.5, min_du=0.1, min_support=0.03, min_confidence=0.3, min_lift=1.1)
    assert 0 < len(explorer.exceptions) < before
    assert not counted
    change(explorer, group="A")
    assert counted


def test_a_refused_search_says_why_and_the_explorer_recovers(monkeypatch):
    explorer = stulong.explore(random_table(1, rows=300))
    monkeypatch.setattr(search, "MOST_CANDIDATES", 10)
    change(explorer, min_im=0.2)
    assert limits.SEARCH_LESS in explorer.summary.value
    monkeypatch.undo()
    change(explorer, min_im=0.1)
    assert len(explorer.rule) == 1


@pytest.fixture
def lab(page, tmp_path):
    """The address of JupyterLab on loopback, with the exploration notebook and none of the user's settings."""
    shutil.copy(NOTEBOOKS / "12_explore.ipynb", tmp_path)
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    env = os.environ | dict.fromkeys(folders, str(tmp_path / "jupyter")) | {"JUPYTER_TOKEN": secrets.token_hex()}
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", *offline]
    with subprocess.Popen([*command, "--expose-app-in-browser"], cwd=tmp_path, env=env) as server:
        try:
            deadline = time.monotonic() + 120
            while not list(tmp_path.glob("jupyter/jpserver-*-open.html")):
                assert server.poll() is None, "JupyterLab stopped"
                assert time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            about = json.loads(next(tmp_path.glob("jupyter/jpserver-*.json")).read_text())
            yield f"{about['url']}lab/tree/12_explore.ipynb?token={about['token']}"
        finally:
            server.terminate()


def test_in_jupyterlab(page, lab):
    from playwright.sync_api import expect

    def summary(table, **thresholds):
        found = stulong.find_exceptions(table, **thresholds)
        return f"{len(stulong.find_rules(table)) // 2:,} rules, with {len(found) // 2:,} exceptions"

    expect.set_options(timeout=120_000)
    table = stulong.load_entry()
    page.goto(lab)
    expect(page.locator(".jp-StatusBar-TextItem", has_text="| Idle")).to_be_visible()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.locator(".stulong-summary")).to_contain_text(summary(table))
    expect(page.locator(".stulong-note")).to_contain_text("stand-in")

    page.locator(".stulong-group select").select_option("A")
    expect(page.locator(".stulong-summary")).to_contain_text(summary(table[table["Group"] == "A"]))
    page.locator(".stulong-group select").select_option("all")
    page.locator(".stulong-min_im .widget-readout").fill("0.9")
    page.keyboard.press("Enter")
    expect(page.locator(".stulong-summary")).to_contain_text(summary(table, min_im=0.9))

    page.locator(".stulong-search input").fill(">1l >20 cig")
    page.get_by_label("List B ⇒ A too").check()
    expect(page.locator(".stulong-summary")).to_have_text(re.compile(r"^\s*2 rules"))
    rules, exceptions = page.locator(".stulong-grid").all()
    rules.locator("th", has_text="Conf").click()
    expect(rules.locator("tbody tr").first).to_contain_text("0.3758")  # the paper's R1
    for place, title in ((1, "(Smoking = “>20 cig/day”) ⇒"), (0, "(DailyBeerCons = “>1l”) ⇒")):
        rules.locator("tbody tr").nth(place).click()
        expect(page.locator(".stulong-title")).to_contain_text(title)
    exceptions.locator("tbody tr", has_text="Group = A").click()  # and its R3
    expect(page.locator(".stulong-sentence")).to_contain_text("holds for 1 of 19 (5.3%) where Group = A")
    expect(page.locator(".stulong-groups tbody tr").last).to_contain_text("1,249")
    assert page.locator(".widget-image").evaluate("image => image.naturalWidth") > 0
