"""The signs that a release was made for the target, beyond that it may be installed there.

Few releases cap their Python, so an old one often installs on a new Python and then fails.
"""

from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.requirements import Candidate
from wheelgraph.install.versions import Bits
from wheelgraph.runtime.work import checkpoint
from wheelgraph.upgrade.baseline import Baseline
from wheelgraph.upgrade.search import Goal
from wheelgraph_schema.model.enums import WHEEL
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.pythons import Python
from wheelgraph_schema.model.versions import is_prerelease
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.support import PythonSupport


async def support_goals(finder: CandidateFinder, baseline: Baseline) -> dict[Goal, str]:
    """A goal for each sign that today's release lacks and a later one has, with its reason."""
    target = finder.options.target

    async def goals_for(name: Name) -> dict[Goal, str]:
        today, later = baseline.releases[name], baseline.later[name]
        candidate = await finder.candidate(name, today.version) if baseline.bits[name] else None
        start, goals = f"{name} {today.version}", {}
        has_wheel = candidate and candidate.file.kind is WHEEL
        if not has_wheel and (bits := await _with_wheels(finder, name, later)):
            goals[Goal(name, bits)] = f"{start} has no wheel for {target.label}."
        is_old = await predates(target.python, today, candidate)
        if is_old and (bits := await _declaring(finder, name, later)):
            series = target.environment["python_version"]
            goals[Goal(name, bits)] = f"{start} does not list Python {series} as supported."
        return goals

    found = await finder.context.gather(map(goals_for, sorted(baseline.releases)))
    return {goal: reason for each in found for goal, reason in each.items()}


async def predates(python: Python, release: Release, candidate: Candidate | None) -> bool:
    """Whether a release seems older than a Python.

    It does if the latest release has a classifier for that Python, and this one has neither that
    classifier nor a wheel built for it.
    """
    if candidate and python.abi() in candidate.file.abi_tags:
        return False
    latest = await _declares(python, release) is False and await release.package.latest_release()
    return bool(latest and await _declares(python, latest))


async def _declares(python: Python, release: Release) -> bool | None:
    return await PythonSupport(release=release, python=python, files=()).is_declared()


async def _with_wheels(finder: CandidateFinder, name: Name, among: Bits) -> Bits:
    bits = 0
    for version in finder.known_versions[name].rising(among):
        await checkpoint()
        if (candidate := await finder.candidate(name, version)) and candidate.file.kind is WHEEL:
            bits |= candidate.bit
    return bits


async def _declaring(finder: CandidateFinder, name: Name, among: Bits) -> Bits:
    """The versions from the first that lists the Python. It bisects, as each takes a fetch."""
    versions, python = finder.known_versions[name], finder.options.target.python
    finals = [each for each in versions.rising(among) if not is_prerelease(each)]
    low, high = 0, len(finals)
    while low < high:
        middle = (low + high) // 2
        if await _declares(python, finder.package(name).listed(finals[middle])):
            high = middle
        else:
            low = middle + 1
    return among & -versions.bit_of(finals[low]) if low < len(finals) else 0
