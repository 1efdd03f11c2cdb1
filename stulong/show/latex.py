"""Text as a LaTeX table that fits the line."""

import textwrap
from collections.abc import Collection

import pandas as pd
from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

LONG = 16  # letters, past which a column of text wraps
# Where pylatexenc's own choice would need another package, or be read as an option of the line break before it.
_OWN = {"⇏": r"\ensuremath{\not\Rightarrow}", "|": r"\textbar", "[": "{[}", "*": "{*}"}
_RULES = [UnicodeToLatexConversionRule(RULE_DICT, {ord(sign): code for sign, code in _OWN.items()}), "defaults"]
_escaped = UnicodeToLatexEncoder(conversion_rules=_RULES, unknown_char_warning=False).unicode_to_latex


def _stacked(lines: list[str], side: str, anchor: str) -> str:
    """A cell's lines, one under the other."""
    if len(lines) < 2:
        return _escaped("".join(lines))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}" + r"\\".join(map(_escaped, lines)) + r"\end{tabular}"


def _column(heading: str, cells: pd.Series, is_numeric: bool) -> tuple[str, list[str]]:
    """A column's type and its cells. The heading wraps to the width of the cells."""
    width = max((len(line) for cell in cells for line in cell.splitlines()), default=LONG)
    side = "r" if is_numeric else "l"
    lines = textwrap.wrap(heading, min(max(width, 8), LONG), break_long_words=False)
    kind = r">{\raggedright\arraybackslash}X" if width > LONG and not is_numeric else side
    return kind, [_stacked(lines, side, "b"), *(_stacked(cell.splitlines(), side, "t") for cell in cells)]


def latex_table(cells: pd.DataFrame, numeric: Collection[str], caption: str) -> str:
    """It needs the booktabs and tabularx packages."""
    columns = [_column(heading, column, heading in numeric) for heading, column in cells.items()]
    kinds = "".join(kind for kind, _ in columns)
    head, *body = (" & ".join(row) + r" \\" for row in zip(*(column for _, column in columns), strict=True))
    environment, width = ("tabularx", r"{\linewidth}") if "X" in kinds else ("tabular", "")
    lines = [r"\begin{table}", r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"]
    if caption:
        lines.append(rf"\caption{{{_escaped(' '.join(caption.split()))}}}")
    lines += [rf"\begin{{{environment}}}{width}{{{kinds}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, rf"\end{{{environment}}}", r"\end{table}", ""])
