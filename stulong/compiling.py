"""Compiled functions that release the GIL, and the threads that run them.

A first run waits for the compiler, so a kernel is one plain loop: its caller allocates every array and does in NumPy
what NumPy does as fast. Numba's own `prange` is avoided: it takes seconds longer to compile, and its threading layers
abort the process after a fork or when two Python threads call at once.
"""

import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache, wraps
from typing import Any

from numba import config, njit
from numba.core.caching import FunctionCache
from numba.extending import register_jitable
from threadpoolctl import ThreadpoolController

from stulong.errors import IN_COMMAND
from stulong.limits import progress

# Division by zero is NumPy's. Without reference counts or a C wrapper, there is half as much to compile.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
SHARED_ROWS = 10_000  # from which fits gain by running side by side
_thread_pools = cache(ThreadpoolController)
_IS_WORKING = ContextVar("is_working", default=False)  # whether this thread is one of several that take slices

inner: Callable[[Callable[..., Any]], Any] = register_jitable(forceinline=True, **_OPTIONS)  # what only kernels call


@cache
def _say_once() -> None:
    print("Compiling for this computer. It takes a few seconds, and later runs will not need it.", file=sys.stderr)


class _MendingCache(FunctionCache):
    """Numba's files of machine code, written afresh if they cannot be read."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            found = super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            found = self.flush()
        if found is None and IN_COMMAND.get():
            _say_once()
        return found


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function that fills arrays, for Python to call.

    Its machine code is kept on disk, beside the source or in the user's cache folder. Where neither can be written,
    each process compiles it afresh.
    """
    compiled: Any = njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # Numba found no folder for its cache
        compiled._cache = _MendingCache(function)

    @wraps(function)
    def call(*arguments: Any) -> None:
        try:
            compiled(*arguments)
        except SystemError as error:  # how Python reports a Ctrl-C that came while Numba was passing values
            cause = error.__cause__
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise

    return call


def in_slices(work: Callable[[slice], object], length: int, step: int) -> None:
    """Call `work` on consecutive slices of `step` rows, on every core, or on this one if it is itself such work.

    The calling thread takes slices too, so a short job never waits for a thread to wake. A failure or Ctrl-C takes
    effect between slices. No thread outlives the call, so the process can fork afterwards.
    """
    starts = range(0, length, step)
    threads = 1 if _IS_WORKING.get() else min(len(starts), config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    waiting = iter(starts)

    def take_slices() -> None:
        _IS_WORKING.set(threads > 1 or _IS_WORKING.get())
        try:
            for start in waiting:
                work(slice(start, start + step))
        finally:
            deque(waiting, maxlen=0)  # a failure leaves nothing for the other threads

    with ThreadPoolExecutor(max(threads, 1)) as pool:
        helpers = [pool.submit(copy_context().run, take_slices) for _ in range(threads - 1)]
        copy_context().run(take_slices)
    for helper in helpers:
        helper.result()


def for_each[S, T](work: Callable[[S], T], tasks: Sequence[S], rows: int, label: str) -> list[T]:
    """The result of each task, with progress. On a long table they share the cores, as NumPy then frees the GIL."""
    results: dict[int, T] = {}

    def take(at: slice) -> None:
        for place in range(len(tasks))[at]:
            results[place] = work(tasks[place])
            bar.update()

    with progress(label, len(tasks)) as bar, _thread_pools().limit(limits=1, user_api="blas"):  # its threads only spin
        in_slices(take, len(tasks), 1 if rows >= SHARED_ROWS else max(len(tasks), 1))
    return [results[place] for place in range(len(tasks))]
