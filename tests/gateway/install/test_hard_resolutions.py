"""Resolutions that step far back, and solutions that pip's own steps miss."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.install.large_graphs import held_back
from tests.support.gateways import codes, wait_until
from tests.support.indexes import release
from tests.support.plans import ask_plan, picks, plan, publish

ASKED = ("boto3", "urllib3>=1.4")


def test_a_package_held_far_back_is_solved_or_runs_out_of_rounds(pypi, start):
    graph = held_back(100, highest_fit=30)
    graph.publish(pypi)
    assert picks(plan(start(max_resolution_rounds=400), *ASKED)) == graph.picks
    assert len(pypi.paths) == len(set(pypi.paths))
    assert codes(ask_plan(start(max_resolution_rounds=40), *ASKED)) == ["LIMIT_EXCEEDED"]


def test_a_long_chain_held_back(pypi, start):
    """pip tries each of the 15 releases of each link again for every release above it."""
    graph = held_back(30, highest_fit=5, names=["boto3", "second", "third", "fourth", "fifth"])
    graph.publish(pypi)
    assert picks(plan(start(max_resolution_rounds=600), *ASKED)) == graph.picks


def test_no_release_fits_however_far_back(pypi, start):
    held_back(60, highest_fit=-1).publish(pypi)
    found = plan(start(), *ASKED)
    assert not found["isSolved"]
    assert "needs urllib3<1.3, but no release of urllib3 meets them" in found["explanation"]
    assert codes(ask_plan(start(max_resolution_rounds=40), *ASKED)) == ["LIMIT_EXCEEDED"]


def test_an_outage_is_never_taken_for_a_proof(pypi, gateway):
    held_back(30, highest_fit=0).publish(pypi)
    pypi.fail(403, "/pypi/botocore/1.0.0/")
    assert codes(ask_plan(gateway, *ASKED)) == ["UPSTREAM_UNAVAILABLE"]


def test_releases_are_fetched_ahead_even_outside_the_range_of_the_moment(pypi, gateway):
    publish(pypi, "sdk", {f"1.{n}": [f"core==1.{n}"] for n in range(40)})
    publish(pypi, "core", {f"1.{n}": ["absent"] for n in range(40)})
    pypi.fail("hang", "/pypi/core/1.29/")
    with ThreadPoolExecutor() as pool:
        pool.submit(ask_plan, gateway, "sdk")
        try:
            wait_until(lambda: {"/pypi/sdk/1.10/json", "/pypi/core/1.10/json"} <= set(pypi.paths))
        finally:
            pypi.close()


@pytest.mark.parametrize(("version", "is_yanked"), [("2.0rc1", False), ("2.0", True)])
def test_an_older_release_of_another_package_may_let_a_release_in(pypi, start, version, is_yanked):
    fits = release(yanked=is_yanked, requires_dist=[])
    pypi.publish("lib", {"1.0": release(requires_dist=["absent"]), version: fits})
    publish(pypi, "app", {"1.0": [f"lib=={version}"]} | {f"2.{n}": [] for n in range(20)})
    assert picks(plan(start(), "lib", "app")) == {"app": "1.0", "lib": version}
    assert not plan(start(), "lib", "app>=2")["isSolved"]
    [error] = ask_plan(start(max_resolution_rounds=10), "lib", "app")["errors"]
    assert "lib 1.0 needs absent, but no index" in error["message"]
    assert f"lib {version} would fit if it were pinned" in error["message"]


def test_the_needs_of_a_pin_that_was_out_of_range_for_a_while_still_count(pypi, gateway):
    """resolvelib drops them for good, and ends with app 2 and lib 1."""
    publish(pypi, "app", {"1": [], "2": ["lib>=2"]})
    publish(pypi, "lib", {"1": [], "2": ["plugin==1", "app<2"]})
    publish(pypi, "plugin", {"1": ["lib<2"]})
    assert picks(plan(gateway, "app")) == {"app": "1"}


def test_a_request_for_only_a_yanked_release_fails_at_once(pypi, gateway):
    pypi.publish("lib", {"1.0": release(), "2.0": release(yanked=True, requires_dist=["base"])})
    publish(pypi, "base", {f"1.{n}": [] for n in range(20)})
    assert "lib 2.0 is yanked" in plan(gateway, "lib>=2")["explanation"]
    assert not any(path.startswith("/pypi/base/") for path in pypi.paths)
    assert picks(plan(gateway, "lib>=2", "lib==2.0"))["lib"] == "2.0"


def test_the_explanation_names_the_lines_of_the_request_that_are_to_blame(pypi, gateway):
    publish(pypi, "app", {"1": ["middle"]})
    publish(pypi, "middle", {"1": ["lib>=2"]})
    publish(pypi, "lib", {"1": [], "2": []})
    publish(pypi, "other", {"1": ["lib"], "2": ["lib"]})
    explanation = plan(gateway, "other", "app>=1", "lib<2")["explanation"]
    assert explanation.endswith("In the request, the trouble lies with app>=1 and lib<2.")


@pytest.mark.parametrize(("version", "is_yanked"), [("1rc1", False), ("1", True)])
def test_a_release_that_is_not_let_in_blames_no_unrelated_line(pypi, gateway, version, is_yanked):
    fits = release(yanked=is_yanked, requires_dist=[])
    pypi.publish("app", {version: fits, "2": release(requires_dist=["lib<2"])})
    publish(pypi, "lib", {"1": [], "2": []})
    publish(pypi, "other", {"1": [], "2": []})
    explanation = plan(gateway, "app", "lib>=2", "other")["explanation"]
    assert "app 2 needs lib<2" in explanation
    assert "other" not in explanation


@pytest.mark.parametrize(("asked", "version"), [("app[x]", "2"), ("app[x]>=1", "1")])
def test_an_extra_with_a_range_is_pinned_after_the_rest_as_in_pip(pypi, gateway, asked, version):
    publish(pypi, "app", {"1": [], "2": ['lib>=2; extra == "x"']})
    publish(pypi, "lib", {"1": [], "2": []})
    publish(pypi, "other", {"1": [], "2": ["lib<2"]})
    assert picks(plan(gateway, asked, "other"))["app"] == version
