"""The documents that the schema reads, each with its key and its record."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from wheelgraph_schema.context import Document
from wheelgraph_schema.documents.indexes import DEFAULT_INDEX
from wheelgraph_schema.documents.records import ProjectRecord
from wheelgraph_schema.model.advisories import AdvisoryKey
from wheelgraph_schema.model.contents import WheelInside
from wheelgraph_schema.model.enums import PIWHEELS, PYPI
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.osv import Advisories, OsvEntry
from wheelgraph_schema.model.popularity import Description, ListedPackage, Ranking, RecentDownloads
from wheelgraph_schema.model.repositories import NotesPage, RepositoryAddress

if TYPE_CHECKING:
    from wheelgraph_schema.types.announcement import ReleaseAnnouncement
    from wheelgraph_schema.types.downloads import DailyDownloads, DownloadShare
    from wheelgraph_schema.types.repository import PackageFacts


class VersionKey(NamedTuple):
    """The key of a document about one release."""

    name: Name
    version: str


class FileDocumentKey(NamedTuple):
    """The key of a document about one file, at an address that the index gave."""

    name: Name
    filename: str
    url: str
    sha256: str | None = None
    size: int | None = None
    is_guess: bool = False
    """The index did not say that there is such a document."""


class NotesPageKey(NamedTuple):
    """The key of a page of the releases in a package's repository. Pages count from 1."""

    name: Name
    repository: RepositoryAddress
    page: int


# These are the default index's. `PackageDocuments.index` gives the one that owns a package.
PROJECT, SIMPLE_PAGE = DEFAULT_INDEX.project, DEFAULT_INDEX.simple_page
RELEASE_FEED: "Document[None, tuple[ReleaseAnnouncement, ...]]" = Document(PYPI, "updates")
BUILDS: Document[Name, ProjectRecord] = Document(PIWHEELS, "project")
BUILT_METADATA: Document[FileDocumentKey, Metadata] = Document(PIWHEELS, "metadata")
BUILT_WHEEL: Document[FileDocumentKey, WheelInside] = Document(PIWHEELS, "wheel")
ADVISORIES: Document[Name, Advisories] = Document("OSV", "advisories")
ADVISORY: Document[AdvisoryKey, OsvEntry] = Document("OSV", "ids")

RANKING: Document[None, Ranking] = Document("RANKING", "ranking")
RECENT_DOWNLOADS: Document[Name, RecentDownloads] = Document("PYPISTATS", "recent")
DAILY_DOWNLOADS: "Document[Name, Sequence[DailyDownloads]]" = Document("PYPISTATS", "daily")
DOWNLOADS_BY_PYTHON: "Document[Name, Sequence[DownloadShare]]" = Document("PYPISTATS", "pythons")
DOWNLOADS_BY_SYSTEM: "Document[Name, Sequence[DownloadShare]]" = Document("PYPISTATS", "systems")
PACKAGE_FACTS: "Document[Name, PackageFacts]" = Document("ECOSYSTEMS", "package")
DEPENDENTS: Document[Name, Sequence[ListedPackage]] = Document("ECOSYSTEMS", "dependents")
DESCRIPTIONS: Document[int, Sequence[Description]] = Document("ECOSYSTEMS", "descriptions")
RELEASE_NOTES: Document[NotesPageKey, NotesPage] = Document("RELEASE_NOTES", "releases")

KEYED_BY_NAME = frozenset({PROJECT, SIMPLE_PAGE, BUILDS})
