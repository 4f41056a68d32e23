"""PyPI, or the index that is configured in its place."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from wheelgraph.settings import Settings, credentials_for, default_pypi_url, split_index_url
from wheelgraph.sources import sizes
from wheelgraph.sources.base import DocumentKind, PackageDocumentKind, Source
from wheelgraph.sources.listing import ProjectKind
from wheelgraph.sources.pypi import json_api, simple, simple_root
from wheelgraph.sources.pypi.index import Index
from wheelgraph.sources.wheel_metadata import FileDocumentKind, WheelMetadata
from wheelgraph.transport.messages import FetchResult, Send
from wheelgraph_schema import documents
from wheelgraph_schema.documents import FileDocumentKey, VersionKey
from wheelgraph_schema.model.enums import PYPI, PackageStatus
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.records import Project, VersionDetails
from wheelgraph_schema.types.announcement import ReleaseAnnouncement
from wheelgraph_schema.types.trust import FileProvenance


class PyPI(Source):
    """The index: the authority on what a package says."""

    name, label = PYPI.value, PYPI.label

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.concurrency = settings.pypi_concurrency
        if settings.pypi_url:
            self.credentials = credentials_for(settings.pypi_url)

    @cached_property
    def url(self) -> str:
        return split_index_url(self.settings.pypi_url or default_pypi_url())[1]

    @cached_property
    def index(self) -> Index:
        mirror = self.settings.pypi_url
        return Index(mirror or default_pypi_url(), has_json=mirror is None)

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        kinds = (_Project, _SimplePage, _Version, _Provenance, _ReleaseFeed, _Names, WheelMetadata)
        return [kind(self) for kind in kinds]


class _SimplePage(ProjectKind):
    source: PyPI
    document = documents.SIMPLE_PAGE

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        return await self.source.index.simple_page(send, key)

    def parse(self, key: Name, result: FetchResult) -> Project | None:
        return simple.read_page(key, result)

    def is_slow_to_parse(self, result: FetchResult) -> bool:
        return True


class _Project(ProjectKind):
    """The JSON document, or the Simple page where the index has none."""

    source: PyPI
    document = documents.PROJECT

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        return await self.source.index.project(send, key)

    def parse(self, key: Name, result: FetchResult) -> Project | None:
        if not result.is_fallback:
            return json_api.read_project(key, result)
        page = simple.read_page(key, result)
        has_releases = page.listing is not None and page.listing.versions
        return page if has_releases or page.status is PackageStatus.QUARANTINED else None

    def is_slow_to_parse(self, result: FetchResult) -> bool:
        return result.is_fallback or super().is_slow_to_parse(result)


class _Version(PackageDocumentKind[VersionKey, VersionDetails]):
    source: PyPI
    document = documents.VERSION

    async def fetch(self, key: VersionKey, send: Send) -> FetchResult:
        return await self.source.index.version(send, *key)

    def parse(self, key: VersionKey, result: FetchResult) -> VersionDetails:
        return json_api.read_version(*key, result)

    def size(self, record: VersionDetails, result: FetchResult) -> int:
        return sizes.of_details(record)


class _Provenance(FileDocumentKind[FileProvenance]):
    document = documents.PROVENANCE
    accept = "application/vnd.pypi.integrity.v1+json, application/json"

    def parse(self, key: FileDocumentKey, result: FetchResult) -> FileProvenance:
        return json_api.read_provenance(key.url, result)


class _Names(DocumentKind[None, Sequence[str]]):
    source: PyPI
    document = documents.NAMES

    async def fetch(self, key: None, send: Send) -> FetchResult:
        return await self.source.index.simple_root(send)

    def parse(self, key: None, result: FetchResult) -> list[str]:
        return simple_root.read_names(result)


class _ReleaseFeed(DocumentKind[None, tuple[ReleaseAnnouncement, ...]]):
    source: PyPI
    document = documents.RELEASE_FEED
    is_served_while_revalidating = False

    async def fetch(self, key: None, send: Send) -> FetchResult:
        return await self.source.index.release_feed(send)

    def parse(self, key: None, result: FetchResult) -> tuple[ReleaseAnnouncement, ...]:
        from wheelgraph.sources.pypi import rss  # Most runs have no use for an XML parser.

        return rss.read_feed(result.body)

    def lifetime(self, key: None, ttl: float) -> float:
        return min(ttl, self.source.settings.feed_interval)
