"""A circuit breaker: it stops asking what keeps failing, and probes it now and then."""

from collections.abc import Hashable
from time import monotonic

from cachetools import TTLCache

FAILURES_TO_OPEN = 5
FIRST_PAUSE = 1.0
LONGEST_PAUSE = 30.0
_FORGET_AFTER = 600
_MAX_FAILED_SUBJECTS = 256


class Attempt:
    """One fetch, as the breaker and the pool see it. `subject` is usually a package's name."""

    def __init__(self, host: Hashable, subject: Hashable, kind: str, group: Hashable) -> None:
        self.host = host
        self.subject = subject
        self.kind = kind
        self.document = (host, subject, kind)
        self.group = group


class _Gate:
    """An open circuit's timer. After each pause it lets one probe through."""

    def __init__(self) -> None:
        self.pause = FIRST_PAUSE
        self.paused_until = monotonic() + FIRST_PAUSE
        self.probe: Attempt | None = None

    @property
    def is_blocking(self) -> bool:
        return self.probe is not None or monotonic() < self.paused_until

    def pause_longer(self) -> None:
        self.pause = min(self.pause * 2, LONGEST_PAUSE)
        self.paused_until = monotonic() + self.pause


class _Circuit:
    def __init__(self) -> None:
        self.failures = 0
        self.failed_subjects: set[Hashable] = set()
        self.reason = ""
        self.gates: tuple[_Gate, ...] = ()
        """Once open: one for packages that have not failed, and one for those that have.

        With a single gate, a few broken packages in steady demand would take every probe.
        """

    def gate_for(self, attempt: Attempt) -> _Gate | None:
        return self.gates[attempt.subject in self.failed_subjects] if self.gates else None

    def fail(self, attempt: Attempt, reason: str, *, counts: bool) -> None:
        self.reason = reason
        self.failures += counts
        if len(self.failed_subjects) < _MAX_FAILED_SUBJECTS:
            self.failed_subjects.add(attempt.subject)
        if not self.gates and self.failures >= FAILURES_TO_OPEN:
            self.gates = (_Gate(), _Gate())
        for gate in self.gates:
            if gate.probe is attempt:
                gate.pause_longer()


class Breaker:
    """A circuit for each host, and one for each kind of document of each package.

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

    def refusal(self, attempt: Attempt) -> str | None:
        """The last failure of what is being left alone, if this attempt would reach it."""
        for circuit in self._circuits_of(attempt):
            if (gate := circuit.gate_for(attempt)) and gate.is_blocking:
                return circuit.reason
        return None

    def begin(self, attempt: Attempt) -> None:
        """Notes an attempt that was not refused. Call `end` whatever happens."""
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
            host.fail(attempt, reason, counts=attempt.subject not in host.failed_subjects)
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
