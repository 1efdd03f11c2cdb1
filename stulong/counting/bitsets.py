"""Rows as packed bits, and the kernels that count them: plainly, with weights, or narrowed.

To narrow is to count each itemset among the rows of its rarest item only. Those rows are copied into shorter bitsets,
which all the itemsets with that rarest item share. Copying bits one by one is slow, so the table is turned to hold 64
items of one row in a word, and the copy is turned back.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import int64, uint64
from numba.extending import intrinsic

from stulong.compiling import in_slices, inner, kernel

WORDS = 512  # 32,768 rows at a time, so that a tile stays in the processor's cache
STRIDE = WORDS + 8  # not a power of two, or a tile's rows would evict each other
TILE = 64  # itemsets that share one pass over the probes
WORDS_PER_TASK = 50_000_000  # a few milliseconds: enough to repay a thread
# Costs, in words counted by the kernel.
COPY = 10  # one word of a shorter bitset
CALL = 300_000  # setting up one item's rows

PART_WORDS = 2_000_000  # of the table at a time
LANES = 32  # squares of bits that are turned together, in the nearest cache
HALVES = np.array([(2**64 - 1) // (2 ** (32 >> k) + 1) for k in range(6)], np.uint64)  # the lower half of each run


def pack(flags: np.ndarray) -> np.ndarray:
    """One bit for each flag along the last axis, in whole cache lines of 64-bit words."""
    n = flags.shape[-1]
    words = np.zeros((*flags.shape[:-1], -(-n // 512) * 8), np.uint64)
    words.view(np.uint8)[..., : -(-n // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return words


def aligned(rows: int, words: int) -> np.ndarray:
    """Room for bitsets, each of which starts on a cache line and so loads twice as fast."""
    space = np.empty(rows * words + 8, np.uint64)
    skip = -space.ctypes.data % 64 // 8
    return space[skip : skip + rows * words].reshape(rows, words)


def stacked(parts: list[np.ndarray]) -> np.ndarray:
    """Lists of bitsets as one."""
    return np.concatenate(parts, out=aligned(sum(map(len, parts)), parts[0].shape[1]))


def unpack(bits: np.ndarray, n: int) -> np.ndarray:
    """The first `n` flags of each bitset."""
    return np.unpackbits(np.ascontiguousarray(bits).view(np.uint8), axis=-1, count=n, bitorder="little").view(bool)


def _ctpop(typing_context: Any, word: Any) -> Any:
    return int64(uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


popcount: Any = intrinsic(_ctpop)


@inner
def lowest(word: np.uint64) -> tuple[int, np.uint64]:
    """The place of a word's lowest bit, and the word without it."""
    rest = word & (word - np.uint64(1))
    return popcount((word ^ rest) - np.uint64(1)), rest


@inner
def intersect(bits: np.ndarray, members: np.ndarray, start: int, size: int, out: np.ndarray) -> None:
    """Fill `out` with `size` words of the rows that have all the members."""
    first, last = bits[members[0], start:], bits[members[-1], start:]
    for w in range(size):
        out[w] = first[w] & last[w]
    for k in range(1, len(members) - 1):
        other = bits[members[k], start:]
        for w in range(size):
            out[w] &= other[w]


@kernel
def _count(bits: np.ndarray, left: np.ndarray, right: np.ndarray, tile: np.ndarray, out: np.ndarray) -> None:
    """Add to out[i, j] the rows in both left[i] and right[j]. Four by two sums share each load from the cache."""
    lefts, rights = tile[:TILE], tile[TILE:]
    for start in range(0, bits.shape[1], WORDS):
        size = min(WORDS, bits.shape[1] - start)
        for top in range(0, len(left), TILE):
            height = min(TILE, len(left) - top)
            for i in range(height):
                intersect(bits, left[top + i], start, size, lefts[i])
            for j in range(0, len(right), 2):
                for k in range(min(2, len(right) - j)):
                    intersect(bits, right[j + k], start, size, rights[k])
                y, z = rights[0], rights[1]
                for i in range(0, height, 4):
                    ay = by = cy = dy = az = bz = cz = dz = 0
                    for w in range(size):
                        a, b, c, d = lefts[i, w], lefts[i + 1, w], lefts[i + 2, w], lefts[i + 3, w]
                        ay += popcount(a & y[w])
                        by += popcount(b & y[w])
                        cy += popcount(c & y[w])
                        dy += popcount(d & y[w])
                        az += popcount(a & z[w])
                        bz += popcount(b & z[w])
                        cz += popcount(c & z[w])
                        dz += popcount(d & z[w])
                    row = top + i
                    out[row, j] += ay
                    out[row + 1, j] += by
                    out[row + 2, j] += cy
                    out[row + 3, j] += dy
                    out[row, j + 1] += az
                    out[row + 1, j + 1] += bz
                    out[row + 2, j + 1] += cz
                    out[row + 3, j + 1] += dz


