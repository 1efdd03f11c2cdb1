"""The method of Gonçalves and Plastino (2004), on top of mlxtend's apriori.

>>> from mlxtend.frequent_patterns import apriori
>>> from stulong import core, load_entry
>>> items = core.one_hot(load_entry())
>>> rules = core.rules(items, apriori(items, 0.01, use_colnames=True, max_len=2))
>>> found = core.exceptions(items, rules, min_im=0.30, min_du=0.05)

Read `items`, `measures` and `search`, in that order. The functions load on first use, so that the command can read
`thresholds` without waiting for pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
