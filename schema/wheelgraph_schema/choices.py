"""Choosing among a package's releases and files."""

from collections.abc import Sequence

from packaging.specifiers import SpecifierSet

from wheelgraph_schema.catalog import Need, PackageView, ReleaseView
from wheelgraph_schema.model.enums import PIWHEELS, PYPI, PackageSource
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import finals_first, latest_version, satisfies


def candidate_files(release: ReleaseView, target: Target) -> list[FileRecord]:
    """What an installer on the target can see. An outage is an error, never a shorter list."""
    if not target.uses_piwheels:
        return list(release.files(PYPI) or ())
    release.package.prefetch(Need.PIWHEELS)
    pypi_files = release.files(PYPI) or ()
    if not release.package.consults_piwheels:
        return list(pypi_files)
    return [*pypi_files, *(release.files(PIWHEELS) or ())]


def best_file(release: ReleaseView, target: Target) -> FileRecord | None:
    return target.best_file(candidate_files(release, target))


def has_wheel(release: ReleaseView, target: Target, source: PackageSource | None = None) -> bool:
    """Asks piwheels only when PyPI's files leave the question open."""
    if source is not None:
        return any(map(target.fits_wheel, release.files(source) or ()))
    if target.uses_piwheels:
        release.package.prefetch(Need.PIWHEELS)
    return has_wheel(release, target, PYPI) or (
        target.uses_piwheels
        and release.package.consults_piwheels
        and has_wheel(release, target, PIWHEELS)
    )


def latest_compatible(
    package: PackageView, target: Target, source: PackageSource | None
) -> ReleaseView | None:
    versions = package.current_versions() if source is None else package.versions(source) or ()
    fitting = [v for v in versions if has_wheel(package.listed(v), target, source)]
    latest = latest_version(fitting, lambda version: package.listed(version).is_yanked)
    return None if latest is None else package.listed(latest)


def best_match(
    package: PackageView,
    specifier: SpecifierSet | None,
    target: Target | None = None,
    *,
    or_source: bool = False,
) -> ReleaseView | None:
    """With a target it must have a wheel that fits or, with `or_source`, any usable file."""
    versions: Sequence[str] = package.current_versions()
    in_range = (version for version in reversed(versions) if satisfies(version, specifier))
    for version in in_range if specifier and specifier.prereleases else finals_first(in_range):
        release = package.listed(version)
        if not release.is_yanked and _is_installable(release, target, or_source):
            return release
    return None


def _is_installable(release: ReleaseView, target: Target | None, or_source: bool) -> bool:
    if target is not None:
        has_source = or_source and any(map(target.can_use, release.files(PYPI) or ()))
        return has_source or has_wheel(release, target)
    # A release that PyPI lists has a date exactly when it has files.
    return release.published_at is not None or bool(release.files(None))
