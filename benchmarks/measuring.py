"""Reading a server's CPU and memory, and printing what was found."""

import ctypes
import sys
import time

import psutil


def cpu_seconds(pid):
    """User and system, of all its threads."""
    if sys.platform != "linux":
        return sum(psutil.Process(pid).cpu_times()[:2])
    # The process's own clock counts nanoseconds, where its statistics count hundredths.
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def cpu_seconds_with_children(pid):
    return sum(map(cpu_seconds, _family(pid)))


def resident_mib_with_children(pid):
    return sum(map(resident_mib, _family(pid)))


def _family(pid):
    return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]


def resident_mib(pid):
    return psutil.Process(pid).memory_info().rss / 2**20


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    sys.stdout.flush()


def verdict(is_met):
    return "met" if is_met else "MISSED"
