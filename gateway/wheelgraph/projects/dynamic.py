"""The dependencies that a build backend would take from outside `[project]`."""

from collections.abc import Iterator
from typing import Any

from msgspec import field
from msgspec.structs import replace

from wheelgraph.projects.files import Files, blaming
from wheelgraph.projects.items import Listed, Skipped, marker_of, read_requirement, skip
from wheelgraph.projects.parsing import Content, table_at
from wheelgraph.projects.paths import beside
from wheelgraph.projects.sections import MAIN, Section, SectionEntry, section
from wheelgraph.projects.tables import Table, as_list, convert

SETUP_FILES = ("setup.cfg", "setup.py")
"""In the order in which they override one another."""
UNKNOWN = "Only building the project would tell them, so they are unknown."


class _FromFiles(Table):
    file: list[str] | str

    def paths_beside(self, path: str) -> list[str]:
        return [beside(path, name) for name in as_list(self.file)]


_Requirements = list[str] | str | _FromFiles | None


class _Arguments(Table, rename=None):
    """What `setup()` is given. None is for what only running it would tell."""

    name: str | None = None
    python_requires: str | None = None
    install_requires: _Requirements = field(default_factory=list)
    extras_require: dict[str, _Requirements] | None = field(default_factory=dict)


def _as_arguments(table: Content) -> Content:
    names = {"dependencies": "install_requires", "optional-dependencies": "extras_require"}
    return {names[key]: table[key] for key in names if key in table}


def _from_hooks(hooks: Content) -> Content:
    """The arguments from hatch's metadata hook, if there is just one and it only lists them."""
    names = hooks.keys() - {"fancy-pypi-readme", "vcs"}
    if names == {"requirements_txt"}:
        hook = table_at(hooks, "requirements_txt")
        extras = table_at(hook, "optional-dependencies")
        return {
            "install_requires": {
                "file": hook.get("files", hook.get("filename", "requirements.txt"))
            },
            "extras_require": {name: {"file": paths} for name, paths in extras.items()},
        }
    return _as_arguments(table_at(hooks, *names)) if names == {"uv-dynamic-versioning"} else {}


class DynamicMetadata:
    """What setuptools or hatch would give a project."""

    def __init__(self, files: Files, path: str, document: Content, backend: str) -> None:
        self._files = files
        self.paths: list[str] = []
        """The files that it comes from."""
        self._given: Content = {}
        self._origins: dict[str, str] = {}
        if backend.startswith("setuptools"):
            others = [each for name in SETUP_FILES if (each := beside(path, name)) in files]
            self.paths += others or [path] * (files.format(path) in SETUP_FILES)
            for each in self.paths:
                self._take(each, files.content(each))
            table = table_at(document, "tool", "setuptools", "dynamic")
            self._take(path, _as_arguments(table))
        else:
            self._take(path, _from_hooks(table_at(document, "tool", "hatch", "metadata", "hooks")))
        self.arguments = convert(self._given, _Arguments)

    def _take(self, path: str, arguments: Content) -> None:
        with blaming(path):
            convert(arguments, _Arguments)
        for name, value in arguments.items():
            # As in setuptools, an empty value leaves the earlier one.
            if value or value is None or name not in self._given:
                self._given[name], self._origins[name] = value, path

    @property
    def is_given(self) -> bool:
        """Whether any file tells the backend of a project."""
        return bool(self._given)

    @property
    def knows_extras(self) -> bool:
        return self.is_given and self.arguments.extras_require is not None

    @property
    def paths_of_extras(self) -> set[str]:
        """The requirements files that its extras come from."""
        path, extras = self._origins.get("extras_require", ""), self.arguments.extras_require or {}
        listed = (each for each in extras.values() if isinstance(each, _FromFiles))
        return {found for each in listed for found in each.paths_beside(path)}

    def dependencies(self) -> Iterator[tuple[Section, SectionEntry]]:
        for item in self._items("install_requires", self.arguments.install_requires):
            yield MAIN, SectionEntry(item, marker_of(item))

    def extras(self) -> Iterator[tuple[Section, SectionEntry]]:
        for key, listed in (self.arguments.extras_require or {}).items():
            name, _, marker = key.partition(":")
            for item in self._items("extras_require", listed):
                both = " and ".join(f"({each})" for each in (marker, marker_of(item)) if each)
                yield section("extra", name) if name else MAIN, SectionEntry(item, both)

    def _items(self, argument: str, listed: Any) -> Iterator[Listed | Skipped]:
        path = self._origins.get(argument, "")
        if listed is None:
            reason = "It is no literal list, so only running the file would tell it."
            yield replace(skip(None, argument, reason), path=path)
        elif isinstance(listed, _FromFiles):
            for each in listed.paths_beside(path):
                yield from self._lines_of(each)
        else:
            for line in (listed if isinstance(listed, str) else "\n".join(listed)).splitlines():
                if text := f" {line}".partition(" #")[0].strip():
                    # uv-dynamic-versioning pins members to the version that is being built.
                    item = read_requirement(text.replace("{{ version }}", "0+dynamic"))
                    yield replace(item, path=path)

    def _lines_of(self, path: str) -> Iterator[Listed | Skipped]:
        lines = self._files.parsed(path) if path in self._files else None
        if not isinstance(lines, list):
            yield skip(None, path, "The dependencies are in that file, but it was not given.")
            return
        self.paths.append(path)
        for item in lines:
            if isinstance(item, Listed | Skipped):
                yield replace(item, path=path)
            elif item.text:
                reason = "A build backend follows no options or includes."
                yield replace(skip(item.line, item.text, reason), path=path)
