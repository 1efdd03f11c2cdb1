"""The paper's 602 printed figures, and the whole counts behind them, recovered with no patient data.

The figures are expected values only: nothing is computed from them except this audit.
"""

from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from stulong.bundled import DATA
from stulong.core import measures
from stulong.core.items import Itemset
from stulong.core.measures import EXCEPTION_COUNTS, ExceptionCounts, RuleCounts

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
    figures["agrees"] = list(map(agrees, figures["published"], figures["computed"], strict=True))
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


def whole_count(support: str, n: int) -> int:
    """The only number of men, of `n`, that a printed support allows.

    >>> whole_count("0.0448", 1249)
    56
    """
    (count,) = (count for count in range(n + 1) if agrees(support, count / n))
    return count


@cache
def _rules() -> pd.DataFrame:
    rules = printed_rules().dropna(subset="sup")
    rules["n"] = rules["group"].map(SIZES)
    for count, support in (("n_a", "sup_a"), ("n_b", "sup_b"), ("n_ab", "sup")):
        rules[count] = list(map(whole_count, rules[support], rules["n"], strict=True))
    return rules.assign(**measures.rule_measures(RuleCounts.of(rules)))


def recovered_rules() -> pd.DataFrame:
    """Each printed rule's counts, and the measures that those give."""
    printed_text = [name for name in RULE_MEASURES if name != "lift"]  # the computed lift has taken its column
    return _rules().drop(columns=printed_text)


def _in_group(group: str) -> Itemset:
    return frozenset() if group == "total" else frozenset([f"Group={group}"])


def implied_counts() -> dict[Itemset, int]:
    """The number of men with each set of conditions that Tables 1 and 3 to 6 fix. A group is one more condition."""
    known = {_in_group(group): size for group, size in SIZES.items()}
    for rule in _rules().itertuples():
        for part, count in (
            (rule.antecedents, rule.n_a),
            (rule.consequents, rule.n_b),
            (rule.antecedents | rule.consequents, rule.n_ab),
        ):
            if known.setdefault(part | _in_group(rule.group), count) != count:
                raise ValueError(f"{rule.id} contradicts an earlier count of {sorted(part)}.")
    groups = [_in_group(group) for group in "ABC"]
    for part in [part - groups[0] for part in known if groups[0] <= part]:
        if all(part | group in known for group in groups):
            known.setdefault(part, sum(known[part | group] for group in groups))
    return known


def _room_for(row: Any, known: dict[Itemset, int]) -> int:
    """The men who are not known to have another value of the probe's attribute."""
    others = (count for part, count in known.items() if len(part) == 1 and min(part).startswith(f"{row.z_attribute}="))
    return SIZES["total"] - sum(others)


def _options(row: Any, known: dict[Itemset, int], room: int) -> pd.DataFrame:
    """Every set of counts that is left open for one exception, with IM near the printed value."""
    a, b, z = row.antecedents, row.consequents, row.probe
    counts = pd.DataFrame({"n_z": [known[z]] if z in known else range(1, room + 1)})
    counts = counts.assign(n=SIZES["total"], n_a=known[a], n_b=known[b])
    counts = counts.merge(
        pd.DataFrame({"n_abz": [known[a | b | z]] if a | b | z in known else range(min(known[a], known[b]))}),
        how="cross",
    )
    # Where the probe is the one group whose count is not printed, the rule's count follows from the exception's.
    elsewhere = (known[a | b | group] for group in map(_in_group, "ABC") if group != z)
    counts["n_ab"] = known[a | b] if a | b in known else sum(elsewhere) + counts["n_abz"]
    miss = (measures.deficit(counts["n"], counts["n_ab"], counts["n_z"], counts["n_abz"]) - float(row.im)).abs()
    counts = counts[miss <= max(0.01, miss.min())]
    # DU depends only on the side that falls shorter, so try each count on each side with the other as high as can be.
    found = []
    for side, part, other, rest in (("n_az", a, "n_bz", b), ("n_bz", b, "n_az", a)):
        tries = [known[part | z]] if part | z in known else range(known[part] + 1)
        tried = counts.merge(pd.DataFrame({side: tries}), how="cross").query(f"n_abz <= {side} <= n_z")
        tried[other] = known.get(rest | z, np.minimum(tried["n_z"], known[rest]))
        found.append(tried.assign(open="" if rest | z in known else other))
    options = pd.concat(found, ignore_index=True)
    counted = ExceptionCounts.of(options)
    return options.assign(im=measures.im(counted), du=measures.du(counted))


def recovered_exceptions(probe_room: int | None = None) -> pd.DataFrame:
    """Table 7's counts, or the nearest ones where none fit.

    `open` names a count that the figures only bound from below; the bound is given. `probe_room` limits the size of a
    probe that the paper does not print.
    """
    known, printed = implied_counts(), printed_exceptions()
    for extra in pd.read_csv(DATA / "paper" / "supports.csv", dtype="str").to_dict("records"):
        row = printed.set_index("id").loc[extra["id"]]
        side = row["antecedents" if extra["count"] == "n_az" else "consequents"]
        known[side | row["probe"]] = whole_count(extra["support"], SIZES["total"])
    rows = []
    for row in printed.itertuples():
        options = _options(row, known, probe_room or _room_for(row, known))
        best = options.loc[
            ((options["im"] - float(row.im)).abs() + (options["du"] - float(row.du)).abs()).idxmin()
        ].copy()
        if best["open"]:
            own, fixed = ("a", "b") if best["open"] == "n_az" else ("b", "a")
            best[best["open"]] = -(-best[f"n_{fixed}z"] * best[f"n_{own}"] // best[f"n_{fixed}"])
        fits = agrees(row.im, best["im"]) and agrees(row.du, best["du"])
        rows.append({**best[[*EXCEPTION_COUNTS, "im", "du", "open"]], "recovered": fits or not best["open"]})
    return printed.drop(columns=["im", "du"]).join(pd.DataFrame(rows).replace({"open": {"": np.nan}}))


def audit() -> pd.DataFrame:
    """Each printed figure beside what the paper's own counts give, and whether it is `possible`.

    Where no counts give an exception's IM and DU together, nothing shows which is wrong, and both are marked.
    """
    exceptions = recovered_exceptions()
    figures = beside_published(pd.concat([_rules(), exceptions]))
    figures["recovered"] = ~figures["id"].isin(exceptions["id"][~exceptions["recovered"]])
    figures["possible"] = figures.pop("agrees") & figures["recovered"]
    return figures


def misprints() -> pd.DataFrame:
    """The printed figures that cannot be right, beside what the paper's own counts give."""
    wrong = audit().query("not possible").drop(columns="possible")
    return wrong.assign(measure=wrong["measure"].map(HEADINGS)).reset_index(drop=True)
