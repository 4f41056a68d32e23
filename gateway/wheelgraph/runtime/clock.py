"""The clock for lifetimes. It counts a machine's sleep, and goes on if the time of day is set back.

It reads as Unix time until that happens, and is ahead from then on. So a time that leaves the
process goes through `to_unix`, and one that enters it through `from_unix`.
"""

import socket
import sys
import time
from functools import cache, partial
from pathlib import Path

from msgspec import Struct

_SMALLEST_STEP = 0.25
"""A smaller change in the time of day cannot be told from a pause between two readings."""

if sys.platform == "win32":
    _uptime = time.monotonic
else:  # `monotonic` would stop during sleep.
    _uptime = partial(time.clock_gettime, getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))

_booted_at = time.time() - _uptime()
_set_back = 0.0


class Setting(Struct, frozen=True, gc=False):
    """How a machine's clock was set. Beside a Unix time, it lets another process correct that."""

    machine: str
    booted_at: float
    """The time of day less the uptime, which only setting the clock back can lower."""


def now() -> float:
    """The time. A jump forward counts, as it is all that a virtual machine sees of sleep."""
    global _booted_at, _set_back
    unix = time.time()
    step = unix - _uptime() - _booted_at
    if not -_SMALLEST_STEP < step < _SMALLEST_STEP:
        _booted_at += step
        _set_back -= min(step, 0)
    return unix + _set_back


def setting() -> Setting:
    now()
    return Setting(_machine(), _booted_at)


def to_unix(moment: float) -> float:
    now()
    return moment - _set_back


def from_unix(unix: float, then: Setting | None = None) -> float:
    """A Unix time on this clock. `then` is the setting of the clock that gave it, if known."""
    current = setting()
    if then and then.machine == current.machine:
        step = current.booted_at - then.booted_at
        unix += step if step <= -_SMALLEST_STEP else 0
    return unix + _set_back


@cache
def _machine() -> str:
    try:  # Containers have names of their own, but share this and the clock.
        return Path("/proc/sys/kernel/random/boot_id").read_text("ascii")
    except OSError:
        return socket.gethostname()
