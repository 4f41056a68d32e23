"""A real Valkey or Redis on loopback, which can be killed, frozen and started again."""

import select
import shutil
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from tests.support.gateways import wait_until

_INSTALLED = Path(__file__).parents[3] / ".tools/valkey/bin/valkey-server"


def program():
    found = next(filter(None, map(shutil.which, (_INSTALLED, "valkey-server", "redis-server"))), "")
    assert found, "no cache server: run tests/interop/cache/install.sh"
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        return placeholder.getsockname()[1]


class Valkey:
    def __init__(self, *flags, password=None):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, password=password, retry=None)
        self.settings, self.flags = {"cache_url": self.url}, ["--cache-url", self.url]
        self.get, self.put, self.delete = self.client.get, self.client.set, self.client.delete
        self._flags = [*map(str, flags), *(["--requirepass", password] if password else [])]
        self._folder = tempfile.TemporaryDirectory()
        self._process = None

    def start(self):
        """Empty, as it saves nothing."""
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self._flags]
        self._process = subprocess.Popen(
            [program(), *flags], cwd=self._folder.name, stdout=subprocess.DEVNULL
        )
        wait_until(self._answers)

    def _answers(self):
        assert self._process.poll() is None, "the cache server did not start"
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def keys(self, pattern):
        return [key.decode() for key in self.client.keys(f"wheelgraph:{pattern}")]

    def documents(self, package="*"):
        return sorted(self.keys(f"*:document:{package}:*"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()
        self._folder.cleanup()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as far:
            other_end = {self.request: far, far: self.request}
            while data := (ready := select.select(list(other_end), [], [])[0][0]).recv(2**16):
                time.sleep(self.server.delay if ready is far else 0)
                other_end[ready].sendall(data)


@contextmanager
def distant(valkey, delay):
    """A way to the server that holds each answer back for `delay` seconds."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as relay:
        relay.daemon_threads = True
        relay.target, relay.delay = ("127.0.0.1", valkey.port), delay
        relay.url = f"redis://127.0.0.1:{relay.server_address[1]}"
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
