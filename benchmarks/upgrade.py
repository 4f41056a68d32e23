"""Plans the upgrade of a lock of 300 packages, beside an audit of it. The sources are 50 ms away.

Each command starts with an empty cache. Run as a program, this module is the stand-in for both.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import httpx
import tomli_w

from benchmarks.audit import AVERAGE_SIZE, LATENCY, NAMES, ROUNDS, simple_page
from benchmarks.documents import upstream
from benchmarks.measuring import cpu_seconds_of_commands, print_table, verdict
from benchmarks.realistic import compact_resource, document_sizes, project_document
from tests.support.gateways import run_command
from tests.support.indexes import SIMPLE_JSON, metadata_text
from tests.support.osv import Osv, affected, record
from tests.support.standin import Resource, json_resource

SIZES = dict(zip(NAMES, document_sizes(len(NAMES), AVERAGE_SIZE), strict=True))
DIRECT = 40
BEHIND, TO_FIX, TO_UNCAP = 20, 6, 12
"""How many releases follow a locked one, and how many of those reach a fix or lift a cap."""
_LARGE = [name for name in NAMES if SIZES[name] > 50_000]
VULNERABLE = _LARGE[-100::10]
CAPPED_BY = dict(zip(_LARGE[:3], VULNERABLE, strict=False))
TARGET = ("--python", "3.12", "--platform", "manylinux_2_36_x86_64")


def _graph():
    """What each package needs. The first `DIRECT` of them lead to all the others."""
    draw, needs = random.Random(1), {name: set() for name in NAMES}
    for number, name in enumerate(NAMES[DIRECT:], DIRECT):
        for parent in draw.sample(NAMES[:number], draw.choice([1, 1, 2, 3, 5])):
            needs[parent].add(name)
    for parent, child in CAPPED_BY.items():
        needs[parent].add(child)
    return {name: sorted(children) for name, children in needs.items()}


NEEDS = _graph()


class _Package:
    """A package's document, and its versions from the locked one on."""

    def __init__(self, root, name):
        self.project = project_document(random.Random(SIZES[name]), root, name, SIZES[name])
        self.versions = list(self.project["releases"])
        self.ahead = self.versions[-BEHIND - 1 :]
        for file in (file for files in self.project["releases"].values() for file in files):
            file["core-metadata"] = True
        for first, *_ in self.project["releases"].values():
            # One wheel of each release suits the target.
            for key in ("filename", "url"):
                first[key] = first[key].replace("cp30-cp30", "cp39-abi3")


def _requirements(packages, name, version):
    own = packages[name]
    needs = {child: f"{child}>={packages[child].versions[0]}" for child in NEEDS[name]}
    if name in CAPPED_BY and version not in own.ahead[TO_UNCAP:]:
        needs[CAPPED_BY[name]] += f",<{packages[CAPPED_BY[name]].ahead[TO_FIX]}"
    return [*needs.values(), *(f'tool{n}>=1; extra == "dev"' for n in range(5))]


def _publish(server, packages, name):
    """Serves a package, and gives its entry in the lock."""
    project, ahead = packages[name].project, packages[name].ahead

    def document(version):
        own = {"version": version, "requires_dist": _requirements(packages, name, version)}
        urls = project["releases"][version]
        return {"info": project["info"] | own, "urls": urls, "vulnerabilities": []}

    def metadata(version):
        text = metadata_text(name, version, *_requirements(packages, name, version))
        return Resource(f"{text}\n{project['info']['description']}".encode(), "text/plain")

    def release(version):
        return compact_resource(document(version))

    for version, files in project["releases"].items():
        _serve_lazily(server, f"/pypi/{name}/{version}/json", partial(release, version))
        for file in files:
            path = f"{file['url'].removeprefix(server.url)}.metadata"
            _serve_lazily(server, path, partial(metadata, version))
    server.routes[f"/pypi/{name}/json"] = compact_resource(project | document(ahead[-1]))
    server.routes[f"/simple/{name}/"] = compact_resource(simple_page(name, project), SIMPLE_JSON)
    if name in VULNERABLE:
        ranges = affected("introduced 0", f"fixed {ahead[TO_FIX]}", name=name)
        server.publish(name, record(f"PYSEC-{name}", ranges, rating="HIGH"))
    files = project["releases"][ahead[0]]
    return {
        "name": name,
        "version": ahead[0],
        "source": {"registry": f"{server.url}/simple"},
        "dependencies": [{"name": child} for child in NEEDS[name]],
        "wheels": [{"url": e["url"], "hash": f"sha256:{e['digests']['sha256']}"} for e in files],
    }


