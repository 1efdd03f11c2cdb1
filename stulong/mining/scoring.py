"""Named rules and exceptions, scored whatever the thresholds: on a table, by group, or on a second table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stulong.checks import check_share
from stulong.columns import check_table
from stulong.counting.counts import count_exceptions, count_rules, known_exceptions, known_rules
from stulong.counting.items import Items, Table, encode
from stulong.counting.itemsets import distinct, stack
from stulong.errors import InputError
from stulong.evidence.correction import Correction
from stulong.evidence.exact import log_fisher
from stulong.evidence.exceptions import evidence, log_p_du, log_p_gap, sign_of
from stulong.mining.frames import exception_frame, rule_frame
from stulong.mining.named import EXCEPTION, RULE, Named, names_in, numbered, parts_of


def _once(a: np.ndarray, b: np.ndarray, *probe: np.ndarray, symmetric: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """One row for each different hypothesis, and each row's place among those."""
    sides = distinct(stack(a, b))[1].reshape(2, -1).T
    place = distinct(np.hstack([np.sort(sides, axis=1) if symmetric else sides, *probe]))[1]
    return np.unique(place, return_index=True)[1], place


def _indexed_like(frame: pd.DataFrame, named: Named) -> pd.DataFrame:
    return frame.set_axis(named.index) if isinstance(named, pd.DataFrame) else frame


def _rules(items: Items, sets: Sequence[np.ndarray], level: Correction) -> pd.DataFrame:
    a, b = sets
    counts = count_rules(items, a, b)
    log_p = log_fisher((known_rules(items, counts, a, b), -1))
    first, place = _once(a, b)
    q = level.q(np.exp(log_p[first]), len(first))[place]
    return rule_frame([items.frozensets(*distinct(part)) for part in sets], counts, log_p, q, level)


def _exceptions(items: Items, sets: Sequence[np.ndarray], sign: int, by_gap: bool, level: Correction) -> pd.DataFrame:
    counts = count_exceptions(items, *sets)
    known = known_exceptions(items, counts, *sets)
    first, place = _once(*sets, symmetric=not by_gap)
    tested = known.take(first)
    tests = evidence(tested, (log_p_gap if by_gap else log_p_du)(tested, sign), sign, level, len(first))
    names = [items.frozensets(*distinct(part)) for part in sets]
    return exception_frame(names, counts, known, {name: values[place] for name, values in tests.items()}, sign)


def encode_named(table: Table, named: Named, columns: tuple[str, ...]) -> tuple[Items, list[np.ndarray]]:
    """The encoded table, and the parts of the named rules or exceptions."""
    parts = parts_of(named, columns)
    items = encode(table, named=names_in(*parts))
    return items, numbered(items, parts)


def score_rules(table: Table, rules: Named, *, alpha: float = 0.05, correction: str = "bh") -> pd.DataFrame:
    """The measures of the given rules, in the given order. `q` corrects for these rules only.

    >>> table = pd.DataFrame({"Beer": ["much"] * 4 + ["little"] * 6, "Smokes": ["yes"] * 3 + ["no"] * 7})
    >>> score_rules(table, [("Beer=much", {"Smokes": "no"})])[["n_a", "n_ab", "confidence"]]
       n_a  n_ab  confidence
    0    4     1        0.25
    """
    return _indexed_like(_rules(*encode_named(table, rules, RULE), Correction(alpha, correction)), rules)


def score_exceptions(
    table: Table, exceptions: Named, *, direction: str = "weaker", alpha: float = 0.05, correction: str = "bh"
) -> pd.DataFrame:
    """The measures of the given (antecedents, consequents, probe), in the given order.

    `q` corrects for these only, which is right for exceptions that were named before the table was seen.
    """
    items, sets = encode_named(table, exceptions, EXCEPTION)
    return _indexed_like(_exceptions(items, sets, sign_of(direction), False, Correction(alpha, correction)), exceptions)


def compare_groups(
    table: Table, rules: Named, by: str, *, total: bool = False, alpha: float = 0.05, correction: str = "bh"
) -> pd.DataFrame:
    """Each rule within each value of the column `by`, one rule after another. `total` adds the whole table."""
    parts, level = parts_of(rules, RULE), Correction(alpha, correction)
    items = encode(table, named=names_in(*parts), whole=[by])
    sets = numbered(items, parts)
    frames = []
    for item in [*np.flatnonzero(items.allowed(by)).tolist(), *([0] if total else [])]:
        if (group := items.within(item)).n:
            frames.append(_rules(group, sets, level))
            frames[-1].insert(0, "group", items.names[item].removeprefix(f"{by}=") if item else "total")
    if not frames:
        raise InputError(f"Column {by!r} has no values. Group by another column.")
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def direction_of(findings: Any) -> str:
    """The one direction of a frame of exceptions; "weaker" where it does not say."""
    found = set(findings["direction"]) if isinstance(findings, pd.DataFrame) and "direction" in findings else set()
    if len(found) > 1:
        raise InputError("The frame mixes weaker and stronger exceptions. Pass one direction at a time.")
    return found.pop() if found else "weaker"


def confirm(
    table: pd.DataFrame, findings: pd.DataFrame, *, by_gap: bool = False, alpha: float = 0.05, correction: str = "bh"
) -> pd.DataFrame:
    """Score rules or exceptions that were found on one table on another. `significant` then means confirmed.

    `q` corrects for the findings only, since the search did not see these rows. A value that never occurs here has a
    count of 0. Set `by_gap` for findings of `find_confidence_exceptions`.
    """
    is_exception = isinstance(findings, pd.DataFrame) and "probe" in findings
    parts, level = parts_of(findings, EXCEPTION if is_exception else RULE), Correction(alpha, correction)
    items = encode(table, named=names_in(*parts)).with_absent(names_in(*parts))
    sets = numbered(items, parts)
    sign = sign_of(direction_of(findings))
    return _indexed_like(
        _exceptions(items, sets, sign, by_gap, level) if is_exception else _rules(items, sets, level), findings
    )


def hold_out(table: pd.DataFrame, share: float = 0.5, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split the rows at random into a part to search and a held-out `share` to `confirm` on."""
    check_table(table)
    check_share("share", share)
    held = np.random.default_rng(seed).permutation(len(table)) < round(share * len(table))
    if held.all() or not held.any():
        raise InputError(f"A share of {share:g} of {len(table)} rows leaves one part empty. Use a share nearer 0.5.")
    return table[~held], table[held]
