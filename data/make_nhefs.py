"""Make the two NHEFS files from the PyPI package causaldata 0.1.5: python data/make_nhefs.py PATH/TO/nhefs.dta"""

import sys
from pathlib import Path

import pandas as pd

YES_NO = {0: "no", 1: "yes"}
INCOME = dict.fromkeys(range(11, 16), "under $5,000") | dict.fromkeys(range(16, 19), "$5,000-9,999")
INCOME |= {19: "$10,000-14,999"} | dict.fromkeys(range(20, 23), "$15,000 or more")

# Our name, the extract's name, and the labels from its codebook. A code without a label is its code for missing.
COLUMNS: list[tuple[str, str, dict[int, str] | None]] = [
    ("Sex", "sex", {0: "male", 1: "female"}),
    ("Age", "age", None),
    ("Race", "race", {0: "white", 1: "black or other"}),
    (
        "Education",
        "education",
        {
            1: "8th grade or less",
            2: "high school dropout",
            3: "high school",
            4: "college dropout",
            5: "college or more",
        },
    ),
    ("Marital", "marital", {2: "married", 3: "widowed", 4: "never married", 5: "divorced", 6: "separated"}),
    ("Income", "income", INCOME),
    ("Cigarettes", "smokeintensity", None),
    ("SmokingYears", "smokeyrs", None),
    (
        "Alcohol",
        "alcoholfreq",
        {
            0: "almost every day",
            1: "2-3 times a week",
            2: "1-4 times a month",
            3: "under 12 times a year",
            4: "none last year",
        },
    ),
    ("Exercise", "exercise", {0: "much", 1: "moderate", 2: "little or none"}),
    ("DailyActivity", "active", {0: "very active", 1: "moderately active", 2: "inactive"}),
    ("BMI", "bmi", None),
    ("Cholesterol", "cholesterol", None),
    ("Hypertension", "hbp", YES_NO),
    ("Diabetes", "diabetes", YES_NO),
    ("HeartMedication", "weakheart", YES_NO),
    ("Bronchitis", "bronch", YES_NO),
    ("Systolic1982", "sbp", None),
    ("QuitSmoking", "qsmk", YES_NO),
    ("WeightChange", "wt82_71", None),
    ("DiedBy1992", "death", YES_NO),
]


def main(source: str) -> None:
    raw = pd.read_stata(source)
    raw["bmi"] = raw["wt71"] / (raw["ht"] / 100) ** 2
    numbers = {old: pd.to_numeric(raw[old].astype(object)) for _, old, _ in COLUMNS}
    table = pd.DataFrame(
        {new: numbers[old].map(labels) if labels else numbers[old].round(2) for new, old, labels in COLUMNS}
    )
    table.to_csv(Path(__file__).with_name("nhefs.csv"), index=False, float_format="%g", lineterminator="\n")
    months = (12 * (raw["yrdth"] - 83) + raw["modth"]).fillna(120).astype(int).rename("Months")  # 1983 to 1992
    months.to_csv(Path(__file__).with_name("nhefs_months.csv"), index=False, lineterminator="\n")


if __name__ == "__main__":
    main(sys.argv[1])
