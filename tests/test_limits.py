import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from stulong import InputError, find_exceptions, find_rules, read_table
from stulong.mining import frequent
from stulong.reading import delimited

UNDER_A_CAP = """
import resource, numpy, pandas, psutil, stulong
table = pandas.DataFrame(numpy.random.default_rng(0).integers(0, 4, (600, 45)))
print(len(stulong.find_exceptions(table.iloc[:, :20])))
cap = psutil.Process().memory_info().vms + 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
print(len(stulong.find_exceptions(table.iloc[:, :20])))
for search in (dict(max_probe_len=2), dict(max_len=3), dict(max_len=5, min_support=0.002)):
    try:
        stulong.find_exceptions(table, **search)
    except stulong.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The cap is Linux's limit on address space.")
def test_under_a_memory_cap_what_fits_runs_and_the_rest_is_refused():
    free, capped, *refusals = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP], text=True).splitlines()
    assert free == capped != "0"
    assert len(refusals) == 3
    assert "exceptions would need about" in refusals[0]
    assert all("Raise min_support" in line for line in refusals)


def test_fixed_limits():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (300, 60)))
    with pytest.raises(InputError, match="frequent itemsets, and the limit is 5,000,000"):
        find_rules(table, max_len=None)
    with pytest.raises(InputError, match="pairs of a rule and a probe, and the limit is 50,000,000,000"):
        find_exceptions(table, max_len=3, max_probe_len=3)


def test_a_file_too_large_for_memory(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 1000)
    monkeypatch.setattr(delimited, "free_memory", lambda: 8000)
    with pytest.raises(InputError, match="fits in free memory"):
        read_table(tmp_path / "t.csv")


def test_too_many_rules_are_refused_before_any_itemset_is_mined(monkeypatch):
    monkeypatch.setattr(frequent, "_flags", lambda *given, made=frequent._flags: made(*given) if given[2:] else 1 / 0)
    table = pd.DataFrame({f"q{k}": np.arange(100) % 2 for k in range(18)})
    with pytest.raises(InputError, match="rules would need about"):
        find_rules(table, max_len=None)
