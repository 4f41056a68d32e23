"""Every plan holds together, and "no versions fit" is true, whatever the limit on rounds.

`python -m tests.gateway.install.test_search_against_brute_force 50000` tries more graphs.
"""

import sys
from collections import Counter

import pytest

from tests.gateway.install.small_graphs import (
    NO_SOLUTION,
    TOO_MANY_ROUNDS,
    asked_of,
    finish,
    generate,
    has_solution,
    holds_together,
    is_admitted,
    picks_of,
    provider_of,
    request_has_candidates,
    search,
)
from wheelgraph.install.exhaustive_search import ExhaustiveSearch
from wheelgraph.install.rounds import Rounds

LIMITS = (3, 8, 20, 60, 2000)
SOLVED, AS_PIP = "solved", "solved, with a yank or prerelease whose range was dropped"


def judge(graph, found):
    if found == TOO_MANY_ROUNDS:
        return found
    if found == NO_SOLUTION:
        is_solvable = request_has_candidates(graph) and has_solution(graph, {})
        return "WRONG: there is a solution" if is_solvable else found
    if not holds_together(graph, found):
        return "WRONG: the plan breaks a requirement"
    return SOLVED if is_admitted(graph, found) else AS_PIP


def exhaustively(graph):
    searching = ExhaustiveSearch(provider_of(graph), asked_of(graph))
    pins = finish(searching.run(Rounds(10**6)))
    if blamed := [each.declared.requirement for each in searching.blamed]:
        assert not has_solution(graph._replace(asked=blamed), {}), f"{blamed} fit together"
    return NO_SOLUTION if pins is None else picks_of(pins)


def compare(seeds):
    """How often each verdict came up at each limit."""
    tally = Counter()
    for seed in seeds:
        graph = generate(seed, most_packages=7)
        for limit in LIMITS:
            verdict = judge(graph, search(graph, limit))
            assert not verdict.startswith("WRONG"), f"graph {seed}, {limit} rounds: {verdict}"
            tally[limit, verdict] += 1
        # pip's steps settle most graphs, which would leave the other search little to show.
        assert judge(graph, exhaustively(graph)) in (SOLVED, NO_SOLUTION), f"graph {seed}"
    return tally


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_generated_graphs(first):
    tally = compare(range(first, first + 250))
    assert all(tally[8, verdict] for verdict in (SOLVED, NO_SOLUTION, TOO_MANY_ROUNDS))
    assert not tally[LIMITS[-1], TOO_MANY_ROUNDS]


if __name__ == "__main__":
    for (limit, verdict), times in sorted(compare(range(int(sys.argv[1]))).items()):
        print(f"{limit:5} rounds {times:7} {verdict}")
