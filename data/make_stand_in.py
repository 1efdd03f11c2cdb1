"""Make the synthetic stand-in for STULONG's Entry table: python data/make_stand_in.py [OUT]

Each man is a choice from each of a few lists of plausible answers. Simulated annealing changes those choices until
every count that the paper implies holds. Measurements are then drawn within each man's classes. No real row is used.
"""

import math
import random
import sys
from collections.abc import Sequence
from functools import reduce
from itertools import product
from operator import and_
from pathlib import Path
from typing import Any

import pandas as pd

from stulong.study.entry import CLASSES, DIASTOLIC_STEPS, STAND_IN, SYSTOLIC_STEPS, load_codebook
from stulong.study.fingerprint import real_fingerprint
from stulong.study.paper import SIZES, implied_counts, recovered_exceptions

SEED = 2004
Answers = dict[str, Any]  # raw codes, and the names of Table 2's classes
Options = list[tuple[Answers, float]]  # answers that belong together, and how common they are
CODEBOOK, REAL = load_codebook(), real_fingerprint()


def one_column(name: str, weights: dict[Any, float]) -> Options:
    return [({name: value}, weight) for value, weight in weights.items() if weight]


def one_class(name: str, weights: Sequence[float], unmeasured: float = 0) -> Options:
    return one_column(name, dict(zip(CLASSES[name][0], weights, strict=True)) | {None: unmeasured})


def smoking(group: str) -> Options:
    """Only a non-smoker is an ex-smoker, and only a smoker has a duration."""
    amounts = {"A": (51, 8, 22, 6, 7, 5), "B": (18, 2, 10, 37, 32, 1), "C": (20, 3, 17, 27, 28, 3)}[group]
    durations = {7: 4, 8: 8, 9: 50, 10: 35} if group == "A" else {7: 1, 8: 3, 9: 26, 10: 70}
    options: Options = [
        ({"KOURENI": 1, "BYVKURAK": ex}, amounts[0] * share) for ex, share in ((None, 0.45), (11, 0.08), (12, 0.47))
    ]
    for (code, amount), (years, share) in product(enumerate(amounts[1:], 2), durations.items()):
        options.append(({"KOURENI": code, "DOBAKOUR": years}, amount * share / 100))
    return [*options, ({"KOURENI": 13}, 0.8)]


def drinking() -> Options:
    """An abstainer has no amounts, a drinker drinks something, and heavy drinkers mostly drink regularly."""
    options: Options = [({"ALKOHOL": 1}, 9), ({"ALKOHOL": 13, "PIVOMN": 10, "VINOMN": 10, "LIHMN": 10}, 1.5)]
    for (beer, p), (wine, q), (liquor, r) in product(
        enumerate((27, 60, 13)), enumerate((43, 54, 3)), enumerate((47, 46, 7))
    ):
        regular = 0.85 if 2 in (beer, wine, liquor) else 0.3
        for often, share in ((2, 1 - regular), (3, regular)) if beer + wine + liquor else ():
            answers = {"ALKOHOL": often, "PIVOMN": 1 + beer, "VINOMN": 4 + wine, "LIHMN": 7 + liquor}
            options.append(
                (answers | {"LIHOV": 12 if liquor else None, "VINO": 11 if wine else None}, p * q * r * share / 1e4)
            )
    return options


def body(group: str) -> Options:
    """Skin folds grow with BMI. Obesity is a risk factor, so group A has none."""
    sizes = {"A": (1, 53, 46, 0, 0), "B": (1.5, 36, 52, 10.5, 0.2), "C": (2, 26, 54, 17, 0.5)}[group]
    folds = ((85, 8, 0, 0, 7), (38, 42, 9, 2, 9), (10, 41, 25, 15, 9), (1, 17, 38, 34, 10), (0, 0, 10, 80, 10))
    return [
        ({"BMI": name} | answers, size * share)
        for name, size, shares in zip(CLASSES["BMI"][0], sizes, folds, strict=True)
        for answers, share in one_class("Skin Folds", shares[:4], shares[4])
        if size
    ] + [({"BMI": None, "Skin Folds": None}, 40)]


