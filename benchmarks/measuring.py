"""Reading a server's CPU and memory, and printing what was found."""

import ctypes
import os
import subprocess
import sys
import time

import psutil

from benchmarks.documents import ROOT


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


def cpu_seconds_of_commands():
    """Of all the commands that have ended so far, with their own children."""
    times = os.times()
    return times.children_user + times.children_system


def resident_mib_with_children(pid):
    return sum(map(resident_mib, _family(pid)))


def _family(pid):
    return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]


def resident_mib(pid):
    return psutil.Process(pid).memory_info().rss / 2**20


def compile_sources():
    """Gives Wheelgraph its bytecode, as an installed package has."""
    sources = [ROOT / "gateway/wheelgraph", ROOT / "schema"]
    subprocess.run([sys.executable, "-m", "compileall", "-q", *sources], check=True)


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    sys.stdout.flush()


def verdict(is_met):
    return "met" if is_met else "MISSED"
