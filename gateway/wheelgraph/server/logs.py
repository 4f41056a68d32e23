"""Where the server's log goes, and in what form."""

import base64
import json
import logging
import re
from datetime import UTC, datetime
from urllib.parse import unquote, urlsplit

from wheelgraph.http.logs import request_fields
from wheelgraph.settings import Settings
from wheelgraph.sources.registry import Registry
from wheelgraph_schema.model.plain_text import harmless

_HIDDEN = "***"
_SHORTEST_SECRET = 4
"""Hiding a shorter one wherever it occurs would spell it out."""
_IN_AN_ADDRESS = r"(?<=://)[^/\s@]+(?=@)|(?<=\?)[^\s=?]+=[^\s'\"]*"


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter((_Json if settings.log_format == "json" else _Text)(settings))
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

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._secret = re.compile("|".join([_IN_AN_ADDRESS, *map(re.escape, _secrets(settings))]))

    def hide(self, value: object) -> object:
        return self._secret.sub(_HIDDEN, value) if isinstance(value, str) else value

    def format(self, record: logging.LogRecord) -> str:
        lines = str(self.hide(super().format(record))).split("\n")
        # Indented, so that quoted text cannot pass for a line of the log.
        return f"{_time_of(record)} {record.levelname} " + "\n  ".join(map(harmless, lines))


class _Json(_Text):
    def format(self, record: logging.LogRecord) -> str:
        said: dict[str, object] = {"message": record.getMessage().strip()}
        said |= request_fields.get()
        said |= getattr(record, "fields", {})
        if record.exc_info:
            said["exception"] = self.formatException(record.exc_info)
        line = {
            "time": _time_of(record),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
        }
        return json.dumps(line | {key: self.hide(value) for key, value in said.items()})


def _time_of(record: logging.LogRecord) -> str:
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
