"""GraphiQL, for a browser that opens the GraphQL route.

Every address in the page is relative, so it holds under any prefix that a mount or a proxy adds.
"""

import gzip
import hashlib
import json
from functools import cache, cached_property
from pathlib import Path
from string import Template

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from wheelgraph.http.negotiation import negotiate
from wheelgraph.http.pages.examples import examples_for, serves_sample
from wheelgraph.settings import Settings

STATIC = Path(__file__).with_name("static")
VENDOR = STATIC / "vendor"
CDN = "https://cdn.jsdelivr.net/npm/"

# Under the GraphQL route, so that a proxy rule for that route covers the files too.
_FILES_ROUTE = "graphql/static/"
_OWN_FILES = ("graphiql.css", "graphiql.js")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}


def graphiql_page(settings: Settings) -> ASGIApp:
    return _Page(settings)


def graphiql_routes() -> list[BaseRoute]:
    """The files that the page loads."""
    return [Route(f"/{_FILES_ROUTE}{{name:path}}", _serve_file)]


@cache
def _libraries() -> dict[str, str]:
    """The integrity hash of each `package@version/file`, in the order in which they must load."""
    return {
        f"{library['name']}@{library['version']}/{file}": integrity
        for library in json.loads((STATIC / "libraries.json").read_bytes())
        for file, integrity in library["files"].items()
    }


class _Page:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A new response each time, since middleware may add to its headers in place.
        await HTMLResponse(self._html, headers=self._headers)(scope, receive, send)

    @cached_property
    def _is_vendored(self) -> bool:
        return all((VENDOR / name).is_file() for name in _libraries())

    @cached_property
    def _html(self) -> str:
        settings = self._settings
        root = _FILES_ROUTE if self._is_vendored else CDN
        tags = [
            _tag(root + name, f' integrity="{integrity}" crossorigin="anonymous"')
            for name, integrity in _libraries().items()
        ]
        tags += [
            _tag(_FILES_ROUTE + name, query=f"?v={_digest(STATIC / name)}") for name in _OWN_FILES
        ]
        config = {
            "examples": examples_for(settings),
            "needsToken": bool(settings.api_tokens),
            "isSnapshot": settings.snapshot is not None,
            "flavor": f"{settings.type_prefix}:{'sample' if serves_sample(settings) else ''}",
        }
        template = Template((STATIC / "graphiql.html").read_text("utf-8"))
        return template.substitute(
            files="\n    ".join(tags), config=json.dumps(config).replace("<", "\\u003c")
        )

    @cached_property
    def _headers(self) -> dict[str, str]:
        def allowed(suffix: str) -> str:
            outside = [] if self._is_vendored else [CDN + name for name in _libraries()]
            return " ".join(["'self'", *(url for url in outside if url.endswith(suffix))])

        policy = [
            "default-src 'none'",
            f"script-src {allowed('.js')}",
            f"style-src {allowed('.css')} 'unsafe-inline'",
            "connect-src 'self'",
            "font-src data:",
            "img-src 'self' data:",
            "base-uri 'none'",
            "form-action 'none'",
            "frame-ancestors 'self'",
        ]
        return {
            "content-security-policy": "; ".join(policy),
            "cache-control": "no-cache",
            # The address may hold a query, with the names of private packages.
            "referrer-policy": "no-referrer",
            "x-content-type-options": "nosniff",
            "vary": "Accept",
        }


def _tag(url: str, attributes: str = "", query: str = "") -> str:
    if url.endswith(".css"):
        return f'<link rel="stylesheet" href="{url}{query}"{attributes}>'
    return f'<script defer src="{url}{query}"{attributes}></script>'


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


@cache
def _gzipped(path: Path) -> bytes:
    return gzip.compress(path.read_bytes(), 6, mtime=0)


def _serve_file(request: Request) -> Response:
    name = request.path_params["name"]
    path = (STATIC if name in _OWN_FILES else VENDOR) / name
    if not (name in _OWN_FILES or (name in _libraries() and path.is_file())):
        raise HTTPException(404)
    headers = {
        # The page asks for each by its version or its hash.
        "cache-control": "public, max-age=31536000, immutable",
        "x-content-type-options": "nosniff",
        "vary": "Accept-Encoding",
    }
    encodings = request.headers.get("accept-encoding", "").encode("latin-1")
    if negotiate(b"", encodings, b"").takes_gzip:
        body, headers["content-encoding"] = _gzipped(path), "gzip"
    else:
        body = path.read_bytes()
    return Response(body, headers=headers, media_type=_MEDIA_TYPES[path.suffix])
