"""A quick start for the processes that are ours alone: the command and its kernels. The library never calls this."""

import gc
import sys

# Libraries that ours import where they are installed, for work that we never ask of them.
NEEDLESS = (
    "rfc3987_syntax",  # jsonschema's check of web addresses, which builds a grammar for most of a second
    *("isoduration", "rfc3986_validator"),  # its checks of other formats
    "coverage",  # Numba reports to it
    "black",  # papermill formats the parameters with it
    *("azure", "boto3", "gcsfs", "github"),  # papermill's remote stores
    *("debugpy", "jedi"),  # a kernel's debugger and completion
)


def start_lean() -> None:
    """Make the needless libraries look absent, and collect garbage seldom: imports make many objects and free few."""
    for name in NEEDLESS:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    gc.set_threshold(200_000)
