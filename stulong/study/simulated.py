"""Seeded tables whose truth is known. Attributes have 2 to 7 values, and are named q0, q1 and so on."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from stulong.design import Design

type Rng = np.random.Generator
type Generator = Callable[[Rng, int, int], np.ndarray]  # codes, one row for each attribute
type Sampler = Callable[[Generator, Rng, int, int], tuple[np.ndarray, dict[str, np.ndarray]]]


def _draw(rng: Rng, weights: np.ndarray, rows: int) -> np.ndarray:
    """Rows from a joint table of weights."""
    cells = np.searchsorted(weights.cumsum() / weights.sum(), rng.random(rows))
    return np.array(np.unravel_index(np.minimum(cells, weights.size - 1), weights.shape))


def independent(rng: Rng, rows: int, attributes: int) -> np.ndarray:
    """No attribute says anything about another."""
    return np.vstack([_draw(rng, 0.3 + rng.random(2 + k % 6), rows) for k in range(attributes)])


def independent_and_rare(rng: Rng, rows: int, attributes: int) -> np.ndarray:
    """The same, with each value about a quarter as common as the one before."""
    return np.vstack([_draw(rng, rng.uniform(0.05, 0.4) ** np.arange(2 + k % 3), rows) for k in range(attributes)])


def pairwise(rng: Rng, rows: int, attributes: int) -> np.ndarray:
    """Attributes in strongly associated pairs. No probe changes both confidences of any rule."""
    tables = (0.2 + rng.random((2 + k % 6,) * 2) + 2 * np.eye(2 + k % 6) for k in range(attributes // 2))
    return np.vstack([_draw(rng, weights, rows) for weights in tables])


def missing_by_design(rng: Rng, rows: int, attributes: int) -> np.ndarray:
    """Associated pairs on three forms: one asks everything, one skips pairs, and one asks each half of a pair."""
    codes, form = pairwise(rng, rows, attributes - 1), _draw(rng, np.array([2.0, 1, 1]), rows)[0]
    codes[: len(codes) // 4 * 2, form == 1] = -1
    first_half = rng.random(rows) < 0.5
    codes[0::2, (form == 2) & first_half] = codes[1::2, (form == 2) & ~first_half] = -1
    return np.vstack([codes, form])


def no_three_way(rng: Rng, rows: int, attributes: int, rarity: float = 0.3) -> np.ndarray:
    """Triples in which every pair is associated, and no odds ratio changes with the third attribute."""
    triples = []
    for _ in range(attributes // 3):
        i, j, k = rng.integers(2, 8, 3)
        pairs = sum(rng.normal(0, 0.7, shape) for shape in ((i, j, 1), (i, 1, k), (1, j, k)))
        alone = sum(rng.normal(0, rarity, shape) for shape in ((i, 1, 1), (1, j, 1), (1, 1, k)))
        triples.append(_draw(rng, np.exp(pairs + alone), rows))
    return np.vstack(triples)


def rare_values(rng: Rng, rows: int, attributes: int) -> np.ndarray:
    """The same, with some values a hundred times as common as others."""
    return no_three_way(rng, rows, attributes, rarity=2)


def _driven_by(rng: Rng, cause: np.ndarray, values: int, reach: float = 2.5) -> np.ndarray:
    """An attribute that rises with a cause from 0 to 1."""
    return rng.binomial(values - 1, 1 / (1 + np.exp(-reach * (2 * cause - 1) - rng.normal(-0.5, 0.7))))


def confounded(rng: Rng, rows: int, attributes: int) -> np.ndarray:
    """Pairs that go together only through a third attribute of several levels, as much does through age."""
    causes = [rng.integers(0, levels := rng.integers(4, 8), rows) / (levels - 1) for _ in range(attributes // 3)]
    return np.vstack(
        [[np.unique(cause, return_inverse=True)[1], *(_driven_by(rng, cause, k) for k in (2, 3))] for cause in causes]
    )


def skip_patterns(rng: Rng, rows: int, attributes: int) -> np.ndarray:
    """A gate, two associated questions that apply only behind it, and an attribute that goes with the gate."""
    blocks = []
    for _ in range(attributes // 4):
        gate = rng.random(rows) < rng.uniform(0.3, 0.7)
        blocks += [gate, *np.where(gate, 1 + pairwise(rng, rows, 6)[-2:], 0), _driven_by(rng, gate, 3, reach=1)]
    return np.vstack(blocks)


def rebinned_copies(rng: Rng, rows: int, attributes: int) -> np.ndarray:
    """A scale, two coarser copies of it, and an attribute that goes with it."""
    scales = [rng.integers(0, 7, rows) for _ in range(attributes // 4)]
    return np.vstack([[scale, scale // 2, scale > 2, _driven_by(rng, scale / 6, 2)] for scale in scales])


def one_cause(rng: Rng, rows: int, attributes: int) -> np.ndarray:
    """The first attribute has ten levels and drives all the others, some of which are rare."""
    cause = rng.integers(0, 10, rows)
    return np.vstack([cause, *(_driven_by(rng, cause / 9 - 0.5 * (k % 2), 2 + k % 3) for k in range(attributes - 1))])


def planted(inside: float, usual: float = 6) -> Generator:
    """q0 and q1 have the usual odds ratio, except in the quarter of rows with q2 = 1. The rest are noise."""

    def generate(rng: Rng, rows: int, attributes: int) -> np.ndarray:
        layers = [np.array([[root, 1], [1, root]]) / (1 + root) for root in np.sqrt([usual, inside])]
        return np.vstack([_draw(rng, np.stack(layers, axis=-1) * [3, 1], rows), independent(rng, rows, attributes - 3)])

    return generate


def informative_weights(
    generate: Generator, rng: Rng, rows: int, attributes: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Who is sampled depends on the first three attributes together, and on a chance of their own."""
    codes = generate(rng, 6 * rows, attributes)
    chance = np.where((codes[:3] > 0).sum(axis=0) % 2, 0.25, 0.07) * np.minimum(rng.lognormal(0, 0.6, 6 * rows), 4)
    taken = rng.random(6 * rows) < chance
    return codes[:, taken], {"weight": 1 / chance[taken]}


