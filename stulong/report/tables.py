"""Results in the paper's notation and precision, as text, HTML and LaTeX."""

import html
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from stulong.analysis.wording import DASH, spaced
from stulong.mining.named import conditions, require
lazy from stulong.report.latex import latex_table

NO_MATH = "tex2jax_ignore mathjax_ignore"  # or Jupyter would typeset $5-$10
NUMERIC, TEXT = ' class="n"', ' style="text-align:left"'  # Jupyter aligns every cell to the right
LONG = 30  # letters, past which a cell gets a least width
MOST_UNSORTED = 10  # rows

# Each column's heading and decimals.
HEADINGS: dict[str, tuple[str, int | None]] = {
    "id": ("Id", None),
    "group": ("Group", None),
    "antecedent support": ("SupA", 4),
    "consequent support": ("SupB", 4),
    "support": ("Sup", 4),
    "expected_support": ("ExpSup", 4),
    "confidence": ("Conf", 4),
    "lift": ("Lift", 3),
    "leverage": ("RI", 4),
    "im": ("IM", 4),
    "du": ("DU", 4),
    "kind": ("Kind", None),
    "confidence_gap": ("Conf gap", 4),
    "confidence_inside": ("Conf inside", 4),
    "confidence_outside": ("Conf outside", 4),
    "odds_ratio_inside": ("OR inside", 2),
    "odds_ratio_outside": ("OR outside", 2),
    "change": ("Change", 2),
    "change_low": ("Change from", 2),
    "change_high": ("Change to", 2),
    "adjusted_change": ("Adjusted change", 2),
    "odds_ratio": ("OR", 2),
    "explained_by": ("Explained by", None),
    "stratified_estimate": ("With it held fixed", 2),
    "p_interaction": ("p, interaction", None),
    "crude_odds_ratio": ("Crude OR", 2),
    "adjusted_odds_ratio": ("Adjusted OR", 2),
    "adjusted_low": ("95% from", 2),
    "adjusted_high": ("95% to", 2),
    "adjusted_odds_ratio_inside": ("Adjusted OR inside", 2),
    "adjusted_odds_ratio_outside": ("Adjusted OR outside", 2),
    "adjusted_p": ("Adjusted p", None),
    "p_odds": ("p, odds ratio", None),
    "computed": ("computed", 4),
    "mean_rest": ("mean of the rest", 3),
    "median_rest": ("median of the rest", 3),
    **{f"n_{part}": (part.upper(), None) for part in ("a", "b", "ab", "z", "az", "bz", "abz")},
}
P_VALUES = {"p", "q", "p_interaction", "p_exposure", "p_odds", "q_odds", "adjusted_p", "adjusted_p_odds"}
FINDINGS = {"change": "Interaction", "form": "Interaction", "probe": "Exception"}  # by the column that marks them
PAPER_RULE = ("antecedent support", "consequent support", "support", "confidence", "lift", "leverage")
USUAL = {  # by the column that marks a kind of result
    "form": ("exposure", "level", "column", "subgroup", "change", "change_low", "change_high", "shrunk", "p"),
    "crude_low": ("exposure", "level", "reference", "column", "subgroup", "measure", "estimate", "low", "high", "p"),
    "information": ("exposure", "level", "reference", "event", "odds_ratio", "low", "high", "q", "explained_by"),
    "change": ("odds_ratio_inside", "odds_ratio_outside", "change", "change_low", "change_high", "q", "kind"),
    "probe": ("im", "du", "confidence_inside", "confidence_outside", "q", "kind"),
    "leverage": (*PAPER_RULE, "q"),
    "mean_rest": ("n", "mean", "mean_rest", "median", "median_rest", "std", "z", "q"),
}


def bracketed(conditions: Iterable[str]) -> str:
    """Conditions as the paper writes them."""
    return " ∧ ".join(f"({spaced(str(item), '“”')})" for item in sorted(conditions))


def notation(findings: pd.DataFrame, write: Callable[[Any], str] = bracketed) -> list[str]:
    """A ⇒ B for each rule, and A ∧ Z ⇏ B for each exception.

    >>> notation(pd.DataFrame({"antecedents": [{"Beer=>1l"}], "consequents": [{"BMI=obese"}], "probe": [{"Group=A"}]}))
    ['(Beer = “>1l”) ∧ (Group = “A”) ⇏ (BMI = “obese”)']
    """
    pairs = zip(map(write, findings["antecedents"]), map(write, findings["consequents"]), strict=True)
    if "probe" not in findings:
        return [f"{a} ⇒ {b}" for a, b in pairs]
    arrows = ["⇒" if way == "stronger" else "⇏" for way in findings.get("direction", [""] * len(findings))]
    probes = map(conditions, findings["probe"])  # a rule among exceptions has none
    return [
        f"{a} ∧ {write(z)} {arrow} {b}" if z else f"{a} ⇒ {b}"
        for (a, b), z, arrow in zip(pairs, probes, arrows, strict=True)
    ]


def heading_of(column: str) -> str:
    return HEADINGS.get(column, (str(column), None))[0]


def _text(value: Any, name: str) -> str:
    if isinstance(value, frozenset):
        return bracketed(value)
    if pd.isna(value):
        return DASH
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if name in P_VALUES:
        return f"{value:.4f}" if value >= 0.0001 else "<0.0001"
    decimals = HEADINGS.get(name, ("", None))[1]
    if decimals is None:
        decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 100 else 3
    return "∞" if value == np.inf else f"{value:z,.{decimals}f}"


