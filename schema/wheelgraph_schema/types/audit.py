"""An audit of a project, and its verdict."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, NamedTuple, Protocol

import strawberry
from strawberry import Private

from wheelgraph_schema.context import Context, Service
from wheelgraph_schema.model.enums import AuditVerdict
from wheelgraph_schema.model.projects import ProjectFile, ProjectRequest
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.types.audit_entry import EntryOutcome, RequirementsAuditEntry
from wheelgraph_schema.types.audit_policy import Policy
from wheelgraph_schema.types.declare import Info, about, field, resolver
from wheelgraph_schema.types.skipped import SkippedRequirement
from wheelgraph_schema.types.target import InstallTargetInput, target_of


@strawberry.type(description="One of a project's extras or dependency groups.")
class ProjectChoice:
    name: str = field("Normalized.")
    is_chosen: bool = field("Whether the audit covers it.")


@strawberry.type(description="What is known against the packages that a text names.")
class RequirementsAudit:
    context: Private[Context]
    policy: Private[Policy]
    entries: list[RequirementsAuditEntry] = field(
        "One for each release to check, in the order of the text; then resolved dependencies."
    )
    extras: list[ProjectChoice] = field("All that the project declares, in name order.")
    groups: list[ProjectChoice] = field("Its dependency groups, in name order.")
    find_skipped: Private[Callable[[], Awaitable[list[SkippedRequirement]]]]
    left_out: Private[Sequence[str]]
    """Sentences on what the audit was not asked to check."""
    paths: Private[Sequence[str]]
    """Those of the files that were given."""
    known_skipped: Private[list[SkippedRequirement] | None] = None
    known_outcomes: Private[list[EntryOutcome] | None] = None

    @resolver(
        "The one answer to whether the project passes. A source that is down never makes it an "
        "error."
    )
    async def verdict(self) -> AuditVerdict:
        outcomes = [*zip(self.entries, await self._outcomes(), strict=True)]
        found = (entry for entry, each in outcomes if each.vulnerabilities or each.is_quarantined)
        if any(await self.context.gather(entry.is_failing() for entry in found)):
            return AuditVerdict.VULNERABLE
        is_unchecked = any(each.unchecked_reason for e, each in outcomes if not e.is_accepted())
        if is_unchecked or any(map(self.leaves_a_gap, await self.skipped())):
            return AuditVerdict.INCOMPLETE
        return AuditVerdict.CLEAN

    @resolver(
        "The verdict for a person, on one line, with what was left out: other machines, extras "
        "and groups that were not chosen, and dependencies that were not resolved."
    )
    async def summary(self) -> str:
        outcomes, total = await self._outcomes(), len(self.entries)
        found = [each for outcome in outcomes for each in outcome.vulnerabilities]
        counts = {
            "quarantined.": sum(each.is_quarantined for each in outcomes),
            "skipped may install more.": sum(each.may_install for each in await self.skipped()),
            "of the findings accepted.": sum(map(self.policy.accepts, found)),
            "of the findings below --fail-on.": await self._count_too_mild(),
            "checked without OSV, which is down.": sum(each.is_osv_down for each in outcomes),
            "of the policy's entries expired or mistyped.": len(self.policy.problems),
        }
        start = (
            f"{total:,} requirement{'' if total == 1 else 's'}: {await self.vulnerable_count()} "
            f"vulnerable, {await self.unchecked_count()} not checked."
        )
        more = (f"{count} {what}" for what, count in counts.items() if count)
        return " ".join(
            [start if total else "0 requirements: nothing to check.", *more, *self.left_out]
        )

    @resolver(
        "What was not checked, and why: options, includes, paths, URLs, malformed lines, "
        "other indexes."
    )
    async def skipped(self) -> list[SkippedRequirement]:
        if self.known_skipped is None:
            self.known_skipped = await self.find_skipped()
        return self.known_skipped

    @resolver("Entries with at least one vulnerability, accepted or not.")
    async def vulnerable_count(self) -> int:
        return sum(bool(each.vulnerabilities) for each in await self._outcomes())

    @resolver("Entries whose vulnerabilities could not all be learned, accepted or not.")
    async def unchecked_count(self) -> int:
        return sum(bool(each.unchecked_reason) for each in await self._outcomes())

    @resolver(
        "The file whose `[tool.wheelgraph]` was read; null if none was, and in `auditRequirements`."
    )
    def policy_path(self) -> str | None:
        return self.policy.path

    @resolver("Each part of that table that has expired or is mistyped, and so accepts nothing.")
    def policy_problems(self) -> list[str]:
        return list(self.policy.problems)

    @resolver("The values of the policy's `ignore` that match no vulnerability that was found.")
    async def unmatched_ignores(self) -> list[str]:
        found = (each for outcome in await self._outcomes() for each in outcome.vulnerabilities)
        ids = {name.upper() for each in found for name in each.names}
        return [given for key, given in self.policy.ids.items() if key not in ids]

    @resolver("The values of the policy's `ignorePackages` that match no entry or skipped item.")
    async def unmatched_ignored_packages(self) -> list[str]:
        names = {each.name for each in await self.skipped()} | {each.name for each in self.entries}
        return [given for name, given in self.policy.packages.items() if name not in names]

    @resolver("The findings as SARIF 2.1.0, with all that could not be checked.")
    async def sarif(self) -> str | None:
        return await self.context.service(AUDITOR).sarif(self)

    @resolver(
        "The entries as a CycloneDX 1.6 document in JSON, with licences, hashes, links and "
        "vulnerabilities."
    )
    async def cyclonedx(self) -> str | None:
        return await self.context.service(AUDITOR).cyclonedx(self)

    async def _outcomes(self) -> list[EntryOutcome]:
        if self.known_outcomes is None:
            self.known_outcomes = await self.context.gather(e.outcome() for e in self.entries)
        return self.known_outcomes

    async def _count_too_mild(self) -> int:
        outcomes = zip(self.entries, await self._outcomes(), strict=True)
        work = (entry.count_too_mild() for entry, outcome in outcomes if outcome.vulnerabilities)
        return sum(await self.context.gather(work))

    def leaves_a_gap(self, skipped: SkippedRequirement) -> bool:
        # A resolution that failed is neither a line nor a package, so no policy allows it.
        is_allowed = self.policy.allows_skipped and self.entries and (skipped.path or skipped.name)
        return skipped.may_install and not (is_allowed or skipped.is_accepted)


class AuditOptions(NamedTuple):
    """What an audit checks, and what it accepts."""

    target: Target | None
    is_transitive: bool = False
    is_for_any_machine: bool = False
    policy: Policy = Policy()

    @property
    def resolves(self) -> bool:
        """Whether what is not locked is resolved first."""
        return self.is_transitive and self.target is not None


class Auditor(Protocol):
    """The maker of audits."""

    async def audit(
        self, context: Context, request: ProjectRequest, options: AuditOptions
    ) -> RequirementsAudit: ...

    async def sarif(self, audit: RequirementsAudit) -> str: ...

    async def cyclonedx(self, audit: RequirementsAudit) -> str: ...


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
        return await auditor.audit(info.context, request, AuditOptions(target_of(target)))
