"""A table as items, `Attribute=value`, and the number of rows that have a set of them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stulong.errors import InputError, listed, not_found

MOST_CODES = 12  # a column with more numbers than this is a measurement, not a set of codes
MOST_PAIR_CELLS = 2_000_000_000  # rows × items², about the bytes that apriori takes for the pairs
BLOCK_CELLS = 4_000_000  # rows × itemsets that are counted at a time
ITEM = re.compile(r"(.*?[^<>!=])=(.+)", re.S)  # the attribute and the value; Age>=20 has neither

Itemset = frozenset[str]
Itemsets = Sequence[Itemset] | np.ndarray


def check_table(table: object) -> None:
    """Refuse anything but a DataFrame with rows and distinct column names."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a DataFrame, not {type(table).__name__}. Read a file with stulong.read_table.")
    if table.empty:
        raise InputError("The table has no rows or no columns. Check the file, or the filter that made the table.")
    names = pd.Index(map(str, table.columns))
    if names.has_duplicates:
        raise InputError(f"The column name {listed(names[names.duplicated()].unique())} is used twice. Rename one.")


def check_size(size: int, most: int, what: str) -> None:
    """Refuse work that the core would take too long over, or could not hold."""
    if size > most:
        raise InputError(f"{what} are too many for stulong.core. Give the table itself to stulong.find_exceptions.")


def label(value: object) -> str:
    """A value as text. A whole number reads the same whether or not missing cells made its column float.

    >>> label(2.0), label(2), label(2.5)
    ('2', '2', '2.5')
    """
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def _categories(column: pd.Series) -> pd.Categorical:
    """A column under the labels of its values, in their order. A measurement is refused."""
    try:
        values = pd.Categorical(column)
    except TypeError:
        raise InputError(f"Column {str(column.name)!r} holds lists or sets. Put one value in each cell.") from None
    kind = values.categories.inferred_type
    is_quantity = kind.startswith(("integer", "floating", "mixed-integer-float", "decimal", "date", "time"))
    if is_quantity and len(values.categories) > MOST_CODES and column.dtype != "category":
        raise InputError(
            f"Column {str(column.name)!r} is continuous, and each of its values would be a category. "
            "Bin it with stulong.prepare(table), drop it, or mark it as codes with astype('category')."
        )
    in_order = getattr(column.dtype, "ordered", column.dtype.kind in "iuf") and len(values.categories) > 2
    codes, labels = pd.factorize(np.array(list(map(label, values.categories)), object))  # 1 and "1" are one value
    return pd.Categorical.from_codes(np.append(codes, -1)[values.codes], labels, in_order)


def one_hot(table: pd.DataFrame) -> pd.DataFrame:
    """The boolean frame that mlxtend wants, with one column for each `Attribute=value`.

    A missing value is no item, and its row still counts, as in the paper. `attrs` records what the columns cannot
    show: each item's attribute, and the attributes that have missing values or an order.

    >>> one_hot(pd.DataFrame({"Smoking": ["no", "yes", None]}))
       Smoking=no  Smoking=yes
    0        True        False
    1       False         True
    2       False        False
    """
    check_table(table)
    columns = {str(name): _categories(column) for name, column in table.items()}
    owners = [name for name, column in columns.items() for _ in column.categories]
    check_size(len(table) * len(owners) ** 2, MOST_PAIR_CELLS, f"{len(table):,} rows of {len(owners):,} items")
    names = pd.Index([f"{name}={value}" for name, column in columns.items() for value in column.categories])
    if names.has_duplicates:
        raise InputError(f"Two values give the item {names[names.duplicated()][0]!r}. Rename a column or a value.")
    flags = [column.codes[:, None] == np.arange(len(column.categories)) for column in columns.values()]
    items = pd.DataFrame(np.hstack(flags), table.index, names)
    items.attrs = {
        "attributes": dict(zip(names, owners, strict=True)),
        "incomplete": [name for name, column in columns.items() if column.isna().any()],
        "scales": {name: len(column.categories) for name, column in columns.items() if column.ordered},
    }
    return items


def attributes_of(items: pd.DataFrame) -> dict[str, str]:
    """Each item's attribute: as `one_hot` recorded it, or else as its name says. A basket's item is its own."""
    check_table(items)
    for name, dtype in items.dtypes.items():
        if dtype != np.bool_ or not isinstance(name, str):
            raise InputError(f"Column {name!r} is not a named item, true or false. Make the frame with core.one_hot.")
    recorded = items.attrs.get("attributes", {})
    guessed = {item: match[1] for item in items if item not in recorded and (match := ITEM.fullmatch(item))}
    for attribute in dict.fromkeys(guessed.values()):
        own = [item for item in guessed if guessed[item] == attribute]
        if items[own].sum(axis=1).max() > 1:
            raise InputError(f"A row has two of {listed(own, 3)}, which read as one attribute's. Use core.one_hot.")
    return {item: recorded.get(item, guessed.get(item, item)) for item in items}


def _places(items: pd.DataFrame, itemsets: Itemsets) -> np.ndarray:
    """Each itemset as a row of column numbers. Short ones are filled up with −1."""
    number = {item: place for place, item in enumerate(items)}
    if unknown := set().union(*itemsets) - number.keys():
        raise not_found("item", min(unknown, key=str), number)
    width = max([1, *map(len, itemsets)])
    rows = [[number[item] for item in itemset] + [-1] * (width - len(itemset)) for itemset in itemsets]
    return np.array(rows, int).reshape(-1, width)


def cross_count(items: pd.DataFrame, left: Itemsets, right: Itemsets) -> np.ndarray:
    """How many rows have each itemset of `left` together with each of `right`. Every row has the empty itemset.

    It is a matrix of itemsets by rows, times one of rows by itemsets. So it holds the rare counts, zero among them,
    that apriori drops and that exceptions are made of.

    >>> items = one_hot(pd.DataFrame({"A": list("yyn"), "Z": list("ynn")}))
    >>> cross_count(items, [{"A=y"}, {"A=n"}], [set(), {"Z=y"}]).tolist()
    [[2, 1], [1, 0]]
    """
    flags = np.vstack([items.to_numpy().T, np.ones(len(items), bool)])  # so item −1 is in every row
    sides = _places(items, left), _places(items, right)
    counts, step = np.zeros((len(left), len(right))), 1 + BLOCK_CELLS // (1 + len(left) + len(right))
    for start in range(0, len(items), step):
        first, second = (flags[side, start : start + step].all(axis=1).astype(np.float32) for side in sides)
        counts += np.matmul(first, second.T)
    return counts.astype(np.int64)


def count(items: pd.DataFrame, itemsets: Itemsets) -> np.ndarray:
    """How many rows have each itemset. One that is named twice is counted once."""
    places, distinct = pd.factorize(np.fromiter(itemsets, object))
    return cross_count(items, distinct, [frozenset()])[places, 0]
