"""The ways in which an installer may depart from a plan. Any of them makes it incomplete."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.requirements import Candidate, Pin, applying
from wheelgraph.projects.items import Listed
from wheelgraph.projects.project import Project
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.errors import quoted
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.targets import Target


class Gap(NamedTuple):
    """A note on a plan, and the package that it is about."""

    name: Name
    text: str


def about_markers(
    finder: CandidateFinder, project: Project, tried: Collection[Pin], pins: Collection[Pin]
) -> Iterator[Gap]:
    """The unsettled markers that may have steered a search, other than those of its picks."""
    target, picked = finder.options.target, set(pins)
    names = {pin.candidate.release.package_name for pin in tried}
    for each in project.requirements:
        for text in _in_dependencies("The request", [each.dependency], target, ()):
            yield Gap(each.name, text)
    for each in project.constraints:
        if each.dependency.marker and (each.name in names or not pins):
            yield Gap(
                each.name,
                f"A constraint on {each.name} holds only if {quoted(each.dependency.marker)}, "
                "which the target does not settle; the plan applies it.",
            )
    noted = set()
    for pin in tried:
        name = pin.candidate.release.package_name
        if pin in picked or name in noted or finder.rules[name].is_locked:
            continue
        for dependency in finder.known_declarations[pin.candidate].dependencies or ():
            if _is_unsettled(dependency, target, pin.extras):
                noted.add(name)
                yield Gap(
                    name,
                    f"{pin.candidate} was passed over, but an installer may take it: it needs "
                    f"{dependency.name} only if {quoted(dependency.marker)}, which the target "
                    "does not settle.",
                )
                break


def about_dependencies(
    finder: CandidateFinder, candidate: Candidate, extras: Collection[str]
) -> list[str]:
    """Why a pick may need other packages than the plan has. A lock file leaves no such doubt."""
    if finder.rules[candidate.release.package_name].is_locked:
        return []
    declared = finder.known_declarations[candidate]
    gaps = _in_dependencies(str(candidate), declared.dependencies, finder.options.target, extras)
    if declared.is_dynamic and declared.dependencies is not None:
        gaps.append(f"{candidate} works out its dependencies when it is built, so they may differ.")
    return gaps


def is_hash_checked(finder: CandidateFinder, project: Project, name: Name) -> bool:
    """Whether its hashes put pip in the mode in which it installs only what the files list."""
    return finder.rules[name].hashes is not None and project.options.requires_hashes is not False


def about_files(
    finder: CandidateFinder, project: Project, candidates: Iterable[Candidate]
) -> Iterator[Gap]:
    """The picks that may not be the files that the project means, or that pip would refuse."""
    listed = (*project.requirements, *project.constraints)
    needs_hashes = project.options.requires_hashes
    if needs_hashes is None:
        needs_hashes = any(map(_turns_on_hash_checking, listed))
    for candidate in candidates:
        name = candidate.release.package_name
        rules = finder.rules[name]
        if not rules.allows_hash(candidate.file):
            problem = "has no file for the target with a hash that the project allows"
        elif needs_hashes and not rules.is_locked and rules.hashes is None:
            problem = "has no hash in the project, so pip refuses to install it"
        else:
            continue
        yield Gap(name, f"{candidate} {problem}.")


def _turns_on_hash_checking(item: Listed) -> bool:
    return bool(item.hashes) and not item.is_locked


def _in_dependencies(
    who: str, dependencies: Sequence[Dependency] | None, target: Target, extras: Collection[str]
) -> list[str]:
    """Each way in which the plan may differ from what `who` really needs."""
    if dependencies is None:
        return [f"{who} publishes no list of its dependencies, so more may be needed."]
    gaps = []
    for each in applying(dependencies, target, extras):
        if each.is_direct_reference:
            gaps.append(
                f"{who} needs {each.name or 'a package'} from an address, which is never fetched; "
                "the plan leaves it out."
            )
        elif not each.is_valid or each.name is None:
            gaps.append(
                f"{who} needs {quoted(each.requirement)}, which is not PEP 508. The plan goes by "
                "what can be read of it; pip 24.1 and later refuse such a release."
            )
        elif _is_unsettled(each, target, extras):
            gaps.append(
                f"{who} needs {each.name} only if {quoted(each.marker)}, which the target does "
                "not settle; the plan includes it."
            )
    return gaps


def _is_unsettled(dependency: Dependency, target: Target, extras: Collection[str]) -> bool:
    """Whether it has a marker that may or may not hold on the target."""
    condition = dependency.condition
    return bool(dependency.marker) and (
        condition is None or condition.holds(target.environment, extras) is None
    )