def cross_count(bits: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The rows that meet both itemsets, for each of `left` with each of `right`. An itemset lists rows of `bits`.

    >>> bits = np.array([pack(np.array(flags, bool)) for flags in ([1, 1, 1, 0], [0, 1, 1, 1], [1, 0, 1, 1])])
    >>> cross_count(bits, np.array([[0, 1]]), np.array([[1], [2]])).tolist()
    [[2, 1]]
    """
    left, right = (np.array(side, np.int32, order="C") for side in (left, right))
    out = np.zeros((-(-len(left) // 4) * 4, -(-len(right) // 2) * 2), np.int32)  # padded to whole tiles
    tiles = WORDS_PER_TASK // (TILE * (len(right) + 16) * (bits.shape[1] + 32))
    step = TILE * max(tiles, 1)
    in_slices(lambda at: _count(bits, left[at], right, aligned(TILE + 2, STRIDE), out[at]), len(left), step)
    return out[: len(left), : len(right)]


@kernel
def _weigh(bits: np.ndarray, left: np.ndarray, flags: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add to out[i, j] the weights of the rows in left[i] that have flag j."""
    for i in range(len(left)):
        for w in range(bits.shape[1]):
            word = bits[left[i, 0], w]
            for k in range(1, left.shape[1]):
                word &= bits[left[i, k], w]
            while word:
                bit, word = lowest(word)
                row = 64 * w + bit
                weight = weights[row]
                for j in range(flags.shape[1]):
                    out[i, j] += weight * flags[row, j]


def cross_weigh(bits: np.ndarray, left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What `cross_count` gives, with each row's weight in place of 1."""
    left, out = np.array(left, np.int32, order="C"), np.zeros((len(left), len(right)))
    step = max(8, 2**14 // max(len(right), 1))  # words, so that their flags stay in the cache

    def work(part: slice) -> None:
        used, places = np.unique(left[part], return_inverse=True)
        for start in range(0, bits.shape[1], step):
            words = bits[:, start : start + step]
            flags = unpack(np.bitwise_and.reduce(words[right], axis=1), 64 * words.shape[1]).T.copy().view(np.uint8)
            _weigh(words[used], places.reshape(-1, left.shape[1]), flags, weights[64 * start :], out[part])

    in_slices(work, len(left), 2048)
    return out


def weigh_pairs(bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the rows in each two bitsets. Single items are dense, so a product of matrices is the fastest."""
    out = np.zeros((len(bits), len(bits)))
    for start in range(0, len(weights), 2048):
        own = weights[start : start + 2048]
        flags = unpack(bits[:, start // 64 : start // 64 + 32], len(own)).astype(float)
        out += (flags * own) @ flags.T
    return out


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
                squares[k & 63, k >> 6] = words[some[k]] if k < len(some) else np.uint64(0)
            _turn(squares)
            for item in range(64):
                target = out[64 * group + item, start // 64 :]
                for lane in range(LANES):
                    target[lane] = squares[item, lane]


def _bitsets_of(by_row: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Every item's bitset over the wanted rows."""
    total = int(np.bitwise_count(wanted).sum())
    out = aligned(64 * len(by_row), -(-total // (64 * LANES)) * LANES)
    _gather(by_row, wanted, np.empty(total, np.uint32), aligned(64, LANES), out)
    return out if total > 64 * LANES else stacked([out[:, : -(-total // 256) * 4]])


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
