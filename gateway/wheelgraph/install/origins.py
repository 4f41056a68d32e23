"""Compares the index that a release came from with those that its project names."""

from collections.abc import Sequence

from wheelgraph.projects.items import Listed, shown
from wheelgraph.projects.project import Project
from wheelgraph_schema.documents.indexes import DEFAULT_NAME, Index, index_named
from wheelgraph_schema.documents.package import if_up
from wheelgraph_schema.model.enums import PYPI
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.versions import read_specifier, satisfies, version_key
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.release import Release


async def index_mismatch(
    release: Release, listed: Sequence[Listed], project: Project
) -> str | None:
    """As `known_mismatch`, with an outage as one more reason."""
    try:
        return await known_mismatch(release, listed, project)
    except UpstreamUnavailableError as error:
        return f"may come from another index. {error.message}"


async def known_mismatch(
    release: Release, listed: Sequence[Listed], project: Project
) -> str | None:
    """Why an installer may take this package from another index, as words to follow its name.

    `listed` has the project's requirements and constraints on it.
    """
    mismatch = await _find_mismatch(release, listed, project)
    if mismatch and (hashes := frozenset().union(*(each.hashes for each in listed))):
        files = await release.files_from(PYPI)
        return None if any(file.has_hash_among(hashes) for file in files) else mismatch
    return mismatch


async def index_mismatch_of_missing(
    package: Package, listed: Sequence[Listed], project: Project
) -> str | None:
    """As `index_mismatch`, for a package with no release that fits. Another index may have one."""
    named = project.index_names.get(_own_index(listed) or project.options.index_url or "")
    actual = await if_up(package.index()) if named else None
    if named is None or actual is None or actual.name == named:
        return None
    return _describe(package.name, actual, "takes it from", index_named(named))


def _own_index(listed: Sequence[Listed]) -> str | None:
    return next((each.index for each in reversed(listed) if each.index is not None), None)


async def _find_mismatch(
    release: Release, listed: Sequence[Listed], project: Project
) -> str | None:
    options, names = project.options, project.index_names
    own = _own_index(listed)
    if own is not None and not names.get(own):
        origin = f"{shown(own)}, which the gateway does not read" if own else "an unnamed index"
        return f"comes from {origin}, and no hash shows it to be the same release."
    if not names or (own is None and any(each.is_locked for each in listed)):
        return None
    # An index that is for all packages and that the gateway does not read is reported once.
    required = names.get(own or options.index_url or "")
    extra = [] if own else [*filter(None, map(names.get, options.extra_index_urls))]
    actual = await release.package.index()
    # The machine's own default index may be any but one that the project keeps for other packages.
    if required is None and not actual.is_default and actual.name in names.values():
        required = DEFAULT_NAME
    is_allowed = required in (None, actual.name) or actual.name in extra
    # The name of a private package is never sent to another index.
    others = map(index_named, filter(None, (*extra, required))) if actual.is_default else ()
    for index in (each for each in others if each is not actual):
        theirs = Package(release.package_name, release.package.context, known_index=index)
        is_preferred = options.prefers_extra_indexes and index.name in extra
        if await _may_win(theirs, release, listed, is_preferred=is_preferred):
            return _describe(release.package_name, actual, "may get another from", index)
        is_allowed = is_allowed or await theirs.find_release(release.version) is not None
    if is_allowed or required is None:
        return None
    return _describe(release.package_name, actual, "takes it from", index_named(required))


def _describe(name: str, actual: Index, verb: str, named: Index) -> str:
    advice = f"To read it there, add --route {name}={named.name}."
    return f"was read on {actual.label}, but the project {verb} {named.label}. {advice}"


async def _may_win(
    theirs: Package, release: Release, listed: Sequence[Listed], *, is_preferred: bool
) -> bool:
    """Whether an installer may take one of another index's releases, that is not a copy of this."""
    if not (versions := await theirs.current_versions()):
        return False
    if same := await theirs.find_release(release.version):
        hashes = {file.hash_for_pip() for file in await release.files_from(PYPI)} - {None}
        if hashes.isdisjoint(file.hash_for_pip() for file in await same.files_from(PYPI)):
            return True
    elif is_preferred:
        return True
    # A version that both indexes have was passed over for a reason that holds there too.
    known, picked = set(await release.package.current_versions()), version_key(release.version)
    ranges = [read_specifier(each.dependency.specifier) for each in listed]
    higher = (each for each in versions if each not in known and version_key(each) > picked)
    return any(all(satisfies(version, each) for each in ranges) for version in higher)
