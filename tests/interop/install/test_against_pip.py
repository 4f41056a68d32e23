import pytest

from tests.interop.install.graphs import compare, generate, our_picks, problems_of, publish


@pytest.mark.parametrize("seed", [0, 1, *range(3, 25)])
def test_a_generated_graph_resolves_as_with_pip(pypi, gateway, seed):
    assert compare(pypi, gateway, seed) in ("the same picks", "no solution for either")


def test_pip_misses_a_prerelease_that_only_an_older_release_names(pypi, gateway):
    assert compare(pypi, gateway, 2) == "a valid plan that pip misses"


def test_the_independent_check_can_fail(pypi, gateway):
    graph = generate(0)
    publish(pypi, graph)
    picks = our_picks(gateway, graph)
    assert problems_of(graph, picks) == []
    for missing in picks:
        assert problems_of(graph, {name: v for name, v in picks.items() if name != missing})


def test_a_yank_stays_once_its_pin_is_dropped_as_with_pip(pypi, gateway):
    assert compare(pypi, gateway, 176) == "the same picks, one yanked and no longer pinned"


def test_a_cycle_that_overflows_resolvelibs_own_walk_of_the_result(pypi, gateway):
    graph = generate(133)
    publish(pypi, graph)
    assert problems_of(graph, our_picks(gateway, graph)) == []
