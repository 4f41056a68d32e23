"""The soak's first part: right answers while the sources and the shared cache fail."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import quantiles

from tests.interop.cache.servers import Valkey
from tests.soak import checks
from tests.soak.run import PHASES, UNRECOVERED, UNTRIED, Soak
from tests.soak.world import World
from tests.support.gateways import serving_process
from tests.support.indexes import Piwheels, PyPI

GREW = "replicas whose memory grew"
COMPLAINED = "replicas that logged an error or stopped uncleanly"
MISSES = (
    checks.WRONG,
    checks.SERVER_ERROR,
    checks.CACHED_FAILED,
    checks.BLAMED,
    GREW,
    COMPLAINED,
    UNTRIED,
    UNRECOVERED,
)
# Short and small, so that documents expire and are evicted all the time.
SETTINGS = {
    "--ttl": checks.TTL,
    "--not-found-ttl": 1,
    "--stale-while-revalidate": checks.STALE_WHILE_REVALIDATE,
    "--upstream-timeout": checks.UPSTREAM_TIMEOUT,
    "--cache-size": 32,
    "--response-cache-size": 2,
    "--max-upstream-size": 2,
}


def run(seconds, extra_flags=()):
    """Prints a report, and returns whether the part passed."""
    with ExitStack() as stack:
        enter = stack.enter_context
        pypi, piwheels = enter(PyPI()), enter(Piwheels())
        valkey = enter(Valkey("--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru"))
        flags = [*(part for pair in SETTINGS.items() for part in pair), *extra_flags]
        flags += ["--pypi-url", pypi.url, "--piwheels-url", piwheels.url, "--cache-url", valkey.url]
        folder = Path(enter(tempfile.TemporaryDirectory()))
        logs = {form: enter((folder / form).open("a+")) for form in ("text", "json")}
        replicas = [
            enter(serving_process(*flags, "--log-format", form, stderr=log))
            for form, log in logs.items()
        ]
        soak = Soak(World(pypi, piwheels), valkey, replicas)
        started = time.monotonic()
        soak.run(seconds)
        for replica, log, samples in zip(replicas, logs.values(), soak.memory, strict=True):
            _inspect(soak.tally, replica.process, log, samples)
        _report(soak, time.monotonic() - started)
    return not soak.tally.misses


def _inspect(tally, process, log, samples):
    tally.phase = "the whole run"
    if not checks.is_flat(samples):
        tally.miss(GREW, f"{[round(size) for size in samples[:: len(samples) // 20 or 1]]} MiB")
    was_running = process.poll() is None
    process.terminate()
    status = process.wait(90)
    log.seek(0)
    marks = ("Traceback", " ERROR ", '"level": "error"')
    errors = [line for line in log if any(mark in line for mark in marks)]
    if errors or status or not was_running:
        tally.miss(COMPLAINED, f"status {status}: {''.join(errors)}")


def _report(soak, seconds):
    tally, count = soak.tally, soak.server_faults.count
    print(f"\n{tally.counts.total():,} answers checked in {seconds:.0f} s:", end=" ")
    print(", ".join(f"{number:,} {outcome}" for outcome, number in tally.counts.most_common()))
    print(f"{len(PHASES)} outages; cache server killed {count('kill')}, frozen {count('freeze')}")
    for kind in ("cached", "cold", "large"):
        if len(times := tally.seconds[kind]) > 1:
            cuts = quantiles(times, n=100, method="inclusive")
            print(
                f"{len(times):,} {kind} queries: median {cuts[49] * 1000:.1f} ms, "
                f"99% {cuts[98] * 1000:,.0f} ms, longest {max(times) * 1000:,.0f} ms"
            )
    for number, samples in enumerate(soak.memory, 1):
        early, late = checks.growth(samples)
        print(f"replica {number}: {early:.0f} MiB, then {late:.0f} MiB; at most {max(samples):.0f}")
    for kind in MISSES:
        print(f"{tally.misses[kind]:>7,} {kind}")
        for example in tally.examples[kind]:
            print(f"          {example}")
    print("FAILED" if tally.misses else "Passed")
