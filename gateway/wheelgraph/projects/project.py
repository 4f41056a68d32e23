"""A project once it has been read: all that its files ask of an installer."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field

from msgspec.structs import replace

from wheelgraph.projects.items import NOT_INSTALLED, Effect, Listed, Options, Skipped, skip
from wheelgraph.projects.options import INDEX_OPTIONS, InstallerOptions
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.urls import split_index_url

ServesIndex = Callable[[str], bool]
"""Whether the gateway's sources stand for the index at an address."""

_OTHER_INDEX = "The gateway does not read that index, which may have other releases."
_NOT_HONOURED = {
    "--find-links": "Files outside an index are never read, and may be other releases.",
    "--no-index": "The installer uses no index, so it may take other releases.",
}


def has_root_among(roots: Container[str], address: str) -> bool:
    """Whether an address is that of an index with one of these roots."""
    try:
        return split_index_url(address)[0] in roots
    except ValueError:
        return False


@dataclass
class Project:
    """The requirements, constraints and options of a project, and what was skipped in it."""

    requirements: list[Listed] = field(default_factory=list)
    constraints: list[Listed] = field(default_factory=list)
    options: InstallerOptions = field(default_factory=InstallerOptions)
    skipped: list[Skipped] = field(default_factory=list)
    unchosen_extras: set[str] = field(default_factory=set)
    unchosen_groups: set[str] = field(default_factory=set)

    @property
    def not_installed(self) -> set[Name]:
        """The packages that only other machines, extras or groups would install."""
        ruled_out = {e.name for e in self.skipped if e.name and e.reason == NOT_INSTALLED}
        return ruled_out.difference(each.name for each in self.requirements)

    @property
    def locked_needs(self) -> dict[Name, set[Name]]:
        """The names of each package's dependencies, as far as a lock file gives them."""
        needs: dict[Name, set[Name]] = {}
        for each in self.requirements:
            if each.needs is not None:
                needs.setdefault(each.name, set()).update(each.needs - {each.name})
        return needs


class ProjectBuilder:
    """Gathers the items of a project's files, in the order in which an installer meets them."""

    def __init__(self, serves_index: ServesIndex) -> None:
        self.project = Project()
        self._serves_index = serves_index

    def add(self, path: str, item: Listed | Skipped | Options) -> None:
        if isinstance(item, Options):
            self.apply(item)
            if item.text:
                self.add(path, self._outcome_of(item))
        elif isinstance(item, Skipped):
            self.project.skipped.append(replace(item, path=path))
        else:
            index = None if item.index and self._serves_index(item.index) else item.index
            listed = self.project.constraints if item.is_constraint else self.project.requirements
            listed.append(replace(item, path=path, index=index))

    def apply(self, options: Options) -> None:
        for name, value in options.values:
            self.project.options.apply(name, value)

    def _outcome_of(self, options: Options) -> Skipped:
        for name, value in options.values:
            is_elsewhere = name in INDEX_OPTIONS and not self._serves_index(value)
            if reason := _OTHER_INDEX if is_elsewhere else _NOT_HONOURED.get(name):
                return skip(options.line, options.text, reason, Effect.MAY_DIFFER)
        reason = "An option for the installer, which was taken into account."
        return skip(options.line, options.text, reason, Effect.NONE)
