"""Starts examples/federation with each router, as its guide says."""

import platform
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.interop.clients.tools import HERE, ROOT
from tests.support.gateways import Client, clean_environment

EXAMPLE = ROOT / "examples/federation"
GRAFBASE = HERE / "node_modules/@grafbase/cli-x86_64-unknown-linux-musl/grafbase"


@contextmanager
def _running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def _script(name, *flags):
    """Runs one of the example's scripts on a free port, and gives a client for it."""
    environment = clean_environment(APOLLO_TELEMETRY_DISABLED="true")
    with _running(["node", name, "--port", "0", *flags], cwd=EXAMPLE, env=environment) as process:
        announcement = process.stdout.readline()
        assert "/graphql" in announcement, f"{name} did not start"
        client = Client(announcement.split()[-1].removesuffix("/graphql"))
        with client.http:
            yield client


@contextmanager
def grafbase(gateway, *flags, settings=""):
    """`grafbase dev`, with `settings` added to the example's.

    It has no telemetry and no check for updates. It goes to Grafbase's hosts only for an extension
    or a `--graph-ref`, so give it neither.
    """
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("Grafbase is installed only for Linux on x86-64.")
    with ExitStack() as stack:
        inventory = stack.enter_context(_script("start-inventory.js", *flags))
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        config = (EXAMPLE / "grafbase.toml").read_text()
        config = config.replace("http://127.0.0.1:8000/graphql", gateway.url)
        config = config.replace("http://127.0.0.1:4001/graphql", inventory.url)
        (home / "grafbase.toml").write_text(config + settings)
        # Given port 0, it would not tell which one it took.
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        command = [GRAFBASE, "dev", "--listen-address", address]
        process = stack.enter_context(_running(command, cwd=home, env={"HOME": str(home)}))
        assert any(f"{address}/graphql" in line for line in process.stdout), "it did not start"
        client = Client(f"http://{address}")
        with client.http:
            yield client


def routing(router, gateway, *flags):
    if router == "grafbase":
        return grafbase(gateway, *flags)
    return _script("start.js", "--router", router, "--wheelgraph", gateway.url, *flags)
