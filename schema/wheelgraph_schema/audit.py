"""Known flaws in a file of requirements."""

from typing import Annotated

import strawberry

from wheelgraph_schema.answers import AuditEntryView, AuditView, Skipped
from wheelgraph_schema.declare import Info, about, field, object_type, resolver
from wheelgraph_schema.package import Package
from wheelgraph_schema.release import Release
from wheelgraph_schema.target import InstallTargetInput, target_of
from wheelgraph_schema.vulnerability import PackageVulnerability


@object_type(AuditEntryView, description="One requirement, and what is known against it.")
class RequirementsAuditEntry:
    line: int | None = field("From 1; null for lock files.")
    requirement: str = field("As written, without its comment and options.")
    name: str = field("Normalized.")
    version: str | None = field("The pinned version as written; null when it is not pinned.")
    package: Package | None = field("Null when no source has it.")
    release: Release | None = field("The pinned release, else the best match.")
    is_outdated: bool | None = field("Whether the latest release is higher than that one.")
    vulnerabilities: list[PackageVulnerability] | None = field(
        "That release's, without withdrawn ones. Null when they could not be learned."
    )
    fixed_release: Release | None = field(
        "The lowest later release, not yanked, that fixes all of them; "
        "null when there is none or no need."
    )
    has_wheel: bool | None = field("With a target: whether a wheel installs there.")


@object_type(Skipped, description="A part of the text that was not checked.")
class SkippedRequirement:
    line: int | None = field("From 1; null for lock files.")
    text: str = field("As written, with any password in an address hidden.")
    reason: str = field("Why, for a person to read.")
    may_install: bool = field(
        "Whether it can bring in packages, which then went unchecked. "
        "False for such as --index-url."
    )


@object_type(AuditView, description="What is known against the packages that a text names.")
class RequirementsAudit:
    entries: list[RequirementsAuditEntry] = field(
        "One for each requirement, in the order of the text."
    )
    skipped: list[SkippedRequirement] = field(
        "What was not checked, and why: options, includes, paths, URLs, malformed lines."
    )
    vulnerable_count: int = field("Entries with at least one vulnerability.")
    unchecked_count: int = field(
        "Entries whose vulnerabilities could not be learned. A clean audit has none of these."
    )


@strawberry.type
class AuditQueries:
    @resolver(
        "Checks the text of a requirements.txt, `pip freeze` output, pylock.toml, uv.lock or "
        "poetry.lock.",
        RequirementsAudit | None,
    )
    @staticmethod
    def audit_requirements(
        info: Info,
        text: Annotated[str, about("The whole file. Its content tells which kind it is.")],
        target: Annotated[
            InstallTargetInput | None,
            about("Answers `hasWheel`, and skips what a marker rules out there."),
        ] = None,
    ) -> AuditView:
        return info.context.audit(text, target_of(target))
