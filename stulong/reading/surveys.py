"""The rows of survey tools' exports that are no responses, or only parts of one."""

import re

import pandas as pd

from stulong.core.items import label
from stulong.reading.decisions import FILE, Decisions, counted

# Qualtrics' response types that no respondent gave, as words and as codes.
_TRIAL = re.compile(r".*(?:Survey Preview|Survey Test|Spam).*|1|2|8|9|12|17|40")
_ARM = r"_arm_\d+$|\(Arm \d+.*"


def _named(table: pd.DataFrame, pattern: str) -> str | None:
    """The first column whose name, in lower case and without separators, fits a pattern."""
    return next((name for name in table.columns if re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower()))), None)


def without_previews(table: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """A Qualtrics export without its previews, tests and spam, unless it holds nothing else."""
    status, channel = _named(table, "status|responsetype"), _named(table, "distributionchannel")
    if status is None or _named(table, "responseid") is None:
        return table
    types = table[status].astype(object).map(label)
    if not (channel and _named(table, "recordeddate")):  # any table can have a status of 1
        types = types.mask(types.str.isdigit(), "")
    trials = types.isin([kind for kind in types.unique() if _TRIAL.fullmatch(kind)])
    if trials.all():
        decisions.add(FILE, "previews kept", "every response is a preview, a test or spam")
    elif trials.any():
        decisions.add(FILE, "left out", f"{counted(trials.sum(), 'row')} that {status} marks as preview, test or spam")
        return table[~trials].reset_index(drop=True)
    return table


def with_records_joined(table: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """A REDCap export in which what was asked once stands on every row of its record, or of its event.

    REDCap gives a row to each event and to each repeat of a form, and leaves the other forms' fields blank in it.
    """
    events, repeats = _named(table, "(?:redcap)?eventname"), _named(table, "(?:redcap)?repeatinstance")
    own = [name for name in (events, _named(table, "(?:redcap)?repeatinstrument"), repeats) if name]
    if not (repeats or (events and _named(table, "redcapeventname|recordid"))):
        return table
    whole = (name for name in table.columns if name not in own and not table[name].hasnans)
    key = next((name for name in whole if not table[name].is_unique and not table.duplicated([name, *own]).any()), None)
    if key is None:
        return table
    table = table.reset_index(drop=True)
    record, event = table[key], table[events].astype("str").fillna("") if events else pd.Series("", table.index)
    is_repeat = table[repeats].notna() if repeats else pd.Series(False, table.index)
    filled = table.drop(columns=[key, *own]).notna()
    # A field that each row of a record repeats, such as the site, says nothing of what a row is for.
    everywhere = table[filled.columns[filled.all()]].groupby(record, observed=True).nunique().max()
    filled = filled.loc[:, filled.any()].drop(columns=everywhere.index[everywhere == 1])
    unrepeated = filled.columns[~filled[is_repeat].any()]
    occasion = event.str.replace(_ARM, "", regex=True)
    once = [name for name in unrepeated if occasion[filled[name]].nunique() == 1]
    joined = table.copy()
    for names, keys in ((unrepeated, [record, event]), (once, [record])):
        if len(names):
            joined[names] = joined[names].fillna(table[names].groupby(keys, observed=True).transform("first"))
    if joined.count().equals(table.count()):
        return table

    has_repeats = is_repeat.groupby([record, event], observed=True).transform("any")
    holds_more = filled.drop(columns=unrepeated).any(axis=1) | (filled.drop(columns=once).any(axis=1) & ~has_repeats)
    needed = is_repeat | holds_more
    needed |= ~needed.groupby(record, observed=True).transform("any") & ~record.duplicated()
    detail = f"fields that were asked once stand on each row of their {key}, or of their event"
    decisions.add(FILE, "records joined", f"{detail}; {counted((~needed).sum(), 'row')} with nothing else went")
    return joined[needed].reset_index(drop=True)
