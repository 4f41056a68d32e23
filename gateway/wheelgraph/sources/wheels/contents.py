"""A wheel's directory and METADATA, read by ranges without downloading the wheel."""

import asyncio
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from email.parser import HeaderParser
from functools import partial
from typing import TypeVar

import msgspec

from wheelgraph.runtime.shortages import shortage_in
from wheelgraph.settings import MIB
from wheelgraph.sources import sizes, values
from wheelgraph.sources.base import DAY, Source
from wheelgraph.sources.wheels.metadata import FileDocumentKind, read_metadata
from wheelgraph.sources.wheels.remote_file import (
    TAIL_SIZE,
    NoRangesError,
    NotFetchedError,
    RemoteFile,
)
from wheelgraph.transport.messages import FetchError, FetchResult, Send
from wheelgraph_schema.context import Document
from wheelgraph_schema.documents.catalog import FileDocumentKey
from wheelgraph_schema.model.contents import WheelInside, import_names
from wheelgraph_schema.model.names import read_name
from wheelgraph_schema.model.urls import Origin, origin_of

T = TypeVar("T")

MAX_DIRECTORY_SIZE = 8 * MIB
MAX_METADATA_SIZE = 4 * MIB

_METADATA = re.compile(r"([^/]+)-[^/-]+\.dist-info/METADATA")
_ROOM_FOR_A_HEADER = 2048
_MAX_UNPACKED_SIZE = 2**53
_SIGNS_OF_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class _UnreadableError(Exception):
    """A wheel that is damaged or past a limit. The message completes "The wheel …"."""


class _Reading(msgspec.Struct, omit_defaults=True, rename="camel"):
    """What is kept of a wheel, in the shared tier and in snapshots."""

    metadata: str = ""
    paths: list[str] = []
    unpacked_size: int = 0
    problem: str | None = None

    def result(self) -> FetchResult:
        return FetchResult(200, "", msgspec.json.encode(self), "application/json")


class WheelByRanges(FileDocumentKind[WheelInside]):
    """A wheel of any source. It counts as a 404 where its host cannot serve ranges."""

    if_not_in_snapshot = _Reading(
        problem="the snapshot does not hold this wheel's contents"
    ).result()
    changes_with_releases = False

    def __init__(self, source: Source, document: Document[FileDocumentKey, WheelInside]) -> None:
        super().__init__(source, document)
        self._without_suffixes: set[Origin] = set()

    async def fetch(self, key: FileDocumentKey, send: Send) -> FetchResult:
        file, host = RemoteFile(key.url, send), origin_of(key.url)
        try:
            await file.fetch_tail(key.size, may_use_suffix=host not in self._without_suffixes)
            if file.refused_suffix:
                self._without_suffixes.add(host)
            reading = await _read(file, key)
        except NoRangesError:
            return FetchResult(404)
        except _UnreadableError as error:
            reading = _Reading(problem=f"the wheel {key.filename} {error}")
        return reading.result()

    def parse(self, key: FileDocumentKey, result: FetchResult) -> WheelInside:
        reading = values.decode_json(result.body, msgspec.json.Decoder(_Reading).decode)
        with suppress(FetchError):
            declared = HeaderParser().parsestr(reading.metadata).get_all("Import-Name")
            return WheelInside(
                metadata=read_metadata(reading.metadata),
                paths=reading.paths,
                unpacked_size=reading.unpacked_size,
                import_names=import_names(declared, reading.paths),
                is_typed=any(path.endswith("/py.typed") for path in reading.paths),
            )
        return WheelInside(problem=reading.problem or f"the wheel {key.filename} has no metadata")

    def size(self, record: WheelInside, result: FetchResult) -> int:
        of_metadata = sizes.of_metadata(record.metadata) if record.metadata else 0
        return of_metadata + sizes.deep_size((record.paths, record.import_names, record.problem))

    def lifetime(self, key: FileDocumentKey, ttl: float) -> float:
        return max(ttl, DAY) if key.sha256 else ttl  # Another file would have another hash.


async def _read(file: RemoteFile, key: FileDocumentKey) -> _Reading:
    assert file.size is not None
    if file.requests_left > 1 and file.size > TAIL_SIZE and not file.has(file.size - 1):
        await file.fetch(file.size - TAIL_SIZE, file.size)
    archive = await _fetching(file, partial(zipfile.ZipFile, file))
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
    if len(archive.namelist()) != len(set(archive.namelist())):
        raise _UnreadableError("has two files of one name")
    member = _metadata_among(entries, key)
    start = member.header_offset
    await file.fetch(start, start + _ROOM_FOR_A_HEADER + member.compress_size)
    # With a size, `read` inflates no more than that, whatever the directory claims.
    text = await _fetching(file, lambda: archive.open(member).read(MAX_METADATA_SIZE + 1))
    return _Reading(
        metadata=text.decode("utf-8-sig", errors="replace"),
        paths=sorted(entry.filename for entry in entries),
        unpacked_size=min(sum(entry.file_size for entry in entries), _MAX_UNPACKED_SIZE),
    )


async def _fetching(file: RemoteFile, read: Callable[[], T]) -> T:
    """Calls `read` in a thread, fetching the bytes that it lacks until it succeeds."""
    while True:
        try:
            return await asyncio.to_thread(read)
        except NotFetchedError as missing:
            if (length := missing.end - missing.start) > MAX_DIRECTORY_SIZE:
                limit = MAX_DIRECTORY_SIZE // MIB
                raise _UnreadableError(f"has a directory of over {limit} MiB") from None
            # METADATA usually lies just before the directory, so the last request takes that too.
            before = 0 if file.requests_left > 1 else length + 4 * TAIL_SIZE
            await file.fetch(missing.start - before, missing.end)
        except _SIGNS_OF_DAMAGE as error:
            if shortage_in(error):
                raise
            raise _UnreadableError("is damaged") from None


def _metadata_among(entries: list[zipfile.ZipInfo], key: FileDocumentKey) -> zipfile.ZipInfo:
    named = ((entry, _METADATA.fullmatch(entry.filename)) for entry in entries)
    own = [entry for entry, match in named if match and read_name(match[1]) == key.name]
    if len(own) != 1:
        raise _UnreadableError(f"has {len(own) or 'no'} METADATA files of its own")
    if max(own[0].file_size, own[0].compress_size) > MAX_METADATA_SIZE:
        raise _UnreadableError(f"has METADATA of over {MAX_METADATA_SIZE // MIB} MiB")
    if own[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _UnreadableError("is compressed in an unusual way")
    return own[0]
