"""One column as numbered categories."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import compute

from stulong.core.items import MOST_CODES
from stulong.errors import InputError, listed
from stulong.numerals import Numerals

_PLAIN_NUMBERS = (np.int64, np.int32, np.int16, np.int8, np.uint8, np.float64, np.bool_)
_SHORT_FLOATS = {"float16", "float32", "Float32", "halffloat[pyarrow]", "float[pyarrow]"}
CODE_SHAPE = re.compile(r"[789]|-[1-9]|-?(([5-9])\2+|9+[5-9]|9{2,}\d|8+[89]|9{2,}\.9+)")  # as surveys code a refusal
_NO_ANSWER = re.compile(
    r"(?:\w+ )?refus(?:ed?|al)\b.*|declined(?: to .*)?|withheld|unknown|unsure|skipped|(?:valid|legitimate) skip|"
    r"(?:system )?missing(?: data| value)?|dk|na|iap|niu|inapplicable|does(?: not|n.?t) apply|"
    r"(?:i(?: would|.d)? )?(?:do not|don.?t|can.?t|cannot) (?:know|say|remember|recall|choose).*|"
    r"(?:i(?: would|.d)? )?(?:prefer|rather) not.*|no (?:answer|opinion|response)|"
    r"not (?:sure|known|applicable|available|stated|asked|answered|ascertained|reported|recorded|in universe)"
)


def numbers_in_text(values: pd.Index) -> np.ndarray:
    """The number in each of a column's distinct values, as `read_table` would read it; NaN where there is none.

    >>> numbers_in_text(pd.Index(["$1,250", "-$50", "12.5%", "refused"])).tolist()
    [1250.0, -50.0, 12.5, nan]
    """
    texts = pa.array(pd.Series(values).astype("str").fillna("").to_numpy(object), pa.large_string())
    declared = None if types.is_string_dtype(values) else np.array([not isinstance(v, str) for v in values], bool)
    numerals = Numerals.of(compute.utf8_trim_whitespace(texts), declared)
    if numerals.could_be_lists:
        return np.full(len(values), np.nan)
    return numerals.numbers("," if numerals.marks_shown == {","} else ".").copy()


def are_measurements(values: pd.Index) -> bool:
    """Whether distinct texts are mostly numbers, such as 12%, or ages with "refused". Digits alone are codes."""
    if len(values) <= MOST_CODES or values.astype(str).str.isdigit().all():
        return False
    numeric = np.isfinite(numbers_in_text(values[:: 1 + len(values) // 1000]))
    return bool(numeric.sum() > MOST_CODES and numeric.mean() > 0.5)


def is_arrow_dictionary(dtype: object) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype)


def _is_discrete(dtype: object) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) or is_arrow_dictionary(dtype) or types.is_bool_dtype(dtype)


def is_continuous(column: pd.Series) -> bool:
    """Whether a column of numbers or times has too many values to mine one by one. A categorical never has."""
    if _is_discrete(column.dtype):
        return False
    if str(column.dtype) in _SHORT_FLOATS:
        column = column.astype(float)
    kind = types.infer_dtype(column, skipna=True)
    if kind == "string":
        return are_measurements(pd.Index(column.iloc[:: 1 + len(column) // 5000].dropna().unique()))
    numeric = kind in {"integer", "floating", "mixed-integer-float", "decimal"}
    if not numeric and not kind.startswith(("date", "time")):
        return False
    if column.iloc[:1000].nunique() > MOST_CODES:
        return True
    values = column.dropna().unique()
    fractional = numeric and bool((np.asarray(values, float) != np.round(np.asarray(values, float))).any())
    return len(values) > (MOST_CODES // 2 if fractional else MOST_CODES)


def refuse_continuous(table: pd.DataFrame) -> None:
    """Refuse a table with a column that would be mined value by value."""
    others = [place for place, dtype in enumerate(table.dtypes) if not _is_discrete(dtype)]
    if raw := [table.columns[place] for place in others if is_continuous(table.iloc[:, place])]:
        raise InputError(
            f"Column {listed(raw)} is continuous, and each of its values would be a category. "
            "Bin it with stulong.prepare(table), drop it, or mark it as codes with astype('category')."
        )


def is_non_answer(text: str) -> bool:
    """Whether a label says only that there is no answer.

    >>> is_non_answer("-9. Refused"), is_non_answer("DK/NA"), is_non_answer("Missing teeth")
    (True, True, False)
    """
    words = re.sub(r"^[\W\d]+|[_.,-]", " ", text.lower().replace("n/a", "na"))
    return bool(_NO_ANSWER.fullmatch(" ".join(re.split(r"[/()\[\]]| or ", words)[0].split())))


def categories(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's category number, or -1 where it is missing, and the categories in their order."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes, column.dtype.categories
    if column.dtype in _PLAIN_NUMBERS:  # several times quicker than a Categorical
        codes, numbers = pd.factorize(column.to_numpy(), sort=True)
        return codes, pd.Index(numbers, copy=False)
    if str(column.dtype) in _SHORT_FLOATS:  # widened by way of their text, to 0.1 and not 0.10000000149
        short = column.to_numpy(getattr(column.dtype, "numpy_dtype", column.dtype), na_value=np.nan)
        numbers, places = np.unique(short, return_inverse=True)
        codes, values = categories(pd.Series(numbers.astype(str).astype(float)))
        return codes[places], values
    if is_arrow_dictionary(column.dtype):
        parts = pa.table([column], ["values"])[0]
        declared = pa.chunked_array([part.dictionary for part in parts.chunks], parts.type.value_type)
        names = declared.unique().drop_null()
        codes = compute.index_in(parts.cast(parts.type.value_type), names).fill_null(-1)
        return codes.to_numpy(), pd.Index(names.to_pandas())
    try:
        values = pd.Categorical(column)
    except TypeError:
        raise InputError(f"Column {str(column.name)!r} holds lists or sets. Put one value in each cell.") from None
    return values.codes, values.categories
