"""pylock.toml, uv.lock and poetry.lock."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from wheelgraph.audit.items import Item, Listed, skip
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.markers import read_condition
from wheelgraph_schema.model.names import read_name
from wheelgraph_schema.model.versions import parse_version

ParseToml = Callable[[str], dict[str, Any] | str]
"""Gives the document, or the reason why it cannot be read."""

_FIRST_LINE_WITHIN = 256 * 1024
_FIRST_LINE = re.compile(r"^[ \t]*+[^#\s].*", re.M)
# No requirement starts like a table's header or a key with its value.
_TOML = re.compile(
    r"""\s*+(?:\[|["']?[\w.-]++["']?\s*+=\s*+["'\[{]|(?:version|revision)\s*+=(?!=))"""
)
_KINDS = "Give a requirements.txt, pylock.toml, uv.lock or poetry.lock."

_PYLOCK_SOURCES = ("vcs", "directory", "archive")
_POETRY_INDEXES = ("legacy", "pypi")


def is_structured(text: str) -> bool:
    """Whether it is meant as TOML or JSON, even if it is damaged."""
    first = _FIRST_LINE.search(text, 0, _FIRST_LINE_WITHIN)
    return first is not None and bool(_TOML.match(first[0]) or first[0].lstrip().startswith("{"))


def read_lock(text: str, parse: ParseToml) -> Iterator[Item]:
    """An item for each locked package. An odd one is skipped, and the rest are still read."""
    if text.lstrip().startswith("{"):
        raise BadInputError("text", f"it looks like JSON. {_KINDS}")
    if isinstance(lock := parse(text), str):
        raise BadInputError("text", f"it starts as TOML, but is not valid: {lock}.")
    for package in _packages(lock):
        yield _read_package(package)


def _packages(lock: dict[str, Any]) -> list[Any]:
    if "lock-version" in lock:
        _check_format("pylock.toml", lock["lock-version"])
        packages = lock.get("packages")
    elif "package" in lock or "requires-python" in lock:
        if "version" in lock:
            _check_format("uv.lock", lock["version"])
        packages = lock.get("package", lock.get("distribution", [] if "version" in lock else None))
    else:
        packages = lock.get("packages")
    if not isinstance(packages, list):
        raise BadInputError("text", f"it is TOML, but lists no locked packages. {_KINDS}")
    return packages


def _check_format(kind: str, version: object) -> None:
    if str(version).partition(".")[0] != "1":
        raise BadInputError("text", f"it is a {kind} of format {quoted(version)}; 1 is understood.")


def _read_package(package: object) -> Item:
    if not isinstance(package, dict):
        return skip(None, quoted(package), "Not a table that describes a package.")
    given, version = package.get("name"), package.get("version")
    text = "==".join(part for part in (given, version) if isinstance(part, str)) or "(no name)"
    if not isinstance(given, str) or (name := read_name(given)) is None:
        return skip(None, text, "It has no valid name.")
    if origin := _origin(package):
        if origin in ("editable", "virtual", "directory"):
            # Its dependencies are locked beside it, and no advisory is about a folder.
            return skip(None, text, "A local project, not a release.", may_install=False)
        return skip(None, text, f"Its source is {quoted(origin)}, not an index.")
    try:
        version = parse_version(version if isinstance(version, str) else "")
    except BadInputError:
        return skip(None, text, "It has no valid version.")
    marker = package.get("marker", package.get("markers"))
    if isinstance(forks := package.get("resolution-markers"), list):
        marker = " or ".join(f"({fork})" for fork in forks)
    condition = read_condition(marker) if isinstance(marker, str) else None
    # In a lock, `extra` stands for the project's own extras, and any of those may be installed.
    if condition is not None and "extra" in condition.text:
        condition = None
    return Listed(None, name, version, Dependency(text, True, name, condition=condition))


def _origin(package: dict[str, Any]) -> str | None:
    """The kind of its source, unless that is an index."""
    source = package.get("source")
    if not isinstance(source, dict) or not source:
        return next((kind for kind in _PYLOCK_SOURCES if kind in package), None)
    if "registry" in source or str(source.get("type")).lower() in _POETRY_INDEXES:
        return None
    return str(source.get("type") or next(iter(source)))
