"""How large a search may be, and progress for long ones."""

import sys
from pathlib import Path

import psutil
from tqdm import tqdm

from stulong.errors import InputError

# Peak bytes for each thing that a search holds, measured and rounded up.
BYTES_EACH = {"itemsets": 700, "rules": 300, "exceptions": 700}
LEAST_PEOPLE = 5  # a figure about fewer would come close to showing their rows
MOST_ITEMSETS = 5_000_000
MOST_CANDIDATES = 50_000_000_000
SEARCH_LESS = "Raise min_support, lower max_len or max_probe_len, or choose fewer columns."


def free_memory() -> int:
    """Bytes that this process can still take: the machine's, or less under a ulimit or in a container."""
    free = psutil.virtual_memory().available
    if sys.platform == "linux":
        process = psutil.Process()
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
        container = Path("/sys/fs/cgroup/memory.max")
        if container.exists() and (text := container.read_text().strip()).isdigit():
            free = min(free, int(text) - process.memory_info().rss)
    return max(int(free), 0)


def check_memory(needed: float, what: str, remedy: str = SEARCH_LESS) -> None:
    """Refuse work that needs more bytes than are free."""
    if needed > 2**24 and needed > (free := free_memory()):
        raise InputError(f"{what} would need about {needed / 1e9:,.1f} GB, and {free / 1e9:.1f} GB is free. {remedy}")


def check_room(count: float, things: str, remedy: str = SEARCH_LESS) -> None:
    """Refuse a search whose itemsets, rules or exceptions would not fit."""
    check_memory(count * BYTES_EACH[things], f"This search's {count:,.0f} or so {things}", remedy)


def check_count(count: float, most: int, things: str) -> None:
    """Refuse a search past a fixed limit."""
    if count > most:
        raise InputError(f"This search has about {count:,.0f} {things}, and the limit is {most:,}. {SEARCH_LESS}")


def progress(label: str, total: int) -> tqdm:
    """A bar on standard error that appears only if the work lasts."""
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(desc=label, total=total, delay=3, leave=False, bar_format=layout)
