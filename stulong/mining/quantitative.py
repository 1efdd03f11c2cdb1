"""Statistics-based quantitative rules: segments in which a numeric target differs from the rest."""

import numpy as np
import pandas as pd
from numba import njit
from scipy.special import log_ndtr

from stulong.checks import Names, check_length, check_number, check_share, least_count
from stulong.columns import check_table
from stulong.compiling import in_slices
from stulong.counting.bitsets import popcount
from stulong.counting.items import Items, encode
from stulong.counting.itemsets import distinct, union
from stulong.errors import InputError, check_choice
from stulong.evidence.correction import Correction
from stulong.limits import progress
from stulong.measures import ratio
from stulong.mining.frequent import frequent_items, frequent_itemsets

LEAST_TESTED = 30  # rows on each side; with fewer, the normal approximation is not to be trusted


@njit(nogil=True, cache=True)
def _moments(masks: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """The sum and the sum of squares over each mask's rows."""
    for i in range(len(masks)):
        total = squares = 0.0
        for w in range(masks.shape[1]):
            word = masks[i, w]
            while word:
                rest = word & (word - np.uint64(1))
                value = values[64 * w + popcount((word ^ rest) - np.uint64(1))]
                total, squares, word = total + value, squares + value * value, rest
        out[i, 0], out[i, 1] = total, squares


def _medians(masks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The median over each mask's rows. The rows are in order of value, so it is the middle set bit."""
    seen, each = np.bitwise_count(masks).cumsum(axis=1, dtype=np.int32), np.arange(len(masks))
    size, middle = seen[:, -1], np.zeros(len(masks))
    for rank in ((size - 1) // 2, size // 2):
        word = (seen > rank[:, None]).argmax(axis=1)
        bits = np.unpackbits(masks[each, word].view(np.uint8), bitorder="little").reshape(-1, 64).astype(int)
        left = seen[each, word] - rank  # the wanted bit is this many from the word's end
        bit = 63 - (bits[:, ::-1].cumsum(axis=1) >= left[:, None]).argmax(axis=1)
        middle += values[np.minimum(64 * word + bit, len(values) - 1)] / 2
    return np.where(size > 0, middle, np.nan)


def _describe(items: Items, sets: np.ndarray, values: np.ndarray) -> list[dict[str, np.ndarray]]:
    """Size, mean, median and standard deviation in each segment, and in the other rows whose attributes are known."""
    known, place = distinct(union(items.known[sets]))
    both, centre = np.vstack([np.pad(known, ((0, 0), (sets.shape[1] - known.shape[1], 0))), sets]), values.mean()
    outer = np.vstack([both[: len(known)], both[place]])
    centred, sums, medians = values - centre, np.empty((len(both), 2)), np.empty((2, len(both)))
    with progress("Describing segments", len(both)) as bar:

        def work(part: slice) -> None:
            inside, around = (np.bitwise_and.reduce(items.bits[each[part]], axis=1) for each in (both, outer))
            _moments(inside, centred, sums[part])
            medians[:, part] = _medians(inside, values), _medians(around & ~inside, values)
            bar.update(len(inside))

        in_slices(work, len(both), max(1, 200_000 // items.bits.shape[1]))
    totals = np.column_stack([items.count(both), sums])
    sides = totals[len(known) :], totals[place] - totals[len(known) :]
    described = []
    for (n, total, squares), median in zip((side.T for side in sides), medians[:, len(known) :], strict=True):
        spread = np.sqrt(ratio(np.maximum(squares - ratio(total**2, n), 0), np.where(n > 1, n - 1, np.nan)))
        described.append({"n": n.astype(np.int64), "mean": centre + ratio(total, n), "median": median, "std": spread})
    return described


def find_quantitative_rules(
    table: pd.DataFrame,
    target: str,
    delta: float = 0,
    min_support: float = 0.01,
    max_len: int | None = 2,
    *,
    attributes: Names = None,
    alpha: float = 0.05,
    correction: str = "bh",
) -> pd.DataFrame:
    """Each frequent segment's mean, median and standard deviation of `target`, against the rest; strongest first.

    z = (|difference| − delta) / √(s₁²/n₁ + s₂²/n₂), and `p` is two-sided. Rows without a target are left out, and
    "the rest" are the other rows where the segment's attributes are known. A segment with fewer than 30 rows on either
    side is described but not tested: its `p` is 1.

    >>> table = pd.DataFrame({"Online": ["yes", "no"] * 40, "Age": [30, 50, 34, 46] * 20})
    >>> find_quantitative_rules(table, "Age", delta=5)[["mean", "mean_rest", "significant"]].values.tolist()
    [[48.0, 32.0, True], [32.0, 48.0, True]]
    """
    check_table(table)
    check_choice("column", target, table.columns)
    check_number("delta", delta, 0)
    check_share("min_support", min_support)
    check_length("max_len", max_len)
    level = Correction(alpha, correction)
    if not pd.api.types.is_numeric_dtype(table[target]) or not table[target].count():
        raise InputError(f"The target {target!r} must hold numbers. Leave it unbinned, and name its missing codes.")
    values = table[target].to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"The target {target!r} has an infinite value. Correct it, or set it to missing.")
    order = np.argsort(values, kind="stable")[: table[target].count()]
    items, values = encode(table.drop(columns=target).take(order), min_support), values[order]
    least = least_count(min_support, items.n)
    sets = frequent_itemsets(items, frequent_items(items, items.allowed(attributes), least), least, max_len)
    inside, rest = _describe(items, sets, values)

    difference = inside["mean"] - rest["mean"]
    error = np.sqrt(ratio(inside["std"] ** 2, inside["n"]) + ratio(rest["std"] ** 2, rest["n"]))
    z = ratio(np.abs(difference) - delta, error)
    tested = (np.minimum(inside["n"], rest["n"]) >= LEAST_TESTED) & ~np.isnan(z) & (values[0] < values[-1])
    log_p = np.where(tested, np.minimum(0, np.log(2) + log_ndtr(-z)), 0)
    q = level.q(np.exp(log_p), len(sets))
    columns = {"segment": pd.Series(items.frozensets(sets), dtype=object), "target": str(target)}
    columns |= {"support": inside["n"] / items.n, **inside, **{f"{name}_rest": rest[name] for name in rest}}
    columns |= {"difference": difference, "z": z, "p": np.exp(log_p), "q": q, "significant": q <= level.alpha}
    return pd.DataFrame(columns).take(np.argsort(log_p, kind="stable")).reset_index(drop=True)
