"""What a forest plot shows: one level of an exposure against its reference, overall and in subgroups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from stulong.analysis.pipeline import Analysis
from stulong.analysis.wording import DASH, has, number_text, with_interval
from stulong.errors import InputError, not_found, option
from stulong.mining.named import require
from stulong.options import Names, as_list
from stulong.report.cards import p_figure, title_of
from stulong.report.labels import Naming
from stulong.report.latex import latex_table
from stulong.report.provenance import source_note
from stulong.thresholds import LEAST_PEOPLE

SHORT = 15  # letters, within which an arm's heading has its exposure's name too
MOST_ROWS = 44  # which fill a journal's page


def only(frame: pd.DataFrame, name: str, value: object) -> pd.DataFrame:
    """The rows with a value of a column, or else with its first."""
    values = frame[name].unique().tolist()
    if value is not None and str(value) not in values:
        raise not_found(name, str(value), values)
    return frame[frame[name] == (values[0] if value is None else str(value))]


def frame_of(given: pd.DataFrame | Analysis, name: str, needed: Sequence[str], remedy: str) -> pd.DataFrame:
    """A result that was given, or the analysis's own."""
    frame = getattr(given, name) if isinstance(given, Analysis) else given
    if frame is None or frame.empty:
        raise InputError(f"There is nothing to draw. {remedy}")
    require(frame, needed)
    return frame


def leading_measurement(analysis: Analysis) -> pd.DataFrame | None:
    """The effect along the measurement that the search for modifiers ranks highest."""
    for place, is_significant in analysis.modifiers["significant"].items():
        if analysis.modification and (frame := analysis.modification.along(place)) is not None:
            return frame.assign(significant=is_significant)
    return None


def _leading(rows: pd.DataFrame, given: pd.DataFrame | Analysis) -> list[str]:
    """The subgroup columns in the table's order or, if they do not all fit, those that lead."""
    sizes = rows.groupby("column", sort=False).size() + 1
    if sizes.sum() <= MOST_ROWS:
        return sizes.index.tolist()
    asked, ranked = [], rows.sort_values("p_interaction", kind="stable")["column"].tolist()
    if isinstance(given, Analysis):
        asked = given.question.attributes(given.options.group)
        ranked = [*given.modifiers.loc[given.modifiers["exposure"] == rows["exposure"].iloc[0], "column"], *ranked]
    sizes = sizes[[name for name in dict.fromkeys([*asked, *ranked]) if name in sizes]]
    return sizes.index[: max(sizes.index.isin(asked).sum() + 1, (sizes.cumsum() <= MOST_ROWS).sum())].tolist()


def _arm(row: pd.Series, end: str) -> str:
    if not has(row, f"n{end}"):
        return DASH
    if has(row, f"mean{end}"):
        return f"{number_text(row[f'mean{end}'])} ({row[f'n{end}']:,.0f})"
    return f"{row[f'events{end}']:,.0f}/{row[f'n{end}']:,.0f}"


