"""Runs the operations in a request: a single one, a persisted one or a batch."""

import asyncio

from starlette.types import Scope

from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.operations import Call
from wheelgraph.execution.persisted import check_hash, read_hash
from wheelgraph.execution.results import Result
from wheelgraph.http.envelope import (
    Parameters,
    bad_request,
    read_body,
    read_query_string,
)
from wheelgraph.runtime import sizes
from wheelgraph.runtime.budget import Budget
from wheelgraph.state import AppState

_WORTH_COUNTING = 16 * 1024


class Handler:
    """Turns the bytes of a request into a result."""

    def __init__(self, state: AppState) -> None:
        self._engine = state.engine
        self._persisted = state.persisted_queries
        self._settings = state.settings
        self._tracer = state.tracer

    async def handle(
        self, scope: Scope, sent: bytes, is_get: bool, budget: Budget, can_stream: bool
    ) -> Result:
        """The result for a GET's query string or a POST's body. Raises `RequestError`."""
        settings = self._settings
        asked = read_query_string(sent, settings) if is_get else read_body(sent, settings)
        if len(sent) > _WORTH_COUNTING:
            budget.hold(sizes.of_json(sent))
        if isinstance(asked, list):
            return await self._run_batch(asked, budget, scope)
        return await self._run(asked, budget, scope, is_get, can_stream)

    async def _run(
        self, asked: Parameters, budget: Budget, scope: Scope, is_get: bool, can_stream: bool
    ) -> Result:
        text, digest = asked.query, None
        if asked.extensions and (persisted := asked.extensions.get("persistedQuery")) is not None:
            digest = read_hash(persisted)
            if text:
                check_hash(digest, text)
            else:
                text = await self._persisted.find(digest, budget)
        if text is None:
            raise bad_request("The request has no `query`.")
        variables, name = asked.variables or {}, asked.operation_name or None
        call = Call(text, variables, name, budget, is_get, asked.extensions, scope, can_stream)
        result = await self._engine.execute(call)
        if digest is not None and asked.query and result.refusal is None:
            await self._persisted.keep(digest, text, budget.client)
            result.is_replayable = False  # A cached answer would not store the text again.
        return result

    async def _run_batch(
        self, batch: list[Parameters | RequestError], budget: Budget, scope: Scope
    ) -> Result:
        async def run(asked: Parameters | RequestError) -> Result:
            try:
                if isinstance(asked, RequestError):
                    raise asked
                await budget.checkpoint()
                with self._tracer.span("GraphQL operation") as span:
                    result = await self._run(asked, budget, scope, is_get=False, can_stream=False)
                    span.describe_operation(result.labels, result.error_codes)
                return result
            except RequestError as refusal:
                return Result.failed(refusal)

        results = await asyncio.gather(*map(run, batch))
        leases = [lease for result in results for lease in result.leases or ()]
        return Result(
            b"[%b]" % b",".join(result.body for result in results),
            None if any(result.leases is None for result in results) else leases,
            list({code for result in results for code in result.error_codes}),
            # A cached answer would give no span for each operation.
            is_replayable=all(r.is_replayable for r in results) and not self._tracer.is_on,
            labels=[label for result in results for label in result.labels],
        )
