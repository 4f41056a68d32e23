"""Resolves a tree of 100 packages over an index 50 ms away, beside pip and uv.

Cold is an empty cache; warm is the same request again. The server's response cache is off, so a
warm answer is resolved anew. The index sends PyPI's cache lifetimes, which pip and uv may use.
"""

import json
import multiprocessing
import random
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path

from tests.interop.install.graphs import PLAN
from tests.interop.install.installers import (
    THIS_MACHINE,
    installable,
    pip_report,
    uv_pip,
    versions_in,
)
from tests.support.gateways import run_command, serving_process
from tests.support.indexes import PyPI, release, wheel

LATENCY = 0.05
LEVELS = (1, 6, 18, 35, 30, 10)
VERSIONS = [f"{major}.{minor}" for major in (1, 2) for minor in range(10)]
ROOT = "tree-0-0"
ROUNDS = 3


def _tree():
    """Each package has one or two dependents a level up. One range in five bars the latest."""
    draw = random.Random(1)
    levels = [[f"tree-{depth}-{n}" for n in range(size)] for depth, size in enumerate(LEVELS)]
    requirements = {name: [] for level in levels for name in level}
    for above, level in pairwise(levels):
        for name in level:
            for dependent in set(draw.choices(above, k=2)):
                requirements[dependent].append(name + draw.choice([">=1.2"] * 4 + [">=1,<2"]))
    return requirements


def _serve_index(connection):
    with PyPI() as pypi:
        for name, needs in _tree().items():
            releases = {
                version: release(wheel(**installable(name, version, *needs)), requires_dist=needs)
                for version in VERSIONS
            }
            pypi.publish(name, releases)
        for path, resource in pypi.routes.items():
            lifetime = "365000000, immutable" if path.startswith("/files/") else "600"
            resource.headers["cache-control"] = f"public, max-age={lifetime}"
            resource.headers["date"] = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime())
        pypi.latency = LATENCY
        connection.send(pypi.url)
        while connection.recv():
            connection.send(len(pypi.requests))


@contextmanager
def _index():
    """Gives its address, and a function that counts the requests that it has had."""
    processes = multiprocessing.get_context("spawn")
    ours, its = processes.Pipe()
    process = processes.Process(target=_serve_index, args=[its], daemon=True)
    process.start()
    its.close()
    try:
        yield ours.recv(), lambda: ours.send("count") or ours.recv()
    finally:
        process.terminate()
        process.join()


def _picks(plan):
    return {e["release"]["packageName"]: e["release"]["version"] for e in plan["entries"]}


def _by_server(gateway):
    data = gateway.data(PLAN, requirements=[ROOT], target=THIS_MACHINE)
    return _picks(data["resolveRequirements"])


def _by_command(sources, folder):
    sources = [*sources, "--cache-dir", folder / "wheelgraph"]
    target = ["--python", THIS_MACHINE["python"], "--platform", THIS_MACHINE["platform"]]
    done = run_command("resolve", ROOT, "--format", "json", *target, *sources)
    return _picks(json.loads(done.stdout))


def _by_pip(url, folder):
    # pip caches nothing that came over plain HTTP from a host that it was not told to trust.
    return versions_in(pip_report(url, "--trusted-host", "127.0.0.1", ROOT, cache=folder / "pip"))


def _by_uv(url, folder):
    (folder / "requirements.in").write_text(ROOT)
    flags = ["--no-header", "--no-annotate", folder / "requirements.in"]
    done = uv_pip("compile", url, *flags, cache=folder / "uv")
    return dict(line.split("==") for line in done.stdout.split())


def measure(rounds=ROUNDS):
    """Seconds, by contender and then by cache state. All must make the same picks.

    Wheelgraph must send no request when it is warm.
    """
    times = defaultdict(lambda: defaultdict(list))
    agreed = None
    with _index() as (url, count_requests):
        sources = ["--pypi-url", url, "--piwheels-url", "off"]
        for _ in range(rounds):
            with (
                tempfile.TemporaryDirectory() as folder,
                serving_process(*sources, "--response-cache-size", "0") as gateway,
            ):
                # A server is long-lived, so what it imports for its first request is not counted.
                gateway.data(PLAN, requirements=["not-in-the-tree"], target=THIS_MACHINE)
                contenders = [
                    ("Wheelgraph server", partial(_by_server, gateway), ["cold", "warm"]),
                    (
                        "`wheelgraph resolve`",
                        partial(_by_command, sources, Path(folder)),
                        ["cold", "warm"],
                    ),
                    ("`uv pip compile`", partial(_by_uv, url, Path(folder)), ["cold", "warm"]),
                    (
                        "`pip install --dry-run`",
                        partial(_by_pip, url, Path(folder)),
                        ["cold", "warm"],
                    ),
                ]
                for name, resolve, states in contenders:
                    for state in states:
                        before = count_requests()
                        started = time.perf_counter()
                        picks = resolve()
                        times[name][state].append(time.perf_counter() - started)
                        is_ours = "wheelgraph" in name.lower()
                        if is_ours and state == "warm" and count_requests() > before:
                            raise RuntimeError(f"{name} sent requests when it was warm")
                        agreed = agreed or picks
                        if picks != agreed or len(picks) != sum(LEVELS):
                            raise RuntimeError(f"{name}, {state}, made other picks: {picks}")
    return times


def main():
    times = measure()
    print(
        f"Resolving {sum(LEVELS)} packages, {len(LEVELS)} levels deep, at "
        f"{LATENCY * 1000:.0f} ms latency; median of {ROUNDS}. Only commands include a start-up.\n"
    )
    print("| | Cold | Warm |\n|---|--:|--:|")
    for name, by_state in times.items():
        cells = (f"{statistics.median(seconds) * 1000:,.0f} ms" for seconds in by_state.values())
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
