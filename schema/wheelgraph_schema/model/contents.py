"""What is inside a wheel, as its directory and its METADATA tell."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from wheelgraph_schema.model.metadata import Metadata

_INSTALLED_AT_THE_TOP = re.compile(r"[^/]+\.data/(?:purelib|platlib)/")
_MODULE = re.compile(r"\.(?:py|pyc|so|pyd)$")


class WheelInside(Struct, frozen=True):
    """A wheel that has been read by ranges. One that is damaged has only its `problem`."""

    metadata: Metadata | None = None
    paths: Sequence[str] = ()
    unpacked_size: int = 0
    import_names: Sequence[str] = ()
    is_typed: bool = False
    problem: str | None = None


def import_names(declared: Sequence[str] | None, paths: Iterable[str]) -> list[str]:
    """The names that PEP 794's fields declare, or else the top-level modules and packages."""
    if declared is not None:
        return sorted({name for each in declared if (name := each.partition(";")[0].strip())})
    names = set()
    for path in filter(_MODULE.search, paths):
        installed = path[data.end() :] if (data := _INSTALLED_AT_THE_TOP.match(path)) else path
        top, is_folder, _ = installed.partition("/")
        names.add(top if is_folder else top.partition(".")[0])
    return sorted(name for name in names if name.isidentifier() and name != "__pycache__")
