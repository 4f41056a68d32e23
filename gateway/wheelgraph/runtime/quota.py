"""Bounds on what clients hold at one time, such as requests, connections and memory."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Generic, Protocol, TypeVar

from wheelgraph.settings import MIB, Settings, request_memory


class Holder(Protocol):
    """Something that holds a part of a quota for a client."""

    @property
    def client(self) -> Hashable: ...

    def evict(self, quota: "Quota[Any]", amount: float) -> None:
        """Gives up the amount that it held, which the quota has already taken back."""


H = TypeVar("H", bound=Holder)


def largest(amounts: Mapping[H, float]) -> H:
    """The holder with the most, and of equals the newest."""
    return max(reversed([*amounts]), key=amounts.__getitem__)


class Quota(Generic[H]):
    """An amount that clients share. When it runs out, the client that holds most gives way.

    So one client can use all of it, but never at the cost of a client that uses less. `choose`
    picks which of that client's holders to evict, given them from the oldest to the newest.
    """

    def __init__(self, size: float, choose: Callable[[Mapping[H, float]], H] = largest) -> None:
        self.size = size
        self._choose = choose
        self._used = 0.0
        self._amounts: dict[Hashable, dict[H, float]] = {}
        self._totals: dict[Hashable, float] = {}

    def hold(self, holder: H, amount: float) -> None:
        """Sets a holder's amount, and evicts others or the holder itself until all fits."""
        client, totals = holder.client, self._totals
        amounts = self._amounts.setdefault(client, {})
        change = amount - amounts.get(holder, 0)
        amounts[holder] = amount
        totals[client] = totals.get(client, 0) + change
        self._used += change
        while self._used > self.size:
            most = max(totals, key=totals.__getitem__)
            evicted = self._choose(
                self._amounts[client if totals.get(client) == totals[most] else most]
            )
            evicted.evict(self, self.release(evicted))

    def release(self, holder: H) -> float:
        """Forgets a holder, and returns what it held."""
        client = holder.client
        if holder not in (amounts := self._amounts.get(client, {})):
            return 0
        amount = amounts.pop(holder)
        self._used -= amount
        self._totals[client] -= amount
        if not amounts:
            del self._amounts[client], self._totals[client]
        return amount


class Capacity:
    """What the requests of one worker share. Without a server's settings, it has no bounds."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.requests = Quota[Holder](settings.max_concurrent_requests if settings else math.inf)
        self.memory = Quota[Holder](request_memory(settings) * MIB if settings else math.inf)
