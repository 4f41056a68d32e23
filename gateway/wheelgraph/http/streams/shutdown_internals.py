"""What the app uses of uvicorn beyond ASGI. `test_subscription_limits.py` covers it."""

import signal


def is_server_stopping() -> bool:
    """Whether a uvicorn server, ours or a host app's, has been told to stop.

    ASGI tells an app only once every response has ended, which an event stream never does. The
    server is found through the signal handler that it installs.
    """
    server = getattr(signal.getsignal(signal.SIGTERM), "__self__", None)
    return getattr(server, "should_exit", False) is True
