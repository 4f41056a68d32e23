"""The rules that choose among a package's releases and files."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from packaging.specifiers import SpecifierSet

from wheelgraph_schema.model.enums import PIWHEELS, PYPI, PackageSource
from wheelgraph_schema.model.pythons import Python
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import (
    finals_first,
    is_higher,
    is_prerelease,
    read_specifier,
    read_version,
    satisfies,
)

if TYPE_CHECKING:
    from wheelgraph_schema.types.file import File
    from wheelgraph_schema.types.package import Package
    from wheelgraph_schema.types.release import Release


def _sources_for(package: "Package", target: Target) -> tuple[PackageSource, ...]:
    """The sources that an installer on the target asks. Their documents are fetched together."""
    if not (target.uses_piwheels and package.uses_piwheels):
        return (PYPI,)
    package.prefetch_builds()
    return (PYPI, PIWHEELS)


async def candidate_files(release: "Release", target: Target) -> "list[File]":
    """What an installer on the target can see. An outage is an error, never a shorter list."""
    sources = _sources_for(release.package, target)
    return [file for source in sources for file in await release.files_from(source)]


async def has_wheel(
    release: "Release", target: Target, source: PackageSource | None = None
) -> bool:
    """Whether a wheel fits. A later source is waited for only if the earlier ones have none."""
    for each in (source,) if source else _sources_for(release.package, target):
        if any(map(target.fits_wheel, await release.files_from(each))):
            return True
    return False


class ReleaseFilter(NamedTuple):
    """The conditions that a client sets on releases."""

    source: PackageSource | None = None
    target: Target | None = None
    published_before: Timestamp | None = None
    python: Python | None = None
    published_after: Timestamp | None = None
    specifier: SpecifierSet | None = None
    excludes_prereleases: bool = False
    excludes_yanked: bool = False
    matches: Callable[[str], bool] | None = None

    @property
    def admits_all(self) -> bool:
        """Whether it admits every release that its source lists."""
        return not any(self[1:])

    async def admits(self, release: "Release") -> bool:
        await release.package.context.checkpoint()
        return (
            satisfies(release.version, self.specifier)
            and (self.matches is None or self.matches(release.version))
            and not (self.excludes_prereleases and release.is_prerelease())
            and not (self.excludes_yanked and await release.is_yanked())
            and (not (self.published_after or self.published_before) or await self._is_in(release))
            and (self.python is None or self.python.may_install(await release.own_files()))
            and (self.target is None or await has_wheel(release, self.target, self.source))
        )

    async def _is_in(self, release: "Release") -> bool:
        """Whether it is known to have been published in the period."""
        if (published := await release.published_at()) is None:
            return False
        is_early_enough = self.published_before is None or published < self.published_before
        return is_early_enough and published > (self.published_after or "")


async def latest(package: "Package", wanted: ReleaseFilter) -> "Release | None":
    """The latest of the wanted releases, by PyPI's rule.

    One that is not yanked comes first, then a final before a prerelease, and then the highest.
    """
    source = wanted.source
    versions = await (package.versions(source) if source else package.current_versions())
    best_yanked = None
    for version in finals_first(reversed(versions or ())):
        release = package.listed(version)
        if await wanted.admits(release):
            if not await release.is_yanked():
                return release
            best_yanked = best_yanked or release
    return best_yanked


async def final_before(release: "Release") -> "Release | None":
    """The highest release below this one that is no prerelease, nor another spelling of it."""
    descending = reversed(await release.package.current_versions())
    below = (v for v in descending if is_higher(release.version, v) and not is_prerelease(v))
    return next(map(release.package.listed, below), None)


async def pinned_release(package: "Package", text: str) -> "Release | None":
    """The release with this version. As in pip, a pin of 1.0 also finds 1.0+cpu."""
    release, version = await package.find_release(text), read_version(text)
    if release or version is None or version.local:
        return release
    pin = read_specifier(f"=={version}")
    for each in reversed(await package.current_versions()):
        if "+" in each and satisfies(each, pin):
            return package.listed(each)
    return None


async def best_match(
    package: "Package",
    specifier: SpecifierSet | None,
    target: Target | None = None,
    *,
    or_source: bool = False,
) -> "Release | None":
    """The highest release in range that is not yanked and has a file.

    With a target, that file is a wheel that fits or, with `or_source`, any that can be used.
    """
    descending = reversed(await package.current_versions())
    for version in descending if specifier and specifier.prereleases else finals_first(descending):
        await package.context.checkpoint()
        if satisfies(version, specifier):
            release = package.listed(version)
            if not await release.is_yanked() and await _is_installable(release, target, or_source):
                return release
    return None


async def _is_installable(release: "Release", target: Target | None, or_source: bool) -> bool:
    if target is not None:
        has_source = or_source and any(map(target.can_use, await release.files_from(PYPI)))
        return has_source or await has_wheel(release, target)
    # A release that PyPI lists has a date exactly when it has files.
    return await release.published_at() is not None or bool(await release.files())
