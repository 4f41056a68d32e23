"""Real gateways on loopback: in a thread, which is quick to start, or as a process."""

import asyncio
import atexit
import gc
import io
import logging
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import cache
from warnings import catch_warnings

import httpx
import pytest
import uvicorn

from wheelgraph.cli import main

COMMAND = [sys.executable, "-m", "wheelgraph"]


class Client:
    def __init__(self, root, process=None):
        self.root = root
        self.url = f"{root}/graphql"
        self.process = process
        self.http = httpx.Client(
            timeout=90, trust_env=False, verify=False, limits=httpx.Limits(max_connections=None)
        )

    def post(self, body, **options):
        return self.http.post(self.url, json=body, **options)

    def ask(self, query, **variables):
        """The whole response."""
        return self.post({"query": query, "variables": variables}).json()

    def data(self, query, **variables):
        """The data of a response that must have no error and no warning."""
        response = self.ask(query, **variables)
        assert response.keys() == {"data"}, response
        return response["data"]

    def package(self, name, fields):
        return self.data(f"query($n: String!) {{ package(name: $n) {{ {fields} }} }}", n=name)[
            "package"
        ]


def codes(response):
    return [error["extensions"]["code"] for error in response.get("errors", [])]


def warnings(response):
    found = response.get("extensions", {}).get("warnings", [])
    return [(warning["code"], warning["source"]) for warning in found]


def wait_until(condition, seconds=30):
    began = time.monotonic()
    while not (outcome := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "gave up waiting"
        # A condition is often a request, which takes the processor from what is waited for.
        time.sleep(min(0.002 + waited / 10, 0.05))
    return outcome


def wait_for_search(condition):
    """A longer `wait_until`, for the search index, whose builder runs at a low priority."""
    return wait_until(condition, seconds=180)


class _PromptServer(uvicorn.Server):
    """Looks for the signal to stop more often than ten times a second."""

    async def main_loop(self):
        await self.on_tick(0)
        while not self.should_exit:
            await asyncio.sleep(0.01)


@contextmanager
def serving(app, **config):
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    config = uvicorn.Config(
        app, log_config=None, access_log=False, ws="wsproto", proxy_headers=False, **config
    )
    server = _PromptServer(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}")
    thread.start()
    try:
        wait_until(lambda: server.started)
        yield client
    finally:
        client.http.close()
        server.should_exit = True
        thread.join(10)


@cache
def _caches():
    folder = tempfile.TemporaryDirectory(prefix="wheelgraph-caches-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    return folder


def clean_environment(**added):
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("WHEELGRAPH_", "OTEL_")) and not name.lower().endswith("_proxy")
    }
    # Each process starts with an empty cache, and none uses that of whoever runs it.
    return kept | {"WHEELGRAPH_CACHE_DIR": tempfile.mkdtemp(dir=_caches().name)} | added


def run_command(*arguments, env=None, **options):
    """Give it `--snapshot`, or addresses on loopback."""
    options = {"capture_output": True, "text": True, "timeout": 120, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=clean_environment(**env or {}), check=False, **options)


def call_command(*arguments, env=None):
    """`run_command` in this process, which spares the imports.

    It is not for `serve` or `search`, which take over or outlast their process, nor for use while
    a gateway in a thread may log.
    """
    arguments = list(map(str, arguments))
    streams = {
        name: io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        for name in ("stdin", "stdout", "stderr")
    }
    gc.collect()  # Or the garbage of earlier tests could warn in the command's name.
    with (
        pytest.MonkeyPatch.context() as patch,
        catch_warnings(record=True, action="ignore", category=DeprecationWarning) as caught,
    ):
        for name, value in clean_environment(**env or {}).items():
            patch.setenv(name, value)
        for name, stream in streams.items():
            patch.setattr(sys, name, stream)
        # Without pytest's handlers, a log goes to stderr. The one that a command adds is dropped.
        for logger in (logging.root, logging.getLogger("wheelgraph.cache")):
            patch.setattr(logger, "handlers", [])
        try:
            status = main(arguments)
        except SystemExit as ending:
            status = ending.code
    streams["stderr"].writelines(f"{warning.message}\n" for warning in caught)
    out, err = (streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess(arguments, status, out, err)


@contextmanager
def serving_process(*flags, env=None, **options):
    """`wheelgraph serve`, on a free port unless the flags name one."""
    command = [*COMMAND, "serve", "--port", "0", *map(str, flags)]
    environment = clean_environment(**env or {})
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment, **options
    ) as process:
        try:
            announcement = process.stdout.readline()
            assert "/graphql" in announcement, "the server did not start"
            client = Client(announcement.split()[-1].removesuffix("/graphql"), process)
            with client.http:
                yield client
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
