"""A process of careless and greedy clients. Each has its own address, and repeats one habit.

It runs until its standard input ends, and then prints what each client got, as JSON.
"""

import asyncio
import gzip
import itertools
import json
import os
import resource
import sys
from collections import Counter, defaultdict
from contextlib import asynccontextmanager, suppress

from tests.support import costly
from tests.support.sockets import post, post_head

MIB = 2**20
SMALL = '{ package(name: "small-0") { summary } }'
HABITS = []

_numbers = itertools.count()


def habit(function):
    HABITS.append(function)
    return function


class Client:
    def __init__(self, port, number):
        self._port, self._address = port, f"127.0.0.{number}"
        self.outcomes = Counter()

    @asynccontextmanager
    async def connection(self):
        reader, writer = await asyncio.open_connection(
            "127.0.0.1", self._port, local_addr=(self._address, 0)
        )
        try:
            yield reader, writer
        finally:
            writer.transport.abort()

    async def send(self, data, patience=70, *, reads=True):
        """Sends on a new connection, waits for the status, and hangs up."""
        outcome = "hung up"
        try:
            async with asyncio.timeout(patience), self.connection() as (reader, writer):
                for start in range(0, len(data), MIB // 4):
                    writer.write(memoryview(data)[start : start + MIB // 4])
                    await writer.drain()
                line = await reader.readline()
                outcome = line.split()[1].decode() if line else "closed"
                if outcome == "200" and not reads:
                    outcome = "200, unread"
                    await asyncio.sleep(patience)
        except TimeoutError:
            pass
        except OSError:
            outcome = "closed"
        self.outcomes[outcome] += 1

    async def send_all(self, requests, patience=70, **options):
        await asyncio.gather(*(self.send(data, patience, **options) for data in requests))


def names(shape, count):
    return [f"{shape}-{next(_numbers)}" for _ in range(count)]


@habit
async def audits_a_long_key(client):
    await client.send(post(costly.AUDIT, t=costly.LONG_KEY))


@habit
async def audits_endless_options(client):
    texts = (costly.MANY_OPTIONS, ("--pre " * 30_000 + "\n") * 20)
    await client.send_all([post(costly.AUDIT, t=text) for text in texts], 5)


@habit
async def sends_huge_headers(client):
    await client.send(post(SMALL, headers=f"accept: {next(_numbers)}{',' * 8 * MIB}\r\n"))


@habit
async def pipelines(client):
    async def read(reader):
        while part := await reader.read(MIB):
            client.outcomes["200"] += part.count(b"HTTP/1.1 200")

    for reads in (True, False):
        with suppress(OSError):  # A time-out is one.
            async with asyncio.timeout(10), client.connection() as (reader, writer):
                reading = asyncio.create_task(read(reader) if reads else asyncio.sleep(0))
                try:
                    while True:
                        writer.write(post(SMALL) * 1000)
                        await writer.drain()
                        await asyncio.sleep(0)
                finally:
                    reading.cancel()


@habit
async def stalls_its_bodies(client):
    await client.send_all([post_head(8 * MIB) + b" " * int(7.9 * MIB)] * 200, 20)


@habit
async def reads_no_answers(client):
    await client.send_all([post(costly.large_answer("wordy-0", 46))] * 40, 20, reads=False)


@habit
async def opens_connections(client):
    await client.send_all([b"", b"GET /healthz HTTP/1.1\r\nhost: gate"] * 550)


@habit
async def abandons_slow_texts(client):
    await client.send_all([post(costly.repeated_fields(next(_numbers))) for _ in range(60)], 3)


@habit
async def asks_for_errors(client):
    await client.send(post(costly.many_lists(), n=costly.BAD_NAMES))


@habit
async def asks_many_at_once(client):
    await client.send_all([post(costly.SUMMARIES, n=[name]) for name in names("small", 500)], 10)


@habit
async def renders_essays(client):
    await client.send(post(costly.DESCRIPTIONS, n=names("essay", 2)), 20)
    await client.send(post(costly.DESCRIPTIONS, n=names("essay", 12)), 5)


@habit
async def asks_for_large_packages(client):
    await client.send(post(costly.SUMMARIES, n=names("large", 2000)))


@habit
async def stores_queries(client):
    for _ in range(100):
        text = f"{SMALL} # {next(_numbers)} {'x' * 100_000}"
        body = json.dumps(costly.persisted(text))
        await client.send(post(None, body=body.encode()))


@habit
async def sends_too_much(client):
    await client.send(b"GET /graphql?query=" + b"x" * 70_000 + b" HTTP/1.1\r\n\r\n")
    await client.send(post(None, body=b" " * 80 * MIB))
    bomb = gzip.compress(b" " * 16 * MIB, 1)
    await client.send(post(None, body=bomb, headers="content-encoding: gzip\r\n"))


async def _run(port, chosen):
    outcomes = defaultdict(Counter)

    async def repeat(function, number):
        client = Client(port, number)
        outcomes[function.__name__] = client.outcomes
        while True:
            await function(client)
            await asyncio.sleep(1)

    habits = [each for each in HABITS if each.__name__ in chosen or not chosen]
    tasks = [asyncio.create_task(repeat(each, n)) for n, each in enumerate(habits, 10)]
    await asyncio.to_thread(sys.stdin.read)
    for task in tasks:
        if task.done():
            task.result()
    print(json.dumps(outcomes), flush=True)


if __name__ == "__main__":
    os.nice(5)  # Real clients do not take their processor time from the server's machine.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    asyncio.run(_run(int(sys.argv[1]), sys.argv[2:]))
