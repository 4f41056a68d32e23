"""Which releases have which vulnerabilities, as far as a plan has had to find out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.versions import Bits
from wheelgraph.upgrade.baseline import Baseline
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.enums import VulnerabilitySeverity
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.osv import Advisories
from wheelgraph_schema.types.audit_policy import Policy
from wheelgraph_schema.types.findings import findings_of
from wheelgraph_schema.types.fixed_release import ends_after, has_fix
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.release import Release


@dataclass(eq=False)
class KnownVulnerability:
    """A vulnerability, and the versions of its package that have it."""

    record: Vulnerability
    severity: VulnerabilitySeverity | None
    must_be_fixed: bool
    is_present: bool = False
    """Whether the project has it today."""
    bits: Bits = 0

    def urgency(self) -> tuple[int, bool]:
        """A sort key. What is not rated may be grave, so it counts as high."""
        level = list(VulnerabilitySeverity).index(self.severity or VulnerabilitySeverity.HIGH)
        return level, self.is_present


class Vulnerabilities:
    """The vulnerabilities of the packages in which a checked release has any."""

    def __init__(self, finder: CandidateFinder, baseline: Baseline, policy: Policy) -> None:
        self._finder = finder
        self._baseline = baseline
        self._policy = policy
        self._known: defaultdict[Name, dict[str, KnownVulnerability]] = defaultdict(dict)
        self.unchecked: dict[tuple[Name, str], str] = {}
        """Why the vulnerabilities of a release could not all be learned."""

    def of(self, name: Name, bits: Bits) -> list[KnownVulnerability]:
        """The vulnerabilities that any of these versions has."""
        return [each for each in self._known[name].values() if each.bits & bits]

    def present(self, name: Name) -> list[KnownVulnerability]:
        return [each for each in self._known[name].values() if each.is_present]

    def to_fix(self) -> list[KnownVulnerability]:
        """Those that the policy does not accept, the most urgent first."""
        known = (each for name in sorted(self._known) for each in self._known[name].values())
        return sorted(
            (e for e in known if e.must_be_fixed), key=lambda e: e.urgency(), reverse=True
        )

    async def check_baseline(self) -> None:
        await self._finder.context.gather(
            map(self._check_present, self._baseline.releases.values())
        )

    async def check(self, release: Release) -> bool:
        """Checks a release that a plan would take. Gives whether it has more than was known."""
        name, versions = release.package_name, await self._finder.versions(release.package_name)
        expected = {e.record.advisory_id for e in self.of(name, versions.bit_of(release.version))}
        if all(each.advisory_id in expected for each in await self._found_in(release)):
            return False
        # Only the index tells more than OSV, and it does so one release at a time.
        asked = versions.ascending if self._known[name] else [release.version]
        found = await self._finder.context.gather(
            self._found_in(release.package.listed(version)) for version in asked
        )
        advisories = await self._load_advisories(release.package)
        for version, records in zip(asked, found, strict=True):
            for record in records:
                self._entry(record, advisories).bits |= versions.bit_of(version)
        return True

    async def _check_present(self, release: Release) -> None:
        if not (found := await self._found_in(release)):
            return
        package, own = release.package, self._baseline.bits[release.package_name]
        advisories = await self._load_advisories(package)
        versions, later = (
            await self._finder.versions(package.name),
            self._baseline.later[package.name],
        )
        for record in found:
            entry = self._entry(record, advisories)
            entry.record, entry.is_present = record, True
            entry.bits |= own
            # An advisory may leave out a series only because nobody maintains it.
            if ends := ends_after(release.version, record, advisories):
                for version in versions.rising(later & ~entry.bits):
                    await package.context.checkpoint()
                    if not await has_fix(package.listed(version), ends):
                        entry.bits |= versions.bit_of(version)

    async def _load_advisories(self, package: Package) -> Advisories:
        advisories = await package.osv_advisories(is_optional=True) or Advisories(())
        versions = await self._finder.versions(package.name)
        others = versions.all & ~self._baseline.bits[package.name]
        for each in () if self._known[package.name] else advisories.current:
            await package.context.checkpoint()
            self._entry(each.vulnerability, advisories).bits = sum(
                1 << position
                for position, version in enumerate(versions.ascending)
                if version in each.affected
                or (others >> position & 1 and each.affected.is_unknown(version))
            )
        return advisories

    def _entry(self, record: Vulnerability, advisories: Advisories) -> KnownVulnerability:
        known, policy = self._known[record.package_name], self._policy
        if record.advisory_id not in known:
            severity = advisories.rating_of(record).severity
            must_be_fixed = not (policy.accepts(record) or policy.is_too_mild(record, severity))
            known[record.advisory_id] = KnownVulnerability(record, severity, must_be_fixed)
        return known[record.advisory_id]

    async def _found_in(self, release: Release) -> Sequence[Vulnerability]:
        # An audit makes do with one of the two sources, but a plan would then be another plan.
        await release.package.prefetch_advisories()
        await release.details()
        await release.package.osv_advisories(is_optional=True)
        key = release.package_name, release.version
        try:
            findings = await findings_of(release)
        except UpstreamUnavailableError as unreadable_range:
            self.unchecked[key] = unreadable_range.message
            return ()
        if findings is None or findings.gap:
            gap = findings and findings.gap
            self.unchecked[key] = gap.message if gap else "No source gives its advisories."
        return findings.current if findings else ()
