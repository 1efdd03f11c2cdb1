import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time

import pytest

import stulong
from stulong.bundled import NOTEBOOKS

WIDEST_CELL = """grid => Math.max(...[...grid.querySelectorAll("tbody tr:first-child td")].map(
    cell => cell.getBoundingClientRect().right - grid.getBoundingClientRect().right))"""

NOTE_ABOVE = "element => getComputedStyle(element, '::before').content"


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
    from axe_playwright_python.sync_playwright import Axe
    from playwright.sync_api import expect

    def rules(**options):
        return re.compile(rf"^\s*{len(stulong.analyse(stulong.load_entry(), **options).links)} rules?\.")

    expect.set_options(timeout=120_000)
    summary, detail, grid = (page.locator(f".stulong-{name}") for name in ("summary", "detail", "grid"))
    rows, settled = grid.locator("tbody tr"), page.locator(".stulong-results:not(.stulong-stale)")
    page.goto(lab)
    expect(page.locator(".jp-StatusBar-TextItem", has_text="| Idle")).to_be_visible()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(summary).to_contain_text("headline")
    expect(page.locator(".stulong-about")).to_contain_text("stand-in")

    expect.set_options(timeout=30_000)

    # The paper's R1 and R3
    page.get_by_role("button", name="IM and DU").click()
    page.get_by_label("List B ⇒ A too").check()
    page.get_by_label("Search", exact=True).fill(">1l >20 cig group=a")
    expect(summary).to_contain_text(re.compile(r"2 of [\d,]+ exceptions for “>1l >20 cig group=a”"))
    rows.filter(has_text=re.compile("^DailyBeerCons")).click()
    expect(detail).to_contain_text("holds for 1 of 19 (5.3%) where Group = A")
    expect(detail.locator("h2")).to_have_text("The rule DailyBeerCons = >1l ⇒ Smoking = >20 cig/day")
    page.get_by_label("List B ⇒ A too").uncheck()
    page.locator(".stulong-min_im .widget-readout").fill("0.99")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(0)
    page.get_by_label("Search", exact=True).fill("")

    # By keyboard alone
    page.get_by_role("button", name="Rules", exact=True).press("Enter")
    expect(summary).to_have_text(rules())
    page.get_by_role("combobox", name="Outcome").press_sequentially("blood high")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".stulong-about")).to_contain_text("outcome='Blood Pressure=high'")
    expect(summary).to_have_text(rules(outcome="Blood Pressure=high"))
    page.keyboard.press("Backspace")
    expect(summary).to_have_text(rules())
    grid.get_by_role("button", name="Lift").press("Enter")
    expect(grid.locator("[aria-sort=descending] button")).to_be_focused()
    rows.first.focus()
    cells = page.locator(".jp-Cell").count()
    for key in ("ArrowDown", "x", "ArrowDown", "Enter"):  # to JupyterLab, x would cut the cell
        page.keyboard.press(key)
    expect(detail.locator("h2 b")).to_have_text(rows.nth(2).locator("b").all_inner_texts()[:2])
    assert page.locator(".jp-Cell").count() == cells

    page.set_viewport_size({"width": 700, "height": 1400})
    page.evaluate("jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})")
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    expect(settled).to_be_visible()
    assert grid.evaluate(WIDEST_CELL) <= 0
    assert rows.first.bounding_box()["height"] < grid.bounding_box()["height"] / 2
    ours = [[".stulong-results"], [".stulong-picker"], [".stulong-text"]]
    found = Axe().run(page, context={"include": ours, "exclude": [["svg *"]]})
    assert found.violations_count == 0, found.generate_report()

    # A hypothesis, and its table on the clipboard
    page.get_by_role("button", name="Answer").click()
    for box, typed in {"Outcome": "blood high", "Exposures": "bmi=obese", "Subgroups": "group"}.items():
        page.get_by_role("combobox", name=box).press_sequentially(typed)
        page.keyboard.press("Enter")
        expect(page.locator(".stulong-about")).to_contain_text(f"{box.lower()}=")
    expect(detail.locator("figure").first).to_contain_text("Interaction")
    expect(grid).to_be_hidden()
    page.context.grant_permissions(["clipboard-read"])
    page.get_by_role("button", name="Copy the table").click()
    assert "\tGroup = B\tcrude\trisk ratio\t" in page.evaluate("navigator.clipboard.readText()")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(page.get_by_role("combobox", name="Outcome")).to_be_hidden()
    expect(detail).to_be_hidden()
    assert "Run its cell again" in page.locator(".stulong-explorer").evaluate(NOTE_ABOVE)