def lists_for(group: str) -> list[Options]:
    """The lists that a man of a group chooses from."""
    pick = "ABC".index(group)
    return [
        one_class("Age", [(4, 33, 41, 22), (5, 30, 44, 21), (2, 17, 41, 40)][pick]),
        one_column("STAV", {1: 85, 2: 8, 3: 5.5, 4: 1, 5: 0.5}),
        one_column(
            "VZDELANI", dict(enumerate([(6, 21, 33, 39, 1), (12, 30, 31, 25, 1), (13, 35, 33, 17, 2)][pick], 1))
        ),
        one_column("ZODPOV", {1: 20, 2: 31, 3: 45, 4: 4 * (group == "C"), 5: 1 + 4 * (group == "C"), 6: 2}),
        one_column("TELAKTZA", {1: 52, 2: 12, 3: 26, 4: 7, 5: 3}),
        one_column("AKTPOZAM", {1: 19, 2: 72, 3: 8.5, 4: 0.4}),
        smoking(group),
        drinking(),
        body(group),
        one_class("Blood Pressure", [(58, 24, 18), (40, 17, 43), (33, 14, 53)][pick]),
        one_class("Cholesterol", [(34, 45, 21), (18, 33, 48), (13, 34, 52)][pick], 1),
        one_class("Triglycerides", [(50, 18, 12, 0.3), (40, 20, 18, 2), (41, 15, 22, 2)][pick], 20),
    ]


def targets() -> dict[frozenset[str], int]:
    """Every count that the paper implies, and for R42 and R43 the nearest."""
    counts = implied_counts()
    beer = sum(counts[frozenset([item])] for item in ("DailyBeerCons=≤1l", "DailyBeerCons=>1l", "Alcohol=no"))
    for row in recovered_exceptions(probe_room=SIZES["total"] - beer).itertuples():
        a, b, z = row.antecedents, row.consequents, row.probe
        # A count that is only bounded from below is set a little above its bound.
        counts |= {z: row.n_z, a | b: row.n_ab, a | b | z: row.n_abz}
        counts |= {a | z: row.n_az + 2 * (row.open == "n_az"), b | z: row.n_bz + 2 * (row.open == "n_bz")}
    return {part: counts[part] for part in sorted(counts, key=sorted)}


def meets(options: Options, wanted: list[frozenset[str]], group: str) -> list[int]:
    """For each option, a bit for each target that it does not rule out."""
    rows = pd.DataFrame([answers for answers, _ in options])
    values = {name: rows[name] for name in CLASSES if name in rows}
    values |= {name: field.decode(name, rows) for name, field in CODEBOOK.items() if field.column in rows}
    table = pd.DataFrame(values).assign(Group=group)
    masks = []
    for row in table.to_dict("records"):
        has, decides = {f"{name}={value}" for name, value in row.items()}, tuple(f"{name}=" for name in row)
        masks.append(
            sum(all(item in has for item in part if item.startswith(decides)) << k for k, part in enumerate(wanted))
        )
    return masks


def fit(rng: random.Random, groups: list[str]) -> list[Answers]:
    """Answers for each man, such that every target holds."""
    wanted = targets()
    lists = {group: lists_for(group) for group in "ABC"}
    masks = {group: [meets(options, list(wanted), group) for options in lists[group]] for group in "ABC"}
    weights = {group: [[weight for _, weight in options] for options in lists[group]] for group in "ABC"}
    peers = {group: [man for man, own in enumerate(groups) if own == group] for group in "ABC"}

    def draw(group: str, block: int) -> int:
        return rng.choices(range(len(weights[group][block])), weights[group][block])[0]

    men = [[draw(group, block) for block in range(len(lists[group]))] for group in groups]

    def counted_in(man: int) -> int:
        return reduce(and_, (block[choice] for block, choice in zip(masks[groups[man]], men[man], strict=True)))

    state = [counted_in(man) for man in range(len(men))]
    excess = [sum(bits >> k & 1 for bits in state) - count for k, count in enumerate(wanted.values())]
    penalty = [1] * len(wanted)

    def change(man: int, block: int, choice: int) -> int:
        """Make a change, and return how much further it puts the counts from their targets."""
        men[man][block], before, worse = choice, state[man], 0
        state[man] = counted_in(man)
        flipped = before ^ state[man]
        while flipped:
            k = flipped.bit_length() - 1
            flipped ^= 1 << k
            step = -1 if before >> k & 1 else 1
            worse += penalty[k] * (abs(excess[k] + step) - abs(excess[k]))
            excess[k] += step
        return worse

    for step in range(3_000_000):
        if not any(excess):
            return [
                {k: v for options, choice in zip(lists[group], man, strict=True) for k, v in options[choice][0].items()}
                for group, man in zip(groups, men, strict=True)
            ]
        if step > 600_000 and step % 20_000 == 0:  # once cold, a count that stays wrong weighs more and more
            penalty[:] = [weight + bool(off) for weight, off in zip(penalty, excess, strict=True)]
        man, block = int(rng.random() * len(men)), int(rng.random() * len(men[0]))
        other = rng.choices(peers[groups[man]])[0]
        swap = rng.random() < 0.5
        moves = [(man, men[other][block]), (other, men[man][block])] if swap else [(man, draw(groups[man], block))]
        undo = [(who, men[who][block]) for who, _ in moves]
        worse = sum(change(who, block, choice) for who, choice in moves)
        if worse > 0 and rng.random() > math.exp(-worse / max(0.1, 1 - step / 600_000)):
            for who, choice in undo:
                change(who, block, choice)
    raise RuntimeError(
        f"These counts miss their targets: {[(sorted(p), e) for p, e in zip(wanted, excess, strict=True) if e]}"
    )


