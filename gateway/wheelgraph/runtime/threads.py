"""Threads for single long calls, such as compressing, that would hold up the event loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from wheelgraph.runtime.semaphores import FairSemaphore

T = TypeVar("T")

LARGE_ENOUGH_FOR_A_THREAD = 32 * 1024
_THREADS = 2

_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, FairSemaphore] = WeakKeyDictionary()


async def off_loop_if_large(work: Callable[[], T], size: int) -> T:
    """The result of work on `size` bytes, done at once if they are few and else in a thread."""
    if size <= LARGE_ENOUGH_FOR_A_THREAD:
        return work()
    loop = asyncio.get_running_loop()
    release = await _slots.setdefault(loop, FairSemaphore(_THREADS)).acquire()
    try:
        call = loop.run_in_executor(None, work)
    except BaseException:  # No thread could be started.
        release()
        raise
    call.add_done_callback(lambda _: release())  # A thread goes on even if its caller gives up.
    return await asyncio.shield(call)
