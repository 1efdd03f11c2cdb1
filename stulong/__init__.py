"""Strong association rules and their exceptions, after Gonçalves and Plastino (2004).

Names load on first use, so that `stulong --help` needs no scientific library.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": ["InputError"],
    "reading.arff": ["write_arff"],
    "reading.table": ["read_table"],
    "findings.storing": ["read_results", "write_results"],
    "mining.adjustment": ["adjust"],
    "mining.exceptions": ["find_confidence_exceptions", "find_exceptions"],
    "findings.explanation": ["explain"],
    "findings.highlights": ["by_evidence", "highlights"],
    "findings.intervals": ["add_intervals"],
    "counting.items": ["one_hot"],
    "mining.quantitative": ["find_quantitative_rules"],
    "mining.redundancy": ["one_direction", "prune"],
    "mining.rules": ["find_rules"],
    "mining.scoring": ["compare_groups", "confirm", "hold_out", "score_exceptions", "score_rules"],
    "preparing.binning": ["Bins", "fit_bins"],
    "preparing.preparation": ["Preparation", "plan_preparation", "prepare"],
    "mining.ranges": ["find_range_rules", "with_ranges"],
    "explorer.widget": ["explore"],
    "show.tables": ["present", "to_latex"],
    "study.entry": ["load_entry"],
    "study.follow_up": ["load_follow_up"],
    "study.nhefs": ["load_nhefs"],
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted([*_HOME_OF, "figures"])


def __getattr__(name: str) -> Any:
    if name == "figures":
        return import_module("stulong.show.figures")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'stulong' has no attribute {name!r}")
    return getattr(import_module(f"stulong.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
