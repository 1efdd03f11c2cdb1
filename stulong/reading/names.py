"""Column names and labels from a header of any number of rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from stulong.reading.decisions import Decisions

_FILLER = re.compile(r'(?:Open-Ended )?Response|\{"ImportId".*')  # as SurveyMonkey and Qualtrics write
_UNIT = re.compile(
    r"[(\[].+[)\]]|(?:[kmµ]?g|[kcm]?m|mm ?Hg|[mµ]?mol|m[lL]|lbs?|kcal|bpm|years|yrs|months|weeks|days|hours|min|"
    r"°[CF]|[%$€£]|USD|EUR)(?:/\S+)?"
)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def is_heading(cell: str, name: str) -> bool:
    """Whether a cell reads as a question, a unit or its column's name, which an answer does not."""
    is_question = len(cell) > 5 and cell.endswith(("?", ":", "？"))
    repeats_name = len(_letters(name)) > 2 and _letters(cell) == _letters(name)
    return is_question or repeats_name or bool(_FILLER.fullmatch(cell) or _UNIT.fullmatch(cell))


def _own_or_left(left: str, cell: str) -> str:
    return cell or left


def _in_levels(upper: list[list[str]], lowest: list[str], has_options: bool) -> list[str]:
    """Names from headings that span columns. A question joins its options; a section's title gives way to names."""
    own = [cell for cell in lowest if cell]
    asks = any(cell.endswith("?") for row in upper for cell in row)
    spread = [list(accumulate(row, _own_or_left)) for row in upper]
    parts = [list(dict.fromkeys(filter(None, cells))) for cells in zip(*spread, lowest, strict=True)]
    written = [any(cells) for cells in zip(*upper, lowest, strict=True)]
    joins = has_options or asks or len(set(own)) < len(own) or not any(map(str.isalpha, "".join(own)))
    return [" - ".join(part if joins else part[-1:]) if used else "" for part, used in zip(parts, written, strict=True)]


def names_and_labels(header: Sequence[Sequence[str]], values: Sequence[set[str]]) -> tuple[list[str], list[str]]:
    """Each column's name and label, or "". `values` holds a few of each column's values."""
    blank = [""] * len(values)
    rows = [[unicodedata.normalize("NFC", " ".join(cell.split())) for cell in row] for row in header] or [blank]
    top, *rest = rows
    has_filler = any(_FILLER.fullmatch(cell) for row in rest for cell in row)
    rest = [cells for row in rest if any(cells := ["" if _FILLER.fullmatch(cell) else cell for cell in row])]
    if not rest:
        return top, blank
    spanned = [k for k in range(1, len(top)) if rest[0][k] and top[k] in ("", top[k - 1])]
    if spanned:
        has_ticks = any(values[k] == {rest[-1][k]} for k in spanned)
        return _in_levels([top, *rest[:-1]], rest[-1], has_filler or has_ticks), blank
    names = [name or text for name, text in zip(top, rest[0], strict=True)]
    labels = [
        f"{name} ({text.strip('([])')})" if _UNIT.fullmatch(text) else text
        for name, text in zip(names, rest[0], strict=True)
    ]
    return names, labels


def distinct(names: Sequence[str], decisions: Decisions) -> list[str]:
    """The names, with a number after each repeat.

    >>> distinct(["Complete?", "age", "Complete?"], Decisions())
    ['Complete?', 'age', 'Complete? (2)']
    """
    taken, times, result = set(names), Counter[str](), []
    for name in names:
        times[name] += 1
        if times[name] > 1:
            while (numbered := f"{name} ({times[name]})") in taken:
                times[name] += 1
            taken.add(numbered)
            decisions.add(numbered, "renamed", f"an earlier column is also called {name!r}")
            name = numbered
        result.append(name)
    return result
