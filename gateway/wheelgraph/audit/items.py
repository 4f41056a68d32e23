"""What a file of requirements is read into."""

import re

from msgspec import Struct

from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.types.audit import SkippedRequirement

_LONGEST_TEXT = 500
_LONGEST_SEARCH = 8192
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
    is_cut = len(text) > _LONGEST_SEARCH
    # The cut may fall inside a password, so an address that is open there counts as one.
    shown = _CREDENTIALS.sub("****@", f"{text[:_LONGEST_SEARCH]}@" if is_cut else text)
    shown = shown.encode(errors="replace").decode()
    if is_cut or len(shown) > _LONGEST_TEXT:
        shown = f"{shown.removesuffix('@')[:_LONGEST_TEXT]}..."
    return SkippedRequirement(line=line, text=shown, reason=reason, may_install=may_install)
