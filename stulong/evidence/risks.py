"""The risk of B with and without A, inside and outside the probe, and three ways to compare them, with intervals.

Over strata, the risks are averaged with Mantel and Haenszel's weights, so that their ratio and difference are theirs.
"""

import numpy as np

from stulong.core.measures import RuleCounts
from stulong.counting.cells import Cells
from stulong.evidence import association
from stulong.evidence.association import View
from stulong.evidence.variance import Estimate, effective_size, error_of, pooled_product, reach, total, wilson

PLACES = {"inside": association.inside, "outside": association.outside}


def _risks(totals: np.ndarray, m: RuleCounts) -> tuple[Estimate, Estimate]:
    weight = pooled_product(totals, m.a, m.n - m.a, m.n)
    return pooled_product(totals, m.ab, m.n - m.a, m.n) / weight, pooled_product(totals, m.b - m.ab, m.a, m.n) / weight


def _in_place(cells: Cells, view: View, compared: bool) -> dict[str, tuple[np.ndarray, ...]]:
    """Each measure's value and the two ends of its 95% interval."""
    m, totals, z = association.masks(view), cells.totals, reach(cells.items.df)
    exposed, unexposed = _risks(totals, m)
    found: dict[str, tuple[np.ndarray, ...]] = {}
    for name, risk, rows in (("risk_exposed", exposed, m.a), ("risk_unexposed", unexposed, m.n - m.a)):
        share = risk.value.clip(0, 1)
        found[name] = share, *wilson(share, effective_size(share, error_of(cells, risk), total(totals, rows).value), z)
    if not compared:
        return found

    # An empty cell leaves no error. For independent rows, half a row in each cell then gives the interval.
    empty = (totals.sum(axis=1).reshape(-1, 8) == 0) @ m.n > 0
    filled, pair = totals, (exposed, unexposed)
    if empty.any() and not cells.items.sample.design.is_survey:
        filled = totals + (empty * 0.5 / totals.shape[1])[:, None, None, None, None]
        pair = _risks(filled, m)

    def around(value: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, ...]:
        return value, np.minimum(low, value), np.maximum(high, value)

    gap, quotient = pair[0] - pair[1], pair[0] / pair[1]
    spread = np.exp(z * error_of(cells, quotient.log(), filled))
    found["risk_ratio"] = around((exposed / unexposed).value, quotient.value / spread, quotient.value * spread)
    width = z * error_of(cells, gap, filled)
    found["risk_difference"] = around((exposed - unexposed).value, gap.value - width, gap.value + width)
    centre, error = association.odds(cells, view, filled)
    value = centre if filled is totals else association.odds(cells, view)[0]
    found["odds_ratio"] = around(value, centre / np.exp(z * error), centre * np.exp(z * error))
    return found


def risks(cells: Cells, compared: bool = True) -> dict[str, np.ndarray]:
    """Columns such as `risk_exposed_inside` and, if `compared`, `odds_ratio_outside` and `odds_ratio_outside_low`."""
    columns: dict[str, list[np.ndarray]] = {}
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        for part in cells.in_parts():
            for place, view in PLACES.items():
                for measure, values in _in_place(part, view, compared).items():
                    for end, value in zip(("", "_low", "_high"), values, strict=True):
                        columns.setdefault(f"{measure}_{place}{end}", []).append(value)
    return {name: np.concatenate(parts) for name, parts in columns.items()}
