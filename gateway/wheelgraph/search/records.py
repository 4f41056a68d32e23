"""What the processes of search tell one another: the state of an index, and its answers."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from wheelgraph.runtime import clock

_DAY = 86400
_FIRST_RETRY = 5
_LONGEST_RETRY = 3600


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

    def is_due(self, lifetime: float) -> bool:
        if self.failures:
            pause = min(_FIRST_RETRY * 2 ** (self.failures - 1), _LONGEST_RETRY)
            return not 0 <= self._age_of(self.failed_at) < pause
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
    def has_all_names(self) -> bool:
        return all(map(self.has, filter(lists_names, self.inputs)))

    def due(self, early_by: float = 0) -> list[str]:
        """The inputs that should be fetched now."""
        return [k for k, state in self.inputs.items() if state.is_due(_lifetime(k) - early_by)]


class Reply(Struct):
    """What `lookup.py` answers. It has no status if there is no usable index."""

    result: Any = None
    status: Status | None = None
    needs_builder: bool = False
    problem: str | None = None
