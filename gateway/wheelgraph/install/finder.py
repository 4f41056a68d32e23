"""Finds the candidates that the sources offer to one target."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import NamedTuple

from wheelgraph.install.ranges import Intersection, Range
from wheelgraph.install.requirements import PYTHON, Candidate
from wheelgraph.install.rules import Rules, RulesByName
from wheelgraph.install.versions import Bits, VersionList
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
        self.known_versions: dict[Name, VersionList] = {PYTHON: VersionList(())}
        self.known_candidates: dict[tuple[Name, str], Candidate | None] = {}
        self.known_declarations: dict[Candidate, Declared] = {}

    def package(self, name: Name) -> Package:
        return self._packages.get(name) or self._packages.setdefault(
            name, Package(name, self.context, is_for_installer=True)
        )

    async def versions(self, name: Name) -> VersionList:
        if name not in self.known_versions:
            package, uses_piwheels = self.package(name), self.options.target.uses_piwheels
            if uses_piwheels:
                package.prefetch_builds()
            # PyPI is asked by name first, or piwheels' shorter list would hide its outage.
            is_listed = await package.versions(PYPI) or uses_piwheels
            ascending = await package.current_versions() if is_listed else ()
            self.known_versions.setdefault(name, VersionList(ascending))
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
                bit = (await self.versions(name)).bit_of(version)
                found = Candidate(release, best, files, is_yanked, bit)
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

    async def best(self, name: Name, ranges: Sequence[Range]) -> Candidate | None:
        """The first candidate that pip would try."""
        versions = await self.versions(name)
        wanted = [Intersection(versions, each, None) for each in ranges]
        candidates = matching(name, versions, wanted, self.rules[name], self.candidate)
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
    versions: VersionList,
    ranges: Sequence[Intersection],
    rules: Rules,
    candidate_of: Callable[[Name, str], Awaitable[Candidate | None]],
    skipped: Bits = 0,
) -> AsyncGenerator[Candidate, None]:
    """The candidates that pip would try, in its order.

    Adding a range removes only the candidates outside it.
    What is `skipped` is left out, but still counts as a reason to take no prerelease or yank.
    """
    all_ranges: list[Range | Intersection] = [*ranges, *rules.ranges]
    is_pinned = any(each.is_pinned for each in all_ranges)
    is_named = not rules.prefers_finals and any(each.names_prerelease for each in all_ranges)
    bits = versions.in_ranges(rules.ranges) & versions.eligible(is_pinned=is_pinned)
    for each in ranges:
        bits &= each.bits

    async def has_any(*, finals_only: bool = False, unyanked_only: bool = False) -> bool:
        for version in versions.descending(bits):
            if finals_only and is_prerelease(version):
                continue
            found = await candidate_of(name, version)
            if found and not (unyanked_only and found.is_yanked):
                return True
        return False

    later: list[Candidate] = []
    takes_prereleases = rules.prereleases
    for version in versions.descending(bits & ~skipped):
        if is_prerelease(version):
            if takes_prereleases is None:
                takes_prereleases = is_named or not await has_any(finals_only=True)
            if not takes_prereleases:
                continue
        if (candidate := await candidate_of(name, version)) is None:
            continue
        if candidate.is_yanked and (not is_pinned or await has_any(unyanked_only=True)):
            continue
        if rules.demerits(candidate.file):
            later.append(candidate)
        else:
            yield candidate
    for candidate in sorted(later, key=lambda each: rules.demerits(each.file)):
        yield candidate
