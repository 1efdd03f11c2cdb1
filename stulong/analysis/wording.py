"""A finding in plain words. Every verdict is about the numbers that stand beside it."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from stulong.core.measures import RULE_COUNTS, RuleCounts
from stulong.core.search import EXCEPTION, RULE
from stulong.defaults import ALPHA
from stulong.errors import InputError
from stulong.evidence.exact import log_fisher
from stulong.evidence.kinds import CHANGED
from stulong.mining.frames import KNOWN_COUNTS
from stulong.mining.named import Named, as_frame, require, tests_of
from stulong.models.effects import is_ratio
from stulong.thresholds import POOLING, SMALL_CHANGE, WEAK_SHARE

type Say = Callable[[Iterable[str]], str]
KIND_IN_WORDS = {
    "reversed": "the association reverses here",
    "weaker": "the association is weaker here",
    "stronger": "the association is stronger here",
    "rarer": "both sides are rarer here, which alone can weaken a rule",
    "commoner": "both sides are commoner here, which alone can strengthen a rule",
    "undetermined": "the data do not show whether the association itself changes",
}
MORE_AND_LESS = {
    "odds ratio": ("is more common", "is less common"),
    "hazard ratio": ("comes sooner", "comes later"),
    "mean difference": ("is higher", "is lower"),
}
PLACES = ("inside", "outside")
DASH = "–"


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


def ratio_text(value: float) -> str:
    """
    >>> [ratio_text(value) for value in (0.0123, 1.5, 1234.5, np.inf, np.nan)]
    ['0.012', '1.50', '1,234', '∞', '–']
    """
    if not np.isfinite(value):
        return "∞" if value > 0 else DASH
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.2f}" if value >= 0.1 else np.format_float_positional(value, 2, fractional=False, trim="-")


def number_text(value: float) -> str:
    """A mean or a difference, to three digits at least.

    >>> [number_text(value) for value in (-0.75249, 12.345, 12345.6, np.nan)]
    ['−0.752', '12.3', '12,346', '–']
    """
    if not np.isfinite(value):
        return DASH
    text = f"{value:{',' if abs(value) >= 10_000 else ''}.0f}" if abs(value) >= 100 else f"{value:z#.3g}"
    return text.removesuffix(".").replace("-", "−")


def measure_text(measure: str, value: float) -> str:
    """An estimate on its measure's scale. A risk difference is in percentage points."""
    if measure == "risk difference":
        return DASH if np.isnan(value) else f"{100 * value:+z.{2 if 0 < abs(value) < 0.01 else 1}f}".replace("-", "−")
    return ratio_text(value) if is_ratio(measure) else number_text(value)


def with_interval(measure: str, value: float, low: float, high: float, label: str = "") -> str:
    """
    >>> with_interval("hazard ratio", 0.6896, 0.546, 0.87, "95% interval ")
    '0.69 (95% interval 0.55 to 0.87)'
    """
    centre, *ends = (measure_text(measure, each) for each in (value, low, high))
    return centre if np.isnan(low) else f"{centre} ({label}{ends[0]} to {ends[1]})"


def p_text(value: float, name: str = "p") -> str:
    return f"{name} < 0.001" if value < 0.001 else f"{name} = {DASH if np.isnan(value) else f'{value:#.2g}'}"


def _share(row: pd.Series, part: Any, whole: Any, weighted: str) -> str:
    """A share with its counts. Where it is weighted or pooled over strata, it is that of the column `weighted`."""
    part, whole = int(part), int(whole)
    if whole and (has(row, "design") or (has(row, "adjusted_for") and weighted.startswith("risk"))):
        return f"{row[weighted]:.1%} of {whole:,}"
    return f"{part:,} of {whole:,}" + (f" ({part / whole:.1%})" if whole else "")


def _q(row: pd.Series) -> str:
    return p_text(row["q"], "p" if has(row, "form") else "q")  # a modifier's p allows for its search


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
    """The sentence on the column that changes an estimate most, if that was looked for."""
    if not has(row, "changed_most_by") and not has(row, "explained_by"):
        return ""
    measure, name = row.get("measure", "odds ratio"), row.get("changed_most_by", row["explained_by"])
    before, after = row["crude_estimate"], row["stratified_estimate"]
    low, high = (row.get(f"stratified_{end}", np.nan) for end in ("low", "high"))
    what = "ratio of the odds ratios" if has(row, "probe") else measure
    adjusted = with_interval(measure, after, low, high, "95% interval ")
    figures = f"the {what} is {adjusted}, not {measure_text(measure, before)}"
    shown = next((row[key] for key in ("estimate", "odds_ratio") if has(row, key) and not has(row, "probe")), before)
    if measure_text(measure, shown) != measure_text(measure, before):
        figures += " on the same rows"
    if not has(row, "explained_by") and measure_text(measure, before) == measure_text(measure, after):
        return f"Holding any one other column fixed leaves the {what} about as it is."
    if not has(row, "explained_by"):
        return f"Of the other columns, {say([name])} changes it most: with it held fixed, {figures}."
    null = float(is_ratio(measure))
    if (high < null) if before > null else (low > null):
        effect = "reverses this"
    else:
        effect = "explains much of this" if not low <= null <= high else "explains this"
    return f"But {say([name])} {effect}: with it held fixed, {figures}."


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
    odds = f"The odds ratio is {ratio_text(row['adjusted_odds_ratio'])}{_conditions_of_it(row, say)}"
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
        text += f" (odds ratio {ratio_text(row['odds_ratio_inside'])} against {ratio_text(row['odds_ratio_outside'])})"
    return f"{text}."


