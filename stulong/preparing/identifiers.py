"""Columns that say who a row is about."""

import re

import numpy as np
import pandas as pd

from stulong.columns import MOST_CODES

_WHO = (
    r"(?:person|patient|pat|pt|subject|subj|participant|respondent|resp|individual|indiv|student|pupil|child|employee|"
    r"customer|client|member|user)"
)
# The words of a name, as `words` gives them. These name a person whatever the column holds.
_PERSONAL = re.compile(
    rf"(?:{_WHO}|record|response|rand|usubj|unique) ?(?:id|no|nr|num|number|code|key|identifier)|id {_WHO}|"
    rf"(?:{_WHO}|first|last|full|given|family|sur|fore|nick|your|recipient (?:first|last)) ?name|"
    r"seqn|mrn|ssn|nhs (?:no|number)|eid|e ?mail address|(?:tele)?phone (?:no|number)|ip address"
)
# These do if the column has many values.
_OFTEN_PERSONAL = re.compile(rf"{_WHO}|(?:p|s|u|case|study)? ?id|id ?(?:no|nr|num|number|code)|names?|e ?mail")
_KEY = re.compile(
    r"(?:.* )?(?:id|uid|uuid|guid|ico|zip|zipcode|postcode|(?:zip|post|postal) code|phone|telephone)(?: \d+)?|id .*|"
    r"(?:row |primary )?(?:key|index)|(?:hh|fam|house|school|hosp)id|"
    r"(?:invoice|receipt|transaction|order|account|serial) ?(?:no|nr|num|number)|invoice"
)
_ROW_NAMES = re.compile(r"row ?names?|unnamed 0")
_CONTACT = r"[^@\s]+@[^@\s]+\.\w+|\+\d[\d ()./-]{7,}\d|\(?\d{3}\)?[ .-]\d{2,3}[ .-]\d{4}|0\d{2,4}[ /-]\d{3,4} ?\d{3,4}"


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
    is_capital_id = bool(re.fullmatch(r"[A-Z]+ID", str(name))) and not re.search(
        r"(AC|A|O|V|L|P|M|BR|B|U)ID$", str(name)
    )
    return is_capital_id or bool(_KEY.fullmatch(words(name)))


def are_whole(values: pd.Index) -> bool:
    """Whether distinct values are all whole numbers."""
    if not pd.api.types.is_any_real_numeric_dtype(values):
        return False
    numbers = values.to_numpy(float)
    return bool((numbers == np.round(numbers)).all())


def could_be_keys(values: pd.Index) -> bool:
    """Whether distinct values are texts or whole numbers."""
    return values.inferred_type == "string" or are_whole(values)


def _are_contacts(values: pd.Index) -> bool:
    """Whether a good part of the distinct values are e-mail addresses or phone numbers."""
    if values.inferred_type != "string":
        return False
    some = values[:: 1 + len(values) // 200].tolist()
    return sum(bool(re.fullmatch(_CONTACT, text.strip())) for text in some) > len(some) / 4


def names_people(name: object, values: pd.Index, least: int = MOST_CODES + 1) -> bool:
    """Whether a column's name or distinct values show that it tells people apart.

    A name such as "id" or "patient" shows it only with `least` values or more.
    """
    if len(values) < 3 or not could_be_keys(values):
        return _are_contacts(values)
    text = words(name)
    if _PERSONAL.fullmatch(text) or _are_contacts(values):
        return True
    if len(values) < least or not _OFTEN_PERSONAL.fullmatch(text):
        return False
    return text != "subject" or are_whole(values) or bool(values.str.contains(r"\d|^.{1,3}$").all())  # not "History"


def is_identifier(name: object, values: pd.Index, records: float) -> bool:
    """Whether a column of distinct `values` in so many `records` labels people or things, and measures nothing."""
    if is_row_names(name) or names_people(name, values):
        return True
    if len(values) <= MOST_CODES or not are_whole(values):
        return False
    low, high = float(values.min()), float(values.max())
    in_sequence = high - low < (2 * len(values) if len(values) > 100 else len(values))
    is_long = low >= 1e7 and len(str(int(low))) == len(str(int(high)))
    return is_named_as_key(name) or (len(values) == records and (in_sequence or is_long))
