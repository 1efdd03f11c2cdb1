"""Counting each itemset among the rows of its rarest item only.

Those rows are copied into shorter bitsets, which all the itemsets with that rarest item share. Copying bits one
by one is slow, so the table is turned to hold 64 items of one row in a word, and the copy is turned back.
"""

from functools import partial

import numpy as np

from stulong.compiling import in_slices, inner, kernel
from stulong.counting.bitsets import aligned, cross_count, lowest

# Costs, in words counted by the kernel.
COPY = 10  # one word of a shorter bitset
CALL = 300_000  # setting up one item's rows

PART_WORDS = 2_000_000  # of the table at a time
LANES = 32  # squares of bits that are turned together, in the nearest cache
HALVES = np.array([(2**64 - 1) // (2 ** (32 >> k) + 1) for k in range(6)], np.uint64)  # the lower half of each run


@inner
def _turn(squares: np.ndarray) -> None:
    """Transpose each column's 64 × 64 bits, by swapping the off-diagonal halves, then quarters, and so on."""
    for stage in range(6):
        step, mask = 32 >> stage, HALVES[stage]
        shift = np.uint64(step)
        for k in range(64):
            if not k & step:
                for lane in range(LANES):
                    swapped = ((squares[k, lane] >> shift) ^ squares[k + step, lane]) & mask
                    squares[k, lane] ^= swapped << shift
                    squares[k + step, lane] ^= swapped


@kernel
def _by_row(bits: np.ndarray, squares: np.ndarray, out: np.ndarray) -> None:
    """Fill one word for each row, from the bitsets of up to 64 items."""
    for start in range(0, bits.shape[1], LANES):
        size = min(LANES, bits.shape[1] - start)
        for item in range(len(bits)):
            for lane in range(size):
                squares[item, lane] = bits[item, start + lane]
        _turn(squares)
        for row in range(64 * size):
            out[64 * start + row] = squares[row & 63, row >> 6]


@kernel
def _gather(by_row: np.ndarray, wanted: np.ndarray, rows: np.ndarray, squares: np.ndarray, out: np.ndarray) -> None:
    filled = 0
    for place in range(len(wanted)):
        word = wanted[place]
        while word:
            bit, word = lowest(word)
            rows[filled], filled = 64 * place + bit, filled + 1
    for group in range(len(by_row)):
        words = by_row[group]
        for start in range(0, len(rows), 64 * LANES):
            some = rows[start:]
            for k in range(64 * LANES):
                squares[k // LANES, k % LANES] = words[some[k]] if k < len(some) else np.uint64(0)
            _turn(squares)
            for item in range(64):
                target = out[64 * group + item, start // 64 :]
                for lane in range(LANES):
                    target[lane] = squares[item, lane]


def _bitsets_of(by_row: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Every item's bitset over the wanted rows. The rows change places, but alike for all items."""
    total = int(np.bitwise_count(wanted).sum())
    out = aligned(64 * len(by_row), -(-total // (64 * LANES)) * LANES)
    _gather(by_row, wanted, np.empty(total, np.uint32), aligned(64, LANES), out)
    return out


def rarest(sets: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The item of each itemset that has the least share of the rows."""
    return sets[np.arange(len(sets)), shares[sets].argmin(axis=1)]


def narrowed_count(bits: np.ndarray, left: np.ndarray, right: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What `cross_count` gives, with shorter bitsets wherever they repay their making."""
    leader, used = rarest(left, shares), np.union1d(left, right)
    groups = -(-len(used) // 64)
    step = min(bits.shape[1], max(PART_WORDS // (64 * groups), 512))
    saved = np.bincount(leader, minlength=len(shares)) * len(right) * (1 - shares)
    gain = saved - COPY * 64 * groups * shares - CALL / step
    leaders = np.flatnonzero(gain > 0)
    if gain[leaders].sum() < COPY * 64 * groups:
        return cross_count(bits, left, right)
    out, plain = np.zeros((len(left), len(right)), np.int32), gain[leader] <= 0
    out[plain] = cross_count(bits, left[plain], right)
    left, right = np.searchsorted(used, left), np.searchsorted(used, right)
    by_row = np.empty((groups, 64 * step), np.uint64)

    def turn(part: np.ndarray, at: slice) -> None:
        _by_row(np.ascontiguousarray(part[used[at]]), aligned(64, LANES), by_row[at.start // 64])

    def count(part: np.ndarray, at: slice) -> None:
        own, wanted = np.flatnonzero(leader == leaders[at]), part[leaders[at.start]].copy()
        out[own] += cross_count(_bitsets_of(by_row, wanted), left[own], right)

    for start in range(0, bits.shape[1], step):
        part = bits[:, start : start + step]
        in_slices(partial(turn, part), len(used), 64)
        in_slices(partial(count, part), len(leaders), 1)
    return out
