"""An operation's result, and its encoding within the size limit."""

from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import Any

import msgspec
from graphql import GraphQLError

from wheelgraph.cache.memory import Lease
from wheelgraph.execution.compiler.null_propagation import FieldError
from wheelgraph.execution.context import OperationContext
from wheelgraph.execution.errors import Formatted, RequestError, describe
from wheelgraph.execution.operations import Call
from wheelgraph.runtime.budget import Budget
from wheelgraph.settings import MIB
from wheelgraph.telemetry.tracing import Label
from wheelgraph_schema.model.enums import FileKind, PackageSource

_SMALL_ENOUGH_TO_ENCODE_AT_ONCE = MIB
_FEW_ERRORS = 16  # Each repeats its path, which can be as long as the query.
_FLAT = {str, int, bool, tuple, type(None), FileKind, PackageSource}


def _as_base_type(value: object) -> object:
    """A plain text or number, for the subclasses that added fields return and msgspec refuses."""
    for base in (str, int, float):
        if isinstance(value, base):
            return str.__str__(value) if isinstance(value, str) else base(value)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


encode = msgspec.json.Encoder(enc_hook=_as_base_type).encode


class SourceStream(msgspec.Struct):
    """The events of a subscription, each of which is answered by running its operation again."""

    call: Call
    events: AsyncGenerator[object, None]

    def call_for(self, event: object, budget: Budget) -> Call:
        return msgspec.structs.replace(self.call, event=event, budget=budget)


class Result(msgspec.Struct, gc=False):
    """An encoded response, with what HTTP needs to know about it."""

    body: bytes
    leases: Sequence[Lease] | None = None
    """The leases of the documents used, or None when the response must not be cached."""
    error_codes: Sequence[str] = ()
    refusal: RequestError | None = None
    is_replayable: bool = True
    """False when the same request must run again, even if the response can be cached."""
    labels: Sequence[Label] = ()
    stream: SourceStream | None = None
    """Set, in place of a body, when the operation has opened a subscription."""
    later_parts: "AsyncGenerator[Result, None] | None" = None
    """Set when the body is the first part of an answer. Whoever takes the result must close it."""

    @classmethod
    def failed(cls, error: Exception) -> "Result":
        """The result of an operation that was refused, or that ended with no data."""
        errors = error.errors if isinstance(error, RequestError) else [describe(error)]
        # Its frames refer to it in turn, so all that was built would last until a full collection.
        error.__traceback__ = error.__context__ = None
        if not isinstance(error, RequestError):
            return cls(encode({"data": None, "errors": errors}), None, codes_of(errors))
        extensions = {"extensions": error.extensions} if error.extensions else {}
        body = encode({"errors": errors, **extensions})
        return cls(body, None, codes_of(errors[:1]), error)


def codes_of(errors: Sequence[Formatted]) -> list[str]:
    return list({str(error.get("extensions", {}).get("code")) for error in errors})


def response_of(
    data: Any, errors: Sequence[GraphQLError | FieldError], extensions: dict[str, Any] | None = None
) -> dict[str, Any]:
    response = {"data": data}
    if errors:
        response["errors"] = [error.formatted for error in errors]
    if extensions:
        response["extensions"] = extensions
    return response


async def encode_result(
    response: dict[str, Any], context: OperationContext, is_cacheable: bool
) -> Result:
    """The result for a response, with the operation's warnings added."""
    if context.loader.warnings:
        add_warnings(response, context)
    body = await encode_in_limits(response, context.budget)
    if is_cacheable and len(response) == 1 and not context.depends_on_caller:
        return Result(body, context.loader.leases())
    return Result(body, None, codes_of(response.get("errors", ())))


def add_warnings(response: dict[str, Any], context: OperationContext) -> None:
    if warnings := [warning for _, warning in sorted(context.loader.warnings.items())]:
        response["extensions"] = {**response.get("extensions", {}), "warnings": warnings}


async def encode_in_limits(response: dict[str, Any], budget: Budget) -> bytes:
    if budget.size < _SMALL_ENOUGH_TO_ENCODE_AT_ONCE and budget.errors < _FEW_ERRORS:
        body = encode(response)
    else:
        body = await budget.in_time(_encode_in_pieces(response, budget))
    budget.encoded += len(body)
    if budget.encoded > budget.settings.max_response_size * MIB:
        raise budget.too_large()
    return body


async def _encode_in_pieces(response: dict[str, Any], budget: Budget) -> bytes:
    """Encodes in turns with other requests, and stops at the limit instead of after it."""
    limit = budget.settings.max_response_size * MIB
    body, counted = bytearray(), 0
    for number, piece in enumerate(_pieces(response)):
        body += piece
        if len(body) > limit:
            raise budget.too_large()
        if number % 256 == 0 or len(body) > counted + MIB:
            budget.hold(len(body) - counted)
            counted = len(body)
            await budget.checkpoint()
    return bytes(body)


def _pieces(value: Any) -> Iterator[bytes]:
    if type(value) is list and value:
        for index, item in enumerate(value):
            yield b"," if index else b"["
            yield from _pieces(item)
        yield b"]"
    elif members := _members_unless_small(value):
        for index, (key, item) in enumerate(members):
            yield (b"," if index else b"{") + encode(key) + b":"
            yield from _pieces(item)
        yield b"}"
    else:
        yield encode(value)


def _members_unless_small(value: Any) -> list[tuple[str, Any]] | None:
    if isinstance(value, msgspec.Struct):
        keys, items = value.__struct_encode_fields__, msgspec.structs.astuple(value)
    elif type(value) is dict and all(type(key) is str for key in value):
        keys, items = tuple(value), tuple(value.values())
    else:
        return None
    is_flat = _FLAT.issuperset(map(type, items))
    is_small = is_flat and sum([len(item) for item in items if type(item) is str]) < MIB
    return None if is_small else list(zip(keys, items, strict=True))
