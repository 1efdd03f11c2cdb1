"""Statistics-based quantitative rules: segments in which a numeric target differs from the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.checks import Names, check_length, check_number, check_share
from stulong.core.measures import ratio
from stulong.counting.encoding import encode_sample, sampled, without_measurements
from stulong.counting.items import Items, Table
from stulong.counting.sample import Strata
from stulong.design import Design
from stulong.errors import InputError, check_choice
from stulong.evidence.correction import Correction
from stulong.evidence.means import compare_means, describe
from stulong.evidence.variance import log_tails, reach
from stulong.mining.frames import evidence, result
from stulong.mining.frequent import frequent_items, frequent_itemsets
from stulong.mining.named import SEGMENT, carried, names_in, numbered, parts_of, require

LEAST_TESTED = 30  # rows on each side; with fewer, the normal approximation is not to be trusted


def _by_target(
    table: Table,
    target: str,
    design: Design | None,
    min_support: float = 1,
    named: frozenset[str] = frozenset(),
    fixed: tuple[str, ...] = (),
    rows: np.ndarray | None = None,
) -> tuple[Items, np.ndarray]:
    """The rows that have a target, encoded in the order of its values, and those values."""
    assert isinstance(table, pd.DataFrame)
    analysed, sample = sampled(table, design)
    check_choice("column", target, analysed.columns)
    if not pd.api.types.is_numeric_dtype(analysed[target]) or not analysed[target].count():
        raise InputError(f"The target {target!r} must hold numbers. Leave it unbinned, and name its missing codes.")
    values = analysed[target].to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"The target {target!r} has an infinite value. Correct it, or set it to missing.")
    order = np.argsort(values, kind="stable")[: analysed[target].count()]
    analysed, sample = analysed.take(order), sample.take(order)
    others = analysed.drop(columns=target)
    items = encode_sample(without_measurements(others) if named else others, sample, min_support, named)
    items = replace(items, strata=Strata.of(analysed, list(fixed), sample.weights)).with_named(named, absent=True)
    return items if rows is None else items.among_rows(rows[(design or Design()).analysed(table)][order]), values[order]


def _log_p(
    items: Items, difference: np.ndarray, error: np.ndarray, delta: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    z = ratio(np.abs(difference) - delta, error)
    return z, log_tails(z, items.df)


def _frame(
    items: Items,
    sets: np.ndarray,
    values: np.ndarray,
    made: dict[str, object],
    correction: Correction,
    candidates: int,
    signs: np.ndarray | float = 0,
) -> pd.DataFrame:
    """Segments described and tested. One whose difference is against its sign has p = 1."""
    inside, rest = describe(items, sets, values)
    support, difference = inside.pop("total") / items.n, inside["mean"] - rest["mean"]
    del rest["total"]
    if items.sample.design.is_survey:
        error = compare_means(items, sets, values)[1]
    else:
        error = np.sqrt(ratio(inside["std"] ** 2, inside["n"]) + ratio(rest["std"] ** 2, rest["n"]))
    z, log_p = _log_p(items, difference, error, np.asarray(made["delta"], float))
    tested = (np.minimum(inside["n"], rest["n"]) >= LEAST_TESTED) & (values[0] < values[-1]) & (signs * difference >= 0)
    log_p = np.where(tested, log_p, 0)
    columns = {"target": made["target"], "support": support, **inside, **{f"{name}_rest": rest[name] for name in rest}}
    columns |= {
        "difference": difference,
        "z": z,
        **evidence(log_p, correction.q(np.exp(log_p), candidates), correction),
    }
    return result(items, {"segment": items.frozensets(sets)}, columns | {"delta": made["delta"]}, "mean", candidates)


def _by_their_targets(
    table: Table,
    segments: pd.DataFrame,
    design: Design | None,
    fixed: tuple[str, ...] = (),
    rows: np.ndarray | None = None,
) -> tuple[Items, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The encoded table, the segments as itemsets, the target's values, and each segment's delta and sign."""
    require(segments, [*SEGMENT, "target"])
    if segments["target"].nunique() != 1:
        raise InputError("Pass quantitative rules of one target at a time, and at least one.")
    parts = parts_of(segments, SEGMENT)
    items, values = _by_target(table, segments["target"].iloc[0], design, 1, frozenset(names_in(*parts)), fixed, rows)
    deltas, signs = np.array(carried(segments, "delta", 0.0), float), np.sign(carried(segments, "difference", 0.0))
    return items, numbered(items, parts)[0], values, deltas, signs


