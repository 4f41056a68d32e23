"""The client by itself."""

import asyncio
import time
from contextlib import aclosing

from tests.interop.cache.servers import distant
from wheelgraph.cache.shared.valkey import Valkey


def test_commands_run_in_order_even_if_nobody_awaits_them(valkey):
    async def send():
        async with aclosing(Valkey(valkey.url)) as client:
            client.set("large", b"x" * 4_000_000, 60)
            client.delete("large")
            for number in range(300):
                client.append("numbers", b"%d" % number, 300)

    asyncio.run(send())
    assert valkey.client.keys() == [b"numbers"]
    assert [int(item[b"value"]) for _, item in valkey.client.xrange("numbers")] == list(range(300))


def test_a_busy_event_loop_is_not_blamed_on_the_server(valkey):
    async def ping(url):
        async with aclosing(Valkey(url)) as client:
            replies = [await client.ping()]
            for _ in range(4):
                reply = client.ping()
                await asyncio.sleep(0.002)
                time.sleep(0.4)
                replies.append(await reply)
            return replies

    with distant(valkey, 0.01) as relay:
        assert asyncio.run(ping(relay.url)) == [True] * 5
