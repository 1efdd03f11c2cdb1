"""How the step for one column is chosen."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from stulong.columns import MOST_CODES, are_measurements, is_continuous, label
from stulong.errors import InputError
from stulong.limits import LEAST_PEOPLE
from stulong.preparing.binning import METHODS, bins_for
from stulong.preparing.identifiers import is_identifier
from stulong.preparing.order import arranged, ordered_run
from stulong.preparing.steps import SET_ASIDE, Categories, Step, Ticks
from stulong.preparing.tally import Tally, labels_of
from stulong.preparing.ticks import Option, options_in, says_no_more, separator_of

Choice = str | int | Sequence[Any]
IDENTIFIER = Step(SET_ASIDE, "an identifier")


@dataclass(frozen=True)
class Settings:
    """How to treat one column. `target` has each row's class, and `keep` the values that are never too rare."""

    method: str = "frequency"
    bins: int = 4
    target: np.ndarray | None = None
    min_share: float = 0
    keep: Collection[str] = field(default_factory=frozenset)
    partial: bool = False  # rows that were not planned on will be prepared too, and must add no category


def _common(tally: Tally, names: list[str], totals: np.ndarray, people: np.ndarray, settings: Settings) -> np.ndarray:
    """Which values have enough people, and either a large enough share or the user's wish to keep them."""
    common = (totals / tally.sample.total >= settings.min_share) & (people >= 1 + (settings.min_share > 0))
    if settings.keep:
        common |= np.array([name.strip().casefold() in settings.keep for name in names], bool)
    return common & (people >= tally.sample.floor)


def _pool_name(taken: Collection[str]) -> str:
    """What rare values are called together. It is never a real answer."""
    name, answers = "Other", {answer.strip().casefold() for answer in taken}
    while name.casefold() in answers:
        name = "Rare values" if name == "Other" else f"{name} (merged)"
    return name


def _pooled(
    tally: Tally, among: np.ndarray, settings: Settings, scale: Collection[str] = ()
) -> tuple[tuple[str, ...], str | None, str]:
    """Of some values: those that stay, the name of the others together, and what the decision says of those."""
    names = tally.labels if among.all() else labels_of(tally.values[among])
    people, floor = tally.people[among], tally.sample.floor
    stays = _common(tally, names, tally.totals[among], people, settings)
    stays |= np.array([name in scale for name in names], bool) & (people >= floor)
    if (~stays).sum() < 2 or not stays.any():  # merging would only rename a value, or hide them all
        stays = people >= floor
    kept = tuple(dict.fromkeys(name for name, chosen in zip(names, stays, strict=True) if chosen))
    if stays.all():
        return kept, None, ""
    rare = among.copy()
    rare[among] = ~stays
    if tally.people_with(rare) < floor:
        return kept, None, f"; what {tally.sample.too_few} have is left missing"
    rest = _pool_name(names)
    return kept, rest, f"; {rare.sum():,} rare values became {rest!r}"


def binned(tally: Tally, method: str | Sequence[Any], bins: int, settings: Settings) -> Categories:
    """Cut a column into intervals. Text answers and codes such as 999 stay beside them."""
    fitted = bins_for(tally, method, bins, settings.target, LEAST_PEOPLE)
    reason = f"by {METHODS[method]}" if isinstance(method, str) else "at the given points"
    reason += f": {', '.join(fitted.labels)}"
    beside = fitted.places(tally.name, tally.values) < 0
    codes = [label(code) for code in fitted.codes]
    values, rest, remark = _pooled(tally, beside, settings, codes)
    if codes:
        named = ", ".join(code for code in codes if code in values)
        reason += f"; far-off codes{f' ({named})' if named else ''} join no interval"
    if set(values) - set(codes):
        reason += "; answers that are not numbers stay as categories"
    return Categories("binned", reason + remark, values, True, True, rest, fitted)


def _as_categories(tally: Tally, settings: Settings) -> Step:
    order, ordered = arranged(tuple(dict.fromkeys(tally.labels)), tally.ordered)
    is_numeric = tally.values.dtype.kind in "iufb"
    scale = order if is_numeric else order[: ordered_run(order)] if ordered else ()
    values, rest, remark = _pooled(tally, np.ones(len(tally.values), bool), settings, frozenset(scale))
    if len(values) + (rest is not None) < 2:
        return Step(SET_ASIDE, f"{'all values but one have' if values else 'each value has'} {tally.sample.too_few}")
    kind = "codes" if is_numeric else "categories in order" if ordered else "categories"
    reason = "true or false" if tally.values.dtype.kind == "b" else f"{len(values)} {kind}{remark}"
    staying = set(values)
    values = tuple(value for value in order if value in staying)
    return Categories("merged" if rest else "kept", reason, values, ordered, bool(remark) or settings.partial, rest)


