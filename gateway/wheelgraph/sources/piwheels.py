"""piwheels' project document."""

from functools import partial
from sys import intern
from typing import Any
from urllib.parse import quote

import msgspec

from wheelgraph.sources import values
from wheelgraph.sources.documents import NOT_THE_DOCUMENT, Address, FetchError, Reply
from wheelgraph.sources.records import ListedRelease, Listing, Project, in_name_order
from wheelgraph.sources.values import label, mapping, texts
from wheelgraph_schema.model.enums import PIWHEELS
from wheelgraph_schema.model.files import FileRecord, kind_of
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.times import read_timestamp
from wheelgraph_schema.model.urls import safe_url

_UNKNOWN_DATE = "1970-01-01T00:00:00+00:00"
# piwheels began to record dependencies in August 2025. Before that, [] may mean "not recorded".
_DEPENDENCIES_RECORDED_FROM = "2025-09-01"


def read_project(address: Address, reply: Reply) -> Project:
    members = values.split_object(reply.body)
    entries = values.split_releases(members.get("releases", msgspec.Raw()))
    # PyPI's document has `releases` too, and a mistaken address can lead to it.
    if entries is None or "info" in members:
        raise FetchError(NOT_THE_DOCUMENT)

    def member(key: str) -> object:
        return values.decode_part(members[key]) if key in members else None

    return Project(
        listing=Listing(entries, partial(_read_release, address.name, reply.url)),
        summary=values.text(member("summary")),
        pypi_url=safe_url(member("pypi_url")),
        piwheels_url=safe_url(member("piwheels_url")) or safe_url("..", reply.url),
    )


def _read_release(name: Name, base_url: str, version: str, raw: msgspec.Raw) -> ListedRelease:
    entry = mapping(values.decode_part(raw))
    released = read_timestamp(entry.get("released"))
    is_yanked = entry.get("yanked") is True
    trusts_empty = (released or "") >= _DEPENDENCIES_RECORDED_FROM

    def read_file(filename: str, file: dict[str, Any]) -> FileRecord:
        listed = texts(file.get("pip_dependencies"))
        names = tuple(sorted({found for each in listed or () if (found := read_name(each))}))
        needed = texts(file.get("apt_dependencies"))
        location = values.text(file.get("file_url")) or f"/simple/{name}/{quote(filename)}"
        return FileRecord(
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
            apt_dependencies=needed and tuple(map(intern, needed)),
            listed_dependency_names=names if names or (listed == () and trusts_empty) else None,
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
