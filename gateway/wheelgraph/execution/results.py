"""An operation's result, and its encoding within the size limit."""

from collections.abc import Awaitable, Iterator, Sequence
from typing import Any

import msgspec

from wheelgraph.cache.documents import Lease
from wheelgraph.catalog.budget import Budget
from wheelgraph.catalog.reader import Reader
from wheelgraph.execution.errors import Formatted, RequestError, describe
from wheelgraph.settings import MIB
from wheelgraph_schema.model.enums import FileKind, PackageSource

SMALL_ENOUGH_TO_ENCODE_AT_ONCE = MIB

_FLAT = {str, int, bool, tuple, type(None), FileKind, PackageSource}

encode = msgspec.json.Encoder().encode


class Result(msgspec.Struct, gc=False):
    body: bytes
    leases: Sequence[Lease] | None = None
    """Those of the documents used; None when errors or warnings forbid caching it."""
    error_codes: Sequence[str] = ()
    refusal: RequestError | None = None

    @staticmethod
    def of(body: bytes, errors: list[Formatted], reader: Reader) -> "Result":
        budget = reader.budget
        budget.encoded += len(body)
        if budget.encoded > budget.settings.max_response_size * MIB:
            raise budget.too_large()
        if errors or reader.warnings:
            return Result(body, None, list({error["extensions"]["code"] for error in errors}))
        return Result(body, reader.leases)

    @classmethod
    def failed(cls, error: Exception) -> "Result":
        if isinstance(error, RequestError):
            return cls.refused(error)
        described = describe(error)
        body = encode({"data": None, "errors": [described]})
        return cls(body, None, [described["extensions"]["code"]])

    @classmethod
    def refused(cls, refusal: RequestError) -> "Result":
        codes = [refusal.errors[0]["extensions"]["code"]]
        return cls(encode({"errors": refusal.errors}), None, codes, refusal.with_traceback(None))


async def awaited(result: Result | Awaitable[Result]) -> Result:
    return result if isinstance(result, Result) else await result


def response_of(data: Any, errors: list[Formatted], reader: Reader) -> dict[str, Any]:
    response: dict[str, Any] = {"data": data}
    if errors:
        response["errors"] = errors
    if reader.warnings:
        response["extensions"] = {"warnings": [w for _, w in sorted(reader.warnings.items())]}
    return response


async def encode_in_pieces(response: dict[str, Any], budget: Budget) -> bytes:
    """Takes turns with other requests, and stops at the limit instead of after it."""
    limit = budget.settings.max_response_size * MIB
    body = bytearray()
    for number, piece in enumerate(_pieces(response)):
        body += piece
        if len(body) > limit:
            raise budget.too_large()
        if number % 256 == 0:
            await budget.breathe()
    return bytes(body)


def _pieces(value: Any) -> Iterator[bytes]:
    if type(value) is list and value:
        for index, item in enumerate(value):
            yield b"," if index else b"["
            yield from _pieces(item)
        yield b"]"
    elif members := _members_unless_flat(value):
        for index, (key, item) in enumerate(members):
            yield (b"," if index else b"{") + encode(key) + b":"
            yield from _pieces(item)
        yield b"}"
    else:
        yield encode(value)


def _members_unless_flat(value: Any) -> list[tuple[str, Any]] | None:
    if isinstance(value, msgspec.Struct):
        keys, items = value.__struct_encode_fields__, msgspec.structs.astuple(value)
    elif type(value) is dict:
        keys, items = tuple(value), tuple(value.values())
    else:
        return None
    return None if _FLAT.issuperset(map(type, items)) else list(zip(keys, items, strict=True))
