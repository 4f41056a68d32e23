"""What a file of requirements is read into."""

import re

from msgspec import Struct

from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.types.audit import SkippedRequirement

_LONGEST_TEXT = 500
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


class Listed(Struct, frozen=True, gc=False):
    """A requirement that can be checked."""

    line: int | None
    name: Name
    version: str | None
    """As written, when it is pinned."""
    dependency: Dependency


Item = Listed | SkippedRequirement


def skip(
    line: int | None, text: str, reason: str, *, may_install: bool = True
) -> SkippedRequirement:
    """An item that is not checked. Audits get logged, so it is cut short and loses credentials."""
    shown = _CREDENTIALS.sub("****@", text).encode(errors="replace").decode()
    if len(shown) > _LONGEST_TEXT:
        shown = f"{shown[:_LONGEST_TEXT]}..."
    return SkippedRequirement(line=line, text=shown, reason=reason, may_install=may_install)
