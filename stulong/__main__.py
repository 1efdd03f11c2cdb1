"""The process of the `stulong` command."""

import gc

from stulong import cli


def main() -> int:
    gc.set_threshold(200_000)  # imports make many objects and free few
    status = cli.main()
    gc.freeze()  # or Python would search every object for garbage as it exits
    return status


if __name__ == "__main__":
    raise SystemExit(main())
