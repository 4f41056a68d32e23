"""Audits a lock of 300 packages over an index and an OSV 50 ms away, beside uv and pip-audit.

Each command starts with an empty cache. Run as a program, this module is the stand-in for both.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import httpx
import tomli_w
from uv import find_uv_bin

from benchmarks.documents import ROOT, upstream
from benchmarks.measuring import cpu_seconds_of_commands, print_table, verdict
from benchmarks.realistic import compact_resource, document_sizes, project_document
from tests.interop.install.installers import run_isolated
from tests.support.gateways import run_command
from tests.support.osv import QUERY, Osv, affected, record
from tests.support.standin import json_resource

LATENCY = 0.05
ROUNDS = 9
NAMES = [f"locked{number}" for number in range(300)]
VULNERABLE = set(NAMES[::30])
AVERAGE_SIZE = 200_000
PIP_AUDIT = ROOT / ".tools/pip-audit/bin/pip-audit"


def simple_page(name, project):
    files = [
        {
            "filename": file["filename"],
            "hashes": {"sha256": file["digests"]["sha256"]},
            "requires-python": file["requires_python"],
            "size": file["size"],
            "upload-time": file["upload_time_iso_8601"],
            "url": file["url"],
            "yanked": False,
        }
        for files in project["releases"].values()
        for file in files
    ]
    return {
        "meta": {"api-version": "1.4"},
        "name": name,
        "project-status": {"status": "active"},
        "versions": list(project["releases"]),
        "files": files,
    }


def _publish(server, name, size):
    """Serves a package, and gives its entry in the lock, which is its release before the latest."""
    project = project_document(random.Random(size), server.url, name, size)
    project["vulnerabilities"] = []
    version, *_ = list(project["releases"])[-2:]
    files = project["releases"][version]
    own = {"info": project["info"] | {"version": version}, "urls": files, "vulnerabilities": []}
    if name in VULNERABLE:
        ranges = affected("introduced 0", f"fixed {project['info']['version']}", name=name)
        advisory = record(f"PYSEC-{name}", ranges, modified="2026-01-01T00:00:00Z")
        server.publish(name, advisory)
        server.routes[f"/v1/vulns/{advisory['id']}"] = json_resource(advisory)
    server.routes |= {
        f"/pypi/{name}/json": compact_resource(project),
        f"/pypi/{name}/{version}/json": compact_resource(own),
        f"/simple/{name}/": compact_resource(
            simple_page(name, project), "application/vnd.pypi.simple.v1+json"
        ),
    }
    wheels = [{"url": e["url"], "hash": f"sha256:{e['digests']['sha256']}"} for e in files]
    source = {"registry": f"{server.url}/simple"}
    return {"name": name, "version": version, "source": source, "wheels": wheels}


def _serve(server):
    def count(_request):
        requests = len(server.requests) - 1
        server.forget_requests()
        return json_resource(requests)

    sizes = document_sizes(len(NAMES), AVERAGE_SIZE)
    locked = [_publish(server, name, size) for name, size in zip(NAMES, sizes, strict=True)]
    server.routes |= {"/locked": json_resource(locked), "/requests": count}
    server.latency = float(sys.argv[1])
    print(server.url, flush=True)
    sys.stdin.read()


def _write_project(folder, locked):
    """Writes a project with its `uv.lock`, and gives a file of the same pins for pip-audit."""
    about = {"name": "app", "version": "1"}
    needs = [{"name": name} for name in NAMES]
    own = {"source": {"virtual": "."}, "dependencies": needs, "metadata": {"requires-dist": needs}}
    python = {"requires-python": ">=3.11"}
    project = {"project": about | python | {"dependencies": NAMES}}
    lock = {"version": 1, **python, "package": [about | own, *locked]}
    (folder / "pyproject.toml").write_text(tomli_w.dumps(project))
    (folder / "uv.lock").write_text(tomli_w.dumps(lock))
    (pins := folder / "pins").write_text("".join(f"{e['name']}=={e['version']}\n" for e in locked))
    return pins


def _by_wheelgraph(url, pins):
    sources = ["--pypi-url", url, "--osv-url", url, "--piwheels-url", "off"]
    audit = json.loads(run_command("audit", pins.parent, "--format", "json", *sources).stdout)
    if audit["uncheckedCount"]:
        raise SystemExit(f"the audit is incomplete: {audit['summary']}")
    return {entry["name"] for entry in audit["entries"] if entry["vulnerabilities"]}


def _by_uv(url, pins):
    done = run_isolated(
        [
            *(find_uv_bin(), "audit", "--project", pins.parent, "--frozen", "--no-cache"),
            *("--no-config", "--no-python-downloads", "--output-format", "json"),
            *("--default-index", f"{url}/simple", "--service-url", url),
        ]
    )
    return {each["dependency"]["name"] for each in json.loads(done.stdout)["vulnerabilities"]}


def _by_pip_audit(url, pins):
    with tempfile.TemporaryDirectory() as cache:
        done = run_isolated(
            [
                *(PIP_AUDIT, "-r", pins, "--no-deps", "--disable-pip", "--format", "json"),
                *("-s", "osv", "--osv-url", url + QUERY, "--cache-dir", cache),
            ]
        )
    return {each["name"] for each in json.loads(done.stdout)["dependencies"] if each["vulns"]}


def _measure(audit, url, pins):
    """The seconds, CPU seconds and requests of one audit, which must find the right packages."""
    started, cpu = time.perf_counter(), cpu_seconds_of_commands()
    found = audit(url, pins)
    seconds, cpu = time.perf_counter() - started, cpu_seconds_of_commands() - cpu
    if found != VULNERABLE:
        raise SystemExit(f"{audit.__name__} found other packages: {found ^ VULNERABLE}")
    return seconds, cpu, httpx.get(f"{url}/requests", trust_env=False).json()


def report():
    ours, uv, runs = "`wheelgraph audit`", "`uv audit`", defaultdict(list)
    with upstream(LATENCY, module=__name__) as flags, tempfile.TemporaryDirectory() as folder:
        url = flags[1]
        pins = _write_project(Path(folder), httpx.get(f"{url}/locked", trust_env=False).json())
        for _ in range(ROUNDS):
            runs[ours].append(_measure(_by_wheelgraph, url, pins))
            runs[uv].append(_measure(_by_uv, url, pins))
        runs["pip-audit"].append(_measure(_by_pip_audit, url, pins))
    medians = {name: [*map(statistics.median, zip(*runs[name], strict=True))] for name in runs}
    ratio = medians[ours][0] / medians[uv][0]
    rows = [[name, f"{s:.2f} s", f"{cpu:.2f} s", n] for name, (s, cpu, n) in medians.items()]
    rows.append(["Wheelgraph ÷ uv", f"{ratio:.2f} (3.5 or less: {verdict(ratio <= 3.5)})", "", ""])
    print_table(f"Auditing {len(NAMES)} packages", ["", "Time", "CPU", "Requests"], rows)


if __name__ == "__main__":
    with Osv() as stand_in:
        _serve(stand_in)
