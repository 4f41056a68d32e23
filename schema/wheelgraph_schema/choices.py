"""The rules that choose among a package's releases and files."""

from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet

from wheelgraph_schema.model.enums import PIWHEELS, PYPI, PackageSource
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import finals_first, satisfies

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


async def latest(
    package: "Package", source: PackageSource | None, target: Target | None
) -> "Release | None":
    """The latest release, by PyPI's rule.

    One that is not yanked comes first, then a final before a prerelease, and then the highest.
    """
    versions = await (package.versions(source) if source else package.current_versions())
    best_yanked = None
    for version in finals_first(reversed(versions or ())):
        release = package.listed(version)
        if target is None or await has_wheel(release, target, source):
            if not await release.is_yanked():
                return release
            best_yanked = best_yanked or release
    return best_yanked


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
