"""Runs one operation for a command, with progress on a terminal."""

import argparse
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.options import WITHOUT_A_SERVER, add_settings, read_settings, starting_up
from wheelgraph.cli.shared.printing import Json, warn
from wheelgraph.settings import Settings
from wheelgraph.telemetry.events import CacheName, CacheOutcome, Listener
from wheelgraph_schema.model.errors import NOT_IN_SNAPSHOT, BadInputError

if TYPE_CHECKING:
    from wheelgraph.cli.shared.command_client import CommandClient

Ask = Callable[[str, Json], tuple[Any, list[Json]]]

_MAX_MESSAGES_PER_SOURCE = 3
_DEFAULTS = {"request_timeout": 600, "max_fetches": 100_000, "pypi_concurrency": 50}
"""Higher than a server's: no other client is waiting, the run is short, and it can be stopped."""


class _Progress(Listener):
    def __init__(self, activity: str) -> None:
        self._activity = activity
        self._documents = 0
        self.has_read_shared_tier = False

    def cache_read(self, cache: CacheName, outcome: CacheOutcome, count: int = 1) -> None:
        self._documents += cache == "documents" and outcome == "miss"
        self.has_read_shared_tier |= cache == "shared" and outcome == "hit"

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


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(f"warning: {record.getMessage()}")


_WARNINGS = _Warnings()


def add_source_settings(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, WITHOUT_A_SERVER, without=["response_cache_size"])


def run_query(
    arguments: argparse.Namespace, activity: str, query: str, variables: Json
) -> tuple[Any, list[Json]]:
    """The one root field's value, and the errors inside it. If it failed, the command ends."""
    with open_query_runner(arguments, activity) as ask:
        return ask(query, variables)


@contextmanager
def open_query_runner(arguments: argparse.Namespace, activity: str) -> Iterator[Ask]:
    """A function that runs a query as `run_query` does. All its calls share one client."""
    settings = read_settings(arguments, **_DEFAULTS)
    progress = _Progress(activity)

    def ask(query: str, variables: Json) -> tuple[Any, list[Json]]:
        with progress.shown():
            response = client.query(query, variables)
            if progress.has_read_shared_tier and client.expire_missing(response, variables):
                response = client.query(query, variables)
        errors = response.get("errors", [])
        messages = {error["message"] for error in errors}
        warnings = _worth_telling(response.get("extensions", {}).get("warnings", ()))
        warn_by_source("warning", (each for each in warnings if each["message"] not in messages))
        value = next(iter((response.get("data") or {}).values()), None)
        if value is None and errors:
            raise_command_error(errors[0])
        return value, _worth_telling(errors)

    with open_client(settings.model_copy(update={"type_prefix": ""}), progress) as client:
        yield ask


def is_about_ranking(problem: Json) -> bool:
    return bool(problem.get("extensions", problem).get("source") == "RANKING")


def is_unused_source(problem: Json) -> bool:
    """Whether an error or a warning only says that a source is off, or was not recorded."""
    return problem.get("extensions", {}).get("isTurnedOff") or NOT_IN_SNAPSHOT in problem["message"]


def _worth_telling(problems: Iterable[Json]) -> list[Json]:
    """All but those which say that the ranking is off or unrecorded, as no command needs it."""
    return [each for each in problems if not (is_about_ranking(each) and is_unused_source(each))]


def warn_by_source(label: str, problems: Iterable[Json]) -> None:
    """Prints each source's first few warnings or errors. An outage gives one for each package."""
    by_source: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
    for each in problems:
        by_source[each.get("extensions", each).get("source")][each["message"]] = None
    for messages in map(list, by_source.values()):
        for message in messages[:_MAX_MESSAGES_PER_SOURCE]:
            warn(f"{label}: {message}")
        if rest := messages[_MAX_MESSAGES_PER_SOURCE:]:
            warn(f"{label}: and {len(rest):,} more from that source")


def raise_command_error(error: Json) -> NoReturn:
    """Ends the command with one of a response's errors."""
    problem = BadInputError.problem_in(error)
    if skipped := error["extensions"].get("skipped", ()):
        problem = f"{problem.removesuffix('.')}; --allow-skipped resolves the rest"
    raise CommandError(problem, skipped)


def open_client(settings: Settings, listener: Listener | None = None) -> "CommandClient":
    # Slow to import, and `--help` does not need it.
    from wheelgraph.cli.shared.command_client import CommandClient

    # A command ends before a refresh in the background could, so it waits for the source.
    if "stale_while_revalidate" not in settings.model_fields_set:
        settings = settings.model_copy(update={"stale_while_revalidate": 0})
    if settings.cache_url is None:
        logging.getLogger("wheelgraph.cache").addHandler(_WARNINGS)
    with starting_up():
        return CommandClient(settings, listener)
