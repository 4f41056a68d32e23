"""The tables of a pyproject.toml that bear on what is installed."""

from typing import Any

from msgspec import field

from wheelgraph.projects.poetry_syntax import PoetryDependencies
from wheelgraph.projects.tables import StrictTable, Table, keys
from wheelgraph.projects.uv_tables import Uv, WorkspaceTable


class ProjectTable(StrictTable):
    """The standard `[project]`. Many have stray keys, such as `homepage`, that no tool reads."""

    harmless = keys("(?!.*(depend|require|extra)).*")

    name: str = ""
    requires_python: str | None = None
    dependencies: list[str] | None = None
    optional_dependencies: dict[str, list[str]] = field(default_factory=dict)
    dynamic: tuple[str, ...] = ()


class BuildSystem(Table):
    """`[build-system]`."""

    build_backend: str = "setuptools"


class IncludedGroup(Table):
    """An entry of a dependency group that stands for another group."""

    include_group: str


class IndexTable(StrictTable):
    """An entry in the list of indexes of Poetry, PDM or Pipenv. Poetry gives PyPI no `url`."""

    harmless = keys("verify_ssl username password ca_certs client_cert client_key")
    needs_lock = keys("type include_packages exclude_packages links indexed default secondary")

    name: str = ""
    url: str = ""
    priority: str = "primary"
    type: str = "index"


class PoetryGroup(StrictTable):
    """`[tool.poetry.group.NAME]`."""

    optional: bool = False
    dependencies: PoetryDependencies = field(default_factory=dict)
    include_groups: tuple[str, ...] = ()


class PoetryPlugins(StrictTable):
    """The plugins that Poetry installs for a project. One can change all that Poetry does."""

    harmless = keys("poetry-plugin-(export|shell|up|bundle|sort) poetry-dynamic-versioning")


class Poetry(StrictTable):
    """`[tool.poetry]`."""

    harmless = keys("""
        package-mode version description keywords homepage repository documentation license authors
        maintainers readme classifiers packages include exclude build scripts plugins urls
        requires-poetry build-constraints
    """)

    name: str = ""
    dependencies: PoetryDependencies = field(default_factory=dict)
    dev_dependencies: PoetryDependencies = field(default_factory=dict)
    group: dict[str, PoetryGroup] = field(default_factory=dict)
    extras: dict[str, list[str]] = field(default_factory=dict)
    source: tuple[IndexTable, ...] = ()
    requires_plugins: PoetryPlugins = field(default_factory=PoetryPlugins)


class PdmResolution(StrictTable):
    """`[tool.pdm.resolution]`, all of which is in a lock file's hash."""

    harmless = keys("lock_inputs")
    needs_lock = keys(".*")

    overrides: dict[str, Any] = field(default_factory=dict)
    excludes: tuple[str, ...] = ()


class PdmOptions(StrictTable):
    """`[tool.pdm.options]`, the flags that PDM adds to each of its commands."""

    harmless = keys("(?!(install|sync|lock)$).*")
    needs_lock = keys("lock")


class Pdm(StrictTable):
    """`[tool.pdm]`."""

    harmless = keys("""
        distribution package-type build version scripts ignore_package_warnings includes excludes
        source-includes package-dir editable-backend is-purelib lock
    """)
    needs_lock = keys("overrides allow_prereleases")

    dev_dependencies: dict[str, list[str]] = field(default_factory=dict)
    source: tuple[IndexTable, ...] = ()
    resolution: PdmResolution = field(default_factory=PdmResolution)
    options: PdmOptions = field(default_factory=PdmOptions)
    workspace: WorkspaceTable | None = None


class Rye(StrictTable):
    """`[tool.rye]`. Its lock files are requirements files."""

    harmless = keys("managed virtual universal generate-hashes lock-with-sources scripts")

    dev_dependencies: tuple[str, ...] = ()


class Tools(StrictTable):
    """`[tool]`. Of the tools that are not read, only pixi installs the project."""

    harmless = keys("(?!pixi$).*")

    uv: Uv = field(default_factory=Uv)
    poetry: Poetry = field(default_factory=Poetry)
    pdm: Pdm = field(default_factory=Pdm)
    rye: Rye = field(default_factory=Rye)


class Tables(StrictTable):
    """A whole pyproject.toml. The standards allow no other tables, so no installer reads any."""

    harmless = keys(".*")

    build_system: BuildSystem | None = None
    project: ProjectTable = field(default_factory=ProjectTable)
    dependency_groups: dict[str, list[str | IncludedGroup]] = field(default_factory=dict)
    tool: Tools = field(default_factory=Tools)
