"""Leaves alone what keeps failing, then probes it."""

from collections.abc import Hashable
from time import monotonic

from cachetools import TTLCache

FAILURES_TO_OPEN = 5
FIRST_REST = 1.0
LONGEST_REST = 30.0
_FORGET_AFTER = 600


class _Circuit:
    def __init__(self) -> None:
        self.culprits: set[object] = set()
        self.rest = FIRST_REST
        self.rests_until = 0.0
        self.prober: object | None = None

    @property
    def is_open(self) -> bool:
        return len(self.culprits) >= FAILURES_TO_OPEN

    def refuses(self) -> bool:
        return self.is_open and (self.prober is not None or monotonic() < self.rests_until)

    def fail(self, culprit: object, attempt: object) -> None:
        if not self.is_open:
            self.culprits.add(culprit)
            self.rests_until = monotonic() + self.rest
        elif self.prober is attempt:
            self.rest = min(self.rest * 2, LONGEST_REST)
            self.rests_until = monotonic() + self.rest


class Attempt:
    def __init__(self, host: Hashable, package: str, kind: str) -> None:
        self.host = host
        self.package = package
        self.document = (host, package, kind)


class Breaker:
    """Has a circuit for each host and one for each kind of document of each package.

    A host's opens only when different packages fail in a row, so one package's failure never
    shuts it off for the others.
    """

    def __init__(self) -> None:
        self._circuits: TTLCache[Hashable, _Circuit] = TTLCache(4096, _FORGET_AFTER)

    def _circuits_of(self, attempt: Attempt) -> list[_Circuit]:
        if not self._circuits:
            return []
        found = (self._circuits.get(attempt.host), self._circuits.get(attempt.document))
        return [circuit for circuit in found if circuit is not None]

    def refuses(self, attempt: Attempt) -> bool:
        return any(circuit.refuses() for circuit in self._circuits_of(attempt))

    def admit(self, attempt: Attempt) -> bool:
        """After True, call `release` whatever happens."""
        if self.refuses(attempt):
            return False
        for circuit in self._circuits_of(attempt):
            if circuit.is_open:
                circuit.prober = attempt
        return True

    def succeeded(self, attempt: Attempt) -> None:
        if self._circuits:
            self._circuits.pop(attempt.host, None)
            self._circuits.pop(attempt.document, None)

    def failed(self, attempt: Attempt) -> None:
        for key, culprit in ((attempt.host, attempt.package), (attempt.document, attempt)):
            circuit = self._circuits[key] = self._circuits.get(key) or _Circuit()
            # A package that is known to fail is no test of its host.
            if culprit not in circuit.culprits:
                circuit.fail(culprit, attempt)

    def release(self, attempt: Attempt) -> None:
        for circuit in self._circuits_of(attempt):
            if circuit.prober is attempt:
                circuit.prober = None
