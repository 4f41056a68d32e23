"""Automatic persisted queries: texts that clients send once, and then name by their hash."""

import hashlib
import re
import sys
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache

from wheelgraph.execution.errors import RequestError
from wheelgraph.settings import MIB

if TYPE_CHECKING:
    from wheelgraph.cache.shared import SharedTier

STORE_SIZE = 8 * MIB

_SHA256 = re.compile(r"[0-9a-fA-F]{64}")


def read_hash(extension: Any) -> str:
    if not isinstance(extension, dict) or extension.get("version") != 1:
        raise RequestError.saying("BAD_REQUEST", "`persistedQuery` must have `version: 1`.", 400)
    digest = extension.get("sha256Hash")
    if not isinstance(digest, str) or not _SHA256.fullmatch(digest):
        message = "`persistedQuery.sha256Hash` must be 64 hexadecimal digits."
        raise RequestError.saying("BAD_REQUEST", message, 400)
    return digest.lower()


def check_hash(digest: str, text: str) -> None:
    if hashlib.sha256(text.encode()).hexdigest() != digest:
        message = "`persistedQuery.sha256Hash` is not the SHA-256 of `query`."
        raise RequestError.saying("BAD_REQUEST", message, 400)


class PersistedQueries:
    """Query texts by their SHA-256, in memory and in the shared cache."""

    def __init__(self, shared: "SharedTier | None" = None) -> None:
        self._shared = shared
        self._texts: LRUCache[str, str] = LRUCache(STORE_SIZE, lambda t: sys.getsizeof(t) + 300)

    async def find(self, digest: str) -> str:
        text = self._texts.get(digest)
        if text is None and self._shared and (text := await self._shared.find_query(digest)):
            self._remember(digest, text)
        if text is None:
            # Clients know this message by its exact text.
            raise RequestError.saying("PERSISTED_QUERY_NOT_FOUND", "PersistedQueryNotFound")
        return text

    async def keep(self, digest: str, text: str) -> None:
        self._remember(digest, text)
        if self._shared is not None:
            # Waited for, as the client's next request may go to another replica.
            await self._shared.keep_query(digest, text)

    def _remember(self, digest: str, text: str) -> None:
        if self._texts.getsizeof(text) <= STORE_SIZE:
            self._texts[digest] = text
