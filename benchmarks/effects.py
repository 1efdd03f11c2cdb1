"""python -m benchmarks.effects [PART ...]: how often the intervals of effects cover, and how fast they come.

The parts are coverage, interaction and speed. R's time needs its package survival, and is left out without.
"""

import shutil
import subprocess
import sys
import time
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr

import stulong
from benchmarks.timing import heading, row
from benchmarks.trials import mixed
from stulong.design import Design, Sample
from stulong.models.binary import Binary
from stulong.models.effects import Levels, Model, effects_of, subgroup_effects
from stulong.models.fit import Outcome, weights_of
from stulong.models.numeric import Numeric
from stulong.models.survival import Survival
from stulong.models.terms import terms

KINDS = ("binary", "numeric", "survival")
MEASURES = dict.fromkeys(Binary.measures, "binary") | {"mean difference": "numeric", "hazard ratio": "survival"}
EFFECT = 0.5  # on the model's own scale
Random = np.random.Generator


@dataclass(frozen=True)
class Setting:
    rows: int = 1000
    risk: float = 0.25  # of the event, in a typical unexposed row
    exposed: float = 0.5
    adjusters: int = 0  # the first is lognormal, and confounds
    clusters: int = 0  # of unequal sizes, each with its own share of exposed rows
    strata: int = 0
    is_weighted: bool = False
    is_by_cluster: bool = False  # whether whole clusters are exposed
    tables: int = 1000  # for each figure of coverage, and half as many for each of the interaction test


SETTINGS = {
    "A trial of 200": Setting(200),
    "A skewed confounder": Setting(2000, adjusters=1),
    "An event in 0.3% of 20,000": Setting(20_000, risk=0.002, adjusters=1, tables=500),
    "An arm of 20 beside 180": Setting(200, exposed=0.1),
    "Arms of 20": Setting(40, risk=0.35),
    "70 adjusters, 2,000 rows": Setting(2000, adjusters=70, tables=500),
    "Weights": Setting(1000, adjusters=1, is_weighted=True),
    "8 clusters": Setting(800, clusters=8),
    "12 clusters, 6 of them exposed": Setting(600, clusters=12, is_by_cluster=True),
    "15 clusters, adjusted": Setting(1500, adjusters=3, clusters=15),
    "Weights, 15 strata of 2 clusters": Setting(3000, adjusters=3, clusters=30, strata=15, is_weighted=True),
}


