"""Says what a plan changes, and why."""

from collections.abc import AsyncIterator

from wheelgraph.install.requirements import Candidate
from wheelgraph.install.versions import Bits
from wheelgraph.projects.items import pinned_version
from wheelgraph.runtime.work import checkpoint
from wheelgraph.upgrade.blockers import (
    describe_need,
    nearest,
    obstacle,
    requests_against,
    why_not_on_target,
)
from wheelgraph.upgrade.planner import Outcome
from wheelgraph.upgrade.search import changed_names
from wheelgraph.upgrade.vulnerabilities import KnownVulnerability
from wheelgraph_schema.model.enums import UpgradeReason
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.types.upgrade import UpgradeChange

_Reason = tuple[UpgradeReason, str]
_UNNEEDED = "Nothing needs it any longer."


async def changes_of(outcome: Outcome) -> list[UpgradeChange]:
    names = changed_names(outcome.baseline, outcome.solution)
    reasons = {name: reason for name in names if (reason := await _own_reason(outcome, name))}
    # Each change is explained by one that is nearer to a cause, so that none goes in a circle.
    while found := {
        name: (UpgradeReason.DEPENDENCY, text)
        for name in names
        if name not in reasons and (text := _link_to(outcome, name, reasons))
    }:
        reasons |= found
        await checkpoint()
    return [
        await _change(outcome, name, reasons.get(name) or await _other_reason(outcome, name))
        for name in names
    ]


def _fixed(outcome: Outcome, name: Name) -> list[KnownVulnerability]:
    pick = outcome.solution.picks.get(name)
    return [e for e in outcome.vulnerabilities.present(name) if not (pick and pick.bit & e.bits)]


async def _own_reason(outcome: Outcome, name: Name) -> _Reason | None:
    """Why a package must change, whatever the others do."""
    await checkpoint()
    baseline, pick = outcome.baseline, outcome.solution.picks.get(name)
    today, bit = baseline.releases.get(name), baseline.bits[name]
    for each in requests_against(outcome, name, bit):
        if outcome.meets(each):
            return UpgradeReason.REQUESTED, f"The request asks for {each.requirement.strip()}."
    if today and bit and (problem := await why_not_on_target(outcome, name, today.version)):
        return UpgradeReason.TARGET, f"{problem}."
    fixed = _fixed(outcome, name)
    if today and any(each.must_be_fixed for each in fixed):
        what = f"{len(fixed)} vulnerabilities" if fixed[1:] else fixed[0].record.advisory_id
        end = f", which {pick.release.version} does not have" if pick else ""
        return UpgradeReason.VULNERABLE, f"{name} {today.version} has {what}{end}."
    for goal, reason in outcome.support.items():
        if pick and goal.name == name and pick.bit & goal.bits:
            return UpgradeReason.TARGET, reason
    for each in (item.dependency for item in baseline.own_ranges if item.name == name):
        if pick and not outcome.allows(each, bit):
            return UpgradeReason.DEPENDENCY, f"{describe_need('The project', each)}."
    return None


def _link_to(outcome: Outcome, name: Name, explained: dict[Name, _Reason]) -> str | None:
    """How a change follows from one of those that are explained."""
    baseline, picks = outcome.baseline, outcome.solution.picks
    for each in baseline.needs.get(name, ()):
        if each.name not in explained or each.declared is None:
            continue
        start = describe_need(f"{name} {baseline.releases[name].version}", each.declared)
        if (other := picks.get(each.name)) is None:
            return f"{start}, which has to go."
        if not outcome.allows(each.declared, other.bit):
            is_vulnerable = explained[each.name][0] is UpgradeReason.VULNERABLE
            is_fix = is_vulnerable and not _passed_over(outcome, other)
            end = f"the fix is in {other.release.version}" if is_fix else f"the plan takes {other}"
            return f"{start}, and {end}."
    for parent, dependency in outcome.needed_by[name]:
        is_explained = parent.release.package_name in explained
        if is_explained and not outcome.allows(dependency, baseline.bits[name]):
            return f"{describe_need(parent, dependency)}."
    return None


async def _other_reason(outcome: Outcome, name: Name) -> _Reason:
    today, text = outcome.baseline.releases.get(name), None
    if name not in outcome.solution.picks:
        return UpgradeReason.DEPENDENCY, ""
    if today is not None:
        text = await obstacle(outcome, name, today.version)
    elif parents := outcome.needed_by[name]:
        text = describe_need(*parents[0])
    return UpgradeReason.DEPENDENCY, f"{text or 'The other changes need it'}."


def _passed_over(outcome: Outcome, pick: Candidate) -> Bits:
    """The versions between today's and a pick that have the same fixes, and meet the requests."""
    name = pick.release.package_name
    bits = outcome.baseline.later[name] & (pick.bit - 1)
    for known in _fixed(outcome, name):
        bits &= ~known.bits if known.must_be_fixed else -1
    for each in outcome.requested:
        bits &= outcome.in_range(each) if each.name == name and outcome.meets(each) else -1
    return bits


async def _remarks(outcome: Outcome, pick: Candidate, reason: UpgradeReason) -> AsyncIterator[str]:
    """Sentences on what may surprise in a change, such as a downgrade or a new vulnerability."""
    baseline, name = outcome.baseline, pick.release.package_name
    enough = _passed_over(outcome, pick)
    if enough and reason in (UpgradeReason.VULNERABLE, UpgradeReason.REQUESTED):
        version = await nearest(outcome, name, enough)
        causes = [f"as {problem}"] if (problem := await obstacle(outcome, name, version)) else []
        if any(e.name == name and pick.bit & e.bits and enough & ~e.bits for e in outcome.support):
            causes.append("to a release that was made for the target")
        if causes:
            yield f"It goes past {version}, {', and '.join(causes)}."
    if name in baseline.releases and not pick.bit & baseline.later[name]:
        yield "This is a downgrade, as no later release works with the rest."
    for each in dict.fromkeys(e.dependency for e in baseline.own_ranges if e.name == name):
        if not (pinned_version(each.specifier) or pick.bit & outcome.in_range(each)):
            yield f"It leaves the project's range {each.specifier}."
    if new := [e for e in outcome.vulnerabilities.of(name, pick.bit) if not e.is_present]:
        yield f"It brings in {', '.join(each.record.advisory_id for each in new)}."


async def _change(outcome: Outcome, name: Name, reason: _Reason) -> UpgradeChange:
    await checkpoint()
    today, pick = outcome.baseline.releases.get(name), outcome.solution.picks.get(name)
    remarks = [each async for each in _remarks(outcome, pick, reason[0])] if pick else [_UNNEEDED]
    return UpgradeChange(
        name=name,
        before=today.version if today else None,
        after=pick.release.version if pick else None,
        reason=reason[0],
        explanation=" ".join([reason[1], *remarks]).strip(),
        fixes=[each.record for each in _fixed(outcome, name)],
        release=pick.release if pick else None,
    )
