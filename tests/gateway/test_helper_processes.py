"""The lifetime of the processes that a gateway starts, and of its connections."""

import asyncio
from contextlib import ExitStack

import httpx
import psutil
import pytest

from tests.support import costly
from tests.support.gateways import serving_process, wait_for_search, wait_until
from tests.support.sockets import RawClient, post, post_head
from wheelgraph import AsyncClient, Settings, create_app

MIB = 2**20


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def helpers(gateway, word=""):
    found = []
    for process in psutil.Process(gateway.process.pid).children():
        try:
            found += [process] * (word in " ".join(process.cmdline()[4:]))
        except psutil.NoSuchProcess:
            continue
    return found


def test_none_outlives_a_server_that_is_killed(pypi, source_flags):
    pypi.publish("essay", description=costly.slow_description(1_800_000))
    with (
        serving_process(*source_flags, "--upstream-timeout", 600) as gateway,
        RawClient(gateway) as renderer,
        RawClient(gateway) as searcher,
    ):
        gateway.package("essay", "summary")
        with pypi.holding():
            searcher.send(post('{ searchPackages(text: "a") { isComplete } }'))
            wait_for_search(lambda: "/simple/" in pypi.paths)
            # This comes last, since its process ends by itself after a while.
            renderer.send(post(costly.DESCRIPTIONS, n=["essay"]))
            wait_until(lambda: helpers(gateway, "bounded nice"))
            busy = helpers(gateway)
            assert len(busy) == 4  # With the cache on disk, and the two of search.
            gateway.process.kill()
            wait_until(lambda: not any(map(is_alive, busy)), seconds=10)


def test_a_long_text_gives_way_when_memory_runs_out_and_then_starts_again(pypi, source_flags):
    pypi.publish("long", description="**b**" + " " * 200_000)
    with (
        serving_process(*source_flags, "--max-request-memory", 8) as gateway,
        RawClient(gateway, 2) as asker,
        ExitStack() as uploads,
    ):
        asker.send(post(costly.DESCRIPTIONS, n=["long"]))
        [first] = wait_until(lambda: helpers(gateway, "bounded nice"))
        wait_until(lambda: first.memory_info().rss > 4 * MIB)
        first.suspend()
        # Together they hold more than the half that the process leaves. Each is too small ever
        # to hold the most, even while the gateway's last measurement of the process is low.
        for number in range(3, 7):
            uploads.enter_context(RawClient(gateway, number)).send(post_head(2 * MIB) + b" " * MIB)
        wait_until(lambda: not is_alive(first))
        uploads.close()
        [package] = asker.read().json()["data"]["packages"]
    assert "<strong>b</strong>" in package["descriptionHtml"]


@pytest.fixture
def settings(pypi, tmp_path):
    for name in "abc":
        pypi.publish(name, description=f"**{name}**")
    return Settings(pypi_url=pypi.url, piwheels_url="off", cache_dir=tmp_path)


def html_in(response):
    return response["data"]["packages"][0]["descriptionHtml"]


def test_an_app_is_used_in_one_event_loop_after_another(settings):
    app = create_app(settings)

    async def ask(name):
        """As Starlette's `TestClient` does outside `with`, with no lifespan."""
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            body = {"query": costly.DESCRIPTIONS, "variables": {"n": [name]}}
            return (await client.post("http://app/graphql", json=body)).json()

    for name in "abc":
        assert f"<strong>{name}</strong>" in html_in(asyncio.run(ask(name)))
    asyncio.run(app.aclose())


def test_a_client_is_used_in_one_event_loop_after_another(settings):
    client = AsyncClient(settings)
    for name in "abc":
        response = asyncio.run(client.query(costly.DESCRIPTIONS, {"n": [name]}))
        assert f"<strong>{name}</strong>" in html_in(response)
    asyncio.run(client.aclose())


def test_a_host_that_runs_the_lifespan_itself_starts_the_feed(pypi):
    app = create_app(Settings(pypi_url=pypi.url, piwheels_url="off", watch_releases=True))

    async def host():
        async with app.router.lifespan_context(app):
            return await asyncio.to_thread(wait_until, lambda: pypi.paths, 5)

    assert asyncio.run(host()) == ["/rss/updates.xml"]
