"""What is done to one column, and to its rare values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pandas as pd

from stulong.columns import categories
from stulong.design import Sample
from stulong.preparing.binning import Bins
from stulong.preparing.tally import Tally, labels_of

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
    joined: Mapping[str, str] = field(default_factory=dict)  # the name that a value shares with its neighbours

    def arrays(self, column: pd.Series) -> list[pd.api.extensions.ExtensionArray]:
        codes, values = categories(column)
        places = np.full(len(values), -1) if self.bins is None else self.bins.places(column.name, values)
        unplaced = np.flatnonzero(places < 0)
        texts = [self.joined.get(text, text) for text in labels_of(values[unplaced])]
        names = [*(self.bins.labels if self.bins else ()), *self.values, *([self.rest] if self.rest else ())]
        if not self.closed and not set(texts) <= set(names):
            names += [texts[place] for place in np.unique(codes[codes >= 0])]
        known = {name: place for place, name in enumerate(dict.fromkeys(names))}
        places[unplaced] = [known.get(text, known[self.rest] if self.rest else -1) for text in texts]
        return [spread(places, codes, tuple(known), self.ordered)]

    def apply(self, column: pd.Series) -> pd.Series:
        """The column as a categorical of text."""
        return pd.Series(self.arrays(column)[0], column.index, name=column.name)


@dataclass(frozen=True)
class Rarity:
    """When a value is rare. Those to `keep`, in lower case, need no share, only enough people."""

    min_share: float = 0
    keep: Collection[str] = frozenset()

    def wanted(self, names: list[str]) -> np.ndarray:
        return np.array([name.strip().casefold() in self.keep for name in names], bool)

    def common(self, sample: Sample, totals: np.ndarray, people: np.ndarray, wanted: np.ndarray | bool) -> np.ndarray:
        has_share = (totals / sample.total >= self.min_share) & (people >= (2 if self.min_share else 1))
        return (has_share | wanted) & (people >= sample.floor)


@dataclass(frozen=True)
class Pooled:
    """The values that stay, the name of the others together if they have one, and what the decision says of those."""

    values: tuple[str, ...]
    rest: str | None = None
    remark: str = ""


def pool_name(answers: Collection[str]) -> str:
    """What rare values are called together. It is never a real answer.

    >>> pool_name(["Cat", "Dog"]), pool_name(["Cat", "other"])
    ('Other', 'Rare values')
    """
    name, taken = "Other", {answer.strip().casefold() for answer in answers}
    while name.casefold() in taken:
        name = "Rare values" if name == "Other" else f"{name} (merged)"
    return name


def pool(tally: Tally, among: np.ndarray, rarity: Rarity, scale: Collection[str]) -> Pooled:
    """Merge the rare values `among` a column's. A value on its `scale` needs no share."""
    names = tally.labels if among.all() else labels_of(tally.values[among])
    people, sample = tally.people[among], tally.sample
    wanted = rarity.wanted(names) | np.array([name in scale for name in names], bool)
    stays = rarity.common(sample, tally.totals[among], people, wanted)
    if (~stays).sum() < 2 or not stays.any():  # merging would only rename a value, or hide them all
        stays = people >= sample.floor
    values = tuple(dict.fromkeys(name for name, chosen in zip(names, stays, strict=True) if chosen))
    if stays.all():
        return Pooled(values)
    rare = among.copy()
    rare[among] = ~stays
    if tally.people_in(np.where(rare, 0, -1), 1)[0] < sample.floor:
        return Pooled(values, None, f"answers that {sample.too_few} gave count as missing")
    rest = pool_name(names)
    return Pooled(values, rest, f"rare values became {rest!r}")
