"""A finding in plain words. Every verdict is about the numbers that stand beside it."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from stulong.core.measures import RuleCounts
from stulong.defaults import ALPHA
from stulong.errors import InputError
from stulong.evidence.exact import log_fisher
from stulong.evidence.kinds import CHANGED
from stulong.mining.frames import KNOWN_COUNTS, RULE_COUNTS
from stulong.mining.named import EXCEPTION, RULE, Named, as_frame, require, tests_of

Say: TypeAlias = Callable[[Iterable[str]], str]
KIND_IN_WORDS = {
    "reversed": "the association reverses here",
    "weaker": "the association is weaker here",
    "stronger": "the association is stronger here",
    "rarer": "both sides are rarer here, which alone can weaken a rule",
    "commoner": "both sides are commoner here, which alone can strengthen a rule",
    "undetermined": "the data do not show whether the association itself changes",
}
SLIGHT = np.log(1.25)  # an odds ratio that is hardly a link
POOLING = 1.5  # how far the crude odds ratios may be from the test's change before they mislead


def spaced(item: str, quotes: str = "") -> str:
    """An item for reading. Where a name or a value has an equals sign of its own, it is left as it is.

    >>> spaced("Pay=<=50K"), spaced("Beer=>1l", "“”"), spaced("a=b=c")
    ('Pay = <=50K', 'Beer = “>1l”', 'a=b=c')
    """
    parts = re.split(r"(?<![<>!])=", item)
    return f"{parts[0]} = {quotes[:1]}{parts[1]}{quotes[1:]}" if len(parts) == 2 else item


def in_words(conditions: Iterable[str]) -> str:
    """Conditions joined by "and", in a fixed order."""
    return " and ".join(spaced(str(item)) for item in sorted(conditions))


def has(row: pd.Series, column: str) -> bool:
    return column in row and bool(np.all(pd.notna(row[column])))


def is_weighted(row: pd.Series) -> bool:
    return has(row, "design") and any(role.startswith("weight=") for role in row["design"])


def counts_by_place(row: pd.Series) -> dict[str, RuleCounts]:
    """A finding's known rows inside and outside its subgroup."""
    whole, inside = (RuleCounts(*(row[name] for name in names)) for names in (KNOWN_COUNTS[:4], KNOWN_COUNTS[4:]))
    return {"inside": inside, "outside": whole.minus(inside)}


def _figure(value: float) -> str:
    if np.isnan(value):
        return "undefined"
    return (
        "infinite"
        if np.isinf(value)
        else f"{value:.2f}"
        if 0.1 <= value < 100
        else f"{value:,.0f}"
        if value >= 100
        else f"{value:.2g}"
    )


def _share(row: pd.Series, part: Any, whole: Any, weighted: str) -> str:
    """A share with its counts. Where it is weighted or pooled over strata, it is that of the column `weighted`."""
    part, whole = int(part), int(whole)
    if whole and (has(row, "design") or (has(row, "adjusted_for") and weighted.startswith("risk"))):
        return f"{row[weighted]:.1%} of {whole:,}"
    return f"{part:,} of {whole:,}" + (f" ({part / whole:.1%})" if whole else "")


def _q(row: pd.Series) -> str:
    return f"q = {row['q']:.2g}" if row["q"] >= 0.001 else "q < 0.001"


def _verdict(row: pd.Series, subject: str) -> str:
    return f"{subject} {'is unlikely to be' if row['significant'] else 'could be'} chance ({_q(row)})"


def _conditions_of_it(row: pd.Series, say: Say) -> str:
    """What was left out, weighted or held fixed."""
    notes = []
    if has(row, "known") and (unknown := int(row["n"] - row["known"])):
        notes.append(f"leaving out {unknown:,} {'row' if unknown == 1 else 'rows'} with a missing value")
    if is_weighted(row):
        notes.append("with the shares weighted")
    if has(row, "adjusted_for"):
        notes.append(f"with {say(row['adjusted_for'])} held fixed")
    return "".join(f", {note}" for note in notes)


