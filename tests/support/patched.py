"""Processes that meet another clock, or Windows' refusals. Their child processes meet them too."""

import os

_OPEN_FILES_STAY = """
import os, sys, psutil

def is_open(path):
    for process in psutil.Process({tests}).children(recursive=True):
        try:
            if path in [each.path for each in process.open_files()]:
                return True
        except psutil.Error:
            pass

def refuse(event, arguments):
    if event in ("os.remove", "os.rename"):
        *paths, folder = arguments[:3] if event == "os.rename" else arguments
        for path in paths:
            path = os.path.realpath(path if folder == -1 else f"/proc/self/fd/{{folder}}/{{path}}")
            if path.endswith((".sqlite3", ".draft")) and is_open(path):
                raise PermissionError(13, "It is being used by another process", path)

sys.addaudithook(refuse)
"""
_ONE_LOOP_FOR_A_SOCKET = """
import asyncio, os, sys

sys.modules["uvloop"] = None
create_server, taken = asyncio.BaseEventLoop.create_server, set()

def refuse_duplicates(loop, *arguments, sock, **options):
    if (inode := os.fstat(sock.fileno()).st_ino) in taken:
        raise OSError(22, "The parameter is incorrect")
    taken.add(inode)
    return create_server(loop, *arguments, sock=sock, **options)

asyncio.BaseEventLoop.create_server = refuse_duplicates
"""
_CLOCK = """
import pathlib, time

def shift(which):
    return float(pathlib.Path({file!r}).read_text().split()[which])

real_time, real_uptime = time.time, time.clock_gettime
time.time = lambda: real_time() + shift(0)
time.time_ns = lambda: int(time.time() * 1e9)
time.clock_gettime = lambda clock: real_uptime(clock) + shift(1)
"""


def starting_with(code, folder):
    """The variables that make every Python process run this code first."""
    (site := folder / "site").mkdir()
    (site / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join(filter(None, (str(site), os.getenv("PYTHONPATH"))))}


def where_open_files_stay(folder):
    """As on Windows, an open SQLite file can be neither removed, renamed nor replaced."""
    return starting_with(_OPEN_FILES_STAY.format(tests=os.getpid()), folder)


def with_windows_loop(folder):
    """There is no uvloop, and the loop refuses a duplicate of a socket that it has."""
    return starting_with(_ONE_LOOP_FOR_A_SOCKET, folder)


class Clock:
    """The time of day and the uptime for the processes that are given `env`."""

    def __init__(self, folder):
        self._file, self._of_day, self._uptime = folder / "shifts", 0, 0
        self.env = starting_with(_CLOCK.format(file=str(self._file)), folder)
        self.move(0)

    def let_pass(self, seconds):
        self._uptime += seconds
        self.move(seconds)

    def move(self, seconds):
        """Sets the time of day forward or back."""
        self._of_day += seconds
        (draft := self._file.with_suffix(".new")).write_text(f"{self._of_day} {self._uptime}")
        draft.replace(self._file)
