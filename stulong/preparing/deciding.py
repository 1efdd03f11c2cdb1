"""How the step for one column is chosen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from stulong.columns import are_measurements, is_continuous, numbers_in_text
from stulong.core.items import MOST_CODES, label
from stulong.errors import InputError
from stulong.preparing.binning import METHODS, as_numbers, bins_for
from stulong.preparing.identifiers import is_identifier
from stulong.preparing.order import arranged, ordered_run, span_label
from stulong.preparing.questionnaire import separator_of, split
from stulong.preparing.steps import SET_ASIDE, Categories, Pooled, Rarity, Step, pool
from stulong.preparing.tally import Tally
from stulong.thresholds import COMMENT_WORDS, LEAST_COMMON, LEAST_PEOPLE, MOST_DECLARED

Choice = str | int | Sequence[Any]
NAME_IT = "it is used if an option names it"


@dataclass(frozen=True)
class Settings:
    """How to treat one column."""

    method: str = "frequency"
    bins: int = 4
    target: np.ndarray | None = None  # each row's class, or -1
    rarity: Rarity = field(default_factory=Rarity)
    partial: bool = False  # rows that were not planned on will be prepared too, and must add no category
    is_named: bool = False  # the user asked for the column
    hides_few: bool = False  # the floor of five people holds under "keep" too


def binned(tally: Tally, method: str | Sequence[Any], bins: int, settings: Settings) -> Categories:
    """Cut a column into intervals. Text answers and codes such as 999 stay beside them."""
    fitted = bins_for(tally, method, bins, settings.target, LEAST_PEOPLE)
    how = f"by {METHODS[method]}" if isinstance(method, str) else "at the given points"
    reason = f"{how}: {', '.join(fitted.labels)}"
    codes = [label(code) for code in fitted.codes]
    beside = pool(tally, fitted.places(tally.name, tally.values) < 0, settings.rarity, codes)
    if codes:
        named = [code for code in codes if code in beside.values]
        reason += "; far-off codes join no interval" + (f", and {', '.join(named)} stayed apart" if named else "")
    if set(beside.values) - set(codes):
        reason += "; answers that are not numbers stay as categories"
    reason += f"; {beside.remark}" if beside.remark else ""
    return Categories("binned", reason, beside.values, ordered=True, closed=True, rest=beside.rest, bins=fitted)


def _in_order(tally: Tally) -> tuple[tuple[str, ...], bool]:
    return arranged(tuple(dict.fromkeys(tally.labels)), tally.ordered)


def _neighbours_joined(tally: Tally, scale: tuple[str, ...], pooled: Pooled, rarity: Rarity) -> dict[str, str]:
    """The name that each rare point of a scale shares with the nearest common one, and that one with it.

    Made missing, it could be read off: its place by the gap in the scale, and its number by subtraction.
    """
    common = [place for place, name in enumerate(scale) if name in pooled.values]
    if pooled.rest or len(common) < 2 or (tally.is_numeric and any("." in name for name in scale)):
        return {}
    nearest = np.abs(np.subtract.outer(np.arange(len(scale)), common)).argmin(axis=1)
    joined: dict[str, str] = {}
    for group, anchor in enumerate(common):
        first, last = np.flatnonzero(nearest == group)[[0, -1]]
        if first < last and not rarity.wanted([scale[anchor]])[0]:
            joined |= dict.fromkeys(scale[first : last + 1], span_label(scale, first, last))
    return joined


def _as_categories(tally: Tally, settings: Settings) -> Step:
    order, ordered = _in_order(tally)
    scale = order[: ordered_run(order)] if ordered else ()
    wanted = frozenset(order if tally.is_numeric else scale)
    pooled = pool(tally, np.ones(len(tally.values), bool), settings.rarity, wanted)
    joined = _neighbours_joined(tally, scale, pooled, settings.rarity) if pooled.remark else {}
    values = tuple(joined.get(name, name) for name in filter(set(pooled.values).__contains__, order))
    if len(values) + (pooled.rest is not None) < 2:
        which = "all values but one have" if values else "each value has"
        return Step(SET_ASIDE, f"{which} {tally.sample.too_few}")
    if not pooled.remark:
        kind = "codes" if tally.is_numeric else "categories in order" if ordered else "categories"
        reason = "true or false" if tally.values.dtype.kind == "b" else f"{len(values)} {kind}"
        return Categories("kept", reason, values, ordered, settings.partial)
    remarks = [f"values that {tally.sample.too_few} have joined their neighbours on the scale"] if joined else []
    if {*pooled.values, *joined} != set(order):
        remarks.append(pooled.remark)
    action = "merged" if pooled.rest or joined else "made missing"
    return Categories(action, "; ".join(remarks), values, ordered, True, pooled.rest, joined=joined)


def _fill_a_scale(texts: pd.Index) -> bool:
    """Whether most numbers among some texts are one step from the next, as ages are. Codes such as ICD's scatter."""
    numbers = numbers_in_text(texts)
    steps = np.diff(np.sort(numbers[np.isfinite(numbers)]))
    return bool(steps.min() > 0 and np.isclose(np.median(steps), steps.min()))


