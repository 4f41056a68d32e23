"""The image that the Dockerfile builds serves a snapshot, with no privileges."""

import json

import pytest

from tests.image import engines
from tests.support.gateways import wait_for_search, wait_until

ASK = """
import httpx, sys
print(httpx.post("http://127.0.0.1:8000/graphql", json={"query": sys.argv[1]}, timeout=90).text)
"""


class Container:
    def __init__(self, run, config):
        self.run, self.config = run, config

    def python(self, code, *arguments):
        result = self.run("python3", "-c", code, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def ask(self, query):
        return json.loads(self.python(ASK, query))

    def is_healthy(self, *variables):
        _, *command = self.config["Healthcheck"]["Test"]
        return self.run("env", *variables, *command).returncode == 0


@pytest.fixture(scope="module")
def container():
    with (engines.docker if engines.has_docker() else engines.buildah)() as started:
        container = Container(*started)
        wait_until(container.is_healthy, seconds=120)
        yield container


def test_it_answers_a_query(container):
    answer = container.ask(
        '{ package(name: "demo-weather-station") { latestRelease { version } } }'
    )
    assert answer == {"data": {"package": {"latestRelease": {"version": "1.2.0"}}}}


def test_its_search_has_somewhere_to_write(container):
    query = '{ searchPackages(text: "weather") { nodes { name } } }'
    wait_for_search(lambda: "demo-weather-station" in str(container.ask(query)))


def test_it_serves_graphiql_itself(container):
    page = container.python(
        "import httpx\n"
        "print(httpx.get('http://127.0.0.1:8000/graphql', headers={'accept': 'text/html'}).text)"
    )
    assert "<script" in page
    assert "https://" not in page


def test_the_user_is_not_root(container):
    assert int(container.python("import os; print(os.geteuid())")) != 0


def test_the_root_is_read_only(container):
    # Anyone may write in this folder, so only the mount can refuse.
    assert "Read-only file system" in container.run("touch", "/var/tmp/file").stderr


@pytest.mark.parametrize("folder", ["/cache", "/tmp"])
def test_a_volume_can_be_written(container, folder):
    result = container.run("touch", f"{folder}/file")
    assert result.returncode == 0, result.stderr


def test_it_has_what_tracing_imports(container):
    container.python("import wheelgraph.telemetry.otel")
    container.python("import opentelemetry.exporter.otlp.proto.http.trace_exporter")


def test_the_health_check_asks_the_port_that_the_server_would_use(container):
    assert container.is_healthy("WHEELGRAPH_PORT=tcp://127.0.0.1:8001")
    assert not container.is_healthy("WHEELGRAPH_PORT=8001")
