"""The paper's thresholds, and checks on those that users set."""

import math
from numbers import Integral, Real

from stulong.errors import InputError, option

MIN_SUPPORT = 0.01  # the least share of rows for a rule, and for a probe
MIN_IM = 0.30  # an exception lacks at least this share of the rows expected
MIN_DU = 0.05  # and at least this much more than either side lacks alone


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> None:
    """Refuse anything but a number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{option(name)} must be a number, not {value!r}.")
    number = float(value)
    if number > high:
        hint = f" For {number:g}%, write {number / 100:g}." if number / 100 <= high else ""
        raise InputError(f"{option(name)} must be at most {high:g}, not {number:g}.{hint}")
    if number < low:
        raise InputError(f"{option(name)} must be at least {low:g}, not {number:g}.")


def check_share(name: str, value: object) -> None:
    """Refuse anything but a share above 0 and up to 1."""
    check_number(name, value, 0, 1)
    if value == 0:
        raise InputError(f"{option(name)} must be above 0. For 1%, write 0.01.")


def check_length(name: str, value: object, least: int = 1) -> None:
    """Refuse anything but None or a whole number of at least `least`."""
    if value is not None and (isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least):
        raise InputError(f"{option(name)} must be a whole number of at least {least}, not {value!r}.")


def least_count(share: float, n: int) -> int:
    """The fewest of `n` rows that reach a share. A count exactly on it passes.

    >>> least_count(0.28, 25), math.ceil(0.28 * 25)
    (7, 8)
    """
    count = max(1, math.floor(share * n) - 1)
    while count / n < share:
        count += 1
    return count
