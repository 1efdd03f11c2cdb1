"""Importing or calling us leaves the user's warning filters and loggers as they were."""

import subprocess
import sys

PROGRAM = """
import logging, pathlib, warnings
import pandas

def filters_on_builtin_warnings():
    return [rule for rule in warnings.filters if rule[2].__module__ == "builtins" and not rule[1] and not rule[3]]

def settings(*loggers):
    return [(own.name, own.level, own.handlers[:], own.filters[:], own.propagate, own.disabled) for own in loggers]

def use():
    from stulong.cli import main
    for name in stulong.__all__:
        getattr(stulong, name)
    stulong.load_nhefs().iloc[:, :12].to_csv("table.csv", index=False)
    raw = stulong.read_table("table.csv")
    for method in ("frequency", "cluster"):
        table = stulong.prepare(raw, method=method)
    rules, found = stulong.find_rules(table), stulong.find_exceptions(table)
    stulong.write_results(stulong.add_intervals(rules), "rules.csv")
    stulong.to_latex(stulong.read_results("rules.csv").head())
    stulong.figures.im_against_du(found)
    stulong.explore(table)
    assert main(["mine", "table.csv"]) == 0

# As they load, libraries may set up their own loggers and their own kinds of warning, and nothing else.
before = filters_on_builtin_warnings(), settings(logging.root), warnings.showwarning
import stulong
use()
assert (filters_on_builtin_warnings(), settings(logging.root), warnings.showwarning) == before, warnings.filters

# Once they are loaded, nothing at all may change.
loggers = [logging.root, *map(logging.getLogger, list(logging.root.manager.loggerDict))]
for logger in loggers:
    logger.setLevel(31)
warnings.resetwarnings()
before = settings(*loggers)
use()
assert not warnings.filters, warnings.filters
assert settings(*loggers) == before, [now for now in settings(*loggers) if now not in before]
"""


def test_no_warning_filter_or_logger_is_left_changed(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
