"""A folder of saved documents. docs/snapshots.md describes the format."""

import asyncio
import base64
import hashlib
import os
import secrets
import time
from collections.abc import Hashable
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import msgspec

from wheelgraph.settings import Settings
from wheelgraph.settings.indexes import as_pairs, read_indexes, read_routes
from wheelgraph.sources.base import DocumentKey, Fetcher
from wheelgraph.transport.messages import FetchError, FetchResult, Validator
from wheelgraph_schema.model.errors import NOT_IN_SNAPSHOT
from wheelgraph_schema.model.times import timestamp_at
from wheelgraph_schema.model.urls import safe_url, split_index_url

FORMAT_VERSION = 1
MANIFEST = "snapshot.json"

_LONGEST_STEM = 200
_ABSENT = msgspec.Raw()


class SnapshotError(ValueError):
    """A folder that cannot be used as a snapshot. The message says why."""


class Manifest(msgspec.Struct, omit_defaults=True):
    """A snapshot's format, and the settings that say which index owns a name."""

    format: int
    index: list[str] = []
    """With no credentials."""
    route: list[str] = []
    public_index: list[str] = []

    def choices(self) -> object:
        return [name for name, _ in as_pairs(self.index)], self.route, set(self.public_index)


class _Saved(msgspec.Struct, omit_defaults=True, rename="camel"):
    status: int
    saved_at: datetime
    url: str = ""
    content_type: str = ""
    is_simple_page: bool = False
    is_from_mirror: bool = False
    json: msgspec.Raw = _ABSENT
    text: str | None = None
    base64: str | None = None


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        addresses = read_indexes(manifest.index)
        read_routes(manifest.route, addresses)
        for url in addresses.values():
            split_index_url(url)
    except (FileNotFoundError, NotADirectoryError):
        problem = f"has no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise SnapshotError(f"{folder} {problem}; `wheelgraph record` makes a snapshot") from None
    except (OSError, ValueError) as error:
        raise SnapshotError(f"{folder / MANIFEST} cannot be read: {error}") from None
    if manifest.format != FORMAT_VERSION:
        raise SnapshotError(
            f"{folder} is in format {manifest.format}, and this release reads {FORMAT_VERSION}; "
            "upgrade Wheelgraph"
        )
    return manifest


def _path_of(folder: Path, key: DocumentKey) -> Path:
    parent, kind = folder / key.source.name.lower() / (key.package or ""), key.kind.document.name
    if not key.detail:
        return parent / f"{kind}.json"
    stem = quote(key.detail, safe="")
    # Some file systems ignore case, and all limit a name's length.
    if len(stem) > _LONGEST_STEM or key.detail != key.detail.lower():
        stem = f"{stem[:_LONGEST_STEM]}~{hashlib.sha256(key.detail.encode()).hexdigest()[:12]}"
    # The underscore keeps the folder apart from that of a package with the kind's name.
    return parent / (kind if key.package else f"_{kind}") / f"{stem}.json"


def _seconds(moment: datetime) -> float:
    if not 1970 <= moment.year < 9999:
        raise ValueError(moment)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class SnapshotFetcher:
    """A fetcher that reads a snapshot, and never the network."""

    def __init__(self, folder: Path) -> None:
        read_manifest(folder)
        self._folder = folder

    async def fetch(self, key: DocumentKey, validator: Validator | None) -> FetchResult:
        return await asyncio.to_thread(self._load, key)

    def _load(self, key: DocumentKey) -> FetchResult:
        path = _path_of(self._folder, key)
        try:
            saved = msgspec.json.decode(path.read_bytes(), type=_Saved)
            if saved.status not in (200, 404):
                raise ValueError(saved.status)
            saved_at = _seconds(saved.saved_at)
            if saved.base64 is not None:
                body = base64.b64decode(saved.base64)
            else:
                body = bytes(saved.json) if saved.text is None else saved.text.encode()
        except FileNotFoundError:
            if key.kind.if_not_in_snapshot is not None:
                return key.kind.if_not_in_snapshot
            kind = key.kind.document.name
            what = f"document for {key.detail}" if key.detail else f"{kind} document"
            raise FetchError(f"{NOT_IN_SNAPSHOT} {what}") from None
        except (OSError, ValueError, RecursionError):
            name = path.relative_to(self._folder).as_posix()
            raise FetchError(f"{name} in the snapshot is damaged") from None
        return FetchResult(
            saved.status,
            saved.url,
            body,
            # The type is optional in a snapshot, and what was saved as JSON is JSON.
            "application/json" if saved.json else saved.content_type,
            saved.is_simple_page,
            saved_at=saved_at,
            is_from_mirror=saved.is_from_mirror,
        )

    async def aclose(self) -> None:
        """Nothing is held open."""


class RecordingFetcher:
    """A fetcher that saves each good answer of another to a snapshot."""

    def __init__(self, inner: Fetcher, folder: Path, settings: Settings) -> None:
        indexes = [f"{name}={safe_url(url)}" for name, url in as_pairs(settings.index)]
        _prepare(folder, Manifest(FORMAT_VERSION, indexes, settings.route, settings.public_index))
        self._inner = inner
        self._folder = folder
        self.saved: set[Hashable] = set()

    async def fetch(self, key: DocumentKey, validator: Validator | None) -> FetchResult:
        result = await self._inner.fetch(key, None)
        await key.read(result)  # Rubbish must not replace a good copy.
        try:
            await asyncio.to_thread(save_document, self._folder, key, result)
        except OSError as error:
            raise FetchError(f"its answer could not be saved ({error.strerror})") from error
        self.saved.add(key.id)
        return result

    async def aclose(self) -> None:
        await self._inner.aclose()


def _prepare(folder: Path, manifest: Manifest) -> None:
    try:
        if (folder / MANIFEST).exists():
            if read_manifest(folder).choices() != manifest.choices():
                problem = "was recorded with another --index or --route, or another --public-index"
                raise SnapshotError(f"{folder} {problem}; give the same, or use a new folder")
        elif folder.is_dir() and any(not p.name.startswith(".") for p in folder.iterdir()):
            raise SnapshotError(f"{folder} holds other files; give a snapshot or an empty folder")
        else:
            _write_whole(folder / MANIFEST, msgspec.json.encode(manifest))
    except OSError as error:
        raise SnapshotError(f"{folder} cannot be written: {error.strerror}") from None


def save_document(folder: Path, key: DocumentKey, result: FetchResult) -> None:
    saved = _Saved(
        result.status,
        datetime.fromisoformat(timestamp_at(result.saved_at or time.time())),
        result.url,
        result.content_type,
        result.is_fallback,
        result.is_from_mirror,
    )
    if result.body:
        try:
            text = result.body.decode()
        except UnicodeDecodeError:
            saved.base64 = base64.b64encode(result.body).decode()
        else:
            try:
                saved.json = msgspec.json.decode(result.body, type=msgspec.Raw)
            except (ValueError, RecursionError):
                saved.text = text
    _write_whole(_path_of(folder, key), msgspec.json.encode(saved))


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("wb") as file:
            file.write(content + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
