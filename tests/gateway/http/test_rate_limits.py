"""`--rate-limit` and `--trusted-proxies`."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import costly
from tests.support.disk_cache import DiskCache
from tests.support.gateways import run_command, wait_until
from tests.support.metrics import Scrape
from tests.support.sockets import RawClient, post

QUERY = "{ __typename }"


def ask(gateway, query=QUERY, *, client=1, **options):
    with RawClient(gateway, client) as connection:
        return connection.ask(query, **options)


def left(reply):
    return int(re.fullmatch(r'"default";r=(\d+);t=\d+', reply.headers["ratelimit"])[1])


def test_past_the_limit_a_client_gets_429_and_others_do_not(start):
    gateway = start(rate_limit="3/minute")
    assert [left(ask(gateway)) for _ in range(3)] == [2, 1, 0]
    refused = ask(gateway, headers="origin: https://app.example\r\n")
    assert refused.refusal == (429, "RATE_LIMITED", "--rate-limit")
    assert refused.headers["ratelimit-policy"] == '"default";q=3;w=60'
    assert refused.headers["ratelimit"] == f'"default";r=0;t={refused.headers["retry-after"]}'
    assert 0 < int(refused.headers["retry-after"]) <= 60
    assert "ratelimit" in refused.headers["access-control-expose-headers"]
    assert refused.headers["cache-control"] == "no-store"
    assert left(ask(gateway, client=2)) == 2
    assert gateway.http.get(f"{gateway.root}/healthz").status_code == 200
    assert Scrape(gateway)("errors_total", code="RATE_LIMITED") == 1


def test_there_is_no_limit_by_default(gateway):
    assert "ratelimit" not in ask(gateway).headers


def test_the_allowance_returns(start):
    gateway = start(rate_limit="1/second")
    wait_until(lambda: ask(gateway).status == 429)
    wait_until(lambda: ask(gateway).status == 200)


def test_requests_that_come_at_once_are_counted_exactly(start):
    gateway = start(rate_limit="10/hour")
    with ThreadPoolExecutor(40) as threads:
        statuses = list(threads.map(lambda _: ask(gateway).status, range(40)))
    assert sorted(statuses) == [200] * 10 + [429] * 30


def test_each_document_fetched_costs_one_more(start, pypi):
    names = [f"lib{number}" for number in range(30)]
    for name in names:
        pypi.publish(name)
    gateway = start(rate_limit="20/hour")
    assert left(ask(gateway, costly.SUMMARIES, n=names[:5])) == 14
    assert left(ask(gateway, costly.SUMMARIES, n=names[:4])) == 13
    overdrawn = ask(gateway, costly.SUMMARIES, n=names)
    assert (len(overdrawn.json()["data"]["packages"]), left(overdrawn)) == (30, 0)
    assert ask(gateway).status == 429


def test_a_document_from_the_shared_tier_is_no_fetch(start, pypi, tmp_path):
    names = [f"lib{number}" for number in range(11)]
    for name in names:
        pypi.publish(name)
    start(cache_dir=tmp_path).data(costly.SUMMARIES, n=names[:8])
    wait_until(lambda: len(DiskCache(tmp_path).documents()) == 8)
    gateway = start(cache_dir=tmp_path, rate_limit="20/hour", max_fetches=1)
    answer = ask(gateway, costly.SUMMARIES, n=names[:9])
    assert (len(answer.json()["data"]["packages"]), left(answer)) == (9, 18)
    pypi.forget_requests()
    refused = ask(gateway, costly.SUMMARIES, n=names).json()
    assert (refused["errors"][0]["extensions"]["limit"], pypi.paths[1:]) == ("--max-fetches", [])


def test_hanging_up_does_not_spare_the_charge(start, pypi):
    gateway = start(rate_limit="20/hour")
    with pypi.holding():
        with RawClient(gateway) as client:
            client.send(post(costly.SUMMARIES, n=["a", "b", "c"]))
            wait_until(lambda: len(pypi.paths) == 3)
        wait_until(lambda: Scrape(gateway)("errors_total", code="CLIENT_LEFT"))
    assert left(ask(gateway)) == 15


def test_a_token_has_one_allowance_and_a_wrong_one_counts_against_its_address(start):
    gateway = start(rate_limit="2/hour", api_tokens=["one", "two"])

    def status(token, client):
        return ask(gateway, client=client, headers=f"authorization: Bearer {token}\r\n").status

    assert [status("one", client) for client in (1, 2, 3)] == [200, 200, 429]
    assert [status(f"guess{number}", 1) for number in range(3)] == [401, 401, 429]
    assert status("two", 1) == 200


@pytest.mark.parametrize(
    ("peer", "first", "second", "is_same"),
    [
        (1, "192.0.2.1", "192.0.2.2", False),
        (2, "192.0.2.1", "192.0.2.2", True),
        (1, "198.51.100.1, 192.0.2.1", "198.51.100.2,192.0.2.1", True),
        (1, "192.0.2.1, 10.1.1.1", "192.0.2.2, 10.1.1.1", False),
        (1, "192.0.2.1\r\nx-forwarded-for: 10.1.1.1", "192.0.2.1", True),
        (1, "192.0.2.1:5000", "::ffff:192.0.2.1", True),
        (1, "2001:db8::1", "[2001:db8::ffff]:443", True),
        (1, "2001:db8:0:1::1", "2001:db8:0:2::1", False),
        (1, "192.0.2.1, unknown", "192.0.2.2, _hidden", True),
    ],
)
def test_forwarded_addresses_are_believed_only_from_proxies(start, peer, first, second, is_same):
    gateway = start(rate_limit="9/hour", trusted_proxies="127.0.0.1, 10.0.0.0/8")
    replies = [
        ask(gateway, client=peer, headers=f"x-forwarded-for: {a}\r\n") for a in (first, second)
    ]
    assert list(map(left, replies)) == [8, 7 if is_same else 8]


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--rate-limit", "fast"),
        ("--rate-limit", "0/minute"),
        ("--rate-limit", "1/second;9/hour"),
        ("--trusted-proxies", "proxy.example"),
    ],
)
def test_a_bad_value_stops_start_up(source_flags, flag, value):
    run = run_command("serve", *source_flags, flag, value)
    assert run.returncode == 2
    assert run.stderr.startswith(f"wheelgraph serve: {flag}: must be")
