"""The indexes: PyPI or the one in its place, and those that `--index` adds."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from wheelgraph.settings import Settings, credentials_for, default_pypi_url
from wheelgraph.sources import sizes
from wheelgraph.sources.base import DocumentKind, PackageDocumentKind, Source
from wheelgraph.sources.listing import ProjectKind
from wheelgraph.sources.pypi import json_api, rss, simple, simple_root
from wheelgraph.sources.pypi.routes import Routes, has_several_roots
from wheelgraph.sources.wheels.contents import WheelByRanges
from wheelgraph.sources.wheels.metadata import FileDocumentKind, WheelMetadata
from wheelgraph.transport.messages import FetchResult, Send
from wheelgraph_schema.documents import catalog
from wheelgraph_schema.documents.catalog import FileDocumentKey, VersionKey
from wheelgraph_schema.documents.indexes import Index
from wheelgraph_schema.documents.records import ProjectRecord, VersionDetails
from wheelgraph_schema.model.enums import PackageStatus
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.urls import split_index_url
from wheelgraph_schema.types.announcement import ReleaseAnnouncement
from wheelgraph_schema.types.trust import FileProvenance


class IndexSource(Source):
    """An index, which is the authority on the packages that it has. No address means PyPI's."""

    def __init__(self, settings: Settings, index: Index, address: str | None) -> None:
        super().__init__(settings)
        self.index, self._address = index, address
        self.name, self.label = index.source, index.label
        self.concurrency = settings.pypi_concurrency
        self.forbidden_means_missing = index.name in settings.forbidden_means_missing
        self.variant = has_several_roots(address or "")
        self.credentials = credentials_for(address) if address else None

    @cached_property
    def url(self) -> str:
        return split_index_url(self._address or default_pypi_url())[1]

    @cached_property
    def routes(self) -> Routes:
        is_pypi = self._address is None or self.url == split_index_url(default_pypi_url())[1]
        address = self._address or default_pypi_url()
        return Routes(address, is_pypi=is_pypi, is_added=not self.index.is_default)

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        index = self.index
        return [
            _Project(self, index.project),
            _SimplePage(self, index.simple_page),
            _Version(self, index.version),
            _Names(self, index.names),
            _Provenance(self, index.provenance),
            WheelMetadata(self, index.metadata),
            WheelByRanges(self, index.wheel),
            *([_ReleaseFeed(self)] if index.is_default else []),
        ]


class _SimplePage(ProjectKind):
    source: IndexSource

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        return await self.source.routes.simple_page(send, key)

    def parse(self, key: Name, result: FetchResult) -> ProjectRecord | None:
        return simple.read_page(key, result)

    def is_slow_to_parse(self, result: FetchResult) -> bool:
        return True


class _Project(ProjectKind):
    """The JSON document, or the Simple page where the index has none."""

    source: IndexSource

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        return await self.source.routes.project(send, key)

    def parse(self, key: Name, result: FetchResult) -> ProjectRecord | None:
        if not result.is_fallback:
            return json_api.read_project(key, result)
        page = simple.read_page(key, result)
        has_releases = page.listing is not None and page.listing.versions
        # An added index owns a name even when it has no files left, or PyPI's would take over.
        is_claimed = not self.source.index.is_default or page.status is PackageStatus.QUARANTINED
        return page if has_releases or is_claimed else None

    def is_slow_to_parse(self, result: FetchResult) -> bool:
        return result.is_fallback or super().is_slow_to_parse(result)


class _Version(PackageDocumentKind[VersionKey, VersionDetails]):
    source: IndexSource

    async def fetch(self, key: VersionKey, send: Send) -> FetchResult:
        return await self.source.routes.version(send, *key)

    def parse(self, key: VersionKey, result: FetchResult) -> VersionDetails:
        return json_api.read_version(*key, result)

    def size(self, record: VersionDetails, result: FetchResult) -> int:
        return sizes.of_details(record)


class _Provenance(FileDocumentKind[FileProvenance]):
    accept = "application/vnd.pypi.integrity.v1+json, application/json"

    def parse(self, key: FileDocumentKey, result: FetchResult) -> FileProvenance:
        return json_api.read_provenance(key.url, result)


class _Names(DocumentKind[None, Sequence[str]]):
    source: IndexSource

    async def fetch(self, key: None, send: Send) -> FetchResult:
        return await self.source.routes.simple_root(send)

    def parse(self, key: None, result: FetchResult) -> Sequence[str]:
        return simple_root.read_names(result)


class _ReleaseFeed(DocumentKind[None, tuple[ReleaseAnnouncement, ...]]):
    source: IndexSource
    document = catalog.RELEASE_FEED
    is_served_while_revalidating = False

    async def fetch(self, key: None, send: Send) -> FetchResult:
        return await self.source.routes.release_feed(send)

    def parse(self, key: None, result: FetchResult) -> tuple[ReleaseAnnouncement, ...]:
        return rss.read_feed(result.body)

    def lifetime(self, key: None, ttl: float) -> float:
        return min(ttl, self.source.settings.feed_interval)
