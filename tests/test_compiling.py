import math
import runpy
import threading

import pytest
from numba import config

from stulong.compiling import in_slices

KERNELS = """
from stulong.compiling import kernel

@kernel
def ratio(a, b):
    return a / b

@kernel(fastmath=True)
def twice(a):
    return 2 * a
"""


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", "")
    (tmp_path / "kernels.py").write_text(KERNELS)
    return tmp_path / "kernels.py"


@pytest.fixture
def threads(monkeypatch):
    monkeypatch.setattr(config, "NUMBA_NUM_THREADS", 3)


def test_a_kernel_divides_as_numpy_does_and_is_kept_on_disk(kernels):
    made = runpy.run_path(str(kernels))
    assert made["ratio"](1, 0) == math.inf
    assert made["twice"](2) == 4
    assert made["twice"].targetoptions["fastmath"]
    assert made["twice"].targetoptions["nogil"]
    assert len(list(kernels.parent.glob("__pycache__/*.nbi"))) == 2


def test_a_kernel_runs_where_no_cache_can_be_written(kernels, monkeypatch):
    (blocked := kernels.parent / "__pycache__").touch()  # a file in a folder's place stops even root
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    assert runpy.run_path(str(kernels))["ratio"](6, 3) == 2


def test_every_row_is_taken_once_and_inner_slices_stay_on_their_thread(threads):
    taken, all_there, before = [], threading.Barrier(3, timeout=30), threading.active_count()

    def outer(part):
        all_there.wait()
        own = threading.current_thread()
        in_slices(lambda inner: taken.append((part.start + inner.start, threading.current_thread() is own)), 10, 1)

    for _ in range(2):
        taken.clear()
        in_slices(outer, 60, 10)
        assert sorted(taken) == [(row, True) for row in range(60)]
    assert threading.active_count() == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_a_failure_reaches_the_caller_and_stops_the_rest(threads, failure):
    taken = []

    def work(part):
        taken.append(part)
        if part.start == 5:
            raise failure

    with pytest.raises(failure):
        in_slices(work, 10**7, 1)
    assert len(taken) < 10**6
