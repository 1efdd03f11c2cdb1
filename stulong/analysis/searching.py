"""Findings whose conditions hold some words, however those are typed."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import pandas as pd

from stulong.mining.named import names_in, parts_in

_TYPED = str.maketrans(dict.fromkeys("‐‑‒–—−", "-") | dict.fromkeys('“”"()⇒⇏∧', " ") | {"≥": ">=", "≤": "<=", "’": "'"})


def folded(text: str) -> str:
    """A text without case, accents, typographic signs, or spaces around an equals sign.

    >>> folded("Région = “55–64”").strip()
    'region=55-64'
    """
    letters = unicodedata.normalize("NFKD", text.translate(_TYPED).casefold())
    return re.sub(r"\s*=\s*", "=", re.sub("[\u0300-\u036f]", "", letters))


def _holds(spellings: list[str], word: str) -> bool:
    """A word may stand anywhere in a name. In a value it must start a word, or "male" would find "female"."""
    at_start = re.compile(rf"(?!(?<=[a-z])[a-z]){re.escape(word)}")
    return any(0 <= text.find(word) < text.find("=") or at_start.search(text) for text in spellings)


def _spellings(item: str, labels: Mapping[str, str]) -> list[str]:
    """A condition under its column's name, and under its label."""
    names = [item[:end] for end, letter in enumerate(item) if letter in "=:" and item[:end] in labels]
    return [folded(item), *(folded(labels[name] + item.removeprefix(name)) for name in names)]


def matching(findings: pd.DataFrame, words: str, labels: Mapping[str, str]) -> pd.DataFrame:
    """The findings in which each word is in some condition."""
    if not (wanted := folded(words).split()):
        return findings
    parts = [pd.factorize(findings[name]) for name in parts_in(findings)]
    spellings = {item: _spellings(item, labels) for item in names_in(*(sides for _, sides in parts))}
    kept = np.ones(len(findings), bool)
    for word in wanted:
        items = {item for item, texts in spellings.items() if _holds(texts, word)}
        found = [np.array([not items.isdisjoint(side) for side in sides], bool)[codes] for codes, sides in parts]
        kept &= np.any(found, axis=0)
    return findings[kept]
