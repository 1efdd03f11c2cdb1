"""Counting among the rows of the rarest item, against counting on all rows."""

import numpy as np
import pandas as pd
import pytest
from oracle import random_table

from stulong import find_exceptions
from stulong.counting import bitsets, items


@pytest.fixture
def copies(monkeypatch):
    """Makes shorter bitsets always worth their cost, and lists the ones that are made."""
    made, make = [], bitsets._bitsets_of
    monkeypatch.setattr(bitsets, "_bitsets_of", lambda *given: made.append(1) or make(*given))
    for name in ("COPY", "CALL", "PART_WORDS"):
        monkeypatch.setattr(bitsets, name, 0)
    for name in ("WORDS_PER_TASK", "LONG_ROWS"):
        monkeypatch.setattr(items, name, 0)
    return made


@pytest.mark.parametrize(("rows", "columns"), [(1, 3), (64, 64), (2049, 65), (70_001, 140)])
def test_shorter_bitsets_give_the_counts_of_the_flags(copies, rows, columns):
    rng = np.random.default_rng(rows)
    flags = rng.random((columns, rows)) < rng.random((columns, 1))
    flags[0], flags[1] = True, False
    left, right = rng.integers(0, columns, (150, 3)), rng.integers(0, columns, (41, 2))
    left[0], left[1] = 0, 1
    found = bitsets.narrowed_count(np.array(list(map(bitsets.pack, flags))), left, right, flags.mean(axis=1))
    assert copies
    assert np.array_equal(found, flags[left].all(axis=1).astype(np.float32) @ flags[right].all(axis=1).T)


@pytest.mark.parametrize("options", [{}, {"max_len": 3, "max_probe_len": 2}])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_search_is_the_same_with_shorter_bitsets(request, options, missing):
    table = random_table(4, rows=300, missing=missing)
    expected = find_exceptions(table, **options)
    copies = request.getfixturevalue("copies")
    pd.testing.assert_frame_equal(find_exceptions(table, **options), expected)
    assert copies
    assert len(expected)
