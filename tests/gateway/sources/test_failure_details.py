"""What a front end needs for one notice about a source: its name, the cause, and when to retry."""

import pytest

from tests.gateway.sources.asking import SERIAL, is_served, publish_many
from tests.support.streams import EventStream


def ask(gateway, name):
    """The response to a GET, which must have a failure and so must not be cacheable."""
    response = gateway.http.get(
        gateway.url, params={"query": SERIAL, "variables": f'{{"n": "{name}"}}'}
    )
    assert (response.headers["cache-control"], response.headers.get("etag")) == ("no-store", None)
    return response.json()


def retry_after(gateway, name):
    response = ask(gateway, name)
    [error], [warning] = response["errors"], response["extensions"]["warnings"]
    assert ("retryAfter" in error["extensions"]) == ("retryAfter" in warning)
    return warning.get("retryAfter")


def test_an_error_and_its_warning_give_the_parts_of_their_message(gateway, pypi):
    pypi.fail(403)
    response = ask(gateway, "demo")
    parts = {
        "source": "PYPI",
        "sourceLabel": "PyPI",
        "package": "demo",
        "reason": "it refused access (403)",
    }
    message = "Could not ask PyPI about demo: it refused access (403)."
    [error] = response["errors"]
    assert error["message"] == message
    assert error["extensions"] == {"code": "UPSTREAM_UNAVAILABLE", **parts}
    assert response["extensions"]["warnings"] == [
        {"code": "SOURCE_UNAVAILABLE", "message": message, **parts}
    ]


def test_a_stale_answer_gives_its_time_and_what_is_left_of_the_pause(start, pypi, let_age):
    pypi.publish("demo")
    gateway = start(ttl=0, stale_while_revalidate=0)
    assert is_served(gateway, "demo")
    pypi.fail(429, headers={"retry-after": "600"})
    [warning] = ask(gateway, "demo")["extensions"]["warnings"]
    assert 570 < warning.pop("retryAfter") <= 600
    assert warning.pop("message").endswith(f"This is its answer of {warning.pop('fetchedAt')}.")
    assert warning == {
        "code": "STALE",
        "source": "PYPI",
        "sourceLabel": "PyPI",
        "package": "demo",
        "reason": "it answered 429",
    }
    let_age(500)
    [warning] = ask(gateway, "demo")["extensions"]["warnings"]
    assert 70 < warning["retryAfter"] <= 100


@pytest.mark.parametrize("status", [429, 503])
def test_the_source_is_asked_again_when_its_pause_is_over(gateway, pypi, let_age, status):
    pypi.publish("demo")
    pypi.fail(status, headers={"retry-after": "600"})
    assert 570 < retry_after(gateway, "demo") <= 600
    pypi.recover()
    let_age(500)
    seconds = retry_after(gateway, "demo")
    assert 70 < seconds <= 100
    let_age(seconds)
    assert is_served(gateway, "demo")


def test_an_open_circuit_says_when_it_lets_a_request_through(gateway, pypi, let_pass):
    first, *names = publish_many(pypi, 6)
    assert is_served(gateway, first)
    pypi.fail(500)
    assert [retry_after(gateway, name) for name in names] == [None, None, None, None, 1]
    for passed, left, is_sent in [(1, 2, True), (2, 4, True), (1, 3, False)]:
        pypi.forget_requests()
        let_pass(passed + 0.001)
        assert (retry_after(gateway, names[0]), bool(pypi.requests)) == (left, is_sent)
    pypi.recover()
    let_pass(3)
    assert is_served(gateway, names[0])


@pytest.mark.parametrize(("pause", "next_reading"), [(0, 100), (250, 300)])
def test_a_refused_subscriber_hears_of_the_next_reading(start, pypi, pause, next_reading):
    pypi.fail(503, headers={"retry-after": str(pause)})
    with EventStream(start(feed_interval=100)) as stream:
        assert next_reading - 30 < stream.last_problem()["retryAfter"] <= next_reading
