"""What one column's own values show: whether they name people, label things or measure something."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

from stulong.core.items import MOST_CODES
from stulong.preparing.hints import MAYBE, NONE, SURE, Hints, Strength, hints_of, words
from stulong.preparing.tally import Tally, labels_of
from stulong.thresholds import CONTACTS, KNOWN_NAMES, LEAST_NAMES, LEAST_PEOPLE, PEAKED

_CONTACT = re.compile(
    r"[^@\s]+@[^@\s]+\.\w+|\+\d[\d ()./-]{7,}\d|\(?\d{3}\)?[ .-]\d{2,3}[ .-]\d{4}|0\d{2,4}[ /-]?\d{3,4} ?\d{4}"
)
_PLACE = re.compile(r"\b(?:san|santa|sao|saint|st|fort|port|lake|county|hospital|school|college|street|road)\b")
_DIALLED = re.compile(r"[\d ()+./-]{7,}")
_CAPITALISED = r"[^\W\d_a-z](?:[^\W\d_]|['’.-])*"
_FULL_NAME = re.compile(rf"{_CAPITALISED}(?:,? (?:(?:van|von|der?|da|di|la|al|bin) )*{_CAPITALISED}){{1,3}}")
_TITLED = re.compile(rf"(?:.*, )?(?:Mr|Mrs|Ms|Miss|Dr|Prof)\.? .+|(?:[A-Z]\. ?)+[A-Z][a-z]+|{_CAPITALISED},? [A-Z]\.")


def are_whole(values: pd.Index) -> bool:
    """Whether distinct values are all whole numbers."""
    if not pd.api.types.is_any_real_numeric_dtype(values):
        return False
    numbers = values.to_numpy(float)
    return bool((numbers == np.round(numbers)).all())


def could_be_keys(values: pd.Index) -> bool:
    """Whether distinct values are texts or whole numbers."""
    return values.inferred_type == "string" or are_whole(values)


def is_scale(tally: Tally) -> bool:
    """Whether numbers are spread as a measurement's are: thinning out at an end, or evenly over, say, 20 to 80."""
    if not tally.is_numeric or len(tally.values) < 3:
        return False
    shares = np.cumsum(tally.records) / tally.records.sum()
    low, lower, upper, high = tally.values.to_numpy(float)[np.searchsorted(shares, [0.01, 0.25, 0.75, 0.99])]
    is_smooth = np.mean(np.diff(tally.records) ** 2) < 4 * tally.records.mean()  # twice what chance alone gives
    return bool(upper - lower < PEAKED * (high - low) or (is_smooth and 5 <= low < high <= 100))


@cache
def _given_names() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("given_names.txt").read_text("utf-8").split())


def _has_given_name(text: str) -> bool:
    parts = words(unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()).split()
    is_worded = len(parts) <= 4 and "".join(parts).isalpha() and not _PLACE.search(" ".join(parts))
    return is_worded and not _given_names().isdisjoint(parts)


def people_named(hints: Hints, values: pd.Index) -> Strength:
    """Whether distinct values are people's names or contacts: surely, or maybe, if they only have the form."""
    if values.inferred_type != "string" and not (hints["phone"] and are_whole(values)):
        return NONE
    some = [text.strip() for text in labels_of(values[:: 1 + len(values) // 200])]

    def share(pattern: re.Pattern[str]) -> float:
        return float(np.mean([bool(pattern.fullmatch(text)) for text in some] or 0))

    if share(_CONTACT) > CONTACTS or (hints["phone"] and len(some) > 2 and share(_DIALLED) > 0.8):
        return SURE
    if len(some) < 3:
        return NONE
    if share(_TITLED) > 0.5 or (known := np.array(list(map(_has_given_name, some)))).sum() >= max(
        3, KNOWN_NAMES * len(some)
    ):
        return SURE
    if len(some) < LEAST_PEOPLE or share(_FULL_NAME) < 0.9:
        return NONE
    if hints["person"] or (hints["name"] and known.mean() > KNOWN_NAMES / 2):
        return SURE
    return MAYBE if len(some) >= LEAST_NAMES else NONE


def names_people(name: object, values: pd.Index) -> bool:
    """Whether a column surely tells people apart, by its name or by its distinct values."""
    hints = hints_of(str(name))
    is_id = hints["person"] and hints["group"] == SURE and len(values) > MOST_CODES
    is_named = (is_id or SURE in (hints["person"], hints["name"])) and len(values) > 2 and could_be_keys(values)
    return is_named or people_named(hints, values) == SURE


def is_identifier(tally: Tally) -> bool:
    """Whether a column labels people or things, and measures nothing."""
    hints, values = hints_of(tally.name), tally.values
    if hints["row"] == SURE or names_people(tally.name, values):
        return True
    is_unique = len(values) > 4 and tally.people.max() == 1
    if not could_be_keys(values) or not (is_unique or len(values) > MOST_CODES):
        return False
    if hints["person"] and tally.is_text:
        return hints["person"] == SURE or not are_school_subjects(tally)
    if tally.is_text or (tally.declared and not hints["person"]):
        return False
    if SURE in (hints["person"], hints["group"]) and len(values) > MOST_CODES:
        return True
    if hints["person"] or (
        len(values) > MOST_CODES and (hints["group"] or hints["code"] or (hints["row"] and is_unique))
    ):
        return not is_scale(tally)
    if not is_unique or len(values) <= MOST_CODES or hints["measure"] or hints["occasion"] or hints["weight"]:
        return False
    low, high = float(values.min()), float(values.max())
    if low >= 1e7 and len(str(int(low))) == len(str(int(high))):
        return True
    if len(values) > 100:
        return high - low < 2 * len(values)
    return high - low < len(values) and bool((np.diff(tally.codes[tally.codes >= 0]) >= 0).all())


def are_school_subjects(tally: Tally) -> bool:
    """Whether a column called subject holds words, such as History and Art."""
    is_worded = tally.is_text and not tally.values.str.contains(r"\d|^.{1,3}$").all()
    return is_worded and words(tally.name) == "subject"
