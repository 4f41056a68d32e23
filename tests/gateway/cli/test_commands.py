"""`serve`, `query` and `schema`, as processes."""

import json
import re
import signal
import socket
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.gateways import call_command, codes, run_command, serving_process

SAMPLE = ["--snapshot", Path(__file__).parents[3] / "examples" / "snapshot"]
QUERY = """query($name: String!, $version: String!, $first: Int, $order: ReleaseOrder!) {
  package(name: $name) { release(version: $version) { version } releases(first:
    $first, orderBy: $order) { nodes { version } } }
}"""
VARIABLES = [
    f"--var={each}"
    for each in ("name=onnxruntime_gpu", "version=1.10", "first=1", "order=VERSION_ASC")
]


@pytest.mark.parametrize(
    "command", ["serve", "query", "resolve", "audit", "upgrade", "record", "cache"]
)
def test_help_begins_with_examples_and_ends_with_tuning(command):
    headings = re.findall(r"^(\w[\w ]*):$", call_command(command, "--help").stdout, re.M)
    tuning = [heading for heading in headings if heading.startswith("tuning")]
    assert headings[0] == "examples"
    assert headings[-len(tuning) - 1 :] == ["common settings", *tuning]


def test_a_warm_command_imports_only_what_it_needs(pypi, source_flags, tmp_path):
    pypi.publish("demo")
    query = ["query", '{ package(name: "demo") { summary } }', "--cache-dir", tmp_path]
    cold, warm = (
        run_command(*query, *source_flags, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
        for _ in range(2)
    )
    slow = {"httpx", "pypi_simple", "redis", "rich", "starlette", "uvicorn"}
    assert (slow.intersection(cold), slow.intersection(warm)) == ({"httpx"}, set())


def test_version_and_help():
    assert run_command("--version").stdout == f"wheelgraph {version('wheelgraph')}\n"
    assert "serve" in run_command("--help").stdout
    assert "--stale-if-error SECONDS" in run_command("serve", "--help").stdout
    assert run_command("sreve").returncode == 2


@pytest.mark.parametrize("way", ["argument", "file", "stdin"])
def test_a_query_needs_no_server(way, tmp_path):
    path = tmp_path / "query.graphql"
    path.write_text(QUERY, encoding="utf-16")
    given = {"argument": [QUERY], "file": [f"@{path}"], "stdin": []}[way]
    done = run_command("query", *VARIABLES, *given, *SAMPLE, input=QUERY if way == "stdin" else "")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["data"]["package"] == {
        "release": {"version": "1.10.0"},
        "releases": {"nodes": [{"version": "0.1.2"}]},
    }


def test_errors_are_json_too_and_exit_1(source_flags, pypi):
    pypi.fail(403)
    done = run_command("query", '{ package(name: "lib") { name } }', *source_flags)
    assert (done.returncode, done.stderr) == (1, "")
    assert codes(json.loads(done.stdout)) == ["UPSTREAM_UNAVAILABLE"]


@pytest.mark.parametrize(
    ("arguments", "environment", "named"),
    [
        (["serve", "--ttl", "soon"], {}, "--ttl"),
        (["serve", "--port", "70000"], {}, "--port"),
        (["serve"], {"WHEELGRAPH_CACHE_SIZE": "-1"}, "WHEELGRAPH_CACHE_SIZE"),
        (["serve", "--pypi-url", "me:secret@mirror.example"], {}, "--pypi-url"),
        (["serve", "--snapshot", "nowhere"], {}, "--snapshot"),
        (["schema", "--type-prefix", "1 x"], {}, "--type-prefix"),
        (["query", "@missing.graphql", *SAMPLE], {}, "missing.graphql"),
        (["query", "{ __typename }", "--var", "name", *SAMPLE], {}, "NAME=VALUE"),
    ],
)
def test_a_bad_value_is_one_line_that_names_it(arguments, environment, named):
    done = run_command(*arguments, env=environment)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert named in line
    assert "secret" not in line


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run_command("serve", "--port", taken.getsockname()[1], *SAMPLE)
    [line] = done.stderr.splitlines()
    assert "--port" in line


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_server_stops_cleanly(stop, tmp_path):
    with (tmp_path / "log").open("w") as log, serving_process(*SAMPLE, stderr=log) as gateway:
        assert "<h1" in gateway.package("demo-units", "descriptionHtml")["descriptionHtml"]
        gateway.process.send_signal(stop)
        assert gateway.process.wait(30) == 0
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_the_schema_takes_the_federation_flags():
    sdl = call_command("schema", "--subgraph", "--no-node-field", "--type-prefix", "Py").stdout
    assert 'type PyFile implements PyNode @key(fields: "id")' in sdl
    assert "pyPackage(" in sdl
    assert "pyNode(" not in sdl
