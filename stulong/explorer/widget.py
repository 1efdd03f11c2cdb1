"""The explorer: browse rules, and see where each one breaks down."""

import html
from typing import Any

import ipywidgets as widgets
import pandas as pd
from matplotlib.figure import Figure

from stulong.columns import label
from stulong.errors import InputError, check_choice
from stulong.explorer.grid import MOST_ROWS, Grid
from stulong.explorer.session import LOWEST_SUPPORT, Search, Session
from stulong.findings.explanation import explain, in_words
from stulong.findings.highlights import by_evidence
from stulong.mining.named import RULE
from stulong.mining.scoring import compare_groups
from stulong.show.drawing import png
from stulong.show.exception_figures import rule_across_probes
from stulong.show.tables import NO_MATH, PAPER_RULE, notation, present

SLIDERS = {  # label, start, lowest, highest and step
    "min_support": ("Support", 0.01, LOWEST_SUPPORT, 0.25, 0.001),
    "min_confidence": ("Confidence", 0.0, 0, 1, 0.01),
    "min_lift": ("Lift", 1.0, 1, 5, 0.05),
    "min_im": ("IM", 0.30, 0, 1, 0.01),
    "min_du": ("DU", 0.05, 0, 1, 0.01),
}
SIDES = {"antecedent_attributes": "If", "consequent_attributes": "Then", "probe_attributes": "Subgroups by"}


def _text(role: str) -> widgets.HTML:
    box = widgets.HTML()
    for name in ("stulong-text", f"stulong-{role}", *NO_MATH.split()):
        box.add_class(name)
    return box


