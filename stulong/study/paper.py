"""The paper's 602 printed figures. They are expected values only: nothing is computed from them except their audit."""

from decimal import Decimal

import pandas as pd

from stulong.bundled import DATA

RULE_MEASURES = {
    "sup_a": "antecedent support",
    "sup_b": "consequent support",
    "sup": "support",
    "conf": "confidence",
    "lift": "lift",
    "ri": "leverage",
}
MEASURES = RULE_MEASURES | {"im": "im", "du": "du"}  # the paper's name, and the column of our results
HEADINGS = dict(zip(MEASURES, ["SupA", "SupB", "Sup", "Conf", "Lift", "RI", "IM", "DU"], strict=True))
SIZES = {"A": 276, "B": 859, "C": 114, "total": 1249}
TITLES = {
    1: "Support and confidence",
    2: "Data preparation",
    3: "Rules about the groups",
    4: "Alcohol consumption",
    5: "Social factors",
    6: "Skin folds and BMI",
    7: "Exceptions",
}
SPELLINGS = {">21 cig/day": ">20 cig/day", "≤20": "8-20", "21-31": "21-30", "≥40": ">40"}  # one value, printed two ways


def _read(name: str, parts: dict[str, str]) -> pd.DataFrame:
    printed = pd.read_csv(DATA / "paper" / name, dtype="str").astype({"table": int})
    for part, letter in parts.items():
        items = printed[f"{letter}_attribute"] + "=" + printed.pop(f"{letter}_value").replace(SPELLINGS)
        printed[part] = [frozenset([item]) for item in items]
    return printed


def printed_rules() -> pd.DataFrame:
    """Tables 1 and 3 to 6, one row for each rule and group. Figures are text, as printed; a dash is missing."""
    return _read("rules.csv", {"antecedents": "a", "consequents": "b"})


def printed_exceptions() -> pd.DataFrame:
    """Table 7."""
    return _read("exceptions.csv", {"antecedents": "a", "consequents": "b", "probe": "z"})


def printed_figures() -> pd.DataFrame:
    """Every figure in the paper's order: `id`, `group`, `measure` and `published`, a Decimal with its digits."""
    rows = pd.concat([printed_rules(), printed_exceptions()]).set_index(["id", "group"])[list(MEASURES)]
    return rows.rename_axis(columns="measure").stack().dropna().map(Decimal).rename("published").reset_index()


def agrees(published: str | Decimal, computed: float) -> bool:
    """Whether a value is less than one unit of the last printed digit away. The paper both rounds and truncates.

    >>> agrees("1.430", 1.4309), agrees("0.0130", 0.0129)
    (True, False)
    """
    return abs(computed - float(published)) * 10 ** len(str(published).partition(".")[2]) < 1 - 1e-9


def beside_published(scored: pd.DataFrame) -> pd.DataFrame:
    """The printed figures with `computed` and `agrees`, from results that have `id` and `group`."""
    values, figures = scored.set_index(["id", "group"]).reindex(columns=MEASURES.values()), printed_figures()
    figures["computed"] = [
        values[MEASURES[row.measure]].get((row.id, row.group), float("nan")) for row in figures.itertuples()
    ]
    figures["agrees"] = list(map(agrees, figures["published"], figures["computed"]))
    return figures


def as_printed(scored: pd.DataFrame) -> pd.DataFrame:
    """For rows of `paper_rules` or `paper_exceptions`, a note such as "printed 1.001" on each figure that differs."""
    figures = beside_published(scored)
    differing = {
        (row.id, row.group, MEASURES[row.measure]): f"printed {row.published}"
        for row in figures[~figures["agrees"]].itertuples()
    }
    rows = list(zip(scored["id"], scored["group"], strict=True))
    notes = {name: [differing.get((*row, name), "") for row in rows] for name in MEASURES.values() if name in scored}
    return pd.DataFrame(notes, scored.index)
