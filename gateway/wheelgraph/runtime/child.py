"""The script that each process of a `ProcessPool` runs. It imports nothing of the gateway.

Each line of input is a JSON list of arguments, and each line of output is the result or null.
"""

import contextlib
import faulthandler
import json
import os
import runpy
import signal
import sys

MAX_MIB = 256
"""The memory that a process may allocate, on Linux."""


def main(file: str, function: str, timeout: str, niceness: str) -> None:
    """Answers each line of input, and exits if one takes more than `timeout` seconds."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends when its parent closes the pipe.
    if sys.platform == "linux":
        import resource

        os.nice(int(niceness))
        with contextlib.suppress(ValueError):  # It is lower already.
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MIB * 2**20, MAX_MIB * 2**20))
    call = runpy.run_path(file)[function]
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, sys.stderr.fileno())  # A crash on a hostile text is no news for the log.
    for line in sys.stdin.buffer:
        # This timer fires even while C code holds the interpreter, or after the parent has died.
        faulthandler.dump_traceback_later(float(timeout), exit=True, file=nowhere)
        try:
            result = json.dumps(call(*json.loads(line)), default=lambda _: None)
        except Exception:
            result = "null"
        faulthandler.cancel_dump_traceback_later()
        print(result, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
