"""The documents that can be fetched, and what fetching one gives."""

from collections.abc import Callable
from enum import StrEnum
from typing import Protocol

from msgspec import Struct

from wheelgraph_schema.model.enums import PackageSource
from wheelgraph_schema.model.names import Name

NOT_THE_DOCUMENT = "its answer was not the expected document"


class Kind(StrEnum):
    PROJECT = "project"
    VERSION = "releases"
    SIMPLE = "simple"
    METADATA = "metadata"
    PROVENANCE = "provenance"


class Address(Struct, frozen=True, gc=False):
    source: PackageSource
    kind: Kind
    name: Name
    detail: str = ""
    """A version or a file name."""
    url: str | None = None
    """For the kinds whose place an index gives."""
    sha256: str | None = None


class Validator(Struct, frozen=True, gc=False):
    """How to ask whether a document changed. It holds for the address that gave it alone."""

    url: str
    etag: str | None
    last_modified: str | None


class Reply(Struct, frozen=True, gc=False):
    status: int
    """200, 304 or 404; anything else is a `FetchError`."""
    url: str = ""
    """After redirects, without credentials: the base of the body's relative links."""
    body: bytes = b""
    content_type: str = ""
    is_simple_page: bool = False
    """A project was asked for, and only the Simple API had it."""
    validator: Validator | None = None
    saved_at: float | None = None
    """When a snapshot took it."""


class FetchError(Exception):
    """No usable answer. The reason is shown to clients, so it never holds an address."""

    def __init__(self, reason: str, *, is_transient: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.is_transient = is_transient


class Ticket:
    """Names the requests that wait for one fetch, so that it takes the earliest of their turns."""

    def __init__(self, owner: object) -> None:
        self.owners = {owner}
        self.on_join: Callable[[object], None] | None = None

    def join(self, owner: object) -> None:
        if owner not in self.owners:
            self.owners.add(owner)
            if self.on_join is not None:
                self.on_join(owner)


class Fetcher(Protocol):
    async def fetch(self, address: Address, validator: Validator | None, ticket: Ticket) -> Reply:
        """Raises `FetchError`."""

    async def aclose(self) -> None: ...
