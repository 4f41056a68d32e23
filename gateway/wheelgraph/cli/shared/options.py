"""Flags made from the settings, and settings made from the flags."""

import argparse
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from pydantic import ValidationError

from wheelgraph.cli import CommandError
from wheelgraph.settings import Settings, first_problem, flag_of
from wheelgraph.settings.variables import variable_of

WITHOUT_A_SERVER = ("sources", "cache", "limits")

_COMMON = (
    *("host", "port", "workers"),
    *("pypi_url", "index", "route", "piwheels_url", "snapshot", "cache_dir"),
    *("secrets_dir", "contact"),
)
_REPEATABLE = ("index", "route", "forbidden_means_missing", "public_index", "trusted_documents")
_ENVIRONMENT_NOTE = "Every setting is also a variable: --cache-dir is WHEELGRAPH_CACHE_DIR."


def add_settings(
    parser: argparse.ArgumentParser, groups: Collection[str], without: Collection[str] = ()
) -> None:
    """Adds the flags of these groups: first the few that most people need, and then the rest."""
    names = [name for name in Settings.model_fields if _facts(name)["group"] in groups]
    names = [name for name in names if name not in without]
    add_common_settings(parser, [name for name in names if name in _COMMON])
    for group in groups:
        if tuning := [n for n in names if n not in _COMMON and _facts(n)["group"] == group]:
            section = parser.add_argument_group(f"tuning the {group}")
            for name in tuning:
                _add_flag(section, name)


def add_common_settings(parser: argparse.ArgumentParser, names: Collection[str]) -> None:
    if names:
        section = parser.add_argument_group("common settings", _ENVIRONMENT_NOTE)
        for name in names:
            _add_flag(section, name)


def _facts(setting: str) -> Any:
    return Settings.model_fields[setting].json_schema_extra


class _OneIndex(argparse.Action):
    """Refuses a second address. pip's users expect it to add an index, not to replace the first."""

    def __call__(
        self, _parser: Any, found: argparse.Namespace, url: Any, _flag: Any = None
    ) -> None:
        if getattr(found, self.dest, url) != url:
            raise argparse.ArgumentError(self, "is given twice; add others with --index NAME=URL")
        setattr(found, self.dest, url)


def _add_flag(section: Any, setting: str) -> None:
    field = Settings.model_fields[setting]
    description = field.description or ""
    if field.annotation is bool:
        kind: dict[str, Any] = {"action": "store_true"}
    else:
        action = (
            _OneIndex if setting == "pypi_url" else "append" if setting in _REPEATABLE else None
        )
        kind = {"metavar": _facts(setting)["unit"], "action": action}
        description += f" Default: {field.default}." if field.default else ""
    section.add_argument(flag_of(setting), default=argparse.SUPPRESS, help=description, **kind)


def read_settings(arguments: argparse.Namespace, **defaults: Any) -> Settings:
    """The settings. Flags come first, then variables, then secret files, and then `defaults`."""
    given = {key: value for key, value in vars(arguments).items() if key in Settings.model_fields}
    try:
        settings = Settings(**given)
    except ValidationError as error:
        name, reason = first_problem(error)
        if name is None:
            raise CommandError(reason) from None
        origin = flag_of(name) if name in given else f"{variable_of(name)} ({flag_of(name)})"
        raise CommandError(f"{origin}: {reason}") from None
    defaults = {"cache_dir": _default_cache_dir(), **defaults}
    unset = {key: value for key, value in defaults.items() if key not in settings.model_fields_set}
    return settings.model_copy(update=unset)


def _default_cache_dir() -> Path | None:
    try:
        return user_cache_path("wheelgraph", appauthor=False)
    except RuntimeError:  # A container's user may have no home folder.
        return None


@contextmanager
def starting_up() -> Iterator[None]:
    """Turns a setting that proves unusable, as a client or an app is made, into one line."""
    from wheelgraph.sources.snapshot import SnapshotError

    try:
        yield
    except SnapshotError as error:
        raise CommandError(f"--snapshot: {error}") from None
    except ValueError as error:
        raise CommandError(str(error)) from None
