"""Tests and nbval's kernels use the stand-in, whether or not the real tables have been fetched."""

import os

os.environ["STULONG_DATA"] = "stand-in"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the workers already fill the cores
collect_ignore = ["tests/released"]  # stored files, of which one is a notebook


def pytest_collectstart(collector):
    """nbval compares a figure's description and not its drawing, which changes with matplotlib's version.

    It passes over standard error, where a slow machine shows progress.
    """
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("image/svg+xml", "stderr")
