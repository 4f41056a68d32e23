"""How long a command takes to start."""

import statistics
import subprocess
import sys
import time

from benchmarks.measuring import verdict
from tests.support.gateways import run_command

PAIRS = 15


def _seconds(run):
    started = time.perf_counter()
    run().check_returncode()
    return time.perf_counter() - started


def start_up():
    imports = [sys.executable, "-c", "import strawberry, httpx"]
    pairs = [
        (
            _seconds(lambda: run_command("query", "{__typename}")),
            _seconds(lambda: subprocess.run(imports, check=False)),
        )
        for _ in range(PAIRS)
    ]
    ours, theirs = (statistics.median(times) * 1e3 for times in zip(*pairs, strict=True))
    ratio = statistics.median(mine / stock for mine, stock in pairs)
    found = f"{ours:.0f} ms; importing Strawberry and httpx {theirs:.0f} ms; {ratio:.2f} times"
    return [["`wheelgraph query '{__typename}'`", found, "1.6 or less", verdict(ratio <= 1.6)]]
