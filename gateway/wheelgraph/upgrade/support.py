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
    series = target.environment["python_version"]

    async def goals_for(name: Name) -> dict[Goal, str]:
        today, later = baseline.releases[name], baseline.later[name]
        candidate = await finder.candidate(name, today.version) if baseline.bits[name] else None
        start, goals = f"{name} {today.version}", {}
        has_wheel = candidate and candidate.file.kind is WHEEL
        if not has_wheel and (bits := await _with_wheels(finder, name, later)):
            goals[Goal(name, bits)] = f"{start} has no wheel for {target.label}."
        if await _lacks_classifier(target.python, today, candidate):
            if bits := await _declaring(finder, name, later):
                goals[Goal(name, bits)] = f"{start} does not list Python {series} as supported."
        elif bits := await _newer_than_python(finder, today, candidate, later):
            goals[Goal(name, bits)] = f"{start} was published before Python {series}."
        return goals

    found = await finder.context.gather(map(goals_for, sorted(baseline.releases)))
    return {goal: reason for each in found for goal, reason in each.items()}


async def predates_python(finder: CandidateFinder, pick: Candidate) -> bool:
    """Whether a pick seems older than the target's Python, and a later release is less so."""
    if await _lacks_classifier(finder.options.target.python, pick.release, pick):
        return True
    later = finder.known_versions[pick.release.package_name].all & -(pick.bit << 1)
    return bool(await _newer_than_python(finder, pick.release, pick, later))


async def _lacks_classifier(python: Python, release: Release, candidate: Candidate | None) -> bool:
    """Whether it has no wheel or classifier for a Python that the latest release lists."""
    if _is_built_for(python, candidate):
        return False
    latest = await _declares(python, release) is False and await release.package.latest_release()
    return bool(latest and await _declares(python, latest))


async def _newer_than_python(
    finder: CandidateFinder, release: Release, candidate: Candidate | None, later: Bits
) -> Bits:
    """The versions from the first that is newer than the Python, or else from the last.

    There are none if the release is itself newer, or has a wheel or a classifier for that Python.
    """
    python, name, bits = finder.options.target.python, release.package_name, 0
    if _is_built_for(python, candidate) or not await _is_older(python, release):
        return 0
    if await _declares(python, release):
        return 0
    for version in finder.known_versions[name].rising(later):
        await checkpoint()
        each = await finder.candidate(name, version)
        if each and not (each.is_yanked or is_prerelease(version)):
            bits = later & -each.bit
            if not await _is_older(python, each.release):
                break
    return bits


def _is_built_for(python: Python, candidate: Candidate | None) -> bool:
    return candidate is not None and python.abi() in candidate.file.abi_tags


async def _is_older(python: Python, release: Release) -> bool:
    # Since 3.8, a Python has come out each October (PEP 602).
    came_out = f"{2011 + python.minor}-10-01"
    published = await release.published_at() if (python.major, python.minor) >= (3, 8) else None
    return published is not None and published < came_out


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
