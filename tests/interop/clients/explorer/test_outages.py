"""Waiting, failure and the one retry."""

import re

import pytest

from tests.interop.clients.explorer.page import DOUBTS

DENIALS = re.compile(
    r"No (package|source|release|known|final|such)|None is|has no|needs no|not in the|Unchanged"
    r"|Nothing|There are no|Not stated|Yes, it|names no|Clean"
)
SCREENS = [
    "?package=lib0",
    *(f"?package=lib1&tab={tab}" for tab in ("releases", "files", "dependencies", "advisories")),
    "?package=lib2&tab=compare",
    "?package=lib3&version=2.0",
    "?view=install&requirements=lib4",
]


@pytest.fixture(autouse=True)
def _packages(publish_vulnerable, piwheels):
    for name in ("lib", *(f"lib{number}" for number in range(5))):
        publish_vulnerable(name, description="Hello.")
        piwheels.publish(name, ["1.0"])


def retry(page):
    page.press("Try again")
    page.wait_until_gone("#status .failure")
    return page.read()


def test_no_screen_says_none_and_one_press_mends_it(page, start, sources, pypi):
    """piwheels stays up, so each package is found, but little is known of it."""
    failing = [pypi, *sources.values()]
    for address in SCREENS:
        gateway = start()
        for source in failing:
            source.fail("garbage")
        page.visit(gateway, address)
        during = page.look()
        assert not DENIALS.search(during), during
        assert (during.count("Could not ask PyPI"), during.count("Try again")) == (1, 1), during
        assert "releases" not in address or "At least 1 release" in during
        for source in failing:
            source.recover()
        after = retry(page)
        assert not DOUBTS.search(after), after
        assert "releases" not in address or "2 releases" in after


def test_a_check_in_an_outage_is_incomplete_and_can_be_tried_again(page, gateway, pypi):
    page.visit(gateway, "?view=check")
    pypi.fail("garbage")
    page.fill("Paste a", "\n".join(f"lib{number}==2.0" for number in range(5)))
    page.press("Check")
    assert "Incomplete. 5 requirements" in page.look("Verdict")
    assert not DENIALS.search(page.read())
    assert page.shows("#status")
    pypi.recover()
    assert "Clean." in retry(page)


def test_a_stale_copy_is_dated_and_denies_no_newer_release(page, start, pypi):
    gateway = start(ttl=0, stale_while_revalidate=0)
    gateway.package("lib", "name")
    pypi.publish("lib", ["1.0", "2.0", "3.0"])
    pypi.fail("garbage")
    page.visit(gateway, "?package=lib&version=3.0&tab=files")
    during = page.look()
    assert re.search(r"may be out of date, as it is from [\w ,]*\d\d:\d\d\.", during), during
    assert "has no release" not in during
    pypi.recover()
    assert "lib-3.0-py3-none-any.whl" in retry(page)


def test_a_slow_source_delays_only_its_own_panel_and_a_retry_shows_its_work(page, start, sources):
    gateway, pypistats = start(upstream_timeout=50), sources["pypistats"]
    pypistats.fail("garbage")
    with pypistats.holding():
        page.open(f"{gateway.root}/explore/?package=lib")
        page.wait_for(".prose", "Hello.")
        page.wait_for("#status .progress", "Waiting for Downloads…")
    page.wait_for("#status", "Could not ask pypistats")
    with pypistats.holding():
        page.press("Try again")
        page.wait_for("#status button", "Trying…")
        assert page.violations() == []
    page.wait_for("#status", "It still failed at")


def test_a_source_that_is_off_is_no_failure(page, start):
    page.visit(start(pypistats_url="off"), "?package=lib")
    assert "This gateway does not ask pypistats" in page.look("Downloads")
    assert "Try again" not in page.read()
