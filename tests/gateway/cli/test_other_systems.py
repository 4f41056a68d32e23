"""`serve` with what Windows and macOS do differently, as far as Linux can simulate that."""

from tests.support.gateways import run_command, serving_process, wait_until
from tests.support.metrics import Scrape
from tests.support.patched import starting_with, with_windows_loop

AS_ON = """
import types, wheelgraph.server.listeners as listeners
listeners.sys = types.SimpleNamespace(platform={!r})
"""
SPAWNING = """
import multiprocessing
get_context = multiprocessing.get_context
multiprocessing.get_context = lambda method=None: get_context("spawn")
"""


def test_it_serves_on_a_loop_that_refuses_a_duplicate_of_a_socket(source_flags, pypi, tmp_path):
    pypi.publish("demo", summary="one")
    with serving_process(*source_flags, env=with_windows_loop(tmp_path)) as gateway:
        assert gateway.package("demo", "summary") == {"summary": "one"}


def test_several_workers_are_refused_on_windows(source_flags, tmp_path):
    env = starting_with(AS_ON.format("win32"), tmp_path)
    run = run_command("serve", "--port=0", "--workers=2", *source_flags, env=env, timeout=30)
    assert (run.returncode, "--workers must be 1 on Windows" in run.stderr) == (2, True)


def test_workers_that_are_spawned_share_one_socket_as_on_macos(source_flags, pypi, tmp_path):
    pypi.publish("demo", summary="one")
    env = starting_with(SPAWNING + AS_ON.format("darwin"), tmp_path)
    with serving_process(*source_flags, "--workers=2", env=env) as gateway:
        gateway.http.headers["connection"] = "close"
        for _ in range(10):
            assert gateway.package("demo", "summary") == {"summary": "one"}
        wait_until(lambda: Scrape(gateway)("requests_total") == 10)
    assert gateway.process.returncode == 0
