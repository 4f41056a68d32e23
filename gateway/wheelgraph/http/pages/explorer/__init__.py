"""The package explorer, a front end in plain JavaScript modules that uses only the GraphQL API.

Every address in it is relative, so it holds under any prefix that a mount or a proxy adds.
"""

import json
from pathlib import Path
from string import Template
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from wheelgraph.http.pages.examples import serves_sample
from wheelgraph.settings import Settings

_HERE = Path(__file__).parent
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' https:",  # A README's images, which load only when the reader asks.
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'self'",
    "require-trusted-types-for 'script'",
    "trusted-types readme",
)
_HEADERS = {
    # Modules import one another by plain names, so an upgrade must replace all of them at once.
    "cache-control": "no-cache",
    "content-security-policy": "; ".join(_POLICY),
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


def explorer_routes(settings: Settings) -> list[BaseRoute]:
    config = {
        "needsToken": bool(settings.api_tokens),
        "typePrefix": settings.type_prefix,
        "isSnapshot": settings.snapshot is not None,
        "isSample": serves_sample(settings),
    }
    template = Template((_HERE / "index.html").read_text("utf-8"))
    html = template.substitute(config=json.dumps(config))

    async def page(_request: Request) -> Response:
        return HTMLResponse(html, headers=_HEADERS)

    async def add_slash(request: Request) -> Response:
        return RedirectResponse("explore/" + (f"?{request.url.query}" if request.url.query else ""))

    return [
        Route("/explore", add_slash),
        Route("/explore/", page),
        Mount("/explore/files", _Files(directory=_HERE / "files")),
    ]
