"""Numbers as saved tables hold them."""

import numpy as np
import pandas as pd

DIGITS = 8
EXACT_POWERS = 22  # of ten, in a float


def _rounded(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        decimals = DIGITS - 1 - np.floor(np.log10(np.abs(values)))
    is_usual = (decimals >= 0) & (decimals <= EXACT_POWERS)
    scale = 10 ** np.where(is_usual, decimals, 0)
    rounded = np.round(values * scale) / scale
    others = np.isfinite(decimals) & ~is_usual
    rounded[others] = [float(f"{value:.{DIGITS}g}") for value in values[others]]
    return rounded


def steady(frame: pd.DataFrame) -> pd.DataFrame:
    """Eight digits of each float. The others double a file's size, and differ from one processor to another.

    >>> steady(pd.DataFrame({"p": [1 / 3, -2e-40 / 3, 1e12 / 7, 0, np.inf, np.nan]}))["p"].tolist()
    [0.33333333, -6.6666667e-41, 142857140000.0, 0.0, inf, nan]
    """
    floats = frame.select_dtypes(float).items()
    return frame.assign(**{str(name): _rounded(column.to_numpy(float, na_value=np.nan)) for name, column in floats})
