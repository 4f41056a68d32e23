"""A limit on the memory of a process and its children, as a container has."""

import os
import re
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.gateways import wait_until

_CONTROLLER = Path("/sys/fs/cgroup/memory")


class Cgroup:
    """A memory cgroup of version 1. It lies inside this process's own, whose limits still hold."""

    def __init__(self, folder, mib):
        self._folder = folder
        (folder / "memory.limit_in_bytes").write_text(str(mib * 2**20))
        (folder / "memory.swappiness").write_text("0")

    def join(self):
        (self._folder / "cgroup.procs").write_text(str(os.getpid()))

    @property
    def is_empty(self):
        return not (self._folder / "cgroup.procs").read_text()

    @property
    def kills(self):
        """How many processes the kernel has ended for want of memory."""
        control = (self._folder / "memory.oom_control").read_text()
        return int(re.search(r"^oom_kill (\d+)", control, re.M)[1])


@contextmanager
def memory_limit(mib):
    """Gives a new cgroup, or None where this process cannot make one."""
    folder = None
    with suppress(OSError):
        if own := re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text()):
            folder = Path(tempfile.mkdtemp(prefix="wheelgraph-", dir=_CONTROLLER / own[1]))
    if folder is None:
        yield None
        return
    try:
        yield (group := Cgroup(folder, mib))
        wait_until(lambda: group.is_empty)
    finally:
        folder.rmdir()


def memory_by_process(pid):
    """The name and proportional set size, in MiB, of the process and each of its helpers."""
    server, found = psutil.Process(pid), []
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            words = process.cmdline()
            # Until it has started its own program, a child shows its parent's memory.
            if process is server or "wheelgraph.runtime.child" in words:
                name = "server" if process is server else words[4]
                found.append((name, process.memory_full_info().pss / 2**20))
    return found
