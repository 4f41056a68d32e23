"""Assembles an upgrade plan, with what it skipped and what it could not check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as with_fields
from itertools import compress

from msgspec.structs import replace

from wheelgraph.install.resolver import Resolution, plan_of, skipped_requirement
from wheelgraph.projects.items import INSTALLED_SEPARATELY, NOT_INSTALLED, Listed, Skipped, skip
from wheelgraph.projects.project import Project
from wheelgraph.projects.scope import listing
from wheelgraph.upgrade.blockers import blockers_of
from wheelgraph.upgrade.changes import changes_of
from wheelgraph.upgrade.elsewhere import caps_elsewhere
from wheelgraph.upgrade.instructions import instructions_for
from wheelgraph.upgrade.instructions.upgrade import Upgrade
from wheelgraph.upgrade.planner import Outcome
from wheelgraph.upgrade.support import predates
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import WHEEL
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.types.audit_policy import Policy
from wheelgraph_schema.types.install import InstallPlan, InstallPlanEntry
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.upgrade import UpgradeBlocker, UpgradeChange, UpgradePlan

_MOVE_TO_ANOTHER_PYTHON = (
    "The project excludes this Python, so an edit admits it. If you do not mean to move, plan for "
    "a Python that it allows."
)


async def report_of(
    outcome: Outcome, request: ProjectRequest, project: Project, policy: Policy
) -> UpgradePlan:
    baseline = outcome.baseline
    changes, blockers = await changes_of(outcome), await blockers_of(outcome)
    met = [*filter(outcome.meets, outcome.requested)]
    plan, gaps = await _resolution_of(outcome, project, met)
    entries: dict[str, InstallPlanEntry] = {
        each.release.package_name: each for each in plan.entries
    }
    how = await instructions_for(Upgrade(request, project, plan.target, met, changes, entries))

    if stuck := [each.explanation for each in blockers if each.vulnerability is None]:
        plan = InstallPlan(
            target=plan.target, is_solved=False, explanation=" ".join(stuck), notes=plan.notes
        )
    skipped = [*how.skipped, *baseline.skipped, *await caps_elsewhere(outcome, project)]
    left_out = [each.note for each in skipped if each.may_install]
    plan.notes = [
        *policy.problems,
        *how.notes,
        *left_out,
        *plan.notes,
        *_note_on_dependents(outcome),
        *await _note_on_support(outcome),
    ]
    plan.is_complete &= not left_out
    # A lock file settles the dependencies of what it has, but not those of a new release.
    changed = {each.name for each in changes}
    in_doubt = (gap for gap in gaps if gap.name in changed or not baseline.lists_all_packages)
    skipped += [skip(None, name, text, name=name) for name, text in in_doubt]
    unchecked = [*_unchecked(outcome)]
    plan.skipped = [
        skipped_requirement(each, is_accepted=each.name in policy.packages)
        for each in (*skipped, *unchecked)
    ]
    # As in an audit, `allowSkipped` passes no unchecked release, and no project without releases.
    doubts = unchecked if policy.allows_skipped and baseline.releases else [*skipped, *unchecked]
    move = [_MOVE_TO_ANOTHER_PYTHON] if how.admits_target else []
    return UpgradePlan(
        is_solved=plan.is_solved,
        is_complete=not any(e.may_install and e.name not in policy.packages for e in doubts),
        summary=" ".join(
            [*_counts(outcome, plan, changes, blockers), *move, *_omissions(project, skipped)]
        ),
        changes=changes,
        edits=how.edits,
        blockers=blockers,
        install_plan=plan,
        commands=how.commands,
    )


async def _resolution_of(
    outcome: Outcome, project: Project, met: Sequence[Dependency]
) -> Resolution:
    """The install plan. Its roots have no ranges, since the project's own may be edited."""
    roots = [
        Listed(None, each.name, replace(each, requirement=each.name, specifier=None))
        for each in (*(root.dependency for root in outcome.baseline.roots), *met)
        if each.name
    ]
    after = Project(roots, options=with_fields(project.options, requires_hashes=False))
    return await plan_of(outcome.finder, after, outcome.provider, outcome.solution.pins, [])


async def _note_on_support(outcome: Outcome) -> list[str]:
    target, picks = outcome.finder.options.target, outcome.solution.picks
    are_old = await outcome.finder.context.gather(
        predates(target.python, each) for each in picks.values()
    )
    if not (names := [*compress(picks, are_old)]):
        return []
    advice = " If the project is moving to that Python, plan with --prefer-supported."
    return [
        f"These seem older than Python {target.environment['python_version']}, and have later "
        f"releases: {listing(names)}.{'' if outcome.support else advice}"
    ]


def _note_on_dependents(outcome: Outcome) -> list[str]:
    """A note on the packages that stay while a dependency moves to another major version."""
    baseline, names = outcome.baseline, set[Name]()
    moved = baseline.moved(outcome.solution.picks)
    for name in moved.keys() & baseline.releases.keys():
        if _major(moved[name].release) != _major(baseline.releases[name]):
            names.update(parent.release.package_name for parent, _ in outcome.needed_by[name])
    if not (behind := [each for each in names - moved.keys() if baseline.later[each]]):
        return []
    return [
        "These stay, though they have later releases and a package that they need moves to "
        f"another major version. Test them first: {listing(behind)}."
    ]


def _major(release: Release) -> str:
    return release.version.partition(".")[0]


def _unchecked(outcome: Outcome) -> Iterator[Skipped]:
    for name, pick in sorted(outcome.solution.picks.items()):
        if reason := outcome.vulnerabilities.unchecked.get((name, pick.release.version)):
            yield skip(None, str(pick), f"It could not be checked. {reason}", name=name)


def _counts(
    outcome: Outcome,
    plan: InstallPlan,
    changes: Sequence[UpgradeChange],
    blockers: Sequence[UpgradeBlocker],
) -> Iterator[str]:
    picks, known = outcome.solution.picks, outcome.vulnerabilities
    accepted = sum(not e.must_be_fixed for name in picks for e in known.of(name, picks[name].bit))
    fixed = sum(len(each.fixes) for each in changes)
    left = sum(each.vulnerability is not None for each in blockers)
    yield f"{len(changes):,} change{'s' * (len(changes) != 1)} for {plan.target.label}."
    if fixed or left or accepted:
        more = f", {accepted:,} accepted by the policy" if accepted else ""
        yield f"Vulnerabilities: {fixed:,} fixed, {left:,} left{more}."
    if stuck := {each.name for each in blockers if each.vulnerability is None}:
        yield f"These do not install there as asked: {listing(stuck)}."
    if unbuilt := [name for name, each in picks.items() if each.file.kind is not WHEEL]:
        yield f"These must be built from source there, which may fail: {listing(unbuilt)}."
    if count := sum(each.may_install for each in plan.skipped):
        yield f"{count:,} skipped or not checked."


def _omissions(project: Project, skipped: Sequence[Skipped]) -> Iterator[str]:
    if others := {each.text for each in skipped if each.reason == NOT_INSTALLED}:
        yield f"These are for other machines or groups, and were not checked: {listing(others)}."
    if files := {each.text for each in skipped if each.reason == INSTALLED_SEPARATELY}:
        yield f"These files were not planned. Name them too if they share pins: {listing(files)}."
    if project.lacks_lock:
        yield "No lock file was read. If there is one, name its folder, as its versions may differ."
    yield from project.notes_on_unchosen()
