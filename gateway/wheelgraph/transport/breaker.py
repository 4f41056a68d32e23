"""What is left alone for a while: a host or document that keeps failing, or that asked for it."""

import time
from collections.abc import Hashable, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from time import monotonic

from cachetools import LRUCache, TTLCache

from wheelgraph.runtime import clock

FAILURES_TO_OPEN = 5
FIRST_PAUSE = 1.0
LONGEST_PAUSE = 30.0
_FORGET_AFTER = 600
_MAX_FAILED_SUBJECTS = 256

PAUSE_AFTER_A_BARE_429 = 1.0
LONGEST_PAUSE_ASKED_FOR = 3600.0
_LONGEST_RATE_WINDOW = 86400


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

    def seconds_left(self, attempt: Attempt) -> float:
        """The time until such an attempt may be a probe. That of a running probe is not known."""
        gates = filter(None, (each.gate_for(attempt) for each in self._circuits_of(attempt)))
        return max([0, *(gate.paused_until - monotonic() for gate in gates)])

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


class Pauses:
    """The pauses that hosts have asked for with 429 or `Retry-After`."""

    def __init__(self) -> None:
        self._until: LRUCache[Hashable, float] = LRUCache(1024)

    def seconds_left(self, attempt: Attempt) -> float:
        if not self._until:
            return 0
        until = max(self._until.get(attempt.host, 0), self._until.get(attempt.document, 0))
        return max(until - clock.now(), 0)

    def note(self, attempt: Attempt, status: int, headers: Mapping[str, str]) -> None:
        is_rate_limit = status == 429
        seconds = _retry_after(headers)
        if seconds is None:
            seconds = (_until_reset(headers) or PAUSE_AFTER_A_BARE_429) if is_rate_limit else 0
        if seconds > 0:
            # A rate limit is the host's word to us; a 503 may be about this document alone.
            key = attempt.host if is_rate_limit else attempt.document
            until = clock.now() + min(seconds, LONGEST_PAUSE_ASKED_FOR)
            self._until[key] = max(until, self._until.get(key, 0))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    text = headers.get("retry-after", "").strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    return None if (moment := _read_date(text)) is None else _seconds_until(moment, headers)


def _until_reset(headers: Mapping[str, str]) -> float | None:
    """The seconds until `X-RateLimit-Reset`, if that is a Unix time. Hosts differ in its unit."""
    text = headers.get("x-ratelimit-reset", "").strip()
    seconds = _seconds_until(float(text), headers) if text.isascii() and text.isdigit() else 0
    return seconds if 0 < seconds <= _LONGEST_RATE_WINDOW else None


def _seconds_until(moment: float, headers: Mapping[str, str]) -> float:
    # By the source's own clock, which need not agree with ours.
    return moment - (_read_date(headers.get("date", "")) or time.time())


def _read_date(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