def explanation_of(row: pd.Series, say: Say = in_words) -> str:
    """The sentence on the attribute that removes or reverses a finding, if one does."""
    if not has(row, "explained_by"):
        return ""
    before, after, name = row["crude_estimate"], row["stratified_estimate"], say([row["explained_by"]])
    measure = "the ratio of the odds ratios" if has(row, "probe") else "the odds ratio"
    effect = "reverses" if (before > 1) != (after > 1) and abs(np.log(after)) > SLIGHT else "explains"
    return f"But {name} {effect} this: within its levels, {measure} is {_figure(after)}, not {_figure(before)}."


def _rule(row: pd.Series, say: Say) -> str:
    names = KNOWN_COUNTS[:4] if has(row, "known") else RULE_COUNTS
    (n, a, b, ab), (left, right) = (row[name] for name in names), (say(row[name]) for name in RULE)
    if has(row, "design"):
        others = f"{row['known_confidence'] / row['known_lift']:.1%} of all {int(n):,}"
    else:
        others = f"{_share(row, b - ab, n - a, '')} of the others"
    text = f"Among rows with {left}, {right} holds for {_share(row, ab, a, 'known_confidence')}, against {others}"
    if not has(row, "adjusted_for"):
        return f"{text}{_conditions_of_it(row, say)}; {_verdict(row, 'this')}."
    odds = f"The odds ratio is {_figure(row['adjusted_odds_ratio'])}{_conditions_of_it(row, say)}"
    return f"{text}. {odds}; {_verdict(row, 'this')}."


def _first_gap_is_clear(row: pd.Series) -> bool:
    """Whether the confidence of A ⇒ B alone would stand out from the whole search."""
    counts = RuleCounts(*(np.array([int(row[f"known_{part}"])]) for part in ("a", "az", "ab", "abz")))
    log_p = log_fisher((counts, -1 if row.get("direction") == "stronger" else 1))[0]
    return not has(row, "design") and np.exp(log_p) * row.get("candidates", 1e6) <= ALPHA


def _exception(row: pd.Series, say: Say, test: str) -> str:
    a, b, z = (say(row[name]) for name in EXCEPTION)

    def gap(side: str, measure: str) -> tuple[str, str]:
        inside, outside = row[f"known_{side}z"], row[f"known_{side}"] - row[f"known_{side}z"]
        return (
            _share(row, row["known_abz"], inside, f"{measure}_inside"),
            _share(row, row["known_ab"] - row["known_abz"], outside, f"{measure}_outside"),
        )

    text = "Among rows with {}, {} holds for {} where {}, against {} elsewhere"
    inside, outside = gap("a", "confidence")
    text = text.format(a, b, inside, z, outside) + _conditions_of_it(row, say)
    if row["significant"] or test == "confidence":
        text += f"; {_verdict(row, 'this')}"
    else:
        inside, outside = gap("b", "converse")
        text += f". Among rows with {b}, {a} holds for {inside} against {outside}. An exception needs both gaps"
        if _first_gap_is_clear(row):
            text += f": the first is clear, but the second is not ({_q(row)})"
        else:
            text += f", and {_verdict(row, 'one or both')}"
    if row["significant"] or row["kind"] != "undetermined":
        text += f", {'and' if row['significant'] else 'though'} {KIND_IN_WORDS[row['kind']]}"
    if row["kind"] in CHANGED:
        text += f" (odds ratio {_figure(row['odds_ratio_inside'])} against {_figure(row['odds_ratio_outside'])})"
    return f"{text}."


def is_pooled(row: pd.Series) -> bool:
    """Whether an interaction's crude odds ratios owe so much to pooling that the stratified ones should be shown."""
    with np.errstate(divide="ignore", invalid="ignore"):
        apart = abs(np.log(np.float64(row["odds_ratio_inside"]) / row["odds_ratio_outside"] / row["change"]))
    return bool(np.log(POOLING) < apart < np.inf)


