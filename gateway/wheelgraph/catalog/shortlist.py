"""The project documents read in the last second, one dictionary look-up away.

Asking the cache costs more than all the rest of a small query. Emptying this every second sends
each document through the cache again, which keeps its place in the order of eviction.
"""

from time import time

from wheelgraph.cache.documents import Answer, DocumentCache
from wheelgraph_schema.model.names import Name

_LIFETIME = 1.0


class Shortlist:
    def __init__(self, documents: DocumentCache) -> None:
        self._documents = documents
        self._revocations = documents.revocations
        self._expires_at = 0.0
        self._answers: dict[Name, Answer] = {}

    def current(self) -> dict[Name, Answer]:
        """Each of these is fresh as of now."""
        if time() >= self._expires_at or self._revocations != self._documents.revocations:
            self._answers.clear()
            self._revocations = self._documents.revocations
            self._expires_at = time() + _LIFETIME
        return self._answers

    def add(self, name: Name, answer: Answer) -> None:
        if answer.value is not None and answer.lease.expires_at > time():
            self.current()[name] = answer
            self._expires_at = min(self._expires_at, answer.lease.expires_at)
