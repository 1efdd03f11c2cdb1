"""The method of Gonçalves and Plastino (2004), on top of mlxtend's apriori.

>>> from mlxtend.frequent_patterns import apriori
>>> from stulong import core, load_entry
>>> items = core.one_hot(load_entry())
>>> rules = core.rules(items, apriori(items, 0.01, use_colnames=True, max_len=2))
>>> found = core.exceptions(items, rules, min_im=0.30, min_du=0.05)

Read `items`, `measures` and `search`, in that order. The functions load on first use, so that the command can read
`thresholds` without waiting for pandas.
"""

lazy from .items import one_hot as one_hot
lazy from .search import exceptions as exceptions
lazy from .search import rules as rules
lazy from .search import score as score

__all__ = [name for name in dir() if not name.startswith("_")]
