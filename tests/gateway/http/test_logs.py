import json
import logging
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.gateways import run_command, serving_process, wait_until
from wheelgraph import Settings, create_app
from wheelgraph.http import logs
from wheelgraph.server.logs import configure_logging
from wheelgraph.telemetry import failure_log

SUMMARY = '{ package(name: "demo") { summary } }'


def log_of(gateway):
    gateway.process.terminate()
    return gateway.process.stderr.read()


def test_json_has_a_line_for_each_request(pypi):
    pypi.fail(403)
    flags = ["--pypi-url", pypi.url.replace("//", "//ann:hunter2@"), "--piwheels-url", "off"]
    flags += ["--api-tokens", "sesame", "--log-format", "json"]
    with serving_process(*flags, stderr=subprocess.PIPE) as gateway:
        headers = {"authorization": "Bearer sesame", "x-request-id": "from-the-proxy"}
        asked = gateway.http.get(gateway.url, params={"query": SUMMARY}, headers=headers)
        refused = gateway.post({"query": SUMMARY})
        gateway.http.head(f"{gateway.root}/healthz")
        text = log_of(gateway)

    failure, first, second, head = map(json.loads, text.splitlines())
    assert (head["status"], head["bytes"]) == (200, 0)
    assert asked.headers["x-request-id"] == "from-the-proxy"
    assert failure["request_id"] == first["request_id"] == "from-the-proxy"
    assert (failure["level"], failure["source"], failure["package"]) == ("warning", "PYPI", "demo")
    assert (first["method"], first["path"], first["status"]) == ("GET", "/graphql", 200)
    assert first["bytes"] == len(asked.content)
    assert first["duration_ms"] > 0
    assert (second["request_id"], second["status"]) == (refused.headers["x-request-id"], 401)
    assert not re.search("hunter2|sesame|summary", text)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_each_line_has_the_time_of_its_event(pypi, source_flags, log_format):
    pypi.fail(403)
    before = datetime.now(UTC)
    flags = [*source_flags, "--log-format", log_format]
    with serving_process(*flags, stderr=subprocess.PIPE) as gateway:
        gateway.ask(SUMMARY)
        lines = log_of(gateway).splitlines()
    times = [json.loads(e)["time"] if log_format == "json" else e.split()[0] for e in lines]
    assert times
    assert all(before <= datetime.fromisoformat(each) <= datetime.now(UTC) for each in times)


def test_a_requests_line_is_ascii_and_hides_secrets(source_flags):
    paths = {
        "/plain": "/plain",
        "/caf%C3%A9%E2%80%A8": "/caf\xe9\u2028",
        "/%7F": "/\x7f",
        "/%22%0A": '/"\n',
        "/sesame": "/***",
        "/say%22when": "/***",
        "/a%3Fsig=signed": "/a?***",
        "/https://bob:unknown@files.example": "/https://***@files.example",
    }
    flags = [*source_flags, "--api-tokens", 'sesame,say"when', "--log-format", "json"]
    with serving_process(*flags, stderr=subprocess.PIPE) as gateway:
        for path in paths:
            gateway.http.get(gateway.root + path)
        lines = log_of(gateway).splitlines()

    logged = list(map(json.loads, lines))
    assert lines == list(map(json.dumps, logged))
    assert [each["path"] for each in logged] == [*paths.values()]
    assert [each["message"] for each in logged] == [f"GET {path} 404" for path in paths.values()]
    for each in logged:
        keys = "time level logger pid message request_id method path status duration_ms bytes"
        assert [*each] == keys.split()
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", each["time"])
        assert (each["level"], each["logger"]) == ("info", "wheelgraph.requests")
        assert each["pid"] == gateway.process.pid


def test_busy_workers_write_every_line_whole_before_they_stop(source_flags):
    def ask(_number):
        return gateway.post({"query": f"query {'Q' * 128} {{ __typename }}"}).headers[
            "x-request-id"
        ]

    flags = [*source_flags, "--workers", 2, "--log-format", "json"]
    with ThreadPoolExecutor(33) as pool, serving_process(*flags, stderr=subprocess.PIPE) as gateway:
        log = pool.submit(gateway.process.stderr.readlines)
        asked = sorted(pool.map(ask, range(300)))
        gateway.process.terminate()
        assert sorted(json.loads(line)["request_id"] for line in log.result()) == asked


def test_text_has_failures_alone(pypi):
    pypi.fail(403)
    flags = ["--pypi-url", pypi.url, "--piwheels-url", "off"]
    with serving_process(*flags, stderr=subprocess.PIPE) as gateway:
        assert "x-request-id" not in gateway.post({"query": SUMMARY}).headers
        for number in range(20):
            gateway.ask(SUMMARY.replace("demo", f"other-{number}"))
        line = r"\S+Z WARNING Could not ask PyPI about demo: it refused access \(403\)\.\n"
        assert re.match(line, text := log_of(gateway))
        assert len(text.splitlines()) <= 2


def test_an_odd_request_id_is_replaced(start):
    gateway = start(log_format="json")
    returned = {
        gateway.http.get(gateway.root, headers={"x-request-id": odd}).headers["x-request-id"]
        for odd in (b"", b"two words", b'"quoted"', b"x" * 129, b"\xff")
    }
    assert len(returned) == 5
    assert all(re.fullmatch("[0-9a-f]{32}", each) for each in returned)


def test_failures_held_back_are_counted(start, pypi, caplog, monkeypatch):
    monkeypatch.setattr(failure_log, "SECONDS_BETWEEN_FAILURE_LINES", 0.5)
    pypi.fail(403)
    names = [f"package-{number}" for number in range(50)]
    gateway = start(piwheels_url="off")
    gateway.ask("query($n: [String!]!) { packages(names: $n) { summary } }", n=names)
    wait_until(lambda: sum(record.fields["failures"] for record in caplog.records) == 50)
    assert len(caplog.records) < 10


@pytest.fixture
def own_logging(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logs, "write_line", logs.write_line)
    yield
    logging.captureWarnings(False)
    logging.getLogger("wheelgraph").setLevel(logging.NOTSET)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_an_exception_cannot_quote_a_secret(own_logging, capsys, log_format):
    settings = Settings(
        pypi_url="https://ann:hunter2@mirror.example",
        cache_url="redis://:cache%2Fword@cache.example",
        api_tokens=["sesame"],
        log_format=log_format,
    )
    configure_logging(settings)
    secrets = ["hunter2", "YW5uOmh1bnRlcjI=", "cache/word", "sesame", "bob:unknown", "sig=signed"]
    error = ValueError("{} {} {} {} https://{}@files.example/a?{} the rest".format(*secrets))
    logging.getLogger("wheelgraph.anything").error("Failed", exc_info=error)
    assert "*** *** *** *** https://***@files.example/a?*** the rest" in capsys.readouterr().err


def test_an_app_leaves_its_hosts_logging_alone(own_logging, pypi):
    handlers = list(logging.root.handlers)
    create_app(Settings(pypi_url=pypi.url, piwheels_url="off", log_format="json"))
    ours = logging.getLogger("wheelgraph")
    assert (logging.root.handlers, ours.handlers, ours.level) == (handlers, [], logging.NOTSET)


def test_the_query_command_prints_no_log(pypi, source_flags):
    pypi.fail(403)
    run = run_command("query", SUMMARY, *source_flags)
    assert (run.returncode, run.stderr) == (1, "")
    assert json.loads(run.stdout)["errors"]
