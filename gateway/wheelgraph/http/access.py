"""Who may ask: bearer tokens, and the origins whose pages may read an answer."""

import hashlib
import hmac

from wheelgraph.execution.errors import RequestError

Headers = list[tuple[bytes, bytes]]

_EXPOSED = (
    b"access-control-expose-headers",
    b"etag, ratelimit, ratelimit-policy, retry-after, x-request-id",
)


class Tokens:
    """The bearer tokens that give access."""

    def __init__(self, tokens: list[str]) -> None:
        # Digests have one length, so a comparison gives away nothing of a token's.
        self._digests = [hashlib.sha256(token.encode()).digest() for token in tokens]

    def find(self, authorization: bytes) -> bytes | None:
        """The digest of the token in an `Authorization` header, if it is one of these."""
        scheme, _, token = authorization.strip().partition(b" ")
        digest = hashlib.sha256(token.strip()).digest()
        matches = [hmac.compare_digest(digest, known) for known in self._digests]
        return digest if scheme.lower() == b"bearer" and any(matches) else None

    def check(self, authorization: bytes) -> None:
        """Raises a 401 unless the `Authorization` header has one of the tokens."""
        if self.find(authorization) is None:
            message = "This gateway needs a valid token, sent as `Authorization: Bearer TOKEN`."
            raise RequestError.saying("UNAUTHENTICATED", message, 401)


class Cors:
    """The CORS headers for a list of allowed origins.

    Unlike Starlette's middleware, it answers `*` without an `Origin` too, so that an HTTP cache
    can keep one copy for all.
    """

    def __init__(self, origins: list[str]) -> None:
        self.allows_any = "*" in origins
        self.depends_on_origin = bool(origins) and not self.allows_any
        self._origins = {origin.encode() for origin in origins}

    def headers(self, origin: bytes | None) -> Headers:
        if self.allows_any:
            return [(b"access-control-allow-origin", b"*"), _EXPOSED]
        if origin is not None and origin in self._origins:
            return [(b"access-control-allow-origin", origin), _EXPOSED]
        return []

    def allows_websocket(self, request: dict[bytes, bytes]) -> bool:
        """Whether to accept a handshake with these headers. Browsers apply no CORS to one."""
        origin = request.get(b"origin")
        if origin is None or origin in self._origins:
            return True
        is_own_page = origin.partition(b"://")[2] == request.get(b"host")
        # Under CORS, `*` never lets a page ask with its visitor's credentials.
        has_credentials = b"cookie" in request or b"authorization" in request
        return is_own_page or (self.allows_any and not has_credentials)

    def preflight(self, origin: bytes | None, asked_headers: bytes) -> Headers:
        allowed = self.headers(origin)
        if allowed:
            allowed += [
                (b"access-control-allow-methods", b"GET, POST"),
                (b"access-control-allow-headers", asked_headers or b"content-type, authorization"),
                (b"access-control-max-age", b"7200"),
            ]
        return [*allowed, (b"vary", b"Origin, Access-Control-Request-Headers")]
