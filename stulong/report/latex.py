"""Text as a LaTeX table that fits the line."""

import textwrap
from collections.abc import Collection

import pandas as pd
from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

LONG = 16  # letters, past which a column of text wraps
WRAPPING = r">{\raggedright\arraybackslash}X"
# Where pylatexenc's own choice would need another package, or be read as an option of the line break before it.
_OWN = {"⇏": r"\ensuremath{\not\Rightarrow}", "|": r"\textbar", "[": "{[}", "*": "{*}"}
_OWN |= {"\N{EM SPACE}": r"\quad", "−": r"\ensuremath{-}"}
_RULES = [UnicodeToLatexConversionRule(RULE_DICT, {ord(sign): code for sign, code in _OWN.items()}), "defaults"]
_escaped = UnicodeToLatexEncoder(conversion_rules=_RULES, unknown_char_warning=False).unicode_to_latex


def _column(heading: str, cells: pd.Series, is_numeric: bool) -> tuple[str, list[str]]:
    """A column's type, then its heading and cells. The heading wraps to the width of the cells."""
    width = max(map(len, cells), default=LONG)
    side = "r" if is_numeric else "l"
    width_of_head = min(max(width, 8), LONG)
    lines = [
        line for part in heading.splitlines() for line in textwrap.wrap(part, width_of_head, break_long_words=False)
    ]
    head = r"\\".join(map(_escaped, lines))
    if len(lines) > 1:
        head = rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{head}\end{{tabular}}"
    kind = WRAPPING if width > LONG and not is_numeric else side
    return kind, [head, *map(_escaped, cells)]


def _titled(body: list[str], titles: pd.DataFrame, columns: int) -> list[str]:
    """The rows, with a line across the table wherever a title starts."""
    lines = []
    for row, parts in zip(body, titles.to_numpy(), strict=True):
        if title := ": ".join(filter(None, parts)):
            lines.append(rf"\multicolumn{{{columns}}}{{@{{}}p{{\linewidth}}@{{}}}}{{{_escaped(title)}}} \\")
        lines.append(row)
    return lines


def latex_table(cells: pd.DataFrame, numeric: Collection[str], caption: str, once: Collection[str] = ()) -> str:
    """It needs the booktabs and tabularx packages.

    Long text that several rows share, under the headings in `once`, stands above them, where it takes least height.
    """
    is_long = any(len(cell) > 2 * LONG for heading in once for cell in cells[heading])
    titles = cells[list(once) if is_long and len(once) < cells.shape[1] else []]
    columns = [_column(name, column, name in numeric) for name, column in cells.items() if name not in titles]
    kinds = [kind for kind, _ in columns]
    if not titles.empty:
        kinds[0] = WRAPPING  # the table is then as wide as its titles
    head, *body = (" & ".join(row) + r" \\" for row in zip(*(column for _, column in columns), strict=True))
    environment, width = ("tabularx", r"{\linewidth}") if WRAPPING in kinds else ("tabular", "")
    lines = [r"\begin{table}", r"\centering\footnotesize\setlength{\tabcolsep}{2.5pt}"]
    if caption:
        lines.append(rf"\caption{{{_escaped(' '.join(caption.split()))}}}")
    lines += [rf"\begin{{{environment}}}{width}{{{''.join(kinds)}}}", r"\toprule", head, r"\midrule"]
    lines += [*_titled(body, titles, len(columns)), r"\bottomrule", rf"\end{{{environment}}}", r"\end{table}", ""]
    return "\n".join(lines)
