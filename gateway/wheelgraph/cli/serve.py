"""`wheelgraph serve`."""

import argparse
import socket
import sys

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.options import WITHOUT_A_SERVER, add_settings, read_settings, starting_up
from wheelgraph.settings import Settings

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

    from wheelgraph.app import create_app
    from wheelgraph.server.logs import configure_logging
    from wheelgraph.server.process import Server

    with starting_up():
        configure_logging(settings)
        # Workers make their own, but a bad setting must be found here, once.
        app = create_app(settings)
    listeners = listen(settings)

    def announce() -> None:
        graphiql = _address_to_open(listeners[0])
        explorer = graphiql.removesuffix("graphql") + "explore/"
        sys.stdout.write(f"Wheelgraph is at {graphiql}\nThe package explorer is at {explorer}\n")
        sys.stdout.flush()

    if settings.workers == 1:
        Server(app, settings).run_until_stopped(listeners[0], announce)
    else:
        from wheelgraph.server.workers import Supervisor

        Supervisor(settings, listeners).run_until_stopped(announce)
    return 0


def listen(settings: Settings) -> list[socket.socket]:
    """A socket for each worker, though all may be the same one."""
    # Bound alone first in any case, so that a port that is in use is refused rather than shared.
    first = _bind(settings, settings.port)
    if settings.workers == 1 or sys.platform != "linux":
        return [first] * settings.workers
    # Linux deals connections out evenly among these. From one, the quickest worker takes most.
    with first:
        port = first.getsockname()[1]
    return [_bind(settings, port, reuse_port=True) for _ in range(settings.workers)]


def _bind(settings: Settings, port: int, *, reuse_port: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server(
            (settings.host, port), family=family, backlog=2048, reuse_port=reuse_port
        )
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
