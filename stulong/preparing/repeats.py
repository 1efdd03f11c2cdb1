"""People who have several rows."""

import re

import numpy as np
import pandas as pd

from stulong.limits import LEAST_PEOPLE
from stulong.preparing.identifiers import could_be_keys, is_named_as_key, is_row_names, names_people, words
from stulong.preparing.tally import distinct

LEAST_KEYS = 20  # with fewer values, a column's content cannot show that they are people
MOST_ROWS_EACH = 100
MOST_COMPARED = 40  # the first columns, which are tried as keys and as evidence beside those with a telling name
_TRAIT = re.compile(r"sex|gender|female|male|age|race|dob|(?:date|year) of birth|birth ?(?:date|year)")
_OCCASION = re.compile(r"(?:.* )?(?:visit|wave|period|session|occasion|event|time|timepoint|week|year)(?: name|no)?")
_NO_KEY = re.compile(r".*(?:date|time|(?:first|last|sur|given) ?name).*|(?:.* )?(?:age|year|month|week|day)s?")


def _is_trait(key: np.ndarray, codes: np.ndarray) -> bool:
    """Whether a column differs between keys and never within one, and is no mere recoding. Rows are sorted by key."""
    known = (key >= 0) & (codes >= 0)
    same, changes = np.diff(key[known]) == 0, np.diff(codes[known]) != 0
    within, between = changes[same], changes[~same]
    if min(len(within), len(between)) < LEAST_KEYS / 2 or within.mean() > between.mean() / 50:
        return False
    return between.sum() >= max(LEAST_PEOPLE, len(pd.unique(codes[known])))  # an age group changes only once a group


def _content_shows_people(key: np.ndarray, sizes: np.ndarray, others: dict[str, np.ndarray], is_named: bool) -> bool:
    """Weigh the signs that a column's values are people: each alone is common among other columns."""
    is_balanced = np.bincount(sizes)[2:].max() >= len(sizes) / 2
    is_panel = sizes.mean() >= 2 and any(
        len(pd.unique(key.astype(np.int64) * (len(key) + 1) + codes)) == len(key) > 2 * len(pd.unique(codes))
        for name, codes in others.items()
        if _OCCASION.fullmatch(words(name))
    )
    rows = np.argsort(key, kind="stable")[:20_000]
    traits = [name for name, codes in others.items() if _is_trait(key[rows], codes[rows])]
    is_personal = any(_TRAIT.fullmatch(words(trait)) for trait in traits)
    signs = [is_named, is_balanced, is_personal, is_panel, is_panel]
    return sum(signs) + min(len(traits), 2) >= 3


def person_column(table: pd.DataFrame) -> str | None:
    """The column that identifies people who have several rows, by its name or by its content, if there is one."""
    named = [name for name in table.columns if is_named_as_key(name) or names_people(name, pd.RangeIndex(100))]
    names = dict.fromkeys([*named[:MOST_COMPARED], *table.columns[:MOST_COMPARED]])
    columns = {name: distinct(table[name]) for name in names if not is_row_names(name)}
    ranks = {}
    for name, (key, values) in columns.items():
        sizes = np.bincount(key[key >= 0])
        values, sizes = values[np.flatnonzero(sizes)], sizes[sizes > 0]
        repeated = sizes[sizes > 1].sum() / len(table)
        if len(sizes) < LEAST_PEOPLE or repeated < 0.05 or _NO_KEY.fullmatch(words(name)) or not could_be_keys(values):
            continue
        is_complete = sizes.sum() == len(table)
        # Two people may share a name, and a few uneven groups are places in a household.
        is_name = "name" in words(name)
        if names_people(name, values, LEAST_KEYS if is_name else LEAST_PEOPLE) and (repeated > 0.5 or not is_name):
            if len(sizes) >= LEAST_KEYS or sizes.max() <= 3 * np.median(sizes):
                ranks[name] = (True, is_complete, len(sizes))
        elif len(sizes) >= LEAST_KEYS and sizes.mean() <= MOST_ROWS_EACH and (name in named or repeated > 0.5):
            others = {other: codes for other, (codes, _) in columns.items() if other != name}
            if is_complete and _content_shows_people(key, sizes, others, name in named):
                ranks[name] = (False, is_complete, len(sizes))
    return max(ranks, key=lambda name: ranks[name], default=None)
