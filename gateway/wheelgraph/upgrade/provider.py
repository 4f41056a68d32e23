"""Gives the resolver's search the candidates of an upgrade, the nearest to today's first."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from wheelgraph.install.finder import CandidateFinder, Declared
from wheelgraph.install.lookahead import Lookahead
from wheelgraph.install.provider import Provider
from wheelgraph.install.ranges import read_range
from wheelgraph.install.requirements import Candidate, Pin, Requirement
from wheelgraph.install.state import Criterion
from wheelgraph.install.versions import Bits, VersionList
from wheelgraph.projects.project import Project
from wheelgraph.upgrade.baseline import Baseline
from wheelgraph.upgrade.vulnerabilities import Vulnerabilities
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import WHEEL
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.versions import finals_first, is_prerelease
from wheelgraph_schema.types.file import File
from wheelgraph_schema.types.install import ResolveOptions
from wheelgraph_schema.types.release import Release


class UpgradeFinder(CandidateFinder):
    """A finder that goes by the project's options, but not by its ranges, hashes and locks."""

    def __init__(
        self, context: Context, options: ResolveOptions, project: Project, baseline: Baseline
    ) -> None:
        super().__init__(context, options, Project(options=project.options))
        self._project = project
        self._baseline = baseline

    async def declared(self, candidate: Candidate) -> Declared:
        declared, project = await super().declared(candidate), self._project
        if declared.dependencies and (project.overridden or project.excluded):
            kept = (each for each in declared.dependencies if each.name not in project.excluded)
            needs = [
                replace(e, specifier=None) if e.name in project.overridden else e for e in kept
            ]
            declared = self.known_declarations[candidate] = declared._replace(dependencies=needs)
        return declared

    async def _is_in_time(self, release: Release, file: File) -> bool:
        today = self._baseline.releases.get(release.package_name)
        is_installed = today is not None and today.version == release.version
        return is_installed or await super()._is_in_time(release, file)


class UpgradeLookahead(Lookahead):
    """A lookahead for a search that climbs from today's releases."""

    def __init__(self, finder: CandidateFinder, baseline: Baseline) -> None:
        super().__init__(finder, ())
        self._baseline = baseline

    def follow(self, requirements: Iterable[Requirement]) -> None:
        super().follow(each for each in requirements if each.name not in self._baseline.releases)

    def _following(self, tried: Candidate, count: int) -> Bits:
        if tried.bit & self._baseline.later[tried.release.package_name]:
            return (tried.bit << count + 1) - (tried.bit << 1)
        return super()._following(tried, count)


