"""Lifetimes and purges while the clock is set back. The interop tests run some on Valkey too."""

import json
from contextlib import ExitStack
from datetime import datetime

import pytest

from tests.gateway.cache.test_sharing import SUMMARY, summary, wait_for_writes
from tests.gateway.search.test_searching import DAY, completed, found
from tests.support.gateways import codes, run_command, serving_process, wait_for_search, wait_until
from tests.support.outside import Pypistats
from tests.support.patched import Clock

HOUR, TTL = 3600, 600
FETCHED_AT = "sourceReports { fetchedAt }"


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)


@pytest.fixture
def flags(source_flags, store, pypi):
    pypi.publish("demo", summary="old")
    return [*source_flags, *store.flags, "--ttl", TTL]


@pytest.fixture
def serve(flags, clock):
    own = ["--stale-while-revalidate=0", "--admin-token=secret"]
    with ExitStack() as servers:
        yield lambda *more: servers.enter_context(
            serving_process(*flags, *own, *more, env=clock.env)
        )


@pytest.mark.parametrize("responses", [0, 1], ids=["documents", "responses"])
def test_a_ttl_ends_on_time(serve, clock, pypi, responses):
    gateway = serve("--response-cache-size", responses)
    assert summary(gateway) == "old"
    clock.move(-HOUR)
    for before, after in [("old", "new"), ("new", "newer")]:
        pypi.publish("demo", summary=after)
        clock.let_pass(TTL / 2)
        assert summary(gateway) == before
        lifetime = gateway.http.get(gateway.url, params={"query": SUMMARY}).headers["cache-control"]
        assert 0 < int(lifetime.partition("max-age=")[2].partition(",")[0]) <= TTL / 2
        clock.let_pass(TTL / 2)
        assert summary(gateway) == after


def test_sleep_counts_though_only_the_time_of_day_shows_it(serve, clock, pypi):
    gateway = serve()
    clock.move(-HOUR)
    assert summary(gateway) == "old"
    pypi.publish("demo", summary="new")
    clock.move(TTL)
    assert summary(gateway) == "new"


def test_a_copy_keeps_its_age_for_a_later_process(flags, clock, store, pypi):
    def ask():
        run = run_command("query", SUMMARY, *flags, env=clock.env)
        return json.loads(run.stdout)["data"]["package"]["summary"]

    assert ask() == "old"
    pypi.publish("demo", summary="new")
    clock.move(-HOUR)
    assert ask() == "old"
    clock.let_pass(HOUR)  # By its date, the copy is new again.
    assert ask() == "new"


def test_an_old_and_a_new_server_share_copies_and_show_the_time_of_day(serve, clock, store, pypi):
    def fetched_at(gateway, name):
        report = gateway.package(name, f"summary {FETCHED_AT}")["sourceReports"][0]
        return datetime.fromisoformat(report["fetchedAt"]).timestamp()

    pypi.publish("other")
    earlier = fetched_at(first := serve(), "demo")
    clock.move(-HOUR)
    later = fetched_at(first, "other")
    wait_for_writes(store, 4)
    assert fetched_at(serve(), "other") == pytest.approx(later, abs=1)
    assert (later < earlier, len(pypi.paths)) == (True, 2)


def test_a_purge_reaches_a_server_that_has_read_a_later_log(serve, clock, store, pypi):
    def purge_and_wait(text):
        pypi.publish("demo", summary=text)
        first.http.delete(f"{first.root}/cache/demo", headers={"authorization": "Bearer secret"})
        wait_until(lambda: summary(second) == text)

    first, second = serve(), serve()
    assert summary(second) == "old"
    purge_and_wait("new")
    wait_for_writes(store)
    clock.move(-HOUR)
    store.file.unlink()
    purge_and_wait("newer")


def test_a_rate_limits_window_ends_on_time(serve, clock):
    gateway = serve("--rate-limit", "1/minute")

    def ask():
        return gateway.post({"query": "{ __typename }"})

    assert ask().status_code == 200
    clock.move(-HOUR)
    assert int(ask().headers["retry-after"]) <= 60
    statuses = []
    for _ in range(4):  # The window in the shared tier may start again once.
        clock.let_pass(60)
        statuses.append(ask().status_code)
    assert 200 in statuses


def test_a_sources_rate_is_not_used_up_for_the_hour(serve, clock, pypi):
    with Pypistats() as pypistats:
        gateway = serve("--pypistats-url", pypistats.url)
        for number in range(6):
            pypi.publish(name := f"kit-{number}")
            pypistats.publish(name)
            assert gateway.package(name, "downloads { lastDay }")["downloads"]
            if number == 4:
                clock.move(-HOUR)


def test_a_pause_that_a_source_asked_for_counts_sleep(serve, clock, pypi):
    gateway = serve()
    pypi.fail(429, times=1, headers={"retry-after": "1800"})
    assert codes(gateway.ask(SUMMARY)) == ["UPSTREAM_UNAVAILABLE"]
    clock.let_pass(1800)
    assert summary(gateway) == "old"


def test_the_search_index_is_refreshed_after_a_day(serve, clock, pypi):
    pypi.put_names(["demo"])
    gateway = completed(serve("--response-cache-size=0"))
    pypi.put_names(["demo", "newcomer"])
    clock.move(-HOUR)
    clock.let_pass(DAY)
    wait_for_search(lambda: found(gateway, "newcomer"))
