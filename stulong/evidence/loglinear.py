"""The log-linear model with every two-way term and no three-way term, by iterative proportional fitting.

Many small tables are fitted side by side, one in each lane of the processor's vector instructions. They are padded with
empty levels to one shape, and stored as an array of cells by lanes.
"""

import numpy as np

from stulong.compiling import kernel
from stulong.counting.tables import Tables

LANES = 64
CELLS = 100_000  # in all lanes together, unless one table has more
ROUND = 16  # sweeps
MOST_SWEEPS = 4096
MOST_WORK = 5_000_000  # sweeps times cells, for a large table
UNSETTLED = 2.0  # standard errors
# A fit ends when a sweep moves the margins by less than the first figure, in squared standard errors. Some cells only
# creep towards 0, so from the third figure's sweep it also ends when no cell has more than the second left to go.
ROUGH, CLOSE = (3e-5, 0.1, 32), (1e-17, 0.05, 64)
Shape = tuple[int, int, int]


@kernel
def next_batch(shapes: np.ndarray, first: int, strata: int) -> tuple[int, Shape]:
    """How many tables to take together, and the shape that holds each."""
    lanes, i, j, k = 0, 1, 1, 1
    while lanes < min(LANES, len(shapes) - first):
        own = shapes[first + lanes]
        wider = max(i, int(own[0])), max(j, int(own[1])), max(k, int(own[2]))
        if lanes and (lanes + 1) * strata * wider[0] * wider[1] * wider[2] > CELLS:
            break
        lanes, (i, j, k) = lanes + 1, wider
    return lanes, (i, j, k)


@kernel
def move(
    flat: np.ndarray, tables: Tables, first: int, stratum: int, shape: Shape, lanes: np.ndarray, back: bool
) -> None:
    """Copy one stratum of a batch into the lanes, or `back` out of them."""
    for lane in range(lanes.shape[1]):
        size_i, size_j, size_k = (
            tables.shapes[first + lane, 0],
            tables.shapes[first + lane, 1],
            tables.shapes[first + lane, 2],
        )
        place = np.uint64(tables.starts[first + lane] + stratum * size_i * size_j * size_k)
        for i in range(size_i):
            for j in range(size_j):
                for k in range(size_k):
                    cell = np.uint64((i * shape[1] + j) * shape[2] + k)
                    if back:
                        flat[place] = lanes[cell, lane]
                    else:
                        lanes[cell, lane] = flat[place]
                    place += np.uint64(1)


@kernel
def _round(
    observed: np.ndarray,
    targets: np.ndarray,
    fitted: np.ndarray,
    shape: Shape,
    room: Shape,
    least: float,
    active: np.ndarray,
) -> None:
    """Scale to each two-way margin in turn. The first round is given `observed`, and fills the targets from it."""
    lanes, strides = fitted.shape[1], (room[1] * room[2], room[2], 1)
    step, factor = np.zeros(lanes), np.zeros(lanes)
    for sweep in range(ROUND):
        margin, is_first = 0, sweep == 0 and len(observed) > 0
        for summed in (2, 0, 1):
            first, second, stride = (summed + 1) % 3, (summed + 2) % 3, strides[summed]
            for p in range(shape[first]):
                for q in range(shape[second]):
                    base = p * strides[first] + q * strides[second]
                    for cell in range(base, base + stride * shape[summed], stride):
                        if is_first:
                            for lane in range(lanes):
                                targets[margin, lane] += observed[cell, lane]
                                fitted[cell, lane] = 1.0 if summed == 2 else fitted[cell, lane]
                        for lane in range(lanes):
                            factor[lane] = fitted[cell, lane] + (factor[lane] if cell > base else 1e-300)
                    for lane in range(lanes):
                        target, now = targets[margin, lane], factor[lane]
                        step[lane] += (target - now) * (target / now - 1)
                        factor[lane] = target / now if active[lane] > 0 else 1.0
                    for cell in range(base, base + stride * shape[summed], stride):
                        for lane in range(lanes):
                            fitted[cell, lane] *= factor[lane]
                    margin += 1
        left = 0.0
        for lane in range(lanes):
            active[lane] = active[lane] if is_first or step[lane] > least else 0.0
            step[lane], left = 0.0, left + active[lane]
        if not left:
            return


@kernel
def _only(lanes: np.ndarray, which: np.ndarray) -> np.ndarray:
    out = np.empty((len(lanes), len(which)))
    for cell in range(len(lanes)):
        for place in range(len(which)):
            out[cell, place] = lanes[cell, which[place]]
    return out


@kernel
def fit_lanes(
    observed: np.ndarray, shape: Shape, room: Shape, precision: tuple[float, float, int], fitted: np.ndarray
) -> np.ndarray:
    """Fit tables of a shape that are stored in that of `room`, and say how far each may be from its end.

    A lane stops by itself, so a table's fit does not depend on its neighbours. The slow ones go on alone.
    """
    lanes = observed.shape[1]
    targets = np.zeros((shape[0] * shape[1] + shape[1] * shape[2] + shape[2] * shape[0], lanes))
    active, distance = np.ones(lanes), np.zeros(lanes)
    _round(observed, targets, fitted, shape, room, precision[0], active)
    for sweeps in range(2 * ROUND, min(MOST_SWEEPS, 2 * ROUND + MOST_WORK // len(fitted)) + 1, ROUND):
        which = np.flatnonzero(active)
        if not len(which):
            break
        slow, going = _only(fitted, which), np.ones(len(which))
        _round(observed[:0], _only(targets, which), slow, shape, room, precision[0], going)
        for place, lane in enumerate(which):
            most = 0.0
            for cell in range(len(slow)):
                most = max(most, (slow[cell, place] - fitted[cell, lane]) ** 2 / (slow[cell, place] + 1))
                fitted[cell, lane] = slow[cell, place]
            distance[lane] = np.sqrt(most) * sweeps / ROUND * going[place]
            active[lane] = going[place] > 0 and (distance[lane] > precision[1] or sweeps < precision[2])
    return distance


@kernel
def fit(tables: Tables) -> np.ndarray:
    """The fitted tables, laid out as the observed ones are. One whose fit does not settle is NaN."""
    out, first = np.empty_like(tables.totals), 0
    while first < len(tables.shapes):
        lanes, shape = next_batch(tables.shapes, first, tables.strata)
        for stratum in range(tables.strata):
            observed = np.zeros((shape[0] * shape[1] * shape[2], lanes))
            move(tables.totals, tables, first, stratum, shape, observed, False)
            fitted = np.zeros(observed.shape)
            distance = fit_lanes(observed, shape, shape, CLOSE, fitted)
            for lane in range(lanes):
                if distance[lane] > UNSETTLED:
                    for cell in range(len(fitted)):
                        fitted[cell, lane] = np.nan
            move(out, tables, first, stratum, shape, fitted, True)
        first += lanes
    return out
