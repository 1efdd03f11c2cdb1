"""The explorer's controls, and the options that they stand for."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import ipywidgets as widgets

from stulong.analysis.pipeline import Analysis
from stulong.checks import as_list
from stulong.explorer.listing import VIEWS, conditions_of_groups, is_wide
from stulong.explorer.picker import Picker
from stulong.options import Options
from stulong.report.labels import Naming

TABS = dict(zip(["Headlines", "Interactions", "Rules", "IM and DU"], VIEWS, strict=True))
SLIDERS = {  # label, lowest, highest and step
    "min_support": ("Support", 0.001, 0.25, 0.001),
    "min_confidence": ("Confidence", 0, 1, 0.01),
    "min_lift": ("Lift", 1, 5, 0.05),
    "min_im": ("IM", 0, 1, 0.01),
    "min_du": ("DU", 0, 1, 0.01),
}
SWITCHES = {"keep_all": "List what could be chance", "keep_redundant": "List B ⇒ A too"}
ROLES = {"outcome": "Outcome", "exposures": "Exposures", "subgroups": "Subgroups", "adjust": "Hold fixed"}
DESIGN = {"count": "Count", "weight": "Weight", "strata": "Strata", "cluster": "Cluster"}
_OF_RULES = ["min_support", "min_confidence", "min_lift", "keep_redundant"]
IN_VIEW = {"rules": [*_OF_RULES, "keep_all"], "exceptions": [*_OF_RULES, "min_im", "min_du", "every_exception"]}
ABOUT = {option.name: option.metadata["help"] for option in fields(Options)}


def _row(*children: widgets.Widget) -> widgets.Box:
    return widgets.Box(children).add_class("stulong-row")


def _slider(name: str, value: float) -> widgets.FloatSlider:
    text, low, high, step = SLIDERS[name]
    return widgets.FloatSlider(
        value,
        min=min(low, value),
        max=max(high, value),
        step=step,
        description=text,
        tooltip=ABOUT[name],
        readout_format=".3f" if step < 0.01 else ".2f",
        continuous_update=False,
    )


def _of_options(options: Options) -> dict[str, Any]:
    """A control for each option that can be changed on the screen, set to its value."""
    made: dict[str, Any] = {name: _slider(name, getattr(options, name)) for name in SLIDERS}
    for name, text in SWITCHES.items():
        made[name] = widgets.Checkbox(getattr(options, name), description=text, indent=False)
    for name, text in (ROLES | DESIGN).items():
        several, value = name in {"exposures", "subgroups", "adjust"}, getattr(options, name)
        made[name] = Picker(
            description=text,
            about=ABOUT[name],
            several=several,
            value=as_list(value) if several else value,
            placeholder="as recognised" if name in DESIGN else "nothing" if name == "adjust" else "any",
        )
    made["where"] = widgets.Text(
        "; ".join(as_list(options.where)),
        description="Where",
        placeholder="such as Age>=20; Sex=female",
        continuous_update=False,
    )
    return made


class Controls(dict[str, Any]):
    """Each widget, under the name of its option."""

    def __init__(self, analysis: Analysis, by: str | None) -> None:
        super().__init__(_of_options(analysis.options))
        self._given = {name: (control.value, getattr(analysis.options, name)) for name, control in self.items()}
        self.update(
            view=widgets.ToggleButtons(options=TABS),
            search=widgets.Text(description="Search", placeholder="words in a finding"),
            by=Picker(description="Group by", about="compare a rule across groups", placeholder="nothing", value=by),
            group=widgets.Dropdown(description="Rows", options=[("all", None)]),
            every_exception=widgets.Checkbox(
                analysis.options.keep_all or not is_wide(analysis), description=SWITCHES["keep_all"], indent=False
            ),
        )
        for name, control in self.items():
            control.add_class(f"stulong-{name}")
        self._groups: Mapping[str, list[str]] = {}
        self._offered: object = None
        self._thresholds = _row()
        self._folded = widgets.VBox(
            [_row(*(self[name] for name in names)) for names in (["where", "by", "group"], DESIGN)]
        )
        self._folded.add_class("stulong-folded")
        self._more = widgets.ToggleButton(description="Rows and design", tooltip="filters, groups, weights, clusters")
        self._more.add_class("stulong-more")
        self.question = [_row(*(self[name] for name in ROLES), self._more), self._folded]
        self.lists = [_row(self["view"], self["search"]), self._thresholds]
        for control in (self._more, self["view"]):
            control.observe(self._arrange, "value")
        self._arrange()

    def _arrange(self, _: object = None) -> None:
        self._folded.layout.display = None if self._more.value else "none"
        self._thresholds.children = [self[name] for name in IN_VIEW.get(self["view"].value, [])]

    @property
    def options(self) -> dict[str, Any]:
        """The options as they are set. One that has not been touched is exactly as it was given."""
        return {
            name: given if self[name].value == shown else self._value(name)
            for name, (shown, given) in self._given.items()
        }

    def _value(self, name: str) -> Any:
        value = self[name].value
        if name in SLIDERS:
            return round(value, 6)
        if name == "where":
            return [text.strip() for text in value.split(";") if text.strip()] or None
        return as_list(value) or None if getattr(self[name], "several", False) else value

    @property
    def group(self) -> list[str]:
        """The conditions that choose the group's rows."""
        return self._groups.get(self["group"].value, [])

    def offer(self, analysis: Analysis, say: Naming) -> None:
        """Fill the pickers with what the prepared table holds."""
        asked = analysis.question
        if self._offered is asked:
            return
        self._offered = asked
        columns = [name for name in dict.fromkeys(asked.origins.values()) if name not in asked.design.columns]
        whole = [name for name in columns if name in asked.table]
        values = analysis.sample[analysis.sample["attribute"].isin(whole)]
        self["outcome"].offer([*columns, *(values["attribute"] + "=" + values["value"])], say)
        for name in ("exposures", "subgroups", "adjust"):
            self[name].offer(columns, say)
        self["by"].offer(whole, say)
        for name in DESIGN:
            self[name].offer(["none", *analysis.reading.table.columns], say)

    def offer_groups(self, analysis: Analysis) -> None:
        """Fill the list of groups. While one is chosen, the list stays as it is."""
        if self["group"].value is None:
            self._groups = conditions_of_groups(analysis, self["by"].value)
            self["group"].options = [("all", None), *zip(self._groups, self._groups, strict=True)]
            self["group"].index = 0
