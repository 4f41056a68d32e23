"""Flags made from the settings, and settings made from the flags."""

import argparse
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from wheelgraph.cli import CommandError
from wheelgraph.settings import Settings

WITHOUT_A_SERVER = ("sources", "cache", "limits")

_ENVIRONMENT_NOTE = "Each is also a variable: --pypi-url is WHEELGRAPH_PYPI_URL."


def flag_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def add_settings(
    parser: argparse.ArgumentParser, groups: Collection[str], without: Collection[str] = ()
) -> None:
    sections: dict[str, Any] = {}
    for name, field in Settings.model_fields.items():
        extra: Any = field.json_schema_extra
        if (group := extra["group"]) not in groups or name in without:
            continue
        if group not in sections:
            note = _ENVIRONMENT_NOTE if "sources" in groups and not sections else None
            sections[group] = parser.add_argument_group(group, note)
        description = field.description or ""
        if field.annotation is bool:
            kind: dict[str, Any] = {"action": "store_true"}
        else:
            kind = {"metavar": extra["unit"]}
            description += f" Default: {field.default}." if field.default else ""
        sections[group].add_argument(
            flag_of(name), default=argparse.SUPPRESS, help=description, **kind
        )


def read_settings(arguments: argparse.Namespace, **defaults: Any) -> Settings:
    """The settings. Flags win over variables, which win over `defaults`."""
    given = {key: value for key, value in vars(arguments).items() if key in Settings.model_fields}
    try:
        settings = Settings(**given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        origin = flag_of(name) if name in given else f"WHEELGRAPH_{name.upper()} ({flag_of(name)})"
        raise CommandError(f"{origin}: {first['msg'].removeprefix('Value error, ')}") from None
    unset = {key: value for key, value in defaults.items() if key not in settings.model_fields_set}
    return settings.model_copy(update=unset)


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
