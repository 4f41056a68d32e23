"""From the bytes of a request to a response: single, persisted or batched."""

import asyncio
from time import time

from wheelgraph.catalog.budget import Budget
from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.persisted import check_hash, read_hash
from wheelgraph.execution.response_cache import CacheKey, Response, ResponseCache
from wheelgraph.execution.results import Result
from wheelgraph.http.envelope import Parameters, bad_request, read_body, read_query_string
from wheelgraph.http.negotiation import GRAPHQL_RESPONSE, Preferences
from wheelgraph.service import Service
from wheelgraph_schema.model.errors import OverloadedError


class Answerer:
    def __init__(self, service: Service, responses: ResponseCache | None) -> None:
        self._service = service
        self._settings = service.settings
        self._listener = service.listener
        self._responses = responses
        self._unfinished = 0

    async def answer(self, key: CacheKey, wants: Preferences) -> tuple[int, Response]:
        settings = self._settings
        if self._unfinished >= settings.max_concurrent_requests:
            raise RequestError.of(OverloadedError(), 503)
        is_get, sent = key
        asked = read_query_string(sent, settings) if is_get else read_body(sent, settings)
        budget = Budget(settings)
        self._unfinished += 1
        try:
            if isinstance(asked, list):
                result = await self._execute_batch(asked, budget)
                items = asked
            elif asked.extensions is None and asked.query is not None:
                result = await self._service.engine.execute(
                    asked.query, asked.variables or {}, asked.operation_name or None, budget, is_get
                )
                items = []
            else:
                result = await self._execute(asked, budget, is_get)
                items = [asked]
        finally:
            self._unfinished -= 1
        status, response = self.conclude(result, wants)
        # A cached answer to a registration would keep the text from being stored again.
        if self._responses and result.leases is not None and not any(map(_registers, items)):
            self._responses.put(key, response)
        return status, response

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
            text, asked.variables or {}, asked.operation_name or None, budget, is_get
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

    def conclude(self, result: Result, wants: Preferences) -> tuple[int, Response]:
        status = 200
        for code in result.error_codes:
            self._listener.error_reported(code)
        if result.refusal is not None:
            status = result.refusal.status or (400 if wants.media_type == GRAPHQL_RESPONSE else 200)
        elif "OVERLOADED" in result.error_codes:
            status = 503
        return status, Response(result.body, result.leases, time() + self._settings.ttl)


def _registers(asked: Parameters | RequestError) -> bool:
    return (
        isinstance(asked, Parameters)
        and bool(asked.query)
        and "persistedQuery" in (asked.extensions or {})
    )
