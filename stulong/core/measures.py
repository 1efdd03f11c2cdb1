"""The paper's equations, from counts.

A rule is A ⇒ B and a probe is Z. `a`, `ab`, `abz` and so on count the rows that meet those conditions, of `n` in all.
Each measure that has a threshold is one division of whole numbers. It is therefore the nearest float to the true value,
and a value exactly on a threshold compares equal to it. Under sampling weights, the counts are weighted totals.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

RULE_COUNTS = ("n", "n_a", "n_b", "n_ab")  # the counts' columns in a frame
INSIDE_COUNTS = ("n_z", "n_az", "n_bz", "n_abz")
EXCEPTION_COUNTS = (*RULE_COUNTS, *INSIDE_COUNTS)


class RuleCounts(NamedTuple):
    """The counts behind rules, as arrays of one length."""

    n: np.ndarray
    a: np.ndarray
    b: np.ndarray
    ab: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame, names: tuple[str, ...] = RULE_COUNTS) -> Self:
        """The counts in four columns of a frame."""
        return cls(*(frame[name].to_numpy(np.int64) for name in names))

    def take(self, rows: np.ndarray | slice, turned: np.ndarray | None = None) -> Self:
        """Some rows, read as B ⇒ A where `turned`."""
        n, a, b, ab = (count[rows] for count in self)
        return (
            type(self)(n, a, b, ab)
            if turned is None
            else type(self)(n, np.where(turned, b, a), np.where(turned, a, b), ab)
        )

    def cells(self) -> tuple[np.ndarray, ...]:
        """The 2 × 2 table: both, only A, only B, neither."""
        return self.ab, self.a - self.ab, self.b - self.ab, self.n - self.a - self.b + self.ab

    def real(self) -> Self:
        """The counts as floats, whose products cannot overflow."""
        return type(self)(*(np.asarray(count, float) for count in self))

    def minus(self, part: RuleCounts) -> Self:
        """The counts outside a part of the table."""
        return type(self)(*(whole - some for whole, some in zip(self, part, strict=True)))


class ExceptionCounts(NamedTuple):
    """A rule's counts in the whole table (n, a, b, ab) and inside the probe (z, az, bz, abz)."""

    whole: RuleCounts
    inside: RuleCounts

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """The counts in a frame of exceptions."""
        return cls(RuleCounts.of(frame), RuleCounts.of(frame, INSIDE_COUNTS))

    @property
    def outside(self) -> RuleCounts:
        return self.whole.minus(self.inside)

    def take(self, rows: np.ndarray | slice, turned: np.ndarray | None = None) -> Self:
        """Some rows, read as B ⇒ A where `turned`."""
        whole = self.whole.take(rows, turned)
        return type(self)(whole, whole if self.inside is self.whole else self.inside.take(rows, turned))


def ratio(top: Any, bottom: Any) -> np.ndarray:
    """Division in which 0 / 0 is NaN, and x / 0 is infinite, without a warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(top, bottom)


def confidence(c: RuleCounts) -> np.ndarray:
    """Sup(A ∪ B) / Sup(A)."""
    return ratio(c.ab, c.a)


def lift(c: RuleCounts) -> np.ndarray:
    """Sup(A ∪ B) / (Sup(A) × Sup(B)), the paper's equation 2."""
    n, a, b, ab = c.real()
    return ratio(n * ab, a * b)


def excess(c: RuleCounts) -> np.ndarray:
    """n² × RI: above 0 exactly where A and B are positively dependent."""
    n, a, b, ab = c.real()
    return n * ab - a * b


def expected_support(c: ExceptionCounts) -> np.ndarray:
    """Sup(A ∪ B) × Sup(Z), the paper's equation 4."""
    n, _, _, ab = c.whole.real()
    return ratio(ab * c.inside.n, n * n)


