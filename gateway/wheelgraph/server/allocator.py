"""Settings of the garbage collector and of glibc's allocator that suit a long-running server."""

import ctypes
import gc
import sys

from wheelgraph.settings import MIB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
_glibc = _libc if hasattr(_libc, "malloc_trim") else None


def tune() -> None:
    """Applies the settings. Call it once the server has started up."""
    # Start-up leaves many objects that never die; the collector need not look at them again.
    gc.freeze()
    # A response is hundreds of objects that die together; looking at them first is wasted.
    # The middle generation is collected often, so that each of its pauses is short.
    gc.set_threshold(3000, 1, 150)
    if _glibc is not None:
        # Left alone, glibc learns to put blocks of up to 32 MiB among the cache's small ones, and
        # their holes stay in the process. Fixing one threshold stops both from adapting.
        _glibc.mallopt(_M_MMAP_THRESHOLD, MIB)
        _glibc.mallopt(_M_TRIM_THRESHOLD, 8 * MIB)


def trim() -> None:
    """Gives freed memory back to the system, or one burst would stay in the process for good."""
    if _glibc is not None:
        _glibc.malloc_trim(ctypes.c_size_t(0))
