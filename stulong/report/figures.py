"""`stulong.figures`. Each function takes `ax=` and returns the axes that it drew on."""

from stulong.report.effect_figures import effect_along, forest, survival_curves
from stulong.report.exception_figures import (
    exception_heat_map,
    im_against_du,
    inside_outside,
    observed_expected,
    rule_across_probes,
)
from stulong.report.rule_figures import lift_matrix, published_against_computed, rule_by_group, rule_graph, rule_scatter

__all__ = [
    "effect_along",
    "exception_heat_map",
    "forest",
    "im_against_du",
    "inside_outside",
    "lift_matrix",
    "observed_expected",
    "published_against_computed",
    "rule_across_probes",
    "rule_by_group",
    "rule_graph",
    "rule_scatter",
    "survival_curves",
]
