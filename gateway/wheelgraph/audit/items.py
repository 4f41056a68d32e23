"""What a file of requirements is read into."""

import re

from msgspec import Struct

from wheelgraph_schema.answers import Skipped
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name

_LONGEST_TEXT = 500
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


class Listed(Struct, frozen=True, gc=False):
    line: int | None
    name: Name
    version: str | None
    """As written, when it is pinned."""
    dependency: Dependency


Item = Listed | Skipped


def skip(line: int | None, text: str, reason: str, *, may_install: bool = True) -> Skipped:
    """Audits end up in logs, so the text is kept short and loses its credentials."""
    shown = _CREDENTIALS.sub("****@", text).encode(errors="replace").decode()
    if len(shown) > _LONGEST_TEXT:
        shown = f"{shown[:_LONGEST_TEXT]}..."
    return Skipped(line, shown, reason, may_install)
