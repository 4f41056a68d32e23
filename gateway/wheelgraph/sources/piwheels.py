"""piwheels, and its project document."""

from collections.abc import Sequence
from functools import cached_property, partial
from sys import intern
from typing import Any
from urllib.parse import quote

from wheelgraph.settings import OFF, Settings, credentials_for, has_private_index
from wheelgraph.sources import values
from wheelgraph.sources.base import DocumentKind, Source
from wheelgraph.sources.listing import CompressedListing, ProjectKind
from wheelgraph.sources.values import label, mapping, texts
from wheelgraph.sources.wheels.contents import WheelByRanges
from wheelgraph.sources.wheels.metadata import WheelMetadata
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents.catalog import BUILDS, BUILT_METADATA, BUILT_WHEEL
from wheelgraph_schema.documents.records import ListedRelease, ProjectRecord, in_name_order
from wheelgraph_schema.model.enums import PIWHEELS
from wheelgraph_schema.model.files import kind_of
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.times import read_timestamp
from wheelgraph_schema.model.urls import safe_url, split_index_url
from wheelgraph_schema.types.file import File

DEFAULT_URL = "https://www.piwheels.org"

_UNKNOWN_DATE = "1970-01-01T00:00:00+00:00"
# piwheels began to record dependencies in August 2025. Before that, [] may mean "not recorded".
_DEPENDENCIES_RECORDED_FROM = "2025-09-01"


class Piwheels(Source):
    """The Raspberry Pi wheel index, which builds PyPI's releases."""

    name, label = PIWHEELS.value, PIWHEELS.label

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.concurrency = settings.piwheels_concurrency
        given = settings.piwheels_url
        # Asking piwheels about a private package would tell it the name.
        self.is_enabled = given != OFF if given else not has_private_index(settings)
        if given and self.is_enabled:
            self.credentials = credentials_for(given)

    @cached_property
    def url(self) -> str:
        return split_index_url(self.settings.piwheels_url or DEFAULT_URL)[0]

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        return [
            _Builds(self),
            WheelMetadata(self, BUILT_METADATA),
            WheelByRanges(self, BUILT_WHEEL),
        ]


class _Builds(ProjectKind):
    document = BUILDS

    async def fetch(self, key: Name, send: Send) -> FetchResult:
        return await send(Request(f"{self.source.url}/project/{key}/json/"))

    def parse(self, key: Name, result: FetchResult) -> ProjectRecord:
        members = values.split_object(result.body)
        # PyPI's document has `releases` too, and a mistaken address can lead to it.
        if "releases" not in members or "info" in members:
            raise FetchError(NOT_THE_DOCUMENT)
        entries = values.listable(values.split_object(members["releases"]))

        def member(name: str) -> object:
            return values.decode_part(members[name]) if name in members else None

        return ProjectRecord(
            listing=CompressedListing(entries, partial(_read_release, key, result.url)),
            summary=values.text(member("summary")),
            pypi_url=safe_url(member("pypi_url")),
            piwheels_url=safe_url(member("piwheels_url")) or safe_url("..", result.url),
            index_url=values.index_url(result.url, f"/project/{key}/json", "/simple"),
        )


def _read_release(name: Name, base_url: str, version: str, listed: object) -> ListedRelease:
    entry = mapping(listed)
    released = read_timestamp(entry.get("released"))
    is_yanked = entry.get("yanked") is True
    trusts_empty = (released or "") >= _DEPENDENCIES_RECORDED_FROM

    def read_file(filename: str, file: dict[str, Any]) -> File:
        needs = texts(file.get("pip_dependencies"))
        names = tuple(sorted({found for each in needs or () if (found := read_name(each))}))
        libraries = texts(file.get("apt_dependencies"))
        location = values.text(file.get("file_url")) or f"/simple/{name}/{quote(filename)}"
        return File(
            package_name=name,
            version=version,
            source=PIWHEELS,
            filename=filename,
            kind=kind_of(filename),
            url=safe_url(location, base_url),
            size=values.count(file.get("filesize")),
            sha256=values.digest(file.get("filehash")),
            requires_python=values.shared_label(file.get("requires_python")),
            is_yanked=is_yanked,
            builder_abi=values.shared_label(file.get("builder_abi")),
            apt_dependencies=libraries and tuple(map(intern, libraries)),
            listed_dependency_names=names if names or (needs == () and trusts_empty) else None,
        )

    files = [
        read_file(filename, mapping(file))
        for key, file in mapping(entry.get("files")).items()
        if (filename := label(key))
    ]
    return ListedRelease(
        version=version,
        files=in_name_order(files),
        published_at=None if released == _UNKNOWN_DATE else released,
        is_yanked=is_yanked,
        skip_reason=label(entry.get("skip_reason")),
    )
