"""NHEFS: real data on 1,629 US smokers, examined from 1971 and followed to 1992."""

import pandas as pd

from stulong.bundled import DATA
from stulong.reading.table import read_table

CREDIT = (
    "Real data: the NHANES I Epidemiologic Follow-up Study (NHEFS) of the US Centers for Disease Control and "
    "Prevention, in the extract from Hernán and Robins's Causal Inference: What If. It holds people who smoked in 1971 "
    "and were seen again in 1982. No survey weights are used."
)
OUTCOMES = ["DiedBy1992", "QuitSmoking", "WeightChange"]
LATER = [*OUTCOMES, "Systolic1982"]  # every other column is from 1971
CUTS = {
    "Age": [35, 45, 55, 65],
    "Cigarettes": [15, 21],
    "SmokingYears": [11, 21, 31],
    "BMI": [20, 25, 30],
    "Cholesterol": [200, 240],
    "Systolic1982": [130, 140],
    "WeightChange": [-5, 5],
}


def load_nhefs(*, times: bool = False) -> pd.DataFrame:
    """The labelled table, with its measurements unbinned. data/README.md describes each column.

    `times` adds `YearsFollowed`: from the start of 1983 to death, or to the end of 1992.
    """
    table = read_table(DATA / "nhefs.csv")
    return table.assign(YearsFollowed=pd.read_csv(DATA / "nhefs_months.csv")["Months"] / 12) if times else table
