"""An exception in plain words."""

import re
from collections.abc import Iterable

import pandas as pd

from stulong.errors import InputError
from stulong.evidence.exceptions import CHANGED
from stulong.mining.frames import KNOWN_COUNTS
from stulong.mining.named import EXCEPTION, require

KIND_IN_WORDS = {
    "reversed": "the association reverses here",
    "weaker": "the association is weaker here",
    "stronger": "the association is stronger here",
    "rarer": "both sides are rarer here, with no clear change in the association",
    "commoner": "both sides are commoner here, with no clear change in the association",
    "undetermined": "the data do not show whether the association itself changes",
}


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


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,}" + (f" ({part / whole:.1%})" if whole else "")


def headline(exception: pd.Series) -> str:
    """An exception in a few words."""
    a, b, z = (in_words(exception[name]) for name in EXCEPTION)
    verb = {"reversed": "reverses", "weaker": "weakens", "stronger": "strengthens"}.get(exception["kind"])
    usual = "is met less often" if exception["direction"] == "weaker" else "is met more often"
    return f"{a} ⇒ {b} {verb or usual} where {z}."


def explain(exception: pd.Series | pd.DataFrame) -> str:
    """One sentence on a row of `find_exceptions`, or on a frame's first row, with the counts that the tests use."""
    frame = exception.to_frame().T if isinstance(exception, pd.Series) else exception
    require(frame, [*EXCEPTION, *KNOWN_COUNTS, "n", "q", "significant", "kind"])
    if frame.empty:
        raise InputError("There is no exception to explain: the frame is empty. Lower min_im, min_du or min_support.")
    row = frame.iloc[0]
    a, b, z = (in_words(row[name]) for name in EXCEPTION)
    inside = _share(row["known_abz"], row["known_az"])
    outside = _share(row["known_ab"] - row["known_abz"], row["known_a"] - row["known_az"])
    unknown = row["n"] - row["known"]
    left_out = f", leaving out {unknown:,} row{'s' * int(unknown > 1)} with a missing value" if unknown else ""
    q = f"q = {row['q']:.2g}" if row["q"] >= 0.001 else "q < 0.001"
    verdict = f"this is unlikely to be chance ({q})" if row["significant"] else f"this exception could be chance ({q})"
    if row["significant"] or row["kind"] != "undetermined":
        odds = ""
        if row["kind"] in CHANGED:
            odds = f" (odds ratio {row['odds_ratio_inside']:.2f} against {row['odds_ratio_outside']:.2f})"
        verdict += f", {'and' if row['significant'] else 'though'} {KIND_IN_WORDS[row['kind']]}{odds}"
    return f"Among rows with {a}, {b} holds for {inside} where {z}, against {outside} elsewhere{left_out}; {verdict}."