def is_pooled(row: pd.Series) -> bool:
    """Whether an interaction's crude odds ratios owe so much to pooling that the stratified ones should be shown."""
    if has(row, "form"):
        return False
    with np.errstate(divide="ignore", invalid="ignore"):
        crude, within = (
            np.float64(row[f"{x}odds_ratio_inside"]) / row[f"{x}odds_ratio_outside"] for x in ("", "stratified_")
        )
        return bool(np.log(POOLING) < abs(np.log(crude / within)) < np.inf)


def effects_by_place(row: pd.Series) -> tuple[str, float, float]:
    """The measure in which an interaction or a modifier is tested, and its values inside and outside the subgroup."""
    measure = row["measure"] if has(row, "form") else "odds ratio"
    stem = "stratified_" * is_pooled(row) + measure.replace(" ", "_")
    return measure, row[f"{stem}_inside"], row[f"{stem}_outside"]


def change_of(row: pd.Series) -> str:
    """The change as the two effects that are printed give it, with an interval as wide as that of its test."""
    measure, inside, outside = effects_by_place(row)
    change, low, high = (row[f"change{end}"] for end in ("", "_low", "_high"))
    if not is_ratio(measure):
        moved = np.nan_to_num(inside - outside - change)
        return (
            f"Their difference is {with_interval(measure, change + moved, low + moved, high + moved, '95% interval ')}"
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = np.float64(inside) / outside / change
    if not 0 < factor < np.inf:
        return "With an empty cell, their ratio cannot be estimated"
    return f"Their ratio is {with_interval(measure, change * factor, low * factor, high * factor, '95% interval ')}"


def remarks_on(row: pd.Series) -> list[str]:
    """What a reader should know of a change's size, scale and shape."""
    remarks, unchanged = [], []
    if is_ratio(effects_by_place(row)[0]) and 1 / SMALL_CHANGE < row["change"] < SMALL_CHANGE:
        remarks.append("The change is small.")
    for measure, scale in (("risk ratio", np.log), ("risk difference", np.positive)):
        stem = measure.replace(" ", "_")
        if has(row, f"{stem}_inside_low") and has(row, f"{stem}_outside_low"):
            with np.errstate(divide="ignore", invalid="ignore"):
                inside, outside = (scale([row[f"{stem}_{x}{end}"] for end in ("", "_low", "_high")]) for x in PLACES)
                gap, reach = inside[0] - outside[0], np.hypot(inside[2] - inside[1], outside[2] - outside[1]) / 2
            if np.isfinite(reach) and gap * np.sign(np.log(row["change"])) < reach:
                unchanged.append(f"the {measure}")
    if unchanged:
        verb = "do" if unchanged[1:] else "does"
        remarks.append(f"It depends on the scale: {' and '.join(unchanged)} {verb} not clearly change in this way.")
    if row.get("form") == "trend":
        remarks.append("It is a trend, shown here by halves.")
    elif row.get("form") == "cut":
        doubt = "A steady trend fits as well, so it is no threshold" if row["trend_as_good"] else "It is not exact"
        remarks.append(f"The cut point was learnt from these rows. {doubt}.")
    return remarks


def _interaction(row: pd.Series, say: Say) -> str:
    a, b, z = (say(row[name]) for name in EXCEPTION)
    without = f"with {say([row['without']])}" if has(row, "without") else "without"
    elsewhere = f"where {say([row['elsewhere']])}" if has(row, "elsewhere") else "elsewhere"
    text = ""
    if has(row, "known_az"):
        shares = [
            _share(row, part, size, f"risk_{side}_{place}")
            for place, c in counts_by_place(row).items()
            for side, part, size in (("exposed", c.ab, c.a), ("unexposed", c.b - c.ab, c.n - c.a))
        ]
        text = f"Where {z}, {b} holds for {shares[0]} with {a} and {shares[1]} {without}; "
        text += f"{elsewhere}, for {shares[2]} and {shares[3]}{_conditions_of_it(row, say)}. "
    if np.isnan(row["change"]):
        return f"{text}There are too few rows to test whether the association changes."
    measure, inside, outside = effects_by_place(row)
    text += "Within each level of the subgroup's attribute, the" if is_pooled(row) else "The"
    text += f" {measure} is {measure_text(measure, inside)} where {z}, against {measure_text(measure, outside)}. "
    text += f"{change_of(row)}; {_verdict(row, 'this change')}"
    return text + (", but it is true by construction." if row["by_construction"] else ".")


def effect_sentence(row: pd.Series, say: Say = in_words) -> str:
    """A row of `effects`: the crude figures of its two arms, and its estimate."""
    level, reference = (say([f"{row['exposure']}={row[arm]}"]) for arm in ("level", "reference"))
    outcome, measure = say([row["outcome"]]), row["measure"]
    place = f"Where {say([f'{row.column}={row.subgroup}'])}, with" if has(row, "column") else "With"
    if not has(row, "n"):
        text = f"{place} {level} against {reference}, for {outcome}"
    elif measure == "mean difference":
        means = [f"{number_text(row[f'mean{arm}'])} ({row[f'n{arm}']:,.0f} rows)" for arm in ("", "_reference")]
        text = f"{place} {level}, the mean of {outcome} is {means[0]}, against {means[1]} with {reference}"
    else:
        counts = [f"{row[f'events{arm}']:,.0f} of {row[f'n{arm}']:,.0f}" for arm in ("", "_reference")]
        text = f"{place} {level}, {outcome} holds for {counts[0]}, against {counts[1]} with {reference}"
    if not has(row, "low"):
        test = f" ({p_text(row['p'])}, by a likelihood ratio)" if has(row, "p") else ""
        return f"{text}. There is {str(row['note']).replace(':', f' of the {measure}:', 1)}{test}."
    figure = with_interval(measure, row["estimate"], row["low"], row["high"], "95% interval ")
    test = p_text(row["p_interaction"], "p for interaction") if has(row, "column") else p_text(row["p"])
    if has(row, "crude"):
        crude = measure_text(measure, row["crude"])
        return f"{text}. The adjusted {measure} is {figure}, {test}; the crude one is {crude}."
    return f"{text}. The {measure} is {figure}, {test}."


def _segment(row: pd.Series, say: Say) -> str:
    gap = f"a gap of more than {row['delta']:g}" if has(row, "delta") and row["delta"] else "this"
    return (
        f"Among the {int(row['n']):,} rows with {say(row['segment'])}, the mean of {say([row['target']])} is "
        f"{row['mean']:.4g}, against {row['mean_rest']:.4g} in {int(row['n_rest']):,} others"
        f"{_conditions_of_it(row, say)}; {_verdict(row, gap)}."
    )


def _first(finding: Named) -> tuple[pd.Series, str]:
    frame = as_frame(finding)
    if frame.empty:
        raise InputError("There is nothing to explain: the frame is empty. Check its length first.")
    if "p_interaction" in frame and "measure" in frame:
        return frame.iloc[0], "effect"
    require(frame, ["q", "significant"])
    if "form" in frame:
        return frame.iloc[0], "interaction"
    test = tests_of(frame.head(1))[0]
    require(frame, [*KNOWN_COUNTS, "kind"] if test in {"du", "confidence", "interaction"} else ["n"])
    return frame.iloc[0], test


def _change_in_words(row: pd.Series, say: Say) -> str:
    """An interaction, told from the side where its association is the stronger."""
    a, b, z = (say(row[name]) for name in EXCEPTION)
    measure, *effects = effects_by_place(row)
    inside, outside = np.log(np.clip(effects, 1e-9, 1e9)) if is_ratio(measure) else effects
    is_inside = abs(inside) > abs(outside) if row["kind"] == "reversed" else row["kind"] == "stronger"
    strong, weak = (inside, outside) if is_inside else (outside, inside)
    more, less = MORE_AND_LESS.get(measure, MORE_AND_LESS["odds ratio"])[:: -1 if strong < 0 else 1]
    if np.isnan(strong):
        return f"The link between {a} and {b} differs where {z}."
    if row["kind"] == "reversed":
        rest = f"it {less}"
    else:
        rest = "the link is weak or absent" if weak / strong < WEAK_SHARE else "the link is weaker"
    link = f"{b} {more} with {a}" + (f" than with {say([row['without']])}" if has(row, "without") else "")
    if not is_inside:
        return f"{link}, but where {z} {rest}."
    return f"Where {z}, {link}; {f'where {say([row.elsewhere])}' if has(row, 'elsewhere') else 'elsewhere'} {rest}."


def link_sentence(row: pd.Series, say: Say = in_words) -> str:
    """A row of `links` that leads, by its two most different levels."""
    level, reference = (say([f"{row['exposure']}={row[arm]}"]) for arm in ("level", "reference"))
    way = "more" if row["risk"] > row["risk_reference"] else "less"
    return f"{say([row['event']])} is {way} common with {level} than with {reference}."


def headline(finding: Named, say: Say = in_words) -> str:
    """A finding in a few words."""
    row, test = _first(finding)
    if test == "effect":
        return effect_sentence(row, say)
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
    return _change_in_words(row, say)


def explain(exception: Named, say: Say = in_words) -> str:
    """A row of any result, or a frame's first row, in plain words, with the counts that its test uses.

    `say` words a set of conditions or names.
    """
    row, test = _first(exception)
    if test in {"du", "confidence"}:
        text = _exception(row, say, test)
    else:
        text = {"interaction": _interaction, "mean": _segment, "effect": effect_sentence}.get(test, _rule)(row, say)
    return f"{text} {explanation_of(row, say)}".rstrip()