class UpgradeProvider(Provider):
    """The candidates for all the searches of one plan. Call `restrict` before each."""

    def __init__(
        self,
        finder: CandidateFinder,
        lookahead: Lookahead,
        baseline: Baseline,
        vulnerabilities: Vulnerabilities,
        requested: Sequence[Dependency],
        kept: Collection[Name],
    ) -> None:
        super().__init__(finder, lookahead)
        self._baseline = baseline
        self._vulnerabilities = vulnerabilities
        self.kept = kept
        self._requested = {each.name for each in requested}
        asked = [*(each.dependency for each in baseline.own_ranges), *requested]
        self._with_prereleases = {
            *(each.name for each in asked if read_range(each.specifier).names_prerelease),
            *(name for name, each in baseline.releases.items() if is_prerelease(each.version)),
        }
        self._unusable: defaultdict[Name, Bits] = defaultdict(int)
        self._limits: Mapping[Name, Bits] = {}
        self._excused: Collection[Name] = ()

    def restrict(self, limits: Mapping[Name, Bits], excused: Collection[Name]) -> None:
        """Allows only these versions, and treats the `excused` packages as already installed."""
        if excused != self._excused:
            self.known_dependencies.clear()
            self._versions_with_need.clear()
        self._limits, self._excused = limits, excused

    def usable(self, name: Name, bits: Bits) -> Bits:
        """Those of some versions that may be taken, as far as they have been tried."""
        bits &= self._baseline.bits[name] if name in self.kept else -1
        return bits & ~self._unusable[name]

    def allowed(self, need: Requirement, versions: VersionList) -> Bits:
        return self._within_limits(need.name, versions.in_range(need.range))

    def _within_limits(self, name: Name, bits: Bits) -> Bits:
        return self.usable(name, bits & self._limits.get(name, -1))

    async def matches(self, criterion: Criterion) -> AsyncGenerator[Pin, None]:
        name, extras, _, ranges, ruled_out = criterion
        bits = self._within_limits(name, ~ruled_out)
        for each in ranges:
            bits &= each.bits
        for versions in self.in_order(name, bits):
            # Old source archives often fail to build, so an upgrade takes a wheel if it can.
            unbuilt = []
            for version in versions:
                if (candidate := await self.candidate(name, version)) is None:
                    continue
                if candidate.file.kind is WHEEL or not candidate.bit & self._baseline.later[name]:
                    yield self.pin(candidate, extras)
                else:
                    unbuilt.append(candidate)
            for candidate in unbuilt:
                yield self.pin(candidate, extras)

    def in_order(self, name: Name, bits: Bits) -> Iterator[Iterable[str]]:
        """Today's version, the later ones upwards, and then the others downwards."""
        versions = self.known_versions[name]
        own, later = self._baseline.bits[name], self._baseline.later[name]
        yield versions.descending(bits & own)
        yield finals_first(versions.rising(bits & later))
        yield finals_first(versions.descending(bits & versions.all & ~later & ~own))

    async def candidate(self, name: Name, version: str) -> Candidate | None:
        candidate = await super().candidate(name, version)
        if candidate is not None and not await self.objection_to(candidate):
            return candidate
        self._unusable[name] |= self.known_versions[name].bit_of(version)
        return None

    async def objection_to(self, candidate: Candidate) -> str | None:
        """Why no plan moves to a release that would install, as words to follow its name."""
        baseline, name, bit = self._baseline, candidate.release.package_name, candidate.bit
        if bit == baseline.bits[name]:
            return None
        if candidate.is_yanked:
            return "is yanked"
        if not bit & self.known_versions[name].standard:
            return "has a version that is not PEP 440"
        today = baseline.releases.get(name)
        variant = _variant_of(today) if today and name not in self._requested else ""
        if variant not in ("", _variant_of(candidate.release)):
            return f"is not a +{variant} build"
        is_allowed = self.rules[name].prereleases
        is_allowed = name in self._with_prereleases if is_allowed is None else is_allowed
        if is_prerelease(candidate.release.version) and not is_allowed:
            return "is a prerelease, which the project does not allow"
        if any(each.record.is_malware for each in self._vulnerabilities.of(name, bit)):
            return "is malware"
        # Many old releases would otherwise seem to fit everything.
        is_earlier = today and not bit & baseline.later[name]
        if is_earlier and (await self._finder.declared(candidate)).dependencies is None:
            return "publishes no list of its dependencies"
        return None

    async def dependencies(self, pin: Pin) -> list[Requirement]:
        if pin not in self.known_dependencies:
            self.known_dependencies[pin] = self.without_excused(await super().dependencies(pin))
        return self.known_dependencies[pin]

    def without_excused(self, needs: Iterable[Requirement]) -> list[Requirement]:
        """The needs, with what an excused package needs today in place of that package."""
        found, seen = list(needs), set()
        for need in found:
            if need.name in self._excused and need.name not in seen:
                seen.add(need.name)
                found += [
                    Requirement(e.name, e.extras) for e in self._baseline.needs.get(need.name, ())
                ]
        return [each for each in found if each.name not in self._excused]


def _variant_of(release: Release) -> str:
    """The local part of its version, such as the `cpu` of 2.5.0+cpu."""
    return release.version.partition("+")[2]
