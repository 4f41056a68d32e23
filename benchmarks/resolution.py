"""Resolutions over an index 50 ms away, beside pip and uv.

One is of a tree of 100 packages. In the other, a conflict holds boto3 back by 1,400 releases.
Cold is an empty cache; warm is the same request again. The server's response cache is off, so a
warm answer is resolved anew. The index sends PyPI's cache lifetimes, which pip and uv may use.
Only the commands include a start-up.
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
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import print_table, verdict
from tests.gateway.install.large_graphs import held_back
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
HARD_REQUEST = ["boto3", "urllib3>=1.4"]
MOST_TIMES_UV = 3
SERVER, COMMAND = "Wheelgraph server", "`wheelgraph resolve`"
UV, PIP = "`uv pip compile`", "`pip install --dry-run`"


def _tree():
    """Each package has one or two dependents a level up. One range in five bars the latest."""
    draw = random.Random(1)
    levels = [[f"tree-{depth}-{n}" for n in range(size)] for depth, size in enumerate(LEVELS)]
    requirements = {name: [] for level in levels for name in level}
    for above, level in pairwise(levels):
        for name in level:
            for dependent in set(draw.choices(above, k=2)):
                requirements[dependent].append(name + draw.choice([">=1.2"] * 4 + [">=1,<2"]))
    return {name: dict.fromkeys(VERSIONS, needs) for name, needs in requirements.items()}


def _serve_index(packages, connection):
    with PyPI() as pypi:
        for name, versions in packages.items():
            releases = {
                version: release(wheel(**installable(name, version, *needs)), requires_dist=needs)
                for version, needs in versions.items()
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
def _index(packages):
    """Gives its address, and a function that counts the requests that it has had."""
    processes = multiprocessing.get_context("spawn")
    ours, its = processes.Pipe()
    process = processes.Process(target=_serve_index, args=[packages, its], daemon=True)
    process.start()
    its.close()
    try:
        yield ours.recv(), lambda: ours.send("count") or ours.recv()
    finally:
        process.terminate()
        process.join()


@contextmanager
def _server(sources):
    with serving_process(*sources, "--response-cache-size", "0") as gateway:
        gateway.http.timeout = 120
        # A server is long-lived, so what it imports for its first request is not counted.
        gateway.data(PLAN, requirements=["not-in-the-index"], target=THIS_MACHINE)
        yield gateway


def _picks(plan):
    return {e["release"]["packageName"]: e["release"]["version"] for e in plan["entries"]}


def _by_server(gateway, asked):
    data = gateway.data(PLAN, requirements=asked, target=THIS_MACHINE)
    return _picks(data["resolveRequirements"])


def _by_command(sources, folder, asked):
    sources = [*sources, "--cache-dir", folder / "wheelgraph"]
    target = ["--python", THIS_MACHINE["python"], "--platform", THIS_MACHINE["platform"]]
    done = run_command("resolve", *asked, "--format", "json", *target, *sources)
    return _picks(json.loads(done.stdout))


def _by_pip(url, folder, asked):
    # pip caches nothing that came over plain HTTP from a host that it was not told to trust.
    return versions_in(pip_report(url, "--trusted-host", "127.0.0.1", *asked, cache=folder / "pip"))


def _by_uv(url, folder, asked):
    (folder / "requirements.in").write_text("\n".join(asked))
    flags = ["--no-header", "--no-annotate", folder / "requirements.in"]
    done = uv_pip("compile", url, *flags, cache=folder / "uv")
    return dict(line.split("==") for line in done.stdout.split())


class Run(NamedTuple):
    seconds: float
    requests: int


def measure(packages, asked, contenders, rounds=ROUNDS):
    """The median runs, by contender and then by cache state. All must make the same picks."""
    runs = defaultdict(lambda: defaultdict(list))
    agreed = None
    with _index(packages) as (url, count_requests):
        sources = ["--pypi-url", url, "--piwheels-url", "off"]
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as folder, _server(sources) as gateway:
                resolvers = {
                    SERVER: partial(_by_server, gateway),
                    COMMAND: partial(_by_command, sources, Path(folder)),
                    UV: partial(_by_uv, url, Path(folder)),
                    PIP: partial(_by_pip, url, Path(folder)),
                }
                for name, state in product(contenders, ["cold", "warm"]):
                    before, started = count_requests(), time.perf_counter()
                    picks = resolvers[name](asked)
                    run = Run(time.perf_counter() - started, count_requests() - before)
                    runs[name][state].append(run)
                    agreed = agreed or picks
                    if picks != agreed or picks.keys() != packages.keys():
                        raise RuntimeError(f"{name}, {state}, made other picks: {picks}")
    return {
        name: {state: statistics.median_low(each) for state, each in by_state.items()}
        for name, by_state in runs.items()
    }


def _print(what, runs):
    title = f"{what}, at {LATENCY * 1000:.0f} ms latency; median of {ROUNDS}"
    rows = [
        [
            name,
            *(f"{run.seconds * 1000:,.0f} ms" for run in by_state.values()),
            *(f"{run.requests:,}" for run in by_state.values()),
        ]
        for name, by_state in runs.items()
    ]
    print_table(title, ["", "Cold", "Warm", "Requests, cold", "Requests, warm"], rows)


def report_tree():
    runs = measure(_tree(), [ROOT], [SERVER, COMMAND, UV, PIP])
    if any(runs[name]["warm"].requests for name in (SERVER, COMMAND)):
        raise RuntimeError("Wheelgraph sent requests when it was warm")
    _print(f"Resolving {sum(LEVELS)} packages, {len(LEVELS)} levels deep", runs)


def report_held_back():
    # pip is left out, as it fetches the 2,800 releases one after another.
    runs = measure(held_back(1500, 100).packages, HARD_REQUEST, [SERVER, COMMAND, UV])
    _print("Resolving boto3, held back by 1,400 releases", runs)
    ratio = runs[COMMAND]["cold"].seconds / runs[UV]["cold"].seconds
    print(
        f"\nThe picks are the same. Cold, the command takes {ratio:.2f} times as long as uv, "
        f"against a target of {MOST_TIMES_UV} or less: {verdict(ratio <= MOST_TIMES_UV)}."
    )


def main():
    report_tree()
    report_held_back()


if __name__ == "__main__":
    main()
