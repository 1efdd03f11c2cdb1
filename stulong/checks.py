"""Checks on the numbers that users set. Imports no scientific library, so that a command can refuse at once."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

from stulong.errors import InputError

Names = str | Iterable[str] | None


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> None:
    """Refuse anything but a number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if number > high:
        hint = f" For {number:g}%, write {number / 100:g}." if number / 100 <= high else ""
        raise InputError(f"{name} must be at most {high:g}, not {number:g}.{hint}")
    if number < low:
        raise InputError(f"{name} must be at least {low:g}, not {number:g}.")


def check_share(name: str, value: object) -> None:
    """Refuse anything but a share above 0 and up to 1."""
    check_number(name, value, 0, 1)
    if value == 0:
        raise InputError(f"{name} must be above 0. For 1%, write 0.01.")


def check_length(name: str, value: object, least: int = 1) -> None:
    """Refuse anything but None or a whole number of at least `least`."""
    if value is not None and (isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def least_count(share: float, n: int) -> int:
    """The fewest of `n` rows that reach a share. A count exactly on it passes.

    >>> least_count(0.28, 25), math.ceil(0.28 * 25)
    (7, 8)
    """
    count = max(1, math.floor(share * n) - 1)
    while count / n < share:
        count += 1
    return count


def as_list(names: Names) -> list[str]:
    """One name, several or none, as a list without repeats."""
    if names is None:
        return []
    return (
        list(dict.fromkeys(map(str, names)))
        if isinstance(names, Iterable) and not isinstance(names, str)
        else [str(names)]
    )
