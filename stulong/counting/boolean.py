"""The boolean frame that mlxtend wants, and the way back from it to attributes.

Its `attrs` record what the columns cannot show. pandas loses or outdates them at will, so the way back checks them
against the columns, and refuses where a row with no value could mean two things.
"""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from stulong.counting.bitsets import pack, unpack
from stulong.counting.items import Attribute, Items
from stulong.errors import InputError, listed
from stulong.limits import check_memory

_ITEM = re.compile(r"(.*?[^<>!=])=(.+)", re.S)


def as_frame(items: Items, index: pd.Index) -> pd.DataFrame:
    """One column for each item."""
    chosen = np.flatnonzero(items.mined)
    chosen = chosen[np.argsort(items.attribute[chosen], kind="stable")]
    check_memory(len(chosen) * items.rows, f"A frame of {len(chosen):,} items", "Use stulong.prepare first.")
    names = [items.names[item] for item in chosen]
    frame = pd.DataFrame(unpack(items.bits[chosen], items.rows).T, index, names, copy=False)
    frame.attrs = {
        "attributes": {
            name: items.attributes[place] for name, place in zip(names, items.attribute[chosen], strict=True)
        },
        "incomplete": sorted(column.name for column in items.columns if column.incomplete),
        "scales": {column.name: column.scale for column in items.columns if column.scale},
        "ranges": {name: list(span) for column in items.columns for name, span in column.ranges.items()},
    }
    return frame


def _is_flag(dtype: Any) -> bool:
    return not isinstance(dtype, pd.CategoricalDtype) and is_bool_dtype(dtype)


def _refuse(cause: str) -> NoReturn:
    raise InputError(
        f"{cause} Join, drop and rename columns in the table of categories, and pass that table or a new one_hot of it."
    )


def is_boolean(table: pd.DataFrame) -> bool:
    """Whether every cell is true or false. A frame of items with other columns joined to it is refused."""
    dtypes = table.dtypes.tolist()
    flags = [place for place, dtype in enumerate(dtypes) if _is_flag(dtype)]
    if len(flags) == len(dtypes) and not any(table.iloc[:, k].hasnans for k in flags if dtypes[k] != np.bool_):
        return True
    owners = pd.Index([match[1] for k in flags if (match := _ITEM.fullmatch(str(table.columns[k])))])
    if owners.has_duplicates:
        _refuse(f"The items of {listed(owners[owners.duplicated()].unique())} stand among columns of another kind.")
    return False


def _recorded(name: str, items: list[str], bits: dict[str, np.ndarray], attrs: Any, everyone: np.ndarray) -> Attribute:
    """An attribute that `one_hot` made, from the columns that are left of it."""
    spans = attrs.get("ranges", {})
    values = [item for item in items if item not in spans]
    dropped, incomplete = [item for item in values if item not in bits], name in attrs.get("incomplete", ())
    levels = np.array([bits.get(item, np.zeros_like(everyone)) for item in values])
    uncovered = everyone & ~np.bitwise_or.reduce(levels)
    if uncovered.any() and len(dropped) + incomplete != 1:
        _refuse(f"Some rows have no value of {name!r}, and could have a missing value or one whose column is gone.")
    if dropped:
        levels[values.index(dropped[0])] = uncovered
    shown = [item if item in bits else "" for item in values]
    ranges = {item: (spans[item][0], spans[item][1]) for item in items if item in spans and item in bits}
    return Attribute(name, shown, levels, incomplete, 0 if dropped else attrs.get("scales", {}).get(name, 0), ranges)


def _unrecorded(bits: dict[str, np.ndarray], everyone: np.ndarray) -> Iterator[Attribute]:
    """Columns named `Attribute=value` must give each row one value. Any other is a basket's item."""
    groups: dict[str, list[str]] = {}
    for item in bits:
        groups.setdefault(match[1] if (match := _ITEM.fullmatch(item)) else item, []).append(item)
    for name, items in groups.items():
        levels = np.array([bits[item] for item in items])
        if items == [name]:
            yield Attribute(name, [name, ""], np.vstack([levels, everyone & ~levels[0]]))
        elif np.bitwise_count(levels).sum() == np.bitwise_count(everyone).sum() and np.array_equal(
            np.bitwise_or.reduce(levels), everyone
        ):
            yield Attribute(name, items, levels)
        else:
            _refuse(
                f"The columns {listed(items, 3)} do not give each row one value of {name!r}, and the frame does not "
                "say why. If they are a basket's items, take the equals sign out of their names. Otherwise:"
            )


def attributes_of(frame: pd.DataFrame) -> list[Attribute]:
    """The attributes of a boolean frame."""
    bits = dict(zip(map(str, frame.columns), pack(frame.to_numpy(bool).T), strict=True))
    everyone, owners = pack(np.ones(len(frame), bool)), frame.attrs.get("attributes", {})
    strangers = {item: rows for item, rows in bits.items() if item not in owners}
    if strangers and (gone := [item for item in owners if item not in bits]):
        _refuse(f"The frame has lost {listed(gone, 3)} and gained {listed(strangers, 3)}, which may be the same items.")
    groups: dict[str, list[str]] = {}
    for item, name in owners.items():
        groups.setdefault(name, []).append(item)
    kept = {name: items for name, items in groups.items() if not bits.keys().isdisjoint(items)}
    recorded = [_recorded(name, items, bits, frame.attrs, everyone) for name, items in kept.items()]
    return [*recorded, *_unrecorded(strangers, everyone)]
