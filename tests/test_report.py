import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from urllib.parse import unquote, urlsplit

import pandas as pd
import psutil
import pytest
from browsing import check_keyboard, check_layout, check_with_axe
from bs4 import BeautifulSoup
from commands import STULONG, prose, snapshot, stulong

from stulong import InputError, cli, read_results
from stulong.bundled import NOTEBOOKS, ROOT
from stulong.workbook import building as reporting

GROUPS = ["A", "B", "C", "total"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Options that run `stulong` from the wheel's files, in an empty folder."""
    site = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", site], cwd=ROOT, check=True)
    zipfile.ZipFile(next(site.glob("*.whl"))).extractall(site)
    options = {"cwd": tmp_path_factory.mktemp("work"), "env": os.environ | {"PYTHONPATH": str(site)}}
    where = [sys.executable, "-c", "import stulong.bundled as b; print(b.ROOT)"]
    assert subprocess.check_output(where, text=True, **options).startswith(str(site.resolve()))
    return options


@pytest.fixture(scope="module")
def report(installed):
    done = stulong("report", **installed)
    assert done.returncode == 0, done.stderr
    assert done.stderr.splitlines()[-1].startswith("[21/21]")
    return installed["cwd"] / "reports"


def test_comparison_has_every_published_figure(report):
    compared = pd.read_csv(report / "comparison.csv")
    assert list(compared) == ["id", "group", "measure", "published", "computed", "status"]
    assert compared["status"].value_counts().to_dict() == {"agrees": 590, "misprint": 12}
    assert set(compared["measure"]) == {"sup_a", "sup_b", "sup", "conf", "lift", "ri", "im", "du"}


def test_the_committed_reports_are_current(report):
    tables = sorted(path.relative_to(report) for path in report.rglob("*.csv"))
    assert {f"table{n}_{group}.csv" for n in (4, 5, 6, 7) for group in GROUPS} <= {path.name for path in tables}
    for path in [*tables, "README.md"]:
        assert (report / path).read_bytes() == (ROOT / "reports" / path).read_bytes(), f"{path}: run make notebooks"


def test_every_page_starts_with_its_source_and_shows_no_path(report):
    for page in report.glob("*.html"):
        text = prose(page)
        assert "Source: " in text[:800], page.name
        if page.stem.startswith(("index", "data", "worked", "rules", "groups", "exceptions")):
            assert "Source: the stand-in. Its rows are synthetic" in text[:800]
    for name, content in snapshot(report).items():
        assert os.fsencode(report.parent.parent) not in content, name


def test_in_a_browser_every_link_works_and_nothing_is_fetched(report, page):
    asked, linked = [], set()
    page.on("request", lambda request: asked.append(request.url))
    pages = sorted(report.glob("*.html"))
    for path in pages:
        page.goto(path.as_uri())
        assert page.locator("pre.code:visible").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        for link in map(urlsplit, page.eval_on_selector_all("a", "links => links.map(link => link.href)")):
            target = report / unquote(link.path)
            assert (link.scheme, target.is_file()) == ("file", True)
            assert not link.fragment or f'id="{link.fragment}"' in target.read_text(encoding="utf-8")
            linked |= {target} if path.name == "index.html" else set()
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri() for path in pages]
    assert {*pages, *report.rglob("*.csv")} <= linked


