"""Headers, redirects, retries and rate limits."""

import re
import time
from email.utils import formatdate

import pytest
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from tests.gateway.sources.asking import failure, is_served, publish_many
from tests.support.indexes import release, wheel
from tests.support.standin import Resource, StandIn
from wheelgraph.settings import default_pypi_url

JSON_ROUTE = "/pypi/demo/json"


def moved(location, status=302):
    return Resource(status=status, headers={"location": location})


@pytest.fixture(autouse=True)
def _demo(pypi):
    pypi.publish("demo")


def test_requests_name_the_product_and_ask_for_gzip(gateway, pypi, piwheels):
    gateway.package("demo", "sourceReports { state }")
    assert len(pypi.requests) == len(piwheels.requests) == 1
    for request in pypi.requests + piwheels.requests:
        assert re.match(r"wheelgraph/\d+\.\d+", request.headers["user-agent"])
        assert request.headers["accept-encoding"] == "gzip"


def test_two_libraries_agree_on_the_default_index():
    assert f"{default_pypi_url()}/simple/" == PYPI_SIMPLE_ENDPOINT


@pytest.mark.parametrize("port", [80, 9999, 60999, 65535, 65536, 70000])
def test_a_link_is_kept_if_its_port_is_possible(gateway, pypi, port):
    url = f"http://127.0.0.1:{port}/demo-1-py3-none-any.whl"
    pypi.publish("demo", {"1": release(wheel(url=url))})
    [file] = gateway.package("demo", "latestRelease { files { url } }")["latestRelease"]["files"]
    assert file["url"] == (url if port < 65536 else None)


def test_cookies_are_not_kept(start, pypi):
    pypi.publish("other")
    pypi.routes[JSON_ROUTE].headers["set-cookie"] = "session=1; Path=/"
    gateway = start(pypi_concurrency=1)
    assert is_served(gateway, "demo")
    assert is_served(gateway, "other")
    assert "cookie" not in pypi.requests[1].headers


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_to_a_path_is_followed(gateway, pypi, status):
    pypi.routes["/elsewhere"] = pypi.routes[JSON_ROUTE]
    pypi.routes[JSON_ROUTE] = moved("/elsewhere", status)
    assert is_served(gateway, "demo")
    assert pypi.paths == [JSON_ROUTE, "/elsewhere"]


def test_relative_links_are_read_from_where_a_redirect_led(gateway, pypi):
    with StandIn() as other:
        other.routes["/a/b/"] = Resource(b'<a href="../demo-1.0.zip">x</a>', "text/html")
        pypi.routes = {"/simple/demo/": moved(f"{other.url}/a/b/")}
        package = gateway.package("demo", "latestRelease { files(source: PYPI) { url } }")
    assert package["latestRelease"]["files"] == [{"url": f"{other.url}/a/demo-1.0.zip"}]


def test_a_redirect_loop_ends_after_a_few_requests(gateway, pypi):
    assert is_served(gateway, "demo")
    pypi.forget_requests()
    pypi.fail("loop")
    assert "redirected too many times" in failure(gateway, "other")
    assert len(pypi.requests) == 5


@pytest.mark.parametrize("location", ["", "ftp://127.0.0.1/x", "javascript:x", "http://[", "//:0"])
def test_a_redirect_that_leads_nowhere_is_an_outage(gateway, pypi, location):
    pypi.fail(moved(location))
    assert re.search("address that cannot|connection to it broke", failure(gateway, "demo"))


@pytest.mark.parametrize("fault", [408, 500, 502, 503, 504, "drop", "cut"])
@pytest.mark.usefixtures("quick_retries")
def test_two_passing_failures_go_unnoticed(gateway, pypi, fault):
    pypi.fail(fault, times=2)
    assert is_served(gateway, "demo")
    assert pypi.paths == [JSON_ROUTE] * 3


@pytest.mark.parametrize(("fault", "tries"), [(503, 3), ("drop", 3), (400, 1), (401, 1), (403, 1)])
@pytest.mark.usefixtures("quick_retries")
def test_only_what_may_pass_is_tried_again(gateway, pypi, fault, tries):
    assert is_served(gateway, "demo")
    pypi.publish("other")
    pypi.forget_requests()
    pypi.fail(fault)
    failure(gateway, "other")
    assert len(pypi.requests) == tries
    pypi.recover()
    assert is_served(gateway, "other")


def test_retries_share_one_time_out(start, pypi):
    pypi.latency = 0.6
    pypi.fail(503, times=1)
    assert "within 1 s" in failure(start(upstream_timeout=1), "demo")


@pytest.mark.usefixtures("quick_retries")
def test_an_index_that_is_not_listening_is_not_named_by_address(gateway, pypi):
    pypi.close()
    assert failure(gateway, "demo") == "Could not ask PyPI about demo: it could not be reached."


@pytest.mark.parametrize(
    "headers",
    [
        {"retry-after": "1"},
        # The source's clock is years behind.
        {"date": "Sun, 06 Nov 1994 08:49:37 GMT", "retry-after": "Sun Nov  6 08:49:38 1994"},
        {"retry-after": "soon"},
        {"date": "Thu, 01 Jan 1970 00:16:40 GMT", "x-ratelimit-reset": "1001"},
        # Neither is a Unix time in seconds.
        {"x-ratelimit-reset": "120"},
        {"x-ratelimit-reset": "1800000000000"},
    ],
)
def test_a_short_pause_is_waited_out(gateway, pypi, headers):
    pypi.fail(429, times=1, headers=headers)
    assert is_served(gateway, "demo")
    refused, served = pypi.requests
    assert served.at - refused.at >= 1


@pytest.mark.parametrize("later", ["120", "9" * 5000, "date"], ids=["seconds", "huge", "date"])
def test_a_long_pause_holds_for_every_package(gateway, pypi, piwheels, later):
    piwheels.publish("built")
    later = formatdate(time.time() + 120, usegmt=True) if later == "date" else later
    pypi.fail(429, times=1, headers={"retry-after": later})
    assert "429" in failure(gateway, "demo")
    assert "asked for fewer requests" in failure(gateway, "other")
    assert len(pypi.requests) == 1
    assert gateway.ask('{ package(name: "built") { name } }')["data"]["package"]


def test_the_reset_of_a_rate_limit_counts_only_in_a_429(gateway, pypi):
    headers = {"x-ratelimit-reset": str(int(time.time()) + 120)}
    pypi.fail(503, times=1, headers=headers)
    assert is_served(gateway, "demo")
    pypi.forget_requests()
    pypi.fail(429, times=1, headers=headers)
    assert "429" in failure(gateway, "other")
    assert "asked for fewer requests" in failure(gateway, "third")
    assert len(pypi.requests) == 1


def test_a_pause_asked_with_503_holds_for_that_document_alone(gateway, pypi):
    pypi.publish("other")
    pypi.fail(503, JSON_ROUTE, times=1, headers={"retry-after": "120"})
    failure(gateway, "demo")
    assert "asked for fewer requests" in failure(gateway, "demo")
    assert is_served(gateway, "other")
    assert pypi.paths == [JSON_ROUTE, "/pypi/other/json"]


def test_fetches_that_were_queued_heed_a_pause_too(start, pypi):
    names = publish_many(pypi, 20)
    pypi.fail(429, times=1, headers={"retry-after": "120"})
    start(pypi_concurrency=1).ask("query($n: [String!]!) { packages(names: $n) { name } }", n=names)
    assert len(pypi.requests) == 1
