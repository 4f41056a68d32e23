"""Rate limits and the bound on persisted queries, across replicas."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import costly
from tests.support.gateways import wait_until


def status(gateway, **options):
    return gateway.post({"query": "{ __typename }"}, **options).status_code


def test_replicas_share_one_allowance(replica, valkey):
    replicas = [replica(rate_limit="10/hour", api_tokens=["secret"]) for _ in range(2)]
    token = {"authorization": "Bearer secret"}
    with ThreadPoolExecutor(8) as threads:
        statuses = list(threads.map(lambda each: status(each, headers=token), replicas * 20))
    assert sorted(statuses) == [200] * 10 + [429] * 30
    [key] = valkey.keys("*:rate:*")
    assert "secret" not in key
    assert 0 < valkey.client.ttl(key) <= 3600


@pytest.mark.parametrize("fault", ["kill", "freeze", "restart"])
def test_limits_go_on_in_memory_from_the_last_count(replica, valkey, fault):
    first, second = replica(rate_limit="6/hour"), replica(rate_limit="6/hour")
    assert [status(each) for each in (first, first, first, second)] == [200] * 4
    valkey.freeze() if fault == "freeze" else valkey.kill()
    if fault == "restart":
        valkey.start()
    assert [status(second) for _ in range(4)] == [200, 200, 429, 429]
    if fault == "freeze":
        valkey.thaw()


def test_a_flood_of_persisted_queries_is_bounded_in_the_server(replica, valkey):
    gateway, flood = replica(), list(map(costly.long_text, range(200)))
    for text in flood:
        gateway.post(costly.persisted(text))

    def stored():
        return sum(map(valkey.client.strlen, valkey.keys("*:query:*")))

    wait_until(lambda: 7 * 2**20 < stored() <= 8 * 2**20)
    assert max(map(valkey.client.ttl, valkey.keys("*:query:*"))) <= 86400
    assert "data" in replica().post(costly.persisted(flood[-1], sends_text=False)).json()
