"""Self-contained pages. A template extends base.html, which takes `title` and has the blocks style, nav and main."""

from pathlib import Path
from typing import Any

import jinja2
from bs4 import BeautifulSoup

from stulong.show.glossary import link_terms

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=jinja2.select_autoescape(),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render_page(template: str | jinja2.Template, **values: Any) -> str:
    """A whole page. It ends with a glossary of the terms that it uses, and each links there where it first appears."""
    page = BeautifulSoup(TEMPLATES.get_template(template).render(values), "html.parser")
    assert page.main
    if terms := link_terms(page):
        page.main.append(BeautifulSoup(TEMPLATES.get_template("glossary.html").render(terms=terms), "html.parser"))
    for table in page.main.find_all("table"):  # the keyboard can scroll a table that is wider than the screen
        table.wrap(page.new_tag("div", attrs={"class": "scroll", "tabindex": "0"}))
    for figure in page.main.find_all("figure"):
        figure["tabindex"] = "0"
    return str(page)
