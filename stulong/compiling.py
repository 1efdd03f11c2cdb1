"""Threads for compiled functions that release the GIL.

Numba's own `prange` is avoided: it takes seconds longer to compile, and its threading layers abort the process after a
fork or when two Python threads call at once.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from numba import config


def in_slices(work: Callable[[slice], object], length: int, step: int) -> None:
    """Call `work` on consecutive slices of `step` rows, on every core. Ctrl-C takes effect between slices."""
    slices = [slice(start, start + step) for start in range(0, length, step)]
    threads = min(len(slices), config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads <= 1:
        for part in slices:
            work(part)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, slices))
