"""Compiled functions that release the GIL, and the threads that run them.

Numba's own `prange` is avoided: it takes seconds longer to compile, and its threading layers abort the process after a
fork or when two Python threads call at once.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from numba import config, njit

_thread = threading.local()


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function with Numba: `@kernel`, or with further options, `@kernel(fastmath=True)`.

    It releases the GIL and divides by zero as NumPy does. Its machine code is kept on disk, beside the source or in the
    user's cache folder. Where neither can be written, each process compiles it afresh.
    """
    if function is None:
        return partial(kernel, **options)
    compiler = partial(njit, function, **{"nogil": True, "error_model": "numpy"} | options)
    with suppress(RuntimeError):  # Numba found no folder for its cache
        return compiler(cache=True)
    return compiler()


def in_slices(work: Callable[[slice], object], length: int, step: int) -> None:
    """Call `work` on consecutive slices of `step` rows, on every core, or on this one if it is itself such work.

    The calling thread takes slices too, so a short job never waits for a thread to wake. A failure or Ctrl-C takes
    effect between slices. No thread outlives the call, so the process can fork afterwards.
    """
    starts = range(0, length, step)
    threads = min(len(starts), config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if threads <= 1 or getattr(_thread, "is_working", False):
        for start in starts:
            work(slice(start, start + step))
        return
    waiting, turn = iter(starts), threading.Lock()
    failures: list[BaseException] = []

    def take_slices() -> None:
        _thread.is_working = True
        try:
            while not failures:
                with turn:
                    start = next(waiting, None)
                if start is None:
                    return
                work(slice(start, start + step))
        except BaseException as failure:
            failures.append(failure)
        finally:
            _thread.is_working = False

    helpers = [threading.Thread(target=take_slices) for _ in range(threads - 1)]
    for helper in helpers:
        helper.start()
    take_slices()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]
