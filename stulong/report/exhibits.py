"""The figures of a report, each by the name of its file. Matplotlib is loaded only if there is one to draw."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from stulong.analysis.pipeline import Analysis
from stulong.report.forest import Forest, leading_measurement
lazy from stulong.report import effect_figures as figures
lazy from stulong.report.drawing import sheet
lazy from stulong.report.svg import Picture

MOST_FORESTS = 4
MOST_CURVES = 3  # exposures that were named; of others, the first


def _numbered(stem: str, place: int) -> str:
    return f"{stem}-{place + 1}" if place else stem


@dataclass(frozen=True)
class Exhibits:
    analysis: Analysis

    @property
    def _is_asked(self) -> bool:
        return bool(self.analysis.answer and self.analysis.answer.is_asked)

    @cached_property
    def _contrasts(self) -> pd.DataFrame:
        """The overall row of each level that has subgroups."""
        by_level = self.analysis.effects.groupby(["exposure", "level"], sort=False)
        return by_level.filter(lambda rows: rows["column"].notna().any()).drop_duplicates(["exposure", "level"])

    @cached_property
    def forests(self) -> dict[str, Forest]:
        """Of more levels than there is room for, each exposure's surest come first; of one not named, it alone."""
        rank = self._contrasts.groupby("exposure")["p"].rank(method="first", na_option="bottom")
        rank = rank if self._is_asked else rank[rank == 1]
        chosen = self._contrasts.loc[rank.nsmallest(MOST_FORESTS).sort_index().index, ["exposure", "level"]]
        return {
            _numbered("forest", place): Forest.of(self.analysis, None, exposure, level)
            for place, (exposure, level) in enumerate(chosen.to_numpy())
        }

    @property
    def not_drawn(self) -> int:
        return len(self._contrasts) - len(self.forests)

    @cached_property
    def curves(self) -> dict[str, str]:
        """The exposure of each figure."""
        if (curves := self.analysis.curves) is None or curves.empty:
            return {}
        names = curves["exposure"].unique()[: MOST_CURVES if self._is_asked else 1]
        return {_numbered("curves", place): name for place, name in enumerate(names)}

    @cached_property
    def along(self) -> pd.DataFrame | None:
        """Where no exposure was named, only a significant modifier is worth drawing."""
        frame = leading_measurement(self.analysis)
        is_shown = frame is not None and len(frame) and (self._is_asked or frame["significant"].any())
        return frame if is_shown else None

    @cached_property
    def pictures(self) -> dict[str, Picture]:
        if not (self.forests or self.curves or self.along is not None):
            return {}
        drawn = {
            name: (figures.draw_forest(table, ax=sheet()), f"Forest plot of {table.title}")
            for name, table in self.forests.items()
        }
        for name, exposure in self.curves.items():
            drawn[name] = figures.survival_curves(self.analysis, exposure, sheet()), f"Risk over time by {exposure}"
        if self.along is not None:
            ax = figures.draw_along(self.along, self.analysis, sheet())
            drawn["along"] = ax, f"The effect along the range of {self.along['column'].iloc[0]}"
        return {name: Picture(ax, description) for name, (ax, description) in drawn.items()}
