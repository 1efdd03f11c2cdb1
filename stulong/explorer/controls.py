"""The explorer's controls, and the options that they stand for."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields
from typing import Any

import ipywidgets as widgets

from stulong.analysis.pipeline import Analysis
from stulong.explorer.elements import Picker
from stulong.explorer.listing import LISTS, is_wide
from stulong.options import Options, as_list
from stulong.preparing.where import by_name
from stulong.report.labels import Naming

TABS = dict(zip(["Answer", "Headlines", "Interactions", "Rules", "IM and DU"], ["effects", *LISTS], strict=True))
SLIDERS = {  # label, lowest, highest and step
    "min_support": ("Support", 0.001, 0.25, 0.001),
    "min_confidence": ("Confidence", 0, 1, 0.01),
    "min_lift": ("Lift", 1, 5, 0.05),
    "min_im": ("IM", 0, 1, 0.01),
    "min_du": ("DU", 0, 1, 0.01),
}
DESIGN = ["count", "weight", "strata", "cluster"]
PICKERS = {  # label, what an empty box means, and any word that may stand for the columns
    "outcome": ("Outcome", "any", ""),
    "exposures": ("Exposures", "any", ""),
    "subgroups": ("Subgroups", "any", ""),
    "adjust": ("Hold fixed", "nothing", "all"),
    "time": ("Follow-up time", "as recognised", "none"),
    "reference": ("Reference", "no, placebo or lowest", ""),
    "later": ("Recorded later", "as recognised", "none"),
} | {name: (name.capitalize(), "as recognised", "none") for name in DESIGN}
SEVERAL = {"exposures", "subgroups", "adjust", "reference", "later"}
TEXTS = {"where": ("Where", "such as Age>=20; Sex=female"), "horizon": ("Horizon", "time at which to state risks")}
SWITCHES = {"keep_all": "List what could be chance", "keep_redundant": "List B ⇒ A too"}
FOLDED = [["time", "horizon", "reference", "later"], ["where", "by", "group"], DESIGN]
_OF_RULES = ["min_support", "min_confidence", "min_lift", "keep_redundant"]
IN_VIEW = {
    "rules": [*_OF_RULES, "every_rule", "keep_all"],
    "exceptions": [*_OF_RULES, "min_im", "min_du", "every_rule", "every_exception"],
}
ABOUT = {option.name: option.metadata["help"] for option in fields(Options)}


def row(children: Iterable[widgets.Widget] = ()) -> widgets.Box:
    return widgets.Box(list(children)).add_class("stulong-row")


def _control(name: str, value: Any) -> Any:
    """An option's control, set to its value."""
    if name in SWITCHES:
        return widgets.Checkbox(value, description=SWITCHES[name], indent=False)
    if name in SLIDERS:
        text, low, high, step = SLIDERS[name]
        scale = {"min": min(low, value), "max": max(high, value), "step": step}
        scale["readout_format"] = ".3f" if step < 0.01 else ".2f"
        return widgets.FloatSlider(value, description=text, tooltip=ABOUT[name], continuous_update=False, **scale)
    names = [f"{column}={level}" for column, level in value.items()] if isinstance(value, Mapping) else as_list(value)
    if name in TEXTS:
        text, empty = TEXTS[name]
        return widgets.Text("; ".join(names), description=text, placeholder=empty, continuous_update=False)
    (text, empty, word), several = PICKERS[name], name in SEVERAL
    shown = names if several else value
    return Picker(description=text, about=ABOUT[name], placeholder=empty, word=word, several=several, value=shown)


