"""One release in an audit, and what is known against it."""

from collections.abc import Awaitable, Callable, Sequence, Set
from typing import NamedTuple

import strawberry
from packaging.specifiers import SpecifierSet
from strawberry import Private

from wheelgraph_schema.documents.package import if_up
from wheelgraph_schema.model.advisories import Vulnerability, first_to_fix_all
from wheelgraph_schema.model.enums import VulnerabilitySeverity
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import is_higher, read_version
from wheelgraph_schema.types import release_selection
from wheelgraph_schema.types.audit_policy import Policy
from wheelgraph_schema.types.declare import field, resolver
from wheelgraph_schema.types.findings import Findings, findings_of
from wheelgraph_schema.types.listing import PackageListing
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.vulnerability import PackageVulnerability

NO_SUCH_PACKAGE = "No such package."


class EntryOutcome(NamedTuple):
    """What the sources say of an entry. An outage is a reason here, and no error."""

    vulnerabilities: Sequence[Vulnerability] = ()
    unchecked_reason: str | None = None
    is_quarantined: bool = False
    is_osv_down: bool = False


@strawberry.type(description="One requirement, and what is known against it.")
class RequirementsAuditEntry:
    subject: Private[Package]
    specifier: Private[SpecifierSet | None]
    target: Private[Target | None]
    policy: Private[Policy]
    load_advisories: Private[Callable[[], Awaitable[None]]]
    """Starts fetching OSV's documents for all of its audit's entries, once."""
    match: Private[Release | None] = None
    """The release that is checked, once it has been found."""
    is_listed: Private[bool] = False
    """Whether a file names it."""
    is_direct: Private[bool] = False
    """Whether a file other than a lock file names it."""
    hashes: Private[Set[str]] = frozenset()
    """Those that its file allows, as in sha256:ab12."""
    needs: Private[Set[str] | None] = None
    """The names of its dependencies, if a lock file or a resolution gives them."""
    known_findings: Private[Findings | None] = None
    known_outcome: Private[EntryOutcome | None] = None
    path: str | None = field(
        "The file that names it; null for a resolved dependency, and in `auditRequirements`."
    )
    line: int | None = field(
        "From 1, in the requirements file or lock file that names it; null for any other."
    )
    requirement: str = field(
        "As written, without its comment and options; name==version for a resolved dependency."
    )
    name: str = field("Normalized.")
    version: str | None = field(
        "The version that it, a constraint or a resolution pins; null when it is not pinned."
    )
    is_pinned: bool = field(
        "Whether the project's files fix its version. If not, the release that was checked may not "
        "be the one that is installed.",
        default=False,
    )
    required_by_names: list[str] | None = field(
        "The entries that need it, sorted; [] when only the project does, and null when the files "
        "do not say.",
        default=None,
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

    @resolver(
        "As `Package.lookalikes`, but also for a name that no source has. It never changes the "
        "verdict. Null for a private package, and for one that `ignorePackages` names."
    )
    async def lookalikes(self) -> list[PackageListing] | None:
        return None if self.is_accepted() else await self.subject.lookalikes()

    @resolver("Whether the latest release is higher than that one.")
    async def is_outdated(self) -> bool | None:
        release = await self.release()
        if release is None or (latest := await self.subject.latest_release()) is None:
            return None
        return is_higher(latest.version, release.version)

    @resolver(
        "That release's, without withdrawn ones, or the pinned version's if the index lacks it. "
        "Null when they could not be learned.",
        list[PackageVulnerability] | None,
    )
    async def vulnerabilities(self) -> Sequence[Vulnerability] | None:
        return found.current if (found := await self._findings()) else None

    @resolver("Why its vulnerabilities could not all be learned; null when they were.")
    async def unchecked_reason(self) -> str | None:
        return (await self.outcome()).unchecked_reason

    @resolver(
        "Whether it makes the verdict VULNERABLE: it is quarantined, or has a vulnerability that "
        "the policy neither accepts nor finds too mild."
    )
    async def is_failing(self) -> bool:
        outcome = await self.outcome()
        left = sum(not self.policy.accepts(each) for each in outcome.vulnerabilities)
        return not self.is_accepted() and (
            outcome.is_quarantined or left > await self.count_too_mild()
        )

    @resolver("Whether the policy's `ignorePackages` names it.")
    def is_accepted(self) -> bool:
        return self.name in self.policy.packages

    @resolver(
        "The `advisoryId` of each of its vulnerabilities that the policy's `ignore` or "
        "`ignorePackages` accepts."
    )
    async def accepted_ids(self) -> list[str]:
        found = (await self.outcome()).vulnerabilities
        return [each.advisory_id for each in found if self.policy.accepts(each)]

    @resolver(
        "For each of `acceptedIds`, in order, the reason that the project's `[tool.wheelgraph]` "
        "gives, with its last day; empty where it gives none."
    )
    async def accepted_reasons(self) -> list[str]:
        found = (await self.outcome()).vulnerabilities
        return [self.policy.reason_for(each) for each in found if self.policy.accepts(each)]

    @resolver(
        "The lowest later release, not yanked, that fixes all of them; "
        "null when there is none or no need."
    )
    async def fixed_release(self) -> Release | None:
        if not (known := await self.vulnerabilities()) or not (release := await self._checked()):
            return None
        return await self.subject.fixed_release(release.version, known)

    @resolver(
        "The version that fixes all of them by their advisories, when the index lacks it and "
        "there is no `fixedRelease`."
    )
    async def advised_version(self) -> str | None:
        if not (known := await self.vulnerabilities()) or not (release := await self._checked()):
            return None
        advised = first_to_fix_all((each.fixed_in for each in known), release.version)
        if advised is None or await if_up(self.subject.find_release(str(advised))) is not None:
            return None
        fixed = await if_up(self.subject.fixed_release(release.version, known))
        return None if fixed else str(advised)

    @resolver("With a target: whether a wheel installs there.")
    async def has_wheel(self) -> bool | None:
        if self.target is None or (release := await self.release()) is None:
            return None
        return await release_selection.has_wheel(release, self.target)

    async def outcome(self) -> EntryOutcome:
        self.known_outcome = self.known_outcome or await self._check()
        return self.known_outcome

    async def _checked(self) -> Release | None:
        """The release to look up in OSV. A pin has one even if the index is down or lacks it."""
        if self.version is None:
            return await self.release()
        return await if_up(self.release()) or self.subject.listed(self.version)

    async def _findings(self) -> Findings | None:
        if self.known_findings is None:
            await self.load_advisories()
            self.known_findings = await findings_of(r) if (r := await self._checked()) else None
        return self.known_findings

    async def _check(self) -> EntryOutcome:
        await self.load_advisories()
        is_quarantined = bool(await if_up(self.is_quarantined()))
        try:
            if found := await self._findings():
                gap = found.gap.message if found.gap else None
                return EntryOutcome(found.current, gap, is_quarantined, found.is_osv_down)
            if is_quarantined:
                reason = "The index has quarantined it."
            elif await self.release():
                reason = "The index gives no advisories."
            else:
                reason = "No such release." if await self.subject.exists() else NO_SUCH_PACKAGE
        except UpstreamUnavailableError as error:
            reason = error.message
        return EntryOutcome((), reason, is_quarantined)

    async def count_too_mild(self) -> int:
        """How many of its vulnerabilities are not accepted, but are rated below `failOn`."""
        policy, found = self.policy, (await self.outcome()).vulnerabilities
        left = [each for each in found if not policy.accepts(each)]
        if not left or policy.fail_on in (None, VulnerabilitySeverity.LOW):
            return 0
        if (advisories := await if_up(self.subject.osv_advisories(is_optional=True))) is None:
            return 0
        return sum(policy.is_too_mild(each, advisories.rating_of(each).severity) for each in left)


async def _find_pinned(package: Package, text: str) -> Release | None:
    """The release that a pin installs. If the index lacks a pinned 1.0+cpu, 1.0 stands for it."""
    release, version = await release_selection.pinned_release(package, text), read_version(text)
    if release is None and version is not None and version.local:
        return await package.find_release(version.public)
    return release
