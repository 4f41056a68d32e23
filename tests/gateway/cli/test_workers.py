"""Starting and stopping `wheelgraph serve`, with one worker or several."""

import os
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from tests.support.gateways import Client, codes, run_command, serving_process, wait_until
from tests.support.metrics import Scrape
from wheelgraph import Settings
from wheelgraph.server.listeners import listen

SUMMARY = '{ package(name: "demo") { summary } }'


def workers_of(gateway):
    children = psutil.Process(gateway.process.pid).children()
    return [c for c in children if is_running(c) and "resource_tracker" not in str(c.cmdline())]


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def refuses_connections(gateway):
    try:
        httpx.get(f"{gateway.root}/healthz", trust_env=False)
    except httpx.TransportError as error:
        return isinstance(error, httpx.ConnectError)
    return False


@contextmanager
def connected_to(worker, gateway):
    for _ in range(100):
        client = Client(gateway.root)
        with client.http:
            stream = client.http.get(f"{gateway.root}/healthz").extensions["network_stream"]
            peers = [connection.raddr for connection in worker.net_connections()]
            if stream.get_extra_info("client_addr") in peers:
                yield client
                return
    pytest.fail("the worker takes no connections")


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("stop", [os.kill, os.killpg], ids=["SIGTERM", "Ctrl-C"])
def test_stopping_finishes_the_requests_in_flight(pypi, source_flags, workers, stop):
    pypi.publish("demo", summary="late")
    document, may_answer = pypi.routes["/pypi/demo/json"], threading.Event()
    pypi.routes["/pypi/demo/json"] = lambda _: may_answer.wait(60) and document
    options = {"stderr": subprocess.PIPE, "start_new_session": True}
    with (
        serving_process(*source_flags, "--workers", workers, **options) as gateway,
        ThreadPoolExecutor() as threads,
    ):
        answer = threads.submit(gateway.data, SUMMARY)
        wait_until(lambda: pypi.paths)
        children = workers_of(gateway)
        stop(gateway.process.pid, signal.SIGTERM if stop is os.kill else signal.SIGINT)
        wait_until(lambda: refuses_connections(gateway))
        may_answer.set()
        assert answer.result() == {"package": {"summary": "late"}}
        assert gateway.process.communicate(timeout=60) == ("", "")
        assert gateway.process.returncode == 0
        assert len(children) == workers  # A lone worker's child is the disk cache's process.
        assert not any(map(is_running, children))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_second_ctrl_c_stops_at_once_and_quietly(pypi, source_flags, workers):
    pypi.fail("hang")
    flags = [*source_flags, "--workers", workers, "--upstream-timeout", 60]
    with (
        serving_process(*flags, stderr=subprocess.PIPE, start_new_session=True) as gateway,
        ThreadPoolExecutor() as threads,
    ):
        answer = threads.submit(gateway.data, SUMMARY)
        wait_until(lambda: pypi.paths)
        os.killpg(gateway.process.pid, signal.SIGINT)
        wait_until(lambda: refuses_connections(gateway))
        os.killpg(gateway.process.pid, signal.SIGINT)
        assert isinstance(answer.exception(), httpx.TransportError)
        assert gateway.process.communicate(timeout=30) == ("", "")
        assert gateway.process.returncode == 130


def test_ctrl_c_does_not_reach_a_child_process_which_may_still_be_starting(pypi, source_flags):
    pypi.publish("demo")
    with serving_process(*source_flags, start_new_session=True) as gateway:
        gateway.data(SUMMARY)
        [cache] = psutil.Process(gateway.process.pid).children()
        assert os.getpgid(cache.pid) != gateway.process.pid


def test_workers_count_together_are_replaced_and_never_orphaned(pypi, source_flags):
    pypi.publish("demo")
    flags = [*source_flags, "--workers", 2, "--max-depth", 2, "--cache-dir", "off"]
    with serving_process(*flags, stderr=subprocess.PIPE) as gateway:
        first, second = workers_of(gateway)
        for worker in (first, second):
            with connected_to(worker, gateway) as client:
                client.data(SUMMARY)
                too_deep = client.ask('{ package(name: "demo") { latestRelease { version } } }')
                assert codes(too_deep) == ["LIMIT_EXCEEDED"]
                before = Scrape(client)
        assert before("requests_total") == 4
        assert before("upstream_requests_total") == len(pypi.paths) == 2

        first.kill()
        [successor] = wait_until(lambda: set(workers_of(gateway)) - {first, second})
        with connected_to(successor, gateway) as client:
            client.data("{ __typename }")
            after = Scrape(client)
        assert after("requests_total") == 5
        sizes = [value("cache_size_bytes", cache="documents") for value in (before, after)]
        assert sizes[0] == 2 * sizes[1] > 0
        assert f"Worker {first.pid} ended with signal 9" in gateway.process.stderr.readline()

        gateway.process.kill()
        wait_until(lambda: not is_running(second) and not is_running(successor))


def test_a_bad_setting_is_one_line(source_flags):
    flags = ["--cache-url", "redis://127.0.0.1:1?colour=red"]
    run = run_command("serve", "--port", 0, "--workers", 3, *source_flags, *flags)
    assert (run.returncode, run.stdout) == (2, "")
    [line] = run.stderr.splitlines()
    assert flags[0] in line


def test_workers_do_not_share_a_port_with_another_server():
    listeners = listen(Settings(port=0, workers=2))
    with pytest.raises(ValueError, match="in use"), listeners[0], listeners[1]:
        listen(Settings(port=listeners[0].getsockname()[1], workers=2))


def test_connections_do_not_wait_to_fill_a_packet():
    [listener] = listen(Settings(port=0))
    with listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
