"""The rules of the disk cache hold for Valkey too."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.gateway.cache.test_purging import *  # noqa: F403
from tests.gateway.cache.test_sharing import *  # noqa: F403
from tests.gateway.cache.test_sharing import summary, wait_for_writes
from tests.support.gateways import wait_until

MANY = "query($names: [String!]!) { packages(names: $names) { summary } }"


def test_every_key_expires(replica, valkey, pypi):
    pypi.publish("demo")
    gateway = replica(admin_token="admin")
    gateway.http.delete(f"{gateway.root}/cache/demo", headers={"authorization": "Bearer admin"})
    summary(gateway)
    wait_for_writes(valkey)
    lifetimes = [valkey.client.ttl(key) for key in valkey.client.keys("wheelgraph:2:*")]
    assert len(lifetimes) == valkey.client.dbsize() == 4
    assert min(lifetimes) > 0


def test_it_takes_the_place_of_the_disk(replica, valkey, pypi, tmp_path):
    pypi.publish("demo")
    summary(replica(cache_dir=tmp_path / "unused"))
    wait_for_writes(valkey)
    assert not (tmp_path / "unused").exists()


def test_2000_cold_packages_keep_to_one_connection_and_starve_nobody(replica, valkey, pypi):
    names = [f"package-{number}" for number in range(2000)]
    for name in names:
        pypi.publish(name, summary=name)
    pypi.latency = 0.02
    first, second = replica(request_timeout=80), replica(request_timeout=80)
    connections = valkey.client.info()["total_connections_received"]
    with ThreadPoolExecutor() as threads:
        large = [threads.submit(first.data, MANY, names=names)]
        wait_until(lambda: pypi.paths)
        # Both are at the far end of the large query's queue.
        assert summary(first, names[-1]) == names[-1]
        assert summary(second, names[-2]) == names[-2]
        assert len(pypi.paths) < 1000
        large.append(threads.submit(second.data, MANY, names=names))
        for answer in large:
            assert [package["summary"] for package in answer.result()["packages"]] == names
    assert set(Counter(pypi.paths).values()) == {1}
    assert pypi.most_in_flight <= 64
    assert valkey.client.info()["total_connections_received"] - connections <= 2
