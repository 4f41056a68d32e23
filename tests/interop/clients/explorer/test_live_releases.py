"""New releases on the first screen."""

import re

import pytest

from tests.support.gateways import serving_process
from tests.support.streams import wait_for_a_reading, wait_for_subscribers

CARD = "New releases"


@pytest.fixture(autouse=True)
def _feed(pypi):
    pypi.announce("earlier 1.0")


def listed(page, last):
    page.wait_for(f'section[aria-label="{CARD}"] li', last)
    return re.findall(r"(\w+) \d\.0", page.look(CARD))


def test_a_release_arrives_live_with_a_token(page, pypi, source_flags):
    with serving_process(*source_flags, "--feed-interval=0.1", "--api-tokens=secret") as gateway:
        page.visit(gateway)
        page.fill("API token", "Bearer secret")
        page.key("Enter")
        wait_for_subscribers(gateway, 1)
        pypi.announce("news 2.0")
        assert listed(page, "news") == ["news", "earlier"]
        page.reload()
        text = page.read()
        assert ("does not ask the ranking" in text, "Try again" in text) == (True, False), text
        page.open("about:blank")


def test_hidden_tabs_let_go_and_catch_up(page, start, pypi):
    gateway = start(feed_interval=0.1)
    page.visit(gateway)
    for _ in range(7):
        page.new_tab()
        page.visit(gateway)
    wait_for_subscribers(gateway, 1)
    page.hide(True)
    wait_for_subscribers(gateway, 0)
    pypi.announce("missed 2.0")
    page.hide(False)
    assert listed(page, "missed") == ["missed", "earlier"]


def test_a_reload_and_a_restart_lose_and_repeat_nothing(page, pypi, source_flags):
    page.expects_failed_requests = True
    flags = [*source_flags, "--feed-interval=0.1"]
    with serving_process(*flags) as gateway:
        page.visit(gateway)
        pypi.announce("before 2.0")
        wait_for_a_reading(pypi)
        page.reload()
        pypi.announce("during 3.0")
        assert listed(page, "during") == ["during", "before", "earlier"]
        gateway.process.kill()
    page.wait_for("#status", "Could not ask the gateway: it cannot be reached.")
    pypi.announce("away 4.0")
    with serving_process(*flags, "--port", gateway.root.rpartition(":")[2]) as gateway:
        wait_for_subscribers(gateway, 1)
        pypi.announce("after 5.0")
        assert listed(page, "after") == ["after", "away", "during", "before", "earlier"]
        page.wait_until_gone("#status .failure")
        page.open("about:blank")
