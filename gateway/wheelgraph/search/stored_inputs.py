"""The inputs as a search index keeps them, from one build to the next."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from wheelgraph.search.index import SearchIndex
from wheelgraph.search.records import Input, Status
from wheelgraph.search.tables import select, store_words
from wheelgraph_schema.model.popularity import Description


class RefreshableIndex(SearchIndex):
    """An open index, with what a refresh reads from it and changes in it."""

    def read_back(self, wanted: str) -> list[Any]:
        """One of its inputs, in the form that `build_index` takes."""
        with self._transaction():
            if wanted == Input.RANKING:
                return select(self._db, list[tuple[str, int]], "SELECT * FROM ranking")
            if wanted == Input.WORDS:
                words = select(self._db, list[tuple[bytes]], "SELECT description FROM words")
                return [msgspec.json.decode(each, type=Description) for (each,) in words]
            if wanted == Input.NAMES:
                query = "SELECT name FROM packages WHERE name NOT IN (SELECT name FROM added_names)"
                rows = select(self._db, list[tuple[str]], query)
            else:
                query = "SELECT name FROM added_names WHERE input = ?"
                rows = select(self._db, list[tuple[str]], query, wanted)
            return [name for (name,) in rows]

    def add_words(self, words: Iterable[Description], next_page: int) -> None:
        """Adds a page of words, which can be searched at once."""
        with self._transaction("IMMEDIATE"):
            store_words(self._db, words)
        self._change([Input.WORDS], next_page=next_page, failures=0, failure=None)

    def outdate_lists(self) -> None:
        """Makes the names and the ranking due, however new they are."""
        self._change(self.status().inputs.keys() - {Input.WORDS}, is_outdated=True)

    def _change(self, inputs: Iterable[str], **changes: object) -> None:
        states = self.status().inputs
        self.set_status(Status(states | {k: replace(states[k], **changes) for k in inputs}))
