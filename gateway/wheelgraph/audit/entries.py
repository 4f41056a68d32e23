"""Makes an audit's entries. Each field of an entry fetches what it needs when it is asked for."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace as with_fields
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from wheelgraph.audit.merging import Wanted, is_pin_of, key_of, merge, settle
from wheelgraph.audit.omissions import why_nothing_is_installed
from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.origins import index_mismatch, index_mismatch_of_missing
from wheelgraph.install.ranges import read_range
from wheelgraph.install.resolver import resolve, skipped_requirement
from wheelgraph.projects.items import Effect, Listed, Skipped, skip
from wheelgraph.projects.project import Project
from wheelgraph_schema.context import Context
from wheelgraph_schema.documents.package import if_up, load_advisories
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import canonical_version, read_specifier
from wheelgraph_schema.types.audit_entry import NO_SUCH_PACKAGE, RequirementsAuditEntry
from wheelgraph_schema.types.audit_policy import Policy
from wheelgraph_schema.types.install import ResolveOptions
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.skipped import SkippedRequirement

_DEPENDENCIES = "the dependencies"


class _Origin(NamedTuple):
    """An entry, with the requirements and the project that may name its index."""

    entry: RequirementsAuditEntry
    listed: Sequence[Listed]
    project: Project


class AuditBuilder:
    """The entries of one audit as they are made, and what it has to skip."""

    def __init__(
        self, context: Context, project: Project, target: Target | None, policy: Policy
    ) -> None:
        self._context = context
        self._project = project
        self._target = target
        self._policy = policy
        self.entries: list[RequirementsAuditEntry] = []
        self._skipped = list(project.skipped)
        self._resolved: dict[str, list[str]] = {}
        """The names that need each package of the plan."""
        self._with_unknown_needs: set[str] = set()
        self._advisories_lock = asyncio.Lock()
        self._has_advisories = False
        self._origins: list[_Origin] = []

    async def resolve(self, target: Target) -> dict[Name, Release]:
        """The releases that installing what is not locked would take."""
        project = self._project
        asked = [each for each in project.requirements if not each.is_locked]
        dependencies = f"{_DEPENDENCIES} of {project.path}" if project.path else _DEPENDENCIES
        unlocked = with_fields(project, requirements=asked, skipped=[])
        finder = self._finder(unlocked, target)
        try:
            # A private package must not keep the dependencies of the others from being checked.
            fits = await self._context.gather(map(partial(_has_candidate, finder), asked))
            unlocked.requirements = [each for each, ok in zip(asked, fits, strict=True) if ok]
            plan, gaps = await resolve(finder, unlocked)
        except UpstreamUnavailableError as error:
            self._skipped.append(skip(None, dependencies, error.message))
            return {}
        unfit = [each for each, ok in zip(asked, fits, strict=True) if not ok]
        for each in unfit:
            reason = f"No release of it fits {target.label}, so its dependencies are unknown."
            is_unknown = await if_up(Package(each.name, self._context).exists()) is False
            self._skip(each, NO_SUCH_PACKAGE if is_unknown else reason)
        if not plan.is_solved:
            reason = f"No versions fit {target.label}. {plan.explanation}"
            self._skipped.append(skip(None, dependencies, reason))
            return {}
        self._skipped += [skip(None, name, text, name=name) for name, text in gaps]
        self._resolved = {e.release.package_name: e.required_by_names for e in plan.entries}
        unknown = (each for each in plan.entries if not each.dependencies_known)
        self._with_unknown_needs = {each.release.package_name for each in unknown}
        picks = {entry.release.package_name: entry.release for entry in plan.entries}
        # Another package may have brought in a version that the project does not allow.
        for each in unfit:
            picks.pop(each.name, None)
        return picks

    async def add_all(self, resolved: dict[Name, Release]) -> None:
        wanted: list[Wanted] = []
        listed = self._project.listed_by_name()
        for items in (each for each in listed.values() if not each[0].is_constraint):
            await self._context.checkpoint()
            pick = resolved.get(items[0].name)
            wanted += merge(items) if pick is None else settle(items, pick.version)
        order = {id(each): position for position, each in enumerate(self._project.requirements)}
        made: dict[tuple[object, ...], tuple[Wanted, RequirementsAuditEntry]] = {}
        for each in sorted(wanted, key=lambda each: order[id(each.item)]):
            await self._context.checkpoint()
            if (key := key_of(each)) not in made:
                made[key] = each, self._entry_of(each)
            others = (e for e in listed[each.item.name] if not (e.is_locked or e is each.item))
            items = [each.item] if each.item.is_locked else [each.item, *others]
            self._origins.append(_Origin(made[key][1], items, self._project))
        await self._match_by_files(made.values())
        self.entries = [entry for _, entry in made.values()]
        for name, release in resolved.items():
            if (name, canonical_version(release.version)) not in made:
                self.entries.append(entry := self._entry_of_dependency(release))
                self._origins.append(_Origin(entry, listed[name], self._project))
        self._name_dependents()
        self._name_needs()
        for entry, named, _ in self._origins:
            entry.is_pinned |= any(is_pin_of(each, entry.version) for each in named)

    def _name_needs(self) -> None:
        """Sets `needs` from the lock file, or else from the plan."""
        planned = defaultdict(set)
        for name, dependents in self._resolved.items():
            for each in dependents:
                planned[each].add(name)
        for entry, listed, _ in self._origins:
            if listed and listed[0].needs is not None:
                # PDM locks a release again for each set of its extras.
                entry.needs = {*(entry.needs or ()), *listed[0].needs} - {entry.name}
            elif entry.name in self._resolved and entry.name not in self._with_unknown_needs:
                entry.needs = planned[entry.name] - {entry.name}

    def _name_dependents(self) -> None:
        """Sets `required_by_names` from the plan and the lock file, as far as they tell."""
        dependents = defaultdict(set, {name: set(by) for name, by in self._resolved.items()})
        needs = self._project.locked_needs
        for name, needed in needs.items():
            for each in needed:
                dependents[each].add(name)
        is_whole = all(each.name in needs or each.name in self._resolved for each in self.entries)
        for entry in self.entries:
            if is_whole or entry.name in dependents:
                entry.required_by_names = sorted(dependents[entry.name])

    async def merge_with(self, others: Sequence["AuditBuilder"]) -> None:
        """Adds the entries and skipped items of other installations, each release once."""
        entries = [entry for each in (self, *others) for entry in each.entries]
        releases = await self._context.gather(if_up(each.release()) for each in entries)
        distinct: dict[tuple[str, str | None], RequirementsAuditEntry] = {}
        for entry, release in zip(entries, releases, strict=True):
            entry.load_advisories = self._load_advisories
            distinct.setdefault((entry.name, release.version if release else entry.version), entry)
        self.entries = list(distinct.values())
        for other in others:
            self._skipped += other._skipped
            self._origins += other._origins
        self._skipped = list(dict.fromkeys(self._skipped))

    def _entry_of(self, wanted: Wanted) -> RequirementsAuditEntry:
        item, specifier = wanted.item, read_specifier(wanted.specifier)
        if (prereleases := self._project.options.prereleases.get(item.name)) is not None:
            specifier = SpecifierSet(wanted.specifier or ">=0.dev0", prereleases=prereleases)
        if not wanted.is_exact:
            self._skip(item, "The ranges on this package are too long to be joined.")
        return RequirementsAuditEntry(
            subject=Package(item.name, self._context),
            specifier=specifier,
            target=self._target,
            policy=self._policy,
            load_advisories=self._load_advisories,
            is_listed=True,
            is_direct=not item.is_locked or item.name in self._project.direct_names,
            hashes=item.hashes,
            path=item.path or None,
            line=item.line,
            requirement=item.dependency.requirement,
            name=item.name,
            version=wanted.version,
        )

    def _entry_of_dependency(self, release: Release) -> RequirementsAuditEntry:
        return RequirementsAuditEntry(
            subject=release.package,
            specifier=None,
            target=self._target,
            policy=self._policy,
            load_advisories=self._load_advisories,
            match=release,
            path=None,
            line=None,
            requirement=f"{release.package_name}=={release.version}",
            name=release.package_name,
            version=release.version,
        )

    async def _match_by_files(self, made: Iterable[tuple[Wanted, RequirementsAuditEntry]]) -> None:
        """Finds the release for each range whose match depends on which files are allowed."""
        options = self._project.options
        finder = None if self._target is None else self._finder(self._project, self._target)

        async def match(wanted: Wanted, entry: RequirementsAuditEntry) -> None:
            name = wanted.item.name
            if finder is None:
                self._skip(
                    wanted.item, "Which release is taken depends on its files. Name a target."
                )
            elif best := await if_up(finder.best(name, [read_range(wanted.specifier)])):
                entry.match = best.release
            else:
                self._skip(wanted.item, "No release of it was found with a file that is allowed.")

        await self._context.gather(
            match(wanted, entry)
            for wanted, entry in made
            if wanted.version is None
            and (
                options.prefers_wheels
                or options.wheels.get(wanted.item.name) is not None
                or options.cutoff_for(wanted.item.name)
                or wanted.item.hashes
            )
        )

    def report_unused_constraints(self) -> None:
        names = {each.name for each in self._project.requirements}
        if unused := [each for each in self._project.constraints if each.name not in names]:
            text = ", ".join(each.dependency.requirement for each in unused[:100])
            reason = "These constrain only dependencies, which this audit does not resolve."
            self._skipped.append(
                replace(skip(None, text, reason, Effect.NONE), path=unused[0].path)
            )

    def report_nothing_to_check(self, project: Project) -> None:
        if not self.entries and (reason := why_nothing_is_installed(project)):
            self._skipped.append(skip(None, _DEPENDENCIES, reason))

    async def _load_advisories(self) -> None:
        async with self._advisories_lock:
            if not self._has_advisories:
                await load_advisories([entry.subject for entry in self.entries])
                self._has_advisories = True

    def _finder(self, project: Project, target: Target) -> CandidateFinder:
        options = ResolveOptions(target, published_before=None, allows_source_builds=True)
        return CandidateFinder(self._context, options, project)

    def _skip(self, item: Listed, reason: str) -> None:
        self._skipped.append(_skipped_for(item, reason))

    async def find_skipped(self) -> list[SkippedRequirement]:
        gaps = await self._context.gather(map(_unless_from_its_index, self._origins))
        return [
            skipped_requirement(each, is_accepted=each.name in self._policy.packages)
            for each in (*self._skipped, *dict.fromkeys(filter(None, gaps)))
        ]


async def _has_candidate(finder: CandidateFinder, item: Listed) -> bool:
    return await finder.best(item.name, [read_range(item.dependency.specifier)]) is not None


async def _unless_from_its_index(origin: _Origin) -> Skipped | None:
    entry, listed, project = origin
    if (release := await if_up(entry.release())) is None:
        mismatch = await index_mismatch_of_missing(entry.subject, listed, project)
    else:
        mismatch = await index_mismatch(release, listed, project)
    if mismatch is None:
        return None
    skipped = skip(
        entry.line, entry.requirement, f"It {mismatch}", Effect.MAY_DIFFER, entry.subject.name
    )
    return replace(skipped, path=entry.path or "")


def _skipped_for(item: Listed, reason: str) -> Skipped:
    skipped = skip(item.line, item.dependency.requirement, reason, Effect.MAY_DIFFER, item.name)
    return replace(skipped, path=item.path)
