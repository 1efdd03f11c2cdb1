"""Who is in a table."""

import numpy as np
import pandas as pd

from stulong.analysis.privacy import without_few
from stulong.counting.items import Items
from stulong.mining.named import SEGMENT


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
