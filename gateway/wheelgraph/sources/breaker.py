"""Leaves alone what keeps failing, then probes it."""

from collections.abc import Hashable
from time import monotonic

from cachetools import TTLCache

FAILURES_TO_OPEN = 5
FIRST_REST = 1.0
LONGEST_REST = 30.0
_FORGET_AFTER = 600
_MOST_CULPRITS = 256


class Attempt:
    def __init__(self, host: Hashable, package: str, kind: str) -> None:
        self.host = host
        self.package = package
        self.document = (host, package, kind)


class _Gate:
    """Lets one probe through after each rest, and rests twice as long when that fails."""

    def __init__(self) -> None:
        self.rest = FIRST_REST
        self.rests_until = monotonic() + FIRST_REST
        self.probe: Attempt | None = None

    @property
    def is_shut(self) -> bool:
        return self.probe is not None or monotonic() < self.rests_until

    def rest_longer(self) -> None:
        self.rest = min(self.rest * 2, LONGEST_REST)
        self.rests_until = monotonic() + self.rest


class _Circuit:
    def __init__(self) -> None:
        self.failures = 0
        self.culprits: set[str] = set()
        self.reason = ""
        self.gates: tuple[_Gate, ...] = ()
        """Once open: one for packages that have not failed, and one for those that have.

        With a single gate, a few broken packages in steady demand would take every probe.
        """

    def gate_for(self, attempt: Attempt) -> _Gate | None:
        return self.gates[attempt.package in self.culprits] if self.gates else None

    def fail(self, attempt: Attempt, reason: str, *, counts: bool) -> None:
        self.reason = reason
        self.failures += counts
        if len(self.culprits) < _MOST_CULPRITS:
            self.culprits.add(attempt.package)
        if not self.gates and self.failures >= FAILURES_TO_OPEN:
            self.gates = (_Gate(), _Gate())
        for gate in self.gates:
            if gate.probe is attempt:
                gate.rest_longer()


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

    def objection(self, attempt: Attempt) -> str | None:
        """The last failure of what is being left alone, if this attempt would reach it."""
        for circuit in self._circuits_of(attempt):
            if (gate := circuit.gate_for(attempt)) and gate.is_shut:
                return circuit.reason
        return None

    def begin(self, attempt: Attempt) -> None:
        """After no objection. Call `end` whatever happens."""
        for circuit in self._circuits_of(attempt):
            if gate := circuit.gate_for(attempt):
                gate.probe = attempt

    def succeeded(self, attempt: Attempt) -> None:
        if self._circuits:
            self._circuits.pop(attempt.host, None)
            self._circuits.pop(attempt.document, None)

    def failed(self, attempt: Attempt, reason: str, *, blames_host: bool) -> None:
        is_outage = False
        if blames_host:
            host = self._touch(attempt.host)
            is_outage = bool(host.gates)
            host.fail(attempt, reason, counts=attempt.package not in host.culprits)
        # What fails in an outage must not stay shut once that is over.
        self._touch(attempt.document).fail(attempt, reason, counts=not is_outage)

    def _touch(self, key: Hashable) -> _Circuit:
        circuit = self._circuits[key] = self._circuits.get(key) or _Circuit()
        return circuit

    def end(self, attempt: Attempt) -> None:
        for circuit in self._circuits_of(attempt):
            for gate in circuit.gates:
                if gate.probe is attempt:
                    gate.probe = None
