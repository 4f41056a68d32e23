"""Automatic persisted queries: texts that clients send once, and then name by their hash."""

import hashlib
import re
import sys
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

from wheelgraph.execution.errors import RequestError
from wheelgraph.runtime.budget import Budget
from wheelgraph.runtime.quota import Quota
from wheelgraph.settings import MIB

if TYPE_CHECKING:
    from wheelgraph.cache.shared.tier import SharedTier

STORE_SIZE = 8 * MIB

_OVERHEAD = 700
_SHA256 = re.compile(r"[0-9a-fA-F]{64}")


def read_name(extension: Any) -> str:
    """What the extension gives as `sha256Hash`. For a trusted document, it can be any id."""
    if not isinstance(extension, dict) or extension.get("version") != 1:
        raise RequestError.saying("BAD_REQUEST", "`persistedQuery` must have `version: 1`.", 400)
    return name if isinstance(name := extension.get("sha256Hash"), str) else ""


def is_hash(name: str) -> bool:
    return _SHA256.fullmatch(name) is not None


def hash_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def checked_hash(name: str, text: str | None = None) -> str:
    """The hash in lower case. Raises `RequestError` if it is none, or not that of the text."""
    if not is_hash(name):
        message = "`persistedQuery.sha256Hash` must be 64 hexadecimal digits."
        raise RequestError.saying("BAD_REQUEST", message, 400)
    if text is not None and hash_of(text) != name.lower():
        message = "`persistedQuery.sha256Hash` is not the SHA-256 of `query`."
        raise RequestError.saying("BAD_REQUEST", message, 400)
    return name.lower()


def not_found() -> RequestError:
    # Clients know this message by its exact text.
    return RequestError.saying("PERSISTED_QUERY_NOT_FOUND", "PersistedQueryNotFound")


class _Stored:
    """A text in memory, which counts against the client that sent it or first asked for it."""

    def __init__(self, text: str, client: Hashable, forget: Callable[[], None]) -> None:
        self.text, self.client, self._forget = text, client, forget

    def evict(self, _quota: Quota[Any], _amount: float) -> None:
        self._forget()


class PersistedQueries:
    """Query texts by their SHA-256, in memory and in the shared cache.

    When memory is full, the client with the most loses the text that was used longest ago. If this
    worker put that text in the shared cache, it deletes it there too, so the bound holds for both.
    """

    def __init__(self, shared: "SharedTier | None" = None) -> None:
        self._shared = shared
        self._stored: dict[str, _Stored] = {}
        self._written: set[str] = set()
        self._quota = Quota[_Stored](STORE_SIZE, choose=lambda texts: next(iter(texts)))

    async def find(self, digest: str, budget: Budget) -> str:
        if (stored := self._stored.get(digest)) is not None:
            self._quota.hold(stored, self._quota.release(stored))
            return stored.text
        if self._shared and (text := await budget.in_time(self._shared.find_query(digest))):
            self._remember(digest, text, budget.client)
            return text
        raise not_found()

    async def keep(self, digest: str, text: str, client: Hashable) -> None:
        self._remember(digest, text, client)
        if self._shared is not None and digest in self._stored:
            self._written.add(digest)
            # Waited for, as the client's next request may go to another replica.
            await self._shared.keep_query(digest, text)

    def _remember(self, digest: str, text: str, client: Hashable) -> None:
        size = sys.getsizeof(text) + _OVERHEAD
        if digest not in self._stored and size <= STORE_SIZE:
            stored = self._stored[digest] = _Stored(text, client, partial(self._forget, digest))
            self._quota.hold(stored, size)

    def _forget(self, digest: str) -> None:
        del self._stored[digest]
        if self._shared is not None and digest in self._written:
            self._written.remove(digest)
            self._shared.forget_query(digest)
