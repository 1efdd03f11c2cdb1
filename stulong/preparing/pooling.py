"""Rare values, which are merged, or made missing if even together they are too few people."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from stulong.design import Sample
from stulong.preparing.tally import Tally, labels_of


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
    if tally.people_with(rare) < sample.floor:
        return Pooled(values, None, f"; values of {sample.too_few} in all became missing")
    rest = pool_name(names)
    return Pooled(values, rest, f"; {rare.sum():,} rare values became {rest!r}")
