"""Runs the operations in a request: one or a batch, each by its text or its id."""

import asyncio

from starlette.types import Scope

from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.operations import Call
from wheelgraph.execution.persisted import checked_hash, is_hash, not_found, read_name
from wheelgraph.execution.results import Result
from wheelgraph.execution.trusted import TrustedDocuments, not_trusted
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
        self._trusted = TrustedDocuments(state.settings, state.engine.operations)

    async def handle(
        self,
        scope: Scope,
        sent: bytes,
        is_get: bool,
        budget: Budget,
        can_stream: bool,
        takes_parts: bool = False,
    ) -> Result:
        """The result for a GET's query string or a POST's body. Raises `RequestError`."""
        settings = self._settings
        asked = read_query_string(sent, settings) if is_get else read_body(sent, settings)
        if len(sent) > _WORTH_COUNTING:
            budget.hold(sizes.of_json(sent))
        if isinstance(asked, list):
            return await self._run_batch(asked, budget, scope)
        return await self._run(asked, budget, scope, is_get, can_stream, takes_parts)

    async def _run(
        self,
        asked: Parameters,
        budget: Budget,
        scope: Scope,
        is_get: bool = False,
        can_stream: bool = False,
        takes_parts: bool = False,
    ) -> Result:
        text, digest, extensions = asked.query, None, asked.extensions
        if extensions and (persisted := extensions.get("persistedQuery")) is not None:
            text, digest = await self._read_persisted(persisted, text, budget)
        if not text and asked.document_id is not None:
            text = self._trusted.text_of(asked.document_id)
        if text is None:
            raise bad_request("The request has no `query`.")
        if self._settings.only_trusted and not self._trusted.has_text(text):
            return Result.failed(not_trusted())
        variables, name = asked.variables or {}, asked.operation_name or None
        result = await self._engine.execute(
            Call(text, variables, name, budget, is_get, extensions, scope, can_stream, takes_parts)
        )
        if digest is not None and result.refusal is None:
            await self._persisted.keep(digest, text, budget.client)
            result.is_replayable = False  # A cached answer would not store the text again.
        return result

    async def _read_persisted(
        self, extension: object, text: str | None, budget: Budget
    ) -> tuple[str, str | None]:
        """The text that Apollo's extension names, and the hash to keep it under if it is new."""
        name = read_name(extension)
        if (trusted := self._trusted.find(name)) is not None and text in (None, "", trusted):
            return trusted, None
        if text:
            return text, checked_hash(name, text)
        # Other replicas may store what they are sent, so the store is not to be trusted.
        if self._settings.only_trusted or (self._settings.trusted_documents and not is_hash(name)):
            raise not_found()
        return await self._persisted.find(checked_hash(name), budget), None

    async def _run_batch(
        self, batch: list[Parameters | RequestError], budget: Budget, scope: Scope
    ) -> Result:
        async def run(asked: Parameters | RequestError) -> Result:
            try:
                if isinstance(asked, RequestError):
                    raise asked
                await budget.checkpoint()
                with self._tracer.span("GraphQL operation") as span:
                    result = await self._run(asked, budget, scope)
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
