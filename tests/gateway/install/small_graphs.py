"""Generated dependency graphs that are searched in memory, and a brute force to judge by."""

import random
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from wheelgraph.install.finder import Declared
from wheelgraph.install.provider import Provider
from wheelgraph.install.requirements import PYTHON, Candidate, requirements_of
from wheelgraph.install.rules import RulesByName
from wheelgraph.install.search import NoSolutionError, UndecidedError, find_pins
from wheelgraph.install.versions import VersionList
from wheelgraph.projects.project import Project
from wheelgraph.runtime.work import current_work
from wheelgraph_schema.model.dependencies import read_dependency
from wheelgraph_schema.model.targets import parse_target

VERSIONS = ["1", "2", "3rc1", "3", "4", "5"]
NO_SOLUTION, TOO_MANY_ROUNDS = "no solution", "too many rounds"
_TARGET = parse_target(None, "3.12", "win_amd64")


class Published(NamedTuple):
    needs: list[str]
    is_yanked: bool
    needs_other_python: bool


class Graph(NamedTuple):
    """`releases` is by name and version, and leaves out those that have no file."""

    releases: dict[tuple[str, str], Published]
    names: list[str]
    asked: list[str]


def generate(seed, most_packages):
    draw = random.Random(seed)
    names = [f"p{n}" for n in range(draw.randint(3, most_packages))]
    strictness, extras = draw.choice([0.3, 0.6, 0.9]), draw.choice([0, 0.1, 0.4])

    def requirement(name):
        text = name + "[more]" * (draw.random() < extras)
        if draw.random() < strictness:
            text += draw.choice([">=", "<=", "<", "==", "!="]) + draw.choice(VERSIONS)
        return text

    def published():
        needs = [
            requirement(name) + "; extra == 'more'" * (draw.random() < extras)
            for name in draw.choices(names, k=draw.randint(0, 4))
        ]
        return Published(needs, draw.random() < 0.08, draw.random() < 0.03)

    releases = {(n, v): published() for n in names for v in VERSIONS if draw.random() < 0.9}
    asked = draw.sample(names, draw.randint(1, len(names) // 2 + 1))
    return Graph(releases, names, [*map(requirement, asked)])


def provider_of(graph):
    """A provider whose finder already knows the whole graph."""
    versions = VersionList(VERSIONS)
    candidates = {(name, version): None for name in graph.names for version in VERSIONS}
    declarations = {}
    for (name, version), each in graph.releases.items():
        release = SimpleNamespace(package_name=name, version=version)
        found = Candidate(release, None, (), each.is_yanked, versions.bit_of(version))
        candidates[name, version] = found
        python = ">=4" if each.needs_other_python else None
        declarations[found] = Declared([*map(read_dependency, each.needs)], python)
    finder = SimpleNamespace(
        options=SimpleNamespace(target=_TARGET),
        rules=RulesByName(Project()),
        known_versions=dict.fromkeys(graph.names, versions) | {PYTHON: VersionList(())},
        known_candidates=candidates,
        known_declarations=declarations,
    )
    return Provider(finder, SimpleNamespace(expect_backtracking=lambda _: None))


def asked_of(graph):
    return list(requirements_of(map(read_dependency, graph.asked)))


def picks_of(pins):
    return {pin.candidate.release.package_name: pin.candidate.release.version for pin in pins}


async def _never_pause():
    pass


def finish(awaitable):
    """The result of something that never has to wait, without an event loop."""
    token = current_work.set(SimpleNamespace(checkpoint=_never_pause))
    try:
        awaitable.send(None)
    except StopIteration as stop:
        return stop.value
    finally:
        current_work.reset(token)
    raise AssertionError("it waited")


def search(graph, max_rounds):
    """The picks, `NO_SOLUTION` or `TOO_MANY_ROUNDS`."""
    try:
        return picks_of(finish(find_pins(provider_of(graph), asked_of(graph), max_rounds)))
    except NoSolutionError:
        return NO_SOLUTION
    except UndecidedError:
        return TOO_MANY_ROUNDS


# What follows shares no code with the resolver.
_parse = cache(Requirement)


@cache
def _allows(text, version):
    return _parse(text).specifier.contains(version, prereleases=True)


def _needs(graph, picks):
    """The requirements that the request leads to through these picks."""
    needs = list(graph.asked)
    for text in needs:
        need = _parse(text)
        if need.name in picks:
            declared = graph.releases[need.name, picks[need.name]].needs
            needs += {each for each in declared if need.extras or ";" not in each} - set(needs)
    return needs


def _breaks(graph, picks, needs):
    named = ((text, picks.get(_parse(text).name)) for text in needs)
    return any(graph.releases[each].needs_other_python for each in picks.items()) or any(
        version and not _allows(text, version) for text, version in named
    )


def holds_together(graph, picks):
    """Whether the picks are just the packages that are needed, each within all its ranges."""
    needs = _needs(graph, picks)
    return {_parse(text).name for text in needs} == set(picks) and not _breaks(graph, picks, needs)


def is_admitted(graph, picks, needs=None):
    """Whether the ranges let in each prerelease and each yanked release among the picks."""
    needs = needs or _needs(graph, picks)
    for name, version in picks.items():
        own = [text for text in needs if _parse(text).name == name]
        clauses = [clause for text in own for clause in _parse(text).specifier]
        if graph.releases[name, version].is_yanked and all(c.operator != "==" for c in clauses):
            return False
        if Version(version).is_prerelease and not any(c.prereleases for c in clauses):
            finals = (v for v in VERSIONS if "rc" not in v and (name, v) in graph.releases)
            if any(all(_allows(text, final) for text in own) for final in finals):
                return False
    return True


def request_has_candidates(graph):
    """Whether the request's own ranges let in some release of each package that it names."""
    needs = _needs(graph, {})
    options = [
        [{name: version} for version in VERSIONS if (name, version) in graph.releases]
        for name in {_parse(text).name for text in needs}
    ]
    return all(
        any(not _breaks(graph, pick, needs) and is_admitted(graph, pick, needs) for pick in picks)
        for picks in options
    )


def has_solution(graph, picks):
    """Tries every version of every package that the picks so far lead to."""
    needs = _needs(graph, picks)
    if _breaks(graph, picks, needs):
        return False
    name = next((_parse(text).name for text in needs if _parse(text).name not in picks), None)
    if name is None:
        return is_admitted(graph, picks)
    offered = (version for version in VERSIONS if (name, version) in graph.releases)
    return any(has_solution(graph, picks | {name: version}) for version in offered)
