"""Downloads, and what their names say."""

import re
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from wheelgraph_schema.model.enums import WHEEL, FileKind, PackageSource
from wheelgraph_schema.model.keys import file_id
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.times import Timestamp

_SDIST_SUFFIXES = (".tar.gz", ".zip", ".tar.bz2", ".tgz", ".tar.xz", ".tar", ".tbz", ".tar.z")
_BUILD_TAG = re.compile(r"([0-9]{1,18})(.*)")


class WheelTags(NamedTuple):
    pythons: tuple[str, ...] = ()
    abis: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()


_NO_TAGS = WheelTags()


@lru_cache(maxsize=4096)
def _expand(pythons: str, abis: str, platforms: str) -> WheelTags:
    return WheelTags(*(tuple(part.split(".")) for part in (pythons, abis, platforms)))


def kind_of(filename: str) -> FileKind:
    lowered = filename.lower()
    if lowered.endswith(".whl"):
        return WHEEL
    if lowered.endswith(".egg"):
        return FileKind.EGG
    return FileKind.SDIST if lowered.endswith(_SDIST_SUFFIXES) else FileKind.OTHER


class FileRecord(Struct, frozen=True, gc=False):
    package_name: Name
    version: str
    source: PackageSource
    filename: str
    kind: FileKind
    url: str | None = None
    size: int | None = None
    sha256: str | None = None
    md5: str | None = None
    blake2b256: str | None = None
    uploaded_at: Timestamp | None = None
    requires_python: str | None = None
    is_yanked: bool = False
    yanked_reason: str | None = None
    python_version_label: str | None = None
    builder_abi: str | None = None
    apt_dependencies: tuple[str, ...] | None = None
    listed_dependency_names: tuple[str, ...] | None = None
    has_metadata: bool | None = None
    """Whether a `.metadata` file lies beside it; None when the source does not say."""
    metadata_sha256: str | None = None

    @property
    def id(self) -> str:
        return file_id(self.package_name, self.version, self.source, self.filename)

    @property
    def tags(self) -> WheelTags:
        # `parse_wheel_filename` is many times slower, and refuses the names of old versions.
        parts = self.filename[:-4].rsplit("-", 3)
        return _expand(*parts[1:]) if self.kind is WHEEL and len(parts) == 4 else _NO_TAGS

    @property
    def build_tag(self) -> tuple[()] | tuple[int, str]:
        parts = self.filename.split("-")
        match = _BUILD_TAG.match(parts[2]) if self.kind is WHEEL and len(parts) == 6 else None
        return (int(match[1]), match[2]) if match else ()

    @property
    def python_tags(self) -> tuple[str, ...]:
        return self.tags.pythons

    @property
    def abi_tags(self) -> tuple[str, ...]:
        return self.tags.abis

    @property
    def platform_tags(self) -> tuple[str, ...]:
        return self.tags.platforms
