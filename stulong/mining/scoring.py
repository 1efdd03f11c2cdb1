"""Named findings, scored whatever the thresholds: on a table, by group, or on a second table.

Each row is scored by the test, the direction, the adjustment and the design that it carries, and corrected
among the rows of its kind.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from stulong import defaults
from stulong.columns import categories
from stulong.core.items import check_table, label
from stulong.core.search import EXCEPTION, RULE
from stulong.core.thresholds import check_share
from stulong.counting.cells import Cells
from stulong.counting.encoding import encode, without_measurements
from stulong.counting.items import Items, Table, distinct, stack
from stulong.design import Design
from stulong.errors import InputError, check_choice
from stulong.evidence import association
from stulong.evidence.correction import Correction
from stulong.evidence.kinds import claims_of, exception_kinds, sign_of
from stulong.mining import frames
from stulong.mining.interactions import tested_change
from stulong.mining.named import (
    PARTS,
    Named,
    as_frame,
    carried,
    design_of,
    names_in,
    numbered,
    parts_of,
    require,
    tests_of,
    usual_test,
)
from stulong.mining.quantitative import score_segments
from stulong.mining.rules import log_p_of_rules
from stulong.thresholds import LEAST_DIVIDED


class Kind(NamedTuple):
    """What findings must share to be scored together."""

    test: str
    direction: str | None
    adjusted_for: frozenset[str]


def by_kind(findings: pd.DataFrame, tests: np.ndarray, usual: str = "lift") -> Iterator[tuple[Kind, np.ndarray]]:
    """The places of the findings of each kind. An empty frame has the `usual` test, so that it keeps its columns."""
    places: dict[Kind, list[int]] = {}
    columns = tests, carried(findings, "direction", None), carried(findings, "adjusted_for", frozenset())
    for place, kind in enumerate(zip(*columns, strict=True)):
        places.setdefault(kind, []).append(place)  # type: ignore[arg-type]
    for kind, rows in (places or {Kind(usual, None, frozenset()): []}).items():
        yield Kind(*kind), np.array(rows, np.int64)


def cells_of(items: Items, findings: pd.DataFrame, test: str) -> Cells:
    """Rules, exceptions or interactions on an encoded table."""
    sets = numbered(items, parts_of(findings, PARTS[test]))
    if test == "interaction":
        items = items.on_scale(np.unique(np.hstack(sets)))
    return Cells(items, *sets) if len(sets) == 3 else Cells.of_rules(items, *sets)  # type: ignore[arg-type]


def _once(cells: Cells, symmetric: bool) -> tuple[np.ndarray, np.ndarray]:
    """One row for each different hypothesis, and each row's place among those."""
    sides = distinct(stack(cells.a, cells.b))[1].reshape(2, -1).T
    place = distinct(np.hstack([np.sort(sides, axis=1) if symmetric else sides, cells.z]))[1]
    return np.unique(place, return_index=True)[1], place


def _score_cells(cells: Cells, kind: Kind, correction: Correction) -> pd.DataFrame:
    """Findings of one kind, corrected for themselves."""
    first, place = _once(cells, symmetric=kind.test != "confidence")
    candidates = len(first)

    def corrected(log_p: np.ndarray) -> dict[str, np.ndarray]:
        return frames.evidence(log_p, correction.q(np.exp(log_p[first]), candidates)[place], correction)

    if kind.test in {"du", "confidence"}:
        sign, tested = sign_of(kind.direction or "weaker"), cells.take(first)
        tests = corrected(association.log_p(tested, *claims_of(kind.test, sign))[place])
        tests |= {name: values[place] for name, values in exception_kinds(tested, sign, correction, candidates).items()}
        return frames.exception_frame(cells, tests, kind.test, sign, candidates)
    if kind.test == "interaction":
        change = tested_change(cells)
        as_found = kind.direction is None or (change.size < 0) == (sign_of(kind.direction) > 0)
        tests = corrected(np.where(as_found, change.log_p, 0))
        return frames.interaction_frame(cells, change, tests, correction.alpha, candidates)
    tests = corrected(log_p_of_rules(cells))
    return frames.rule_frame(cells, tests, candidates, kind.test == "known lift")


def encode_named(
    table: Table,
    findings: pd.DataFrame,
    kind: Kind,
    design: Design | None,
    whole: tuple[str, ...] = (),
    absent: bool = False,
) -> Items:
    """A table encoded for findings of one kind."""
    names = names_in(*parts_of(findings, PARTS[kind.test]))
    design = design or design_of(findings)
    if not isinstance(table, Items):
        owners = {name.partition("=")[0] for name in names}
        table = without_measurements(table, {*owners, *whole, *kind.adjusted_for, *(design or Design()).columns})
    fixed = [] if kind.test in {"du", "confidence"} else sorted(kind.adjusted_for)
    items = encode(table, 1, names, whole, design, fixed)
    return (items if fixed else items.unadjusted).with_named(names, absent)


def _score(
    table: Table,
    findings: pd.DataFrame,
    tests: np.ndarray,
    usual: str,
    design: Design | None,
    correction: Correction,
    absent: bool = False,
) -> pd.DataFrame:
    parts, places = [], []
    for kind, rows in by_kind(findings, tests, usual):
        own = findings.iloc[rows]
        if kind.test == "mean":
            parts.append(score_segments(table, own, design or design_of(own), correction))
        else:
            items = encode_named(table, own, kind, design, absent=absent)
            parts.append(_score_cells(cells_of(items, own, kind.test), kind, correction))
        places.append(rows)
    scored = parts[0] if len(parts) == 1 else pd.concat(parts).iloc[np.argsort(np.concatenate(places))]
    return scored.set_axis(findings.index)


