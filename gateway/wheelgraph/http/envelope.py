"""The parameters of a GraphQL request, from a JSON body or a query string."""

from codecs import BOM_UTF8
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.limits import too_deep
from wheelgraph.runtime.sizes import count_values
from wheelgraph.settings import MIB, Settings
from wheelgraph_schema.model.errors import LimitExceededError


class Parameters(msgspec.Struct, rename="camel", gc=False):
    """One operation's part of a request."""

    query: str | None = None
    variables: dict[str, Any] | None = None
    operation_name: str | None = None
    extensions: dict[str, Any] | None = None
    document_id: str | None = None


MAX_VALUES = 262_144
_BYTES_PER_VALUE = 32

_decode = msgspec.json.Decoder(Parameters | list[msgspec.Raw]).decode
_decode_one = msgspec.json.Decoder(Parameters).decode


def bad_request(message: str, status: int = 400) -> RequestError:
    return RequestError.saying("BAD_REQUEST", message, status)


def _refusal(error: Exception, what: str, settings: Settings) -> RequestError:
    if isinstance(error, RecursionError):
        return RequestError.of(too_deep(settings, what), 400)
    if isinstance(error, msgspec.ValidationError):
        return bad_request(f"{what} is not a GraphQL request: {error}.")
    problem = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error)
    return bad_request(f"{what} is not JSON: {problem}.")


def read_body(body: bytes, settings: Settings) -> Parameters | list[Parameters | RequestError]:
    """The parameters in a body, or a list for a batch, where a bad item costs only its place."""
    # A value takes many times its size in memory once decoded.
    if len(body) > MAX_VALUES and count_values(body) > (most := _max_values(settings)):
        problem = f"The body has more than {most:,} commas and opening brackets."
        raise RequestError.of(LimitExceededError(problem, "--max-body-size"), 413)
    try:
        decoded: Parameters | list[msgspec.Raw] = _decode(body.removeprefix(BOM_UTF8))
    except (ValueError, RecursionError) as error:
        raise _refusal(error, "The body", settings) from None
    if isinstance(decoded, Parameters):
        return decoded
    if not decoded:
        raise bad_request("The batch is empty.")
    if len(decoded) > (limit := settings.max_batch_size):
        problem = f"The batch has {len(decoded):,} operations, and may have {limit:,}."
        raise RequestError.of(LimitExceededError(problem, "--max-batch-size"), 400)
    return [_read_item(item, settings) for item in decoded]


def _max_values(settings: Settings) -> int:
    return max(MAX_VALUES, int(settings.max_body_size * MIB) // _BYTES_PER_VALUE)


def _read_item(item: msgspec.Raw, settings: Settings) -> Parameters | RequestError:
    try:
        return _decode_one(item)
    except (ValueError, RecursionError) as error:
        return _refusal(error, "This item", settings)


def read_query_string(query_string: bytes, settings: Settings) -> Parameters:
    try:
        given = dict(parse_qsl(query_string.decode(), errors="strict"))
    except ValueError:
        raise bad_request("The query string is not UTF-8.") from None

    def json_object(name: str) -> dict[str, Any] | None:
        text = given.get(name, "null").encode()
        try:
            found: dict[str, Any] | None = msgspec.json.decode(text, type=dict[str, Any] | None)
        except (ValueError, RecursionError) as error:
            raise _refusal(error, f"`{name}`", settings) from None
        return found

    return Parameters(
        given.get("query"),
        json_object("variables"),
        given.get("operationName"),
        json_object("extensions"),
        given.get("documentId"),
    )
