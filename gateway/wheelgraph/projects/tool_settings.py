"""The settings of installers, in a pyproject.toml and in files of their own."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from msgspec import field

from wheelgraph.projects.files import Files, blaming
from wheelgraph.projects.items import PYPI_INDEX, Effect, Options, Skipped, skip
from wheelgraph.projects.parsing import table_at
from wheelgraph.projects.paths import beside, folder_of, folders_above, inside, name_of
from wheelgraph.projects.pyproject import PYPROJECT, Pyproject
from wheelgraph.projects.pyproject_tables import Tools
from wheelgraph.projects.tables import StrictTable, as_list, convert, keys, unknown_keys
from wheelgraph.projects.uv_tables import Uv, read_cutoff


class _PoetryInstaller(StrictTable):
    harmless = keys("""
        parallel max-workers build-config-settings builtin-uninstall modern-installation re-resolve
    """)

    no_binary: bool | str | list[str] = False
    only_binary: bool | str | list[str] = False


class _PoetrySolver(StrictTable):
    harmless = keys("lazy-wheel")
    needs_lock = keys(".*")


class _PoetryToml(StrictTable):
    harmless = keys("""
        (cache|data)-dir virtualenvs requests python keyring system-git-client repositories
        http-basic pypi-token certificates warnings experimental
    """)

    installer: _PoetryInstaller = field(default_factory=_PoetryInstaller)
    solver: _PoetrySolver = field(default_factory=_PoetrySolver)


class _PdmIndex(StrictTable):
    harmless = keys("verify_ssl username password ca_certs client_(cert|key) json_api")


class _PdmStrategy(StrictTable):
    harmless = keys("save update resolve_max_rounds inherit_metadata")


class _PdmToml(StrictTable):
    # A pylock.toml, which `lock` may choose, is audited too.
    harmless = keys("""
        (cache|log)_dir check_update build_isolation request_timeout global_project install python
        scripts venv repository theme lock
    """)
    needs_lock = keys("use_uv")

    pypi: _PdmIndex = field(default_factory=_PdmIndex)
    strategy: _PdmStrategy = field(default_factory=_PdmStrategy)


class _PipSection(StrictTable):
    harmless = keys("""
        timeout (resume-)?retries proxy (client-)?cert trusted-host (no-)?cache-dir progress-bar
        disable-pip-version-check no-(color|input|compile|warn-.*) quiet verbose user
        root-user-action require-virtualenv break-system-packages keyring-provider
    """)

    index_url: str = ""
    extra_index_url: str = ""


class _PipConf(StrictTable):
    harmless = keys(".*")  # The sections of pip's other commands.

    all: _PipSection = field(default_factory=_PipSection, name="global")
    install: _PipSection = field(default_factory=_PipSection)


SETTINGS_FILES: dict[str, type[StrictTable]] = {
    "uv.toml": Uv,
    "poetry.toml": _PoetryToml,
    **dict.fromkeys(("pdm.toml", ".pdm.toml"), _PdmToml),
    **dict.fromkeys(("pip.conf", "pip.ini"), _PipConf),
}


class SettingsFile(NamedTuple):
    """An installer's settings, as they are written and as they are read."""

    path: str
    raw: Any
    table: Any
    prefix: str = ""
    """The keys that lead to them in their file."""

    def unknown(self, *, is_locked: bool) -> Iterator[Skipped]:
        reason = "This setting is not honoured, and may change the picks."
        locked = set(unknown_keys(self.raw, self.table, is_locked=True))
        for key in dict.fromkeys(unknown_keys(self.raw, self.table, is_locked=is_locked)):
            advice = "" if key in locked else " A lock file settles them."
            yield skip(None, self.prefix + key, reason + advice, Effect.MAY_DIFFER)


def settings_in(project: Pyproject) -> SettingsFile:
    return SettingsFile(project.path, project.document, project.tables)


def _read(files: Files, path: str, shape: type[StrictTable], *steps: str) -> SettingsFile:
    raw = table_at(files.content(path), *steps)
    with blaming(path):
        return SettingsFile(path, raw, convert(raw, shape), "".join(f"{s}." for s in steps))


