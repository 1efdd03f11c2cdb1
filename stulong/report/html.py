"""Self-contained pages. A template extends base.html, which takes `title` and has the blocks style, nav and main."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from bs4 import BeautifulSoup, Tag

PROSE = ["p", "li", "thead", "figcaption"]
NOT_OURS = ["a", "b", "code", "svg", "summary"]  # users' names and values stand in <b>


@dataclass(frozen=True)
class Term:
    name: str
    written: str
    meaning: str

    def search(self, text: str) -> re.Match[str] | None:
        return re.search(rf"(?<![\w.'’-])(?:{self.written})(?![\w-]|\.\w)", text)


_TEXT = (Path(__file__).with_name("templates") / "glossary.toml").read_text(encoding="utf-8")
GLOSSARY = {key: Term(**entry) for key, entry in tomllib.loads(_TEXT).items()}


def _link_first(page: BeautifulSoup, key: str) -> bool:
    """Make a term's first appearance a link to its meaning. Returns whether it appears."""
    for text in page.find_all(string=True):
        if (found := GLOSSARY[key].search(text)) and text.find_parent(PROSE) and not text.find_parent(NOT_OURS):
            link = Tag(name="a", attrs={"class": "term", "href": f"#term-{key}", "title": GLOSSARY[key].meaning})
            link.string = found[0]
            text.replace_with(text[: found.start()], link, text[found.end() :])
            return True
    return False


def link_terms(page: BeautifulSoup) -> dict[str, Term]:
    """Link each term where it first appears. Returns those terms, and any that their meanings rely on."""
    needed = [key for key in GLOSSARY if _link_first(page, key)]
    for key in needed:  # the list grows as it is read
        needed += [
            other for other, term in GLOSSARY.items() if other not in needed and term.search(GLOSSARY[key].meaning)
        ]
    return {key: term for key, term in GLOSSARY.items() if key in needed}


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
