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
    python, series = target.python, target.environment["python_version"]

    async def goals_for(name: Name) -> dict[Goal, str]:
        today, later = baseline.releases[name], baseline.later[name]
        candidate = await finder.candidate(name, today.version) if baseline.bits[name] else None
        start, goals = f"{name} {today.version}", {}
        has_wheel = candidate and candidate.file.kind is WHEEL
        if not has_wheel and (bits := await _with_wheels(finder, name, later)):
            goals[Goal(name, bits)] = f"{start} has no wheel for {target.label}."
        if _is_built_for(python, candidate):
            return goals
        if await _only_latest_declares(python, today):
            if bits := await _declaring(finder, name, later):
                goals[Goal(name, bits)] = f"{start} does not list Python {series} as supported."
        elif await _is_older_and_undeclared(python, today) and (
            bits := await _published_since(finder, name, later)
        ):
            goals[Goal(name, bits)] = f"{start} was published before Python {series}."
        return goals

    found = await finder.context.gather(map(goals_for, sorted(baseline.releases)))
    return {goal: reason for each in found for goal, reason in each.items()}


async def predates(python: Python, pick: Candidate) -> bool:
    """Whether a pick seems older than a Python, and is not its package's latest release."""
    if _is_built_for(python, pick):
        return False
    return await _only_latest_declares(python, pick.release) or (
        await _is_older_and_undeclared(python, pick.release) and not await pick.release.is_latest()
    )


def _is_built_for(python: Python, candidate: Candidate | None) -> bool:
    return candidate is not None and python.abi() in candidate.file.abi_tags


async def _only_latest_declares(python: Python, release: Release) -> bool:
    """Whether a release has no classifier for a Python, though its package's latest release has."""
    latest = await _declares(python, release) is False and await release.package.latest_release()
    return bool(latest and await _declares(python, latest))


async def _is_older_and_undeclared(python: Python, release: Release) -> bool:
    return await _is_older(python, release) and not await _declares(python, release)


async def _is_older(python: Python, release: Release) -> bool:
    """Whether a release was published before a Python came out."""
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


async def _published_since(finder: CandidateFinder, name: Name, among: Bits) -> Bits:
    """The versions from the first one published after the Python, or from the last if none was."""
    bits = 0
    for version in finder.known_versions[name].rising(among):
        await checkpoint()
        candidate = await finder.candidate(name, version)
        if candidate and not (candidate.is_yanked or is_prerelease(version)):
            bits = among & -candidate.bit
            if not await _is_older(finder.options.target.python, candidate.release):
                break
    return bits
