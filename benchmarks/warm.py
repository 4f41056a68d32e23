"""Queries whose data is in memory: Wheelgraph against its peers, interleaved in one run."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import httpx
from packaging.version import Version

from benchmarks.documents import sample_document, upstream
from benchmarks.measuring import cpu_seconds, print_table, verdict
from tests.support.gateways import Client, serving_process, wait_until

HERE = Path(__file__).parent
NAMES = [f"sample-{number}" for number in range(200)]
CONNECTIONS = 16

OURS, CACHED = "Wheelgraph, response cache off", "Wheelgraph, response cache hit"
STRAWBERRY, APOLLO, MERCURIUS = "Stock Strawberry", "Apollo Server", "Mercurius JIT"
LOGGED = "Wheelgraph, response cache off, JSON logs"
BARE = "Bare ASGI, same bytes"

_BRIEF = "name summary latestRelease { version }"
_FILE = "filename kind url size sha256 md5 uploadedAt requiresPython isYanked pythonVersionLabel"
_BY_NAME = {
    "SMALL": _BRIEF,
    "MEDIUM": "releases(first: 20) { nodes { version files { filename size } } }",
    "LARGE": f"releases {{ nodes {{ version files {{ {_FILE} }} }} }}",
}


def request_bodies():
    def body(query, **variables):
        return json.dumps({"query": query, "variables": variables}, separators=(",", ":"))

    bodies = {
        label: [
            body(f"query($n: String!) {{ package(name: $n) {{ {fields} }} }}", n=n) for n in NAMES
        ]
        for label, fields in _BY_NAME.items()
    }
    query = (
        f"query($r: [_Any!]!) {{ _entities(representations: $r) {{ ... on "
        f"Package {{ {_BRIEF} }} }} }}"
    )
    keys = [{"__typename": "Package", "name": name} for name in NAMES * 2]
    bodies["ENTITIES"] = [body(query, r=keys[start : start + 100]) for start in range(0, 200, 4)]
    return bodies


def peer_data():
    """Made from the upstream document without the gateway, so that equal answers mean something."""
    document = sample_document()

    def file(given):
        return {
            "filename": given["filename"],
            "kind": "WHEEL",
            "url": given["url"],
            "size": given["size"],
            "sha256": given["digests"]["sha256"],
            "md5": given["digests"]["md5"],
            "uploadedAt": datetime.fromisoformat(given["upload_time_iso_8601"]).isoformat(),
            "requiresPython": given["requires_python"] or None,
            "isYanked": given["yanked"],
            "pythonVersionLabel": given["python_version"],
        }

    releases = [
        {"version": version, "files": sorted(map(file, files), key=lambda f: f["filename"])}
        for version, files in document["releases"].items()
    ]
    releases.sort(key=lambda release: Version(release["version"]), reverse=True)
    shared = {
        "summary": document["info"]["summary"],
        "latestRelease": releases[0],
        "releases": releases,
    }
    return [{"name": name, **shared} for name in NAMES]


@contextmanager
def peer(kind, data_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    is_node = kind in ("apollo", "mercurius")
    program = (
        ["node", HERE / "peers/node-server.js"]
        if is_node
        else [sys.executable, HERE / "peers/python_server.py"]
    )
    environment = {**os.environ, "NODE_ENV": "production"}
    with subprocess.Popen([*program, kind, str(port), data_path], env=environment) as process:
        client = Client(f"http://127.0.0.1:{port}", process)

        def is_up():
            try:
                return client.post({"query": "{ __typename }"})
            except httpx.TransportError:
                return None

        try:
            wait_until(is_up, 60)
            yield client
        finally:
            process.kill()


def answer(server, body):
    return server.http.post(
        server.url, content=body, headers={"content-type": "application/json"}
    ).text


def load(server, bodies_path, seconds):
    before = cpu_seconds(server.process.pid)
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=30s"]
    command += ["-s", HERE / "rotate.lua", server.url, "--", bodies_path]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    cpu = cpu_seconds(server.process.pid) - before
    result = json.loads(output.splitlines()[-1])
    if result["failures"]:
        raise SystemExit(f"{server.url} failed {result['failures']} requests")
    # A slow server is still at work on what wrk left behind, and would disturb the next.
    answer(server, '{"query": "{ __typename }"}')
    time.sleep(0.05)
    return cpu / result["requests"] * 1e6, result["requests"] / result["seconds"], result["p99"]


def measure(rounds, seconds):
    """Maps a server and a query to medians: CPU microseconds, requests a second, p99 in ms."""
    bodies = request_bodies()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        flags = [*stack.enter_context(upstream()), "--ttl", "86400"]
        (folder / "packages").write_text(json.dumps(peer_data()))
        uncached = [*flags, "--response-cache-size", "0"]
        log = stack.enter_context((folder / "log").open("wb"))
        servers = {
            OURS: stack.enter_context(serving_process(*uncached)),
            LOGGED: stack.enter_context(
                serving_process(*uncached, "--log-format", "json", stderr=log)
            ),
            MERCURIUS: stack.enter_context(peer("mercurius", folder / "packages")),
            APOLLO: stack.enter_context(peer("apollo", folder / "packages")),
            STRAWBERRY: stack.enter_context(peer("strawberry", folder / "packages")),
            CACHED: stack.enter_context(serving_process(*flags)),
        }
        expected = {body: answer(servers[OURS], body) for each in bodies.values() for body in each}
        (folder / "answers").write_text(json.dumps(expected))
        servers[BARE] = stack.enter_context(peer("bare", folder / "answers"))
        for name, server in servers.items():
            for body, right in expected.items():
                if "errors" in right or json.loads(answer(server, body)) != json.loads(right):
                    raise SystemExit(f"{name} does not agree on {body[:200]}")
        for query, lines in bodies.items():
            (folder / query).write_text("\n".join(lines) + "\n")
            for name, server in servers.items():
                # Node's compiler needs some seconds of each query to reach its pace.
                load(server, folder / query, 4 if name in (APOLLO, MERCURIUS) else 1)
        samples = defaultdict(list)
        for number in range(rounds):
            for query in bodies:
                for name in list(servers)[:: -1 if number % 2 else 1]:
                    # So few of its requests fit in a second that the unfinished ones would count.
                    length = seconds * 3 if name == STRAWBERRY else seconds
                    samples[name, query].append(load(servers[name], folder / query, length))
    return {
        key: tuple(map(statistics.median, zip(*found, strict=True)))
        for key, found in samples.items()
    }


def report(figures):
    servers, queries = (list(dict.fromkeys(part)) for part in zip(*figures, strict=True))
    print_table(
        "CPU µs per request / requests a second / p99 ms",
        ["Server", *queries],
        [
            [s, *("{:,.0f} / {:,.0f} / {:.1f}".format(*figures[s, q]) for q in queries)]
            for s in servers
        ],
    )
    at_least_15 = dict.fromkeys(queries, ("15 or more", lambda ratio: ratio >= 15))

    def at_most(**limits):
        return {query: (f"{most} or less", most.__ge__) for query, most in limits.items()}

    comparisons = [
        (STRAWBERRY, OURS, at_least_15),
        (APOLLO, OURS, {"ENTITIES": ("over 1", lambda ratio: ratio > 1)}),
        (OURS, MERCURIUS, at_most(SMALL=1.3, MEDIUM=1.1, LARGE=0.7, ENTITIES=1.7)),
        (CACHED, BARE, at_most(**dict.fromkeys(queries, 1.4))),
        (LOGGED, OURS, at_most(SMALL=1.5)),
    ]

    def cell(ratio, target):
        return f"{ratio:.2f}" + (f" ({target[0]}: {verdict(target[1](ratio))})" if target else "")

    rows = [
        [
            f"{above} ÷ {below}",
            *(cell(figures[above, q][0] / figures[below, q][0], targets.get(q)) for q in queries),
        ]
        for above, below, targets in comparisons
    ]
    print_table("Ratios of CPU per request, with their targets", ["", *queries], rows)
