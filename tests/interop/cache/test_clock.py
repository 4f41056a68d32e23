"""Lifetimes and purges in Valkey while the gateways' clock, or the server's, is set back."""

import time

from tests.gateway.cache.test_clock import (  # noqa: F401
    HOUR,
    clock,
    flags,
    serve,
    test_a_copy_keeps_its_age_for_a_later_process,
    test_a_ttl_ends_on_time,
    test_an_old_and_a_new_server_share_copies_and_show_the_time_of_day,
)
from tests.gateway.cache.test_purging import purge, summary_of
from tests.support.gateways import wait_until
from wheelgraph.cache.shared.keys import PURGES


def test_a_purge_arrives_after_the_server_has_restarted_at_an_earlier_time(replica, valkey, pypi):
    valkey.client.xadd(PURGES, {"value": b""}, id=f"{int(time.time() + HOUR) * 1000}-0")
    pypi.publish("demo", summary="old")
    first, second = replica(admin_token="let-me"), replica()
    assert summary_of(second) == "old"
    valkey.client.flushall()
    pypi.publish("demo", summary="new")
    assert purge(first).status_code == 204
    wait_until(lambda: summary_of(second) == "new")
