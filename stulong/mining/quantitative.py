"""Statistics-based quantitative rules: segments in which a numeric target differs from the rest."""

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.compiling import in_slices, kernel
from stulong.core.measures import ratio
from stulong.core.thresholds import check_length, check_number, check_share
from stulong.counting.bitsets import lowest, unpack
from stulong.counting.encoding import encode_sample, sampled, without_measurements
from stulong.counting.items import Items, Table, distinct, union
from stulong.design import Design
from stulong.errors import InputError, check_choice
from stulong.evidence.correction import Correction
from stulong.evidence.variance import error_from, log_tails
from stulong.mining.frames import evidence, result
from stulong.mining.frequent import frequent_items, frequent_itemsets
from stulong.mining.named import SEGMENT, carried, names_in, numbered, parts_of, require
from stulong.models.fit import records_of
from stulong.options import Names
from stulong.thresholds import LEAST_TESTED

RUN = 512  # rows, of which a bitset has a whole number


def target_of(table: pd.DataFrame, target: str) -> np.ndarray:
    """A column of numbers, with NaN where it is missing."""
    check_choice("column", target, table.columns)
    if not pd.api.types.is_numeric_dtype(table[target]) or not table[target].count():
        raise InputError(f"The target {target!r} must hold numbers. Leave it unbinned, and name its missing codes.")
    values = table[target].to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"The target {target!r} has an infinite value. Correct it, or set it to missing.")
    return values


def _by_target(
    table: Table,
    target: str,
    design: Design | None,
    min_support: float = 1,
    named: frozenset[str] = frozenset(),
    rows: np.ndarray | None = None,
) -> tuple[Items, np.ndarray]:
    """The rows that have a target, encoded in the order of its values, and those values."""
    assert isinstance(table, pd.DataFrame)
    analysed, sample = sampled(table, design)
    values = target_of(analysed, target)
    order = np.argsort(values, kind="stable")[: analysed[target].count()]
    others = analysed.take(order).drop(columns=target)
    items = encode_sample(without_measurements(others) if named else others, sample.take(order), min_support, named)
    items = items.with_named(named, absent=True)
    return items if rows is None else items.within(rows[(design or Design()).analysed(table)][order]), values[order]


