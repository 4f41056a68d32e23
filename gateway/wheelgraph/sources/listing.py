"""A list of releases that stays compressed, as most queries read only a few of them."""

from collections.abc import Callable, Mapping
from sys import getsizeof

import msgspec
import zstandard

from wheelgraph.sources import sizes
from wheelgraph.sources.base import PackageDocumentKind, Shrinkable
from wheelgraph.sources.values import decode_part
from wheelgraph.transport.messages import FetchResult
from wheelgraph_schema.documents.records import ListedRelease, Listing, ProjectRecord, ReleaseStatus
from wheelgraph_schema.model.names import Name

BLOCK_SIZE = 16 * 1024
"""The JSON that is compressed together. Larger blocks save little, and are slower to open."""

_QUICK_TO_SPLIT = 1024 * 1024
_split_block = msgspec.msgpack.Decoder(dict[str, memoryview]).decode


class CompressedListing(Listing, Shrinkable):
    """Releases as blocks of compressed JSON. `convert` makes a release of its version and value.

    `read_status` is a quicker way to a value's status, which gives None where it cannot tell.
    """

    def __init__(
        self,
        releases: Mapping[str, msgspec.Raw],
        convert: Callable[[str, object], ListedRelease],
        read_status: Callable[[object], ReleaseStatus | None] | None = None,
    ) -> None:
        self._blocks = _compress(releases)
        super().__init__(self._blocks.keys())
        self._convert, self._read_status = convert, read_status
        self._decoded: dict[str, ListedRelease] = {}
        self._statuses: dict[str, ReleaseStatus] = {}

    @property
    def size(self) -> int:
        blocks = {id(block): block for block in self._blocks.values()}
        return sum(map(getsizeof, blocks.values())) + sizes.of_versions(self.versions)

    def read(self, version: str) -> ListedRelease | None:
        release = self._decoded.get(version)
        if release is None and version in self._blocks:
            release = self._decoded[version] = self._convert(version, self._decode(version))
            self.grow(sizes.of_release(release))
        return release

    def status(self, version: str) -> ReleaseStatus | None:
        status = self._statuses.get(version) or self._decoded.get(version)
        if status is None and self._read_status and version in self._blocks:
            status = self._read_status(self._decode(version))
            if status is not None:
                self._statuses[version] = status
                self.grow(sizes.of_status(status))
        return status or self.read(version)

    def _decode(self, version: str) -> object:
        block = _split_block(zstandard.decompress(self._blocks[version]))
        return decode_part(msgspec.Raw(block[version]))

    def _group_spellings(self) -> dict[str, tuple[str, ...]]:
        self.grow(sizes.of_spellings(self.versions))
        return super()._group_spellings()

    def shrink(self) -> None:
        super().shrink()
        self._decoded.clear()
        self._statuses.clear()
        self._spellings = None
        for join in self.joins.values():
            join.files.clear()


class ProjectKind(PackageDocumentKind[Name, ProjectRecord]):
    """A kind of document that lists a package's releases."""

    def is_slow_to_parse(self, result: FetchResult) -> bool:
        return len(result.body) > _QUICK_TO_SPLIT  # It is only split by release, and compressed.

    def shrinkable_part(self, record: ProjectRecord) -> CompressedListing | None:
        return record.listing if isinstance(record.listing, CompressedListing) else None

    def size(self, record: ProjectRecord, result: FetchResult) -> int:
        listing = self.shrinkable_part(record)
        return sizes.of_project(record) + (listing.size if listing else 0)


def _compress(releases: Mapping[str, msgspec.Raw]) -> dict[str, bytes]:
    """Each version's block."""
    groups: list[dict[str, memoryview]] = []
    room = 0
    for version, encoded in releases.items():
        if len(encoded) > room or not groups:
            groups.append({})
            room = BLOCK_SIZE
        groups[-1][version] = memoryview(encoded)
        room -= len(encoded)
    compress = zstandard.ZstdCompressor(level=1).compress
    blocks: dict[str, bytes] = {}
    for group in groups:
        # Copied, as the library's result keeps the room that it reserved for the worst case.
        block = memoryview(compress(msgspec.msgpack.encode(group))).tobytes()
        blocks |= dict.fromkeys(group, block)
    return blocks
