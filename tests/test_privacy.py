"""No one can be picked out of anything that an analysis shows or saves."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from commands import snapshot

import stulong

LEAST = 5
VISITS = 6
GROUPS = {  # by a column that marks a kind of result: the rows that each of its figures is a share or a mean of
    "known_az": ["known_az", "known_z - known_az", "known_a - known_az", "known - known_a - known_z + known_az"],
    "known_a": ["known_a", "known - known_a"],
    "n_inside": ["n_inside", "n_reference_inside", "n_outside", "n_reference_outside"],
    "n_reference": ["n", "n_reference"],
    "level": ["n"],
    "at_risk": ["at_risk"],
    "rows": ["rows"],
}
LOOSEST = {"keep_all": True, "keep_redundant": True, "min_support": 0.001, "min_im": 0, "min_du": 0, "alpha": 0.9}
OPTIONS = [
    {},
    LOOSEST,
    LOOSEST | {"group": "gender", "max_len": 3, "max_probe_len": 2, "columns": "town,drugs,hiv,who"},
    LOOSEST | {"outcome": "pay", "group": "town", "adjust": "drugs"},
    LOOSEST
    | {"set": dict.fromkeys(["town", "gender", "who"], "keep"), "group": "gender", "binning": "width", "bins": 8},
    LOOSEST | {"where": "drugs=yes", "outcome": "hiv=yes", "binning": "cluster"},
    {"outcome": "hiv=yes", "exposures": "town,drugs", "time": "pay", "set": "town=keep"},
]


def people(rng, size):
    """People with linked answers, and patterns for the texts that would give one of them away."""
    drugs = rng.random(size) < 0.6
    hiv = rng.random(size) < np.where(drugs, 0.7, 0.1)
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.choice(18_000, size, replace=False), "D")
    table = pd.DataFrame(
        {
            "record_id": 424_242_400_000 + rng.choice(100_000, size, replace=False),
            "who": [f"Ana{chr(97 + k % 26)} Zed{chr(97 + k // 26)}" for k in range(size)],
            "contact": [f"zed{k}@example.org" for k in range(size)],
            "born": ["1903-07-19", *born.strftime("%Y-%m-%d")[1:-1], "2011-11-23"],
            "gender": ["onlyone", *rng.choice(["female", "male"], size - 1)],
            "town": [*["Tinyville"] * 4, "Loneton", *["Smallby"] * 5, *rng.choice(["East", "West"], size - 10)],
            "pets": ["Cat;Tarantula", *rng.choice(["Cat", "Dog", "Cat;Dog"], size - 1)],
            "pay": [9_876_543, *(rng.normal(300, 40, size - 1) + 90 * hiv[1:]).round()],
            "visits": ["refusedall", *rng.integers(20, 60, size - 1).astype(str)],
            "drugs": np.where(drugs, "yes", "no"),
            "hiv": np.where(hiv, "yes", "no"),
        }
    )
    secrets = ["Zed", "example.org", "1903-07", "2011-11-23", "onlyone", "Tinyville", "Loneton", "Tarantula"]
    return table, [*secrets, "refusedall", "9,?876,?543", r"424,?242,?4"]


def sampled(table, kind, rng):
    """The table under a design, the options that it needs, and each person's rows."""
    if kind == "weights":  # the rarest stand for the most
        weights = np.where(np.arange(len(table)) < 5, 500, rng.uniform(1, 3, len(table)))
        return table.assign(w=weights), {"weight": "w"}, 1
    if kind == "counts":
        counts = np.where(np.arange(len(table)) < 10, 1, rng.integers(1, 4, len(table)))
        return table.assign(n=counts), {"count": "n"}, 1
    if kind == "visits":  # no option: the person is recognised
        return table.loc[table.index.repeat(VISITS)], {}, VISITS
    if kind == "clusters":
        return table.loc[table.index.repeat(VISITS)], {"cluster": "contact"}, VISITS
    if kind == "no clusters":  # the tests take rows as independent, and the floor still counts people
        return table.loc[table.index.repeat(VISITS)], {"cluster": "none"}, VISITS
    return table, {}, 1


def smallest_groups(folder):
    for path in folder.rglob("*.csv"):
        frame = stulong.read_results(path)
        groups = [group for marker in GROUPS if {marker, GROUPS[marker][0]} <= set(frame) for group in GROUPS[marker]]
        yield from ((size, path.name, group) for group in groups for size in frame.eval(group).dropna())


@pytest.mark.parametrize("options", range(len(OPTIONS)))
@pytest.mark.parametrize("kind", ["plain", "counts", "weights", "visits", "clusters", "no clusters"])
def test_no_figure_describes_fewer_than_five_and_no_text_names_one(tmp_path, kind, options):
    rng = np.random.default_rng([options, len(kind)])
    table, secrets = people(rng, [24, 60, 250][(options + len(kind)) % 3])
    table, design, rows_each = sampled(table, kind, rng)
    table.to_csv(tmp_path / "people.csv", index=False)
    analysis = stulong.analyse(tmp_path / "people.csv", **OPTIONS[options], **design)
    analysis.save(out := tmp_path / "out")

    unread = {".json", ".pdf"}  # checksums, and pictures that are read as SVG
    shown = {str(name): content.decode() for name, content in snapshot(out).items() if name.suffix not in unread}
    shown |= {"summary.html": analysis._repr_html_(), "summary": repr(analysis)}
    secret = re.compile(rf"(?<![\d.])(?:{'|'.join(secrets)})")
    assert {name: found for name, text in shown.items() if (found := set(secret.findall(text)))} == {}

    assert min(smallest_groups(out))[0] >= LEAST * rows_each, min(smallest_groups(out))
    for name in ("index.html", "summary.html"):
        for note in BeautifulSoup(shown[name], "html.parser").select("strong + small"):
            assert int(note.text.split()[-1].strip(")").replace(",", "")) >= LEAST * rows_each, note.parent.text


