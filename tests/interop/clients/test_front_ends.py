import json
import shutil
import sys

import pytest
from gql import Client, gql
from gql.transport.exceptions import TransportQueryError
from gql.transport.httpx import HTTPXTransport

from tests.interop.clients.tools import ROOT, copy_of_app, drive, run, tool

STATION = "demo-weather-station"


def licence_query(operation):
    """Under a name of its own, so that no other test has persisted it."""
    return f"""query {operation}($name: String!) {{
        package(name: $name) {{ id name ... on CoreMetadata {{ licenseName }} }}
    }}"""


def assert_each_kind_of_answer(seen):
    found, unknown, malformed, unavailable = seen["answers"]
    assert found.keys() == unknown.keys() == {"data"}
    assert found["data"]["package"]["name"] == STATION
    assert found["data"]["package"]["licenseName"] == "MIT"
    assert unknown["data"] == malformed["data"] == unavailable["data"] == {"package": None}
    assert malformed["codes"] == ["BAD_USER_INPUT"]
    assert unavailable["codes"] == ["UPSTREAM_UNAVAILABLE"]


def ask(sample, function):
    names = ["Demo_Weather.Station", "demo-missing", "not a name", "not-in-the-snapshot"]
    seen = drive("clients", function, url=sample.url, query=licence_query(function), names=names)
    assert_each_kind_of_answer(seen)
    return seen["requests"]


def shapes(requests):
    return [(each["method"], "text" if each["hasText"] else "hash") for each in requests]


def test_all_61_graphql_over_http_audits_pass(sample):
    results = drive("clients", "audits", url=sample.url)
    assert [result for result in results if result["status"] != "ok"] == []
    assert len(results) == 61


@pytest.mark.parametrize(
    ("function", "registers_by"), [("apolloPersisted", "POST"), ("urqlPersisted", "GET")]
)
def test_persisted_queries_register_once_and_then_go_by_hash(sample, function, registers_by):
    requests = ask(sample, function)
    assert shapes(requests) == [("GET", "hash"), (registers_by, "text"), *[("GET", "hash")] * 3]
    miss, _, hit, *failures = (request["cacheControl"] for request in requests)
    assert hit.startswith("public, max-age=")
    assert [miss, *failures] == ["no-store"] * 3


def test_apollos_batch_link_sends_one_request(sample):
    assert shapes(ask(sample, "apolloBatch")) == [("POST", "text")]


def test_urql_as_it_comes(sample):
    assert shapes(ask(sample, "urqlPlain")) == [("GET", "text")] * 4


def test_relay_compiles_a_connection_and_pages_it_through_node(sample, tmp_path):
    app = copy_of_app("relay", tmp_path)
    shutil.copy(ROOT / "schema/schema.graphql", app)
    # TypeScript and Relay's ES modules need a bundler; Node can load its CommonJS ones.
    config = app / "relay.config.json"
    for_node = {"language": "javascript", "eagerEsModules": False}
    config.write_text(json.dumps(json.loads(config.read_text()) | for_node))
    compiled = tool("relay-compiler", cwd=app)
    assert compiled.returncode == 0, compiled.stdout + compiled.stderr

    artifacts = str(app / "src/__generated__")
    seen = drive("clients", "relayPages", url=sample.url, artifacts=artifacts, name=STATION)
    releases = sample.package(STATION, "releases { nodes { version } }")["releases"]["nodes"]
    assert seen["versions"] == [release["version"] for release in releases]
    assert len(seen["requests"]) == 3


def test_code_generator_gives_types_that_typescript_holds_to(sample, tmp_path):
    app = copy_of_app("codegen", tmp_path)
    generated = tool("graphql-codegen", cwd=app, GRAPHQL_URL=sample.url)
    assert generated.returncode == 0, generated.stdout + generated.stderr
    flags = "--noEmit --strict --skipLibCheck --target es2022 --module preserve"
    checked = tool("tsc", *flags.split(), "src/files.ts", cwd=app)
    assert checked.returncode == 0, checked.stdout


def test_the_gql_script(sample):
    done = run(sys.executable, "apps/latest.py", sample.url, "Demo.Units", "demo-missing")
    assert done.stdout == "pkg:pypi/demo-units@1.1.0\ndemo-missing is unknown\n", done.stderr


def test_gql_batches_and_sees_error_codes(sample):
    def request(name):
        return gql(f'{{ package(name: "{name}") {{ name }} }}')

    with Client(transport=HTTPXTransport(sample.url, timeout=60)) as session:
        answers = session.execute_batch([request("Demo.Units"), request("demo-missing")])
        assert answers == [{"package": {"name": "demo-units"}}, {"package": None}]
        with pytest.raises(TransportQueryError) as refusal:
            session.execute(gql("{ pakage }"))
    assert refusal.value.errors[0]["extensions"]["code"] == "GRAPHQL_VALIDATION_FAILED"
