"""Finds the candidates that the sources offer to one target."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import NamedTuple

from wheelgraph.install.ranges import Ranges, in_range
from wheelgraph.install.requirements import Candidate
from wheelgraph.install.rules import Rules, RulesByName
from wheelgraph.projects.project import Project
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import PIWHEELS, PYPI, WHEEL
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.plain_text import is_plain_filename, is_plain_version
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import is_prerelease
from wheelgraph_schema.types.file import File
from wheelgraph_schema.types.install import ResolveOptions
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.release_selection import candidate_files


class Declared(NamedTuple):
    """What a file says of itself, as far as that can be learned without downloading it."""

    dependencies: Sequence[Dependency] | None
    requires_python: str | None = None
    extras: Sequence[str] = ()
    is_dynamic: bool = False
    """It is a source archive whose build may come to other dependencies."""


class CandidateFinder:
    """One resolution's view of the sources. The provider reads its known answers directly."""

    def __init__(self, context: Context, options: ResolveOptions, project: Project) -> None:
        self.context = context
        self.options = options
        self.rules = RulesByName(project)
        self._packages: dict[Name, Package] = {}
        self.known_versions: dict[Name, Sequence[str]] = {}
        self.known_candidates: dict[tuple[Name, str], Candidate | None] = {}
        self.known_declarations: dict[Candidate, Declared] = {}

    def package(self, name: Name) -> Package:
        return self._packages.get(name) or self._packages.setdefault(
            name, Package(name, self.context, is_for_installer=True)
        )

    async def versions(self, name: Name) -> Sequence[str]:
        if name not in self.known_versions:
            package, uses_piwheels = self.package(name), self.options.target.uses_piwheels
            if uses_piwheels:
                package.prefetch_builds()
            # PyPI is asked by name first, or piwheels' shorter list would hide its outage.
            is_listed = await package.versions(PYPI) or uses_piwheels
            self.known_versions[name] = await package.current_versions() if is_listed else ()
        return self.known_versions[name]

    async def candidate(self, name: Name, version: str) -> Candidate | None:
        """The release, if it has a file that may be chosen."""
        if (name, version) not in self.known_candidates:
            release = self.package(name).listed(version)
            fitting = await self.fitting_files(release)
            files = [file for file in fitting if await self._is_in_time(release, file)]
            # With no file of an allowed hash, pip goes on to the best one, and then fails.
            files = [file for file in files if self.rules[name].allows_hash(file)] or files
            found = None
            if best := self.options.target.best_file(files):
                is_yanked = bool(best.is_yanked or await release.is_yanked())
                found = Candidate(release, best, files, is_yanked)
            # Candidates are compared by identity, and another coroutine may have been quicker.
            self.known_candidates.setdefault((name, version), found)
        return self.known_candidates[name, version]

    async def fitting_files(self, release: Release) -> list[File]:
        """The files that the target can use, and that can be written in a plan."""
        target = self.options.target
        fits = target.can_use if self.options.allows_source_builds else target.fits_wheel
        files = await candidate_files(release, target) if is_plain_version(release.version) else []
        allowed = filter(self.rules[release.package_name].allows_kind, files)
        return [file for file in allowed if fits(file) and is_plain_filename(file.filename)]

    async def _is_in_time(self, release: Release, file: File) -> bool:
        asked, own = self.options.published_before, self.rules[release.package_name].cutoff
        if not (asked or own):
            return True
        date = await release.published_at() if file.source is PIWHEELS else file.uploaded_at
        date = date or await self._date_in_json(release, file)
        if date is None and asked:
            raise BadInputError(
                "publishedBefore", f"{file.source.label} gives no date for {file.filename}."
            )
        # uv takes a file without a date for one that is too new.
        return date is not None and date <= min(filter(None, (asked, own)))

    async def _date_in_json(self, release: Release, file: File) -> Timestamp | None:
        """A mirror's JSON may have the date that its Simple page lacks."""
        listed = await Package(release.package_name, self.context).in_index(release.version)
        same = (each for each in listed.files if each.filename == file.filename) if listed else ()
        return next((each.uploaded_at for each in same), None)

    async def declared(self, candidate: Candidate) -> Declared:
        if candidate not in self.known_declarations:
            own = await candidate.file.metadata(self.context)
            if own is None or own.dependencies is None:
                dependencies = await candidate.release.find_dependencies()
                declared = Declared(dependencies, is_dynamic=await _is_dynamic(candidate))
            else:
                declared = Declared(own.dependencies, own.requires_python, own.provides_extra or ())
            self.known_declarations[candidate] = declared
        return self.known_declarations[candidate]

    async def best(self, name: Name, ranges: Ranges) -> Candidate | None:
        """The first candidate that pip would try."""
        versions = await self.versions(name)
        candidates = matching(name, versions, ranges, self.rules[name], self.candidate)
        first = await anext(candidates, None)
        await candidates.aclose()
        return first


async def _is_dynamic(candidate: Candidate) -> bool:
    if candidate.file.kind is WHEEL:
        return False
    fields = (await candidate.release.metadata()).dynamic or ()
    return any(each.lower().replace("_", "-") == "requires-dist" for each in fields)


async def matching(
    name: Name,
    ascending: Sequence[str],
    ranges: Ranges,
    rules: Rules,
    candidate_of: Callable[[Name, str], Awaitable[Candidate | None]],
) -> AsyncGenerator[Candidate, None]:
    """The candidates that pip would try, in its order."""
    ranges = [*ranges, *rules.ranges]
    is_pinned = any(each.is_pinned for each in ranges)
    # Prereleases count when a range names one, or when no final release could be taken at all.
    is_named = not rules.prefers_finals and any(each.names_prerelease for each in ranges)
    passes = [False] if is_named else [True, False]
    yanked: list[Candidate] = []
    later: list[Candidate] = []
    found_any = False
    for finals_only in passes if rules.prereleases is None else [not rules.prereleases]:
        for version in in_range(ascending, ranges):
            if finals_only and is_prerelease(version):
                continue
            if (candidate := await candidate_of(name, version)) is None:
                continue
            if candidate.is_yanked:
                yanked.append(candidate)
            elif rules.demerits(candidate.file):
                later.append(candidate)
            else:
                found_any = True
                yield candidate
        if found_any or later or yanked:
            break
    for candidate in sorted(later, key=lambda each: rules.demerits(each.file)):
        yield candidate
    for candidate in yanked if is_pinned and not (found_any or later) else ():
        yield candidate