def test_every_table_of_figures_is_checked(tmp_path):
    table, _ = people(np.random.default_rng(0), 250)
    for options in (3, 6):
        stulong.analyse(table, **OPTIONS[options]).save(tmp_path / str(options))
    checked = {name.removesuffix(".csv") for _, name, _ in smallest_groups(tmp_path)}
    assert checked >= {"effects", "balance", "link_shares", "curves", "headlines", "rules", "exceptions", "sample"}


def attenders():
    """400 people with a visit each, and one with 40 and a diagnosis of her own."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"patient_id": [0] * 40 + [*range(1, 401)], "clinic": rng.choice([*"abcdefgh"], 440)})
    return table.assign(
        dx=["ZEBRA"] * 40 + [*rng.choice(["cold", "flu"], 400)],
        ill=[True] * 40 + [*(rng.random(400) < 0.3)],
        sex=["f"] * 40 + [*rng.choice(["f", "m"], 400)],
        w=rng.uniform(1, 3, 440),
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster": "none"},
        {"cluster": "clinic"},
        {"cluster": "clinic", "weight": "w"},
        {"cluster": "none", "exclude": "patient_id"},
        {"cluster": "none", "set": "patient_id=keep"},
        {"cluster": "none", "where": "sex=f"},
    ],
)
def test_a_frequent_attender_is_one_person(options):
    analysis = stulong.analyse(attenders(), **options)
    shown = analysis._repr_html_() + analysis.sample.to_csv() + analysis.rules.to_csv()
    assert "flu" in shown
    assert "ZEBRA" not in shown
    assert "patient_id=0" not in shown


@pytest.mark.parametrize(
    "names",
    [
        ["Maria Keller", "José Núñez", "Wei Zhang", "Anna Roth", "Tendai Moyo", "Omar Haddad"],
        ["KELLER, MARIA", "ROTH, ANNA", "ZHANG, WEI", "NOVAK, PETR", "MOYO, TENDAI", "HADDAD, OMAR"],
        ["Mrs Keller", "Mr Roth", "Ms Zhang", "Dr Novak", "Mr Moyo", "Mrs Haddad"],
        ["M. Keller", "A. Roth", "W. Zhang", "P. Novak", "T. Moyo", "O. Haddad"],
        ["maria", "anna", "wei", "petr", "tendai", "omar"],
    ],
)
def test_names_are_never_mined_or_suggested_whatever_their_column_is_called(names):
    table = attenders()[["sex", "ill", "clinic"]].assign(x=np.resize(names, 440))
    assert "x" not in stulong.prepare(table)
    assert "x" not in set(stulong.analyse(table, cluster="none").sample["attribute"])
    with pytest.raises(stulong.InputError, match=r"no x value '.*'\. Check it against the table\.$"):
        stulong.analyse(table, where=f"x={names[0][:-1].replace(',', '')}q")


def test_a_mistyped_condition_suggests_only_what_a_report_could_show():
    with pytest.raises(stulong.InputError, match=r"Choose from 'cold', 'flu'\.$"):
        stulong.analyse(attenders(), where="dx=ZEBRO")


def test_a_small_table_has_the_floor_too():
    table = pd.DataFrame({"job": ["judge"] + ["clerk", "cook"] * 10, "ill": [*"ynn"] * 7})
    assert "judge" in stulong.prepare(table)["job"].tolist()
    assert "judge" not in stulong.prepare(table, design=stulong.Design())["job"].tolist()
    assert "judge" not in stulong.analyse(table).table["job"].tolist()


def test_a_kept_column_leaves_no_answer_to_be_counted_by_subtraction():
    table = pd.DataFrame({"job": ["judge"] + ["clerk", "cook"] * 20, "ill": [*"yn"] * 20 + ["n"]})
    table = table.assign(sex=[*"ffmm"] * 10 + ["f"], hiv=["yes"] + ["no"] * 40)
    sample = stulong.analyse(table, set={"job": "keep", "hiv": "keep"}).sample
    assert set(sample["attribute"]) == {"job", "ill", "sex"}
    assert (sample.groupby("attribute")["rows"].transform("sum") + sample["missing"] == len(table)).all()
    assert "judge" in stulong.prepare(table, {"job": "keep"})["job"].tolist()


def test_the_rows_of_a_few_people_are_refused():
    with pytest.raises(stulong.InputError, match="fewer than 5 people"):
        stulong.analyse(attenders(), where="patient_id<3", cluster="none")
