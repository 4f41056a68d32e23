"""Outages, limits and fetching ahead."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.install import large_graphs
from tests.support.gateways import codes, wait_until
from tests.support.indexes import metadata_text, release, wheel
from tests.support.plans import LINUX, PI, PLAN, ask_plan, picks, plan, publish
from tests.support.sockets import RawClient, post
from wheelgraph.install.pip_search import PipSearch


def searches():
    gc.collect()
    return [each for each in gc.get_objects() if type(each) is PipSearch]


def publish_pigeonholes(pypi, holes):
    """One pigeon too many, which takes any search exponential time to find out."""
    for hole in range(holes):
        publish(pypi, f"hole{hole}", {str(pigeon): [] for pigeon in range(holes + 1)})
    for pigeon in range(holes + 1):
        publish(pypi, f"pigeon{pigeon}", {str(h): [f"hole{h}=={pigeon}"] for h in range(holes)})
    return [f"pigeon{pigeon}" for pigeon in range(holes + 1)]


@pytest.mark.parametrize("broken", ["/pypi/lib/", "/files/lib-2.0", "/project/lib/"])
def test_an_outage_is_an_error_and_never_another_version(pypi, piwheels, gateway, broken):
    publish(pypi, "app", {"1.0": [], "2.0": ["lib>=1"]})
    pypi.publish(
        "lib", {v: release(wheel(metadata=metadata_text("lib", v))) for v in ("1.0", "2.0")}
    )
    piwheels.publish("lib", ["0.1"])
    for index in (pypi, piwheels):
        index.fail(403, broken)
    response = ask_plan(gateway, "app", target=PI)
    assert (response["data"], codes(response)) == (
        {"resolveRequirements": None},
        ["UPSTREAM_UNAVAILABLE"],
    )
    for index in (pypi, piwheels):
        index.recover()
    assert picks(plan(gateway, "app", target=PI)) == {"app": "2.0", "lib": "2.0"}


@pytest.mark.parametrize("fault", [403, "hang"])
def test_the_outage_of_a_package_only_fetched_ahead_goes_unnoticed(pypi, start, fault):
    publish(pypi, "lib", {"1.0": [], "2.0": ["unneeded"]})
    publish(pypi, "strict", {"1.0": ["lib<2"]})
    pypi.fail(fault, "/pypi/unneeded/")
    pypi.latency = 0.05
    gateway = start(upstream_timeout=300, request_timeout=30)
    assert picks(plan(gateway, "lib", "strict==1.0")) == {"lib": "1.0", "strict": "1.0"}
    assert "/pypi/unneeded/json" in pypi.paths


def test_a_level_of_the_tree_is_fetched_at_once(pypi, gateway):
    publish(pypi, "app", {"1.0": [f"branch{n}" for n in range(10)]})
    for n in range(10):
        publish(pypi, f"branch{n}", {"1.0": [f"leaf{n}"]})
    pypi.fail("hang", "/pypi/leaf")
    with ThreadPoolExecutor() as pool:
        pool.submit(ask_plan, gateway, "app")
        wait_until(lambda: sum("leaf" in path for path in pypi.paths) == 10, seconds=8)
        assert len(set(pypi.paths)) == len(pypi.paths) == 21
        pypi.close()


def test_a_long_walk_back_through_versions_fetches_several_at_once(pypi, gateway):
    publish(pypi, "sdk", {f"1.{n}": [f"core==1.{n}"] for n in range(40)})
    publish(pypi, "core", {f"1.{n}": [] for n in range(40)})
    pypi.latency = 0.05
    assert picks(plan(gateway, "core<1.1", "sdk")) == {"core": "1.0", "sdk": "1.0"}
    assert pypi.most_in_flight >= 6


def test_a_runaway_stops_at_the_stated_limit(pypi, start):
    response = ask_plan(start(max_resolution_rounds=100), *publish_pigeonholes(pypi, 7))
    [error] = response["errors"]
    assert error["extensions"] == {"code": "LIMIT_EXCEEDED", "limit": "--max-resolution-rounds"}
    assert "Narrow the versions of hole" in error["message"]


def test_others_are_served_during_a_runaway_which_ends_with_its_request(pypi, start):
    gateway = start(max_resolution_rounds=10**9, request_timeout=600)
    pigeons = publish_pigeonholes(pypi, 12)
    with RawClient(gateway) as runaway:
        runaway.send(post(PLAN, requirements=pigeons, target=LINUX))
        wait_until(lambda: "/pypi/hole0/json" in pypi.paths)
        assert picks(plan(gateway, "hole1")) == {"hole1": "12"}
        assert searches()
    wait_until(lambda: not searches())


def test_a_runaway_ends_at_the_time_out(pypi, start):
    gateway = start(max_resolution_rounds=10**9, request_timeout=2)
    [error] = ask_plan(gateway, *publish_pigeonholes(pypi, 12))["errors"]
    assert error["extensions"]["limit"] == "--request-timeout"
    wait_until(lambda: not searches())


def test_a_chain_deeper_than_the_interpreters_stack(pypi, gateway):
    for n in range(1100):
        publish(pypi, f"link{n}", {"1.0": [f"link{(n + 1) % 1100}"]})
    entries = plan(gateway, "link0")["entries"]
    needed_by = {entry["release"]["packageName"]: entry["requiredByNames"] for entry in entries}
    assert needed_by == {f"link{n}": [f"link{(n - 1) % 1100}"] for n in range(1100)}


def test_two_thousand_packages_with_backtracking(pypi, start):
    gateway = start(request_timeout=600)
    gateway.http.timeout = 600
    graph = large_graphs.backtracking(2000)
    graph.publish(pypi)
    assert picks(plan(gateway, graph.root)) == graph.picks


def test_fetching_ahead_starts_at_the_first_document_that_is_not_in_memory(pypi, gateway):
    branches = [f"branch{n}" for n in range(10)]
    publish(pypi, "app", {"1.0": branches})
    for n, branch in enumerate(branches):
        publish(pypi, branch, {"1.0": [f"leaf{n}"]})
    for name in ("app", *branches):
        gateway.package(name, "summary")
    pypi.fail("hang", "/pypi/leaf")
    with ThreadPoolExecutor() as pool:
        pool.submit(ask_plan, gateway, "app")
        try:
            wait_until(lambda: sum("leaf" in path for path in pypi.paths) == 10, seconds=8)
        finally:
            pypi.close()


def test_many_resolutions_in_one_query_share_their_documents(pypi, gateway):
    publish(pypi, "lib", {"1.0": []})
    fields = (
        f'p{n}: resolveRequirements(requirements: ["lib"], '
        f'target: {{python: "3.12.{n}", platform: "win_amd64"}}) {{ isSolved }}'
        for n in range(40)
    )
    assert list(gateway.data(f"{{ {' '.join(fields)} }}").values()) == [{"isSolved": True}] * 40
    assert pypi.paths == ["/pypi/lib/json"]


def test_too_many_requirements(start):
    assert codes(ask_plan(start(max_list_size=2), "a", "b", "c")) == ["LIMIT_EXCEEDED"]
