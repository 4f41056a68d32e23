"""The protocols through which resolvers get documents and services. The gateway implements them."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from wheelgraph_schema.model.enums import SourceState
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.names import Name

if TYPE_CHECKING:
    from wheelgraph_schema.documents.indexes import Indexes
    from wheelgraph_schema.types.package import Package

K = TypeVar("K")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Document(Generic[K, T]):
    """The name of a kind of document, which is asked for by a key `K` and gives a record `T`."""

    source: str
    name: str


@dataclass(frozen=True, eq=False)
class Service(Generic[T]):
    """The name of a feature's service, which has the protocol `T`. It stands beside its fields."""

    name: str


class DocumentLoader(Protocol):
    """One operation's access to the sources."""

    @property
    def indexes(self) -> "Indexes": ...

    async def load(self, document: Document[K, T], key: K) -> T | None:
        """A document's record, which stays the same for the rest of the operation.

        None means that the source has no such document. When that could not be found out, this
        raises `UpstreamUnavailableError`.
        """

    def peek(self, document: Document[K, T], key: K) -> T | None:
        """What `load` would give if that needs no wait and no warning, and else None."""

    def prefetch(
        self, document: Document[K, T], key: K, *, if_missing: Document[K, Any] | None = None
    ) -> None:
        """Starts to fetch a document, so that it arrives together with another.

        With `if_missing`, it fetches that one first, and this one as soon as that seems missing.
        """

    async def state(self, document: Document[K, T], key: K) -> tuple[SourceState, float | None]:
        """A document's state, and the time when its source last gave or confirmed it."""

    def expire(self, name: Name, before: float) -> None:
        """Has a package's documents read again, if they are older than this Unix time."""

    def is_enabled(self, source: str) -> bool:
        """False when the settings turn this source off."""

    def check_enabled(self, document: Document[K, T], key: K) -> None:
        """Raises `UpstreamUnavailableError` if the settings turn the document's source off."""

    def indexes_at(self, url: str) -> set[str]:
        """The name of the index at an address, or else those of the indexes on its host."""

    def warn(self, failure: UpstreamUnavailableError, fetched_at: float | None) -> None:
        """Warns of a failed fetch. `fetched_at` is the time of the copy that is used, if one is."""

    def expire_response_in(self, seconds: float) -> None:
        """Bounds the caching of a response that rests on something other than documents."""


class Cancellable(Protocol):
    """Work that is under way."""

    def cancel(self) -> object: ...


class Context(Protocol):
    """What one operation's resolvers get as `info.context`."""

    @property
    def request(self) -> Any:
        """Starlette's request, or None when the operation did not come over HTTP."""

    @property
    def loader(self) -> DocumentLoader: ...

    def service(self, name: Service[T]) -> T: ...

    async def package(self, name: str) -> "Package | None":
        """The package with this name in any spelling, or None when no source has it."""

    def check_list_size(self, size: int, argument: str) -> None:
        """Raises `LimitExceededError` for a list argument that is too long."""

    def checkpoint(self) -> Awaitable[None]:
        """Lets other requests run if this one has used its time slice. Await it in long loops."""

    async def gather(self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        """Runs coroutines side by side, for no longer than the operation lasts."""

    def speculate(self, work: Callable[[], Awaitable[object]]) -> Cancellable | None:
        """Runs work that may not be needed up to its first wait, and gives what is left of it.

        If the work fails, the client hears nothing of the outage.
        """
