"""The process of the `stulong` command."""

import gc

from stulong.starting import start_lean


def main() -> int:
    start_lean()
    from stulong import cli

    status = cli.main()
    gc.freeze()  # or Python would search every object for garbage as it exits
    return status


if __name__ == "__main__":
    raise SystemExit(main())
