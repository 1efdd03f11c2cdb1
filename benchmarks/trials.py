"""Seeded tables for the search for modifiers: with a planted modifier, and with none but a trap."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from stulong.design import Design, Sample
from stulong.models.binary import Binary
from stulong.models.effects import Levels, Model
from stulong.models.fit import Outcome, records_of
from stulong.models.modifiers import search_modifiers
from stulong.models.numeric import Numeric
from stulong.models.survival import Survival
from stulong.models.terms import normal_scores, terms

KINDS = ("binary", "numeric", "time")
Random = np.random.Generator


class Trial(NamedTuple):
    columns: pd.DataFrame
    exposed: np.ndarray
    outcome: Outcome
    effects: np.ndarray  # each row's own, on the model's scale
    modifiers: tuple[str, ...] = ()
    sample: Sample | None = None

    def model(self, *adjusters: str) -> Model:
        sample = self.sample or Sample(Design(), rows=len(self.exposed))
        events = self.outcome.events(records_of(sample, len(self.exposed)))
        return Model(self.outcome, sample, terms(self.columns[list(adjusters)], sample.weights, events))

    @property
    def exposure(self) -> Levels:
        return Levels("exposed", self.exposed.astype(int), ["no", "yes"])


def mixed(rng: Random, rows: int, size: int = 24, shared: np.ndarray | float = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Correlated columns of eight types in turn, named x0, x1 …, and the normal values behind them."""
    latent = 0.45 * rng.standard_normal(rows) + 0.89 * rng.standard_normal((size, rows))
    latent = (latent + shared) / np.sqrt(1 + np.var(shared))
    makers: list[Callable[[np.ndarray], object]] = [
        lambda z: z,
        np.exp,
        lambda z: pd.Categorical(np.where(z > 0.25, "yes", "no")),
        lambda z: np.round(30 + 50 * ndtr(z)),
        lambda z: pd.Categorical(np.array(list("cadb"))[np.digitize(z, [-0.7, 0, 0.7])]),
        lambda z: np.where(z > 0.2, np.exp(z), 0),
        lambda z: pd.Categorical(np.digitize(z, [-1, -0.3, 0.3, 1]), ordered=True),
        lambda z: pd.Categorical(np.where(z > 0.85, "yes", "no")),
    ]
    return pd.DataFrame({f"x{k}": makers[k % 8](z) for k, z in enumerate(latent)}), latent


def curved(z: np.ndarray) -> np.ndarray:
    """Strong main effects: a bowl, a skewed slope, a level, a wave and a step."""
    return (
        0.4 * (z[0] ** 2 - 1) + 0.5 * z[1] + 0.7 * (z[2] > 0.25) + 0.6 * np.sin(1.5 * z[3]) + 0.6 * (z[8] > 0.4) - 0.5
    )


def observe(rng: Random, kind: str, predictor: np.ndarray) -> Outcome:
    if kind == "binary":
        return Binary((rng.random(len(predictor)) < expit(predictor - 0.7)).astype(float))
    if kind == "numeric":
        return Numeric(predictor + rng.standard_normal(len(predictor)))
    times, ends = rng.exponential(np.exp(-predictor)), rng.uniform(0, 2, len(predictor))
    return Survival((times < ends).astype(float), np.minimum(times, ends))


def _plant(
    rng: Random, kind: str, base: np.ndarray, exposed: np.ndarray, g: np.ndarray, z: float, share: float
) -> tuple[Outcome, np.ndarray]:
    """A change along g whose z is about as given, for one who knows g and the main effects.

    `share` of it is taken from the reference arm: at a half, g has no effect of its own over both arms together.
    """
    g, base = g - g.mean(), base - 0.3 * exposed
    risks = expit(base - 0.7)
    information = {
        "binary": risks * (1 - risks),
        "numeric": 1,
        "time": 1 + np.expm1(-2 * np.exp(base)) / (2 * np.exp(base)),
    }
    change = rng.choice([-z, z]) / np.sqrt((information[kind] * ((exposed - exposed.mean()) * g) ** 2).sum())
    return observe(rng, kind, base + change * g * (exposed - share)), change * g - 0.3


SHAPES = ("step", "slope", "two columns", "yes or no")