def score_segments(
    table: Table,
    segments: pd.DataFrame,
    design: Design | None,
    correction: Correction,
    rows: np.ndarray | None = None,
) -> pd.DataFrame:
    """Quantitative rules on a table, or on some of its rows, each in the direction that it was found in."""
    items, sets, values, deltas, signs = _by_their_targets(table, segments, design, rows=rows)
    made = {"target": segments["target"].iloc[0], "delta": deltas}
    return _frame(items, sets, values, made, correction, len(sets), signs)


def adjust_segments(table: Table, segments: pd.DataFrame, design: Design | None, fixed: list[str]) -> pd.DataFrame:
    """Each segment's difference within strata, with its interval and p."""
    items, sets, values, deltas, signs = _by_their_targets(table, segments, design, tuple(fixed))
    difference, error = compare_means(items, sets, values)
    p = np.where(signs * difference < 0, 1, np.exp(_log_p(items, difference, error, deltas)[1]))
    width = reach(items.df) * error
    columns = {
        "adjusted_difference": difference,
        "adjusted_low": difference - width,
        "adjusted_high": difference + width,
    }
    return pd.DataFrame(columns | {"adjusted_p": np.where(np.isnan(difference), np.nan, p)})


def find_quantitative_rules(
    table: pd.DataFrame,
    target: str,
    delta: float = 0,
    min_support: float = defaults.MIN_SUPPORT,
    max_len: int | None = 2,
    *,
    attributes: Names = None,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """Each frequent segment's mean, median and standard deviation of `target`, against the rest; strongest first.

    z = (|difference| − delta) / √(s₁²/n₁ + s₂²/n₂), and `p` is two-sided. Rows without a target are left out, and
    "the rest" are the other rows where the segment's attributes are known. A segment with fewer than 30 rows on either
    side is described but not tested: its `p` is 1.

    Parameters
    ----------
    table
        A table of categories, and the target.
    target, delta
        A column of numbers, and the difference in its mean that must be exceeded.
    min_support, max_len, attributes
        The least share of rows, the most conditions, and the attributes that a segment may have.
    design
        The table's counts, weights, strata and clusters. The means are then weighted, and the error is the design's.
    alpha, correction
        The level for `significant`, and "bh", "by", "holm" or "bonferroni".

    Examples
    --------
    >>> table = pd.DataFrame({"Online": ["yes", "no"] * 40, "Age": [30, 50, 34, 46] * 20})
    >>> find_quantitative_rules(table, "Age", delta=5)[["mean", "mean_rest", "significant"]].values.tolist()
    [[48.0, 32.0, True], [32.0, 48.0, True]]
    """
    check_number("delta", delta, 0)
    check_share("min_support", min_support)
    check_length("max_len", max_len)
    level = Correction(alpha, correction)
    items, values = _by_target(table, target, design, min_support)
    least = items.least(min_support)
    sets = frequent_itemsets(items, frequent_items(items, items.allowed(attributes), least), least, max_len)
    frame = _frame(items, sets, values, {"target": str(target), "delta": float(delta)}, level, len(sets))
    strength = frame["log10_p"].astype(np.float32)  # a segment and its rest tie, but for rounding
    return frame.take(np.argsort(strength, kind="stable")).reset_index(drop=True)