def uv_settings(files: Files, path: str) -> SettingsFile:
    """uv's settings for a file: from a uv.toml beside it, the file, or a folder above."""
    folders = (folder_of(path), *folders_above(folder_of(path)))
    paths = [inside(folder, name) for folder in folders for name in ("uv.toml", PYPROJECT)]
    for each in (paths[0], path, *paths[1:]):
        if name_of(each) == "uv.toml" and each in files:
            return _read(files, each, Uv)
        if "uv" in table_at(files.content(each), "tool"):
            return _read(files, each, Uv, "tool", "uv")
    return SettingsFile("", {}, Uv())


def settings_for(files: Files, path: str) -> list[SettingsFile]:
    """The settings of each installer that may be run on a file."""
    others = {
        beside(path, name): shape for name, shape in SETTINGS_FILES.items() if shape is not Uv
    }
    found = [_read(files, each, shape) for each, shape in others.items() if each in files]
    return [uv_settings(files, path), *found]


def options_of(settings: SettingsFile, *, is_locked: bool) -> Iterator[Options]:
    """The settings that are honoured, as pip's options. A lock file has applied most already."""
    table = settings.table
    if isinstance(table, Uv):
        yield from _for_packages("--only-binary", table.no_build or table.no_build_package)
        yield from _for_packages("--no-binary", table.no_binary or table.no_binary_package)
    elif isinstance(table, _PoetryToml):
        yield from _for_packages("--only-binary", table.installer.only_binary)
        yield from _for_packages("--no-binary", table.installer.no_binary)
    if is_locked:
        return
    if isinstance(table, Uv):
        extra = [each.url for each in table.index if not (each.explicit or each.default)]
        yield from _indexes(table.default_index, [*extra, *table.extra_index_url])
        yield _explicit(each.url for each in table.index if each.explicit)
        yield Options(None, "", [("--first-index", "")] * bool(extra or table.extra_index_url))
        cutoffs = {":all:": table.exclude_newer, **table.exclude_newer_package}
        with blaming(settings.path):
            for name, value in cutoffs.items():
                yield Options(None, "", [("--exclude-newer", f"{name} {_as_time(value)}")])
    elif isinstance(table, _PipConf):
        for each in (table.all, table.install):
            yield from _indexes(each.index_url, each.extra_index_url.split())


def indexes_of(tools: Tools) -> Iterator[Options]:
    """The indexes of Poetry and PDM. Poetry leaves PyPI out once another one is primary."""
    poetry = [each for each in tools.poetry.source if each.priority != "explicit"]
    first = next((each for each in poetry if each.priority in ("primary", "default")), None)
    others = [each.url or PYPI_INDEX for each in poetry if each is not first]
    yield from _indexes((first.url or PYPI_INDEX) if first else "", others)
    yield _explicit(each.url for each in tools.poetry.source if each.priority == "explicit")
    pdm = {each.name: each.url for each in tools.pdm.source}
    yield from _indexes(pdm.pop("pypi", ""), pdm.values())


def _indexes(default: str, others: Iterable[str]) -> Iterator[Options]:
    for option, url in (("--index-url", default), *(("--extra-index-url", e) for e in others)):
        if url:
            yield Options(None, f"the index {url}", [(option, url)])


def _explicit(urls: Iterable[str]) -> Options:
    return Options(None, "", [("--explicit-index", url) for url in urls if url])


def _for_packages(option: str, chosen: bool | str | Iterable[str]) -> Iterator[Options]:
    if chosen is True:
        yield Options(None, "", [(option, ":all:")])
    elif chosen:
        yield Options(None, "", [(option, ",".join(as_list(chosen)))])


def _as_time(value: str | bool) -> str:
    cutoff = read_cutoff(value)
    if isinstance(cutoff, timedelta):
        cutoff = datetime.now(UTC) - min(cutoff, timedelta(days=100 * 365))
    return cutoff.isoformat() if cutoff else ""
