"""How the CPU time of a warm resolution grows with the number of packages."""

import statistics

from benchmarks.measuring import cpu_seconds, verdict
from tests.gateway.install import large_graphs
from tests.interop.install.graphs import PLAN
from tests.support.gateways import serving_process
from tests.support.indexes import PyPI
from tests.support.plans import LINUX, picks

SHAPES = {
    "that one package needs": large_graphs.wide,
    "in a chain": large_graphs.chain,
    "that share three dependencies": large_graphs.shared,
    "with backtracking": large_graphs.backtracking,
}
SMALL, LARGE = 200, 2000
PAIRS = 5
MOST_TIMES = 15


def _cost(gateway, graph):
    """The server's CPU seconds for one resolution, which must give the right plan."""
    before = cpu_seconds(gateway.process.pid)
    data = gateway.data(PLAN, requirements=[graph.root], target=LINUX)
    spent = cpu_seconds(gateway.process.pid) - before
    if picks(data["resolveRequirements"]) != graph.picks:
        raise SystemExit(f"the plan for {graph.root} is wrong")
    return spent


def _warm_costs(shape):
    """The costs of the small and the large graph, in turns so that the machine's drift cancels."""
    graphs = shape(SMALL), shape(LARGE)
    with PyPI() as pypi:
        flags = ["--pypi-url", pypi.url, "--piwheels-url", pypi.url, "--response-cache-size", "0"]
        with serving_process(*flags) as gateway:
            for graph in graphs:
                graph.publish(pypi)
                _cost(gateway, graph)
            return [[_cost(gateway, graph) for graph in graphs] for _ in range(PAIRS)]


def resolution_growth():
    rows = []
    for kind, shape in SHAPES.items():
        pairs = _warm_costs(shape)
        small, large = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(more / less for less, more in pairs)
        rows.append(
            [
                f"Resolving ten times the packages ({SMALL} to {LARGE:,}) {kind}",
                f"{ratio:.1f} times the CPU; {small * 1e3:.0f} and {large * 1e3:.0f} ms",
                f"{MOST_TIMES} or less",
                verdict(ratio <= MOST_TIMES),
            ]
        )
    return rows
