"""The names and numbers that users give. Imports no scientific library, so that a command can refuse at once."""

from collections.abc import Iterable

from stulong.core.thresholds import check_length, check_number, check_share

__all__ = ["Names", "as_list", "check_length", "check_number", "check_share"]

Names = str | Iterable[str] | None


def as_list(names: Names) -> list[str]:
    """One name, several or none, as a list without repeats."""
    if names is None:
        return []
    return (
        list(dict.fromkeys(map(str, names)))
        if isinstance(names, Iterable) and not isinstance(names, str)
        else [str(names)]
    )
