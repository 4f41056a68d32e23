"""The protocol through which resolvers get documents. The gateway implements it."""

from collections.abc import (
    AsyncGenerator,
    Awaitable,
    Collection,
    Coroutine,
    Iterable,
    Mapping,
    Sequence,
)
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from wheelgraph_schema.model.enums import SourceState
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.popularity import ListedPackage, SearchPage
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target

if TYPE_CHECKING:
    from wheelgraph_schema.documents.indexes import Indexes
    from wheelgraph_schema.types.audit import RequirementsAudit
    from wheelgraph_schema.types.install import InstallPlan, ResolveOptions
    from wheelgraph_schema.types.package import Package

K = TypeVar("K")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Document(Generic[K, T]):
    """The name of a kind of document, which is asked for by a key `K` and gives a record `T`."""

    source: str
    name: str


class Context(Protocol):
    """One operation's access to the sources. Resolvers get it as `info.context`."""

    @property
    def request(self) -> Any:
        """Starlette's request, or None when the operation did not come over HTTP."""

    @property
    def indexes(self) -> "Indexes": ...

    async def package(self, name: str) -> "Package | None":
        """The package with this name in any spelling, or None when no source has it."""

    async def load(self, document: Document[K, T], key: K) -> T | None:
        """A document's record, which stays the same for the rest of the operation.

        None means that the source has no such document. When that could not be found out, this
        raises `UpstreamUnavailableError`.
        """

    def peek(self, document: Document[K, T], key: K) -> T | None:
        """What `load` would give if that needs no wait and no warning, and else None."""

    def prefetch(self, document: Document[K, T], key: K) -> None:
        """Starts to fetch a document, so that it arrives together with another."""

    def prefetch_if_missing(self, first: Document[K, Any], key: K, then: Document[K, Any]) -> None:
        """Starts to fetch one document, and another as soon as the first seems to be missing."""

    async def state(self, document: Document[K, T], key: K) -> tuple[SourceState, float | None]:
        """A document's state, and the time when its source last gave or confirmed it."""

    def expire(self, name: Name, before: float) -> None:
        """Has a package's documents read again, if they are older than this Unix time."""

    def is_enabled(self, source: str) -> bool:
        """False when the settings turn this source off."""

    def check_enabled(self, document: Document[K, T], key: K) -> None:
        """Raises `UpstreamUnavailableError` if the settings turn the document's source off."""

    def serves_repository(self, url: str) -> bool:
        """Whether this is the address of PyPI or of a configured source."""

    def checkpoint(self) -> Awaitable[None]:
        """Lets other requests run if this one has used its time slice. Await it in long loops."""

    async def gather(self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        """Runs coroutines side by side, for no longer than the operation lasts."""

    def check_list_size(self, size: int, argument: str) -> None:
        """Raises `LimitExceededError` for a list argument that is too long."""

    async def follow_releases(self, names: Collection[Name] | None) -> AsyncGenerator[Any, None]:
        """The announcements of these packages from now on, and an error for each gap or outage."""

    async def search(self, text: str, offset: int, limit: int) -> SearchPage:
        """The hits for any text, the best first."""

    async def suggest(self, text: str) -> Sequence[ListedPackage]:
        """The popular packages that a text may be a slip for."""

    async def known_summaries(self, names: Sequence[Name]) -> Mapping[str, str]:
        """Those of these packages' summaries that can be had without a fetch."""

    async def description_html(self, metadata: Metadata) -> str | None: ...

    async def resolve(
        self, requirements: Sequence[str], options: "ResolveOptions"
    ) -> "InstallPlan": ...

    async def resolve_project(
        self, request: ProjectRequest, options: "ResolveOptions"
    ) -> "InstallPlan": ...

    async def audit_project(
        self, request: ProjectRequest, target: Target | None, *, is_transitive: bool
    ) -> "RequirementsAudit":
        """With a target and `is_transitive`, what is not locked is resolved first."""
