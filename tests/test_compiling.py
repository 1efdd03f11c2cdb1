import contextvars
import math
import runpy
import threading

import numpy as np
import pytest
from numba import config

from stulong import compiling
from stulong.compiling import in_slices
from stulong.errors import IN_COMMAND

KERNELS = """
from stulong.compiling import kernel

@kernel
def divide(values, by):
    values[0] /= by
"""


def divided(kernels, value, by):
    """By the kernel of a new module, as in a new process."""
    runpy.run_path(str(kernels))["divide"](values := np.array([float(value)]), by)
    return values.item()


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", "")
    (tmp_path / "kernels.py").write_text(KERNELS)
    return tmp_path / "kernels.py"


@pytest.fixture
def threads(monkeypatch):
    monkeypatch.setattr(config, "NUMBA_NUM_THREADS", 3)


def test_a_kernel_divides_as_numpy_does_and_is_kept_on_disk(kernels):
    assert divided(kernels, 1, 0) == math.inf
    assert len(list(kernels.parent.glob("__pycache__/*.nb[ic]"))) == 2


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda own: b"", lambda own: own[: len(own) // 2], lambda own: b"not a pickle"])
def test_a_damaged_cache_mends_itself_and_the_command_says_when_it_compiles(kernels, monkeypatch, ending, damage):
    divided(kernels, 6, 3)
    (file,) = kernels.parent.glob(f"__pycache__/*.{ending}")
    file.write_bytes(damage(file.read_bytes()))
    said = []
    monkeypatch.setattr(compiling, "_say_once", lambda: said.append(1))
    command = contextvars.copy_context()
    command.run(IN_COMMAND.set, True)
    assert [command.run(divided, kernels, 6, 3) for _ in range(2)] == [2, 2]
    assert said == [1]


@pytest.mark.parametrize(("cause", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (ValueError, SystemError)])
def test_ctrl_c_in_a_kernel_is_an_interrupt(kernels, monkeypatch, cause, raised):
    def interrupted(*arguments):
        raise SystemError("returned a result with an exception set") from cause()

    monkeypatch.setattr(compiling, "njit", lambda *given, **options: interrupted)
    with pytest.raises(raised):
        divided(kernels, 6, 3)


def test_a_kernel_runs_where_no_cache_can_be_written(kernels, monkeypatch):
    (blocked := kernels.parent / "__pycache__").touch()  # a file in a folder's place stops even root
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    assert divided(kernels, 6, 3) == 2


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
