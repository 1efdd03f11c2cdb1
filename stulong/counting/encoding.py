"""From a table of categories, or a boolean frame, to items."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from stulong.checks import Names, as_list
from stulong.columns import categories, check_table, is_continuous, label, refuse_continuous
from stulong.counting.bitsets import pack
from stulong.counting.boolean import as_frame, attributes_of, is_boolean
from stulong.counting.items import Attribute, Items, Table
from stulong.counting.sample import Strata
from stulong.design import Design, Sample
from stulong.errors import InputError
from stulong.limits import check_memory
from stulong.preparing.order import ordered_run
from stulong.preparing.roles import count_column

MANY_VALUES = 256  # in a column with more, only the values that a search can use are encoded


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
        return table, Sample(Design())
    rows = design.analysed(table)
    sample = Sample.of(table, design, rows)
    return (table if rows.all() else table[rows]).drop(columns=design.columns), sample


def without_measurements(table: pd.DataFrame, kept: Collection[str] = ()) -> pd.DataFrame:
    """The table for named findings, to which a continuous column, such as a target, is no obstacle."""
    check_table(table)
    measured = [name for name, column in table.items() if str(name) not in kept and is_continuous(column)]
    return table.drop(columns=measured) if measured else table


def encode_sample(
    table: pd.DataFrame,
    sample: Sample,
    min_support: float = 1,
    named: Collection[str] = (),
    whole: Collection[str] = (),
    adjust: Names = None,
) -> Items:
    """Encode the rows that `sampled` gave."""
    strata = Strata.of(table, as_list(adjust), sample.weights)
    if strata.names:
        table = table.drop(columns=[name for name in table.columns if str(name) in strata.names])
    if not table.shape[1]:
        raise InputError("No column is left to mine. Add some beside those that are held fixed or describe the sample.")
    if is_boolean(table):
        return Items.of(attributes_of(table), sample, strata)
    refuse_continuous(table)
    columns = [
        attribute_of(column, 0 if str(name) in whole else min_support, named, sample.weights)
        for name, column in table.items()
    ]
    return Items.of(columns, sample, strata)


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
    return as_frame(Items.of(columns, Sample(Design()), Strata.none(len(table))), table.index)
