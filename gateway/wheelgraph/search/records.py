"""The state of the inputs from which a search index was built."""

from enum import StrEnum
from time import time

from msgspec import Struct

_DAY = 86400
_FIRST_RETRY = 5
_LONGEST_RETRY = 3600


class Input(StrEnum):
    """One of the things that an index is built from."""

    RANKING = "ranking"
    WORDS = "words"
    NAMES = "names"

    @property
    def lifetime(self) -> float:
        return 7 * _DAY if self is Input.WORDS else _DAY


class InputState(Struct, frozen=True):
    """When an input was last fetched, and how the attempts since then have failed."""

    fetched_at: float | None = None
    failed_at: float = 0
    failures: int = 0
    failure: str | None = None

    def is_due(self, lifetime: float) -> bool:
        if self.failures:
            pause = min(_FIRST_RETRY * 2 ** (self.failures - 1), _LONGEST_RETRY)
            return not 0 <= time() - self.failed_at < pause
        return not 0 <= time() - (self.fetched_at or 0) < lifetime


class Status(Struct, frozen=True):
    """The state of each input whose source is turned on."""

    inputs: dict[Input, InputState]

    def has(self, wanted: Input) -> bool:
        return wanted in self.inputs and self.inputs[wanted].fetched_at is not None

    def due(self, early_by: float = 0) -> list[Input]:
        """The inputs that should be fetched now."""
        return [k for k, state in self.inputs.items() if state.is_due(k.lifetime - early_by)]
