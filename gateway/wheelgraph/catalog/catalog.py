"""The catalog of one operation, and what all of them share."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

from wheelgraph.cache.documents import DocumentCache
from wheelgraph.catalog.budget import Budget
from wheelgraph.catalog.package import MergedPackage, UnknownPackage
from wheelgraph.catalog.reader import Reader
from wheelgraph.catalog.shortlist import Shortlist
from wheelgraph.events import Listener
from wheelgraph.rendering import DescriptionRenderer
from wheelgraph.settings import Settings, default_pypi_url, piwheels_root
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.pending import Pending

T = TypeVar("T")


def _host_of(url: str) -> str | None:
    try:
        return urlsplit(url if "//" in url else f"//{url}").hostname
    except ValueError:
        return None


class Library:
    """What outlives a request."""

    def __init__(
        self,
        settings: Settings,
        documents: DocumentCache,
        descriptions: DescriptionRenderer,
        listener: Listener,
    ) -> None:
        self.settings = settings
        self.documents = documents
        self.descriptions = descriptions
        self.shortlist = Shortlist(documents)
        self.listener = listener
        self.uses_piwheels = piwheels_root(settings) is not None

    @cached_property
    def hosts(self) -> set[str | None]:
        """The repositories for which this gateway speaks."""
        urls = (default_pypi_url(), self.settings.pypi_url, piwheels_root(self.settings))
        return {_host_of(url) for url in urls if url}


class RequestCatalog:
    __slots__ = (
        "_packages",
        "_results",
        "_shortlist_hits",
        "_shortlisted",
        "library",
        "pace",
        "reader",
    )

    def __init__(self, library: Library, budget: Budget) -> None:
        self.library = library
        self.reader = Reader(library.documents, library.shortlist, budget, library.uses_piwheels)
        self._shortlisted = library.shortlist.current()
        self._shortlist_hits = 0
        self.pace = self.reader.pace
        self._packages: dict[Name, MergedPackage] = {}
        self._results: dict[Hashable, asyncio.Future[Any]] = {}

    def package(self, name: Name, repository_url: str | None = None) -> MergedPackage:
        if repository_url is not None and _host_of(repository_url) not in self.library.hosts:
            return UnknownPackage(name, self.reader)
        if name in self._packages:
            return self._packages[name]
        if (answer := self._shortlisted.get(name)) is None:
            package = self._packages[name] = MergedPackage(name, self.reader)
        else:
            package = self._packages[name] = MergedPackage(name, self.reader, answer.value)
            self.reader.leases.append(answer.lease)
            self._shortlist_hits += 1
        return package

    def description_html(self, metadata: Metadata) -> str | None:
        if metadata.description is None:
            return None
        source = (metadata.description, metadata.description_content_type)
        if source not in self._results:
            html = self.library.descriptions.html(source)
            if isinstance(html, str):
                return html
            self._results[source] = html
        rendered: str = self._result_of(source)
        return rendered

    def once(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Lets a resolver wait for a coroutine, which runs once for each key."""
        if key not in self._results:
            self._results[key] = asyncio.ensure_future(work())
        result: T = self._result_of(key)
        return result

    def _result_of(self, key: Hashable) -> Any:
        future = self._results[key]
        if not future.done():
            raise Pending(future)
        return future.result()

    def check_list_size(self, size: int, argument: str) -> None:
        if size > (limit := self.library.settings.max_list_size):
            raise LimitExceededError(
                f"`{argument}` has {size:,} items, and may have {limit:,}.", "--max-list-size"
            )

    def close(self) -> None:
        """Stops the work that only this operation was waiting for."""
        self.library.listener.documents_reused(self._shortlist_hits)
        for future in self._results.values():
            if isinstance(future, asyncio.Task) and not future.cancel() and not future.cancelled():
                future.exception()  # Marks it as seen.
