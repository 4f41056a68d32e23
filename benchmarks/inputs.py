"""What ten times as much of a client's input costs."""

import itertools
import statistics

import psutil

from benchmarks.documents import upstream
from benchmarks.measuring import cpu_seconds, verdict
from tests.support import costly
from tests.support.gateways import serving_process

READ = "query($t: String!) { auditRequirements(text: $t) { entries { name } } }"

_numbers = itertools.count()


def _requirements(count):
    lines = (f"p{next(_numbers)}==1.0 \\\n    --hash=sha256:{'a' * 64}\n" for _ in range(count))
    return READ, {"t": "".join(lines)}


def _lock(count):
    wheel = f'  {{ url = "https://files.example/{"a" * 90}.whl", hash = "sha256:{"b" * 64}" }},\n'
    packages = (
        f'[[package]]\nname = "p{next(_numbers)}"\nversion = "1.0"\nwheels = [\n{wheel * 2}]\n'
        for _ in range(count)
    )
    return READ, {"t": "version = 1\n" + "".join(packages)}


def _options(count):
    return READ, {"t": "--pre " * count, "unread": next(_numbers)}


def _fields(count):
    fields = costly.aliases(count, 'package(name: "sample-0") { name summary }')
    return f"query Q{next(_numbers)} {{ {fields} }}", {}


def _errors(count):
    return costly.SUMMARIES, {"n": ["!"] * count}


INPUTS = [
    ("requirements in an audit", _requirements, 200),
    ("packages in a lock file", _lock, 200),
    ("options on a line", _options, 3000),
    ("fields in a new query", _fields, 100),
    ("errors in a response", _errors, 200),
]


def _cost(gateway, query, variables):
    """CPU seconds, of the server and its children."""
    server = psutil.Process(gateway.process.pid)

    def used():
        return sum(cpu_seconds(each.pid) for each in (server, *server.children()))

    before = used()
    if gateway.ask(query, **variables).get("data") is None:
        raise SystemExit("an input was refused")
    return used() - before


def inputs():
    rows = []
    with upstream() as flags, serving_process(*flags) as gateway:
        for label, make, count in INPUTS:
            small, large = (map(make, itertools.repeat(size)) for size in (count, count * 10))
            pairs = itertools.islice(zip(large, small, strict=False), 9)
            ratio = statistics.median(_cost(gateway, *a) / _cost(gateway, *b) for a, b in pairs)
            label = f"Ten times the {label} ({count:,} to {count * 10:,})"
            rows.append([label, f"{ratio:.1f} times the CPU", "12 or less", verdict(ratio <= 12)])
    return rows
