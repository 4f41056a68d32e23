"""What a project declares: in a pyproject.toml, in setuptools' files, or in a script's block."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelgraph.projects.dynamic import SETUP_FILES, UNKNOWN, DynamicMetadata
from wheelgraph.projects.files import Files
from wheelgraph.projects.items import Listed, Skipped, UnreadableFileError, skip
from wheelgraph.projects.parsing import Content, table_at
from wheelgraph.projects.paths import beside, folder_of, inside
from wheelgraph.projects.poetry_syntax import python_marker
from wheelgraph.projects.pyproject_tables import BuildSystem, Tables, Tools
from wheelgraph.projects.scope import YES, Inclusion, Scope, listing, reachable
from wheelgraph.projects.sections import MAIN, Section, SectionEntry, Sections
from wheelgraph.projects.tables import convert
from wheelgraph.projects.uv_tables import UvSource
from wheelgraph_schema.model.errors import quoted

PYPROJECT = "pyproject.toml"
SCRIPT = "script.py"
PROJECT_FORMATS = (PYPROJECT, SCRIPT, *SETUP_FILES)
MAX_DYNAMIC = 10_000


class Pyproject:
    """One project's declarations, in the shape of a pyproject.toml. Get one from `project_at`."""

    def __init__(self, files: Files, path: str) -> None:
        self.path, self.folder = path, folder_of(path)
        self.is_script = files.format(path) == SCRIPT
        self.document = {} if files.format(path) in SETUP_FILES else files.content(path)
        self.tables = tables = convert(self.document, Tables)
        project, poetry = tables.project, tables.tool.poetry
        self.is_static = project.dependencies is not None or bool(poetry.dependencies)
        has_all = (
            project.dependencies is not None and "optional-dependencies" not in project.dynamic
        )
        backend = "" if has_all else (tables.build_system or BuildSystem()).build_backend
        self.dynamic = DynamicMetadata(
            files, path, self.document, "" if self.is_script else backend
        )
        arguments = self.dynamic.arguments
        self.name: str = canonicalize_name(project.name or poetry.name or arguments.name or "")
        self.requires_python = project.requires_python or arguments.python_requires
        # Many extras can name one long file.
        self._dynamic_entries = list(islice(self._read_dynamic(), MAX_DYNAMIC + 1))
        if len(self._dynamic_entries) > MAX_DYNAMIC:
            raise UnreadableFileError(f"has more than {MAX_DYNAMIC:,} dynamic requirements")
        self.sections = Sections(tables, self.name, self._dynamic_entries)
        self.uv_sources: dict[str, list[UvSource]] = {
            canonicalize_name(name): sources if isinstance(sources, list) else [sources]
            for name, sources in tables.tool.uv.sources.items()
        }
        self._check_included_groups()

    @property
    def declares_project(self) -> bool:
        """Whether it has more in it than the settings of tools."""
        build, uv = self.tables.build_system or BuildSystem(), self.tables.tool.uv
        return bool(
            {"project", "dependency-groups"} & self.document.keys()
            or table_at(self.document, "tool", "poetry")
            or uv.workspace
            or uv.dev_dependencies
            or self.dynamic.is_given
            or not build.build_backend.startswith("setuptools")
        )

    @property
    def names_installer(self) -> bool:
        """Whether it is set up for uv, Poetry or PDM, and not only for their build backends."""
        uv, poetry, pdm = (table_at(self.document, "tool", e) for e in ("uv", "poetry", "pdm"))
        return bool(poetry or uv.keys() - {"build-backend"} or pdm.keys() - {"build", "version"})

    @property
    def has_unknown_dependencies(self) -> bool:
        """Whether only building it would tell some of them, or its extras."""
        items = (entry.value for _, entry in self._dynamic_entries)
        is_unknown = any(isinstance(each, Skipped) and not each.name for each in items)
        return is_unknown or self.has_unknown_extras

    @property
    def has_unknown_extras(self) -> bool:
        is_dynamic = "optional-dependencies" in self.tables.project.dynamic
        is_dynamic |= self.dynamic.is_given and "project" not in self.document
        return is_dynamic and not (self.dynamic.knows_extras or self.tables.tool.poetry.extras)

    def _read_dynamic(self) -> Iterator[tuple[Section, SectionEntry]]:
        project, dynamic = self.tables.project, self.dynamic
        has_table = "project" in self.document
        if project.dependencies is None and dynamic.is_given:
            # Beside a [project] that does not ask for them, only old backends take them.
            is_asked = "dependencies" in project.dynamic or not has_table
            yield from (
                e for e in dynamic.dependencies() if is_asked or isinstance(e[1].value, Listed)
            )
        elif not self.is_static and "dependencies" in project.dynamic:
            yield MAIN, SectionEntry(skip(None, "the dynamic dependencies", UNKNOWN))
        elif not (self.is_static or has_table or self.tables.tool.poetry.name) and (
            self.tables.build_system or dynamic.paths
        ):
            text = "the dependencies, as there is no [project] table"
            yield MAIN, SectionEntry(skip(None, text, UNKNOWN))
        if "optional-dependencies" in project.dynamic or not has_table:
            yield from dynamic.extras()

    def _check_included_groups(self) -> None:
        included = {
            section: [e.value for e in entries if isinstance(e.value, Section)]
            for section, entries in self.sections.entries.items()
            if section.kind == "group"
        }
        for other in (other for others in included.values() for other in others):
            if other.kind == "group" and other not in included:
                raise UnreadableFileError(f"includes the group {quoted(other.name)}, but lacks it")
        try:
            TopologicalSorter(included).prepare()
        except CycleError as error:
            cycle = listing({section.name for section in error.args[1]})
            raise UnreadableFileError(f"has a cycle of included groups: {cycle}") from None

    def sections_for_uv(self) -> Sections:
        """Its sections as uv sees them, which is without the tables of other tools."""
        tables = replace(self.tables, tool=Tools(uv=self.tables.tool.uv))
        return Sections(tables, self.name, self._dynamic_entries)

    def local_folders(self) -> Iterator[str]:
        """The folders of the projects that it depends on by their paths."""
        entries = chain(self.sections.refinements, *self.sections.entries.values())
        paths = [value.folder for value, _ in entries if isinstance(value, Skipped)]
        paths += [each.path for sources in self.uv_sources.values() for each in sources]
        return (inside(self.folder, path) for path in paths if path is not None)

    def uv_default_groups(self, declared: Iterable[str], otherwise: Iterable[str]) -> Iterable[str]:
        default = self.tables.tool.uv.default_groups
        return otherwise if default is None else declared if isinstance(default, str) else default

    def marker_of_group(self, section: Section) -> str:
        """The Pythons to which uv limits a dependency group. It is empty if it does not."""
        for name, group in self.tables.tool.uv.dependency_groups.items():
            if section == Section("group", canonicalize_name(name)):
                return python_marker(group.requires_python)
        return ""

    def declared(
        self, extras: set[str], groups: set[str], scope: Scope
    ) -> Iterator[tuple[Listed | Skipped, Inclusion]]:
        """The dependencies of the project and of these sections, and whether each is installed."""
        entries, environment = self.sections.entries, {**scope.environment, "extra": extras}
        scope.check_size(len(entries))

        def sections_in(section: Section) -> Iterator[tuple[Section, Inclusion]]:
            for value, marker in entries.get(section, ()):
                if isinstance(value, Section):
                    yield value, scope.evaluate(marker, environment)

        chosen = [MAIN, *(Section("extra", name) for name in sorted(extras))]
        chosen += [Section("group", name) for name in sorted(groups)]
        for section, reached in reachable([(each, YES) for each in chosen], sections_in).items():
            inclusion = reached & scope.evaluate(self.marker_of_group(section))
            for value, marker in entries.get(section, ()):
                if not isinstance(value, Section):
                    yield value, inclusion & scope.evaluate(marker, environment)


def project_at(files: Files, path: str) -> Pyproject:
    """The project that a file declares. setuptools' files are read with the pyproject.toml."""
    if files.format(path) in SETUP_FILES and beside(path, PYPROJECT) in files:
        path = beside(path, PYPROJECT)
    return files.cached(Pyproject, path)


def project_in(files: Files, folder: str) -> Pyproject | None:
    """The project in a folder, which may have only the settings of tools."""
    paths = (inside(folder, name) for name in (PYPROJECT, *reversed(SETUP_FILES)))
    return next((project_at(files, path) for path in paths if path in files), None)


def matches(name: str, document: Content) -> bool:
    tables = {"project", "tool", "build-system", "dependency-groups"}
    return name == PYPROJECT or not tables.isdisjoint(document)
