"""The cells of a text file or a sheet, before they have types. Work on them is done once for each distinct value."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from stulong.numerals import as_mask


@dataclass(frozen=True)
class Cells:
    """A column: each row's place among the values, or -1 once it is missing."""

    codes: np.ndarray
    values: pa.Array
    declared: np.ndarray  # the values that a sheet holds as numbers or dates, and that we have spelled

    @classmethod
    def of(cls, texts: pa.ChunkedArray) -> "Cells":
        parts = texts.dictionary_encode().chunks  # they share one dictionary
        values = parts[-1].dictionary
        return cls(np.concatenate([part.indices.to_numpy() for part in parts]), values, np.zeros(len(values), bool))

    def counts(self) -> np.ndarray:
        """The rows with each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, per_value: np.ndarray, missing: object) -> np.ndarray:
        """One result for each value, back on the rows."""
        return np.append(per_value, np.array(missing, per_value.dtype))[self.codes]

    def holds(self, text: str) -> np.ndarray:
        """The rows that hold a text, whatever spaces surround it."""
        return self.spread(as_mask(compute.equal(compute.utf8_trim_whitespace(self.values), text)), False)

    def at(self, row: int) -> str:
        return self.values[self.codes[row]].as_py().strip()

    def without(self, unwanted: np.ndarray) -> "Cells":
        """With some values made missing."""
        if not unwanted.any():
            return self
        places = np.where(unwanted, -1, np.cumsum(~unwanted) - 1).astype(np.int32)
        return Cells(self.spread(places, -1), self.values.filter(~unwanted), self.declared[~unwanted])

    def only(self, rows: np.ndarray) -> "Cells":
        """Some rows, and only their values."""
        if rows.all():
            return self
        kept = replace(self, codes=self.codes[rows])
        return kept.without(kept.counts() == 0)

    def categorical(self) -> pd.Categorical:
        """With the values in alphabetical order."""
        names = self.values.unique().sort()
        codes = self.spread(compute.index_in(self.values, names).to_numpy(), -1)
        return pd.Categorical.from_codes(codes, pd.Index(pd.array(names, "str")), validate=False)


@dataclass(frozen=True)
class Grid:
    """What stands under a header."""

    header: list[list[str]]  # its rows, each as wide as the columns
    columns: list[Cells]
    lines: np.ndarray  # where each row starts in the file
    separator: str | None = None
    na_is_missing: bool | None = None  # what the file's quotes say of NA, if anything
