"""`DELETE /cache/NAME`, and news of changes. The interop tests run these on Valkey too."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.gateways import codes, run_command, serving_process, wait_until
from tests.support.indexes import metadata_text, release, wheel

ADMIN = {"authorization": "Bearer let-me"}
SUMMARY = '{ package(name: "demo") { summary } }'
PROMISED_SECONDS = 2


def purge(gateway, name="demo", headers=ADMIN):
    return gateway.http.delete(f"{gateway.root}/cache/{name}", headers=headers)


def summary_of(gateway, name="demo"):
    return (gateway.package(name, "summary") or {}).get("summary")


@pytest.fixture
def pair(replica):
    return [replica(admin_token="let-me") for _ in range(2)]


def test_a_purge_reaches_every_replica_and_spares_other_packages(pair, replica, pypi):
    for name in ("demo", "demo-two"):
        pypi.publish(name, summary="old")
        assert [summary_of(gateway, name) for gateway in pair * 2] == ["old"] * 4
        pypi.publish(name, summary="new")
    assert purge(pair[0], "DEMO").status_code == 204
    time.sleep(PROMISED_SECONDS)
    assert [summary_of(gateway) for gateway in (*pair[::-1], replica())] == ["new"] * 3
    assert [summary_of(gateway, "demo-two") for gateway in pair] == ["old"] * 2
    assert pypi.paths.count("/pypi/demo/json") == 2


def test_a_purge_forgets_404s_and_every_kind_of_document(pair, pypi, piwheels):
    gateway, fields = pair[0], 'status piwheelsUrl release(version: "1") { dependencyNames }'
    assert gateway.package("demo", fields) is None
    for needed in ("left", "right"):
        old = release(wheel(metadata=metadata_text("demo", "1", needed)), requires_dist=[needed])
        pypi.publish("demo", {"1": old, "2": release()})
        piwheels.publish("demo")
        purge(gateway)
        found = gateway.package("demo", fields)
        assert (found["release"]["dependencyNames"], bool(found["piwheelsUrl"])) == ([needed], True)


def test_what_was_purged_is_not_served_in_an_outage(pair, pypi):
    pypi.publish("demo")
    summary_of(pair[0])
    pypi.fail(403)
    purge(pair[0])
    assert codes(pair[0].ask(SUMMARY)) == ["UPSTREAM_UNAVAILABLE"]


@pytest.mark.parametrize("is_slow", [True, False], ids=["slow", "ending at once"])
@pytest.mark.parametrize("fetcher", [0, 1], ids=["here", "on another replica"])
def test_a_fetch_under_way_does_not_bring_the_old_copy_back(pair, replica, pypi, fetcher, is_slow):
    pypi.publish("demo", summary="old")
    pypi.fail(pypi.routes["/pypi/demo/json"], times=1)
    with ThreadPoolExecutor() as threads:
        with pypi.holding():
            early = threads.submit(summary_of, pair[fetcher])
            wait_until(lambda: pypi.paths)
            pypi.publish("demo", summary="new")
            assert purge(pair[0]).status_code == 204
            if is_slow:
                # A later query must not wait for the old fetch, nor for its lock.
                later = threads.submit(summary_of, pair[0])
                wait_until(lambda: len(pypi.paths) == 2, 5)
        assert early.result() == "old"
        assert not is_slow or later.result() == "new"
    assert summary_of(replica()) == "new"
    wait_until(lambda: [summary_of(gateway) for gateway in pair] == ["new"] * 2)


def test_a_replica_drops_its_copy_once_another_has_shown_a_newer_one(pair, store, pypi):
    pypi.publish("demo", summary="old")
    assert summary_of(pair[0]) == "old"
    store.delete(*wait_until(store.documents))  # As an eviction would.
    pypi.publish("demo", summary="new")
    assert summary_of(pair[1]) == "new"
    time.sleep(PROMISED_SECONDS)
    assert summary_of(pair[0]) == "new"
    assert len(pypi.paths) == 2


def test_an_expired_copy_is_not_served_after_another_replica_has_refreshed_it(replica, pypi):
    first, second = replica(ttl=0.3), replica(ttl=0.3)
    pypi.publish("demo", summary="old")
    assert [summary_of(first), summary_of(second)] == ["old"] * 2
    pypi.publish("demo", summary="new")
    wait_until(lambda: summary_of(first) == "new")
    time.sleep(PROMISED_SECONDS)
    assert summary_of(second) == "new"


def test_a_purge_reaches_every_worker_and_the_commands(store, pypi, source_flags):
    check_every_worker(pypi, *source_flags, *store.flags)
    pypi.forget_requests()
    answer = json.loads(run_command("query", SUMMARY, *source_flags, *store.flags).stdout)
    assert (answer["data"]["package"]["summary"], pypi.paths) == ("new", [])


def check_every_worker(pypi, *flags):
    def ask_all(gateway):
        # Each on a connection of its own, so that they spread over the workers.
        once = {"headers": {"connection": "close"}}
        answers = (gateway.post({"query": SUMMARY}, **once).json() for _ in range(30))
        return {answer["data"]["package"]["summary"] for answer in answers}

    pypi.publish("demo", summary="old")
    with serving_process(*flags, "--workers", 3, "--admin-token", "let-me") as gateway:
        assert ask_all(gateway) == {"old"}
        pypi.publish("demo", summary="new")
        assert purge(gateway).status_code == 204
        time.sleep(PROMISED_SECONDS)
        assert ask_all(gateway) == {"new"}
