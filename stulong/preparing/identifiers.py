"""Columns that say who a row is about."""

import re

import numpy as np
import pandas as pd

from stulong.columns import MOST_CODES
from stulong.preparing.tally import Tally, labels_of

_WHO = (
    r"(?:person|patient|pat|pt|subject|subj|participant|respondent|resp|individual|indiv|student|pupil|child|kid|"
    r"employee|customer|client|member|user)"
)
# These match a name as `words` gives it. The first names a person whatever the column holds.
_PERSONAL = re.compile(
    rf"(?:{_WHO}|record|response|rand|usubj|unique) ?(?:id|identifier)|id {_WHO}|"
    rf"(?:{_WHO}|first|last|full|given|family|sur|fore|nick|your|recipient (?:first|last)) ?name|"
    r"seqn|mrn|ssn|nhs (?:no|number)|eid|e ?mail address|(?:tele)?phone (?:no|number)|ip address"
)
_OFTEN_PERSONAL = re.compile(
    rf"(?:{_WHO}|record|id) ?(?:no|nr|num|number|code|key)?|(?:p|s|u|case|study) ?id|names?|e ?mail"
)
_KEY = re.compile(
    r"(?:.* )?(?:id|uid|uuid|guid|ico|zip|zipcode|postcode|(?:zip|post|postal) code)(?: \d+)?|id .*|"
    r"(?:row |primary )?(?:key|index)|(?:hh|fam|house|school|hosp)id|"
    r"(?:invoice|receipt|transaction|order|account|serial) ?(?:no|nr|num|number)|invoice"
)
_PLACE = re.compile(  # as whole numbers, these are codes, and a range of them means nothing
    r"(?:comm|commune|community|village|district|county|state|birthplace|tract|hospital|clinic|site|cent(?:er|re))"
    r"(?: (?:no|nr|num|number|code))?"
)
_CAPITAL_KEY = re.compile(r"[A-Z]+(?<!AC|BR|AL)(?<![AOPUV])ID")  # FAMID, and not ACID, LIPID or COVID
_MEASURE = re.compile(r"(?:.* )?(?:age|year|month|week|day|time|height|weight|score)s?(?: .*)?")
_PHONE = re.compile(r"(?:.* )?(?:phone|telephone|tel|mobile|cell|fax)(?: .*)?")
_ROW_NAMES = re.compile(r"row ?names?|unnamed 0")
_CONTACT = re.compile(
    r"[^@\s]+@[^@\s]+\.\w+|\+\d[\d ()./-]{7,}\d|\(?\d{3}\)?[ .-]\d{2,3}[ .-]\d{4}|0\d{2,4}[ /-]?\d{3,4} ?\d{4}"
)
_DIALLED = re.compile(r"[\d ()+./-]{7,}")
_FULL_NAME = re.compile(r"[^\W\d_a-z][^\s\d]*(?: [^\W\d_a-z][^\s\d]*){1,3}")


def words(name: object) -> str:
    """A name in lower case, with a space between its words.

    >>> words("PatientID"), words("_final.Weight2")
    ('patient id', 'final weight2')
    """
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))).lower()


def is_row_names(name: object) -> bool:
    return bool(_ROW_NAMES.fullmatch(words(name)))


def is_named_as_key(name: object) -> bool:
    """Whether a name is that of an identifier, of people or of anything else."""
    return bool(_CAPITAL_KEY.fullmatch(str(name)) or _KEY.fullmatch(words(name)))


def are_whole(values: pd.Index) -> bool:
    """Whether distinct values are all whole numbers."""
    if not pd.api.types.is_any_real_numeric_dtype(values):
        return False
    numbers = values.to_numpy(float)
    return bool((numbers == np.round(numbers)).all())


def could_be_keys(values: pd.Index) -> bool:
    """Whether distinct values are texts or whole numbers."""
    return values.inferred_type == "string" or are_whole(values)


def _share_like(pattern: re.Pattern[str], values: pd.Index) -> float:
    """The share of distinct values that match a pattern."""
    some = labels_of(values[:: 1 + len(values) // 200])
    return sum(bool(pattern.fullmatch(text.strip())) for text in some) / max(len(some), 1)


def names_people(name: object, values: pd.Index, least: int = MOST_CODES + 1) -> bool:
    """Whether a column's name or distinct values show that it tells people apart.

    A name such as "id" or "patient" shows it only with `least` values or more.
    """
    is_text = values.inferred_type == "string"
    if is_text and _share_like(_CONTACT, values) > 0.25:
        return True
    if len(values) < 3 or not could_be_keys(values):
        return False
    text = words(name)
    if _PERSONAL.fullmatch(text) or (_PHONE.fullmatch(text) and _share_like(_DIALLED, values) > 0.8):
        return True
    if not _OFTEN_PERSONAL.fullmatch(text):
        return False
    if text == "subject" and is_text and not values.str.contains(r"\d|^.{1,3}$").all():  # History, Art
        return False
    return len(values) >= least or (is_text and _share_like(_FULL_NAME, values) > 0.8 and len(values) > 4)


def is_identifier(tally: Tally) -> bool:
    """Whether a column labels people or things, and measures nothing."""
    values = tally.values
    is_unique = len(values) > 4 and tally.people.max() == 1
    if is_row_names(tally.name) or names_people(tally.name, values, 5 if is_unique else MOST_CODES + 1):
        return True
    if len(values) <= MOST_CODES or tally.declared or not are_whole(values):
        return False
    if is_named_as_key(tally.name) or _PLACE.fullmatch(words(tally.name)):
        return True
    if not is_unique or _MEASURE.fullmatch(words(tally.name)):
        return False
    low, high = float(values.min()), float(values.max())
    if low >= 1e7 and len(str(int(low))) == len(str(int(high))):
        return True
    if len(values) > 100:
        return high - low < 2 * len(values)
    return high - low < len(values) and bool((np.diff(tally.codes[tally.codes >= 0]) >= 0).all())