@dataclass(frozen=True)
class Forest:
    """Rows of `effects`, the overall one first, and the words around them."""

    rows: pd.DataFrame
    say: Naming
    remarks: list[str]
    unconfirmed: list[pd.Series]  # a row of each column whose interaction p does not survive the search

    @classmethod
    def of(
        cls,
        given: pd.DataFrame | Analysis,
        measure: str | None = None,
        exposure: str | None = None,
        level: object = None,
        columns: Names = None,
    ) -> Self:
        needed = ["exposure", "level", "measure", "column", "subgroup", "low", "n", "p_interaction", "outcome"]
        rows = frame_of(given, "effects", needed, f"Effects need an {option('outcome')}.")
        rows = only(only(only(rows, "exposure", exposure), "level", level), "measure", measure)
        exposure, every = rows["exposure"].iloc[0], rows["column"].dropna().unique().tolist()
        shown = list(dict.fromkeys(as_list(columns))) or _leading(rows, given)
        if unknown := [name for name in shown if name not in every]:
            raise not_found("subgroup column", unknown[0], every)
        rows = pd.concat([rows[rows["column"].isna()], *(rows[rows["column"] == name] for name in shown)])
        rows["p"] = rows["p"].where(rows["column"].isna())  # a subgroup's own p is no evidence that it differs
        say, remarks, unconfirmed = Naming.of(given), [], []
        if not columns and len(shown) < len(every):
            remarks.append(f"Shown are the leading {len(shown)} of {len(every):,} subgroup columns.")
        if isinstance(given, Analysis) and given.answer:
            if held := list(given.answer.model.without(exposure).adjusters.known_by_column):
                remarks.append(f"Adjusted for {', '.join(map(say.text, held))}; the arms' own figures are crude.")
            if given.design.weight:
                remarks.append("Estimates and means are weighted, and counts are not.")
            found = given.modifiers
            sure = found.loc[found["significant"] & (found["exposure"] == exposure), "column"]
            doubtful = rows[(rows["p_interaction"] <= given.options.alpha) & ~rows["column"].isin(sure)]
            unconfirmed = [row for _, row in doubtful.drop_duplicates("column").iterrows()]
            if unconfirmed:
                names = ", ".join(say.text(row["column"]) for row in unconfirmed)
                remarks.append(f"Allowing for the search of all columns, the difference by {names} could be chance.")
        return cls(rows, say, [*remarks, *source_note(given)], unconfirmed)

    @property
    def first(self) -> pd.Series:
        return self.rows.iloc[0]

    @property
    def measure(self) -> str:
        return str(self.first["measure"])

    @property
    def estimated(self) -> str:
        kind = "Adjusted" if self.rows["crude"].notna().any() else "Crude"
        return f"{kind} {title_of(self.measure).lower()}"

    @property
    def title(self) -> str:
        row = self.first
        level = self.say.text(f"{row['exposure']}={row['level']}")
        return f"{self.say.text(row['outcome'])}, with {level} against {row['reference']}"

    @property
    def headings(self) -> list[str]:
        counts = "mean (n)" if self.measure == "mean difference" else "events/n"
        arms = self.first[["level", "reference"]].tolist()
        if max(map(len, named := [self.say.text(f"{self.first['exposure']}={arm}") for arm in arms])) <= SHORT:
            arms = named
        return [
            "Subgroup",
            *(f"{arm}\n{counts}" for arm in arms),
            f"{self.estimated}\n(95% interval)",
            "Interaction\np",
        ]

    @cached_property
    def lines(self) -> pd.DataFrame:
        """The table's cells, with the figures to mark. Each column has a line of its own, which holds its test."""
        lines: list[dict[str, Any]] = []
        for (_, row), is_first in zip(self.rows.iterrows(), ~self.rows["column"].duplicated(), strict=True):
            if is_first and has(row, "column"):
                p = p_figure(row["p_interaction"])
                lines.append({"kind": "column", "label": self.say.text(row["column"]), "p": p})
            figures = row[["estimate", "low", "high"]]
            line = {"kind": "level", "label": row["subgroup"]} if has(row, "column") else {"kind": "overall"}
            line |= {"exposed": _arm(row, ""), "reference": _arm(row, "_reference"), "text": "no estimate"}
            if has(row, "low"):
                line |= {"text": with_interval(self.measure, *figures), **figures}
            lines.append(line)
        texts = {"label": "Overall"} | dict.fromkeys(["exposed", "reference", "text", "p"], "")
        return pd.DataFrame(lines, columns=[*texts, "kind", "estimate", "low", "high"]).fillna(texts)

    @property
    def notes(self) -> list[str]:
        notes = self.say.stems(self.rows[["outcome", "exposure", "column"]].stack().dropna())
        if self.rows["column"].notna().any():
            notes.append("Each interaction p tests whether one column's subgroups differ, as if it were the only test.")
            notes.append(f"A subgroup needs {LEAST_PEOPLE} people in each arm.")
        if self.rows["n"].isna().any():
            notes.append("A dash withholds counts that would give away those of a smaller subgroup.")
        if np.isnan(self.rows["low"]).any():
            notes.append("No estimate: an arm has no event, or only events, or the fit did not settle.")
        return [*notes, *self.remarks]

    def to_latex(self) -> str:
        cells = self.lines[["label", "exposed", "reference", "text", "p"]].set_axis(self.headings, axis=1)
        cells["Subgroup"] = np.where(self.lines["kind"] == "level", "\N{EM SPACE}", "") + cells["Subgroup"]
        return latex_table(cells, self.headings[1:], " ".join([f"{self.title}.", *self.notes]))
