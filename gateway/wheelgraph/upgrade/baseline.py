"""What a project installs today: its lock, its pins, or else its resolution."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace as with_fields
from itertools import compress

from msgspec.structs import replace

from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.origins import index_mismatch_of_missing, known_mismatch
from wheelgraph.install.ranges import read_range
from wheelgraph.install.requirements import Candidate, Requirement, applying, requirements_of
from wheelgraph.install.resolver import resolve
from wheelgraph.install.versions import Bits
from wheelgraph.projects.items import NOT_INSTALLED, Effect, Listed, Skipped, pinned_version, skip
from wheelgraph.projects.project import Project
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.versions import canonical_version, read_specifier, version_key
from wheelgraph_schema.types.audit_policy import Policy
from wheelgraph_schema.types.install import ResolveOptions
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.release_selection import best_match, pinned_release

_SEVERAL_VERSIONS = "It is locked at several versions. Choose extras and groups that settle it."


class Baseline:
    """The packages from which an upgrade starts. Call `load` before reading it."""

    def __init__(
        self, context: Context, options: ResolveOptions, project: Project, policy: Policy
    ) -> None:
        self._project = project
        self._policy = policy
        self._finder = CandidateFinder(context, options._replace(published_before=None), project)
        self._listed = project.listed_by_name()
        self.own_ranges = project.own_ranges
        self.lists_all_packages = all(
            each.is_locked or each.hashes for each in project.requirements
        )
        """Whether its installer takes nothing but what the files list."""
        self.roots = [each for each in self.own_ranges if not each.is_constraint]
        """What the project needs, whichever versions are taken."""
        self.releases: dict[Name, Release] = {}
        self.bits: defaultdict[Name, Bits] = defaultdict(int)
        """The place of each release among its package's versions. It is 0 if the index lacks it."""
        self.later: defaultdict[Name, Bits] = defaultdict(int)
        """The versions above it."""
        self.needs: dict[Name, list[Requirement]] = {}
        """What each package needs on the target. Those nearer to the project come first."""
        self.left_alone: set[Name] = set()
        """The packages that no plan touches, as they do not come from the gateway's indexes."""
        self.skipped: list[Skipped] = []
        self._followed: set[str] = set()

    async def load(self) -> None:
        project, gather = self._project, self._finder.context.gather
        self.left_alone = {
            each.name
            for each in project.skipped
            if each.name and each.reason != NOT_INSTALLED and each.effect is not Effect.MAY_DIFFER
        } - {each.name for each in project.requirements}
        self.left_alone.update(map(Name, project.excluded))
        pins = self._pins()
        # A resolution and a walk go level by level, so what they will read is fetched at once.
        await gather(self._add(name, version) for name, version in pins.items())
        if not self.lists_all_packages:
            unpinned = [each for each in await self._resolved() if each.package_name not in pins]
            await gather(self._add(each.package_name, each.version) for each in unpinned)
        await self._walk(self.roots)
        # A repository may need these, or a release whose dependencies are unknown.
        locked = (each for each in project.requirements if each.is_locked)
        rest = [e for e in locked if project.declared is None or e.name not in self.needs]
        self.roots += rest
        await self._walk(rest)

    def moved(self, picks: Mapping[Name, Candidate]) -> dict[Name, Candidate]:
        """Those of the picks that are not today's release, including the added ones."""
        return {name: pick for name, pick in picks.items() if pick.bit != self.bits[name]}

    async def _resolved(self) -> list[Release]:
        """pip's picks for those of the requirements that have a release for the target."""
        finder, asked = self._finder, self._project.requirements
        best = await finder.context.gather(
            finder.best(each.name, [read_range(each.dependency.specifier)]) for each in asked
        )
        # Another release of one of the others would bring dependencies that were never there.
        others = [
            replace(e, is_constraint=True) for e, fits in zip(asked, best, strict=True) if not fits
        ]
        fitting = with_fields(
            self._project,
            requirements=[*compress(asked, best)],
            constraints=[*self._project.constraints, *others],
        )
        finder = CandidateFinder(finder.context, finder.options, fitting) if others else finder
        return [each.release for each in (await resolve(finder, fitting)).plan.entries]

    def _pins(self) -> dict[Name, str]:
        pins = {}
        for name in dict.fromkeys(each.name for each in self._project.requirements):
            listed = [each for each in self._listed[name] if each.is_locked] or self._listed[name]
            found = [*filter(None, (pinned_version(each.dependency.specifier) for each in listed))]
            if listed[0].is_locked and len(set(map(canonical_version, found))) > 1:
                self._leave_alone(name, _SEVERAL_VERSIONS)
            elif found:
                pins[name] = found[0]
        return pins

    async def _add(self, name: Name, version: str) -> None:
        finder, project, listed = self._finder, self._project, self._listed[name]
        package = finder.package(name)
        await package.prefetch_advisories()
        versions = await finder.versions(name)
        release = await pinned_release(package, version)
        if release is not None and release.version not in versions.ascending:
            release = None  # piwheels goes on listing what PyPI has deleted.
        if release is None:
            mismatch = await index_mismatch_of_missing(package, listed, project)
        else:
            mismatch = await known_mismatch(release, listed, project)
        if mismatch or (release is None and name in self._policy.packages):
            self._leave_alone(name, f"It {mismatch or 'is not in the index.'}")
            return
        self.releases[name] = release or package.listed(version)
        place = bisect(
            versions.ascending, version_key(self.releases[name].version), key=version_key
        )
        self.later[name] = versions.all >> place << place
        if release is not None:
            self.bits[name] = versions.bit_of(release.version)
            await self._needs_of(Requirement(name))

    def _leave_alone(self, name: Name, reason: str) -> None:
        self.left_alone.add(name)
        item = next(iter(self._listed[name]), None)
        line, text = (item.line, item.dependency.requirement) if item else (None, name)
        skipped = skip(line, text, f"{reason} The plan leaves it alone.", Effect.MAY_DIFFER, name)
        self.skipped.append(replace(skipped, path=item.path if item else ""))

    async def _walk(self, roots: Iterable[Listed]) -> None:
        level = list(requirements_of(each.dependency for each in roots))
        while level:
            new = {e.identifier: e for e in level[::-1] if e.identifier not in self._followed}
            self._followed.update(new)
            level = [each for each in reversed(new.values()) if each.name not in self.left_alone]
            if not self.lists_all_packages:
                unknown = {each.name: each for each in level if each.name not in self.releases}
                await self._finder.context.gather(map(self._guess, unknown.values()))
            found = await self._finder.context.gather(map(self._needs_of, level))
            for each, needs in zip(level, found, strict=True):
                if each.name not in self.left_alone:
                    self.needs.setdefault(each.name, []).extend(needs)
            level = [need for needs in found for need in needs]

    async def _guess(self, need: Requirement) -> None:
        """Takes the best match for a package, as the project does not resolve on the target."""
        name, specifier = need.name, need.declared.specifier if need.declared else None
        best = await self._finder.best(name, [need.range])
        package = self._finder.package(name)
        release = best.release if best else await best_match(package, read_specifier(specifier))
        if release is not None:
            await self._add(name, release.version)
        elif name in self._policy.packages:
            self._leave_alone(name, "It is not in the index.")

    async def _needs_of(self, need: Requirement) -> Sequence[Requirement]:
        if not self.bits[need.name]:
            return ()
        finder, release = self._finder, self.releases[need.name]
        if candidate := await finder.candidate(need.name, release.version):
            declared = (await finder.declared(candidate)).dependencies
        else:
            declared = await release.find_dependencies()
        return list(requirements_of(applying(declared, finder.options.target, need.extras)))
