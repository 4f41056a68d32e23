"""`wheelgraph serve`."""

import argparse
import socket
import sys

from wheelgraph.cli.shared.options import WITHOUT_A_SERVER, add_settings, read_settings, starting_up
from wheelgraph.server.listeners import listen

EXAMPLES = """\
  wheelgraph serve
  wheelgraph serve --host 0.0.0.0 --port 8080 --workers 4
  wheelgraph serve --pypi-url https://mirror.example/simple/ --piwheels-url off"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options]"
    add_settings(parser, ("server", "schema", *WITHOUT_A_SERVER))


def run(arguments: argparse.Namespace) -> int:
    """Serves until it is told to stop, and returns the exit status."""
    settings = read_settings(arguments)

    from wheelgraph.app import create_app, has_pages
    from wheelgraph.server.logs import configure_logging
    from wheelgraph.server.process import Server
    from wheelgraph.transport.pool import preload

    with starting_up():
        configure_logging(settings)
        # Workers make their own, but a bad setting must be found here, once.
        app = create_app(settings)
        listeners = listen(settings)
    preload()

    def announce() -> None:
        root = _address_to_open(listeners[0])
        explorer = f"The package explorer is at {root}/explore/\n" if has_pages(settings) else ""
        sys.stdout.write(f"Wheelgraph is at {root}/graphql\n{explorer}")
        sys.stdout.flush()

    if settings.workers == 1:
        Server(app, settings).run_until_stopped(listeners[0], announce)
    else:
        from wheelgraph.server.workers import Supervisor

        Supervisor(settings, listeners).run_until_stopped(announce)
    return 0


def _address_to_open(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
