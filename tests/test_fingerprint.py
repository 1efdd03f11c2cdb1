import pytest

from stulong.cli import main
from stulong.study import fingerprint
from stulong.study.entry import STAND_IN, read_raw


@pytest.fixture
def real(raw, tmp_path, monkeypatch):
    """A table that plays the real one."""
    table = raw.iloc[10:]
    table.to_csv(tmp_path / "real.csv", index=False)
    expected = fingerprint.fingerprint_of(read_raw(tmp_path / "real.csv"))
    for column in expected["columns"].values():
        column["mean"] = round(column["mean"], 6)
    monkeypatch.setattr(fingerprint, "real_fingerprint", lambda: expected)
    return table


def test_the_stand_in_fails(capsys):
    assert main(["check", str(STAND_IN)]) == 1
    said = capsys.readouterr().out
    assert "is the stand-in" in said
    assert "VAHA: mean" in said


def test_the_real_table_passes_in_any_order_and_spelling(real, tmp_path):
    copy = real.iloc[::-1].assign(ROKNAR=real["ROKNAR"] + 1900).rename(columns=str.lower)
    copy.to_csv(path := tmp_path / "copy.tsv", sep="\t", na_rep="NULL", index=False)
    assert main(["check", str(path)]) == 0
    assert fingerprint.source_of(path).kind == "verified STULONG"


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda table: table.assign(VAHA=table["VAHA"] + (table.index == 20)), "VAHA: mean"),
        (lambda table: table.drop(columns="MOC"), "MOC: is missing"),
        (lambda table: table.assign(CUKR="many"), "CUKR: holds text"),
        (lambda table: table.iloc[1:], "rows: 1406, not 1407"),
    ],
)
def test_one_change_fails_and_is_named(real, tmp_path, capsys, change, named):
    change(real).to_csv(path := tmp_path / "changed.csv", index=False)
    assert main(["check", str(path)]) == 1
    assert named in capsys.readouterr().out.splitlines()[1]
    assert fingerprint.source_of(path).kind == "another file"
