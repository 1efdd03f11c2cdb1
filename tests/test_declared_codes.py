"""A column that is declared as categories or text is cut into intervals only if it is plainly a measurement."""

import numpy as np
import pandas as pd
import pytest

import stulong

ROWS = 3000


def step_of(column):
    table = pd.DataFrame({"x": column, "y": np.arange(ROWS) % 2})
    return stulong.plan_preparation(table).steps["x"].action, stulong.prepare(table).get("x")


@pytest.mark.parametrize("size", [20, 45])
def test_codes_that_look_like_numbers_are_kept(tmp_path, size):
    rng = np.random.default_rng(0)
    codes = [f"{code / 10:.1f}" for code in rng.choice(np.arange(1000, 9990), size - 2, replace=False)]
    column = rng.choice([*codes, "250.0", "250.00"], ROWS)
    pd.DataFrame({"icd": column, "sex": rng.choice(["f", "m"], ROWS)}).to_csv(tmp_path / "t.csv", index=False)
    assert set(stulong.analyse(tmp_path / "t.csv", text="icd").table["icd"]) == set(column)
    assert set(step_of(pd.Categorical(rng.choice(codes, ROWS)))[1]) == set(codes)


def test_hundreds_of_rare_codes_are_never_cut_into_intervals():
    rng = np.random.default_rng(0)
    codes = [f"{code / 100:.2f}" for code in rng.choice(np.arange(10_000, 99_900), 600, replace=False)]
    assert step_of(pd.Categorical(rng.choice(codes, ROWS)))[0] == "set aside"


@pytest.mark.parametrize("kind", ["numbers", "rounded numbers", "text", "ages with a word"])
def test_a_categorical_of_measurements_is_cut_into_intervals(kind):
    bmi = pd.Series(np.random.default_rng(0).normal(26, 4, ROWS))
    column = {
        "numbers": bmi,
        "rounded numbers": bmi.round(1),
        "text": bmi.round(1).astype(str),
        "ages with a word": (2 * bmi).round().astype(int).astype(str).mask(bmi.index < 90, "refused"),
    }[kind]
    action, prepared = step_of(column.astype("category"))
    assert (action, prepared.nunique()) == ("binned", 5 if kind == "ages with a word" else 4)