def deficit(n: Any, s: Any, z: Any, sz: Any) -> np.ndarray:
    """d(S, Z) = 1 − Sup(S ∪ Z) / (Sup(S) × Sup(Z)): how far S falls short inside Z.

    >>> float(deficit(n=100, s=20, z=50, sz=7))
    0.3
    """
    expected = np.multiply(s, z, dtype=float)
    return ratio(expected - np.multiply(n, sz, dtype=float), expected)


def im(c: ExceptionCounts) -> np.ndarray:
    """IM = d(A ∪ B, Z), the paper's equation 5."""
    return deficit(c.whole.n, c.whole.ab, c.inside.n, c.inside.ab)


def du(c: ExceptionCounts, sign: int = 1) -> np.ndarray:
    """DU = IM − max(d(A, Z), d(B, Z)), the paper's equation 6. With `sign` −1 it is the mirror image, with min."""
    (n, a, b, _), (z, az, bz, _) = c
    pick = np.maximum if sign > 0 else np.minimum
    return im(c) - pick(deficit(n, a, z, az), deficit(n, b, z, bz))


def rounded_du(c: ExceptionCounts, sign: int = 1) -> np.ndarray:
    """DU with a single rounding, so that a value exactly on a threshold passes.

    Over one denominator, with S the side that is picked: n (sz·ab − abz·s) / (s·ab·z). Past 2⁵³ floats no longer hold
    those products, so such rows are done again in Python's integers.
    """

    def fraction(whole: Any, inside: Any) -> tuple[np.ndarray, np.ndarray]:
        (n, a, b, ab), (z, az, bz, abz) = whole, inside
        pick_a = sign * (az * b - bz * a) <= 0
        s, sz = np.where(pick_a, a, b), np.where(pick_a, az, bz)
        return n * (sz * ab - abz * s), s * ab * z

    top, bottom = fraction(c.whole.real(), c.inside.real())
    value = ratio(top, bottom)
    big = (np.maximum(np.abs(top), bottom) >= 2**53) & (bottom > 0)
    if big.any() and c.whole.n.dtype.kind == "i":
        top, bottom = fraction(*([count.astype(object) for count in part] for part in c.take(big)))
        value[big] = top / bottom
    return value


def confidence_gap(c: ExceptionCounts) -> np.ndarray:
    """Conf(A ⇒ B) − Conf(A ∧ Z ⇒ B): the expected confidence less the actual one."""
    (_, a, _, ab), (_, az, _, abz) = c.whole.real(), c.inside.real()
    return ratio(ab * az - abz * a, a * az)


def odds_ratio(c: RuleCounts) -> np.ndarray:
    """The odds of B with A, over the odds of B without A."""
    both, only_a, only_b, neither = c.real().cells()
    return ratio(both * neither, only_a * only_b)


def rule_measures(c: RuleCounts) -> dict[str, np.ndarray]:
    """The measures of mlxtend's `association_rules`, under its names. Its `leverage` is the paper's RI."""
    n, a, b, ab = c = c.real()
    more = excess(c)
    return {
        "antecedent support": ratio(a, n),
        "consequent support": ratio(b, n),
        "support": ratio(ab, n),
        "confidence": confidence(c),
        "lift": lift(c),
        "representativity": np.ones(len(n)),
        "leverage": ratio(more, n * n),
        "conviction": ratio(a * (n - b), n * (a - ab)),
        "zhangs_metric": ratio(more, np.maximum(ab * (n - a), a * (b - ab))),
        "jaccard": ratio(ab, a + b - ab),
        "certainty": ratio(more, a * (n - b)),
        "kulczynski": (confidence(c) + ratio(ab, b)) / 2,
    }


def exception_measures(c: ExceptionCounts, sign: int = 1) -> dict[str, np.ndarray]:
    """IM and DU, with the actual and the expected support that IM compares."""
    return {
        "im": im(c),
        "du": rounded_du(c, sign),
        "support": ratio(c.inside.ab, c.whole.n),
        "expected_support": expected_support(c),
    }