def clustered(strata: int) -> Sampler:
    """Two clusters in each stratum. Each has shares and associations of its own, which cancel over all clusters."""

    def sample(generate: Generator, rng: Rng, rows: int, attributes: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        codes, cluster = generate(rng, rows, attributes), np.arange(rows) % (2 * strata)
        model = rng.integers(0, 6, rows) * 2 * strata + cluster  # a third of the rows copy one of six in their cluster
        copies = np.where(rng.random(rows) < 1 / 3, model, np.arange(rows))
        return codes[:, copies], {"weight": rng.lognormal(0, 0.4, rows), "strata": cluster // 2, "cluster": cluster % 2}

    return sample


def repeated(generate: Generator, rng: Rng, rows: int, attributes: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Every person has three rows."""
    person = np.arange(rows) // 3
    return generate(rng, rows, attributes)[:, person], {"cluster": person}


def _frame(codes: np.ndarray, ordered: bool) -> pd.DataFrame:
    columns = (pd.Categorical.from_codes(column, range(column.max() + 1), ordered) for column in codes.astype(int))
    return pd.DataFrame({f"q{k}": column for k, column in enumerate(columns)})


def simulated(generate: Generator, seed: int, rows: int = 1249, attributes: int = 22) -> pd.DataFrame:
    """One table. With an odd seed, its attributes are ordered."""
    return _frame(generate(np.random.default_rng(seed), rows, attributes), seed % 2 == 1)


def surveyed(
    generate: Generator, sampler: Sampler, seed: int, rows: int, attributes: int
) -> tuple[pd.DataFrame, Design]:
    """One sample of about so many rows, with its design."""
    codes, columns = sampler(generate, np.random.default_rng(seed), rows, attributes)
    return _frame(codes, seed % 2 == 1).assign(**columns), Design(**{role: role for role in columns})
