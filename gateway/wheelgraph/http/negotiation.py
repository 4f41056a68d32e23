"""What a request's headers ask for. Clients repeat theirs, so each combination is read once."""

from functools import lru_cache
from typing import NamedTuple

from wheelgraph.execution.errors import RequestError
from wheelgraph_schema.model.errors import LimitExceededError

MAX_LENGTH = 4096

JSON = "application/json"
GRAPHQL_RESPONSE = "application/graphql-response+json"
HTML = "text/html"
EVENT_STREAM = "text/event-stream"
MULTIPART = "multipart/mixed"
INCREMENTAL_SPEC = "v0.2"


class Preferences(NamedTuple):
    """The formats that a request accepts and sends."""

    media_type: str | None
    """None when neither form of JSON is acceptable."""
    prefers_html: bool
    takes_gzip: bool
    sends_json: bool
    takes_events: bool = False
    """Whether it names server-sent events. `*/*` does not count, as most clients send that."""
    takes_parts: bool = False
    """Whether it names multipart, with the current incremental format or with none."""


USUAL = Preferences(JSON, prefers_html=False, takes_gzip=False, sends_json=True)


def _weighted(header: bytes) -> dict[str, float]:
    weights: dict[str, float] = {}
    for item in header.decode("latin-1").lower().split(","):
        name, parameters = _split_parameters(item)
        try:
            weight = float(parameters.get("q", 1))
        except ValueError:
            weight = 1
        if name and _can_be_sent(name, parameters):
            weights.setdefault(name, weight if 0 <= weight <= 1 else 1)
    return weights


def _can_be_sent(name: str, parameters: dict[str, str]) -> bool:
    if name == MULTIPART and any(key.endswith("spec") for key in parameters):
        # Apollo's older format is `deferSpec`, and that of its subscriptions `subscriptionSpec`.
        return parameters.get("incrementalspec") == INCREMENTAL_SPEC
    return parameters.get("charset", "utf-8") in ("utf-8", "utf8")


def _split_parameters(item: str) -> tuple[str, dict[str, str]]:
    name, *parameters = item.split(";")
    pairs = (parameter.partition("=") for parameter in parameters)
    return name.strip(), {key.strip(): value.strip(' "') for key, _, value in pairs}


def _rank(accepted: dict[str, float], media_type: str) -> tuple[float, int, int]:
    """By the weight of the most specific range that covers it, then by how it was listed."""
    ranges = (media_type, f"{media_type.partition('/')[0]}/*", "*/*")
    for wildcards, media_range in enumerate(ranges):
        if media_range in accepted:
            return accepted[media_range], -wildcards, -list(accepted).index(media_range)
    return 0, 0, 0


@lru_cache(maxsize=256)
def negotiate(accept: bytes, accept_encoding: bytes, content_type: bytes) -> Preferences:
    """The preferences in three header values. Of equal weights, the type listed first wins."""
    if max(map(len, (accept, accept_encoding, content_type))) > MAX_LENGTH:
        problem = f"`Accept`, `Accept-Encoding` and `Content-Type` may have {MAX_LENGTH:,} bytes."
        raise RequestError.of(LimitExceededError(problem, "header-size"), 431)
    accepted = _weighted(accept if accept.strip() else b"*/*")
    # On a tie, as for */*, the older type wins: every client understands it.
    media_type = max((JSON, GRAPHQL_RESPONSE), key=lambda each: _rank(accepted, each))
    rank = _rank(accepted, media_type)
    encodings = _weighted(accept_encoding)
    sent, parameters = _split_parameters(content_type.decode("latin-1").lower())
    return Preferences(
        media_type=media_type if rank[0] > 0 else None,
        prefers_html=accepted.get(HTML, 0) > 0 and (rank[0] == 0 or _rank(accepted, HTML) > rank),
        takes_gzip=encodings.get("gzip", encodings.get("*", 0)) > 0,
        sends_json=sent == JSON and parameters.get("charset", "utf-8") in ("utf-8", "utf8"),
        takes_events=accepted.get(EVENT_STREAM, 0) > 0,
        takes_parts=accepted.get(MULTIPART, 0) > 0,
    )
