"""Once a stream's headers have come, each release is in `recentReleases` or in the stream."""

import asyncio
import threading

import pytest

from tests.gateway.live.test_recent_releases import RECENT, names
from tests.support.gateways import serving
from tests.support.streams import EventStream, wait_for_a_reading, wait_for_subscribers
from wheelgraph import Settings, create_app


@pytest.mark.parametrize("has_disk", [False, True])
def test_a_cached_list_gains_what_the_first_reading_found(start, pypi, tmp_path, has_disk):
    gateway = start(feed_interval=30, cache_dir=tmp_path if has_disk else None)
    assert names(gateway) == ["earlier"]
    pypi.announce("between 1")
    with EventStream(gateway):
        assert names(gateway) == ["between", "earlier"]
        pypi.forget_requests()
        assert (names(gateway, n=1), pypi.paths) == (["between"], [])


def test_an_outage_does_not_hide_what_was_read_before_it(start, pypi):
    gateway = start(feed_interval=30)
    names(gateway)
    pypi.announce("between 1")
    with EventStream(gateway):
        pypi.fail(403)
        listed = gateway.ask(RECENT)["data"]["recentReleases"]
    assert sorted(each["packageName"] for each in listed) == ["between", "earlier"]


def test_an_older_copy_does_not_hide_what_others_were_told(gateway, pypi):
    older = pypi.feed
    with EventStream(gateway) as other:
        pypi.announce("between 1")
        assert other.titles(1) == ["between 1"]
        pypi.put_feed(*older)
        wait_for_a_reading(pypi)
        with EventStream(gateway):
            assert sorted(names(gateway)) == ["between", "earlier"]


def test_a_reading_just_after_the_headers_reaches_the_stream(pypi):
    pypi.announce("earlier 1")
    settings = Settings(
        pypi_url=pypi.url, piwheels_url="off", feed_interval=0.02, watch_releases=True
    )
    app, may_go_on = create_app(settings), threading.Event()

    async def with_slow_middleware(scope, receive, send):
        async def send_and_wait(message):
            await send(message)
            if b"text/event-stream" in dict(message.get("headers", ())).get(b"content-type", b""):
                await asyncio.to_thread(may_go_on.wait, 30)

        await app(scope, receive, send_and_wait)

    with serving(with_slow_middleware) as gateway, EventStream(gateway) as stream:
        assert names(gateway) == ["earlier"]
        pypi.announce("between 1")
        wait_for_a_reading(pypi)
        may_go_on.set()
        wait_for_subscribers(gateway, 1)
        pypi.announce("later 1")
        assert stream.titles(1) == ["between 1"]
