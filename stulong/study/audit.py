"""The whole counts behind the paper's figures, recovered with no patient data."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from stulong.bundled import DATA
from stulong.core import measures
from stulong.core.measures import EXCEPTION_COUNTS, ExceptionCounts, RuleCounts
from stulong.study.paper import (
    HEADINGS,
    RULE_MEASURES,
    SIZES,
    agrees,
    beside_published,
    printed_exceptions,
    printed_rules,
)

Conditions = frozenset[str]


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
        rules[count] = list(map(whole_count, rules[support], rules["n"]))
    return rules.assign(**measures.rule_measures(RuleCounts.of(rules)))


def recovered_rules() -> pd.DataFrame:
    """Each printed rule's counts, and the measures that those give."""
    printed_text = [name for name in RULE_MEASURES if name != "lift"]  # the computed lift has taken its column
    return _rules().drop(columns=printed_text)


def _in_group(group: str) -> Conditions:
    return frozenset() if group == "total" else frozenset([f"Group={group}"])


def implied_counts() -> dict[Conditions, int]:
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


def _room_for(row: Any, known: dict[Conditions, int]) -> int:
    """The men who are not known to have another value of the probe's attribute."""
    others = (count for part, count in known.items() if len(part) == 1 and min(part).startswith(f"{row.z_attribute}="))
    return SIZES["total"] - sum(others)


def _options(row: Any, known: dict[Conditions, int], room: int) -> pd.DataFrame:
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
