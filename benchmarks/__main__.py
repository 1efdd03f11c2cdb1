"""python -m benchmarks [PART ...]. Each part prints a Markdown table."""

import sys

from benchmarks import exceptions, features, interactions, kernel, modifiers, roles, rules, scale, wide

PARTS = {
    "exceptions": exceptions,
    "interactions": interactions,
    "wide": wide,
    "rules": rules,
    "scale": scale,
    "kernel": kernel,
    "features": features,
    "roles": roles,
    "modifiers": modifiers,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        PARTS[name].main()