class Controls(dict[str, Any]):
    """Each widget, under the name of its option."""

    def __init__(self, analysis: Analysis, by: str | None) -> None:
        options, self._columns = analysis.options, analysis.reading.table.columns.tolist()
        self._say = Naming(analysis.reading.labels, self._columns)
        given = {name: getattr(options, name) for name in (*SLIDERS, *SWITCHES, *PICKERS, *TEXTS)}
        super().__init__({name: _control(name, value) for name, value in given.items()})
        self._given, self._untouched = given, {name: control.value for name, control in self.items()}
        self._given["set"] = options.set
        self.update(
            view=widgets.ToggleButtons(options=TABS, value="headlines" if options.outcome is None else "effects"),
            search=widgets.Text(description="Search", placeholder="words in a finding"),
            by=Picker(description="Group by", about="compare a rule across groups", placeholder="nothing", value=by),
            group=widgets.Dropdown(description="Rows", options=[("all", None)]),
            every_rule=widgets.Checkbox(description="Every rule", indent=False),
            every_exception=_control("keep_all", options.keep_all or not is_wide(analysis)),
        )
        for name, control in self.items():
            control.add_class(f"stulong-{name}")
        self._offer(**dict.fromkeys(PICKERS.keys() - {"reference"}, self._columns))
        self._more = widgets.ToggleButton(description="Time, rows and design").add_class("stulong-more")
        self._folded = widgets.VBox([row(map(self.get, names)) for names in FOLDED]).add_class("stulong-folded")
        self._thresholds = row()
        question = row([self["outcome"], self["exposures"], self["subgroups"], self["adjust"], self._more])
        self.rows = [question, self._folded, row([self["view"], self["search"]]), self._thresholds]
        for control in (self._more, self["view"]):
            control.observe(self._arrange, "value")
        self._arrange()

    def _arrange(self, _: object = None) -> None:
        self._folded.layout.display = None if self._more.value else "none"
        self["search"].layout.display = None if self["view"].value in LISTS else "none"
        self._thresholds.children = [self[name] for name in IN_VIEW.get(self["view"].value, [])]

    @property
    def options(self) -> dict[str, Any]:
        """The options as they are set. One that has not been touched is exactly as it was given."""
        touched = [name for name, value in self._untouched.items() if self[name].value != value]
        return self._given | {name: self._value(name, self[name].value) for name in touched}

    def _value(self, name: str, value: Any) -> Any:
        if name == "where":
            labels = {column: self._say.text(column) for column in self._columns}
            return [by_name(text.strip(), labels) for text in value.split(";") if text.strip()] or None
        if name == "horizon":
            with suppress(ValueError):  # other text is refused with the options
                return float(value) if value.strip() else None
        return round(value, 6) if name in SLIDERS else as_list(value) or None if name in SEVERAL else value

    def answer(self, options: Mapping[str, str]) -> None:
        """Set the options that answer a question. Those that hold several settings keep the others."""
        for name, value in options.items():
            if name in self:
                self[name].value = [*self[name].value, value] if name in SEVERAL else value
            elif isinstance(given := self._given.get(name), Mapping):
                self._given[name] = {**given, **dict([value.rsplit("=", 1)])}
            else:
                self._given[name] = [*as_list(given), value] if given else value

    def _offer(self, **choices: list[str]) -> None:
        for name, own in choices.items():
            names = filter(None, [self[name].word, *own])
            self[name].choices = [[text, self._say.text(text), *self._say.key([text]).values()] for text in names]

    def offer(self, analysis: Analysis) -> None:
        """Fill the pickers with what the prepared table holds. While a group is chosen, their list stays as it is."""
        asked, sample, by = analysis.question, analysis.sample, self["by"].value
        whole = [name for name, origin in asked.origins.items() if name == origin and name not in asked.design.columns]
        sample = sample.assign(item=sample["attribute"] + "=" + sample["value"])[sample["attribute"].isin(whole)]
        columns = [name for name in dict.fromkeys(asked.origins.values()) if name not in asked.design.columns]
        both, levels = [*columns, *sample["item"]], sample["item"].tolist()
        self._offer(outcome=both, exposures=both, subgroups=columns, adjust=columns, reference=levels, by=whole)
        if self["group"].value is None:
            groups = sample["value"][(sample["attribute"] == by) & ~sample["item"].isin(asked.variables.merged)]
            self["group"].options = [("all", None), *zip(groups, groups, strict=True)]
            self["group"].index = 0