class Explorer(widgets.VBox):
    """`rules` and `exceptions` are the current search, and `code` reproduces them.

    `rule` is the selected rule, `rule_exceptions` its exceptions and `rule_by_group` its measures in each group.
    `controls` holds each widget under its argument's name.
    """

    def __init__(self, table: pd.DataFrame, by: str | None = None, note: str | None = None) -> None:
        self.session = session = Session(table)
        if by is not None:
            check_choice("grouping column", by, session.groups)
        self.controls = self._controls(by or ("Group" if "Group" in session.groups else None))
        self.summary, self.title, self.sentence = map(_text, ["summary", "title", "sentence"])
        self.groups, self.call, banner = map(_text, ["groups", "call", "note"])
        notes = [table.attrs.get("source") or note, "Columns were binned with stulong.prepare." * session.prepared]
        banner.value = f"<b>{html.escape(' '.join(filter(None, notes)))}</b>"
        self.rule_grid = Grid(["Rule", "support", "confidence", "lift", "q", "Exceptions", "Significant"], self.select)
        columns = ["Subgroup", "confidence_inside", "confidence_outside", "im", "du", "q", "kind"]
        self.exception_grid = Grid(columns, self._explain)
        self.picture = widgets.Image(format="png", layout={"max_width": "900px", "width": "100%"})
        self.rule = self.rules = self.exceptions = self.rule_exceptions = self.rule_by_group = pd.DataFrame()
        self._drawn: object = None
        self._busy = False

        c = self.controls
        choices = widgets.VBox([c["by"], c["group"], c["search"], c["both_directions"]])
        sides = [widgets.VBox([widgets.Label(text), c[name]]) for name, text in SIDES.items()]
        top = widgets.HBox(
            [choices, widgets.VBox([c[name] for name in SLIDERS]), *sides], layout={"flex_flow": "row wrap"}
        )
        detail = [self.title, self.sentence, self.picture, self.exception_grid, self.groups, self.call]
        super().__init__([banner, top, self.summary, self.rule_grid, *detail])
        self._offer_groups()
        self._search()
        reactions = {"search": self._list, "both_directions": self._list, "by": self._regroup}
        for name, control in c.items():
            control.observe(reactions.get(name, self._search), "value")

    def _controls(self, by: str | None) -> dict[str, Any]:
        narrow = {"layout": {"width": "200px"}, "style": {"description_width": "62px"}}
        groupings = [("nothing", None), *((str(name), name) for name in self.session.groups)]
        controls = {
            "by": widgets.Dropdown(options=groupings, description="Group by", **narrow),
            "group": widgets.Dropdown(description="Rows", **narrow),
            "search": widgets.Text(description="Search", placeholder="words in a rule", **narrow),
            "both_directions": widgets.Checkbox(description="List B ⇒ A too", indent=False, layout=narrow["layout"]),
        }
        if by is not None:
            controls["by"].value = by
        for name, (text, start, low, high, step) in SLIDERS.items():
            digits = ".3f" if step < 0.01 else ".2f"
            controls[name] = widgets.FloatSlider(
                start,
                min=low,
                max=high,
                step=step,
                description=text,
                readout_format=digits,
                continuous_update=False,
                layout={"width": "270px"},
            )
        for name in SIDES:
            controls[name] = widgets.SelectMultiple(
                options=self.session.items.attributes,
                rows=7,
                layout={"width": "140px"},
                tooltip="With none chosen, any attribute may stand here. Ctrl-click to choose several, or to clear.",
            )
        for name, control in controls.items():
            control.add_class(f"stulong-{name}")
        return controls

    @property
    def search(self) -> Search:
        """The controls' settings."""
        values = {name: round(self.controls[name].value, 6) for name in SLIDERS}
        values |= {name: list(self.controls[name].value) for name in SIDES if self.controls[name].value}
        probing = ("min_im", "min_du", "probe_attributes")
        return Search(
            self.controls["by"].value,
            self.controls["group"].value,
            {name: value for name, value in values.items() if name not in probing},
            {name: values[name] for name in ("min_support", *probing) if name in values},
        )

    @property
    def code(self) -> str:
        """Python that gives `rules` and `exceptions` from `table`."""
        return self.session.code(self.search)

    def _offer_groups(self) -> None:
        values = self.session.groups.get(self.controls["by"].value, [])
        self._busy = True
        self.controls["group"].options = [("all", None), *((label(value), value) for value in values)]
        self.controls["group"].index = 0
        self._busy = False

    def _regroup(self, _: object) -> None:
        self._offer_groups()
        self._search()

    def _search(self, _: object = None) -> None:
        if self._busy:
            return
        self._refusal = ""
        try:
            self.rules, self.exceptions = self.session.run(self.search)
        except InputError as error:
            self.rules, self.exceptions = self.session.run(Search(for_rules={"min_support": 1}))
            self._refusal = str(error)
        self._overview = self.session.overview(self.rules, self.exceptions)
        self.call.value = f"<p><b>To reproduce this</b></p><pre>{html.escape(self.code)}</pre>"
        self._list()

    def _list(self, _: object = None) -> None:
        listed = self._overview
        if not self.controls["both_directions"].value:
            listed = listed[listed["leads"]]
        for word in self.controls["search"].value.split():
            listed = listed[listed["Rule"].str.contains(word, case=False, regex=False)]
        passed, sure = listed[["Exceptions", "Significant"]].sum()
        text = f"{len(listed):,} rules, with {passed:,} exceptions that pass IM and DU; {sure:,} are significant. "
        text += "Click a rule, or a heading to sort." if len(listed) else "Lower a threshold, or clear the search."
        if len(listed) > MOST_ROWS:
            text += f" The first {MOST_ROWS} are listed."
        self.summary.value = html.escape(self._refusal or text)
        self.rule_grid.show(listed)
        same = self.rules.index[:0]
        if len(self.rule):
            same = self.rules.index[self.rules[list(RULE)].isin(self.rule[list(RULE)].to_dict("list")).all(axis=1)]
        self.select(next(iter([*same.intersection(listed.index), *self.rule_grid.visible.index[:1]]), None))

    def select(self, index: int | None) -> None:
        """Select the rule with this index in `rules`."""
        self.rule = self.rules.loc[[] if index is None else [index]]
        own = self.exceptions[list(RULE)].isin(self.rule[list(RULE)].to_dict("list")).all(axis=1)
        self.rule_exceptions = by_evidence(self.exceptions[own])
        self.rule_grid.mark(index)
        self.exception_grid.show(
            self.rule_exceptions.assign(Subgroup=list(map(in_words, self.rule_exceptions["probe"])))
        )
        self.exception_grid.layout.display = None if own.any() else "none"
        self.picture.layout.display = "none" if index is None else None
        self.title.value = "".join(f"<h3>{html.escape(text)}</h3>" for text in notation(self.rule))
        self._explain(next(iter(self.rule_exceptions.index), None))
        search = self.search
        self.rule_by_group, self.groups.value = self.rule.iloc[:0], ""
        if index is None:
            return
        if search.by is not None:
            self.rule_by_group = compare_groups(self.session.items, self.rule, str(search.by), total=True)
            measures = self.rule_by_group[["group", "n", *PAPER_RULE]]
            self.groups.value = present(measures, list(measures), f"This rule by {search.by}")._repr_html_()
        self._draw(search)

    def _explain(self, index: int | None) -> None:
        self.exception_grid.mark(index)
        nothing = "No subgroup passes IM and DU for this rule." * len(self.rule)
        self.sentence.value = html.escape(nothing if index is None else explain(self.rule_exceptions.loc[[index]]))

    def _draw(self, search: Search) -> None:
        probing = {
            name: value for name, value in search.for_exceptions.items() if name in {"min_support", "probe_attributes"}
        }
        marks = self.rule_exceptions[["probe", "significant"]].to_numpy().tolist()
        wanted = (self.title.value, search.by, search.value, probing, marks)
        if wanted != self._drawn:
            figure = Figure(figsize=(9, 3.3))
            ax = figure.add_axes((0.1, 0.16, 0.58, 0.81))  # a fixed layout draws twice as fast
            rule_across_probes(self.session.rows(search), self.rule, self.rule_exceptions, ax=ax, **probing)
            self.picture.value, self._drawn = png(figure), wanted

    def __repr__(self) -> str:
        sure = self.exceptions["significant"].sum()
        return f"Explorer: {len(self.rules):,} rules, {len(self.exceptions):,} exceptions, {sure:,} significant"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return super()._repr_mimebundle_(**options) | {"text/plain": repr(self)}


def explore(table: pd.DataFrame, by: str | None = None, note: str | None = None) -> Explorer:
    """Open the explorer in JupyterLab. `by` is the column to group by, and `note` a line to show at the top.

    A table with continuous columns goes through `prepare` first.
    """
    return Explorer(table, by, note)
