"""Known vulnerabilities in a file of requirements."""

from collections.abc import Sequence
from typing import Annotated

import strawberry
from packaging.specifiers import SpecifierSet
from strawberry import Private

from wheelgraph_schema import choices
from wheelgraph_schema.context import Context
from wheelgraph_schema.fixes import lowest_fix
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import version_key
from wheelgraph_schema.outages import if_up
from wheelgraph_schema.types.declare import Info, about, field, resolver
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
    line: int | None = field("From 1; null for lock files.")
    requirement: str = field("As written, without its comment and options.")
    name: str = field("Normalized.")
    version: str | None = field("The pinned version as written; null when it is not pinned.")

    @resolver("Null when no source has it.")
    async def package(self) -> Package | None:
        return self.subject if await self.subject.exists() else None

    @resolver("The pinned release, else the best match.")
    async def release(self) -> Release | None:
        package, specifier, target = self.subject, self.specifier, self.target
        await package.context.checkpoint()
        if self.version is not None:
            return await package.find_release(self.version)
        if self.match is None and target is not None:
            self.match = await choices.best_match(package, specifier, target, or_source=True)
        self.match = self.match or await choices.best_match(package, specifier)
        return self.match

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
        return await choices.has_wheel(release, self.target)


@strawberry.type(description="A part of the text that was not checked.")
class SkippedRequirement:
    line: int | None = field("From 1; null for lock files.")
    text: str = field("As written, with any password in an address hidden.")
    reason: str = field("Why, for a person to read.")
    may_install: bool = field(
        "Whether it can bring in packages, which then went unchecked. "
        "False for such as --index-url."
    )


@strawberry.type(description="What is known against the packages that a text names.")
class RequirementsAudit:
    entries: list[RequirementsAuditEntry] = field(
        "One for each requirement, in the order of the text."
    )
    skipped: list[SkippedRequirement] = field(
        "What was not checked, and why: options, includes, paths, URLs, malformed lines."
    )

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


@strawberry.type
class AuditQueries:
    """The root field for audits."""

    @resolver(
        "Checks the text of a requirements.txt, `pip freeze` output, pylock.toml, uv.lock or "
        "poetry.lock."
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
        return await info.context.audit(text, target_of(target))
