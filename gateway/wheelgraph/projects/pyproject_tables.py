"""The tables of a pyproject.toml that bear on what is installed."""

from typing import Any

from msgspec import field

from wheelgraph.projects.poetry_syntax import PoetryDependencies
from wheelgraph.projects.tables import Table


class ProjectTable(Table):
    """The standard `[project]`."""

    name: str = ""
    requires_python: str | None = None
    dependencies: list[str] | None = None
    optional_dependencies: dict[str, list[str]] = field(default_factory=dict)
    dynamic: tuple[str, ...] = ()


class IncludedGroup(Table):
    """An entry of a dependency group that stands for another group."""

    include_group: str


class IndexTable(Table):
    """An entry in any tool's list of indexes. Poetry gives PyPI itself no `url`."""

    name: str = ""
    url: str = ""
    explicit: bool = False
    priority: str = ""

    @property
    def serves_any_package(self) -> bool:
        return bool(self.url) and not self.explicit and self.priority != "explicit"


class UvSource(Table):
    """Where uv takes one dependency from. Without `index`, that is a repository or a path."""

    index: str | None = None
    marker: str = ""
    extra: str = ""
    group: str = ""


class Uv(Table):
    """`[tool.uv]`."""

    dev_dependencies: tuple[str, ...] = ()
    default_groups: list[str] | str | None = None
    constraint_dependencies: tuple[str, ...] = ()
    sources: dict[str, UvSource | list[UvSource]] = field(default_factory=dict)
    index: tuple[IndexTable, ...] = ()
    index_url: str = ""
    extra_index_url: tuple[str, ...] = ()
    environments: tuple[str, ...] | str = ()
    no_binary: bool = False
    no_binary_package: tuple[str, ...] = ()
    no_build: bool = False
    no_build_package: tuple[str, ...] = ()


class PoetryGroup(Table):
    """`[tool.poetry.group.NAME]`."""

    optional: bool = False
    dependencies: PoetryDependencies = field(default_factory=dict)
    include_groups: tuple[str, ...] = ()


class Poetry(Table):
    """`[tool.poetry]`."""

    name: str = ""
    dependencies: PoetryDependencies = field(default_factory=dict)
    dev_dependencies: PoetryDependencies = field(default_factory=dict)
    group: dict[str, PoetryGroup] = field(default_factory=dict)
    extras: dict[str, list[str]] = field(default_factory=dict)
    source: tuple[IndexTable, ...] = ()


class Pdm(Table):
    """`[tool.pdm]`."""

    dev_dependencies: dict[str, list[str]] = field(default_factory=dict)
    source: tuple[IndexTable, ...] = ()
    resolution: dict[str, Any] = field(default_factory=dict)


class Tools(Table):
    """`[tool]`."""

    uv: Uv = field(default_factory=Uv)
    poetry: Poetry = field(default_factory=Poetry)
    pdm: Pdm = field(default_factory=Pdm)


class Tables(Table):
    """A whole pyproject.toml."""

    build_system: dict[str, Any] | None = None
    project: ProjectTable = field(default_factory=ProjectTable)
    dependency_groups: dict[str, list[str | IncludedGroup]] = field(default_factory=dict)
    tool: Tools = field(default_factory=Tools)
