"""The gateway's own failures, such as a lack of memory, which are never a source's fault."""

import errno
import logging
from collections.abc import Callable
from functools import partial

from cachetools import TTLCache

from wheelgraph_schema.model.errors import FAILED_UNEXPECTEDLY, OverloadedError, WheelgraphError

NewError = Callable[[], WheelgraphError]
"""Makes an error for each client, as one keeps the frames of every operation that raises it."""

_NUMBERS = {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.EAGAIN}
# From threading, zstandard and expat, which have no class for it.
_MESSAGES = ("can't start new thread", "cannot compress: Allocation error", "out of memory:")

_lately_logged: TTLCache[str, None] = TTLCache(16, ttl=10)
_log = logging.getLogger(__name__)


def shortage_in(error: BaseException | None) -> BaseException | None:
    """The lack of memory, threads, files or processes that led to an error, if there was one."""
    if error is None or isinstance(error, MemoryError) or str(error).startswith(_MESSAGES):
        return error
    if isinstance(error, OSError) and error.errno in _NUMBERS:
        return error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    causes = (*members, error.__cause__ or error.__context__)
    return next(filter(None, map(shortage_in, causes)), None)


def report_own_failure(error: Exception) -> NewError:
    """Logs a failure of the gateway's own, and gives the error that clients get for it."""
    shortage = shortage_in(error)
    if (cause := repr(shortage or error)) not in _lately_logged:
        _lately_logged[cause] = None
        if shortage:
            _log.warning("The gateway is short of resources: %s.", str(shortage) or "no memory")
        else:
            _log.error("The gateway failed unexpectedly", exc_info=error)
    return OverloadedError if shortage else partial(WheelgraphError, FAILED_UNEXPECTEDLY)