def near(rng: random.Random, column: str, mean: float, spread: float, low: float = 0, high: float = math.inf) -> int:
    """A value that occurs in the real column, from `low` to under `high`, drawn from a bell curve."""
    values = [value for value in REAL["columns"][column]["values"] if low <= value < high]
    if column.startswith(("SYST", "DIAST")):
        values = [value for value in values if value % 5 == 0]
    return rng.choices(values, [math.exp(-min(50, ((value - mean) / spread) ** 2 / 2)) for value in values])[0]


def bounds(name: str, value: str, lowest: float = 0, highest: float = math.inf) -> tuple[float, float]:
    """Where one of Table 2's classes starts, and where the next does."""
    classes, starts = CLASSES[name]
    edges = [lowest, *starts, highest]
    return edges[classes.index(value)], edges[classes.index(value) + 1]


def measure(rng: random.Random, man: Answers) -> Answers:
    """Raw measurements within the man's classes."""
    low, high = bounds("Age", man["Age"], 38, 54)
    years = [(born, year) for born in range(24, 39) for year in range(75, 80) if low <= year - born < high]
    raw: Answers = dict(zip(("ROKNAR", "ROKVSTUP"), rng.choices(years)[0], strict=True))
    if man["BMI"]:
        low, high = bounds("BMI", man["BMI"], 17.5, 44)
        raw["VYSKA"] = near(rng, "VYSKA", 175.5, 6.3, *{17.5: (166, 200), 40: (160, 178)}.get(low, (158, 197)))
        area = raw["VYSKA"] ** 2
        raw["VAHA"] = near(rng, "VAHA", 26 * area / 1e4, 3.2 * area / 1e4, low * area / 1e4, high * area / 1e4)
    if man["Skin Folds"]:
        low, high = bounds("Skin Folds", man["Skin Folds"], 8, 80)
        raw["TRIC"] = near(rng, "TRIC", low / 3 + 2, 3, 3, min(high - 4, low + 3))
        raw["SUBSC"] = near(rng, "SUBSC", 2 * raw["TRIC"], 7, low - raw["TRIC"], high - raw["TRIC"])
    for name, column, mean, spread in (("Cholesterol", "CHLST", 233, 45), ("Triglycerides", "TRIGL", 130, 90)):
        if man[name]:
            raw[column] = near(rng, column, mean, spread, *bounds(name, man[name], 45))
    level = CLASSES["Blood Pressure"][0].index(man["Blood Pressure"])
    while True:
        systolic = near(rng, "SYST2", 129, 18, 90, 205)
        diastolic = near(rng, "DIAST2", 83 + (systolic - 129) / 2.2, 7, 55, systolic - 20)
        if level == max(
            sum(value >= s for s in steps)
            for value, steps in ((systolic, SYSTOLIC_STEPS), (diastolic, DIASTOLIC_STEPS))
        ):
            break
    if rng.random() < 0.004:
        return raw | {"SYST1": systolic, "DIAST1": diastolic}
    first = {"SYST1": near(rng, "SYST1", systolic, 5, systolic), "DIAST1": near(rng, "DIAST1", diastolic, 3, diastolic)}
    return raw | first | {"SYST2": systolic, "DIAST2": diastolic}


