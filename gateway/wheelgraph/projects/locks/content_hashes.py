"""Tells whether a project has changed since Poetry, PDM or Pipenv locked it, by their own hashes.

Each tool has changed what it hashes over the years, and a lock file may be from any of them.
"""

import hashlib
import json
from collections.abc import Collection, Iterator
from typing import Any

from packaging.utils import canonicalize_name

from wheelgraph.projects import parsing
from wheelgraph.projects.files import Files, blaming
from wheelgraph.projects.items import Effect, Skipped, skip
from wheelgraph.projects.locks import pdm_inputs
from wheelgraph.projects.locks.packages import out_of_date
from wheelgraph.projects.parsing import Content, table_at
from wheelgraph.projects.paths import beside
from wheelgraph.projects.pyproject import project_at
from wheelgraph.projects.scope import Scope
from wheelgraph.projects.tables import StrictTable, convert, keys
from wheelgraph.projects.tool_settings import SettingsFile
from wheelgraph.projects.workspaces import Workspace

_POETRY_KEYS = ("dependencies", "dev-dependencies", "extras", "source")
_PROJECT_KEYS = ("requires-python", "dependencies", "optional-dependencies")
_NO_CATEGORIES = ("source", "requires", "scripts", "pipfile", "pipenv", "default", "develop")


class _PipenvSettings(StrictTable, rename=None):
    """A Pipfile's `[pipenv]`, which is not in the hash."""

    harmless = keys("""
        allow_prereleases cool-down-period disable_pip_input install_search_all_sources resolver.*
        package_name_case prefetch_index_manifests sort_pipfile use_default_constraints
        venv_in_project keep_outdated pylock_name
    """)

    use_pylock: bool = False


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _hash_of(value: Content, separators: tuple[str, str] | None = None) -> str:
    return _sha256(json.dumps(value, sort_keys=True, separators=separators, default=str))


def _unless_among(recorded: Any, hashes: Collection[str], source: str) -> Iterator[Skipped]:
    """The item for a recorded hash that is none of these. A missing hash gives no item."""
    if recorded and str(recorded).removeprefix("sha256:") not in hashes:
        yield out_of_date(f"the hash of {source}")


def _only(table: Content, names: Collection[str]) -> Content:
    return {name: table[name] for name in names if name in table}


def of_poetry(files: Files, path: str, source: str, _scope: Scope) -> Iterator[Skipped]:
    document, metadata = files.content(source), table_at(files.content(path), "metadata")
    poetry = _only(table_at(document, "tool", "poetry"), (*_POETRY_KEYS, "group"))
    project = _only(table_at(document, "project"), _PROJECT_KEYS)
    groups = table_at(document, "dependency-groups")
    standard = [{"project": project, "dependency-groups": groups}]
    # The first line names the version that wrote it. Before 2.3 and 2.0, each left a table out.
    version = files.text(path)[:200].partition("by Poetry ")[2]
    if not version or version.startswith(("1.", "2.0.", "2.1.", "2.2.")):
        standard.append({"project": project})
    if not version or version.startswith("1."):
        standard.append({})
    hashes = []
    for tables in standard:
        hashed = {name: table for name, table in tables.items() if table}
        own = {"tool": {"poetry": poetry}} if hashed else dict.fromkeys(_POETRY_KEYS) | poetry
        hashes.append(_hash_of(hashed | own))
    return _unless_among(metadata.get("content-hash"), hashes, source)


def of_pdm(files: Files, path: str, source: str, _scope: Scope) -> Iterator[Skipped]:
    lock = files.content(path)
    metadata = table_at(lock, "metadata") or table_at(lock, "tool", "pdm")  # That of a pylock.
    workspace = Workspace(files, project_at(files, source))
    if inputs := table_at(metadata, "lock_inputs"):
        return pdm_inputs.changes(inputs, workspace)
    recorded = metadata.get("content_hash") or table_at(metadata, "hashes").get("sha256")
    root, *members = workspace.projects
    hashes = list(_pdm_hashes(root.document))
    if root.tables.tool.pdm.workspace:
        start = "" if root.folder == "." else f"{root.folder}/"
        parts = {e.folder.removeprefix(start): next(_pdm_hashes(e.document)) for e in members}
        hashes = [_sha256("\0".join([hashes[0], *(f"{k}\0{parts[k]}" for k in sorted(parts))]))]
    return _unless_among(recorded, hashes, source)


def _pdm_hashes(document: Content) -> Iterator[str]:
    """The project's hash as PDM computes it now, and then as older versions did."""
    project, pdm = table_at(document, "project"), table_at(document, "tool", "pdm")
    own_groups, resolution = table_at(pdm, "dev-dependencies"), table_at(pdm, "resolution")
    groups: dict[str, list[Any]] = {}
    for name, listed in (*table_at(document, "dependency-groups").items(), *own_groups.items()):
        groups.setdefault(canonicalize_name(name), []).extend(listed)
    always = {
        "sources": pdm.get("source", []),
        "dependencies": project.get("dependencies", []),
        "optional-dependencies": project.get("optional-dependencies", {}),
        "requires-python": project.get("requires-python", ""),
    }
    yield _hash_of({**always, "dev-dependencies": groups, "resolution": resolution})
    if "dependency-groups" not in document:
        always["dev-dependencies"] = own_groups
        yield _hash_of({**always, "resolution": resolution})
        yield _hash_of(
            {**always, "overrides": resolution.get("overrides", pdm.get("overrides", {}))}
        )


def of_pipenv(files: Files, path: str, source: str, _scope: Scope) -> Iterator[Skipped]:
    meta = table_at(files.content(path), "_meta")
    with blaming(source):
        pipfile = parsing.parse(files.text(source).replace("\ufeff", ""))[1]
        tables = {name: table for name, table in pipfile.items() if name not in _NO_CATEGORIES}
        categories = convert(tables, dict[str, Content])
        own = table_at(pipfile, "pipenv")
        settings = SettingsFile(source, own, convert(own, _PipenvSettings), "pipenv.")
    categories["default"] = categories.pop("packages", {})
    categories["develop"] = categories.pop("dev-packages", {})
    # Pipenv adds a source for PyPI to a file that has none, and the lock file has its form.
    usual = [each for each in meta.get("sources", ()) if each.get("name") == "pypi"]
    head = {"sources": pipfile.get("source", usual), "requires": pipfile.get("requires", {})}
    respelled = {
        category: {canonicalize_name(name): entry for name, entry in entries.items()}
        for category, entries in categories.items()
    }
    hashes = [_hash_of({"_meta": head, **each}, (",", ":")) for each in (categories, respelled)]
    yield from _unless_among(table_at(meta, "hash").get("sha256"), hashes, source)
    yield from settings.unknown(is_locked=True)
    if settings.table.use_pylock and (pylock := beside(path, "pylock.toml")) in files:
        recorded = table_at(files.content(pylock), "tool", "pipenv").get("pipfile_hash")
        if recorded not in hashes:
            reason = "Pipenv installs from it, but it lacks the Pipfile's hash. Lock again."
            yield skip(None, pylock, reason, Effect.MAY_DIFFER)
