"""From the bytes of a request to a response: single, persisted or batched."""

import asyncio
from collections.abc import Awaitable
from time import time

from wheelgraph.catalog.budget import Budget
from wheelgraph.execution.engine import Call
from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.persisted import check_hash, read_hash
from wheelgraph.execution.response_cache import CacheKey, Response, ResponseCache
from wheelgraph.execution.results import Result
from wheelgraph.http.envelope import Parameters, bad_request, read_body, read_query_string
from wheelgraph.http.negotiation import GRAPHQL_RESPONSE, Preferences
from wheelgraph.service import Service
from wheelgraph_schema.model.errors import OverloadedError

Answered = tuple[int, Response]


class Answerer:
    def __init__(self, service: Service, responses: ResponseCache | None) -> None:
        self._service = service
        self._settings = service.settings
        self._listener = service.listener
        self._responses = responses
        self._unfinished = 0

    def answer(self, key: CacheKey, wants: Preferences) -> Answered | Awaitable[Answered]:
        """At once when nothing has to be waited for. Raises `RequestError`."""
        settings = self._settings
        if self._unfinished >= settings.max_concurrent_requests:
            raise RequestError.of(OverloadedError(), 503)
        is_get, sent = key
        asked = read_query_string(sent, settings) if is_get else read_body(sent, settings)
        budget = Budget(settings)
        if isinstance(asked, list):
            return self._wait(self._execute_batch(asked, budget), key, wants, asked)
        if asked.query is None or (asked.extensions and "persistedQuery" in asked.extensions):
            return self._wait(self._execute(asked, budget, is_get), key, wants, [asked])
        result = self._service.engine.start(
            Call(asked.query, asked.variables or {}, asked.operation_name or None, budget, is_get)
        )
        if isinstance(result, Result):
            return self.conclude(result, wants, key)
        return self._wait(result, key, wants, [])

    async def _wait(
        self,
        work: Awaitable[Result],
        key: CacheKey,
        wants: Preferences,
        asked: list[Parameters | RequestError],
    ) -> Answered:
        self._unfinished += 1
        try:
            result = await work
        finally:
            self._unfinished -= 1
        # A cached answer to a registration would keep the text from being stored again.
        return self.conclude(result, wants, None if any(map(_registers, asked)) else key)

    async def _execute(
        self, asked: Parameters | RequestError, budget: Budget, is_get: bool = False
    ) -> Result:
        if isinstance(asked, RequestError):
            return Result.refused(asked)
        persisted = self._service.persisted_queries
        text, digest = asked.query, None
        try:
            if (extension := (asked.extensions or {}).get("persistedQuery")) is not None:
                digest = read_hash(extension)
                if text:
                    check_hash(digest, text)
                else:
                    text = await persisted.find(digest)
            if text is None:
                raise bad_request("The request has no `query`.")
        except RequestError as refusal:
            return Result.refused(refusal)
        result = await self._service.engine.execute(
            Call(text, asked.variables or {}, asked.operation_name or None, budget, is_get)
        )
        if digest is not None and asked.query and result.refusal is None:
            await persisted.keep(digest, text)
        return result

    async def _execute_batch(
        self, batch: list[Parameters | RequestError], budget: Budget
    ) -> Result:
        results = await asyncio.gather(*(self._execute(item, budget) for item in batch))
        leases = [lease for result in results for lease in result.leases or ()]
        return Result(
            b"[%b]" % b",".join(result.body for result in results),
            None if any(result.leases is None for result in results) else leases,
            list({code for result in results for code in result.error_codes}),
        )

    def conclude(self, result: Result, wants: Preferences, key: CacheKey | None = None) -> Answered:
        """With a key, what may be cached is kept under it."""
        status = 200
        for code in result.error_codes:
            self._listener.error_reported(code)
        if result.refusal is not None:
            status = result.refusal.status or (400 if wants.media_type == GRAPHQL_RESPONSE else 200)
        elif "OVERLOADED" in result.error_codes:
            status = 503
        response = Response(result.body, result.leases, time() + self._settings.ttl)
        if self._responses and key and result.leases is not None:
            self._responses.put(key, response)
        return status, response


def _registers(asked: Parameters | RequestError) -> bool:
    return (
        isinstance(asked, Parameters)
        and bool(asked.query)
        and "persistedQuery" in (asked.extensions or {})
    )
