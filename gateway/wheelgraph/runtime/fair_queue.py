"""The queue that all waiting work stands in."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable
from time import monotonic

_HALF_LIFE = 0.25
"""The seconds after which use counts half as much."""
_LEAST_CHARGE = 0.0001
# A light client has few requests waiting, and one of those has used little time.
_MAX_LIGHT_REQUESTS = 4
_MAX_LIGHT_SECONDS = 0.01
_WEIGHT_IF_LIGHT = 1 / 8


class Owner:
    """A request as the queues know it. `client` stands for whoever sent it."""

    __slots__ = ("client",)

    def __init__(self, client: Hashable = None) -> None:
        self.client = client


class Waiters:
    """The requests that wait for one piece of work, which takes the first turn that any gets."""

    def __init__(self, owner: Owner) -> None:
        self.owners = {owner}
        self.on_join: Callable[[Owner], None] | None = None
        self.is_under_way = False
        """Set once the work has gone too far to be worth dropping."""
        self._count = 1

    def join(self, owner: Owner) -> None:
        self._count += 1
        if owner not in self.owners:
            self.owners.add(owner)
            if self.on_join is not None:
                self.on_join(owner)

    def leave(self) -> bool:
        """Undoes one `join`, and says whether the work should now be dropped."""
        self._count -= 1
        return self._count == 0 and not self.is_under_way


Turn = asyncio.Future[Owner]


class FairQueue:
    """A queue that serves the client that has used least lately, and likewise among its requests.

    So a small request passes any amount of waiting work from a busy client.
    """

    def __init__(self) -> None:
        self._waiting: dict[Hashable, dict[Owner, dict[Turn, None]]] = {}
        self._used: defaultdict[Hashable, float] = defaultdict(float)
        """Seconds, by client and by request."""
        self._decayed_at = monotonic()

    def add(self, waiters: Waiters) -> Turn:
        """A future that gives the request whose turn was taken. Cancel it to leave the queue."""
        turn: Turn = asyncio.get_running_loop().create_future()

        def enqueue(owner: Owner) -> None:
            self._waiting.setdefault(owner.client, {}).setdefault(owner, {})[turn] = None

        def dequeue(_turn: Turn) -> None:
            waiters.on_join = None
            for owner in waiters.owners:
                self._remove(owner, turn)

        for owner in waiters.owners:
            enqueue(owner)
        waiters.on_join = enqueue
        turn.add_done_callback(dequeue)
        return turn

    @property
    def client_count(self) -> int:
        """How many clients are waiting."""
        return len(self._waiting)

    def has_waiting(self, client: Hashable) -> bool:
        return client in self._waiting

    def grant(self) -> Owner | None:
        """Gives the next turn, and returns whose it is, or None if nobody waits."""
        while self._waiting:
            requests = self._waiting[min(self._waiting, key=self._rank)]
            owner = min(requests, key=self._used.__getitem__)
            turn = next(iter(requests[owner]))
            self._remove(owner, turn)
            if not turn.done():
                turn.set_result(owner)
                self.charge(owner, _LEAST_CHARGE)
                return owner
        return None

    def _rank(self, client: Hashable) -> float:
        """A client's recent use, which counts for less if the client is light."""
        used, requests = self._used, self._waiting[client]
        is_light = (
            len(requests) <= _MAX_LIGHT_REQUESTS
            and min(map(used.__getitem__, requests)) < _MAX_LIGHT_SECONDS
        )
        return used[client] * (_WEIGHT_IF_LIGHT if is_light else 1)

    def charge(self, owner: Owner, seconds: float) -> None:
        """Notes for how long a request has used what the queue leads to."""
        if (elapsed := monotonic() - self._decayed_at) > _HALF_LIFE:
            self._decayed_at += elapsed
            factor = 0.5 ** (elapsed / _HALF_LIFE)
            left = ((key, used * factor) for key, used in self._used.items())
            self._used = defaultdict(float, (pair for pair in left if pair[1] > _LEAST_CHARGE))
        self._used[owner] += seconds
        self._used[owner.client] += seconds

    def _remove(self, owner: Owner, turn: Turn) -> None:
        requests = self._waiting.get(owner.client, {})
        if turn in requests.get(owner, ()):
            del requests[owner][turn]
            if not requests[owner]:
                del requests[owner]
            if not requests:
                del self._waiting[owner.client]
