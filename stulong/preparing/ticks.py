"""Questions that allow several answers: a column for each tick-box, or a list of options in each cell."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stulong.columns import categories, is_non_answer
from stulong.preparing.hints import words
from stulong.preparing.order import arranged
from stulong.preparing.questionnaire import NO_TICKS, TICKS
from stulong.preparing.steps import SET_ASIDE, Rarity, Step, pool_name, spread
from stulong.preparing.tally import Tally, labels_of

MOST_EXAMINED = 3000  # the commonest cells, which show whether a column holds lists
LEAST_LISTS = 0.05  # the share of its cells that must have two options or more


def options_in(cell: str, separator: str | None) -> list[str]:
    """A cell's options. A separator inside brackets is part of an option, and a refusal has none.

    >>> options_in("Cat, Bird (parrot, finch)", ",")
    ['Cat', 'Bird (parrot, finch)']
    """
    if separator is None:
        return [cell]
    parts = re.split(rf"{re.escape(separator)}(?![^()]{{0,200}}\))", cell) if "(" in cell else cell.split(separator)
    options = list(dict.fromkeys(filter(None, map(str.strip, parts))))
    return [] if len(options) == 1 and is_non_answer(options[0]) else options


@dataclass(frozen=True)
class Option:
    """An attribute that is "yes" where a cell has any of the `answers`."""

    name: str
    answers: frozenset[str]

    def ticked(self, cells: Sequence[Sequence[str]]) -> np.ndarray:
        """1 or 0 for each cell, and -1 for one with no options."""
        return np.array([not self.answers.isdisjoint(cell) if cell else -1 for cell in cells], int)


@dataclass(frozen=True)
class Ticks(Step):
    """A yes or no for each option. With no `separator` the column is one tick-box, and a blank is a no."""

    options: tuple[Option, ...] = ()
    separator: str | None = None

    def names(self, name: str) -> list[str]:
        return [option.name for option in self.options]

    def arrays(self, column: pd.Series) -> list[pd.api.extensions.ExtensionArray]:
        codes, values = categories(column)
        cells = [options_in(text, self.separator) for text in labels_of(values)]
        blank = 0 if self.separator is None else -1
        return [spread(option.ticked(cells), codes, ("no", "yes"), blank=blank) for option in self.options]


def _attribute_name(text: str) -> str:
    """A name without "=", which stands between an attribute and its value in a rule."""
    return text.replace(">=", "≥").replace("<=", "≤").replace("=", ":")


def _recombine(cells: list[list[str]], separator: str) -> bool:
    """Whether cells are lists of varying length from one stock of options, and not phrases such as "Yes, daily"."""
    lists = [cell for cell in cells if len(cell) > 1]
    alone = {cell[0] for cell in cells if len(cell) == 1}
    uses = Counter(option for cell in cells for option in cell)
    if len({len(cell) for cell in cells} - {0}) < 2 or len(uses) >= len(cells) + (separator in ";|"):
        return False
    made_of_answers = [cell for cell in lists if alone.issuperset(cell)]
    if separator == " ":  # "north east" is one answer
        return any(len(cell) > 2 for cell in made_of_answers) and len(made_of_answers) > 0.8 * len(lists)
    leaders, followers = {cell[0] for cell in lists}, {option for cell in lists for option in cell[1:]}
    return bool(made_of_answers) or len(leaders & followers) >= max(1, len(leaders) / 3)


def separator_of(tally: Tally) -> str | None:
    """What stands between the options in a column's cells, or None if they are no lists."""
    if not tally.is_text:
        return None
    commonest = np.argsort(-tally.records, kind="stable")[:MOST_EXAMINED]
    texts = tally.values[commonest].tolist()
    marks = set("".join(texts))
    for separator in filter(marks.__contains__, "\n;|, "):
        cells = [options_in(text, separator) for text in texts]
        lists = np.average([len(cell) > 1 for cell in cells], weights=tally.records[commonest])
        if lists >= LEAST_LISTS and _recombine(cells, separator):
            return separator
    return None


