"""An announcement makes the cached package stale."""

from datetime import UTC, datetime, timedelta

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.support.gateways import codes, serving, wait_until, warnings
from tests.support.indexes import FEED, feed_item, release, sdist, wheel
from tests.support.streams import EventStream, wait_for_a_reading, wait_for_subscribers
from wheelgraph import Settings, create_app
from wheelgraph.feed import reader

RELEASE = "{ recentReleases(first: 1) { release { version } } }"


def latest(gateway, name="news"):
    return gateway.package(name, "latestRelease { version }")["latestRelease"]["version"]


def test_an_event_reads_the_package_anew_and_so_do_queries(gateway, pypi, subscribe):
    pypi.publish("news")
    assert latest(gateway) == "1.0"
    query = "subscription { releasePublished { release { summary } } }"
    with subscribe(gateway, query) as first, subscribe(gateway, query) as second:
        wait_for_subscribers(gateway, 2)
        pypi.publish("news", ["1.0", "2.0"])
        pypi.announce("news 2.0")
        for stream in (first, second):
            event = stream.next()["data"]["releasePublished"]
            assert event["release"] == {"summary": "news 2.0 in a line"}
    assert latest(gateway) == "2.0"
    assert pypi.paths.count("/pypi/news/json") == 2


@pytest.mark.parametrize("has_disk", [False, True])
def test_watching_refreshes_the_announced_packages_alone(start, pypi, tmp_path, has_disk):
    gateway = start(watch_releases=True, cache_dir=tmp_path if has_disk else None)
    wait_for_a_reading(pypi)
    for name in ("news", "quiet"):
        pypi.publish(name)
        assert latest(gateway, name) == "1.0"
        pypi.publish(name, ["1.0", "2.0"])
    assert gateway.package("fresh", "name") is None
    pypi.publish("fresh")
    pypi.announce("News 2.0", "fresh 1.0")
    wait_for_a_reading(pypi)
    assert [latest(gateway, name) for name in ("news", "quiet", "fresh")] == ["2.0", "1.0", "1.0"]


def test_a_mounted_app_watches_from_its_first_query(pypi, piwheels):
    pypi.announce("earlier 1.0")
    settings = Settings(pypi_url=pypi.url, piwheels_url=piwheels.url, watch_releases=True)
    with serving(Starlette(routes=[Mount("", create_app(settings))])) as host:
        host.data("{ __typename }")
        wait_until(lambda: pypi.paths == [FEED])


def test_the_first_reading_expires_what_is_older_than_its_release(gateway, pypi):
    for name in ("news", "quiet"):
        pypi.publish(name)
        assert latest(gateway, name) == "1.0"
        pypi.publish(name, ["1.0", "2.0"])
    pypi.put_feed(feed_item("news 2.0"), feed_item("quiet 1.0", datetime(2026, 1, 1, tzinfo=UTC)))
    with EventStream(gateway):
        assert (latest(gateway), latest(gateway, "quiet")) == ("2.0", "1.0")


def test_files_that_follow_the_announcement_are_found(start, pypi, monkeypatch):
    def count_files():
        found = gateway.package("news", "latestRelease { files { kind } }")
        return len(found["latestRelease"]["files"])

    monkeypatch.setattr(reader, "SECONDS_TO_SETTLE", 1)
    gateway = start(watch_releases=True)
    wait_for_a_reading(pypi)
    pypi.publish("news", {"1.0": release(sdist())})
    pypi.announce("news 1.0")
    wait_for_a_reading(pypi)
    assert count_files() == 1
    pypi.publish("news", {"1.0": release(sdist(), wheel())})
    wait_until(lambda: count_files() == 2)


@pytest.mark.parametrize("ahead", [0, 3600])
def test_recent_releases_read_an_older_copy_anew_once(start, pypi, ahead):
    gateway = start(feed_interval=30, response_cache_size=0)
    pypi.publish("news")
    assert latest(gateway) == "1.0"
    pypi.publish("news", ["1.0", "2.0"])
    pypi.put_feed(feed_item("news 2.0", datetime.now(UTC) + timedelta(seconds=ahead)))
    for _ in range(3):
        assert gateway.data(RELEASE)["recentReleases"] == [{"release": {"version": "2.0"}}]
    assert pypi.paths.count("/pypi/news/json") == 2


@pytest.mark.parametrize("title", ["news 2.0", "deleted 1.0"])
def test_a_removed_release_is_null(gateway, pypi, title):
    pypi.publish("news")
    pypi.announce(title)
    assert gateway.data(RELEASE)["recentReleases"] == [{"release": None}]


def test_an_older_copy_in_an_outage_does_not_say_that_it_was_removed(gateway, pypi):
    pypi.publish("news")
    latest(gateway)
    pypi.announce("news 2.0")
    pypi.fail(403, "/pypi/")
    response = gateway.ask(RELEASE)
    assert response["data"]["recentReleases"] == [{"release": None}]
    assert (codes(response), warnings(response)) == (["UPSTREAM_UNAVAILABLE"], [("STALE", "PYPI")])