@kernel
def _sum_runs(masks: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Sum four values over each mask's rows, in each run of rows."""
    for i in range(len(masks)):
        for w in range(masks.shape[1]):
            word = masks[i, w]
            while word:
                bit, word = lowest(word)
                for k in range(4):
                    out[i, w // (RUN // 64), k] += values[64 * w + bit, k]


def _middle_rows(masks: np.ndarray, by_run: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The first row at which each mask's running weight reaches its half, and the first at which it passes it."""
    running, every, found = by_run.cumsum(axis=1), np.arange(len(masks)), []
    for is_past in (np.greater_equal, np.greater):
        run = is_past(running, running[:, -1:] / 2).argmax(axis=1)
        flags = unpack(masks.reshape(len(masks), -1, RUN // 64)[every, run], RUN)
        own = flags * weights.take(RUN * run[:, None] + np.arange(RUN), mode="clip")
        inside = (running - by_run)[every, run, None] + own.cumsum(axis=1)
        found.append(RUN * run + is_past(inside, running[:, -1:] / 2).argmax(axis=1))
    return np.array(found)


def _describe(items: Items, sets: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Size, total weight, mean, median and standard deviation, in each segment and its rest. `values` are sorted."""
    weights, centre = items.weights, np.average(values, weights=items.weights)
    powers = np.column_stack(
        [records_of(items.sample, items.rows), *(weights * (values - centre) ** k for k in range(3))]
    )
    known, place = distinct(union(items.known[sets]))
    order, out = np.argsort(place, kind="stable"), np.empty((2, 5, len(sets)))

    def work(at: slice) -> None:
        shared, own = np.unique(place[order[at]], return_inverse=True)
        inside, around = (np.bitwise_and.reduce(items.bits[each], axis=1) for each in (sets[order[at]], known[shared]))
        sums = np.zeros((len(inside) + len(around), 64 * inside.shape[1] // RUN, 4))
        _sum_runs(np.vstack([inside, around]), powers, sums)
        sides = (inside, sums[: len(inside)]), (around[own] & ~inside, sums[len(inside) + own] - sums[: len(inside)])
        for side, (masks, by_run) in zip(out, sides, strict=True):
            n, weight, total, squares = np.einsum("srk->ks", by_run)
            variance = ratio((squares - ratio(total**2, weight)).clip(0) * n, weight * np.where(n > 1, n - 1, np.nan))
            median = np.where(n > 0, values[_middle_rows(masks, by_run[:, :, 1], weights)].mean(axis=0), np.nan)
            side[:, order[at]] = n, weight, centre + ratio(total, weight), median, np.sqrt(variance)

    in_slices(work, len(sets), 64)
    return out


def _design_errors(items: Items, sets: np.ndarray, values: np.ndarray, described: np.ndarray) -> np.ndarray:
    """Each difference's error, never below that of independent rows, and its degrees of freedom."""
    out = np.empty((2, len(sets)))
    for k, members in enumerate(sets):
        inside, known = items.flags(members), items.flags(items.known[members])
        (weight, mean), (weight_rest, mean_rest) = described[:, 1:3, k]
        influence = known * np.where(inside, ratio(values - mean, weight), ratio(mean_rest - values, weight_rest))
        out[:, k] = error_from(items.sample, influence), items.sample.degrees(known)
    return out


def _frame(
    items: Items,
    sets: np.ndarray,
    values: np.ndarray,
    target: str,
    delta: np.ndarray | float,
    correction: Correction,
    signs: np.ndarray | float = 0,
) -> pd.DataFrame:
    """Segments described and tested. One whose difference is against its sign has p = 1."""
    described = _describe(items, sets, values)
    n, weight, mean, median, std = described.swapaxes(0, 1)
    error, df = np.sqrt(ratio(std**2, n).sum(axis=0)), np.full(len(sets), np.inf)
    if items.sample.design.is_survey:
        error, df = _design_errors(items, sets, values, described)
    difference = mean[0] - mean[1]
    z = ratio(np.abs(difference) - delta, error)
    tested = (n.min(axis=0) >= LEAST_TESTED) & (values[0] < values[-1]) & (signs * difference >= 0)
    log_p = np.where(tested, log_tails(z, df), 0)
    figures = {"n": n.astype(np.int64), "mean": mean, "median": median, "std": std}
    columns = {"target": target, "support": weight[0] / items.n}
    columns |= {name + end: own[side] for side, end in enumerate(["", "_rest"]) for name, own in figures.items()}
    columns |= {"difference": difference, "z": z} | evidence(log_p, correction.q(np.exp(log_p), len(sets)), correction)
    return result(items, {"segment": items.frozensets(sets)}, columns | {"delta": delta}, "mean", len(sets), df)


def score_segments(
    table: Table, segments: pd.DataFrame, design: Design | None, correction: Correction, rows: np.ndarray | None = None
) -> pd.DataFrame:
    """Quantitative rules on a table, or on some of its rows, each in the direction that it was found in."""
    require(segments, [*SEGMENT, "target"])
    if segments["target"].nunique() != 1:
        raise InputError("Pass quantitative rules of one target at a time, and at least one.")
    parts, target = parts_of(segments, SEGMENT), segments["target"].iloc[0]
    items, values = _by_target(table, target, design, 1, frozenset(names_in(*parts)), rows)
    deltas, signs = np.array(carried(segments, "delta", 0.0), float), np.sign(carried(segments, "difference", 0.0))
    return _frame(items, numbered(items, parts)[0], values, target, deltas, correction, signs)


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
    frame = _frame(items, sets, values, str(target), float(delta), level)
    strength = frame["log10_p"].astype(np.float32)  # a segment and its rest tie, but for rounding
    return frame.take(np.argsort(strength, kind="stable")).reset_index(drop=True)
