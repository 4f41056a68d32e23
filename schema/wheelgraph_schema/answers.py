"""What resolutions and audits give. The gateway works them out, on top of its catalog."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from wheelgraph_schema.catalog import PackageView, ReleaseView
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.times import Timestamp


class Terms(NamedTuple):
    """Which files a resolution may choose from."""

    target: Target
    published_before: Timestamp | None
    allows_source_builds: bool


class Pick(Struct, frozen=True):
    release: ReleaseView
    file: FileRecord
    alternatives: Sequence[FileRecord]
    """Every file of the release that an installer could take there, `file` among them."""
    extras: Sequence[str]
    required_by_names: Sequence[str]
    needs_build: bool
    dependencies_known: bool


class Conflict(Struct, frozen=True):
    requirement: str
    required_by: ReleaseView | None


class PlanView(ABC):
    is_solved: bool
    is_complete: bool
    entries: Sequence[Pick]
    conflicts: Sequence[Conflict]
    explanation: str | None
    notes: Sequence[str]
    download_size: int | None
    known_apt_dependencies: Sequence[str]

    @property
    @abstractmethod
    def requirements_txt(self) -> str | None: ...

    @property
    @abstractmethod
    def pylock_toml(self) -> str | None: ...


class Skipped(Struct, frozen=True, gc=False):
    line: int | None
    text: str
    reason: str
    may_install: bool = True


class AuditEntryView(ABC):
    line: int | None
    requirement: str
    name: Name
    version: str | None

    @property
    @abstractmethod
    def package(self) -> PackageView | None: ...

    @property
    @abstractmethod
    def release(self) -> ReleaseView | None: ...

    @property
    @abstractmethod
    def is_outdated(self) -> bool | None: ...

    @property
    @abstractmethod
    def vulnerabilities(self) -> Sequence[Vulnerability] | None: ...

    @property
    @abstractmethod
    def fixed_release(self) -> ReleaseView | None: ...

    @property
    @abstractmethod
    def has_wheel(self) -> bool | None: ...


class AuditView(ABC):
    entries: Sequence[AuditEntryView]
    skipped: Sequence[Skipped]

    @property
    @abstractmethod
    def vulnerable_count(self) -> int: ...

    @property
    @abstractmethod
    def unchecked_count(self) -> int: ...
