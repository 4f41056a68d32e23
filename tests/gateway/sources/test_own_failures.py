"""What the gateway itself lacks, or gets wrong, is not blamed on a source and is not cached."""

import errno
import resource
import subprocess
import threading
from contextlib import contextmanager

import psutil
import pytest

from tests.support.gateways import call_command, codes, serving_process
from tests.support.metrics import Scrape
from tests.support.patched import starting_with
from tests.support.ranges import wheel_bytes
from tests.support.static_index import StaticIndex
from tests.support.streams import EventStream, wait_for_subscribers
from wheelgraph.transport.breaker import FAILURES_TO_OPEN

SUMMARY = 'query ($name: String! = "lib") { package(name: $name) { summary } }'
HTML = SUMMARY.replace("summary", "latestRelease { descriptionHtml }")
TRIES = FAILURES_TO_OPEN + 2


def assert_ours(response, code="OVERLOADED"):
    assert (codes(response), "extensions" in response) == ([code], False), response
    assert "PyPI" not in str(response)


def assert_no_source_is_blamed(gateway):
    scrape = Scrape(gateway)
    assert scrape("fetch_failures_total") == 0
    assert scrape("upstream_requests_total") == scrape("upstream_requests_total", outcome="ok")


def prepare(gateway, query):
    """Has a query validated, which can take a thread, with no fetch."""
    assert codes(gateway.ask(query, name="-")) == ["BAD_USER_INPUT"]


def failing(error):
    def fail(*_arguments, **_options):
        raise error

    return fail


@contextmanager
def patched(name, value):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(name, value)
        yield


def no_threads():
    return patched("threading.Thread.start", failing(RuntimeError("can't start new thread")))


@contextmanager
def limited(process, kind, most):
    before = process.rlimit(kind)
    process.rlimit(kind, (most, before[1]))
    yield
    process.rlimit(kind, before)


@pytest.fixture
def lib(pypi):
    pypi.publish("other")
    pypi.publish(
        "lib", summary="one", description="**a**", description_content_type="text/markdown"
    )


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("is_first_fetch", [True, False])
def test_a_worker_with_no_files_left(pypi, lib, host, is_first_fetch):
    flags = ["--pypi-url", pypi.url.replace("127.0.0.1", host), "--piwheels-url=off"]
    with serving_process(*flags, stderr=subprocess.PIPE) as gateway:
        gateway.data("{ __typename }")
        if not is_first_fetch:
            pypi.routes["/pypi/other/json"].headers["connection"] = "close"
            gateway.package("other", "summary")
        with limited(psutil.Process(gateway.process.pid), resource.RLIMIT_NOFILE, 3):
            for _ in range(TRIES):
                assert_ours(gateway.ask(SUMMARY))
        assert gateway.data(SUMMARY) == {"package": {"summary": "one"}}
        assert_no_source_is_blamed(gateway)
        gateway.process.terminate()
        log = gateway.process.stderr.read()
    assert ("PyPI" in log, log.count("Too many open files")) == (False, 1)


def test_a_worker_with_no_memory_left(pypi, lib):
    flags = ["--pypi-url", pypi.url, "--piwheels-url=off", "--cache-dir=off"]
    pypi.publish("lib", summary="one", description="a" * 40 * 2**20)
    pypi.compresses = True
    with serving_process(*flags) as gateway:
        gateway.package("other", "summary")
        worker = psutil.Process(gateway.process.pid)
        with limited(worker, resource.RLIMIT_AS, worker.memory_info().vms + 20 * 2**20):
            for _ in range(TRIES):
                assert_ours(gateway.ask(SUMMARY))
        assert gateway.data(SUMMARY) == {"package": {"summary": "one"}}
        assert_no_source_is_blamed(gateway)


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_worker_with_no_threads_left(start, pypi, tmp_path, on_disk):
    pypi.publish("lib", summary="one", description="a" * 2**21)
    gateway = start(piwheels_url="off", cache_dir=tmp_path if on_disk else None)
    prepare(gateway, SUMMARY)
    with no_threads():
        for _ in range(TRIES):
            assert_ours(gateway.ask(SUMMARY))
    assert gateway.data(SUMMARY) == {"package": {"summary": "one"}}
    assert_no_source_is_blamed(gateway)


