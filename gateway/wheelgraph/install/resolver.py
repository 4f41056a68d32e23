"""Resolves requirements into a plan."""

from collections import defaultdict
from collections.abc import Sequence

from wheelgraph.install.conflicts import conflicts_of, explain
from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.notes import doubts_about, remarks_on
from wheelgraph.install.prefetcher import Prefetcher
from wheelgraph.install.provider import Provider
from wheelgraph.install.requirements import Candidate, Pin, applying, requirements_of
from wheelgraph.install.search import NoSolutionError, Search, TooManyRoundsError
from wheelgraph.loader import Loader
from wheelgraph_schema.model.dependencies import Dependency, names_an_archive, read_dependency
from wheelgraph_schema.model.enums import WHEEL
from wheelgraph_schema.model.errors import BadInputError, LimitExceededError, quoted
from wheelgraph_schema.types.install import InstallPlan, InstallPlanEntry, InstallPlanLink

_BYTES_PER_SEARCH = 384 * 1024


async def resolve(loader: Loader, finder: CandidateFinder, texts: Sequence[str]) -> InstallPlan:
    options, max_rounds = finder.options, loader.budget.settings.max_resolution_rounds
    asked = []
    for text in texts:
        await loader.checkpoint()
        asked += applying([_read_requirement(text)], options.target)
    requirements = list(requirements_of(asked))
    prefetcher = Prefetcher(loader, finder, requirements)
    search = Search(Provider(finder, prefetcher), requirements, loader.checkpoint)
    loader.budget.hold(_BYTES_PER_SEARCH)
    try:
        prefetcher.follow(requirements)
        pins = await search.run(max_rounds)
    except NoSolutionError as failure:
        causes = failure.causes
        return InstallPlan(
            target=options.target,
            is_solved=False,
            conflicts=conflicts_of(causes),
            explanation=await explain(finder, causes),
        )
    except TooManyRoundsError:
        contested = ", ".join(name for name, _ in search.contested.most_common(3))
        advice = f" Narrow the versions of {contested}, or of what needs them." if contested else ""
        raise LimitExceededError(
            f"The resolution took more than {max_rounds:,} steps.{advice}",
            "--max-resolution-rounds",
        ) from None
    finally:
        prefetcher.stop()
        loader.budget.hold(-_BYTES_PER_SEARCH)
    return await _solved(finder, asked, pins)


def _read_requirement(text: str) -> Dependency:
    dependency = read_dependency(text)
    if dependency.is_direct_reference or names_an_archive(text):
        problem = "is an address or a file, and those are never read. Give a name and a range"
    elif not dependency.is_valid or dependency.name is None:
        problem = "is not a PEP 508 requirement"
    else:
        return dependency
    raise BadInputError("requirements", f"{quoted(text)} {problem}, such as flask[async]>=3,<4.")


async def _solved(
    finder: CandidateFinder, asked: Sequence[Dependency], pins: Sequence[Pin]
) -> InstallPlan:
    target = finder.options.target
    extras_of: defaultdict[Candidate, set[str]] = defaultdict(set)
    for pin in pins:
        extras_of[pin.candidate].update(pin.extras)
    candidates = sorted(extras_of, key=lambda candidate: candidate.release.package_name)
    notes = doubts_about("The request", asked, target, ())
    needed_by: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
    in_doubt = set()
    edges: list[tuple[str | None, Dependency]] = [(None, each) for each in applying(asked, target)]
    for candidate in candidates:
        await finder.context.checkpoint()
        name, declared = candidate.release.package_name, finder.known_declarations[candidate]
        for dependency in applying(declared.dependencies, target, extras_of[candidate]):
            if dependency.name != name:
                needed_by[dependency.name][name] = None
                edges.append((name, dependency))
        if doubts := doubts_about(
            str(candidate), declared.dependencies, target, extras_of[candidate]
        ):
            in_doubt.add(candidate)
        notes += doubts + remarks_on(candidate, declared, extras_of[candidate])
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
    return InstallPlan(
        target=target,
        is_solved=True,
        is_complete=not in_doubt,
        entries=entries,
        links=links,
        notes=notes,
    )
