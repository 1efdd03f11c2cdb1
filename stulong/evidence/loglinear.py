"""The log-linear model with every two-way term and no three-way term, by iterative proportional fitting.

Many small tables are fitted side by side, one in each lane of the processor's vector instructions. They are padded with
empty levels to one shape, and stored as an array of cells by lanes.
"""

import numpy as np

from stulong.compiling import kernel
from stulong.counting.tables import Tables

LANES = 64
CELLS = 100_000  # in all lanes together, unless one table has more
# A fit's distance from its end is taken as its last step times its sweeps, since some cells only creep towards 0. Both
# are in squared standard errors. A precision is the distance that will do, and the sweeps from which it will.
ROUGH, CLOSE = (1e-3, 2), (1e-4, 200)
LAST_STEP = 1e-17
MOST_SWEEPS = 20_000
UNSETTLED = 1.0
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
def fit_lanes(
    observed: np.ndarray, shape: Shape, room: Shape, precision: tuple[float, int], fitted: np.ndarray
) -> np.ndarray:
    """Fit tables of a shape that are stored in that of `room`, and say how far each is from settled.

    A lane stops by itself, so a table's fit does not depend on its neighbours.
    """
    lanes, strides = observed.shape[1], (room[1] * room[2], room[2], 1)
    targets = np.zeros((shape[0] * shape[1] + shape[1] * shape[2] + shape[2] * shape[0], lanes))
    active, error, step, factor = np.ones(lanes), np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    for sweep in range(MOST_SWEEPS):
        margin = 0
        for summed in (2, 0, 1):
            first, second, stride = (summed + 1) % 3, (summed + 2) % 3, strides[summed]
            for p in range(shape[first]):
                for q in range(shape[second]):
                    base = p * strides[first] + q * strides[second]
                    for cell in range(base, base + stride * shape[summed], stride):
                        if sweep == 0:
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
            if active[lane] > 0:
                error[lane] = step[lane] * (sweep + 1) ** 2
                active[lane] = step[lane] > LAST_STEP and (error[lane] > precision[0] or sweep + 1 < precision[1])
            step[lane], left = 0.0, left + active[lane]
        if not left:
            break
    return error


@kernel
def fit(tables: Tables) -> np.ndarray:
    """The fitted tables, laid out as the observed ones are. One whose fit does not settle is NaN."""
    out, first = np.empty_like(tables.totals), 0
    while first < len(tables.shapes):
        lanes, shape = next_batch(tables.shapes, first, tables.strata)
        for stratum in range(tables.strata):
            observed = np.zeros((shape[0] * shape[1] * shape[2], lanes))
            move(tables.totals, tables, first, stratum, shape, observed, False)
            fitted = np.empty(observed.shape)
            error = fit_lanes(observed, shape, shape, CLOSE, fitted)
            for lane in range(lanes):
                if error[lane] > UNSETTLED:
                    for cell in range(len(fitted)):
                        fitted[cell, lane] = np.nan
            move(out, tables, first, stratum, shape, fitted, True)
        first += lanes
    return out