def test_a_wheel_is_not_called_damaged_for_lack_of_a_thread(start):
    query = SUMMARY.replace("summary", "latestRelease { files { contents { importNames } } }")
    with StaticIndex() as corp:
        corp.publish("lib", content=wheel_bytes("lib", "1.0"))
        gateway = start(pypi_url=f"{corp.index_url}/", piwheels_url="off")
        prepare(gateway, query)
        with no_threads():
            assert_ours(gateway.ask(query))
        assert gateway.data(query)["package"]["latestRelease"]["files"][0]["contents"]


def test_a_snapshot_is_not_called_damaged_for_lack_of_files(start, lib, source_flags, tmp_path):
    call_command("record", tmp_path / "saved", "lib", *source_flags)
    gateway = start(snapshot=tmp_path / "saved")
    with patched("pathlib.Path.read_bytes", failing(OSError(errno.EMFILE, "Too many"))):
        assert_ours(gateway.ask(SUMMARY))
    assert gateway.data(SUMMARY) == {"package": {"summary": "one"}}


@pytest.mark.parametrize("lack", ["process", "thread", "thread in the child"])
def test_a_description_is_rendered_once_its_process_can_run(gateway, lib, tmp_path, lack):
    gateway.data(SUMMARY)
    prepare(gateway, HTML)
    in_child = "import threading\ndef start(_): raise RuntimeError\nthreading.Thread.start = start"
    with pytest.MonkeyPatch.context() as patch:
        if lack == "process":
            patch.setattr("wheelgraph.runtime.processes.Popen", failing(OSError(errno.EAGAIN, "")))
        elif lack == "thread":
            patch.setattr(
                threading.Thread, "start", failing(RuntimeError("can't start new thread"))
            )
        else:
            patch.setenv("PYTHONPATH", starting_with(in_child, tmp_path)["PYTHONPATH"])
        assert_ours(gateway.ask(HTML))
    assert "<strong>" in str(gateway.data(HTML))


@pytest.mark.parametrize(
    ("where", "error", "code"),
    [
        ("sources.listing._compress", MemoryError(), "OVERLOADED"),
        ("cache.memory.Memory.put", KeyError("a slip"), "INTERNAL_SERVER_ERROR"),
    ],
)
def test_a_failure_after_the_answer_has_come(start, lib, caplog, where, error, code):
    gateway = start(piwheels_url="off")
    with patched(f"wheelgraph.{where}", failing(error)):
        assert_ours(gateway.ask(SUMMARY), code)
    assert gateway.data(SUMMARY) == {"package": {"summary": "one"}}
    assert_no_source_is_blamed(gateway)
    assert "PyPI" not in caplog.text


def test_a_document_that_trips_its_parser_is_still_the_sources_fault(gateway, lib, caplog):
    with patched("wheelgraph.sources.listing._compress", failing(KeyError("odd"))):
        [error] = gateway.ask(SUMMARY)["errors"]
    assert error["message"].endswith("PyPI about lib: its answer was not the expected document.")
    assert "KeyError" in caplog.text


def test_subscribers_hear_whose_fault_it_is_and_miss_nothing(start, pypi):
    pypi.announce("earlier 1.0")
    gateway = start(feed_interval=0.02)
    with EventStream(gateway) as stream:
        wait_for_subscribers(gateway, 1)
        with patched("wheelgraph.sources.pypi.rss.fromstring", failing(MemoryError())):
            pypi.announce("meanwhile 1")
            assert stream.problem()["code"] == "OVERLOADED"
        assert stream.titles(1) == ["meanwhile 1"]
    assert Scrape(gateway)("fetch_failures_total") == 0


def test_a_search_builder_with_no_files_left_records_no_failure_of_a_source(
    start, pypi, tmp_path, monkeypatch
):
    code = (
        "import socket\n"
        "def connect(*_): raise OSError(24, 'Too many open files')\n"
        "socket.socket.connect = connect"
    )
    monkeypatch.setenv("PYTHONPATH", starting_with(code, tmp_path)["PYTHONPATH"])
    response = (gateway := start()).ask('{ searchPackages(text: "lib") { isComplete } }')
    assert_ours(response, "INTERNAL_SERVER_ERROR")
    assert_no_source_is_blamed(gateway)
