"""The examples of docs/extending.md, applied to a copy of the source."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.gateways import run_command
from tests.support.indexes import PyPI
from tests.support.standin import Resource

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs/extending.md").read_text()


def patched(text, diff):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        before, after = ("".join(n[1:] for n in lines if n[0] != sign) for sign in "+-")
        assert text.count(f"\n{before}") == 1, before
        text = text.replace(f"\n{before}", f"\n{after}")
    return text


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs a command of the changed copy."""
    copy = tmp_path_factory.mktemp("extended")
    for package in ("gateway/wheelgraph", "schema/wheelgraph_schema"):
        shutil.copytree(ROOT / package, copy / package, ignore=shutil.ignore_patterns("vendor"))
    for kind, path, block in re.findall(r"```(python|diff)\n# (.*)\n((?s:.*?))```", GUIDE):
        file = copy / path
        file.write_text(patched(file.read_text(), block) if kind == "diff" else block)
    paths = f"{copy / 'gateway'}:{copy / 'schema'}"
    return lambda *arguments: run_command(*arguments, env={"PYTHONPATH": paths})


def test_a_field_and_a_root_field_with_a_service(extended, pypi, source_flags):
    pypi.publish("lib", platform="Amiga")
    query = '{ uptime release(name: "lib", version: "1.0") { platform } }'
    data = json.loads(extended("query", query, *source_flags).stdout)["data"]
    assert data["release"] == {"platform": "Amiga"}
    assert data["uptime"] > 0


def test_a_lock_format(extended, pypi, source_flags, tmp_path):
    pypi.publish("flask", ["3.0.0", "3.1.0"], requires_dist=[])
    (tmp_path / "pins.lock").write_text(re.search(r"```toml\n(.*?)```", GUIDE, re.S)[1])
    plan = json.loads(extended("resolve", tmp_path, "--format", "json", *source_flags).stdout)
    assert [entry["release"] for entry in plan["entries"]] == [
        {"packageName": "flask", "version": "3.0.0"}
    ]


def test_a_source_that_hears_of_no_private_name(extended, pypi, source_flags):
    with PyPI() as corp, PyPI() as ratings:
        pypi.publish("lib")
        corp.publish("secret")
        ratings.routes["/stars/lib"] = Resource(b'{"stars": 12}')
        flags = [*source_flags, "--index", f"corp={corp.url}", "--ratings-url", ratings.url]
        run = extended("query", '{ packages(names: ["lib", "secret"]) { stars } }', *flags)
        assert json.loads(run.stdout) == {"data": {"packages": [{"stars": 12}, {"stars": None}]}}
        assert ratings.paths == ["/stars/lib"]
