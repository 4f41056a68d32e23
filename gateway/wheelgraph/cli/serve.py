"""`wheelgraph serve`."""

import argparse
import socket

from wheelgraph.cli import CommandError
from wheelgraph.cli.options import WITHOUT_A_SERVER, add_settings, read_settings, starting_up
from wheelgraph.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options]"
    add_settings(parser, ("server", "schema", *WITHOUT_A_SERVER))


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(arguments)

    from wheelgraph.app import create_app
    from wheelgraph.cli.logs import configure_logging
    from wheelgraph.cli.server import Server

    with starting_up():
        configure_logging(settings)
        # Workers make their own, but a bad setting must be found here, once.
        app = create_app(settings)
    listener = listen(settings)

    def announce() -> None:
        print(f"Wheelgraph is at {_address_to_open(listener)}", flush=True)

    if settings.workers == 1:
        Server(app, settings).run_until_stopped(listener, announce)
    else:
        from wheelgraph.cli.workers import Supervisor

        Supervisor(settings).run_until_stopped(listener, announce)
    return 0


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise CommandError(
            f"cannot listen on --host {settings.host} --port {settings.port}: {reason}"
        ) from None
    # Connections inherit it. Without uvloop none would get it, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address_to_open(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/graphql"
