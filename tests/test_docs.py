"""The manual's examples run, and its links lead somewhere."""

import re

import pandas as pd
import pytest

import stulong
from stulong.bundled import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_and_name_no_empty_table(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"stulong": stulong}
    for example in examples(page):
        exec(example, names)
    sizes = {name: len(value) for name, value in names.items() if isinstance(value, pd.DataFrame)}
    assert 0 not in sizes.values(), sizes


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^):]+)\)", page.read_text("utf-8"))]
    assert len(links) > 20
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), f"{page.name}: {link}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], f"{page.name}: {link}"
