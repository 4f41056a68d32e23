from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.gateways import call_command, codes, wait_until, warnings
from tests.support.indexes import FEED, feed_item
from tests.support.metrics import Scrape
from tests.support.standin import Resource

SAMPLE = Path(__file__).parents[3] / "examples/snapshot"
RECENT = "query($n: Int) { recentReleases(first: $n) { packageName version summary publishedAt } }"


def at(minute):
    return datetime(2026, 3, 1, 12, minute, tzinfo=UTC)


def names(gateway, **variables):
    return [each["packageName"] for each in gateway.data(RECENT, **variables)["recentReleases"]]


def test_the_feed_is_listed_newest_first_from_one_request(start, pypi, piwheels):
    pypi.put_feed(
        feed_item("middle 2", at(2), ""),
        feed_item("Ruamel.YAML 1!2.0rc1", at(3), "Reads <b> & é"),
        feed_item("oldest 1", at(1)),
    )
    gateway = start(feed_interval=30)
    assert gateway.data(RECENT, n=2)["recentReleases"] == [
        {
            "packageName": "ruamel-yaml",
            "version": "1!2.0rc1",
            "summary": "Reads <b> & é",
            "publishedAt": "2026-03-01T12:03:00+00:00",
        },
        {
            "packageName": "middle",
            "version": "2",
            "summary": None,
            "publishedAt": "2026-03-01T12:02:00+00:00",
        },
    ]
    assert names(gateway) == names(gateway, n=500) == ["ruamel-yaml", "middle", "oldest"]
    assert names(gateway, n=0) == []
    assert codes(gateway.ask(RECENT, n=-1)) == ["BAD_USER_INPUT"]
    assert (pypi.paths, piwheels.paths) == ([FEED], [])


def test_it_is_fresh_for_one_interval_and_then_revalidated(gateway, pypi, let_age):
    wait_until(lambda: names(gateway) == ["earlier"] and 304 in pypi.statuses)
    pypi.announce("later 1.0")
    let_age(0.03)
    assert names(gateway) == ["later", "earlier"], "an expired copy is not served meanwhile"


def test_an_outage_gives_the_last_copy_with_a_warning(gateway, pypi):
    names(gateway)
    pypi.fail(403)
    wait_until(lambda: warnings(gateway.ask(RECENT)) == [("STALE", "PYPI")])
    assert len(gateway.ask(RECENT)["data"]["recentReleases"]) == 1
    assert Scrape(gateway)("fetch_failures_total", source="PYPI") > 0


def test_an_odd_item_costs_only_itself(gateway, pypi):
    undated = "<item><title>undated 1</title><pubDate>soon</pubDate></item>"
    odd = [feed_item("../x 1"), feed_item("bare"), "<item/>", undated]
    pypi.put_feed(*odd, feed_item("good 1"), feed_item("Good 1"))
    assert names(gateway) == ["good"]


@pytest.mark.parametrize(
    "odd", [b"\x08", b"\x00", b"\x1b", b"&#8;", b"&#x1B;", b"&#xD800;", "\uffff".encode(), b"\xff"]
)
def test_a_character_that_xml_forbids_costs_no_release(gateway, pypi, odd):
    pypi.put_feed(feed_item("odd 1", at(2), "aODDb"), feed_item("good 1", at(1), "é & REFERENCE"))
    body = pypi.routes[FEED].body.replace(b"ODD", odd).replace(b"REFERENCE", b"&#60;")
    pypi.routes[FEED] = Resource(body, "text/xml")
    summaries = [each["summary"] for each in gateway.data(RECENT)["recentReleases"]]
    assert summaries == ["a\ufffdb" if odd == b"\xff" else "a b", "é & <"]


def test_an_empty_feed_lists_none(gateway, pypi):
    pypi.put_feed()
    assert names(gateway) == []


ENTITY = '<!DOCTYPE rss [<!ENTITY a "x">]><rss><channel><title>&a;</title></channel></rss>'


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (404, "no feed of new releases"),
        (500, "answered 500"),
        ("garbage", "not the expected document"),
        (Resource(b"<rss><channel>"), "not the expected document"),
        (Resource(b"<rss><channel><item/></channel></rss>"), "not the expected document"),
        (Resource(b'<?xml version="1.0" encoding="nope"?><rss/>'), "not the expected document"),
        (Resource(ENTITY.encode()), "not the expected document"),
        ("endless", "larger than"),
    ],
)
def test_without_a_usable_feed_it_is_null_with_the_cause(gateway, pypi, answer, reason, caplog):
    pypi.fail(answer, FEED)
    response = gateway.ask(RECENT)
    assert response["data"] == {"recentReleases": None}
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"]
    assert reason in response["errors"][0]["message"]
    assert not any(record.exc_info for record in caplog.records)


def test_the_sample_snapshot_has_every_release_that_it_announces(start):
    query = "{ recentReleases { version publishedAt release { version publishedAt } } }"
    announced = start(snapshot=SAMPLE).data(query)["recentReleases"]
    assert len(announced) == 10
    assert all(each.pop("release") == each for each in announced)


def test_a_snapshot_holds_the_feed_if_it_was_asked_to(start, pypi, source_flags, tmp_path):
    pypi.publish("earlier")
    assert call_command("record", tmp_path, "earlier", *source_flags).returncode == 0
    [error] = start(snapshot=tmp_path).ask(RECENT)["errors"]
    assert "the snapshot holds no updates document" in error["message"]
    assert call_command("record", tmp_path, "--feed", *source_flags).returncode == 0
    assert names(start(snapshot=tmp_path)) == ["earlier"]
