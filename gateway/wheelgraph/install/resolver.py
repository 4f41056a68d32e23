"""Resolves requirements into a plan."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wheelgraph.install import gaps
from wheelgraph.install.conflicts import advice_on, conflicts_of, explain_failure
from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.gaps import Gap
from wheelgraph.install.lookahead import Lookahead
from wheelgraph.install.notes import (
    remarks_on,
    remarks_on_lock,
    remarks_on_patch,
    remarks_on_target,
)
from wheelgraph.install.provider import Provider
from wheelgraph.install.requirements import Candidate, Pin, applying, requirements_of
from wheelgraph.install.search import NoSolutionError, UndecidedError, find_pins
from wheelgraph.projects.items import Skipped
from wheelgraph.projects.project import Project
from wheelgraph.runtime.budget import running_budget
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import WHEEL
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.types.install import InstallPlan, InstallPlanEntry, InstallPlanLink
from wheelgraph_schema.types.skipped import SkippedRequirement


class Resolution(NamedTuple):
    """A plan, and those of its notes that make it incomplete, other than what was skipped."""

    plan: InstallPlan
    gaps: Sequence[Gap]


async def resolve(finder: CandidateFinder, project: Project) -> Resolution:
    options, max_rounds = finder.options, running_budget().settings.max_resolution_rounds
    # What the extras of a locked package need is locked beside it.
    asked = (
        replace(each.dependency, extras=()) if each.is_locked else each.dependency
        for each in project.requirements
    )
    requirements = list(requirements_of(asked))
    lookahead = Lookahead(finder, requirements)
    provider = Provider(finder, lookahead)
    notes = [each.note for each in project.skipped if each.may_install]
    notes += remarks_on_target(options.target)
    try:
        lookahead.follow(requirements)
        pins = await find_pins(provider, requirements, max_rounds)
    except NoSolutionError as failure:
        found = list(gaps.about_markers(finder, project, provider.known_dependencies, ()))
        plan = InstallPlan(
            target=options.target,
            is_solved=False,
            conflicts=conflicts_of(finder, failure.causes),
            explanation=await explain_failure(finder, failure),
            notes=notes + [gap.text for gap in found],
            skipped=[*map(skipped_requirement, project.skipped)],
        )
        return Resolution(plan, found)
    except UndecidedError as failure:
        advice = await advice_on(finder, failure)
        raise LimitExceededError(
            f"The resolution took more than {max_rounds:,} steps.{advice}",
            "--max-resolution-rounds",
        ) from None
    finally:
        lookahead.stop()
    return await plan_of(finder, project, provider, pins, notes)


async def plan_of(
    finder: CandidateFinder,
    project: Project,
    provider: Provider,
    pins: Sequence[Pin],
    notes: list[str],
) -> Resolution:
    """The plan for the pins that a search has found."""
    target = finder.options.target
    extras_of = _extras_of(project, pins)
    candidates = sorted(extras_of, key=lambda candidate: candidate.release.package_name)
    found = [
        *gaps.about_markers(finder, project, provider.known_dependencies, pins),
        *gaps.about_files(finder, project, candidates),
    ]
    notes += [gap.text for gap in found]
    notes += await remarks_on_patch(finder, provider.without_files)
    known_names = {each.release.package_name for each in candidates}
    known_names.update(each.name for each in project.skipped if each.name)
    needed_by: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
    in_doubt = set()
    edges: list[tuple[str | None, Dependency]] = [
        (None, each.dependency) for each in project.requirements
    ]
    for candidate in candidates:
        await finder.context.checkpoint()
        name, declared = candidate.release.package_name, finder.known_declarations[candidate]
        needs = applying(declared.dependencies, target, extras_of[candidate])
        for dependency in needs:
            if dependency.name != name:
                needed_by[dependency.name][name] = None
                edges.append((name, dependency))
        if texts := gaps.about_dependencies(finder, candidate, extras_of[candidate]):
            in_doubt.add(candidate)
            if not gaps.is_hash_checked(finder, project, name):
                found += [Gap(name, text) for text in texts]
        notes += texts + remarks_on(candidate, declared, target, extras_of[candidate])
        if finder.rules[name].is_locked:
            lacking = [each.name for each in needs if each.name and each.name not in known_names]
            notes += await remarks_on_lock(finder, candidate, lacking)
    entries = [
        InstallPlanEntry(
            release=candidate.release,
            file=candidate.file,
            alternatives=candidate.alternatives,
            extras=sorted(extras_of[candidate]),
            required_by_names=list(needed_by[candidate.release.package_name]),
            needs_build=candidate.file.kind is not WHEEL,
            dependencies_known=candidate not in in_doubt,
        )
        for candidate in candidates
    ]
    names = {candidate.release.package_name for candidate in candidates}
    links = [
        InstallPlanLink(from_name=name, to_name=each.name, requirement=each.requirement)
        for (name, _), each in {(name, each.requirement): each for name, each in edges}.items()
        if each.name in names
    ]
    is_complete = not found and not any(each.may_install for each in project.skipped)
    plan = InstallPlan(
        target=target,
        is_solved=True,
        is_complete=is_complete,
        entries=entries,
        links=links,
        notes=notes,
        skipped=[*map(skipped_requirement, project.skipped)],
    )
    return Resolution(plan, found)


def skipped_requirement(item: Skipped, *, is_accepted: bool = False) -> SkippedRequirement:
    return SkippedRequirement(
        path=item.path or None,
        line=item.line,
        name=item.name,
        text=item.text,
        reason=item.reason,
        may_install=item.may_install,
        is_accepted=is_accepted,
    )


def _extras_of(project: Project, pins: Sequence[Pin]) -> Mapping[Candidate, set[str]]:
    by_name: defaultdict[str, set[str]] = defaultdict(set)
    for each in project.requirements:
        by_name[each.name].update(each.dependency.extras)
    for pin in pins:
        by_name[pin.candidate.release.package_name].update(pin.extras)
    return {pin.candidate: by_name[pin.candidate.release.package_name] for pin in pins}
