"""The program of every child process. `processes.py` starts it, and explains its flags.

It reads pickled calls from standard input, and writes a pickled result and error for each.
"""

import contextlib
import faulthandler
import os
import pickle
import pkgutil
import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

MAX_MIB = 256
NO_THREAD = 75
"""The exit status of a process that the system allowed no second thread."""

_Call = tuple[str, tuple[Any, ...], float | None]


def main(_label: str, *flags: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library's `print` is no reply.
    _set_limits(flags)
    calls: SimpleQueue[_Call] = SimpleQueue()
    if "detached" in flags:
        calls.put(pickle.load(sys.stdin.buffer))
    else:
        # A signal to the whole service must not end it while its parent is still shutting down.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        try:
            threading.Thread(target=_read_until_orphaned, args=[calls], daemon=True).start()
        except RuntimeError:
            os._exit(NO_THREAD)
    while True:
        replies.write(_answer(*calls.get()))
        replies.flush()
        if "once" in flags:
            os._exit(0)  # A normal exit would wait for the thread's lock on standard input.


def _set_limits(flags: tuple[str, ...]) -> None:
    if sys.platform == "linux":
        import resource

        os.nice(10 if "nice" in flags else 0)
        if "bounded" in flags:
            with contextlib.suppress(ValueError):  # It is lower already.
                resource.setrlimit(resource.RLIMIT_DATA, (MAX_MIB * 2**20, MAX_MIB * 2**20))


def _read_until_orphaned(calls: "SimpleQueue[_Call]") -> None:
    """Ends the process, even in the middle of a call, once the pipe from its parent closes."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _answer(function: str, arguments: tuple[Any, ...], timeout: float | None) -> bytes:
    if timeout is not None:
        # This timer fires even while C code holds the interpreter.
        faulthandler.dump_traceback_later(timeout, exit=True)
    try:
        return pickle.dumps((pkgutil.resolve_name(function)(*arguments), None))
    except MemoryError:
        os._exit(1)
    except Exception as error:
        # Another library's error may not survive pickling, so only its text is sent.
        is_ours = type(error).__module__ == "wheelgraph_schema.model.errors"
        return pickle.dumps((None, error if is_ours else str(error) or repr(error)))
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main(*sys.argv[1:])
