"""Known vulnerabilities in a file of requirements."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Protocol

import strawberry
from packaging.specifiers import SpecifierSet
from strawberry import Private

from wheelgraph_schema.context import Context, Service
from wheelgraph_schema.documents.package import if_up
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.projects import ProjectFile, ProjectRequest
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import read_specifier, read_version, satisfies, version_key
from wheelgraph_schema.types import release_selection
from wheelgraph_schema.types.declare import Info, about, field, resolver
from wheelgraph_schema.types.fixed_release import lowest_fix
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.target import InstallTargetInput, target_of
from wheelgraph_schema.types.vulnerability import PackageVulnerability


@strawberry.type(description="One requirement, and what is known against it.")
class RequirementsAuditEntry:
    subject: Private[Package]
    specifier: Private[SpecifierSet | None]
    target: Private[Target | None]
    match: Private[Release | None] = None
    """The release that is checked, once it has been found."""
    path: str | None = field(
        "The file that names it; null for a resolved dependency, and in `auditRequirements`."
    )
    line: int | None = field(
        "From 1, in the requirements file that names it; null where there is no such line."
    )
    requirement: str = field(
        "As written, without its comment and options; name==version for a resolved dependency."
    )
    name: str = field("Normalized.")
    version: str | None = field(
        "The version that it, a constraint or a resolution pins; null when it is not pinned."
    )

    @resolver("Null when no source has it.")
    async def package(self) -> Package | None:
        return self.subject if await self.subject.exists() else None

    @resolver(
        "The pinned release, else the best match. A pin of 1.0 also finds 1.0+cpu, "
        "and a pin of 1.0+cpu also finds 1.0."
    )
    async def release(self) -> Release | None:
        package, specifier, target = self.subject, self.specifier, self.target
        await package.context.checkpoint()
        if self.version is not None:
            self.match = self.match or await _find_pinned(package, self.version)
            return self.match
        if self.match is None and target is not None:
            self.match = await release_selection.best_match(
                package, specifier, target, or_source=True
            )
        self.match = self.match or await release_selection.best_match(package, specifier)
        return self.match

    @resolver("Whether the index has withdrawn the whole package as unsafe. It is then unchecked.")
    async def is_quarantined(self) -> bool | None:
        return await self.subject.is_quarantined()

    @resolver("Whether the latest release is higher than that one.")
    async def is_outdated(self) -> bool | None:
        release = await self.release()
        if release is None or (latest := await self.subject.latest_release()) is None:
            return None
        # Without the last part of the key, which tells equal versions apart by their spelling.
        return version_key(latest.version)[:2] > version_key(release.version)[:2]

    @resolver(
        "That release's, without withdrawn ones. Null when they could not be learned.",
        list[PackageVulnerability] | None,
    )
    async def vulnerabilities(self) -> Sequence[Vulnerability] | None:
        return await release.vulnerabilities() if (release := await self.release()) else None

    @resolver(
        "The lowest later release, not yanked, that fixes all of them; "
        "null when there is none or no need."
    )
    async def fixed_release(self) -> Release | None:
        release, known = await self.release(), await self.vulnerabilities()
        return await lowest_fix(release, known) if release and known else None

    @resolver("With a target: whether a wheel installs there.")
    async def has_wheel(self) -> bool | None:
        if self.target is None or (release := await self.release()) is None:
            return None
        return await release_selection.has_wheel(release, self.target)


async def _find_pinned(package: Package, text: str) -> Release | None:
    """The release with this version, else one that differs from it only in a local part."""
    if (release := await package.find_release(text)) or (version := read_version(text)) is None:
        return release
    if version.local:
        return await package.find_release(version.public)
    pin = read_specifier(f"=={version}")
    for each in reversed(await package.current_versions()):
        if "+" in each and satisfies(each, pin):
            return package.listed(each)
    return None


@strawberry.type(description="A part of the text that was not checked.")
class SkippedRequirement:
    path: str | None = field(
        "The file that has it; null for a gap in the resolution, and in `auditRequirements`."
    )
    line: int | None = field("From 1; null unless it is in a requirements file.")
    name: str | None = field("The package that it is about, normalized, if there is one.")
    text: str = field("As written, with any password or query in an address hidden.")
    reason: str = field("Why, for a person to read.")
    may_install: bool = field(
        "Whether it can bring in packages or releases, which then went unchecked. "
        "False for such as --trusted-host."
    )


@strawberry.type(description="What is known against the packages that a text names.")
class RequirementsAudit:
    entries: list[RequirementsAuditEntry] = field(
        "One for each release to check, in the order of the text; then resolved dependencies."
    )
    find_skipped: Private[Callable[[], Awaitable[list[SkippedRequirement]]]]

    @resolver(
        "What was not checked, and why: options, includes, paths, URLs, malformed lines, "
        "other indexes."
    )
    async def skipped(self) -> list[SkippedRequirement]:
        return await self.find_skipped()

    @resolver("Entries with at least one vulnerability.")
    async def vulnerable_count(self, info: Info) -> int:
        return sum(map(bool, await self._check_all(info.context)))

    @resolver(
        "Entries whose vulnerabilities could not be learned. A clean audit has none of these."
    )
    async def unchecked_count(self, info: Info) -> int:
        return (await self._check_all(info.context)).count(None)

    async def _check_all(self, context: Context) -> list[Sequence[Vulnerability] | None]:
        async def check(entry: RequirementsAuditEntry) -> Sequence[Vulnerability] | None:
            return await if_up(entry.vulnerabilities())

        return await context.gather(map(check, self.entries))


class Auditor(Protocol):
    """The maker of audits."""

    async def audit(
        self,
        context: Context,
        request: ProjectRequest,
        target: Target | None,
        *,
        is_transitive: bool,
    ) -> RequirementsAudit:
        """With a target and `is_transitive`, what is not locked is resolved first."""


AUDITOR: Service[Auditor] = Service("auditor")


@strawberry.type
class AuditQueries:
    """The root field for audits."""

    @resolver(
        "Checks what one file lists: a requirements file, `pip freeze` output, a pyproject.toml "
        "or a lock file. `auditProject` also follows includes, and checks dependencies."
    )
    async def audit_requirements(
        self,
        info: Info,
        text: Annotated[str, about("The whole file. Its content tells which kind it is.")],
        target: Annotated[
            InstallTargetInput | None,
            about("Answers `hasWheel`, and skips what a marker rules out there."),
        ] = None,
    ) -> RequirementsAudit | None:
        request = ProjectRequest([ProjectFile("", text)])
        auditor = info.context.service(AUDITOR)
        return await auditor.audit(info.context, request, target_of(target), is_transitive=False)
