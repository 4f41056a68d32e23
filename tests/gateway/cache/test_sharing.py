"""What one replica has fetched, the others do not. The interop tests run these on Valkey too."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.gateways import (
    call_command,
    codes,
    run_command,
    serving_process,
    wait_until,
    warnings,
)
from tests.support.indexes import PyPI, metadata_text, release, wheel
from tests.support.metrics import Scrape
from tests.support.standin import StandIn

SUMMARY = '{ package(name: "demo") { summary } }'


def summary(gateway, name="demo"):
    return gateway.package(name, "summary")["summary"]


def wait_for_writes(store, count=1):
    wait_until(lambda: len(store.documents()) >= count and not store.keys("*:lock:*"))


@pytest.fixture
def aged(replica, store, pypi, let_age):
    """Makes a new replica, once the only copy of the document is past its TTL."""

    def start_late(**settings):
        pypi.publish("demo", summary="old")
        assert summary(replica(ttl=30, **settings)) == "old"
        wait_for_writes(store)
        let_age(30)
        pypi.forget_requests()
        return replica(ttl=30, **settings)

    return start_late


def test_every_kind_of_document_is_shared(replica, store, pypi, piwheels):
    old = release(wheel(metadata=metadata_text("demo", "1.0", "left>=1")))
    pypi.publish("demo", {"1.0": old, "2.0": release()})
    piwheels.publish("demo")
    fields = """summary status releases { nodes { version summary sources
        files(source: PYPI) { dependencies { name } } } }"""
    first = replica().package("demo", fields)
    assert {"/simple/demo/", "/pypi/demo/1.0/json"} < set(pypi.paths)
    assert any(path.endswith(".metadata") for path in pypi.paths)
    asked = len(pypi.paths), len(piwheels.paths)

    wait_for_writes(store, sum(asked))
    second = replica()
    assert second.package("demo", fields) == first
    assert (len(pypi.paths), len(piwheels.paths)) == asked
    assert Scrape(second)("cache_reads_total", cache="shared", outcome="hit") == sum(asked)


def test_a_404_is_shared_for_as_long_as_it_is_believed(replica, pypi, let_age):
    first, second, third = (replica(not_found_ttl=30, piwheels_url="off") for _ in range(3))
    assert first.package("demo", "summary") is None
    pypi.publish("demo", summary="new")
    assert second.package("demo", "summary") is None
    let_age(30)
    assert summary(third) == "new"


def test_replicas_that_miss_at_once_fetch_once(replica, pypi):
    pypi.publish("demo", summary="one")
    pypi.latency = 3  # Longer than a lock lasts unless it is renewed.
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(summary, [replica() for _ in range(3)])) == ["one"] * 3
    assert pypi.paths == ["/pypi/demo/json"]


def test_a_dead_replicas_lock_passes_on(replica, store, pypi, source_flags):
    pypi.publish("demo", summary="one")
    pypi.fail("hang", "/pypi/demo/", times=1)
    survivor = replica(upstream_timeout=20)
    flags = [*source_flags, *store.flags, "--upstream-timeout", 60]
    with serving_process(*flags) as doomed, ThreadPoolExecutor() as threads:
        threads.submit(summary, doomed)
        wait_until(lambda: pypi.paths)
        assert store.keys("*:lock:*")
        doomed.process.kill()
        assert summary(survivor) == "one"


def test_waiting_for_a_failing_replica_counts_towards_the_time_out(replica, pypi):
    pypi.fail("hang")
    first = replica(upstream_timeout=60, piwheels_url="off", request_timeout=4)
    second = replica(upstream_timeout=1, piwheels_url="off")
    with ThreadPoolExecutor() as threads:
        threads.submit(first.ask, SUMMARY)
        wait_until(lambda: pypi.paths)
        assert codes(second.ask(SUMMARY)) == ["UPSTREAM_UNAVAILABLE"]
        assert len(pypi.paths) == 1


def test_the_query_command_leaves_the_next_run_warm(store, pypi, source_flags):
    pypi.publish("demo", summary="one")
    for _ in range(2):
        run = run_command("query", SUMMARY, *source_flags, *store.flags)
        assert (json.loads(run.stdout), run.stderr) == (
            {"data": {"package": {"summary": "one"}}},
            "",
        )
    assert len(pypi.paths) == 1


def test_workers_fetch_once(store, pypi, source_flags):
    pypi.publish("demo", summary="one")
    pypi.latency = 1
    with (
        serving_process(*source_flags, "--workers", 3, *store.flags) as gateway,
        ThreadPoolExecutor(30) as threads,
    ):
        assert set(threads.map(summary, [gateway] * 30)) == {"one"}
    assert len(pypi.paths) == 1


def test_the_ttl_does_not_restart_on_a_hop(replica, pypi, let_age):
    pypi.publish("demo")
    first, second = replica(ttl=100), replica(ttl=100)
    summary(first)
    let_age(2)
    control = second.http.get(second.url, params={"query": SUMMARY}).headers["cache-control"]
    assert 60 < int(control.rpartition("=")[2]) <= 98


def test_a_copy_just_past_its_ttl_is_served_during_its_refresh(aged, pypi):
    late = aged()
    pypi.publish("demo", summary="new")
    assert summary(late) == "old"
    wait_until(lambda: summary(late) == "new")


def test_an_older_copy_is_revalidated_for_all(aged, replica, pypi, store):
    late = aged(stale_while_revalidate=0)
    [key] = store.documents()
    before = store.get(key)
    assert summary(late) == "old"
    assert pypi.statuses == [304]
    wait_until(lambda: store.get(key) != before)
    assert summary(replica(ttl=100)) == "old"
    assert pypi.statuses == [304]


def test_an_older_copy_is_served_in_an_outage(aged, pypi):
    late = aged(stale_while_revalidate=0)
    pypi.fail(503)
    response = late.ask(SUMMARY)
    assert response["data"] == {"package": {"summary": "old"}}
    assert warnings(response) == [("STALE", "PYPI")]


def test_a_copy_past_every_window_is_not_served(aged, pypi):
    late = aged(stale_while_revalidate=0, stale_if_error=0)
    pypi.fail(503)
    assert codes(late.ask(SUMMARY)) == ["UPSTREAM_UNAVAILABLE"]


@pytest.mark.parametrize("body", [b'{"info": 3}', b'{"info": {'])
def test_what_does_not_parse_is_not_shared(replica, store, pypi, body):
    pypi.publish("demo")
    pypi.routes["/pypi/demo/json"].body = body
    assert codes(replica(piwheels_url="off").ask(SUMMARY)) == ["UPSTREAM_UNAVAILABLE"]
    wait_for_writes(store, 0)
    assert store.documents() == []


def test_indexes_and_credentials_keep_apart(replica, store, pypi):
    def with_login(login):
        return replica(pypi_url=pypi.url.replace("//", f"//{login}@"))

    pypi.publish("demo", summary="first")
    assert summary(with_login("ann:hunter2")) == "first"
    pypi.publish("demo", summary="second")
    assert summary(with_login("ann:hunter2")) == "first"
    assert summary(with_login("ann:hunter3")) == "second"
    assert summary(replica()) == "second"
    with PyPI() as other:
        other.publish("demo", summary="other")
        assert summary(replica(pypi_url=other.url)) == "other"
    wait_for_writes(store, 4)
    for key in store.documents():
        assert b"hunter" not in key.encode() + store.get(key)


def test_persisted_queries_are_shared(replica, store):
    text = "{ __typename }"
    digest = hashlib.sha256(text.encode()).hexdigest()
    named = {"extensions": {"persistedQuery": {"version": 1, "sha256Hash": digest}}}
    first, second = replica(), replica()
    assert codes(second.post(named).json()) == ["PERSISTED_QUERY_NOT_FOUND"]
    first.post({"query": text, **named})
    assert second.post(named).json() == {"data": {"__typename": "Query"}}

    [key] = store.keys("*:query:*")
    store.put(key, b"{ other: __typename }")
    assert codes(replica().post(named).json()) == ["PERSISTED_QUERY_NOT_FOUND"]


def test_a_hung_file_host_does_not_hold_up_the_index(replica, pypi):
    gateway = replica(pypi_concurrency=4, upstream_timeout=60, request_timeout=80)
    pypi.publish("other", summary="one")
    with ThreadPoolExecutor() as threads, StandIn() as files:
        files.fail("hang")
        wheels = [wheel(f"py3{n}-none-any", metadata="", url=f"{files.url}/{n}") for n in range(9)]
        pypi.publish("demo", {"1.0": release(*wheels)})
        fields = "latestRelease { files(source: PYPI) { dependencyNames } }"
        large = threads.submit(gateway.ask, SUMMARY.replace("summary", fields))
        wait_until(lambda: len(files.paths) >= 3)
        assert summary(gateway, "other") == "one"
        assert (len(files.paths), large.done()) == (3, False)


def test_a_restart_begins_warm(store, pypi, source_flags):
    pypi.publish("demo", summary="one")
    for _ in range(2):
        with serving_process(*source_flags, *store.flags) as gateway:
            assert summary(gateway) == "one"
    assert len(pypi.paths) == 1


def test_a_snapshot_does_not_use_it(store, tmp_path, pypi, source_flags, replica):
    pypi.publish("demo", summary="saved")
    assert call_command("record", tmp_path / "saved", "demo", *source_flags).returncode == 0
    assert summary(replica(snapshot=tmp_path / "saved")) == "saved"
    assert store.keys("*") == []


def test_a_rate_limit_is_shared(replica):
    first, second = replica(rate_limit="3/hour"), replica(rate_limit="3/hour")
    answers = [gateway.post({"query": "{ __typename }"}) for gateway in (first, second) * 2]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