def _as_rules(rules: Named) -> tuple[pd.DataFrame, np.ndarray]:
    """Findings as their rules alone, and each one's test."""
    require(frame := as_frame(rules, RULE), RULE)
    tests = np.where(np.isin(tests_of(frame), ["known lift", "interaction"]), "known lift", "lift")
    return frame.drop(columns="direction", errors="ignore"), tests


def score_rules(
    table: Table, rules: Named, *, design: Design | None = None, alpha: float = defaults.ALPHA, correction: str = "bh"
) -> pd.DataFrame:
    """The measures of the given rules, in the given order. `q` corrects for these rules only.

    >>> table = pd.DataFrame({"Beer": ["much"] * 4 + ["little"] * 6, "Smokes": ["yes"] * 3 + ["no"] * 7})
    >>> score_rules(table, [("Beer=much", {"Smokes": "no"})])[["n_a", "n_ab", "confidence"]]
       n_a  n_ab  confidence
    0    4     1        0.25
    """
    return _score(table, *_as_rules(rules), "lift", design, Correction(alpha, correction))


def score_exceptions(
    table: Table,
    exceptions: Named,
    *,
    direction: str | None = None,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """The measures of the given (antecedents, consequents, probe), in the given order.

    Without `direction`, each has its own, or else "weaker". `q` corrects for these only, which is right for exceptions
    that were named before the table was seen.
    """
    require(frame := as_frame(exceptions, EXCEPTION), EXCEPTION)
    frame = frame if direction is None else frame.assign(direction=direction)
    return _score(table, frame, tests_of(frame), "du", design, Correction(alpha, correction))


def score_interactions(
    table: Table,
    interactions: Named,
    *,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """The columns of `find_interactions` for the given (antecedents, consequents, probe), exceptions included.

    `p` is two-sided, and `q` corrects for these only.
    """
    frame = as_frame(interactions, EXCEPTION).drop(columns="direction", errors="ignore")
    tests = np.full(len(frame), "interaction")
    return _score(table, frame, tests, "interaction", design, Correction(alpha, correction))


def confirm(
    table: Table,
    findings: Named,
    *,
    by_gap: bool = False,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """Score findings of any kind, made on one table, on another. `significant` then means confirmed.

    Each is given its own test, in its own direction. `q` corrects for the findings only, since the search did not see
    these rows. A value that never occurs here has a count of 0. `by_gap` gives the test of
    `find_confidence_exceptions` to exceptions that do not say theirs, such as tuples.
    """
    frame = as_frame(findings)
    tests = tests_of(frame, "confidence" if by_gap else "du")
    return _score(table, frame, tests, usual_test(frame), design, Correction(alpha, correction), absent=True)


def compare_groups(
    table: Table,
    rules: Named,
    by: str,
    *,
    total: bool = False,
    design: Design | None = None,
    alpha: float = defaults.ALPHA,
    correction: str = "bh",
) -> pd.DataFrame:
    """Each rule within each value of the column `by`, one rule after another. `total` adds the whole table.

    Exceptions and interactions stand for their rules. Under a design, each group is a subpopulation.
    """
    level, frame, parts = Correction(alpha, correction), as_frame(rules, RULE).reset_index(drop=True), []
    frame, tests = (frame, tests_of(frame)) if usual_test(frame) == "mean" else _as_rules(frame)
    for kind, rows in by_kind(frame, tests):
        own = frame.iloc[rows]
        for name, scored in _in_groups(table, own, kind, by, total, design, level):
            scored.insert(0, "group", name)
            parts.append(scored.set_axis(own.index))
    if not parts:
        raise InputError(f"Column {by!r} has no values. Group by another column.")
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


def _in_groups(
    table: Table,
    findings: pd.DataFrame,
    kind: Kind,
    by: str,
    total: bool,
    design: Design | None,
    correction: Correction,
) -> Iterator[tuple[str, pd.DataFrame]]:
    if kind.test == "mean":
        assert isinstance(table, pd.DataFrame)
        check_choice("column", by, table.columns)
        codes, values = categories(table[by])
        groups = [(label(values[code]), codes == code) for code in np.unique(codes[codes >= 0])]
        for name, rows in groups + [("total", np.ones(len(codes), bool))] * total:
            yield name, score_segments(table, findings, design or design_of(findings), correction, rows)
        return
    items = encode_named(table, findings, kind, design, (by,))
    for item in [*np.flatnonzero(items.allowed(by)).tolist(), *([0] if total else [])]:
        if (group := items.within(items.flags([item]))).n:
            name = items.names[item].removeprefix(f"{by}=") if item else "total"
            yield name, _score_cells(cells_of(group, findings, kind.test), kind, correction)


def hold_out(
    table: pd.DataFrame, share: float = 0.5, seed: int = 0, *, design: Design | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split the rows at random into a part to search and a held-out `share` to `confirm` on.

    Under a design, clusters stay whole, and so do strata where most have fewer than four clusters to divide. With a
    count, each row's records are divided.
    """
    check_table(table)
    check_share("share", share)
    rng, design = np.random.default_rng(seed), design or Design()
    if design.count is not None:
        counts = np.asarray(design.weights(table), np.int64)
        taken = rng.binomial(counts, share)
        first, second = (table.assign(**{design.count: part})[part > 0] for part in (counts - taken, taken))
    else:
        strata, units = design.clusters(table)
        if design.strata is not None and pd.Series(units).groupby(strata).nunique().median() < LEAST_DIVIDED:
            units = strata
        held = (rng.permutation(units.max() + 1) < round(share * (units.max() + 1)))[units]
        first, second = table[~held], table[held]
    if first.empty or second.empty:
        raise InputError(f"A share of {share:g} of {len(table)} rows leaves one part empty. Use a share nearer 0.5.")
    return first, second
