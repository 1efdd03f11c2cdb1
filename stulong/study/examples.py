"""Small public tables for the teaching notebooks. data/README.md credits them."""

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
