"""The soak of outages: right answers while the sources and the shared tier fail."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import quantiles

from tests.interop.cache.servers import Valkey
from tests.soak import checks
from tests.soak.disk_faults import DiskFaults, writing_gateway
from tests.soak.run import PHASES, UNRECOVERED, UNTRIED, Soak
from tests.soak.traffic import Tally
from tests.soak.world import World
from tests.support.disk_cache import DiskCache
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


def valkey_tier(enter, _flags, _world, _tally):
    valkey = enter(Valkey("--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru"))
    rest = (None, None)
    steps = [rest, (valkey.kill, valkey.start), rest, (valkey.freeze, valkey.thaw), rest]
    return ["--cache-url", valkey.url], steps


def disk_tier(enter, flags, world, tally):
    cache = DiskCache(Path(enter(tempfile.TemporaryDirectory())))
    own_flags = [*cache.flags, "--cache-dir-size", 8]
    writer = enter(writing_gateway(flags + own_flags, world, tally))
    return own_flags, DiskFaults(cache, writer).steps


def run(set_up_tier, seconds, extra_flags=()):
    """Prints a report, and returns whether the part passed."""
    with ExitStack() as stack:
        enter = stack.enter_context
        pypi, piwheels = enter(PyPI()), enter(Piwheels())
        world, tally = World(pypi, piwheels), Tally()
        flags = [*(part for pair in SETTINGS.items() for part in pair), *extra_flags]
        flags += ["--pypi-url", pypi.url, "--piwheels-url", piwheels.url]
        tier_flags, steps = set_up_tier(enter, flags, world, tally)
        folder = Path(enter(tempfile.TemporaryDirectory()))
        logs = {form: enter((folder / form).open("a+")) for form in ("text", "json")}
        replicas = [
            enter(serving_process(*flags, *tier_flags, "--log-format", form, stderr=log))
            for form, log in logs.items()
        ]
        soak = Soak(world, tally, steps, replicas)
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
    tally = soak.tally
    print(f"\n{tally.counts.total():,} answers checked in {seconds:.0f} s:", end=" ")
    print(", ".join(f"{number:,} {outcome}" for outcome, number in tally.counts.most_common()))
    faults = ", ".join(f"{name} {times} times" for name, times in soak.cache_faults.items())
    print(f"{len(PHASES)} outages; the shared tier: {faults}")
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
