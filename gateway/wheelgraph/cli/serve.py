"""`wheelgraph serve`."""

import argparse
import contextlib
import gc
import signal
import socket

from wheelgraph.cli import CommandError
from wheelgraph.cli.options import WITHOUT_A_SERVER, add_settings, read_settings, starting_up
from wheelgraph.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options]"
    add_settings(parser, ("server", "schema", *WITHOUT_A_SERVER))


def run(arguments: argparse.Namespace) -> int:
    import uvicorn

    from wheelgraph.app import create_app

    settings = read_settings(arguments)
    with starting_up():
        app = create_app(settings)
    listener = _listen(settings)
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=int(settings.request_timeout) + 1,
    )
    # Start-up leaves many objects that never die; the collector need not look at them again.
    gc.freeze()
    # uvicorn raises the signal again once it has stopped; a clean stop is no failure.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        print(f"Wheelgraph is at {_address_to_open(listener)}", flush=True)
        uvicorn.Server(config).run([listener])
    return 0


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise CommandError(
            f"cannot listen on --host {settings.host} --port {settings.port}: {reason}"
        ) from None


def _address_to_open(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/graphql"