def _interaction(row: pd.Series, say: Say) -> str:
    a, b, z = (say(row[name]) for name in EXCEPTION)
    shares = [
        _share(row, part, size, f"risk_{side}_{place}")
        for place, c in counts_by_place(row).items()
        for side, part, size in (("exposed", c.ab, c.a), ("unexposed", c.b - c.ab, c.n - c.a))
    ]
    text = f"Where {z}, {b} holds for {shares[0]} with {a} and {shares[1]} without; "
    text += f"elsewhere, for {shares[2]} and {shares[3]}{_conditions_of_it(row, say)}. "
    if np.isnan(row["change"]):
        return f"{text}There are too few rows to test whether the association changes."
    prefix, within = (
        ("stratified_", "Within each level of the subgroup's attribute, the") if is_pooled(row) else ("", "The")
    )
    inner, outer = (_figure(row[f"{prefix}odds_ratio_{place}"]) for place in ("inside", "outside"))
    change = "{} (95% interval {} to {})".format(*(_figure(row[f"change{end}"]) for end in ("", "_low", "_high")))
    text += f"{within} odds ratio is {inner} against {outer}. Net of pooling, their ratio is {change}; "
    return (
        text + _verdict(row, "this change") + (", but it is true by construction." if row["by_construction"] else ".")
    )


def _segment(row: pd.Series, say: Say) -> str:
    gap = f"a gap of more than {row['delta']:g}" if has(row, "delta") and row["delta"] else "this"
    return (
        f"Among the {int(row['n']):,} rows with {say(row['segment'])}, the mean of {say([row['target']])} is "
        f"{row['mean']:.4g}, against {row['mean_rest']:.4g} in {int(row['n_rest']):,} others"
        f"{_conditions_of_it(row, say)}; {_verdict(row, gap)}."
    )


def _first(finding: Named) -> tuple[pd.Series, str]:
    frame = as_frame(finding)
    require(frame, ["q", "significant"])
    if frame.empty:
        raise InputError("There is nothing to explain: the frame is empty. Check its length first.")
    test = tests_of(frame.head(1))[0]
    require(frame, [*KNOWN_COUNTS, "kind"] if test in {"du", "confidence", "interaction"} else ["n"])
    return frame.iloc[0], test


def headline(finding: Named, say: Say = in_words) -> str:
    """A finding in a few words. An interaction is told from the side where its association is the stronger."""
    row, test = _first(finding)
    if test == "mean":
        return (
            f"{say([row['target']])} is {'higher' if row['difference'] > 0 else 'lower'} where {say(row['segment'])}."
        )
    a, b = (say(row[name]) for name in RULE)
    if not has(row, "probe"):
        return f"{b} is more common with {a}."
    z = say(row["probe"])
    if test != "interaction":
        verb = {"reversed": "reverses", "weaker": "weakens", "stronger": "strengthens"}.get(row["kind"])
        usual = "is met less often" if row["direction"] == "weaker" else "is met more often"
        return f"{a} ⇒ {b} {verb or usual} where {z}."
    if row["kind"] == "undetermined":
        return f"The link between {a} and {b} shows no clear change where {z}."
    sizes = {
        place: np.log(np.clip(row[f"stratified_odds_ratio_{place}"], 1e-9, 1e9)) for place in ("inside", "outside")
    }
    is_inside = abs(sizes["inside"]) > abs(sizes["outside"]) if row["kind"] == "reversed" else row["kind"] == "stronger"
    strong, weak = ("inside", "outside") if is_inside else ("outside", "inside")
    more, less = ("more", "less") if sizes[strong] > 0 else ("less", "more")
    if row["kind"] == "reversed":
        rest = f"it is {less} common"
    elif (left := sizes[weak] * np.sign(sizes[strong])) < -SLIGHT:
        rest = "the link is absent or reversed"
    elif left < SLIGHT:
        rest = "the link is weak or absent"
    else:
        rest = "the link is weaker"
    if is_inside:
        return f"Where {z}, {b} is {more} common with {a}; elsewhere {rest}."
    return f"{b} is {more} common with {a}, but where {z} {rest}."


def explain(exception: Named, say: Say = in_words) -> str:
    """A row of any result, or a frame's first row, in plain words, with the counts that its test uses.

    `say` words a set of conditions or names.
    """
    row, test = _first(exception)
    if test in {"du", "confidence"}:
        text = _exception(row, say, test)
    else:
        text = {"interaction": _interaction, "mean": _segment}.get(test, _rule)(row, say)
    return f"{text} {explanation_of(row, say)}".rstrip()
