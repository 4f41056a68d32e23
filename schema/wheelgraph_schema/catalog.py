"""What resolvers may ask for. The gateway supplies it, as the context of one request.

Anything here that needs a document may raise `Pending`, or `UpstreamUnavailableError` when the
answer could not be found out. None always means that the sources were asked and have none.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from wheelgraph_schema.model import keys
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import PackageSource, PackageStatus, PiwheelsBuildState
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.records import Account, Provenance, Report
from wheelgraph_schema.model.times import Timestamp

if TYPE_CHECKING:
    from wheelgraph_schema.answers import AuditView, PlanView, Terms
    from wheelgraph_schema.model.targets import Target


class Need(Enum):
    """What a field is sure to read beyond PyPI's project document."""

    PIWHEELS = auto()
    STATUS = auto()


class Described(Struct, eq=False, gc=False):
    """A release, or a package speaking through its latest one.

    Views are structs because a query makes them by the hundred. None may be part of a cycle.
    """

    @abstractmethod
    def metadata(self) -> Metadata: ...

    @abstractmethod
    def summary(self) -> str | None: ...

    @abstractmethod
    def requires_python(self) -> str | None: ...

    @abstractmethod
    def dependencies(self) -> tuple[Dependency, ...] | None: ...

    @abstractmethod
    def dependency_names(self) -> Sequence[str] | None: ...


class PackageView(Described):
    """One name, as both sources know it. Making one fetches nothing."""

    name: Name

    @property
    def id(self) -> str:
        return keys.package_id(self.name)

    @property
    def purl(self) -> str:
        return keys.package_purl(self.name)

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def prefetch(self, need: Need) -> None:
        """Starts on a document without waiting for it."""

    @property
    @abstractmethod
    def consults_piwheels(self) -> bool:
        """False when the settings turn piwheels off."""

    @property
    @abstractmethod
    def display_name(self) -> str | None: ...

    @property
    @abstractmethod
    def pypi_url(self) -> str | None: ...

    @property
    @abstractmethod
    def pypi_serial(self) -> str | None: ...

    @property
    @abstractmethod
    def piwheels_url(self) -> str | None: ...

    @property
    @abstractmethod
    def source_reports(self) -> list[Report]: ...

    @property
    @abstractmethod
    def status(self) -> PackageStatus | None: ...

    @property
    @abstractmethod
    def pypi_accounts(self) -> Sequence[Account] | None: ...

    @property
    @abstractmethod
    def organization(self) -> str | None: ...

    @abstractmethod
    def versions(self, source: PackageSource | None) -> Sequence[str] | None:
        """Ascending, each in its release's spelling. None when no source has the package."""

    @abstractmethod
    def current_versions(self) -> Sequence[str]:
        """PyPI's where it can say, so that what was deleted there is never chosen."""

    @abstractmethod
    def listed(self, version: str) -> "ReleaseView":
        """The release with this spelling, taken on trust."""

    @abstractmethod
    def each_listed(self, versions: Iterable[str]) -> "list[ReleaseView]": ...

    @abstractmethod
    def release(self, version: str, *, exact_first: bool = True) -> "ReleaseView | None": ...

    @abstractmethod
    def latest(self, source: PackageSource | None = None) -> "ReleaseView | None": ...

    @abstractmethod
    def file(self, key: keys.FileKey) -> FileRecord | None: ...

    @abstractmethod
    def release_of(self, file: FileRecord) -> "ReleaseView": ...

    @abstractmethod
    def file_dependencies(self, file: FileRecord) -> tuple[Dependency, ...] | None: ...

    @abstractmethod
    def provenance(self, file: FileRecord) -> Provenance | None: ...


class ReleaseView(Described):
    package: PackageView
    version: str

    @property
    def package_name(self) -> Name:
        return self.package.name

    @property
    def purl(self) -> str:
        return keys.release_purl(self.package.name, self.version)

    @property
    @abstractmethod
    def id(self) -> str: ...

    @property
    @abstractmethod
    def pypi_url(self) -> str | None: ...

    @property
    @abstractmethod
    def published_at(self) -> Timestamp | None: ...

    @property
    @abstractmethod
    def is_latest(self) -> bool | None: ...

    @property
    @abstractmethod
    def is_yanked(self) -> bool | None: ...

    @property
    @abstractmethod
    def yanked_reason(self) -> str | None: ...

    @property
    @abstractmethod
    def sources(self) -> list[PackageSource]: ...

    @property
    @abstractmethod
    def piwheels_build_state(self) -> PiwheelsBuildState | None: ...

    @property
    @abstractmethod
    def piwheels_skip_reason(self) -> str | None: ...

    @abstractmethod
    def files(self, source: PackageSource | None = None) -> Sequence[FileRecord] | None:
        """With a source, its outage is an error; without, this is what could be had."""

    @abstractmethod
    def vulnerabilities(self) -> Sequence[Vulnerability] | None: ...


class Catalog(Protocol):
    def package(self, name: Name, repository_url: str | None = None) -> PackageView:
        """A repository other than the configured ones gives a package that no source has."""

    def description_html(self, metadata: Metadata) -> str | None: ...

    def resolve(self, requirements: Sequence[str], terms: "Terms") -> "PlanView": ...

    def audit(self, text: str, target: "Target | None") -> "AuditView": ...

    def check_list_size(self, size: int, argument: str) -> None: ...

    def pace(self) -> None:
        """Call between costly steps: raises `Pending` when other requests are due a turn."""
