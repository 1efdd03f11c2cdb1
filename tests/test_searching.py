import pandas as pd
import pytest

from stulong.analysis.searching import matching

RULES = [
    ("Age=55–64", "DiedBy1992=yes"),
    ("Région=Île-de-France", "DiedBy1992=no"),
    ("sex=female", "eversmoke=yes"),
    ("sex=male", "Pay=≥50 (gross)"),
    ("q7=はい", "Age=65 or more"),
]


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("", [0, 1, 2, 3, 4]),
        ("55-64", [0]),
        ("DiedBy1992=yes", [0]),
        ("(DiedBy1992 = “no”)", [1]),
        ("died YES", [0]),
        ("region ile", [1]),
        ("male", [3]),
        ("smoke", [2]),
        ("smoke=yes", [2]),
        (">=50", [3]),
        ("sleep い", [4]),
        ("age = 65 or more", [4]),
        (".*", []),
    ],
)
def test_words_are_found_as_they_are_typed(words, found):
    rules = pd.DataFrame(
        [[frozenset([item]) for item in rule] for rule in RULES], columns=["antecedents", "consequents"]
    )
    assert matching(rules, words, {"q7": "Do you sleep well?"}).index.tolist() == found
    assert matching(rules.iloc[:0], words, {}).empty