@dataclass(frozen=True, repr=False)
class Shown:
    """A table for reading: the text of its cells, and the numbers to sort them by.

    `marks` holds a note on some cells, by row and heading. In a page, each note leads to `link`.
    """

    text: pd.DataFrame
    numbers: dict[str, np.ndarray]
    caption: str = ""
    left_out: int = 0
    once: Collection[str] = ()
    marks: dict[tuple[int, str], str] = field(default_factory=dict)
    link: str = ""

    @property
    def note(self) -> str:
        return f"The first {len(self.text):,} of {len(self.text) + self.left_out:,} rows." if self.left_out else ""

    def _with(self, marks: dict[tuple[int, str], str]) -> pd.DataFrame:
        cells = self.text.replace(r"\s+", " ", regex=True)
        for cell, mark in marks.items():
            cells.loc[cell] += f" ({mark})"
        return cells

    def __repr__(self) -> str:
        body = self._with(self.marks).to_csv(sep="|", index=False, lineterminator="\n").rstrip()
        return "\n".join(filter(None, [self.caption, body if len(self.text) else "None.", self.note]))

    def _cell(self, place: int, heading: str, text: str) -> str:
        content = html.escape(text)
        if mark := html.escape(self.marks.get((place, heading), "")):
            linked = f'<a href="{html.escape(self.link)}">{mark}</a>' if self.link else mark
            content = f"<mark>{content}</mark> <small>{linked}</small>"
        attributes = NUMERIC if heading in self.numbers else TEXT
        if heading not in self.numbers and len(text) > LONG:
            attributes += ' class="long"'
        if heading in self.numbers and len(self.text) > MOST_UNSORTED:
            attributes += f' data-key="{self.numbers[heading][place]:.5g}"'
        if heading in self.once and not text:
            attributes += " data-repeats"
        return f"<td{attributes}>{content}</td>"

    def _bodies(self) -> str:
        """The rows. Those that share a cell, such as a rule's, have one <tbody>, which is printed on one page."""
        bodies: list[str] = []
        for place, cells in enumerate(self.text.to_dict("records")):
            if not bodies or any(cells[heading] for heading in self.once):
                bodies.append("")
            bodies[-1] += f"<tr>{''.join(self._cell(place, *cell) for cell in cells.items())}</tr>"
        return "".join(f"<tbody>{body}</tbody>" for body in bodies)

    def _repr_html_(self) -> str:
        head = "".join(f"<th{NUMERIC if name in self.numbers else TEXT}>{html.escape(name)}</th>" for name in self.text)
        table = f"<table><thead><tr>{head}</tr></thead>{self._bodies()}</table>" if len(self.text) else "<p>None.</p>"
        caption = f'<p class="caption"><strong>{html.escape(self.caption)}</strong></p>' if self.caption else ""
        note = f'<p class="note">{self.note}</p>' if self.note else ""
        return f'<div class="{NO_MATH}">{caption}{table}{note}</div>'

    def to_latex(self) -> str:
        """A LaTeX table. It needs the booktabs and tabularx packages."""
        keys = {cell: str(number) for number, cell in enumerate(self.marks, 1)}  # a whole note would be too wide
        footnotes = [f"({keys[cell]}) {mark}." for cell, mark in self.marks.items()]
        caption = " ".join([self.caption, self.note, *footnotes]) if self.caption else ""
        return latex_table(self._with(keys), self.numbers, caption, self.once)


def present(
    results: pd.DataFrame,
    columns: Sequence[str] | None = None,
    caption: str = "",
    most: int | None = 50,
    once: Collection[str] = (),
) -> Shown:
    """Any frame as a table to read. Rules and exceptions get the paper's notation, and `columns` or their usual ones.

    Under the headings in `once`, a cell that repeats the one above it is left blank.
    """
    rows = results if most is None else results.head(most)
    marker = next((name for name in USUAL if name in rows), None)
    lead = [name for name in ("id", "segment", "antecedents", "group") if name in rows]
    if columns is None:
        wanted = USUAL[marker] if marker else rows.columns.difference(["consequents"], sort=False)
        columns = [name for name in wanted if name in rows]
    require(rows, columns)
    text, numbers = {}, {}
    for name in dict.fromkeys([*lead, *columns] if marker or "antecedents" in rows else columns):
        if name == "antecedents":
            text[FINDINGS.get(marker or "", "Rule")] = notation(rows)
            continue
        heading = heading_of(name)
        text[heading] = [_text(value, name) for value in rows[name].tolist()]
        if types.is_any_real_numeric_dtype(rows[name]) or types.infer_dtype(rows[name]) == "decimal":
            numbers[heading] = rows[name].to_numpy(float, na_value=np.nan)
    cells = pd.DataFrame(text, dtype="str")
    for heading in once:
        cells[heading] = cells[heading].mask(cells[heading] == cells[heading].shift(), "")
    return Shown(cells, numbers, caption, len(results) - len(rows), once)


def to_latex(results: pd.DataFrame, columns: Sequence[str] | None = None, caption: str = "") -> str:
    """The whole table of `present`, as LaTeX."""
    return present(results, columns, caption, most=None).to_latex()
