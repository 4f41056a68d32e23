"""What the transport is asked for, and what it gives back."""

from collections.abc import Awaitable, Callable

from msgspec import Struct, field

MAX_TRIES = 3
NOT_THE_DOCUMENT = "its answer was not the expected document"


class Request(Struct, frozen=True):
    """One HTTP request. It must only read, as it is sent again when it fails."""

    url: str
    accept: str = "application/json"
    json: object = None
    """The body of a POST. Without one, the request is a GET."""
    max_size: int | None = None
    """A limit on the answer, in bytes, if it is lower than `--max-upstream-size`."""
    is_verbatim: bool = False
    """Leaves credentials in the body, which is needed to check it against a hash."""
    tries: int = MAX_TRIES
    timeout: float | None = None
    """A limit on the seconds for all its tries, if it is lower than the document's."""
    is_guess: bool = False
    """It may not exist. Hosts such as S3 answer 403 for what they lack, so that counts as 404."""
    reads_404: bool = False
    """Keeps the body of a 404, for a source that says more there."""
    byte_range: str | None = None
    """Such as 0-99. The answer is a 206, a 416 for any refusal, or a 200 within `max_size`."""

    @property
    def method(self) -> str:
        return "GET" if self.json is None else "POST"


class Validator(Struct, frozen=True, gc=False):
    """A document's ETag and date, for a conditional request to the URL that gave them."""

    url: str
    etag: str | None
    last_modified: str | None


class FetchResult(Struct, frozen=True, gc=False):
    """A source's answer, as the shared cache and snapshots keep it."""

    status: int
    """200, 304 or 404, or for a range also 206 or 416. Anything else is a `FetchError`."""
    url: str = ""
    """After redirects, without credentials: the base of the body's relative links."""
    body: bytes = b""
    content_type: str = ""
    is_fallback: bool = field(default=False, name="is_simple_page")
    """Whether this is a substitute for the usual document, such as a Simple page for JSON."""
    validator: Validator | None = None
    saved_at: float | None = None
    """When a snapshot took it."""
    is_from_mirror: bool = False
    """Whether it is in the form of PyPI's JSON, but from another index."""
    content_range: str = ""

    @property
    def is_json(self) -> bool:
        return self.content_type.partition(";")[0].strip().lower().endswith("json")


class FetchError(Exception):
    """A fetch with no usable answer. Clients see the reason, so it never holds an address."""

    def __init__(self, reason: str, *, is_transient: bool = False, pause: float = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.is_transient = is_transient
        self.pause = pause
        """The seconds for which the source will not be asked for this document again."""


class RetryableError(FetchError):
    """A failure after which the same request may succeed."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, is_transient=True)


class ServerError(RetryableError):
    """A 5xx with no `Retry-After`."""


Send = Callable[[Request], Awaitable[FetchResult]]
"""Sends a request, conditionally if there is a validator for it. Raises `FetchError`."""
