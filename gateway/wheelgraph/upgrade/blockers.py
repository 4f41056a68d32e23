"""Says what still stands in the way of a plan, and why."""

from collections.abc import Iterable, Sequence

from wheelgraph.install.conflicts import join_clauses, suggestion_for, why_unusable
from wheelgraph.install.ranges import read_range
from wheelgraph.install.requirements import Candidate, applying
from wheelgraph.install.versions import Bits
from wheelgraph.runtime.work import checkpoint
from wheelgraph.upgrade.planner import Outcome
from wheelgraph.upgrade.vulnerabilities import KnownVulnerability
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.versions import finals_first
from wheelgraph_schema.types.upgrade import UpgradeBlocker

_DEEPEST_CHAIN = 4
_CONFLICT = "no set of versions with it meets the other requirements"


async def blockers_of(outcome: Outcome) -> list[UpgradeBlocker]:
    baseline, (_, picks, excused) = outcome.baseline, outcome.solution
    blockers = []
    for name in sorted({*picks, *excused} - baseline.left_alone):
        await checkpoint()
        if name in excused:
            reason = await _why_it_does_not_install(outcome, name)
            found = [(None, reason), *((e.record, reason) for e in _present(outcome, name))]
        else:
            unmet = [e for e in outcome.requested if e.name == name and not outcome.meets(e)]
            found = [(None, await _why_not_as_requested(outcome, name, each)) for each in unmet]
            for each in outcome.vulnerabilities.of(name, picks[name].bit):
                if each.must_be_fixed:
                    found.append((each.record, await _why_not_fixed(outcome, picks[name], each)))
        blockers += [UpgradeBlocker(name=name, vulnerability=v, explanation=e) for v, e in found]
    return blockers


def _present(outcome: Outcome, name: Name) -> list[KnownVulnerability]:
    return [each for each in outcome.vulnerabilities.present(name) if each.must_be_fixed]


def requests_against(outcome: Outcome, name: Name, bit: Bits) -> list[Dependency]:
    return [
        each for each in outcome.requested if each.name == name and not outcome.allows(each, bit)
    ]


def describe_need(who: object, dependency: Dependency) -> str:
    """Words such as "flask 1.1.4 needs Jinja2<3.0"."""
    # Old metadata has the range in brackets.
    wanted = dependency.requirement.partition(";")[0].replace(" (", "").strip(") ")
    return f"{who} needs {wanted}"


async def _why_it_does_not_install(outcome: Outcome, name: Name) -> str:
    versions, today = outcome.finder.known_versions[name], outcome.baseline.releases.get(name)
    if await outcome.finder.package(name).is_quarantined():
        return f"The index has quarantined {name} as unsafe."
    if not versions.ascending:
        suggestion = await suggestion_for(outcome.finder, name)
        return f"No index that the target uses has any release of {name}.{suggestion}"
    if today and not outcome.baseline.bits[name]:
        advice = "If it is private, ignore the package. If not, require another version."
        return f"The index has no release {today.version} of {name}. {advice}"
    version = today.version if today else await nearest(outcome, name, versions.all)
    reason = await obstacle(outcome, name, version, is_essential=True)
    reason = reason or f"{name} {version} does not fit: {_CONFLICT}"
    if name in outcome.provider.kept:
        return f"{reason}, and {name} is kept."
    return f"{reason}. No other release of {name} works either."


async def _why_not_as_requested(outcome: Outcome, name: Name, request: Dependency) -> str:
    start = f"The request asks for {request.requirement.strip()}"
    if not (bits := outcome.in_range(request)):
        return f"{start}, but {name} has no such release."
    reason = await obstacle(outcome, name, await nearest(outcome, name, bits), is_essential=True)
    return f"{start}, but {reason or _CONFLICT}."


async def _why_not_fixed(outcome: Outcome, pick: Candidate, known: KnownVulnerability) -> str:
    name = pick.release.package_name
    start = "" if known.is_present else f"The plan brings it in with {pick}. "
    versions = outcome.finder.known_versions[name]
    if not (fixed := versions.all & ~known.bits & -pick.bit):
        return f"{start}No {'later ' * bool(start)}release fixes it."
    version = await _first_usable(outcome, name, finals_first(versions.rising(fixed)))
    reason = await obstacle(outcome, name, version)
    return f"{start}The fix is in {version}, but {reason or _CONFLICT}."


async def nearest(outcome: Outcome, name: Name, bits: Bits) -> str:
    """The one of some versions that a plan would try first."""
    in_order = (each for part in outcome.provider.in_order(name, bits) for each in part)
    return await _first_usable(outcome, name, in_order)


