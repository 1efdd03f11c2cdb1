"""From a table of categories to items, and between items and the boolean frame that mlxtend wants.

That frame's `attrs` record what its columns cannot show. pandas loses or outdates them at will, so the way back checks
them against the columns, and refuses where a row with no value could mean two things.
"""

from collections.abc import Collection, Iterator
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from stulong.columns import categories, is_continuous, refuse_continuous
from stulong.core.items import ITEM, check_table, label
from stulong.counting.bitsets import pack, unpack
from stulong.counting.items import Attribute, Items, Table
from stulong.design import Design, Sample
from stulong.errors import InputError, check_choice, listed
from stulong.limits import check_memory
from stulong.options import Names, as_list
from stulong.preparing.order import ordered_run
from stulong.preparing.roles import count_column
from stulong.thresholds import MANY_VALUES


def attribute_of(
    column: pd.Series, share: float = 0, named: Collection[str] = (), weights: np.ndarray | None = None
) -> Attribute:
    """One level for each value. Of very many values, all but the named ones and those with a `share` are pooled."""
    name = str(column.name)
    codes, values = categories(column)
    labels = [label(value) for value in values.tolist()]
    if len(set(labels)) < len(labels):  # 1 and "1" are one value
        merged, kept = pd.factorize(np.array(labels, object))
        codes, labels = np.append(merged, -1)[codes], kept.tolist()
    items = [f"{name}={text}" for text in labels] or [""]
    incomplete = bool(codes.min() < 0)
    if len(items) <= MANY_VALUES:
        in_order = getattr(column.dtype, "ordered", column.dtype.kind in "iuf")
        levels = pack(codes == np.arange(len(items), dtype=codes.dtype)[:, None])
        return Attribute(name, items, levels, incomplete, ordered_run(labels) if in_order and len(labels) > 2 else 0)
    totals = np.bincount(codes + 1, weights, len(items) + 1)
    wanted = (totals[1:] / totals.sum() >= share) | np.array([item in named for item in items])
    check_memory(wanted.sum() * len(codes) / 4, f"The values of column {name!r}", "Use stulong.prepare first.")
    rest = [] if wanted.all() else [pack(np.append(~wanted, False)[codes])]
    levels = np.array([*(pack(codes == code) for code in np.flatnonzero(wanted)), *rest])
    shown = [items[code] for code in np.flatnonzero(wanted)] + [""] * len(rest)
    return Attribute(name, shown, levels, incomplete, pooled=bool(rest))


def sampled(table: pd.DataFrame, design: Design | None) -> tuple[pd.DataFrame, Sample]:
    """The rows that a design analyses, without its columns, and their weights and clusters."""
    check_table(table)
    if design is None and (name := count_column(table)) is not None:
        raise InputError(
            f"Column {name!r} holds counts. Pass design=stulong.Design(count={name!r}), "
            "or design=stulong.Design() to take each row as one record."
        )
    if not isinstance(design, Design | None):
        raise InputError(f"design must be a stulong.Design, such as Design(weight='w'), not {design!r}.")
    if design is None or not design.columns:
        return table, Sample(Design(), rows=len(table))
    rows = design.analysed(table)
    sample = Sample.of(table, design, rows)
    return (table if rows.all() else table[rows]).drop(columns=design.columns), sample


def without_measurements(table: pd.DataFrame, kept: Collection[str] = ()) -> pd.DataFrame:
    """The table for named findings, to which a continuous column, such as a target, is no obstacle."""
    check_table(table)
    measured = [name for name, column in table.items() if str(name) not in kept and is_continuous(column)]
    return table.drop(columns=measured) if measured else table


def columns_named(table: pd.DataFrame, names: Names) -> pd.DataFrame:
    """Some columns, by their names as text."""
    places = {str(name): place for place, name in enumerate(table.columns)}
    for name in (wanted := dict.fromkeys(as_list(names))):
        check_choice("column", name, places)
    return table.iloc[:, [places[name] for name in wanted]]


def encode_sample(
    table: pd.DataFrame,
    sample: Sample,
    min_support: float = 1,
    named: Collection[str] = (),
    whole: Collection[str] = (),
    adjust: Names = None,
) -> Items:
    """Encode the rows that `sampled` gave."""
    adjusters = columns_named(table, adjust)
    table = table.drop(columns=adjusters.columns) if adjusters.shape[1] else table
    if not table.shape[1]:
        raise InputError("No column is left to mine. Add some beside those that are held fixed or describe the sample.")
    if is_boolean(table):
        return Items.of(attributes_of(table), sample).holding(adjusters)
    refuse_continuous(table)
    columns = [
        attribute_of(column, 0 if str(name) in whole else min_support, named, sample.weights)
        for name, column in table.items()
    ]
    return Items.of(columns, sample).holding(adjusters)


def encode(
    table: Table,
    min_support: float = 1,
    named: Collection[str] = (),
    whole: Collection[str] = (),
    design: Design | None = None,
    adjust: Names = None,
) -> Items:
    """Encode a table for a search at `min_support` that also uses named items, and every value of `whole` columns.

    The columns of the design, and those that `adjust` holds fixed, are no attributes. Items keep their own.
    """
    if not isinstance(table, Items):
        table = encode_sample(*sampled(table, design), min_support, named, whole, adjust)
    return table.with_named(named) if named else table


def one_hot(table: pd.DataFrame) -> pd.DataFrame:
    """The boolean frame that mlxtend wants, with one column for each `Attribute=value`.

    A missing value is no item, and its row still counts. The other functions take the frame in place of the table. If
    its columns are joined, dropped or renamed, they give the table's own answer or refuse.

    >>> one_hot(pd.DataFrame({"Smoking": ["no", "yes", None]}))
       Smoking=no  Smoking=yes
    0        True        False
    1       False         True
    2       False        False
    """
    check_table(table)
    if "attributes" in table.attrs and is_boolean(table):
        return table.copy()
    refuse_continuous(table)
    values = sum(len(categories(column)[1]) for _, column in table.items())
    check_memory(1.3 * values * len(table), f"A frame of {values:,} items", "Use stulong.prepare first.")
    columns = [attribute_of(column) for _, column in table.items()]
    return as_frame(Items.of(columns, Sample(Design(), rows=len(table))), table.index)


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
    owners = pd.Index([match[1] for k in flags if (match := ITEM.fullmatch(str(table.columns[k])))])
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
    in_order = 0 if dropped else attrs.get("scales", {}).get(name, 0)
    scale = ordered_run([item.removeprefix(f"{name}=") for item in values[:in_order]])  # the core's has "Refused" too
    return Attribute(name, shown, levels, incomplete, scale, ranges)


def _unrecorded(bits: dict[str, np.ndarray], everyone: np.ndarray) -> Iterator[Attribute]:
    """Columns named `Attribute=value` must give each row one value. Any other is a basket's item."""
    groups: dict[str, list[str]] = {}
    for item in bits:
        groups.setdefault(match[1] if (match := ITEM.fullmatch(item)) else item, []).append(item)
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
