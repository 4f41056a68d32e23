"""Runs one operation for a command, with progress on a terminal."""

import argparse
import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wheelgraph.cli import CommandError
from wheelgraph.cli.options import WITHOUT_A_SERVER, add_settings, read_settings, starting_up
from wheelgraph.cli.printing import warn
from wheelgraph.events import CacheName, CacheOutcome, Listener
from wheelgraph.settings import Settings

_TIMEOUT = 600
"""Longer than a server's: no other client is waiting, and the user can interrupt."""


class _Progress(Listener):
    def __init__(self, activity: str) -> None:
        self._activity = activity
        self._documents = 0

    def cache_read(self, cache: CacheName, outcome: CacheOutcome) -> None:
        self._documents += cache == "documents" and outcome == "miss"

    def __rich__(self) -> str:
        return f"{self._activity} ({self._documents} documents)"

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console

        with Console(stderr=True).status(self):
            yield


def add_source_settings(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, WITHOUT_A_SERVER, without=["response_cache_size"])


def ask(
    arguments: argparse.Namespace, activity: str, query: str, variables: dict[str, Any]
) -> tuple[Any, list[dict[str, Any]]]:
    """The one root field's value, and the errors inside it. Without a value, the command ends."""
    settings = read_settings(arguments, request_timeout=_TIMEOUT)
    progress = _Progress(activity)
    with progress.shown():
        response = asyncio.run(_run(settings, progress, query, variables))
    errors = response.get("errors", [])
    messages = {error["message"] for error in errors}
    for warning in response.get("extensions", {}).get("warnings", ()):
        if warning["message"] not in messages:
            warn(f"warning: {warning['message']}")
    value = next(iter((response.get("data") or {}).values()), None)
    if value is None:
        # The argument that a message names is the query's, which the user never sees.
        message, names_argument = errors[0]["message"], "argument" in errors[0]["extensions"]
        raise CommandError(message.partition(": ")[2] if names_argument else message)
    return value, errors


async def _run(
    settings: Settings, listener: Listener, query: str, variables: dict[str, Any]
) -> dict[str, Any]:
    from wheelgraph.service import Service

    with starting_up():
        service = Service(settings.model_copy(update={"type_prefix": ""}), listener)
    async with service:
        return await service.query(query, variables)
