"""Shopping baskets, which must be turned into a column for each item before they are mined."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from stulong.core.items import MOST_CODES
from stulong.errors import DoubtError
from stulong.preparing.hints import SURE, hints_of
from stulong.preparing.identifiers import could_be_keys
from stulong.preparing.tally import Tally
from stulong.thresholds import DISTINCT_IF_NAMED, DISTINCT_IF_NOT, LEAST_PEOPLE, MOST_REPEATING


def _are_padded(slots: list[Tally]) -> bool:
    """Whether each row is a list of different items from one stock, filled in turn. Ranked choices are not."""
    slots = sorted(slots, key=lambda slot: (-slot.records.sum(), slot.name))
    if any(hints_of(slot.name)["rank"] for slot in slots):
        return False
    if len(slots) < 2 or not all(slot.is_text for slot in slots) or not slots[-1].has_blanks:
        return False
    filled = np.column_stack([slot.codes >= 0 for slot in slots])
    if (filled[:, 1:] & ~filled[:, :-1]).any():
        return False
    stock = slots[0].values.append([slot.values for slot in slots[1:]]).unique()
    shared = slots[1].values.isin(slots[0].values)
    least = 3 if all(hints_of(slot.name)["item"] for slot in slots) else MOST_CODES + 1
    if len(stock) < least or slots[1].records[shared].sum() < slots[1].records.sum() / 2:
        return False
    items = np.sort(np.column_stack([np.append(stock.get_indexer(slot.values), -1)[slot.codes] for slot in slots]))
    repeats = ((items[:, 1:] == items[:, :-1]) & (items[:, 1:] >= 0)).any(axis=1)
    return bool(np.average(repeats, weights=slots[0].sample.counts) < MOST_REPEATING)


def _are_long(basket: Tally, item: Tally, alone: bool) -> bool:
    """Whether each row is one item of a basket. Names must say so, unless the two columns are `alone`."""
    is_named = hints_of(basket.name)["basket"] and hints_of(item.name)["item"]
    baskets, records = len(basket.values), basket.records.sum()
    if not (is_named or alone) or len(item.values) < 3 or not LEAST_PEOPLE <= baskets <= records / 1.2:
        return False
    if not could_be_keys(basket.values) or not could_be_keys(item.values):
        return False
    pairs = len(pd.unique(basket.codes.astype(np.int64) * (len(item.values) + 1) + item.codes))
    in_runs = np.count_nonzero(np.diff(basket.codes)) < 1.1 * baskets
    if is_named:
        return bool(pairs > DISTINCT_IF_NAMED * records)
    return bool(pairs > DISTINCT_IF_NOT * records and item.is_text and baskets > 20 and (in_runs or records > 200))


def refuse_baskets(tallies: Mapping[str, Tally], mined: Collection[str], chosen: Collection[str]) -> None:
    """Ask about a table of baskets, unless the user has `chosen` how to prepare one of their columns."""
    slots = [tally for name, tally in tallies.items() if name in mined or (tally.is_text and tally.has_blanks)]
    layout, columns = "", []
    if _are_padded(slots):
        layout, columns = "a padded basket layout, with each row's items side by side", [slot.name for slot in slots]
    alone = len(tallies) == 2 and not any(hints_of(name)["row"] == SURE for name in tallies)
    for basket in (tally for name, tally in tallies.items() if alone or hints_of(name)["basket"]):
        for item in tallies.values():
            if item is not basket and _are_long(basket, item, alone):
                layout = f"a long basket layout, with a row for each {item.name!r} of each {basket.name!r}"
                columns = [item.name, basket.name]
    if layout and not set(columns) & set(chosen):
        raise DoubtError(
            f"The table looks like {layout}. Baskets need a column for each item, from mlxtend's TransactionEncoder "
            "as under 'Baskets' in docs/preparing.md.",
            {"these are no baskets": {"set": f"{columns[0]}=keep"}},
        )