def _covariates(rng: Random, setting: Setting, rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The adjusters, of which every other one is a yes or no, and what they add to the linear predictor."""
    z = rng.standard_normal((rows, setting.adjusters))
    columns = {f"x{k}": z[:, k] > 0.5 if k % 2 else np.exp(z[:, k]) for k in range(setting.adjusters)}
    dose = 0.5 * (np.exp(z[:, :1]).sum(axis=1) - min(setting.adjusters, 1))
    return pd.DataFrame(columns, range(rows)), dose.clip(max=2.5) + 0.2 * z[:, 2:10:2].sum(axis=1)


def _observe(rng: Random, kind: str, predictor: np.ndarray, exposed: np.ndarray, units: np.ndarray) -> Outcome:
    """Rows of one unit share their luck, by a copula, so that the model stays true of each row."""
    shared = 0.05 * (units.max() < len(units) - 1)
    normal = np.sqrt(shared) * rng.standard_normal(units.max() + 1)[units]
    normal += np.sqrt(1 - shared) * rng.standard_normal(len(units))
    if kind == "binary":
        return Binary((ndtr(normal) < expit(predictor)).astype(float))
    if kind == "numeric":
        return Numeric(predictor + (1 + exposed) * (np.exp(normal / 2) - np.exp(1 / 8)))
    times, ends = -np.log(ndtr(normal)) / np.exp(predictor), rng.uniform(0.5, 1.5, len(units))
    return Survival((times < ends).astype(float), np.ceil(50 * np.minimum(times, ends)), 25.0)


def _drawn(rng: Random, setting: Setting) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray, Sample]:
    """The adjusters, the predictor without the exposure, the exposure, each row's unit, and the design."""
    rows, units, leaning = setting.rows, np.arange(setting.rows), np.zeros(setting.rows)
    columns, added = _covariates(rng, setting, rows)
    if setting.clusters:
        sizes = rng.lognormal(0, 0.4, setting.clusters)
        units = rng.choice(setting.clusters, rows, p=sizes / sizes.sum())
        leaning = rng.normal(0, 0.7, setting.clusters)[units]
    exposed = rng.random(rows) < expit(logit(setting.exposed) + added + leaning)
    exposed = units % 2 == 1 if setting.is_by_cluster else exposed
    roles: dict[str, np.ndarray] = {"weight": rng.lognormal(0, 0.6, rows)} if setting.is_weighted else {}
    roles |= {"cluster": units} if setting.clusters else {}
    roles |= {"strata": units % setting.strata} if setting.strata else {}
    sample = Sample.of(pd.DataFrame(roles, range(rows)), Design(**{role: role for role in roles}), np.ones(rows, bool))
    return columns, logit(setting.risk) + added, exposed, units, sample


def _model(outcome: Outcome, sample: Sample, columns: pd.DataFrame) -> Model:
    return Model(outcome, sample, terms(columns, sample.weights, outcome.events(weights_of(sample, len(columns)))))


@cache
def _truth(setting: Setting) -> dict[str, float]:
    predictor = (
        logit(setting.risk)
        + _covariates(np.random.default_rng(0), setting, 400_000 // (1 + setting.adjusters // 20))[1]
    )
    unexposed, exposed = expit(predictor).mean(), expit(predictor + EFFECT).mean()
    risks = {"risk ratio": exposed / unexposed, "risk difference": exposed - unexposed}
    return risks | {"odds ratio": np.exp(EFFECT), "hazard ratio": np.exp(EFFECT), "mean difference": EFFECT}


def _generator(name: str, kind: str) -> Random:
    return np.random.default_rng(zlib.crc32(f"{name} {kind}".encode()))


def coverage(name: str, kind: str, tables: int) -> dict[str, float]:
    """For each measure, the share of its intervals that hold the truth."""
    rng, truth, covered = _generator(name, kind), _truth(SETTINGS[name]), defaultdict(list)
    for _ in range(tables):
        columns, predictor, exposed, units, sample = _drawn(rng, SETTINGS[name])
        model = _model(_observe(rng, kind, predictor + EFFECT * exposed, exposed, units), sample, columns)
        for effect in effects_of(model, Levels("exposed", exposed.astype(int), ["no", "yes"])):
            if np.isfinite(effect["low"]):
                covered[effect["measure"]].append(effect["low"] <= truth[effect["measure"]] <= effect["high"])
    return {measure: float(np.mean(own)) for measure, own in covered.items()}


def false_alarms(name: str, kind: str, measure: str, tables: int) -> float:
    """How often `p_interaction` is below 0.05 in three subgroups whose risks differ, and whose effect on one scale
    does not."""
    rng, setting, p = _generator(name, measure), SETTINGS[name], []
    for _ in range(tables):
        columns, predictor, exposed, units, sample = _drawn(rng, setting)
        groups = rng.choice(3, setting.rows, p=[0.5, 0.3, 0.2])
        predictor = predictor + np.array([0, -0.4, 0.4])[groups]
        model = _model(
            _observe(rng, kind, predictor + _effects(setting, measure)[groups] * exposed, exposed, units),
            sample,
            columns,
        )
        compared = Levels("exposed", exposed.astype(int), ["no", "yes"]), Levels("group", groups, ["a", "b", "c"])
        p += [each["p_interaction"] for each in subgroup_effects(model, *compared) if each["measure"] == measure][:1]
    return float(np.mean(np.array(p)[np.isfinite(p)] < 0.05))


@cache
def _effects(setting: Setting, measure: str) -> np.ndarray:
    """The coefficient in each of the three subgroups that gives them all the same measure."""
    if not measure.startswith("risk"):
        return np.full(3, EFFECT)
    predictor = logit(setting.risk) + _covariates(np.random.default_rng(0), setting, 100_000)[1]

    def excess(effect: float, shift: float) -> float:
        unexposed, exposed = expit(predictor + shift).mean(), expit(predictor + shift + effect).mean()
        return (exposed / unexposed if measure == "risk ratio" else exposed - unexposed) - _truth(setting)[measure]

    return np.array([brentq(excess, -5, 5, (shift,)) for shift in (0, -0.4, 0.4)])


def print_coverage() -> None:
    heading("95% intervals that cover, %", *MEASURES)
    for name, setting in SETTINGS.items():
        row(name, *(f"{100 * share:.1f}" for kind in KINDS for share in coverage(name, kind, setting.tables).values()))


def print_interaction() -> None:
    heading("p_interaction below 0.05, %", *MEASURES)
    for name, setting in SETTINGS.items():
        if setting.rows > 100:
            shares = (false_alarms(name, kind, measure, setting.tables // 2) for measure, kind in MEASURES.items())
            row(name, *(f"{100 * share:.1f}" for share in shares))


def cohort(rows: int, columns: int) -> pd.DataFrame:
    """Correlated columns of mixed types, with an exposure, a death and its day."""
    rng = np.random.default_rng(0)
    table, z = mixed(rng, rows, columns)
    exposed = rng.random(rows) < expit(z[0] / 2)
    days, ends = rng.exponential(3000 * np.exp(0.3 * exposed - z[:5].sum(axis=0) / 4)), rng.uniform(500, 2000, rows)
    return table.assign(
        exposed=exposed.astype(int), died=(days < ends).astype(int), days=np.ceil(np.minimum(days, ends))
    )


def _seconds(table: pd.DataFrame, **options: Any) -> float:
    small: dict[str, Any] = options | {"adjust": None, "subgroups": None}
    stulong.analyse(table.head(2000).iloc[:, -33:], **small)  # loads the kernels
    start = time.perf_counter()
    stulong.analyse(table, **options)
    return time.perf_counter() - start


def _seconds_in_r(table: pd.DataFrame, adjusters: list[str], subgroups: list[str]) -> float:
    """One coxph for each column, with its product with the exposure."""
    code = f"""
        rows <- read.csv("rows.csv", stringsAsFactors = TRUE)
        formulas <- paste("survival::Surv(days, died) ~ {" + ".join(adjusters)} + exposed *", commandArgs(TRUE))
        invisible(loadNamespace("survival"))
        cat(sum(system.time(for (each in formulas) survival::coxph(as.formula(each), rows))[1:2]))"""
    with TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "rows.csv"), index=False)
        Path(folder, "fit.R").write_text(code)
        return float(subprocess.check_output(["Rscript", "fit.R", *subgroups], cwd=folder))


def print_speed() -> None:
    heading("analyse", "Seconds", "R's coxph for each column")
    table = cohort(100_000, 24)
    names = list(table.columns[:24])
    asked = {"outcome": "died=1", "time": "days", "exposures": "exposed"}
    in_r = f"{_seconds_in_r(table, names[:5], names):.1f}" if shutil.which("Rscript") else ""
    row(
        "100,000 rows, a time, 5 adjusters, 24 subgroup columns",
        f"{_seconds(table, **asked, adjust=names[:5]):.1f}",
        in_r,
    )
    table = cohort(100_000, 50)
    seconds = _seconds(table, **asked, adjust=list(table.columns[:50]), subgroups=names)
    row("The same with 50 adjusters", f"{seconds:.1f}", "")
    row(
        "An outcome alone, 5,000 × 1,000",
        f"{_seconds(cohort(5000, 1000).drop(columns='days'), outcome='died=1'):.1f}",
        "",
    )
    table = cohort(500_000, 28).drop(columns="days")
    row("An outcome alone, 500,000 × 30", f"{_seconds(table, outcome='died=1'):.1f}", "")
    rng = np.random.default_rng(1)
    table = table.assign(w=rng.lognormal(0, 0.5, len(table)), unit=rng.integers(0, 200, len(table)))
    row("The same, weighted and clustered", f"{_seconds(table, outcome='died=1', weight='w', cluster='unit'):.1f}", "")


PARTS = {"coverage": print_coverage, "interaction": print_interaction, "speed": print_speed}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
