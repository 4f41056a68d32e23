"""A project once it has been read: all that its files ask of an installer."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from wheelgraph.projects.items import (
    NOT_INSTALLED,
    PYPI_INDEX,
    Effect,
    Listed,
    Options,
    Skipped,
    skip,
)
from wheelgraph.projects.options import INDEX_OPTIONS, InstallerOptions
from wheelgraph.projects.policy import ProjectPolicy
from wheelgraph.projects.scope import IndexNames, listing
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.urls import index_root

_OTHER_INDEX = "The gateway does not read that index, which may have other releases."
_NOT_HONOURED = {
    "--find-links": "Files outside an index are never read, and may be other releases.",
    "--no-index": "The installer uses no index, so it may take other releases.",
}


def index_name_in(names: Mapping[str, str], address: str) -> str | None:
    """The name of the index at an address. `names` has each name under its index's root."""
    return names.get(index_root(address))


@dataclass
class Project:
    """The requirements, constraints and options of a project, and what was skipped in it."""

    requirements: list[Listed] = field(default_factory=list)
    constraints: list[Listed] = field(default_factory=list)
    options: InstallerOptions = field(default_factory=InstallerOptions)
    skipped: list[Skipped] = field(default_factory=list)
    index_names: dict[str, str | None] = field(default_factory=dict)
    """The gateway's name for the index at each address that the files give, if it reads that."""
    others: list["Project"] = field(default_factory=list)
    """The other installations that an audit checks, such as a requirements-dev.txt."""
    lacks_lock: bool = False
    """Whether it is set up for an installer that would lock it first."""
    path: str = ""
    """The file that stands for it, if it is one of `others`."""
    policy: ProjectPolicy | None = None
    direct_names: set[Name] = field(default_factory=set)
    """Its direct dependencies, by the file beside its lock file. Only an audit reads them."""
    extras: dict[str, bool] = field(default_factory=dict)
    """Each extra that it declares, with whether it is chosen."""
    groups: dict[str, bool] = field(default_factory=dict)
    declared: list[Listed] | None = None
    """The requirements and constraints from which its lock file was made, if the files tell."""
    declared_skipped: list[Skipped] = field(default_factory=list)
    """What was skipped beside those, such as the ranges for other machines."""
    has_conflicts: bool = False
    """Whether some of its extras or groups exclude one another."""
    overridden: set[str] = field(default_factory=set)
    """The packages on which only the project's ranges count, and not those of other packages."""
    excluded: set[str] = field(default_factory=set)
    """The packages that its installer leaves out, whatever needs them."""
    roots: dict[str, str | None] = field(default_factory=dict)
    """The files from which it is installed, each with its format."""
    project_files: list[str] = field(default_factory=list)
    """The files that declare it and its local projects."""

    def listed_by_name(self) -> defaultdict[Name, list[Listed]]:
        """The requirements on each package, and then its constraints."""
        listed: defaultdict[Name, list[Listed]] = defaultdict(list)
        for each in (*self.requirements, *self.constraints):
            listed[each.name].append(each)
        return listed

    @property
    def installations(self) -> list["Project"]:
        return [self, *self.others]

    @property
    def own_ranges(self) -> list[Listed]:
        """The requirements and constraints that its authors wrote, and not those of a lock file."""
        listed = (*self.requirements, *self.constraints, *(self.declared or ()))
        return [each for each in listed if not each.is_locked]

    @property
    def unchosen_extras(self) -> set[str]:
        return {name for name, is_chosen in self.extras.items() if not is_chosen}

    @property
    def unchosen_groups(self) -> set[str]:
        return {name for name, is_chosen in self.groups.items() if not is_chosen}

    def notes_on_unchosen(self) -> Iterator[str]:
        """A sentence on the extras that were not chosen, and one on the groups."""
        for kind, names in (("extras", self.unchosen_extras), ("groups", self.unchosen_groups)):
            if names:
                yield f"These {kind} were not chosen: {listing(names)}."

    @property
    def not_installed(self) -> set[Name]:
        """The packages that only other machines, extras or groups would install."""
        skipped = (item for each in self.installations for item in each.skipped)
        ruled_out = {e.name for e in skipped if e.name and e.reason == NOT_INSTALLED}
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

    def __init__(self, index_name: IndexNames) -> None:
        self.project = Project()
        self._index_name = index_name

    def add(self, path: str, item: Listed | Skipped | Options) -> None:
        if isinstance(item, Options):
            self.apply(item)
            if item.text:
                self.add(path, self._outcome_of(item))
        elif isinstance(item, Skipped):
            self.project.skipped.append(replace(item, path=item.path or path))
        else:
            if item.index:
                self._name_of(item.index)
            listed = self.project.constraints if item.is_constraint else self.project.requirements
            listed.append(replace(item, path=item.path or path))

    def apply(self, options: Options) -> None:
        for name, value in options.values:
            self.project.options.apply(name, value)
            if name in (*INDEX_OPTIONS, "--explicit-index"):
                self._name_of(value)

    def _name_of(self, address: str) -> str | None:
        if address not in (names := self.project.index_names):
            names[address] = PYPI_INDEX if address == PYPI_INDEX else self._index_name(address)
        return names[address]

    def _outcome_of(self, options: Options) -> Skipped:
        unread = [v for name, v in options.values if name in INDEX_OPTIONS and not self._name_of(v)]
        reasons = (_NOT_HONOURED.get(name) for name, _ in options.values)
        if reason := _OTHER_INDEX if unread else next(filter(None, reasons), None):
            return skip(options.line, options.text, reason, Effect.MAY_DIFFER)
        reason = "An option for the installer, which was taken into account."
        return skip(options.line, options.text, reason, Effect.NONE)
