"""The reader of Pipfile.lock."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import field
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelgraph.projects.items import UNNAMED_INDEX, Effect, Item, Listed, Options, Skipped, skip
from wheelgraph.projects.locks.lines import TableAtLine, line_of
from wheelgraph.projects.locks.packages import (
    PackageTable,
    check_format,
    read_packages,
    with_extras,
)
from wheelgraph.projects.parsing import Content
from wheelgraph.projects.pyproject import Pyproject
from wheelgraph.projects.pyproject_tables import IndexTable
from wheelgraph.projects.scope import NO, YES, Scope, admitted
from wheelgraph.projects.tables import Table, convert
from wheelgraph_schema.model.versions import read_specifier

_GROUP_NAMES = {"develop": ("dev", "dev-packages"), "default": ("packages",)}
"""What else people call the two built-in categories."""


class _Package(PackageTable, rename=None):
    markers: str = ""
    os_markers: str = ""
    extras: tuple[str, ...] = ()
    hashes: tuple[str, ...] = ()
    index: str = ""
    no_binary: bool = False

    def locked_hashes(self) -> Iterable[str]:
        return self.hashes

    def locked_specifier(self) -> str | None:
        # Pipenv keeps the Pipfile's range for what the machine that it ran on did not need.
        if self.version == "*":
            return ""
        is_range = isinstance(self.version, str) and read_specifier(self.version)
        return self.version if is_range else super().locked_specifier()


class _Meta(Table):
    pipfile_spec: Any = None
    requires: dict[str, str] = field(default_factory=dict)
    sources: tuple[IndexTable, ...] = ()


def matches(_name: str, document: Content) -> bool:
    return "_meta" in document


def read(document: Content, scope: Scope, _pyproject: Pyproject | None) -> Iterator[Item]:
    meta = convert(document["_meta"], _Meta)
    check_format("Pipfile.lock", meta.pipfile_spec, 6)
    if python := meta.requires.get("python_full_version") or meta.requires.get("python_version"):
        # Pipenv locks for one Python, but only warns when it installs on another.
        specifier = f"=={python}.*" if python[0].isdigit() else python
        unsupported = scope.unless_python_fits(specifier)
        yield from (replace(each, effect=Effect.MAY_DIFFER) for each in unsupported)
    categories = convert(
        {k: v for k, v in document.items() if k != "_meta"}, dict[str, dict[str, Any]]
    )
    names = {each: _group_name(each, scope) for each in categories}
    groups = scope.groups.among_locked(names.values())
    addresses = {source.name: source.url for source in meta.sources}
    # Only a direct dependency names its source. Any other came from one of them.
    usual = meta.sources[0].url if len(meta.sources) == 1 else UNNAMED_INDEX
    installed: dict[str, tuple[str, Listed]] = {}
    # As in `pipenv requirements`, the default category wins, and then the last.
    for category in sorted(categories, key=lambda each: each == "default")[::-1]:
        is_chosen = category == "default" or names[category] in groups
        entries = [_as_table(name, entry) for name, entry in categories[category].items()]
        for table, item in read_packages(entries, _Package, scope):
            markers = scope.evaluate(table.markers) & scope.evaluate(table.os_markers)
            inclusion = markers if is_chosen else NO
            if isinstance(item, Listed) and inclusion.is_possible:
                item = replace(item, index=addresses.get(table.index, usual) or item.index)
                # An audit checks what any of the categories would install.
                if item.name in installed and not scope.is_audit:
                    yield from _unless_same(item, *installed[item.name])
                    continue
                if inclusion == YES:
                    installed[item.name] = category, item
                if table.no_binary:
                    yield Options(None, "", [("--no-binary", item.name)])
            yield admitted(with_extras(item, table.extras), inclusion)


def _group_name(category: str, scope: Scope) -> str:
    """The category's name, in the spelling by which it was chosen."""
    chosen = (name for name in _GROUP_NAMES.get(category, ()) if name in (scope.groups.named or ()))
    return next(chosen, canonicalize_name(category))


def _unless_same(item: Listed, category: str, taken: Listed) -> Iterator[Skipped]:
    if category != "default" and item.dependency.specifier != taken.dependency.specifier:
        reason = "Two categories differ on it, so the order in which they are installed decides."
        yield skip(item.line, item.dependency.requirement, reason, Effect.MAY_DIFFER, item.name)


def _as_table(name: str, entry: Any) -> dict[str, Any]:
    """The entry with its name in it, as other lock files have them."""
    table = entry if isinstance(entry, dict) else {"version": entry}
    return TableAtLine({**table, "name": name}, line_of(entry))
