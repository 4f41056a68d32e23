"""What one HTTP request may spend, shared by the operations of a batch."""

import asyncio
from time import monotonic

from wheelgraph.settings import MIB, Settings
from wheelgraph.sources.documents import Address
from wheelgraph_schema.model.errors import BudgetSpentError
from wheelgraph_schema.pending import Pending

TIME_SLICE = 0.01
"""How long a request may compute before others get a turn."""


class Budget:
    # Class-level defaults keep the making of one cheap: most requests change few of these.
    objects = 0
    size = 0
    encoded = 0
    _fetched: set[Address] | None = None
    _owner: object | None = None
    _breather: "asyncio.Future[None] | None" = None

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.started = monotonic()
        self._slice_ends: float | None = self.started + TIME_SLICE

    @property
    def owner(self) -> object:
        """Stands for this request in queues, without keeping its documents alive."""
        self._owner = self._owner or object()
        return self._owner

    @property
    def seconds_left(self) -> float:
        return self.started + self.settings.request_timeout - monotonic()

    def out_of_time(self) -> BudgetSpentError:
        seconds = self.settings.request_timeout
        return BudgetSpentError(f"The request took more than {seconds:g} s.", "--request-timeout")

    def too_large(self) -> BudgetSpentError:
        return BudgetSpentError(
            f"The response would be larger than {self.settings.max_response_size:g} MiB.",
            "--max-response-size",
        )

    def spend(self, objects: int, size: int) -> None:
        """Counts output while it is built. `size` is a lower bound of its bytes."""
        self.objects += objects
        self.size += size
        if self.objects > self.settings.max_objects:
            raise BudgetSpentError(
                f"The response would hold more than {self.settings.max_objects:,} objects.",
                "--max-objects",
            )
        if self.size > self.settings.max_response_size * MIB:
            raise self.too_large()

    def count_fetch(self, address: Address) -> None:
        if self._fetched is None:
            self._fetched = set()
        if address not in self._fetched and len(self._fetched) >= self.settings.max_fetches:
            raise BudgetSpentError(
                f"The request needs more than {self.settings.max_fetches:,} documents fetched.",
                "--max-fetches",
            )
        self._fetched.add(address)

    def pace(self) -> None:
        """Raises `Pending` once the time slice is used up. The first call after that passes."""
        if self._slice_ends is None:
            self._slice_ends = monotonic() + TIME_SLICE
        elif monotonic() > self._slice_ends:
            if self._breather is None:
                loop = asyncio.get_running_loop()
                self._breather = loop.create_future()
                # A timer rather than `call_soon`, so that sockets are polled before it fires.
                loop.call_later(0.001, self._resume, self._breather)
            raise Pending(self._breather)

    def _resume(self, breather: "asyncio.Future[None]") -> None:
        self._breather = self._slice_ends = None
        breather.set_result(None)

    def start_slice(self) -> None:
        """After a wait, which was a turn for the others already."""
        if self._breather is None:
            self._slice_ends = None

    async def breathe(self) -> None:
        """`pace` for coroutines."""
        try:
            self.pace()
        except Pending as pending:
            await asyncio.wait([pending.ready])
