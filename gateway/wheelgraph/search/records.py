"""What the processes of search tell one another: the state of an index, and its answers."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from wheelgraph.runtime import clock
from wheelgraph.transport.messages import Validator

_DAY = 86400
_FIRST_RETRY = 5
_LONGEST_RETRY = 3600
_LIFETIME_OF_AN_EMPTY_LIST = 60


class Input(StrEnum):
    """What an index is built from. The names of each `--index` are an input too, by its source."""

    RANKING = "ranking"
    WORDS = "words"
    NAMES = "names"


def lists_names(each: str) -> bool:
    return each not in (Input.RANKING, Input.WORDS)


def _lifetime(each: str) -> float:
    return 7 * _DAY if each == Input.WORDS else _DAY


class InputState(Struct, frozen=True):
    """When an input was last fetched, and how the attempts since then have failed."""

    fetched_at: float | None = None
    failed_at: float = 0
    failures: int = 0
    failure: str | None = None
    clock_setting: clock.Setting | None = None
    """That of the last attempt."""
    pause: float = 0
    """The seconds that the source asked for when it failed. The next builder cannot know them."""
    is_outdated: bool = False
    validator: Validator | None = None
    size: int | None = None
    """The length of the list that is in use."""
    shrank_at: float | None = None
    """When the source began to give a much shorter list, which is not in use."""
    next_page: int = 1

    @property
    def retry_at(self) -> float:
        """When a failed input is due again, by `clock.now`. It is 0 if that is now."""
        pause = max(min(_FIRST_RETRY * 2 ** (self.failures - 1), _LONGEST_RETRY), self.pause)
        age = self._age_of(self.failed_at)
        return clock.now() + pause - age if 0 <= age < pause and not self.is_outdated else 0

    def is_due(self, lifetime: float) -> bool:
        if self.is_outdated:
            return True
        if self.failures:
            return not self.retry_at
        if self.size == 0:
            lifetime = _LIFETIME_OF_AN_EMPTY_LIST
        return not 0 <= self._age_of(self.fetched_at or 0) < lifetime

    def _age_of(self, attempt: float) -> float:
        moment = clock.from_unix(attempt, self.clock_setting)
        return clock.now() - moment


class Status(Struct, frozen=True):
    """The state of each input whose source is turned on."""

    inputs: dict[str, InputState]

    def has(self, wanted: str) -> bool:
        return wanted in self.inputs and self.inputs[wanted].fetched_at is not None

    @property
    def is_complete(self) -> bool:
        """Whether it has all the names, and every other input unless that has failed."""
        states = self.inputs.items()
        return all(self.has(k) or (state.failure and not lists_names(k)) for k, state in states)

    @property
    def awaited(self) -> list[str]:
        """The inputs that are due, and have either never been fetched or must be checked."""
        return [k for k in self.due() if not self.has(k) or self.inputs[k].is_outdated]

    def due(self, early_by: float = 0) -> list[str]:
        """The inputs that should be fetched now."""
        return [k for k, state in self.inputs.items() if state.is_due(_lifetime(k) - early_by)]


class Reply(Struct):
    """What `lookup.py` answers. It has no status if there is no usable index."""

    result: Any = None
    status: Status | None = None
    needs_builder: bool = False
    problem: str | None = None