def _is_measurement(tally: Tally) -> bool:
    if len(tally.values) <= (MOST_DECLARED if tally.declared else MOST_CODES // 2):
        return False
    if tally.declared and tally.is_text:
        return are_measurements(tally.values) and _fill_a_scale(tally.values)
    values = pd.Series(tally.values)
    if not tally.declared and not tally.is_text and is_continuous(values):
        return not np.isnan(as_numbers(values[:1])[0][0])  # a time of day is no number
    return are_measurements(tally.values)


def _is_free_text(tally: Tally, rarity: Rarity) -> bool:
    """Whether the values are all different, or are many and mostly rare, with none that the user wants."""
    if tally.is_numeric and not tally.declared:
        return False
    if len(tally.values) == tally.records.sum() > 4:
        return True
    if len(tally.values) <= MOST_CODES:
        return False
    wanted = rarity.wanted(tally.labels) if rarity.keep else False
    common = rarity.common(tally.sample, tally.totals, tally.people, wanted)
    return bool(tally.totals[common].sum() < LEAST_COMMON * tally.totals.sum() and not (common & wanted).any())


def _are_comments(tally: Tally) -> bool:
    """Whether many answers are sentences that one person wrote, whatever the others, such as "Nothing", are."""
    own = tally.people == 1
    if not tally.is_text or own.sum() <= MOST_CODES or own.sum() < tally.people.sum() / 4:
        return False
    return bool(np.mean([len(text.split()) for text in tally.values[own][:1000]]) >= COMMENT_WORDS)


def decide(tally: Tally, settings: Settings) -> Step:
    """The default for a column."""
    if not len(tally.values):
        return Step(SET_ASIDE, "empty")
    if len(tally.values) == 1:
        return Step(SET_ASIDE, "constant where it is not missing" if tally.has_blanks else "constant")
    if is_identifier(tally):
        return Step(SET_ASIDE, "an identifier")
    if separator := separator_of(tally):
        return split(tally, separator, settings.rarity)
    if _is_measurement(tally):
        step = binned(tally, settings.method, settings.bins, settings)
        if step.bins and step.bins.cuts:
            return step
        return Step(SET_ASIDE, f"binning left a single interval, as none may have {tally.sample.too_few}")
    if _is_free_text(tally, settings.rarity):
        return Step(SET_ASIDE, f"an identifier or free text: {len(tally.values):,} different values")
    if not settings.is_named and _are_comments(tally):
        return Step(SET_ASIDE, f"a write-in or comment; {NAME_IT}")
    return _as_categories(tally, settings)


def chosen(tally: Tally, choice: Choice, settings: Settings) -> Step:
    """The user's choice for a column: "keep", "drop", a method, a number of bins, "method:bins", or cut points."""
    if isinstance(choice, str):
        if choice == "drop":
            return Step(SET_ASIDE, "as asked")
        if choice == "keep" and settings.hides_few and (tally.people < LEAST_PEOPLE).any():
            return _as_categories(tally, replace(settings, rarity=Rarity()))
        if choice == "keep":
            return Categories("kept", "as asked", *_in_order(tally), closed=settings.partial)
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
