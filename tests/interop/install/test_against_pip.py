import pytest

from tests.interop.install.graphs import compare, flaws_of, generate, our_picks, publish


@pytest.mark.parametrize("seed", range(24))
def test_a_generated_graph_resolves_as_with_pip(pypi, gateway, seed):
    assert compare(pypi, gateway, seed) in ("the same picks", "no solution for either")


def test_the_independent_check_can_fail(pypi, gateway):
    graph = generate(0)
    publish(pypi, graph)
    picks = our_picks(gateway, graph)
    assert flaws_of(graph, picks) == []
    for missing in picks:
        assert flaws_of(graph, {name: v for name, v in picks.items() if name != missing})
