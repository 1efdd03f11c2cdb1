"""The floor of five people. Every frame of findings that an analysis shows or saves passes through `without_few`.

A share may be of few, as in "1 of 19", but never among few. People are counted, not their rows.
"""

import numpy as np
import pandas as pd

from stulong.counting.cells import Cells
from stulong.counting.items import Items
from stulong.mining.named import PARTS, SEGMENT, names_in, parts_of
from stulong.thresholds import LEAST_PEOPLE

_Z, _A, _B = np.indices((2, 2, 2)).astype(bool)
_RISKS = [_Z & _A, _Z & ~_A, ~_Z & _A, ~_Z & ~_A]
DESCRIBED = {  # the groups that a finding's figures describe
    "known lift": [_A & _B, ~_A, ~_B],
    "du": [*_RISKS, _Z & _B, ~_Z & _B],
    "interaction": [*_RISKS, _B],
    "rule in a group": [_Z & _A, _Z & ~_A],
    "value": [_A],
}


def without_few(
    items: Items, findings: pd.DataFrame, kind: str, columns: tuple[str, ...] | None = None
) -> pd.DataFrame:
    """The findings of a kind whose every figure describes enough people. `columns` hold their A, B and Z."""
    parts = parts_of(findings, columns or PARTS[kind])
    items = items.with_named(names_in(*parts))
    sides = [items.numbers(part) for part in parts] + [np.zeros((len(findings), 1), np.int32)] * (3 - len(parts))
    if kind == "interaction":  # it leaves out the answers that are off a scale
        items = items.on_scale(np.unique(np.hstack(sides)))
    return findings[(Cells(items, *sides).people(np.array(DESCRIBED[kind])) >= LEAST_PEOPLE).all(axis=1)]  # type: ignore[arg-type]


def sample_of(items: Items) -> pd.DataFrame:
    """Each value's rows, its share of the known rows (weighted, if they are), and its attribute's missing rows."""
    values = np.flatnonzero(items.mined)[:, None]
    masks, names = items.known[values], np.array(items.attributes, object)[items.attribute[values[:, 0]]]
    frame = pd.DataFrame(
        {
            "attribute": names,
            "value": [
                items.names[item].removeprefix(f"{name}=") for item, name in zip(values[:, 0], names, strict=True)
            ],
            "rows": items.unweighted.count(values),
            "share": items.count(values) / items.count(masks).clip(1e-300),
            "missing": items.unweighted.n - items.unweighted.count(masks),
            "segment": items.frozensets(values),
        }
    )
    return without_few(items, frame, "value", SEGMENT).drop(columns="segment").reset_index(drop=True)
