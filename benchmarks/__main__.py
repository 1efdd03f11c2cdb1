"""python -m benchmarks [PART ...]. Each part prints a Markdown table."""

import sys
from collections.abc import Callable

from benchmarks import effects, exceptions, features, interactions, kernel, modifiers, roles, rules, scale, wide

PARTS: dict[str, Callable[[], None]] = {
    "exceptions": exceptions.main,
    "interactions": interactions.main,
    "wide": wide.main,
    "rules": rules.main,
    "scale": scale.main,
    "kernel": kernel.main,
    "features": features.main,
    "roles": roles.main,
    "modifiers": modifiers.main,
    "effects": effects.print_speed,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
