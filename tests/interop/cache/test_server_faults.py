"""Queries go on whatever becomes of the server."""

import asyncio
import errno
import itertools
import json
import logging
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
import zstandard

from tests.interop.cache.servers import Valkey, distant, free_port
from tests.support.gateways import run_command, wait_until
from tests.support.metrics import Scrape
from wheelgraph import AsyncClient, Settings
from wheelgraph.cache.shared import keys
from wheelgraph.cache.shared.codec import SharedCopy
from wheelgraph.transport.messages import FetchResult

SUMMARY = '{ package(name: "demo") { summary } }'
_numbers = itertools.count()


@pytest.fixture
def ask_new(pypi):
    """Checks the answer about a package that nobody has asked about, and returns its name."""

    def ask(gateway):
        name = f"new-{next(_numbers)}"
        pypi.publish(name, summary=name)
        assert gateway.package(name, "summary") == {"summary": name}
        return name

    return ask


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "wheelgraph")
    return lambda: [r.getMessage() for r in caplog.records if r.name.startswith("wheelgraph")]


def is_shared(valkey, name):
    return wait_until(lambda: valkey.documents(name))


@pytest.mark.parametrize(
    ("harm", "heal", "reason"),
    [("kill", "start", "it cannot be reached"), ("freeze", "thaw", "it is too slow")],
)
def test_a_lost_server_is_left_alone_and_picked_up_again(
    replica, valkey, ask_new, logged, harm, heal, reason
):
    gateway = replica()
    assert is_shared(valkey, ask_new(gateway))
    getattr(valkey, harm)()
    for _ in range(10):
        ask_new(gateway)
    assert Scrape(gateway)("cache_reads_total", cache="shared", outcome="error") == 10
    assert logged() == [f"The shared cache is lost: {reason}. Queries go on without it."]
    getattr(valkey, heal)()
    wait_until(lambda: "The shared cache is back." in logged())
    assert is_shared(valkey, ask_new(gateway))


def test_a_server_that_is_always_a_little_slow_is_left_alone(replica, valkey, ask_new, logged):
    with distant(valkey, 0.2) as relay:
        gateway = replica(cache_url=relay.url)
        wait_until(lambda: ask_new(gateway) and logged())
        time.sleep(2)
        assert logged() == ["The shared cache is lost: it is too slow. Queries go on without it."]
        relay.delay = 0
        wait_until(lambda: "The shared cache is back." in logged())
        assert is_shared(valkey, ask_new(gateway))


@pytest.mark.parametrize("ending", ["/first", "?colour=red", "?db=first"])
def test_a_wrong_address_is_refused(replica, valkey, ending):
    with pytest.raises(ValueError, match="--cache-url"):
        replica(cache_url=valkey.url + ending)


def test_losing_it_frees_those_who_wait_for_a_lock(replica, valkey, pypi):
    pypi.publish("demo", summary="one")
    pypi.latency = 2
    gateways = [replica(), replica()]
    with ThreadPoolExecutor() as threads:
        answers = [threads.submit(gateway.data, SUMMARY) for gateway in gateways]
        wait_until(lambda: "cmdstat_pttl" in valkey.client.info("commandstats"))
        valkey.kill()
        assert [answer.result()["package"]["summary"] for answer in answers] == ["one", "one"]


def test_a_closed_idle_connection_is_no_loss(replica, valkey, ask_new, logged):
    gateway = replica()
    is_shared(valkey, ask_new(gateway))
    assert valkey.client.client_kill_filter(_type="normal", skipme=True) == 1
    assert is_shared(valkey, ask_new(gateway))
    assert logged() == []


def test_an_emptied_server_fills_again_as_documents_expire(replica, valkey, pypi):
    pypi.publish("demo")
    gateway = replica(ttl=0, stale_while_revalidate=0)
    gateway.data(SUMMARY)
    is_shared(valkey, "demo")
    valkey.client.flushall()
    gateway.data(SUMMARY)
    assert is_shared(valkey, "demo")


GENERATION = b"current"


def forged(key, body, age=0, pack=zstandard.compress):
    return SharedCopy(time.time() - age, GENERATION, FetchResult(200, body=pack(body))).encode(key)