def _answers(tally: Tally, cells: list[list[str]], separator: str, rarity: Rarity) -> dict[str, list[str]]:
    """Each common option and its parts, in order; and last, the name and the parts of all rare ones."""
    holders: dict[str, list[int]] = {}
    for place, cell in enumerate(cells):
        for part in cell:
            holders.setdefault(part, []).append(place)
    # The parts of an option that holds the separator itself, such as "Arts, crafts", always come together.
    together: dict[tuple[int, ...], list[str]] = {}
    for part, places in holders.items():
        together.setdefault(tuple(places), []).append(part)
    answers = {f"{separator.strip()} ".join(parts): parts for parts in together.values()}
    totals, records = (np.array([sums[list(at)].sum() for at in together]) for sums in (tally.totals, tally.records))
    is_common = rarity.common(tally.sample, totals, records, rarity.wanted(list(answers)))
    common = sorted(name for name, stays in zip(answers, is_common, strict=True) if stays)
    found = {name: answers[name] for name in arranged(tuple(common))[0]}
    return found | {pool_name(answers): [part for name in answers.keys() - found.keys() for part in answers[name]]}


def split(tally: Tally, separator: str, rarity: Rarity) -> Step:
    """An attribute for each option that enough people chose, and enough did not."""
    cells = [options_in(text, separator) for text in tally.labels]
    answers = _answers(tally, cells, separator, rarity)
    rest = list(answers)[-1]
    options = {}
    for name, parts in answers.items():
        option = Option(_attribute_name(f"{tally.name}: {name}"), frozenset(parts))
        if tally.people_in(option.ticked(cells), 2).min() >= tally.sample.floor:
            options[name] = option
    if not options:
        return Step(SET_ASIDE, "lists of options, each of which nearly all or nearly none chose")
    remarks = [f"several answers in a cell: a yes or no for each of {len(options)} options"]
    if rest in options:
        remarks.append(f"rare options became {rest!r}")
    if any(parts and name not in options for name, parts in answers.items()):
        remarks.append(f"options on which {tally.sample.too_few} differ were left out")
    if tally.has_blanks or not all(cells):
        remarks.append("those who gave no answer are missing")
    return Ticks("split", "; ".join(remarks), tuple(options.values()), separator)


def _is_mere_tick(tally: Tally) -> bool:
    """Whether a column's one value is a tick, or repeats its name."""
    return tally.labels[0].lower() in TICKS or f" {words(tally.labels[0])} " in f" {words(tally.name)} "


def _tick_box(tally: Tally, keep_name: bool, skipped: np.ndarray | bool) -> Step:
    value = tally.labels[0]
    if tally.sample.people(np.where(skipped, -1, tally.codes >= 0), 2).min() < tally.sample.floor:
        return Step(SET_ASIDE, f"a tick-box on which {tally.sample.too_few} differ")
    name = _attribute_name(tally.name if _is_mere_tick(tally) else f"{tally.name}: {value}")
    option = Option(tally.name if keep_name else name, frozenset([value]))
    return Ticks("tick-box", "yes where it is filled, and no where it is blank", (option,))


def tick_boxes(
    tallies: Mapping[str, Tally], protected: Collection[str], skipped: Mapping[str, np.ndarray]
) -> dict[str, Step]:
    """Steps for the columns of one value and blanks, if it is a tick or the next column has another option."""
    single = {
        place: tally
        for place, tally in enumerate(tally for tally in tallies.values() if len(tally.values))
        if len(tally.values) == 1 and tally.has_blanks and tally.labels[0].lower() not in NO_TICKS
    }
    steps = {}
    for place, tally in single.items():
        beside = [single[near] for near in (place - 1, place + 1) if near in single]
        is_one_of_several = any(other.labels != tally.labels and (other.codes != tally.codes).any() for other in beside)
        if _is_mere_tick(tally) or is_one_of_several:
            steps[tally.name] = _tick_box(tally, tally.name in protected, skipped.get(tally.name, False))
    return steps


def with_distinct_names(steps: dict[str, Step]) -> dict[str, Step]:
    """Rename any option whose name another column has."""
    taken, renamed = set(steps), {}
    for column, step in steps.items():
        if isinstance(step, Ticks):
            options = []
            for option in step.options:
                name = option.name
                while name in taken and name != column:
                    name += " (option)"
                taken.add(name)
                options.append(replace(option, name=name))
            renamed[column] = replace(step, options=tuple(options))
    return steps | renamed
