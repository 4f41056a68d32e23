"""Where the server's log goes, and in what form."""

import asyncio
import base64
import json
import logging
import os
import re
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import TextIO
from urllib.parse import unquote, urlsplit

from wheelgraph.http import logs
from wheelgraph.settings import Settings
from wheelgraph.sources.registry import Registry
from wheelgraph_schema.model.plain_text import harmless

_HIDDEN = "***"
_SHORTEST_SECRET = 4
"""Hiding a shorter one wherever it occurs would spell it out."""
_ATOMIC_WRITE = 4096
"""The most bytes that Linux writes to a pipe without mixing in another worker's."""
_IN_AN_ADDRESS = r"(?<=://)[^/\s@]+(?=@)|(?<=\?)[^\s=?]+=[^\s'\"]*"


def configure_logging(settings: Settings) -> None:
    handler: logging.Handler
    if settings.log_format == "json":
        handler = _JsonHandler(_Json(_secrets(settings)))
        logs.write_line = handler.add_request
    else:
        handler = logging.StreamHandler()
        handler.setFormatter(_Text(_secrets(settings)))
    # Libraries are heard from warnings up: below that, httpx logs every address.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("wheelgraph").setLevel(logging.INFO)
    logging.captureWarnings(True)


def _secrets(settings: Settings) -> list[str]:
    found = {*settings.api_tokens, settings.admin_token or ""}
    for source in Registry(settings).enabled.values():
        if source.credentials:
            user, password = source.credentials
            found |= {password or user, base64.b64encode(f"{user}:{password}".encode()).decode()}
    if settings.cache_url:
        found.add(unquote(urlsplit(settings.cache_url).password or ""))
    return sorted((each for each in found if len(each) >= _SHORTEST_SECRET), key=len, reverse=True)


class _Text(logging.Formatter):
    """A formatter that hides secrets, as an unexpected exception can quote anything."""

    def __init__(self, secrets: list[str]) -> None:
        super().__init__()
        self._secret = re.compile("|".join([_IN_AN_ADDRESS, *map(re.escape, secrets)]))

    def hide(self, value: object) -> object:
        return self._secret.sub(_HIDDEN, value) if isinstance(value, str) else value

    def format(self, record: logging.LogRecord) -> str:
        lines = str(self.hide(super().format(record))).split("\n")
        # Indented, so that quoted text cannot pass for a line of the log.
        return f"{_time_at(record.created)} {record.levelname} " + "\n  ".join(map(harmless, lines))


class _Json(_Text):
    def __init__(self, secrets: list[str]) -> None:
        super().__init__(secrets)
        self._pid = os.getpid()

    def format(self, record: logging.LogRecord) -> str:
        said: dict[str, object] = {"message": record.getMessage().strip()}
        said |= logs.request_fields.get()
        said |= getattr(record, "fields", {})
        if record.exc_info:
            said["exception"] = self.formatException(record.exc_info)
        return self.line(record.created, record.levelname.lower(), record.name, said)

    def line(self, created: float, level: str, logger: str, said: Mapping[str, object]) -> str:
        start = {"time": _time_at(created), "level": level, "logger": logger, "pid": self._pid}
        return json.dumps(start | {key: self.hide(value) for key, value in said.items()})


class _JsonHandler(logging.StreamHandler[TextIO]):
    """A handler that also takes requests' lines, and writes them together on the next loop pass."""

    def __init__(self, formatter: _Json) -> None:
        super().__init__()
        self.formatter = self._json = formatter
        self._requests: deque[tuple[float, Mapping[str, object]]] = deque()

    def add_request(self, message: str, fields: Mapping[str, object]) -> None:
        self._requests.append((time.time(), {"message": message, **fields}))
        if len(self._requests) == 1:
            asyncio.get_running_loop().call_soon(self.flush)

    def emit(self, record: logging.LogRecord) -> None:
        self.flush()
        super().emit(record)

    def flush(self) -> None:
        assert self.lock is not None
        with self.lock:
            text = ""
            while self._requests:
                created, said = self._requests.popleft()
                line = self._json.line(created, "info", logs.LOGGER_NAME, said) + "\n"
                if len(text) + len(line) > _ATOMIC_WRITE:
                    self._write(text)
                    text = ""
                text += line
            self._write(text)

    def _write(self, text: str) -> None:
        with suppress(Exception):  # As in `logging`, a log that cannot be written is no failure.
            self.stream.write(text)
            self.stream.flush()


def _time_at(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