def test_every_page_suits_a_keyboard_a_screen_reader_a_phone_and_the_dark(report, page):
    for path in sorted(report.glob("*[!ABC].html")):  # a group's page is laid out as the total's is
        page.goto(path.as_uri())
        check_keyboard(page)
        for width, scheme, paper in ((1366, "light", "rgb(255, 255, 255)"), (390, "dark", "rgb(20, 20, 20)")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper
            check_layout(page)
            check_with_axe(page)


def test_print_keeps_a_rules_rows_together(report, page):
    page.goto((report / "groups_side_by_side.html").as_uri())
    page.emulate_media(media="print")
    bodies = page.locator("#table4_side_by_side tbody")
    kept = bodies.evaluate_all("all => all.map(body => [body.rows.length, getComputedStyle(body).breakInside])")
    assert kept == [[3, "avoid"]] * 13


def test_each_misprint_is_marked_in_its_table_under_a_caption_that_names_the_stand_in(report, page):
    marks = {}
    for name in ("groups_side_by_side", "exceptions_total", "rules_A", "rules_B", "rules_C", "rules_total"):
        page.goto((report / f"{name}.html").as_uri())
        marks[name] = page.locator("td:has(mark):has(a[href='audit.html#misprints'])").all_text_contents()
        captions = page.locator("section:has(table) .caption").all_inner_texts()
        assert len(captions) == page.locator("table").count()
        assert all("the stand-in (synthetic)" in caption for caption in captions)
    assert list(map(len, marks.values())) == [7, 5, 4, 0, 3, 0]
    assert "0.0020 printed 0.1186" in marks["groups_side_by_side"]
    assert "0.2658 printed 0.2358" in marks["exceptions_total"]


def test_the_index_leads_with_what_is_real(report):
    text = prose(report / "index.html")
    said = ["has no risk factor", "rule out 12", "0 are significant", "In NHEFS", "The paper's tables", "590 agree"]
    assert sorted(said, key=text.index) == said
    assert "Ex-Smoker" not in text
    assert "R43 has ABZ = 14 here and 20 in the audit" in prose(report / "exceptions_total.html")


def test_the_index_gives_the_figures_of_the_nhefs_page(report):
    index, own = prose(report / "index.html"), prose(report / "nhefs.html")
    rules, exceptions = re.search(r"([\d,]+) rules and ([\d,]+) exceptions are significant", index).groups()
    assert re.search(rf" {rules} of [\d,]+ positively dependent rules are significant", own)
    assert f" {exceptions} exceptions are significant" in own
    card = (
        BeautifulSoup((report / "index.html").read_bytes(), "html.parser").select_one(".card .sentence").get_text(" ")
    )
    assert "the link between Income and BMI depends on Sex" in index
    assert all(name in card for name in ("Income", "BMI", "Sex"))
    assert " ".join(card.split()) in own


def test_downloads_have_numbers_as_numbers(report):
    for path in report.rglob("*.csv"):
        assert not re.findall(r"(?:^|,)'[-\d.]*(?:,|$)", path.read_text(encoding="utf-8"), re.M), path.name
    assert pd.read_csv(report / "tables" / "misprints.csv")["published"].max() == 3.159
    assert pd.read_csv(report / "tables" / "table2_total.csv")["starts at"].max() == 500


def test_long_tables_sort_and_code_unfolds(report, page):
    page.goto((report / "groups_side_by_side.html").as_uri())
    page.locator("#table4_side_by_side").get_by_role("button", name="Sort by Lift").press("Space")
    shown = [text.split()[0] for text in page.locator("#table4_side_by_side td:nth-child(8)").all_inner_texts()]
    assert all(page.locator("#table4_side_by_side td:nth-child(2)").all_inner_texts())  # each row has its rule
    lifts = read_results(report / "tables" / "table4_side_by_side.csv")["lift"].sort_values()
    assert shown == ["–" if pd.isna(lift) else f"{lift:.3f}" for lift in lifts]
    page.get_by_label("Show code").check()
    assert page.locator("pre.code:visible").count() > 0


def test_notebooks_are_copied_out_without_replacing_edits(installed):
    assert stulong("notebooks", "mine", **installed).returncode == 0
    folder = installed["cwd"] / "mine"
    assert sorted(path.name for path in folder.iterdir()) == sorted(path.name for path in NOTEBOOKS.glob("*.ipynb"))
    (folder / "03_rules.ipynb").write_text("edited")
    assert "Kept your" in stulong("notebooks", "mine", **installed).stdout
    assert (folder / "03_rules.ipynb").read_text() == "edited"


def test_another_file_is_followed_and_kept_out_of_the_committed_folder(raw, tmp_path, monkeypatch):
    men = raw.iloc[::2]
    men.to_csv(tmp_path / "Entry.csv", index=False)
    men[["ICO"]].head(90).assign(MESUMR=1, ROKUMR=84, PRICUMR=5).to_csv(tmp_path / "Death.csv", index=False)
    (out := tmp_path / "out").mkdir()
    (out / reporting.PINNED).touch()
    monkeypatch.setattr(reporting, "ARTICLES", [name for name in reporting.ARTICLES if name[:2] < "06" or "10" in name])
    index = reporting.report(tmp_path / "Entry.csv", out)
    assert {path.name for path in out.iterdir()} == {"local", reporting.PINNED}
    for page in index.parent.glob("*.html"):
        assert "Source: another file." in prose(page)[:800]
        assert "stand-in" not in prose(page)
    assert "Counts that are not the paper's" in prose(index)
    assert "DiedIn10Years" in prose(index.with_name("follow_up.html"))
    computed = pd.read_csv(index.with_name("comparison.csv")).set_index(["id", "measure"])["computed"]
    assert computed["R4", "conf"].item() == pytest.approx(
        men["VZDELANI"][men["KONSKUP"] <= 2].eq(4).fillna(False).mean()
    )


def test_a_start_up_file_that_changes_folder_moves_nothing(tmp_path, monkeypatch, elsewhere):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reporting, "ARTICLES", ["01_data_preparation"])
    assert cli.main(["report", "--out", "out"]) == 0
    assert {"index.html", "table2_total.csv"} <= {path.name for path in (tmp_path / "out").rglob("*")}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_earlier_report_and_no_kernel(report, tmp_path, stop):
    out = shutil.copytree(report, tmp_path / "out")
    before = snapshot(out)
    with subprocess.Popen([*STULONG, "report", "--out", out], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("[ 1/") for line in process.stderr)
        kernels = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        said = process.stderr.read()
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert snapshot(out) == before
    assert not psutil.wait_procs(kernels, timeout=10)[1]


def test_a_failed_notebook_leaves_the_earlier_report(report, tmp_path, monkeypatch):
    out = shutil.copytree(report, tmp_path / "out")
    before = snapshot(out)
    monkeypatch.setattr(reporting, "ARTICLES", ["00_overview", "03_rules"])
    monkeypatch.setattr(reporting, "EVERY_GROUP", ["A", "D"])
    with pytest.raises(InputError, match="There is no group 'D'"):
        reporting.report(None, out)
    assert snapshot(out) == before
