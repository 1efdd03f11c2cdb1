"""The level that a column's others are set against, and values as people type them."""

import re
from collections.abc import Sequence

import numpy as np

from stulong.core.items import label
from stulong.thresholds import COMMON_SHARE

# In the order of preference. A number in front, as in "0_placebo", is passed over.
_ABSENCES = [
    r"placebo|control|ctrl|ctl|sham|vehicle|obs|observation|untreated|unexposed|"
    r"(?:usual|standard)(?: of)?(?: care)?|soc",
    r"0|no|n|false|none|never|absent|negative|alive|living|lived|survived|censored|reference|baseline|rejected",
    r"(?:placebo|control|no|not|non|never) .*|non\w+|.* (?:placebo|control)",
]


def _absence(text: str) -> int:
    """How surely a level stands for no exposure or no event: the lower, the surer."""
    plain = " ".join(re.sub(r"^\d+[_.:)]\s*(?=[^\W\d])|[_-](?=\D)", " ", text).lower().split())
    if re.fullmatch(r"no (?:answer|opinion|response)|not (?:sure|known|applicable|stated|asked|answered)", plain):
        return len(_ABSENCES)
    return next((rank for rank, pattern in enumerate(_ABSENCES) if re.fullmatch(pattern, plain)), len(_ABSENCES))


def is_absence(text: str) -> bool:
    """
    >>> [is_absence(text) for text in ("0_placebo", "No", "non-smoker", "Drug", "10")]
    [True, True, True, False, False]
    """
    return _absence(text) < len(_ABSENCES)


def default_reference(labels: Sequence[str], sizes: np.ndarray, is_ordered: bool) -> int:
    """Of the levels with any size: 0, no, placebo or control; else the lowest of a scale; else the first common one."""
    present = np.flatnonzero(sizes).tolist() or [0]
    absent = min(present, key=lambda place: _absence(labels[place]))
    if is_absence(labels[absent]):
        return absent
    return next((place for place in present if is_ordered or sizes[place] >= COMMON_SHARE * sizes.sum()), present[0])


def matching_level(value: object, labels: Sequence[str]) -> int | None:
    """The place of a typed value, whatever its letter case, its dashes and the way that its number is written.

    >>> matching_level("drug ", ["Placebo", "Drug"]), matching_level("1.0", ["0", "1"]), matching_level("5-9", ["5–9"])
    (1, 1, 0)
    """

    def plain(text: str) -> str:
        return re.sub(r"(?<=\d)\.0+$", "", text.strip().casefold().replace("–", "-"))

    if (text := label(value)) in labels:
        return list(labels).index(text)
    return next((place for place, own in enumerate(labels) if plain(own) == plain(text)), None)


def may_mean_no_event(name: str) -> bool:
    """Whether a column's name says that its 1 may stand for no event, as with CNSR or alive."""
    return bool(re.search(r"cens|cnsr|alive|surviv(ed|or)", name, re.IGNORECASE))