WRONG = json.dumps({"info": {"name": "demo", "version": "1", "summary": "wrong"}}).encode()
RUBBISH = {
    "empty": lambda key, good: b"",
    "text": lambda key, good: b"rubbish",
    "pickle": lambda key, good: pickle.dumps({"summary": "wrong"}),
    "cut off": lambda key, good: good[:-20],
    "one bit changed": lambda key, good: good[:30] + bytes([good[30] ^ 1]) + good[31:],
    "another key's": lambda key, good: forged("another", WRONG),
    "from the future": lambda key, good: forged(key, WRONG, age=-86400),
    "not compressed": lambda key, good: forged(key, WRONG, pack=bytes),
    "too large": lambda key, good: forged(key, WRONG + b" " * 2**21),
    "not a document": lambda key, good: forged(key, b"[]"),
    "a list": None,
}


@pytest.mark.parametrize("kind", RUBBISH)
def test_rubbish_is_passed_over_and_replaced(replica, valkey, pypi, kind):
    pypi.publish("demo", summary="right")
    right = replica().data(SUMMARY)
    [key] = is_shared(valkey, "demo")
    good = valkey.client.getdel(key)
    if RUBBISH[kind]:
        valkey.client.set(key, RUBBISH[kind](key, good))
    else:
        valkey.client.rpush(key, "item")
    valkey.client.set(keys.lock_key(key), "never expires")
    valkey.client.set(keys.generation_key("demo"), GENERATION)

    rubbish, gateway = valkey.client.dump(key), replica(max_upstream_size=1)
    assert gateway.data(SUMMARY) == right
    errors = Scrape(gateway)("cache_reads_total", cache="shared", outcome="error")
    assert errors == (0 if kind == "empty" else 1)  # An empty value counts as a miss.
    wait_until(lambda: valkey.client.dump(key) not in (rubbish, None))
    assert replica().data(SUMMARY) == right
    assert len(pypi.paths) == 2


def test_a_full_server_costs_nothing_but_sharing(replica, valkey, ask_new, logged):
    valkey.client.config_set("maxmemory", 1)
    gateway = replica()
    ask_new(gateway)
    ask_new(gateway)
    assert logged() == ["The shared cache refused a SET (OutOfMemoryError)."]


def test_a_server_of_another_kind_is_lost(replica, piwheels, ask_new, logged):
    ask_new(replica(cache_url=f"redis://127.0.0.1:{piwheels.port}"))
    assert "is lost" in logged()[0]


def test_it_is_not_blamed_when_the_gateway_has_no_files_left(valkey, pypi, logged, monkeypatch):
    def connect(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    async def ask():
        async with AsyncClient(
            Settings(pypi_url=pypi.url, piwheels_url="off", **valkey.settings)
        ) as client:
            await client.query(SUMMARY)

    monkeypatch.setattr("socket.socket.connect", connect)
    asyncio.run(ask())
    assert "is lost: the gateway is short of resources" in logged()[0]


def test_passwords_and_databases(start, ask_new, logged):
    with Valkey(password="open/sesame") as guarded:
        ask_new(start(cache_url=f"valkey://:wrong-one@127.0.0.1:{guarded.port}"))
        assert logged() == [
            "The shared cache is lost: it refused the credentials. Queries go on without it."
        ]
        ask_new(start(cache_url=f"valkey://:open%2Fsesame@127.0.0.1:{guarded.port}/3"))
        wait_until(lambda: "db3" in guarded.client.info("keyspace"))


def test_tls(start, ask_new, logged, tmp_path):
    authority, port = trustme.CA(), free_port()
    trusted, own = tmp_path / "authority.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(trusted)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own)
    flags = ["--tls-cert-file", own, "--tls-key-file", own, "--tls-auth-clients", "no"]
    with Valkey("--tls-port", port, *flags) as secure:
        ask_new(start(cache_url=f"rediss://127.0.0.1:{port}"))
        assert "its TLS certificate is not trusted" in logged()[0]
        gateway = start(cache_url=f"valkeys://127.0.0.1:{port}?ssl_ca_certs={trusted}")
        assert is_shared(secure, ask_new(gateway))


def test_one_client_in_several_event_loops(valkey, pypi):
    client = AsyncClient(Settings(pypi_url=pypi.url, piwheels_url="off", cache_url=valkey.url))

    async def ask(name):
        pypi.publish(name, summary=name)
        response = await client.query(SUMMARY.replace("demo", name))
        assert response == {"data": {"package": {"summary": name}}}
        await asyncio.to_thread(is_shared, valkey, name)

    asyncio.run(ask("first"))
    asyncio.run(ask("second"))


def test_the_query_command_says_nothing_of_a_lost_server(valkey, pypi, source_flags):
    pypi.publish("demo")
    valkey.kill()
    run = run_command("query", SUMMARY, *source_flags, "--cache-url", valkey.url)
    assert (run.returncode, run.stderr) == (0, "")
