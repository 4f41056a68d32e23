"""Lock files. Each kind is read as its own tool would install it."""

from collections.abc import Callable, Iterator
from typing import Any

from wheelgraph.projects import kinds
from wheelgraph.projects.items import Item
from wheelgraph.projects.locks import pdm, pipenv, poetry, pylock, uv
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.scope import Scope

LOCK_READERS: dict[str, Callable[[dict[str, Any], Scope, Pyproject | None], Iterator[Item]]] = {
    "uv.lock": uv.read,
    "poetry.lock": poetry.read,
    "pdm.lock": pdm.read,
    "Pipfile.lock": pipenv.read,
    "pylock.toml": pylock.read,
}

_PYPROJECT_TABLES = {"project", "tool", "build-system", "dependency-groups"}
_PDM_METADATA = {"lock_version", "content_hash", "strategy", "groups"}


def kind_of_document(path: str, document: dict[str, Any], *, is_json: bool) -> str:
    """The usual name of the kind of file that this is, going by its content."""
    metadata = document.get("metadata")
    if is_json:
        if "_meta" not in document:
            raise kinds.not_read("is JSON without the `_meta` of a Pipfile.lock")
        return "Pipfile.lock"
    if "lock-version" in document or isinstance(document.get("packages"), list):
        return "pylock.toml"
    if isinstance(metadata, dict) and _PDM_METADATA & metadata.keys():
        return "pdm.lock"
    has_packages = isinstance(document.get("package", document.get("distribution")), list)
    if "version" in document and (has_packages or "requires-python" in document):
        return "uv.lock"
    if has_packages:
        return "pdm.lock" if kinds.name_of(path) == "pdm.lock" else "poetry.lock"
    if _PYPROJECT_TABLES & document.keys():
        return kinds.PYPROJECT
    if "packages" in document:
        raise kinds.not_read("is a Pipfile")
    raise kinds.not_read("is TOML that declares no project and lists no locked packages")