async def _first_usable(outcome: Outcome, name: Name, versions: Iterable[str]) -> str:
    """The first that a plan could take, or else the first of all."""
    for version in (listed := [*versions]):
        if await outcome.provider.candidate(name, version):
            return version
    return listed[0]


async def why_not_on_target(outcome: Outcome, name: Name, version: str) -> str | None:
    """Why a release does not install on the target, whatever else is there."""
    finder, target = outcome.finder, outcome.finder.options.target
    if (candidate := await finder.candidate(name, version)) is None:
        return await why_unusable(finder, name, version)
    if not target.accepts_python(python := (await finder.declared(candidate)).requires_python):
        return f"{candidate} needs Python {python}, not {target.python_version}"
    return None


async def obstacle(
    outcome: Outcome,
    name: Name,
    version: str,
    chain: Sequence[Name] = (),
    *,
    is_essential: bool = False,
) -> str | None:
    """Why the plan does not take a release. `chain` has the packages that would need it.

    `is_essential` is for a package that must install or was requested. The plan would take a
    vulnerable release of that, so a vulnerability is then never the reason.
    """
    await checkpoint()
    finder, provider, pick = outcome.finder, outcome.provider, outcome.solution.picks.get(name)
    candidate = await finder.candidate(name, version)
    if (problem := await why_not_on_target(outcome, name, version)) or candidate is None:
        return problem
    if objection := await provider.objection_to(candidate):
        return f"{candidate} {objection}"
    if not provider.usable(name, candidate.bit):
        return f"{name} is kept at {outcome.baseline.releases[name].version}"
    if unmet := [*filter(outcome.meets, requests_against(outcome, name, candidate.bit))]:
        return f"{unmet[0].requirement.strip()} was requested"
    if caps := await _caps_on(outcome, candidate, chain):
        return join_clauses(caps)
    for each in () if is_essential else outcome.vulnerabilities.of(name, candidate.bit):
        if each.must_be_fixed and not (pick and pick.bit & each.bits):
            return f"{candidate} has {each.record.advisory_id}"
    return await _unmet_need(outcome, candidate, [*chain, name], is_essential=is_essential)


async def _caps_on(outcome: Outcome, candidate: Candidate, chain: Sequence[Name]) -> list[str]:
    """The picks that rule a release out. If some of them cannot give way, only those."""
    name = candidate.release.package_name
    is_lower = name in outcome.solution.picks and candidate.bit < outcome.solution.picks[name].bit
    firm, others = [], []
    for parent, dependency in outcome.needed_by[name]:
        own = parent.release.package_name
        if own in (*chain, name) or outcome.allows(dependency, candidate.bit):
            continue
        others.append(cap := describe_need(parent, dependency))
        if not is_lower and await _still_caps(outcome, parent, candidate):
            is_kept = own in outcome.provider.kept
            firm.append(f"{cap} ({'it is kept' if is_kept else 'no upgrade lifts that'})")
    return firm or others


async def _still_caps(outcome: Outcome, parent: Candidate, candidate: Candidate) -> bool:
    """Whether a parent's cap would stay below a candidate, however far that parent moved up."""
    finder, own, name = outcome.finder, parent.release.package_name, candidate.release.package_name
    versions = finder.known_versions[own]
    for version in versions.descending(outcome.provider.usable(own, versions.all & -parent.bit)):
        if latest := await outcome.provider.candidate(own, version):
            declared = (await finder.declared(latest)).dependencies
            on_it = (e for e in applying(declared, finder.options.target) if e.name == name)
            return latest is parent or not all(outcome.allows(e, -candidate.bit) for e in on_it)
    return False


async def _unmet_need(
    outcome: Outcome, candidate: Candidate, chain: Sequence[Name], *, is_essential: bool
) -> str | None:
    finder, (pins, picks, excused) = outcome.finder, outcome.solution
    extras = {
        extra for pin in pins if pin.candidate is picks.get(chain[-1]) for extra in pin.extras
    }
    extras.update(extra for e in outcome.requested if e.name == chain[-1] for extra in e.extras)
    declared = (await finder.declared(candidate)).dependencies
    for each in applying(declared, finder.options.target, extras):
        if each.name is None or each.name in (*chain, *excused) or len(chain) > _DEEPEST_CHAIN:
            continue
        bits = (await finder.versions(each.name)).in_range(read_range(each.specifier))
        if not bits:
            return f"{describe_need(candidate, each)}, and there is no such release"
        if each.name not in picks or not bits & picks[each.name].bit:
            version = await nearest(outcome, each.name, bits)
            if reason := await obstacle(
                outcome, each.name, version, chain, is_essential=is_essential
            ):
                return f"{describe_need(candidate, each)}, and {reason}"
    return None
