"""Numbers as people type them: with either decimal mark, grouped thousands, and a currency or per cent sign.

This is the one place where text becomes a number. It works on Arrow arrays, as a call costs a tenth of one to pandas.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyarrow import compute

_SPACES = " \xa0\u202f"
_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪%]|USD|EUR|GBP|CHF|CZK|Kč|zł|kr\.?)"


def _pattern(mark: str, group: str) -> str:
    group = f"[{group}{_SPACES}'’]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"  # the last is India's
    return rf"[-+−]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|[Ii]nf)"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
# Accountants write (12.50) or 12.50- for a negative amount. (1) and 50- could be an option and a band.
_AMOUNT = rf"{_UNIT} ?[\d.,]+|[\d.,]+ ?{_UNIT}|[\d.,]+[.,]\d+"
_DEBIT = rf"^\(({_AMOUNT})\)$|^({_AMOUNT})-$"
_ANY_NUMBER = re.compile(rf"-?(?:{_UNIT}\s?)?(?:{_PATTERNS['.']}|{_PATTERNS[',']})(?:\s?{_UNIT})?")


def is_number(text: str) -> bool:
    """Whether one text is a number in any spelling."""
    return bool(_ANY_NUMBER.fullmatch(text))


def as_mask(flags: pa.Array) -> np.ndarray:
    """Arrow's true or false for each text, as NumPy's."""
    return flags.to_numpy(zero_copy_only=False)


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts match a pattern from start to end."""
    return as_mask(compute.match_substring_regex(texts, f"^(?:{pattern})$"))


def _without_units(texts: pa.Array) -> pa.Array:
    texts = compute.replace_substring_regex(texts, _DEBIT, r"-\1\2")
    texts = compute.replace_substring_regex(texts, rf"^([-+−]?){_UNIT}[{_SPACES}]?", r"\1")
    return compute.replace_substring_regex(texts, rf"[{_SPACES}]?{_UNIT}$", "")


@dataclass(frozen=True)
class Numerals:
    """A column's distinct texts, and which of them can be read with a decimal point and with a decimal comma.

    >>> rents = Numerals.of(pa.array(["1.200 €", "12,50 €", "refused"]))
    >>> rents.marks_shown, rents.numbers(",").tolist()
    ({','}, [1200.0, 12.5, nan])
    """

    texts: pa.Array
    bare: pa.Array  # without currency and per cent signs
    point: np.ndarray
    comma: np.ndarray
    typed: np.ndarray  # false for what was a number before it was spelled, and so shows nothing of the others

    @classmethod
    def of(cls, texts: pa.Array, declared: np.ndarray | None = None) -> Numerals:
        typed = np.ones(len(texts), bool) if declared is None else ~declared
        if (digits := as_mask(compute.ascii_is_decimal(texts))).all():
            return cls(texts, texts, digits, digits, typed)
        bare, point = texts, matches(texts, _PATTERNS["."])
        if not point.all() and compute.any(compute.match_substring_regex(texts, rf"{_UNIT}|[-)]$")).as_py():
            bare = _without_units(texts)
            point = matches(bare, _PATTERNS["."])
        return cls(texts, bare, point, matches(bare, _PATTERNS[","]) & typed, typed)

    @cached_property
    def found(self) -> np.ndarray:
        return self.point | self.comma

    @cached_property
    def marks_shown(self) -> set[str]:
        """The decimal marks that some value can only be read with."""
        only = {".": self.point & ~self.comma & self.typed, ",": self.comma & ~self.point}
        return {mark for mark, values in only.items() if values.any()}

    @cached_property
    def units(self) -> set[str]:
        """The currency and per cent signs of the numbers."""
        if self.bare is self.texts:
            return set()
        signs = compute.extract_regex(self.texts.filter(self.found), f"(?P<sign>{_UNIT})")
        return set(compute.struct_field(signs, 0).drop_null().unique().to_pylist())

    def with_either(self, mark: str) -> pa.Array:
        """The values, such as 1,250, in which a mark could be the decimal one or could group thousands."""
        either = self.texts.filter(self.point & self.comma)
        return either.filter(compute.match_substring(either, mark))

    def marks_likely(self) -> set[str]:
        """As `marks_shown`, or else what follows from values such as 950 beside 1.200, or from $1,200."""
        if self.marks_shown or as_mask(compute.ascii_is_decimal(self.bare)).all():
            return self.marks_shown
        if self.units & {"$", "£"} and len(self.with_either(",")):
            return {"."}
        hundreds = set(self.bare.filter(matches(self.bare, r"[1-9]\d\d")).to_pylist())
        hundreds -= {"555", "666", "777", "888", "996", "997", "998", "999"}  # codes for a refusal
        evidence = len(hundreds) + matches(self.bare, r"\d+[.,]\d\d0").any()
        if evidence < 2 or matches(self.bare, r"\d{4,}").any():
            return set()
        return {mark for mark, group in (".,", ",.") if len(self.with_either(group))}

    @cached_property
    def could_be_lists(self) -> bool:
        """Whether the values could be ticked options by their numbers, as in 1 and 1,2 and 2,10."""
        if "," not in self.marks_shown:
            return False
        listed = matches(self.texts, r"[1-9]\d?(?:,[1-9]\d?)*")
        if (self.found & ~listed).any():
            return False
        cells = [text.split(",") for text in self.texts.filter(listed).to_pylist()]
        if any(len(set(cell)) < len(cell) for cell in cells):
            return False
        first, later = {cell[0] for cell in cells}, {code for cell in cells for code in cell[1:]}
        has_single = any(len(cell) == 1 for cell in cells)
        return any(len(cell) > 2 for cell in cells) or (has_single and len(later) > 1 and bool(first & later))

    def plain(self, mark: str) -> pa.Array:
        """The numbers with a decimal point and no other marks, and null for words. `mark` settles 1,250."""
        comma = self.comma & ~self.point if mark == "." else self.comma
        texts = self.bare if self.found.all() else compute.if_else(self.found, self.bare, None)
        if comma.any():
            swapped = compute.replace_substring(compute.replace_substring(texts, ".", ""), ",", ".")
            texts = compute.if_else(comma, swapped, texts)
        if compute.any(compute.match_substring_regex(texts, f"[−,{_SPACES}'’]")).as_py():
            texts = compute.replace_substring_regex(compute.replace_substring(texts, "−", "-"), f"[,{_SPACES}'’]", "")
        return texts

    def numbers(self, mark: str) -> np.ndarray:
        """The numbers, and NaN for words."""
        return self.plain(mark).cast(pa.float64()).to_numpy(zero_copy_only=False)
