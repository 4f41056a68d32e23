"""What resolvers get as `info.context`."""

import asyncio
from collections.abc import AsyncGenerator, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wheelgraph.execution.loader import Loader
from wheelgraph.feed.reader import Event, ReleaseFeed
from wheelgraph.install.project_reader import ProjectReader
from wheelgraph.rendering import DescriptionRenderer
from wheelgraph.search.service import Search
from wheelgraph.settings import default_pypi_url, split_index_url
from wheelgraph_schema.model.enums import PIWHEELS, PackageSource
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.popularity import ListedPackage, SearchPage
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.types.audit import RequirementsAudit
from wheelgraph_schema.types.install import InstallPlan, ResolveOptions
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.query import find_package

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.types import Scope

    from wheelgraph.projects.project import Project

_SEARCHES_FRESH_FOR = 60
"""The seconds for which an answer from the search index is cached, as that keeps learning."""
_THREADS_AT_ONCE = 4
"""How many resolutions and audits one operation runs at once, as each may hold a thread."""


class Context(Loader, kw_only=True):
    """The schema's `Context` protocol: the loader, and the services that are built on it."""

    renderer: DescriptionRenderer
    projects: ProjectReader
    feed: ReleaseFeed
    searcher: Search
    scope: "Scope | None" = None
    depends_on_caller: bool = False
    """Set once anything has looked at the HTTP request."""
    events: AsyncGenerator[object, None] | None = None
    """Set once the operation has opened a subscription."""

    @cached_property
    def request(self) -> "Request | None":
        from starlette.requests import Request  # The commands have no use for it.

        self.depends_on_caller = True
        return None if self.scope is None else Request(self.scope)

    async def package(self, name: str) -> Package | None:
        return await find_package(self, name)

    def serves_repository(self, url: str) -> bool:
        enabled = self.cache.registry.enabled
        sources = [*PackageSource, *(index.source for index in self.indexes.added)]
        served = [enabled[source].url for source in sources if source in enabled]
        return _host_of(url) in map(_host_of, [*served, default_pypi_url()])

    def check_list_size(self, size: int, argument: str) -> None:
        if size > (limit := self.budget.settings.max_list_size):
            raise LimitExceededError(
                f"`{argument}` has {size:,} items, and may have {limit:,}.", "--max-list-size"
            )

    @cached_property
    def _expired(self) -> set[tuple[Name, float]]:
        return set()

    def expire(self, name: Name, before: float) -> None:
        if (name, before) not in self._expired:  # It is too slow to repeat for every alias.
            self._expired.add((name, before))
            self.cache.expire(name, before)

    async def follow_releases(self, names: Collection[Name] | None) -> AsyncGenerator[Event, None]:
        return await self.feed.subscribe(names)

    async def search(self, text: str, offset: int, limit: int) -> SearchPage:
        page, failures = await self.searcher.search(self.budget.owner, text, offset, limit)
        for key, state in failures:
            self._warn(key, state.failure or "", state.fetched_at)
        self.expire_response_in(_SEARCHES_FRESH_FOR if page.is_complete else 0)
        return page

    async def suggest(self, text: str) -> Sequence[ListedPackage]:
        return await self.searcher.suggest(self.budget.owner, text)

    async def known_summaries(self, names: Sequence[Name]) -> Mapping[str, str]:
        self.expire_response_in(_SEARCHES_FRESH_FOR)
        return await self.searcher.known_summaries(self.budget.owner, names)

    async def description_html(self, metadata: Metadata) -> str | None:
        if metadata.description is None:
            return None
        description = (metadata.description, metadata.description_content_type)
        if (html := self.renderer.cached(description)) is None:
            html = await self.renderer.render(description, self.budget.owner)
        return html

    @cached_property
    def _threads(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(_THREADS_AT_ONCE)

    async def resolve(self, requirements: Sequence[str], options: ResolveOptions) -> InstallPlan:
        # Slow to import.
        from wheelgraph.install.finder import CandidateFinder
        from wheelgraph.install.resolver import project_of, resolve

        async with self._threads:
            project = await project_of(self, requirements, options.target)
            return (await resolve(self, CandidateFinder(self, options, project), project)).plan

    async def resolve_project(
        self, request: ProjectRequest, options: ResolveOptions
    ) -> InstallPlan:
        from wheelgraph.install.finder import CandidateFinder
        from wheelgraph.install.resolver import resolve

        async with self._threads:
            project = await self._read_project(request, options.target, is_audit=False)
            return (await resolve(self, CandidateFinder(self, options, project), project)).plan

    async def audit_project(
        self, request: ProjectRequest, target: Target | None, *, is_transitive: bool
    ) -> RequirementsAudit:
        from wheelgraph.audit.entries import audit

        async with self._threads:
            project = await self._read_project(request, target, is_audit=True)
            return await audit(self, self, project, target, is_transitive=is_transitive)

    async def _read_project(
        self, request: ProjectRequest, target: Target | None, *, is_audit: bool
    ) -> "Project":
        serves_index = partial(self._serves_index, target)
        return await self.projects.read(
            self.budget, request, target, serves_index, is_audit=is_audit
        )

    def _serves_index(self, target: Target | None, url: str) -> bool:
        """Whether plans for the target see that index's files. A mirror stands for PyPI."""
        enabled = self.cache.registry.enabled
        sources = [
            s for s in PackageSource if s is not PIWHEELS or not target or target.uses_piwheels
        ]
        added = [index.source for index in self.indexes.added]
        served = [enabled[source].url for source in (*sources, *added) if source in enabled]
        try:
            return split_index_url(url)[0] in {
                split_index_url(each)[0] for each in (*served, default_pypi_url())
            }
        except ValueError:
            return False


def _host_of(url: str) -> str | None:
    try:
        return urlsplit(url if "//" in url else f"//{url}").hostname
    except ValueError:
        return None
