"""The user that the docs make can do all that the gateway does, on any database."""

import logging
import re
from pathlib import Path

import pytest
import redis

from tests.gateway.cache.test_purging import purge, summary_of
from tests.support import costly
from tests.support.gateways import call_command, wait_until
from tests.support.outside import Pypistats

DOCS = (Path(__file__).parents[3] / "docs/caching.md").read_text()
[RULE] = re.findall(r"^ACL SETUSER .*", DOCS, re.M)


def url_of(valkey, database):
    return f"valkey://wheelgraph:PASSWORD@127.0.0.1:{valkey.port}/{database}"


@pytest.mark.parametrize("database", [0, 1])
def test_the_documented_user_can_do_everything(replica, valkey, pypi, source_flags, database):
    valkey.client.execute_command(*RULE.split())
    url, stored = url_of(valkey, database), redis.Redis("127.0.0.1", valkey.port, db=database)
    pypi.publish("demo", summary="old")
    with Pypistats() as pypistats, stored:
        pypistats.publish("demo")
        settings = {"admin_token": "let-me", "rate_limit": "9999/hour"}
        first, second = (
            replica(cache_url=url, pypistats_url=pypistats.url, **settings) for _ in range(2)
        )
        assert first.package("demo", "summary downloads { lastDay }")["summary"] == "old"
        wait_until(lambda: stored.keys("*:document:*") and not stored.keys("*:lock:*"))
        pypi.publish("demo", summary="new")
        assert summary_of(second) == "old"
        assert "old" in call_command("show", "demo", *source_flags, "--cache-url", url).stdout

        first.post(costly.persisted("{ __typename }"))
        assert "data" in second.post(costly.persisted("{ __typename }", sends_text=False)).json()
        assert purge(first).status_code == 204
        wait_until(lambda: summary_of(second) == "new")
        kinds = {key.split(b":")[2].decode() for key in stored.keys("*")}
    assert kinds >= {"document", "generation", "purges", "updates", "query", "rate", "slot"}
    assert {each["object"] for each in valkey.client.acl_log()} <= {"client|setinfo"}
    used = {name.removeprefix("cmdstat_") for name in valkey.client.info("commandstats")}
    assert set(re.findall(r"\+(\w+)", RULE)) - used <= (set() if database else {"select"})


def test_a_user_that_may_not_choose_a_database_is_told_so(replica, valkey, caplog):
    caplog.set_level(logging.WARNING, "wheelgraph")
    valkey.client.execute_command(*RULE.split(), "-select")
    replica(cache_url=url_of(valkey, 1))
    wait_until(lambda: "its ACL does not allow PING or SELECT" in caplog.text)
