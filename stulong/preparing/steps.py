"""What is done to one column."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from stulong.columns import categories
from stulong.preparing.binning import Bins
from stulong.preparing.tally import labels_of

SET_ASIDE = "set aside"


@lru_cache(maxsize=256)
def _dtype(names: tuple[str, ...], ordered: bool) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(names, dtype="str"), ordered)


def spread(
    places: np.ndarray, codes: np.ndarray, names: tuple[str, ...], ordered: bool = False, blank: int = -1
) -> pd.Categorical:
    """Each distinct value's place among the `names`, back on the rows."""
    places = np.append(places, blank).astype(np.min_scalar_type(-len(names) - 2))
    return pd.Categorical.from_codes(places.take(codes), dtype=_dtype(names, ordered), validate=False)


@dataclass(frozen=True)
class Step:
    """A decision and its reason. A plain step sets its column aside, or passes it through."""

    action: str
    reason: str

    def names(self, name: str) -> list[str]:
        """The attributes that come from the column."""
        return [] if self.action == SET_ASIDE else [name]

    def arrays(self, column: pd.Series) -> list[pd.api.extensions.ExtensionArray]:
        """Their values."""
        return [] if self.action == SET_ASIDE else [column.array.copy()]


@dataclass(frozen=True)
class Categories(Step):
    """Any intervals, and then `values`. If it is `closed`, any other value becomes `rest`, or missing."""

    values: tuple[str, ...] = ()
    ordered: bool = False
    closed: bool = False
    rest: str | None = None
    bins: Bins | None = None

    def arrays(self, column: pd.Series) -> list[pd.api.extensions.ExtensionArray]:
        codes, values = categories(column)
        places = np.full(len(values), -1) if self.bins is None else self.bins.places(column.name, values)
        unplaced = np.flatnonzero(places < 0)
        texts = labels_of(values if self.bins is None else values[unplaced])
        names = [*(self.bins.labels if self.bins else ()), *self.values, *([self.rest] if self.rest else ())]
        if not self.closed and not set(texts) <= set(names):
            names += [texts[place] for place in np.unique(codes[codes >= 0])]
        known = {name: place for place, name in enumerate(dict.fromkeys(names))}
        places[unplaced] = [known.get(text, known[self.rest] if self.rest else -1) for text in texts]
        return [spread(places, codes, tuple(known), self.ordered)]

    def apply(self, column: pd.Series) -> pd.Series:
        """The column as a categorical of text."""
        return pd.Series(self.arrays(column)[0], column.index, name=column.name)