def _split(tally: Tally, separator: str, settings: Settings) -> Step:
    """An attribute for each option that enough people chose, and enough did not."""
    cells = [options_in(text, separator) for text in tally.labels]
    holders: dict[str, list[int]] = {}
    for place, cell in enumerate(cells):
        for answer in cell:
            holders.setdefault(answer, []).append(place)
    # The parts of an option that holds the separator itself, such as "Arts, crafts", always come together.
    together: dict[tuple[int, ...], list[str]] = {}
    for answer, places in holders.items():
        together.setdefault(tuple(places), []).append(answer)
    names = [f"{separator} ".join(parts) for parts in together.values()]
    totals, records = (np.array([sums[list(at)].sum() for at in together]) for sums in (tally.totals, tally.records))
    common = _common(tally, names, totals, records, settings)
    answers = {name: parts for name, parts, stays in zip(names, together.values(), common, strict=True) if stays}
    answers = {name: answers[name] for name in arranged(tuple(sorted(answers)))[0]}
    rest = _pool_name(names)
    answers[rest] = [
        part for name, parts in zip(names, together.values(), strict=True) if name not in answers for part in parts
    ]
    options = {name: Option(_option_name(tally.name, name), frozenset(parts)) for name, parts in answers.items()}
    options = {
        name: option
        for name, option in options.items()
        if tally.people_in(option.ticked(cells).astype(int), 2).min() >= tally.sample.floor
    }
    if not options:
        return Step(SET_ASIDE, "lists of options, each of which nearly all or nearly none chose")
    reason = f"several answers in a cell: a yes or no for each of {len(options)} options"
    reason += f"; rare options became {rest!r}" if rest in options else ""
    reason += (
        f"; an option is left out if {tally.sample.too_few} differ on it"
        if len(options) < len(answers) - (not answers[rest])
        else ""
    )
    reason += "; a blank cell is missing" if tally.has_blanks else ""
    return Ticks("split", reason, tuple(options.values()), separator)


def _option_name(question: str, answer: str) -> str:
    """An attribute's name has no "=", which stands between it and its value in a rule."""
    return f"{question}: {answer}".replace(">=", "≥").replace("<=", "≤").replace("=", "＝")


def tick_box(tally: Tally, keep_name: bool) -> Step:
    """For a column of one value and blanks."""
    value = tally.labels[0]
    if tally.sample.people((tally.codes >= 0).astype(int), 2).min() < tally.sample.floor:
        return Step(SET_ASIDE, f"a tick-box on which {tally.sample.too_few} differ")
    name = tally.name if keep_name or says_no_more(tally.name, value) else _option_name(tally.name, value)
    return Ticks("tick-box", "yes where it is filled, and no where it is blank", (Option(name, frozenset([value])),))


def _is_measurement(tally: Tally) -> bool:
    if len(tally.values) <= MOST_CODES // 2:
        return False
    return are_measurements(tally.values) if tally.declared or tally.is_text else is_continuous(pd.Series(tally.values))


def decide(tally: Tally, settings: Settings) -> Step:
    """The default for a column."""
    size, records = len(tally.values), tally.records.sum()
    if size < 2:
        return Step(
            SET_ASIDE, "empty" if not size else "constant where it is not missing" if tally.has_blanks else "constant"
        )
    if is_identifier(tally.name, tally.values, records):
        return IDENTIFIER
    if separator := separator_of(tally):
        return _split(tally, separator, settings)
    if _is_measurement(tally):
        step = binned(tally, settings.method, settings.bins, settings)
        return step if step.bins and step.bins.cuts else Step(SET_ASIDE, "binning left a single interval")
    if tally.values.dtype.kind not in "iuf" and (size > MOST_CODES or size == records > 4):
        names = tally.labels if settings.keep else []
        common = _common(tally, names, tally.totals, tally.people, settings)
        is_wanted = any(
            name.strip().casefold() in settings.keep for name in np.compress(common, names or common) if names
        )
        if size == records or (tally.totals[common].sum() < tally.totals.sum() / 4 and not is_wanted):
            return Step(SET_ASIDE, f"an identifier or free text: {size:,} different values")
    return _as_categories(tally, settings)


def chosen(tally: Tally, choice: Choice, settings: Settings) -> Step:
    """The user's choice for a column: "keep", "drop", a method, a number of bins, "method:bins", or cut points."""
    if isinstance(choice, str):
        if choice == "drop":
            return Step(SET_ASIDE, "as asked")
        if choice == "keep":
            values, ordered = arranged(tuple(dict.fromkeys(tally.labels)), tally.ordered)
            return Categories("kept", "as asked", values, ordered, settings.partial)
        name, _, number = choice.partition(":")
        if name in METHODS and (not number or number.isdigit()):
            return binned(tally, name, int(number or settings.bins), settings)
        if not re.match(r"[-+.\d]", choice):
            raise InputError(
                f"{choice!r} is no choice for column {tally.name!r}. Use keep, drop, {', '.join(METHODS)}, "
                "a method and a number such as width:5, or cut points such as 30,50."
            )
        choice = [cut.strip() for cut in choice.split(",") if cut.strip()]
    if isinstance(choice, int | np.integer):
        return binned(tally, settings.method, int(choice), settings)
    return binned(tally, choice, settings.bins, settings)
