"""Seeded tables whose truth is known, to measure false findings and power."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import pandas as pd

from stulong.evidence.kinds import CHANGED
from stulong.mining.exceptions import find_exceptions

Generator = Callable[[np.random.Generator, int, int], np.ndarray]  # codes, one row for each attribute
PLANTED = {"q0", "q1", "q2"}
USUAL_ODDS_RATIO = 6


def _draw(rng: np.random.Generator, weights: np.ndarray, rows: int) -> np.ndarray:
    """Rows from a joint table of weights."""
    cells = np.searchsorted(weights.cumsum() / weights.sum(), rng.random(rows))
    return np.array(np.unravel_index(np.minimum(cells, weights.size - 1), weights.shape))


def independent(rng: np.random.Generator, rows: int, attributes: int) -> np.ndarray:
    """No attribute says anything about another."""
    return np.vstack([_draw(rng, 0.3 + rng.random(2 + k % 5), rows) for k in range(attributes)])


def pairwise(rng: np.random.Generator, rows: int, attributes: int) -> np.ndarray:
    """Attributes in strongly associated pairs. No probe changes both confidences of any rule."""
    tables = (0.2 + rng.random((2 + k % 4,) * 2) + 2 * np.eye(2 + k % 4) for k in range(attributes // 2))
    return np.vstack([_draw(rng, weights, rows) for weights in tables])


def missing_by_design(rng: np.random.Generator, rows: int, attributes: int) -> np.ndarray:
    """Associated pairs on three forms: one asks everything, one skips pairs, and one asks each half of a pair."""
    codes, form = pairwise(rng, rows, attributes - 1), _draw(rng, np.array([2.0, 1, 1]), rows)[0]
    codes[: len(codes) // 4 * 2, form == 1] = -1
    first_half = rng.random(rows) < 0.5
    codes[0::2, (form == 2) & first_half] = codes[1::2, (form == 2) & ~first_half] = -1
    return np.vstack([codes, form])


def no_three_way(rng: np.random.Generator, rows: int, attributes: int) -> np.ndarray:
    """Triples in which every pair is associated. Probes make sides rarer, but change no odds ratio."""
    a, b, z = np.indices((2, 2, 2)) - 0.5
    triples = []
    for _ in range(attributes // 3):
        ab, az, bz, *alone = 4 * rng.random(6) - 2
        margins = (alone[0] * a + alone[1] * b + alone[2] * z) / 2
        triples.append(_draw(rng, np.exp(ab * a * b + az * a * z + bz * b * z + margins), rows))
    return np.vstack(triples)


def planted(odds_ratio: float) -> Generator:
    """q0 and q1 have the usual odds ratio, except in the quarter of rows with q2 = 1. The rest are noise."""

    def generate(rng: np.random.Generator, rows: int, attributes: int) -> np.ndarray:
        layers = [np.array([[root, 1], [1, root]]) / (1 + root) for root in np.sqrt([USUAL_ODDS_RATIO, odds_ratio])]
        return np.vstack([_draw(rng, np.stack(layers, axis=-1) * [3, 1], rows), independent(rng, rows, attributes - 3)])

    return generate


def simulated(generate: Generator, seed: int, rows: int = 1249, attributes: int = 22) -> pd.DataFrame:
    """One table, with attributes named q0, q1 and so on."""
    codes = generate(np.random.default_rng(seed), rows, attributes)
    return pd.DataFrame(
        {f"q{k}": pd.Categorical.from_codes(column, range(column.max() + 1)) for k, column in enumerate(codes)}
    )


def _changed(found: pd.DataFrame) -> pd.Series:
    return found["kind"].isin(CHANGED)


def false_findings(runs: int = 100, rows: int = 1249, attributes: int = 22) -> pd.DataFrame:
    """For each kind of null table, what the paper's thresholds pass and how often our tests are misled.

    Without a three-way interaction DU can truly be above 0, so there only a "weaker" or "reversed" label is false.
    """
    designs = {
        "independent columns": independent,
        "associated pairs": pairwise,
        "missing by design": missing_by_design,
        "no three-way interaction": no_three_way,
    }
    results = []
    for (name, generate), seed in product(designs.items(), range(runs)):
        found = find_exceptions(simulated(generate, seed, rows, attributes))
        false = (
            _changed(found) if generate is no_three_way else (found["kind"] != "undetermined") | found["significant"]
        )
        results.append((name, len(found) / 2, len(found) > 0, false.any()))
    columns = ["null table", "mean passing IM and DU", "tables with any passing", "tables with a false finding"]
    return pd.DataFrame(results, columns=columns).groupby(columns[0], sort=False).mean().reset_index()


def power(
    runs: int = 30,
    sizes: Sequence[int] = (500, 1249, 5000),
    odds_ratios: Sequence[float] = (2, 1, 0.33),
    attributes: int = 22,
) -> pd.DataFrame:
    """How often a planted exception is found, and the share of findings that involve noise, and so are false."""
    results = []
    for odds_ratio, rows, seed in product(odds_ratios, sizes, range(runs)):
        found = find_exceptions(simulated(planted(odds_ratio), seed, rows, attributes))
        real = {frozenset([f"{name}={value}"]) for name in PLANTED for value in (0, 1)}
        true = found["antecedents"].isin(real) & found["consequents"].isin(real) & found["probe"].isin(real)
        sure = found["significant"]
        false_shares = (~true).sum() / max(len(found), 1), (sure & ~true).sum() / max(sure.sum(), 1)
        results.append(
            (odds_ratio, rows, true.any(), (true & sure).any(), (true & _changed(found)).any(), *false_shares)
        )
    columns = ["odds ratio inside", "rows", "found by IM and DU", "significant", "labelled weaker or reversed"]
    columns += ["false share by IM and DU", "false share of significant"]
    return pd.DataFrame(results, columns=columns).groupby(columns[:2], sort=False).mean().reset_index()
