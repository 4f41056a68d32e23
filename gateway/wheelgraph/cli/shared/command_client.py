"""The commands' client, which checks the cache again before it says that something is missing."""

from collections.abc import Set
from time import time
from typing import Any

from wheelgraph.cli.shared.printing import Json
from wheelgraph.client import Client
from wheelgraph.settings import Settings
from wheelgraph.telemetry.events import Listener
from wheelgraph_schema.model.names import read_name


class CommandClient(Client):
    """A client for one run of a command. A server has no such check, as anyone could cause it."""

    def __init__(self, settings: Settings, listener: Listener | None) -> None:
        self._started_at = time()
        super().__init__(settings, _listener=listener, _is_command=True)

    def expire_missing(self, response: Json, variables: Json) -> bool:
        """Outdates earlier runs' copies of what a response lacks, and says if it lacks any."""
        documents, root = self._client._state.documents, response.get("data") or {}
        if _is_unsolved(root):
            # A new release of any package that was tried may solve it.
            self._loop.call_soon_threadsafe(documents.expire_all, self._started_at)
            return True
        failed = {tuple(error.get("path", ())) for error in response.get("errors", ())}
        names = _missing_packages(root, failed, variables)
        for name in filter(None, map(read_name, names)):
            self._loop.call_soon_threadsafe(documents.expire, name, self._started_at)
        return bool(names)


def _is_unsolved(root: Json) -> bool:
    if plan := root.get("resolveProject"):
        return not plan["isSolved"]
    if upgrade := root.get("planUpgrade"):
        return bool(upgrade["blockers"])
    skipped = (root.get("auditProject") or {}).get("skipped") or ()
    return any(each["reason"].startswith("No versions fit") for each in skipped)


def _missing_packages(root: Json, failed: Set[tuple[object, ...]], variables: Json) -> list[str]:
    """The packages that were not found, or lack a release that was asked for."""

    def is_missing(*path: str | int) -> bool:
        value: Any = root
        for depth, step in enumerate(path, 1):
            if isinstance(step, str) and step not in value:
                return False
            if (value := value[step]) is None:
                return not any(each[:depth] == path[:depth] for each in failed)
        return False

    if is_missing("package", "release", "changesSince") or is_missing("package", "latestRelease"):
        return [variables["name"]]
    entries = enumerate((root.get("auditProject") or {}).get("entries") or ())
    return [
        each["name"] for n, each in entries if is_missing("auditProject", "entries", n, "release")
    ]
