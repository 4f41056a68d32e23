"""`DELETE /cache/NAME`, which makes the gateway forget a package."""

import logging

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from wheelgraph.http.access import Tokens
from wheelgraph.state import AppState
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import parse_name

_log = logging.getLogger(__name__)


def purge_routes(state: AppState) -> list[Route]:
    """The route, if there is an `--admin-token`."""
    if state.settings.admin_token is None:
        return []
    tokens = Tokens([state.settings.admin_token])

    async def purge(request: Request) -> Response:
        if tokens.find(request.headers.get("authorization", "").encode("latin-1")) is None:
            message = "Purging needs the --admin-token, sent as `Authorization: Bearer TOKEN`."
            return _refusal(401, "UNAUTHENTICATED", message, {"www-authenticate": "Bearer"})
        try:
            name = parse_name(request.path_params["name"])
        except BadInputError as error:
            return _refusal(400, error.code, error.problem, {})
        if not await state.documents.purge(name):
            message = (
                f"This worker has forgotten {name}, but could not tell the shared cache, so other "
                "workers may still serve it. The gateway's log says why. Try again."
            )
            return _refusal(503, "CACHE_UNAVAILABLE", message, {"retry-after": "1"})
        _log.info("Purged %s from the cache.", name)
        return Response(status_code=204)

    return [Route("/cache/{name}", purge, methods=["DELETE"])]


def _refusal(status: int, code: str, message: str, headers: dict[str, str]) -> Response:
    body = {"errors": [{"message": message, "extensions": {"code": code}}]}
    return JSONResponse(body, status, headers)
