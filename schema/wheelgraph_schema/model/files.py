"""What the name of a download says about it."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar

from packaging.utils import canonicalize_name

from wheelgraph_schema.model.enums import WHEEL, FileKind, PackageSource
from wheelgraph_schema.model.memo import memoize
from wheelgraph_schema.model.names import Name

_SDIST_SUFFIXES = (".tar.gz", ".zip", ".tar.bz2", ".tgz", ".tar.xz", ".tar", ".tbz", ".tar.z")
# distutils' "dumb" binaries, such as old-1.0.linux-x86_64.tar.gz.
_BUILT_ARCHIVE = re.compile(
    r"-[0-9][^-+]*\.(?:win32|(?:linux|macosx|darwin|win|cygwin|solaris|sunos|aix|[a-z]+bsd)-)"
)
_BUILD_TAG = re.compile(r"([0-9]{1,18})(.*)")


class Distribution(Protocol):
    """What the rules need to know of a download. The schema's `File` is one."""

    package_name: Name
    version: str
    source: PackageSource
    filename: str
    kind: FileKind
    requires_python: str | None
    is_yanked: bool
    python_tags: Sequence[str]
    abi_tags: Sequence[str]
    platform_tags: Sequence[str]


D = TypeVar("D", bound=Distribution)


class WheelTags(NamedTuple):
    """A wheel's compatibility tags, with compressed sets expanded."""

    pythons: tuple[str, ...] = ()
    abis: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()


_NO_TAGS = WheelTags()


def _expand(compressed: tuple[str, ...]) -> WheelTags:
    return WheelTags(*(tuple(part.split(".")) for part in compressed))


_expanded = memoize(_expand, kib=1024, size_of=lambda parts: 600 + 48 * sum(map(len, parts)))


def kind_of(filename: str) -> FileKind:
    lowered = filename.lower()
    if lowered.endswith(".whl"):
        return WHEEL
    if lowered.endswith(".egg"):
        return FileKind.EGG
    is_source = lowered.endswith(_SDIST_SUFFIXES) and not _BUILT_ARCHIVE.search(lowered)
    return FileKind.SDIST if is_source else FileKind.OTHER


def is_named_for(file: Distribution) -> bool:
    """Whether its name begins with its package's and a version. Installers skip any other."""
    prefix = f"{file.package_name}-"
    if file.kind is WHEEL and canonicalize_name(file.filename.partition("-")[0]) == prefix[:-1]:
        return True
    name = canonicalize_name(file.filename)
    rest = name.removeprefix(prefix)
    return rest != name and (rest[:1].isdigit() or rest.startswith(canonicalize_name(file.version)))


def wheel_tags(filename: str, kind: FileKind) -> WheelTags:
    # `parse_wheel_filename` is many times slower, and refuses the names of old versions.
    parts = filename[:-4].rsplit("-", 3)
    if kind is not WHEEL or len(parts) != 4:
        return _NO_TAGS
    return _expanded[parts[1], parts[2], parts[3]]


def build_tag(filename: str, kind: FileKind) -> tuple[()] | tuple[int, str]:
    parts = filename.split("-")
    match = _BUILD_TAG.match(parts[2]) if kind is WHEEL and len(parts) == 6 else None
    return (int(match[1]), match[2]) if match else ()
