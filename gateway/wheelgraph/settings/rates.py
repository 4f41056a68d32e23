"""The form of `--rate-limit`."""

import re
from typing import NamedTuple

_DAY = 86400
_SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": _DAY,
    "month": 30 * _DAY,
    "year": 360 * _DAY,
}
_RATE = re.compile(rf"([0-9]+)\s*(?:/|per)\s*([0-9]*)\s*({'|'.join(_SECONDS)})s?")


class Allowance(NamedTuple):
    """A rate limit: 50/10 seconds has the amount 50, the multiple 10 and the unit second."""

    amount: int
    multiple: int
    unit: str

    @property
    def seconds(self) -> int:
        return self.multiple * _SECONDS[self.unit]

    def __str__(self) -> str:
        return f"{self.amount} per {self.multiple} {self.unit}"


def read_rate(text: str) -> Allowance:
    """The allowance in a text such as 600/minute. Raises `ValueError`."""
    match = _RATE.fullmatch(text.strip().lower())
    if match is None or not int(match[1]):
        raise ValueError("must be off, or one rate such as 600/minute or 50/10 seconds")
    return Allowance(int(match[1]), int(match[2] or 0) or 1, match[3])
