"""The log-linear model with every two-way term and no three-way term, by iterative proportional fitting."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stulong.compiling import kernel

FIRST_SWEEPS, MOST_SWEEPS = 8, 4096
MOST_WORK = 5_000_000  # sweeps times cells, for a large table
UNSETTLED = 2.0  # standard errors that a cell may still have to go


class Precision(NamedTuple):
    """When a fit ends. Some cells only creep towards 0, so after some sweeps it is enough that they are near."""

    step: float  # by which a sweep moves the margins, in squared standard errors
    distance: float  # that any cell has left to go, in standard errors
    sweeps: int


ROUGH, CLOSE = Precision(3e-5, 0.1, 32), Precision(1e-17, 0.05, 64)


@kernel
def _sweep(
    fitted: np.ndarray, margins: np.ndarray, runs: np.ndarray, most: int, least: float, state: np.ndarray
) -> None:
    """Scale to each margin in turn, whose cells `runs` gives as a range. A lane stops when its step is the `least`."""
    active, step, factor = state[0], state[1], state[2]
    for _ in range(most):
        for margin in range(len(runs)):
            cells, target = range(runs[margin, 0], runs[margin, 1], runs[margin, 2]), margins[margin]
            for cell in cells:
                own = fitted[cell]
                for lane in range(len(own)):
                    factor[lane] = own[lane] + (factor[lane] if cell > runs[margin, 0] else 1e-300)
            for lane in range(len(target)):
                quotient = target[lane] / factor[lane]
                step[lane] += (target[lane] - factor[lane]) * (quotient - 1)
                factor[lane] = quotient if active[lane] > 0 else 1.0
            for cell in cells:
                own = fitted[cell]
                for lane in range(len(own)):
                    own[lane] *= factor[lane]
        left = 0
        for lane in range(len(active)):
            active[lane] = active[lane] if step[lane] > least else 0.0
            step[lane], left = 0.0, left + (active[lane] > 0)
        if not left:
            return


@lru_cache(256)
def _runs(shape: tuple[int, ...]) -> np.ndarray:
    """For each cell of the three two-way margins, the first, the end and the stride of the cells that it sums."""
    cells, runs = np.arange(np.prod(shape)).reshape(shape), []
    for axis in (2, 0, 1):
        first, stride = cells.take(0, axis).ravel(), int(np.prod(shape[axis + 1 :]))
        runs.append(np.column_stack([first, first + stride * shape[axis], np.full(len(first), stride)]))
    return np.concatenate(runs)


def fit(observed: np.ndarray, precision: Precision) -> np.ndarray:
    """The fit of each table in a batch, or NaN where it does not settle.

    A lane stops by itself, so a table's fit does not depend on its neighbours. The slow ones go on alone, for as many
    sweeps again, and what they move by is about what they have left to go.
    """
    lanes, runs = observed.shape[3], _runs(observed.shape[:3])
    margins = np.concatenate([observed.sum(axis).reshape(-1, lanes) for axis in (2, 0, 1)])
    fitted, state = np.ones((observed.size // lanes, lanes)), np.ones((3, lanes))
    _sweep(fitted, margins, runs, FIRST_SWEEPS, precision.step, state)
    slow, sweeps, distance = np.flatnonzero(state[0]), FIRST_SWEEPS, np.zeros(lanes)
    while len(slow) and sweeps < np.clip(MOST_WORK // len(fitted), 32, MOST_SWEEPS):
        before, state = fitted.take(slow, axis=1), np.ones((3, len(slow)))
        _sweep(after := before.copy(), margins.take(slow, axis=1), runs, sweeps, precision.step, state)
        fitted[:, slow], sweeps = after, 2 * sweeps
        distance[slow] = state[0] * np.sqrt(((after - before) ** 2 / (after + 1)).max(axis=0))
        slow = slow[(state[0] > 0) & ((distance[slow] > precision.distance) | (sweeps < precision.sweeps))]
    fitted[:, distance > UNSETTLED] = np.nan
    return fitted.reshape(observed.shape)
