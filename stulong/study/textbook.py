"""The textbook tables of the teaching notebooks. data/README.md credits them."""

import pandas as pd

from stulong.bundled import DATA


def load_titanic() -> pd.DataFrame:
    """The 2,201 people on the Titanic, counted in `Freq` by class, sex, age and survival."""
    return pd.read_csv(DATA / "titanic.csv")


def load_berkeley() -> pd.DataFrame:
    """The 4,526 applicants to Berkeley's six largest departments in 1973, counted in `Freq`."""
    return pd.read_csv(DATA / "berkeley.csv")


def load_nhanes() -> pd.DataFrame:
    """High cholesterol in NHANES 2009–2010: 8,591 people, with the survey's weight, stratum and sampling unit."""
    return pd.read_csv(DATA / "nhanes.csv")


def load_chat_survey() -> pd.DataFrame:
    """Who chats online, of 250 people. `Age` is the first year of the person's four-year interval."""
    counts = pd.read_csv(DATA / "chat_by_age.csv").melt("age_from", var_name="Chat")
    people = counts.loc[counts.index.repeat(counts["value"])].rename(columns={"age_from": "Age"})
    return people[["Age", "Chat"]].reset_index(drop=True)
