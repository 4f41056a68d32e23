"""The records that index documents are parsed into. The cache shares them between requests."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from msgspec import Struct, field
from msgspec.structs import astuple

from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.enums import PackageStatus
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.model.versions import canonical_version, version_key

if TYPE_CHECKING:
    from wheelgraph_schema.types.file import File
    from wheelgraph_schema.types.trust import PypiAccount


class Upload(NamedTuple):
    """When a file was uploaded, and whether it is yanked."""

    uploaded_at: Timestamp | None
    is_yanked: bool
    yanked_reason: str | None


class ReleaseStatus(Struct, frozen=True, gc=False):
    """When a release was published, and whether it is yanked."""

    published_at: Timestamp | None
    is_yanked: bool | None
    yanked_reason: str | None = None


class ListedRelease(ReleaseStatus, frozen=True, gc=False, kw_only=True):
    """A version as one source lists it."""

    version: str
    files: "tuple[File, ...]"
    skip_reason: str | None = None
    states_requires_python: bool = False
    """Its files repeat the release's value, so that a null on them means that it has none."""


def status_of(files: "Sequence[File | Upload]") -> ReleaseStatus:
    """The status of a release, taken from its files, as PyPI gives a release none of its own."""
    is_yanked = all(file.is_yanked for file in files) if files else None
    reasons = (file.yanked_reason for file in files if file.yanked_reason)
    return ReleaseStatus(
        published_at=min((file.uploaded_at for file in files if file.uploaded_at), default=None),
        is_yanked=is_yanked,
        yanked_reason=next(reasons, None) if is_yanked else None,
    )


def release_of_files(
    version: str, files: "Sequence[File]", *, states_requires_python: bool = False
) -> ListedRelease:
    return ListedRelease(
        *astuple(status_of(files)),
        version=version,
        files=in_name_order(files),
        states_requires_python=states_requires_python,
    )


def in_name_order(files: "Sequence[File]") -> "tuple[File, ...]":
    by_name = {file.filename: file for file in files}
    return tuple(by_name[filename] for filename in sorted(by_name))


class Listing(ABC):
    """One source's releases of one package."""

    def __init__(self, versions: Collection[str]) -> None:
        self.versions = versions
        self._spellings: dict[str, tuple[str, ...]] | None = None

    @abstractmethod
    def read(self, version: str) -> ListedRelease | None:
        """The release with exactly this spelling. It may have to be decoded first."""

    @abstractmethod
    def status(self, version: str) -> ReleaseStatus | None:
        """The status of the release with exactly this spelling. It can be quicker than `read`."""

    @cached_property
    def ascending(self) -> list[str]:
        return sorted(self.versions, key=version_key)

    @cached_property
    def joins(self) -> "WeakKeyDictionary[Listing, Join]":
        """Its joins, by the other listing. The keys are weak, so either can be evicted alone."""
        return WeakKeyDictionary()

    def _group_spellings(self) -> dict[str, tuple[str, ...]]:
        spellings: dict[str, tuple[str, ...]] = {}
        for version in sorted(self.versions, key=lambda text: (len(text), text)):
            canonical = canonical_version(version)
            spellings[canonical] = (*spellings.get(canonical, ()), version)
        return spellings

    def equal_to(self, version: str) -> tuple[str, ...]:
        """The listed versions that equal this one, the shortest first."""
        if self._spellings is None:
            self._spellings = self._group_spellings()
        return self._spellings.get(canonical_version(version), ())

    def find(self, version: str, *, exact_first: bool = True) -> str | None:
        """The listed spelling of a version."""
        if exact_first and version in self.versions:
            return version
        return next(iter(self.equal_to(version)), None)


class Join:
    """piwheels' versions matched with the index's, by exact text and then by equality."""

    def __init__(self, index: Listing | None, builds: Listing | None) -> None:
        self.release_of: dict[str, str] = {}
        """The index's spelling, for each built version that it spells otherwise."""
        self.spellings: dict[str, tuple[str, ...]] = {}
        """For those releases, every spelling under which builds may be listed."""
        self.files: dict[str, tuple[File, ...]] = {}
        """The files of both listings, for each release that has been read."""
        unlisted = []
        for version in builds.versions if builds else ():
            if (owner := index.find(version) if index else None) is None:
                unlisted.append(version)
            elif owner != version:
                self.release_of[version] = owner
                self.spellings[owner] = (*self.spellings.get(owner, (owner,)), version)
        listed = index.ascending if index else []
        self.ascending = sorted(listed + unlisted, key=version_key) if unlisted else listed

    @staticmethod
    def of(index: Listing | None, builds: Listing | None) -> "Join":
        """The join of these listings, which is kept for as long as both are."""
        if (first := index or builds) is None:
            return Join(None, None)
        second = builds or first
        if (join := first.joins.get(second)) is None:
            join = first.joins[second] = second.joins[first] = Join(index, builds)
        return join


class VersionDetails(Struct, frozen=True):
    """What PyPI's JSON says of one release beyond its files."""

    version: str
    metadata: Metadata
    vulnerabilities: tuple[Vulnerability, ...] | None
    page_url: str | None
    declares_no_dependencies: bool
    """Its dependencies are an explicit null, which can mean none or not reported."""


class ProjectRecord(Struct, frozen=True):
    """A package as one source knows it."""

    listing: Listing | None
    """None when the document leaves the releases to the Simple API."""
    latest: VersionDetails | None = None
    display_name: str | None = None
    summary: str | None = None
    pypi_url: str | None = None
    piwheels_url: str | None = None
    serial: str | None = None
    accounts: "tuple[PypiAccount, ...] | None" = None
    organization: str | None = None
    status: PackageStatus | None = None
    is_simple_page: bool = False
    provenance_urls: dict[str, str] = field(default_factory=dict)
    """By file name."""
    index_url: str | None = None
    """The address of the Simple API of the index that it came from."""
    is_pypis: bool = True
    """Whether PyPI wrote its JSON, so that what is known of PyPI holds, even on a mirror."""
    is_from_mirror: bool = False
    """Whether it is JSON from an index other than PyPI."""
    lists_outside_files: bool = False
    """Whether that JSON leads to another host, so that it may not be what the index offers."""
