"""A source that keeps failing is left alone, then probed."""

import pytest

from tests.gateway.sources.asking import MANY, failure, is_served, publish_many
from tests.support.gateways import codes, wait_until, warnings
from tests.support.indexes import metadata_text, release, wheel
from tests.support.standin import StandIn


@pytest.fixture
def names(gateway, pypi, let_pass):
    """Of packages that are not cached, on an index known to have the JSON API."""
    first, *others = publish_many(pypi, 16)
    assert is_served(gateway, first)
    return others


@pytest.fixture
def spare(gateway, pypi, names):
    """Opens the circuit, and gives the packages that had no part in that."""
    pypi.fail(500)
    for name in names[:5]:
        assert "left alone" not in failure(gateway, name)
    pypi.forget_requests()
    return names[5:]


def test_after_five_packages_fail_nothing_is_sent_and_the_cause_is_kept(gateway, pypi, spare):
    assert failure(gateway, spare[0]).endswith("for a while; last time, it answered 500.")
    assert pypi.requests == []
    assert is_served(gateway, "pkg0")


def test_a_probe_that_succeeds_closes_it(gateway, pypi, spare, let_pass):
    pypi.recover()
    let_pass(1.1)
    assert is_served(gateway, spare[0])
    assert gateway.data(MANY, n=["pkg1", *spare])["packages"] == [{"pypiSerial": "1234"}] * 11


def test_each_failed_probe_doubles_the_rest_up_to_half_a_minute(gateway, pypi, spare, let_pass):
    for name, rest in zip(spare, (1, 2, 4, 8, 16, 30, 30), strict=False):
        let_pass(rest - 0.1)
        assert "left alone" in failure(gateway, name)
        let_pass(0.2)
        assert "left alone" not in failure(gateway, name)
    assert len(pypi.requests) == 7 * 3


def test_others_are_answered_while_the_one_probe_hangs(gateway, pypi, spare, let_pass, background):
    pypi.fail("hang")
    let_pass(1.1)
    probe = background(failure, gateway, spare[0])
    wait_until(lambda: pypi.requests)
    assert "left alone" in failure(gateway, spare[1])
    assert not probe.done()
    assert len(pypi.requests) == 1
    pypi.close()
    probe.result()


def test_broken_packages_do_not_take_the_probe_of_sound_ones(
    gateway, pypi, spare, let_pass, background
):
    pypi.recover()
    pypi.fail("hang", "/pypi/pkg1/")
    let_pass(1.1)
    culprit = background(failure, gateway, "pkg1")
    wait_until(lambda: pypi.requests)
    assert is_served(gateway, spare[0])
    pypi.close()
    culprit.result()


def test_one_failing_package_is_left_alone_and_no_other(gateway, pypi, names, let_pass):
    pypi.fail(500, "/pypi/pkg1/")
    pypi.forget_requests()
    for _ in range(20):
        failure(gateway, "pkg1")
    assert len(pypi.requests) == 5 * 3
    assert is_served(gateway, "pkg2")
    pypi.recover()
    let_pass(1.1)
    assert is_served(gateway, "pkg1")


def test_a_success_starts_the_count_again(gateway, pypi, names):
    for broken, sound in zip(names[:7], names[7:], strict=False):
        pypi.fail(500, f"/pypi/{broken}/")
        assert "left alone" not in failure(gateway, broken)
        assert is_served(gateway, sound)


def test_packages_that_a_mirror_blocks_do_not_shut_it(gateway, pypi, names):
    for name in names[:10]:
        pypi.fail(403, f"/pypi/{name}/")
        assert "refused access (403)" in failure(gateway, name)
    assert is_served(gateway, names[10])


def test_a_hung_source_costs_a_large_query_one_round_of_time_outs(start, pypi, piwheels, let_pass):
    names = publish_many(pypi, 40)
    gateway = start(upstream_timeout=1)
    gateway.ask(MANY, n=names)
    piwheels.fail("hang")
    response = gateway.ask("query($n: [String!]!) { packages(names: $n) { piwheelsUrl } }", n=names)
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"] * 40
    assert len(piwheels.requests) < 12


def test_a_hung_source_holds_up_no_query_that_does_not_need_it(gateway, pypi, piwheels, background):
    *names, other = publish_many(pypi, 11)
    piwheels.fail("hang")
    query = "query($n: [String!]!) { packages(names: $n) { latestRelease { sources } } }"
    waiting = background(gateway.ask, query, n=names)
    wait_until(lambda: piwheels.in_flight == 6)
    assert is_served(gateway, other)
    assert not waiting.done()
    piwheels.close()
    assert warnings(waiting.result()) == [("SOURCE_UNAVAILABLE", "PIWHEELS")] * 10


def test_a_file_host_has_a_circuit_of_its_own(gateway, pypi, names):
    query = """query($n: String!) { package(name: $n) {
        latestRelease { files(source: PYPI) { dependencyNames } } } }"""
    with StandIn() as files:
        files.fail(500)
        for name in names[:6]:
            file = wheel(url=f"{files.url}/{name}.whl", metadata=metadata_text(name, "1"))
            pypi.publish(name, {"1": release(file)})
            response = gateway.ask(query, n=name)
    assert "left alone" in response["errors"][0]["message"]
    assert len(files.requests) == 5 * 3
    assert is_served(gateway, names[6])