def history(rng: random.Random, man: Answers, group: str) -> Answers:
    """The columns that the paper does not use. Diagnoses fall in group C, and risk factors outside group A."""
    ill, at_risk = group == "C", group != "A"

    def code(weights: dict[Any, float]) -> Any:
        return rng.choices(list(weights), list(weights.values()))[0]

    raw = {
        "MESVSTUP": rng.choices(REAL["columns"]["MESVSTUP"]["values"])[0],
        "DOPRAVA": code({1: 353, 2: 4, 3: 776, 4: 180, 9: 104}),
        "KAVA": code({1: 488, 2: 643, 3: 258, 7: 28}),
        "CAJ": code({4: 526, 5: 755, 6: 102, 7: 34}),
        "CUKR": near(rng, "CUKR", 3, 4),
        "BOLHR": code({1: 80, 2: 14, 3: 30 * ill, 4: 1.5, 5: 3 * ill, 6: 0.3}),
        "BOLDK": code({1: 90, 2: 8, 3: 12 * ill, 4: 0.3}),
        "DUSNOST": code({1: 86, 2: 11, 3: 2 + 10 * ill, 4: 3 * ill, 6: 0.3}),
        "MOC": code({1: 96, 2: 8 * ill, 3: 2, 4: 1}),
        "RARISK": code({0: 78, 1: 22 * at_risk}),
        "OBEZRISK": int(man["BMI"] in {"obese", "morbidly obese"}),
        "KOURRISK": int(at_risk and man["KOURENI"] in {4, 5}),
        "HTRISK": int(at_risk and man["Blood Pressure"] == "high"),
        "CHOLRISK": int(at_risk and man["Cholesterol"] == "high"),
    }
    raw["DOPRATRV"] = 9 if raw["DOPRAVA"] == 9 else code({5: 962, 6: 318, 7: 11, 8: 5})
    if man.get("PIVOMN") in {2, 3}:
        raw |= [{"PIVO7": 8}, {"PIVO10": 9}, {"PIVO12": 10}][code({0: 1, 1: 68, 2: 31})]
    for disease, chance, medicine, diet, since in (
        ("IM", 0.28 * ill, "IML", None, "IMTRV"),
        ("HT", 0.35 * raw["HTRISK"], "HTL", "HTD", "HTTRV"),
        ("ICT", 0.02 * ill, None, None, "ICTTRV"),
        ("DIABET", 0.24 * ill, "DIABL", "DIABD", "DIABTRV"),
        ("HYPLIP", 0.08 * raw["CHOLRISK"], "HYPLL", "HYPLD", "HYPLTRV"),
    ):
        raw[disease] = code({1: chance, 2: 1 - chance, 6: 0.005})
        if raw[disease] == 1:
            raw[since] = near(rng, since, 3, 6)
            raw |= {medicine: code({4: 1, 5: 2, None: 2})} if medicine else {}
            raw |= {diet: code({3: 1, None: 2})} if diet else {}
    raw["ICTL"] = 6 if raw["ICT"] == 6 else None
    return raw


def stand_in() -> pd.DataFrame:
    rng = random.Random(SEED)
    codes = sorted(
        (int(code) for code, size in REAL["groups"].items() for _ in range(size)), key=lambda _: rng.random()
    )
    groups = [CODEBOOK["Group"].codes.get(code, "") for code in codes]
    fitted = iter(fit(rng, [group for group in groups if group]))
    rows = []
    for number, (code, group) in enumerate(zip(codes, groups, strict=True)):
        man = (
            next(fitted)
            if group
            else {
                k: v
                for options in lists_for("B")
                for k, v in rng.choices([a for a, _ in options], [w for _, w in options])[0].items()
            }
        )
        # Identifiers outside the real range, so that the stand-in cannot be joined to real follow-up data.
        rows.append({"ICO": 90001 + number, "KONSKUP": code} | man | measure(rng, man) | history(rng, man, group))
    return pd.DataFrame(rows)[list(REAL["columns"])].astype("Int64")


if __name__ == "__main__":
    stand_in().to_csv(Path(sys.argv[1]) if sys.argv[1:] else STAND_IN, index=False, lineterminator="\n")