def planted(rng: Random, kind: str, rows: int, shape: str, z: float = 4, share: float = 0, size: int = 24) -> Trial:
    """A randomised trial. The modifier is any column of the right type, with a main effect or without."""
    columns, latent = mixed(rng, rows, size)
    measured, flag = rng.choice([0, 1, 3]) + 8 * rng.integers(3), rng.choice([2, 7]) + 8 * rng.integers(3)
    yes = (columns[f"x{flag}"] == "yes").to_numpy()
    g, behind = {
        "step": (latent[measured] > 1.04, [measured]),
        "slope": (latent[measured], [measured]),
        "two columns": ((latent[measured] > 0) & yes, [measured, flag]),
        "yes or no": (yes, [flag]),
    }[shape]
    exposed = rng.random(rows) < 0.5
    outcome, effects = _plant(rng, kind, curved(latent), exposed, g, z, share)
    return Trial(columns, exposed, outcome, effects, tuple(f"x{k}" for k in behind))


def like_benchtm(rng: Random, kind: str, scenario: int, z: float) -> Trial:
    """The four formulas of the R package benchtm, on 500 rows of 30 columns that stand in for its own."""
    latent = 0.4 * rng.standard_normal(500) + 0.92 * rng.standard_normal((30, 500))
    latent[10:20:2] = 0.6 * latent[11:21:2] + 0.7 * latent[10:20:2]
    x = {f"X{k + 1}": expit(0.7 * own - 0.9 * (k % 3 > 0) * (k != 10)) for k, own in enumerate(latent)}
    x |= {f"X{k}": latent[k - 1] > cut for k, cut in {1: 0, 2: 0.6, 4: 0.5, 6: 1, 7: -0.4, 8: 0, 9: 0.8}.items()}
    columns = pd.DataFrame({name: np.where(own, "Y", "N") if own.dtype == bool else own for name, own in x.items()})
    columns["X3"] = np.array(list("cadbe"))[np.digitize(latent[2], [-0.8, 0, 0.5, 1.2])]
    prognostic, g, behind = [
        (0.5 * x["X1"] + x["X11"], ndtr(20 * (x["X11"] - 0.5)), ("X11",)),
        (x["X14"] - ~x["X8"], x["X14"], ("X14",)),
        (~x["X1"] - 0.5 * x["X17"], (x["X14"] > 0.25) & ~x["X1"], ("X14", "X1")),
        (x["X11"] - x["X14"], (x["X14"] > 0.3) | x["X4"], ("X14", "X4")),
    ][scenario]
    spread = 0.69 if kind == "numeric" else 0.6  # an R² of 0.32, or an AUC of 0.66
    base, exposed = spread * (prognostic - prognostic.mean()) / prognostic.std(), rng.random(500) < 0.5
    outcome, effects = _plant(rng, kind, base, exposed, g, z, 0)
    return Trial(columns, exposed, outcome, effects, behind)


# For each trap, the exposure's log odds and what the outcome gains beside the curved main effects.
TRAPS: dict[str, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | float]]] = {
    "randomised": lambda z: (0 * z[0], 0),
    "confounded": lambda z: (0.5 * z[0] ** 2 + 0.6 * z[1] + 0.8 * (z[2] > 0.25) - 1, 0),
    "by a skewed dose": lambda z: (np.exp(z[9]) - 2, np.exp(z[9]).clip(max=8) - 1.5),
    "by a threshold": lambda z: (2.5 * (z[16] > 0.6) - 1, 1.5 * (z[16] > 0.6)),
    "in one subgroup": lambda z: (1.5 * z[1] * (z[10] > 0.25), 0.5 * z[1]),
    "by a product": lambda z: (0.8 * z[0] * z[11], 0.8 * z[0] * z[11]),
    "by a corner": lambda z: (2 * (z[9] > 0) * (z[11] > 0.3) - 0.5, 1.5 * (z[9] > 0) * (z[11] > 0.3)),
    "by many columns": lambda z: (z.mean(axis=0) * 1.5, z.mean(axis=0)),
    "rare exposure": lambda z: (0.5 * z[1] - 2.5, 0),
    "rare events": lambda z: (0 * z[0] - 1, -3),
}