def _serve_lazily(server, path, make):
    """Most of the releases are never asked for."""
    once = cache(make)
    server.routes[path] = lambda _request: once()


def _serve(server):
    def count(_request):
        requests = len(server.requests) - 1
        server.forget_requests()
        return json_resource(requests)

    packages = {name: _Package(server.url, name) for name in NAMES}
    locked = [_publish(server, packages, name) for name in NAMES]
    moves = {name: packages[name].ahead[TO_FIX] for name in VULNERABLE}
    moves |= {name: packages[name].ahead[TO_UNCAP] for name in CAPPED_BY}
    server.routes |= {"/project": json_resource([locked, moves]), "/requests": count}
    server.latency = float(sys.argv[1])
    print(server.url, flush=True)
    sys.stdin.read()


def _write_project(folder, locked):
    about, python = {"name": "app", "version": "1"}, {"requires-python": ">=3.11"}
    needs = [{"name": name} for name in NAMES[:DIRECT]]
    own = {"source": {"virtual": "."}, "dependencies": needs, "metadata": {"requires-dist": needs}}
    project = {"project": about | python | {"dependencies": NAMES[:DIRECT]}}
    lock = {"version": 1, **python, "package": [about | own, *locked]}
    (folder / "pyproject.toml").write_text(tomli_w.dumps(project))
    (folder / "uv.lock").write_text(tomli_w.dumps(lock))


def _measure(command, folder, url):
    """A command's answer, with its seconds, CPU seconds and requests."""
    sources = ["--pypi-url", url, "--osv-url", url, "--piwheels-url", "off"]
    target = TARGET if command == "upgrade" else ()
    started, cpu = time.perf_counter(), cpu_seconds_of_commands()
    done = run_command(command, folder, "--format", "json", *target, *sources)
    seconds, cpu = time.perf_counter() - started, cpu_seconds_of_commands() - cpu
    if done.returncode != {"audit": 1, "upgrade": 0}[command]:
        raise SystemExit(f"{command} exited with {done.returncode}: {done.stderr}")
    requests = httpx.get(f"{url}/requests", trust_env=False).json()
    return json.loads(done.stdout), (seconds, cpu, requests)


def _check(audit, plan, moves):
    found = {entry["name"] for entry in audit["entries"] if entry["vulnerabilities"]}
    if found != set(VULNERABLE) or audit["uncheckedCount"]:
        raise SystemExit(f"the audit is wrong: {audit['summary']}")
    planned = {change["name"]: change["after"] for change in plan["changes"]}
    if planned != moves or len(plan["installPlan"]["entries"]) != len(NAMES):
        raise SystemExit(f"the plan is wrong: {planned.items() ^ moves.items()}")


def report():
    runs, answers = defaultdict(list), {}
    with upstream(LATENCY, module=__name__) as flags, tempfile.TemporaryDirectory() as folder:
        url = flags[1]
        locked, moves = httpx.get(f"{url}/project", trust_env=False).json()
        _write_project(Path(folder), locked)
        httpx.get(f"{url}/requests", trust_env=False)
        for _ in range(ROUNDS):
            for command in ("upgrade", "audit"):
                answers[command], figures = _measure(command, folder, url)
                runs[command].append(figures)
            _check(answers["audit"], answers["upgrade"], moves)
    medians = {name: [*map(statistics.median, zip(*runs[name], strict=True))] for name in runs}
    ratio = medians["upgrade"][0] / medians["audit"][0]
    rows = [
        [f"`wheelgraph {name}`", f"{seconds:.2f} s", f"{cpu:.2f} s", requests]
        for name, (seconds, cpu, requests) in medians.items()
    ]
    rows.append(["Upgrade ÷ audit", f"{ratio:.2f} (3 or less: {verdict(ratio <= 3)})", "", ""])
    print_table(f"Upgrading {len(NAMES)} packages", ["", "Time", "CPU", "Requests"], rows)


if __name__ == "__main__":
    with Osv() as stand_in:
        _serve(stand_in)
