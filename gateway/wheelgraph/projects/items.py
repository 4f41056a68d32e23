"""What each kind of file is read into."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from wheelgraph_schema.model.dependencies import (
    MAX_REQUIREMENT_LENGTH,
    Dependency,
    names_an_archive,
    read_dependency,
)
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.versions import read_specifier

_LONGEST_TEXT = 500
_LONGEST_SEARCH = 8192
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(://[^\s?]*+\?)\S+|://\S*+")
_PATH = re.compile(r"[.~/\\]|[A-Za-z]:[/\\]|file:|[\w.-]++[/\\]")
_LOCAL_ADDRESS = re.compile(r"@\s*+file://(?:/\$\{PROJECT_ROOT\}/)?([^\s;#]++)")

MALFORMED = "Not a PEP 508 requirement, such as flask==3.0.0."
NOT_INSTALLED = "It is not installed on the target, or not with these extras and groups."
INSTALLED_SEPARATELY = "It is installed separately. Name it to plan that."
LOCAL_PROJECT = "A local project. It is no release, so only its dependencies are taken."
NOT_FROM_AN_INDEX = "Its source is not an index."
PYPI_INDEX = "pypi"
"""Stands for PyPI's address, where a file names that index without one."""
UNNAMED_INDEX = ""
"""The `index` of a locked release whose file does not say where it came from."""


class UnreadableFileError(Exception):
    """A file that is damaged, or of a kind that is not read. The message follows its name."""

    path: str | None = None


class Listed(Struct, frozen=True, gc=False):
    """A requirement on a release of an index."""

    line: int | None
    name: Name
    dependency: Dependency
    hashes: frozenset[str] = frozenset()
    """Those of the files that may be installed, as in sha256:ab12. Empty allows any."""
    index: str | None = None
    """The address of the index that it must come from, if its file names one."""
    is_locked: bool = False
    """Whether it is installed without its dependencies, as those are listed beside it."""
    is_constraint: bool = False
    path: str = ""
    needs: frozenset[Name] | None = None
    """The names of its dependencies, if its lock file gives them."""


class Effect(Enum):
    """What skipping a part of a file does to the result."""

    NONE = auto()
    MAY_DIFFER = auto()
    """An installer may take other releases or files."""
    LEFT_OUT = auto()
    """An installer would take more."""


class Skipped(Struct, frozen=True, gc=False):
    """A part of a file that is not a requirement to check. Make one with `skip`."""

    line: int | None
    text: str
    reason: str
    effect: Effect
    name: Name | None = None
    """The package that it is about, if it names one."""
    marker: str | None = None
    path: str = ""
    folder: str | None = None
    """The path that it names, as written. If a project is there, that is read in its place."""
    extras: tuple[str, ...] = ()
    is_from_index: bool = False
    """Whether it is an ordinary requirement, skipped only as it does not apply to the target."""

    @property
    def may_install(self) -> bool:
        return self.effect is not Effect.NONE

    @property
    def note(self) -> str:
        place = f"{shown(self.path)}:{self.line}" if self.line else shown(self.path)
        return f"{place}: skipped {self.text}: {self.reason}"


class Include(Struct, frozen=True, gc=False):
    """A `-r` or a `-c`."""

    line: int
    text: str
    path: str
    is_constraint: bool


class Options(Struct, frozen=True, gc=False):
    """Options for the installer, each by pip's long name for it and with its value."""

    line: int | None
    text: str
    """Empty if they share their line with another item, which then stands for the line."""
    values: Sequence[tuple[str, str]]


Item = Listed | Skipped | Include | Options


def skip(
    line: int | None,
    text: str,
    reason: str,
    effect: Effect = Effect.LEFT_OUT,
    name: Name | None = None,
) -> Skipped:
    return Skipped(line, shown(text), reason, effect, name)


def shown(text: str) -> str:
    """A file's text for a result. Results get logged, so it is cut short and loses credentials."""
    is_cut = len(text) > _LONGEST_SEARCH
    # The cut may fall inside a password, so an address that is open there counts as one.
    text = _CREDENTIALS.sub("****@", f"{text[:_LONGEST_SEARCH]}@" if is_cut else text)
    text = _QUERY.sub(lambda address: f"{address[1]}****" if address[1] else address[0], text)
    text = text.encode(errors="replace").decode()
    if is_cut or len(text) > _LONGEST_TEXT:
        return f"{text.removesuffix('@')[:_LONGEST_TEXT]}..."
    return text


def read_requirement(text: str, line: int | None = None) -> Listed | Skipped:
    """A PEP 508 requirement, unless it is malformed or names something other than a release."""
    dependency = read_dependency(text)
    if _PATH.match(text) or names_an_archive(text):
        return with_folder(skip(line, text, "A path is never opened."), text)
    if dependency.is_direct_reference:
        skipped = skip(line, text, "An address is never fetched.", name=dependency.name)
        local = _LOCAL_ADDRESS.search(text)
        folder = local[1] if local and local[1].isprintable() else None
        return replace(skipped, marker=dependency.marker, extras=dependency.extras, folder=folder)
    if len(text) > MAX_REQUIREMENT_LENGTH:
        return skip(line, text, f"Longer than {MAX_REQUIREMENT_LENGTH:,} characters.")
    has_range = not dependency.specifier or read_specifier(dependency.specifier)
    is_readable = dependency.is_valid and has_range and text.replace("\t", " ").isprintable()
    if dependency.name is not None and is_readable:
        return Listed(line, dependency.name, dependency)
    if "${" in text:
        return skip(line, text, "It has a variable that was not expanded.")
    return skip(line, text, MALFORMED)


def with_folder(item: Skipped, text: str) -> Skipped:
    """The item for a path such as `.[full]; os_name == "nt"`, with those parts."""
    start, _, marker = text.partition(";")
    folder, bracket, extras = start.strip().removeprefix("file:").partition("[")
    rest = read_dependency(f"project{bracket}{extras}; {marker}".removesuffix("; "))
    if "//" in folder or not (rest.is_valid and folder.isprintable()):
        return item
    return replace(item, folder=folder.strip(), extras=rest.extras, marker=rest.marker)


def marker_of(item: Listed | Skipped) -> str | None:
    return item.dependency.marker if isinstance(item, Listed) else item.marker


def pinned_version(specifier: str | None) -> str | None:
    """The one version that a range names with == or ===, as written."""
    pins = {
        clause.version
        for clause in read_specifier(specifier) or ()
        if clause.operator in ("==", "===") and not clause.version.endswith(".*")
    }
    return pins.pop() if len(pins) == 1 else None