def trapped(rng: Random, kind: str, rows: int, trap: str, size: int = 24) -> Trial:
    """One effect for all. No confounder is named to the search."""
    columns, latent = mixed(rng, rows, size)
    odds, added = TRAPS[trap](latent)
    exposed = rng.random(rows) < expit(odds)
    return Trial(columns, exposed, observe(rng, kind, curved(latent) + added + 0.7 * exposed), np.full(rows, 0.7))


def by_site(rng: Random, kind: str, rows: int) -> Trial:
    """Thirty uneven sites, each with an exposure and a risk of its own; and a tenth of a confounder is missing."""
    columns, z = mixed(rng, rows)
    site = rng.choice(30, rows, p=rng.dirichlet(np.full(30, 2)))
    of_site = 0.7 * rng.standard_normal(30)[site]
    columns["x23"], columns["x1"] = pd.Categorical(site), columns["x1"].mask(rng.random(rows) < 0.1)
    exposed = rng.random(rows) < expit(of_site + 0.5 * z[1])
    return Trial(columns, exposed, observe(rng, kind, curved(z) + of_site + 0.7 * exposed), np.full(rows, 0.7))


def skewed(rng: Random, rows: int) -> Trial:
    """Costs: a skewed outcome whose spread differs by arm and by column, with an exposure of one in five."""
    columns, z = mixed(rng, rows)
    exposed = rng.random(rows) < 0.2
    errors = (rng.lognormal(0, 1, rows) - np.exp(0.5)) * np.exp(0.4 * z[0] + 0.5 * (z[7] > 0.85) + 0.3 * exposed)
    return Trial(columns, exposed, Numeric(curved(z) + 0.7 * exposed + errors), np.full(rows, 0.7))


def surveyed(rng: Random, kind: str, rows: int, clusters: int, by_cluster: bool = False, z: float = 0) -> Trial:
    """Uneven clusters, two to a stratum, which differ in their columns, risks and effects; and uneven weights."""
    cluster = rng.choice(clusters, rows, p=rng.dirichlet(np.full(clusters, 5)))
    of_cluster = rng.standard_normal((28, clusters))[:, cluster]
    columns, latent = mixed(rng, rows, shared=0.5 * of_cluster[:24])
    columns["x23"] = pd.Categorical(of_cluster[24] > 0)
    exposed = cluster % 2 == 1 if by_cluster else rng.random(rows) < expit(0.5 * latent[1] + 0.4 * of_cluster[25])
    base = curved(latent) + 0.4 * of_cluster[26] + exposed * (0.7 + 0.3 * of_cluster[27])
    outcome, effects = _plant(rng, kind, base, exposed, latent[10] > 0.25, z, 0)
    table = pd.DataFrame({"w": rng.lognormal(0.3 * latent[0], 0.5), "s": cluster // 2, "c": cluster})
    sample = Sample.of(table, Design(weight="w", strata="s", cluster="c"), np.ones(rows, bool))
    return Trial(columns, exposed, outcome, effects, ("x10",) if z else (), sample)


def covers(trial: Trial) -> tuple[bool, bool, bool]:
    """Whether the first row's raw interval holds its true change, whether the shrunk one does, and if p < 0.05."""
    first = search_modifiers(trial.model(), trial.exposure, trial.columns).rows[0]
    if first["form"] == "trend":
        values = trial.columns[first["column"]].astype(float).to_numpy()
        scales = [values.clip(*np.quantile(values, [0.025, 0.975])), normal_scores(values)]
        scale = max(scales, key=lambda own: abs(np.cov(own, trial.effects)[0, 1]) / own.std())
        truth = np.polyfit(scale, trial.effects, 1)[0] * np.ptp(np.quantile(scale, [0.25, 0.75]))
    else:
        truth = trial.effects[first["inside"] == 1].mean() - trial.effects[first["inside"] == 0].mean()
    truth = truth if isinstance(trial.outcome, Numeric) else np.exp(truth)
    raw, shrunk = (first[f"{name}_low"] <= truth <= first[f"{name}_high"] for name in ("change", "shrunk"))
    return raw, shrunk, first["p"] < 0.05
