"""Any small table, with any question, ends in a report or an InputError. STULONG_SWEEP=500 tries that many."""

import os

import numpy as np
import pandas as pd
import pytest

import stulong

SEEDS = range(int(os.environ.get("STULONG_SWEEP", "200")))
ODD_NAMES = ["a=b", "x, y", "<b>&", "$a_$", "100%", " ", "é 名", "=1+1", 7, "a\nb", "{x}", "n", "id", "weight", "Other"]


def columns_of(kind, rng, cause):
    """One or more columns that follow a common cause, so that there is something to find."""
    rows = len(cause)
    score = cause * rng.choice([0, 1, 5]) + rng.normal(size=rows)
    level = np.digitize(score, [-1, 0, 1, 2.5])
    ticks = score[:, None] + rng.normal(size=(rows, 3)) > 0
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta((score * 90).round(), "D")
    scale = np.array(["Never", "Rarely", "Often", "Always", "Refused"])
    kinds = {
        "floats": score * 10.0 ** rng.integers(-9, 13),
        "short floats": score.astype(rng.choice(["float16", "float32"])),
        "whole": (score * 20).astype(int),
        "nullable": pd.array((score * 3).astype(int), "Int64"),
        "codes": np.array([1, 2, 3, 4, 99])[level],
        "zero or one": (score > 0).astype(int),
        "infinite": np.where(level == 0, -np.inf, np.where(level > 2, np.inf, score)),
        "text": np.array(["a", "b=c", "<i>", "$x$", "=SUM(1)"])[level],
        "free text": [f"remark {value}" for value in score],
        "mixed": np.where(level == 0, "refused", score.round(1).astype(object)),
        "scale": scale[level],
        "categorical": pd.Categorical(scale[level], [*scale, "unused"], ordered=bool(rng.integers(2))),
        "intervals": pd.cut(score, [-99, 0, 1, 99]),
        "booleans": score > 0,
        "rare": score == score.max(),
        "dates": days,
        "zoned dates": days.tz_localize("UTC"),
        "durations": days - days[0],
        "lists": [";".join(np.compress(row, ["Cat", "Dog", "Fish"])) for row in ticks],
        "constant": np.full(rows, rng.choice(["x", "1"])),
        "empty": np.full(rows, rng.choice([np.nan, None])),
    }
    if kind == "tick-boxes":
        return {f" - {pet}": np.where(row, pet, None) for pet, row in zip(["Cat", "Dog", "Fish"], ticks.T, strict=True)}
    if kind == "checkboxes":
        return {f"___{k}": row.astype(int) for k, row in enumerate(ticks.T)}
    return {"": kinds[kind]} if kind else [*kinds, "tick-boxes", "checkboxes"]


def case(seed):
    """A table and a question."""
    rng = np.random.default_rng(seed)
    cause = rng.normal(size=rng.choice([1, 2, 6, 12, 25, 40, 80, 200, 200, 200]))
    columns = {}
    for place, kind in enumerate(rng.choice(columns_of(None, rng, cause), rng.integers(1, 8))):
        name = ODD_NAMES[rng.integers(len(ODD_NAMES))] if rng.random() < 0.3 else f"{kind} {chr(97 + place)}"
        for ending, values in columns_of(kind, rng, cause).items():
            column, blank = pd.Series(values), rng.random(len(cause)) < rng.choice([0, 0, 0.1, 0.6])
            columns[f"{name}{ending}" if ending else name] = column.mask(blank) if blank.any() else column
    names = list(map(str, rng.permutation(np.array(list(columns), object))))
    roles = [role for role in ("outcome", "exposures", "adjust") if rng.random() < 0.4]
    return pd.DataFrame(columns), dict(zip(roles, names, strict=False))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_table_ends_in_a_report_or_a_clear_refusal(tmp_path, seed):
    table, question = case(seed)
    if seed % 3 == 0:
        table.to_csv(tmp_path / "table.csv", index=False)
    try:
        analysis = stulong.analyse(tmp_path / "table.csv" if seed % 3 == 0 else table, **question)
    except stulong.InputError as error:
        refusal = str(error)
    else:
        assert "</html>" in analysis.save(tmp_path / "report").read_text("utf-8")
        assert (analysis.sample["rows"] >= 5).all()
        return
    assert refusal.endswith((".", "?"))
