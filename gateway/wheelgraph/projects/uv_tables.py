"""uv's settings, as `[tool.uv]` and uv.toml have them."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import field

from wheelgraph.projects.items import UnreadableFileError
from wheelgraph.projects.tables import StrictTable, Table, keys
from wheelgraph_schema.model.errors import quoted
from wheelgraph_schema.model.times import read_timestamp

# How files are fetched, built and copied. These stand in `[tool.uv.pip]` too.
_HOW_TO_INSTALL = """
    config-settings(-package)? extra-build-(dependencies|variables) no-build-isolation(-package)?
    require-build-hashes link-mode compile-bytecode keyring-provider reinstall(-package)?
"""
_UNITS = {"weeks": "w(?:ks?|eeks?)?", "days": "d(?:ays?)?", "hours": "h(?:rs?|ours?)?"}
_UNITS |= {"minutes": "m(?:ins?|inutes?)?", "seconds": "s(?:ecs?|econds?)?"}
_SPAN = re.compile(
    "p?"
    + "".join(rf"(?:t?(?P<{name}>\d{{1,9}}) ?{unit},? ?)?" for name, unit in _UNITS.items())
    + "(?:ago)?",
    re.I,
)


class UvIndex(StrictTable):
    """`[[tool.uv.index]]`."""

    harmless = keys("authenticate cache-control hash-algorithm publish-url")
    needs_lock = keys("format ignore-error-codes exclude-newer(-package)? artifact-base-url")

    name: str = ""
    url: str = ""
    explicit: bool = False
    default: bool = False
    format: str = "simple"


class UvSource(StrictTable):
    """Where uv takes one dependency from. Without `index`, that is a repository or a path."""

    harmless = keys("git subdirectory rev tag branch lfs url editable package")

    index: str | None = None
    path: str | None = None
    workspace: bool | str = False
    marker: str = ""
    extra: str = ""
    group: str = ""


class WorkspaceTable(StrictTable):
    """The folders of a workspace's members, as glob patterns. PDM has such a table too."""

    members: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class UvGroup(StrictTable):
    """`[tool.uv.dependency-groups.NAME]`."""

    requires_python: str = ""


class Conflicting(Table):
    """A project, or one of its extras or groups, that excludes the others in its list."""

    package: str = ""
    extra: str = ""
    group: str = ""


class StaticMetadata(Table):
    """What stands in for the metadata of a release."""

    name: str
    version: str = ""
    requires_dist: tuple[str, ...] = ()
    requires_python: str = ""


class UvPip(StrictTable):
    """`[tool.uv.pip]`. `uv pip` reads no lock file."""

    harmless = keys(f"""
        {_HOW_TO_INSTALL} emit-.* no-(annotate|header|strip-extras|strip-markers) annotation-style
        custom-compile-command output-file generate-hashes (require|verify)-hashes universal strict
        system break-system-packages prefix target allow-empty-requirements
    """)
    needs_lock = keys(".*")


class Uv(StrictTable):
    """`[tool.uv]`, or a uv.toml."""

    harmless = keys(f"""
        {_HOW_TO_INSTALL} package required-version add-bounds audit build-backend
        build-constraint-dependencies cache-(dir|keys) no-cache concurrent-.* native-tls
        allow-insecure-host (https?|no)-proxy python-(preference|downloads|downloads-json-url)
        (python|pypy|graalpy|pyodide)-install-mirror publish-url check-url trusted-publishing
        system-certs attestations preview(-features)?
    """)
    needs_lock = keys("""
        resolution prerelease(-package)? fork-strategy (override|exclude)-dependencies
        dependency-metadata required-environments find-links index-strategy torch-backend
    """)

    managed: bool = True
    dev_dependencies: tuple[str, ...] = ()
    default_groups: list[str] | str | None = None
    dependency_groups: dict[str, UvGroup] = field(default_factory=dict)
    workspace: WorkspaceTable | None = None
    sources: dict[str, UvSource | list[UvSource]] = field(default_factory=dict)
    conflicts: tuple[tuple[Conflicting, ...], ...] = ()
    constraint_dependencies: tuple[str, ...] = ()
    override_dependencies: tuple[str | dict[str, Any], ...] = ()
    exclude_dependencies: tuple[str | dict[str, Any], ...] = ()
    dependency_metadata: tuple[StaticMetadata, ...] = ()
    environments: tuple[str, ...] | str = ()
    required_environments: tuple[str, ...] | str = ()
    index: tuple[UvIndex, ...] = ()
    index_url: str = ""
    extra_index_url: tuple[str, ...] = ()
    index_strategy: str = "first-index"
    find_links: tuple[str, ...] = ()
    resolution: str = "highest"
    prerelease: str = "if-necessary"
    prerelease_package: dict[str, str] = field(default_factory=dict)
    fork_strategy: str = "requires-python"
    exclude_newer: str | bool = False
    exclude_newer_package: dict[str, str | bool] = field(default_factory=dict)
    no_binary: bool = False
    no_binary_package: tuple[str, ...] = ()
    no_build: bool = False
    no_build_package: tuple[str, ...] = ()
    pip: UvPip = field(default_factory=UvPip)

    @property
    def default_index(self) -> str:
        """The address of the index that stands in PyPI's place, if one does."""
        return next((each.url for each in self.index if each.default), self.index_url)


def read_cutoff(value: str | bool) -> datetime | timedelta | None:
    """A value of `exclude-newer`: a time, a span before now, or none. A date ends in UTC."""
    if value is False:
        return None
    text = str(value)
    try:
        if (span := _SPAN.fullmatch(text)) and span.lastgroup:
            return timedelta(**{unit: int(count) for unit, count in span.groupdict(0).items()})
        moment = datetime.fromisoformat(read_timestamp(text) or "").astimezone(UTC)
        return moment + timedelta(days=is_date(text))
    except (ValueError, OverflowError):
        problem = f"has an exclude-newer of {quoted(text)}, which is no date, time or duration"
        raise UnreadableFileError(problem) from None


def is_date(value: str | bool) -> bool:
    return re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)) is not None
