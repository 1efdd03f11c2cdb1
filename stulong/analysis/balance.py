"""The sample by exposure, with standardised differences: the first table of a trial or a cohort."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from stulong.analysis.variables import Variables
from stulong.core.measures import ratio
from stulong.models.effects import Levels
from stulong.models.fit import records_of
from stulong.models.numeric import Numeric
from stulong.thresholds import LEAST_PEOPLE

COLUMNS = ["exposure", "level", "column", "value", "n", "count", "mean", "sd", "standardised_difference"]


def _rows(variables: Variables, exposure: Levels, name: str) -> Iterator[dict[str, Any]]:
    """A measurement has one mean, and any other column a share for each value. An arm of under five has none."""
    _, codes, labels = variables.levels(name)
    is_measured = name in variables.measured and name not in variables.dates
    known = (exposure.codes >= 0) & (np.isfinite(variables.measured[name]) if is_measured else codes >= 0)
    arms, sample, size = exposure.codes[known], variables.items.sample.take(known), len(exposure.labels)
    shown = np.flatnonzero(sample.people(arms, size) >= LEAST_PEOPLE)
    records = records_of(sample, len(arms))
    n = np.bincount(arms, records, size)
    columns: dict[str | None, np.ndarray] = {None: variables.measured[name][known]} if is_measured else {}
    for value, numbers in (columns or {text: codes[known] == level for level, text in enumerate(labels)}).items():
        mean, sd = Numeric(numbers).describe(arms, size, sample).values()
        variance = sd**2 if is_measured else mean * (1 - mean)
        difference = ratio(mean - mean[0], np.sqrt((variance + variance[0]) / 2))
        own = {"sd": sd} if is_measured else {"count": np.bincount(arms, numbers * records, size)}
        for arm in shown:
            row = {"exposure": exposure.name, "level": exposure.labels[arm], "column": name, "value": value}
            row |= {"n": int(n[arm]), "mean": mean[arm]} | {key: each[arm] for key, each in own.items()}
            yield row | {"standardised_difference": difference[arm] if arm and 0 in shown else np.nan}


def balance(variables: Variables, exposures: list[Levels], names: list[str]) -> pd.DataFrame:
    """A row for each level of each exposure and each value of each column. For a value, `mean` is its share."""
    rows = [row for each in exposures for name in names if name != each.name for row in _rows(variables, each, name)]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"value": "str", "count": float, "sd": float})
