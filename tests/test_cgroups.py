"""The memory guard, on folders laid out as Linux lays out its control groups."""

import sys
from types import SimpleNamespace

import psutil
import pytest

from stulong import limits

GB = 10**9
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Control groups are Linux's.")
V2_USE = f"anon {2 * GB}\nfile {9 * GB}\nshmem {GB}\n"
V1_USE = f"rss 0\ntotal_cache {9 * GB}\ntotal_rss {3 * GB}\n"
LAYOUTS = {
    "a container": ("0::/", {"memory.max": 8 * GB, "memory.stat": V2_USE}, 5),
    "a batch job, limited above its own group": (
        "0::/slurm/job_1/step_0",
        {
            "slurm/memory.max": 50 * GB,
            "slurm/job_1/memory.max": 7 * GB,
            "slurm/job_1/memory.stat": V2_USE,
            "slurm/job_1/step_0/memory.max": "max",
            "slurm/job_2/memory.max": GB,
        },
        4,
    ),
    "version 1": (
        "5:cpu,cpuacct:/other\n4:memory:/job\n0::/",
        {
            "memory/memory.limit_in_bytes": 2**63 - 4096,
            "memory/job/memory.limit_in_bytes": 6 * GB,
            "memory/job/memory.stat": V1_USE,
            "memory/other/memory.limit_in_bytes": GB,
        },
        3,
    ),
    "version 1, in a container that sees only its own group": (
        "4:memory:/docker/a:b",
        {"memory/memory.limit_in_bytes": 5 * GB, "memory/memory.stat": V1_USE},
        2,
    ),
    "over its limit": ("0::/", {"memory.max": 2 * GB, "memory.stat": V2_USE}, 0),
    "no limit": ("0::/user", {"user/memory.max": "max"}, 100),
}


@pytest.mark.parametrize(("own", "files", "free"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_limit_counts_less_what_its_group_holds(tmp_path, monkeypatch, own, files, free):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}".strip() + "\n")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    assert limits.free_memory() == free * GB
