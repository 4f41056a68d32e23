"""`make soak`. Exits with 1 on any miss."""

import argparse
import sys

from tests.soak import container, crowd, outages
from tests.soak.greedy import HABITS


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", allow_abbrev=False)
    parser.epilog = "Other flags go to the servers: `--stale-if-error 0` makes the soak fail."
    parts = ["outages", "disk", "crowd", "container"]
    parser.add_argument("--only", choices=parts, help="Run one part.")
    parser.add_argument("--seconds", type=float, help="Of each part. Default: 300, 300, 120, 30.")
    habits = [habit.__name__ for habit in HABITS]
    parser.add_argument(
        "--habit", action="append", choices=habits, default=[], help="Default: all."
    )
    arguments, extra_flags = parser.parse_known_args()
    passed = True
    if arguments.only in (None, "outages"):
        passed &= outages.run(outages.valkey_tier, arguments.seconds or 300, extra_flags)
    if arguments.only in (None, "disk"):
        passed &= outages.run(outages.disk_tier, arguments.seconds or 300, extra_flags)
    if arguments.only in (None, "crowd"):
        passed &= crowd.run(arguments.seconds or 120, arguments.habit, extra_flags)
    if arguments.only in (None, "container"):
        passed &= container.run(arguments.seconds or 30, extra_flags)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
