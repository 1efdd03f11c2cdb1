"""The counting kernel beside the processor's own rate of AND, popcount and add."""

import numpy as np
from numba import config, njit

from benchmarks.timing import best_time, heading, row
from stulong.compiling import in_slices
from stulong.counting.bitsets import cross_count, popcount

REPEATS = 200_000


@njit(nogil=True)
def ceiling(words: np.ndarray) -> int:
    """Eight counts for each word loaded from the nearest cache, with nothing stored."""
    total = 0
    for repeat in range(REPEATS):
        mask = words[repeat % 64]
        for w in range(len(words)):
            for shift in range(8):
                total += popcount(words[w] & (mask >> np.uint64(shift)))
    return total


def main() -> None:
    rng, threads = np.random.default_rng(0), config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    bits = rng.integers(0, 2**64, (128, 8192), np.uint64)
    left, right, words = rng.integers(0, 128, (8192, 2)), np.arange(128)[:, None], bits[0, :2048].copy()
    ours = len(left) * len(right) * bits.shape[1] / best_time(lambda: cross_count(bits, left, right))[0]
    most = threads * REPEATS * len(words) * 8 / best_time(lambda: in_slices(lambda _: ceiling(words), threads, 1))[0]
    heading("Threads", "Kernel", "Bare popcount loop", "Share")
    row(threads, *(f"{rate / 1e9:.0f} billion words/s" for rate in (ours, most)), f"{ours / most:.0%}")
