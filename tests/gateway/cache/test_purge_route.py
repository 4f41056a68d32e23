"""Who may purge, and purging without a shared tier."""

import pytest

from tests.gateway.cache.test_purging import check_every_worker, purge, summary_of
from tests.support.gateways import codes, run_command


def test_without_an_admin_token_there_is_no_route(gateway):
    assert purge(gateway).status_code == 404


@pytest.mark.parametrize("sent", [None, "Bearer wrong", "Bearer reader", "Basic let-me", "let-me"])
def test_only_the_admin_token_purges(start, pypi, sent):
    gateway = start(admin_token="let-me", api_tokens=["reader"])
    gateway.http.headers["authorization"] = "Bearer reader"
    pypi.publish("demo", summary="old")
    summary_of(gateway)
    pypi.publish("demo", summary="new")
    refusal = purge(gateway, headers={"authorization": sent or ""})
    assert (refusal.status_code, codes(refusal.json())) == (401, ["UNAUTHENTICATED"])
    assert summary_of(gateway) == "old"
    assert purge(gateway).status_code == 204
    assert summary_of(gateway) == "new"


def test_a_bad_name_or_method_is_refused(start):
    gateway = start(admin_token="let-me")
    refusal = purge(gateway, "*")
    assert (refusal.status_code, codes(refusal.json())) == (400, ["BAD_USER_INPUT"])
    assert gateway.http.get(f"{gateway.root}/cache/demo").status_code == 405


def test_an_empty_admin_token_is_refused():
    run = run_command("serve", "--admin-token", "")
    assert (run.returncode, "--admin-token" in run.stderr) == (2, True)


def test_workers_with_no_shared_tier_still_hear_of_a_purge(pypi, source_flags):
    check_every_worker(pypi, *source_flags, "--cache-dir", "off")


def test_a_purge_that_others_cannot_hear_of_says_so(start, store, pypi):
    gateway = start(admin_token="let-me", **store.settings)
    pypi.publish("demo", summary="old")
    summary_of(gateway)
    pypi.publish("demo", summary="new")
    with store.connect() as connection:
        connection.execute("BEGIN EXCLUSIVE")
        refusal = purge(gateway)
    assert (refusal.status_code, codes(refusal.json())) == (503, ["CACHE_UNAVAILABLE"])
    assert summary_of(gateway) == "new"
