import re
from pathlib import Path

import wheelgraph
import wheelgraph_schema
from tests.support.gateways import wait_until
from tests.support.metrics import Scrape
from wheelgraph.telemetry.metrics import ERROR_CODES

SUMMARY = '{ package(name: "demo") { summary } }'


def scrape_after(gateway, requests):
    """A request is counted just after its last byte is sent."""
    wait_until(lambda: Scrape(gateway)("requests_total") >= requests)
    return Scrape(gateway)


def test_requests_and_caches_are_counted(gateway, pypi):
    pypi.publish("demo")
    pypi.latency = 0.03
    for _ in range(3):
        gateway.data(SUMMARY)
    gateway.package("demo", "name summary")
    gateway.http.post(gateway.url, content="{", headers={"content-type": "application/json"})

    value = scrape_after(gateway, 5)
    assert (value("requests_total", status="200"), value("requests_total", status="400")) == (4, 1)
    assert value("errors_total") == value("errors_total", code="BAD_REQUEST") == 1
    assert value("cache_reads_total", cache="responses", outcome="hit") == 2
    assert value("cache_reads_total", cache="documents", outcome="miss") == 1
    assert value("cache_reads_total", cache="documents", outcome="hit") == 1
    assert value("cache_size_bytes", cache="documents") > 0
    assert value("cache_size_bytes", cache="responses") > 0
    assert value("upstream_requests_total", source="PYPI", outcome="ok") == 1
    assert value("upstream_requests_total") == 1
    for histogram, count in (("request_duration_seconds", 5), ("upstream_duration_seconds", 1)):
        assert value(f"{histogram}_count") == value(f"{histogram}_bucket", le="60.0") == count
        assert value(f"{histogram}_bucket", le="0.025") < count
        assert value(f"{histogram}_sum") >= 0.03


def test_an_outage_is_counted(start, pypi):
    pypi.publish("demo")
    gateway = start(ttl=0, stale_while_revalidate=0)
    gateway.data(SUMMARY)
    gateway.data(SUMMARY)
    pypi.fail(403)
    gateway.ask(SUMMARY)

    value = Scrape(gateway)
    for outcome in ("ok", "not_modified", "error"):
        assert value("upstream_requests_total", source="PYPI", outcome=outcome) == 1
    assert value("fetch_failures_total", source="PYPI") == 1
    assert value("cache_reads_total", cache="documents", outcome="stale") == 1


def test_clients_add_no_series(gateway):
    def series():
        return [(sample.name, sample.labels) for sample in Scrape(gateway).samples]

    before = series()
    gateway.ask('query Mine { package(name: "mine") { summary } }')
    gateway.ask("{ mine }")
    gateway.http.request("PATCH", gateway.url)
    gateway.http.get(f"{gateway.root}/mine")
    assert series() == before


def test_two_apps_count_apart(start):
    busy, idle = start(), start()
    busy.data("{ __typename }")
    assert scrape_after(busy, 1)("requests_total") == 1
    assert Scrape(idle)("requests_total") == 0


def test_every_error_code_has_a_series():
    folders = [Path(package.__file__).parent for package in (wheelgraph, wheelgraph_schema)]
    source = "".join(file.read_text("utf-8") for each in folders for file in each.rglob("*.py"))
    used = set(
        re.findall(r'(?:    code = |saying\(\s*|from_graphql\(\s*)"([A-Z_]+)"(?! if)', source)
    )
    assert "LIMIT_EXCEEDED" in used
    assert used <= set(ERROR_CODES)


def test_health_does_not_depend_on_the_sources(gateway, pypi, piwheels):
    pypi.fail(403)
    piwheels.fail(403)
    assert "errors" in gateway.ask(SUMMARY)
    assert gateway.http.get(f"{gateway.root}/healthz").json() == {"status": "ok"}
