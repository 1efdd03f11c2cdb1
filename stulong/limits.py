"""How large a search may be, and progress for long ones."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from tqdm import tqdm

from stulong.errors import InputError, option

# Peak bytes for each thing that a search holds, measured and rounded up.
BYTES_EACH = {"itemsets": 700, "rules": 400, "exceptions": 1300}
MOST_ITEMSETS = 5_000_000
MOST_CANDIDATES = 50_000_000_000
OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _room_in_cgroups() -> Iterator[int]:
    """The bytes left under each limit, from this process's control groups up to their roots.

    All of a group's processes count against it. Their cached files do not, as Linux gives that memory back.
    """
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, own = line.split(":", 2)
        if not controllers:  # version 2
            root, limit, held = CGROUPS, "memory.max", ("anon", "shmem")
        elif "memory" in controllers.split(","):  # version 1
            root, limit, held = CGROUPS / "memory", "memory.limit_in_bytes", ("total_rss", "total_shmem")
        else:
            continue
        group = Path(own.lstrip("/"))
        for folder in (root / level for level in (group, *group.parents)):
            with suppress(OSError, ValueError):  # a level that a container hides, or a limit of "max"
                most = int((folder / limit).read_text())
                statistics = folder / "memory.stat"
                used = dict(map(str.split, statistics.read_text().splitlines())) if statistics.exists() else {}
                yield most - max(sum(int(used.get(kind, 0)) for kind in held), psutil.Process().memory_info().rss)


def free_memory() -> int:
    """Bytes that this process can still take: the machine's, or less under a ulimit, a container or a batch job."""
    free = psutil.virtual_memory().available
    if sys.platform == "linux":
        process = psutil.Process()
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
        free = min([free, *_room_in_cgroups()])
    return max(int(free), 0)


def search_less(*thresholds: str) -> str:
    """The usual remedy, with any further thresholds to raise."""
    raised = " or ".join(map(option, ["min_support", *thresholds]))
    return f"Raise {raised}, lower {option('max_len')} or {option('max_probe_len')}, or choose fewer columns."


def check_memory(needed: float, what: str, remedy: str | None = None) -> None:
    """Refuse work that needs more bytes than are free."""
    if needed > 2**24 and needed > (free := free_memory()):
        remedy = remedy or search_less()
        raise InputError(f"{what} would need about {needed / 1e9:,.1f} GB, and {free / 1e9:.1f} GB is free. {remedy}")


def check_room(count: float, things: str, remedy: str | None = None) -> None:
    """Refuse a search whose itemsets, rules or exceptions would not fit."""
    check_memory(count * BYTES_EACH[things], f"This search's {count:,.0f} or so {things}", remedy)


def check_count(count: float, most: int, things: str) -> None:
    """Refuse a search past a fixed limit."""
    if count > most:
        raise InputError(f"This search has about {count:,.0f} {things}, and the limit is {most:,}. {search_less()}")


def progress(label: str, total: int) -> tqdm:
    """A bar on standard error that appears only if the work lasts."""
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(desc=label, total=total, delay=3, leave=False, bar_format=layout)
