"""The one glossary. Its text is in templates/glossary.toml."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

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
